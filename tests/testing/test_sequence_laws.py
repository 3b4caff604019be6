"""The laws of measures and predictors, on correct code and on injected faults.

The correct code uses floats and nothing from the model. LAW_SEEDS sets its number of seeds.
"""

import builtins
import math
import os
import random
import sys
import threading
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial
from itertools import count

import numpy as np
import pytest

from speedcheck import testing
from speedcheck.model import InputError
from speedcheck.model.prediction import CTW, KT, Bernoulli
from speedcheck.testing.adapters.subject import get_object_name

SEEDS = range(int(os.environ.get("LAW_SEEDS", "1")))
BERNOULLI_BIASES = 0.1, 0.5, 0.8
RARE_STRING = "01101001"

# A worker process costs more than most of these checks. test_isolation.py covers it.
check = partial(testing.check, isolate=False)
check_measure = partial(testing.check_measure, isolate=False)
check_predictor = partial(testing.check_predictor, isolate=False)


def predict_kt(x):
    """Return the Krichevsky-Trofimov probability of a 1 after `x`."""
    return (x.count("1") + 0.5) / (len(x) + 1)


def predict_laplace(x):
    """Return the probability of a 1 after `x` by Laplace's rule."""
    return (x.count("1") + 1) / (len(x) + 2)


def compute_kt_log_mass(x):
    """Return the natural log of the Krichevsky-Trofimov mass of `x`."""
    zero_count = x.count("0")
    one_count = x.count("1")
    log_beta = (
        math.lgamma(zero_count + 0.5) + math.lgamma(one_count + 0.5) - math.lgamma(len(x) + 1)
    )
    return log_beta - math.log(math.pi)


def compute_kt_mass(x):
    """Return the Krichevsky-Trofimov mass of `x`."""
    return math.exp(compute_kt_log_mass(x))


def compute_bernoulli_mass(bias, x):
    """Return the mass of `x` under the Bernoulli measure with parameter `bias`."""
    return bias ** x.count("1") * (1 - bias) ** x.count("0")


def compute_bernoulli_log_mass(bias, x):
    """Return the natural log of the Bernoulli(`bias`) mass of `x`."""
    return x.count("1") * math.log(bias) + x.count("0") * math.log1p(-bias)


def compute_mixture_mass(x):
    """Return the mass of `x` under the uniform mixture of the measures `BERNOULLI_BIASES`."""
    return sum(compute_bernoulli_mass(bias, x) for bias in BERNOULLI_BIASES) / len(BERNOULLI_BIASES)


def predict_mixture(x):
    """Return the probability of a 1 after `x` under `compute_mixture_mass`."""
    return compute_mixture_mass(x + "1") / compute_mixture_mass(x)


def compute_ctw_mass(x):
    """Return the mass of `x` under a context tree of depth 2."""
    padded_string = "00" + x

    def compute_weighted_mass(context):
        """Return the weighted mass of the bits of `x` that follow `context`."""
        next_bits = [
            padded_string[t]
            for t in range(2, len(padded_string))
            if padded_string.endswith(context, 0, t)
        ]
        kt_mass = compute_kt_mass(next_bits)
        if len(context) == 2:
            return kt_mass
        return (
            kt_mass + compute_weighted_mass("0" + context) * compute_weighted_mass("1" + context)
        ) / 2

    return compute_weighted_mass("")


def compute_float32_mass(x):
    """Return the Bernoulli(0.3) mass of `x`, computed from float32 logarithms."""
    probabilities = np.array([0.7, 0.3], np.float32)[list(map(int, x))]
    return np.exp(np.log(probabilities).sum())


def compute_recursive_mass(x):
    """Return the Bernoulli(0.3) mass of `x`, with recursion as deep as `x` is long."""
    if not x:
        return 1.0
    probability = 0.3 if x[-1] == "1" else 0.7
    # The generator adds a C frame to each level of the recursion.
    return probability * sum(compute_recursive_mass(prefix) for prefix in [x[:-1]])


def predict_softmax(x):
    """Return a float32 softmax over both bits, from arbitrarily weighted counts in `x`."""
    weights = np.exp(np.array([x[-5:].count("0") * 0.3, x[-3:].count("1") * 0.7], np.float32))
    return weights / weights.sum()


def predict_alternation(x):
    """Return the probability of a 1 after `x` under the point mass on 0101….

    Raise `ZeroDivisionError` if `x` is not a prefix of that sequence.
    """
    masses = [float(("01" * len(x + bit)).startswith(x + bit)) for bit in "01"]
    return masses[1] / sum(masses)


