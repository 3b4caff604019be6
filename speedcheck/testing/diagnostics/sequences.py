"""Hints for measures, semimeasures and predictors."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from speedcheck.testing.adapters.measures import MeasureAdapter
from speedcheck.testing.adapters.predictor_forms import ShapeError
from speedcheck.testing.adapters.predictors import PredictorAdapter
from speedcheck.testing.adapters.strings import SequenceModelAdapter
from speedcheck.testing.alphabets import String
from speedcheck.testing.budget import BudgetExhausted, SubjectError
from speedcheck.testing.diagnostics.common import SHARED_STATE_HINT
from speedcheck.testing.inputs import list_short_strings
from speedcheck.testing.law_definitions.determinism import OrderEvidence
from speedcheck.testing.number_parsing import ParseError, Prediction, get_shape
from speedcheck.testing.outcomes import Operand, UndefinedInput, Violation
from speedcheck.testing.reproduction import Code, RecordedCall, Variable, join_expressions

_RANDOMNESS_HINT = (
    "it is random, or it keeps state between calls. Is dropout on? Call eval(), or fix a seed"
)
_ROW_FORM_HINT = (
    "this looks like a row for each position, or batch × time × symbol: set form='sequence' or"
    " form='batch', and returns='log' if they are log-probabilities"
)
_OFF_BY_ONE_HINT = (
    "it is off by one position: row t must predict symbol t from those before it, so shift by one"
)
_BATCH_DEPENDENCE_HINT = (
    "a row depends on its batch, as with batch normalisation or a softmax over the wrong axis"
)
_LOG_SCALE_HINT = "these look like log-probabilities: set returns='log', or 'log2'"
_LONG_STRING_LENGTH = 64
_MAX_REPRODUCED_QUERIES = 8
_MAX_FRESH_COPIES = 40
# Dropout at a rate of 0.1 leaves this many values on one symbol equal with probability 0.015.
_RANDOMNESS_REPEAT_COUNT = 40
# Each count is the number of binary strings of up to its length.
_SAMPLE_STRING_LENGTH = 3
_SAMPLE_STRING_COUNT = 15
_COMPARED_STRING_LENGTH = 4
_COMPARED_STRING_COUNT = 31
# The rounding errors of a logarithm of 1, and of a sum of exponentiated log-probabilities.
_MAX_LOG_OF_ONE = 1e-5
_MAX_TOTAL_ERROR = 0.02
# The uniform measure gives a string of 9 bits a fifth of this mass.
_MIN_LARGE_MASS = 0.01


def diagnose_measure(subject: MeasureAdapter, law_name: str, violation: Violation) -> str:
    """Return a hint for the measure's `violation` of `law_name`, or an empty string.

    `subject` may be queried again, and the reproduction in `violation` may be shortened.
    """
    comparison = violation.comparison
    if violation.error is not None:
        return _diagnose_exception(subject, violation)
    match law_name:
        case "range":
            return _diagnose_mass_scale(subject)
        case "additive" | "superadditive":
            if not comparison.history and _has_large_masses(subject):
                return "the masses do not shrink: is this a predictor, of the next symbol only?"
            if comparison.right.value < comparison.left.value:
                return "it loses mass, as only a semimeasure may" + _suggest_alphabet(subject)
    return _diagnose_determinism(subject, law_name, violation)


def diagnose_predictor(subject: PredictorAdapter, law_name: str, violation: Violation) -> str:
    """Return a hint for the predictor's `violation` of `law_name`, or an empty string.

    `subject` may be queried again, and the reproduction in `violation` may be shortened.
    """
    x = violation.comparison.history
    if violation.error is not None and law_name == "batch-independence":
        return "it fails on a batch of several rows. If that is for lack of memory, set batch_size"
    if violation.error is not None:
        return _diagnose_predictor_error(subject, violation)
    if law_name == "conditionals":
        return _diagnose_distribution(subject, x)
    if law_name in ("repeatable", "chain-rule", "regret"):
        if law_name == "chain-rule" and not x and violation.comparison.left.value <= 0:
            return "the mass looks like a log-probability"
        return _diagnose_determinism(subject, law_name, violation)
    with subject.meter.restrict_budget(1 / 4), suppress(BudgetExhausted):
        if _is_random(subject, x):
            return _RANDOMNESS_HINT
    match law_name:
        case "order" if subject.is_stateful:
            return _diagnose_stateful_order(subject, violation)
        case "no-look-ahead" if subject.has_rows:
            return f"{_OFF_BY_ONE_HINT}. Or its mask is not causal"
        case "no-look-ahead":
            return SHARED_STATE_HINT
        case "batch-independence":
            return _BATCH_DEPENDENCE_HINT
        case "incremental":
            return "its cache or state is stale, shared or not reset, or its positions are offset"
        case "reference":
            return _diagnose_disagreement(subject)
    return _diagnose_determinism(subject, law_name, violation)


def _suggest_alphabet(subject: SequenceModelAdapter) -> str:
    """Return the advice to set `alphabet`, or an empty string if `subject` declares one."""
    return (
        ". If it has more than two symbols, set alphabet=N" if subject.alphabet.is_default else ""
    )


def _diagnose_exception(subject: SequenceModelAdapter, violation: Violation) -> str:
    """Return a hint for the exception that `subject` raised in `violation`, or an empty string."""
    error = violation.error
    is_type_error = isinstance(error, TypeError | AttributeError)
    if is_type_error and "str" in str(error) and isinstance(subject.alphabet.symbols, str):
        return "it is given a str such as '0110', and not a list or an array"
    if is_type_error and "tuple" in str(error) and not isinstance(subject.alphabet.symbols, str):
        return "it is given a tuple, and not a list or an array. For a str, set alphabet='abc'"
    is_long = len(violation.comparison.history) > _LONG_STRING_LENGTH
    if isinstance(error, OverflowError | ZeroDivisionError) and is_long:
        return "floats overflow and underflow on long strings: use logarithms, or lower max_length"
    return ""


def _sample_short_string_values(subject: SequenceModelAdapter) -> list[Any]:
    """Query `subject` on the shortest strings, and return the valid values."""
    values = []
    max_length = min(_SAMPLE_STRING_LENGTH, subject.options.max_length)
    for x in list_short_strings(subject.alphabet, max_length)[:_SAMPLE_STRING_COUNT]:
        with suppress(Violation, UndefinedInput, BudgetExhausted):
            values.append(subject.fetch_value(x))
    return values


def _diagnose_mass_scale(subject: MeasureAdapter) -> str:
    """Return a hint if the masses of `subject` look like logarithms or code lengths, or else "".

    The shortest strings are queried. There is no hint unless `returns` is "probability".
    """
    masses = _sample_short_string_values(subject)
    if subject.options.returns != "probability" or len(masses) < 3:
        return ""
    negative_count = sum(mass < 0 for mass in masses)
    if max(masses) <= _MAX_LOG_OF_ONE and negative_count > len(masses) / 2:
        return _LOG_SCALE_HINT
    if abs(masses[0]) <= _MAX_LOG_OF_ONE and min(masses[1:]) > 0:
        return "these look like code lengths: negate them, and set returns='log2', or 'log'"
    return ""


def _has_large_masses(subject: MeasureAdapter) -> bool:
    """Return True if `subject` has cached masses above `_MIN_LARGE_MASS` for two fixed strings."""
    return all(subject.cache.get(x, 0) > _MIN_LARGE_MASS for x in [(0,) * 9, (0, 1) * 4 + (1,)])


def _is_random(subject: SequenceModelAdapter, x: String) -> bool:
    """Query `subject` repeatedly on `x`; return True if the value changes beyond the tolerance."""
    first_value = Operand("", subject.query_value(x))
    for _ in range(_RANDOMNESS_REPEAT_COUNT):
        repeated_value = Operand("", subject.query_value(x))
        if not subject.compare_values(x, first_value, repeated_value).holds:
            return True
    return False


def _diagnose_determinism(
    subject: SequenceModelAdapter, law_name: str, violation: Violation
) -> str:
    """Return a hint for a `violation` of the law `repeatable` or `order`, or an empty string.

    For `order`, the calls and the comparison of `violation` are replaced if a shorter reproduction
    is found.
    """
    if law_name == "repeatable":
        return _RANDOMNESS_HINT
    if not isinstance(violation.evidence, OrderEvidence):
        return ""
    with suppress(BudgetExhausted, UndefinedInput, Violation):
        _shorten_order_reproduction(subject, violation)
    return (
        f"{SHARED_STATE_HINT}. Or {_BATCH_DEPENDENCE_HINT}"
        if subject.options.form == "batch"
        else SHARED_STATE_HINT
    )


def _shorten_order_reproduction(subject: SequenceModelAdapter, violation: Violation) -> None:
    """Replace the calls and the comparison of `violation` with two short query sequences.

    After them, `subject` returns different values for the violation's history. They are found by
    bisection on fresh copies of `subject`. `violation` is unchanged if no pair has at most
    `_MAX_REPRODUCED_QUERIES` earlier queries each.

    Raises:
        UndefinedInput: If no further fresh copy is available.
    """
    x = violation.comparison.history
    copy_count = 0

    def query_fresh_copy(earlier_queries: Sequence[String]) -> Operand:
        """Return the value for `x` of a fresh copy that was first queried on `earlier_queries`.

        Raise `UndefinedInput` if no further copy is available.
        """
        nonlocal copy_count
        copy_count += 1
        copy = subject.source.create_fresh_copy() if copy_count <= _MAX_FRESH_COPIES else None
        if copy is None:
            raise UndefinedInput
        for earlier_query in earlier_queries:
            subject.query_value(earlier_query, copy)
        decoded_queries = [
            subject.alphabet.decode_string(earlier_query)
            for earlier_query in earlier_queries[:_MAX_REPRODUCED_QUERIES]
        ]
        meaning = f"after calls with {decoded_queries}" if earlier_queries else "in the first call"
        return Operand(meaning, subject.query_value(x, copy))

    subject.prefetch_values([])
    first_predecessors, second_predecessors = violation.evidence
    candidates: list[tuple[Sequence[String], Sequence[String]]] = [
        ([], first_predecessors[-1:]),
        ([], second_predecessors[-1:]),
        (first_predecessors[-1:], second_predecessors[-1:]),
        ([], first_predecessors),
        ([], second_predecessors),
    ]
    for baseline_predecessors, predecessors in candidates:
        baseline_value = query_fresh_copy(baseline_predecessors)
        comparison = subject.compare_values(x, baseline_value, query_fresh_copy(predecessors))
        while len(predecessors) > 1 and not comparison.holds:
            for half_predecessors in (
                predecessors[: len(predecessors) // 2],
                predecessors[len(predecessors) // 2 :],
            ):
                half_comparison = subject.compare_values(
                    x, baseline_value, query_fresh_copy(half_predecessors)
                )
                if not half_comparison.holds:
                    predecessors = half_predecessors
                    comparison = half_comparison
                    break
            else:
                break
        if not comparison.holds and len(predecessors) <= _MAX_REPRODUCED_QUERIES:
            violation.comparison = comparison
            violation.calls = [
                RecordedCall(_build_query_sequence_expression, (subject, [*queries, x], copy_id))
                for copy_id, queries in enumerate([baseline_predecessors, predecessors])
            ]
            return


def _build_query_sequence_expression(
    subject: SequenceModelAdapter, queries: Sequence[String], copy_id: int
) -> object:
    """Return an expression for the last value of `queries` on the fresh copy `copy_id`."""
    copy = Variable("copy", subject.source.build_fresh_copy_expression(), copy_id)
    return Code(
        "[{}][-1]", join_expressions([subject.build_query_expression(x, copy) for x in queries])
    )


def _diagnose_stateful_order(subject: PredictorAdapter, violation: Violation) -> str:
    """Query the stateful `subject` on ε, and return a hint for its `violation` of `order`."""
    first_prediction = Operand("", subject.fetch_value(()))
    new_prediction = Operand("", subject.query_new_predictor(()))
    has_drifted = not subject.compare_values((), first_prediction, new_prediction).holds
    if "predict" in violation.comparison.right.meaning and not has_drifted:
        return "predict() changes the state, or update() relies on a call of predict()"
    return (
        f"{SHARED_STATE_HINT}: a class attribute or a default argument? Or its weights are random"
    )


def _has_variable_result_length(subject: PredictorAdapter) -> bool:
    """Return True if the results of `subject` on one and on two symbols differ in length.

    Only a function of the history is called. Return False for any other form, or if a call fails.
    """
    if subject.has_rows or subject.is_stateful:
        return False
    with suppress(SubjectError, TypeError):
        predict_after_history = subject.function_form.predict_after_history
        predictor = subject.source.primary_object
        short_result = predict_after_history(predictor, (0,))
        return len(short_result) != len(predict_after_history(predictor, (0, 0)))
    return False


def _diagnose_predictor_error(subject: PredictorAdapter, violation: Violation) -> str:
    """Return a hint for the exception or invalid value in `violation`, or an empty string."""
    error = violation.error
    if isinstance(error, ShapeError):
        if hasattr(error.value, "logits"):
            return "return its `.logits`, and set returns='logit'"
        return (
            f"if that is one row too many or too few, {_OFF_BY_ONE_HINT}"
            if error.axis == "position"
            else ""
        )
    if isinstance(error, ParseError):
        return _diagnose_result_shape(subject, error.value)
    if subject.is_stateful or subject.options.form == "batch":
        return ""
    hint = _diagnose_exception(subject, violation)
    if not hint and not violation.comparison.history:
        hint = "it is given a string of symbols, at first the empty one, and not an array"
    return f"{hint}. For arrays, set form='batch'" if "array" in hint else hint


def _diagnose_result_shape(subject: PredictorAdapter, value: Any) -> str:
    """Return a hint if the return value `value` has the wrong shape, or else an empty string."""
    shape = get_shape(value)
    is_history_form = not subject.has_rows and not subject.is_stateful
    if is_history_form and (len(shape) > 1 or 0 in shape or _has_variable_result_length(subject)):
        return _ROW_FORM_HINT
    alphabet_size = subject.alphabet.size
    if shape and shape[-1] > 1 and shape[-1] != alphabet_size:
        entry_count = shape[-1]
        return (
            f"these are {entry_count:,} numbers, for {alphabet_size:,} symbols:"
            f" set alphabet={entry_count}"
        )
    if not shape and alphabet_size > 2 and value is not None:
        return "with more than two symbols, a prediction is the whole distribution"
    return ""


def _diagnose_distribution(subject: PredictorAdapter, x: String) -> str:
    """Return a hint for the invalid distribution of `subject` after `x`, or an empty string."""
    prediction: Prediction = subject.fetch_value(x)
    scale = subject.options.returns
    if prediction.is_scalar:
        values = [sample.probabilities[1] for sample in _sample_short_string_values(subject)]
        invalid_count = sum(not 0 <= value <= 1 for value in values)
        if scale != "probability" or invalid_count <= len(values) / 4:
            return ""
        if max(values) <= 0:
            return _LOG_SCALE_HINT
        if min(values) < 0:
            return "these look like logits: set returns='logit'"
        return "these look like odds, counts or percentages"
    if _has_variable_result_length(subject):
        return _ROW_FORM_HINT
    if scale != "probability":
        return f"are they really on the scale {scale!r}? For logits, set returns='logit'"
    values = prediction.probabilities.tolist()
    if len(values) < subject.alphabet.size and max(values) <= 0:
        return "these look like log-probabilities or logits: set returns='log', or 'logit'"
    for log_scale, base in ("log", math.e), ("log2", 2):
        if max(values) <= 0 and math.isclose(
            sum(base ** float(value) for value in values), 1, abs_tol=_MAX_TOTAL_ERROR
        ):
            return f"these look like log-probabilities: set returns={log_scale!r}"
    if 0 <= min(values) <= max(values) <= 1 and prediction.total:
        return "they are not normalised"
    return "these look like logits, or like counts: set returns='logit', or normalise them"


def _diagnose_disagreement(subject: PredictorAdapter) -> str:
    """Return a hint for a known fault that turns the reference's predictions into the subject's.

    Only short strings are compared. Return an empty string if no fault matches on all of them.
    """
    predict_reference = subject.compute_reference_prediction

    def predict_reversed_distribution(x: String) -> Prediction:
        """Return the reference's prediction after `x`, with the symbols in reverse order."""
        prediction = predict_reference(x)
        return prediction._replace(probabilities=prediction.probabilities[::-1])

    faulty_predictors: dict[str, Callable[[String], Prediction]] = {
        "its symbols are reversed: it gives the probability of a 0 for a 1": (
            predict_reversed_distribution
        ),
        "it is off by one position: it ignores the last symbol": lambda x: predict_reference(
            x[:-1]
        ),
        "it is off by one position: it conditions on one symbol too many": lambda x: (
            predict_reference((*x, 0))
        ),
    }
    strings = list_short_strings(subject.alphabet, _COMPARED_STRING_LENGTH)[:_COMPARED_STRING_COUNT]
    for hint, predict in faulty_predictors.items():
        comparison_arguments = (
            (x, Operand("", subject.fetch_value(x)), Operand("", predict(x))) for x in strings
        )
        if all(subject.compare_values(*arguments).holds for arguments in comparison_arguments):
            return hint
    return ""
