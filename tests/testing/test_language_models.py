"""Alphabets, batches, incremental models and the control of cost, on small numpy networks."""

import inspect
import math
import os
import re
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from speedcheck import testing
from speedcheck.model.prediction import CTW, KT, Laplace

SEEDS = range(int(os.environ.get("LAW_SEEDS", "1")))
HIDDEN_SIZE = 8
FAST_OPTIONS = {"isolate": False, "max_length": 24}
check_measure = partial(testing.check_measure, **FAST_OPTIONS)
check_predictor = partial(testing.check_predictor, **FAST_OPTIONS)


def predict_kt(symbols, x):
    """Return the Krichevsky-Trofimov probability of each of `symbols` after `x`."""
    return [(x.count(symbol) + 0.5) / (len(x) + len(symbols) / 2) for symbol in symbols]


def round_to_bfloat16(values):
    """Return `values` rounded to the 8 significand bits of bfloat16, as float32."""
    significands, exponents = np.frexp(values)
    return np.ldexp(np.round(significands * 2**8), exponents - 8).astype(np.float32)


def compute_log_softmax(logits, axis=-1):
    """Return the log-probabilities of `logits`, normalised along `axis`."""
    shifted_logits = logits - logits.max(axis=axis, keepdims=True)
    return shifted_logits - np.log(np.exp(shifted_logits).sum(axis=axis, keepdims=True))


class Network:
    """A recurrent network in float32, with a full pass and a step function."""

    def __init__(self, vocabulary_size=5):
        rng = np.random.default_rng(0)
        self.embeddings = rng.normal(size=(vocabulary_size, HIDDEN_SIZE)).astype(np.float32)
        self.initial_state = rng.normal(size=HIDDEN_SIZE).astype(np.float32)

    def compute_states(self, tokens):
        """Return the hidden state after each prefix of each row of `tokens`."""
        states = [np.broadcast_to(self.initial_state, (len(tokens), HIDDEN_SIZE))]
        for column in tokens.T:
            states.append(np.tanh(states[-1] / 2 + self.embeddings[column]))
        return np.stack(states, axis=1)

    def __call__(self, tokens):
        """Return the logits for each row of `tokens`. Position t predicts token t."""
        return self.compute_states(tokens)[:, :-1] @ self.embeddings.T

    def step(self, state, token):
        """Return the logits after `token`, and the next hidden state. None starts a sequence."""
        state = self.initial_state if token is None else np.tanh(state / 2 + self.embeddings[token])
        return state @ self.embeddings.T, state


NETWORK = Network()
LARGE_NETWORK = Network(3000)
# At this magnitude, the rounding step of a bfloat16 logit is 1/2.
LOGIT_OFFSET = -90
LOGIT_OPTIONS = {"alphabet": 5, "form": "batch", "returns": "logit", "exhaustive": 3}
LARGE_LOGIT_OPTIONS = {"alphabet": 3000, "form": "batch", "returns": "logit", "token_budget": 4000}


@pytest.mark.parametrize("alphabet", [3, 4, "abc", ["the", "cat", "sat", ("on",), 7]])
def test_predictor_over_alphabet_agrees_with_kt(alphabet):
    symbols = range(alphabet) if isinstance(alphabet, int) else alphabet
    reference = KT(alphabet=alphabet)
    options = {"reference": reference, "joint": reference, "members": [reference], "budget": 3000}
    check_predictor(partial(predict_kt, symbols), alphabet=alphabet, **options).check()


@pytest.mark.parametrize("model", [KT(alphabet=3), Laplace(alphabet=3), CTW(2, alphabet=3)])
def test_builtin_models_over_three_symbols_pass(model):
    check_measure(model, alphabet=3, budget=600).check()
    check_predictor(model, alphabet=3, budget=900).check()


def test_fault_in_one_of_many_symbols_is_refuted():
    def predict_unnormalised_after_17(x):
        return [0.05] * 26 if 17 in x else [1 / 26] * 26

    result = check_predictor(predict_unnormalised_after_17, alphabet=26, exhaustive=2)[
        "conditionals"
    ]
    assert result.counterexample.history == "(17,)"


