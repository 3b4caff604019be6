"""Options that several commands share.

These are plain assignments, because Typer ignores the metadata of a `type` alias.
"""

from typing import Annotated

import typer

from speedcheck.cli.bit_arguments import unwrap_bits

MachineOption = Annotated[
    str | None,
    typer.Option(
        "--machine", metavar="FILE.py:NAME", help="Your own reference machine. Default: BitTape."
    ),
]
ActionsOption = Annotated[
    str | None,
    typer.Option(
        "--actions",
        metavar="BITS",
        callback=unwrap_bits,
        help="Use mixed-input BitTape, with these actions.",
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="The number of workers. Default: one per core."),
]
