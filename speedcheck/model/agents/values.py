"""The value functions of the two papers, and expectimax over any of them.

On measures they agree up to scale. They differ in which rewards count if the environment
terminates. Each is computed as ν(h) · scale · value, by `backup`, which needs no division.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from typing import ClassVar, override

from speedcheck.model.agents.arguments import (
    reject_argument,
    validate_environment,
    validate_history,
    validate_policy,
)
from speedcheck.model.agents.discounts import Discount, Finite, validate_discount
from speedcheck.model.agents.histories import (
    evaluate_positive_mass,
    list_successors,
    reject_zero_partial_sum,
)
from speedcheck.model.agents.protocols import Action, Environment, History, Policy
from speedcheck.model.agents.steps import (
    add_outcome,
    compute_normaliser,
    discount_reward,
    fold_sum,
    has_reached_horizon,
    select_larger,
    select_smaller,
)
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q, Term, rational, select
from speedcheck.model.interval import Interval
from speedcheck.model.partial_sums import call_recording_phases
from speedcheck.model.validation import validate_integer

MAX_LOOKAHEAD = 300  # each cycle of lookahead takes two stack frames

type Horizon = int | Callable[[int], int]
"""The last cycle that counts: a constant m, or a function from the current cycle k to m_k."""


@dataclass(frozen=True)
class Ahead:
    """The moving horizon m_k = k + `cycles` − 1, which includes the current cycle k."""

    cycles: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "cycles", validate_integer("the horizon", self.cycles, 1))

    def __call__(self, k: int) -> int:
        """Return m_k, the last cycle that counts in cycle `k`."""
        return k + self.cycles - 1


class Aim(Enum):
    """A substitute for the policy that maximises, or minimises, the value at every history."""

    BEST = "best"
    WORST = "worst"

    def __repr__(self) -> str:
        return self.name


BEST = Aim.BEST
"""A substitute for a policy of maximum value."""

WORST = Aim.WORST
"""A substitute for a policy of minimum value."""


def validate_aim(aim: Aim) -> None:
    """Raise `InputError` unless `aim` is `BEST` or `WORST`."""
    if not isinstance(aim, Aim):
        reject_argument("aim", aim, "BEST or WORST")


def _compute_extremum(aim: Aim, values: Iterable[Q]) -> Q:
    """Return the maximum of `values` if `aim` is `BEST`, and otherwise the minimum."""
    return reduce(select_larger if aim is BEST else select_smaller, values)


def _validate_horizon(last: Horizon) -> None:
    """Raise `InputError` unless `last` is a cycle number or a function."""
    if callable(last) and not isinstance(last, type):
        return
    if not hasattr(last, "__index__"):
        reject_argument("last", last, "a cycle number such as 3, or a horizon such as Ahead(2)")
    validate_integer("the last cycle", last)  # type: ignore[arg-type]


def backup(outcomes: Iterable[tuple[Q, Q, Q]]) -> Q:
    """Return the weighted value of an action: the Bellman backup, multiplied by ν(h).

    Args:
        outcomes: For each percept, the mass of the extended history, its gain, and its weighted
            value.
    """
    return fold_sum(add_outcome, outcomes)


class Value(ABC):
    """The base class of value functions. After a history, the current cycle is k = its length + 1.

    `BEST` or `WORST` may replace any policy argument.
    """

    last: Horizon
    """The last cycle that counts."""

    _is_forfeited_on_termination: ClassVar[bool] = False

    @abstractmethod
    def gain(self, history: History, k: int, m: int) -> Q:
        """Return what reaching `history` adds to a value over the cycles `k` to `m`."""

    def scale(self, k: int) -> Q:
        """Return the divisor of the expected gain from cycle `k` on."""
        return ONE

    def last_cycle(self, k: int) -> int:
        """Return m_k, the last cycle that counts at the start of cycle `k`."""
        last = self.last(k) if callable(self.last) else self.last
        return validate_integer("the last cycle", last)

    def weighted(self, environment: Environment, policy: Policy | Aim, history: History = ()) -> Q:
        """Return ν(h) · scale · value, which is linear in ν and is 0 for a history of mass 0."""
        history = validate_history(history)
        search = _TreeSearch(self, environment, policy, history)
        mass = rational(environment.mass(history))
        return ZERO if search.is_terminal(history, mass) else search.evaluate_history(history, mass)

    def weighted_actions(
        self, environment: Environment, history: History = (), then: Policy | Aim = BEST
    ) -> dict[Action, Q]:
        """Return `weighted` for each next action, if the policy `then` takes all later ones."""
        history = validate_history(history)
        search = _TreeSearch(self, environment, then, history)
        mass = rational(environment.mass(history))
        if search.is_terminal(history, mass):
            return dict.fromkeys(environment.actions, ZERO)
        return {
            action: search.evaluate_action(history, action, mass) for action in environment.actions
        }

    def of(self, environment: Environment, policy: Policy | Aim, history: History = ()) -> Q:
        """Return the value of `policy` after `history`, which is 0 if `scale` is 0.

        Raises:
            InputError: If `history` has mass 0.
        """
        normaliser = self._compute_normaliser(environment, history)
        return self.weighted(environment, policy, history) * normaliser

    def optimal(self, environment: Environment, history: History = ()) -> Q:
        """Return the maximum value of any policy after `history`."""
        return self.of(environment, BEST, history)

    def action_values(
        self, environment: Environment, history: History = (), then: Policy | Aim = BEST
    ) -> dict[Action, Q]:
        """Return the value of each next action, if the policy `then` takes all later ones."""
        normaliser = self._compute_normaliser(environment, history)
        weighted_values = self.weighted_actions(environment, history, then)
        return {action: value * normaliser for action, value in weighted_values.items()}

    def optimal_actions(
        self, environment: Environment, history: History = (), aim: Aim = BEST
    ) -> tuple[Action, ...]:
        """Return every action that attains the optimal value, in the environment's order.

        Raises:
            InputError: If `history` has mass 0. Also if a mass within the horizon is 0 only
                because FAST is unfinished, and either actions tie or an action has no outcome.
                If termination forfeits the rewards, any action of value 0 counts as having none.
        """
        validate_aim(aim)
        history = validate_history(history)
        values, phases = call_recording_phases(self.action_values, environment, history, aim)
        optimum = _compute_extremum(aim, values.values())
        optimal_actions = tuple(action for action, value in values.items() if value == optimum)
        if phases is not None:
            self._validate_decision(environment, history, values, optimal_actions)
        return optimal_actions

    def regret(self, environment: Environment, policy: Policy, history: History = ()) -> Q:
        """Return Δ, the optimal value minus the value of `policy`."""
        return self.optimal(environment, history) - self.of(environment, policy, history)

    def average_regret(self, environment: Environment, policy: Policy, history: History = ()) -> Q:
        """Return δ, the `regret` of `policy` divided by max(1, the number of remaining cycles)."""
        regret = self.regret(environment, policy, history)
        remaining_cycles = self.last_cycle(len(history) + 1) - len(history)
        return regret / max(remaining_cycles, 1)

    def _compute_normaliser(self, environment: Environment, history: History) -> Q:
        """Return the factor that converts a weighted value after `history` to a value.

        It is 0 if `scale` is 0. A `history` of mass 0 raises `InputError`.
        """
        validate_environment("environment", environment)
        mass = evaluate_positive_mass(environment, validate_history(history))
        scale = self.scale(len(history) + 1)
        return ZERO if is_zero(scale) else compute_normaliser(mass, scale)

    def _validate_decision(
        self,
        environment: Environment,
        history: History,
        values: Mapping[Action, Q],
        optimal_actions: tuple[Action, ...],
    ) -> None:
        """Raise `InputError` if the action `values` after `history` depend on a partial sum of 0.

        Only tied `optimal_actions` and actions with no outcome are checked. If termination forfeits
        the rewards, so is every action of value 0.
        """
        mass = rational(environment.mass(history))
        last_cycle = self.last_cycle(len(history) + 1)
        for action, value in values.items():
            is_tied = action in optimal_actions and len(optimal_actions) > 1
            has_no_outcome = is_zero(value) and (
                self._is_forfeited_on_termination
                or not list_successors(environment, history, action, mass)
            )
            if is_tied or has_no_outcome:
                _reject_zero_partial_sums(environment, history, action, last_cycle)


def _reject_zero_partial_sums(
    environment: Environment, history: History, action: Action, last_cycle: int
) -> None:
    """Apply `reject_zero_partial_sum` to the subtree of `action`, down to `last_cycle`."""
    if len(history) >= last_cycle:
        return
    for percept in environment.percepts(history, action):
        successor = (*history, (action, percept))
        if is_zero(environment.mass(successor)):
            reject_zero_partial_sum(environment, successor)
        else:
            for next_action in environment.actions:
                _reject_zero_partial_sums(environment, successor, next_action, last_cycle)


class _TreeSearch:
    """The recursion that computes the weighted `value` of `policy` in the subtree of `root`."""

    def __init__(
        self, value: Value, environment: Environment, policy: Policy | Aim, root: History
    ) -> None:
        self.value = value
        self.environment = validate_environment("environment", environment)
        self.policy = policy if isinstance(policy, Aim) else validate_policy("policy", policy)
        self.first_cycle = len(root) + 1
        self.last_cycle = value.last_cycle(self.first_cycle)
        lookahead = max(self.last_cycle - len(root), 0)
        validate_integer("the lookahead", lookahead, max_value=MAX_LOOKAHEAD)

    def is_terminal(self, history: History, mass: Q) -> bool:
        """Return whether `history` includes the last cycle, or its `mass` is 0."""
        return has_reached_horizon(len(history), self.last_cycle) or is_zero(mass)

    def evaluate_history(self, history: History, mass: Q) -> Q:
        """Return the weighted value after the nonterminal `history`, which has `mass`."""
        actions = self.environment.actions
        if isinstance(self.policy, Aim):
            values = [self.evaluate_action(history, action, mass) for action in actions]
            return _compute_extremum(self.policy, values)
        chosen_action = self.policy(history)
        if isinstance(chosen_action, Term):
            terms = [
                select(chosen_action == action, self.evaluate_action(history, action, mass), ZERO)
                for action in actions
            ]
            return sum(terms, ZERO)
        return self.evaluate_action(history, chosen_action, mass)

    def evaluate_action(self, history: History, action: Action, mass: Q) -> Q:
        """Return the weighted value of `action` after a nonterminal `history` of this `mass`."""
        outcomes = []
        is_last_cycle = has_reached_horizon(len(history) + 1, self.last_cycle)
        for successor, successor_mass in list_successors(self.environment, history, action, mass):
            gain = self.value.gain(successor, self.first_cycle, self.last_cycle)
            future_value = (
                ZERO if is_last_cycle else self.evaluate_history(successor, successor_mass)
            )
            outcomes.append((successor_mass, gain, future_value))
        return backup(outcomes)


@dataclass(frozen=True)
class TotalValue(Value):
    """W of Filan's equation 7.1: the expected sum of the rewards up to the last cycle.

    A reward counts even if the environment terminates afterwards.

    Args:
        last: The last cycle that counts, or a moving horizon such as `Ahead(2)`.
    """

    last: Horizon

    def __post_init__(self) -> None:
        _validate_horizon(self.last)

    @override
    def gain(self, history: History, k: int, m: int) -> Q:
        """Return the last reward of `history`."""
        return history[-1][1].reward


@dataclass(frozen=True)
class IterativeValue(Value):
    """The value of Filan's chapters 2 and 6: the sum of the rewards, credited after the last cycle.

    If the environment terminates earlier, the whole sum is forfeited.

    Args:
        last: The last cycle that counts, or a moving horizon such as `Ahead(2)`.
        first: The first cycle that counts. The default is the current cycle. An agent that
            maximises one sum for its whole lifetime needs `first=1`.
    """

    last: Horizon
    first: int | None = None
    _is_forfeited_on_termination: ClassVar[bool] = True

    def __post_init__(self) -> None:
        _validate_horizon(self.last)
        if self.first is not None:
            validate_integer("the first cycle", self.first, 1)

    @override
    def gain(self, history: History, k: int, m: int) -> Q:
        """Return the sum of the rewards that count if `history` reaches cycle `m`, else 0."""
        if not has_reached_horizon(len(history), m):
            return ZERO
        first_cycle = k if self.first is None else self.first
        return sum((percept.reward for _, percept in history[first_cycle - 1 :]), ZERO)


@dataclass(frozen=True)
class _DiscountedValue(Value):
    """A value that is normalised by the total weight of `discount` up to cycle `last`."""

    discount: Discount
    last: Horizon

    def __init__(self, discount: Discount, last: Horizon | None = None) -> None:
        validate_discount(discount)
        if last is None:
            last = discount.lifetime
        if last is None:
            raise InputError(f"{discount} has no finite lifetime: pass `last`, or use value_bounds")
        _validate_horizon(last)
        object.__setattr__(self, "discount", discount)
        object.__setattr__(self, "last", last)

    @override
    def scale(self, k: int) -> Q:
        """Return Γ_k, the total weight from cycle `k` to the last cycle."""
        return sum(map(self.discount.exact_weight, range(k, self.last_cycle(k) + 1)), ZERO)

    @override
    def average_regret(self, environment: Environment, policy: Policy, history: History = ()) -> Q:
        """Return `regret`, which is already a weighted average over the cycles."""
        return self.regret(environment, policy, history)


class RecursiveValue(_DiscountedValue):
    """V of Leike and Hutter's Definition 3: the expected discounted reward, divided by Γ_k.

    A reward counts even if the environment terminates afterwards.

    Args:
        discount: The weight of each cycle's reward.
        last: The cycle at which `discount` is truncated. The default is its lifetime.
    """

    @override
    def gain(self, history: History, k: int, m: int) -> Q:
        """Return the discounted last reward of `history`."""
        return discount_reward(self.discount.exact_weight(len(history)), history[-1][1].reward)


class DiscountedIterativeValue(_DiscountedValue):
    """`IterativeValue` with a discount, divided by Γ_k, as in Filan's sections 2.4 and 7.2.

    Args:
        discount: The weight of each cycle's reward.
        last: The cycle at which `discount` is truncated. The default is its lifetime.
    """

    _is_forfeited_on_termination: ClassVar[bool] = True

    @override
    def gain(self, history: History, k: int, m: int) -> Q:
        """Return the discounted rewards of cycles `k` to `m` if `history` reaches `m`, else 0."""
        if not has_reached_horizon(len(history), m):
            return ZERO
        discounted_rewards = (
            discount_reward(self.discount.exact_weight(t), history[t - 1][1].reward)
            for t in range(k, m + 1)
        )
        return sum(discounted_rewards, ZERO)


def expectimax(environment: Environment, history: History, horizon: int) -> tuple[Action, ...]:
    """Return every action that maximises the expected sum of the next `horizon` rewards."""
    validate_environment("environment", environment)
    history = validate_history(history)
    return TotalValue(Ahead(horizon)).optimal_actions(environment, history)


def value_bounds(
    environment: Environment,
    policy: Policy | Aim,
    discount: Discount,
    history: History = (),
    *,
    horizon: int,
) -> Interval:
    """Return a certified interval for the recursive value under any discount.

    It is [0, 0] if `discount` has no weight after `history`.

    Args:
        environment: The environment ν.
        policy: The policy, or `BEST` or `WORST`.
        discount: The weights, which may be irrational and have no finite lifetime.
        history: A history of positive mass.
        horizon: The number of cycles to search. Later rewards are bounded by 0 and 1.
    """
    validate_environment("environment", environment)
    validate_discount(discount)
    history = validate_history(history)
    mass = evaluate_positive_mass(environment, history)
    last_cycle = len(history) + validate_integer("`horizon`", horizon, 0, MAX_LOOKAHEAD)
    total_weight = Interval.of(discount.tail(len(history) + 1))
    if is_zero(total_weight.upper):
        return total_weight
    weights = [Interval.of(discount.weight(t)) for t in range(1, last_cycle + 1)]
    # Rewards are non-negative, so the value is monotone in each weight.
    extreme_discounts = {
        Finite(weight.lower for weight in weights),
        Finite(weight.upper for weight in weights),
    }
    searched_values = [
        RecursiveValue(extreme_discount).weighted(environment, policy, history) / mass
        for extreme_discount in extreme_discounts
    ]
    tail_bounds = Interval(ZERO, ONE) * discount.tail(last_cycle + 1)
    bounds = (Interval(min(searched_values), max(searched_values)) + tail_bounds) / total_weight
    return Interval(bounds.lower, min(bounds.upper, ONE))