def predict_from_float32_logs(x):
    """Return the mixture's distribution after `x`, from float32 logs whose error grows with `x`."""
    log_probabilities = np.log(
        np.array([[1 - bias, bias] for bias in BERNOULLI_BIASES], np.float32)
    )
    log_masses = log_probabilities @ np.array([x.count("0"), x.count("1")], np.float32)
    return np.exp(
        np.logaddexp.reduce(log_masses[:, None] + log_probabilities)
        - np.logaddexp.reduce(log_masses)
    )


def predict_rows(x):
    """Return the KT probability of a 1 after each proper prefix of `x`."""
    return [predict_kt(x[:t]) for t in range(len(x))]


def predict_log_batch(bits):
    """Return float32 KT log-probabilities of both bits at each position of the batch `bits`."""
    one_counts = np.cumsum(bits, axis=1) - bits
    one_probabilities = ((one_counts + 0.5) / np.arange(1, bits.shape[1] + 1)).astype(np.float32)
    return np.log(np.stack([1 - one_probabilities, one_probabilities], axis=-1))


def round_to_bfloat16(value):
    """Return `value` rounded to the 8 significand bits of bfloat16."""
    significand, exponent = math.frexp(value)
    return math.ldexp(round(significand * 2**8), exponent - 8)


class KTCounter:
    """A stateful KT predictor of the integers 0 and 1, which tracks its own log-probability."""

    def __init__(self):
        self.counts = [0.5, 0.5]
        self.log_probability = 0.0

    def predict(self):
        """Return the probability that the next bit is 1."""
        return self.counts[1] / sum(self.counts)

    def update(self, bit):
        """Add the log-probability of `bit` to `log_probability`, and then count `bit`."""
        self.log_probability += math.log(self.counts[bit] / sum(self.counts))
        self.counts[bit] += 1


class TextKTPredictor:
    """A stateful KT predictor that recognises only the strings "0" and "1" as bits."""

    def __init__(self):
        self.history = ""

    def predict(self, bit):
        """Return the probability that the next bit is `bit`."""
        return predict_kt(self.history) if bit == "1" else 1 - predict_kt(self.history)

    def update(self, bit):
        """Append `bit` to the history, treating anything but "1" as "0"."""
        self.history += "1" if bit == "1" else "0"


class PrefixCache:
    """A KT predictor that reuses the previous history's count, and cannot be copied."""

    def __init__(self):
        self.history = ""
        self.one_count = 0
        self.lock = threading.Lock()

    def __call__(self, x):
        """Return the KT probability of a 1 after `x`, and store `x` as the previous history."""
        if not x.startswith(self.history):
            self.history = ""
            self.one_count = 0
        self.one_count += x[len(self.history) :].count("1")
        self.history = x
        return (self.one_count + 0.5) / (len(x) + 1)


MEMO = {}


class MemoWriter:
    """A class whose method writes to a global, which prevents cloning its callers."""

    def store_prediction(self, x):
        """Store the KT prediction after `x` in the global `MEMO`."""
        MEMO[x] = predict_kt(x)


def predict_through_memo(x):
    """Store the KT prediction after `x` in the global `MEMO` through a class, and return it."""
    MemoWriter().store_prediction(x)
    return MEMO[x]


def make_random_logistic_predictor(max_weight=1):
    """Return a logistic predictor whose weight is unseeded and uniform below `max_weight`."""
    weight = random.SystemRandom().random() * max_weight
    return lambda x: 1 / (1 + math.exp(weight * (1 + x[-3:].count("1"))))


