"""Monotone Turing machines: a read-once input, a two-way work tape and a write-once output."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Read, Step, Stop
from speedcheck.model.validation import describe_value, validate_instance

__all__ = ["MOVES", "Entry", "Rule", "State", "TuringMachine"]

#: The change in the head's index for each move.
MOVES: Mapping[str, int] = frozendict({"L": -1, "N": 0, "R": 1})

_EXAMPLE = "TuringMachine({'A': (Rule(1, 'R', 'A'), Rule(1, 'L', 'H'))})"


@dataclass(frozen=True)
class Rule:
    """One transition of a Turing machine."""

    write: int  #: The bit to write.
    move: str  #: "L" for left, "N" for none, or "R" for right.
    state: str  #: The next state.
    prints: str = ""  #: The bit to print, if any.

    def __post_init__(self) -> None:
        is_valid_move = isinstance(self.move, str) and self.move in MOVES
        if self.write not in (0, 1) or not is_valid_move or self.prints not in ("", "0", "1"):
            raise InputError(
                f"a rule must write 0 or 1, move 'L', 'N' or 'R', and print '', '0' or '1', "
                f"got {self}"
            )


type Entry = Rule | tuple[Rule, Rule]
"""A rule, or a pair of rules between which the next input bit selects."""


class State(NamedTuple):
    """The configuration of a Turing machine between two steps."""

    control: str  #: The control state.
    head: int  #: The index of the cell under the head.
    ones: frozenset[int]  #: The indices of the cells that hold 1.


@dataclass(frozen=True)
class TuringMachine:
    """A Turing machine, which starts in the first state of `table` and halts outside `table`.

    Args:
        table: For each state, the entry for a 0 under the head and the entry for a 1.
    """

    table: Mapping[str, tuple[Entry, Entry]]
    # Equality of mappings ignores their order, which determines the start state and the header.
    _states: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not validate_instance("table", self.table, Mapping, _EXAMPLE):
            raise InputError(f"table must have at least one state, as in {_EXAMPLE}")
        table = frozendict({state: _convert_row(state, row) for state, row in self.table.items()})
        object.__setattr__(self, "table", table)
        object.__setattr__(self, "_states", tuple(table))

    @staticmethod
    def parse(text: str) -> TuringMachine:
        """Return the machine for `text` in busy beaver notation, such as "1RB 1LB 1LA 1RH".

        The rules are in the order A0 A1 B0 B1 ….

        Raises:
            InputError: If a rule is malformed, or the number of rules is odd.
        """
        validate_instance("text", text, str, "TuringMachine.parse('1RB 1LB 1LA 1RH')")
        rules = []
        for token in re.findall(r"[^\s_]{1,3}", text.upper()):
            if not re.fullmatch("[01][LNR][A-Z]", token):
                raise InputError(f"{token!r} is not a rule such as 1RB")
            rules.append(Rule(int(token[0]), token[1], token[2]))
        if len(rules) % 2:
            raise InputError(f"each state needs two rules, got {len(rules)} in total")
        rows = enumerate(zip(rules[::2], rules[1::2], strict=True))
        return TuringMachine({chr(ord("A") + index): row for index, row in rows})

    def start(self) -> State:
        """Return the state at time 0."""
        return State(self._states[0], 0, frozenset())

    def step(self, state: State) -> Step | Read:
        """Return the next step from `state`."""
        entry = self.table[state.control][state.head in state.ones]
        if isinstance(entry, Rule):
            return self._apply_rule(entry, state)
        return Read(self._apply_rule(entry[0], state), self._apply_rule(entry[1], state))

    def _apply_rule(self, rule: Rule, state: State) -> Step:
        """Return the step that applies `rule` to `state`."""
        _, head, ones = state
        if rule.write != (head in ones):
            ones ^= {head}
        next_state = State(rule.state, head + MOVES[rule.move], ones)
        if rule.state in self.table:
            return Step(next_state, rule.prints)
        return Step(Stop.HALTED, rule.prints, final=next_state)


def _convert_row(state: str, row: Any) -> tuple[Entry, ...]:
    """Return the `row` of `state` as a tuple of two entries, or raise `InputError`."""

    def is_pair(value: Any) -> bool:
        """Return whether `value` is a sequence of length 2."""
        return isinstance(value, Sequence) and len(value) == 2

    def is_entry(value: Any) -> bool:
        """Return whether `value` is a rule or a pair of rules."""
        return all(isinstance(rule, Rule) for rule in (value if is_pair(value) else [value]))

    if not is_pair(row) or not all(map(is_entry, row)):
        raise InputError(
            f"state {state!r} must have two entries, each a Rule or a pair of them, as in "
            f"{_EXAMPLE}, got {describe_value(row)}"
        )
    return tuple(entry if isinstance(entry, Rule) else tuple(entry) for entry in row)