@pytest.mark.parametrize(("denominator", "should_pass"), [(2000, True), (1999, False)])
def test_additivity_sums_over_whole_alphabet(denominator, should_pass, capsys):
    def compute_mass(x):
        return Fraction(1, denominator ** len(x))

    report = check_measure(compute_mass, alphabet=2000, budget=20_000, max_length=8)
    assert bool(report) == should_pass
    if not should_pass:
        exec(report["additive"].counterexample.repeat, {"compute_mass": compute_mass})
        assert capsys.readouterr().out.split() == ["1", "2000/1999"]


@pytest.mark.parametrize("symbol", [1, 618, 998])
@pytest.mark.parametrize("form", ["history", "batch"])
def test_fault_after_any_one_of_1000_symbols_is_refuted(symbol, form):
    def predict_unnormalised_after_symbol(x):
        return np.full(1000, 0.002 if x[-1:] == (symbol,) else 0.001)

    def predict_batch(tokens):
        return [
            [predict_unnormalised_after_symbol(tuple(row[:t])) for t in range(len(row))]
            for row in tokens
        ]

    subject = predict_batch if form == "batch" else predict_unnormalised_after_symbol
    report = check_predictor(subject, alphabet=1000, form=form, exhaustive=1, max_length=2)
    assert report["conditionals"].counterexample.history == f"({symbol},)"


def test_scope_counts_the_symbols_that_histories_used():
    def predict_uniform_distribution(x):
        return np.full(1000, 0.001)

    options = {"alphabet": 1000, "exhaustive": 1, "max_length": 2}
    assert (
        "1,000 of the 1,000"
        in check_predictor(predict_uniform_distribution, **options)["conditionals"].scope
    )
    scope = check_predictor(predict_uniform_distribution, budget=200, **options)[
        "conditionals"
    ].scope
    assert re.search(r"using \d\d of the 1,000 symbols", scope)


def test_predictor_that_raises_after_a_zero_probability_symbol_passes():
    def predict_without_618(x):
        assert 618 not in x
        return np.where(np.arange(1000) == 618, 0, 1 / 999)

    check_predictor(predict_without_618, alphabet=1000, exhaustive=1, max_length=2).check()


def test_excess_in_one_of_50257_entries_is_refuted():
    def predict_with_excess_entry(x):
        probabilities = np.full(50_257, 1 / 50_257, np.float32)
        probabilities[31_415] += 0.01
        return probabilities

    assert check_predictor(predict_with_excess_entry, alphabet=50_257).failed == ["conditionals"]


@pytest.mark.parametrize("seed", SEEDS)
def test_network_and_its_step_function_pass(seed):
    report = check_predictor(NETWORK, incremental=NETWORK.step, seed=seed, **LOGIT_OPTIONS)
    report.check()
    assert report["incremental"].held
    assert report["batch-independence"].held


def compute_bfloat16_logits(tokens):
    """Return large bfloat16 logits for `tokens`, whose rounding depends on the batch's shape."""
    shape_noise = 0.01 * (tokens.size % 7)
    return round_to_bfloat16(LARGE_NETWORK(tokens) + LOGIT_OFFSET + shape_noise)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("convert_logits", "scale"),
    [
        (lambda logits: logits, "logit"),
        (compute_log_softmax, "log"),
        (lambda logits: round_to_bfloat16(compute_log_softmax(logits)), "log"),
        (lambda logits: np.exp(compute_log_softmax(logits)), "probability"),
    ],
)
def test_bfloat16_logits_that_vary_by_one_rounding_step_pass(convert_logits, scale, seed):
    options = LARGE_LOGIT_OPTIONS | {"returns": scale, "seed": seed}
    check_predictor(
        lambda tokens: convert_logits(compute_bfloat16_logits(tokens)), **options
    ).check()


def round_to_float16(values):
    """Return `values` rounded to float16, as float32."""
    return values.astype(np.float16).astype(np.float32)


