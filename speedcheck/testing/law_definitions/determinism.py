"""The laws that measures and predictors share: a value depends on its string alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from random import Random
from typing import Any, NamedTuple

from speedcheck.testing.adapters.strings import SequenceModelAdapter
from speedcheck.testing.alphabets import String
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.inputs import Strings, get_exhaustive_length, list_short_strings
from speedcheck.testing.law_definitions.base import define_law, quantify_over_inputs
from speedcheck.testing.outcomes import (
    Comparison,
    Coverage,
    Operand,
    Undecided,
    UndefinedInput,
    Violation,
)

_MAX_SAMPLED_STRINGS = 300
_MIN_STRINGS = 7
# Pairs cost quadratically many calls, so the maximum applies only beside many other strings.
_MIN_PAIRED_STRINGS = 3
_MAX_PAIRED_STRINGS = 15
_LARGE_STRING_COUNT = 500


class OrderEvidence(NamedTuple):
    """The queries that preceded the two different values of one string, in each order."""

    first_predecessors: Sequence[String]
    second_predecessors: Sequence[String]


def _prefetch_repeated_queries(subject: SequenceModelAdapter, strings: Sequence[String]) -> None:
    """Prefetch two values of `subject` for each of the leading `strings` that the budget allows."""
    strings_within_budget = strings[: subject.count_strings_within_budget(strings, 1 / 2)]
    subject.prefetch_values([*strings_within_budget, *strings_within_budget])


@define_law("repeatable")
@quantify_over_inputs(
    Strings(max_exhaustive_bits=8, max_sampled_count=100, prefetch=_prefetch_repeated_queries)
)
def check_repeatability(subject: SequenceModelAdapter, x: String) -> Iterator[Comparison]:
    """Two consecutive calls with the same input return the same value.

    Yield the comparison of two new values of `subject` for `x`.
    """
    first_value = Operand("at first", subject.query_value(x))
    yield subject.compare_values(x, first_value, Operand("again", subject.query_value(x)))


@define_law("order")
def check_order_independence(subject: SequenceModelAdapter) -> Coverage:
    """A value does not depend on the calls that were made before.

    Query `subject` in forward, reverse and shuffled order, and on the pairs of the shortest strings
    that the budget allows. The reverse order uses a fresh copy if one is reproducible. Return the
    coverage, or raise `Violation` if a value changes and `Undecided` if no comparison is decisive.
    """
    strings = _select_strings_within_budget(subject)
    first_values = {}
    subject.prefetch_uncached_values(strings)
    for x in strings:
        with suppress(UndefinedInput):
            first_values[x] = subject.fetch_value(x)
    strings = list(first_values)

    fresh_copy = subject.source.create_fresh_copy()
    copy_description = "two copies"
    if fresh_copy is not None:
        values = _query_strings_in_order(subject, strings[::-1], fresh_copy)
        violation = _find_shortest_change(subject, first_values, values)
        if violation is not None and _is_initialized_randomly(subject, values):
            fresh_copy = None
        elif violation is not None:
            raise violation
    if fresh_copy is None:
        copy_description = "one copy, which would hide a wrong cache"
    shuffled_strings = Random(subject.options.seed).sample(strings, len(strings))
    paired_count = (
        _MAX_PAIRED_STRINGS if len(strings) > _LARGE_STRING_COUNT else _MIN_PAIRED_STRINGS
    )
    paired_strings = strings[:paired_count]
    pair_sequence = [*pair for pair in product(paired_strings, repeat=2)]
    orders = (
        [shuffled_strings, pair_sequence]
        if fresh_copy is not None
        else [strings[::-1], shuffled_strings, pair_sequence]
    )
    for order in orders:
        values = _query_strings_in_order(
            subject, order, None, allows_partial_result=order is pair_sequence
        )
        violation = _find_shortest_change(subject, first_values, values)
        if violation is not None:
            raise violation

    decisive_count = sum(
        subject.compare_values(x, Operand("", value), Operand("", value)).is_decisive
        for x, value in first_values.items()
    )
    conditions = subject.describe_conditions()
    if not decisive_count:
        raise Undecided(f"no comparison could have failed: {conditions}")
    return Coverage(
        f"{decisive_count:,} strings in three orders, on {copy_description}; {conditions}"
    )


def _select_strings_within_budget(subject: SequenceModelAdapter) -> list[String]:
    """Return distinct short and sampled strings, few enough to query `subject` in three orders.

    The first `_MIN_STRINGS` short strings are included whatever the remaining budget.
    """
    max_length = get_exhaustive_length(subject.options, subject.alphabet)
    short_strings = list_short_strings(subject.alphabet, max_length)
    sampled_strings = subject.sampled_strings[:_MAX_SAMPLED_STRINGS]
    strings = [*short_strings, *sampled_strings]
    budget_fraction = 1 / 2 if all(x in subject.cache for x in strings) else 1 / 3
    if subject.count_strings_within_budget(strings, budget_fraction) < len(strings):
        min_count = min(len(short_strings), _MIN_STRINGS)
        short_count = max(subject.count_strings_within_budget(short_strings, 1 / 6), min_count)
        strings = [*short_strings[:short_count], *sampled_strings]
        strings = strings[: max(subject.count_strings_within_budget(strings, 1 / 3), min_count)]
    return list(dict.fromkeys(strings))


def _query_strings_in_order(
    subject: SequenceModelAdapter,
    order: Sequence[String],
    subject_copy: Any,
    *,
    allows_partial_result: bool = False,
) -> list[tuple[String, Any]]:
    """Query `subject_copy` on each string of `order`, and return the pairs of string and value.

    None selects the primary object. Strings on which the law is undefined are omitted. If the
    budget is exhausted, raise `BudgetExhausted` or, if `allows_partial_result`, return the pairs so
    far.
    """
    values = []
    subject.prefetch_values(order, subject_copy)
    try:
        for x in order:
            with suppress(UndefinedInput):
                values.append((x, subject.query_value(x, subject_copy)))
    except BudgetExhausted:
        if not allows_partial_result:
            raise
    return values


def _find_shortest_change(
    subject: SequenceModelAdapter,
    first_values: dict[String, Any],
    later_values: list[tuple[String, Any]],
) -> Violation | None:
    """Return a violation for the shortest string whose two values differ, or None if none does.

    `first_values` and `later_values` each hold the strings in the order of their queries.
    """
    for index in sorted(range(len(later_values)), key=lambda index: len(later_values[index][0])):
        x, value = later_values[index]
        first_value = Operand("at first", first_values[x])
        comparison = subject.compare_values(x, first_value, Operand("in another order", value))
        if not comparison.holds:
            first_order = list(first_values)
            predecessors = [earlier_string for earlier_string, _ in later_values[:index]]
            evidence = OrderEvidence(first_order[: first_order.index(x)], predecessors)
            return Violation(comparison, (), evidence=evidence)
    return None


def _is_initialized_randomly(
    subject: SequenceModelAdapter, values: list[tuple[String, Any]]
) -> bool:
    """Return True if another fresh copy of `subject` contradicts `values` in the same order.

    `values` are the pairs of string and value from one fresh copy. Only a prefix is repeated.
    Return False without a query unless the subject comes from a factory or a file.
    """
    if not (subject.source.is_factory or subject.source.spec):
        return False
    order = [x for x, _ in values]
    order = order[: max(subject.count_strings_within_budget(order, 1 / 4), 1)][:_MAX_PAIRED_STRINGS]
    repeated_values = _query_strings_in_order(subject, order, subject.source.create_fresh_copy())
    return any(
        not subject.compare_values(x, Operand("", value), Operand("", repeated_value)).holds
        for (x, value), (_, repeated_value) in zip(values, repeated_values, strict=False)
    )
