"""Section 6.1.2: the speed agent that looks ahead from each cycle k to a cycle m_k."""

from collections.abc import Callable, Sequence

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, given, gt, le, lt, when
from speedcheck.checking.strategies.agents import Staircase
from speedcheck.claims.proofs.agents import search
from speedcheck.claims.proofs.agents.mixtures import state_posterior_bounds_updated_weight
from speedcheck.claims.proofs.agents.regret import (
    state_iterative_value_is_linear_in_members,
    state_updated_weight_preserves_value_term,
    state_weighted_sum_bounds_average_regret,
    state_weighted_sum_bounds_member_regret,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.counterexamples import absorbing_state, infinite_class
from speedcheck.claims.speed_priors.support import mixture_routes, regret, witnesses
from speedcheck.claims.support import agent_routes
from speedcheck.model import Q, agents, rational


def _compute_bayes_posterior(S: agents.SpeedMixture, history: agents.History) -> Sequence[Q]:
    """Return z_ν, the posterior after `history` of the Bayes mixture with the weights of `S`."""
    return agents.BayesMixture(S.environments, S.weights).posterior(history)


@claim(
    "speed-priors.lem-6.5",
    "Values are linear in the speed mixture, after any history",
    statement="From cycle k on, a policy's value in S is the sum of its values in the members, "
    "with weights w^k_ν/g_ν(m_k). Here w^k_ν = w_ν·ν(h)/S(h), and these may sum to more than 1.",
    formula=r"V^{\pi S}_{k m_k} = \sum_\nu \frac{w^k_\nu}{g_\nu(m_k)} V^{\pi\nu}_{k m_k}, \qquad "
    r"w^k_\nu = w_\nu \frac{\nu(e_{<k} \| a_{<k})}{S(e_{<k} \| a_{<k})}",
    omits=regret.INFINITE_CLASSES,
    by=mixture_routes.make_generate_route(with_history=True),
    near_miss=NearMiss("w^k is the Bayes posterior", update_weights=_compute_bayes_posterior),
)
def conditional_value_is_linear(
    S: agents.SpeedMixture,
    m: int,
    policy: agents.Policy,
    history: agents.History,
    *,
    update_weights: Callable[[agents.SpeedMixture, agents.History], Sequence[Q]] = (
        lambda S, history: S.updated_weights(history)
    ),
) -> Lines:
    """After `history`, the value of `policy` in `S` up to cycle `m` is Σ w^k_ν/g_ν(m)·V_ν. A member
    in which the history is impossible contributes 0.

    Near miss: `update_weights` returns the Bayes posterior in place of the w^k_ν.
    """
    value = agents.IterativeValue(m)
    members = zip(update_weights(S, history), S.slowdowns, S.environments, strict=True)
    expected = sum(
        w / rational(g(m)) * value.of(nu, policy, history) for w, g, nu in members if w > 0
    )
    yield eq(value.of(S, policy, history), expected, "V_S = Σ w^k_ν/g_ν(m_k)·V_ν")


conditional_value_is_linear.also(
    by=mixture_routes.make_solver_route(
        "any two binary measures from cycle 2 to cycle {m}, with any weights and reward",
        (3, 4, 4),
        lambda m: {
            "S": mixture_routes.make_symbolic_speed_mixture(
                m, agent_routes.make_symbolic_weights(2), agent_routes.make_symbolic_probability()
            ),
            "policy": agents.Always(0),
            "history": ((0, agents.LOSS),),
        },
    ),
    near_miss=regret.TOTAL_VALUE_NEAR_MISS,
    covers=True,
)(regret.value_is_linear)

conditional_regret_is_bounded = claim(
    "speed-priors.lem-6.6",
    "Any policy's regrets bound the speed agent's, after any history",
    statement="Lemma 6.3 holds from any cycle k on, with the weights w^k_ν/g_ν(m_k), in each μ "
    "in which the history is possible.",
    formula=r"\Delta_\mu(\pi^S_k) \le \frac{g_\mu(m_k)}{w^k_\mu} "
    r"\sum_\nu \frac{w^k_\nu}{g_\nu(m_k)} \Delta_\nu(\pi_k)",
    aliases=[f"speed-priors.eq-6.{number}" for number in (5, 6, 7)],
    omits=regret.INFINITE_CLASSES,
    by=[
        mixture_routes.make_solver_route(
            "any two binary measures from cycle 2 to cycle {m}, with any policy; "
            "the actions are labelled so that the agent takes action 0",
            (2, 3, 4),
            lambda m: {
                "S": mixture_routes.make_symbolic_speed_mixture(m),
                "history": mixture_routes.WIN_HISTORY,
                "agent": agents.Always(0),
                "policy": agent_routes.make_symbolic_policy(m),
            },
        ),
        mixture_routes.make_enumerate_route(with_history=True),
        mixture_routes.make_generate_route(with_history=True, with_agent=True),
    ],
    near_miss=regret.PRIOR_WEIGHTS_NEAR_MISS,
)(regret.regret_is_bounded)

speed_agent_is_self_optimising = claim(
    "speed-priors.thm-6.7",
    "The speed agent is self-optimising, for a moving horizon",
    statement="Let some policies have average regrets δ_ν(k) that tend to 0, with "
    "g_ρ(k)·δ_ν(k)^(1/2) ≤ c_ν and g_ρ(m_k)·δ_ν(k)^(1/4) ≤ c′_ν for all members ρ and ν. Then the "
    "speed agent's average regret tends to 0 in every member, almost surely. That needs two "
    "conditions which the thesis does not state: c_ν·c′_ν is bounded over the class, and δ_ν is "
    "evaluated on the speed agent's histories.",
    formula=r"\delta_\mu(\pi^S_k) \le \frac{g_\mu(m_k)}{w^k_\mu} \sum_\nu w^k_\nu \, \delta_\nu(k)",
    aliases=["speed-priors.eq-6.8"],
    shadow=True,
    omits="the almost sure limit in k, and infinite classes",
    by=[
        mixture_routes.make_enumerate_route(with_history=True),
        mixture_routes.make_generate_route(with_history=True, with_agent=True),
    ],
    near_miss=regret.NO_SLOWDOWN_NEAR_MISS,
)(regret.average_regret_is_bounded)


def _make_echo_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with each cycle `k` that `setting` allows, and each `horizon` up to 3."""
    max_length = setting.size(quick=2, standard=3, deep=5)
    scope = f"echo and anti, on every history of up to {max_length} cycles, for horizons up to 3"
    return checking.Enumerate(scope, k=range(1, max_length + 2), horizon=[1, 2, 3])


def _make_truncated_class_route(setting: checking.Setting) -> checking.Examples:
    """Return a route over `member_count` = 1, 2, and a maximum that depends on `setting`."""
    max_count = setting.size(quick=4, standard=12, deep=24)
    scope = f"the infinite class, truncated after ν_1, ν_2 and ν_{max_count}"
    return checking.Examples(scope, member_count=[1, 2, max_count])


speed_agent_is_self_optimising.also(
    by=_make_echo_route,
    near_miss=NearMiss(
        "echo and anti are distinguished before the first cycle", first_informed_cycle=1
    ),
)(witnesses.first_cycle_identifies_environment)

speed_agent_is_self_optimising.also(
    by=checking.Solve(
        "the infinite class, in every cycle k and for every member ν_n",
        k=checking.Int(),
        n=checking.Int(),
    ),
    near_miss=NearMiss(
        "the agent also errs if μ's slowdown has degree 3",
        mu_degree=infinite_class.MU_DEGREE - 1,
    ),
)(infinite_class.agent_errs_in_every_cycle)

speed_agent_is_self_optimising.also(
    by=_make_truncated_class_route,
    near_miss=NearMiss("the speed agent also errs in cycle N + 1", extra_error_count=1),
)(infinite_class.agent_errs_once_per_member)

speed_agent_is_self_optimising.also(
    by=absorbing_state.EVERY_CYCLE_ROUTE, near_miss=absorbing_state.LONG_HORIZON_NEAR_MISS
)(absorbing_state.exploration_is_suboptimal)

speed_agent_is_self_optimising.erratum(
    "false",
    "Theorem 6.7 fails for an infinite class",
    printed="The speed agent is self-optimising if each δ_ν(k) tends to 0, within bounds c_ν and "
    "c′_ν that depend only on ν. Nothing limits those constants, or the size of the class.",
    repair="Require c_ν·c′_ν to be bounded over the class, as it is over a finite one. The proof's "
    "last step takes Σ z_ν·c_ν·c′_ν·δ_ν^(1/4) to 0 because δ_ν ≤ 1, but that needs a bound on the "
    "whole product c_ν·c′_ν·δ_ν^(1/4).",
    by=checking.Examples("an infinite class, with one member for each cycle", cycle_count=[6]),
    major=True,
)(infinite_class.speed_agent_regret_decreases)

speed_agent_is_self_optimising.erratum(
    "loose",
    "Theorem 6.7 does not say on which history the other policy is evaluated",
    printed="It is sufficient that the class admits a self-optimising policy, whose δ_ν(k) tends "
    "to 0 with ν-probability 1. The theorem names no history. It fails for the policy's own "
    "history, which Definition 2.17 uses.",
    repair="Read the conditions on δ_ν(k) as holding on the speed agent's histories, or on all "
    "histories. The proof does so: equation 6.8 compares both policies on one common history. "
    "This class does not meet those conditions.",
    by=checking.Examples("a class with an absorbing state", cycle_count=[4]),
)(absorbing_state.speed_agent_regret_decreases)


@speed_agent_is_self_optimising.erratum(
    "loose",
    "A misprint in the proof of Theorem 6.7 divides by the horizon instead of multiplying",
    printed="Δ_ν(π_k) = δ_ν(k)/(m_k − k + 1).",
    repair="Δ_ν(π_k) = δ_ν(k)·(m_k − k + 1). Equation 6.8, which follows, is correct.",
    by=checking.Examples(
        "echo, for two cycles", nu=[agents.echo], policy=[agents.Always(0)], horizon=[2]
    ),
)
def _regret_is_average_over_horizon(
    nu: agents.Environment, policy: agents.Policy, horizon: int
) -> Lines:
    """The regret Δ of `policy` in `nu` over `horizon` cycles equals its average regret δ divided by
    `horizon`.
    """
    value = agents.IterativeValue(agents.Ahead(horizon))
    average_regret = value.average_regret(nu, policy)
    yield checking.working("δ", average_regret)
    yield eq(value.regret(nu, policy), average_regret / horizon, "Δ = δ/(m_k − k + 1)")


@claim(
    "speed-priors.eq-6.9",
    "The Bayes posterior bounds the speed mixture's weights",
    statement="Let z be the Bayes posterior and d = δ_ν^(1/4). Then w^k ≥ z. If g_ρ(k−1)·d² ≤ c "
    "and g_ρ(m_k)·d ≤ c′ for each ρ, then ν's term in equation 6.8 is at most c·c′·z_ν·d.",
    formula=r"\frac{g_\mu(m_k)}{w^k_\mu} \sum_\nu w^k_\nu \delta_\nu(k) \le "
    r"\frac{1}{z^k_\mu} \sum_\nu c_\nu c'_\nu z^k_\nu \, \delta_\nu(k)^{1/4}",
    omits=regret.INFINITE_CLASSES,
    by=checking.Solve(
        "3 environments, with any weights, masses, slowdowns and constants",
        weights=[checking.Real()] * 3,
        masses=[checking.Real()] * 3,
        slowdowns=[checking.Real()] * 3,
        final_slowdown=checking.Real(),
        d=checking.Real(),
        c=checking.Real(),
        c_prime=checking.Real(),
    ),
    near_miss=NearMiss("the bound holds with δ^(1/2) instead of δ^(1/4)", d_exponent=2),
)
def weights_are_bounded_by_posterior(
    weights: Sequence[Q],
    masses: Sequence[Q],
    slowdowns: Sequence[int],
    final_slowdown: Q,
    d: Q,
    c: Q,
    c_prime: Q,
    *,
    d_exponent: int = 1,
) -> Lines:
    """For the first member ν, with the updated weight w^k and the Bayes posterior z: w^k ≥ z,
    w^k·d² ≤ c·z, and g_μ(m_k)·w^k·d⁴ ≤ c·c′·z·d, where `d` is δ_ν^(1/4).

    `masses` are the members' masses of the history, `slowdowns` are the g_ρ(k−1) ≤ c/d², and
    `final_slowdown` is g_μ(m_k) ≤ c′/d.

    Near miss: the last d is raised to the power `d_exponent`.
    """
    yield given(sum(weights) <= 1, masses[0] > 0, d >= 0, d <= 1)
    for weight, mass, slowdown in zip(weights, masses, slowdowns, strict=True):
        yield given(weight > 0, mass >= 0, mass <= 1, slowdown >= 1, slowdown * d**2 <= c)
    yield given(final_slowdown >= 1, final_slowdown * d <= c_prime)
    members = [agents.TableEnvironment({"": mass}) for mass in masses]
    S = agents.SpeedMixture(members, weights, [Staircase((slowdown,)) for slowdown in slowdowns])
    updated_weight = S.updated_weights(())[0]
    z = _compute_bayes_posterior(S, ())[0]
    weight_bound = le(updated_weight * d**2, c * z, "w^k·δ^(1/2) ≤ c·z")
    term = final_slowdown * updated_weight * d**4
    term_bound = le(term, c * c_prime * z * d**d_exponent, "g·w^k·δ ≤ c·c′·z·δ^(1/4)")
    yield ge(updated_weight, z, "w^k ≥ z")
    yield weight_bound
    yield when(checking.established([weight_bound]), term_bound)


attach_proof(
    conditional_value_is_linear,
    state_iterative_value_is_linear_in_members,
    NearMiss("it holds for the value W of equation 7.1 too", kind=search.TOTAL),
)
attach_proof(
    conditional_value_is_linear,
    state_updated_weight_preserves_value_term,
    NearMiss("each term is strictly smaller", relation=lt),
    covers=False,
)
attach_proof(
    conditional_regret_is_bounded,
    state_weighted_sum_bounds_member_regret,
    NearMiss("the bound is strict", relation=lt),
)
attach_proof(
    speed_agent_is_self_optimising,
    state_weighted_sum_bounds_average_regret,
    NearMiss("the factor g_μ is not needed", has_slowdown_factor=False),
)
attach_proof(
    weights_are_bounded_by_posterior,
    state_posterior_bounds_updated_weight,
    NearMiss("w^k always exceeds z", relation=gt),
)
