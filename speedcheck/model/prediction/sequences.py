"""Infinite binary sequences. Each is a function from n to its first n bits."""

from collections.abc import Callable
from dataclasses import dataclass

import gmpy2

from speedcheck.model.cursors import create_cursor
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from speedcheck.model.semimeasures import validate_semimeasure
from speedcheck.model.steps import select_adversarial_bit
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer

__all__ = ["Adversary", "BitSequence", "Periodic", "Pi"]

type BitSequence = Callable[[int], str]
"""A function from n to the first n bits of an infinite sequence."""


@dataclass(frozen=True)
class Periodic:
    """The sequence that consists of `prefix`, followed by `cycle` repeated forever.

    >>> Periodic("01", prefix="11")(7)
    '1101010'
    """

    cycle: str
    prefix: str = ""

    def __init__(self, cycle: Bits, prefix: Bits = "") -> None:
        object.__setattr__(self, "cycle", bits(cycle))
        object.__setattr__(self, "prefix", bits(prefix))
        if not self.cycle:
            raise InputError("cycle must have at least one bit")

    def __call__(self, n: int) -> str:
        """Return the first `n` bits."""
        repeat_count = validate_integer("n", n) // len(self.cycle) + 1
        return (self.prefix + self.cycle * repeat_count)[:n]


@dataclass(frozen=True)
class Pi:
    """The binary digits of π = 11.0010…, without the point.

    >>> Pi()(12)
    '110010010000'
    """

    def __call__(self, n: int) -> str:
        """Return the first `n` bits."""
        # Correct rounding toward zero is truncation, so every digit is exact.
        precision = max(validate_integer("n", n), 1)
        context = gmpy2.context(precision=precision, round=gmpy2.RoundToZero)
        numerator, _ = context.const_pi().as_integer_ratio()
        return format(numerator, "b").ljust(n, "0")[:n]


@dataclass(frozen=True)
class Adversary:
    """The sequence of Theorem 5.3: each bit is the one that `rho` rates lower, and 1 on a tie.

    `rho` may be any function from strings to numbers, such as an approximation of a prior that is
    not itself a semimeasure.

    >>> from speedcheck.model.prediction import KT
    >>> Adversary(KT())(6)
    '101010'
    """

    rho: Callable[[str], Q]

    def __post_init__(self) -> None:
        validate_semimeasure("rho", self.rho)

    def __call__(self, n: int) -> str:
        """Return the first `n` bits.

        Raises:
            InputError: If both next bits have mass 0 only because FAST is unfinished.
        """
        cursor = create_cursor(self.rho)
        sequence = []
        for _ in range(validate_integer("n", n)):
            bit = str(select_adversarial_bit(*cursor.compute_odds()))
            sequence.append(bit)
            cursor = cursor.consume_bit(bit)
        return "".join(sequence)
