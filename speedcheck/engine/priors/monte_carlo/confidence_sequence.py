"""A confidence sequence for a sum of conditional means, from samples in [0, 1]."""

from dataclasses import dataclass
from functools import lru_cache

from speedcheck.model.exact import ZERO, Q, two_to
from speedcheck.model.interval import ln

SMALL_SAMPLE_BET_EXPONENT = -4  # gives the best upper bound when the samples are tiny
BET_EXPONENT_RADIUS = 2  # of the exponents that are tried around the estimated optimum


@dataclass(frozen=True)
class Sums:
    """The sufficient statistics of the confidence sequence."""

    exact: Q = ZERO  # the sum of the scores that are not random
    sampled: Q = ZERO  # S, the sum of the samples
    squares: Q = ZERO  # at least V, the sum of their squares

    def __add__(self, other: Sums) -> Sums:
        return Sums(
            self.exact + other.exact, self.sampled + other.sampled, self.squares + other.squares
        )

    def compute_lower_bound(self, risk: Q) -> Q:
        """Return a lower bound on `exact` plus the sum of the samples' conditional means.

        The probability that it fails at any sample size is at most `risk`.
        """
        margin = min(self._compute_margin(j, risk) for j in self._select_bet_exponents(risk))
        return self.exact + max(ZERO, self.sampled - margin)

    def compute_upper_bound(self, risk: Q) -> Q:
        """Return an upper bound on `exact` plus the sum of the samples' conditional means.

        If no sample exceeds 1, the probability that it fails at any sample size is at most `risk`.
        """
        exponents = {*self._select_bet_exponents(risk), SMALL_SAMPLE_BET_EXPONENT}
        margin = min(
            self._compute_margin(j, risk) + _compute_log_threshold(j, risk) for j in exponents
        )
        return self.exact + self.sampled + margin

    def _compute_margin(self, j: int, risk: Q) -> Q:
        """Return the margin 2^j·L + `squares`/2^(j+1), where L is the log threshold at `risk`."""
        return two_to(j) * _compute_log_threshold(j, risk) + two_to(-j - 1) * self.squares

    def _select_bet_exponents(self, risk: Q) -> range:
        """Return the exponents j of the bet sizes 2^−j whose margins at `risk` are near minimal."""
        squared_optimum = self.squares / (2 * _compute_log_threshold(0, risk))
        j = (squared_optimum.numerator.bit_length() - squared_optimum.denominator.bit_length()) // 2
        return range(j - BET_EXPONENT_RADIUS, j + BET_EXPONENT_RADIUS)


@lru_cache(maxsize=1024)
def _compute_log_threshold(j: int, risk: Q) -> Q:
    """Return the threshold L ≥ ln(1/α) for the bet size 2^−`j`, where α is its share of `risk`."""
    risk_fraction = Q(2, 3 * (abs(j) + 1) * (abs(j) + 2))  # These sum to 1 over all j.
    return ln(1 / (risk_fraction * risk)).upper
