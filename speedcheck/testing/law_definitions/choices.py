"""Checking one choice of a planner by its exact value. A stochastic one gets a sequential test."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from speedcheck.model.agents import Action
from speedcheck.testing.action_values import get_gain_sign
from speedcheck.testing.adapters.planners import PlannerAdapter, Query
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.outcomes import Comparison, Operand, Undecided, Violation

SIGNIFICANCE_LEVEL = 1e-6
"""The maximum probability that a law refutes a stochastic planner within its error rate."""

MIN_QUERIES = 20
# One law makes at most this many sequential tests, which share the significance level.
_MAX_TEST_COUNT = 10**6
_MAX_RETRIES = 5000
_ALTERNATIVE_RATE_FACTOR = 3
# A test that ends early with this log-likelihood ratio is undecided, and not a pass.
_MIN_UNDECIDED_LOG_RATIO = math.log(1000)


class ChoiceEvidence(NamedTuple):
    """A wrong `action` for `query`, and `similar_queries` on which to test an explanation."""

    query: Query
    action: Action
    similar_queries: Sequence[Query]


def compute_alternative_rate(error_rate: float) -> float:
    """Return the error rate of the sequential test's alternative to the stated `error_rate`."""
    return min(_ALTERNATIVE_RATE_FACTOR * error_rate, (1 + error_rate) / 2)


def is_uniform_choice_refutable(
    subject: PlannerAdapter, query: Query, actions: Sequence[Action]
) -> bool:
    """Return True if a planner that picks uniformly from `actions` for `query` can be refuted.

    Its error rate must exceed the midpoint of the sequential test's two hypotheses.
    """
    error_fraction = sum(subject.is_suboptimal(query, action) for action in actions) / len(actions)
    error_rate = subject.options.error_rate or 0
    return error_fraction > (error_rate + compute_alternative_rate(error_rate)) / 2


def check_choice(
    subject: PlannerAdapter,
    query: Query,
    seeds: Iterator[int],
    similar_queries: Sequence[Query],
    subject_copy: Any = None,
) -> Action:
    """Return the planner's first action for `query`, after checking it against the exact values.

    Each call uses the next of `seeds`, on `subject_copy` or by default the primary planner. After a
    suboptimal action, a stochastic planner is queried again in Wald's test against a higher error
    rate, and Ville's inequality bounds the probability of a false positive. `similar_queries` are
    evidence for the hint.

    Raises:
        Violation: If the action is suboptimal or, for a stochastic planner, is so too often.
        Undecided: If the sequential test does not finish.
    """
    seed = next(seeds)
    action = subject.query_action(query, seed, subject_copy)
    first_action = action
    if not subject.is_suboptimal(query, action):
        return action
    error_rate = subject.options.error_rate
    if error_rate is None:
        raise make_loss_violation(subject, ChoiceEvidence(query, action, similar_queries), seed)
    alternative_rate = compute_alternative_rate(error_rate)
    log_likelihood_ratio = 0.0
    error_count = 0
    for sample_count in range(1, _MAX_RETRIES):
        if subject.is_suboptimal(query, action):
            error_count += 1
            log_likelihood_ratio += math.log(alternative_rate / error_rate)
        else:
            log_likelihood_ratio += math.log((1 - alternative_rate) / (1 - error_rate))
        if log_likelihood_ratio <= 0:
            return first_action
        error_summary = f"{error_count} of {sample_count} seeds lose value"
        error_summary += f", and the stated rate is {error_rate:g}"
        if log_likelihood_ratio > math.log(_MAX_TEST_COUNT / SIGNIFICANCE_LEVEL):
            evidence = ChoiceEvidence(query, action, similar_queries)
            raise make_loss_violation(subject, evidence, seed, errors=error_summary)
        seed = next(seeds)
        try:
            action = subject.query_action(query, seed, subject_copy)
        except BudgetExhausted:
            if log_likelihood_ratio < _MIN_UNDECIDED_LOG_RATIO:
                raise
            break
    raise Undecided(f"a sequential test did not finish: {error_summary}")


def make_loss_violation(
    subject: PlannerAdapter, evidence: ChoiceEvidence, seed: int, **details: str
) -> Violation:
    """Return the violation for the suboptimal choice in `evidence`, which was made with `seed`.

    `details` are extra rows of the counterexample.
    """
    query, action, _ = evidence
    values = subject.fetch_action_values(query)
    best_value = max(values.values())
    best_actions = " or ".join(
        repr(candidate) for candidate in values if values[candidate] == best_value
    )
    sign = get_gain_sign(query.environment)
    value_label = "cost" if sign < 0 else "value"
    left = Operand(f"the {value_label} of {action!r}, which it chose", sign * values[action])
    right = Operand(f"that of {best_actions}", sign * best_value)
    loss = best_value - values[action]
    details = {
        "loss": str(loss),
        "in decimals": format_loss(left, right),
        "horizon": str(query.horizon),
        "discount": str(getattr(query.environment, "discount", 1)),
        **details,
    }
    comparison = Comparison(query.history, left, "=", right, False, details=details)
    return Violation(comparison, [subject.make_recorded_call(query, seed)], evidence=evidence)


def format_loss(left: Operand, right: Operand) -> str:
    """Return the values `left` and `right`, and their difference, as decimals."""
    loss = abs(left.value - right.value)
    return f"{float(left.value):.6g} against {float(right.value):.6g}, a loss of {float(loss):.6g}"
