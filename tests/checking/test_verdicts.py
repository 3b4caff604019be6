"""The verdict that `check` gives to each kind of claim."""

import itertools
import math
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import z3
from hypothesis import strategies as st

from speedcheck.checking import (
    Deduce,
    Enumerate,
    Examples,
    Generate,
    Int,
    NearMiss,
    Prove,
    Real,
    Setting,
    SymbolicObject,
    check,
    claim,
    eq,
    ge,
    given,
    holds,
    le,
    lt,
    when,
)
from speedcheck.checking.runner import list_tasks
from speedcheck.checking.smt import queries
from speedcheck.checking.strategies import fractions
from speedcheck.claims import named
from speedcheck.cli.claim_support import get_exit_status
from speedcheck.model import InputError, Q, ceil_log2, ln, log2, maximum, select, sqrt, two_to
from speedcheck.report.claims.json_records import build_result_record

PROVE = Prove("all", p=Real())
PROVE_INTEGERS = Prove("all", p=Int())
GENERATE = Generate("some", p=fractions())
ENUMERATE = Enumerate("few", p=[0, 1, 2])
ROUTES = [PROVE, GENERATE, ENUMERATE]
FALSE_NEAR_MISS = NearMiss("false", lambda **case: [le(1, 0)])
THREE_INTEGERS = Prove("all", p=[Int()] * 3)


def state_no_cubes_sum_to_33(p):
    """State that the cubes of `p` do not sum to 33. No solver finds the 16-digit counterexample."""
    yield holds(sum(n**3 for n in p) != 33, "no cubes sum to 33")


def state_at_most_successor(p):
    """State that `p` ≤ `p` + 1, which is always true."""
    yield le(p, p + 1)


def make_claim(route, statement, near_miss=FALSE_NEAR_MISS, **options):
    """Return a claim that checks `statement` by `route`."""
    return claim("mine", "t", statement="s", by=route, near_miss=near_miss, **options)(statement)


def assert_undecided(result, exit_status, reason):
    """Assert that `result` is undecided, with `exit_status`, and `reason` in its JSON record."""
    assert result.verdict == "undecided"
    assert get_exit_status([result]) == exit_status
    assert reason in build_result_record(result)["reason"]


@pytest.mark.parametrize(
    ("route", "verdict"), [(PROVE, "proved"), (GENERATE, "tested"), (ENUMERATE, "bounded")]
)
def test_true_claim_has_the_verdict_of_its_route(route, verdict):
    result = check(make_claim(route, lambda p: [le(2 * p, p * p + 1)]))
    assert (get_exit_status([result]), result.verdict) == (0, verdict)
    assert result.mutants[0].refuted


@pytest.mark.parametrize("route", ROUTES)
def test_false_claim_is_refuted_with_both_sides(route):
    result = check(make_claim(route, lambda p: [lt(2 * p, p * p + 1)]))
    counterexample = result.checks[0].counterexample
    assert (get_exit_status([result]), result.verdict) == (1, "refuted")
    assert (counterexample.case, counterexample.left, counterexample.right) == (
        {"p": "1"},
        "2",
        "2",
    )


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "statement",
    [
        lambda p: [given(p > 1, p < 0), le(1, 0)],
        lambda p: [when((p > 1) & (p < 0), le(1, 0))],
        lambda p: [given(p >= 0)],
    ],
)
def test_vacuous_claim_is_undecided(route, statement):
    assert_undecided(check(make_claim(route, statement)), 1, "vacuous")


@pytest.mark.parametrize("route", [*ROUTES, Deduce("all", p=Real())])
def test_contradictory_premises_are_reported_once(route):
    def state_bound(p, offset=1):
        yield given(p > 1, p < 0)
        yield le(p, p + offset)

    [(_, reason)] = check(make_claim(route, state_bound, NearMiss("less", offset=-1))).doubts
    assert "vacuous" in reason


@pytest.mark.parametrize("statement", [lambda p: [given(p == 0), le(p, 1)], lambda p: [le(0, 0)]])
def test_mostly_trivial_generated_cases_are_undecided(statement):
    route = Generate("some", p=st.integers(0, 10**6))
    assert_undecided(check(make_claim(route, statement)), 1, "trivial")


@pytest.mark.parametrize("route", [Prove("all", p=3), Prove("all", p=3, unused=Int())])
def test_proof_without_a_symbol_is_undecided(route):
    result = check(make_claim(route, lambda p, **unused: [le(p * p, 9)]))
    assert_undecided(result, 1, "no conclusion depends on a symbol")


@pytest.mark.parametrize("route", ROUTES)
def test_surviving_near_miss_is_undecided(route):
    result = check(
        make_claim(route, state_at_most_successor, NearMiss("true", lambda p: [le(p, p + 2)]))
    )
    assert not result.mutants[0].refuted
    assert_undecided(result, 1, "survived")


