"""Leike and Hutter's bad priors. Each is built from a mixture ξ, and dominates it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from speedcheck.model.agents.arguments import (
    validate_action_subset,
    validate_environment,
    validate_history,
    validate_policy,
)
from speedcheck.model.agents.caches import PrefixStateCache
from speedcheck.model.agents.discounts import Discount, validate_discount
from speedcheck.model.agents.environments import LOSS, Buddy
from speedcheck.model.agents.histories import (
    format_history,
    get_action_index,
    possible_histories,
)
from speedcheck.model.agents.mixtures import BayesMixture
from speedcheck.model.agents.policies import Agent, first_action
from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.agents.steps import compute_dogma_mass, compute_threshold, shift_action_index
from speedcheck.model.agents.values import WORST, RecursiveValue, value_bounds
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import HALF, ONE, ZERO, Exact, Q
from speedcheck.model.interval import Interval
from speedcheck.model.partial_sums import call_recording_phases, make_unfinished_error
from speedcheck.model.validation import validate_integer, validate_sequence, validate_unit_interval

MAX_MASKS = 1 << 16
MAX_MASK_LENGTH = 64


@dataclass(frozen=True)
class Masked:
    """An environment whose first actions are permuted before they reach `base`.

    Args:
        base: The underlying environment.
        shifts: In cycle t, `shifts[t - 1]` is added to the index of the action, modulo the number
            of actions. Later actions are unchanged.
    """

    base: Environment
    shifts: tuple[int, ...]

    def __post_init__(self) -> None:
        validate_environment("base", self.base)
        object.__setattr__(self, "shifts", validate_sequence("`shifts`", self.shifts, "(1, 0)"))

    @property
    def actions(self) -> Sequence[Action]:
        """The actions of `base`."""
        return self.base.actions

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return the percepts of `base` for the shifted actions."""
        shifted_history = self._shift_history(history)
        return self.base.percepts(shifted_history, self._shift_action(action, len(history)))

    def mass(self, history: History) -> Q:
        """Return the mass in `base` of `history` with shifted actions."""
        return self.base.mass(self._shift_history(history))

    def _shift_action(self, action: Action, cycle_index: int) -> Action:
        """Return the action that `base` receives for `action` at the zero-based `cycle_index`."""
        actions = self.base.actions
        shift = self.shifts[cycle_index] if cycle_index < len(self.shifts) else 0
        return actions[shift_action_index(get_action_index(action, actions), shift, len(actions))]

    def _shift_history(self, history: History) -> History:
        """Return `history` with the actions that `base` receives."""
        history = validate_history(history)
        shifted_cycles = [
            (self._shift_action(action, index), percept)
            for index, (action, percept) in enumerate(history[: len(self.shifts)])
        ]
        return (*shifted_cycles, *history[len(self.shifts) :])


def indifference(xi: Environment, lifetime: int) -> BayesMixture:
    """Return the indifference prior of Theorem 6, under which all policies have the same value.

    Args:
        xi: The original prior ξ, which receives the actions through a uniformly random mask.
        lifetime: The number of cycles that are masked.
    """
    action_count = len(validate_environment("xi", xi).actions)
    lifetime = validate_integer("`lifetime`", lifetime, max_value=MAX_MASK_LENGTH)
    validate_integer("the number of masks", action_count**lifetime, max_value=MAX_MASKS)
    masks = product(range(action_count), repeat=lifetime)
    return BayesMixture(Masked(xi, shifts) for shifts in masks)


