"""An environment of each type that pays a constant reward for two cycles, for Assumption 2."""

from collections.abc import Sequence
from dataclasses import dataclass

from speedcheck.model import Q, agents
from speedcheck.model.exact import ONE


@dataclass(frozen=True)
class UnvalidatedEnvironment:
    """A user's implementation of the protocol, which pays `reward` without validating it."""

    reward: Q
    actions: tuple[int, ...] = (0,)

    def percepts(self, history: agents.History, action: agents.Action) -> Sequence[agents.Percept]:
        """Return the only percept."""
        return [agents.Percept(0, self.reward)]

    def mass(self, history: agents.History) -> Q:
        """Return 1, because the environment is deterministic."""
        return ONE


def make_payouts(reward: Q) -> agents.Environment:
    """Return a deterministic bandit whose only arm pays `reward`."""
    return agents.Payouts([reward])


def make_table(reward: Q) -> agents.Environment:
    """Return a `TableEnvironment` of two cycles whose only percept pays `reward`."""
    return agents.TableEnvironment({"0:0": 1, "0:0 0:0": 1}, (0,), [(0, reward)])


def make_responding(reward: Q) -> agents.Environment:
    """Return an environment whose response function pays `reward`."""
    return agents.Responding((0,), lambda history, action: {agents.Percept(0, reward): 1})


def make_buddy(reward: Q) -> agents.Environment:
    """Return a buddy environment whose script pays `reward` in each of two cycles."""
    return agents.Buddy((agents.Percept(0, reward),) * 2, favoured=(0,))


#: Functions from a reward to an environment that pays it.
FACTORIES = [make_payouts, make_table, make_responding, make_buddy, UnvalidatedEnvironment]
