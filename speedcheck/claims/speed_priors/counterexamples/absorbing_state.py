"""A class in which a policy is self-optimising only because it enters hell in cycle 1.

No policy is self-optimising on every history, and the mixture's agent has constant regret.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from speedcheck import checking
from speedcheck.checking import IntermediateValue, Lines, NearMiss, eq, given, lt, working
from speedcheck.claims.support import agent_routes
from speedcheck.model import Interval, Q, agents, two_to
from speedcheck.model.agents.environments import BINARY_ACTIONS
from speedcheck.model.exact import HALF, ONE, ZERO

_LOOKAHEAD_CYCLES = 6  # for the bounds on a discounted value
_HALF_REWARD = agents.Percept(0, HALF)

#: The route of `exploration_is_suboptimal`.
EVERY_CYCLE_ROUTE = checking.Solve(
    "the class with an absorbing state, in every cycle after the first",
    current_weight=checking.Real(),
    tail_weight=checking.Real(),
)

#: The near miss of `exploration_is_suboptimal`. The exact threshold is a ratio of 8.
LONG_HORIZON_NEAR_MISS = NearMiss(
    "exploring is also suboptimal if the later cycles weigh 8 times as much", max_tail_ratio=8
)


def _get_distribution(
    bandit: agents.Stepwise, history: agents.History, action: agents.Action
) -> Mapping[agents.Percept, Q]:
    """Return the percept distribution for `action` after `history`: reward 0 if the first action is
    0, and otherwise reward 1/2 in cycle 1 and the distribution of `bandit` afterwards.
    """
    first_action = history[0][0] if history else action
    if first_action == 0:
        return {agents.LOSS: ONE}
    if not history:
        return {_HALF_REWARD: ONE}
    return bandit.chances(history, action)


_MU = agents.Responding(BINARY_ACTIONS, partial(_get_distribution, agents.Payouts([HALF, 1])))
_NU = agents.Responding(BINARY_ACTIONS, partial(_get_distribution, agents.Payouts([HALF, 0])))
_XI = agents.BayesMixture([_MU, _NU], ["1/10", "9/10"])


def _describe_class() -> Iterator[IntermediateValue]:
    """Yield the report rows that define the class and show that it meets the hypothesis."""
    yield working(
        "cycle 1", "Action 0 leads to hell, where every reward is 0. Action 1 has reward 1/2."
    )
    yield working(
        "after action 1", "Action 0 has reward 1/2. Action 1 has reward 1 in μ, and 0 in ν."
    )
    yield working("weights", f"w_μ = {_XI.weights[0]} and w_ν = {_XI.weights[1]}")
    yield working(
        "the hypothesis",
        "π always takes action 0. From cycle 2 on it is in hell, where every policy has value 0. "
        "So on its own history its regret is 0 from then on, in μ and in ν.",
    )


def _describe_evidence(computed_description: str) -> Iterator[IntermediateValue]:
    """Yield the report rows on what is computed (`computed_description`), proved and argued."""
    yield working("computed", computed_description)
    yield working(
        "z3, for every k ≥ 2",
        "While the posterior equals the prior, action 1 is worse than always taking action 0, if "
        "cycle k weighs at least as much as all later ones.",
    )
    yield working(
        "argued",
        "Action 0 has reward 1/2 in both members, so the posterior stays equal to the prior. By "
        "induction the agent takes 1, 0, 0, …, although action 1 has reward 1 in μ. Its regret in "
        "μ is 1/2 in each cycle k ≥ 2.",
    )


def _is_hypothesis_satisfied(value: agents.Value, cycle_count: int) -> bool:
    """Return whether `Always(0)` has no regret under `value` in cycles 2 to `cycle_count` of its
    own history, in both members.
    """
    policy = agents.Always(0)
    for nu in _XI.environments:
        history = agents.interact(nu, policy, cycle_count, seed=0).history
        if any(value.regret(nu, policy, history[:t]) != 0 for t in range(1, cycle_count)):
            return False
    return True


def speed_agent_regret_decreases(cycle_count: int) -> Lines:
    """In the class with an absorbing state, the speed agent's regret in μ is below 1/2 in one of
    the cycles from 2 to `cycle_count`.
    """
    S = agents.SpeedMixture(_XI.environments, _XI.weights)
    value = agents.IterativeValue(agents.Ahead(1))
    agent = agents.speed_agent(S, agents.Ahead(1), min)
    yield given(_is_hypothesis_satisfied(value, cycle_count))
    yield from _describe_class()
    yield working("horizon, slowdowns", "m_k = k, and both g(t) are (t+1)². So c = c′ = g(1) = 4.")
    history = agents.interact(_MU, agent, cycle_count, seed=0).history
    regrets = [value.average_regret(_MU, agent, history[:t]) for t in range(cycle_count)]
    for t, (action, _) in enumerate(history):
        values = value.action_values(S, history[:t])
        row = f"V_S(0) = {values[0]}, V_S(1) = {values[1]}: action {action}, δ_μ = {regrets[t]}"
        yield working(f"in μ, cycle {t + 1}", row)
    yield from _describe_evidence("The rows above, and π's regrets in those cycles, exactly.")
    yield lt(min(regrets[1:]), HALF, "the agent's regret in μ is below 1/2 in some cycle k ≥ 2")


def bayes_agent_regret_decreases(cycle_count: int) -> Lines:
    """In the class with an absorbing state, the Bayes agent's discounted regret in μ is below 1/4
    in cycle `cycle_count`.
    """
    discount = agents.Geometric(HALF)
    policy = agent_routes.SplicedPolicy(agents.Always(1), 1, agents.Always(0))
    truncated_value = agents.RecursiveValue(discount, agents.Ahead(_LOOKAHEAD_CYCLES))
    tail_weight = two_to(-_LOOKAHEAD_CYCLES)
    history = agents.interact(_MU, policy, cycle_count, seed=0).history
    yield given(_is_hypothesis_satisfied(truncated_value, cycle_count))
    yield from _describe_class()
    yield working("discount", "γ_t = 2^−t")
    for t, (action, _) in enumerate(history):
        truncated_values = truncated_value.action_values(_XI, history[:t])
        bounds = {
            candidate: Interval(ZERO, tail_weight) + action_value * (1 - tail_weight)
            for candidate, action_value in truncated_values.items()
        }
        other_action = 1 if action == 0 else 0
        # This premise shows that `policy` takes the Bayes agent's actions.
        yield given(bounds[action] > bounds[other_action])
        row = f"V_ξ(0) in {bounds[0]}, V_ξ(1) in {bounds[1]}: action {action}"
        yield working(f"in μ, cycle {t + 1}", row)
    yield working(
        "closed form, for k ≥ 2", "V_ξ(0) = 1/2, and V_ξ(1) = (1/10)·1 + (9/10)·(1/4) = 13/40"
    )
    yield from _describe_evidence(
        f"The rows above and the regret, with a lookahead of {_LOOKAHEAD_CYCLES} cycles."
    )
    compute_bounds = partial(
        agents.value_bounds, _MU, discount=discount, history=history[:-1], horizon=_LOOKAHEAD_CYCLES
    )
    regret = compute_bounds(agents.BEST) - compute_bounds(policy)
    yield lt(regret, Q(1, 4), f"the agent's regret in μ is below 1/4 in cycle {cycle_count}")


def exploration_is_suboptimal(
    current_weight: Q, tail_weight: Q, *, max_tail_ratio: int = 1
) -> Lines:
    """In the erratum's class with an absorbing state, take any cycle after the first in which the
    posterior equals the prior. Let its discount `current_weight` > 0 be at least the total
    `tail_weight` of all later cycles. Then action 1, even if followed by the optimal policy of the
    true member, has a lower value than always taking action 0, which leaves the posterior
    unchanged.

    Near miss: `tail_weight` may be up to `max_tail_ratio` times `current_weight`.
    """
    yield given(
        current_weight > 0, tail_weight >= 0, tail_weight <= max_tail_ratio * current_weight
    )
    history: agents.History = ((1, _HALF_REWARD),)
    value = agents.IterativeValue(agents.Ahead(1))
    rewards = value.action_values(_XI, history)
    members = zip(_XI.posterior(history), _XI.environments, strict=True)
    informed_reward = sum(weight * value.optimal(nu, history) for weight, nu in members)
    exploration_value = current_weight * rewards[1] + tail_weight * informed_reward
    exploitation_value = (current_weight + tail_weight) * rewards[0]
    yield lt(exploration_value, exploitation_value, "V(action 1) < V(always action 0)")
    posterior = _XI.posterior((*history, (0, _HALF_REWARD)))
    yield eq(posterior, _XI.weights, "the posterior after action 0 = the prior")
