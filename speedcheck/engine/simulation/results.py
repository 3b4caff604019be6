"""The results of a simulation."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.simulation.settings import PlannerSettings
from speedcheck.model.agents import Action

__all__ = ["AgentRun", "Simulation"]


def count_final_cycles(cycle_count: int) -> int:
    """Return the length of the last quarter of `cycle_count` cycles, rounded up."""
    return ceil(cycle_count / 4)


@dataclass(frozen=True, eq=False)
class AgentRun:
    """One agent's interaction with the environment, for at least one cycle.

    Attributes:
        model: The name of the agent's model.
        seed: The seed of the environment, the exploration and the planner.
        actions: The index in `Simulation.actions` of each cycle's action, or -1 after the end.
        rewards: The payoff of each cycle, in the environment's units.
        seconds: The wall time that a worker spent on this run.
        end_cycle: The cycle, counted from 1, in which the environment ended, or None. Only a
            semimeasure can end, and every reward from then on is 0.
    """

    model: str
    seed: int
    actions: NDArray[np.int32]
    rewards: NDArray[np.float64]
    seconds: float
    end_cycle: int | None = None

    @property
    def mean_reward(self) -> float:
        """The mean reward over all cycles, including the exploratory ones."""
        return float(self.rewards.mean())

    @property
    def final_mean_reward(self) -> float:
        """The mean reward over the last quarter of `rewards`, where a full run does not explore."""
        return float(self.rewards[-count_final_cycles(len(self.rewards)) :].mean())


@dataclass(frozen=True, eq=False)
class Simulation:
    """The runs of `simulate`, and the settings that they used.

    Attributes:
        environment: The name of the environment.
        actions: The environment's actions.
        runs: One run for each model and seed. After an early stop, some are short or missing.
        optimal_reward: The best long-run mean reward, or None if it is not known.
        is_cost: Whether the rewards are costs, so that less is better.
        cycles: The requested length of each run.
        planner: The planner's settings.
        ctw_depth: The depth of `ctw`, and of that member of `speed-mixture`.
        exploration: The probability of a random action in the first cycle.
        dogma: The action that the dogmatic prior prescribes, or None.
        interrupted: Whether Ctrl-C stopped the simulation.
        failure: Why the executor stopped running tasks, or None if it did not.
    """

    environment: str
    actions: tuple[Action, ...]
    runs: tuple[AgentRun, ...]
    optimal_reward: float | None
    is_cost: bool
    cycles: int
    planner: PlannerSettings
    ctw_depth: int
    exploration: float
    dogma: Action | None
    interrupted: bool
    failure: str | None

    @property
    def is_complete(self) -> bool:
        """Whether the simulation finished, with no interrupt and no executor failure."""
        return not self.interrupted and self.failure is None

    def group_runs(self) -> dict[str, list[AgentRun]]:
        """Return the runs of each model, by the model's name."""
        groups: dict[str, list[AgentRun]] = {}
        for run in self.runs:
            groups.setdefault(run.model, []).append(run)
        return groups

    def describe_settings(self) -> str:
        """Return one sentence with the planner's settings, exploration, CTW depth and any dogma."""
        planner = self.planner
        descriptions = [
            planner.name,
            f"horizon {planner.horizon}",
            f"discount {planner.discount:g}",
        ]
        if planner.simulations is not None:
            descriptions.append(f"{planner.simulations:,} simulations")
        descriptions.append(f"initial exploration {self.exploration:g}")
        descriptions.append(f"default CTW depth {self.ctw_depth}")
        if self.dogma is not None:
            descriptions.append(f"dogmatic prior for action {self.dogma}")
        return ", ".join(descriptions) + "."
