"""Cursors, which evaluate a semimeasure along a sequence, one bit at a time.

Evaluating ν on every prefix of a sequence takes time quadratic in its length. A semimeasure of the
model can supply a cursor that does constant work per bit instead. A cursor is immutable, so the
branches of a search can share one. Any other function gets a `MassCursor`, which calls it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, override
lazy import inspect

from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q, Term, select
from speedcheck.model.interval import Interval
from speedcheck.model.partial_sums import call_recording_phases, make_unfinished_error
from speedcheck.model.validation import describe_value, validate_rational

__all__ = [
    "Cursor",
    "MassCursor",
    "PredictorCursor",
    "compute_chain_mass",
    "convert_mass",
    "create_cursor",
    "evaluate_masses",
    "evaluate_nonzero_mass",
    "is_zero",
    "repeat_notifications",
]


def is_zero(mass: Any) -> bool:
    """Return whether `mass` is the number 0. It is False for a symbol or an `Interval`."""
    if type(mass) is Q:  # the usual case, in the inner loop of every search
        return not mass
    return not isinstance(mass, (Term, Interval)) and mass == 0


def convert_mass(mass: Any, name: str = "the value of a semimeasure") -> Q:
    """Return `mass` as a rational, or unchanged if it is a symbol or an `Interval`.

    Raises:
        InputError: If `mass` is not an exact number. The message calls it `name`.
    """
    if isinstance(mass, (Q, Term, Interval)):
        return mass  # type: ignore[return-value]
    return validate_rational(name, mass)


def repeat_notifications(nu: Callable[[Any], Any], *strings: Any) -> None:
    """If `nu` has `__wrapped__`, as a cache does, call the unwrapped function on all `strings`.

    This repeats the partial-sum notifications, which a cache hit omits.
    """
    if hasattr(nu, "__wrapped__"):
        for x in strings:
            inspect.unwrap(nu)(x)


def evaluate_masses(nu: Callable[[Any], Any], *strings: Any) -> list[Any]:
    """Return `nu` at each of `strings`.

    Raises:
        InputError: If all the masses are 0, and later phases of FAST could change that.
    """
    masses, phases = call_recording_phases(lambda: [nu(x) for x in strings])
    if all(map(is_zero, masses)):
        if phases is None:
            _, phases = call_recording_phases(repeat_notifications, nu, *strings)
        if phases is not None:
            names = " and of ".join(map(describe_value, strings))
            raise make_unfinished_error(f"the mass of {names}", phases)
    return masses


def evaluate_nonzero_mass(nu: Callable[[Any], Any], x: Any) -> Q:
    """Return `nu(x)`, or raise `InputError` if it is 0, so that `nu` cannot be conditioned."""
    (mass,) = evaluate_masses(nu, x)
    if is_zero(mass):
        raise InputError(f"cannot condition on {describe_value(x)}, whose mass is 0")
    return convert_mass(mass)


class Cursor(ABC):
    """A semimeasure ν at a string x."""

    __slots__ = ()

    @abstractmethod
    def compute_conditionals(self) -> tuple[Q, Q]:
        """Return ν(0 | x) and ν(1 | x), or raise `InputError` if ν(x) = 0."""

    @abstractmethod
    def compute_odds(self) -> tuple[Q, Q]:
        """Return ν(x0) and ν(x1) up to a common positive factor.

        Raises:
            InputError: If both are 0 only because FAST is unfinished.
        """

    def compute_next_masses(self, mass: Q) -> tuple[Q, Q]:
        """Return ν(x0) and ν(x1), given that ν(x) is the positive number `mass`."""
        probability_0, probability_1 = self.compute_conditionals()
        return mass * probability_0, mass * probability_1

    @abstractmethod
    def consume_bit(self, bit: str) -> Cursor:
        """Return the cursor at x followed by `bit`."""


class MassCursor(Cursor):
    """A cursor at `x` that calls `nu` on whole strings."""

    __slots__ = ("nu", "x")

    def __init__(self, nu: Callable[[str], Q], x: str) -> None:
        self.nu = nu
        self.x = x

    @override
    def compute_conditionals(self) -> tuple[Q, Q]:
        mass = evaluate_nonzero_mass(self.nu, self.x)
        mass_0, mass_1 = self.compute_next_masses(mass)
        return mass_0 / mass, mass_1 / mass

    @override
    def compute_odds(self) -> tuple[Q, Q]:
        mass_0, mass_1 = evaluate_masses(self.nu, self.x + "0", self.x + "1")
        return mass_0, mass_1

    @override
    def compute_next_masses(self, mass: Q) -> tuple[Q, Q]:
        return convert_mass(self.nu(self.x + "0")), convert_mass(self.nu(self.x + "1"))

    @override
    def consume_bit(self, bit: str) -> Cursor:
        return MassCursor(self.nu, self.x + bit)


class PredictorCursor[State](Cursor):
    """A cursor of the measure that a predictor with an immutable state defines.

    Args:
        predict: Returns the probability that the next bit is 1, given the state.
        update: Returns the state after one more bit.
        state: The state at x.
        indicator: 1 where ν(x) > 0, and 0 elsewhere. It is not 1 only for a symbolic predictor.
    """

    __slots__ = ("_conditionals", "_phases", "indicator", "predict", "state", "update")

    def __init__(
        self,
        predict: Callable[[State], Q],
        update: Callable[[State, str], State],
        state: State,
        indicator: Q = ONE,
    ) -> None:
        self.predict = predict
        self.update = update
        self.state = state
        self.indicator = indicator
        self._conditionals: tuple[Q, Q] | None = None
        self._phases: int | None = None

    @override
    def compute_conditionals(self) -> tuple[Q, Q]:
        if self._conditionals is None:
            probability, self._phases = call_recording_phases(self.predict, self.state)
            self._conditionals = (1 - probability, probability)
        return self._conditionals

    @override
    def compute_odds(self) -> tuple[Q, Q]:
        return self.compute_next_masses(self.indicator)

    @override
    def consume_bit(self, bit: str) -> Cursor:
        probability = self.compute_conditionals()[int(bit)]
        indicator = self.indicator
        if isinstance(probability, Term):
            indicator = select(probability == 0, ZERO, indicator)
        elif probability == ZERO:
            return _ZeroCursor(self._phases)
        return PredictorCursor(self.predict, self.update, self.update(self.state, bit), indicator)


class _ZeroCursor(Cursor):
    """A cursor at a string of mass 0. `phases` is set if that mass is a partial sum."""

    def __init__(self, phases: int | None) -> None:
        self.phases = phases

    @override
    def compute_conditionals(self) -> tuple[Q, Q]:
        self.compute_odds()
        raise InputError("cannot condition on a history whose mass is 0")

    @override
    def compute_odds(self) -> tuple[Q, Q]:
        if self.phases is not None:
            raise make_unfinished_error("the mass of the history", self.phases)
        return ZERO, ZERO

    @override
    def consume_bit(self, bit: str) -> Cursor:
        return self


def create_cursor(nu: Callable[[str], Q]) -> Cursor:
    """Return a cursor of `nu` at the empty string.

    A class supplies its own with a `_create_cursor` method, which may return `None` to decline.
    """
    cursor_factory = getattr(type(nu), "_create_cursor", None)
    cursor = None if cursor_factory is None else cursor_factory(nu)
    return MassCursor(nu, "") if cursor is None else cursor


def compute_chain_mass(cursor: Cursor, x: str) -> Q:
    """Return the product of the conditional probabilities of the bits of `x`, from `cursor`."""
    mass = ONE
    for bit in x:
        mass *= cursor.compute_conditionals()[int(bit)]
        if is_zero(mass):
            return mass
        cursor = cursor.consume_bit(bit)
    return mass
