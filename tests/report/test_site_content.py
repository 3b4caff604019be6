"""The source listings, typesetting and figures of the report."""

from dataclasses import replace
from textwrap import dedent

import pytest

from speedcheck.checking import Setting
from speedcheck.claims import builtin, select
from speedcheck.model import TableMachine
from speedcheck.report.site import figures
from speedcheck.report.site.mathml import typeset_text
from speedcheck.report.site.source_listings import list_claim_code


def test_every_builtin_claim_lists_its_own_code_first():
    for claim in builtin():
        first_listing = list_claim_code(claim)[0]
        assert claim.id in first_listing.html
        assert first_listing.file.startswith("speedcheck/claims/")


def test_code_includes_the_helpers_that_a_claim_calls(tmp_path):
    source = """
        from speedcheck.checking import Enumerate, NearMiss, claim, le

        def make_inequality(n, limit):
            return le(n, limit)

        def list_inequalities(n, limit):
            return [make_inequality(n, limit)]

        def unused_function():
            pass

        @claim("mine.small", "Small", statement="", by=Enumerate("a few", n=range(3)),
               near_miss=NearMiss("n is 0", limit=0))
        def n_is_small(n, limit=3):
            yield from list_inequalities(n, limit)
    """
    (tmp_path / "mine.py").write_text(dedent(source))
    [claim] = select([str(tmp_path / "mine.py")])
    # The lines of n_is_small, list_inequalities and make_inequality.
    assert [listing.line for listing in list_claim_code(claim)] == [13, 7, 4]


@pytest.mark.parametrize(
    ("text", "expected_html"),
    [
        ("2^−|h_j|/t", "2<sup>−|h<sub>j</sub>|</sup>/t"),
        ("k·2^(k+1)", "k·2<sup>k+1</sup>"),
        ("2^−K(x)", "2<sup>−K(x)</sup>"),
        ("2^O(n²·f(n))", "2<sup>O(n²·f(n))</sup>"),
        ("S_Kt^k(x)", "S<sub>Kt</sub><sup>k</sup>(x)"),
        ("g_ν(m_k)", "g<sub>ν</sub>(m<sub>k</sub>)"),
        ("δ_ν_n, max_π, max_read=2", "δ<sub>ν<sub>n</sub></sub>, max<sub>π</sub>, max_read=2"),
        ("e_1:t, T_i: so", "e<sub>1:t</sub>, T<sub>i</sub>: so"),
        ("`g_last` < `[>,.<]`", "<code>g_last</code> &lt; <code>[&gt;,.&lt;]</code>"),
    ],
)
def test_subscripts_superscripts_and_code_spans_are_typeset_as_html(text, expected_html):
    assert typeset_text(text) == expected_html


def test_figures_use_the_machine_and_seed_of_the_report(monkeypatch):
    small_specs = {
        "priors": replace(figures.FIGURE_SPECS["priors"], options={"length": 1}),
        "dogma": replace(figures.FIGURE_SPECS["dogma"], options={"cycles": 2}),
    }
    monkeypatch.setattr(figures, "FIGURE_SPECS", small_specs)
    setting = Setting(seed=7, machine=TableMachine({"0": [("0", 1)]}))
    priors_figure, dogma_figure = figures.draw_figures(setting)
    assert "Machine TableMachine" in priors_figure.data.caption
    assert dogma_figure.data.seed == 7
    assert "--seed 7" in dogma_figure.command
