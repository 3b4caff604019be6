"""Comparisons within the tolerance that the option states, or that the dtype and values imply."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gmpy2
lazy import numpy as np
lazy from numpy.typing import NDArray

from speedcheck.model.exact import Q
from speedcheck.testing.alphabets import Alphabet, String
from speedcheck.testing.number_parsing import (
    EXACT,
    FLOAT32,
    Number,
    NumberParser,
    Precision,
    Prediction,
)
from speedcheck.testing.outcomes import Comparison, Operand

# A comparison of masses is decisive if it would detect a factor of 2.
_MAX_DECISIVE_MASS_ERROR = math.log(2)
# A comparison of distributions is decisive if it would detect 4 nats in a log-probability.
_MAX_DECISIVE_LOGIT_ERROR = 4.0
_LOGIT_STEP_COUNT = 4
_COMPLEMENT_ULPS = 4
_MIN_FLOAT = 1e-308


@dataclass(frozen=True)
class Tolerance:
    """Compares numbers within `user_tolerance`, or within their rounding error if it is None."""

    user_tolerance: Q | None

    def describe_tolerance(self, parser: NumberParser) -> str:
        """Return the text that a scope shows for the tolerance on the values of `parser`."""
        if self.user_tolerance:
            return f"tolerance {float(self.user_tolerance):g}"
        if self.user_tolerance is not None or parser.precision is EXACT:
            return "exactly"
        return f"within {parser.precision.name} rounding"

    def compare_masses(
        self,
        history: Sequence[Any],
        left: Operand,
        relation: str,
        right: Operand,
        parsers: Sequence[NumberParser],
        *,
        alphabet_size: int = 2,
        extra_error: Number = 0,
    ) -> Comparison:
        """Return the comparison of the masses `left` and `right`, within a relative tolerance.

        The underflow threshold of `parsers` is allowed as an absolute error too.

        Args:
            history: The input, whose length bounds the accumulated rounding error.
            left: The subject's side.
            relation: "=", "≥" or "≤".
            right: The other side.
            parsers: The parsers of both sides.
            alphabet_size: The number of symbols, which bounds the error of a normalisation.
            extra_error: An absolute error to allow as well.
        """
        magnitude = max(abs(left.value), abs(right.value))
        inexact_parsers = [parser for parser in parsers if parser.precision is not EXACT]
        underflow = max(map(get_underflow_threshold, parsers))
        log_error = 0.0
        if self.user_tolerance is not None:
            allowed_error = self.user_tolerance * magnitude + extra_error
        elif inexact_parsers:
            length = len(history) + 1
            log_error = max(
                _compute_mass_error(parser, magnitude, length, alphabet_size)
                for parser in inexact_parsers
            )
            allowed_error = gmpy2.mpfr(-math.expm1(-log_error)) * magnitude + extra_error
        else:
            allowed_error = extra_error
        is_above_underflow = (
            not underflow or magnitude > underflow or (not magnitude and len(history) <= 1)
        )
        is_decisive = is_above_underflow and log_error < _MAX_DECISIVE_MASS_ERROR
        if underflow:
            allowed_error += underflow
        excess = right.value - left.value if relation == "≥" else left.value - right.value
        if (abs(excess) if relation == "=" else excess) <= allowed_error:
            return Comparison(history, left, relation, right, True, is_decisive)
        if inexact_parsers:
            left = Operand(left.meaning, gmpy2.mpfr(left.value))
            right = Operand(right.meaning, gmpy2.mpfr(right.value))
        details = self._make_tolerance_details(allowed_error, parsers)
        return Comparison(history, left, relation, right, False, details=details)

    def compare_predictions(
        self, x: String, left: Operand, right: Operand, alphabet: Alphabet
    ) -> Comparison:
        """Return the equality comparison of the predictions `left` and `right` after `x`.

        They are compared cell by cell over `alphabet`. A failed comparison reports one cell that
        exceeds its tolerance.
        """
        left_prediction: Prediction = left.value
        right_prediction: Prediction = right.value
        if self.user_tolerance is None:
            logit_error = max(
                _compute_logit_error(left_prediction), _compute_logit_error(right_prediction)
            )
            is_decisive = logit_error <= _MAX_DECISIVE_LOGIT_ERROR
        else:
            probabilities = right_prediction.probabilities
            is_decisive = self.user_tolerance < max(probabilities.max(), 1 - probabilities.min())
        if left_prediction.probabilities.tolist() == right_prediction.probabilities.tolist():
            return Comparison(x, left, "=", right, True, is_decisive)
        magnitudes = np.maximum(
            abs(left_prediction.probabilities), abs(right_prediction.probabilities)
        )
        allowed_errors = np.maximum(
            self.compute_allowed_errors(left_prediction, magnitudes, len(x), alphabet),
            self.compute_allowed_errors(right_prediction, magnitudes, len(x), alphabet),
        )
        excess = (
            abs(left_prediction.probabilities - right_prediction.probabilities) - allowed_errors
        )
        if excess.max() <= 0:
            return Comparison(x, left, "=", right, True, is_decisive)
        cell = 1 if alphabet.size == 2 and excess[1] > 0 else int(excess.argmax())
        values = left_prediction.probabilities[cell], right_prediction.probabilities[cell]
        if not all(isinstance(value, Q) for value in values):
            values = float(values[0]), float(values[1])
        meaning = f"its probability of {alphabet.format_cell(cell)} {left.meaning}".rstrip()
        details = self._make_tolerance_details(
            allowed_errors[cell], [left_prediction.parser, right_prediction.parser]
        )
        left = Operand(meaning, values[0])
        return Comparison(x, left, "=", Operand(right.meaning, values[1]), False, details=details)

    def compare_probability(
        self,
        x: String,
        left: Operand,
        relation: str,
        bound: int,
        prediction: Prediction,
        alphabet_size: int,
    ) -> Comparison:
        """Return the comparison `left relation bound`, within an absolute tolerance.

        `left` is one entry or the total of `prediction`, which was made after `x`. The tolerance is
        `user_tolerance`, or the rounding error of `prediction` if that is None.
        """
        value = left.value
        right = Operand("", Q(bound) if isinstance(value, Q) else float(bound))
        excess = bound - value if relation == "≥" else value - bound
        if relation == "=":
            excess = abs(excess)
        if excess <= 0:
            return Comparison(x, left, relation, right, True)
        parser = prediction.parser
        allowed_error: Number = self.user_tolerance
        if allowed_error is None:
            allowed_error = _compute_base_error(parser.precision, len(x), alphabet_size)
            if relation == "≥":
                allowed_error /= alphabet_size
            elif parser.scale != "probability":
                allowed_error += (
                    parser.precision.log_ulps * parser.precision.epsilon * math.log(alphabet_size)
                )
        details = self._make_tolerance_details(allowed_error, [parser])
        return Comparison(x, left, relation, right, excess <= allowed_error, details=details)

    def compute_allowed_errors(
        self,
        prediction: Prediction,
        magnitudes: NDArray[Any],
        history_length: int,
        alphabet: Alphabet,
    ) -> NDArray[Any]:
        """Return the allowed absolute error of each entry of `prediction`.

        It is `user_tolerance` if that is given, 0 for exact values, and otherwise the rounding
        error. `magnitudes` holds the absolute values to which the relative errors apply. The
        rounding error grows with `history_length` and the size of `alphabet`.
        """
        parser = prediction.parser
        precision = parser.precision
        if self.user_tolerance is not None or precision is EXACT:
            return np.full(len(magnitudes), self.user_tolerance or 0, object)
        magnitudes = magnitudes.astype(float)
        base_error = _compute_base_error(precision, history_length, alphabet.size)
        log_magnitudes = abs(np.log(magnitudes + _MIN_FLOAT))
        log_errors = base_error + _compute_logit_error(prediction)
        log_errors += precision.log_ulps * precision.epsilon * log_magnitudes
        # A small probability that is computed as 1 − p has the absolute error of p.
        absolute_error = (
            base_error if parser.scale == "probability" else _COMPLEMENT_ULPS * precision.epsilon
        )
        errors: NDArray[Any] = -np.expm1(-log_errors) * magnitudes + absolute_error / alphabet.size
        return errors

    def _make_tolerance_details(
        self, allowed_error: Number, parsers: Sequence[NumberParser]
    ) -> dict[str, str]:
        """Return the counterexample row that states `allowed_error` for the values of `parsers`."""
        narrowest_parser = min(parsers, key=lambda parser: parser.precision.bits)
        description = self.describe_tolerance(narrowest_parser)
        if allowed_error:
            description += f", which allows a difference of {gmpy2.mpfr(allowed_error):.1e}"
        return {"compared": description}


def get_underflow_threshold(parser: NumberParser) -> float:
    """Return the mass below which values of `parser` underflow, or 0 if they are logarithms."""
    return parser.precision.underflow if parser.scale == "probability" else 0


def _compute_base_error(precision: Precision, length: int, alphabet_size: int) -> float:
    """Return the relative error in `precision` of a probability after `length` symbols."""
    base_error = precision.base_error
    if precision.bits >= FLOAT32.bits:
        # Sums grow with the alphabet. 16-bit code accumulates them in a wider format.
        base_error *= math.sqrt(alphabet_size / 2)
    return base_error + precision.error_per_symbol * length


def _compute_logit_error(prediction: Prediction) -> float:
    """Return the error of a log-probability in `prediction` that its logits' rounding causes."""
    error = _LOGIT_STEP_COUNT * prediction.logit_step
    if prediction.logit_size:
        precision = prediction.parser.precision
        ulp = math.ldexp(precision.epsilon, math.frexp(prediction.logit_size)[1] - 1)
        error = max(error, precision.logit_ulps * ulp)
    return error


def _compute_mass_error(
    parser: NumberParser, mass: Number, length: int, alphabet_size: int
) -> float:
    """Return the allowed error of ln(`mass`), for a string of `length` symbols from `parser`."""
    precision = parser.precision
    error = _compute_base_error(precision, length, alphabet_size)
    if parser.scale == "probability" and precision.bits < FLOAT32.bits:
        return error + precision.epsilon * length / 2
    log_magnitude = abs(float(gmpy2.log(mass))) if mass else 0
    return error + precision.log_ulps * precision.epsilon * log_magnitude
