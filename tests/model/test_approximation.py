"""Examples of the stopping rules and of the phase bounds."""

from dataclasses import replace

import pytest

from speedcheck.model import (
    BitTape,
    Computation,
    Decoder,
    Fast,
    InputError,
    M,
    Q,
    SFast,
    SKt,
    TableMachine,
    Unsettled,
    phase,
)
from speedcheck.model.approximation import (
    Approximated,
    accuracy,
    allotted_steps,
    approximate,
    approximations,
    copying,
    fast_phase_bound,
    kt_phase_bound,
    may_stop,
    prescribed_phases,
)
from speedcheck.model.prediction import Bernoulli
from tests.model.sizes import LARGE_COUNT

UNIFORM_DECODER = Decoder(Bernoulli())
SILENT_MACHINE = TableMachine({})


def test_stopping_rule_holds_at_equality_and_not_before():
    assert may_stop(Q(3, 8), Q(1, 8), Q(1, 4))
    assert not may_stop(Q(3, 8), Q(1, 7), Q(1, 4))


@pytest.mark.parametrize(
    ("machine", "prior", "x", "eps", "phases"),
    [(BitTape(), SFast, x, "1/2", k) for x, k in [("0", 6), ("1", 12), ("01", 16)]]
    + [(BitTape(), SKt, "0", "1/2", 14), (UNIFORM_DECODER, M, "01", "1/100", 4)]
    + [(UNIFORM_DECODER, SKt, "0" * n, "9/10", k) for n, k in [(1, 2), (2, 4), (3, 8), (4, 18)]],
)
def test_approximation_stops_at_known_phase(machine, prior, x, eps, phases):
    stages = list(approximations(machine, prior, x, eps))
    assert [(stage.phases, stage.reached) for stage in stages] == [
        (k, k == phases) for k in range(1, phases + 1)
    ]
    assert approximate(machine, prior, x, eps) == stages[-1]
    assert stages[-1].value == Approximated(machine, prior, eps)(x)
    assert stages[-1].value == prior(Fast(machine, phases, x))(x)


def test_pruning_changes_only_the_step_count():
    pruned_result, unpruned_result = (
        approximate(BitTape(), SFast, "1", "1/2", prune=prune) for prune in (True, False)
    )
    assert replace(pruned_result, steps=unpruned_result.steps) == unpruned_result
    assert pruned_result.steps < unpruned_result.steps == Fast(BitTape(), 12).steps


def test_accuracy_is_not_reached_when_max_phases_is_too_low():
    assert approximate(SILENT_MACHINE, SKt, "0", "1/2").phases == 20
    assert not approximate(UNIFORM_DECODER, SKt, "00", "1/2", max_phases=1).reached
    with pytest.raises(Unsettled, match="not within 1/2"):
        Approximated(UNIFORM_DECODER, SKt, "1/2", max_phases=5)("00")


@pytest.mark.parametrize("prior", [SFast, SKt])
@pytest.mark.parametrize("eps", ["1/7", "1/2", "9/10"])
def test_derived_phase_of_empty_string_equals_measured_phase(prior, eps):
    measured_phases = approximate(SILENT_MACHINE, prior, "", eps).phases
    assert prescribed_phases(prior, [Computation("", "", 1)], eps) == measured_phases


def test_phase_bounds_have_known_values():
    assert [fast_phase_bound(2, 3, eps) for eps in ("1/4", "2/9", "9/10")] == [7, 8, 6]
    assert [kt_phase_bound(2, 3, eps) for eps in ("1/4", "5/7")] == [96, 33]
    assert kt_phase_bound(3, 1, "1/2") == 2**4 * 2


def test_allotted_steps_equal_sum_over_literal_phases():
    for k in range(1, 6):
        assert allotted_steps(k) == sum(
            phase(SILENT_MACHINE, i, 0).allotted for i in range(1, k + 1)
        )


def test_fast_finds_the_copy_computation():
    assert copying("1") in Fast(BitTape(), 10).computations("1")
    assert copying("1 0") in Fast(BitTape(), 14).computations("10")


def test_copy_computation_takes_three_steps_per_bit_plus_seven():
    assert copying("01" * 500).time == 3007


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: approximate(UNIFORM_DECODER, SKt, "0", 0), "strictly between"),
        (lambda: approximate(UNIFORM_DECODER, SKt, "0", 1), "strictly between"),
        (lambda: approximate(UNIFORM_DECODER, SKt, "2", "1/2"), "not a bit"),
        (lambda: approximate(UNIFORM_DECODER, SKt, "0", "1/2", max_phases=0), "at least 1"),
        (lambda: prescribed_phases(M, [copying("0")], "1/2"), "only S_Fast and S_Kt"),
        (lambda: prescribed_phases(SKt, [], "1/2"), "no computation"),
        (lambda: allotted_steps(10**8 + 1), "at most 100,000,000,"),
        (lambda: accuracy(-1), "strictly between"),
        (lambda: accuracy(2), "strictly between"),
        (lambda: Approximated(BitTape(), SKt, "1/2", max_phases=0), "at least 1,"),
        (lambda: kt_phase_bound(1, 0, "1/2"), "at least 1,"),
        (lambda: prescribed_phases(SKt, [copying("0"), copying("1")], "1/2"), "the same output"),
        (lambda: copying(""), "empty"),
    ],
)
def test_invalid_approximation_argument_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_approximations_of_different_phases_are_unequal():
    first_stage, second_stage, *_ = approximations(SILENT_MACHINE, SFast, "", "1/8")
    assert first_stage != second_stage
    assert second_stage != first_stage
    assert len({first_stage, replace(first_stage)}) == 1


def test_approximation_stops_at_a_large_max_phases():
    assert (
        approximate(SILENT_MACHINE, SFast, "0", "1/2", max_phases=LARGE_COUNT).phases == LARGE_COUNT
    )
