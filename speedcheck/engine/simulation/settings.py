"""The settings of a planner and of a simulation, with their limits."""

import math
from dataclasses import dataclass
from numbers import Real

from speedcheck.engine.online.protocol import Encoding
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

__all__ = ["PlannerSettings"]

DEFAULT_DOGMA_EPSILON = 0.01
DEFAULT_UCB_CONSTANT = 0.25

MAX_HORIZON = 1000
MAX_UCB_CONSTANT = 1000
MAX_EXPECTIMAX_LEAF_COUNT = 10_000_000
MAX_SEARCH_TREE_SIZE = 10_000_000  # simulations times actions
# Expectimax is the default planner if its tree has at most this many leaves.
DEFAULT_EXPECTIMAX_LEAF_COUNT = 25_000


@dataclass(frozen=True)
class PlannerSettings:
    """The settings of expectimax or ρUCT.

    Args:
        horizon: The number of cycles to look ahead, including the current one.
        simulations: The number of ρUCT simulations for each decision, or None for expectimax.
        discount: The factor, in (0, 1], by which the weight of a reward falls in each cycle.
        ucb_constant: ρUCT's exploration constant C, for returns normalised to [0, 1].
    """

    horizon: int
    simulations: int | None = None
    discount: float = 1.0
    ucb_constant: float = DEFAULT_UCB_CONSTANT

    def __post_init__(self) -> None:
        """Convert each numeric field to a built-in number; raise `InputError` if one is invalid."""
        validated_fields = {
            "horizon": validate_integer("horizon", self.horizon, 1, MAX_HORIZON),
            "discount": validate_real("discount", self.discount, 1, is_zero_allowed=False),
            "ucb_constant": validate_real("ucb_constant", self.ucb_constant, MAX_UCB_CONSTANT),
        }
        if self.simulations is not None:
            validated_fields["simulations"] = validate_integer("simulations", self.simulations, 1)
        for name, value in validated_fields.items():
            object.__setattr__(self, name, value)

    @property
    def name(self) -> str:
        """The name of the algorithm."""
        return "expectimax" if self.simulations is None else "rho-uct"

    def validate_size(self, encoding: Encoding) -> None:
        """Raise `InputError` if one decision for `encoding` exceeds the planner's limits.

        ρUCT also needs at least one simulation for each action.
        """
        if self.simulations is not None:
            max_count = MAX_SEARCH_TREE_SIZE // encoding.action_count
            name = f"simulations, with {encoding.action_count:,} actions,"
            validate_integer(name, self.simulations, encoding.action_count, max_count)
        elif count_expectimax_leaves(encoding, self.horizon) > MAX_EXPECTIMAX_LEAF_COUNT:
            raise InputError(
                f"expectimax is limited to {MAX_EXPECTIMAX_LEAF_COUNT:,} histories, and horizon"
                f" {self.horizon} has ({encoding.action_count} actions ×"
                f" {encoding.percept_count} percepts)^{self.horizon}; give simulations for ρUCT"
            )


def count_expectimax_leaves(encoding: Encoding, horizon: int) -> int:
    """Return the number of histories of `horizon` cycles over the alphabets of `encoding`."""
    return int((encoding.action_count * encoding.percept_count) ** horizon)


def validate_real(
    name: str, value: float, max_value: float, *, is_zero_allowed: bool = True
) -> float:
    """Return `value` as a float, or raise `InputError` unless it is from 0 to `max_value`.

    `name` is the parameter's name in the message. Without `is_zero_allowed`, 0 is rejected too.
    """
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number <= max_value or (is_zero_allowed and number == 0)):
        bracket = "[" if is_zero_allowed else "("
        raise InputError(f"{name} must be a number in {bracket}0, {max_value}], got {value!r}")
    return number