def test_exhausted_budget_is_undecided():
    result = check(make_claim(THREE_INTEGERS.budget(10_000), state_no_cubes_sum_to_33))
    assert_undecided(result, 3, "budget of 10,000")


def test_solver_timeout_is_undecided(monkeypatch):
    monkeypatch.setattr(queries, "_compute_timeout_seconds", lambda rlimit: 1)
    result = check(make_claim(THREE_INTEGERS.budget(4 * 10**9), state_no_cubes_sum_to_33))
    assert_undecided(result, 3, "after 1 s")


def test_exit_status_is_1_for_a_refuted_and_an_undecided_claim():
    refuted_result = check(make_claim(ENUMERATE, lambda p: [le(p, 1)]))
    undecided_result = check(make_claim(THREE_INTEGERS.budget(1000), state_no_cubes_sum_to_33))
    assert get_exit_status([refuted_result, undecided_result]) == 1


@pytest.mark.parametrize("relation", [le, eq, lambda left, right: holds(left < right, "")])
def test_overlapping_intervals_are_undecided(relation):
    result = check(make_claim(ENUMERATE, lambda p: [relation(sqrt(2) * sqrt(2), 2)]))
    assert_undecided(result, 3, "intervals")


def test_interval_equality_is_numeric():
    route = Enumerate("few", p=range(1, 10))
    result = check(make_claim(route, lambda p: [when(log2(p) == 3, eq(p % 2, 1))]))
    assert result.checks[0].counterexample.case == {"p": "8"}
    assert check(make_claim(route, lambda p: [eq(ln(p * p), 2 * ln(p))])).verdict == "bounded"


@pytest.mark.parametrize("route", [ENUMERATE, GENERATE])
def test_nondeterministic_failure_is_undecided(route):
    call_counter = itertools.count()
    result = check(make_claim(route, lambda p: [ge(next(call_counter), 1)]))
    assert_undecided(result, 1, "does not replay")


def test_irrational_counterexample_is_undecided():
    result = check(make_claim(PROVE, lambda p: [holds(p * p != 2, "no rational root")]))
    assert_undecided(result, 1, "does not replay")


@pytest.mark.parametrize(
    ("route", "statement", "reason"),
    [
        (PROVE, lambda p: [le(1 if p == 0 else 0, 0)], "cannot branch"),
        (PROVE, lambda p: [le(max(p, 0), 0)], "cannot branch"),
        (PROVE, lambda p: [holds(p in {0}, "")], "cannot be looked up"),
        (PROVE, lambda p: [le(p * (1 / 3), 0)], "not an exact number"),
        (PROVE, lambda p: [le(p / 0.5, 0)], "not an exact number"),
        (PROVE, lambda p: [le(math.log(p), 0)], "no float value"),
        (PROVE, lambda p: [le(2**p, 0)], "two_to"),
        (PROVE, lambda p: [le(two_to(p), 0)], "need an Int"),
        (PROVE, lambda p: [eq(p / p, 1)], "divides by zero on p = 0"),
        (PROVE, lambda p: [le(ln(p * p + 1), p * p)], "z3 has no logarithms"),
        (ENUMERATE, lambda p: [le(p, 1 / 3)], "is a float"),
        (ENUMERATE, lambda p: [le(Q(p) * 0.5, 1)], "is a float"),
        (GENERATE, lambda p: [le(1 / p, 100)], "on p = 0"),
        *((route, lambda p: sys.exit(0), "SystemExit") for route in ROUTES),
    ],
)
def test_error_in_statement_names_its_line(route, statement, reason):
    result = check(make_claim(route, statement))
    assert_undecided(result, 2, reason)
    assert_undecided(result, 2, f"test_verdicts.py, line {statement.__code__.co_firstlineno}")


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (lambda p: [p >= 0], "yields le(a, b)"),
        (lambda p: p >= 0, "must yield"),
        (lambda p: [le(p, 5), given(True)], "must come before"),
    ],
)
def test_malformed_statement_is_bad_input(statement, reason):
    assert_undecided(check(make_claim(ENUMERATE, statement)), 2, reason)


