"""The laws of monotone machines."""

from collections.abc import Iterator
from functools import partial

from speedcheck.model.machines.machine import Machine, Run, Stop
from speedcheck.testing.adapters.machines import MAX_RUN_STEPS, MachineAdapter
from speedcheck.testing.alphabets import String
from speedcheck.testing.inputs import Strings
from speedcheck.testing.law_definitions.base import define_law, quantify_over_inputs
from speedcheck.testing.outcomes import Comparison, Coverage, Operand

_PROGRAMS = Strings(max_sampled_count=40)
_REDUCED_PROGRAMS = Strings(max_exhaustive_bits=9, max_sampled_count=40)


@define_law("steps")
@quantify_over_inputs(_PROGRAMS)
def check_steps(subject: MachineAdapter, x: String) -> Iterator[Comparison]:
    """Each step is a Step or a Read of two, and prints at most one bit.

    Running `subject` on the program `x` validates each step. Yield a comparison that fails if the
    machine itself returned the stop reason RUNNING or NEEDS_INPUT.
    """
    run = subject.fetch_run(x)
    # Only the runner may stop a run as RUNNING or NEEDS_INPUT.
    has_invalid_stop = (run.stop is Stop.RUNNING and run.time < MAX_RUN_STEPS) or (
        run.stop is Stop.NEEDS_INPUT and run.read < len(x)
    )
    left = Operand("its last state", str(run.stop))
    yield Comparison(x, left, "one of", Operand("", "halted, stuck"), not has_invalid_stop)


@define_law("monotone")
@quantify_over_inputs(_PROGRAMS)
def check_monotonicity(subject: MachineAdapter, x: String) -> Iterator[Comparison]:
    """More input only extends the output, and changes neither what was printed nor when.

    Yield the comparison of the runs of `subject` on `x[:-1]` and on `x`, unless `x` is empty.
    """
    if not x:
        return
    prefix_run = subject.fetch_run(x[:-1])
    full_run = subject.query_run(x)
    has_same_times = full_run.prints[: len(prefix_run.prints)] == prefix_run.prints
    is_monotone = has_same_times and full_run.output.startswith(prefix_run.output)
    left = Operand("without the last bit", _summarize_run(prefix_run))
    yield Comparison(
        x, left, "a prefix of", Operand("with it", _summarize_run(full_run)), is_monotone
    )


def _compare_repeated_runs(
    subject: MachineAdapter, fresh_copy: Machine | None, x: String
) -> Iterator[Comparison]:
    """Yield comparisons of the first run on `x` with a new run, and one on any `fresh_copy`."""
    first_run = subject.fetch_run(x)
    yield _compare_runs(x, first_run, subject.query_run(x), "again")
    if fresh_copy is not None:
        subject.recorded_calls.pop()
        yield _compare_runs(x, first_run, subject.query_run(x, fresh_copy), "on a new copy")


@define_law("repeatable")
def check_repeatability(subject: MachineAdapter) -> Coverage:
    """A program has the same run each time, and on a new copy of the machine.

    Return the coverage on `subject`, or raise `Violation`.
    """
    test = partial(_compare_repeated_runs, subject, subject.source.create_fresh_copy())
    return _REDUCED_PROGRAMS.search_inputs(subject, test)


@define_law("branching")
@quantify_over_inputs(_REDUCED_PROGRAMS)
def check_branching(subject: MachineAdapter, x: String) -> Iterator[Comparison]:
    """A state can be stepped again, and each branch of a Read without changing the other.

    Yield the comparison of the run of `subject` on `x` with a run that steps each state twice.
    """
    first_run = subject.fetch_run(x)
    double_stepped_run = subject.query_run(x, steps_twice=True)
    yield _compare_runs(x, first_run, double_stepped_run, "with each state stepped twice")


def _compare_runs(x: String, first_run: Run, second_run: Run, second_meaning: str) -> Comparison:
    """Return the equality comparison of two runs on `x`. `second_meaning` labels the second."""
    left = Operand("at first", _summarize_run(first_run))
    return Comparison(
        x, left, "=", Operand(second_meaning, _summarize_run(second_run)), first_run == second_run
    )


def _summarize_run(run: Run) -> str:
    """Return the output, the print times, the stop reason and the step count of `run` as text."""
    print_times = [time for _, time in run.prints]
    return f"prints {run.output!r} at times {print_times}; {run.stop} after {run.time} steps"


MACHINE_LAWS = check_steps, check_monotonicity, check_repeatability, check_branching
