"""Hypothesis strategies for environments, policies, discounts and weights.

Every value is valid by construction, so nothing is filtered. Values shrink towards small integers.
Building a strategy costs more than drawing from it, so those built for each case are cached.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import batched, product

from hypothesis import strategies as st

from speedcheck.model.agents import (
    LOSS,
    WIN,
    Action,
    BayesMixture,
    Environment,
    Finite,
    History,
    Percept,
    Policy,
    Polynomial,
    SpeedMixture,
    TableEnvironment,
    TablePolicy,
    next_percepts,
)
from speedcheck.model.agents.environments import BINARY_ACTIONS
from speedcheck.model.agents.policies import list_observation_keys
from speedcheck.model.exact import ONE, Q
from speedcheck.model.validation import validate_integer

__all__ = [
    "Staircase",
    "alphabets",
    "chances",
    "discounts",
    "environments",
    "histories",
    "mixtures",
    "policies",
    "slowdowns",
    "speed_mixtures",
    "weights",
]

#: The limit on the entries of a table, because Hypothesis limits the bytes of one case.
MAX_TABLE_ENTRIES = 4096
#: The size of the draw for every small table.
MIN_DRAW_BYTES = 48


@cache
def chances(*, positive: bool = False) -> st.SearchStrategy[Q]:
    """Generate multiples of 1/12 in [0, 1], or in (0, 1] if `positive`."""
    probabilities = sorted(
        (Q(n, 12) for n in range(1 if positive else 0, 13)), key=lambda q: q.denominator
    )
    return st.sampled_from(probabilities)


@cache
def weights(n: int, *, complete: bool = False) -> st.SearchStrategy[tuple[Q, ...]]:
    """Generate `n` positive weights that sum to at most 1, or to exactly 1 if `complete`."""

    def normalise_numerators(numerators: list[int], unassigned_numerator: int) -> tuple[Q, ...]:
        return tuple(
            Q(numerator, sum(numerators) + unassigned_numerator) for numerator in numerators
        )

    numerator_lists = st.lists(st.integers(1, 6), min_size=n, max_size=n)
    return st.builds(normalise_numerators, numerator_lists, st.integers(0, 0 if complete else 3))


@cache
def alphabets(size: int = 2) -> st.SearchStrategy[tuple[Percept, ...]]:
    """Generate `size` percepts: `LOSS`, one with a positive reward, and any others."""
    other_rewards = [chances()] * (validate_integer("the size", size, 2) - 2)
    rewards = st.tuples(st.just(LOSS.reward), chances(positive=True), *other_rewards)
    return rewards.map(lambda values: tuple(Percept(*pair) for pair in enumerate(values)))


@cache
def _make_bytes_strategy(min_byte_count: int) -> st.SearchStrategy[bytes]:
    """Generate at least `min_byte_count` bytes. One draw is much faster than one for each entry."""
    # Hypothesis zeroes a draw whose size changes as it varies a case, so use one minimum size.
    byte_count = max(min_byte_count, MIN_DRAW_BYTES)
    return st.binary(min_size=byte_count, max_size=byte_count)


@cache
def _list_rows(percept_count: int, measure: bool, full_support: bool) -> list[tuple[Q, ...]]:
    """Return the rows of `percept_count` probabilities with a small denominator, simplest first.

    Each row sums to at most 1, or to exactly 1 with `measure`. With `full_support` no probability
    is 0.
    """
    denominator = max(2 * percept_count, 4)
    rows = [
        tuple(Q(numerator, denominator) for numerator in numerators)
        for numerators in product(
            range(1 if full_support else 0, denominator + 1), repeat=percept_count
        )
        if sum(numerators) == denominator or (sum(numerators) < denominator and not measure)
    ]
    return sorted(rows, key=lambda row: (sum(row) != 1, max(q.denominator for q in row)))


def environments(
    depth: int,
    actions: Sequence[Action] = BINARY_ACTIONS,
    alphabet: Sequence[Percept] = (LOSS, WIN),
    *,
    measure: bool = False,
    full_support: bool = False,
) -> st.SearchStrategy[TableEnvironment]:
    """Generate table environments.

    Args:
        depth: The number of cycles in the table.
        actions: The actions.
        alphabet: The percepts, of which there are at most 4.
        measure: Whether no mass is lost before `depth`.
        full_support: Whether every history of `depth` cycles has positive mass.
    """
    return _make_environment_strategy(depth, tuple(actions), tuple(alphabet), measure, full_support)


@lru_cache(maxsize=512)
def _make_environment_strategy(
    depth: int,
    actions: tuple[Action, ...],
    alphabet: tuple[Percept, ...],
    measure: bool,
    full_support: bool,
) -> st.SearchStrategy[TableEnvironment]:
    """Return the strategy of `environments`, cached on its hashable arguments."""
    percept_count = validate_integer("the number of percepts", len(alphabet), 1, 4)
    rows = _list_rows(percept_count, measure, full_support)
    row_count = sum(len(actions) * (len(actions) * len(alphabet)) ** t for t in range(depth))
    validate_integer(
        "the size of the table", row_count * len(alphabet), max_value=MAX_TABLE_ENTRIES
    )
    bytes_per_row = 2 if len(rows) > 256 else 1

    def build_table(random_bytes: bytes) -> TableEnvironment:
        """Return the environment whose rows `random_bytes` select, in breadth-first order."""
        choices = (
            int.from_bytes(chunk) for chunk in batched(random_bytes, bytes_per_row, strict=False)
        )
        masses = {"": ONE}
        layer = [""]
        for _ in range(depth):
            parents = layer
            layer = []
            for parent, action_index in product(parents, range(len(actions))):
                for percept_index, probability in enumerate(rows[next(choices) % len(rows)]):
                    layer.append(f"{parent} {action_index}:{percept_index}".lstrip())
                    masses[layer[-1]] = masses[parent] * probability
        return TableEnvironment(
            {key: mass for key, mass in masses.items() if mass}, actions, alphabet
        )

    return _make_bytes_strategy(row_count * bytes_per_row).map(build_table)


def policies(
    cycles: int,
    actions: Sequence[Action] = BINARY_ACTIONS,
    alphabet: Sequence[Percept] = (LOSS, WIN),
) -> st.SearchStrategy[TablePolicy]:
    """Generate table policies for `cycles` cycles, whose default is the first of `actions`."""
    keys = list_observation_keys(cycles, alphabet)

    def build_table(random_bytes: bytes) -> TablePolicy:
        choices = zip(keys, (byte % len(actions) for byte in random_bytes), strict=False)
        return TablePolicy({key: actions[i] for key, i in choices if i}, actions[0])

    return _make_bytes_strategy(len(keys)).map(build_table)


@cache
def discounts(lifetime: int, *, positive: bool = False) -> st.SearchStrategy[Finite]:
    """Generate discounts for `lifetime` cycles.

    The last weight is positive. The others may be 0, unless `positive` is set.
    """
    cycle_count = validate_integer("the lifetime", lifetime, 1)
    last_weight = chances(positive=True)
    earlier_weight = last_weight if positive else st.one_of(last_weight, chances())
    earlier_weights = [earlier_weight] * (cycle_count - 1)
    return st.tuples(*earlier_weights, last_weight).map(Finite)


@st.composite
def mixtures(
    draw: st.DrawFn,
    depth: int,
    actions: Sequence[Action] = BINARY_ACTIONS,
    alphabet: Sequence[Percept] = (LOSS, WIN),
    *,
    most: int = 2,
    measure: bool = False,
    full_support: bool = False,
) -> BayesMixture:
    """Generate mixtures of 1 to `most` tables, with the other arguments of `environments`.

    `full_support` applies to the first member.
    """
    tables = partial(environments, depth, actions, alphabet, measure=measure)
    members = [draw(tables(full_support=full_support))]
    members += [draw(tables()) for _ in range(draw(st.integers(0, most - 1)))]
    return BayesMixture(members, draw(weights(len(members))))


@dataclass(frozen=True)
class Staircase:
    """A slowdown that takes `values` at 0, 1, 2, …, and is constant after the last."""

    values: tuple[int, ...]

    def __call__(self, t: int) -> int:
        return self.values[min(t, len(self.values) - 1)]


@cache
def slowdowns(depth: int) -> st.SearchStrategy[Polynomial | Staircase]:
    """Generate nondecreasing functions g ≥ 1: polynomials, and step functions up to `depth`."""
    value_lists = st.lists(st.integers(1, 20), min_size=depth + 1, max_size=depth + 1)
    staircases = value_lists.map(lambda values: Staircase(tuple(sorted(values))))
    return st.one_of(st.integers(0, 4).map(Polynomial), staircases)


@st.composite
def speed_mixtures(
    draw: st.DrawFn, depth: int, *, most: int = 2, full_support: bool = False
) -> SpeedMixture:
    """Generate speed mixtures of 1 to `most` binary measures of `depth` cycles.

    `full_support` applies to the first member.
    """
    xi = draw(mixtures(depth, most=most, measure=True, full_support=full_support))
    return SpeedMixture(xi.environments, xi.weights, [draw(slowdowns(depth)) for _ in xi.weights])


@st.composite
def histories(
    draw: st.DrawFn, environment: Environment, longest: int, policy: Policy | None = None
) -> History:
    """Generate possible histories of `environment` with up to `longest` cycles.

    The actions are those of `policy`, or arbitrary if it is None.
    """
    history: History = ()
    for _ in range(draw(st.integers(0, longest))):
        action = draw(st.sampled_from(environment.actions)) if policy is None else policy(history)
        percepts = list(next_percepts(environment, history, action))
        if not percepts:
            break
        history = (*history, (action, draw(st.sampled_from(percepts))))
    return history
