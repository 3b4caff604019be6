"""The interface of a model that learns online, and the binary encoding of its input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

from speedcheck.model.validation import validate_integer

__all__ = ["Encoding", "ModelFactory", "OnlineModel"]


@dataclass(frozen=True)
class Encoding:
    """The binary encoding of actions and percepts. The default describes a plain bit sequence.

    As in `speedcheck.model.agents.MachineEnvironment`, an action or a percept is written as its
    index, in binary of a fixed width, most significant bit first. A percept is a pair of an
    observation and a reward, so the reward has no bits of its own. In each cycle the action
    precedes the percept. A code of `percept_count` or more never occurs.

    Args:
        action_count: The number of actions, or 0 for sequence prediction.
        percept_count: The number of distinct percepts.

    >>> encoding = Encoding(action_count=3, percept_count=5)
    >>> encoding.encode_action(2), encoding.encode_percept(3)
    ((1, 0), (0, 1, 1))
    """

    action_count: int = 0
    percept_count: int = 2

    def __post_init__(self) -> None:
        validate_integer("action_count", self.action_count)
        validate_integer("percept_count", self.percept_count, 1)

    @cached_property
    def action_bit_count(self) -> int:
        """The width of an action: at least 1, or 0 for sequence prediction."""
        return _compute_bit_width(self.action_count) if self.action_count else 0

    @cached_property
    def percept_bit_count(self) -> int:
        """The width of a percept, which is at least 1."""
        return _compute_bit_width(self.percept_count)

    def encode_action(self, action: int) -> tuple[int, ...]:
        """Return the bits of the action with index `action`."""
        return _encode_index(action, self.action_bit_count)

    def encode_percept(self, percept: int) -> tuple[int, ...]:
        """Return the bits of the percept with index `percept`."""
        return _encode_index(percept, self.percept_bit_count)


@runtime_checkable
class OnlineModel(Protocol):
    """A model that predicts percepts one bit at a time, given the actions.

    Each cycle consists of `Encoding.percept_bit_count` updates, which all receive the index of
    that cycle's action. In sequence prediction each bit is one cycle and `action` is always 0.
    No subclassing is required.
    """

    def predict(self, action: int, /) -> float:
        """Return the normalised probability that the next percept bit is 1.

        The call must not change any later result: a planner calls it for several actions.
        """

    def update(self, action: int, bit: int, simulated: bool, /) -> None:
        """Condition the model on the next percept bit.

        Args:
            action: The index of the current cycle's action.
            bit: The percept bit, 0 or 1.
            simulated: Whether the bit is a planner's hypothesis. Every simulated update is undone
                before the next real one, and a real update is never undone.
        """

    def undo(self) -> None:
        """Revert the most recent simulated update that has not been undone."""


#: A function or class that creates an untrained model for an encoding.
type ModelFactory = Callable[[Encoding], OnlineModel]


def _compute_bit_width(symbol_count: int) -> int:
    """Return the number of bits, at least 1, in an index below `symbol_count`."""
    return max((symbol_count - 1).bit_length(), 1)


def _encode_index(index: int, width: int) -> tuple[int, ...]:
    """Return the `width` bits of `index`, most significant first."""
    return tuple((index >> shift) & 1 for shift in reversed(range(width)))
