"""`speedcheck check`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option

from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
from speedcheck.cli.streams import redirect_stdout_descriptor
lazy from speedcheck.model.errors import InputError
lazy from speedcheck.model.prediction import CTW, KT, Laplace
lazy from speedcheck.testing import Law, Report, Result, laws
lazy from speedcheck.testing.options import FileObject

_SUBJECT_KINDS = "measure, semimeasure, predictor, planner, environment or machine"
_SPEC_FORMAT = "FILE.py:NAME"


def check_laws(
    subject: Annotated[
        str, Argument(metavar=_SPEC_FORMAT, help="A function, an instance, a class or a factory.")
    ],
    kind: Annotated[str | None, Option("--as", metavar="KIND", help=f"{_SUBJECT_KINDS}.")] = None,
    seed: Annotated[int, Option(help="The random seed of generated cases.")] = 0,
    call_budget: Annotated[
        int | None, Option("--budget", metavar="N", help="Maximum number of calls to your code.")
    ] = None,
    token_budget: Annotated[
        int | None, Option(help="Maximum number of symbols passed to a sequence model.")
    ] = None,
    seconds: Annotated[float | None, Option(help="Timeout of each law.")] = None,
    is_isolated: Annotated[
        bool | None, Option("--isolate/--no-isolate", help="Run your code in a worker process.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="Allowed error. Default: the dtype's rounding error.")
    ] = None,
    alphabet: Annotated[
        str | None,
        Option(metavar="N", help=f"Number of symbols, or {_SPEC_FORMAT} of a sequence of symbols."),
    ] = None,
    exhaustive_length: Annotated[
        int | None, Option("--exhaustive", metavar="N", help="Test every string up to this length.")
    ] = None,
    max_length: Annotated[int | None, Option(help="Maximum length of a string.")] = None,
    return_scale: Annotated[
        str | None,
        Option(
            "--returns",
            metavar="SCALE",
            help="Your function's output: probability, log, log2 or logit.",
        ),
    ] = None,
    call_form: Annotated[
        str | None,
        Option(
            "--form", metavar="FORM", help="A predictor's call form: history, sequence or batch."
        ),
    ] = None,
    batch_size: Annotated[int | None, Option(help="Maximum number of rows in a batch.")] = None,
    incremental_spec: Annotated[
        str | None,
        Option(
            "--incremental", metavar=_SPEC_FORMAT, help="The same predictor, one symbol at a time."
        ),
    ] = None,
    reference: Annotated[
        str | None, Option(help=f"The expected model: kt, laplace, ctw:DEPTH or {_SPEC_FORMAT}.")
    ] = None,
    joint_spec: Annotated[
        str | None, Option("--joint", metavar=_SPEC_FORMAT, help="A predictor's joint probability.")
    ] = None,
    members_spec: Annotated[
        str | None,
        Option("--members", metavar=_SPEC_FORMAT, help="A list of measures: the declared class."),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="W,W,...", help="The members' weights, equal by default.")
    ] = None,
    regret_bound: Annotated[
        str | None, Option(help=f"Bits, or {_SPEC_FORMAT} of a function of the length.")
    ] = None,
    environment: Annotated[
        str | None, Option(help=f"A problem to test a planner on: FILE.POMDP or {_SPEC_FORMAT}.")
    ] = None,
    horizon: Annotated[int | None, Option(help="Number of cycles for --environment.")] = None,
    uses_generated_problems: Annotated[
        bool | None,
        Option("--generated/--no-generated", help="Test a planner on generated problems."),
    ] = None,
    uses_discounted_problems: Annotated[
        bool | None,
        Option(
            "--discounted/--no-discounted",
            help="Test a planner on generated problems with a discount.",
        ),
    ] = None,
    error_rate: Annotated[
        float | None, Option(help="Maximum probability that a sampling planner's choice is wrong.")
    ] = None,
    expected_failures: Annotated[
        list[str] | None,
        Option(
            "--expect-failure", metavar="LAW[=REASON]", help="A known failure. May be repeated."
        ),
    ] = None,
) -> CommandResult:
    """Check your own predictor, planner, measure, environment or machine against its laws.

    \f
    Return the result of each law. The exit status is INTERRUPTED if Ctrl-C left a law unfinished,
    else REFUTED if a law failed, else UNDECIDED if the report is inconclusive. Raise `InputError`
    if `kind` is missing.
    """
    if kind is None:
        raise InputError(
            f"check needs {_SPEC_FORMAT} and --as, with {_SUBJECT_KINDS}. "
            "For a file of conjectures, run `speedcheck verify FILE.py`"
        )
    kind = kind.lower()
    parsed_alphabet = _parse_alphabet(alphabet)
    options: dict[str, Any] = {
        "seed": seed,
        "budget": call_budget,
        "token_budget": token_budget,
        "seconds": seconds,
        "isolate": is_isolated,
        "tolerance": tolerance,
        "alphabet": parsed_alphabet,
        "exhaustive": exhaustive_length,
        "max_length": max_length,
        "returns": return_scale,
        "form": call_form,
        "batch_size": batch_size,
        "incremental": incremental_spec and FileObject(incremental_spec),
        "reference": reference and _parse_reference(reference, parsed_alphabet),
        "joint": joint_spec and FileObject(joint_spec),
        "members": members_spec and FileObject(members_spec),
        "weights": weights and weights.split(","),
        "regret_bound": _parse_file_spec(regret_bound),
        "environment": _parse_file_spec(environment),
        "horizon": horizon,
        "generated": uses_generated_problems,
        "discounted": uses_discounted_problems,
        "error_rate": error_rate,
        "expected_failures": dict(map(_parse_expected_failure, expected_failures or ())),
    }
    given_options = {name: value for name, value in options.items() if value is not None}
    selected_laws = laws(subject, kind, **given_options)
    with redirect_stdout_descriptor():
        results = _run_laws_until_interrupted(selected_laws)
    unfinished_laws = selected_laws[len(results) :]
    results += [law.suite.make_undecided_result(law.name, "interrupted") for law in unfinished_laws]
    report = Report(tuple(results))
    if unfinished_laws:
        status = ExitStatus.INTERRUPTED
    elif report.failed:
        status = ExitStatus.REFUTED
    else:
        status = ExitStatus.UNDECIDED if report.inconclusive else ExitStatus.DONE
    record = {
        "laws": [result.record() for result in report],
        "passed": bool(report),
        "subject": subject,
        "as": kind,
        "seed": seed,
    }
    return CommandResult(record, str(report), status)


def _parse_file_spec(text: str | None) -> Any:
    """Return a `FileObject` if `text` has the form `FILE.py:NAME`, or else `text` itself."""
    return FileObject(text) if text and ".py:" in text else text


def _parse_alphabet(text: str | None) -> Any:
    """Return the symbol count or `FileObject` in `text`, the value of --alphabet, or None if unset.

    Raise `InputError` if it is neither a decimal integer nor of the form `FILE.py:NAME`.
    """
    if text is None or ".py:" in text:
        return _parse_file_spec(text)
    if not text.isdecimal():
        raise InputError(f"--alphabet must be a number of symbols or {_SPEC_FORMAT}, got {text!r}")
    return int(text)


def _parse_expected_failure(text: str) -> tuple[str, str]:
    """Return the law's name and the reason in `text`, which has the form `LAW[=REASON]`.

    A missing reason becomes "no reason given".
    """
    name, _, reason = text.partition("=")
    return name, reason or "no reason given"


def _parse_reference(text: str, alphabet: Any) -> Any:
    """Return the `FileObject` or the model over `alphabet` in `text`, the value of --reference.

    Raise `InputError` if it names no model, or a built-in one while `alphabet` is a `FileObject`.
    """
    if ".py:" in text:
        return FileObject(text)
    if isinstance(alphabet, FileObject):
        raise InputError(f"with --alphabet {_SPEC_FORMAT}, --reference must be {_SPEC_FORMAT} too")
    family, _, depth = text.lower().partition(":")
    if family == "ctw" and depth.isdecimal():
        return CTW(int(depth), alphabet=alphabet)
    estimators = {"kt": KT, "laplace": Laplace}
    if text.lower() not in estimators:
        raise InputError(
            f"--reference must be kt, laplace, ctw:DEPTH or {_SPEC_FORMAT}, got {text!r}"
        )
    return estimators[text.lower()](alphabet=alphabet)


def _run_laws_until_interrupted(selected_laws: Sequence[Law]) -> list[Result]:
    """Run `selected_laws` until Ctrl-C, close their suite, and return the completed results."""
    results: list[Result] = []
    try:
        with suppress(KeyboardInterrupt), show_progress(len(selected_laws)) as update_progress:
            for law in selected_laws:
                update_progress(len(results), law.name)
                results.append(law.result())
    finally:
        selected_laws[0].suite.close()
    return results
