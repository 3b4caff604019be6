"""The statements that chapter 6 makes twice: for a finite lifetime, and after a history.

Each takes a mixture `S`, the last cycle `m` that counts, and the `history` so far.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from speedcheck.checking import Conclusion, Lines, NearMiss, eq, established, given, le, when
from speedcheck.model import Q, agents, rational

#: What no check of a lemma of chapter 6 covers.
INFINITE_CLASSES = "infinite classes"

#: The near miss of `value_is_linear`.
TOTAL_VALUE_NEAR_MISS = NearMiss(
    "it also holds for the value W of equation 7.1", value_type=agents.TotalValue
)

#: The near miss of `regret_is_bounded`.
PRIOR_WEIGHTS_NEAR_MISS = NearMiss(
    "it holds with the weights w_ν instead of w_ν/g_ν(m)", get_weights=lambda S, m: S.weights
)

#: The near miss of `average_regret_is_bounded`.
NO_SLOWDOWN_NEAR_MISS = NearMiss(
    "it holds without the factor g_μ, so that δ_ν → 0 is sufficient", slowdown_exponent=0
)


def compute_slowed_weights(S: agents.BayesMixture, m: int) -> Sequence[Q]:
    """Return u_ν = w_ν/g_ν(`m`) for each member of `S`, where a Bayes mixture has g_ν = 1.

    This does not call `S.weights_at`, so that a fault in that method refutes a claim.
    """
    if not isinstance(S, agents.SpeedMixture):
        return S.weights
    return [w / rational(g(m)) for w, g in zip(S.weights, S.slowdowns, strict=True)]


def compute_weighted_sum(weights: Sequence[Q], values: Sequence[Q]) -> Any:
    """Return the dot product of `weights` and `values`, which may be symbols."""
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def value_is_linear(
    S: agents.SpeedMixture,
    m: int,
    policy: agents.Policy,
    history: agents.History = (),
    *,
    value_type: Callable[[int], agents.Value] = agents.IterativeValue,
) -> Iterator[Conclusion]:
    """After `history`, the value of `policy` in `S` up to cycle `m` is Σ w_ν/g_ν(m)·V_ν, with each
    value multiplied by its environment's mass of the history.

    Near miss: `value_type` replaces the iterative value function.
    """
    value = value_type(m)
    member_values = [value.weighted(nu, policy, history) for nu in S.environments]
    expected = compute_weighted_sum(compute_slowed_weights(S, m), member_values)
    yield eq(value.weighted(S, policy, history), expected, "S·V_S = Σ w_ν/g_ν(m)·ν·V_ν")


def iterate_regret_bounds(
    weights: Sequence[Q],
    optimal_values: Sequence[Q],
    agent_values: Sequence[Q],
    policy_values: Sequence[Q],
) -> Iterator[Conclusion]:
    """Yield u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy) for each member μ. `weights` are the u_ν, and each
    other sequence has one value for each member.
    """
    optimal_sum = compute_weighted_sum(weights, optimal_values)
    policy_regret = optimal_sum - compute_weighted_sum(weights, policy_values)
    for index, weight in enumerate(weights):
        agent_regret = optimal_values[index] - agent_values[index]
        label = f"μ is member {index + 1}: u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy)"
        yield le(weight * agent_regret, policy_regret, label)


def regret_is_bounded(
    S: agents.BayesMixture,
    m: int,
    agent: agents.Policy,
    policy: agents.Policy,
    history: agents.History = (),
    *,
    get_weights: Callable[[agents.BayesMixture, int], Sequence[Q]] = compute_slowed_weights,
) -> Lines:
    """If `agent` is optimal in `S` from `history` to cycle `m`, then for any `policy` and each
    member μ, u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy), and each step of the proof holds. Each value is
    multiplied by the mass of the history, Δ is the regret, and u_ν is w_ν/g_ν(m), or w_ν in a Bayes
    mixture.

    Near miss: `get_weights` returns other u_ν.
    """
    value = agents.IterativeValue(m)
    agent_mixture_value = value.weighted(S, agent, history)
    policy_mixture_value = value.weighted(S, policy, history)
    yield given(agent_mixture_value == value.weighted(S, agents.BEST, history))
    optimal_values = [value.weighted(nu, agents.BEST, history) for nu in S.environments]
    agent_values = [value.weighted(nu, agent, history) for nu in S.environments]
    policy_values = [value.weighted(nu, policy, history) for nu in S.environments]
    weights = compute_slowed_weights(S, m)
    agent_sum = compute_weighted_sum(weights, agent_values)
    policy_sum = compute_weighted_sum(weights, policy_values)
    proof_steps = [
        le(agent_value, optimal_value, "V_ν(agent) ≤ V*_ν")
        for agent_value, optimal_value in zip(agent_values, optimal_values, strict=True)
    ]
    proof_steps += [
        eq(agent_sum, agent_mixture_value, "Σ u_ν·V_ν(agent) = V_S(agent)"),
        le(policy_mixture_value, agent_mixture_value, "V_S(policy) ≤ V_S(agent)"),
        eq(policy_sum, policy_mixture_value, "Σ u_ν·V_ν(policy) = V_S(policy)"),
    ]
    # The bounds may assume the steps, because the steps are then concluded unconditionally.
    are_steps_established = established(proof_steps)
    bounds = iterate_regret_bounds(get_weights(S, m), optimal_values, agent_values, policy_values)
    for bound in bounds:
        yield when(are_steps_established, bound)
    yield from proof_steps


def average_regret_is_bounded(
    S: agents.SpeedMixture,
    m: int,
    agent: agents.Policy,
    policy: agents.Policy,
    history: agents.History = (),
    *,
    slowdown_exponent: int = 1,
) -> Lines:
    """From `history` to cycle `m`, the average regret of the speed `agent` satisfies
    δ_μ(agent) ≤ g_μ(m)/w_μ·Σ w_ν·δ_ν(policy), in each member μ in which the history is possible.
    The w are the weights after the history.

    Near miss: g_μ(m) is raised to the power `slowdown_exponent`.
    """
    value = agents.IterativeValue(m)
    cycle_count = m - len(history)
    weights = S.updated_weights(history)
    agent_regrets = {}
    policy_regret = Q(0)
    for index, nu in enumerate(S.environments):
        if weights[index] > 0:
            optimal_value = value.optimal(nu, history)
            agent_regrets[index] = optimal_value - value.of(nu, agent, history)
            policy_regret += weights[index] * (optimal_value - value.of(nu, policy, history))
    for index, agent_regret in agent_regrets.items():
        factor = rational(S.slowdowns[index](m)) ** slowdown_exponent / weights[index]
        numerator = "g_μ(m)" if slowdown_exponent else "1"
        label = f"μ is member {index + 1}: δ_μ(agent) ≤ {numerator}/w_μ · Σ w_ν·δ_ν(policy)"
        yield le(agent_regret / cycle_count, factor * policy_regret / cycle_count, label)
