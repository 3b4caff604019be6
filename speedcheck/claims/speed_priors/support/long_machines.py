"""Machines whose programs and outputs are longer than those of any enumerated scope."""

from collections.abc import Callable
from itertools import batched

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, eq
from speedcheck.model import Q, exact

_PROGRAM_LENGTH = 40
_BYTES_PER_LEVEL = 3
_BYTE_COUNT = _BYTES_PER_LEVEL * _PROGRAM_LENGTH
_OUTPUTS = ("0", "1", "", "01", "10", "1")
_DELAYS = (0, 0, 1, 2, 5, 30)


def _build_machine(data: bytes) -> model.TableMachine:
    """Decode `data` to a machine with one long program, and a branch at each of its bits.

    Each level takes one byte for the next bit of the long program, and one for each of the two
    programs, which selects its output and its delay.
    """
    prints: dict[str, list[tuple[str, int]]] = {}
    prefix = ""
    read_time = 1
    for level_bytes in batched(data, _BYTES_PER_LEVEL, strict=True):
        branch_byte, *program_bytes = level_bytes
        for bit, program_byte in zip("01", program_bytes, strict=True):
            delay_index, output_index = divmod(program_byte, len(_OUTPUTS))
            start_time = read_time + _DELAYS[delay_index % len(_DELAYS)]
            output = _OUTPUTS[output_index]
            prints[prefix + bit] = [(y, time) for time, y in enumerate(output, start_time)]
        prefix += "01"[branch_byte % 2]
        read_time = max((time for _, time in prints[prefix]), default=read_time) + 1
    return model.TableMachine(prints)


#: The route for `prior_equals_definition`.
LONG_MACHINE_ROUTE = checking.Generate(
    f"finite machines with programs of up to {_PROGRAM_LENGTH} bits and outputs of up to "
    f"{2 * _PROGRAM_LENGTH} bits, in the limit",
    machine=st.binary(min_size=_BYTE_COUNT, max_size=_BYTE_COUNT).map(_build_machine),
).examples(10)


def prior_equals_definition(
    machine: model.TableMachine, prior: type[model.Prior], term: Callable[[int, int], Q]
) -> Lines:
    """On a finite `machine` with long programs, the limit of the claim's `prior` at each nonempty
    output equals the sum in its definition, over the computations in the machine's table. `term`
    maps a computation's |p| and t to its summand.
    """
    outputs = {"": ""}
    expected_masses: dict[str, Q] = {}
    for program in sorted(machine.prints):
        x = outputs[program[:-1]]
        for bit, time in machine.prints[program]:
            x += bit
            expected_masses[x] = expected_masses.get(x, exact.ZERO) + term(len(program), time)
        outputs[program] = x
    P = prior(model.Fast(machine, None))
    for x, expected_mass in expected_masses.items():
        yield eq(P(x), expected_mass, f"{prior.symbol}({x}) against its defining sum")
