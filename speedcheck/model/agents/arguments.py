"""Validation of the argument types that are specific to the agent model."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any, Never

from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Exact, Q, rational
from speedcheck.model.validation import (
    accepts_arguments,
    describe_value,
    is_uninstantiated_class,
    validate_distinct,
    validate_sequence,
    validate_unit_interval,
)

_HISTORY_DESCRIPTION = "a tuple of (action, percept) pairs, such as () or ((0, LOSS), (1, WIN))"


def reject_argument(name: str, value: object, expected_form: str) -> Never:
    """Raise an `InputError` saying that parameter `name` must be `expected_form`, not `value`."""
    raise InputError(f"`{name}` must be {expected_form}; got {describe_value(value)}")


def validate_probabilities(name: str, items: Iterable[Exact]) -> tuple[Q, ...]:
    """Return `items`, the value of parameter `name`, as rationals.

    Raises:
        InputError: Unless `items` is a sequence of numbers in [0, 1].
    """
    values = validate_sequence(f"`{name}`", items, '["1/4", "3/4"]')
    return tuple(validate_unit_interval(f"each of `{name}`", value) for value in values)


def validate_actions(actions: Iterable[Action]) -> tuple[Action, ...]:
    """Return `actions` as a tuple. Raise `InputError` unless nonempty, hashable and distinct."""
    expected_form = 'a sequence of hashable values, such as (0, 1) or ("left", "right")'
    if not isinstance(actions, Iterable):
        reject_argument("actions", actions, expected_form)
    actions = tuple(actions)
    if not all(isinstance(action, Hashable) for action in actions):
        reject_argument("actions", actions, expected_form)
    return validate_distinct("actions", actions)


def validate_action_subset(name: str, actions: Iterable[Action]) -> tuple[Action, ...]:
    """Return `actions` as a tuple, or raise `InputError` naming `name` if it is not iterable."""
    if not isinstance(actions, Iterable):
        reject_argument(name, actions, "a collection of actions, such as [1]")
    return tuple(actions)


def validate_percept(percept: Any) -> Percept:
    """Return the pair `percept` as a `Percept`, or raise `InputError` if it is invalid."""
    if not _is_pair(percept):
        reject_argument("percept", percept, 'an (observation, reward) pair, such as (0, "1/2")')
    observation, reward = percept
    return Percept(observation, validate_unit_interval("a reward", reward))


def validate_alphabet(alphabet: Iterable[tuple[Hashable, Exact]]) -> tuple[Percept, ...]:
    """Return the (observation, reward) pairs of `alphabet` as percepts.

    Raises:
        InputError: If `alphabet` is empty, or has a duplicate or an invalid pair.
    """
    pairs = validate_sequence("`alphabet`", alphabet, "(LOSS, WIN)")
    return validate_distinct("percepts", [validate_percept(pair) for pair in pairs])


def validate_history(history: Any) -> History:
    """Return `history` as a `History`, converting lists and plain (observation, reward) pairs.

    A tuple whose last cycle is well typed is returned as it is, in constant time.

    Raises:
        InputError: If `history` is not a sequence of (action, percept) pairs.
    """
    if type(history) is tuple:
        if not history:
            return history
        cycle = history[-1]
        if type(cycle) is tuple and len(cycle) == 2 and type(cycle[1]) is Percept:
            return history
    if isinstance(history, str) or not isinstance(history, Sequence):
        reject_argument("history", history, _HISTORY_DESCRIPTION)
    if not all(_is_pair(cycle) and _is_pair(cycle[1]) for cycle in history):
        reject_argument("history", history, _HISTORY_DESCRIPTION)
    return tuple(
        (action, Percept(observation, rational(reward)))
        for action, (observation, reward) in history
    )


def validate_environment(name: str, environment: Any) -> Environment:
    """Return `environment` if it is an instance that has the members of `Environment`.

    Raises:
        InputError: Otherwise. The message names the parameter `name`.
    """
    if isinstance(environment, type) or not (
        hasattr(environment, "mass")
        and hasattr(environment, "percepts")
        and hasattr(environment, "actions")
    ):
        reject_argument(
            name,
            environment,
            "an environment, with `actions`, `percepts` and `mass`, such as"
            ' Bandit(["1/4", "3/4"]), load_pomdp(path) or from_gymnasium(env)',
        )
    return environment  # type: ignore[no-any-return]


def validate_policy(name: str, policy: Any) -> Policy:
    """Return `policy` if it can be called with a history as its only argument.

    Raises:
        InputError: Otherwise. The message names the parameter `name`.
    """
    if isinstance(policy, FunctionType | MethodType | partial):
        is_policy = accepts_arguments(policy, 1)
    elif is_uninstantiated_class(policy):
        is_policy = False
    else:
        is_policy = callable(policy) and _has_unary_instances(type(policy))  # type: ignore[arg-type]
    if not is_policy:
        reject_argument(
            name,
            policy,
            "a function of the history alone, such as Always(0). For a planner, pass"
            " lambda history: planner(environment, history, horizon)",
        )
    return policy  # type: ignore[no-any-return]


@cache
def _has_unary_instances(callable_type: type) -> bool:
    """Return whether instances of `callable_type` can be called with one argument."""
    return accepts_arguments(callable_type.__call__, 2)


def _is_pair(value: object) -> bool:
    """Return whether `value` is a tuple or a list of length 2."""
    return isinstance(value, tuple | list) and len(value) == 2
