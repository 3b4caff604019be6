"""The laws of planners: `planner(environment, history, horizon)` is an action of greatest value."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, repeat
from random import Random
from typing import Any

from speedcheck.testing.adapters.planners import PlannerAdapter, Query
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.law_definitions.base import define_law
from speedcheck.testing.law_definitions.choices import (
    MIN_QUERIES,
    ChoiceEvidence,
    check_choice,
    is_uniform_choice_refutable,
    make_loss_violation,
)
from speedcheck.testing.law_definitions.own_problem import (
    check_own_problem,
    fetch_own_problem_queries,
)
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Coverage, Operand, Undecided, Violation

_DISCOUNTS = "1/2", "9/10", "3/4"
_MAX_ORDER_QUERIES = 150
_LEGALITY_QUERY_STRIDE = 5


def _list_default_queries(subject: PlannerAdapter) -> list[Query]:
    """Return the queries of `subject` on the undiscounted generated problems.

    If the option `generated` is False, return a sample of queries on the user's problem.
    """
    if subject.options.generated:
        return subject.list_generated_queries("1")
    return fetch_own_problem_queries(subject)


def _select_queries_within_budget(
    subject: PlannerAdapter, queries: Sequence[Query], calls_per_query: int
) -> list[Query]:
    """Return evenly spaced `queries` that fit the budget of `subject` at `calls_per_query` each.

    The first query is always included.
    """
    max_query_count = max(subject.meter.remaining_budget.calls // calls_per_query, 1)
    return list(queries[:: math.ceil(len(queries) / max_query_count)])


def _test_queries(
    subject: PlannerAdapter,
    queries: Sequence[Query],
    test: Callable[[Query], object],
    calls_per_query: int = 1,
) -> tuple[list[Query], str]:
    """Apply `test` to the `queries` that fit the budget; return those tested and the scope text.

    Raise `BudgetExhausted` if fewer than `MIN_QUERIES` were tested and others remain.
    """
    tested_queries = []
    with suppress(BudgetExhausted):
        for query in _select_queries_within_budget(subject, queries, calls_per_query):
            test(query)
            tested_queries.append(query)
    if len(tested_queries) < min(MIN_QUERIES, len(queries)):
        raise BudgetExhausted
    problem_count = len({id(query.environment) for query in tested_queries})
    problem_text = "1 problem" if problem_count == 1 else f"{problem_count} problems"
    max_horizon = max(query.horizon for query in tested_queries)
    scope = f"{len(tested_queries)} queries on {problem_text}, to horizon {max_horizon}"
    if len(tested_queries) < len(queries):
        scope += " (all that the budget allowed)"
    return tested_queries, scope


def _require_optimal_choices(subject: PlannerAdapter, queries: Sequence[Query]) -> Coverage:
    """Check the choices of `subject` for the `queries` that fit the budget; return the coverage.

    Raise `Violation` if `check_choice` refutes one, or `Undecided` if a constant or a uniformly
    random policy would pass.
    """
    seeds = subject.iterate_seeds("optimal")
    tested_queries, scope = _test_queries(
        subject, queries, lambda query: check_choice(subject, query, seeds, queries)
    )
    baselines = {
        "a uniformly random policy": slice(None),
        "always the first action": slice(0, 1),
        "always the second action": slice(1, 2),
        "always the last action": slice(-1, None),
    }
    conditions = subject.describe_conditions()
    for name, action_slice in baselines.items():
        if not any(
            is_uniform_choice_refutable(subject, query, query.environment.actions[action_slice])
            for query in tested_queries
        ):
            raise Undecided(f"{name} would pass at {conditions}")
    return Coverage(f"{scope}; {conditions}")


def _get_generated_skip_reason(options: Options) -> str:
    """Return why `options` rule out the generated problems, or an empty string."""
    return "" if options.generated else "`generated` is False"


def _get_discounted_skip_reason(options: Options) -> str:
    """Return why `options` rule out the discounted problems, or an empty string."""
    return _get_generated_skip_reason(options) if options.discounted else "`discounted` is False"


@define_law("legal")
def check_legality(subject: PlannerAdapter) -> Coverage:
    """It returns one of the environment's actions.

    Return the coverage of a sample of queries of the planner `subject`, or raise `Violation`.
    """
    seeds = subject.iterate_seeds("legal")
    queries = _list_default_queries(subject)[::_LEGALITY_QUERY_STRIDE]
    _, scope = _test_queries(
        subject, queries, lambda query: subject.query_action(query, next(seeds))
    )
    return Coverage(scope)


@define_law("optimal", get_skip_reason=_get_generated_skip_reason)
def check_optimality(subject: PlannerAdapter) -> Coverage:
    """No action has a greater expected sum of rewards over the horizon.

    Return the coverage of `subject` on the undiscounted generated problems. Raise `Violation` if
    `check_choice` refutes a choice, or `Undecided` if a constant or random policy would pass.
    """
    return _require_optimal_choices(subject, subject.list_generated_queries("1"))


def _is_choice_refuted(subject: PlannerAdapter, query: Query, seed: int, subject_copy: Any) -> bool:
    """Return True if `check_choice` refutes `subject_copy` on `query`, starting with `seed`.

    None for `subject_copy` selects the primary planner.
    """
    try:
        check_choice(
            subject, query, chain([seed], subject.iterate_seeds("order", seed)), (), subject_copy
        )
    except Violation:
        return True
    return False


@define_law("order")
def check_order_independence(subject: PlannerAdapter) -> Coverage:
    """The value of a choice does not depend on the calls that were made before.

    Query a fresh copy of `subject`, or the primary planner if there is none, and then the primary
    planner in reverse order with the same seeds. Return the coverage. Raise `Violation` if two
    choices differ in value by more than the tolerance and, for a stochastic planner, `check_choice`
    refutes only one of the copies. Raise `Undecided` if no action is suboptimal.
    """
    queries = _list_default_queries(subject)
    queries = Random(subject.options.seed).sample(queries, min(len(queries), _MAX_ORDER_QUERIES))
    queries.sort(key=lambda query: len(query.history))
    seeds = dict(zip(queries, subject.iterate_seeds("order"), strict=False))
    fresh_copy = subject.source.create_fresh_copy()
    first_actions = {}

    def record_first_action(query: Query) -> None:
        """Store the choice for `query` of the fresh copy, or else of the primary planner."""
        first_actions[query] = subject.query_action(query, seeds[query], fresh_copy)

    tested_queries, scope = _test_queries(subject, queries, record_first_action, calls_per_query=2)
    for query in reversed(tested_queries):
        seed = seeds[query]
        actions = first_actions[query], subject.query_action(query, seed)
        better_action, worse_action = sorted(
            actions, key=lambda action: subject.compute_loss(query, action)
        )
        loss_difference = subject.compute_loss(query, worse_action) - subject.compute_loss(
            query, better_action
        )
        if loss_difference <= subject.get_max_loss(query.environment):
            continue
        if subject.is_stochastic:
            verdicts = {
                _is_choice_refuted(subject, query, seed, subject_copy)
                for subject_copy in (fresh_copy, None)
            }
            if len(verdicts) == 1:
                continue
        order_note = f"it chose {better_action!r} when the queries came in another order"
        evidence = ChoiceEvidence(query, worse_action, queries)
        raise make_loss_violation(subject, evidence, seed, order=order_note)
    copy_description = (
        "one copy, which would hide a wrong cache" if fresh_copy is None else "two copies"
    )
    conditions = subject.describe_conditions()
    if not any(
        subject.is_suboptimal(query, action)
        for query in tested_queries
        for action in query.environment.actions
    ):
        raise Undecided(f"no comparison could have failed: no action is wrong at {conditions}")
    return Coverage(f"{scope}, in two orders, on {copy_description}; {conditions}")


@define_law("discounted", get_skip_reason=_get_discounted_skip_reason)
def check_discounted_optimality(subject: PlannerAdapter) -> Coverage:
    """No action has a greater expected sum of rewards under the problem's discount.

    Return the coverage of `subject` on the discounted generated problems, at horizons above 1.
    Raise `Violation` if `check_choice` refutes a choice, or `Undecided` if a constant or random
    policy would pass.
    """
    queries = subject.list_generated_queries(*_DISCOUNTS)
    return _require_optimal_choices(subject, [query for query in queries if query.horizon > 1])


@define_law("seeded", is_listed=lambda options: options.error_rate is not None)
def check_seeding(subject: PlannerAdapter) -> Coverage:
    """The same seed gives the same action.

    Query `subject` twice with each seed. Return the coverage, or raise `Violation`.
    """
    seeds = subject.iterate_seeds("seeded")

    def require_same_action(query: Query) -> None:
        """Raise `Violation` if two calls for `query` with one seed return different actions."""
        seed = next(seeds)
        first_action, second_action = (subject.query_action(query, seed) for _ in range(2))
        if first_action != second_action:
            left = Operand("at first", repr(first_action))
            right = Operand("with the same seed", repr(second_action))
            comparison = Comparison(query.history, left, "=", right, False)
            raise Violation(comparison, [*repeat(subject.make_recorded_call(query, seed), 2)])

    if subject.options.generated:
        # Near a tie, the random draws decide the choice.
        near_tie_queries = subject.list_generated_queries("1", margin=1)
        queries = [query for query in near_tie_queries if query.horizon > 1][::2]
    else:
        queries = fetch_own_problem_queries(subject)
    _, scope = _test_queries(subject, queries, require_same_action, calls_per_query=2)
    return Coverage(scope)


PLANNER_LAWS = (
    check_legality,
    check_optimality,
    check_order_independence,
    check_discounted_optimality,
    check_own_problem,
    check_seeding,
)
