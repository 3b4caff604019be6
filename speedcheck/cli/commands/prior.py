"""`speedcheck prior`."""

import math
from typing import Annotated

import typer

from speedcheck.cli import search_support
from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.machines import load_machine
from speedcheck.cli.options import ActionsOption, MachineOption, WorkersOption
from speedcheck.cli.result import CommandResult
from speedcheck.engine import defaults
lazy from speedcheck import model
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.engine.priors import Bound, PhaseBound, bound, bound_by_phases
lazy from speedcheck.engine.priors.results import abbreviate_bits
lazy from speedcheck.formats.rounding import round_outward, round_to_float

SEARCH_ONLY_OPTIONS = ("eps", "confidence", "seed", "workers", "scheduler")
SAMPLING_NOTE = "Allow more --seconds, or try --confidence 0.999 for a sampled interval."


def bound_prior(
    context: typer.Context,
    bit_string: Annotated[
        str, typer.Argument(metavar="BITS", callback=unwrap_bits, help="The string x.")
    ],
    prior: search_support.PriorOption = defaults.DEFAULT_PRIOR,
    eps: search_support.EpsOption = defaults.DEFAULT_EPS,
    seconds: search_support.SecondsOption = defaults.DEFAULT_SECONDS,
    confidence: Annotated[
        str | None,
        typer.Option(metavar="C", help="Sample, for bounds that hold with this probability."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The random seed for --confidence.")
    ] = defaults.DEFAULT_SEED,
    workers: WorkersOption = None,
    scheduler: search_support.SchedulerOption = None,
    phases: Annotated[
        int | None,
        typer.Option(metavar="K", help="Run K phases of FAST exactly, with no default timeout."),
    ] = None,
    actions: ActionsOption = None,
    machine: MachineOption = None,
) -> CommandResult:
    """Compute lower and upper bounds on a prior's mass at a string.

    \f
    Return the bounds at `bit_string`, from exact phases of FAST if `phases` is given, and otherwise
    from a search. `context` tells which options were given. Raise `InputError` for too few
    `actions`, or for `phases` with one of `SEARCH_ONLY_OPTIONS` that is not at its default.
    """
    x = model.bits(bit_string)
    symbol = model.prior_named(prior).symbol
    reference_machine = load_machine(machine)
    machine_name = machine or "BitTape"
    argument_text = abbreviate_bits(x)
    if actions is not None:
        mixed_machine = reference_machine if machine else model.MixedBitTape()
        reference_machine = model.WithActions(mixed_machine, actions)
        action_count = len(reference_machine.actions)
        if action_count < len(x):
            raise model.InputError(f"{len(x)} percepts need as many actions, got {action_count}")
        argument_text += f" ‖ {abbreviate_bits(reference_machine.actions)}"
        machine_name = machine or "mixed-input BitTape"
    quantity_text = f"{symbol}({argument_text}) on {machine_name}, not normalised,"

    if phases is not None:
        for option in context.command.params:
            if option.name in SEARCH_ONLY_OPTIONS and context.params[option.name] != option.default:
                raise model.InputError(f"--phases fixes the work, so it takes no --{option.name}")
        seconds_source = context.get_parameter_source("seconds")
        has_timeout = seconds_source is not None and seconds_source.name == "COMMANDLINE"
        with show_progress() as update_progress:
            phase_bound = bound_by_phases(
                x,
                prior,
                phases=phases,
                seconds=seconds if has_timeout else math.inf,
                machine=reference_machine,
                on_progress=lambda fraction, result: update_progress(fraction, repr(result)),
            )
        return _build_phase_bound_result(phase_bound, phases, quantity_text, machine_name)

    with (
        search_support.open_executor(workers, scheduler, machine) as executor_options,
        show_progress() as update_progress,
    ):
        result = bound(
            x,
            prior,
            eps=eps,
            seconds=seconds,
            machine=reference_machine,
            confidence=confidence,
            seed=seed,
            on_progress=lambda result: update_progress(*search_support.compute_progress(result)),
            **executor_options,
        )
    return _build_bound_result(result, seconds, quantity_text, machine_name)


def _build_phase_bound_result(
    result: PhaseBound, requested_phases: int, quantity_text: str, machine_name: str
) -> CommandResult:
    """Return the command's output for `result`, which may have fewer than `requested_phases`.

    `quantity_text` names the bounded quantity, as in "S_Kt(01) on BitTape, not normalised,".
    """
    interval = result.interval
    is_complete = result.phases == requested_phases
    status, stop_text = search_support.get_status_and_stop_text(result, is_complete)
    lines = [
        f"{quantity_text} is certainly in {interval}",
        f"lower  {interval.lower}  (the exact sum after {result.phases} phases of FAST)",
        f"upper  {interval.upper}  (with the most that later phases can add)",
    ]
    if not is_complete:
        lines.append(f"stopped before {requested_phases} phases, {stop_text}")
    record = {
        "lower": interval.lower,
        "upper": interval.upper,
        "phases": result.phases,
        "machine": machine_name,
        "reached": is_complete,
        "interrupted": result.interrupted,
    }
    return CommandResult(record, "\n".join(lines), status)


def _build_bound_result(
    result: Bound, timeout_seconds: float, quantity_text: str, machine_name: str
) -> CommandResult:
    """Return the command's output for `result`, from a search limited to `timeout_seconds`.

    `quantity_text` names the bounded quantity, as in "S_Kt(01) on BitTape, not normalised,".
    """
    status, stop_text = search_support.get_status_and_stop_text(result, result.reached)
    if result.confidence is None:
        assurance = "certainly"
        confidence = None
        timeout_note = SAMPLING_NOTE
    else:
        assurance = f"with {result.assurance}"
        confidence = round_to_float(result.confidence, up=False)
        timeout_note = search_support.TIMEOUT_NOTE
    notes = search_support.build_precision_notes(
        result, result.prior, result.reached, timeout_seconds, timeout_note
    )
    lines = [
        f"{quantity_text} is {assurance} in {result.interval}",
        f"{result.precision} {stop_text}",
    ]
    record = {
        **round_outward(result.interval),
        "reached": result.reached,
        "kind": result.kind,
        "confidence": confidence,
        "prior": result.prior,
        "machine": machine_name,
        "normalised": False,
        **search_support.build_effort_record(result),
        "notes": notes,
    }
    return CommandResult(record, "\n".join(lines + notes), status)
