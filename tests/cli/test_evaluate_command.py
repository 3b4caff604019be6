"""`speedcheck evaluate` and `speedcheck programs`."""

import csv
from fractions import Fraction
from math import log2

import pytest

from speedcheck.engine.programs import ProgramMixture

SMALL_MIXTURE_OPTIONS = "--capacity", 256, "--search-steps", 0
CONSTANT_MODEL_SOURCE = """
class Constant:
    def predict(self, action): return 1.0
    def update(self, action, bit, simulated): pass
    def undo(self): pass
"""


def test_errors_log_loss_and_their_bounds_follow_from_probabilities(speedcheck):
    model_options = "--model", "s-kt", "--model", "ctw:32", "--model", "speed-mixture"
    record = speedcheck(
        "evaluate", "thue-morse", "--length", 100, *model_options, *SMALL_MIXTURE_OPTIONS, "--json"
    ).json
    for model in record["models"]:
        predictions = list(zip(model["probabilities"], map(int, record["sequence"]), strict=True))
        assert model["errors"] == sum(
            (probability > 0.5) != bit for probability, bit in predictions
        )
        expected_log_loss = -sum(
            log2(probability if bit else 1 - probability) for probability, bit in predictions
        )
        assert model["log_loss"] == pytest.approx(expected_log_loss)
    program_mixture, context_tree, speed_mixture = record["models"]
    assert "program" not in context_tree
    assert program_mixture["error_bound"] == -program_mixture["log2_mass"]
    # Each of the two members has weight 1/2, which costs 1 bit.
    expected_bound = min(program_mixture["log_loss"], context_tree["log_loss"]) + 1
    assert speed_mixture["log_loss"] <= speed_mixture["log_loss_bound"] + 1e-9
    assert speed_mixture["log_loss_bound"] == pytest.approx(expected_bound)


@pytest.mark.parametrize(
    "content",
    [
        b"0110",
        b"\xef\xbb\xbf0, 1\r\n1 0\r\n",
        b"0;1;1\n0;;\n",
        b"0.0,1.0,1.000000000000000000e+00\n0E+00\n",
    ],
)
def test_file_of_bits_gives_same_result_as_bits(speedcheck, tmp_path, content):
    (tmp_path / "x.txt").write_bytes(content)
    file_record, bits_record = (
        speedcheck("evaluate", sequence, "--model", "ctw:2", "--json").json["models"][0]
        for sequence in ("x.txt", "[0, 1, 1, 0]")
    )
    assert file_record["probabilities"] == bits_record["probabilities"]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("0,1\n1,,0", "line 2 has an empty cell"),
        (",1,0", "line 1 has an empty cell"),
        ("0.1 1.0", "'.' at position 2"),
        ("10.0", "'.' at position 3"),
        ("1.0e+01", "is not a bit"),
    ],
)
def test_missing_or_invalid_value_in_file_names_cause(speedcheck, tmp_path, text, expected_message):
    (tmp_path / "x.csv").write_text(text)
    result = speedcheck("evaluate", "x.csv", "--model", "ctw:2")
    assert result.status == 2
    assert expected_message in result.err


def test_plot_and_csv_are_written_and_can_be_rewritten(speedcheck, tmp_path):
    arguments = "evaluate", "011", "--model", "ctw:1", "--plot", "a.svg", "--csv", "a.csv"
    assert [speedcheck(*arguments).status for _ in range(2)] == [0, 0]
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["bit"] for row in rows] == ["0", "1", "1"]
    assert "ctw:1" in (tmp_path / "a.svg").read_text()


def test_csv_never_replaces_the_input(speedcheck, tmp_path):
    (tmp_path / "x.txt").write_text("0110")
    assert speedcheck("evaluate", "x.txt", "--csv", "x.txt").status == 2
    assert (tmp_path / "x.txt").read_text() == "0110"


def test_infinite_log_loss_is_null_in_json(speedcheck, tmp_path):
    (tmp_path / "m.py").write_text(CONSTANT_MODEL_SOURCE)
    (model,) = speedcheck("evaluate", "110", "--model", "m.py:Constant", "--json").json["models"]
    assert (model["errors"], model["log_loss"]) == (1, None)


def test_interrupt_returns_partial_predictions_and_writes_no_file(
    speedcheck, tmp_path, monkeypatch
):
    original_update = ProgramMixture.update
    observed_bits = []

    def update_until_interrupt(self, action, bit, simulated=False):
        """Update the mixture, but raise `KeyboardInterrupt` once 5 bits have been observed."""
        if len(observed_bits) == 5:
            raise KeyboardInterrupt
        if not simulated:
            observed_bits.append(bit)
        original_update(self, action, bit, simulated)

    monkeypatch.setattr(ProgramMixture, "update", update_until_interrupt)
    result = speedcheck(
        "evaluate", "pi", "--model", "s-kt", *SMALL_MIXTURE_OPTIONS, "--csv", "a.csv", "--json"
    )
    assert result.status == 130
    assert len(result.json["models"][0]["probabilities"]) == len(observed_bits) == 5
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["0120"], "not a bit"),
        ([""], "at least 1"),
        (["missing.txt"], "cannot read missing.txt: No such file"),
        (["01", "--length", 3], "only 2 bits"),
        (["pi", "--length", 10**9], "at most 1,000,000"),
        (["pi", "--model", "skt"], "did you mean 's-kt'"),
        (["pi", "--model", "ctw", "--program", ".]"], "needs a mixture over programs"),
    ],
)
def test_invalid_evaluate_argument_names_cause(speedcheck, arguments, expected_message):
    result = speedcheck("evaluate", *arguments)
    assert result.status == 2
    assert expected_message in result.err


def test_programs_lists_exact_weights_in_descending_order(speedcheck):
    record = speedcheck("programs", "0101", "--top", 3, "--json").json
    first_program = record["programs"][0]
    assert (first_program["text"], first_program["bits"]) == (".+]", "0010001")
    assert first_program["time"] == 17
    assert first_program["weight"] == f"1/{2**7 * 17}"  # 2^−length / time
    weights = [Fraction(program["weight"]) for program in record["programs"]]
    assert weights == sorted(weights, reverse=True)
    assert len(weights) == 3


def test_programs_is_exhaustive_and_gives_km_for_a_short_string(speedcheck):
    record = speedcheck("programs", "0101", "--top", 3, "--json").json
    assert record["exhaustive"] is True
    assert record["km"]["bits"] == len("0010001")  # the bits of the program .+]


def test_programs_gives_literal_program_and_inexact_bounds_for_long_string(speedcheck):
    x = f"{3**700:b}"  # about 1,100 bits with no short BitTape program
    record = speedcheck("programs", x, "--seconds", 0.2, "--json").json
    assert record["programs"][0]["text"] == f",1.]{x[1:]}"
    assert not (record["exhaustive"] or record["kt"]["exact"] or record["km"]["exact"])


def test_programs_lists_only_the_empty_program_for_the_empty_string(speedcheck):
    record = speedcheck("programs", "", "--json").json
    assert [(program["bits"], program["weight"]) for program in record["programs"]] == [("", "1")]
