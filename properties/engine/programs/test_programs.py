"""The mixture over programs and Levin search, against the model's literal FAST."""

from functools import cache
from math import log2

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.engine.online import Encoding
from speedcheck.engine.priors import bound
from speedcheck.engine.programs import ProgramMixture, find_programs
from speedcheck.engine.programs.simple_programs import build_copy_program, compute_copy_cost
from speedcheck.model import (
    BitTape,
    Fast,
    Kt,
    MixedBitTape,
    WithActions,
    assemble,
    prior_named,
    run,
)

PRIOR_NAMES = ["kt", "fast", "solomonoff"]
PHASES = 21


def bit_strings(min_size, max_size):
    """Return a strategy for bit strings of length `min_size` to `max_size`."""
    return st.text("01", min_size=min_size, max_size=max_size)


@cache
def run_fast():
    """Return `PHASES` phases of FAST on BitTape."""
    return Fast(BitTape(), PHASES)


@cache
def create_prior(prior_name):
    """Return the model's prior `prior_name`, summed over `PHASES` phases."""
    return prior_named(prior_name)(run_fast())


def train_mixture(mixture, x):
    """Update `mixture` with each bit of `x`, and return it."""
    for bit in x:
        mixture.update(0, int(bit))
    return mixture


@pytest.mark.parametrize("prior_name", PRIOR_NAMES)
@given(x=bit_strings(0, 9))
def test_mass_with_phases_equals_partial_sum(prior_name, x):
    mixture = train_mixture(ProgramMixture(prior_name, phases=PHASES), x)
    assert 2**mixture.log2_mass == pytest.approx(
        float(create_prior(prior_name)(x)), rel=1e-9, abs=0
    )


@settings(max_examples=25)
@given(
    prior_name=st.sampled_from(PRIOR_NAMES),
    encoding=st.sampled_from([Encoding(2, 2), Encoding(4, 2), Encoding(2, 4)]),
    data=st.data(),
)
def test_mixed_input_mass_with_phases_equals_partial_sum(prior_name, encoding, data):
    mixture = ProgramMixture(prior_name, encoding, phases=16)
    actions = data.draw(st.lists(st.integers(0, encoding.action_count - 1), min_size=1, max_size=3))
    action_bits = percept_bits = ""
    for action in actions:
        action_bits += "".join(map(str, encoding.encode_action(action)))
        for _ in range(encoding.percept_bit_count):
            bit = data.draw(st.integers(0, 1))
            mixture.update(action, bit)
            percept_bits += str(bit)
    widths = encoding.action_bit_count, encoding.percept_bit_count
    search = Fast(WithActions(MixedBitTape(), action_bits, *widths), 16)
    expected_mass = float(prior_named(prior_name)(search)(percept_bits))
    assert 2**mixture.log2_mass == pytest.approx(expected_mass, rel=1e-9, abs=0)


@settings(max_examples=12)
@given(x=bit_strings(1, 7))
def test_mass_is_a_lower_bound_within_5_percent_of_s_fast(x):
    mixture = train_mixture(ProgramMixture("fast", capacity=4096, search_steps=2**18), x)
    certified_bounds = bound(x, "fast", eps=0.001, workers=1)
    assert (
        0.95 * float(certified_bounds.lower)
        <= 2**mixture.log2_mass
        <= float(certified_bounds.upper)
    )


@settings(max_examples=6)
@given(x=bit_strings(1, 5))
def test_mass_is_between_partial_sum_and_certified_upper_bound_of_s_kt(x):
    mixture = train_mixture(ProgramMixture("kt", capacity=4096, search_steps=2**18), x)
    certified_bounds = bound(x, "kt", eps=1e-6, max_work=2**23, workers=1)
    assert float(create_prior("kt")(x)) <= 2**mixture.log2_mass <= float(certified_bounds.upper)


@given(x=bit_strings(1, 80))
def test_copy_program_prints_string_at_computed_cost(x):
    program = build_copy_program(x)
    result = run(BitTape(), program)
    assert result.output[: len(x)] == x
    assert result.prints[len(x) - 1] == compute_copy_cost(len(x))
    assert len(program) == compute_copy_cost(len(x))[0]


@given(x=bit_strings(1, 80), prior_name=st.sampled_from(PRIOR_NAMES))
def test_mass_is_at_least_weight_of_copy_program(x, prior_name):
    mixture = train_mixture(ProgramMixture(prior_name, capacity=1, search_steps=0), x)
    weight = prior_named(prior_name).weight(*compute_copy_cost(len(x)))
    assert mixture.log2_mass >= log2(weight) - 1e-6


def test_copy_cost_on_mixed_input_matches_model():
    machine = WithActions(MixedBitTape(), "")
    result = run(machine, assemble(",1.]011", mixed=True))
    assert result.prints == tuple(compute_copy_cost(n, is_mixed_input=True) for n in (1, 2, 3, 4))


@given(x=bit_strings(0, 12), simulated_bits=bit_strings(1, 4), data=st.data())
def test_undone_simulation_changes_no_later_prediction(x, simulated_bits, data):
    options = {"encoding": Encoding(2, 2), "capacity": 64, "search_steps": 2**12}
    simulating_mixture, reference_mixture = ProgramMixture(**options), ProgramMixture(**options)
    for bit in map(int, x):
        for simulated_bit in simulated_bits:
            simulating_mixture.update(data.draw(st.integers(0, 1)), int(simulated_bit), True)
        for _ in simulated_bits:
            simulating_mixture.undo()
        action = data.draw(st.integers(0, 1))
        assert simulating_mixture.predict(action) == reference_mixture.predict(action)
        simulating_mixture.update(action, bit)
        reference_mixture.update(action, bit)
    assert simulating_mixture.log2_mass == reference_mixture.log2_mass


@settings(max_examples=20)
@given(x=bit_strings(1, 5), prior_name=st.sampled_from(PRIOR_NAMES))
def test_levin_search_returns_heaviest_computations_and_exact_complexities(x, prior_name):
    prior = prior_named(prior_name)
    result = find_programs(x, prior_name, top=4, seconds=60)
    for program in result.programs:
        execution = run(BitTape(), program.bits, program.time)
        assert execution.output == x
        assert execution.prints[-1] == (len(program.bits), program.time)
        assert assemble(program.text) == program.bits
        assert program.weight == prior.weight(len(program.bits), program.time)
    computations = run_fast().computations(x)
    weights = [
        prior.weight(len(computation.program), computation.time) for computation in computations
    ]
    weights.sort(reverse=True)
    assert len(result.programs) == 4
    for program, weight in zip(result.programs, weights, strict=False):
        assert program.weight >= weight
    assert result.exhaustive or prior_name == "solomonoff"
    assert result.kt.exact
    assert result.kt.bits == Kt(run_fast(), x).bits
    assert result.km.bits == min(len(computation.program) for computation in computations)