@pytest.mark.parametrize("alphabet_size", [2, 3, 1000])
@pytest.mark.parametrize("round_values", [round_to_bfloat16, round_to_float16])
@pytest.mark.parametrize("rounds_result", [False, True])
def test_rounded_logits_pass_unless_rows_leak_within_a_batch(
    alphabet_size, round_values, rounds_result
):
    network = Network(alphabet_size)

    def compute_log_probabilities(tokens, leak_weight=0):
        """Return log-probabilities from rounded logits that depend slightly on the batch size.

        `leak_weight` times the logits of the previous row is added to each row.
        """
        logits = 2 * network(tokens)
        logits += leak_weight * np.roll(logits, 1, axis=0)
        log_probabilities = compute_log_softmax(
            round_values(logits * (1 + 2e-4 * (tokens.size % 3)))
        )
        return round_values(log_probabilities) if rounds_result else log_probabilities

    options = {"alphabet": alphabet_size, "form": "batch", "returns": "log", "token_budget": 2500}
    check_predictor(compute_log_probabilities, **options).check()
    report = check_predictor(partial(compute_log_probabilities, leak_weight=0.2), **options)
    assert "batch-independence" in report.failed


@pytest.mark.parametrize("weight", [1, 1 / 8])
def test_exact_logits_are_not_inferred_to_be_16_bit(weight):
    def compute_log_probabilities(tokens):
        one_hot = np.eye(3, dtype=np.float32)[tokens]
        return compute_log_softmax(weight * (one_hot.cumsum(axis=1) - one_hot))

    report = check_predictor(compute_log_probabilities, alphabet=3, form="batch", returns="log")
    assert report["order"].scope.endswith("within float32 rounding")


def compute_unshifted_logits(network, tokens):
    """Return the logits of `network` for `tokens`, wrongly using token t to predict token t."""
    return network.compute_states(tokens)[:, 1:] @ network.embeddings.T


def step_without_state(state, token):
    """Return the result of `NETWORK.step` for `token` from the initial state, ignoring `state`."""
    return NETWORK.step(NETWORK.initial_state, token)


def make_step_with_window(window_length):
    """Return a step function that uses only the last `window_length` tokens."""

    def step_with_window(tokens, token):
        tokens = () if token is None else (*tokens, token)[-window_length:]
        return NETWORK(np.array([[*tokens, 0]]))[0, -1], tokens

    return step_with_window


def compute_logits_with_scaled_rows(tokens):
    """Return the logits of `tokens`, multiplied by 1.01 from batch index 100 on."""
    return NETWORK(tokens) * np.where(np.arange(len(tokens)) < 100, 1, 1.01)[:, None, None]


def raise_on_large_batch(tokens):
    """Return the logits of `tokens`, or fail if it has at least 6 rows of at least 5 tokens."""
    assert len(tokens) < 6 or tokens.shape[1] < 5
    return NETWORK(tokens)


def return_nan_in_large_batch(tokens):
    """Return the logits of `tokens`, with NaN in row 5 from position 4 on."""
    logits = NETWORK(tokens)
    logits[5:6, 4:] = np.nan
    return logits


FAULTY_NETWORKS = {
    "raises on a large batch": (raise_on_large_batch, {}, "batch-independence"),
    "NaN in a large batch": (return_nan_in_large_batch, {}, "batch-independence"),
    "batch mean": (
        lambda tokens: NETWORK(tokens) - NETWORK(tokens).mean(axis=0),
        {},
        "batch-independence",
    ),
    "first row only": (lambda tokens: NETWORK(tokens[[0] * len(tokens)]), {}, "batch-independence"),
    "scaled from row 100": (compute_logits_with_scaled_rows, {}, "batch-independence"),
    "crashes on a batch": (
        lambda tokens: NETWORK(tokens.reshape(1, tokens.shape[1])),
        {},
        "batch-independence",
    ),
    "unshifted": (partial(compute_unshifted_logits, NETWORK), {}, "no-look-ahead"),
    "depends on length": (lambda tokens: NETWORK(tokens) / tokens.shape[1], {}, "no-look-ahead"),
    "softmax over time": (
        lambda tokens: compute_log_softmax(NETWORK(tokens), axis=1),
        {"returns": "log"},
        "conditionals",
    ),
    "state dropped": (NETWORK, {"incremental": step_without_state}, "incremental"),
    "cache too short": (NETWORK, {"incremental": make_step_with_window(5)}, "incremental"),
    "bfloat16 unshifted": (
        lambda tokens: round_to_bfloat16(
            compute_unshifted_logits(LARGE_NETWORK, tokens) + LOGIT_OFFSET
        ),
        LARGE_LOGIT_OPTIONS,
        "no-look-ahead",
    ),
}


