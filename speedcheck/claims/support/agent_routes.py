"""Symbolic and generated arguments for the claims about agents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from hypothesis import strategies as st

from speedcheck.checking import Bool, Case, Generate, Real, SymbolicObject
from speedcheck.checking.strategies import agents as strategies
from speedcheck.model import Q, agents, select
from speedcheck.model.agents.environments import BINARY_ACTIONS
from speedcheck.model.agents.policies import format_observation_key, list_observation_keys
from speedcheck.model.exact import ONE

_STANDARD_CASE_COUNT = 50


def make_symbolic_probability() -> SymbolicObject:
    """Return a real symbol that is constrained to (0, 1]."""
    return SymbolicObject(lambda x: x, [Real()], lambda x: [x > 0, x <= 1])


def make_symbolic_reward() -> SymbolicObject:
    """Return a reward in (0, 1] that is hashable, so that a history with it can be a cache key."""
    return SymbolicObject(lambda r: r, [Real(key=True)], lambda r: [r > 0, r <= 1])


def make_symbolic_weights(weight_count: int) -> SymbolicObject:
    """Return `weight_count` positive symbolic weights that sum to at most 1."""
    return SymbolicObject(
        lambda *weights: weights,
        [Real()] * weight_count,
        lambda *weights: [*(weight > 0 for weight in weights), sum(weights) <= 1],
    )


def make_symbolic_discount(lifetime: int) -> SymbolicObject:
    """Return a discount with `lifetime` nonnegative symbolic weights, of which the last is
    positive.
    """
    return SymbolicObject(
        agents.Finite,
        [[Real()] * lifetime],
        lambda weights: [*(weight >= 0 for weight in weights), weights[-1] > 0],
    )


def make_symbolic_policy(cycle_count: int) -> SymbolicObject:
    """Return a binary policy for `cycle_count` cycles, with a Boolean for each percept string."""

    def build_policy(choices: dict[str, bool]) -> agents.TablePolicy:
        return agents.TablePolicy({key: select(choice, 1, 0) for key, choice in choices.items()})

    return SymbolicObject(
        build_policy, (dict.fromkeys(list_observation_keys(cycle_count), Bool()),)
    )


def _make_symbolic_masses(
    depth: int, is_measure: bool, symbolic_root_mass: Q | SymbolicObject
) -> SymbolicObject:
    """Return a symbolic mass for each binary history of up to `depth` cycles, constrained to form a
    semimeasure, or a measure if `is_measure`. The empty history has `symbolic_root_mass`.
    """
    cycles = [f"{action}:{percept}" for action, percept in product(BINARY_ACTIONS, repeat=2)]
    keys: list[str] = []
    for length in range(1, depth + 1):
        keys += map(" ".join, product(cycles, repeat=length))

    def build_masses(root_mass: Q, other_masses: dict[str, Q]) -> dict[str, Q]:
        return {"": root_mass} | other_masses

    def list_constraints(root_mass: Q, other_masses: dict[str, Q]) -> list[Any]:
        """Return the constraints that `other_masses` are nonnegative, and that an action's
        successors sum to their parent's mass if `is_measure`, and otherwise to at most that.
        """
        masses = build_masses(root_mass, other_masses)
        constraints = [mass >= 0 for mass in other_masses.values()]
        for loss_key, win_key in zip(keys[::2], keys[1::2], strict=True):
            child_mass = masses[loss_key] + masses[win_key]
            parent_mass = masses[loss_key.rpartition(" ")[0]]
            constraints.append(
                child_mass == parent_mass if is_measure else child_mass <= parent_mass
            )
        return constraints

    return SymbolicObject(
        build_masses, [symbolic_root_mass, dict.fromkeys(keys, Real())], list_constraints
    )


def _build_environment(masses: dict[str, Q], reward: Q) -> agents.TableEnvironment:
    """Return the environment with `masses` whose two percepts have the rewards 0 and `reward`."""
    return agents.TableEnvironment(masses, alphabet=[agents.LOSS, (1, reward)])


def make_symbolic_environment(
    depth: int,
    *,
    is_measure: bool = False,
    reward: Q | SymbolicObject = ONE,
    root_mass: Q | SymbolicObject = ONE,
) -> SymbolicObject:
    """Return a table environment of two actions and two percepts, with symbolic masses.

    Args:
        depth: The number of cycles in the table.
        is_measure: Whether no mass is lost before `depth`.
        reward: The reward of the second percept. The first has reward 0.
        root_mass: The mass of the empty history.
    """
    return SymbolicObject(
        _build_environment, (_make_symbolic_masses(depth, is_measure, root_mass), reward)
    )


def make_symbolic_mixture(
    depth: int,
    weights: Sequence[Q] | SymbolicObject,
    *,
    is_measure: bool = False,
    reward: Q | SymbolicObject = ONE,
) -> SymbolicObject:
    """Return a mixture with one `make_symbolic_environment(depth)` for each of `weights`.
    `is_measure` and `reward` apply to every member.
    """

    def build_mixture(
        tables: list[dict[str, Q]], weights: Sequence[Q], reward: Q
    ) -> agents.BayesMixture:
        return agents.BayesMixture([_build_environment(table, reward) for table in tables], weights)

    member_count = len(weights.parts if isinstance(weights, SymbolicObject) else weights)
    tables = [_make_symbolic_masses(depth, is_measure, ONE)] * member_count
    return SymbolicObject(build_mixture, (tables, weights, reward))


class CaseShape(NamedTuple):
    """The sizes that the arguments of one generated case share."""

    lifetime: int
    actions: Sequence[agents.Action]
    alphabet: Sequence[agents.Percept]


def make_generate_route(
    scope: str, *, max_actions: int = 2, vary_rewards: bool = False, **arguments: Any
) -> Generate:
    """Return a route whose cases have a lifetime of 1 to 3, or up to 2 with over two actions.

    Args:
        scope: What is generated, in words.
        max_actions: The maximum number of actions.
        vary_rewards: Whether the second percept's reward may be below 1.
        **arguments: Constants, strategies, or functions that take the fields of a `CaseShape` and
            return a strategy, such as `strategies.environments`.
    """
    factories = {name: argument for name, argument in arguments.items() if callable(argument)}
    other_arguments = {
        name: argument for name, argument in arguments.items() if name not in factories
    }

    @cache
    def make_strategies(shape: CaseShape) -> dict[str, st.SearchStrategy[Any]]:
        return {name: factory(*shape) for name, factory in factories.items()}

    @st.composite
    def generate_cases(draw: st.DrawFn) -> Case:
        """Draw a `CaseShape`, and then a value of that shape for each argument in `factories`."""
        action_count = draw(st.integers(2, max_actions))
        alphabet = draw(strategies.alphabets()) if vary_rewards else (agents.LOSS, agents.WIN)
        max_lifetime = 3 if action_count == 2 else 2
        lifetime = draw(st.integers(1, max_lifetime))
        shape = CaseShape(lifetime, tuple(range(action_count)), alphabet)
        return {name: draw(strategy) for name, strategy in make_strategies(shape).items()}

    route = Generate(f"{scope}, for lifetimes up to 3", generate_cases(), **other_arguments)
    return route.examples(_STANDARD_CASE_COUNT)


def generate_discounts(lifetime: int, *_: object) -> st.SearchStrategy[agents.Finite]:
    """Generate discounts of `lifetime` cycles. The other fields of the `CaseShape` are ignored."""
    return strategies.discounts(lifetime)


def generate_cycles(lifetime: int, *_: object) -> st.SearchStrategy[int]:
    """Generate integers from 1 to `lifetime`. The other fields of the `CaseShape` are ignored."""
    return st.integers(1, lifetime)


@dataclass(frozen=True)
class SplicedPolicy:
    """A policy that follows `first_policy` for `cycle_count` cycles, and then `second_policy`."""

    first_policy: agents.Policy
    cycle_count: int
    second_policy: agents.Policy

    def __call__(self, history: agents.History) -> agents.Action:
        policy = self.first_policy if len(history) < self.cycle_count else self.second_policy
        return policy(history)


def enumerate_optimal_policies(
    environment: agents.Environment, value: agents.Value
) -> Iterator[agents.TablePolicy]:
    """Yield every policy on binary percepts that maximises `value` in `environment`.

    That covers each way to break ties, and each action at a history of mass 0.
    """

    def enumerate_tables(history: agents.History) -> Iterator[dict[str, agents.Action]]:
        """Yield each optimal table of actions for `history` and its extensions."""
        if len(history) == value.last_cycle(1):
            yield {}
            return
        key = format_observation_key(history)
        is_possible = environment.mass(history) > 0
        actions = (
            value.optimal_actions(environment, history) if is_possible else environment.actions
        )
        for action in actions:
            loss_tables = enumerate_tables((*history, (action, agents.LOSS)))
            win_tables = enumerate_tables((*history, (action, agents.WIN)))
            for loss_table, win_table in product(loss_tables, win_tables):
                yield {key: action} | loss_table | win_table

    return map(agents.TablePolicy, enumerate_tables(()))
