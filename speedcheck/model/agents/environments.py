"""Environments defined by a table of masses or by the distribution of the next percept."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, override

from speedcheck.model.agents.arguments import (
    reject_argument,
    validate_action_subset,
    validate_actions,
    validate_alphabet,
    validate_history,
    validate_percept,
    validate_probabilities,
)
from speedcheck.model.agents.caches import PrefixStateCache
from speedcheck.model.agents.histories import get_action_index, is_concretely_true
from speedcheck.model.agents.protocols import Action, History, Percept
from speedcheck.model.agents.representation import format_constructor_call
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Exact, Q
from speedcheck.model.validation import accepts_arguments, validate_sequence, validate_unit_interval

LOSS = Percept(0, ZERO)
"""The percept with observation 0 and reward 0."""

WIN = Percept(1, ONE)
"""The percept with observation 1 and reward 1."""

BINARY_ACTIONS = (0, 1)


@dataclass(frozen=True)
class TableEnvironment:
    """An environment defined by a table of masses. A history that is not listed has mass 0.

    >>> environment = TableEnvironment({"0:0": 1, "1:1": "1/2"})
    >>> print(environment.mass(((1, WIN),)), environment.mass(((1, LOSS),)))
    1/2 0

    Args:
        masses: The mass of each history. A key gives each cycle as the indices of its action and
            its percept: "1:0 0:1" is action 1 and percept 0, then action 0 and percept 1. The
            empty history "" has mass 1 by default.
        actions: The available actions.
        alphabet: The percepts, as (observation, reward) pairs.

    Raises:
        InputError: If a key is malformed, or `masses` is not a semimeasure.
    """

    masses: Mapping[str, Q]
    actions: tuple[Action, ...]
    alphabet: tuple[Percept, ...]

    def __init__(
        self,
        masses: Mapping[str, Exact],
        actions: Sequence[Action] = BINARY_ACTIONS,
        alphabet: Iterable[tuple[Hashable, Exact]] = (LOSS, WIN),
    ) -> None:
        if not isinstance(masses, Mapping):
            reject_argument("masses", masses, 'a mapping, such as {"0:1": "1/2"}')
        table = {
            key: validate_unit_interval(f"the mass of {key!r}", mass)
            for key, mass in masses.items()
        }
        object.__setattr__(self, "masses", frozendict({"": ONE} | table))
        object.__setattr__(self, "actions", validate_actions(actions))
        object.__setattr__(self, "alphabet", validate_alphabet(alphabet))
        self._validate_table()

    __repr__ = format_constructor_call

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return `alphabet`, whatever the history."""
        return self.alphabet

    def mass(self, history: History) -> Q:
        """Return the table's entry for `history`, or 0."""
        history = validate_history(history)
        try:
            cycle_keys = [
                f"{self.actions.index(action)}:{self.alphabet.index(percept)}"
                for action, percept in history
            ]
        except ValueError:
            return ZERO
        return self.masses.get(" ".join(cycle_keys), ZERO)

    def _validate_table(self) -> None:
        """Raise `InputError` unless `masses` has well-formed keys and is a semimeasure."""
        cycle_keys = {
            f"{action_index}:{percept_index}"
            for action_index in range(len(self.actions))
            for percept_index in range(len(self.alphabet))
        }
        successor_totals: defaultdict[str, Q] = defaultdict(Q)
        for key, mass in self.masses.items():
            if key == "":
                continue
            if not (isinstance(key, str) and cycle_keys.issuperset(key.split(" "))):
                raise InputError(f"{key!r} is not a history of this table, such as '0:0 0:0'")
            successor_totals[key.rpartition(":")[0]] += mass
        for key_prefix, total_mass in successor_totals.items():
            parent_key, _, action_index = key_prefix.rpartition(" ")
            parent_mass = self.masses.get(parent_key, ZERO)
            if is_concretely_true(total_mass > parent_mass):
                raise InputError(
                    f"not a semimeasure: {parent_key!r} has mass {parent_mass},"
                    f" but the masses after action {action_index} sum to {total_mass}"
                )


