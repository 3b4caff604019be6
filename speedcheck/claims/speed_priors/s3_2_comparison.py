"""Section 3.2: each speed prior in the form of the other."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, given, le, lt, when
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import closed_forms
from speedcheck.claims.speed_priors.support import searches
from speedcheck.model import Q, exact, priors

#: A function from some sums over the computations of one string to conclusions about them.
type SumProperty = Callable[..., Iterator[checking.Conclusion]]


def _make_literal_phase_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route on `setting.machine` for `k` = 6 phases and the maximum for its depth."""
    max_phases = setting.size(quick=9, standard=12, deep=15)
    scope = f"{setting.machine_name}, phase by phase up to {max_phases}"
    return checking.Enumerate(scope, machine=[setting.machine], k=[6, max_phases])


@claim(
    "speed-priors.eq-3.1",
    "S_Fast by first phases",
    statement="A program that FAST first finds in phase i adds 2^−|p|·2^(1−i) to S_Fast, and that "
    "minus 2^−|p|·2^−k in the first k phases.",
    formula=r"S_{\mathrm{Fast}}(x) = \sum_{p \to x} 2^{-|p|} \, 2^{1 - i(p)}",
    omits="the limit of infinitely many phases",
    parts=["closed form", "sum over phases"],
    by=[
        checking.Generate(
            "finite machines, for up to 6 phases",
            machine=checking.strategies.table_machines(),
            k=st.integers(1, 6),
        ).examples(40),
        _make_literal_phase_route,
    ],
    near_miss=NearMiss("a program adds all its weight in its first phase", use_limit_weight=True),
)
def closed_form_equals_phase_sum(
    machine: model.Machine, k: int, *, use_limit_weight: bool = False
) -> Lines:
    """The closed form of S_Fast^k equals the sum of 2^−i·2^−|p| that the literal algorithm
    accumulates over `k` phases on `machine`.

    Near miss: with `use_limit_weight`, each program that is found has its weight in the limit.
    """
    literal_sums: dict[str, Q] = defaultdict(Q)
    for i in range(1, k + 1):
        for program, x, _ in model.phase(machine, i, searches.MAX_OUTPUT_LENGTH).computations:
            literal_sums[x] += model.two_to(-i) * model.two_to(-len(program))
    search = model.Fast(machine, k)
    phases = None if use_limit_weight else k
    for x in sorted({*literal_sums, *search.outputs(searches.MAX_OUTPUT_LENGTH)}, reverse=True):
        closed_form = sum(
            model.SFast.weight(len(program), time, phases)
            for program, _, time in search.computations(x)
        )
        label = f"S_Fast^{k}({searches.format_string(x)}): closed form and literal sum"
        yield eq(closed_form, literal_sums[x], label)


attach_proof(
    closed_form_equals_phase_sum,
    closed_forms.state_first_phase_determines_fast_weight,
    NearMiss("a program adds 2^−|p|·2^−i", exponent_offset=0),
    covers="closed form",
)


attach_proof(
    closed_form_equals_phase_sum,
    closed_forms.state_closed_form_equals_phase_sum,
    NearMiss("phase i has the weight 2^(1−i)", factor=Q(1, 2)),
    covers="sum over phases",
)


