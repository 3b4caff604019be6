"""A partially observable Markov decision process (POMDP) as an environment."""

import reprlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

from speedcheck.model.agents.arguments import reject_argument, validate_history
from speedcheck.model.agents.caches import BoundedCache, PrefixStateCache
from speedcheck.model.agents.histories import get_action_index
from speedcheck.model.agents.protocols import Action, History, Percept
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.validation import validate_integer, validate_unit_interval

__all__ = ["POMDP", "Branch", "Payoff", "Row"]

type Row = tuple[tuple[int, Q], ...]
"""A sparse distribution over indices: the (index, probability) pairs with positive probability."""

type Payoff = Q | tuple[Payoff, ...]
"""One payoff for a whole `Row`, or a tuple with a `Payoff` for each of its pairs."""

BELIEF_CACHE_SIZE = 1 << 18
"""The capacity of a POMDP's cache of belief updates, in 64-bit words of denominators."""

_MAX_ROWS_IN_REPR = 64
_WORD_BITS = 64
_CACHE_ENTRY_OVERHEAD_WORDS = 16


class Branch(NamedTuple):
    """A probability, and the posterior belief that goes with it."""

    probability: Q
    """The probability of a percept, or of a whole history."""
    belief: Row
    """The posterior distribution of the state. It is empty if the probability is 0."""


_IMPOSSIBLE_BRANCH = Branch(ZERO, ())


