"""`speedcheck sample`."""

import sys
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Annotated, Any

import typer

from speedcheck.cli.result import CommandResult
from speedcheck.engine import defaults
lazy from speedcheck._shared import files
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.engine.sampling.sequences import (
    SampleStatistics,
    sample_lines,
    sample_programs,
)
lazy from speedcheck.model.errors import InputError

MAX_PRINTED_CHARACTERS = 3 * 10**8  # an output file has no limit
LINE_OVERHEAD_CHARACTERS = 32  # an estimate of the memory of a line, beyond its bits
LINES_PER_BLOCK = 1024
SAMPLE_FILE_PATTERN = rb"(?:[01\n]*|(?:[01]*\t[01]*\t\d+\n)*(?:[01]*\t[01]*\t?\d*|[01]*))\Z"


def sample_sequences(
    sequence_count: Annotated[
        int, typer.Argument(metavar="COUNT", help="The number of sequences.")
    ] = 10,
    length: Annotated[
        int, typer.Option(help="The maximum length of a sequence, in bits.")
    ] = defaults.DEFAULT_SAMPLE_LENGTH,
    steps: Annotated[
        int, typer.Option(help="The step limit of each program.")
    ] = defaults.DEFAULT_SAMPLE_STEPS,
    min_length: Annotated[
        int, typer.Option("--shortest", metavar="N", help="Resample a sequence with fewer bits.")
    ] = 0,
    seed: Annotated[int, typer.Option(help="The random seed.")] = defaults.DEFAULT_SEED,
    is_unique: Annotated[
        bool, typer.Option("--unique", help="Resample a duplicate sequence.")
    ] = False,
    include_programs: Annotated[
        bool, typer.Option("--programs", help="Add each program and its length, after tabs.")
    ] = False,
    output_path: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the lines to this file."),
    ] = None,
) -> CommandResult:
    """Print the outputs of random BitTape programs, one per line, as training data.

    \f
    Return `sequence_count` sequences, or write them to `output_path` and return a summary.
    Statistics go to stderr. Raise `InputError` if the sequences are too large to print.
    """
    options = {"length": length, "steps": steps, "shortest": min_length, "seed": seed}
    statistics = SampleStatistics()
    blocks = _iterate_text_blocks(sequence_count, options, is_unique, include_programs, statistics)
    normalisation_text = f"given at least {min_length:,} bits" if min_length else "not normalised"
    distribution = f"M on BitTape, cut off at {steps:,} steps, {normalisation_text}"
    if is_unique:
        distribution += ", without duplicates"
    record = {
        "machine": "BitTape",
        "count": sequence_count,
        **options,
        "distribution": distribution,
    }

    if output_path is None:
        max_line_characters = min(length, steps) + LINE_OVERHEAD_CHARACTERS
        if sequence_count * max_line_characters > MAX_PRINTED_CHARACTERS:
            raise InputError(
                f"{sequence_count:,} such sequences do not fit in memory: use --output FILE"
            )
        text = "".join(blocks)
        lines = text.splitlines()
        if include_programs:
            rows = [line.split("\t") for line in lines]
            lines = [row[0] for row in rows]
            record["programs"] = [row[1] for row in rows]
        print(_format_statistics(statistics), file=sys.stderr)  # stdout holds only the data.
        record |= {"sequences": lines, "statistics": _build_statistics_record(statistics)}
        return CommandResult(record, text.removesuffix("\n"))

    kind = files.make_pattern_kind("a file of sampled sequences", SAMPLE_FILE_PATTERN)
    with (
        files.write_outputs(files.OutputFile(output_path, kind)) as (temporary_path,),
        temporary_path.open("wb") as file,
        show_progress(sequence_count) as update_progress,
    ):
        for block in blocks:
            file.write(block.encode())
            update_progress(statistics.count, f"{statistics.count:,} sequences")
    print(_format_statistics(statistics), file=sys.stderr)
    record |= {"output": str(output_path), "statistics": _build_statistics_record(statistics)}
    return CommandResult(
        record, f"wrote {sequence_count:,} sequences to {output_path}\ndrawn from {distribution}"
    )


def _iterate_text_blocks(
    sequence_count: int,
    options: dict[str, Any],
    is_unique: bool,
    include_programs: bool,
    statistics: SampleStatistics,
) -> Iterator[str]:
    """Yield `sequence_count` sampled lines in blocks, and add each block to `statistics`.

    `options` are the sampler's keyword arguments. With `is_unique`, duplicates are resampled. With
    `include_programs`, each line also has the program and its length, after tabs.
    """
    if not (is_unique or include_programs):
        for block in sample_lines(sequence_count, **options):
            statistics.add_sequences(block.splitlines())
            yield block
        return
    samples = sample_programs(sequence_count, unique=is_unique, **options)
    for batch in batched(samples, LINES_PER_BLOCK, strict=False):
        lines = [sample.sequence for sample in batch]
        statistics.add_sequences(lines)
        if include_programs:
            lines = [
                f"{sample.sequence}\t{sample.program}\t{sample.program_length}" for sample in batch
            ]
        yield "\n".join(lines) + "\n"


def _build_statistics_record(statistics: SampleStatistics) -> dict[str, float]:
    """Return the JSON form of `statistics`."""
    return {
        "empty": statistics.empty_count,
        "distinct": statistics.distinct_count,
        "compared": statistics.compared_count,
        "mean_length": statistics.bit_count / statistics.count,
    }


def _format_statistics(statistics: SampleStatistics) -> str:
    """Return `statistics` as one line of text."""
    return (
        f"{statistics.empty_count / statistics.count:.1%} empty, "
        f"{statistics.distinct_count / statistics.compared_count:.1%} distinct "
        f"among the first {statistics.compared_count:,}, "
        f"mean length {statistics.bit_count / statistics.count:.1f} bits"
    )
