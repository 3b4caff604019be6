"""Reading and validation of the transition table `P` of a Gymnasium environment."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Rational, Real
from typing import Any, NamedTuple

import numpy as np

from speedcheck.formats.distributions import round_to_rational
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q, rational
from speedcheck.model.validation import describe_value

_OUTCOME_SYNTAX = "(probability, next_state, reward, terminated)"


class Outcome(NamedTuple):
    """One item of `P[state][action]`, with exact numbers."""

    probability: Q
    next_state: int
    reward: Q
    is_terminal: bool

    @property
    def key(self) -> tuple[int, Q, bool]:
        """The fields that `step` returns, which are all but the probability."""
        return self.next_state, self.reward, self.is_terminal


class TransitionTable:
    """The validated outcomes of positive probability in `table`, which is an environment's `P`.

    Attributes:
        outcomes: `outcomes[state][action]`, for each state that has a row in `table`.
        has_rounded_floats: Whether a float differs from the rational that replaced it.

    Raises:
        InputError: If `table` is malformed.
    """

    def __init__(self, table: Any, state_count: int, action_count: int) -> None:
        """Read the outcomes of each state and action; raise `InputError` for an invalid `table`."""
        self.state_count = state_count
        self.action_count = action_count
        self.has_rounded_floats = False
        if isinstance(table, np.ndarray) and table.dtype != object:
            raise InputError(
                f"`P` is a dense array of shape {table.shape}, but P[state][action] must be a list"
                f" of {_OUTCOME_SYNTAX}. For arrays, use speedcheck.formats.arrays.from_arrays"
            )
        self.outcomes: dict[int, list[list[Outcome]]] = {}
        for state in range(state_count):
            row = _get_item(table, state, "P")
            outcomes = [self._read_outcomes(row, state, action) for action in range(action_count)]
            if all(outcomes):
                self.outcomes[state] = outcomes
            elif any(outcomes):
                raise InputError(
                    f"P[{state}][{outcomes.index([])}] is missing or empty: every action must be"
                    " defined in a state that has a row"
                )

    def convert_number(self, value: Any, description: str) -> Q:
        """Return `value` as a rational, and set `has_rounded_floats` if that changes it.

        Raise `InputError`, beginning with `description`, if `value` is not a finite number.
        """
        if isinstance(value, Rational):
            return rational(value)  # type: ignore[arg-type]
        if not isinstance(value, Real) or not np.isfinite(value):  # type: ignore[call-overload]
            raise InputError(f"{description} must be a finite number, got {describe_value(value)}")
        number = round_to_rational(value)  # type: ignore[arg-type]
        self.has_rounded_floats |= number != float(value)
        return number

    def convert_probability(self, value: Any, description: str) -> Q:
        """Return `convert_number(value, description)`, or raise `InputError` if it is negative."""
        probability = self.convert_number(value, description)
        if probability < 0:
            raise InputError(f"{description} must not be negative, got {value}")
        return probability

    def _read_outcomes(self, row: Any, state: int, action: int) -> list[Outcome]:
        """Return the outcomes with positive probability of `action` in `row`.

        `row` is `P[state]`, or None if that is missing. Raise `InputError` for a malformed outcome.
        """
        name = f"P[{state}][{action}]"
        items = None if row is None else _get_item(row, action, f"P[{state}]")
        if items is None:
            return []
        if not _is_sequence(items):
            raise InputError(f"{name} must be a list of {_OUTCOME_SYNTAX}, got {items!r}")
        outcomes = []
        for item in items:
            if not _is_sequence(item) or len(item) != len(Outcome._fields):
                raise InputError(
                    f"each item of {name} must be {_OUTCOME_SYNTAX}, got {describe_value(item)}"
                )
            probability, next_state, reward, is_terminal = item
            if not isinstance(next_state, Integral) or not 0 <= int(next_state) < self.state_count:
                raise InputError(
                    f"the next state in {name} must be an integer from 0 to"
                    f" {self.state_count - 1}, got {describe_value(next_state)}"
                )
            if is_terminal not in (False, True):
                raise InputError(
                    f"`terminated` in {name} must be a bool, got {describe_value(is_terminal)}"
                )
            outcome = Outcome(
                self.convert_probability(probability, f"a probability in {name}"),
                int(next_state),
                self.convert_number(reward, f"a reward in {name}"),
                bool(is_terminal),
            )
            if outcome.probability:
                outcomes.append(outcome)
        return outcomes


def _is_sequence(value: Any) -> bool:
    """Return whether `value` is a sequence or a numpy array."""
    return isinstance(value, Sequence | np.ndarray)


def _get_item(container: Any, index: int, name: str) -> Any:
    """Return `container[index]`, or None if it is absent.

    Raise `InputError`, which refers to `container` as `name`, if it is not a mapping or a sequence.
    """
    if not isinstance(container, Mapping) and not _is_sequence(container):
        raise InputError(f"`{name}` must be a dict or a list, got {describe_value(container)}")
    try:
        return container[index]
    except LookupError:
        return None
