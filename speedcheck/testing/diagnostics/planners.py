"""Hints for planners. A fault is named if a planner with that fault would choose the same."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE
from speedcheck.model.pomdp import POMDP
from speedcheck.testing.adapters.planners import PlannerAdapter, Query
from speedcheck.testing.law_definitions.choices import ChoiceEvidence
from speedcheck.testing.outcomes import Violation

_SIMILAR_QUERY_COUNT = 40
_REPEAT_COUNT = 12
_IGNORED_DISCOUNT_HINT = "ignores environment.discount. If that is intended, set discounted=False"


def diagnose_planner(subject: PlannerAdapter, law_name: str, violation: Violation) -> str:
    """Return a hint for the planner's `violation` of `law_name`, or an empty string.

    `subject` may be queried again.
    """
    error = violation.error
    evidence = violation.evidence
    if isinstance(error, AttributeError) and error.name in ("P", "unwrapped", "step", "reset"):
        return (
            "a planner is given an exact environment, not Gymnasium's, whose table is"
            " env.unwrapped.P: use actions, percepts() and mass(), or else"
            " speedcheck.testing.problems.arrays"
        )
    if isinstance(error, InputError) and "one of the actions" in str(error):
        return "actions have names, which need not be 0, 1, …: take them from environment.actions"
    if error is not None:
        return ""
    if isinstance(evidence, ChoiceEvidence):
        return _explain_choice(subject, evidence)
    if isinstance(evidence, int):
        return "this looks like an index: return environment.actions[index]"
    if isinstance(evidence, tuple | list | dict):
        return "return just one action: no values, and any one of several that tie"
    if law_name == "seeded":
        return "take a keyword `seed`, and draw from a generator that is made from it"
    if law_name == "own-problem" and violation.comparison.relation == "=":
        return "each choice is within the tolerance, but the losses add up"
    return ""


def apply_terminal_reward_bug(pomdp: POMDP) -> POMDP:
    """Return `pomdp` with each terminal state's payoff of 0 replaced by the minimum payoff.

    A planner solves this problem if it rescales rewards to [0, 1], but not the 0 after termination.
    """

    def is_terminal(state: int) -> bool:
        """Return True if every action stays in `state` and pays 0."""
        is_absorbing = all(rows[state] == ((state, ONE),) for rows in pomdp.transitions)
        return is_absorbing and all(payoffs[state] in (0, (0,)) for payoffs in pomdp.payoffs)

    terminal_states = set(filter(is_terminal, range(pomdp.states)))
    payoffs = tuple(
        tuple(
            pomdp.offset if state in terminal_states else payoff for state, payoff in enumerate(row)
        )
        for row in pomdp.payoffs
    )
    return replace(pomdp, payoffs=payoffs)


_PROBLEM_FAULTS: dict[str, Callable[[POMDP], POMDP]] = {
    _IGNORED_DISCOUNT_HINT: lambda pomdp: replace(pomdp, discount=ONE),
    "rescales the rewards, but not the 0 paid after `terminated`": apply_terminal_reward_bug,
    "minimises where it should maximise": lambda pomdp: replace(pomdp, costs=not pomdp.costs),
}
_HORIZON_FAULTS: dict[str, Callable[[Query], int]] = {
    "always uses horizon 1": lambda query: 1,
    "uses horizon - 1": lambda query: query.horizon - 1,
    "uses horizon + 1": lambda query: query.horizon + 1,
    "reads the horizon as the last cycle's number, not as the number of remaining cycles": (
        lambda query: query.horizon - len(query.history)
    ),
}


def _explain_choice(subject: PlannerAdapter, evidence: ChoiceEvidence) -> str:
    """Return a hint that explains the suboptimal choice in `evidence`, or an empty string.

    `subject` is queried again. A known fault is named only if it also explains the choices for a
    sample of the similar queries.
    """
    query, action, similar_queries = evidence
    seeds = subject.iterate_seeds("explain")
    if not subject.is_stochastic:
        if len({subject.query_action(query, next(seeds)) for _ in range(_REPEAT_COUNT)}) > 1:
            return "its choice varies. If it is stochastic, set error_rate"
        fresh_copy = subject.source.create_fresh_copy()
        if fresh_copy is not None and not subject.is_suboptimal(
            query, subject.query_action(query, next(seeds), fresh_copy)
        ):
            return "a new copy chooses optimally, so it keeps state from earlier calls"
    sampled_queries = similar_queries[:: max(len(similar_queries) // _SIMILAR_QUERY_COUNT, 1)]
    choices = [(query, action)]
    choices += [
        (similar_query, subject.query_action(similar_query, next(seeds)))
        for similar_query in sampled_queries
    ]
    faults: dict[str, Callable[[Query], Query]] = {}
    if isinstance(query.environment, POMDP):
        for description, change_pomdp in _PROBLEM_FAULTS.items():
            faults[description] = partial(_change_problem, change_pomdp, {})
    # Some horizon would explain any one action.
    if len({chosen_action for _, chosen_action in choices}) > 1:
        for description, get_horizon in _HORIZON_FAULTS.items():
            faults[description] = partial(_change_horizon, get_horizon)
        faults["ignores the history"] = lambda query: replace(query, history=(), values=None)
    for description, apply_fault in faults.items():
        faulty_query = apply_fault(query)
        # A fault under which all actions tie would explain any choice.
        if not any(
            subject.is_suboptimal(faulty_query, candidate)
            for candidate in query.environment.actions
        ):
            continue
        if not any(
            subject.is_suboptimal(apply_fault(tested_query), chosen_action)
            for tested_query, chosen_action in choices
        ):
            return f"its choices match a planner that {description}"
    return ""


def _change_horizon(get_horizon: Callable[[Query], int], query: Query) -> Query:
    """Return `query` with the horizon `get_horizon(query)`, but at least 1."""
    return replace(query, horizon=max(get_horizon(query), 1), values=None)


def _change_problem(
    change_pomdp: Callable[[POMDP], POMDP], pomdp_cache: dict[int, POMDP], query: Query
) -> Query:
    """Return `query` on `change_pomdp` of its POMDP, which is cached by id in `pomdp_cache`."""
    if id(query.environment) not in pomdp_cache:
        pomdp_cache[id(query.environment)] = change_pomdp(query.environment)
    pomdp = pomdp_cache[id(query.environment)]
    history = pomdp.history(*((action, percept.observation) for action, percept in query.history))
    return replace(query, environment=pomdp, history=history, values=None)
