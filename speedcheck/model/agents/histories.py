"""Traversal of the tree of histories, with validation of the environment at every step."""

from collections.abc import Iterator, Sequence
from typing import Any

from speedcheck.model.agents.arguments import (
    validate_environment,
    validate_history,
    validate_policy,
)
from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Q, Term, rational
from speedcheck.model.partial_sums import call_recording_phases, make_unfinished_error
from speedcheck.model.validation import validate_integer, validate_unit_interval

_MAX_FORMATTED_CYCLES = 8


def is_concretely_true(condition: Any) -> bool:
    """Return whether `condition` is true and does not depend on a symbol."""
    return not isinstance(condition, Term) and bool(condition)


def get_action_index(action: Action, actions: Sequence[Action]) -> int:
    """Return the index of `action` in `actions`, or raise `InputError`."""
    if action not in actions:
        raise InputError(f"{action!r} is not one of the actions {tuple(actions)}")
    return actions.index(action)


def format_history(history: History) -> str:
    """Return a description of the last cycles of `history`, for an error message."""
    if not history:
        return "the empty history"
    cycles = [
        f"{action} → ({observation}, {reward})"
        for action, (observation, reward) in history[-_MAX_FORMATTED_CYCLES:]
    ]
    if len(history) > _MAX_FORMATTED_CYCLES:
        cycles.insert(0, "…")
    return f"the history {', '.join(cycles)}"


def reject_zero_partial_sum(environment: Environment, history: History) -> None:
    """Raise `InputError` if `history` has mass 0 only because FAST is unfinished."""
    mass, phases = call_recording_phases(environment.mass, history)
    if phases is not None and is_zero(mass):
        raise make_unfinished_error(f"the mass of {format_history(history)}", phases)


def evaluate_positive_mass(environment: Environment, history: History) -> Q:
    """Return ν(`history`), or raise `InputError` if it is a number outside (0, 1]."""
    mass = validate_unit_interval("a mass", environment.mass(history))
    if is_zero(mass):
        reject_zero_partial_sum(environment, history)
        raise InputError(f"{format_history(history)} has mass 0, so it cannot be conditioned on")
    return mass


def list_successors(
    environment: Environment, history: History, action: Action, mass: Q
) -> list[tuple[History, Q]]:
    """Return each extension of `history` by `action` and a possible percept, with its mass.

    Raises:
        InputError: If `action`, a percept or its mass is invalid, or the masses sum to more than
            `mass`, which is ν(`history`).
    """
    get_action_index(action, environment.actions)  # raises if it is unknown
    successors = []
    total_mass = ZERO
    for percept in environment.percepts(history, action):
        if not hasattr(percept, "reward"):
            raise InputError(
                f"`percepts` must return items such as Percept(0, Q(1, 2)), got {percept!r}"
            )
        successor = (*history, (action, percept))
        successor_mass = validate_unit_interval("a mass", environment.mass(successor))
        if not is_zero(successor_mass):
            validate_unit_interval("a reward", percept.reward)
            successors.append((successor, successor_mass))
            total_mass += successor_mass
    if is_concretely_true(total_mass > mass):
        raise InputError(
            f"not a semimeasure: {format_history(history)} has mass {mass},"
            f" but the masses after action {action!r} sum to {total_mass}"
        )
    return successors


def next_percepts(environment: Environment, history: History, action: Action) -> dict[Percept, Q]:
    """Return ν(e | h a) for each percept e that has positive probability.

    Raises:
        InputError: If `history` has mass 0, or if every percept has mass 0 only because FAST is
            unfinished.
    """
    validate_environment("environment", environment)
    history = validate_history(history)
    mass = evaluate_positive_mass(environment, history)
    successors = list_successors(environment, history, action, mass)
    if not successors:
        for percept in environment.percepts(history, action):
            reject_zero_partial_sum(environment, (*history, (action, percept)))
    return {successor[-1][1]: successor_mass / mass for successor, successor_mass in successors}


def possible_histories(
    environment: Environment, length: int, policy: Policy | None = None
) -> Iterator[History]:
    """Iterate over the histories of positive mass, shortest first.

    Args:
        environment: The environment that assigns the masses.
        length: The maximum number of cycles.
        policy: If given, restricts the histories to those in which it chose every action.
    """
    validate_environment("environment", environment)
    validate_integer("`length`", length, -1)
    if policy is not None:
        validate_policy("policy", policy)
    return _generate_histories(environment, length, policy)


def _generate_histories(
    environment: Environment, max_length: int, policy: Policy | None
) -> Iterator[History]:
    """Yield the result of `possible_histories` by breadth-first search up to `max_length`."""
    layer: list[tuple[History, Q]] = [((), rational(environment.mass(())))]
    for length in range(max_length + 1):
        if length:
            layer = [
                successor
                for history, mass in layer
                for action in (environment.actions if policy is None else [policy(history)])
                for successor in list_successors(environment, history, action, mass)
            ]
        yield from (history for history, mass in layer if not is_zero(mass))
