"""Semimeasures over binary strings (Definition 2.5), and ways to combine them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, override

from speedcheck.model.alphabets import Alphabet, Symbols, get_alphabet
from speedcheck.model.cursors import (
    Cursor,
    MassCursor,
    PredictorCursor,
    compute_chain_mass,
    convert_mass,
    create_cursor,
    evaluate_masses,
    evaluate_nonzero_mass,
    is_zero,
    repeat_notifications,
)
from speedcheck.model.errors import InputError
from speedcheck.model.exact import HALF, ZERO, Exact, Q, Term, rational
from speedcheck.model.steps import weigh_member
from speedcheck.model.strings import Bits, bits, convert_keys, strings_of, strings_up_to
from speedcheck.model.validation import (
    describe_value,
    validate_callable,
    validate_integer,
    validate_sequence,
)

__all__ = [
    "Mixture",
    "Normalised",
    "Semimeasure",
    "TableSemimeasure",
    "conditional",
    "deficit",
    "is_measure",
    "is_semimeasure",
    "validate_semimeasure",
    "validate_weights",
]

type Semimeasure = Callable[[str], Q]
"""A function from a string to its mass: the probability that a sequence begins with it."""

_EXAMPLE = "KT() or SKt(Fast(BitTape(), 12))"


def validate_semimeasure(name: str, nu: Semimeasure) -> Semimeasure:
    """Return `nu` if it is callable and has no alphabet, or raise `InputError` naming `name`."""
    validate_callable(name, nu, _EXAMPLE)
    if get_alphabet(nu) is not None:
        raise InputError(
            f"{name} must take binary strings, as KT() does, but {describe_value(nu)} has an "
            "alphabet"
        )
    return nu


def _convert_history(nu: Semimeasure, x: Any) -> Any:
    """Return `x` as a string of bits, or as a tuple of symbols if `nu` has an alphabet."""
    alphabet = get_alphabet(nu)
    return bits(x) if alphabet is None else alphabet.convert_history(x)


def deficit(nu: Semimeasure, x: Bits) -> Q:
    """Return ν(x) − ν(x0) − ν(x1), the probability that the sequence ends after `x`."""
    return _compute_deficit(validate_semimeasure("nu", nu), bits(x))


def _compute_deficit(nu: Semimeasure, x: str) -> Q:
    """Return the deficit of `nu` at `x`, without validating them."""
    return convert_mass(nu(x)) - convert_mass(nu(x + "0")) - convert_mass(nu(x + "1"))


def is_semimeasure(nu: Semimeasure, length: int) -> bool:
    """Return whether ν ≥ 0, ν(ε) ≤ 1 and no deficit is negative, on at most `length` bits."""
    validate_semimeasure("nu", nu)
    validate_integer("length", length)
    return (
        convert_mass(nu("")) <= 1
        and all(_compute_deficit(nu, x) >= 0 for x in strings_up_to(length - 1))
        and all(convert_mass(nu(x)) >= 0 for x in strings_of(length))
    )


def is_measure(nu: Semimeasure, length: int) -> bool:
    """Return whether `nu` is a semimeasure with ν(ε) = 1 and no deficit.

    Only the masses of strings of at most `length` bits are evaluated.
    """
    validate_semimeasure("nu", nu)
    validate_integer("length", length)
    return (
        convert_mass(nu("")) == 1
        and not any(_compute_deficit(nu, x) for x in strings_up_to(length - 1))
        and is_semimeasure(nu, length)
    )


def conditional(nu: Semimeasure, y: Symbols, given: Symbols) -> Q:
    """Return ν(y | x) = ν(xy) / ν(x), the probability that `y` follows the string x = `given`.

    Raises:
        InputError: If ν(x) = 0. If that is a partial sum, the message names the phases of FAST.
    """
    validate_callable("nu", nu, _EXAMPLE)
    x = _convert_history(nu, given)
    mass = evaluate_nonzero_mass(nu, x)
    return convert_mass(nu(x + _convert_history(nu, y))) / mass


def validate_weights(weights: Sequence[Exact], member_count: int) -> tuple[Q, ...]:
    """Return the `weights` of a mixture of `member_count` members as rationals.

    Raises:
        InputError: If their number is wrong or, unless one is symbolic, if one is negative or
            their sum exceeds 1.
    """
    rationals = tuple(map(rational, validate_sequence("weights", weights, "['1/2', '1/2']")))
    if len(rationals) != member_count:
        raise InputError(
            f"weights must have length {member_count}, one per member, got {len(rationals)}"
        )
    if any(isinstance(weight, Term) for weight in rationals):
        return rationals
    if sum(rationals) > 1 or any(weight < 0 for weight in rationals):
        weights_text = ", ".join(map(str, rationals))
        raise InputError(f"weights must be at least 0 and sum to at most 1, got {weights_text}")
    return rationals


@dataclass(frozen=True)
class TableSemimeasure:
    """A semimeasure that is given by a table.

    Args:
        masses: The mass of each string. A string that is not a key has mass 0.

    Raises:
        InputError: If `masses` is not a semimeasure.

    >>> print(conditional(TableSemimeasure({"": 1, "0": "1/2", "01": "1/8"}), "1", given="0"))
    1/4
    """

    masses: Mapping[str, Q]

    def __init__(self, masses: Mapping[str, Exact]) -> None:
        table = convert_keys("masses", masses, "{'': 1, '0': '1/2'}")
        rationals = frozendict({x: rational(mass) for x, mass in table.items()})
        object.__setattr__(self, "masses", rationals)
        if any(isinstance(mass, Term) for mass in rationals.values()):
            return
        for x, mass in rationals.items():
            if not 0 <= mass <= 1:
                raise InputError(f"the mass of {x!r} must be between 0 and 1, got {mass}")
            if x and _compute_deficit(self, x[:-1]) < 0:
                raise InputError(f"{x[:-1]!r} has less mass than its two extensions together")

    def __call__(self, x: Bits) -> Q:
        """Return the mass of `x`."""
        return self.masses.get(bits(x), ZERO)


@dataclass(frozen=True)
class Mixture:
    """The Bayesian mixture ξ = Σ w_ν·ν of finitely many semimeasures.

    Args:
        members: The semimeasures. If one has an alphabet, histories are tuples of its symbols.
        weights: One nonnegative weight per member. Their sum is at most 1.
    """

    members: Sequence[Semimeasure]
    weights: Sequence[Q]
    _alphabet: ClassVar[Alphabet | None] = None  # set on an instance whose members have one

    def __init__(self, members: Sequence[Semimeasure], weights: Sequence[Exact]) -> None:
        members = validate_sequence("members", members, "[KT(), Laplace()]")
        for member in members:
            validate_callable("each member", member, _EXAMPLE)
        object.__setattr__(self, "members", members)
        object.__setattr__(self, "weights", validate_weights(weights, len(members)))
        alphabets = [alphabet for alphabet in map(get_alphabet, members) if alphabet is not None]
        if len({frozenset(alphabet.symbols) for alphabet in alphabets}) > 1:
            raise InputError("the members of a mixture must have the same alphabet")
        if alphabets:
            object.__setattr__(self, "_alphabet", alphabets[0])

    def __call__(self, x: Symbols) -> Q:
        """Return ξ(x)."""
        return sum(self._compute_weighted_masses(_convert_history(self, x)), ZERO)

    def posterior(self, x: Symbols) -> tuple[Q, ...]:
        """Return the posterior weight of each member, w_ν·ν(x) / ξ(x).

        Raises:
            InputError: If ξ(x) = 0.
        """
        history = _convert_history(self, x)
        weighted_masses = self._compute_weighted_masses(history)
        total = sum(weighted_masses, ZERO)
        if is_zero(total):
            evaluate_masses(self, history)  # raises if FAST is the cause
            raise InputError(f"there is no posterior after {describe_value(x)}, whose mass is 0")
        return tuple(mass / total for mass in weighted_masses)

    def _compute_weighted_masses(self, history: Any) -> list[Q]:
        """Return w_ν·ν(`history`) for each member ν.

        If all are 0, `repeat_notifications` is applied to each member.
        """
        pairs = zip(self.weights, self.members, strict=True)
        masses = [weigh_member(weight, convert_mass(nu(history))) for weight, nu in pairs]
        if all(map(is_zero, masses)):
            for nu in self.members:
                repeat_notifications(nu, history)
        return masses

    def _create_cursor(self) -> Cursor | None:
        """Return an incremental cursor, or None for a subclass or if a member has none."""
        cursors = [create_cursor(member) for member in self.members]
        if type(self) is not Mixture or any(isinstance(cursor, MassCursor) for cursor in cursors):
            return None
        return _MixtureCursor(cursors, self._compute_weighted_masses(""))


class _MixtureCursor(Cursor):
    """A cursor of a mixture: the `cursors` of its members, and their `weighted_masses` at x."""

    def __init__(self, cursors: list[Cursor], weighted_masses: list[Q]) -> None:
        self.cursors = cursors
        self.weighted_masses = weighted_masses

    def _compute_weighted_masses(self, bit: int) -> list[Q]:
        """Return w_ν·ν(x`bit`) for each member ν."""
        return [
            ZERO if is_zero(mass) else mass * cursor.compute_conditionals()[bit]
            for cursor, mass in zip(self.cursors, self.weighted_masses, strict=True)
        ]

    @override
    def compute_conditionals(self) -> tuple[Q, Q]:
        mass_0, mass_1 = self.compute_odds()
        total = sum(self.weighted_masses, ZERO)
        if is_zero(total):
            raise InputError("cannot condition on a history whose mass is 0")
        return mass_0 / total, mass_1 / total

    @override
    def compute_odds(self) -> tuple[Q, Q]:
        if all(map(is_zero, self.weighted_masses)):
            for cursor in self.cursors:
                cursor.compute_odds()  # raises if FAST is the cause
        mass_0, mass_1 = (sum(self._compute_weighted_masses(bit), ZERO) for bit in (0, 1))
        return mass_0, mass_1

    @override
    def consume_bit(self, bit: str) -> Cursor:
        cursors = [cursor.consume_bit(bit) for cursor in self.cursors]
        return _MixtureCursor(cursors, self._compute_weighted_masses(int(bit)))


@dataclass(frozen=True)
class Normalised:
    """Solomonoff's normalisation: the measure whose odds on each next bit are those of `nu`.

    Where `nu` gives both bits mass 0, they are equally likely. If they are 0 only because FAST is
    unfinished, a call raises `InputError`.
    """

    nu: Semimeasure

    def __post_init__(self) -> None:
        validate_semimeasure("nu", self.nu)

    def __call__(self, x: Bits) -> Q:
        """Return the normalised mass of `x`."""
        return compute_chain_mass(self._create_normalised_cursor(), bits(x))

    def _create_cursor(self) -> Cursor | None:
        """Return an incremental cursor, or None for a subclass, which may override `__call__`."""
        return self._create_normalised_cursor() if type(self) is Normalised else None

    def _create_normalised_cursor(self) -> Cursor:
        """Return a cursor whose state is a cursor of `nu`."""
        return PredictorCursor(_normalise_odds, _advance_cursor, create_cursor(self.nu))


def _normalise_odds(cursor: Cursor) -> Q:
    """Return the normalised probability that the bit after `cursor` is 1."""
    mass_0, mass_1 = map(convert_mass, cursor.compute_odds())
    total = mass_0 + mass_1
    return mass_1 / total if total else HALF


def _advance_cursor(cursor: Cursor, bit: str) -> Cursor:
    """Return the cursor that follows `cursor` after `bit`."""
    return cursor.consume_bit(bit)
