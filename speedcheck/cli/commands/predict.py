"""`speedcheck predict`."""

from typing import Annotated

import typer

from speedcheck.cli import search_support
from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.machines import load_machine
from speedcheck.cli.options import MachineOption, WorkersOption
from speedcheck.cli.result import CommandResult
from speedcheck.engine import defaults
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.engine.priors import Prediction, predict
lazy from speedcheck.engine.priors.results import abbreviate_bits
lazy from speedcheck.formats.rounding import round_outward
lazy from speedcheck.model import PRIORS


def predict_bit(
    prefix: Annotated[
        str, typer.Argument(metavar="BITS", callback=unwrap_bits, help="The observed bits.")
    ],
    prior: search_support.PriorOption = defaults.DEFAULT_PRIOR,
    seconds: search_support.SecondsOption = defaults.DEFAULT_SECONDS,
    workers: WorkersOption = None,
    scheduler: search_support.SchedulerOption = None,
    machine: MachineOption = None,
) -> CommandResult:
    """Bound the probability of each next bit, until the bounds are disjoint.

    \f
    Return the bounds for 0 and for 1 after `prefix`, and the prediction. The exit status is
    INTERRUPTED after Ctrl-C, or else UNDECIDED if the bounds still overlap when the search stops.
    """
    reference_machine = load_machine(machine)
    machine_name = machine or "BitTape"
    with (
        search_support.open_executor(workers, scheduler, machine) as executor_options,
        show_progress() as update_progress,
    ):
        result = predict(
            prefix,
            prior,
            seconds=seconds,
            machine=reference_machine,
            on_progress=lambda result: update_progress(*_compute_progress(result)),
            **executor_options,
        )
    is_decided = result.prediction is not None
    status, stop_text = search_support.get_status_and_stop_text(result, is_decided)
    verdict = f"predicts {result.prediction}" if is_decided else "is undecided"
    symbol = PRIORS[result.prior].symbol
    lines = [
        f"After {abbreviate_bits(result.x)}, {symbol} on {machine_name} {verdict}",
        *(f"{bit}  {interval}" for bit, interval in result.next.items()),
        f"certain bounds on S(xb)/S(x), not normalised, {stop_text}",
    ]
    notes = search_support.build_precision_notes(result, result.prior, is_decided, seconds)
    record = {
        "next": {bit: round_outward(interval) for bit, interval in result.next.items()},
        "prediction": result.prediction,
        "kind": "certain",
        "prior": result.prior,
        "machine": machine_name,
        "normalised": False,
        **search_support.build_effort_record(result),
        "notes": notes,
    }
    return CommandResult(record, "\n".join(lines + notes), status)


def _compute_progress(result: Prediction) -> tuple[float, str]:
    """Return 1 minus the width of the overlap of the two intervals in `result`, and a caption.

    For disjoint intervals, the number is 1 plus their distance.
    """
    zero_interval, one_interval = result.next.values()
    overlap_start = max(zero_interval.lower, one_interval.lower)
    overlap_end = min(zero_interval.upper, one_interval.upper)
    return 1 - float(overlap_end - overlap_start), f"0 in {zero_interval}, 1 in {one_interval}"