@pytest.mark.parametrize(
    "make_conclusion",
    [
        lambda p: eq(select(p > 0, 1, 0) / 2 * 2, select(p > 0, 1, 0)),
        lambda p: eq(two_to(p + 1), 2 * two_to(p)),
        lambda p: eq(two_to(-2 * p) * two_to(p) ** 2, 1),
        lambda p: when(p >= 1, le(p, two_to(ceil_log2(p)))),
        lambda p: eq(p // 3 * 3 + p % 3, p),
        lambda p: le(math.floor(p / Q(3)), math.ceil(p / Q(3))),
        lambda p: eq(abs(p), maximum([p, -p])),
        lambda p: eq((p > 0) + (p <= 0), 1),
    ],
)
def test_symbols_follow_exact_arithmetic(make_conclusion):
    assert check(make_claim(PROVE_INTEGERS, lambda p: [make_conclusion(p)])).verdict == "proved"


@pytest.mark.parametrize(("bound", "verdict"), [(1000, "refuted"), (10**9, "undecided")])
def test_counterexample_must_hold_for_the_exact_power_of_two(bound, verdict):
    assert check(make_claim(PROVE_INTEGERS, lambda p: [le(two_to(p), bound)])).verdict == verdict


@pytest.mark.parametrize(
    ("route_type", "argument", "message"),
    [
        (Generate, Real(), "is for Prove and Solve"),
        (Prove, fractions(), "is for Generate"),
        (Enumerate, fractions(), "is for Generate"),
    ],
)
def test_route_rejects_argument_of_another_route(route_type, argument, message):
    with pytest.raises(InputError, match=message):
        route_type("scope", p=argument)


def test_symbolic_object_is_constrained_and_built():
    route = Prove("all", p=SymbolicObject(lambda x: 2 * x, [Real()], lambda x: [x >= 0, x <= 1]))
    assert check(make_claim(route, lambda p: [le(p, 2)])).verdict == "proved"
    refuted_result = check(make_claim(route, lambda p: [lt(p, 2)]))
    assert refuted_result.checks[0].counterexample.case == {"p": "2"}


@pytest.mark.parametrize(
    ("covers", "verdict"),
    [(False, "tested"), ("a", "tested"), (["a", "b"], "proved"), (True, "proved")],
)
def test_only_covering_checks_raise_the_verdict(covers, verdict):
    checked_claim = make_claim(
        Examples("one", p=[1]), state_at_most_successor, parts=["a", "b"], omits="limits"
    )
    checked_claim.also(by=PROVE, near_miss=FALSE_NEAR_MISS, covers=covers)(state_at_most_successor)
    result = check(checked_claim)
    record = build_result_record(result)
    assert (record["verdict"], record["omits"]) == (verdict, "limits")
    assert record["checks"][1]["support"] == (covers is False)
    assert "not checked: limits" in repr(result)


def test_uncovered_part_is_undecided():
    result = check(make_claim(PROVE, state_at_most_successor, parts=["a", "b"], covers="a"))
    assert_undecided(result, 1, "no check covers the part 'b'")


@pytest.mark.parametrize(("cvc5_status", "verdict"), [("sat", "undecided"), ("unknown", "proved")])
def test_cvc5_disagreement_is_undecided_but_cvc5_unknown_is_not(monkeypatch, cvc5_status, verdict):
    monkeypatch.setattr(queries, "run_cvc5", lambda script: cvc5_status)
    assert (
        check(make_claim(PROVE, state_at_most_successor), Setting(recheck=True)).verdict == verdict
    )


def test_special_characters_in_symbol_name_give_valid_smtlib():
    route = Prove("all", **{"a|b\\": Real()})
    result = check(
        make_claim(route, lambda **case: [ge(abs(*case.values()), 0)]), Setting(smt2=True)
    )
    query = result.checks[0].queries[0]
    solver = z3.Solver(ctx=z3.Context())
    solver.from_string(query.smt2)
    assert "|" not in query.smt2
    assert str(solver.check()) == query.z3 == "unsat"


@pytest.mark.parametrize("seed", range(3))
def test_builtin_proof_is_independent_of_fact_order(monkeypatch, seed):
    rng = random.Random(seed)
    make_vector = queries._make_vector
    monkeypatch.setattr(
        queries,
        "_make_vector",
        lambda facts, context: make_vector(rng.sample(facts, len(facts)), context),
    )
    [checked_claim] = named("speed-priors.def-2.18")
    tasks = [
        task for task in list_tasks(checked_claim) if getattr(task.route, "method", "") == "z3"
    ]
    assert tasks
    for task in tasks:
        assert check(checked_claim, Setting(smt2=True), only=task).doubts == []


def test_concurrent_checks_match_a_sequential_check():
    route = Generate("some", p=st.integers())
    checked_claim = make_claim([route, PROVE_INTEGERS], lambda p: [when(p % 3 > 0, le(p, p + 1))])
    expected = repr(check(checked_claim))
    with ThreadPoolExecutor(4) as pool:
        assert set(map(repr, pool.map(check, [checked_claim] * 8))) == {expected}


def test_finite_form_omits_near_miss_paragraphs():
    def state_bound(p, offset=1):
        """p is at most its successor.

        Near miss: `offset` is negative.

        That holds for all reals.
        """
        yield le(p, p + offset)

    expected = "p is at most its successor.\n\nThat holds for all reals."
    assert make_claim(PROVE, state_bound).finite_form == expected
