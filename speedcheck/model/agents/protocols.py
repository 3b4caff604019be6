"""The types of the agent model: actions, percepts, histories, policies and environments."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

from speedcheck.model.exact import Q

type Action = Hashable
"""Any hashable value that an environment lists in its `actions`."""


class Percept(NamedTuple):
    """The environment's output at the end of a cycle."""

    observation: Hashable
    """Any hashable value."""
    reward: Q
    """A rational in [0, 1]."""


type History = tuple[tuple[Action, Percept], ...]
"""The action and the percept of each completed cycle, in order."""

type Policy = Callable[[History], Action]
"""A deterministic function from a history to the next action."""


class Environment(Protocol):
    """A chronological semimeasure ν: a mass for the percepts of a history, given its actions.

    The masses of the percepts that may follow an action sum to at most the mass of the history.
    The deficit is the probability that the environment terminates.
    """

    @property
    def actions(self) -> Sequence[Action]:
        """The available actions, which are the same in every cycle."""

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return the distinct percepts that may follow `action`. All others have mass 0."""

    def mass(self, history: History) -> Q:
        """Return ν(e_1 … e_t ‖ a_1 … a_t), which is 0 if `history` is impossible."""
