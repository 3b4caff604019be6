"""What the mixture over programs learns, and how it treats its arguments."""

import pickle
from math import inf

import pytest

from speedcheck.engine.evaluation import evaluate, generate_sequence
from speedcheck.engine.online import Encoding
from speedcheck.engine.programs import ProgramMixture, find_programs
from speedcheck.engine.simulation import simulate
from speedcheck.model import InputError, SKt

SMALL_BUDGET = {"capacity": 256, "search_steps": 0}


@pytest.mark.parametrize("sequence", ["unary", "periodic:100110"])
def test_s_kt_learns_program_of_computable_sequence_within_10_errors(sequence):
    result = evaluate(sequence, "s-kt")["s-kt"]
    assert result.errors <= 10
    assert generate_sequence(f"program:{result.program}", 1000) == result.sequence


def test_search_from_root_recovers_dropped_program():
    result_without_search = evaluate("unary", "s-kt", length=200, capacity=4, search_steps=0)[0]
    result_with_search = evaluate("unary", "s-kt", length=200, capacity=4)[0]
    assert result_without_search.log_loss > 150
    assert result_with_search.log_loss < 60


def test_mass_stays_positive_after_every_run_prints_wrong_bit():
    result = evaluate("0" * 100 + "01" * 50, "s-kt", **SMALL_BUDGET)[0]
    assert -inf < result.log2_mass < -200
    assert result.log_loss < inf


def test_prediction_does_not_depend_on_later_bits():
    options = {"capacity": 256, "search_steps": 2**16}
    zeros_result, ones_result = (
        evaluate("0110100110" + suffix, "s-kt", **options)[0] for suffix in ("000", "111")
    )
    assert zeros_result.probabilities[:11].tolist() == ones_result.probabilities[:11].tolist()


def test_known_program_longer_than_kernel_limit_makes_no_error_after_300_bits():
    text = "+[" + ".+" * 8 + "..+.+" * 5 + "]"
    result = evaluate(f"program:{text}", "s-kt", length=600, programs=text, **SMALL_BUDGET)[0]
    assert result.program == text
    assert result.cumulative_errors[-1] == result.cumulative_errors[300]


def test_known_program_reads_actions():
    mixture = ProgramMixture("kt", Encoding(2, 2), programs="?>>+<<+.]", capacity=1, search_steps=0)
    for cycle in range(60):
        action = cycle.bit_count() % 2
        mixture.update(action, 1 - action)
    assert mixture.predict(0) > 0.99 > 0.01 > mixture.predict(1)


def test_program_that_leaves_tape_window_keeps_its_mass():
    mixture = ProgramMixture("solomonoff", **SMALL_BUDGET)
    for _ in range(2000):
        mixture.update(0, 1)
    assert mixture.log2_mass > -8


def test_pickled_mixture_gives_equal_predictions():
    mixture = ProgramMixture(capacity=256, search_steps=2**14)
    for bit in 0, 1, 1:
        mixture.update(0, bit)
    unpickled_mixture = pickle.loads(pickle.dumps(mixture))
    for model in mixture, unpickled_mixture:
        model.update(0, 0)
    assert unpickled_mixture.predict() == mixture.predict()


def test_simulation_that_would_overwrite_stored_actions_is_rejected():
    mixture = ProgramMixture("kt", Encoding(2**16), capacity=1, search_steps=0)
    for _ in range(4095):
        mixture.update(0, 0, True)
    with pytest.raises(InputError, match="4,095 simulated updates"):
        mixture.update(0, 0, True)


def test_interrupt_during_setup_keeps_results_of_earlier_models(monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(ProgramMixture, "predict", raise_interrupt)
    result = evaluate("0110", ["ctw:1", "s-kt"])
    assert result.interrupted
    assert [model.sequence for model in result.models] == ["0110", ""]


def test_zero_partial_sum_raises_error_naming_phases():
    mixture = ProgramMixture(phases=3)
    with pytest.raises(InputError, match="3 phases"):
        mixture.predict()


@pytest.mark.parametrize("environment", ["anti", "parity"])
def test_s_kt_agent_learns_deterministic_environment(environment):
    (agent_run,) = simulate(environment, models=["s-kt"], cycles=100, seeds=1).runs
    assert agent_run.final_mean_reward >= 0.95


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: ProgramMixture("kolmogorov"), "unknown prior"),
        (lambda: ProgramMixture(capacity=0), "capacity"),
        (lambda: ProgramMixture(programs=["?.]"]), "action"),
        (lambda: ProgramMixture(programs=[".]"], phases=8), "cannot be combined"),
        (lambda: ProgramMixture(encoding=Encoding(2**17)), "at most 16"),
        (lambda: ProgramMixture().update(0, 2), "0 or 1"),
        (lambda: ProgramMixture().predict(1), "below 1"),
        (lambda: ProgramMixture().undo(), "no simulated update"),
        (lambda: ProgramMixture(type("Custom", (SKt,), {})), "the class Custom"),
        (lambda: find_programs("01", type("Custom", (SKt,), {})), "the class Custom"),
        (lambda: find_programs("012"), "not a bit"),
        (lambda: find_programs("01", top=0), "top"),
        (lambda: find_programs("01", seconds=0), "seconds"),
    ],
)
def test_invalid_argument_raises_input_error(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()
