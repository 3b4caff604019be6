"""The law of a planner on the user's own problem: each choice, and the whole policy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from random import Random

from speedcheck.model.agents import Action, History
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.validation import parse_number
from speedcheck.testing.action_values import get_gain_sign, get_payoff_range
from speedcheck.testing.adapters.planners import DEFAULT_TOLERANCE, PlannerAdapter, Query
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.decision_graph import Decision, Traversal
from speedcheck.testing.law_definitions.base import define_law, make_option_requirement
from speedcheck.testing.law_definitions.choices import (
    MIN_QUERIES,
    SIGNIFICANCE_LEVEL,
    check_choice,
    format_loss,
    is_uniform_choice_refutable,
)
from speedcheck.testing.outcomes import Comparison, Coverage, Operand, Undecided, Violation

# Of a problem with too many decisions to list, at most this many are checked for each policy.
_MAX_PARTIAL_DECISIONS = 2000
_MAX_SAMPLE_DECISIONS = 2000
_SAMPLE_QUERY_COUNT = 100
_EPISODE_COUNT = 10
_MAX_TEST_EPISODES = 300
_BET_FRACTION = 0.75
_LOSS_ROUNDING_FRACTION = Q(1, 10**9)


def fetch_own_problem_queries(subject: PlannerAdapter) -> list[Query]:
    """Return a sample of queries on the user's problem of `subject`, and cache it.

    They come from the decisions that a uniformly random policy reaches. If any query has a
    suboptimal action, only such queries are included.
    """
    if "own queries" not in subject.cache:
        graph = subject.graph
        uniform_policy = _make_uniform_policy(graph.actions)
        max_decision_count = (
            _SAMPLE_QUERY_COUNT if graph.decision_count is None else _MAX_SAMPLE_DECISIONS
        )
        visits = graph.follow_policy(
            lambda decision, history: uniform_policy, max_decision_count
        ).visits
        queries = [_make_query(subject, visit.decision, visit.history) for visit in visits]
        queries = [query for query in queries if _has_suboptimal_action(subject, query)] or queries
        subject.cache["own queries"] = queries[:: math.ceil(len(queries) / _SAMPLE_QUERY_COUNT)]
    cached_queries: list[Query] = subject.cache["own queries"]
    return cached_queries


@define_law(
    "own-problem", get_skip_reason=make_option_requirement("environment"), needs_first_law=False
)
def check_own_problem(subject: PlannerAdapter) -> Coverage:
    """On the given environment, neither a choice nor the whole policy loses value.

    Check the decisions that the policy of `subject` reaches, then those that a random policy
    reaches, then sampled episodes if some histories were left out. Return the coverage. Raise
    `Violation` if a choice or the whole policy is refuted, or `Undecided` if the budget is too
    small, a statistical test is inconclusive or `require_refutable_baselines` fails.
    """
    graph = subject.graph
    checker = _PolicyChecker(subject)
    is_within_budget = (graph.decision_count or math.inf) <= subject.meter.remaining_budget.calls
    max_decision_count = math.inf
    if not is_within_budget:
        max_decision_count = subject.meter.remaining_budget.calls / 2
        if graph.decision_count is None:
            max_decision_count = min(max_decision_count, _MAX_PARTIAL_DECISIONS)

    planner_traversal = graph.follow_policy(checker.choose_planner_action, max_decision_count)
    max_policy_loss = checker.compute_max_policy_loss()
    if subject.is_stochastic:
        # A stochastic planner's test needs new episodes. Half of the calls are reserved for later.
        with subject.meter.restrict_budget(1 / 2):
            checker.check_stochastic_policy(max_policy_loss)
    else:
        checker.require_bounded_policy_loss(planner_traversal, max_policy_loss)
    try:
        random_traversal = graph.follow_policy(checker.choose_uniform_action, max_decision_count)
    except Violation as violation:
        reach_details = {"reached": "only by actions that it did not choose"}
        violation.comparison.details = {**violation.comparison.details, **reach_details}
        raise
    if len(checker.queries) < min(MIN_QUERIES, graph.decision_count or MIN_QUERIES):
        raise BudgetExhausted
    # Other histories lead to the same beliefs, and a planner may treat them differently.
    if graph.is_pomdp or not is_within_budget:
        with suppress(BudgetExhausted):
            for is_exploring in [False, True] * _EPISODE_COUNT:
                list(checker.iterate_episode(is_exploring=is_exploring))

    sign = get_gain_sign(graph.environment)
    optimal_value = sign * max(graph.fetch_action_values(graph.root, ()).values())
    baseline_note = checker.require_refutable_baselines(max_policy_loss, optimal_value)
    return _summarize_coverage(
        subject,
        list(checker.queries.values()),
        planner_traversal,
        random_traversal,
        optimal_value,
        baseline_note,
    )


def _summarize_coverage(
    subject: PlannerAdapter,
    queries: Sequence[Query],
    planner_traversal: Traversal,
    random_traversal: Traversal,
    optimal_value: Q,
    baseline_note: str,
) -> Coverage:
    """Return the coverage of the checked `queries`, with `optimal_value` and `baseline_note`.

    If some decisions were not checked, the scope gives the covered fractions of `planner_traversal`
    and `random_traversal`, which follow the planner's policy and a uniformly random one.
    """
    graph = subject.graph
    is_complete = len(queries) == graph.decision_count
    decision_label = "pairs of belief and steps left" if graph.is_pomdp else "histories"
    scope = f"{len(queries):,} {decision_label} within horizon {graph.horizon}"
    figures: dict[str, float | str] = {"optimal_value": str(optimal_value)}
    if is_complete:
        scope = f"all {scope}"
    else:
        figures["covered_share"] = _round_covered_fraction(planner_traversal)
        scope += (
            f", which hold at least {_round_covered_fraction(planner_traversal):.1%} of the reach"
            f" probability of its policy and {_round_covered_fraction(random_traversal):.1%} of a"
            " random policy's"
        )
    decisive_count = sum(_has_suboptimal_action(subject, query) for query in queries)
    scope += (
        f", {decisive_count:,} of them with a suboptimal action to avoid;"
        f" optimal value {float(optimal_value):.6g}"
    )
    assert subject.own_problem is not None
    notes = [scope, subject.describe_conditions(), baseline_note, *subject.own_problem.notes]
    return Coverage(
        "; ".join(filter(None, notes)), is_complete and not subject.is_stochastic, figures
    )


class _PolicyChecker:
    """Checks the choices of `subject` on its own problem, and the losses of whole policies.

    Attributes:
        queries: The decisions that have been checked, each with the query that was made.
    """

    def __init__(self, subject: PlannerAdapter) -> None:
        self.queries: dict[Decision, Query] = {}
        self._subject = subject
        self._graph = subject.graph
        self._choices: dict[Decision, Action] = {}
        self._seeds = subject.iterate_seeds("own-problem")
        self._rng = Random(next(self._seeds))
        self._similar_queries = fetch_own_problem_queries(subject)
        self._uniform_policy = _make_uniform_policy(self._graph.actions)
        self._max_choice_loss = subject.get_max_loss(self._graph.environment)
        # A stochastic planner's losses within the tolerance are allowed at twice its error rate.
        self._allowance_rate = min(2 * parse_number("", subject.options.error_rate or 0), ONE)

    def choose_planner_action(self, decision: Decision, history: History) -> dict[Action, Q] | None:
        """Return a point mass on the planner's action at `decision`, to which `history` leads.

        The first call for `decision` queries the planner and stores the query and the choice, or
        raises `Violation` if `check_choice` refutes it. Return None if the budget is exhausted.
        """
        if decision not in self._choices:
            query = _make_query(self._subject, decision, history)
            try:
                action = check_choice(self._subject, query, self._seeds, self._similar_queries)
            except BudgetExhausted:
                return None
            self._choices[decision] = action
            self.queries[decision] = query
        return {self._choices[decision]: ONE}

    def choose_uniform_action(self, decision: Decision, history: History) -> dict[Action, Q] | None:
        """Check the planner's choice at `decision`, and return the uniform action distribution.

        `history` leads to `decision`. Return None if the budget is exhausted.
        """
        return (
            None if self.choose_planner_action(decision, history) is None else self._uniform_policy
        )

    def compute_max_policy_loss(self) -> Q:
        """Return the maximum loss of value that is tolerated for a whole policy.

        It is the tolerance times the payoff range, or times the loss of the uniformly random policy
        if that is smaller and known. The latter bound is at least the loss at `DEFAULT_TOLERANCE`.
        """
        tolerance = self._subject.relative_tolerance
        if tolerance <= DEFAULT_TOLERANCE or self._graph.decision_count is None:
            return self._max_choice_loss
        traversal = self._graph.follow_policy(
            lambda decision, history: self._uniform_policy, math.inf
        )
        random_loss = sum(self._list_losses(traversal, is_adjusted=False), ZERO)
        rounding_loss = DEFAULT_TOLERANCE * get_payoff_range(self._graph.environment)
        return min(self._max_choice_loss, max(tolerance * random_loss, rounding_loss))

    def require_bounded_policy_loss(self, traversal: Traversal, max_loss: Q) -> None:
        """Raise `Violation` if the choices in `traversal` lose more than `max_loss` in total."""
        losses = self._list_losses(traversal, is_adjusted=False)
        loss = sum(losses, ZERO)
        if loss > max_loss:
            worst_visit = traversal.visits[losses.index(max(losses))]
            qualifier = "at best " if traversal.omitted_weight else ""
            meaning = f"{qualifier}that of its whole policy"
            raise self._make_policy_violation(
                meaning, loss, max_loss, self.queries[worst_visit.decision]
            )

    def check_stochastic_policy(self, max_loss: Q) -> None:
        """Test the hypothesis that an episode's expected adjusted loss is at most `max_loss`.

        This is a betting test. The loss, shifted to be nonnegative, has a bounded mean under the
        hypothesis, so the wealth is a supermartingale, and Ville's inequality bounds the
        probability of a false positive. Raise `Violation` if the hypothesis is rejected, or
        `Undecided` if no episode finishes or the mean exceeds `max_loss` without statistical
        significance. Nothing is tested if `max_loss` and the shift are both 0.
        """
        shift = self._allowance_rate * self._max_choice_loss * self._graph.step_count
        if not shift + max_loss:
            return
        log_wealth = 0.0
        total_adjusted_loss = ZERO
        total_loss = ZERO
        episode_count = 0
        with suppress(BudgetExhausted):
            while episode_count < _EPISODE_COUNT or total_adjusted_loss > episode_count * max_loss:
                if episode_count == _MAX_TEST_EPISODES:
                    break
                choices = list(self.iterate_episode(is_exploring=False))
                episode_count += 1
                adjusted_loss = sum(
                    (
                        self._compute_discounted_loss(*choice, is_adjusted=True)
                        for choice in choices
                    ),
                    ZERO,
                )
                total_adjusted_loss += adjusted_loss
                total_loss += sum(
                    self._compute_discounted_loss(*choice, is_adjusted=False) for choice in choices
                )
                payout = float((adjusted_loss + shift) / (max_loss + shift))
                log_wealth += math.log(1 - _BET_FRACTION + _BET_FRACTION * payout)
                if log_wealth > math.log(2 / SIGNIFICANCE_LEVEL):
                    meaning = f"that of its whole policy, estimated from {episode_count} episodes"
                    query, _ = max(choices, key=lambda choice: self._subject.compute_loss(*choice))
                    mean_loss = total_loss / episode_count
                    raise self._make_policy_violation(meaning, mean_loss, max_loss, query)
        if not episode_count:
            raise BudgetExhausted
        if total_adjusted_loss > episode_count * max_loss:
            # A suboptimal choice at another decision would refute the law, so search for one.
            self._graph.follow_policy(self.choose_uniform_action, _MAX_PARTIAL_DECISIONS)
            raise Undecided(
                f"its whole policy lost {float(total_loss / episode_count):.3g} on average over"
                f" {episode_count} episodes, where {float(max_loss):.3g} is allowed, but that is"
                " not statistically significant"
            )

    def iterate_episode(self, *, is_exploring: bool) -> Iterator[tuple[Query, Action]]:
        """Yield each query and the planner's checked action along one sampled episode.

        If `is_exploring`, the episode continues with a random action instead of the planner's.
        """
        decision = self._graph.root
        history: History = ()
        while decision.step < self._graph.step_count:
            query = _make_query(self._subject, decision, history)
            action = check_choice(self._subject, query, self._seeds, self._similar_queries)
            yield query, action
            if is_exploring:
                action = self._rng.choice(self._graph.actions)
            transitions = self._graph.fetch_transitions(decision.belief_id, action)
            weights = [float(transition.probability) for transition in transitions]
            # The missing probability of a semimeasure ends the episode.
            [transition] = self._rng.choices(
                [*transitions, None], [*weights, max(1 - sum(weights), 0)]
            )
            if transition is None:
                return
            history = (*history, (action, transition.percept))
            decision = Decision(transition.belief_id, decision.step + 1)

    def require_refutable_baselines(self, max_policy_loss: Q, optimal_value: Q) -> str:
        """Raise `Undecided` if a constant or random policy would go unrefuted; return a scope note.

        A policy passes this law if no choice is refutable and it loses at most `max_policy_loss`.
        `optimal_value` is for the message. In a bandit with known arms, a constant policy is
        optimal at every horizon. If the generated problems would refute it, nothing is raised and
        the note says so. The note is empty if no such policy passes.
        """
        subject = self._subject
        queries = self.queries.values()
        if all(len(set(subject.fetch_action_values(query).values())) == 1 for query in queries):
            raise Undecided(
                f"all actions tie, with the optimal value {float(optimal_value):.6g}, so no planner"
                f" could fail: try a horizon above {self._graph.horizon}"
            )
        baselines = {"a uniformly random policy": self._uniform_policy}
        for action in self._graph.actions:
            baselines[f"the constant policy {action!r}"] = {action: ONE}
        note = ""
        for name, policy in baselines.items():
            if any(is_uniform_choice_refutable(subject, query, list(policy)) for query in queries):
                continue
            if self._compute_baseline_loss(policy) > max_policy_loss:
                continue
            if any(subject.compute_loss(query, action) for query in queries for action in policy):
                raise Undecided(
                    f"{name} would pass at {subject.describe_conditions()}: lower `tolerance`"
                    + (" or `error_rate`" if subject.is_stochastic else "")
                )
            if not self._has_constant_action_losses():
                raise Undecided(
                    f"{name} is optimal, and would pass: try a horizon above {self._graph.horizon}"
                )
            if not subject.options.generated or "optimal" in subject.options.expected_failures:
                raise Undecided(
                    f"{name} is optimal, and would pass: require the law `optimal` as well"
                )
            note = f"{name} is optimal here, so only the generated problems would refute it"
        return note

    def _has_constant_action_losses(self) -> bool:
        """Return True if there are several steps, and each action's loss is constant over queries.

        A relative difference up to `_LOSS_ROUNDING_FRACTION` is ignored.
        """
        for action in self._graph.actions:
            losses = [self._subject.compute_loss(query, action) for query in self.queries.values()]
            # An environment that computes in floats rounds differently after each history.
            if max(losses) - min(losses) > _LOSS_ROUNDING_FRACTION * max(losses):
                return False
        return self._graph.step_count > 1

    def _compute_baseline_loss(self, policy: Mapping[Action, Q]) -> Q:
        """Return the loss of `policy` at the checked decisions, adjusted if stochastic."""
        traversal = self._graph.follow_policy(
            lambda decision, history: policy if decision in self.queries else None, math.inf
        )
        return sum(self._list_losses(traversal, is_adjusted=self._subject.is_stochastic), ZERO)

    def _list_losses(self, traversal: Traversal, *, is_adjusted: bool) -> list[Q]:
        """Return the contribution of each visit of `traversal` to the loss of its policy.

        `is_adjusted` is passed to `_compute_discounted_loss`.
        """
        losses = []
        for decision, history, probability, action_probabilities in traversal.visits:
            query = _make_query(self._subject, decision, history)
            weighted_losses = (
                weight * self._compute_discounted_loss(query, action, is_adjusted=is_adjusted)
                for action, weight in action_probabilities.items()
            )
            losses.append(probability * sum(weighted_losses, ZERO))
        return losses

    def _compute_discounted_loss(self, query: Query, action: Action, *, is_adjusted: bool) -> Q:
        """Return the loss of `action` for `query`, discounted to the first cycle.

        If `is_adjusted`, a loss above the tolerance counts as 0, since the sequential test limits
        its frequency, and `_allowance_rate` times the largest tolerated loss is subtracted.
        """
        loss = self._subject.compute_loss(query, action)
        if is_adjusted:
            losses = map(partial(self._subject.compute_loss, query), self._graph.actions)
            max_tolerated_loss = max(value for value in losses if value <= self._max_choice_loss)
            loss = loss if loss <= max_tolerated_loss else ZERO
            loss -= self._allowance_rate * max_tolerated_loss
        discounted_loss: Q = loss * self._graph.discount ** len(query.history)
        return discounted_loss

    def _make_policy_violation(
        self, meaning: str, loss: Q, max_loss: Q, worst_query: Query
    ) -> Violation:
        """Return the violation for a policy whose `loss` exceeds `max_loss`.

        `meaning` labels the policy's value, and the reproduction is a call for `worst_query`.
        """
        graph = self._graph
        sign = get_gain_sign(graph.environment)
        best_gain = max(graph.fetch_action_values(graph.root, ()).values())
        left = Operand(meaning, sign * (best_gain - loss))
        right = Operand("the optimal cost" if sign < 0 else "the optimal value", sign * best_gain)
        details = {
            "loss": str(loss),
            "in decimals": format_loss(left, right),
            "allowed loss": f"{float(max_loss):.6g}, which no one choice need exceed",
            "horizon": str(graph.horizon),
            "discount": str(graph.discount),
        }
        comparison = Comparison((), left, "=", right, False, details=details)
        return Violation(
            comparison, [self._subject.make_recorded_call(worst_query, next(self._seeds))]
        )


def _make_query(subject: PlannerAdapter, decision: Decision, history: History) -> Query:
    """Return the query of `subject` for `decision` of its own problem, reached by `history`."""
    assert subject.own_problem is not None
    graph = subject.graph
    values = graph.fetch_action_values(decision, history)
    steps_left = graph.horizon - decision.step
    return Query(graph.environment, history, steps_left, subject.own_problem.expression, values)


def _has_suboptimal_action(subject: PlannerAdapter, query: Query) -> bool:
    """Return True if some action loses more than the tolerance of `subject` for `query`."""
    values = subject.fetch_action_values(query).values()
    return max(values) - min(values) > subject.get_max_loss(query.environment)


def _make_uniform_policy(actions: Sequence[Action]) -> dict[Action, Q]:
    """Return the uniform distribution over `actions`."""
    return dict.fromkeys(actions, Q(1, len(actions)))


def _round_covered_fraction(traversal: Traversal) -> float:
    """Return the covered fraction of `traversal`, rounded down to three decimals."""
    return int(traversal.covered_fraction * 1000) / 1000
