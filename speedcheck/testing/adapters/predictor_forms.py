"""The calling conventions of predictors, and the expression for a call in each."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

lazy import numpy as np

from speedcheck.model.errors import InputError
from speedcheck.model.validation import accepts_arguments
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.alphabets import Alphabet, String
from speedcheck.testing.budget import Meter, SubjectError
from speedcheck.testing.reproduction import Code, Import


class ShapeError(ValueError):
    """A result does not have one row for each `axis`: each position, or each string of a batch."""

    def __init__(self, message: str, axis: str, value: Any) -> None:
        super().__init__(message)
        self.axis = axis
        self.value = value


def is_stateful_predictor(predictor: Any) -> bool:
    """Return True if `predictor` has the methods `predict` and `update`."""
    return all(callable(getattr(predictor, name, None)) for name in ("predict", "update"))


def replay_history(
    predictor: Any,
    symbols: Iterable[Any],
    *,
    calls_predict: bool = True,
    second_predictor: Any = None,
    second_symbols: Sequence[Any] = (),
) -> Any:
    """Update the stateful `predictor` with each of `symbols`, and return it.

    Args:
        predictor: An object with `predict` and `update`.
        symbols: The history.
        calls_predict: Whether to call `predict` before each update.
        second_predictor: Another object, which is updated before each update of `predictor`.
        second_symbols: The history of `second_predictor`.
    """
    takes_symbol = calls_predict and not accepts_arguments(predictor.predict, 0)
    for position, symbol in enumerate(symbols):
        if takes_symbol:
            predictor.predict(symbol)
        elif calls_predict:
            predictor.predict()
        if second_predictor is not None:
            replay_history(second_predictor, [second_symbols[position]])
        predictor.update(symbol)
    return predictor


class StepFunctionPredictor:
    """The stateful predictor of `step(state, symbol)`, which returns a prediction and a state.

    The first call is `step(None, None)`.
    """

    def __init__(self, step: Callable[[Any, Any], tuple[Any, Any]]) -> None:
        self._step = step
        self._prediction, self._state = step(None, None)

    def predict(self) -> Any:
        """Return the prediction of the next symbol."""
        return self._prediction

    def update(self, symbol: Any) -> None:
        """Advance the state by `symbol`."""
        self._prediction, self._state = self._step(self._state, symbol)


class FunctionForm:
    """Calls a predictor that is passed whole strings, in the calling convention `form`."""

    def __init__(self, form: str, instance: Any, alphabet: Alphabet, meter: Meter) -> None:
        """Inspect the predictor `instance` to decide whether to call it or its `predict`."""
        self.form = form
        self._alphabet = alphabet
        self._meter = meter
        has_predict = accepts_arguments(getattr(instance, "predict", None), 1)
        self._uses_method = has_predict and not (
            is_stateful_predictor(instance) and callable(instance)
        )

    def predict_after_history(self, predictor: Any, x: String) -> Any:
        """Call `predictor` on the string `x` through the meter, and return its unparsed result."""
        history = self._alphabet.decode_string(x)
        self._meter.report_input(repr(history))
        return self._meter.call_subject(self._get_function(predictor), history, token_count=len(x))

    def compute_rows(self, predictor: Any, strings: Sequence[String]) -> list[Any]:
        """Call `predictor` on the equal-length `strings`, and return each string's unparsed rows.

        Raise `SubjectError` unless there is one row for each position of each string.
        """
        length = len(strings[0])
        if self.form == "sequence":
            results = [self.predict_after_history(predictor, x) for x in strings]
            shape = tuple(getattr(results[0], "shape", ()))
            if len(shape) == 3 and shape[0] == 1:
                message = f"the shape {shape} is a batch of one: return its [0]"
                raise SubjectError(ShapeError(message, "string", results[0]))
        else:
            batch = np.array([self._alphabet.decode_integers(x) for x in strings])
            self._meter.report_input(f"a batch of {len(strings)} that starts {batch[0].tolist()}")
            result = self._meter.call_subject(
                self._get_function(predictor), batch, token_count=batch.size
            )
            results = _parse_rows(result, len(strings), "string")
        return [_parse_rows(results[index], length, "position") for index in range(len(strings))]

    def build_history_call_expression(self, receiver: object, x: String) -> object:
        """Return an expression for `predict_after_history` on `receiver` and `x`."""
        return Code(
            "{}({})", self._build_function_expression(receiver), self._alphabet.decode_string(x)
        )

    def build_rows_expression(
        self, receiver: object, strings: Sequence[String], index: int
    ) -> object:
        """Return an expression for `compute_rows(receiver, strings)[index]`."""
        if self.form == "sequence":
            return self.build_history_call_expression(receiver, strings[index])
        batch = [self._alphabet.decode_integers(x) for x in strings]
        function = self._build_function_expression(receiver)
        return Code("{}({}({}))[{}]", function, Import("numpy", "array"), batch, index)

    def _get_function(self, predictor: Any) -> Any:
        """Return the callable of `predictor` that takes a string."""
        return predictor.predict if self._uses_method else predictor

    def _build_function_expression(self, receiver: object) -> object:
        """Return an expression for `_get_function(receiver)`."""
        return Code("{}.predict", receiver) if self._uses_method else receiver


class StatefulForm:
    """Calls objects from `source` that have `update(symbol)`, and `predict()` or `predict(symbol)`.

    If `source` is a step function, the objects are its `StepFunctionPredictor`s.
    """

    def __init__(self, source: Subject, alphabet: Alphabet, meter: Meter) -> None:
        """Inspect `source`, and raise `InputError` if it cannot provide distinct objects."""
        self._source = source
        self._alphabet = alphabet
        self._meter = meter
        self._is_step_function = not is_stateful_predictor(source.inspected_instance)
        self._takes_symbol = False
        if self._is_step_function:
            return
        self._takes_symbol = not accepts_arguments(source.inspected_instance.predict, 0)
        if source.is_factory and not source.is_copyable():
            raise InputError("the factory returns the same object each time: make a new one")
        if not source.is_factory and not source.is_copyable():
            raise InputError("this predictor cannot be copied: pass its class, or a factory")

    @cached_property
    def symbols(self) -> Sequence[Any]:
        """The symbols that the objects take. Bits are 0 and 1, unless only "0" and "1" work."""
        if not self._alphabet.is_default:
            return self._alphabet.symbols
        integer_prediction_count = self._count_distinct_predictions((0, 1))
        if (
            integer_prediction_count < 2
            and self._count_distinct_predictions(("0", "1")) > integer_prediction_count
        ):
            return "0", "1"
        return 0, 1

    def create_predictor(self) -> Any:
        """Return a new stateful predictor that has had no updates."""
        if self._is_step_function:
            return self._meter.call_subject(
                StepFunctionPredictor, self._source.inspected_instance, token_count=1
            )
        return self._source.create_instance()

    def advance_predictor(
        self, predictor: Any, x: String, *, calls_predict: bool = True, is_interleaved: bool = False
    ) -> None:
        """Update `predictor` in place with each symbol of `x`.

        If `calls_predict`, `predict` is called before each update. If `is_interleaved`, a new
        object is updated in alternation, with different symbols.
        """
        object_count = 2 if is_interleaved else 1
        token_count = object_count * len(x)
        call_count = 2 * token_count if calls_predict else token_count
        self._meter.require_budget(call_count, token_count)
        second_predictor = None
        second_symbols = []
        if is_interleaved:
            second_predictor = self.create_predictor()
            second_symbols = self._decode_symbols(self._alphabet.replace_symbols(x))
        symbols = self._decode_symbols(x)
        self._meter.call_subject(
            lambda: replay_history(
                predictor,
                symbols,
                calls_predict=calls_predict,
                second_predictor=second_predictor,
                second_symbols=second_symbols,
            ),
            call_count=call_count,
            token_count=token_count,
        )

    def call_predict(self, predictor: Any) -> Any:
        """Return the unparsed prediction of `predictor` for the next symbol, through the meter."""
        call_count = len(self.symbols) if self._takes_symbol else 1
        return self._meter.call_subject(
            self._collect_prediction, predictor, self.symbols, call_count=call_count
        )

    def build_predictor_expression(
        self, x: String, calls_predict: bool = True, is_interleaved: bool = False
    ) -> Code:
        """Return an expression for a new object after `advance_predictor(object, x, ...)`."""
        new_object = self._source.build_instance_expression()
        if self._is_step_function:
            wrapper = Import(__name__, "StepFunctionPredictor")
            new_object = Code("{}({})", wrapper, self._source.build_primary_expression())
        keywords = Code("" if calls_predict else ", calls_predict=False")
        if is_interleaved:
            second_symbols = self._decode_symbols(self._alphabet.replace_symbols(x))
            keywords = Code(
                "{}, second_predictor={}, second_symbols={}", keywords, new_object, second_symbols
            )
        replay_function = Import(__name__, "replay_history")
        return Code("{}({}, {}{})", replay_function, new_object, self._decode_symbols(x), keywords)

    def build_prediction_expression(self, receiver: object) -> object:
        """Return an expression for `call_predict(receiver)`."""
        if self._takes_symbol:
            return Code("[*map({}.predict, {})]", receiver, self.symbols)
        return Code("{}.predict()", receiver)

    def _decode_symbols(self, x: String) -> list[Any]:
        """Return `x` as the symbols that the objects take."""
        return [self.symbols[index] for index in x]

    def _collect_prediction(self, predictor: Any, symbols: Sequence[Any]) -> Any:
        """Return the prediction of `predictor`, which may need a call for each of `symbols`."""
        if self._takes_symbol:
            return [predictor.predict(symbol) for symbol in symbols]
        return predictor.predict()

    def _count_distinct_predictions(self, bits: Sequence[Any]) -> int:
        """Return the number of distinct predictions after the histories (b, b) for b in `bits`.

        Each history uses a new predictor. Return 0 if a call raises.
        """

        def update_and_format_prediction(predictor: Any, bit: Any) -> str:
            """Update `predictor` with `bit` twice, and return the repr of its prediction."""
            return repr(self._collect_prediction(replay_history(predictor, [bit, bit]), bits))

        with suppress(SubjectError):
            call_subject = self._meter.call_subject
            # The cost of one bit: two updates, and up to four predictions.
            predictions = {
                call_subject(
                    update_and_format_prediction,
                    self.create_predictor(),
                    bit,
                    call_count=6,
                    token_count=2,
                )
                for bit in bits
            }
            return len(predictions)
        return 0


def _parse_rows(result: Any, row_count: int, axis: str) -> Any:
    """Return `result` as a sequence of `row_count` rows, one for each `axis`.

    Raise `SubjectError` with a `ShapeError` if it has another number of rows.
    """
    rows = result
    if hasattr(rows, "__array__") and not hasattr(rows, "__getitem__"):
        rows = np.asarray(rows)
    if isinstance(rows, list | tuple):
        actual_count = len(rows)
    else:
        actual_count = next(iter(getattr(rows, "shape", ())), 0)
    if actual_count != row_count:
        message = f"expected {row_count} rows, one for each {axis}, got {actual_count}"
        raise SubjectError(ShapeError(message, axis, result))
    return rows