BERNOULLI_CLASS_OPTIONS = {
    "members": [partial(compute_bernoulli_mass, bias) for bias in BERNOULLI_BIASES]
}
KT_REGRET_OPTIONS = BERNOULLI_CLASS_OPTIONS | {"regret_bound": lambda n: math.log2(n) / 2 + 1}
KT_REFERENCE = {"reference": predict_kt}
SEQUENCE_FORM = {"form": "sequence"}
BATCH_FORM = {"form": "batch"}
LOG_SCALE = {"returns": "log"}
SHORT_STRINGS = {"exhaustive": 5}
CORRECT_MEASURES = {
    "kt": (compute_kt_mass, {"reference": KT()}),
    "mixture": (compute_mixture_mass, BERNOULLI_CLASS_OPTIONS),
    "ctw": (compute_ctw_mass, {"reference": CTW(2), "exhaustive": 6, "budget": 2000}),
    "underflow": (partial(compute_bernoulli_mass, 1e-6), {}),
    "float32": (compute_float32_mass, {}),
    "float32 as float": (lambda x: float(compute_float32_mass(x)), {}),
    "float16": (lambda x: np.float16(compute_kt_mass(x)), {"reference": compute_kt_mass}),
    "float32 logs": (lambda x: np.float32(compute_bernoulli_log_mass(1e-3, x)), LOG_SCALE),
    "float16 logs": (lambda x: np.float16(compute_kt_log_mass(x)), LOG_SCALE),
    "log reference": (compute_kt_log_mass, LOG_SCALE | {"reference": compute_kt_log_mass}),
    "decimal": (lambda x: compute_bernoulli_mass(Decimal(1) / 3, x), {}),
    "code lengths": (lambda x: -len(x), {"returns": "log2"}),
    "point mass": (lambda x: "1" not in x, {}),
    "recursive": (compute_recursive_mass, {"max_length": 1200, "budget": 1000}),
}
CORRECT_SEMIMEASURES = {
    "loses mass": (lambda x: 0.9 * 0.45 ** len(x), {}),
    "finite": (lambda x: Fraction(1, 2 ** len(x)) if len(x) < 5 else 0, {}),
}
CORRECT_PREDICTORS = {
    "kt": (predict_kt, {"reference": KT(), "joint": compute_kt_mass} | KT_REGRET_OPTIONS),
    "mixture": (predict_mixture, BERNOULLI_CLASS_OPTIONS | {"joint": compute_mixture_mass}),
    "cached": (cache(predict_kt), SHORT_STRINGS),
    "memoised through a class": (predict_through_memo, SHORT_STRINGS),
    "float32 logs": (
        predict_from_float32_logs,
        BERNOULLI_CLASS_OPTIONS | {"reference": predict_mixture},
    ),
    "default argument": (lambda x="": predict_kt(x), SHORT_STRINGS),
    "softmax": (predict_softmax, {}),
    "softmax as list": (lambda x: predict_softmax(x).tolist(), SHORT_STRINGS),
    "float16": (
        lambda x: np.float16(predict_kt(x)),
        KT_REFERENCE | KT_REGRET_OPTIONS | SHORT_STRINGS,
    ),
    "bfloat16 as floats": (
        lambda x: [round_to_bfloat16(1 - predict_kt(x)), round_to_bfloat16(predict_kt(x))],
        KT_REFERENCE | SHORT_STRINGS,
    ),
    "array of one": (lambda x: np.array([predict_kt(x)], np.float32), KT_REFERENCE | SHORT_STRINGS),
    "dictionary": (
        lambda x: {"1": predict_kt(x), "0": 1 - predict_kt(x)},
        KT_REFERENCE | SHORT_STRINGS,
    ),
    "logits": (
        lambda x: np.log([x.count("0") + 0.5, x.count("1") + 0.5]),
        {"returns": "logit"} | KT_REFERENCE | SHORT_STRINGS,
    ),
    "log joint": (
        lambda x: math.log(predict_kt(x)),
        LOG_SCALE | SHORT_STRINGS | {"joint": compute_kt_log_mass},
    ),
    "plain joint of logs": (
        lambda x: math.log(predict_kt(x)),
        LOG_SCALE | SHORT_STRINGS | {"joint": compute_kt_mass},
    ),
    "deterministic": (predict_alternation, {}),
    "rows": (
        predict_rows,
        SEQUENCE_FORM | KT_REFERENCE | SHORT_STRINGS | {"incremental": KTCounter},
    ),
    "batch": (predict_log_batch, BATCH_FORM | LOG_SCALE | KT_REFERENCE | KT_REGRET_OPTIONS),
    "class": (KTCounter, {"reference": KT()} | KT_REGRET_OPTIONS | SHORT_STRINGS),
    "instance": (KTCounter(), SHORT_STRINGS | {"max_length": 30}),
    "text symbols": (lambda: TextKTPredictor(), KT_REFERENCE | SHORT_STRINGS | {"max_length": 30}),
    "callable instance": (PrefixCache(), KT_REFERENCE | SHORT_STRINGS),
    "random weights": (make_random_logistic_predictor, SHORT_STRINGS),
}


def list_cases(**cases_by_kind):
    """Return a pytest parameter `(kind, *case)` for each named case of each kind."""
    return [
        pytest.param(kind, *case, id=f"{kind}: {name}")
        for kind, cases in cases_by_kind.items()
        for name, case in cases.items()
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("kind", "subject", "options"),
    list_cases(
        measure=CORRECT_MEASURES, semimeasure=CORRECT_SEMIMEASURES, predictor=CORRECT_PREDICTORS
    ),
)
def test_correct_sequence_model_passes_its_laws(kind, subject, options, seed):
    check(subject, kind, seed=seed, **options).check()


