"""Parsing the numbers that a subject returns, and inferring their floating-point format."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from numbers import Rational
from typing import Any, NamedTuple

import gmpy2
lazy import numpy as np
lazy from numpy.typing import NDArray

from speedcheck.model.exact import Q, rational
from speedcheck.testing.alphabets import Alphabet
from speedcheck.testing.logit_steps import (
    PooledStepEstimator,
    estimate_top_logit,
    find_top_logit_step,
)
from speedcheck.testing.options import Scale

type Number = Any
"""An exact `Q`, or a gmpy2 `mpfr`, whose exponent range keeps tiny masses from underflowing."""

# A field's annotation is evaluated with its class. The alias keeps that from importing numpy.
type _Vector = NDArray[Any]

# The exponential of this value is still a finite float.
_MAX_LOG = 700
_MIN_PRINTED_FLOAT = 1e-300
_MAX_PRINTED_FLOAT = 1e300
_MAX_INSPECTED_VALUES = 64
_MAX_RECORDED_SIGNIFICANDS = 256
# Values are inferred to be float32 if one has a wider significand than this.
_MAX_NARROW_SIGNIFICAND_BITS = 16
# They are inferred to be 16-bit if this many, and a third of all, use the full significand.
_MIN_FULL_WIDTH_COUNT = 4
_SHORT_REPR = reprlib.Repr(maxstring=80, maxother=80)


class Precision(NamedTuple):
    """A number format, and the rounding error that correct code may have in it.

    Attributes:
        bits: The width of the significand.
        base_error: The relative error of any value.
        error_per_symbol: The further relative error for each symbol of the history.
        log_ulps: The error of a logarithm, in multiples of `epsilon` times its magnitude.
        logit_ulps: The error of a logit, in units in the last place of the largest logit.
        underflow: The absolute error of a mass that is not a logarithm.
    """

    name: str
    bits: int
    base_error: float
    error_per_symbol: float
    log_ulps: int
    logit_ulps: int
    underflow: float

    @property
    def epsilon(self) -> float:
        """The distance from 1 to the next number."""
        return 2.0 ** (1 - self.bits)


EXACT = Precision("exact", 10**6, 0, 0, 0, 0, 0)
FLOAT64 = Precision("float64", 53, 1e-9, 2**-46, 64, 64, 1e-300)
FLOAT32 = Precision("float32", 24, 1e-5, 2**-19, 8, 64, 1e-37)
FLOAT16 = Precision("float16", 11, 3 * 2**-10, 2**-14, 2, 4, 1e-6)
BFLOAT16 = Precision("bfloat16", 8, 3 * 2**-7, 2**-11, 2, 4, 1e-37)
_NARROW_PRECISIONS = BFLOAT16, FLOAT16, FLOAT32


class ParseError(Exception):
    """The return value `value` is not what `expected` describes."""

    def __init__(self, value: Any, expected: str) -> None:
        self.value = value
        self.expected = expected


class Prediction(NamedTuple):
    """A parsed distribution of the next symbol, which need not be valid.

    Attributes:
        probabilities: By cell of the alphabet. They are floats, or exact in an object array.
        parser: The parser that produced it, which knows its precision.
        total: The sum over the whole alphabet.
        min_entry: The index and the value of the smallest probability.
        is_scalar: Whether only the probability of the second of two symbols was returned.
        logit_size: The magnitude of the top logit, or an estimate if a softmax has hidden it.
        top_logit_step: The spacing of the largest logits, if they are visibly quantized.
        zero_mask: Has the bit of each symbol index whose probability is 0.
    """

    probabilities: _Vector
    parser: NumberParser
    total: Number
    min_entry: tuple[int, Number]
    is_scalar: bool = False
    logit_size: float = 0.0
    top_logit_step: float = 0.0
    zero_mask: int = 0

    @property
    def logit_step(self) -> float:
        """The rounding step of the 16-bit logits behind the values, or 0 if there are none."""
        return max(self.top_logit_step, self.parser.step_estimator.step)


class NumberParser:
    """Parses the return values of one function, which are on `scale`, and tracks their precision.

    The precision is that of the narrowest dtype seen. A narrower one is inferred if the values
    fit it and use its full width, as after `.float()` or `.item()`.
    """

    def __init__(self, scale: Scale = "probability") -> None:
        self.scale = scale
        self.precision = EXACT
        self.step_estimator = PooledStepEstimator()
        self._declared_precision = EXACT
        self._max_width = 0
        self._max_denominator = 1
        self._min_magnitude = math.inf
        self._significand_widths: dict[float, int] = {}
        self._top_logit_step = 0.0

    def parse_mass(self, return_value: Any) -> Number:
        """Return the mass that `return_value` represents, and update the inferred precision.

        A logarithm is capped at `_MAX_LOG`. Raise `ParseError` if `return_value` is not a number.
        """
        value = self._unwrap_value(return_value)
        if self.scale == "probability" and _is_rational(value):
            return rational(value)
        number = self._convert_to_float(value, return_value)
        # Code lengths in quarters, such as 97.5, are exact, however many bits they use.
        is_code_length = self.scale != "probability" and (4 * number).is_integer()
        self._observe_floats([number], can_narrow=not is_code_length)
        if self.scale == "probability":
            return gmpy2.mpfr(number)
        return gmpy2.exp(min(self._convert_to_log(number), _MAX_LOG))

    def parse_prediction(self, return_value: Any, alphabet: Alphabet) -> Prediction:
        """Return the distribution that `return_value` represents, and update the precision.

        Raise `ParseError` unless it has one number for each symbol of `alphabet`, or is one number
        and the alphabet is binary.
        """
        value = self._unwrap_value(return_value)
        if isinstance(value, Mapping):
            value = _order_by_symbol(value, alphabet)
        is_vector = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1
        if not is_vector and alphabet.size == 2 and not isinstance(value, Mapping):
            return self._parse_scalar_prediction(value, return_value)
        if not is_vector or len(value) != alphabet.size:
            raise ParseError(return_value, f"{alphabet.size:,} numbers, one for each symbol")
        values = self._convert_to_vector(value, return_value)
        logit_size = 0.0
        if self.scale == "probability":
            probabilities = values
        elif self.scale == "logit":
            top_logit = float(values.max())
            if top_logit == -math.inf:
                raise ParseError(return_value, "at least one finite logit")
            logit_size = abs(top_logit)
            probabilities = np.exp(values - top_logit)
            probabilities /= probabilities.sum()
        else:
            probabilities = np.exp(np.minimum(self._convert_to_log(values), _MAX_LOG))
        min_index = int(probabilities.argmin())
        self._observe_distribution(probabilities)
        if self.scale != "logit" and self.precision.bits <= FLOAT32.bits:
            logit_size = estimate_top_logit(probabilities)
        return Prediction(
            alphabet.sum_by_cell(probabilities),
            self,
            probabilities.sum(),
            (min_index, probabilities[min_index]),
            logit_size=logit_size,
            top_logit_step=self._top_logit_step,
            zero_mask=0 if probabilities[min_index] > 0 else _make_zero_mask(probabilities),
        )

    def _parse_scalar_prediction(self, value: Any, return_value: Any) -> Prediction:
        """Return the binary distribution in which `value` represents the second probability.

        `value` was unwrapped from `return_value`, which a `ParseError` reports if it is invalid.
        """
        pair: tuple[Number, Number]
        if self.scale == "probability" and _is_rational(value):
            pair = 1 - rational(value), rational(value)
        else:
            number = self._convert_to_float(value, return_value)
            self._observe_floats([number])
            if self.scale == "probability":
                pair = 1 - number, number
            elif self.scale == "logit":
                pair = (
                    math.exp(self._convert_to_log(-number)),
                    math.exp(self._convert_to_log(number)),
                )
            else:
                log_probability = min(self._convert_to_log(number), _MAX_LOG)
                pair = -math.expm1(log_probability), math.exp(log_probability)
        min_index = 1 if pair[1] < pair[0] else 0
        probabilities = np.array(pair, float if isinstance(pair[0], float) else object)
        self._observe_distribution(probabilities)
        zero_mask = 0 if pair[min_index] > 0 else _make_zero_mask(probabilities)
        min_entry = min_index, pair[min_index]
        return Prediction(probabilities, self, 1, min_entry, is_scalar=True, zero_mask=zero_mask)

    def _unwrap_value(self, value: Any) -> Any:
        """Return `value` without axes of length 1, and narrow the precision to that of its dtype.

        A tensor becomes a numpy array, or a Python scalar if it has one element.
        """
        if hasattr(value, "dtype"):
            self._declare_precision(_get_dtype_precision(value.dtype))
            array = _convert_to_array(value).squeeze()
            return array.item() if array.ndim == 0 else array
        if isinstance(value, list | tuple) and len(value) == 1:
            return self._unwrap_value(value[0])
        return value

    def _convert_to_float(self, value: Any, return_value: Any) -> float:
        """Return `value` as a float, or raise `ParseError` for the enclosing `return_value`.

        NaN is invalid, and so is an infinity on the probability scale.
        """
        has_length = hasattr(value, "__len__")
        if has_length or isinstance(value, complex) or not hasattr(value, "__float__"):
            raise ParseError(return_value, "a number")
        number = float(value)
        if math.isnan(number) or (math.isinf(number) and self.scale == "probability"):
            raise ParseError(return_value, "a number")
        return number

    def _convert_to_vector(self, entries: Any, return_value: Any) -> NDArray[Any]:
        """Return `entries` as a float64 array, or an array of `Q` if all are exact probabilities.

        Update the inferred precision. Raise `ParseError` for the enclosing `return_value` if an
        entry is invalid.
        """
        is_float_array = isinstance(entries, np.ndarray) and entries.dtype.kind == "f"
        entry_types = {float} if is_float_array else set(map(type, entries))
        if entry_types == {float}:
            values = np.array(entries, float)
        elif entry_types == {Q} and self.scale == "probability":
            return np.fromiter(entries, object, len(entries))
        else:
            items = [self._unwrap_value(entry) for entry in entries]
            if self.scale == "probability" and all(map(_is_rational, items)):
                return np.array([rational(item) for item in items], object)
            values = np.array([self._convert_to_float(item, return_value) for item in items])
        is_valid = np.isfinite(values) if self.scale == "probability" else values < math.inf
        if not is_valid.all():
            raise ParseError(return_value, "finite numbers")
        self._observe_floats(values[:: len(values) // _MAX_INSPECTED_VALUES + 1].tolist())
        return values

    def _convert_to_log(self, value: Any) -> Any:
        """Return the natural logarithm of the probability that `value` represents on `scale`."""
        if self.scale == "logit":
            return min(value, 0) - math.log1p(math.exp(-abs(value)))
        return value * math.log(2) if self.scale == "log2" else value

    def _declare_precision(self, precision: Precision) -> None:
        """Narrow the declared precision to `precision`, the format of a returned value."""
        if precision.bits < self._declared_precision.bits:
            self._declared_precision = precision
            self._infer_precision()

    def _observe_floats(self, values: Iterable[float], *, can_narrow: bool = True) -> None:
        """Record the significand widths of `values`, and infer `precision` again.

        Unless `can_narrow`, the values can only rule out a narrow format, and never select one.
        Nothing more is recorded once an earlier call has seen a value wider than float32.
        """
        self._declare_precision(FLOAT64)
        if self._max_width > FLOAT32.bits:
            return
        for value in values:
            if value and math.isfinite(value):
                significand = abs(math.frexp(value)[0])
                significand_bits = significand.as_integer_ratio()[0].bit_length()
                self._max_width = max(self._max_width, significand_bits)
                self._max_denominator = max(self._max_denominator, value.as_integer_ratio()[1])
                self._min_magnitude = min(self._min_magnitude, abs(value))
                if can_narrow and len(self._significand_widths) < _MAX_RECORDED_SIGNIFICANDS:
                    self._significand_widths[significand] = significand_bits
        self._infer_precision()

    def _infer_precision(self) -> None:
        """Set `precision` to the declared format, or a narrower one whose full width is used."""
        self.precision = self._declared_precision
        widths = self._significand_widths.values()
        for candidate in _NARROW_PRECISIONS:
            if not self._max_width <= candidate.bits < self.precision.bits:
                continue
            if candidate is FLOAT32:
                uses_full_width = any(width > _MAX_NARROW_SIGNIFICAND_BITS for width in widths)
            else:
                full_width_count = sum(width >= candidate.bits - 1 for width in widths)
                # Probabilities such as k/256 are fixed-point numbers, and exact. Below 1/4, a
                # floating-point format would have used a larger denominator.
                is_fixed_point = (
                    self._min_magnitude < 0.25 and self._max_denominator <= 2**candidate.bits
                )
                uses_full_width = (
                    full_width_count >= max(_MIN_FULL_WIDTH_COUNT, len(widths) / 3)
                    and not is_fixed_point
                )
            if uses_full_width:
                self.precision = candidate

    def _observe_distribution(self, probabilities: NDArray[Any]) -> None:
        """Update the estimated rounding steps of the logits, if `probabilities` reveals one."""
        if self.precision in (FLOAT32, FLOAT64):
            self.step_estimator.observe_distribution(probabilities)
        if self.precision.bits <= FLOAT32.bits:
            step = find_top_logit_step(probabilities, self.precision.epsilon)
            self._top_logit_step = step or self._top_logit_step


def format_number(value: Number) -> float | str:
    """Return `value` for a counterexample: as a float, or as text if a float does not suit it.

    Text is used for a str, a `Q`, an infinity and a nonzero magnitude outside 1e-300 to 1e300.
    """
    if isinstance(value, str | Q):
        return str(value)
    if gmpy2.is_infinite(value):
        return "infinite"
    if value and not _MIN_PRINTED_FLOAT <= abs(value) <= _MAX_PRINTED_FLOAT:
        return f"{gmpy2.mpfr(value):.16e}"
    return float(value)


def format_value(value: Any) -> str:
    """Return a one-line abbreviated repr of `value`, or its shape if it has several axes."""
    if len(getattr(value, "shape", ())) > 1:
        return f"an array of shape {tuple(value.shape)}"
    return " ".join(_SHORT_REPR.repr(value).split())


def get_shape(value: Any) -> tuple[int, ...]:
    """Return `(len(value),)` for a list, tuple or mapping, or else its `shape`, by default ()."""
    if isinstance(value, list | tuple | Mapping):
        return (len(value),)
    return tuple(getattr(value, "shape", ()))


def compute_log2(value: Number) -> float:
    """Return log₂ of `value`, at any magnitude."""
    return float(gmpy2.log2(value))


def _make_zero_mask(probabilities: NDArray[Any]) -> int:
    """Return the integer whose bit i is set if `probabilities[i]` is 0."""
    return int.from_bytes(np.packbits(probabilities == 0, bitorder="little").tobytes(), "little")


def _is_rational(value: Any) -> bool:
    """Return True if `value` is an integer or a fraction."""
    return not isinstance(value, float) and isinstance(value, Rational)


@cache
def _get_dtype_precision(dtype: Any) -> Precision:
    """Return the precision of `dtype` if it is a float narrower than float64, or else `EXACT`."""
    matches = [precision for precision in _NARROW_PRECISIONS if precision.name in str(dtype)]
    return matches[0] if matches else EXACT


def _convert_to_array(tensor: Any) -> NDArray[Any]:
    """Return `tensor` as a numpy array, with bfloat16 widened because numpy lacks it."""
    is_bfloat16 = _get_dtype_precision(tensor.dtype) is BFLOAT16
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        return np.asarray(tensor.float() if is_bfloat16 else tensor)
    if not hasattr(tensor, "__array__") and hasattr(tensor, "tolist"):
        return np.array(tensor.tolist())
    return np.asarray(tensor).astype(float) if is_bfloat16 else np.asarray(tensor)


def _order_by_symbol(mapping: Mapping[Any, Any], alphabet: Alphabet) -> Sequence[Any] | Any:
    """Return the values of `mapping` in the order of `alphabet`.

    Return `mapping` itself unless its keys are the symbols or their indices.
    """
    if len(mapping) == alphabet.size:
        for keys in alphabet.symbols, range(alphabet.size):
            if all(key in mapping for key in keys):
                return [mapping[key] for key in keys]
    return mapping