@dataclass(frozen=True)
class POMDP:
    """An environment with a hidden state, on which the observations and the payoffs depend.

    `load_pomdp`, `from_arrays` and `from_gymnasium` build one from more convenient inputs.

    The agent of a POMDP does not observe its payoffs, which would reveal the state. The reward of
    a percept is therefore the expected payoff given the history and the observation, mapped into
    [0, 1] so that payoff = `offset` + `scale` * reward.

    Args:
        actions: The names of the actions.
        observations: The names of the observations.
        start: The distribution of the initial state.
        transitions: `transitions[a][s]` is the distribution of the next state after action index
            `a` in state `s`.
        emissions: `emissions[a][t]` is the distribution of the observation index when action index
            `a` leads to state `t`.
        payoffs: `payoffs[a][s]` is a number in the problem's own units, or a tuple with an item
            for each pair of `transitions[a][s]`. That item is a number, or a tuple with a number
            for each pair of the corresponding row of `emissions`.
        discount: The geometric discount that the planner uses by default, in [0, 1].
        costs: Whether the payoffs are to be minimised.
        max_cycles: The number of cycles after which an episode is truncated, or None. In later
            cycles the last observation repeats and the payoff is 0.

    Raises:
        InputError: If a table has the wrong shape, or a row is not an exact distribution.
    """

    actions: tuple[Action, ...]
    observations: tuple[Hashable, ...]
    start: Row
    transitions: tuple[tuple[Row, ...], ...]
    emissions: tuple[tuple[Row, ...], ...]
    payoffs: tuple[tuple[Payoff, ...], ...]
    discount: Q = ONE
    costs: bool = False
    max_cycles: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "discount", validate_unit_interval("`discount`", self.discount))
        if self.max_cycles is not None:
            validate_integer("`max_cycles`", self.max_cycles, 1)
        try:
            self._validate_tables()
        except InputError:
            raise
        except TypeError, ValueError:
            raise InputError(
                "POMDP takes tuples of names, and nested tuples of (index, probability) pairs."
                " For dense tables, use speedcheck.formats.arrays.from_arrays"
            ) from None

    def __repr__(self) -> str:
        if self.states * len(self.actions) > _MAX_ROWS_IN_REPR:
            return (
                f"<POMDP with {self.states} states, {len(self.actions)} actions,"
                f" {len(self.observations)} observations and discount {self.discount}>"
            )
        arguments = [f"{field.name}={getattr(self, field.name)!r}" for field in fields(self)]
        return f"POMDP({', '.join(arguments)})"

    @property
    def states(self) -> int:
        """The number of states."""
        return len(self.transitions[0])

    @cached_property
    def offset(self) -> Q:
        """The worst payoff, which has reward 0."""
        return max(self._distinct_payoffs) if self.costs else min(self._distinct_payoffs)

    @cached_property
    def scale(self) -> Q:
        """The best payoff minus the worst, or ±1 if they are equal. It is negative for costs."""
        payoff_range = max(self._distinct_payoffs) - min(self._distinct_payoffs) or ONE
        return -payoff_range if self.costs else payoff_range

    def percepts(self, history: History, action: Action) -> list[Percept]:
        """Return the percepts that have positive probability after `history` and `action`."""
        history = validate_history(history)
        belief = self.filter_history(history).belief
        return list(self.compute_branches_at(history, len(history), belief, action))

    def mass(self, history: History) -> Q:
        """Return the probability of the percepts of `history`, given its actions."""
        return self.filter_history(history).probability

    def filter_history(self, history: History) -> Branch:
        """Return the mass of `history` and the belief after it.

        The computation resumes from the prefix that `history` shares with the previous one.
        """
        return self._prefix_cache.get_state(validate_history(history))

    def history(self, *cycles: tuple[Action, Hashable]) -> History:
        """Return the history with these (action, observation) pairs and the rewards they imply.

        Raises:
            InputError: If an observation has probability 0.
        """
        history: list[tuple[Action, Percept]] = []
        belief = self.start
        for index, cycle in enumerate(cycles):
            if not isinstance(cycle, tuple | list) or len(cycle) != 2:
                reject_argument(
                    "cycles", cycle, "pairs, as in pomdp.history((action, observation), ...)"
                )
            action, observation = cycle
            branches = self.compute_branches_at(history, index, belief, action)
            percept = next(
                (candidate for candidate in branches if candidate.observation == observation), None
            )
            if percept is None:
                raise InputError(
                    f"cycle {index + 1}: the observation after {action!r} must be one of"
                    f" {[candidate.observation for candidate in branches]}, got {observation!r}"
                )
            history.append((action, percept))
            belief = branches[percept].belief
        return tuple(history)

    def clip_horizon(self, elapsed_cycles: int, horizon: int) -> int:
        """Return how many of the `horizon` cycles after `elapsed_cycles` precede truncation."""
        if self.max_cycles is None:
            return horizon
        return max(min(horizon, self.max_cycles - elapsed_cycles), 0)

    def compute_branches(self, belief: Row, action: Action) -> dict[Percept, Branch]:
        """Return each percept's probability and posterior after `belief` and `action`.

        It ignores `max_cycles`. The result is cached, and must not be modified.
        """
        key = (belief, get_action_index(action, self.actions))
        branches = self._branch_cache.get(key)
        if branches is None:
            branches = dict(self._generate_branches(*key))
            self._branch_cache.store_entry(key, branches, _estimate_word_count(branches.values()))
        return branches

    def compute_branches_at(
        self, cycles: Sequence[tuple[Action, Percept]], index: int, belief: Row, action: Action
    ) -> dict[Percept, Branch]:
        """Return the branches of `action` at the `belief` after `cycles[:index]`.

        From `max_cycles` on, there is one branch, which repeats the last observation with payoff 0
        and keeps `belief`. An empty `belief` has none.
        """
        if self.max_cycles is None or index < self.max_cycles or not belief:
            return self.compute_branches(belief, action)
        get_action_index(action, self.actions)  # raises if it is unknown
        _, last_percept = cycles[index - 1]
        return {Percept(last_percept.observation, -self.offset / self.scale): Branch(ONE, belief)}

    def _validate_tables(self) -> None:
        """Raise `InputError` unless the names are distinct and the tables are well formed.

        The lengths of the tuples inside `payoffs[a][s]` are not checked.
        """
        for name in "actions", "observations":
            names = getattr(self, name)
            if len(set(names)) < len(names):
                raise InputError(f"`{name}` must be distinct, got {reprlib.repr(names)}")
        for name in "transitions", "emissions", "payoffs":
            table = getattr(self, name)
            if not table or [len(rows) for rows in table] != [self.states] * len(self.actions):
                raise InputError(f"`{name}` must have an entry for each action and state")
        _validate_rows("start", [[self.start]], self.states)
        _validate_rows("transitions", self.transitions, self.states)
        _validate_rows("emissions", self.emissions, len(self.observations))
        if not all(isinstance(payoff, Q) for payoff in _flatten_payoffs(self.payoffs)):
            raise InputError("`payoffs` must be exact, such as Q(-1) or Q(1, 3)")

    def _extend_prefix(self, prefix: Branch, history: History, index: int) -> Branch:
        """Return the branch of `history[: index + 1]`, from `prefix`, that of `history[:index]`."""
        action, percept = history[index]
        branches = self.compute_branches_at(history, index, prefix.belief, action)
        probability, belief = branches.get(percept, _IMPOSSIBLE_BRANCH)
        return Branch(prefix.probability * probability, belief)

    def _generate_branches(
        self, belief: Row, action_index: int
    ) -> Iterator[tuple[Percept, Branch]]:
        """Yield the items of `compute_branches` for `belief` and `action_index`."""
        transitions = self.transitions[action_index]
        emissions = self.emissions[action_index]
        payoffs = self.payoffs[action_index]
        # Both tables are keyed by observation index, and weighted by joint probability.
        state_weights: dict[int, dict[int, Q]] = defaultdict(lambda: defaultdict(Q))
        weighted_payoffs: dict[int, Q] = defaultdict(Q)
        for state, state_probability in belief:
            for transition, arrival_payoff in pair_with_payoffs(transitions[state], payoffs[state]):
                next_state, transition_probability = transition
                for emission, payoff in pair_with_payoffs(emissions[next_state], arrival_payoff):
                    observation_index, emission_probability = emission
                    weight = state_probability * (transition_probability * emission_probability)
                    state_weights[observation_index][next_state] += weight
                    weighted_payoffs[observation_index] += weight * payoff  # type: ignore[operator]
        for observation_index, weights in sorted(state_weights.items()):
            probability = sum(weights.values(), ZERO)
            reward = (weighted_payoffs[observation_index] / probability - self.offset) / self.scale
            posterior = tuple((state, weights[state] / probability) for state in sorted(weights))
            percept = Percept(self.observations[observation_index], reward)
            yield percept, Branch(probability, posterior)

    @cached_property
    def _distinct_payoffs(self) -> set[Q]:
        """The numbers in `payoffs`, and 0 if `max_cycles` is set."""
        payoffs = set(_flatten_payoffs(self.payoffs))
        return payoffs if self.max_cycles is None else payoffs | {ZERO}

    @cached_property
    def _branch_cache(self) -> BoundedCache[tuple[Row, int], dict[Percept, Branch]]:
        """The result of `compute_branches` for recent pairs of a belief and an action index."""
        return BoundedCache(BELIEF_CACHE_SIZE)

    @cached_property
    def _prefix_cache(self) -> PrefixStateCache[Branch]:
        """The result of `filter_history` for the prefixes of the previous history."""
        initial_state = Branch(ONE, self.start)
        return PrefixStateCache(initial_state, self._extend_prefix, tracks_partial_sums=False)