def inject_fault(function, is_affected, change_value):
    """Return `function`, with `change_value` applied to its value wherever `is_affected(x)`."""
    return lambda x: change_value(function(x)) if is_affected(x) else function(x)


def raise_error(error, value):
    """Raise `error` instead of returning `value`."""
    raise error


def make_predictor_with_coarse_cache(get_key):
    """Return a KT predictor that is cached under `get_key(x)`, so distinct strings collide."""
    values = {}
    return lambda x: values.setdefault(get_key(x), predict_kt(x))


CACHE_BY_LENGTH = {}


def predict_cached_by_length(x):
    """Return the KT prediction for the first queried string of the length of `x`."""
    return CACHE_BY_LENGTH.setdefault(len(x), predict_kt(x))


def make_order_dependent_function(function, is_affected):
    """Return `function`, multiplied by 0.99 if `is_affected(previous_input, x)`."""
    previous_input = ""

    def call_function(x):
        """Return the possibly scaled value for `x`, and store `x` as the previous input."""
        nonlocal previous_input
        factor = 0.99 if is_affected(previous_input, x) else 1
        previous_input = x
        return function(x) * factor

    return call_function


def make_degrading_predictor(correct_call_count):
    """Return a KT predictor that returns 0.5 after `correct_call_count` calls."""
    call_counter = count()
    return lambda x: predict_kt(x) if next(call_counter) < correct_call_count else 0.5


def make_dropout_predictor():
    """Return a KT predictor that ignores each bit with probability 0.1."""
    rng = random.Random(0)
    return lambda x: predict_kt("".join(bit for bit in x if rng.random() < 0.9))


def make_shared_counter_class():
    """Return a subclass of `KTCounter` whose instances share one list of counts."""

    class SharedCounts(KTCounter):
        counts = [0.5, 0.5]  # noqa: RUF012

        def __init__(self):
            self.log_probability = 0.0

    return SharedCounts


class ResettingCounter(KTCounter):
    """A counter whose constructor resets the counts of every instance."""

    def __init__(self):
        self.log_probability = 0.0
        type(self).counts = [0.5, 0.5]


class MutatingCounter(KTCounter):
    """A counter whose `predict` changes its counts."""

    def predict(self):
        """Return the probability of a 1, after wrongly increasing the count of 0s."""
        self.counts[0] += 1e-3
        return super().predict()


class DeferredUpdateCounter(KTCounter):
    """A counter that loses an update unless `predict` is called before the next one."""

    pending_bits = ()

    def update(self, bit):
        """Store `bit` for the next `predict`, and discard any bit that is still pending."""
        self.pending_bits = [bit]

    def predict(self):
        """Apply the pending update, and return the probability of a 1."""
        for bit in self.pending_bits:
            super().update(bit)
        self.pending_bits = []
        return super().predict()


class PostUpdateJointCounter(KTCounter):
    """A counter whose `log_probability` uses the counts after each update."""

    def update(self, bit):
        """Count `bit`, and add its log-probability after the update instead of before it."""
        self.counts[bit] += 1
        self.log_probability += math.log(self.counts[bit] / sum(self.counts))


def is_longer_than_40(x):
    """Return True if `x` has more than 40 symbols."""
    return len(x) > 40


def perturb_value(value):
    """Return `value` with a relative error of 1e-5."""
    return value * (1 + 1e-5)


def compute_mass_with_infinite_recursion(x):
    """Return the uniform mass of `x`, or recurse without end if it has over 64 bits."""
    return compute_mass_with_infinite_recursion(x) if len(x) > 64 else 0.5 ** len(x)


def compute_clamped_log_mass(bias, min_log_mass, x):
    """Return the Bernoulli(`bias`) log mass of `x`, or `min_log_mass` if that is greater."""
    return max(compute_bernoulli_log_mass(bias, x), min_log_mass)


