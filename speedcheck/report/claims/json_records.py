"""Claims and their results as JSON data."""

from dataclasses import asdict
from typing import Any

from speedcheck.checking.definitions import Claim
from speedcheck.checking.results import (
    ClaimResult,
    Counterexample,
    ErratumResult,
    NearMissResult,
    Outcome,
)


def build_result_record(result: ClaimResult) -> dict[str, Any]:
    """Return the record of `result` that `verify --json` prints."""
    return {
        "id": result.id,
        "title": result.title,
        "aliases": result.aliases,
        "verdict": result.verdict,
        "shadow": result.shadow,
        "omits": result.omits or None,
        "parts": result.parts,
        "reason": "; ".join(reason for _, reason in result.doubts) or None,
        "checks": list(map(_build_check_record, result.checks)),
        "mutants": list(map(_build_near_miss_record, result.mutants)),
        "errata": list(map(_build_erratum_record, result.errata)),
        "seconds": round(result.seconds, 3),
    }


def build_claim_record(claim: Claim, result: ClaimResult) -> dict[str, Any]:
    """Return the record of `claim` and its `result` that `explain --json` prints."""
    near_miss_texts = dict.fromkeys(near_miss.text for near_miss in result.mutants)
    return build_result_record(result) | {
        "statement": claim.statement,
        "formula": claim.formula,
        "finite_form": claim.finite_form,
        "near_miss": "; ".join(near_miss_texts),
        "source": claim.source,
    }


def build_counterexample_record(counterexample: Counterexample | None) -> dict[str, Any] | None:
    """Return the text fields of `counterexample`, or None if there is none."""
    if counterexample is None:
        return None
    return {key: value for key, value in asdict(counterexample).items() if key != "data"}


def _build_check_record(outcome: Outcome) -> dict[str, Any]:
    """Return the JSON record of a check's `outcome`, with its verdict."""
    fields = {"verdict": outcome.verdict, "support": outcome.is_support, "parts": outcome.parts}
    return fields | _build_outcome_record(outcome)


def _build_near_miss_record(near_miss: NearMissResult) -> dict[str, Any]:
    """Return the JSON record of `near_miss`: its text, whether it was refuted, and how."""
    fields = {"near_miss": near_miss.text, "refuted": near_miss.refuted}
    return fields | _build_outcome_record(near_miss.outcome)


def _build_erratum_record(erratum: ErratumResult) -> dict[str, Any]:
    """Return the JSON record of `erratum`: its texts, whether it was confirmed, and how."""
    return {
        "kind": erratum.kind,
        "major": erratum.major,
        "title": erratum.title,
        "printed": erratum.printed,
        "repair": erratum.repair,
        "confirmed": erratum.confirmed,
        **_build_outcome_record(erratum.outcome),
    }


def _build_outcome_record(outcome: Outcome) -> dict[str, Any]:
    """Return the fields of `outcome` that checks, near misses and errata have in common."""
    return {
        "method": outcome.method,
        "scope": outcome.scope,
        "reason": outcome.reason,
        "counterexample": build_counterexample_record(outcome.counterexample),
    }
