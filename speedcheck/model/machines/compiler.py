"""A compiler from monotone Turing machines to BitTape headers, which makes BitTape universal.

The two-way tape is folded in half: block i of BitTape's cells holds its cells i and −1−i, scratch
bits, and one flag for each state on each half. Only the block under the head has a flag set. Each
step of the Turing machine takes BitTape a bounded number of steps.

Every generated fragment of text starts and ends with the head on the first cell of a block.
"""

from dataclasses import dataclass
from functools import cached_property

from speedcheck.model.machines.bittape import assemble
from speedcheck.model.machines.turing import MOVES, Entry, Rule, TuringMachine
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_instance

__all__ = ["Compiled"]

# The offsets of the cells in a block. Branches nest, so each kind has its own two scratch cells.
_RUNNING = 0
_INPUT_OUTPUT = 1
_IS_ORIGIN = 2
_TAPE = 3  # one cell for each half
_TAPE_SCRATCH = 5
_INPUT_SCRATCH = 7
_ORIGIN_SCRATCH = 9
_HALT_FLAG = 11
_STATE_FLAGS = 12  # one cell for each half of each state

_PRINT_TEXT = frozendict({"": "", "0": ".", "1": "+.+"})


def _emit_at(offset: int, text: str) -> str:
    """Return text that runs `text` on the cell at `offset`."""
    return ">" * offset + text + "<" * offset


def _emit_while(offset: int, body: str) -> str:
    """Return text that, while the cell at `offset` is 1, clears it and runs `body`.

    `body` may end in another block, whose cell is then the one tested.
    """
    return _emit_at(offset, "[+") + body + _emit_at(offset, "]")


def _emit_branch(offset: int, scratch_offset: int, if_zero: str, if_one: str) -> str:
    """Return text that clears the cell at `offset`, and runs `if_zero` or `if_one` by its value."""
    flip_scratch_cells = _emit_at(scratch_offset, "+>+<")
    return (
        _emit_at(scratch_offset, "+")
        + _emit_while(offset, flip_scratch_cells)
        + _emit_while(scratch_offset, if_zero)
        + _emit_while(scratch_offset + 1, if_one)
    )


@dataclass(frozen=True)
class Compiled:
    """A Turing machine as a BitTape header: BitTape on `header + p` simulates `machine` on p."""

    machine: TuringMachine

    def __post_init__(self) -> None:
        example = "Compiled(TuringMachine.parse('1RB 1LB 1LA 1RH'))"
        validate_instance("machine", self.machine, TuringMachine, example)

    @cached_property
    def text(self) -> str:
        """The header as BitTape text, in the form `[B]+]`, so that it is fetched before it runs."""
        transitions = "".join(
            self._emit_state(state, half) for state in self.machine.table for half in (0, 1)
        )
        # Moving off the left end through the input-output cells halts, and preserves the tape.
        move_off_tape = _emit_at(_INPUT_OUTPUT, "+[" + "<" * self._block_width + "+]")
        halt = _emit_while(_HALT_FLAG, move_off_tape)
        start_flag = self._get_flag_offset(self.machine.start().control, 0)
        initialize = _emit_at(_IS_ORIGIN, "+") + _emit_at(start_flag, "+")
        main_loop = _emit_while(_RUNNING, transitions + halt + _emit_at(_RUNNING, "+"))
        text = "[" + initialize + main_loop + "]+]"
        while "<>" in text:
            text = text.replace("<>", "")
        return text

    @property
    def header(self) -> str:
        """The header as bits."""
        return assemble(self.text)

    def ones(self, tape: Bits) -> frozenset[int]:
        """Return the indices of the Turing machine's cells that hold 1, given BitTape's `tape`."""
        tape = bits(tape)
        return frozenset(
            -1 - block_index if half else block_index
            for half in (0, 1)
            for block_index, cell in enumerate(tape[_TAPE + half :: self._block_width])
            if int(cell)
        )

    @property
    def _block_width(self) -> int:
        """The number of cells in a block."""
        return _STATE_FLAGS + 2 * len(self.machine.table)

    def _get_flag_offset(self, state: str, half: int) -> int:
        """Return the offset of the flag for `state` on `half`, or the halt flag's if it halts."""
        if state not in self.machine.table:
            return _HALT_FLAG
        return _STATE_FLAGS + 2 * list(self.machine.table).index(state) + half

    def _emit_state(self, state: str, half: int) -> str:
        """Return text that makes a transition if the machine is in `state` on `half`."""
        if_zero, if_one = (self._emit_entry(entry, half) for entry in self.machine.table[state])
        branch = _emit_branch(_TAPE + half, _TAPE_SCRATCH, if_zero, if_one)
        return _emit_while(self._get_flag_offset(state, half), branch)

    def _emit_entry(self, entry: Entry, half: int) -> str:
        """Return text that applies `entry` on `half`, reading an input bit if it has two rules."""
        if isinstance(entry, Rule):
            return self._emit_rule(entry, half)
        if_zero, if_one = (self._emit_rule(rule, half) for rule in entry)
        branch = _emit_branch(_INPUT_OUTPUT, _INPUT_SCRATCH, if_zero, if_one)
        return _emit_at(_INPUT_OUTPUT, ",") + branch

    def _emit_rule(self, rule: Rule, half: int) -> str:
        """Return text that applies `rule` on `half`, whose tape cell has been cleared."""
        text = _emit_at(_TAPE + half, "+" if rule.write else "")
        text += _emit_at(_INPUT_OUTPUT, _PRINT_TEXT[rule.prints])
        enter_same_half = _emit_at(self._get_flag_offset(rule.state, half), "+")
        enter_other_half = _emit_at(self._get_flag_offset(rule.state, 1 - half), "+")
        block_delta = -MOVES[rule.move] if half else MOVES[rule.move]
        if block_delta >= 0:
            return text + ">" * self._block_width * block_delta + enter_same_half
        move_inward = "<" * self._block_width + enter_same_half
        cross_origin = _emit_at(_IS_ORIGIN, "+") + enter_other_half
        return text + _emit_branch(_IS_ORIGIN, _ORIGIN_SCRATCH, move_inward, cross_origin)