is_rare = RARE_STRING.__eq__
inject_mass_fault = partial(inject_fault, compute_kt_mass)
inject_prediction_fault = partial(inject_fault, predict_kt)
# Each entry is the subject, its options, the refuted law, and the shortest history or its length.
# The history `...` matches any.
FAULTY_MEASURES = {
    "one string": (inject_mass_fault(is_rare, perturb_value), {}, "additive", RARE_STRING[:-1]),
    "past 40": (inject_mass_fault(is_longer_than_40, perturb_value), {}, "additive", "0" * 40),
    "one length": (inject_mass_fault(lambda x: len(x) == 97, perturb_value), {}, "additive", 96),
    "clipped": (lambda x: max(0.5 ** len(x), 1e-30), {}, "additive", 99),
    "exact, barely": (
        lambda x: Fraction(1, 2 ** len(x) + (1 if is_rare(x) else 0)),
        {},
        "additive",
        RARE_STRING[:-1],
    ),
    "halved": (lambda x: compute_kt_mass(x) / 2, {}, "total", ""),
    "negative": (inject_mass_fault(is_rare, lambda mass: -mass), {}, "range", RARE_STRING),
    "nan": (inject_mass_fault(is_longer_than_40, lambda _: math.nan), {}, "range", "0" * 41),
    "infinite": (inject_mass_fault(is_rare, lambda _: math.inf), {}, "range", RARE_STRING),
    "raises": (
        inject_mass_fault(is_rare, partial(raise_error, KeyError(1))),
        {},
        "range",
        RARE_STRING,
    ),
    "exits": (inject_mass_fault(is_rare, lambda _: sys.exit(0)), {}, "range", RARE_STRING),
    "endless recursion": (compute_mass_with_infinite_recursion, SHORT_STRINGS, "range", "0" * 65),
    "after a longer string": (
        make_order_dependent_function(
            compute_kt_mass, lambda previous_x, x: len(previous_x) > len(x) + 3
        ),
        {},
        "order",
        ...,
    ),
    "omits a member": (
        lambda x: (compute_bernoulli_mass(0.1, x) + compute_bernoulli_mass(0.5, x)) / 2,
        BERNOULLI_CLASS_OPTIONS,
        "dominance",
        "11",
    ),
    "another measure": (compute_mixture_mass, {"reference": compute_kt_mass}, "reference", "0"),
    "float32 log below underflow": (
        lambda x: np.float32(compute_clamped_log_mass(1e-3, -90, x)),
        LOG_SCALE,
        "additive",
        ...,
    ),
    "float64 log below underflow": (
        partial(compute_clamped_log_mass, 1e-6, -700),
        LOG_SCALE,
        "additive",
        ...,
    ),
}
FAULTY_SEMIMEASURES = {
    "one string": (
        inject_mass_fault(is_rare, perturb_value),
        {},
        "superadditive",
        RARE_STRING[:-1],
    ),
    "past 40": (lambda x: 0.4 ** min(len(x), 41), {}, "superadditive", "0" * 41),
    "above 1": (lambda x: 1.5 * 0.3 ** len(x), {}, "range", ""),
    "loses too much mass": (
        lambda x: compute_mixture_mass(x) * 0.99 ** len(x),
        BERNOULLI_CLASS_OPTIONS,
        "dominance",
        ...,
    ),
    "huge negative log": (lambda x: -1e5 * min(len(x), 20), LOG_SCALE, "superadditive", 20),
}
FAULTY_PREDICTORS = {
    "above 1": (inject_prediction_fault(is_rare, lambda _: 1.001), {}, "conditionals", RARE_STRING),
    "nan": (
        inject_prediction_fault(is_longer_than_40, lambda _: np.nan),
        {},
        "conditionals",
        "0" * 41,
    ),
    "long run": (
        inject_prediction_fault(lambda x: "1" * 50 in x, partial(raise_error, OSError())),
        {},
        "conditionals",
        50,
    ),
    "none": (inject_prediction_fault(is_rare, lambda _: None), {}, "conditionals", RARE_STRING),
    "not normalised": (lambda x: [0.5, predict_kt(x)], {}, "conditionals", "0"),
    "one history": (
        inject_prediction_fault(is_rare, perturb_value),
        KT_REFERENCE,
        "reference",
        RARE_STRING,
    ),
    "window": (lambda x: predict_kt(x[-40:]), KT_REFERENCE | SHORT_STRINGS, "reference", "0" * 41),
    "clipped": (
        lambda x: max(predict_kt(x), 0.005),
        KT_REFERENCE | SHORT_STRINGS,
        "reference",
        "0" * 100,
    ),
    "float16 laplace from 12 bits": (
        lambda x: np.float16(predict_kt(x) if len(x) < 12 else predict_laplace(x)),
        {"reference": KT()} | SHORT_STRINGS,
        "reference",
        12,
    ),
    "float16 4% low": (
        lambda x: np.float16(0.96 * predict_kt(x)),
        KT_REFERENCE | SHORT_STRINGS,
        "reference",
        "",
    ),
    "bfloat16 4% low": (
        lambda x: round_to_bfloat16(0.96 * predict_kt(x)),
        KT_REFERENCE | SHORT_STRINGS,
        "reference",
        ...,
    ),
    "float32 0.1% low from 100 bits": (
        lambda x: np.float32(predict_kt(x) * (0.999 if len(x) >= 100 else 1)),
        KT_REFERENCE | SHORT_STRINGS,
        "reference",
        ...,
    ),
    "fixed point": (
        lambda x: round(256 * predict_kt(x)) / 256,
        KT_REFERENCE | SHORT_STRINGS,
        "reference",
        ...,
    ),
    "dropout": (make_dropout_predictor(), SHORT_STRINGS, "repeatable", ...),
    "cache by value": (
        lambda: make_predictor_with_coarse_cache(lambda x: int("0" + x, 2)),
        SHORT_STRINGS,
        "order",
        "",
    ),
    "global cache": (predict_cached_by_length, SHORT_STRINGS, "order", 1),
    "closure's cache": (
        make_predictor_with_coarse_cache(lambda x: x[:50]),
        SHORT_STRINGS,
        "order",
        ...,
    ),
    "cache by suffix": (lambda: make_predictor_with_coarse_cache(lambda x: x[-9:]), {}, "order", 9),
    "one pair of calls": (
        make_order_dependent_function(
            predict_kt, lambda previous_x, x: (previous_x, x) == ("11", "010")
        ),
        {},
        "order",
        "010",
    ),
    "degrades": (make_degrading_predictor(6000), {}, "order", ...),
    "depends on a queried extension": (
        make_order_dependent_function(predict_kt, lambda previous_x, x: previous_x == x + "1"),
        SHORT_STRINGS,
        "no-look-ahead",
        "",
    ),
    "shared counts": (make_shared_counter_class(), SHORT_STRINGS, "order", ...),
    "reset by the next object": (ResettingCounter, SHORT_STRINGS, "order", "0"),
    "predict mutates": (MutatingCounter, SHORT_STRINGS, "repeatable", ""),
    "update needs predict": (DeferredUpdateCounter, SHORT_STRINGS, "order", "00"),
    "late joint": (PostUpdateJointCounter, SHORT_STRINGS, "chain-rule", "0"),
    "joint past 40": (
        predict_kt,
        {"joint": inject_mass_fault(is_longer_than_40, perturb_value)} | SHORT_STRINGS,
        "chain-rule",
        "0" * 41,
    ),
    "uses the predicted bit": (
        lambda x: [*predict_rows(x)[1:], predict_kt(x)],
        SEQUENCE_FORM | SHORT_STRINGS,
        "no-look-ahead",
        "",
    ),
    "uses a bit 45 positions later": (
        lambda x: [
            row + 1e-4 * x[t + 45 : t + 46].count("1") for t, row in enumerate(predict_rows(x))
        ],
        SEQUENCE_FORM | SHORT_STRINGS,
        "no-look-ahead",
        "",
    ),
    "batch norm": (
        lambda tokens: 0.1 + np.full(tokens.shape, 0.5 / len(tokens)),
        BATCH_FORM | SHORT_STRINGS,
        "order",
        ...,
    ),
    "does not learn": (lambda x: 0.5, BERNOULLI_CLASS_OPTIONS | SHORT_STRINGS, "regret", "00"),
    "overconfident": (
        lambda x: float("1" in x),
        BERNOULLI_CLASS_OPTIONS | SHORT_STRINGS,
        "regret",
        "1",
    ),
    "laplace": (
        predict_laplace,
        KT_REGRET_OPTIONS | SHORT_STRINGS | {"members": [Bernoulli(0)]},
        "regret",
        ...,
    ),
}


