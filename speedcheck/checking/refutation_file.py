"""Saved refutations: the JSON file, its migration after a rename, and its replay.

docs/reference/refutation-format.md defines the format.
"""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from speedcheck._shared.files import make_json_kind
from speedcheck._shared.tracebacks import format_error
from speedcheck.checking.case_codec import Namespaces, decode_value
from speedcheck.checking.definitions import Check, Claim
from speedcheck.checking.evaluation import CaseStatus, evaluate_case, replay_case
from speedcheck.checking.partial_sums import PARTIAL_SUM_NOTE
from speedcheck.checking.results import Counterexample
from speedcheck.checking.runner import monitor_check
from speedcheck.checking.statements import Case, get_statement_name
from speedcheck.model.errors import InputError, make_unknown_name_error

FORMAT_NAME = "speedcheck-refutation"
FORMAT_VERSION = 1
MAX_FILE_BYTES = 10**7
#: The only kind of existing file that `verify --save` replaces.
REFUTATION_FILE_KIND = make_json_kind("a saved refutation", format=FORMAT_NAME)


@dataclass(frozen=True)
class Refutation:
    """The contents of a refutation file.

    Attributes:
        claim_id: The id of the claim.
        function_name: The name of the statement that failed.
        encoded_case: Its arguments by name, each as `encode_value` returns it.
    """

    claim_id: str
    function_name: str
    encoded_case: dict[str, Any]


@dataclass(frozen=True)
class Migration:
    """A change to a built-in statement that files saved before it must follow.

    Attributes:
        claim_id: The claim's id in those files.
        function_name: The statement's name in those files.
        new_function_name: Its name after the change, if that differs.
        arguments: The new name of each renamed argument, or None for a removed one.
        new_claim_id: The claim that has the statement after the change, if that differs.
        convert_case: Converts the encoded case after the renames, for any other change. Give the
            statement a new name too, so that a file saved after the change is not converted.
    """

    claim_id: str
    function_name: str
    new_function_name: str | None = None
    arguments: Mapping[str, str | None] = frozendict()
    new_claim_id: str | None = None
    convert_case: Callable[[dict[str, Any]], dict[str, Any]] | None = None


@dataclass(frozen=True)
class ReplayResult:
    """The status of a saved case, with its counterexample or the reason that it is undecided."""

    status: CaseStatus
    counterexample: Counterexample | None = None
    undecided_reason: str | None = None


def format_refutation(claim_id: str, counterexample: Counterexample) -> str:
    """Return the JSON text that saves `counterexample` to the claim `claim_id`."""
    fields = {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "claim": claim_id,
        "function": counterexample.function,
        "case": counterexample.data,
        "fails": {
            "label": counterexample.label,
            "left": counterexample.left,
            "claimed": counterexample.relation,
            "right": counterexample.right,
        },
    }
    lines = (f'  "{key}": {json.dumps(value)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_refutation(path: str | Path) -> Refutation:
    """Return the refutation in the file at `path`, or raise `InputError` if it is invalid."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} exceeds the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT_NAME:
        raise InputError(f"{path} is not a refutation that `verify --save` wrote")
    version = data.get("version")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version!r}, and this release reads {FORMAT_VERSION}"
        )
    match data:
        case {"claim": str(claim_id), "function": str(function_name), "case": {"dict": pairs}}:
            try:
                return Refutation(claim_id, function_name, dict(pairs))
            except (TypeError, ValueError) as error:
                raise InputError(f"the saved case is damaged: {error}") from None
    raise InputError(f"{path} needs a claim, a function and a case")


def migrate_refutation(refutation: Refutation, migrations: Iterable[Migration]) -> Refutation:
    """Return `refutation` after each of `migrations` that matches it, in order."""
    for migration in migrations:
        key = migration.claim_id, migration.function_name
        if key != (refutation.claim_id, refutation.function_name):
            continue
        encoded_case = {}
        for name, value in refutation.encoded_case.items():
            new_name = migration.arguments.get(name, name)
            if new_name is not None:
                encoded_case[new_name] = value
        if migration.convert_case is not None:
            encoded_case = migration.convert_case(encoded_case)
        refutation = Refutation(
            migration.new_claim_id or refutation.claim_id,
            migration.new_function_name or refutation.function_name,
            encoded_case,
        )
    return refutation


def replay_refutation(
    refutation: Refutation, claim: Claim, extra_namespaces: Namespaces = ()
) -> ReplayResult:
    """Return the result of the case of `refutation` on the statement of `claim` that it names.

    A class or function in the case must be defined in the model, in the claim's module, or in one
    of `extra_namespaces`. If several checks have that name, a failure takes precedence, then an
    error, and then the statuses indeterminate, holds and trivial.

    Raises:
        InputError: If the claim has no such statement, or the case is damaged or does not fit it.
    """
    names = [get_statement_name(check.statement) for check in claim.checks]
    if refutation.function_name not in names:
        raise make_unknown_name_error(f"function of {claim.id}:", refutation.function_name, names)
    namespaces = [vars(sys.modules[claim.module]), *extra_namespaces]
    case = _decode_case(refutation, namespaces)
    # Several checks share a name if they are `partial`s of one function.
    results = []
    errors = []
    for check, name in zip(claim.checks, names, strict=True):
        if name == refutation.function_name:
            try:
                results.append(_replay_check(claim, check, case))
            except InputError as error:
                errors.append(error)
    if errors and not any(result.counterexample for result in results):
        raise errors[0]
    precedence = CaseStatus.FAILS, CaseStatus.INDETERMINATE, CaseStatus.HOLDS, CaseStatus.TRIVIAL
    return min(results, key=lambda result: precedence.index(result.status))


def _decode_case(refutation: Refutation, namespaces: Namespaces) -> Case:
    """Return the case of `refutation`, with the definitions in `namespaces`.

    Raises:
        InputError: If the case cannot be decoded.
    """
    try:
        encoded_items = refutation.encoded_case.items()
        return {name: decode_value(data, namespaces) for name, data in encoded_items}
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"the saved case is damaged: {error}") from None


def _replay_check(claim: Claim, check: Check, case: Case) -> ReplayResult:
    """Return the result on `case` of the statement of `check`, which belongs to `claim`.

    It is indeterminate, with a reason, if the check depends on an undeclared partial sum, if
    intervals overlap, or if two evaluations disagree.

    Raises:
        InputError: If the statement raises an exception on `case`.
    """
    with monitor_check(claim, check, check.routes) as monitor:
        try:
            status = evaluate_case(check.statement, case).status
            counterexample = replay_case(check.statement, case)
        except (Exception, SystemExit) as error:
            raise InputError(f"the saved case does not fit: {format_error(error)}") from error
        reason = monitor.find_violation()
    if reason is None and status is CaseStatus.INDETERMINATE:
        reason = "the intervals are too wide to decide a comparison"
    if reason is None and (status is CaseStatus.FAILS) != (counterexample is not None):
        reason = "two evaluations of the statement disagree"
    if reason is not None:
        return ReplayResult(CaseStatus.INDETERMINATE, undecided_reason=reason)
    if counterexample is not None and check.partial_sums:
        counterexample = replace(counterexample, notes=(PARTIAL_SUM_NOTE,))
    return ReplayResult(status, counterexample)
