"""`Q`, the model's rational type: gmpy2's `mpq`, with support for format specifications.

`mpq` is about 7 times as fast as `Fraction`, but has no `__format__` and cannot be subclassed, so
`f"{value:.3f}"` raises `TypeError`. Every arithmetic operation returns a new `mpq`, so converting
the results of public functions would not help for long. This module adds the missing method to
the type itself. No call that succeeds without the method changes its result.

gmpy2 ships no type annotations: `rational_type.pyi` declares them.
"""

import ctypes
import gc
from decimal import MAX_EMAX, MIN_EMIN, ROUND_05UP, Context
from fractions import Fraction

from gmpy2 import mpq as Q

__all__ = ["Q"]

# `Fraction` formats significant digits through `str(int)`, which is limited to 4,300 digits.
_MAX_FRACTION_BITS = 10_000
_DECIMAL_DIGITS = 1_000


def _format_rational(value: Q, format_spec: str) -> str:
    """Return `value` formatted by `format_spec`, as `Fraction` formats it.

    With an "e" or "g" type, a long rational is first rounded to 1,000 digits, and one with a
    decimal exponent beyond ±1,000 is formatted as a `Decimal`.
    """
    if not format_spec:
        return str(value)  # unlike `Fraction`, not limited to 4,300 digits
    numerator, denominator = int(value.numerator), int(value.denominator)
    is_long = max(numerator.bit_length(), denominator.bit_length()) > _MAX_FRACTION_BITS
    if is_long and format_spec[-1] in "eEgG":
        # ROUND_05UP leaves the result of a second rounding, to fewer digits, unchanged.
        context = Context(_DECIMAL_DIGITS, ROUND_05UP, MIN_EMIN, MAX_EMAX)
        decimal = context.divide(numerator, denominator)
        if abs(decimal.adjusted()) > _DECIMAL_DIGITS:
            return format(decimal, format_spec)
        numerator, denominator = decimal.as_integer_ratio()
    return format(Fraction(numerator, denominator), format_spec)


def _install_format_method() -> None:
    """Add `_format_rational` to `Q` as `__format__`, unless `Q` defines that method."""
    # `setattr` rejects an extension type, so write to the dictionary behind its mapping proxy.
    (attributes,) = gc.get_referents(vars(Q))
    attributes.setdefault("__format__", _format_rational)
    # The C API requires this call after such a write, to invalidate cached attribute lookups.
    ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyType_Modified", ctypes.pythonapi))(Q)


_install_format_method()
