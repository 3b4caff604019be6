"""Samplers that turn a POMDP, or any environment of the model, into a stream of percept indices."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, override

import numpy as np

from speedcheck.engine.online.protocol import Encoding
from speedcheck.model.agents import LOSS, Action, Environment, Percept
from speedcheck.model.agents.rollouts import Rollout
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Q
from speedcheck.model.pomdp import POMDP, Payoff, Row, pair_with_payoffs

MAX_PERCEPT_COUNT = 1 << 16
MAX_ABSOLUTE_PAYOFF = 10**100
#: The lengths of the random episodes that collect the percepts of an environment with no alphabet.
PROBE_EPISODE_LENGTHS = (250,) * 2 + (8,) * 50

#: An observation and the payoff that came with it, in the environment's units.
type PayoffPercept = tuple[Hashable, Q]


class EnvironmentSampler(ABC):
    """An environment with indexed actions and percepts. It is immutable, so runs may share it.

    Attributes:
        actions: The actions, by index.
        percepts: The pairs of an observation and a payoff, by index, worst payoff first.
        payoffs: The payoff of each percept as a float, in the environment's units.
        rewards: The payoffs mapped linearly onto [0, 1], where 1 is the best.
        is_cost: Whether a lower payoff is better.

    Raises:
        InputError: If there are no percepts or too many, or a payoff is too large.
    """

    def __init__(
        self, actions: Iterable[Action], percepts: Iterable[PayoffPercept], *, is_cost: bool = False
    ) -> None:
        """Index the distinct `percepts`, worst payoff first, and normalise payoffs to rewards.

        Raise `InputError` if there are no percepts or too many, or a payoff is too large.
        """
        distinct_percepts: dict[PayoffPercept, None] = {}
        for percept in percepts:
            distinct_percepts[percept] = None
            if len(distinct_percepts) > MAX_PERCEPT_COUNT:
                raise InputError(
                    f"a learner is limited to {MAX_PERCEPT_COUNT:,} distinct pairs of an"
                    " observation and a reward, and this environment has more"
                )
            _, payoff = percept
            if abs(payoff) > MAX_ABSOLUTE_PAYOFF:
                raise InputError("the absolute value of a payoff is limited to 1e100")
        if not distinct_percepts:
            raise InputError("the environment has no percept: it ends before the first cycle")
        self.actions = tuple(actions)
        self.is_cost = is_cost
        sign = -1 if is_cost else 1
        self.percepts = sorted(
            distinct_percepts, key=lambda percept: (sign * percept[1], str(percept[0]))
        )
        self.payoffs = np.array([float(payoff) for _, payoff in self.percepts])
        worst_payoff = self.percepts[0][1]
        payoff_range = (self.percepts[-1][1] - worst_payoff) or 1
        self.rewards = [
            float((payoff - worst_payoff) / payoff_range) for _, payoff in self.percepts
        ]
        self.encoding = Encoding(len(self.actions), len(self.percepts))
        self._percept_indices = {percept: index for index, percept in enumerate(self.percepts)}

    @abstractmethod
    def sample_start(self, rng: np.random.Generator) -> Any:
        """Return the state before the first cycle, sampled with `rng`."""

    @abstractmethod
    def sample_step(
        self, state: Any, action: int, rng: np.random.Generator
    ) -> tuple[Any, int | None]:
        """Sample one cycle after `action` in `state`; return the next state and the percept index.

        The index is None if the environment ends.
        """


class POMDPSampler(EnvironmentSampler):
    """Samples the hidden state of `pomdp`, and reports the sampled payoff, not its mean.

    If `is_episodic`, the start state is drawn again on entering a terminal state, which is
    absorbing with payoff 0. It is always drawn again after `pomdp.max_cycles` cycles of an episode.
    """

    def __init__(self, pomdp: POMDP, *, is_episodic: bool = False) -> None:
        """Index the reachable percepts of `pomdp`; find its terminal states if `is_episodic`."""
        self.pomdp = pomdp
        self._terminal_states = set(_find_terminal_states(pomdp)) if is_episodic else set()
        super().__init__(pomdp.actions, self._generate_percepts(), is_cost=pomdp.costs)

    @override
    def sample_start(self, rng: np.random.Generator) -> tuple[int, int]:
        """Return a hidden state sampled with `rng`, and 0 for the cycle count of the episode."""
        hidden_state, _ = self.pomdp.start[_sample_position(self.pomdp.start, rng)]
        return hidden_state, 0

    @override
    def sample_step(
        self, state: tuple[int, int], action: int, rng: np.random.Generator
    ) -> tuple[tuple[int, int], int]:
        """Return the next `state` and the percept index after `action`, sampled with `rng`.

        A `state` is a hidden state and the cycle count of the episode. It restarts when one ends.
        """
        hidden_state, cycle_count = state
        pomdp = self.pomdp
        successor, payoff = _sample_entry(
            pomdp.transitions[action][hidden_state], pomdp.payoffs[action][hidden_state], rng
        )
        observation, payoff = _sample_entry(pomdp.emissions[action][successor], payoff, rng)
        percept = self._percept_indices[pomdp.observations[observation], payoff]
        if successor in self._terminal_states or cycle_count + 1 == pomdp.max_cycles:
            return self.sample_start(rng), percept
        return (successor, cycle_count + 1), percept

    def generate_outcomes(self, state: int, action: int) -> Iterator[tuple[float, int, int]]:
        """Yield (probability, next state, percept index) for each outcome of `action` in `state`.

        A terminal state is replaced by the start distribution. `max_cycles` is ignored.
        """
        pomdp = self.pomdp
        transitions = pair_with_payoffs(
            pomdp.transitions[action][state], pomdp.payoffs[action][state]
        )
        for (successor, probability), payoff in transitions:
            next_states = pomdp.start if successor in self._terminal_states else ((successor, 1),)
            for percept, emission_probability in self._generate_emissions(
                action, successor, payoff
            ):
                for next_state, next_state_probability in next_states:
                    joint_probability = float(
                        probability * emission_probability * next_state_probability
                    )
                    yield joint_probability, next_state, self._percept_indices[percept]

    def _generate_emissions(
        self, action: int, state: int, payoff: Any
    ) -> Iterator[tuple[PayoffPercept, Q]]:
        """Yield each percept and its probability, when `action` leads to `state`.

        `payoff` is the payoff of that transition: one number, or one for each observation.
        """
        row = self.pomdp.emissions[action][state]
        for (observation, probability), value in pair_with_payoffs(row, payoff):
            yield (self.pomdp.observations[observation], value), probability  # type: ignore[misc]

    def _generate_percepts(self) -> Iterator[PayoffPercept]:
        """Yield the percepts of the reachable states. A shared row is visited only once."""
        pomdp = self.pomdp
        states = [state for state, _ in pomdp.start]
        known_states = {*states, *self._terminal_states}
        visited_transitions = set()
        visited_emissions = set()
        for state in states:  # The loop also visits the states that it appends.
            for action in range(len(pomdp.actions)):
                row = pomdp.transitions[action][state]
                payoffs = pomdp.payoffs[action][state]
                transition_key = (action, id(row), _get_payoff_key(payoffs))
                if transition_key in visited_transitions:
                    continue
                visited_transitions.add(transition_key)
                for (successor, _), payoff in pair_with_payoffs(row, payoffs):
                    if successor not in known_states:
                        known_states.add(successor)
                        states.append(successor)
                    emission_key = (id(pomdp.emissions[action][successor]), _get_payoff_key(payoff))
                    if emission_key not in visited_emissions:
                        visited_emissions.add(emission_key)
                        for percept, _ in self._generate_emissions(action, successor, payoff):
                            yield percept


class HistorySampler(EnvironmentSampler):
    """Samples any `environment` of the model, whose state is the history.

    The percepts are `environment.alphabet` if it exists, and otherwise those that are possible in
    some random episodes. `needs_hell_percept` ensures a percept with reward 0, for a dogma.
    """

    def __init__(self, environment: Environment, *, needs_hell_percept: bool = False) -> None:
        """Index the percepts of `environment`, from its `alphabet` or else from random episodes.

        If `needs_hell_percept` and no percept has reward 0, the percept (0, 0) is added.
        """
        self.environment = environment
        percepts = list(getattr(environment, "alphabet", None) or self._probe_percepts())
        if needs_hell_percept and all(reward > 0 for _, reward in percepts):
            percepts.append(LOSS)
        super().__init__(
            environment.actions, ((observation, Q(reward)) for observation, reward in percepts)
        )

    @override
    def sample_start(self, rng: np.random.Generator) -> Rollout:
        """Return a rollout with an empty history. `rng` is unused."""
        return Rollout(self.environment)

    @override
    def sample_step(
        self, state: Rollout, action: int, rng: np.random.Generator
    ) -> tuple[Rollout, int | None]:
        """Advance the rollout `state` by `action`; return it, and the percept index or None.

        None means that the environment ends. Raise `InputError` for a percept outside `percepts`.
        """
        percept = _advance_rollout(state, self.actions[action], rng)
        if percept is None:
            return state, None
        if percept not in self._percept_indices:
            raise InputError(
                f"cycle {len(state.cycles):,} returned the unexpected percept ({percept[0]!r},"
                f" {percept[1]}). List every (observation, reward) pair in the environment's"
                " attribute `alphabet`"
            )
        return state, self._percept_indices[percept]

    def _probe_percepts(self) -> Iterator[Percept]:
        """Yield the percepts that any action may return along some random episodes."""
        rng = np.random.default_rng(0)
        actions = self.environment.actions
        for length in PROBE_EPISODE_LENGTHS:
            rollout = Rollout(self.environment)
            for _ in range(length):
                for action in actions:
                    yield from rollout.predict_percepts(action)
                if _advance_rollout(rollout, actions[int(rng.integers(len(actions)))], rng) is None:
                    break


def _advance_rollout(rollout: Rollout, action: Action, rng: np.random.Generator) -> Percept | None:
    """Sample the percept after `action`, append the cycle to `rollout`, and return the percept.

    Return None, with `rollout` unchanged, if the environment ends.
    """
    remaining_mass = Q(rng.random())
    for percept, probability in rollout.predict_percepts(action).items():
        remaining_mass -= probability
        if remaining_mass < 0:
            rollout.complete_cycle(action, percept)
            return percept
    return None


def _sample_position(row: Row, rng: np.random.Generator) -> int:
    """Return a position in `row`, sampled with the row's probabilities."""
    last_position = len(row) - 1
    if last_position:
        remaining_mass = rng.random()
        for position in range(last_position):
            remaining_mass -= float(row[position][1])
            if remaining_mass < 0:
                return position
    return last_position


def _sample_entry(row: Row, payoff: Payoff, rng: np.random.Generator) -> tuple[int, Any]:
    """Sample an entry of `row`; return its index and its payoff.

    `payoff` is one payoff for the whole row, or a tuple with the payoff of each entry.
    """
    position = _sample_position(row, rng)
    return row[position][0], payoff[position] if isinstance(payoff, tuple) else payoff


def _get_payoff_key(payoff: Payoff) -> Hashable:
    """Return a key that identifies `payoff` without hashing a large table."""
    return ("table", id(payoff)) if isinstance(payoff, tuple) else payoff


def _is_zero_payoff(payoff: Payoff) -> bool:
    """Return whether every number in `payoff` is 0."""
    return all(map(_is_zero_payoff, payoff)) if isinstance(payoff, tuple) else payoff == 0


def _find_terminal_states(pomdp: POMDP) -> Iterator[int]:
    """Yield the states of `pomdp` that are absorbing, with payoff 0, under every action."""
    for state in range(pomdp.states):
        if all(
            transitions[state] == ((state, ONE),) and _is_zero_payoff(payoffs[state])
            for transitions, payoffs in zip(pomdp.transitions, pomdp.payoffs, strict=True)
        ):
            yield state