@pytest.mark.parametrize("name", FAULTY_NETWORKS)
def test_network_fault_is_refuted(name):
    subject, options, law = FAULTY_NETWORKS[name]
    assert law in check_predictor(subject, **LOGIT_OPTIONS | options).failed


def test_incremental_counterexample_prints_both_predictions(capsys):
    report = check_predictor(NETWORK, incremental=step_without_state, **LOGIT_OPTIONS)
    counterexample = report["incremental"].counterexample
    assert counterexample.history == "(0, 0)"
    exec(counterexample.repeat, {"subject": NETWORK, "step_without_state": step_without_state})
    step_logits = NETWORK.step(NETWORK.initial_state, 0)[0]
    full_pass_logits = NETWORK(np.zeros((1, 3), int))[0, 2]
    printed_numbers = [float(text) for text in re.findall(r"-?\d+\.\d+", capsys.readouterr().out)]
    for logit in *step_logits, *full_pass_logits:
        assert pytest.approx(logit, abs=1e-4) in printed_numbers


def test_token_budget_and_batch_size_are_respected():
    shapes = []
    record_shape = shapes.append

    def compute_logits(tokens):
        record_shape(tokens.shape)
        return NETWORK(tokens)

    report = check_predictor(compute_logits, token_budget=2000, batch_size=6, **LOGIT_OPTIONS)
    report.check()
    assert sum(map(math.prod, shapes)) == sum(result.tokens for result in report) <= 2000
    assert max(row_count for row_count, _ in shapes) == 6


def test_budget_of_exactly_the_needed_calls_passes():
    call_count = sum(result.calls for result in check_predictor(NETWORK, **LOGIT_OPTIONS))
    check_predictor(NETWORK, budget=call_count, **LOGIT_OPTIONS).check()


def test_batched_predictor_passes_within_200_calls():
    def predict_batch(bits):
        return (bits.cumsum(axis=1) - bits + 0.5) / np.arange(1, bits.shape[1] + 1)

    testing.check_predictor(predict_batch, form="batch", budget=200, isolate=False).check()


def test_batch_that_fails_after_an_impossible_history_passes():
    def predict_without_2(tokens):
        assert not (tokens[:, :-1] == 2).any()
        return np.broadcast_to([0.5, 0.5, 0], (*tokens.shape, 3))

    check_predictor(predict_without_2, alphabet=3, form="batch", exhaustive=3, max_length=6).check()


def test_failure_of_only_the_first_call_is_refuted():
    class LazyPredictor:
        is_loaded = False

        def __call__(self, x):
            """Return None on the first call, and 0.5 on every later one."""
            was_loaded = self.is_loaded
            self.is_loaded = True
            return 0.5 if was_loaded else None

    assert check_predictor(LazyPredictor()).failed == ["conditionals"]


def test_factory_is_called_twice():
    networks = []
    record_network = networks.append

    def create_network():
        network = Network()
        record_network(network)
        return network

    check_predictor(create_network, **LOGIT_OPTIONS).check()
    assert len(networks) == 2


def test_large_instance_is_copied_once():
    copies = []

    class LargeNetwork(Network):
        weights = None

        def __deepcopy__(self, memo):
            copies.append(Network())
            return copies[-1]

    network = LargeNetwork()
    network.weights = np.zeros(2**26, np.uint8)
    testing.check_predictor(network, max_length=8, **LOGIT_OPTIONS).check()
    assert len(copies) == 1


def test_signature_lists_typed_options():
    parameters = inspect.signature(testing.check_predictor).parameters
    assert parameters["max_length"].default == 130
    assert "int" in str(parameters["batch_size"].annotation)
    assert "horizon" not in parameters
