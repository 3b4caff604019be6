"""The cost of a law, in calls and tokens: its limits and its metering."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from speedcheck.testing.execution.context import STATUS_BYTES, Cancelled, ExecutionContext
from speedcheck.testing.outcomes import Undecided

_STATUS_HEADER = struct.Struct("qqH")


class Limits(NamedTuple):
    """The maximum numbers of calls and tokens. Either may be infinite."""

    calls: float
    tokens: float = math.inf


class BudgetExhausted(Undecided):
    """A law has used its share of the budget that the option `option_name` sets."""

    def __init__(self, option_name: str = "budget") -> None:
        super().__init__(f"this law's share of `{option_name}` is too small: increase it")


class SubjectError(Exception):
    """The subject raised `error`."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


class Status(NamedTuple):
    """The cost of the running law so far, and a description of the subject's latest input."""

    call_count: int
    token_count: int
    input_text: str


def read_status(buffer: bytes) -> Status:
    """Return the status that a `Meter` last wrote to `buffer`."""
    call_count, token_count, text_byte_count = _STATUS_HEADER.unpack_from(buffer)
    encoded_text = buffer[_STATUS_HEADER.size : _STATUS_HEADER.size + text_byte_count]
    return Status(call_count, token_count, encoded_text.decode(errors="replace"))


class Meter:
    """Makes every call to the subject, and keeps the running law within its limits.

    It writes its status to `context`, where it stays readable if the subject hangs or exits.
    """

    def __init__(self, context: ExecutionContext) -> None:
        self.call_count = 0
        self.token_count = 0
        self._limits = Limits(0)
        self._context = context

    @property
    def remaining_budget(self) -> Limits:
        """The calls and tokens that the running law may still use."""
        return Limits(self._limits.calls - self.call_count, self._limits.tokens - self.token_count)

    def start_law(self, limits: Limits) -> None:
        """Reset the call count, the token count and the reported input, and apply `limits`."""
        self.call_count = 0
        self.token_count = 0
        self._limits = limits
        self.report_input("")

    def report_input(self, input_text: str) -> None:
        """Publish the cost so far, and the next call's `input_text`, truncated to the buffer."""
        text_offset = _STATUS_HEADER.size
        encoded_text = input_text.encode(errors="replace")[: STATUS_BYTES - text_offset]
        self._context.status_buffer[text_offset : text_offset + len(encoded_text)] = encoded_text
        _STATUS_HEADER.pack_into(
            self._context.status_buffer, 0, self.call_count, self.token_count, len(encoded_text)
        )

    def call_subject(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        call_count: int = 1,
        token_count: int = 0,
    ) -> Any:
        """Return `function(*arguments)`, and charge `call_count` and `token_count` to the budget.

        Raises:
            Cancelled: If the caller has stopped waiting.
            BudgetExhausted: If the cost exceeds the remaining budget. `function` is not called.
            SubjectError: If `function` raises anything but KeyboardInterrupt.
        """
        if self._context.is_cancelled:
            raise Cancelled
        self.require_budget(call_count, token_count)
        self.call_count += call_count
        self.token_count += token_count
        try:
            return function(*arguments)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise SubjectError(error) from error

    def require_budget(self, call_count: int, token_count: int = 0) -> None:
        """Raise `BudgetExhausted` unless `call_count` calls and `token_count` tokens remain."""
        if self.call_count + call_count > self._limits.calls:
            raise BudgetExhausted
        if self.token_count + token_count > self._limits.tokens:
            raise BudgetExhausted("token_budget")

    @contextmanager
    def restrict_budget(self, fraction: float) -> Iterator[None]:
        """Allow the block only `fraction` of the remaining calls and tokens."""
        full_limits = self._limits
        self._limits = Limits(
            self.call_count + self.remaining_budget.calls * fraction,
            self.token_count + self.remaining_budget.tokens * fraction,
        )
        try:
            yield
        finally:
            self._limits = full_limits
