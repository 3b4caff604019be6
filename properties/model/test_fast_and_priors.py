"""Properties of FAST, the priors and the complexities on generated machines."""

from dataclasses import astuple

from hypothesis import given
from hypothesis import strategies as st

from speedcheck.checking.strategies import strings, table_machines
from speedcheck.model import (
    PRIORS,
    Fast,
    Interval,
    K,
    Km,
    Kt,
    phase,
)

PHASES = st.integers(1, 7)


@given(table_machines(), PHASES)
def test_single_pass_matches_literal_phase_on_finite_machines(machine, k):
    search = Fast(machine, k)
    assert set(search.all_computations(3)) == phase(machine, k, 3).computations


@given(table_machines(), PHASES)
def test_search_stays_within_its_phases_and_steps(machine, k):
    search = Fast(machine, k)
    assert all(computation.phase <= k for computation in search.all_computations(3))
    assert search.steps <= 2**k


@given(table_machines(), st.none() | PHASES, strings(3))
def test_target_changes_no_computation_or_bound_of_its_prefixes(machine, k, target):
    full_search = Fast(machine, k)
    targeted_search = Fast(machine, k, target)
    assert targeted_search.steps <= full_search.steps
    for x in (target[:n] for n in range(len(target) + 1)):
        assert targeted_search.computations(x) == full_search.computations(x)
        for prior in PRIORS.values():
            assert astuple(prior(targeted_search).bounds(x)) == astuple(
                prior(full_search).bounds(x)
            )


@given(table_machines(), st.integers(0, 8), strings(3))
def test_bounds_contain_the_limit(machine, k, x):
    for prior in PRIORS.values():
        limit = prior(Fast(machine, None))
        assert limit(x) in prior(Fast(machine, k)).bounds(x)


@given(table_machines(), strings(3))
def test_limit_is_exactly_the_sum_of_the_weights(machine, x):
    for prior in PRIORS.values():
        limit = prior(Fast(machine, None))
        assert limit.bounds(x) == Interval.of(limit(x))
        assert limit(x) == sum(
            prior.weight(len(computation.program), computation.time)
            for computation in limit.found.computations(x)
        )


@given(table_machines(), PHASES, strings(2))
def test_exact_complexity_equals_the_limit(machine, k, x):
    for complexity in (K, Km, Kt):
        partial_result = complexity(Fast(machine, k), x)
        limit = complexity(Fast(machine, None), x)
        assert limit is None or limit.exact
        assert (
            partial_result is None or not partial_result.exact or partial_result.bits == limit.bits
        )
