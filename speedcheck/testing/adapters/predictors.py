"""The adapter of predictors."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import batched
from typing import Any, override

from speedcheck.model.errors import InputError
from speedcheck.model.validation import accepts_arguments
from speedcheck.testing.adapters.base import evaluate_option, make_call_violation
from speedcheck.testing.adapters.predictor_forms import (
    FunctionForm,
    StatefulForm,
    is_stateful_predictor,
)
from speedcheck.testing.adapters.strings import SequenceModelAdapter
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.alphabets import String
from speedcheck.testing.budget import BudgetExhausted, Meter, SubjectError
from speedcheck.testing.number_parsing import (
    Number,
    NumberParser,
    ParseError,
    Prediction,
    format_number,
)
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Operand, UndefinedInput, Violation
from speedcheck.testing.reproduction import Code, RecordedCall, Variable

_DEFAULT_BATCH_SIZE = 256
# A reference returns probabilities if its first values sum to 1 within this error.
_MAX_REFERENCE_TOTAL_ERROR = 0.05
# By default, the result of one call holds at most this many numbers, unless it has one row.
_MAX_BATCH_OUTPUT_SIZE = 2**24
# Keys of the cache.
_FAILED_BATCHES = "failed batches"
_ZERO_PROBABILITY = "zero probability"


class PredictorAdapter(SequenceModelAdapter):
    """Calls a predictor in any form, and parses each result as a `Prediction`.

    In the forms with a row for each position, the prediction after x is the last row for x
    followed by the first symbol.
    """

    expected_interface = (
        "a function from a string to the distribution of the next symbol, an object with predict()"
        " and update(symbol), or a class or a factory of either"
    )

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        super().__init__(subject, options, meter)
        self.has_rows = options.form != "history"
        self.is_stateful = not self.has_rows and is_stateful_predictor(subject.inspected_instance)
        self.function_form = FunctionForm(
            options.form, subject.inspected_instance, self.alphabet, meter
        )
        # By copy, string and first row: the parsed rows of calls that were made in a batch.
        self._prefetched_rows: dict[tuple[int, String, int], list[list[Prediction]]] = {}
        self._cached_predictor: tuple[String, Any] | None = None
        self._created_predictor_count = 0

    @staticmethod
    @override
    def has_interface(candidate: Any) -> bool:
        has_predict = accepts_arguments(getattr(candidate, "predict", None), 1)
        return is_stateful_predictor(candidate) or has_predict or accepts_arguments(candidate, 1)

    @cached_property
    def stateful_form(self) -> StatefulForm:
        """The form of the subject's objects, if it has state."""
        return StatefulForm(self.source, self.alphabet, self.meter)

    @override
    def query_value(self, x: String, subject_copy: Any = None) -> Prediction:
        """Return the prediction after `x` of `subject_copy`, by default the primary predictor.

        A stateful subject always uses the cached predictor. A prefetched result is consumed if
        there is one. The call is recorded, and its failures are converted by `guard_call`.
        """
        if self.is_stateful:
            return self._query_cached_predictor(x)
        predictor = self.source.primary_object if subject_copy is None else subject_copy
        with self.guard_call(x, self.record_call(self.build_query_expression, x)):
            if not self.has_rows:
                return self.parse_prediction(self.function_form.predict_after_history(predictor, x))
            padded_string = (*x, 0)
            prefetched_results = self._prefetched_rows.get((id(predictor), padded_string, len(x)))
            if prefetched_results:
                return prefetched_results.pop()[0]
            [rows] = self.function_form.compute_rows(predictor, [padded_string])
            return self.parse_prediction(rows[len(x)])

    @override
    def build_query_expression(self, x: String, receiver: object = None) -> object:
        if self.is_stateful:
            return self.stateful_form.build_prediction_expression(
                self.stateful_form.build_predictor_expression(x)
            )
        receiver = receiver or self.source.build_primary_expression()
        if self.has_rows:
            return Code("{}[-1]", self.function_form.build_rows_expression(receiver, [(*x, 0)], 0))
        return self.function_form.build_history_call_expression(receiver, x)

    @override
    def compare_values(self, x: String, left: Operand, right: Operand) -> Comparison:
        return self.tolerance.compare_predictions(x, left, right, self.alphabet)

    @override
    def prefetch_values(self, strings: Sequence[String], subject_copy: Any = None) -> None:
        if self.options.form == "batch":
            self.prefetch_rows([(*x, 0) for x in strings], subject_copy, is_last_only=True)

    @override
    def describe_conditions(self) -> str:
        """Return the tolerance as text, with notes on quantized logits or a constant prediction."""
        conditions = super().describe_conditions()
        predictions = [value for value in self.cache.values() if isinstance(value, Prediction)]
        logit_step = max((prediction.logit_step for prediction in predictions), default=0)
        if logit_step and self.tolerance.user_tolerance is None:
            conditions += f", with logits in steps of up to {logit_step:g}"
        if predictions:
            first_probabilities = predictions[0].probabilities
            # A constant is valid, but more often a sign that the model does not use its input.
            if all(
                (prediction.probabilities == first_probabilities).all()
                for prediction in predictions
            ):
                value = (
                    format_number(first_probabilities[1])
                    if self.alphabet.size == 2
                    else "one distribution"
                )
                conditions += f"; it always returns {value}"
        return conditions

    def parse_prediction(self, return_value: Any) -> Prediction:
        """Return the prediction that `return_value` represents, or raise `ParseError`."""
        return self.parser.parse_prediction(return_value, self.alphabet)

    @override
    def get_batch_size(self, length: int) -> int:
        """Return the maximum number of strings of `length` symbols in one call.

        It is 1 outside the batch form. Otherwise it is the option `batch_size`, or a default that
        limits the size of the result.
        """
        if self.options.form != "batch":
            return 1
        max_row_count = max(_MAX_BATCH_OUTPUT_SIZE // (length * self.alphabet.size), 1)
        return self.options.batch_size or min(_DEFAULT_BATCH_SIZE, max_row_count)

    def prefetch_rows(
        self, strings: Sequence[String], subject_copy: Any = None, *, is_last_only: bool = False
    ) -> None:
        """Replace the prefetched rows with those of as many `strings` as the budget allows.

        Only the batch form is prefetched. `subject_copy` defaults to the primary predictor. If
        `is_last_only`, only the last row of each string is parsed.
        """
        self._prefetched_rows = defaultdict(list)
        if self.options.form != "batch":
            return
        predictor = self.source.primary_object if subject_copy is None else subject_copy
        groups = defaultdict(list)
        occurrences: Counter[String] = Counter()
        remaining_tokens = self.meter.remaining_budget.tokens
        for x in filter(None, strings):
            remaining_tokens -= len(x)
            if remaining_tokens < 0:
                break
            # A repeat goes in another call, since one call may draw its noise once for all rows.
            groups[len(x), occurrences[x] % 2].append(x)
            occurrences[x] += 1
        for (length, _), group in groups.items():
            first_position = length - 1 if is_last_only else 0
            for batch in batched(group, self.get_batch_size(length), strict=False):
                # After a failure each string is queried alone, which identifies the one at fault.
                with suppress(BudgetExhausted):
                    self._prefetch_batch(predictor, batch, first_position)

    def _prefetch_batch(self, predictor: Any, batch: Sequence[String], first_position: int) -> None:
        """Store the rows of `predictor` for `batch` from `first_position`, or record a failure."""
        parsed_count = 0
        try:
            results = self.function_form.compute_rows(predictor, batch)
            for x, rows in zip(batch, results, strict=True):
                predictions = [
                    self.parse_prediction(rows[t]) for t in range(first_position, len(x))
                ]
                self._prefetched_rows[id(predictor), x, first_position].append(predictions)
                parsed_count += 1
        except SubjectError, ParseError:
            earlier_failures = self.cache.get(_FAILED_BATCHES, ())
            self.cache[_FAILED_BATCHES] = *earlier_failures, (batch, parsed_count)

    def list_failed_batches(self) -> list[tuple[Sequence[String], int]]:
        """Return each batch that failed in a prefetch, paired with the index of its first failure.

        A batch is omitted if one of its histories is known to have probability 0.
        """
        return [
            (batch, index)
            for batch, index in self.cache.get(_FAILED_BATCHES, ())
            if not any(self.cache.get((_ZERO_PROBABILITY, x[:-1])) for x in batch)
        ]

    def query_rows(self, strings: Sequence[String], index: int = 0) -> list[Prediction | None]:
        """Return the prediction of each symbol of `strings[index]`, from a call on `strings`.

        The call is recorded. For a single string, a prefetched result is consumed if there is one.
        A prediction is None if it is invalid after a history of probability 0. Other failures are
        converted by `guard_call`.
        """
        x = strings[index]
        call = self.record_call(self._build_rows_expression, strings, index)
        prefetched_results = self._prefetched_rows.get((id(self.source.primary_object), x, 0))
        if prefetched_results and len(strings) == 1:
            return list(prefetched_results.pop())
        with self.guard_call(x, call, strings):
            rows = self.function_form.compute_rows(self.source.primary_object, strings)[index]
        predictions: list[Prediction | None] = [None] * len(x)
        for position in range(len(x)):
            with suppress(UndefinedInput), self.guard_call(x[:position], call):
                predictions[position] = self.parse_prediction(rows[position])
        return predictions

    def query_new_predictor(
        self, x: String, *, calls_predict: bool = True, is_interleaved: bool = False
    ) -> Prediction:
        """Return the prediction of a new stateful object after `x`, and record the call.

        `calls_predict` and `is_interleaved` are passed to `advance_predictor`.
        """
        form = self.stateful_form
        call = self.record_call(
            lambda: form.build_prediction_expression(
                form.build_predictor_expression(x, calls_predict, is_interleaved)
            )
        )
        self.meter.report_input(repr(self.alphabet.decode_string(x)))
        with self.guard_call(x, call):
            predictor = form.create_predictor()
            form.advance_predictor(
                predictor, x, calls_predict=calls_predict, is_interleaved=is_interleaved
            )
            return self.parse_prediction(form.call_predict(predictor))

    def advance_cached_predictor(self, x: String) -> Any:
        """Return a stateful predictor that has been updated with `x`, and cache it.

        The previously cached predictor is advanced if its history is a prefix of `x`. Otherwise a
        new one is created.
        """
        self.meter.report_input(repr(self.alphabet.decode_string(x)))
        history, predictor = self._cached_predictor or ((), None)
        self._cached_predictor = None
        if predictor is None or x[: len(history)] != history:
            self.meter.require_budget(2 * len(x), len(x))
            history = ()
            predictor = self.stateful_form.create_predictor()
            self._created_predictor_count += 1
        self.stateful_form.advance_predictor(predictor, x[len(history) :])
        self._cached_predictor = x, predictor
        return predictor

    @contextmanager
    def guard_call(
        self, x: String, call: RecordedCall, batch: Sequence[String] = ()
    ) -> Iterator[None]:
        """Convert an exception or invalid result of `call` in the block into a `Violation` on `x`.

        Raise `UndefinedInput` instead if `x`, or a string of its `batch`, has probability 0.
        """
        try:
            yield
        except (SubjectError, ParseError) as failure:
            if any(map(self.is_zero_probability_history, [x, *batch])):
                raise UndefinedInput from None
            raise make_call_violation(failure, x, call) from None

    def is_zero_probability_history(self, x: String) -> bool:
        """Return True if the subject gives probability 0 to one of the symbols of `x`.

        Uncached prefixes are queried, without recording the calls. Return False if a query fails.
        """
        recorded_count = len(self.recorded_calls)
        key = _ZERO_PROBABILITY, x
        try:
            if key not in self.cache:
                self.cache[key] = any(
                    self.fetch_value(x[:position]).zero_mask >> index & 1
                    for position, index in enumerate(x)
                )
            return bool(self.cache[key])
        except Violation, BudgetExhausted:
            return False
        finally:
            del self.recorded_calls[recorded_count:]

    def fetch_probability(self, x: String) -> Number:
        """Return the subject's probability of `x[-1]` given `x[:-1]`, querying on a cache miss."""
        return self.fetch_value(x[:-1]).probabilities[self.alphabet.get_cell(x[-1])]

    def compute_probability_error(self, x: String) -> Number:
        """Return the allowed absolute error of the cached `fetch_probability(x)`."""
        prediction = self.cache[x[:-1]]
        magnitudes = abs(prediction.probabilities)
        errors = self.tolerance.compute_allowed_errors(
            prediction, magnitudes, len(x), self.alphabet
        )
        return errors[self.alphabet.get_cell(x[-1])]

    def compute_reference_prediction(self, x: String) -> Prediction:
        """Return the prediction of `reference` after `x`."""
        return self._evaluate_reference(x, self._reference_parser)

    @cached_property
    def _reference_parser(self) -> NumberParser:
        """The parser of `reference`, which returns probabilities or uses the subject's scale."""
        if self.options.returns != "probability":
            with suppress(InputError):
                prediction = self._evaluate_reference((), NumberParser())
                _, min_probability = prediction.min_entry
                if min_probability >= 0 and math.isclose(
                    prediction.total, 1, abs_tol=_MAX_REFERENCE_TOTAL_ERROR
                ):
                    return NumberParser()
        return NumberParser(self.options.returns)

    def _evaluate_reference(self, x: String, parser: NumberParser) -> Prediction:
        """Return the prediction of `reference` after `x` from `parser`, or raise `InputError`."""
        reference = self.options.reference
        function: Callable[[Any], Any] = getattr(reference, "predict", reference)
        return evaluate_option(
            "the reference",
            function,
            self.alphabet.decode_string(x),
            lambda return_value: parser.parse_prediction(return_value, self.alphabet),
        )

    def _query_cached_predictor(self, x: String) -> Prediction:
        """Advance the cached predictor to `x`, record the call, and return its prediction."""
        with self.guard_call(x, RecordedCall(self.build_query_expression, (x,))):
            predictor = self.advance_cached_predictor(x)
            self.record_call(
                self._build_cached_prediction_expression, x, self._created_predictor_count
            )
            return self.parse_prediction(self.stateful_form.call_predict(predictor))

    def _build_cached_prediction_expression(self, x: String, object_id: int) -> object:
        """Return an expression for the prediction after `x` of the object numbered `object_id`."""
        predictor = Variable("updated", self.stateful_form.build_predictor_expression(x), object_id)
        return self.stateful_form.build_prediction_expression(predictor)

    def _build_rows_expression(self, strings: Sequence[String], index: int) -> object:
        """Return an expression for `query_rows(strings, index)`."""
        return self.function_form.build_rows_expression(
            self.source.build_primary_expression(), strings, index
        )
