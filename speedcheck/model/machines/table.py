"""Finite machines that are given as tables. FAST finishes on one, so its priors are exact."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Read, Step, Stop
from speedcheck.model.strings import bits, convert_keys
from speedcheck.model.validation import describe_value, validate_integer, validate_sequence

__all__ = ["TableMachine"]

_EXAMPLE = "TableMachine({'0': [('1', 2)]}, halts=['0'])"


@dataclass(frozen=True)
class TableMachine:
    """A machine with finitely many programs.

    It reads a bit as soon as it has nothing left to print, and may print in the step that reads.

    Args:
        prints: For each program p, the (bit, time) pairs that it prints having read exactly p.
        halts: The programs on which it halts. It is stuck on any other input that is not a prefix
            of a program.

    Raises:
        InputError: If a time is too early, or a halting program has an extension in the table.

    >>> from speedcheck.model import run
    >>> run(TableMachine({"0": [("1", 2)], "01": [("1", 3), ("0", 7)]}), "01").prints
    ((1, 2), (2, 3), (2, 7))
    """

    prints: Mapping[str, Sequence[tuple[str, int]]]
    halts: Collection[str] = ()

    def __post_init__(self) -> None:
        table = convert_keys("prints", self.prints, _EXAMPLE)
        prints = {program: _convert_events(program, events) for program, events in table.items()}
        object.__setattr__(self, "prints", frozendict(prints))
        if isinstance(self.halts, str) or not isinstance(self.halts, Iterable):
            raise InputError(
                f"halts must be a collection of programs, as in {_EXAMPLE}, "
                f"got {describe_value(self.halts)}"
            )
        object.__setattr__(self, "halts", tuple(sorted(map(bits, self.halts))))
        for program in self.halts:
            if program in self._proper_prefixes:
                raise InputError(f"program {program!r} halts, so the table cannot extend it")
        self._validate_times()

    def _validate_times(self) -> None:
        """Raise `InputError` if a print comes before its program is read, or out of order."""
        finish_times: dict[str, int] = {}
        for program in sorted(self._proper_prefixes.union(self.prints)):
            read_time = finish_times[program[:-1]] + 1 if program else 0
            finish_times[program] = read_time
            min_time = max(read_time, 1)
            for _, time in self.prints.get(program, ()):
                if time < min_time:
                    raise InputError(
                        f"program {program!r} cannot print at {time}, before {min_time}"
                    )
                finish_times[program] = time
                min_time = time + 1

    @cached_property
    def _proper_prefixes(self) -> frozenset[str]:
        """The inputs after which the machine reads another bit."""
        programs = (*self.prints, *self.halts)
        return frozenset(program[:length] for program in programs for length in range(len(program)))

    def start(self) -> tuple[str, int]:
        """Return the state at time 0."""
        return "", 0

    def step(self, state: tuple[str, int]) -> Step | Read:
        """Return the next step from `state`: the input so far, and the time."""
        program, time = state
        events = self.prints.get(program)
        if events and events[-1][1] > time:
            return self._create_step(program, time + 1)
        if program in self._proper_prefixes:
            return Read(
                self._create_step(program + "0", time + 1),
                self._create_step(program + "1", time + 1),
            )
        return Step(Stop.HALTED if program in self.halts else Stop.STUCK)

    def _create_step(self, program: str, time: int) -> Step:
        """Return the step that ends at `time` with `program` read."""
        return Step((program, time), self._printed_bits.get((program, time), ""))

    @cached_property
    def _printed_bits(self) -> Mapping[tuple[str, int], str]:
        """The bit that is printed at each (program, time)."""
        return {
            (program, time): bit for program, events in self.prints.items() for bit, time in events
        }


def _convert_events(program: str, events: Any) -> tuple[tuple[str, int], ...]:
    """Return the `events` of `program` as a tuple of (bit, time) pairs, or raise `InputError`."""
    pairs = []
    for event in validate_sequence("each value of prints", events, _EXAMPLE):
        pair = validate_sequence("each (bit, time) pair", event, _EXAMPLE)
        if len(pair) != 2 or pair[0] not in ("0", "1", 0, 1):
            raise InputError(
                f"program {program!r} must print (bit, time) pairs, as in {_EXAMPLE}, "
                f"got {describe_value(event)}"
            )
        pairs.append((bits(pair[:1]), validate_integer("a time", pair[1])))
    return tuple(pairs)
