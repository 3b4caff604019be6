"""The arithmetic of the Dirichlet estimators and of context-tree weighting, over any alphabet.

A symbol is any hashable value. With counts n_a of n symbols from an alphabet of size N, a
Dirichlet estimator predicts a with probability (w·n_a + 1) / (w·n + N). The count weight w is
1 for Laplace's rule and 2 for the Krichevsky-Trofimov (KT) estimator.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from gmpy2 import mpz, multi_fac

from speedcheck.model.exact import ONE, ZERO, Q

__all__ = [
    "KT_COUNT_WEIGHT",
    "LAPLACE_COUNT_WEIGHT",
    "ExactContextTree",
    "build_context_tree",
    "compute_dirichlet_mass",
    "count_symbols",
]

LAPLACE_COUNT_WEIGHT = 1
KT_COUNT_WEIGHT = 2
_MAX_SEQUENTIAL_FACTORS = 32  # a longer product is faster as a balanced tree


def count_symbols(history: str | tuple[Hashable, ...]) -> dict[Any, int]:
    """Return the number of occurrences of each symbol in `history`: bits, or a tuple of symbols."""
    if isinstance(history, str):
        one_count = history.count("1")
        return {"0": len(history) - one_count, "1": one_count}
    return Counter(history)


@lru_cache(maxsize=1024)  # a sum over all strings of a length meets few distinct counts
def compute_dirichlet_mass(counts: tuple[int, ...], alphabet_size: int, count_weight: int) -> Q:
    """Return the probability of any one sequence whose symbols have these `counts`.

    `count_weight` is 1 for Laplace's rule and 2 for the KT estimator.
    """
    numerator = prod(_multiply_range(range(1, 1 + count_weight * n, count_weight)) for n in counts)
    denominator = _multiply_range(
        range(alphabet_size, alphabet_size + count_weight * sum(counts), count_weight)
    )
    return Q(numerator, denominator)


def _multiply_range(factors: range) -> int:
    """Return the product of `factors`. A long range is a multifactorial, or is split in half."""
    if len(factors) <= _MAX_SEQUENTIAL_FACTORS:
        return prod(factors)
    if factors.start <= factors.step + 1:  # a multifactorial, with or without the factor 1
        factorial: int = multi_fac(factors[-1], factors.step)
        return factorial
    middle = len(factors) // 2
    product: int = mpz(_multiply_range(factors[:middle])) * _multiply_range(factors[middle:])
    return product


class _Node(NamedTuple):
    """The statistics of the symbols that have followed one context. It is never modified."""

    counts: Mapping[Hashable, int]
    total_count: int
    estimate: Q  # P_e, the KT probability of those symbols
    weighted_mass: Q  # P_w = (P_e + the product of the children's P_w) / 2, or P_e at full depth
    children: Mapping[Hashable, _Node]  # by the next older symbol of context
    # Below a context that has occurred once, every node is the same. So that node stores the whole
    # context of the occurrence in place of children, and stands for its own descendants.
    only_context: Sequence[Hashable] | None = None

    def get_children(self, depth: int) -> Mapping[Hashable, _Node]:
        """Return the children of this node, which is at `depth`."""
        return self.children if self.only_context is None else {self.only_context[depth]: self}

    def multiply_siblings(self, depth: int, key: Hashable) -> Q:
        """Return the product of P_w over the children of this node at `depth`, except `key`."""
        children = self.get_children(depth)
        if len(children) <= 2:
            return prod(
                [
                    children[sibling_key].weighted_mass
                    for sibling_key in children
                    if sibling_key != key
                ],
                start=ONE,
            )
        return (2 * self.weighted_mass - self.estimate) / children.get(
            key, _EMPTY_NODE
        ).weighted_mass


_EMPTY_NODE = _Node({}, 0, ONE, ONE, {})


def _create_singleton(symbol: Hashable, context: Sequence[Hashable], alphabet_size: int) -> _Node:
    """Return the node of a `context` that has occurred once, followed by `symbol`."""
    probability = Q(1, alphabet_size)
    return _Node({symbol: 1}, 1, probability, probability, {}, context)


class ExactContextTree(NamedTuple):
    """An immutable context tree. An update copies only the nodes of the current context."""

    alphabet_size: int
    context: tuple[Hashable, ...]  # the last `depth` symbols, most recent first
    root: _Node

    @property
    def mass(self) -> Q:
        """The probability of the symbols so far."""
        return self.root.weighted_mass

    def add_symbol(self, symbol: Hashable) -> ExactContextTree:
        """Return the tree after `symbol`."""
        path = self._find_path()
        updated_node = _create_singleton(symbol, self.context, self.alphabet_size)
        for depth in reversed(range(len(path))):
            node = path[depth]
            if not node.total_count:
                continue
            symbol_count = node.counts.get(symbol, 0)
            estimate = node.estimate * Q(
                2 * symbol_count + 1, 2 * node.total_count + self.alphabet_size
            )
            weighted_mass = estimate
            children = node.children
            if depth < len(self.context):
                key = self.context[depth]
                children_product = node.multiply_siblings(depth, key) * updated_node.weighted_mass
                weighted_mass = (estimate + children_product) / 2
                children = {**node.get_children(depth), key: updated_node}
            counts = {**node.counts, symbol: symbol_count + 1}
            updated_node = _Node(counts, node.total_count + 1, estimate, weighted_mass, children)
        context = (symbol, *self.context)[: len(self.context)]
        return ExactContextTree(self.alphabet_size, context, updated_node)

    def predict_symbols(self, symbols: Collection[Hashable]) -> dict[Hashable, Q]:
        """Return the probability that each of `symbols` is next."""
        # The mass after symbol a is linear in the counts: Σ scale·(2·n_a + 1), over the path.
        path = self._find_path()
        scales = []
        coefficient = ONE
        *inner_nodes, leaf = path
        for depth, node in enumerate(inner_nodes):
            coefficient /= 2
            scales.append(coefficient * node.estimate / (2 * node.total_count + self.alphabet_size))
            coefficient *= node.multiply_siblings(depth, self.context[depth])
        scales.append(coefficient * leaf.estimate / (2 * leaf.total_count + self.alphabet_size))
        probability_by_counts: dict[tuple[int, ...], Q] = {}
        probabilities = {}
        for symbol in symbols:
            counts = tuple(node.counts.get(symbol, 0) for node in path)
            if counts not in probability_by_counts:
                terms = (scale * (2 * n + 1) for scale, n in zip(scales, counts, strict=True))
                probability_by_counts[counts] = sum(terms, ZERO) / self.mass
            probabilities[symbol] = probability_by_counts[counts]
        return probabilities

    def _find_path(self) -> list[_Node]:
        """Return the nodes of the current context, down to the first empty one or to full depth."""
        path = [self.root]
        for depth, key in enumerate(self.context):
            if not path[-1].total_count:
                return path
            path.append(path[-1].get_children(depth).get(key, _EMPTY_NODE))
        return path


def build_context_tree(
    history: Sequence[Hashable], depth: int, alphabet_size: int
) -> ExactContextTree:
    """Return the tree of `history`, whose first `depth` symbols are only context."""
    join_symbols: Any = "".join if isinstance(history, str) else tuple

    def read_context(index: int) -> Sequence[Hashable]:
        """Return the `depth` symbols before `index`, most recent first."""
        return history[index - depth : index][::-1]

    def build_node(indices: Sequence[int], node_depth: int) -> _Node:
        """Return the node at `node_depth` for the symbols at `indices`, which share its context."""
        if len(indices) == 1:
            (index,) = indices
            return _create_singleton(history[index], read_context(index), alphabet_size)
        counts = count_symbols(join_symbols([history[index] for index in indices]))
        estimate = compute_dirichlet_mass(tuple(counts.values()), alphabet_size, KT_COUNT_WEIGHT)
        if node_depth == depth:
            return _Node(counts, len(indices), estimate, estimate, {})
        groups = defaultdict(list)
        for index in indices:
            groups[history[index - node_depth - 1]].append(index)
        children = {}
        children_product = ONE
        for key, group in groups.items():
            children[key] = build_node(group, node_depth + 1)
            children_product *= children[key].weighted_mass
        return _Node(counts, len(indices), estimate, (estimate + children_product) / 2, children)

    symbol_indices = range(depth, len(history))
    root = build_node(symbol_indices, 0) if symbol_indices else _EMPTY_NODE
    return ExactContextTree(alphabet_size, tuple(read_context(len(history))), root)
