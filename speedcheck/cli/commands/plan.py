"""`speedcheck plan`."""

from math import inf
from pathlib import Path
from typing import Annotated

import typer

from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck._shared.files import (
    OutputFile,
    make_pattern_kind,
    validate_outputs,
    write_outputs,
)
lazy from speedcheck.engine import planning
lazy from speedcheck.engine.planning.solver import validate_horizon
lazy from speedcheck.formats.pomdp import load_pomdp
lazy from speedcheck.formats.rounding import round_to_float
lazy from speedcheck.model.errors import InputError
lazy from speedcheck.model.interval import format_decimal
lazy from speedcheck.model.pomdp import POMDP

#: A longer fraction is printed only by `--json`.
MAX_FRACTION_LENGTH = 60
SIGNIFICANT_DIGITS = 12
STOP_REASONS = {
    "time": "timed out (--seconds)",
    "memory": "the memory ran out (--megabytes)",
    "interrupted": "the search was interrupted",
    "precision": "floats cannot certify a smaller gap at this discount (--eps)",
}
#: An action index, and a line of floats that ends or runs past the header.
ALPHA_FILE_PATTERN = rb"\d+\n(?:-?\d+[.e][-+e\d]+ )*+(?:-?\d+[.e][-+e\d]+\n\n|[-+.e\d]*\Z)"


def plan_problem(
    pomdp_path: Annotated[
        str, typer.Argument(metavar="FILE.POMDP", help="A POMDP or an MDP in Cassandra's format.")
    ],
    horizon: Annotated[str, typer.Option(metavar="H", help="The number of cycles, or inf.")],
    discount: Annotated[
        str | None, typer.Option(metavar="G", help="From 0 to 1. Replaces the file's discount.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="STATE", help="Replaces the file's start belief.")
    ] = None,
    eps: Annotated[
        str | None,
        typer.Option(metavar="E", help="The target gap for --horizon inf. By default, 0.001."),
    ] = None,
    policy_path: Annotated[
        Path | None,
        typer.Option(
            "--policy", metavar="FILE.alpha", help="Write the policy, as pomdp-solve does."
        ),
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="The timeout for planning.")] = None,
    megabytes: Annotated[
        float | None, typer.Option(help="The memory limit of the process. By default, 800.")
    ] = None,
) -> CommandResult:
    """Compute the optimal value of a POMDP, exactly or with certified bounds, and a policy.

    \f
    Return the value, or its bounds, and the first actions for the file at `pomdp_path`. Write the
    policy to `policy_path`, unless it cannot be computed, or an interrupted run would replace a
    file. The exit status is INTERRUPTED after Ctrl-C, and UNDECIDED if a limit stopped the solver
    or the computation of the policy.
    """
    cycle_count = _parse_horizon(horizon)
    outputs = (
        [] if policy_path is None else _prepare_policy_outputs(policy_path, cycle_count, pomdp_path)
    )
    pomdp = load_pomdp(pomdp_path, discount, start=start)
    with show_progress() as update_progress:
        solution = planning.solve_pomdp(
            pomdp,
            cycle_count,
            eps=planning.DEFAULT_EPS if eps is None else eps,
            seconds=seconds,
            megabytes=planning.DEFAULT_MEGABYTES if megabytes is None else megabytes,
            measure_process=True,
            catch_interrupt=True,
            progress=update_progress,
        )
    record: dict[str, object] = {
        "lower": round_to_float(solution.lower, up=False),
        "upper": round_to_float(solution.upper, up=True),
        "reached": solution.reached,
        "seconds": solution.seconds,
        "requested_horizon": "inf" if cycle_count == inf else cycle_count,
        "stopped": solution.stopped,
        "discount": pomdp.discount,
        "values": "cost" if pomdp.costs else "reward",
        "policy": None,
    }
    if solution.plan is None:
        record |= {"horizon": "inf", "action": solution.policy(())}
        lines = _format_infinite_horizon(pomdp, solution, record["action"])
    else:
        plan = solution.plan
        record = {"value": plan.value, "actions": plan.actions, "horizon": plan.horizon} | record
        lines = _format_finite_horizon(pomdp, solution, plan, cycle_count)
    stop_reason = solution.stopped
    if stop_reason == "interrupted" and any(output.path.exists() for output in outputs):
        lines.append(
            f"The existing policy in {policy_path} was kept, because the run was interrupted."
        )
    elif outputs:
        write_failure = _write_policy(solution.policy, outputs)
        if write_failure is None:
            record["policy"] = str(policy_path)
            lines.append(_describe_policy_outputs(outputs))
        else:
            stop_reason = write_failure
            record["stopped"] = stop_reason
            lines.append(f"The policy was not written: {STOP_REASONS[write_failure]}.")
    return CommandResult(record, "\n".join(lines), _get_exit_status(stop_reason))


