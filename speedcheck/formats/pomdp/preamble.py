"""The declarations of a .POMDP file, which precede its T:, O: and R: entries."""

from collections.abc import Callable
from functools import partial

from speedcheck.formats.distributions import normalise_row
from speedcheck.formats.pomdp.keywords import (
    DECLARATION_KEYWORDS,
    reject_missing_colons,
    reject_misspelt_keywords,
)
from speedcheck.formats.pomdp.symbols import (
    MAX_TOKEN_LENGTH,
    WILDCARD,
    NameTable,
    NumberTable,
    ProbabilityTable,
)
from speedcheck.formats.pomdp.tables import make_sparse_row
from speedcheck.formats.pomdp.tokenizer import Entry, Source
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.exact import ONE, Q
from speedcheck.model.pomdp import Row
from speedcheck.model.validation import validate_integer

MAX_STATE_ACTION_PAIRS = 1_000_000


class Preamble:
    """The validated declarations of `source`.

    Args:
        source: The file, for the line numbers of errors.
        entries: The entries before the first table entry.
        requires_discount: Whether a missing `discount:` is an error.

    Raises:
        InputError: If a declaration is missing, repeated or invalid.
    """

    def __init__(self, source: Source, entries: list[Entry], *, requires_discount: bool) -> None:
        """Parse the declarations `entries` into names, the discount and the start distribution.

        Raise `InputError` if one is missing, repeated or invalid. `discount:` may be missing unless
        `requires_discount`.
        """
        self._source = source
        self._entries: dict[str, Entry] = {}
        for entry in entries:
            self._add_declaration(entry)
        reject_missing_colons(source, self._entries)
        reject_misspelt_keywords(source, self._entries)
        for keyword in "values", "states", "actions":
            if keyword not in self._entries:
                raise InputError(f"'{keyword}:' is missing; it must precede any T:, O: or R:")
        if requires_discount and "discount" not in self._entries:
            raise InputError(
                "'discount:' is missing: add it before any T:, O: or R:, or pass --discount"
                " (`discount` in Python)"
            )
        self.states = self._parse_declaration("states", partial(NameTable, "state"))
        self.actions = self._parse_declaration("actions", partial(NameTable, "action"))
        self.is_mdp = "observations" not in self._entries
        self.observations = self.states
        if not self.is_mdp:
            parse_names = partial(NameTable, "observation")
            self.observations = self._parse_declaration("observations", parse_names)
        pair_count = self.states.name_count * self.actions.name_count
        validate_integer("states × actions", pair_count, 0, MAX_STATE_ACTION_PAIRS)
        self.has_costs = self._parse_declaration("values", _is_cost_declaration)
        self.discount = ONE
        if "discount" in self._entries:
            self.discount = self._parse_declaration("discount", _parse_discount)
        if "start" in self._entries:
            self.start = self._parse_declaration("start", self._parse_start)
        else:
            self.start = _make_uniform_row(set(range(self.states.name_count)))

    def _add_declaration(self, entry: Entry) -> None:
        """Record `entry` under its keyword, or raise `InputError` if it is invalid or repeated."""
        try:
            validate_declaration(entry)
            keyword = entry.keyword.split()[0]
            if keyword in self._entries:
                raise InputError(f"'{entry.keyword}:' is declared twice")
        except InputError as error:
            raise self._source.locate_error(entry, error) from None
        self._entries[keyword] = entry

    def _parse_declaration[T](self, keyword: str, parse_tokens: Callable[[list[str]], T]) -> T:
        """Return the result of `parse_tokens` on the tokens of the declaration `keyword`.

        An `InputError` from `parse_tokens` is raised again with its line number.
        """
        entry = self._entries[keyword]
        try:
            return parse_tokens(entry.tokens)
        except InputError as error:
            raise self._source.locate_error(entry, error) from None

    def _parse_start(self, tokens: list[str]) -> Row:
        """Return the initial distribution for the `tokens` of a `start` declaration.

        They are probabilities, `uniform`, or states to include or exclude. Raise `InputError` if
        they do not define a distribution.
        """
        keyword = self._entries["start"].keyword
        all_states = set(range(self.states.name_count))
        if keyword == "start" and tokens:
            if get_mnemonic(tokens) == "uniform" and tokens[0] not in self.states:
                return _make_uniform_row(all_states)
            # With one state, `start: 1` is a probability.
            is_probability = self.states.name_count == 1 and tokens == ["1"]
            is_index = len(tokens) == 1 and tokens[0].isdecimal() and not is_probability
            is_name = tokens[0][0].isalpha() or tokens[0][0] in "*_"
            if not is_index and not is_name:
                probabilities = ProbabilityTable().parse_values(tokens, 0, self.states.name_count)
                row = make_sparse_row(probabilities)
                return normalise_row(row, "'start:'")
        listed_states = {self.states[token] for token in tokens}
        start_states = all_states if WILDCARD in listed_states else listed_states
        if keyword == "start exclude":
            start_states = all_states - start_states
        if not tokens or not start_states:
            raise InputError(f"'{keyword}:' must leave at least one initial state")
        return _make_uniform_row(start_states)


def validate_declaration(entry: Entry) -> None:
    """Raise `InputError` unless `entry` has the keyword and the form of a declaration."""
    if not entry.keyword:
        raise InputError(
            f"expected a keyword and a colon, as in 'states:', got {entry.tokens[0]!r}"
        )
    if entry.keyword not in DECLARATION_KEYWORDS:
        keyword = entry.keyword[:MAX_TOKEN_LENGTH]
        raise make_unknown_name_error("keyword", keyword, [*DECLARATION_KEYWORDS, "T", "O", "R"])
    if entry.fields:
        raise InputError(f"'{entry.keyword}:' has no value before '{entry.fields[0]}:'")


def get_mnemonic(tokens: list[str]) -> str | None:
    """Return the only item of `tokens` in lower case, or None if there is not exactly one."""
    return tokens[0].lower() if len(tokens) == 1 else None


def _make_uniform_row(states: set[int]) -> Row:
    """Return the uniform distribution over `states`."""
    probability = Q(1, len(states))
    return tuple((state, probability) for state in sorted(states))


def _is_cost_declaration(tokens: list[str]) -> bool:
    """Return whether the `tokens` of `values:` declare costs instead of rewards.

    Raise `InputError` if they declare neither.
    """
    mnemonic = get_mnemonic(tokens)
    if mnemonic not in ("reward", "rewards", "cost", "costs"):
        raise InputError(f"'values:' must be 'reward' or 'cost', got {' '.join(tokens)!r}")
    return mnemonic in ("cost", "costs")


def _parse_discount(tokens: list[str]) -> Q:
    """Return the number in the `tokens` of `discount:`; raise `InputError` outside [0, 1]."""
    [discount] = NumberTable().parse_values(tokens, 0, 1)
    if not 0 <= discount <= 1:
        raise InputError(f"the discount must be between 0 and 1, got {''.join(tokens)}")
    return discount
