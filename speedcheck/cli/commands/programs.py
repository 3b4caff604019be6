"""`speedcheck programs`."""

from typing import Annotated, Any

import typer

from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck.engine.programs import ProgramList, find_programs
lazy from speedcheck.formats.rounding import round_outward
lazy from speedcheck.model.complexity import Complexity
lazy from speedcheck.model.interval import Interval, format_decimal

MAX_TEXT_LENGTH = 60


def list_programs(
    x: Annotated[str, typer.Argument(metavar="BITS", callback=unwrap_bits, help="The string x.")],
    prior: Annotated[str | None, typer.Option(help="kt (the default), fast or solomonoff.")] = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="The number of programs.")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="The timeout.")] = None,
) -> CommandResult:
    """List the programs with the largest weights in a prior at a string, and its Kt and Km.

    \f
    Return up to `top` programs that print `x`, heaviest first, and whether the list is exhaustive.
    """
    settings: dict[str, Any] = {"prior": prior, "top": top, "seconds": seconds}
    with show_progress() as update_progress:
        result = find_programs(
            x,
            on_progress=lambda fraction: update_progress(fraction, "searching"),
            **{name: value for name, value in settings.items() if value is not None},
        )
    record = {
        "prior": result.prior.name,
        "programs": [
            {
                "text": program.text,
                "bits": program.bits,
                "length": len(program.bits),
                "time": program.time,
                "weight": program.weight,
                "share": round_outward(result.compute_fraction(program)),
            }
            for program in result.programs
        ],
        "exhaustive": result.exhaustive,
        "heaviest_is_certain": result.heaviest_is_certain,
        "kt": _build_complexity_record(result.kt),
        "km": _build_complexity_record(result.km),
        "seconds": result.seconds,
        "interrupted": result.interrupted,
    }
    status = ExitStatus.INTERRUPTED if result.interrupted else ExitStatus.DONE
    return CommandResult(record, "\n".join(_format_program_list(result)), status)


def _build_complexity_record(complexity: Complexity) -> dict[str, object]:
    """Return the JSON object of `complexity`, with the upper end of its value in "bits"."""
    value = complexity.bits
    upper_bits = round_outward(value)["upper"] if isinstance(value, Interval) else value
    return {"bits": upper_bits, "exact": complexity.exact, "program": complexity.program}


def _format_program_list(result: ProgramList) -> list[str]:
    """Return the output lines for `result`: its programs, their completeness, Kt and Km."""
    share_heading = f"share of {result.prior.symbol}"
    lines = [f"{'length':>6}  {'time':>7}  {'weight':>10}  {share_heading:22}  program"]
    for program in result.programs:
        mass_fraction = result.compute_fraction(program)
        lower_percent = format_decimal(100 * mass_fraction.lower, up=False, digits=3)
        upper_percent = format_decimal(100 * mass_fraction.upper, up=True, digits=3)
        program_text = program.text
        if len(program_text) > MAX_TEXT_LENGTH:
            program_text = program_text[:MAX_TEXT_LENGTH] + "…"
        lines.append(
            f"{len(program.bits):6,}  {program.time:7,}  {program.weight:10.2e}"
            f"  {f'{lower_percent}% to {upper_percent}%':22}  {program_text or 'ε'}"
        )
    if result.exhaustive:
        lines.append("No heavier program on BitTape was missed.")
    elif result.heaviest_is_certain:
        lines.append("The first is the heaviest on BitTape. Others may be missing after it.")
    else:
        lines.append("A heavier program on BitTape may have been missed.")
    return [*lines, _format_complexity("Kt", result.kt), _format_complexity("Km", result.km)]


def _format_complexity(symbol: str, complexity: Complexity) -> str:
    """Return the output line for `complexity`, named `symbol`, with its value rounded up."""
    bits = complexity.bits
    bits_text = (
        format_decimal(bits.upper, up=True, digits=6) if isinstance(bits, Interval) else bits
    )
    if complexity.exact:
        return f"{symbol} = {bits_text} bits (exact)"
    return f"{symbol} ≤ {bits_text} bits (an upper bound)"
