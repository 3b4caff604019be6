"""Parsing of a .POMDP file: the table entries, and the assembly of the `POMDP`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, product
from os import PathLike

from speedcheck.formats.pomdp.keywords import reject_table_keywords
from speedcheck.formats.pomdp.preamble import Preamble, get_mnemonic, validate_declaration
from speedcheck.formats.pomdp.symbols import WILDCARD, NameTable, NumberTable, ProbabilityTable
from speedcheck.formats.pomdp.tables import (
    DistributionTable,
    EntryCountLimit,
    PayoffTable,
    Rows,
    make_sparse_row,
)
from speedcheck.formats.pomdp.tokenizer import Entry, Source
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Exact, Q
from speedcheck.model.pomdp import POMDP, Row
from speedcheck.model.validation import describe_value, validate_unit_interval

MEBIBYTE = 2**20
MAX_CHARACTERS = 64 * MEBIBYTE
#: The fields of an entry are an action, a state and a column, and in R: also an observation.
_CELL_FIELD_COUNT = 3
#: An entry may omit its last field to give a row, or its last two to give a matrix.
_MAX_OMITTED_FIELDS = 2
_TABLE_SYNTAX = {
    "t": "'T: action : state : next-state probability'",
    "o": "'O: action : next-state : observation probability'",
    "r": "'R: action : state : next-state : observation number'",
}
_MDP_REWARD_SYNTAX = "'R: action : state : next-state number' in a file without 'observations:'"


def load_pomdp(
    path: str | PathLike[str], discount: Exact | None = None, *, start: str | int | None = None
) -> POMDP:
    """Return the POMDP or the MDP in a UTF-8 file in Cassandra's format.

    Args:
        path: The path of the file.
        discount: Replaces the file's discount, and makes `discount:` optional.
        start: The name or the index of a state that replaces the file's initial distribution.

    Raises:
        InputError: If the file is unreadable or invalid. The message gives the line number, if
            the error has one.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(
            f'`path` must be a path, as in load_pomdp("tiger.POMDP"), got {describe_value(path)}'
        )
    try:
        # Old files have comments in other encodings. `Source` rejects invalid bytes elsewhere.
        with open(path, encoding="utf-8-sig", errors="replace") as file:  # noqa: PTH123
            return parse_pomdp(file.read(MAX_CHARACTERS + 1), discount, start=start)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_pomdp(
    text: str, discount: Exact | None = None, *, start: str | int | None = None
) -> POMDP:
    """Return the POMDP or the MDP in `text`. The other arguments are those of `load_pomdp`.

    >>> coin = parse_pomdp('''
    ...     discount: 1  values: reward  states: heads tails  actions: toss  observations: 1
    ...     T: toss uniform  O: toss uniform  R: toss : * : heads : * 0.1''')
    >>> coin.states, coin.actions
    (2, ('toss',))

    Raises:
        InputError: If `text` is invalid. The message gives the line number, if the error has one.
    """
    if not isinstance(text, str):
        raise InputError(
            f"`text` must be a string, got {describe_value(text)}; for a file, use load_pomdp(path)"
        )
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"a .POMDP file is limited to {MAX_CHARACTERS // MEBIBYTE} MiB")
    exact_discount = None if discount is None else validate_unit_interval("the discount", discount)
    with _pause_garbage_collection():
        source = Source(text)
        entries = source.iterate_entries()
        declarations = []
        for entry in entries:
            if entry.keyword in _TABLE_SYNTAX:
                entries = chain([entry], entries)
                break
            declarations.append(entry)
        preamble = Preamble(source, declarations, requires_discount=discount is None)
        builder = _POMDPBuilder(source, preamble)
        for entry in entries:
            try:
                builder.add_entry(entry)
            except InputError as error:
                if entry.keyword in _TABLE_SYNTAX:
                    reject_table_keywords(source, entry)
                raise source.locate_error(entry, error) from None
        return builder.build_pomdp(exact_discount, start)


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Disable the cycle collector in the block; it takes a third of the time of a large parse."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _POMDPBuilder:
    """Accumulates the table entries of `source`, whose declarations are `preamble`."""

    def __init__(self, source: Source, preamble: Preamble) -> None:
        """Create empty T, O and R tables with the dimensions that `preamble` declares."""
        self.source = source
        self.preamble = preamble
        self.states = preamble.states
        self.actions = preamble.actions
        self.observations = preamble.observations
        self.numbers = NumberTable()
        self.probabilities = ProbabilityTable()
        self.constant_rows: dict[tuple[int, Q], Row] = {}
        self.parsed_entry_limit = EntryCountLimit()
        assembled_entry_limit = EntryCountLimit()
        self.transitions = DistributionTable(
            self.actions.name_count, self.states.name_count, assembled_entry_limit
        )
        self.emissions = DistributionTable(
            self.actions.name_count, self.states.name_count, assembled_entry_limit
        )
        self.payoffs = PayoffTable(
            self.actions.name_count, self.states.name_count, assembled_entry_limit
        )

    def add_entry(self, entry: Entry) -> None:
        """Record the T:, O: or R: `entry` in its table, or raise `InputError` if it is invalid."""
        keyword, fields, tokens, offset = entry
        if keyword not in _TABLE_SYNTAX:
            validate_declaration(entry)
            raise InputError(f"'{keyword}:' must precede any T:, O: or R:")
        is_mdp = self.preamble.is_mdp
        if is_mdp and keyword == "o":
            raise InputError("'observations:' is missing; it must precede any T:, O: or R:")
        has_observation_field = keyword == "r" and not is_mdp
        max_field_count = _CELL_FIELD_COUNT + 1 if has_observation_field else _CELL_FIELD_COUNT
        if len(fields) == max_field_count and tokens and tokens[0] != "*":
            value_index = 0  # some writers put a colon between the last field and the number
        else:
            value_index = 1
            fields = fields + tokens[:1]
        if (
            len(tokens) <= value_index
            or not 0 <= max_field_count - len(fields) <= _MAX_OMITTED_FIELDS
        ):
            syntax = _MDP_REWARD_SYNTAX if is_mdp and keyword == "r" else _TABLE_SYNTAX[keyword]
            raise InputError(f"expected {syntax}, or fewer fields and a row or a matrix")
        if keyword == "r":
            self._add_payoffs(fields, tokens, value_index, offset)
            return
        table = self.transitions if keyword == "t" else self.emissions
        columns = self.states if keyword == "t" else self.observations
        action = self.actions[fields[0]]
        if len(fields) < _CELL_FIELD_COUNT:
            state = self.states[fields[1]] if len(fields) > 1 else None
            self._add_rows(table, columns, action, state, entry)
            return
        cells = table.assignments[action, self.states[fields[1]]]
        column = columns[fields[2]]
        [probability] = self.probabilities.parse_values(tokens, value_index, 1)
        if column == WILDCARD:
            cells[column] = (offset, value_index), self._intern_constant_row(columns, probability)
        else:
            cells[column] = (offset, value_index), probability

    def build_pomdp(self, discount: Q | None, start: str | int | None) -> POMDP:
        """Return the `POMDP`. `discount` and `start` replace the file's values unless None.

        Raise `InputError` if a row is undefined or does not sum to 1, or the start is invalid.
        """
        transitions = self._build_rows(self.transitions, "T")
        if self.preamble.is_mdp:
            identity_rows = tuple(((state, ONE),) for state in range(self.states.name_count))
            emissions: Rows = (identity_rows,) * self.actions.name_count
        else:
            emissions = self._build_rows(self.emissions, "O")
        return POMDP(
            actions=self.actions.names,
            observations=self.observations.names,
            start=self._resolve_start(start),
            transitions=transitions,
            emissions=emissions,
            payoffs=self.payoffs.build_payoffs(transitions, emissions),
            discount=self.preamble.discount if discount is None else discount,
            costs=self.preamble.has_costs,
        )

    def _resolve_start(self, start: str | int | None) -> Row:
        """Return the initial distribution: the one state `start`, or the file's if it is None.

        Raise `InputError` if `start` is not one state, or if an MDP has several initial states.
        """
        if start is not None:
            state = self.states[str(start)]
            if state == WILDCARD:
                raise InputError("`start` must be one state, got '*'")
            return ((state, ONE),)
        if self.preamble.is_mdp and len(self.preamble.start) > 1:
            raise InputError(
                "a file without 'observations:' is an MDP, whose first action depends on the"
                " initial state: add 'start: STATE', or pass --start (`start` in Python)"
            )
        return self.preamble.start

    def _build_rows(self, table: DistributionTable, keyword: str) -> Rows:
        """Return the normalised rows of `table`, by action and state.

        Raise `InputError`, which calls the table `keyword`, if a row is not a distribution.
        """

        def describe_row(action: int, state: int) -> str:
            """Return how an error message names the row of `action` and `state`."""
            return f"the row '{keyword}: {self.actions.names[action]} : {self.states.names[state]}'"

        return table.build_rows(self.source, describe_row)

    def _add_rows(
        self,
        table: DistributionTable,
        columns: NameTable,
        action: int,
        state: int | None,
        entry: Entry,
    ) -> None:
        """Record in `table` the row of `action` and `state`, or the matrix if `state` is None.

        Raise `InputError` unless `entry` has a valid mnemonic, such as `uniform`, or a probability
        for each of `columns` in each row.
        """
        column_count = columns.name_count
        position = entry.offset, 1
        pattern = action, WILDCARD if state is None else state
        mnemonic = get_mnemonic(entry.tokens[1:3])  # Two tokens suffice to exclude a mnemonic.
        if mnemonic == "uniform":
            uniform_row = self._intern_constant_row(columns, Q(1, column_count))
            table.assignments[pattern][WILDCARD] = position, uniform_row
        elif mnemonic == "reset" and table is self.transitions:
            table.assignments[pattern][WILDCARD] = position, self.preamble.start
        elif mnemonic == "identity" and state is None and column_count == self.states.name_count:
            self.parsed_entry_limit.reserve_entries(column_count)
            for row_state in range(column_count):
                table.assignments[action, row_state][WILDCARD] = position, ((row_state, ONE),)
        elif mnemonic in ("reset", "identity"):
            raise InputError("'reset' is valid only in T:, and 'identity' only as a square matrix")
        else:
            row_states = range(self.states.name_count) if state is None else [state]
            values = self.probabilities.parse_values(
                entry.tokens, 1, len(row_states) * column_count
            )
            self.parsed_entry_limit.reserve_entries(len(list(filter(None, values))))
            for row_state, index in zip(
                row_states, range(0, len(values), column_count), strict=True
            ):
                row = make_sparse_row(values[index : index + column_count])
                table.assignments[action, row_state][WILDCARD] = (entry.offset, 1 + index), row

    def _add_payoffs(
        self, fields: list[str], tokens: list[str], value_index: int, offset: int
    ) -> None:
        """Record `tokens[value_index:]` as the payoffs for every index that `fields` omits.

        `offset` is the entry's position in the file, which determines what it overrides. In an MDP,
        each payoff applies to every observation.
        """
        action = self.actions[fields[0]]
        all_states = range(self.states.name_count)
        states = [self.states[fields[1]]] if len(fields) > 1 else all_states
        next_states = [self.states[fields[2]]] if len(fields) > 2 else all_states
        observations: list[int] | range = range(self.observations.name_count)
        if self.preamble.is_mdp:
            observations = [WILDCARD]
        elif len(fields) > 3:
            observations = [self.observations[fields[3]]]
        value_count = len(states) * len(next_states) * len(observations)
        values = iter(self.numbers.parse_values(tokens, value_index, value_count))
        position = offset, value_index
        for state in states:
            cells = self.payoffs.assignments[action, state]
            for cell in product(next_states, observations):
                cells[cell] = position, next(values)

    def _intern_constant_row(self, columns: NameTable, probability: Q) -> Row:
        """Return the sparse row with `probability` in each of `columns`, and cache it if new.

        For probability 0 the row is empty, and is not cached.
        """
        key = columns.name_count, probability
        if probability and key not in self.constant_rows:
            self.parsed_entry_limit.reserve_entries(columns.name_count)
            self.constant_rows[key] = make_sparse_row([probability] * columns.name_count)
        return self.constant_rows.get(key, ())
