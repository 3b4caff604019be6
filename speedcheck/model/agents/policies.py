"""Policies: constant, tabular, and optimal for a belief."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from speedcheck.model.agents.arguments import (
    reject_argument,
    validate_actions,
    validate_alphabet,
    validate_environment,
    validate_history,
    validate_policy,
)
from speedcheck.model.agents.caches import BoundedCache
from speedcheck.model.agents.environments import BINARY_ACTIONS, LOSS, WIN
from speedcheck.model.agents.histories import reject_zero_partial_sum
from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.agents.values import BEST, Aim, Horizon, IterativeValue, Value, validate_aim
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.partial_sums import call_recording_phases, notify_partial_sum
from speedcheck.model.validation import validate_integer

_MAX_CACHED_CYCLES = 4_000_000  # the total length of the histories whose actions an `Agent` caches


@dataclass(frozen=True)
class Always:
    """The policy that takes `action` after every history."""

    action: Action

    def __call__(self, history: History) -> Action:
        """Return `action`."""
        return self.action


@dataclass(frozen=True)
class TablePolicy:
    """A policy that looks up its action by the sequence of observations.

    A key omits the earlier actions, because the policy and the observations determine them.

    >>> TablePolicy({"": 1, "1 0": 1}, default=0)(((1, WIN), (0, LOSS)))
    1

    Args:
        choices: The action for each sequence of observations, written with spaces between them.
        default: The action for a sequence that is not in `choices`.
    """

    choices: Mapping[str, Action]
    default: Action = 0

    def __post_init__(self) -> None:
        if not isinstance(self.choices, Mapping) or not all(
            isinstance(key, str) for key in self.choices
        ):
            reject_argument(
                "choices", self.choices, 'a mapping with string keys, such as {"": 1, "1 0": 1}'
            )
        object.__setattr__(self, "choices", frozendict(self.choices))

    def __repr__(self) -> str:
        return f"TablePolicy(choices={dict(self.choices)!r}, default={self.default!r})"

    def __call__(self, history: History) -> Action:
        """Return the action in `choices` for the observations of `history`, or else `default`."""
        history = validate_history(history)
        if len(history) > self._max_history_length:
            return self.default
        return self.choices.get(format_observation_key(history), self.default)

    @cached_property
    def _max_history_length(self) -> int:
        """An upper bound on the number of observations in a key of `choices`."""
        return max((key.count(" ") + 1 for key in self.choices), default=0)


def format_observation_key(history: History) -> str:
    """Return the key under which a `TablePolicy` looks up `history`."""
    return " ".join([str(percept.observation) for _, percept in history])


def list_observation_keys(cycles: int, alphabet: Sequence[Percept] = (LOSS, WIN)) -> list[str]:
    """Return the `TablePolicy` keys of the histories shorter than `cycles`, shortest first."""
    observations = dict.fromkeys(str(percept.observation) for percept in alphabet)
    return [
        " ".join(sequence)
        for length in range(cycles)
        for sequence in product(observations, repeat=length)
    ]


def all_policies(
    cycles: int,
    actions: Sequence[Action] = BINARY_ACTIONS,
    alphabet: Sequence[Percept] = (LOSS, WIN),
) -> Iterator[TablePolicy]:
    """Iterate over every `TablePolicy` for the first `cycles` cycles.

    There are 128 for three cycles with two actions and two observations.

    Args:
        cycles: The number of cycles in which the policies differ.
        actions: The available actions. The first is the default in later cycles.
        alphabet: The percepts whose observations the policies distinguish.
    """
    actions = validate_actions(actions)
    keys = list_observation_keys(validate_integer("`cycles`", cycles), validate_alphabet(alphabet))
    return (
        TablePolicy(dict(zip(keys, choices, strict=True)), actions[0])
        for choices in product(actions, repeat=len(keys))
    )


def first_action(actions: Sequence[Action]) -> Action:
    """Return the first of the tied `actions`, which are in the environment's order."""
    return actions[0]


@dataclass(frozen=True)
class Agent:
    """AIξ: the policy that is optimal for a belief.

    Args:
        belief: The environment ξ that the agent plans in.
        value: The value function to optimise, such as `TotalValue(Ahead(2))`.
        ties: Selects one of the optimal actions: `first_action`, `min` or `max`, for example.
        lost: The policy for a history that has mass 0 in `belief`. By default that is an error.
            A mass that is 0 only because FAST is unfinished is always an error.
        aim: `BEST` to maximise the value, or `WORST` to minimise it.
    """

    belief: Environment
    value: Value
    ties: Callable[[Sequence[Any]], Action]
    lost: Policy | None = None
    aim: Aim = BEST

    def __post_init__(self) -> None:
        validate_environment("belief", self.belief)
        example = "as in Agent(environment, TotalValue(Ahead(2)), min)"
        if not isinstance(self.value, Value):
            reject_argument("value", self.value, f"a value function, {example}")
        if not callable(self.ties):
            reject_argument("ties", self.ties, f"a function that selects an action, {example}")
        if self.lost is not None:
            validate_policy("lost", self.lost)
        validate_aim(self.aim)

    def __call__(self, history: History) -> Action:
        """Return the optimal action after `history` that `ties` selects.

        If `history` has mass 0 and `lost` is set, the action is that of `lost`.

        Raises:
            InputError: As `Value.optimal_actions` does, or if `ties` returns another action.
        """
        history = validate_history(history)
        cache_entry = self._action_cache.get(history)
        if cache_entry is None:
            action, phases = call_recording_phases(self._select_action, history)
            self._action_cache.store_entry(history, (action, phases), len(history) + 1)
        else:
            action, phases = cache_entry
            if phases is not None:
                notify_partial_sum(phases)
        return action

    def _select_action(self, history: History) -> Action:
        """Return the action after `history`, without the cache."""
        if self.lost is not None and is_zero(self.belief.mass(history)):
            reject_zero_partial_sum(self.belief, history)
            return self.lost(history)
        optimal_actions = self.value.optimal_actions(self.belief, history, self.aim)
        action = self.ties(optimal_actions)
        if action not in optimal_actions:
            raise InputError(f"`ties` must return one of {optimal_actions}, got {action!r}")
        return action

    @cached_property
    def _action_cache(self) -> BoundedCache[History, tuple[Action, int | None]]:
        """Each history's action, with the phase count of a partial sum that it depends on."""
        return BoundedCache(_MAX_CACHED_CYCLES)


def speed_agent(
    mixture: Environment, last: Horizon, ties: Callable[[Sequence[Any]], Action]
) -> Agent:
    """Return the agent of Filan's chapter 6, which maximises `IterativeValue`.

    Args:
        mixture: The belief, usually a `SpeedMixture`.
        last: The lifetime m, or a moving horizon m_k such as `Ahead(2)`.
        ties: Selects one of the optimal actions.
    """
    first_cycle = None if callable(last) else 1
    return Agent(mixture, IterativeValue(last, first_cycle), ties)
