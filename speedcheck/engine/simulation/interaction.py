"""The loop between one agent and its environment, advanced in slices of time."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.simulation.agent import LearningAgent
from speedcheck.engine.simulation.results import count_final_cycles
from speedcheck.engine.simulation.samplers import EnvironmentSampler


@dataclass
class Interaction:
    """The whole state of a run, which can be pickled and resumed on any worker.

    Attributes:
        run_index: The position of the run among all runs of the simulation.
        cycle_count: The length of the run.
        exploration: The probability of a uniformly random action in the first cycle. It falls
            linearly, and is 0 throughout the last quarter of the run.
        rng: The source of the environment's samples and of exploration.
        slice_seconds: The wall time after which `advance_interaction` returns.
    """

    run_index: int
    agent: LearningAgent
    sampler: EnvironmentSampler
    cycle_count: int
    exploration: float
    rng: np.random.Generator
    slice_seconds: float
    completed_count: int = 0
    has_ended: bool = False
    environment_state: Any = field(init=False)

    def __post_init__(self) -> None:
        """Sample the initial state of the environment."""
        self.environment_state = self.sampler.sample_start(self.rng)

    @property
    def is_finished(self) -> bool:
        """Whether the run has reached its length, or the environment has ended."""
        return self.has_ended or self.completed_count == self.cycle_count

    def run_cycle(self) -> tuple[int, float]:
        """Run one cycle, update the agent's model, and return the action index and the payoff.

        The action is uniformly random with the current exploration probability, and otherwise
        planned. If the environment ends, it sets `has_ended`, and the payoff is 0.
        """
        exploration_length = self.cycle_count - count_final_cycles(self.cycle_count)
        remaining_length = exploration_length - self.completed_count
        if self.rng.random() * exploration_length < self.exploration * remaining_length:
            action = int(self.rng.random() * len(self.sampler.actions))
        else:
            action = self.agent.select_action()
        self.environment_state, percept = self.sampler.sample_step(
            self.environment_state, action, self.rng
        )
        self.completed_count += 1
        if percept is None:
            self.has_ended = True
            return action, 0.0
        self.agent.observe_percept(action, percept)
        return action, self.sampler.payoffs[percept]


class Segment(NamedTuple):
    """The consecutive cycles of one slice."""

    actions: NDArray[np.int32]
    rewards: NDArray[np.float64]
    seconds: float


def advance_interaction(interaction: Interaction) -> tuple[Interaction, Segment]:
    """Advance `interaction` in place for one time slice, which has at least one cycle.

    Return `interaction`, because a remote worker mutates a copy, and the new cycles. Raise
    `CancelledError` if the agent's cancellation flag is set.
    """
    start_time = perf_counter()
    actions = []
    rewards = []
    while True:
        interaction.agent.cancellation.raise_if_set()
        action, reward = interaction.run_cycle()
        actions.append(action)
        rewards.append(reward)
        seconds = perf_counter() - start_time
        if interaction.is_finished or seconds >= interaction.slice_seconds:
            return interaction, Segment(np.array(actions, np.int32), np.array(rewards), seconds)
