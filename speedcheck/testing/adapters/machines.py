"""The adapter of monotone machines."""

from dataclasses import replace
from typing import Any, NamedTuple, override

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Machine, Read, Run, Step, Stop, run
from speedcheck.testing.adapters.base import MAX_ERROR_LENGTH, make_call_violation
from speedcheck.testing.adapters.strings import StringAdapter
from speedcheck.testing.alphabets import String
from speedcheck.testing.budget import Meter, SubjectError
from speedcheck.testing.outcomes import Comparison, Operand, Violation
from speedcheck.testing.reproduction import Code, Import

MAX_RUN_STEPS = 300


class _RevisitingMachine(NamedTuple):
    """`machine`, stepped as a search steps it: each state twice, and both branches of a read."""

    machine: Machine

    def start(self) -> Any:
        """Return the initial state of `machine`."""
        return self.machine.start()

    def step(self, state: Any) -> Step | Read:
        """Step `state` twice and each unstopped branch of a `Read`; return the second event."""
        self.machine.step(state)
        event = self.machine.step(state)
        if isinstance(event, Read):
            for branch in event:
                if not isinstance(branch.state, Stop):
                    self.machine.step(branch.state)
        return event


class _MeteredMachine(NamedTuple):
    """`machine`, with each call made through `meter`."""

    machine: Machine
    meter: Meter

    def start(self) -> Any:
        """Return the initial state of `machine`, charging one call to `meter`."""
        return self.meter.call_subject(self.machine.start)

    def step(self, state: Any) -> Any:
        """Return the event of `machine` at `state`, charging one call to `meter`."""
        return self.meter.call_subject(self.machine.step, state)


def run_program(machine: Machine, program: str, steps_twice: bool = False) -> Run:
    """Return the run of `machine` on `program`, limited to `MAX_RUN_STEPS` steps.

    If `steps_twice`, each state is stepped twice, which exposes a `step` that mutates it.
    """
    return run(_RevisitingMachine(machine) if steps_twice else machine, program, MAX_RUN_STEPS)


class MachineAdapter(StringAdapter):
    """Runs a machine on programs."""

    expected_interface = "a machine, with start() and step(state), or a class or a factory of one"

    @staticmethod
    @override
    def has_interface(candidate: Any) -> bool:
        return isinstance(candidate, Machine)

    @override
    def describe_conditions(self) -> str:
        return f"{MAX_RUN_STEPS} steps each"

    @override
    def is_redundant_input(self, value: String) -> bool:
        """Return True if a cached run on a prefix of `value[:-2]` ended without needing input."""
        runs = (self.cache.get(value[:length]) for length in range(len(value) - 1))
        return any(
            cached_run is not None and cached_run.stop is not Stop.NEEDS_INPUT
            for cached_run in runs
        )

    def query_run(
        self, x: String, subject_copy: Machine | None = None, *, steps_twice: bool = False
    ) -> Run:
        """Run `subject_copy`, by default the primary machine, on the program `x`; return the run.

        The run's final state is replaced with None. `steps_twice` is passed to `run_program`. The
        call is recorded. Raise `Violation` if the machine raises or returns an invalid step.
        """
        program = self.alphabet.format_string(x)
        machine = _MeteredMachine(
            self.source.primary_object if subject_copy is None else subject_copy, self.meter
        )
        call = self.record_call(
            self._build_run_expression, program, subject_copy is not None, steps_twice
        )
        self.meter.report_input(repr(program))
        try:
            return replace(run_program(machine, program, steps_twice), state=None)
        except SubjectError as failure:
            raise make_call_violation(failure, x, call) from None
        except InputError as error:
            left = Operand("", str(error)[:MAX_ERROR_LENGTH])
            comparison = Comparison(x, left, "=", Operand("", "a valid step"), False)
            raise Violation(comparison, [call]) from None

    def fetch_run(self, x: String) -> Run:
        """Return the cached run on the program `x`, running it on a miss, and record the call."""
        if x in self.cache:
            self.record_call(
                self._build_run_expression, self.alphabet.format_string(x), False, False
            )
        else:
            self.cache[x] = self.query_run(x)
        first_run: Run = self.cache[x]
        return first_run

    def _build_run_expression(self, program: str, is_fresh_copy: bool, steps_twice: bool) -> object:
        """Return an expression for `run_program` on `program`, with a fresh or the primary copy."""
        source = self.source
        machine = (
            source.build_fresh_copy_expression()
            if is_fresh_copy
            else source.build_primary_expression()
        )
        template = "{}({}, {}, steps_twice=True)" if steps_twice else "{}({}, {})"
        return Code(template, Import(__name__, "run_program"), machine, program)
