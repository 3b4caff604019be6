"""What the adapters of all kinds share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from speedcheck._shared.tracebacks import find_user_frame, format_error
from speedcheck.model.errors import InputError
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.budget import Meter, SubjectError
from speedcheck.testing.number_parsing import ParseError, format_value
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Operand, Violation
from speedcheck.testing.reproduction import RecordedCall
from speedcheck.testing.tolerance import Tolerance

MAX_ERROR_LENGTH = 300


class Adapter:
    """Calls one subject through `meter`, and records the calls that each comparison depends on.

    Attributes:
        cache: The first result of each query, so that laws can share calls.
        recorded_calls: The queries made for the current input.
    """

    #: Completes the message "NAME is not ...".
    expected_interface: ClassVar[str]

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        self.source = subject
        self.options = options
        self.meter = meter
        self.tolerance = Tolerance(options.stated_tolerance)
        self.cache: dict[Any, Any] = {}
        self.recorded_calls: list[RecordedCall] = []

    @staticmethod
    def has_interface(candidate: Any) -> bool:
        """Return True if `candidate` is a subject of this kind, and not a factory of one."""
        raise NotImplementedError

    def format_history(self, history: Any) -> str:
        """Return the input `history` as text."""
        raise NotImplementedError

    def describe_conditions(self) -> str:
        """Return text that states the tolerance or step limit under which a law was checked."""
        raise NotImplementedError

    def is_redundant_input(self, value: Any) -> bool:
        """Return True if a shorter input already decides every law on `value`."""
        return False

    def record_call(self, build_expression: Callable[..., object], *arguments: Any) -> RecordedCall:
        """Record and return a call that the expression `build_expression(*arguments)` repeats."""
        call = RecordedCall(build_expression, arguments)
        self.recorded_calls.append(call)
        return call

    def require_comparison(self, comparison: Comparison, evidence: Any = None) -> None:
        """Raise a `Violation` with `evidence` and the recorded calls unless `comparison` holds."""
        if not comparison.holds:
            raise Violation(comparison, tuple(self.recorded_calls), evidence=evidence)


def make_call_violation(
    failure: SubjectError | ParseError, history: Any, call: RecordedCall
) -> Violation:
    """Return the violation for `call` on `history`, which raised or returned an invalid value.

    `failure` holds the exception or the value.
    """
    if isinstance(failure, ParseError):
        left = Operand("returned", format_value(failure.value))
        comparison = Comparison(history, left, "=", Operand("", failure.expected), False)
        return Violation(comparison, [call], failure)
    error = failure.error
    message = " ".join(f"{type(error).__name__}: {error}".split())[:MAX_ERROR_LENGTH]
    # Only the innermost frames matter, and a RecursionError has thousands.
    frame = None if isinstance(error, RecursionError) else find_user_frame(error)
    if frame is not None:
        message += f" ({Path(frame.filename).name}, line {frame.lineno})"
    left = Operand("raised", message)
    comparison = Comparison(history, left, "=", Operand("", "a return value"), False)
    return Violation(comparison, [call], error)


def evaluate_option[T](
    name: str, function: Callable[[Any], Any], argument: Any, parse: Callable[[Any], T]
) -> T:
    """Return `parse(function(argument))` for the user's `function`, which errors call `name`.

    Raise `InputError` if `function` raises, or returns a value that cannot be parsed.
    """
    try:
        return parse(function(argument))
    except ParseError as error:
        cause = f"expected {error.expected}, got {format_value(error.value)}"
    except (Exception, SystemExit) as error:
        cause = format_error(error)
    raise InputError(f"{name} gave no number for {format_value(argument)}: {cause}")