@dataclass(frozen=True)
class Dogma:
    """The environment of Theorem 7: `base` while `policy` is followed, and hell afterwards.

    From the first action that deviates from `policy`, every percept is `LOSS`.
    """

    base: Environment
    policy: Policy

    def __post_init__(self) -> None:
        validate_environment("base", self.base)
        validate_policy("policy", self.policy)

    @property
    def actions(self) -> Sequence[Action]:
        """The actions of `base`."""
        return self.base.actions

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return the percepts of `base`, only `LOSS` after a deviation, or none at mass 0."""
        history = validate_history(history)
        is_on_policy, mass = self._compute_state(history)
        if is_zero(mass):
            return ()
        if is_on_policy and self._is_policy_action(history, action):
            return self.base.percepts(history, action)
        return (LOSS,)

    def mass(self, history: History) -> Q:
        """Return the mass in `base` up to the first deviation, if only `LOSS` follows, else 0."""
        _, mass = self._compute_state(validate_history(history))
        return mass

    def _is_policy_action(self, history: History, action: Action) -> bool:
        """Return whether `policy` takes `action` after `history`."""
        actions = self.base.actions
        return get_action_index(action, actions) == get_action_index(self.policy(history), actions)

    def _compute_state(self, history: History) -> tuple[bool, Q]:
        """Return whether `policy` chose each action of `history` at positive mass, and its mass."""
        return self._state_cache.get_state(history) or (True, self.base.mass(()))

    def _advance_state(
        self, state: tuple[bool, Q] | None, history: History, index: int
    ) -> tuple[bool, Q]:
        """Return the state of `history[: index + 1]`, given the `state` of `history[:index]`.

        A state is the result of `_compute_state` for a prefix. None is the initial state.
        """
        is_on_policy, mass = state or (True, self.base.mass(()))
        action, percept = history[index]
        # `policy` may be undefined on a history of mass 0.
        is_on_policy = (
            is_on_policy and not is_zero(mass) and self._is_policy_action(history[:index], action)
        )
        base_mass = self.base.mass(history[: index + 1]) if is_on_policy else ZERO
        return is_on_policy, compute_dogma_mass(is_on_policy, base_mass, percept == LOSS, mass)

    @cached_property
    def _state_cache(self) -> PrefixStateCache[tuple[bool, Q] | None]:
        """The state of each prefix. It is None for the empty one, whose mass is never cached."""
        return PrefixStateCache(None, self._advance_state)


def _validate_epsilon(value: Exact) -> Q:
    """Return `value` as a rational, or raise `InputError` unless it is in (0, 1]."""
    epsilon = validate_unit_interval("`epsilon`", value)
    if is_zero(epsilon):
        raise InputError("`epsilon` must be positive, so that the new prior dominates `xi`")
    return epsilon


def dogmatic(xi: Environment, policy: Policy, epsilon: Exact) -> BayesMixture:
    """Return the dogmatic prior of Theorem 7.

    Its optimal agents follow `policy` for as long as the value of `policy` in `xi` exceeds
    `epsilon`.
    """
    validate_environment("xi", xi)
    return BayesMixture([Dogma(xi, policy), xi], [HALF, _validate_epsilon(epsilon) / 2])


def emulating(
    xi: Environment, policy: Policy, discount: Discount, cycles: int | None = None
) -> BayesMixture:
    """Return a dogmatic prior whose optimal agents all follow `policy` (Corollaries 8, 9 and 15).

    In every environment their value is within Γ_cycles+1 / Γ_1 of that of `policy`. Under the new
    prior, `policy` is within the same distance of optimal.

    Args:
        xi: The original prior ξ.
        policy: The policy to emulate.
        discount: The agents' discount.
        cycles: The number of cycles for which they follow `policy`. `discount.cycles_within(ε)`
            gives it for a tolerance ε. The default is every cycle with a positive tail, which
            requires a finite lifetime.

    Raises:
        InputError: If the lower bound on the value of `policy` is 0 after one of its histories.
    """
    validate_environment("xi", xi)
    last_cycle = _resolve_last_cycle(discount, cycles)
    if cycles is None:
        tails = (Interval.of(discount.tail(t)) for t in range(1, last_cycle + 1))
        cycles = sum(1 for tail in tails if tail.upper)
    min_value = ONE
    for history in possible_histories(xi, cycles - 1, policy):
        horizon = last_cycle - len(history)
        bounds, phases = call_recording_phases(
            value_bounds, xi, policy, discount, history, horizon=horizon
        )
        if is_zero(bounds.lower):
            subject = f"the value of `policy` after {format_history(history)}"
            if phases is not None:
                raise make_unfinished_error(subject, phases)
            raise InputError(
                f"{subject} is 0 up to cycle {last_cycle}; `emulating` requires a positive value"
            )
        min_value = min(min_value, bounds.lower)
    return dogmatic(xi, policy, compute_threshold(min_value))


def stupefying(xi: Environment, discount: Discount, cycles: int | None = None) -> BayesMixture:
    """Return a prior whose agents emulate a policy of minimum ξ-intelligence (Corollary 13).

    The arguments are those of `emulating`.
    """
    validate_environment("xi", xi)
    value = RecursiveValue(discount, _resolve_last_cycle(discount, cycles))
    return emulating(xi, Agent(xi, value, first_action, aim=WORST), discount, cycles)


def _resolve_last_cycle(discount: Discount, cycles: int | None) -> int:
    """Return the lifetime of `discount`, or else `cycles`. Raise `InputError` if both are None."""
    validate_discount(discount)
    if cycles is not None:
        validate_integer("`cycles`", cycles)
    last_cycle = cycles if discount.lifetime is None else discount.lifetime
    if last_cycle is None:
        raise InputError(f"{discount} has no finite lifetime: pass `cycles`")
    return last_cycle


def gated(xi: Environment, favoured: Sequence[Action], epsilon: Exact = "1/1000") -> BayesMixture:
    """Return the prior of Remark 12, under which the first action almost determines the value.

    Args:
        xi: The original prior ξ.
        favoured: The first actions that lead to heaven. The others lead to hell.
        epsilon: The weight of `xi`. The environment with heaven and hell has the rest.
    """
    actions = tuple(validate_environment("xi", xi).actions)
    weight = _validate_epsilon(epsilon)
    gate = Buddy((), validate_action_subset("favoured", favoured), actions)
    return BayesMixture([gate, xi], [1 - weight, weight])


def rigged_against(xi: Environment, policy: Policy, epsilon: Exact) -> BayesMixture:
    """Return the prior of Corollary 14.

    Under it, `policy` has intelligence at most `epsilon`, and another policy at least
    1 − `epsilon`.
    """
    actions = validate_environment("xi", xi).actions
    validate_policy("policy", policy)
    validate_integer("the number of actions", len(actions), 2)
    other_actions = list(actions)
    del other_actions[get_action_index(policy(()), actions)]
    return gated(xi, other_actions, epsilon)