def _parse_horizon(text: str) -> float:
    """Return the integer or infinity in `text`, the value of --horizon, or raise `InputError`."""
    if text.strip().lower() in ("inf", "infinite", "infinity", "∞"):
        return inf
    try:
        return int(text)
    except ValueError:
        raise InputError(f"--horizon must be an integer or inf, got {text!r}") from None


def _prepare_policy_outputs(path: Path, horizon: float, input_path: str) -> list[OutputFile]:
    """Validate and return the policy's output files, none of which may be `input_path`.

    Index 0 is the file at `path`. For a finite `horizon`, index h is the file for h remaining
    cycles, whose name is `path` followed by h.
    """
    cycle_count = 0 if horizon == inf else validate_horizon(int(horizon))
    paths = [
        path,
        *(Path(f"{path}{remaining_cycles}") for remaining_cycles in range(1, cycle_count + 1)),
    ]
    kind = make_pattern_kind("a policy", ALPHA_FILE_PATTERN)
    outputs = [OutputFile(output_path, kind, "--policy") for output_path in paths]
    validate_outputs(*outputs, inputs=[input_path])
    return outputs


def _write_policy(policy: planning.BeliefPolicy, outputs: list[OutputFile]) -> str | None:
    """Write the alpha vectors of `policy` to all `outputs`, and return None.

    If a limit or Ctrl-C stops their computation, write nothing, and return a key of `STOP_REASONS`.
    """
    try:
        next(policy.iterate_vectors())  # An exact policy computes all of its vectors here.
    except planning.Exhausted as error:
        return error.resource
    except KeyboardInterrupt:
        return "interrupted"
    with write_outputs(*outputs) as paths:
        for remaining_cycles, path in enumerate(paths):
            with path.open("w", encoding="ascii", newline="") as file:
                file.writelines(policy.format_alpha_file(remaining_cycles or None))
    return None


def _describe_policy_outputs(outputs: list[OutputFile]) -> str:
    """Return a sentence that names the policy files in `outputs`."""
    path = outputs[0].path
    if len(outputs) == 1:
        return f"The policy is in {path}."
    return f"The policy is in {path} for the first cycle, and in {path}N when N cycles remain."


def _get_exit_status(stop_reason: str | None) -> ExitStatus:
    """Return the exit status for `stop_reason`, a key of `STOP_REASONS` or None for success."""
    if stop_reason is None:
        return ExitStatus.DONE
    return ExitStatus.INTERRUPTED if stop_reason == "interrupted" else ExitStatus.UNDECIDED


def _format_finite_horizon(
    pomdp: POMDP, solution: planning.Solution, plan: planning.Plan, requested_horizon: float
) -> list[str]:
    """Return the output lines for the exact `plan` of `pomdp`.

    If `solution` stopped before `requested_horizon`, they include its bounds for that horizon.
    """
    fraction_text = str(plan.value)
    if len(fraction_text) > MAX_FRACTION_LENGTH:
        fraction_text = f"a fraction of {len(fraction_text):,} characters, which --json prints"
    lines = [
        f"value    {plan.value:.{SIGNIFICANT_DIGITS}g}  ({_describe_objective(pomdp)})",
        f"exactly  {fraction_text}",
        f"actions  {' '.join(map(str, plan.actions))}",
        f"horizon  {plan.horizon}, with discount {pomdp.discount}",
    ]
    if solution.stopped is not None:
        lines += [
            f"This is horizon {plan.horizon}, not the requested {requested_horizon}: "
            f"{STOP_REASONS[solution.stopped]}.",
            f"The value for horizon {requested_horizon} is certainly in "
            f"{_format_bounds(solution)}.",
        ]
    return lines


def _format_infinite_horizon(
    pomdp: POMDP, solution: planning.Solution, first_action: object
) -> list[str]:
    """Return the output lines for the bounds of `solution` on `pomdp`, and its `first_action`."""
    lines = [
        f"value    certainly in {_format_bounds(solution)}  ({_describe_objective(pomdp)})",
        f"gap      {format_decimal(solution.upper - solution.lower, up=True, digits=3)}",
        f"policy   starts with {first_action}",
        f"horizon  infinite, with discount {pomdp.discount}",
    ]
    if solution.stopped is not None:
        lines.append(f"The gap is above its target: {STOP_REASONS[solution.stopped]}.")
    return lines


def _format_bounds(solution: planning.Solution) -> str:
    """Return the bounds of `solution`, rounded outward."""
    lower = format_decimal(solution.lower, up=False, digits=SIGNIFICANT_DIGITS)
    upper = format_decimal(solution.upper, up=True, digits=SIGNIFICANT_DIGITS)
    return f"[{lower}, {upper}]"


def _describe_objective(pomdp: POMDP) -> str:
    """Return a phrase that says whether the value of `pomdp` is a cost or a reward."""
    objective = "least expected cost" if pomdp.costs else "greatest expected reward"
    return f"the {objective}, summed in the file's units"
