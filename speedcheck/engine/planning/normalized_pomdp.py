"""The expected payoffs of a POMDP, oriented so that greater is better, and mapped onto [0, 1]."""

from functools import cached_property

from speedcheck.model.exact import ZERO, Q
from speedcheck.model.pomdp import POMDP, Payoff, Row, pair_with_payoffs


class NormalizedPOMDP:
    """A POMDP with its expected payoffs as *gains*, which are rewards or negated costs.

    Attributes:
        gains: The expected gain at `[action][state]`.
        sign: The factor that turns a payoff into a gain, and a gain into a payoff.
    """

    def __init__(self, pomdp: POMDP) -> None:
        """Compute the expected gain of each action and state of `pomdp`, and their range."""
        self.pomdp = pomdp
        self.state_count = pomdp.states
        self.action_count = len(pomdp.actions)
        self.observation_count = len(pomdp.observations)
        self.sign = -1 if pomdp.costs else 1
        self.gains = [
            [self.sign * payoff for payoff in _compute_expected_payoffs(pomdp, action)]
            for action in range(self.action_count)
        ]
        self.min_gain = min(map(min, self.gains))
        self.gain_span = max(map(max, self.gains)) - self.min_gain

    @cached_property
    def normalized_rewards(self) -> list[list[float]]:
        """The gains as floats, mapped affinely onto [0, 1]. They are all 0 if they are equal."""
        return [[float(self._normalize_gain(gain)) for gain in row] for row in self.gains]

    def denormalize_value(self, value: Q, discount_sum: Q) -> Q:
        """Return the normalised `value` in the POMDP's own payoff units.

        `discount_sum` is the sum of the discount weights of the cycles that `value` covers.
        """
        return self.sign * (value * self.gain_span + discount_sum * self.min_gain)

    def find_maximin_action(self) -> tuple[int, Q]:
        """Return the action index with the greatest minimum gain, and that gain, normalised."""
        min_gains = [min(row) for row in self.gains]
        gain = max(min_gains)
        return min_gains.index(gain), self._normalize_gain(gain)

    def _normalize_gain(self, gain: Q) -> Q:
        """Return `gain` mapped affinely from the range of the gains onto [0, 1].

        The minimum gain maps to 0, even if every gain is equal.
        """
        return (gain - self.min_gain) / (self.gain_span or 1)


def compute_tail_weight(discount: Q, start: int, stop: int) -> Q:
    """Return the sum of `discount`^t for t from `start` up to but excluding `stop`."""
    if start >= stop:
        return ZERO
    if discount == 1:
        return Q(stop - start)
    return (discount**start - discount**stop) / (1 - discount)


def _compute_expected_payoffs(pomdp: POMDP, action: int) -> list[Q]:
    """Return the expected payoff of `action` in each state of `pomdp`."""
    cache: dict[tuple[int, int], Q] = {}
    emissions = pomdp.emissions[action]

    def compute_mean(row: Row, payoff: Payoff) -> Q:
        """Return the mean of `payoff` under `row`; a nested tuple is averaged over observations."""
        if not isinstance(payoff, tuple):
            return payoff
        key = id(row), id(payoff)
        if key not in cache:
            weighted_sum = ZERO
            for (index, probability), entry_payoff in pair_with_payoffs(row, payoff):
                if isinstance(entry_payoff, tuple):
                    weighted_sum += probability * compute_mean(emissions[index], entry_payoff)
                else:
                    weighted_sum += probability * entry_payoff
            cache[key] = weighted_sum
        return cache[key]

    return list(map(compute_mean, pomdp.transitions[action], pomdp.payoffs[action], strict=True))