@pytest.mark.parametrize(
    ("kind", "subject", "options", "law_name", "expected_history"),
    list_cases(
        measure=FAULTY_MEASURES, semimeasure=FAULTY_SEMIMEASURES, predictor=FAULTY_PREDICTORS
    ),
)
def test_fault_is_refuted_with_expected_history_and_runnable_reproduction(
    kind, subject, options, law_name, expected_history, capsys
):
    report = check(subject, kind, **options)
    assert not report
    assert law_name in report.failed
    counterexample = report[law_name].counterexample
    assert expected_history in (..., counterexample.history, len(counterexample.history))
    namespace = {get_object_name(subject, "subject"): subject, "joint": options.get("joint")}
    if counterexample.left.meaning == "raised":
        error_name, *_ = counterexample.left.value.partition(":")
        with pytest.raises(getattr(builtins, error_name)):
            exec(counterexample.repeat, namespace)
        return
    exec(counterexample.repeat, namespace)
    output = capsys.readouterr().out
    assert output.strip()
    prints_left_side = law_name in ("range", "total", "reference", "dominance")
    is_16_bit = "float16" in counterexample.details.get("compared", "")
    if prints_left_side and not is_16_bit:
        # The two are formatted with different precisions, so only leading digits are compared.
        assert str(counterexample.left.value)[:5] in output


