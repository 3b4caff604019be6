"""The steps of the recursions over percepts, actions, cycles and members.

The model folds these functions over numbers, and the proofs run them on symbols. None takes a
history, an index or a collection, so none can behave differently at a larger size.
docs/internals/proofs.md says what that leaves trusted.
"""

from collections.abc import Callable, Iterable
from typing import Any

from speedcheck.model.exact import ZERO, Q, select


def fold_sum(step: Callable[..., Q], items: Iterable[tuple[Any, ...]]) -> Q:
    """Return the left fold of `step(total, *item)` over `items`, starting from 0."""
    total = ZERO
    for item in items:
        total = step(total, *item)
    return total


def has_reached_horizon(length: int, last_cycle: int) -> bool:
    """Return whether a history of `length` cycles includes `last_cycle`."""
    return length >= last_cycle


def add_outcome(total: Q, mass: Q, gain: Q, future_value: Q) -> Q:
    """Return the backup `total`, extended by a percept's `mass`, `gain` and weighted value."""
    return total + (mass * gain + future_value)


def select_larger(best_value: Q, candidate_value: Q) -> Q:
    """Return the maximum of `best_value` and `candidate_value`."""
    return select(best_value >= candidate_value, best_value, candidate_value)


def select_smaller(best_value: Q, candidate_value: Q) -> Q:
    """Return the minimum of `best_value` and `candidate_value`."""
    return select(best_value <= candidate_value, best_value, candidate_value)


def discount_reward(weight: Q, reward: Q) -> Q:
    """Return the gain of `reward` in a cycle whose discount is `weight`."""
    return weight * reward


def compute_normaliser(mass: Q, scale: Q) -> Q:
    """Return the factor that removes a positive `mass` and `scale` from a weighted value."""
    return 1 / (mass * scale)


def add_member(total: Q, weight: Q, mass: Q) -> Q:
    """Return the mass `total` of a mixture, extended by a member's `weight` and `mass`."""
    return total + weight * mass


def apply_slowdown(weight: Q, slowdown: Q) -> Q:
    """Return the weight in a speed mixture of a member with prior `weight` and `slowdown`."""
    return weight / slowdown


def update_weight(weight: Q, member_mass: Q, mixture_mass: Q) -> Q:
    """Return a member's `weight` after a history that has `member_mass` and `mixture_mass`."""
    return weight * member_mass / mixture_mass


def compute_dogma_mass(is_on_policy: bool, base_mass: Q, is_loss: bool, parent_mass: Q) -> Q:
    """Return the dogma's mass of a nonempty history.

    Args:
        is_on_policy: Whether the policy chose every action of the history.
        base_mass: The history's mass in the base environment, if `is_on_policy`.
        is_loss: Whether its last percept is `LOSS`.
        parent_mass: The dogma's mass of the history without its last cycle.
    """
    return select(is_on_policy, base_mass, select(is_loss, parent_mass, ZERO))


def shift_action_index(index: int, shift: int, action_count: int) -> int:
    """Return the action `index` after a mask adds `shift` to it."""
    return (index + shift) % action_count


def compute_threshold(min_value: Q) -> Q:
    """Return a threshold for the dogmatic prior that is positive and below `min_value`."""
    return min_value / 2
