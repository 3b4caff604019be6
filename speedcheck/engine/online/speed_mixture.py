"""The speed mixture of the thesis's Definition 6.1, over online models."""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import Self

from speedcheck.engine.online.protocol import Encoding, OnlineModel
from speedcheck.model.agents import Polynomial
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Exact

__all__ = ["OnlineSpeedMixture"]

DEFAULT_SLOWDOWN = Polynomial(2)
WEIGHT_SUM_TOLERANCE = 1e-12


class OnlineSpeedMixture:
    """Definition 6.1, S(h) = Σ w_ν ν(h) / g_ν(t), as an `OnlineModel` over online models.

    Each member ν is the measure that its normalised predictions define, and t is the number of
    cycles, including the current one. By equation 6.1, the log loss exceeds that of member ν by at
    most log₂(g_ν(t) / w_ν) bits. Equal slowdowns cancel in the normalised prediction, which reduces
    that to log₂(1 / w_ν).

    Args:
        encoding: The encoding for which the members were created.
        members: The untrained models to mix.
        weights: The positive prior weights w_ν, whose sum is at most 1. Default: equal weights.
        slowdowns: The functions g_ν, which are at least 1 and never decrease. Default: (t + 1)².
        drop_threshold_bits: A member whose log₂ posterior weight falls this far below the maximum
            is removed, which saves its updates and voids the bound against it. Default: never.
    """

    def __init__(
        self,
        encoding: Encoding,
        members: Iterable[OnlineModel],
        weights: Iterable[float] | None = None,
        slowdowns: Iterable[Callable[[int], Exact]] | None = None,
        *,
        drop_threshold_bits: float = math.inf,
    ) -> None:
        self.encoding = encoding
        self.members = tuple(members)
        self.drop_threshold_bits = drop_threshold_bits
        member_count = len(self.members)
        if not member_count:
            raise InputError("members must contain at least one model")
        self.weights = (1 / member_count,) * member_count if weights is None else tuple(weights)
        self.slowdowns = (
            (DEFAULT_SLOWDOWN,) * member_count if slowdowns is None else tuple(slowdowns)
        )
        for name, values in ("weights", self.weights), ("slowdowns", self.slowdowns):
            if len(values) != member_count:
                raise InputError(f"expected {member_count} {name}, got {len(values)}")
        if not (min(self.weights) > 0 and sum(self.weights) <= 1 + WEIGHT_SUM_TOLERANCE):
            raise InputError(f"weights must be positive and sum to at most 1, got {self.weights}")
        #: Whether the slowdowns are equal, so that the predictions are those of a Bayes mixture.
        self.has_equal_slowdowns = all(g == self.slowdowns[0] for g in self.slowdowns)
        self._bit_count = 0
        # The number of bits after which the mass became 0, if it did.
        self._zero_mass_bit_count: int | None = None
        # log₂(w_ν ν(h)) by member index. A member with mass 0, or a dropped one, has no entry.
        self._log_masses = {index: math.log2(weight) for index, weight in enumerate(self.weights)}
        self._undo_stack: list[dict[int, float]] = []

    @property
    def log2_mass(self) -> float:
        """log₂ S(h), the unnormalised mass of the history so far, without dropped members."""
        if self._zero_mass_bit_count is not None:
            return -math.inf
        cycle_count = math.ceil(self._bit_count / self.encoding.percept_bit_count)
        terms = [
            log_mass - self._compute_log_slowdown(index, cycle_count)
            for index, log_mass in self._log_masses.items()
        ]
        max_term = max(terms)
        return max_term + math.log2(sum(math.exp2(term - max_term) for term in terms))

    @property
    def posterior(self) -> list[float]:
        """The weight of each member in the next prediction. The weights sum to 1."""
        log_weights = self._log_masses
        if not self.has_equal_slowdowns:
            cycle = self._bit_count // self.encoding.percept_bit_count + 1
            log_weights = {
                index: log_mass - self._compute_log_slowdown(index, cycle)
                for index, log_mass in log_weights.items()
            }
        max_log_weight = max(log_weights.values())
        weights = [0.0] * len(self.members)
        for index, log_weight in log_weights.items():
            weights[index] = math.exp2(log_weight - max_log_weight)
        weight_sum = sum(weights)
        return [weight / weight_sum for weight in weights]

    def predict(self, action: int = 0, /) -> float:
        """Return the normalised probability that the next percept bit is 1, given `action`."""
        weighted_members = zip(self.posterior, self.members, strict=True)
        return min(
            sum(weight * member.predict(action) for weight, member in weighted_members if weight),
            1.0,
        )

    def update(self, action: int, bit: int, simulated: bool = False, /) -> None:
        """Update each remaining member with `action` and `bit`, and reweight the members.

        A member that gives `bit` probability 0 is dropped. If all do, the weights are kept and the
        mass becomes 0. A `simulated` update can be undone. A real one drops each member whose log₂
        mass is more than `drop_threshold_bits` below the maximum.
        """
        log_masses = {}
        for index, log_mass in self._log_masses.items():
            member = self.members[index]
            probability = member.predict(action) if bit else 1 - member.predict(action)
            member.update(action, bit, simulated)
            if probability > 0:
                log_masses[index] = log_mass + math.log2(probability)
        if simulated:
            self._undo_stack.append(self._log_masses)
        elif log_masses:
            threshold = max(log_masses.values()) - self.drop_threshold_bits
            log_masses = {index: mass for index, mass in log_masses.items() if mass >= threshold}
        self._log_masses = log_masses or self._log_masses
        self._bit_count += 1
        if not log_masses and self._zero_mass_bit_count is None:
            self._zero_mass_bit_count = self._bit_count

    def undo(self) -> None:
        """Revert the most recent simulated update. Raise `InputError` if there is none."""
        if not self._undo_stack:
            raise InputError("there is no simulated update to undo")
        self._log_masses = self._undo_stack.pop()
        if self._zero_mass_bit_count == self._bit_count:
            self._zero_mass_bit_count = None
        self._bit_count -= 1
        for index in self._log_masses:
            self.members[index].undo()

    def select_members(self, indices: Sequence[int]) -> Self:
        """Return a view that mixes only the members at `indices`, for simulated updates."""
        view = copy(self)
        view._log_masses = {index: self._log_masses[index] for index in indices}
        view._undo_stack = []
        return view

    def _compute_log_slowdown(self, index: int, cycle: int) -> float:
        """Return log₂ g(`cycle`) for the slowdown g of the member at `index`.

        Raises `InputError` if g(`cycle`) is below 1 or below g(`cycle` − 1).
        """
        slowdown = self.slowdowns[index]
        factor = float(slowdown(cycle))
        if factor < 1 or (cycle > 0 and factor < float(slowdown(cycle - 1))):
            raise InputError(
                f"a slowdown must be at least 1 and never decrease, but g({cycle}) is {factor}"
            )
        return math.log2(factor)