PREDICTOR_MISTAKES = {
    "log-probabilities: set returns='log'": (
        lambda x: np.log([1 - predict_kt(x), predict_kt(x)]),
        {},
    ),
    "log-probabilities: set returns='log2'": (
        lambda x: np.log2([1 - predict_kt(x), predict_kt(x)]),
        {},
    ),
    "log-probabilities: set returns='log', or": (lambda x: math.log(predict_kt(x)), {}),
    "look like logits: set": (lambda x: math.log(predict_kt(x) / (1 - predict_kt(x))), {}),
    "look like logits, or": (lambda x: np.array([len(x), -1.0]), {}),
    "percentages": (lambda x: 100 * predict_kt(x), {}),
    "batch × time × symbol": (lambda x: predict_log_batch(np.array([[*map(int, x)]])), {}),
    "a row for each position": (lambda x: [*predict_rows(x), predict_kt(x)], {}),
    "For arrays, set form='batch'": (lambda bits: np.zeros(bits.shape), {}),
    "form='batch'": (lambda tokens: np.full(np.asarray(tokens).shape[1], 0.5), {}),
    "these look like log-prob": (predict_log_batch, BATCH_FORM),
    "off by one position: row t": (lambda x: [*predict_rows(x)[1:], predict_kt(x)], SEQUENCE_FORM),
    "one row too many": (lambda x: [*predict_rows(x), predict_kt(x)], SEQUENCE_FORM),
    "off by one position: it ignores": (lambda x: predict_kt(x[:-1]), KT_REFERENCE),
    "probability of a 0": (lambda x: 1 - predict_kt(x), KT_REFERENCE),
    "Is dropout on?": (make_dropout_predictor(), {}),
    "shared between histories": (make_shared_counter_class(), {}),
    "for 3 symbols: set alphabet=4": (lambda x: [0.1, 0.2, 0.3, 0.4], {"alphabet": 3}),
    "as in float32": (lambda x: np.array([0.1, 0.9], np.float32), {"tolerance": 0}),
    "factory that needs arguments": (lambda depth: KTCounter(), {}),
    "`return` missing": (lambda x: None, {}),
    "underflow": (lambda x: math.gamma(2 * len(x) + 1) / math.gamma(2 * len(x) + 2), {}),
}


@pytest.mark.parametrize("hint", PREDICTOR_MISTAKES)
def test_hint_names_predictor_mistake(hint):
    subject, options = PREDICTOR_MISTAKES[hint]
    report = check_predictor(subject, budget=40_000, exhaustive=5, **options)
    assert hint in report[report.failed[0]].counterexample.hint


@pytest.mark.parametrize(
    ("subject", "hint"),
    [
        (compute_kt_log_mass, "log-probabilities"),
        (lambda x: len(x) * 1.5, "code lengths"),
        (predict_kt, "is this a predictor"),
        (lambda x: 0.4 ** len(x), "only a semimeasure may"),
    ],
)
def test_hint_names_measure_mistake(subject, hint):
    assert hint in str(check_measure(subject))


class CounterWithRequiredArgument(KTCounter):
    """A counter whose constructor has a required argument."""

    def __init__(self, depth): ...


SINGLETON = KTCounter()


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        (CounterWithRequiredArgument, {}, "needs arguments"),
        (lambda: SINGLETON, {}, "same object each time"),
        (lambda x, y: 0.5, {}, "is not a function from a string"),
        (compute_kt_mass, {}, "check it as a measure"),
        (predict_kt, {"members": [predict_kt]}, "not a semimeasure"),
        (predict_kt, {"weights": [1]}, "give its members"),
        (predict_kt, BERNOULLI_CLASS_OPTIONS | {"weights": [0.5]}, "as many weights"),
        (predict_kt, BERNOULLI_CLASS_OPTIONS | {"weights": 0.5}, "weights must be a list"),
        (predict_kt, {"reference": lambda x: 1 / 0}, "the reference gave no number"),
        (predict_kt, {"reference": "kt"}, "an instance such as KT"),
        (predict_kt, {"reference": KT}, "an instance such as KT"),
        (predict_kt, {"tolerence": 1e-6}, "did you mean 'tolerance'"),
        (predict_kt, {"tolerance": math.nan}, "tolerance"),
        (predict_kt, {"horizon": 3}, "does not apply"),
        (predict_kt, {"expected_failures": {"regrets": ""}}, "did you mean 'regret'"),
        (lambda x: np.array([0.1, 0.2, 0.3, 0.4], np.float32), {}, "set alphabet=4"),
        (predict_kt, {"alphabet": 1}, "alphabet must be at least 2"),
        (predict_kt, {"alphabet": {"a", "b"}}, "ordered sequence"),
        (predict_kt, {"alphabet": "aba"}, "must be distinct"),
        (predict_kt, {"batch_size": 8}, "requires form='batch'"),
        (predict_kt, {"seconds": "soon"}, "seconds"),
        (predict_kt, {"seed": None}, "seed must be an integer"),
        (predict_kt, {"isolate": "yes"}, "True or False"),
        (predict_kt, {"incremental": 3}, "step\\(state, symbol\\)"),
    ],
)
def test_invalid_argument_raises_input_error(subject, options, message):
    with pytest.raises(InputError, match=message):
        testing.check_predictor(subject, **{"isolate": False, "max_length": 6} | options)


