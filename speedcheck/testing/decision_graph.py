"""The decisions of a planning problem: the reachable pairs of a belief and a step.

Histories of a POMDP that lead to the same belief are merged. In any other environment, each
history is its own belief.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from speedcheck.model.agents import Action, History
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.pomdp import POMDP
from speedcheck.testing.action_values import (
    ActionValues,
    RationalEnvironment,
    ValueOracle,
    convert_reward,
    get_gain_sign,
    list_percepts,
)

_MAX_DECISIONS = 500_000
_MAX_TOTAL_PROBABILITY = Q(1001, 1000)


class Decision(NamedTuple):
    """The belief numbered `belief_id`, after `step` cycles."""

    belief_id: int
    step: int


class Transition(NamedTuple):
    """An outcome of an action: its percept, its probability, its gain and the next belief."""

    percept: Any
    probability: Q
    gain: Q
    belief_id: int


class Visit(NamedTuple):
    """A decision that a policy reaches with `probability`, and one history that leads to it."""

    decision: Decision
    history: History
    probability: Q
    action_probabilities: Mapping[Action, Q]


type GraphPolicy = Callable[[Decision, History], Mapping[Action, Q] | None]
"""Returns the probability of each action, or None to leave the decision out."""


@dataclass
class Traversal:
    """The decisions that a policy was followed through.

    Attributes:
        visits: In order of step.
        omitted_weight: An upper bound on the expected number of decisions that were left out.
    """

    visits: list[Visit] = field(default_factory=list)
    omitted_weight: Q = ZERO

    @property
    def covered_fraction(self) -> Q:
        """A lower bound on the fraction of the reach probability that was visited."""
        covered_weight = sum((visit.probability for visit in self.visits), ZERO)
        return covered_weight / (covered_weight + self.omitted_weight)


class DecisionGraph:
    """The decisions of `environment` within `horizon`, with their exact action values.

    If at most `max_belief_count` beliefs are reachable, the values come from backward induction.
    Otherwise they come from `oracle`, one decision at a time.

    Attributes:
        decision_count: The number of reachable decisions, or None if there are too many.
    """

    def __init__(
        self, environment: Any, horizon: int, oracle: ValueOracle, max_belief_count: int
    ) -> None:
        """Expand and solve the graph, unless it exceeds the size limits.

        Raise `InputError` if `environment` is invalid.
        """
        self.environment = environment
        self.horizon = horizon
        self.actions = tuple(environment.actions)
        self.is_pomdp = isinstance(environment, POMDP)
        self.discount = environment.discount if self.is_pomdp else ONE
        self.step_count = environment.clip_horizon(0, horizon) if self.is_pomdp else horizon
        self._oracle = oracle
        self._beliefs: list[Any] = []
        self._belief_ids: dict[Any, int] = {}
        self._transitions: dict[tuple[int, Action], list[Transition]] = {}
        self._values: dict[Decision, ActionValues] = {}
        self.root = Decision(self._intern_belief(environment.start if self.is_pomdp else ()), 0)
        if not self.is_pomdp and RationalEnvironment(environment).mass(()) <= 0:
            raise InputError("the environment gives no mass to the empty history")
        layers = self._expand_layers(max_belief_count)
        self.decision_count = None if layers is None else sum(map(len, layers))
        if layers is not None:
            self._solve_layers(layers)

    def fetch_action_values(self, decision: Decision, history: History) -> ActionValues:
        """Return the action values at `decision`, computed after `history` on a cache miss."""
        if decision not in self._values:
            steps_left = self.horizon - decision.step
            self._values[decision] = self._oracle.compute_values(
                self.environment, history, steps_left
            )
        return self._values[decision]

    def fetch_transitions(self, belief_id: int, action: Action) -> list[Transition]:
        """Return the positive-probability outcomes of `action` at `belief_id`, and cache them."""
        key = belief_id, action
        if key not in self._transitions:
            iterate_transitions = self._expand_belief if self.is_pomdp else self._expand_history
            self._transitions[key] = list(iterate_transitions(self._beliefs[belief_id], action))
        return self._transitions[key]

    def follow_policy(self, policy: GraphPolicy, max_decision_count: float) -> Traversal:
        """Return the decisions that `policy` reaches from the root, with their reach probabilities.

        `max_decision_count` is divided among the steps. Each step keeps its most probable
        decisions, and at least one. The others, and those where `policy` returns None, are not
        followed and add to `omitted_weight`.
        """
        traversal = Traversal()
        probabilities = {self.root.belief_id: ONE}
        histories: dict[int, History] = {self.root.belief_id: ()}
        for step in range(self.step_count):
            steps_left = self.step_count - step
            max_layer_size = max((max_decision_count - len(traversal.visits)) / steps_left, 1)
            belief_ids = list(probabilities)
            if len(belief_ids) > max_layer_size:
                belief_ids.sort(key=probabilities.__getitem__, reverse=True)
            next_probabilities: dict[int, Q] = defaultdict(Q)
            next_histories: dict[int, History] = {}
            for rank, belief_id in enumerate(belief_ids, 1):
                decision = Decision(belief_id, step)
                history = histories[belief_id]
                probability = probabilities[belief_id]
                action_probabilities = policy(decision, history) if rank <= max_layer_size else None
                if action_probabilities is None:
                    traversal.omitted_weight += probability * steps_left
                    continue
                traversal.visits.append(Visit(decision, history, probability, action_probabilities))
                if steps_left == 1:
                    continue
                for action, action_probability in action_probabilities.items():
                    weight = probability * action_probability
                    for transition in self.fetch_transitions(belief_id, action):
                        next_probabilities[transition.belief_id] += weight * transition.probability
                        if transition.belief_id not in next_histories:
                            next_histories[transition.belief_id] = (
                                *history,
                                (action, transition.percept),
                            )
            probabilities = next_probabilities
            histories = next_histories
        return traversal

    def _intern_belief(self, belief: Any) -> int:
        """Return the id of `belief`, storing it if it is new. Only POMDP beliefs can repeat."""
        belief_id = len(self._beliefs)
        if self.is_pomdp:
            belief_id = self._belief_ids.setdefault(belief, belief_id)
        if belief_id == len(self._beliefs):
            self._beliefs.append(belief)
        return belief_id

    def _expand_belief(self, belief: Any, action: Action) -> Iterator[Transition]:
        """Yield the outcomes of `action` at the POMDP's `belief`."""
        pomdp = self.environment
        for percept, (probability, posterior) in pomdp.compute_branches(belief, action).items():
            gain = get_gain_sign(pomdp) * (pomdp.offset + pomdp.scale * percept.reward)
            yield Transition(percept, probability, gain, self._intern_belief(posterior))

    def _expand_history(self, history: History, action: Action) -> Iterator[Transition]:
        """Yield the outcomes of `action` after `history` that have positive probability.

        Raise `InputError` if a probability is negative, or their sum exceeds
        `_MAX_TOTAL_PROBABILITY`.
        """
        compute_mass = RationalEnvironment(self.environment).mass
        mass = compute_mass(history)
        total_probability = ZERO
        for percept in list_percepts(self.environment, history, action):
            extension = (*history, (action, percept))
            probability = compute_mass(extension) / mass
            total_probability += probability
            if probability < 0 or total_probability > _MAX_TOTAL_PROBABILITY:
                raise InputError(
                    "the environment is not a semimeasure: run check_environment on it"
                )
            if probability:
                gain = convert_reward(percept[1])
                yield Transition(percept, probability, gain, self._intern_belief(extension))

    def _expand_layers(self, max_belief_count: int) -> list[list[int]] | None:
        """Expand the graph, and return the ids of the reachable beliefs at each step.

        Return None if more than `max_belief_count` beliefs are reached, or more than
        `_MAX_DECISIONS` decisions precede the last step.
        """
        layers = [[self.root.belief_id]]
        reached_belief_ids = {self.root.belief_id}
        decision_count = 1
        for _ in range(self.step_count - 1):
            layer: dict[int, None] = {}
            for belief_id in layers[-1]:
                for action in self.actions:
                    for outcome in self.fetch_transitions(belief_id, action):
                        layer[outcome.belief_id] = None
                        reached_belief_ids.add(outcome.belief_id)
                if len(reached_belief_ids) > max_belief_count or decision_count > _MAX_DECISIONS:
                    return None
            layers.append(list(layer))
            decision_count += len(layer)
        return layers

    def _solve_layers(self, layers: list[list[int]]) -> None:
        """Store the action values of every decision in `layers`, by backward induction."""
        next_values: dict[int, Q] = {}
        for step in reversed(range(len(layers))):
            best_values = {}
            for belief_id in layers[step]:
                values = dict.fromkeys(self.actions, ZERO)
                for action in self.actions:
                    for outcome in self.fetch_transitions(belief_id, action):
                        next_value = self.discount * next_values.get(outcome.belief_id, ZERO)
                        values[action] += outcome.probability * (outcome.gain + next_value)
                self._values[Decision(belief_id, step)] = values
                best_values[belief_id] = max(values.values())
            next_values = best_values
