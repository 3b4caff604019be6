"""The options, executor, progress display and status text that the search commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
lazy import gmpy2

from speedcheck.cli.result import ExitStatus
lazy from speedcheck._shared.user_modules import load_spec_module
lazy from speedcheck.engine.cluster import connect
lazy from speedcheck.engine.priors.results import Bound, Effort, abbreviate_bits

PriorOption = Annotated[str, typer.Option("--prior", help="fast, kt or solomonoff.")]
EpsOption = Annotated[
    str, typer.Option("--eps", metavar="E", help="Stop when upper - lower <= E * lower.")
]
SecondsOption = Annotated[
    float, typer.Option("--seconds", metavar="S", help="The timeout. Prints the bounds so far.")
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on this dask cluster.")
]

INCOMPUTABILITY_NOTE = (
    "M's upper bound cannot converge: it includes every run that is not proved to print no more."
)
TIMEOUT_NOTE = "Allow more --seconds to narrow the bounds."
EXHAUSTION_NOTE = "More time would not help: the bounds are as narrow as this search can make them."


@contextmanager
def open_executor(
    workers: int | None, scheduler_address: str | None, *specs: str | None
) -> Iterator[dict[str, Any]]:
    """Yield the `workers` and `executor` keyword arguments of a search.

    With a `scheduler_address`, connect to that dask cluster during the `with` block. Each of
    `specs` is a user's `FILE.py:NAME`, whose module is sent with each task, or None, which is
    ignored.
    """
    if scheduler_address is None:
        yield {"workers": workers}
        return
    modules = [load_spec_module(spec) for spec in specs if spec is not None]
    with connect(scheduler_address, modules) as cluster:
        yield {"workers": cluster.threads if workers is None else workers, "executor": cluster}


def compute_progress(bound: Bound) -> tuple[float, str]:
    """Return the progress of `bound` toward its target width, from 0 to 1, and a caption.

    The progress is log(width) / log(target width) while the width exceeds a positive target.
    Otherwise it is 1 if the target was reached, and 0 if not.
    """
    target_width = bound.eps * bound.lower
    width = bound.interval.width
    if 0 < target_width < width:
        fraction = float(gmpy2.log(width) / gmpy2.log(target_width))
    else:
        fraction = float(bound.reached)
    return fraction, f"{abbreviate_bits(bound.x)} in {bound.interval}"


def build_effort_record(effort: Effort) -> dict[str, object]:
    """Return the JSON fields for the time, the work and the stop reason in `effort`."""
    return {
        "seconds": effort.seconds,
        "work": effort.work,
        "interrupted": effort.interrupted,
        "failure": effort.failure,
    }


def get_status_and_stop_text(effort: Effort, is_complete: bool) -> tuple[ExitStatus, str]:
    """Return the exit status of a search, and a phrase such as "after 1.50 s".

    `effort` records how the search stopped, and `is_complete` is True if it reached its target.
    """
    elapsed_text = f"after {effort.seconds:.2f} s"
    if effort.interrupted:
        return ExitStatus.INTERRUPTED, f"when interrupted {elapsed_text}"
    return ExitStatus.DONE if is_complete else ExitStatus.UNDECIDED, elapsed_text


def build_precision_notes(
    effort: Effort,
    prior: str,
    is_complete: bool,
    timeout_seconds: float,
    timeout_note: str = TIMEOUT_NOTE,
) -> list[str]:
    """Return the sentences that explain why the bounds on `prior` are no narrower.

    `INCOMPUTABILITY_NOTE` is first if `prior` is "solomonoff". Unless `is_complete`, one more
    follows: the failure in `effort`, else `timeout_note` if the search was interrupted or ran for
    `timeout_seconds`, else `EXHAUSTION_NOTE`.
    """
    notes = [INCOMPUTABILITY_NOTE] if prior == "solomonoff" else []
    if is_complete:
        return notes
    if effort.failure is not None:
        notes.append(f"The search lost its workers and stopped early: {effort.failure}")
    elif effort.interrupted or effort.seconds >= timeout_seconds:
        notes.append(timeout_note)
    else:
        notes.append(EXHAUSTION_NOTE)
    return notes