def test_every_hint_for_dropout_names_dropout():
    report = check_predictor(make_dropout_predictor(), budget=3000)
    assert report.failed == ["repeatable", "order", "no-look-ahead"]
    assert all("dropout" in report[name].counterexample.hint for name in report.failed)


def test_stateful_predictor_passes_within_8000_calls():
    check_predictor(KTCounter, budget=8000).check()


def test_regret_bound_of_a_single_member_is_positive_zero():
    report = check_predictor(predict_kt, members=[Bernoulli(1)], budget=3000)
    assert str(report["regret"].counterexample.right.value) == "0.0"


def test_summary_uses_the_singular_for_one_token():
    report = check_predictor(lambda x: None, **SEQUENCE_FORM)
    assert str(report).endswith("1 token in 1 call.")


def test_regret_is_reported_in_bits_with_its_bound():
    report = check_predictor(lambda x: 0.5, members=[Bernoulli(1)], regret_bound=200, exhaustive=4)
    assert report["regret"].figures == {"regret_bits": 130, "bound_bits": 200}


@pytest.mark.parametrize("budget", [3, 40, 700, 5000])
@pytest.mark.parametrize("kind", ["predictor", "semimeasure"])
def test_call_count_stays_within_budget(kind, budget):
    inputs = []
    record_input = inputs.append  # A clone of the function shares this, but would copy the list.

    def compute_value(x):
        record_input(x)
        return 0.3 ** (len(x) + 1)

    report = check(compute_value, kind, budget=budget)
    assert len(inputs) == sum(result.calls for result in report) <= budget


@pytest.mark.parametrize("budget", [3, 40, 700, 5000])
@pytest.mark.parametrize("kind", ["predictor", "semimeasure"])
def test_correct_code_passes_only_with_enough_budget_and_never_fails(kind, budget):
    report = check(lambda x: 0.3 ** (len(x) + 1), kind, budget=budget)
    assert bool(report) == (budget >= 700)
    assert not report.failed


def test_batch_form_passes_in_under_1000_calls():
    report = check_predictor(predict_log_batch, **BATCH_FORM, **LOG_SCALE, **KT_REGRET_OPTIONS)
    assert report
    assert sum(result.calls for result in report) < 1000


def test_instance_is_not_mutated():
    predictor = KTCounter()
    check_predictor(predictor, budget=20_000).check()
    assert vars(predictor) == vars(KTCounter())


def test_noise_shared_by_a_batch_is_refuted():
    rng = np.random.default_rng(0)
    report = check_predictor(
        lambda tokens: np.full(tokens.shape, rng.random()), **BATCH_FORM, **SHORT_STRINGS
    )
    assert "dropout" in report["repeatable"].counterexample.hint


def test_tensor_that_only_converts_to_an_array_passes():
    class Tensor:
        dtype = "float32"

        def __init__(self, shape):
            self.shape = shape

        def __array__(self, dtype=None, copy=None):
            return np.full(self.shape, 0.3, np.float32)

    assert check_predictor(lambda tokens: Tensor(tokens.shape), **BATCH_FORM, **SHORT_STRINGS)


def test_hint_names_shared_counts_that_have_nearly_converged():
    class SharedArray:
        counts = np.ones(2)

        def predict(self):
            """Return the fraction of 1s in the counts that all instances share."""
            return self.counts[1] / self.counts.sum()

        def update(self, bit):
            """Count `bit` in the array that all instances share."""
            self.counts[bit] += 1

    report = check_predictor(SharedArray, budget=4000)
    assert "a class attribute" in report["order"].counterexample.hint


def test_underflowed_comparisons_are_not_counted():
    scope = check_measure(lambda x: np.float16(0.5 ** len(x)))["additive"].scope
    assert "of up to 19;" in scope
    assert "not counted" in scope


def test_law_whose_comparisons_all_underflow_is_undecided():
    report = check(lambda x: 1e-305 * 0.9 ** len(x), "semimeasure", max_length=20)
    assert report["superadditive"].verdict == "undecided"
