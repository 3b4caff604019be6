"""Bayes mixtures, and the speed mixture of Filan's Definition 6.1."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import override

from speedcheck.model.agents.arguments import (
    reject_argument,
    validate_environment,
    validate_history,
    validate_probabilities,
)
from speedcheck.model.agents.histories import evaluate_positive_mass, is_concretely_true
from speedcheck.model.agents.protocols import Action, Environment, History, Percept
from speedcheck.model.agents.representation import format_constructor_call
from speedcheck.model.agents.steps import add_member, apply_slowdown, fold_sum, update_weight
from speedcheck.model.cursors import is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Exact, Q, rational
from speedcheck.model.validation import validate_integer, validate_sequence, validate_unit_interval


@dataclass(frozen=True)
class BayesMixture:
    """The environment ξ = Σ w_ν ν.

    Args:
        environments: The members ν, which must all have the same actions.
        weights: The prior weights w_ν, which sum to at most 1. The default is uniform.
    """

    environments: tuple[Environment, ...]
    weights: tuple[Q, ...]

    def __init__(
        self, environments: Iterable[Environment], weights: Iterable[Exact] | None = None
    ) -> None:
        members = validate_sequence("`environments`", environments, "[echo, anti]")
        if not members:
            raise InputError("a mixture needs at least one environment")
        for index, member in enumerate(members):
            validate_environment(f"environments[{index}]", member)
        if weights is None:
            weights = [Q(1, len(members))] * len(members)
        object.__setattr__(self, "environments", members)
        object.__setattr__(self, "weights", validate_probabilities("weights", weights))
        self._validate_length("weights", self.weights)
        validate_unit_interval("the sum of the weights", sum(self.weights, ZERO))
        for member in members:
            if set(member.actions) != set(self.actions):
                raise InputError(
                    "the environments of a mixture must have the same actions,"
                    f" got {tuple(self.actions)} and {tuple(member.actions)}"
                )

    __repr__ = format_constructor_call

    @property
    def actions(self) -> Sequence[Action]:
        """The actions, in the order of the first member."""
        return self.environments[0].actions

    def weights_at(self, length: int) -> tuple[Q, ...]:
        """Return each member's weight in the mass of a history of `length` cycles."""
        return self.weights

    def shares(self, history: History) -> list[Q]:
        """Return each member's term in the mass of `history`: its weight times its mass."""
        return [add_member(ZERO, *term) for term in self._list_terms(history)]

    def mass(self, history: History) -> Q:
        """Return the weighted sum of the members' masses of `history`."""
        return fold_sum(add_member, self._list_terms(history))

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return the union of the percepts of the members in which `history` is possible."""
        union: list[Percept] = []
        for nu in self.environments:
            if not is_zero(nu.mass(history)):
                member_percepts = nu.percepts(history, action)
                union += [percept for percept in member_percepts if percept not in union]
        return union

    def posterior(self, history: History) -> tuple[Q, ...]:
        """Return each member's fraction of the mass of `history`. The fractions sum to 1.

        Raises:
            InputError: If `history` has mass 0.
        """
        mass = evaluate_positive_mass(self, history)
        return tuple(update_weight(*term, mass) for term in self._list_terms(history))

    def _list_terms(self, history: History) -> list[tuple[Q, Q]]:
        """Return each member's weight at `history`, and its mass of `history`."""
        history = validate_history(history)
        weighted_members = zip(self.weights_at(len(history)), self.environments, strict=True)
        return [(weight, rational(nu.mass(history))) for weight, nu in weighted_members]

    def _validate_length(self, name: str, items: Sequence[object]) -> None:
        """Raise `InputError` unless parameter `name` has as many `items` as there are members."""
        if len(items) != len(self.environments):
            raise InputError(
                f"`{name}` must have one item for each of the {len(self.environments)}"
                f" environments, got {len(items)}"
            )


@dataclass(frozen=True)
class Polynomial:
    """The slowdown g(t) = (t + 1)^degree. Degree 0 gives the constant 1."""

    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", validate_integer("`degree`", self.degree))

    def __call__(self, t: int) -> Q:
        """Return g(`t`)."""
        return Q((t + 1) ** self.degree)


@dataclass(frozen=True, repr=False)
class SpeedMixture(BayesMixture):
    """The environment S(h) = Σ w_ν ν(h) / g_ν(t) of Definition 6.1, where h has t cycles.

    Args:
        environments: The members ν, which must all have the same actions.
        weights: The prior weights w_ν, which sum to at most 1. The default is uniform.
        slowdowns: The functions g_ν, which are at least 1 and non-decreasing. The default is
            (t + 1)² for every member.
    """

    slowdowns: tuple[Callable[[int], Exact], ...]

    def __init__(
        self,
        environments: Iterable[Environment],
        weights: Iterable[Exact] | None = None,
        slowdowns: Iterable[Callable[[int], Exact]] | None = None,
    ) -> None:
        super().__init__(environments, weights)
        if slowdowns is None:
            slowdowns = [Polynomial(2)] * len(self.environments)
        example = "[Polynomial(2), lambda t: 2**t]"
        object.__setattr__(self, "slowdowns", validate_sequence("`slowdowns`", slowdowns, example))
        self._validate_length("slowdowns", self.slowdowns)
        if not all(map(callable, self.slowdowns)):
            reject_argument("slowdowns", self.slowdowns, f"functions, such as {example}")

    @override
    def weights_at(self, length: int) -> tuple[Q, ...]:
        """Return w_ν / g_ν(`length`) for each member.

        Raises:
            InputError: If a slowdown is below 1 or decreases at `length`.
        """
        weights = []
        for weight, g in zip(self.weights, self.slowdowns, strict=True):
            slowdown = rational(g(length))
            previous_slowdown = rational(g(length - 1)) if length else ONE
            if is_concretely_true(slowdown < 1) or is_concretely_true(slowdown < previous_slowdown):
                raise InputError(
                    "a slowdown must be at least 1 and non-decreasing,"
                    f" but g({length}) is {slowdown}"
                )
            weights.append(apply_slowdown(weight, slowdown))
        return tuple(weights)

    def updated_weights(self, history: History) -> tuple[Q, ...]:
        """Return w^k_ν = w_ν ν(h) / S(h) of Lemma 6.5, for h = `history`.

        These weights may sum to more than 1.
        """
        mass = evaluate_positive_mass(self, history)
        weighted_members = zip(self.weights, self.environments, strict=True)
        return tuple(
            update_weight(weight, nu.mass(history), mass) for weight, nu in weighted_members
        )
