"""The derived stopping phase equals the measured one."""

from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.model import (
    Fast,
    Q,
    SFast,
    SKt,
    TableMachine,
)
from speedcheck.model.approximation import (
    approximate,
    prescribed_phases,
)


@settings(max_examples=80)
@given(st.sampled_from([SFast, SKt]), st.integers(1, 9), st.integers(2, 40), st.integers(2, 15))
def test_derived_phase_equals_measured_phase(prior, first_time, second_time, eps_numerator):
    machine = TableMachine({"0": [("0", first_time)], "11": [("0", second_time)]})
    computations = Fast(machine, None).computations("0")
    eps = Q(eps_numerator, 16)
    measured_phases = approximate(machine, prior, "0", eps, max_phases=1000).phases
    assert prescribed_phases(prior, computations, eps) == measured_phases
    assert prescribed_phases(prior, reversed(computations), eps) == measured_phases
    assert all(
        prescribed_phases(prior, [computation], eps) >= measured_phases
        for computation in computations
    )