def _estimate_word_count(branches: Iterable[Branch]) -> int:
    """Return the approximate size of a cache entry that holds `branches`, in 64-bit words."""
    word_count = _CACHE_ENTRY_OVERHEAD_WORDS
    for _, posterior in branches:
        _, first_probability = posterior[0]
        words_per_state = 1 + first_probability.denominator.bit_length() // _WORD_BITS
        word_count += len(posterior) * words_per_state
    return word_count


def pair_with_payoffs(row: Row, payoff: Payoff) -> Iterator[tuple[tuple[int, Q], Payoff]]:
    """Iterate over the pairs of `row`, each with its item of `payoff`, or with a scalar `payoff`.

    Raises:
        InputError: If `payoff` is a tuple whose length is not that of `row`.
    """
    payoffs = payoff if isinstance(payoff, tuple) else (payoff,) * len(row)
    if len(payoffs) != len(row):
        raise InputError(f"a row of {len(row)} pairs needs as many payoffs, got {len(payoffs)}")
    return zip(row, payoffs, strict=True)


def deduplicate_by_identity[T](items: Iterable[T]) -> Iterable[T]:
    """Return each distinct object in `items` once. Large tables share their equal rows."""
    return {id(item): item for item in items}.values()


def _flatten_payoffs(payoff: Payoff) -> Iterator[Q]:
    """Yield the numbers in `payoff`, skipping repeated objects within a tuple."""
    if not isinstance(payoff, tuple):
        yield payoff
        return
    for item in deduplicate_by_identity(payoff):
        if isinstance(item, tuple):
            yield from _flatten_payoffs(item)
        else:
            yield item


def _validate_rows(name: str, table: Iterable[Iterable[Row]], index_count: int) -> None:
    """Raise `InputError` unless each row of `table` is a distribution on `range(index_count)`.

    Its probabilities must be positive and sum to a `Q`, and its indices must be distinct.
    """
    for row in deduplicate_by_identity(row for rows in table for row in rows):
        total = sum([probability for _, probability in row])
        indices = {
            index for index, probability in row if probability > 0 and 0 <= index < index_count
        }
        if total != 1 or not isinstance(total, Q) or len(indices) < len(row):
            raise InputError(
                f"`{name}` has the row {reprlib.repr(row)}, which is not a distribution of"
                f" exact Q over indices below {index_count}"
            )