class Stepwise(ABC):
    """The base class of environments defined by the conditional probability of each percept.

    A subclass provides `actions` and `chances`. The mass of a history is the product of the
    probabilities of its percepts.
    """

    actions: tuple[Action, ...]
    _may_evaluate_priors: ClassVar[bool] = True

    @abstractmethod
    def chances(self, history: History, action: Action) -> Mapping[Percept, Q]:
        """Return ν(e | h a) for each percept e that may follow. `history` has positive mass."""

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return the keys of `chances`, or an empty tuple if `history` has mass 0."""
        history = validate_history(history)
        if is_zero(self.mass(history)):
            return ()
        return tuple(self.chances(history, action))

    def mass(self, history: History) -> Q:
        """Return the product of the probabilities of the percepts in `history`."""
        return self._mass_cache.get_state(validate_history(history))

    def _extend_mass(self, mass: Q, history: History, index: int) -> Q:
        """Return the mass of `history[: index + 1]`, given the `mass` of `history[:index]`."""
        if is_zero(mass):
            return ZERO
        action, percept = history[index]
        return mass * self.chances(history[:index], action).get(percept, ZERO)

    @cached_property
    def _mass_cache(self) -> PrefixStateCache[Q]:
        """The masses of the prefixes of the previous history."""
        return PrefixStateCache(
            ONE, self._extend_mass, tracks_partial_sums=self._may_evaluate_priors
        )


@dataclass(frozen=True)
class Responding(Stepwise):
    """An environment defined by a function that returns the distribution of the next percept.

    >>> environment = Responding((0, 1), lambda history, action: {WIN: Q(1, len(history) + 2)})
    >>> print(environment.mass(((0, WIN), (1, WIN))))
    1/6

    Args:
        actions: The available actions.
        respond: Maps a history and an action to `{(observation, reward): probability}`.
    """

    actions: tuple[Action, ...]
    respond: Callable[[History, Action], Mapping[Percept, Exact]]

    def __post_init__(self) -> None:
        if not accepts_arguments(self.respond, 2):
            reject_argument(
                "respond",
                self.respond,
                "a function, as in Responding((0, 1), lambda history, action: {WIN: 1})",
            )
        object.__setattr__(self, "actions", validate_actions(self.actions))

    @override
    def chances(self, history: History, action: Action) -> Mapping[Percept, Q]:
        """Return the validated result of `respond(history, action)`."""
        response = self.respond(history, action)
        if not isinstance(response, Mapping):
            reject_argument("respond(history, action)", response, 'a mapping, such as {WIN: "1/2"}')
        if not response:
            return {}
        probabilities = [
            validate_unit_interval("a probability", probability)
            for probability in response.values()
        ]
        return dict(zip(validate_alphabet(list(response)), probabilities, strict=True))


@dataclass(frozen=True)
class _MultiArmedEnvironment(Stepwise):
    """An environment with one parameter in `arms` for each of its `actions`."""

    arms: tuple[Q, ...]
    actions: tuple[Action, ...]
    _may_evaluate_priors: ClassVar[bool] = False

    def __init__(self, arms: Iterable[Exact], actions: Sequence[Action] | None = None) -> None:
        object.__setattr__(self, "arms", validate_probabilities("arms", arms))
        if actions is None:
            actions = range(len(self.arms))
        object.__setattr__(self, "actions", validate_actions(actions))
        if len(self.actions) != len(self.arms):
            raise InputError(
                f"`actions` must have one item for each of the {len(self.arms)} arms,"
                f" got {len(self.actions)}"
            )

    __repr__ = format_constructor_call


class Bandit(_MultiArmedEnvironment):
    """A Bernoulli bandit, whose percept is `WIN` or `LOSS`.

    Args:
        arms: The probability of `WIN` for each action.
        actions: The names of the arms. The default is 0, 1, ….
    """

    @override
    def chances(self, history: History, action: Action) -> Mapping[Percept, Q]:
        """Return the probabilities of `LOSS` and `WIN` for the arm `action`."""
        return self._distributions[get_action_index(action, self.actions)]

    @cached_property
    def _distributions(self) -> list[Mapping[Percept, Q]]:
        """The result of `chances` for each arm."""
        return [frozendict({LOSS: 1 - probability, WIN: probability}) for probability in self.arms]


class Payouts(_MultiArmedEnvironment):
    """A deterministic bandit. The observation is 1 if the reward is 1, and otherwise 0.

    Args:
        arms: The reward for each action.
        actions: The names of the arms. The default is 0, 1, ….
    """

    @override
    def chances(self, history: History, action: Action) -> Mapping[Percept, Q]:
        """Return the one percept of the arm `action`, with probability 1."""
        reward = self.arms[get_action_index(action, self.actions)]
        return {Percept(int(reward), reward): ONE}


@dataclass(frozen=True)
class Buddy(Stepwise):
    """A buddy environment, from the proof of Leike and Hutter's Theorem 18.

    Args:
        script: The percepts of the first cycles, which do not depend on the actions.
        favoured: The actions that lead to heaven (`WIN` for ever) in the cycle after `script`.
            Any other action in that cycle leads to hell (`LOSS` for ever).
        actions: The available actions.
    """

    script: tuple[Percept, ...]
    favoured: tuple[Action, ...]
    actions: tuple[Action, ...] = BINARY_ACTIONS
    _may_evaluate_priors: ClassVar[bool] = False

    def __post_init__(self) -> None:
        script = validate_sequence("`script`", self.script, "(WIN, LOSS)")
        object.__setattr__(self, "script", tuple(map(validate_percept, script)))
        object.__setattr__(self, "favoured", validate_action_subset("favoured", self.favoured))
        object.__setattr__(self, "actions", validate_actions(self.actions))
        for action in self.favoured:
            get_action_index(action, self.actions)  # raises if it is unknown

    __repr__ = format_constructor_call

    @override
    def chances(self, history: History, action: Action) -> Mapping[Percept, Q]:
        """Return the one percept that follows `history` and `action`, with probability 1."""
        script_length = len(self.script)
        if len(history) < script_length:
            return {self.script[len(history)]: ONE}
        deciding_action = action if len(history) == script_length else history[script_length][0]
        return {WIN if deciding_action in self.favoured else LOSS: ONE}
