"""The interaction loop between a policy and an environment."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import lcm
from numbers import Integral
from random import Random
from typing import Any, Protocol

from speedcheck.model.agents.arguments import reject_argument, validate_policy
from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.agents.rollouts import Rollout
from speedcheck.model.exact import Q
from speedcheck.model.validation import validate_integer

MAX_CYCLES = 200_000
_SEED_BYTES = 32


@dataclass(frozen=True)
class Episode:
    """The result of `interact`. It prints as a table."""

    history: History
    """The completed cycles."""
    ended: bool
    """Whether the environment terminated before the requested number of cycles."""

    @property
    def actions(self) -> list[Action]:
        """The action of each cycle."""
        return [action for action, _ in self.history]

    @property
    def observations(self) -> list[Hashable]:
        """The observation of each cycle."""
        return [percept.observation for _, percept in self.history]

    @property
    def rewards(self) -> list[Q]:
        """The reward of each cycle."""
        return [percept.reward for _, percept in self.history]

    @property
    def average_rewards(self) -> list[Q]:
        """The mean of the first t rewards, for each cycle t."""
        return [total / t for t, total in enumerate(accumulate(self.rewards), 1)]

    def __str__(self) -> str:
        rows = [["cycle", "action", "observation", "reward"]]
        for t, (action, (observation, reward)) in enumerate(self.history, 1):
            rows.append([str(t), str(action), str(observation), str(reward)])
        column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, column_widths, strict=True)) for row in rows]
        if self.ended:
            lines.append("the environment terminated")
        return "\n".join(line.rstrip() for line in lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Show the table in IPython, through its `printer`."""
        printer.text(str(self))


class RandomGenerator(Protocol):
    """The method of `numpy.random.Generator` that seeds an episode."""

    def bytes(self, length: int, /) -> bytes:
        """Return `length` random bytes."""


def interact(
    environment: Environment, policy: Policy, cycles: int, *, seed: int | RandomGenerator
) -> Episode:
    """Return one episode of `policy` in `environment`, sampling each percept exactly.

    Args:
        environment: The true environment.
        policy: A function from a history to an action.
        cycles: The maximum number of cycles. The episode is shorter if `environment` terminates.
        seed: An integer, or a numpy `Generator`, which the call advances.
    """
    rollout = Rollout(environment)
    validate_policy("policy", policy)
    cycles = validate_integer("`cycles`", cycles, 0, MAX_CYCLES)
    rng = _create_rng(seed)
    for _ in range(cycles):
        action = rollout.query_policy(policy)
        percept = _sample_percept(rollout.predict_percepts(action), rng)
        if percept is None:
            return Episode(rollout.history, ended=True)
        rollout.complete_cycle(action, percept)
    return Episode(rollout.history, ended=False)


def _create_rng(seed: Any) -> Random:
    """Return a generator of arbitrarily large integers, seeded by `seed`.

    `seed` is an integer or a numpy `Generator`, which is advanced.
    Anything else raises `InputError`.
    """
    if hasattr(seed, "bit_generator"):
        return Random(seed.bytes(_SEED_BYTES))
    if not isinstance(seed, Integral):
        reject_argument("seed", seed, "an integer or a numpy Generator, as in seed=0")
    return Random(int(seed))


def _sample_percept(probabilities: Mapping[Percept, Q], rng: Random) -> Percept | None:
    """Sample a percept exactly from `probabilities`, or None with probability 1 − their sum."""
    denominator = lcm(*(int(probability.denominator) for probability in probabilities.values()))
    remainder = rng.randrange(denominator)
    for percept, probability in probabilities.items():
        remainder -= probability.numerator * (denominator // probability.denominator)
        if remainder < 0:
            return percept
    return None
