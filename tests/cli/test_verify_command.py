"""`verify` and `explain`."""

from pathlib import Path

import pytest

from speedcheck.checking.results import UndecidedReason
from speedcheck.checking.runner import make_unfinished_result
from speedcheck.claims import builtin, select

TESTS_DIRECTORY = Path(__file__).parents[1]
MACHINE_SPEC = f"{TESTS_DIRECTORY.parent / 'examples' / 'machine.py'}:Repeater"
QUICK_OPTIONS = "--depth", "quick", "--workers", 1, "--json"


def test_patterns_select_ids_aliases_and_substrings():
    def select_ids(*patterns):
        return [claim.id for claim in select(patterns)]

    assert select_ids("thm-2.1") == ["speed-priors.thm-2.1"]
    assert select_ids("Speed-Priors.thm-2.1", "thm-2.1") == ["speed-priors.thm-2.1"]
    assert select_ids("eq-3.4") == ["speed-priors.thm-3.5"]
    assert select_ids("prop-3") == [f"speed-priors.prop-3.{n}" for n in (2, 3, 4)]
    assert len(select_ids()) == len(builtin())


@pytest.mark.parametrize("claim", builtin(), ids=lambda claim: claim.id)
def test_builtin_claim_has_text_and_source_location(claim):
    assert all([claim.title, claim.statement, claim.formula, claim.finite_form])
    path, line_number = claim.source.rsplit(":", 1)
    assert "claim(" in Path(path).read_text("utf-8").splitlines()[int(line_number) - 1]


def test_table_labels_shadows_and_errata(speedcheck):
    result = speedcheck("verify", "def-2.7", "thm-2.9", "--depth", "quick", "--workers", 1)
    assert result.status == 0
    assert "shadow proved" in result.out
    assert "erratum (loose)" in result.out


def test_table_marks_interrupted_claims(speedcheck, monkeypatch):
    def make_interrupted_results(claims, setting, **options):
        reason = UndecidedReason.INTERRUPTED
        return [make_unfinished_result(claim, reason, "interrupted") for claim in claims]

    monkeypatch.setattr("speedcheck.cli.claim_support.verify", make_interrupted_results)
    result = speedcheck("verify", "thm-2.9")
    assert result.status == 130
    assert "0/0 refuted  interrupted before its checks finished" in result.out


def test_explain_shows_statement_and_erratum(speedcheck):
    record = speedcheck("explain", "thm-2.9", "--json").json
    [erratum] = record["errata"]
    assert record["id"] == "speed-priors.thm-2.9"
    assert all(record[key] for key in ("statement", "finite_form", "near_miss", "source"))
    assert (erratum["counterexample"]["left"], erratum["counterexample"]["right"]) == ("1", "1/2")


def test_custom_machine_skips_bittape_checks(speedcheck):
    result = speedcheck("verify", "thm-2.1", "def-2.4", "--machine", MACHINE_SPEC, *QUICK_OPTIONS)
    universality_claim, kt_claim = result.json["claims"]
    assert (result.status, universality_claim["verdict"]) == (0, "skipped")
    assert [check["verdict"] for check in kt_claim["checks"]] == ["bounded", "proved", "skipped"]
    assert "Repeater" in kt_claim["checks"][0]["scope"]


def test_prior_uses_the_custom_machine(speedcheck):
    prior_result = speedcheck(
        "prior", "1", "--prior", "kt", "--phases", 9, "--machine", MACHINE_SPEC, "--json"
    )
    assert prior_result.json["lower"] == "1/4"


def test_bittape_subclass_skips_bittape_checks_and_still_refutes_near_misses(speedcheck, tmp_path):
    (tmp_path / "m.py").write_text(
        "from speedcheck.model import BitTape, Step, Stop\n"
        "class Mute(BitTape):\n def step(self, state): return Step(Stop.HALTED)"
    )
    result = speedcheck("verify", "eq-5.3", "--machine", "m.py:Mute", "--depth", "quick", "--json")
    assert result.json["claims"][0]["verdict"] == "skipped"
    result = speedcheck("verify", "thm-5.1", "def-2.4", "--machine", "m.py:Mute", *QUICK_OPTIONS)
    assert all(
        near_miss["refuted"] for claim in result.json["claims"] for near_miss in claim["mutants"]
    )
