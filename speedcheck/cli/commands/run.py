"""`speedcheck run`."""

import re
from typing import Annotated

import typer

from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.options import ActionsOption
from speedcheck.cli.result import CommandResult
lazy from speedcheck import model
lazy from speedcheck.model.validation import validate_integer

MAX_STEPS = 10**7
MAX_LISTED_PRINTS = 12
# "," is also an instruction. It is a separator only in a text of bits that starts with a bit.
_BITS_ONLY = re.compile(r"[\s\ufeff]*[01][01\s,]*")


def run_program(
    program: Annotated[
        str,
        typer.Argument(
            metavar="PROGRAM", callback=unwrap_bits, help="Bits, or BitTape text such as '.+]'."
        ),
    ],
    steps: Annotated[int, typer.Option(help="The step limit.")] = 1000,
    actions: ActionsOption = None,
) -> CommandResult:
    """Run a program on BitTape, and show its output and its final state.

    \f
    Return the text read, the output, the print events and the stop state of `program` after at most
    `steps` steps.
    """
    if _BITS_ONLY.fullmatch(program):
        program_bits = model.bits(program)
    else:
        program_bits = model.assemble(program, mixed=actions is not None)
    machine: model.Machine = model.BitTape()
    if actions is not None:
        machine = model.WithActions(model.MixedBitTape(), actions)
    result = model.run(machine, program_bits, validate_integer("--steps", steps, 0, MAX_STEPS))
    consumed_text = model.disassemble(
        program_bits[: result.read], actions=actions, steps=result.time
    )

    lines = [
        f"read    {consumed_text or 'nothing'}  ({result.read} of {len(program_bits)} bits)",
        f"output  {result.output or 'nothing'}",
    ]
    if result.prints:
        print_texts = [
            f"({bits_read}, {time})" for bits_read, time in result.prints[:MAX_LISTED_PRINTS]
        ]
        if len(result.prints) > MAX_LISTED_PRINTS:
            print_texts.append("...")
        lines.append(f"prints  {', '.join(print_texts)}  as (bits read, time)")
    lines.append(f"state   {result.stop} at time {result.time}")
    record = {
        "output": result.output,
        "prints": result.prints,
        "state": result.stop,
        "read": result.read,
        "time": result.time,
        "text": consumed_text,
    }
    return CommandResult(record, "\n".join(lines))
