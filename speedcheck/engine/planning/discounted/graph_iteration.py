"""Value iteration on a graph of exact beliefs, for small problems. It does not need numpy.

A belief outside the graph is valued as the mixture of the states that it contains, which is an
upper bound by convexity. The graph grows along the greedy policy, as in LAO*. Once that policy
stays inside the graph, it is an optimal finite-state controller, and its value is the lower bound.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from math import gcd, sumprod
from operator import itemgetter, sub
from typing import NamedTuple, override

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.discounted.method import ITERATION_TOLERANCE_RATIO, BoundingMethod
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, Weights
from speedcheck.engine.planning.policies import VectorRows

#: The method stops beyond this many nodes, or after this much work in nanoseconds.
MAX_NODE_COUNT = 80
MAX_WORK = 40_000_000
#: The estimated nanoseconds to evaluate an equation, to build one, and to expand one action.
EQUATION_WORK = 350
EQUATION_BUILD_WORK = 3500
EXPANSION_WORK = 15_000
#: The estimated memory of one term of an equation, with its edge.
TERM_BYTES = 500
#: While the graph grows, this many sweeps precede each expansion.
SWEEPS_PER_EXPANSION = 8

type BeliefKey = tuple[tuple[int, int], ...]


class _Equation(NamedTuple):
    """A Bellman equation: `reward` plus the inner product of `factors` and the selected values."""

    reward: float
    factors: list[float]
    select_values: Callable[[Sequence[float]], Sequence[float]]


class _Edge(NamedTuple):
    """The discounted probability of an observation, and the belief that follows it."""

    observation: int
    factor: float
    belief: BeliefKey


class GraphIteration(BoundingMethod):
    """Value iteration on a belief graph, whose first nodes are the states and then the root."""

    def __init__(self, model: IntegerPOMDP, weights: Weights, budget: Budget) -> None:
        """Create an empty graph, whose fringe is each single state and the belief `weights`."""
        super().__init__(model, 2 * model.state_count * model.observation_count)
        self._model = model
        self._budget = budget
        self._root = _make_key(weights)
        self._indices: dict[BeliefKey, int] = {}
        self._edges: list[list[list[_Edge]]] = []
        self._equations: list[list[_Equation]] = []
        self._values: list[float] = []
        self._policy: tuple[list[int], VectorRows] = [], []
        self._fringe = [((state, 1),) for state in range(model.state_count)] + [self._root]

    @override
    def tighten_bounds(self, target_gap: float) -> None:
        """Expand the graph once, run value iteration towards `target_gap`, and update `upper`.

        Once the fringe is empty both before and after that, set `lower` and the policy. Set
        `is_finished` then, or at `MAX_WORK` or `MAX_NODE_COUNT`.
        """
        self._expand_fringe()
        tolerance = max(ITERATION_TOLERANCE_RATIO * target_gap, self.margin)
        max_sweeps = SWEEPS_PER_EXPANSION if self._fringe else MAX_WORK
        self._values, _, shift = self._iterate_equations(
            self._equations, self._values, tolerance, max_sweeps
        )
        self._values = [value + shift for value in self._values]
        self.upper = min(self.upper, self._values[self._indices[self._root]])
        was_closed = not self._fringe
        action_by_node, self._fringe = self._follow_greedy_policy()
        if was_closed and not self._fringe:
            self._evaluate_controller(action_by_node, tolerance)
            self.is_finished = True
        elif self.work > MAX_WORK or len(self._values) + len(self._fringe) > MAX_NODE_COUNT:
            self.is_finished = True

    @override
    def export_vectors(self) -> tuple[list[int], VectorRows]:
        """Return the action indices and vectors of the controller, empty until it is evaluated."""
        return self._policy

    def _expand_fringe(self) -> None:
        """Add the beliefs of the fringe to the graph and rebuild the equations, if it has any."""
        model = self._model
        for belief in self._fringe:
            if belief in self._indices:
                continue
            terms_per_equation = model.state_count + 2  # With the reward and the padding term.
            self._budget.allocate_bytes(TERM_BYTES * model.action_count * terms_per_equation)
            self.work += EXPANSION_WORK * model.action_count
            is_corner = len(self._values) < model.state_count
            value = self.max_value if is_corner else _compute_mean(belief, self._values)
            self._indices[belief] = len(self._values)
            self._values.append(value)
            self._edges.append(
                [self._list_edges(belief, action) for action in range(model.action_count)]
            )
        if self._fringe:
            self._equations = [
                [
                    self._build_equation(belief, action, edges)
                    for action, edges in enumerate(action_edges)
                ]
                for belief, action_edges in zip(self._indices, self._edges, strict=True)
            ]
            self.work += EQUATION_BUILD_WORK * model.action_count * len(self._edges)

    def _list_edges(self, belief: BeliefKey, action: int) -> list[_Edge]:
        """Return one `_Edge` for each observation that can follow `action` at `belief`."""
        model = self._model
        denominator = model.cycle_scale * sum([weight for _, weight in belief])
        edges = []
        for observation, weights in model.compute_successors(belief, action, self._budget).items():
            factor = model.discount_numerator * sum(weights.values()) / denominator
            edges.append(_Edge(observation, factor, _make_key(weights)))
        return edges

    def _build_equation(self, belief: BeliefKey, action: int, edges: list[_Edge]) -> _Equation:
        """Return the equation that bounds the Q-value of `action` at `belief` from above.

        A successor in `edges` that is not in the graph is replaced by the mixture of its states.
        """
        terms = []
        for _, factor, successor in edges:
            if successor in self._indices:
                terms.append((self._indices[successor], factor))
            else:
                total_weight = sum([weight for _, weight in successor])
                terms += [(state, factor * (weight / total_weight)) for state, weight in successor]
        return _make_equation(_compute_mean(belief, self._model.normalized_rewards[action]), terms)

    def _iterate_equations(
        self,
        equations: list[list[_Equation]],
        values: list[float],
        tolerance: float,
        max_sweeps: int,
    ) -> tuple[list[float], float, float]:
        """Run up to `max_sweeps` sweeps of value iteration from `values`, to within `tolerance`.

        A sweep sets value i to the maximum of `equations[i]`, and adds to `work`. Iteration also
        stops once that exceeds `MAX_WORK`. Return the new values, and MacQueen's lower and upper
        bounds on the fixed point minus those values.
        """
        sweep_work = EQUATION_WORK * (len(equations) + sum(map(len, equations)))
        for _ in range(max_sweeps):
            self._budget.check_limits()
            self.work += sweep_work
            previous_values = values
            values = [
                max(
                    [
                        reward + sumprod(factors, select_values(previous_values))
                        for reward, factors, select_values in row
                    ]
                )
                for row in equations
            ]
            changes = list(map(sub, values, previous_values, strict=True))
            min_shift = min(changes) * self.discount * self.max_value
            max_shift = max(changes) * self.discount * self.max_value
            if max_shift - min_shift <= tolerance or self.work > MAX_WORK:
                break
        return values, min_shift, max_shift

    def _follow_greedy_policy(self) -> tuple[dict[int, int], list[BeliefKey]]:
        """Traverse the graph from the root along the actions with the greatest upper bound.

        Return the action of each visited node index, and the reached beliefs that are not in the
        graph.
        """
        actions: dict[int, int] = {}
        fringe = []
        belief_queue = [self._root]
        for belief in belief_queue:
            index = self._indices.get(belief)
            if index is None:
                fringe.append(belief)
            elif index not in actions:
                values = [
                    reward + sumprod(factors, select_values(self._values))
                    for reward, factors, select_values in self._equations[index]
                ]
                actions[index] = values.index(max(values))
                belief_queue += [edge.belief for edge in self._edges[index][actions[index]]]
        return actions, fringe

    def _evaluate_controller(self, action_by_node: dict[int, int], tolerance: float) -> None:
        """Evaluate a finite-state controller to within `tolerance`, and set `_policy` and `lower`.

        `action_by_node` maps each node index of the controller to its action, with the root first.
        The evaluation stops early, with a looser bound, once `work` exceeds `MAX_WORK`.
        """
        state_count = self._model.state_count
        offsets = {index: position * state_count for position, index in enumerate(action_by_node)}
        equations = []
        for index, action in action_by_node.items():
            # An observation that the node's belief excludes leads to the first node.
            next_offsets: dict[int, int] = defaultdict(int)
            for observation, _, successor in self._edges[index][action]:
                next_offsets[observation] = offsets[self._indices[successor]]
            for state, reward in enumerate(self._model.normalized_rewards[action]):
                terms = []
                for observation, factor, successor in self._edges[state][action]:
                    total_weight = sum([weight for _, weight in successor])
                    offset = next_offsets[observation]
                    terms += [
                        (offset + next_state, factor * (weight / total_weight))
                        for next_state, weight in successor
                    ]
                equations.append([_make_equation(reward, terms)])
        initial_values = [
            self._values[index] for index in action_by_node for _ in range(state_count)
        ]
        values, shift, _ = self._iterate_equations(equations, initial_values, tolerance, MAX_WORK)
        vectors = [
            [value + shift for value in values[offset : offset + state_count]]
            for offset in offsets.values()
        ]
        self._policy = list(action_by_node.values()), vectors
        self.lower = _compute_mean(self._root, vectors[0])


def _make_key(weights: Weights) -> BeliefKey:
    """Return the pairs (state, weight) of `weights`, in lowest terms."""
    divisor = gcd(*weights.values())
    return tuple([(state, weight // divisor) for state, weight in weights.items()])


def _compute_mean(belief: BeliefKey, values: Sequence[float]) -> float:
    """Return the mean under `belief` of `values`, which is indexed by state."""
    total_weight = sum([weight for _, weight in belief])
    return sum([weight / total_weight * values[state] for state, weight in belief])


def _make_equation(reward: float, terms: Iterable[tuple[int, float]]) -> _Equation:
    """Return the equation of `reward` and `terms`, which are pairs (value index, factor).

    A padding term with factor 0 comes first.
    """
    # With two indices or more, `itemgetter` returns a tuple.
    indices, factors = zip((0, 0.0), *terms, strict=True)
    return _Equation(reward, list(factors), itemgetter(*indices))
