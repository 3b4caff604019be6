"""The summaries of results that the terminal and the site share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speedcheck.checking.results import (
    ClaimResult,
    Counterexample,
    NearMissResult,
    get_verdict_rank,
)


class NearMissSummary(NamedTuple):
    """A near miss, with the result of each route on it and their shortest counterexample."""

    text: str
    attempts: list[NearMissResult]
    counterexample: Counterexample | None


def format_verdict(result: ClaimResult) -> str:
    """Return the verdict of `result`, prefixed with "shadow" if it is about a shadow."""
    return f"shadow {result.verdict}" if result.shadow else result.verdict


def count_verdicts(results: Iterable[ClaimResult]) -> dict[str, int]:
    """Return the number of `results` with each formatted verdict, with the shadows last."""
    sorted_results = sorted(
        results, key=lambda result: (result.shadow, get_verdict_rank(result.verdict))
    )
    return Counter(map(format_verdict, sorted_results))


def summarise_near_misses(result: ClaimResult) -> Iterator[NearMissSummary]:
    """Yield one summary for each distinct near miss of `result`, merging all routes' attempts."""
    for text in dict.fromkeys(near_miss.text for near_miss in result.mutants):
        attempts = [near_miss for near_miss in result.mutants if near_miss.text == text]
        counterexamples = filter(None, (attempt.outcome.counterexample for attempt in attempts))
        shortest_counterexample = min(
            counterexamples, key=lambda counterexample: len(str(counterexample.case)), default=None
        )
        yield NearMissSummary(text, attempts, shortest_counterexample)
