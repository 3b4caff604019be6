"""The graph of exact beliefs. Histories that lead to the same belief share one node."""

from collections.abc import Sequence
from math import gcd, sumprod

from speedcheck.engine.planning.budget import Budget, estimate_integer_bytes
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, IntegerVector, Weights

#: Each successor of a belief under one action, with the factor on the successor's value.
type Edges = tuple[tuple[BeliefNode, int], ...]

#: Memory estimates, without the integers: one node, the tuple of an action's edges, and one edge.
NODE_OVERHEAD_BYTES = 1000
EDGE_TUPLE_BYTES = 50
EDGE_OVERHEAD_BYTES = 64


class BeliefNode:
    """A belief as coprime integer `weights` on `states`, with the results computed for it.

    Attributes:
        rewards: The immediate reward of each action.
        edges: For each action, its successors, or an empty tuple until it is expanded.
        common_factors: For each action, a factor that was divided out of its edges. It is 1 unless
            the model `has_large_scale`.
        values: The optimal value by horizon, in the scale of `IntegerPOMDP`.
    """

    __slots__ = ("common_factors", "edges", "rewards", "states", "values", "weights")

    def __init__(self, states: IntegerVector, weights: IntegerVector, model: IntegerPOMDP) -> None:
        """Create an unexpanded node, with its rewards under `model` and its value for horizon 1."""
        self.states = states
        self.weights = weights
        self.rewards = [self.evaluate_vector(row) for row in model.rewards]
        self.edges: list[Edges] = [()] * model.action_count
        self.common_factors = [1] * model.action_count
        self.values = {1: max(self.rewards)}

    def evaluate_vector(self, vector: Sequence[int]) -> int:
        """Return the inner product of the weights with `vector`, which covers every state."""
        if len(vector) > len(self.states):
            vector = [vector[state] for state in self.states]
        return sumprod(self.weights, vector)  # type: ignore[return-value]

    def compute_action_value(self, action: int, horizon: int, reward_multiplier: int) -> int:
        """Return the scaled Q-value of `action` over `horizon` cycles, by Bellman's equation.

        `reward_multiplier` is `cycle_scale ** (horizon - 1)`. The successors must have values for
        `horizon` - 1.
        """
        future_value = 0
        if horizon > 1:
            for successor, factor in self.edges[action]:
                future_value += factor * successor.values[horizon - 1]
        return self.rewards[action] * reward_multiplier + self.common_factors[action] * future_value


class BeliefGraph:
    """The beliefs that the search has reached."""

    def __init__(self, model: IntegerPOMDP, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self.nodes: dict[tuple[IntegerVector, IntegerVector], BeliefNode] = {}

    def intern_node(self, weights: Weights) -> tuple[BeliefNode, int]:
        """Return the node of the belief `weights`, and the greatest common divisor of `weights`.

        The node is added to the graph if it is new.
        """
        factor = gcd(*weights.values())
        key = tuple(weights), tuple([weight // factor for weight in weights.values()])
        node = self.nodes.get(key)
        if node is None:
            integer_count = len(weights) + self._model.action_count
            integer_bytes = estimate_integer_bytes(max(key[1]).bit_length())
            self._budget.allocate_bytes(NODE_OVERHEAD_BYTES + integer_count * integer_bytes)
            node = BeliefNode(*key, self._model)
            self.nodes[key] = node
        return node, factor

    def expand_layer(
        self, layer: Sequence[BeliefNode], actions_by_node: Sequence[Sequence[int]]
    ) -> list[BeliefNode]:
        """Return the successors of each `layer[i]` under `actions_by_node[i]`, with duplicates.

        Edges that do not exist yet are created.
        """
        successors = []
        for node, actions in zip(layer, actions_by_node, strict=True):
            for action in actions:
                for successor, _ in node.edges[action] or self._expand_node(node, action):
                    successors.append(successor)
        return successors

    def _expand_node(self, node: BeliefNode, action: int) -> Edges:
        """Compute the edges of `node` under `action`, store them in `node`, and return them."""
        model = self._model
        weights = zip(node.states, node.weights, strict=True)
        factors: dict[BeliefNode, int] = {}
        for next_weights in model.compute_successors(weights, action, self._budget).values():
            successor, factor = self.intern_node(next_weights)
            factors[successor] = factors.get(successor, 0) + factor * model.discount_numerator
        if model.has_large_scale:
            divisor = gcd(*factors.values()) or 1
            node.common_factors[action] = divisor
            self._budget.allocate_bytes(estimate_integer_bytes(divisor.bit_length()))
            factors = {successor: factor // divisor for successor, factor in factors.items()}
        factor_bytes = estimate_integer_bytes(max(factors.values()).bit_length())
        self._budget.allocate_bytes(
            EDGE_TUPLE_BYTES + len(factors) * (EDGE_OVERHEAD_BYTES + factor_bytes)
        )
        edges = tuple(factors.items())
        node.edges[action] = edges
        return edges
