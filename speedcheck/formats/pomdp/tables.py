"""Tables in which `*` matches every index, and a later entry overrides an earlier one.

A wildcard is never expanded. Each entry is stored under its (action, state) pattern with its
source position, and each row is assembled at the end from the at most four patterns that match it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

from speedcheck.formats.distributions import normalise_row
from speedcheck.formats.pomdp.symbols import WILDCARD
from speedcheck.formats.pomdp.tokenizer import Source, SourcePosition
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.pomdp import Payoff, Row

type Rows = tuple[tuple[Row, ...], ...]
type Assignment = tuple[SourcePosition, Any]
type Pattern = tuple[int, int]
type Patterns = tuple[Pattern, ...]

MAX_NONZERO_NUMBERS = 5_000_000
_UNASSIGNED: SourcePosition = (-1, 0)
# The components of a cell of `PayoffTable`.
_NEXT_STATE_AXIS = 0
_OBSERVATION_AXIS = 1


def make_sparse_row(probabilities: list[Q]) -> Row:
    """Return the nonzero `probabilities` with their indices."""
    return tuple(compress(enumerate(probabilities), probabilities))


class EntryCountLimit:
    """A count of table entries, which is checked before the entries are allocated."""

    def __init__(self) -> None:
        self.total_count = 0

    def reserve_entries(self, entry_count: int) -> None:
        """Add `entry_count` entries, and raise `InputError` if the total exceeds the limit."""
        self.total_count += entry_count
        if self.total_count > MAX_NONZERO_NUMBERS:
            raise InputError(f"the tables are limited to {MAX_NONZERO_NUMBERS:,} nonzero numbers")


class _PatternTable:
    """The last assignment to each cell under each (action, state) pattern."""

    def __init__(self, action_count: int, state_count: int, entry_limit: EntryCountLimit) -> None:
        self.assignments: dict[Pattern, dict[Any, Assignment]] = defaultdict(dict)
        self.action_count = action_count
        self.state_count = state_count
        self.entry_limit = entry_limit

    def _match_patterns(self, action: int) -> Iterator[Patterns]:
        """Yield, for each state, the patterns in use that match it and `action`."""
        assignments = self.assignments
        candidates = (WILDCARD, WILDCARD), (action, WILDCARD)
        shared_patterns = tuple(pattern for pattern in candidates if pattern in assignments)
        for state in range(self.state_count):
            patterns = shared_patterns
            if (WILDCARD, state) in assignments:
                patterns = (*patterns, (WILDCARD, state))
            if (action, state) in assignments:
                patterns = (*patterns, (action, state))
            yield patterns

    def _find_last_assignment(
        self, patterns: Patterns, cells: tuple[Any, ...], default_assignment: Assignment
    ) -> Assignment:
        """Return the assignment to any of `cells` under `patterns` that is last in the file.

        Return `default_assignment` if none comes after it.
        """
        last_assignment = default_assignment
        for pattern in patterns:
            assignments = self.assignments[pattern]
            for cell in cells:
                if cell in assignments and assignments[cell][0] > last_assignment[0]:
                    last_assignment = assignments[cell]
        return last_assignment


class DistributionTable(_PatternTable):
    """T or O. A cell is a column, which holds a probability, or `WILDCARD`, which holds a row."""

    def build_rows(self, source: Source, describe_row: Callable[[int, int], str]) -> Rows:
        """Return the normalised rows, by action and state.

        Raise `InputError` if a row is undefined, or its sum is not within `SUM_TOLERANCE` of 1. The
        message has the text `describe_row(action, state)`, and a defined row's line number in
        `source`.
        """
        matches = [list(self._match_patterns(action)) for action in range(self.action_count)]
        # Rows that match the same patterns are equal, so only the first is assembled.
        first_matches: dict[Patterns, tuple[int, int, Assignment]] = {}
        for action, patterns_by_state in enumerate(matches):
            for state, patterns in enumerate(patterns_by_state):
                if patterns not in first_matches:
                    row_assignment = self._find_last_assignment(
                        patterns, (WILDCARD,), (_UNASSIGNED, ())
                    )
                    cell_count = sum([len(self.assignments[pattern]) for pattern in patterns])
                    self.entry_limit.reserve_entries(len(row_assignment[1]) + cell_count)
                    first_matches[patterns] = action, state, row_assignment
        rows: dict[Patterns, Row] = {}
        normalised_rows: dict[Row, Row] = {}  # makes equal rows one object
        for patterns, (action, state, row_assignment) in first_matches.items():
            position, row = self._apply_overrides(patterns, *row_assignment)
            if position == _UNASSIGNED:
                raise InputError(
                    f"no entry defines {describe_row(action, state)}, so it sums to 0 instead of 1"
                )
            normalised_row = normalised_rows.get(row)
            if normalised_row is None:
                try:
                    normalised_row = normalise_row(row, describe_row(action, state))
                except InputError as error:
                    raise source.make_error(position, str(error)) from None
                normalised_rows[row] = normalised_row
            rows[patterns] = normalised_row
        return tuple(
            tuple(map(rows.__getitem__, patterns_by_state)) for patterns_by_state in matches
        )

    def _apply_overrides(
        self, patterns: Patterns, row_position: SourcePosition, row: Row
    ) -> tuple[SourcePosition, Row]:
        """Apply to `row` the assignments under `patterns` that come after `row_position`.

        Return the position of the last assignment that applies, and the new row.
        """
        overrides = [
            (position, column, probability)
            for pattern in patterns
            for column, (position, probability) in self.assignments[pattern].items()
            if position > row_position
        ]
        if not overrides:
            return row_position, row
        overrides.sort()
        probabilities = dict(row) | {column: probability for _, column, probability in overrides}
        last_position = overrides[-1][0]
        return last_position, tuple(
            sorted(
                [
                    (column, probability)
                    for column, probability in probabilities.items()
                    if probability
                ]
            )
        )


class PayoffTable(_PatternTable):
    """R. A cell is a (next state, observation) pattern, and holds a number."""

    def build_payoffs(self, transitions: Rows, emissions: Rows) -> tuple[tuple[Payoff, ...], ...]:
        """Return the payoffs of the outcomes that `transitions` and `emissions` allow.

        A payoff is indexed by the next state or the observation only if it may depend on it.
        """
        next_state_patterns = self._find_patterns_with_index(_NEXT_STATE_AXIS)
        observation_patterns = self._find_patterns_with_index(_OBSERVATION_AXIS)
        # Payoffs with the same action, patterns and transition row are equal, and are built once.
        rows_by_key: dict[tuple[int, Patterns, int], Row] = {}
        keys_by_action = []
        for action, rows in enumerate(transitions):
            matches = zip(self._match_patterns(action), rows, strict=True)
            keys = [(action, patterns, id(row)) for patterns, row in matches]
            rows_by_key.update(zip(keys, rows, strict=True))
            keys_by_action.append(keys)
        for (action, patterns, _), row in rows_by_key.items():
            if not observation_patterns.isdisjoint(patterns):
                self.entry_limit.reserve_entries(
                    sum(len(emissions[action][next_state]) for next_state, _ in row)
                )
            elif not next_state_patterns.isdisjoint(patterns):
                self.entry_limit.reserve_entries(len(row))
        find_last_assignment = self._find_last_assignment

        def build_payoff(action: int, patterns: Patterns, row: Row) -> Any:
            """Return the payoff of `action` under `patterns`, for the transition `row`.

            It is a number, a tuple by next state, or such a tuple of tuples by observation.
            """
            default_assignment = find_last_assignment(
                patterns, ((WILDCARD, WILDCARD),), (_UNASSIGNED, ZERO)
            )
            depends_on_observation = not observation_patterns.isdisjoint(patterns)
            if not depends_on_observation and next_state_patterns.isdisjoint(patterns):
                return default_assignment[1]
            state_assignments = [
                (
                    next_state,
                    find_last_assignment(patterns, ((next_state, WILDCARD),), default_assignment),
                )
                for next_state, _ in row
            ]
            if not depends_on_observation:
                return tuple(payoff for _, (_, payoff) in state_assignments)
            return tuple(
                tuple(
                    find_last_assignment(
                        patterns,
                        ((WILDCARD, observation), (next_state, observation)),
                        state_assignment,
                    )[1]
                    for observation, _ in emissions[action][next_state]
                )
                for next_state, state_assignment in state_assignments
            )

        payoffs = {
            (action, patterns, row_id): build_payoff(action, patterns, row)
            for (action, patterns, row_id), row in rows_by_key.items()
        }
        return tuple(tuple(map(payoffs.__getitem__, keys)) for keys in keys_by_action)

    def _find_patterns_with_index(self, axis: int) -> set[Pattern]:
        """Return the patterns that have a cell whose component `axis` is not a wildcard."""
        return {
            pattern
            for pattern, cells in self.assignments.items()
            if any(cell[axis] != WILDCARD for cell in cells)
        }
