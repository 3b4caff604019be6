"""Evaluation of a statement on one concrete case. Every counterexample is created here."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from speedcheck.checking.case_codec import encode_value
from speedcheck.checking.results import Counterexample
from speedcheck.checking.statements import (
    Case,
    Conclusion,
    IntermediateValue,
    Premise,
    Statement,
    get_statement_name,
    iterate_lines,
)
from speedcheck.model.errors import InputError, Unsettled
from speedcheck.model.interval import Interval

#: The length at which `format_case` truncates.
MAX_CASE_CHARACTERS = 400


class CaseStatus(Enum):
    """The result of a statement on one case."""

    HOLDS = auto()
    FAILS = auto()
    #: A premise is false, no conclusion applies, or every conclusion has the form 0 ≤ 0.
    TRIVIAL = auto()
    #: A comparison of overlapping intervals is undecidable.
    INDETERMINATE = auto()


@dataclass(frozen=True)
class Evaluation:
    """The status of a case, and the conclusion that fails or is indeterminate, if any.

    If a conclusion fails, `intermediate_values` holds those that precede it.
    """

    status: CaseStatus
    conclusion: Conclusion | None = None
    intermediate_values: tuple[IntermediateValue, ...] = ()


def evaluate_case(statement: Statement, case: Case) -> Evaluation:
    """Return the exact evaluation of `statement` on `case`.

    It stops at the first false premise or failed conclusion, or if `Unsettled` is raised.
    """
    evaluation = Evaluation(CaseStatus.TRIVIAL)
    intermediate_values = []
    try:
        for line in iterate_lines(statement, case):
            if isinstance(line, IntermediateValue):
                intermediate_values.append(line)
            elif isinstance(line, Premise):
                if not line.condition:
                    break
            elif not line.guard:
                continue
            elif line.truth is None:
                evaluation = Evaluation(CaseStatus.INDETERMINATE, line)
            elif not line.truth:
                return Evaluation(CaseStatus.FAILS, line, tuple(intermediate_values))
            elif evaluation.status is CaseStatus.TRIVIAL and not _is_trivial(line):
                evaluation = Evaluation(CaseStatus.HOLDS)
    except Unsettled:
        return Evaluation(CaseStatus.INDETERMINATE)
    return evaluation


def replay_case(statement: Statement, case: Case) -> Counterexample | None:
    """Return `case` as a counterexample if `statement` fails on it, and None otherwise."""
    evaluation = evaluate_case(statement, case)
    conclusion = evaluation.conclusion
    if evaluation.status is not CaseStatus.FAILS or conclusion is None:
        return None
    try:
        encoded_case = encode_value(case)
    except InputError:
        encoded_case = None
    return Counterexample(
        case={name: format_value(value) for name, value in case.items()},
        working=tuple(map(_format_intermediate_value, evaluation.intermediate_values)),
        label=conclusion.label,
        left=format_value(conclusion.left),
        relation=conclusion.relation,
        right=format_value(conclusion.right),
        notes=(),
        function=get_statement_name(statement),
        data=encoded_case,
    )


def format_value(value: Any) -> str:
    """Return the `repr` of `value`, with a rational as 1/3 and a function or class as its name.

    An object with the default `repr` is shown as the name of its class.
    """
    text = re.sub(r"(?:mpq|Fraction)\((-?\d+), ?(\d+)\)", r"\1/\2", repr(value))
    text = re.sub(r"(?<=\d)/1\b", "", text)
    text = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", text)
    return re.sub(r"<(?:function )?(?:\S+\.)?(\S+?)(?: object)? at 0x\w+>", r"\1", text)


def format_case(case: Case) -> str:
    """Return `case` as one line of text, truncated to `MAX_CASE_CHARACTERS`."""
    text = ", ".join(f"{name} = {format_value(value)}" for name, value in case.items())
    if len(text) > MAX_CASE_CHARACTERS:
        return text[:MAX_CASE_CHARACTERS] + " …"
    return text


def _format_intermediate_value(line: IntermediateValue) -> tuple[str, str]:
    """Return the label and the value of `line` as text. A string is not quoted."""
    return line.label, line.value if isinstance(line.value, str) else format_value(line.value)


def _is_trivial(conclusion: Conclusion) -> bool:
    """Return whether `conclusion` is an inequality between two zeros."""
    return conclusion.relation != "=" and _is_zero(conclusion.left) and _is_zero(conclusion.right)


def _is_zero(side: Any) -> bool:
    """Return whether `side` is exactly 0, without comparing intervals."""
    if isinstance(side, Interval):
        return side.lower == side.upper == 0
    return bool(side == 0)
