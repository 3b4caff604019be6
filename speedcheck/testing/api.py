"""The public functions: one list of named laws serves a plain call, pytest and the command line."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack
lazy from unittest import SkipTest

lazy import pytest

from speedcheck._shared.verdict import Verdict
from speedcheck.testing.options import (
    AllOptions,
    DeferredValue,
    EnvironmentOptions,
    MachineOptions,
    MeasureOptions,
    PlannerOptions,
    PredictorOptions,
    expand_signature,
)
from speedcheck.testing.results import Inconclusive, LawFailure, Report, Result
from speedcheck.testing.runner import Suite

type TestFunction = Callable[..., Any]


@dataclass(frozen=True)
class Law:
    """The law `name`, applied to the subject of `suite`."""

    name: str
    suite: Suite

    def __repr__(self) -> str:
        return f"<the law {self.name} of {self.suite.kind}s>"

    def result(self) -> Result:
        """Return the result, running the law if it has not been run."""
        return self.suite.fetch_result(self.name)

    def check(self) -> None:
        """Run the law as a test, which fails unless it holds and is skipped if it does not apply.

        Raises:
            LawFailure: If the law is refuted.
            Inconclusive: If it is undecided.
        """
        __tracebackhide__ = True
        result = self.result()
        if result.verdict is Verdict.SKIPPED:
            raise SkipTest(f"{self.name}: {result.scope}")
        if result.verdict is Verdict.REFUTED:
            raise LawFailure(str(result))
        if not result.held:
            raise Inconclusive(str(result))


@dataclass(frozen=True)
class _EnoughLawsRan:
    """The test that fails if most laws of `suite` were skipped."""

    suite: Suite
    name = "enough-laws-ran"

    def check(self) -> None:
        """Raise `Inconclusive` if more laws were skipped than run."""
        __tracebackhide__ = True
        report = _run_suite(self.suite)
        if report.mostly_skipped:
            raise Inconclusive(f"most laws were skipped\n{report}")


@expand_signature(AllOptions)
def laws(subject: Any, kind: str, **options: Unpack[AllOptions]) -> list[Law]:
    """Return the laws of `kind` for `subject`, without calling the subject.

    Args:
        subject: A function, an instance, a class, a factory, or the text `FILE.py:NAME`.
        kind: "measure", "semimeasure", "predictor", "planner", "environment" or "machine".
        **options: Those of the kind's own function, such as `check_predictor`.

    Raises:
        InputError: If an option is unknown, invalid or for another kind.
    """
    suite = Suite(subject, kind, dict(options))
    return [Law(name, suite) for name in suite.laws]


@expand_signature(AllOptions)
def check(subject: Any, kind: str, **options: Unpack[AllOptions]) -> Report:
    """Run every law of `kind` on `subject`, with the arguments of `laws`.

    Returns:
        A report that is true if the subject passed. Its `check()` raises if not.
    """
    return _run_suite(Suite(subject, kind, dict(options)))


@expand_signature(MeasureOptions)
def check_measure(measure: Any, **options: Unpack[MeasureOptions]) -> Report:
    """Check `measure`, a function from a string to its mass, and return the report.

    The empty string must have mass 1, and each mass must equal the sum over the string's extensions
    by one symbol.
    """
    return _run_suite(Suite(measure, "measure", dict(options)))


@expand_signature(MeasureOptions)
def check_semimeasure(semimeasure: Any, **options: Unpack[MeasureOptions]) -> Report:
    """Check `semimeasure`, a function from a string to its mass, and return the report.

    Each mass must be at least the sum over the string's extensions by one symbol.
    """
    return _run_suite(Suite(semimeasure, "semimeasure", dict(options)))


@expand_signature(PredictorOptions)
def check_predictor(predictor: Any, **options: Unpack[PredictorOptions]) -> Report:
    """Check `predictor`, which predicts the next symbol of a string, and return the report.

    It is a function of the string, or an object with `predict` and `update`.
    """
    return _run_suite(Suite(predictor, "predictor", dict(options)))


@expand_signature(PlannerOptions)
def check_planner(
    planner: Any, environment: Any = None, **options: Unpack[PlannerOptions]
) -> Report:
    """Check `planner(environment, history, horizon)`, and return the report.

    It is run on generated problems unless `generated` is False, and on `environment` unless that is
    None.
    """
    return _run_suite(Suite(planner, "planner", {"environment": environment, **options}))


@expand_signature(EnvironmentOptions)
def check_environment(environment: Any, **options: Unpack[EnvironmentOptions]) -> Report:
    """Check that `environment` is a chronological semimeasure, and return the report."""
    return _run_suite(Suite(environment, "environment", dict(options)))


@expand_signature(MachineOptions)
def check_machine(machine: Any, **options: Unpack[MachineOptions]) -> Report:
    """Check that `machine` is monotone and repeatable, and return the report."""
    return _run_suite(Suite(machine, "machine", dict(options)))


@expand_signature(AllOptions)
def parametrize_with_laws(
    subject: Any, kind: str = "predictor", **options: Unpack[AllOptions]
) -> Callable[[TestFunction], TestFunction]:
    """Return a decorator for `def test(law): law.check()`, which makes a test of each law.

    An expected failure is a strict xfail, and one more test fails if most laws were skipped. The
    arguments are those of `laws`. The subject, or the value of an option, may also be a pytest
    fixture.
    """
    arguments: dict[str, Any] = {"subject": subject, **options}
    fixture_type = type(pytest.fixture(lambda: None))
    fixture_names = {
        key: value.name for key, value in arguments.items() if type(value) is fixture_type
    }
    suite = _create_suite(kind, arguments | dict.fromkeys(fixture_names, DeferredValue()))
    cases = []
    for name in suite.laws:
        marks = []
        if name in suite.options.expected_failures:
            reason = suite.options.expected_failures[name]
            marks.append(pytest.mark.xfail(reason=reason, raises=LawFailure, strict=True))
        cases.append(pytest.param(Law(name, suite), id=name, marks=marks))
    cases.append(pytest.param(_EnoughLawsRan(suite), id=_EnoughLawsRan.name))

    def decorate_test(test: TestFunction) -> TestFunction:
        """Return `test` with a case for each law, and the case `enough-laws-ran`."""
        if fixture_names:
            test = _bind_fixtures(test, kind, arguments, fixture_names)
        return pytest.mark.parametrize("law", cases)(test)

    return decorate_test


def _create_suite(kind: str, arguments: dict[str, Any]) -> Suite:
    """Return the suite of `kind` for `arguments`, which holds the subject and the options."""
    options = dict(arguments)
    return Suite(options.pop("subject"), kind, options)


def _run_suite(suite: Suite) -> Report:
    """Run every law of `suite`, and return the report."""
    return Report(tuple(map(suite.fetch_result, suite.laws)))


def _bind_fixtures(
    test: TestFunction, kind: str, arguments: dict[str, Any], fixture_names: dict[str, str]
) -> TestFunction:
    """Return a wrapper of `test` that requests pytest fixtures and applies the law to their values.

    `arguments` holds the subject and the options of `kind`. `fixture_names` maps each of its keys
    whose value is a fixture to that fixture's name.
    """
    signature = inspect.signature(test)
    added_names = [
        name for name in dict.fromkeys(fixture_names.values()) if name not in signature.parameters
    ]
    # The latest suite, keyed by the ids of the fixture values, to which it holds references.
    suites: dict[tuple[int, ...], Suite] = {}

    @functools.wraps(test)
    def call_test(*positional_arguments: Any, law: Law | _EnoughLawsRan, **keywords: Any) -> Any:
        """Return the result of `test` for `law`, applied to the fixture values in `keywords`."""
        __tracebackhide__ = True
        fixture_values = {key: keywords[name] for key, name in fixture_names.items()}
        value_ids = tuple(map(id, fixture_values.values()))
        if value_ids not in suites:
            suites.clear()
            suites[value_ids] = _create_suite(kind, arguments | fixture_values)
        for name in added_names:
            del keywords[name]
        if isinstance(law, Law):
            return test(*positional_arguments, law=Law(law.name, suites[value_ids]), **keywords)
        return test(*positional_arguments, law=_EnoughLawsRan(suites.pop(value_ids)), **keywords)

    added_parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in added_names
    ]
    vars(call_test)["__signature__"] = signature.replace(
        parameters=[*signature.parameters.values(), *added_parameters]
    )
    return call_test