def _make_length_and_time_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each `length` up to 10 and each `time` up to the limit for `setting`."""
    max_time = setting.size(quick=128, standard=1024, deep=2**14)
    scope = f"|p| ≤ 10 and t ≤ {max_time}"
    return checking.Enumerate(scope, length=range(11), time=range(1, max_time + 1))


def _iterate_boundary_cases() -> Iterator[checking.Case]:
    """Yield each time within 1 of 2^j, for j from 1 to 128, with the lengths 0 and j."""
    for exponent, offset in product(range(1, 129), (-1, 0, 1)):
        yield {"length": 0, "time": 2**exponent + offset}
        yield {"length": exponent, "time": 2**exponent + offset}


@claim(
    "speed-priors.eq-3.2",
    "The first phase and the Kt-cost",
    statement="The first phase i of a computation is its Kt-cost rounded up. The empty program at "
    "time 1 is the only exception: its Kt-cost is 0, and there is no phase 0.",
    formula=r"2^{i-1} < 2^{|p|} \, t \le 2^i",
    by=[
        checking.Prove("every length and time", length=checking.Int(), time=checking.Int()),
        _make_length_and_time_route,
        checking.Examples("times next to each power of 2 up to 2^128", _iterate_boundary_cases),
    ],
    near_miss=NearMiss("there is no exception", unit_cost_relation=lt),
)
def first_phase_brackets_cost(
    length: int, time: int, *, unit_cost_relation: checking.Relation = eq
) -> Lines:
    """For the first phase i of a computation with |p| = `length` and t = `time`,
    2^(i−1) < 2^|p|·t ≤ 2^i. For the empty program at time 1, an equality replaces the <.

    Near miss: `unit_cost_relation` replaces that equality.
    """
    yield given(length >= 0, time >= 1)
    i = model.first_phase(length, time)
    cost = model.two_to(length) * time
    lower_bound = model.two_to(i - 1)
    is_exception = closed_forms.has_unit_cost(length, time)
    yield le(cost, model.two_to(i), "2^|p|·t ≤ 2^i")
    # `is_exception` is a bool on numbers, and a symbolic condition under z3.
    if is_exception is not True:
        yield when(checking.negation(is_exception), lt(lower_bound, cost, "2^(i−1) < 2^|p|·t"))
    if is_exception is not False:
        yield when(is_exception, unit_cost_relation(lower_bound, cost, "2^(i−1) against 2^|p|·t"))


def _assert_for_each_output(
    search: model.Fast, weights: Sequence[priors.Weight], sum_property: SumProperty
) -> Lines:
    """For each output of `search` of up to `MAX_OUTPUT_LENGTH` bits, yield the conclusions of
    `sum_property` on the sums of `weights` over its computations, with the output in each label.
    """
    for n in range(searches.MAX_OUTPUT_LENGTH + 1):
        sums_by_weight = [priors.compute_masses(search, weight, n) for weight in weights]
        for x in sums_by_weight[0]:
            conclusions = sum_property(*(sums[x] for sums in sums_by_weight))
            for conclusion in conclusions:
                label = f"x = {searches.format_string(x)}: {conclusion.label}"
                yield replace(conclusion, label=label)


def _count_nonunit_cost(length: int, time: int) -> Q:
    """Return 0 if 2^`length`·`time` is 1, and 1 otherwise."""
    return model.select(closed_forms.has_unit_cost(length, time), exact.ZERO, exact.ONE)


def _count_rounded_cost(length: int, time: int) -> Q:
    """Return 1 if 2^`length`·`time` is less than 2^i for its first phase i, and 0 otherwise."""
    is_power_of_two = time == model.two_to(model.ceil_log2(time))
    return model.select(is_power_of_two, 1 - _count_nonunit_cost(length, time), exact.ONE)


def _list_s_fast_weights(k: int | None) -> list[priors.Weight]:
    """Return the weights whose sums are the arguments of `_assert_s_fast_bounds`, after `k` phases,
    or in the limit if `k` is None.
    """
    return [
        lambda length, time: model.two_to(-2 * length) / time,
        model.SFast.weight,
        partial(model.SFast.weight, phases=k),
        _count_nonunit_cost,
        _count_rounded_cost,
    ]


def _assert_s_fast_bounds(
    A: Q, S: Q, partial_sum: Q, nonunit_count: Q, rounded_count: Q, *, lower_factor: Q = Q(1, 2)
) -> Iterator[checking.Conclusion]:
    """Yield A ≤ S ≤ 2A and `lower_factor`·A ≤ `partial_sum` ≤ 2A, where `S` is S_Fast(x), and `A`
    is Σ 4^−|p|/t.

    Also yield A < S if `nonunit_count`, the number of computations with a cost above 1, is
    positive. Yield S < 2A if `rounded_count`, the number with a cost below 2^i for their first
    phase i, is positive, and otherwise S = 2A.
    """
    yield le(A, S, "A ≤ S_Fast")
    yield le(S, 2 * A, "S_Fast ≤ 2A")
    yield when(nonunit_count > 0, lt(A, S, "A < S_Fast"))
    yield when(rounded_count > 0, lt(S, 2 * A, "S_Fast < 2A"))
    yield when(rounded_count == 0, eq(S, 2 * A, "S_Fast = 2A"))
    yield le(lower_factor * A, partial_sum, "A^k/2 ≤ S_Fast^k")
    yield le(partial_sum, 2 * A, "S_Fast^k ≤ 2A^k")


_UNIT_FACTOR_NEAR_MISS = NearMiss(
    "A^k ≤ S_Fast^k", sum_property=partial(_assert_s_fast_bounds, lower_factor=exact.ONE)
)


@claim(
    "speed-priors.prop-3.2",
    "S_Fast by Kt-costs",
    statement="S_Fast is within a factor of 2 of A(x) = Σ 4^−|p|/t. So it penalizes the length of "
    "a program twice, and S_Kt only once.",
    formula=r"A(x) \le S_{\mathrm{Fast}}(x) \le 2 A(x), \qquad "
    r"A(x) = \sum_{p \to x} \frac{4^{-|p|}}{t(p, x)}",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=_UNIT_FACTOR_NEAR_MISS,
    partial_sums=True,
)
def s_fast_matches_cost_form(
    search: model.Fast, *, sum_property: SumProperty = _assert_s_fast_bounds
) -> Lines:
    """A ≤ S_Fast ≤ 2A, where A sums 4^−|p|/t, and both sum over the computations that a run
    `search` of FAST has found. After k phases, the partial sums satisfy A^k/2 ≤ S_Fast^k ≤ 2A^k.

    Any computation except that of the empty program at time 1 makes A < S_Fast. S_Fast = 2A if and
    only if every time is a power of 2, and that exception does not occur.

    Near miss: `sum_property` yields other bounds for each string.
    """
    yield from _assert_for_each_output(search, _list_s_fast_weights(search.phases), sum_property)


attach_proof(
    s_fast_matches_cost_form,
    closed_forms.make_form_proof(model.SFast),
    NearMiss("the factor is 19/10", upper_factor=Q(19, 10)),
)


def _list_s_kt_weights() -> list[priors.Weight]:
    """Return the weights whose sums are the arguments of `_assert_s_kt_bounds`."""
    return [
        lambda length, time: model.two_to(-model.first_phase(length, time)),
        model.SKt.weight,
        _count_nonunit_cost,
    ]


def _assert_s_kt_bounds(
    N: Q, S: Q, nonunit_count: Q, *, lower_relation: checking.Relation = le
) -> Iterator[checking.Conclusion]:
    """Yield N ≤ S ≤ 2N, where `S` is S_Kt(x), and `N` is Σ 2^−i(p). If `nonunit_count`, the number
    of computations with a cost above 1, is positive, also yield S < 2N, and `lower_relation`
    between N and S.
    """
    yield when(nonunit_count > 0, lower_relation(N, S, "N against S_Kt"))
    yield le(N, S, "N ≤ S_Kt")
    yield le(S, 2 * N, "S_Kt ≤ 2N")
    yield when(nonunit_count > 0, lt(S, 2 * N, "S_Kt < 2N"))


_EQUALITY_NEAR_MISS = NearMiss(
    "S_Kt = N", sum_property=partial(_assert_s_kt_bounds, lower_relation=eq)
)


@claim(
    "speed-priors.prop-3.3",
    "S_Kt by phases",
    statement="S_Kt is within a factor of 2 of N(x), which adds 2^−i for each program of x that "
    "FAST first finds in phase i.",
    formula=r"N(x) \le S_{Kt}(x) \le 2 N(x), \qquad N(x) = \sum_{p \to x} 2^{-i(p)}",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=_EQUALITY_NEAR_MISS,
    partial_sums=True,
)
def s_kt_matches_phase_form(
    search: model.Fast, *, sum_property: SumProperty = _assert_s_kt_bounds
) -> Lines:
    """N ≤ S_Kt ≤ 2N at each output of a run `search` of FAST, where N sums 2^−i(p) over the
    computations found, and i(p) is the first phase. Any computation except that of the empty
    program at time 1 makes S_Kt < 2N.

    Near miss: `sum_property` yields other bounds for each string.
    """
    yield from _assert_for_each_output(search, _list_s_kt_weights(), sum_property)


attach_proof(
    s_kt_matches_phase_form,
    closed_forms.make_form_proof(model.SKt),
    NearMiss("the factor is 19/10", upper_factor=Q(19, 10)),
)
