"""Evaluating laws where the subject runs: the search, then shrinking, then the hint."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from numbers import Number
from textwrap import shorten
from typing import Any, NamedTuple

from speedcheck._shared.user_modules import load_object
from speedcheck._shared.verdict import Verdict
from speedcheck.model.errors import InputError
from speedcheck.testing.adapters.subject import Subject, get_object_name
from speedcheck.testing.budget import Limits, Meter, SubjectError
from speedcheck.testing.diagnostics.common import diagnose_violation
from speedcheck.testing.execution.context import ExecutionContext
from speedcheck.testing.kinds import KINDS
from speedcheck.testing.law_definitions.base import LawDefinition
from speedcheck.testing.number_parsing import format_number
from speedcheck.testing.options import FileObject, Options, collect_changed_options
from speedcheck.testing.outcomes import NotApplicable, Undecided, UndefinedInput, Violation
from speedcheck.testing.reproduction import (
    Code,
    Import,
    RecordedCall,
    join_expressions,
    render_reproduction,
)
from speedcheck.testing.results import Counterexample, Result, Side
from speedcheck.testing.search import shrink_violation

# A `Subject` loads these options itself, since it may need to run their file again.
_SUBJECT_OPTIONS = "environment", "incremental"
_MAX_SCOPE_HISTORY_LENGTH = 140


class Evaluation(NamedTuple):
    """The `result` of a law, and whether the subject raised an exception on an empty history."""

    result: Result
    raises_on_empty_history: bool = False


class Session:
    """The service that evaluates the laws of `kind_name` on `user_object`, one call per law."""

    def __init__(
        self, kind_name: str, user_object: Any, options: Options, context: ExecutionContext
    ) -> None:
        """Load `user_object` and any `options` that name files, and create the adapter."""
        self._kind = KINDS[kind_name]
        self._context = context
        self._rerun_line = render_rerun(kind_name, user_object, options)
        self._meter = Meter(context)
        loaded_options: dict[str, Any] = {
            name: load_object(value.spec)
            for name, value in vars(options).items()
            if isinstance(value, FileObject) and name not in _SUBJECT_OPTIONS
        }
        self._options = replace(options, **loaded_options)
        adapter_class = self._kind.adapter_class
        subject = Subject(
            user_object,
            adapter_class.has_interface,
            adapter_class.expected_interface,
            is_isolated=context.is_isolated,
        )
        self._adapter = adapter_class(subject, self._options, self._meter)
        self._first_cache: Mapping[Any, Any] = {}

    def __call__(self, law_name: str, limits: Limits) -> Evaluation:
        """Run the law `law_name` within `limits`, and return its evaluation.

        If the first law holds, its cache is stored, and each later law starts from a copy of it.
        """
        [law] = [law for law in self._kind.laws if law.name == law_name]
        # Each law starts from the first law's cache, whichever other laws have run.
        self._adapter.cache = dict(self._first_cache)
        self._adapter.recorded_calls.clear()
        self._meter.start_law(limits)
        try:
            coverage = law.check(self._adapter)
        except Violation as violation:
            return self._explain_violation(law, violation)
        except NotApplicable as reason:
            return self._make_evaluation(law, Verdict.SKIPPED, str(reason))
        except Undecided as reason:
            return self._make_evaluation(law, Verdict.UNDECIDED, str(reason))
        if law is self._kind.laws[0]:
            self._first_cache = self._adapter.cache
        verdict = Verdict.BOUNDED if coverage.is_exhaustive else Verdict.TESTED
        return self._make_evaluation(law, verdict, coverage.scope, figures=coverage.figures)

    def _explain_violation(self, law: LawDefinition, violation: Violation) -> Evaluation:
        """Return the refutation of `law` by `violation`, with a shrunk input and a hint.

        A provisional refutation is published before each step, in case that step times out.
        """
        self._context.publish_provisional_result(self._make_refutation(law, violation))
        violation = shrink_violation(self._adapter, violation)
        self._context.publish_provisional_result(self._make_refutation(law, violation))
        hint = ""
        with suppress(Violation, Undecided, UndefinedInput, SubjectError, InputError):
            hint = self._kind.diagnose(self._adapter, law.name, violation)
        general_hint = diagnose_violation(violation)
        if general_hint and (violation.error is None or not hint):
            hint = f"{general_hint}. Otherwise, {hint}" if hint else general_hint
        return self._make_refutation(law, violation, hint)

    def _make_refutation(
        self, law: LawDefinition, violation: Violation, hint: str = ""
    ) -> Evaluation:
        """Return the evaluation that refutes `law` with `violation` and `hint`."""
        comparison = violation.comparison
        history = self._adapter.format_history(comparison.history)
        reproduction_line = self._rerun_line
        if violation.calls:
            reproduction_line = render_reproduction(violation.calls, self._adapter.source.name)
        counterexample = Counterexample(
            history,
            Side(comparison.left.meaning, format_number(comparison.left.value)),
            comparison.relation,
            Side(comparison.right.meaning, format_number(comparison.right.value)),
            reproduction_line,
            hint,
            dict(comparison.details),
        )
        scope = f"on the history {shorten(history, _MAX_SCOPE_HISTORY_LENGTH, placeholder=' …')!r}"
        evaluation = self._make_evaluation(
            law, Verdict.REFUTED, scope, counterexample=counterexample
        )
        return evaluation._replace(
            raises_on_empty_history=comparison.left.meaning == "raised" and not history
        )

    def _make_evaluation(
        self, law: LawDefinition, verdict: Verdict, scope: str, **fields: Any
    ) -> Evaluation:
        """Return the evaluation of `law` with `verdict`, `scope`, `fields` and the cost so far."""
        cost = {"calls": self._meter.call_count, "tokens": self._meter.token_count}
        return Evaluation(make_result(law, self._options, verdict, scope, **cost, **fields))


def make_result(
    law: LawDefinition, options: Options, verdict: Verdict, scope: str, **fields: Any
) -> Result:
    """Return the result of `law` under `options`, with `verdict`, `scope` and other `fields`."""
    reason = options.expected_failures.get(law.name)
    return Result(law.name, law.statement, verdict, scope, expected_failure=reason, **fields)


def render_rerun(kind_name: str, user_object: Any, options: Options) -> str:
    """Return a line of Python that checks `user_object` as `kind_name` again.

    Of the non-default `options`, it repeats the alphabet, the environment, those loaded from a
    file, and every number, str or None but `regret_bound`.
    """
    name = get_object_name(user_object, "subject")
    arguments = [user_object.spec if isinstance(user_object, FileObject) else Code(name), kind_name]
    for keyword, value in collect_changed_options(options).items():
        is_symbol_list = keyword == "alphabet" and isinstance(value, tuple)
        is_scalar = isinstance(value, Number | str | None)
        if isinstance(value, FileObject):
            loader = Import("speedcheck.testing", "load_anew")
            arguments.append(Code(f"{keyword}={{}}({{}})", loader, value.spec))
        elif keyword != "regret_bound" and (is_symbol_list or is_scalar):
            arguments.append(Code(f"{keyword}={{}}", value))
        elif keyword == "environment":
            arguments.append(Code("environment=env"))
    check_function = Import("speedcheck.testing", "check")
    call = RecordedCall(Code, ("{}({})", check_function, join_expressions(arguments)))
    return render_reproduction([call], name)
