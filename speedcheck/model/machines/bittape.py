"""BitTape, the default reference machine, which docs/reference/machine.md specifies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Read, Step, Stop
from speedcheck.model.machines.mixed import ReadAction
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_instance, validate_integer

__all__ = [
    "INSTRUCTION_BITS",
    "MIXED_INSTRUCTION_BITS",
    "BitTape",
    "MixedBitTape",
    "State",
    "assemble",
    "disassemble",
]

#: The codeword of each instruction of `BitTape`.
INSTRUCTION_BITS: Mapping[str, str] = frozendict(
    {".": "00", "]": "01", "+": "100", ">": "101", "<": "110", ",": "1110", "[": "1111"}
)
#: The codeword of each instruction of `MixedBitTape`.
MIXED_INSTRUCTION_BITS: Mapping[str, str] = frozendict(
    {**INSTRUCTION_BITS, ",": "11100", "?": "11101"}
)

_INSTRUCTIONS = {codeword: name for name, codeword in INSTRUCTION_BITS.items()}
_MIXED_INSTRUCTIONS = {codeword: name for name, codeword in MIXED_INSTRUCTION_BITS.items()}
_DEPTH_CHANGES = frozendict({"[": 1, "]": -1})  # in the nesting depth of loops

type Cells = tuple[int, Cells] | None
"""The cells on one side of the head, nearest first, as a linked list: a move copies nothing."""


class State(NamedTuple):
    """The configuration of BitTape between two steps."""

    code: str = ""  #: The instructions that have been fetched.
    pc: int = 0  #: The index in `code` of the next instruction.
    left: Cells = None  #: The cells to the left of the head.
    cell: int = 0  #: The cell under the head.
    right: Cells = None  #: The visited cells to the right of the head.
    partial_codeword: str = ""  #: The bits of the next codeword that have been read.
    skip_depth: int = 0  #: The number of `]` to fetch before execution resumes.

    @property
    def tape(self) -> str:
        """The cells that the head has visited, from cell 0."""
        return _format_cells(self.left)[::-1] + str(self.cell) + _format_cells(self.right)

    def __repr__(self) -> str:
        # The default would recurse once per cell.
        return (
            f"State(code={self.code!r}, pc={self.pc}, tape={self.tape!r}, "
            f"head={len(_format_cells(self.left))}, "
            f"partial_codeword={self.partial_codeword!r}, skip_depth={self.skip_depth})"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # `pickle` and `deepcopy` would also recurse once per cell.
        left, right = _format_cells(self.left), _format_cells(self.right)
        return _restore_state, (
            self.code,
            self.pc,
            left,
            self.cell,
            right,
            self.partial_codeword,
            self.skip_depth,
        )


def _format_cells(cells: Cells) -> str:
    """Return the linked list `cells` as a string, nearest cell first."""
    characters = []
    while cells:
        cell, cells = cells
        characters.append("01"[cell])
    return "".join(characters)


def _parse_cells(text: str) -> Cells:
    """Return the linked list that `_format_cells` turned into `text`."""
    cells: Cells = None
    for character in reversed(text):
        cells = (int(character), cells)
    return cells


def _restore_state(
    code: str, pc: int, left: str, cell: int, right: str, partial_codeword: str, skip_depth: int
) -> State:
    """Return the `State` with these fields, where `left` and `right` are strings."""
    return State(
        code, pc, _parse_cells(left), cell, _parse_cells(right), partial_codeword, skip_depth
    )


@lru_cache(maxsize=4096)
def _find_matching_bracket(code: str, index: int) -> int | None:
    """Return the index of the bracket that matches `code[index]`, or `None` if there is none."""
    depth = 0
    candidates = range(index, len(code)) if code[index] == "[" else reversed(range(index + 1))
    for candidate in candidates:
        depth += _DEPTH_CHANGES.get(code[candidate], 0)
        if not depth:
            return candidate
    return None


def _fetch_bit(state: State, bit: str, instructions: Mapping[str, str]) -> Step:
    """Return the step from `state` that reads `bit` as part of a codeword in `instructions`."""
    code, pc, left, cell, right, partial_codeword, skip_depth = state
    instruction = instructions.get(partial_codeword + bit)
    if instruction is None:
        return Step(State(code, pc, left, cell, right, partial_codeword + bit, skip_depth))
    if skip_depth:
        pc += 1
        skip_depth += _DEPTH_CHANGES.get(instruction, 0)
    return Step(State(code + instruction, pc, left, cell, right, "", skip_depth))


def _compute_step(state: State, instructions: Mapping[str, str]) -> Any:
    """Return the `Step`, `Read` or `ReadAction` from `state`, decoding by `instructions`."""
    code, pc, left, cell, right, _, skip_depth = state
    if pc == len(code):
        return Read(_fetch_bit(state, "0", instructions), _fetch_bit(state, "1", instructions))
    printed_bit = ""
    match code[pc]:
        case ".":
            printed_bit = "01"[cell]
        case "+":
            cell ^= 1
        case ">":
            left = (cell, left)
            cell, right = right or (0, None)
        case "<":
            if left is None:
                return Step(Stop.HALTED)
            right = (cell, right)
            cell, left = left
        case "[" if not cell:
            match_index = _find_matching_bracket(code, pc)
            if match_index is None:
                skip_depth = 1
            else:
                pc = match_index
        case "]":
            match_index = _find_matching_bracket(code, pc)
            if match_index is None:
                pc = -1
            elif cell:
                pc = match_index
        case "," | "?" as instruction:
            step_0 = Step(State(code, pc + 1, left, 0, right))
            step_1 = Step(State(code, pc + 1, left, 1, right))
            return Read(step_0, step_1) if instruction == "," else ReadAction(step_0, step_1)
    return Step(State(code, pc + 1, left, cell, right, "", skip_depth), printed_bit)


@dataclass(frozen=True)
class BitTape:
    """A universal monotone machine with seven instructions, which fetches its code lazily."""

    def start(self) -> State:
        """Return the state at time 0."""
        return State()

    def step(self, state: State) -> Step | Read:
        """Return the next step from `state`."""
        return _compute_step(state, _INSTRUCTIONS)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class MixedBitTape:
    """BitTape with an eighth instruction, `?`, which reads an action bit into the cell."""

    def start(self) -> State:
        """Return the state at time 0."""
        return State()

    def step(self, state: State) -> Step | Read | ReadAction:
        """Return the next step from `state`."""
        return _compute_step(state, _MIXED_INSTRUCTIONS)  # type: ignore[no-any-return]


def assemble(text: str, *, mixed: bool = False) -> str:
    """Convert BitTape text to bits.

    Args:
        text: Instructions, and the literal bits 0 and 1. Whitespace is ignored.
        mixed: Whether to use the codewords of `MixedBitTape`.

    Raises:
        InputError: If `text` has any other character.

    >>> assemble(".+]"), assemble(",1 .] 011")
    ('0010001', '111010001011')
    """
    validate_instance("text", text, str, "assemble('.+]')")
    codewords = MIXED_INSTRUCTION_BITS if mixed else INSTRUCTION_BITS
    invalid_match = re.search(rf"[^01\s\ufeff{re.escape(''.join(codewords))}]", text)
    if invalid_match:
        cause = (
            "needs actions to read" if invalid_match[0] == "?" else "is not a bit or an instruction"
        )
        raise InputError(f"{invalid_match[0]!r} at position {invalid_match.start() + 1} {cause}")
    return bits("".join(codewords.get(character, character) for character in text))


def disassemble(program: Bits, *, actions: Bits | None = None, steps: int = 100_000) -> str:
    """Convert a program to BitTape text, running it to distinguish its code from its data.

    Data, and bits that are never fetched, remain bits.

    Args:
        program: The bits of the program.
        actions: The action bits, for a program of `MixedBitTape`.
        steps: The maximum number of steps to run.

    >>> disassemble("111010001011")
    ',1.]011'
    """
    program = bits(program)
    instructions = _INSTRUCTIONS if actions is None else _MIXED_INSTRUCTIONS
    action_bits = iter("" if actions is None else bits(actions))
    state = State()
    read_count = 0
    text_fragments = []
    for _ in range(validate_integer("steps", steps)):
        event = _compute_step(state, instructions)
        if isinstance(event, Read):
            if read_count == len(program):
                break
            bit = program[read_count]
            read_count += 1
            next_state = event[int(bit)].state
            is_data = state.pc < len(state.code)
            text_fragments.append(bit if is_data else next_state.code[state.pc :])
        elif isinstance(event, ReadAction):
            action = next(action_bits, None)
            next_state = Stop.STUCK if action is None else event[int(action)].state
        else:
            next_state = event.state
        if isinstance(next_state, Stop):
            break
        state = next_state
    return "".join(text_fragments) + state.partial_codeword + program[read_count:]
