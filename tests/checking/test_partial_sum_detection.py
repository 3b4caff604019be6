"""A check that depends on a partial sum is undecided, however it obtains the value."""

import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from speedcheck._shared.user_modules import load_module
from speedcheck.checking import check, verify
from speedcheck.claims import defined_in

PRELUDE = """\
import contextlib, functools
from concurrent.futures import ThreadPoolExecutor
from speedcheck.checking import *
from speedcheck.model import *

def compute_sum(x):
    return SKt(Fast(BitTape(), 8))(x)

def define_claim(name, statement, by=Enumerate("one string", x=["0"]), **options):
    near_miss = NearMiss("false", lambda **case: [le(1, 0)])
    return claim(name, "t", statement="s", by=by, near_miss=near_miss, **options)(statement)
"""
CACHES = {
    "functools": "get_sum = functools.cache(compute_sum)\n",
    "dict": (
        "sums = {}\n"
        "def get_sum(x):\n"
        "    if x not in sums:\n"
        "        sums[x] = 2 * compute_sum(x)\n"
        "    return sums[x]\n"
    ),
}
SOURCES = {
    "helper": "define_claim('a', lambda x: [le(compute_sum(x), 1)])",
    "false on the partial sum": "define_claim('a', lambda x: [gt(compute_sum('01101001'), 0)])",
    "logarithm": "define_claim('a', lambda x: [le(log2(compute_sum(x)), 1)])",
    "z3": "define_claim('a', lambda c: [le(compute_sum('0'), c * c + 1)], Prove('all', c=Real()))",
    "import": "VALUE = 2 * compute_sum('0')\ndefine_claim('a', lambda x: [le(VALUE, 1)])",
    "route": "define_claim('a', lambda v: [le(v, 1)], Enumerate('one', v=[compute_sum('0')]))",
    "boolean": "define_claim('a', lambda x, v=compute_sum('0') < 1: [le(int(v), 1)])",
    "text": "A = str(compute_sum('0'))\nB = A + '0'\ndefine_claim('a', lambda x: [le(Q(B), 1)])",
    "array": """
        import numpy
        VALUES = numpy.zeros(1)
        VALUES[0] = compute_sum('0')
        define_claim('a', lambda x: [le(int(VALUES[0]), 1)])
    """,
    "filtered cases": """
        STRINGS = [x for x in strings_of(1) if compute_sum(x) > 0]
        define_claim('a', lambda x: [le(len(x), 1)], Enumerate('some', x=STRINGS))
    """,
    "mutation in a function": """
        FLAGS = []
        ALIAS = FLAGS
        def store_flag(flag):
            ALIAS.append(flag)
        store_flag(compute_sum('0') > 0)
        define_claim('a', lambda x: [le(sum(FLAGS), 1)])
    """,
    "augmented assignment to an alias": """
        FLAGS = []
        ALIAS = FLAGS
        ALIAS += [compute_sum('0') > 0]
        define_claim('a', lambda x: [le(sum(FLAGS), 1)])
    """,
    "deletion": """
        FLAGS = [0, 1]
        del FLAGS[compute_sum('0') > 0]
        define_claim('a', lambda x: [le(sum(FLAGS), 1)])
    """,
    "assignment in a function": """
        def store_sum():
            global VALUE
            VALUE = compute_sum('0')
        store_sum()
        define_claim('a', lambda x: [le(VALUE, 1)])
    """,
    "thread": """
        def bound_sum(x):
            with ThreadPoolExecutor() as pool:
                yield le(pool.submit(compute_sum, x).result(), 1)
        define_claim('a', bound_sum)
    """,
    "suppressed exception": """
        def bound_sum(x):
            value = 0
            with contextlib.suppress(BaseException):
                value = compute_sum(x)
            yield le(value, 1)
        define_claim('a', bound_sum)
    """,
}


@pytest.fixture
def load_claims(tmp_path):
    """Return a function that loads `PRELUDE` and a source as a file, and returns its claims."""

    def load_source(source):
        (tmp_path / "mine.py").write_text(PRELUDE + textwrap.dedent(source))
        return defined_in(load_module(tmp_path / "mine.py"))

    return load_source


def assert_undecided_by_partial_sum(result):
    """Assert that `result` is undecided, with the advice for a partial sum."""
    assert result.verdict == "undecided"
    assert ".bounds(x)" in result.doubts[0][1]


@pytest.mark.parametrize("name", SOURCES)
def test_undeclared_partial_sum_is_undecided(load_claims, name):
    [claim] = load_claims(SOURCES[name])
    assert_undecided_by_partial_sum(check(claim))


def test_reason_names_the_line_that_evaluates_a_partial_sum(load_claims):
    [claim] = load_claims(SOURCES["helper"])
    line_number = PRELUDE.splitlines().index("def compute_sum(x):") + 2
    expected = f"mine.py, line {line_number} evaluates a prior after only 8 phases"
    assert expected in check(claim).checks[0].reason


