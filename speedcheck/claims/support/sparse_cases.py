"""Generated cases with more cycles, percepts and members than a full table can hold.

A sparse environment branches in one cycle only. A policy therefore reaches a number of histories
that is linear in the lifetime, and a large case stays cheap to evaluate.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, override

from hypothesis import strategies as st

from speedcheck.checking import Generate, RouteSpec, Setting
from speedcheck.checking.strategies import agents as strategies
from speedcheck.model import Q, agents
from speedcheck.model.agents.environments import BINARY_ACTIONS, Stepwise

_SEEDS = st.integers(0, 255)
_STANDARD_CASE_COUNT = 10
#: In the branching cycle, each percept has a relative weight from 1 to this number.
_MAX_PERCEPT_WEIGHT = 4
_SURVIVAL_PROBABILITIES = (Q(1), Q(1), Q(1), Q(7, 8))


def _hash_history(seed: int, history: agents.History, *suffix: int) -> bytes:
    """Return 64 pseudorandom bytes for `seed`, `history` and the small integers `suffix`."""
    symbols: list[Any] = [seed]
    for action, percept in history:
        symbols += [action, percept.observation]
    return blake2b(bytes([*symbols, *suffix])).digest()


@dataclass(frozen=True)
class SparseEnvironment(Stepwise):
    """A pseudorandom semimeasure in which one percept can follow each action, except in one cycle.

    Attributes:
        alphabet: The percepts, whose observations are small integers.
        branching_cycle: The cycle in which every percept has positive probability.
        support_seed: Determines the percept in each other cycle.
        probability_seed: Determines the probabilities.
    """

    alphabet: tuple[agents.Percept, ...]
    branching_cycle: int
    support_seed: int
    probability_seed: int
    actions: tuple[int, ...] = BINARY_ACTIONS
    _may_evaluate_priors: ClassVar[bool] = False

    @override
    def chances(self, history: agents.History, action: Any) -> Mapping[agents.Percept, Q]:
        digest = _hash_history(self.probability_seed, history, action)
        survival_probability = _SURVIVAL_PROBABILITIES[digest[-1] % len(_SURVIVAL_PROBABILITIES)]
        if len(history) + 1 != self.branching_cycle:
            index = _hash_history(self.support_seed, history, action)[0] % len(self.alphabet)
            return {self.alphabet[index]: survival_probability}
        weights = [1 + byte % _MAX_PERCEPT_WEIGHT for byte in digest[: len(self.alphabet)]]
        scale = survival_probability / sum(weights)
        return {
            percept: weight * scale for percept, weight in zip(self.alphabet, weights, strict=True)
        }


@dataclass(frozen=True)
class PseudorandomPolicy:
    """A binary policy whose action is a hash of `seed` and the history."""

    seed: int

    def __call__(self, history: agents.History) -> int:
        return _hash_history(self.seed, history)[0] % 2


class SparseShape(NamedTuple):
    """The sizes that the arguments of one sparse case share."""

    lifetime: int
    alphabet: tuple[agents.Percept, ...]
    member_count: int


def generate_environments(shape: SparseShape) -> st.SearchStrategy[SparseEnvironment]:
    """Generate sparse environments of `shape`. Only two support seeds are drawn, so that the
    members of a mixture often share histories.
    """
    branching_cycles = st.sampled_from([1, shape.lifetime])
    support_seeds = st.integers(0, 1)
    return st.builds(
        SparseEnvironment, st.just(shape.alphabet), branching_cycles, support_seeds, _SEEDS
    )


def generate_mixtures(shape: SparseShape) -> st.SearchStrategy[agents.BayesMixture]:
    """Generate mixtures of `shape.member_count` sparse environments."""
    members = st.tuples(*[generate_environments(shape)] * shape.member_count)
    return st.builds(agents.BayesMixture, members, strategies.weights(shape.member_count))


def generate_policies(shape: SparseShape) -> st.SearchStrategy[PseudorandomPolicy]:
    """Generate pseudorandom binary policies. They are valid for every `shape`, which is unused."""
    return st.builds(PseudorandomPolicy, _SEEDS)


def generate_discounts(shape: SparseShape) -> st.SearchStrategy[agents.Finite]:
    """Generate discounts with a positive weight for each of `shape.lifetime` cycles."""
    return strategies.discounts(shape.lifetime, positive=True)


def make_sparse_route(scope: str, *, lifetimes: Sequence[int], **arguments: Any) -> RouteSpec:
    """Return a route that generates sparse cases, whose sizes depend on the depth.

    Args:
        scope: What is generated, in words. `{members}` stands for a mixture's number of members.
        lifetimes: The lifetime at quick, standard and deep depth.
        **arguments: Constants, strategies, or functions from a `SparseShape` to a strategy.
    """

    def make_route(setting: Setting) -> Generate:
        """Return the route for the depth of `setting`, with evenly spaced rewards in [0, 1]."""
        percept_count = setting.size(3, 6, 8)
        member_count = setting.size(4, 6, 8)
        alphabet = tuple(agents.Percept(i, Q(i, percept_count - 1)) for i in range(percept_count))
        shape = SparseShape(setting.size(*lifetimes), alphabet, member_count)
        return Generate(
            f"{scope.format(members=member_count)}; {percept_count} percepts, "
            f"lifetime {shape.lifetime}",
            **{name: _resolve_argument(argument, shape) for name, argument in arguments.items()},
        ).examples(_STANDARD_CASE_COUNT)

    return make_route


def _resolve_argument(
    argument: Callable[[SparseShape], object] | object, shape: SparseShape
) -> Any:
    """Return `argument(shape)` if `argument` is a function, and otherwise `argument`."""
    return argument(shape) if callable(argument) else argument