@pytest.mark.parametrize(
    "definition",
    [
        "LIMIT = Q(1, 2)\ndefine_claim('a', lambda x: [le(KT()(x), LIMIT)])",
        "define_claim('a', lambda x, limit=Q(1, 2): [le(KT()(x), limit)])",
        "define_claim('a', lambda p: [le(p, 1)], Enumerate('one', p=[Q(1, 3)]))",
        "define_claim('a', lambda x: [le(len(x), len(STRINGS))])",
    ],
)
def test_unrelated_top_level_evaluation_leaves_a_claim_decided(load_claims, definition):
    [claim] = load_claims(
        "from speedcheck.model.prediction import KT\n"
        "STRINGS = ['0', '1']\n"
        "for x in STRINGS:\n"
        "    value = compute_sum(x)\n" + definition
    )
    assert check(claim).verdict == "bounded"


@pytest.mark.parametrize("imported_names", ["*", "DOUBLED, LIMIT"])
def test_only_dependent_imported_values_are_partial_sums(
    load_claims, tmp_path, monkeypatch, imported_names
):
    monkeypatch.delitem(sys.modules, "stored_sums", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    source = "VALUE = compute_sum('0')\nDOUBLED = 2 * VALUE\nLIMIT = Q(1, 2)"
    (tmp_path / "stored_sums.py").write_text(PRELUDE + source)
    dependent_claim, independent_claim = load_claims(f"""
        from stored_sums import {imported_names}
        define_claim('a', lambda x: [le(DOUBLED, 1)])
        define_claim('b', lambda x: [le(LIMIT, 1)])
    """)
    assert_undecided_by_partial_sum(check(dependent_claim))
    assert check(independent_claim).verdict == "bounded"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["print(compute_sum('0'))", "LIMIT = Q(1, 2)"], "bounded"),
        (["value = compute_sum('0')", "LIMIT = 2 * value"], "undecided"),
    ],
)
def test_notebook_claim_is_undecided_only_if_it_reads_a_stored_partial_sum(
    tmp_path, cells, expected
):
    namespace = {"__name__": "notebook"}
    definition = "mine = define_claim('a', lambda x: [le(LIMIT, 1)])"
    for index, cell in enumerate([PRELUDE, *cells, definition]):
        path = tmp_path / f"cell_{index}.py"
        path.write_text(cell)
        exec(compile(cell, path, "exec"), namespace)
    assert check(namespace["mine"]).verdict == expected


@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("order", ["abc", "cba", "bca"])
def test_cached_partial_sum_is_undecided_in_any_order(load_claims, cache, order):
    claims = load_claims(
        CACHES[cache]
        + "define_claim('a', lambda x: [le(get_sum(x), 1)], partial_sums=True)\n"
        + "define_claim('b', lambda x: [le(get_sum(x), 1)])\n"
        + "define_claim('c', lambda x: [le(get_sum(x), 2)])\n"
    )
    results = {name: check(claims["abc".index(name)]) for name in order}
    assert results["a"].verdict == "bounded"
    assert "partial sum" in results["a"].checks[0].scope
    assert_undecided_by_partial_sum(results["b"])
    assert_undecided_by_partial_sum(results["c"])


def test_certified_bounds_stay_decided_with_a_shared_prior_in_workers_and_threads(load_claims):
    claims = load_claims("""
        LIMIT = Q(9, 10)
        get_prior = functools.cache(lambda: SKt(Fast(BitTape(), 8)))
        define_claim('a', lambda x: [le(get_prior()(x), LIMIT)], partial_sums=True)
        define_claim('b', lambda x: [le(get_prior()(x), LIMIT)])
        define_claim('c', lambda x: [le(get_prior().bounds(x), LIMIT)])
    """)
    expected = ["bounded", "undecided", "bounded"]
    assert [check(claim).verdict for claim in claims] == expected
    assert [result.verdict for result in verify(claims, workers=2)] == expected
    with ThreadPoolExecutor(3) as pool:
        assert [result.verdict for result in pool.map(check, claims * 4)] == expected * 4


def test_replay_of_a_partial_sum_is_undecided(speedcheck, tmp_path):
    source = PRELUDE + "def bound_sum(x):\n    yield le(compute_sum(x), 0)\n"
    (tmp_path / "old.py").write_text(source + "define_claim('a', bound_sum, partial_sums=True)")
    (tmp_path / "new.py").write_text(source + "define_claim('a', bound_sum)")
    assert speedcheck("verify", "old.py", "--save", "saved.json").status == 1
    assert speedcheck("replay", "saved.json", "old.py").status == 1
    replay_process = speedcheck("replay", "saved.json", "new.py")
    assert replay_process.status == 3
    assert ".bounds(x)" in replay_process.out
