"""Section 6.1.1: the speed agent for a finite lifetime."""

from collections.abc import Iterator, Sequence

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, Real, claim, eq, given, le, lt
from speedcheck.claims.proofs.agents import search
from speedcheck.claims.proofs.agents.regret import (
    state_iterative_value_is_linear_in_members,
    state_weighted_sum_bounds_average_regret,
    state_weighted_sum_bounds_member_regret,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.support import mixture_routes, regret, witnesses
from speedcheck.claims.support import agent_routes
from speedcheck.model import Q, agents
from speedcheck.model.exact import HALF

_BAYES_PAIR = agents.BayesMixture(agents.pair.environments, agents.pair.weights)

value_is_linear = claim(
    "speed-priors.lem-6.2",
    "Values are linear in the speed mixture",
    statement="A policy's value in S, for a lifetime m, is the sum of its values in the members, "
    "with weights w_ν/g_ν(m).",
    formula=r"V^{\pi S}_{1m} = \sum_\nu \frac{w_\nu}{g_\nu(m)} V^{\pi\nu}_{1m}",
    omits=regret.INFINITE_CLASSES,
    by=[
        mixture_routes.make_solver_route(
            "any two binary measures up to cycle {m}, with any weights and reward",
            (2, 4, 4),
            lambda m: {
                "S": mixture_routes.make_symbolic_speed_mixture(
                    m,
                    agent_routes.make_symbolic_weights(2),
                    agent_routes.make_symbolic_probability(),
                ),
                "policy": agents.Always(0),
            },
        ),
        mixture_routes.make_generate_route(),
    ],
    near_miss=regret.TOTAL_VALUE_NEAR_MISS,
)(regret.value_is_linear)


regret_is_bounded = claim(
    "speed-priors.lem-6.3",
    "Any policy's regrets bound the speed agent's",
    statement="With u_ν = w_ν/g_ν(m), the speed agent's regret in μ, times u_μ, is at most the "
    "u-weighted sum of any policy's regrets.",
    formula=r"\Delta_\mu(\pi^S) \le \frac{g_\mu(m)}{w_\mu} "
    r"\sum_\nu \frac{w_\nu}{g_\nu(m)} \Delta_\nu(\pi)",
    aliases=[f"speed-priors.eq-6.{number}" for number in (2, 3, 4)],
    omits=regret.INFINITE_CLASSES,
    by=[
        mixture_routes.make_solver_route(
            "any two binary measures up to cycle {m}, with any policy; "
            "the actions are labelled so that the agent takes action 0",
            (1, 2, 3),
            lambda m: {
                "S": mixture_routes.make_symbolic_speed_mixture(m),
                "agent": agents.Always(0),
                "policy": agent_routes.make_symbolic_policy(m),
            },
        ),
        checking.Solve(
            "any two binary measures of one cycle, with any weights, agent and policy",
            S=mixture_routes.make_symbolic_speed_mixture(1, agent_routes.make_symbolic_weights(2)),
            m=1,
            agent=agent_routes.make_symbolic_policy(1),
            policy=agent_routes.make_symbolic_policy(1),
        ),
        mixture_routes.make_generate_route(with_agent=True),
    ],
    near_miss=regret.PRIOR_WEIGHTS_NEAR_MISS,
)(regret.regret_is_bounded)


@regret_is_bounded.also(
    by=checking.Solve(
        "8 environments, with any weights and values",
        weights=[Real()] * 8,
        optimal_values=[Real()] * 8,
        agent_values=[Real()] * 8,
        policy_values=[Real()] * 8,
    ),
    near_miss=NearMiss("the agent may be suboptimal in the mixture by 0.01", tolerance=Q(1, 100)),
)
def linearity_implies_regret_bound(
    weights: Sequence[Q],
    optimal_values: Sequence[Q],
    agent_values: Sequence[Q],
    policy_values: Sequence[Q],
    *,
    tolerance: Q = Q(0),
) -> Lines:
    """Let each weight be positive, and each of the agent's values be at most the optimal value. If
    the weighted sum of the agent's values is at least that of the policy's, then
    u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy) for each member μ. Each sequence has one entry for each
    member, and `weights` are the u_ν.

    If values are linear, this is Lemma 6.3 for any lifetime.

    Near miss: the agent's sum may be smaller by `tolerance`.
    """
    for weight, agent_value, optimal_value in zip(
        weights, agent_values, optimal_values, strict=True
    ):
        yield given(weight > 0, agent_value <= optimal_value)
    agent_sum = regret.compute_weighted_sum(weights, agent_values)
    yield given(agent_sum + tolerance >= regret.compute_weighted_sum(weights, policy_values))
    yield from regret.iterate_regret_bounds(weights, optimal_values, agent_values, policy_values)


def _make_bayes_policy_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route in which `policy` is the Bayes agent of `pair`, for `setting`'s lifetimes."""
    max_lifetime = setting.size(quick=4, standard=7, deep=9)

    def iterate_cases() -> Iterator[checking.Case]:
        """Yield a case with the speed agent and the Bayes agent of `pair` for each lifetime."""
        for m in range(1, max_lifetime + 1):
            agent = agents.speed_agent(agents.pair, m, min)
            bayes_agent = agents.speed_agent(_BAYES_PAIR, m, min)
            yield {"S": agents.pair, "m": m, "agent": agent, "policy": bayes_agent}

    scope = f"pair, with its Bayes agent as the policy, for lifetimes up to {max_lifetime}"
    return checking.Enumerate(scope, iterate_cases)


def _make_lifetime_route(
    class_name: str, max_lifetimes: tuple[int, int, int]
) -> checking.RouteSpec:
    """Return a route over each lifetime `m`, with `class_name` in its scope. `max_lifetimes` holds
    the largest `m` at the depths quick, standard and deep.
    """

    def make_route(setting: checking.Setting) -> checking.Enumerate:
        """Return the route for the depth of `setting`."""
        max_lifetime = setting.size(*max_lifetimes)
        scope = f"{class_name}, for lifetimes up to {max_lifetime}"
        return checking.Enumerate(scope, m=range(1, max_lifetime + 1))

    return make_route


speed_agent_is_self_optimising = claim(
    "speed-priors.thm-6.4",
    "The speed agent is self-optimising, for finite lifetimes",
    statement="Let some policies have average regrets δ_ν(m) for which each g_μ(m)·δ_ν(m) tends to "
    "0, under a bound that depends only on μ. Then the speed agent's average regret tends to 0 "
    "in every member, as the lifetime m grows.",
    formula=r"\delta_\mu(\pi^S_m) \le \frac{g_\mu(m)}{w_\mu} \sum_\nu w_\nu \, \delta_\nu(m)",
    shadow=True,
    omits="the limit in m, and infinite classes",
    by=[
        mixture_routes.make_enumerate_route(),
        mixture_routes.make_generate_route(with_agent=True),
        _make_bayes_policy_route,
    ],
    near_miss=regret.NO_SLOWDOWN_NEAR_MISS,
)(regret.average_regret_is_bounded)


@speed_agent_is_self_optimising.also(
    by=_make_lifetime_route("pair", (4, 7, 9)),
    near_miss=NearMiss("the speed agent also loses at most 1/2 in total", bounds_speed_agent=True),
)
def speed_agent_never_explores(m: int, *, bounds_speed_agent: bool = False) -> Lines:
    """It is not sufficient that δ_ν tends to 0. In `pair`, a class of two bandits, arm 0 has reward
    1/2, and arm 1 has reward 1 in the slower member and 0 in the faster. The Bayes agent's total
    regret is at most 1/2. The speed agent never takes arm 1, and has an average regret of 1/2 in
    the slower member.

    `m` is the lifetime.

    Near miss: with `bounds_speed_agent`, the Bayes agent's bound applies to the speed agent.
    """
    value = agents.IterativeValue(m)
    speed_agent = agents.speed_agent(agents.pair, m, max)
    bounded_agent = speed_agent if bounds_speed_agent else agents.speed_agent(_BAYES_PAIR, m, max)
    for nu in agents.pair.environments:
        yield le(value.regret(nu, bounded_agent), HALF, "Δ ≤ 1/2")
    average_regret = value.average_regret(agents.pair.environments[0], speed_agent)
    yield eq(average_regret, HALF, "δ_μ(speed agent) = 1/2")


speed_agent_is_self_optimising.also(
    by=_make_lifetime_route("a hidden bit", (3, 4, 6)),
    near_miss=NearMiss("the hidden bit is learnt with Δ² ≤ (1/8)^(m−1)", rate=Q(1, 8)),
)(witnesses.majority_regret_decays)


attach_proof(
    value_is_linear,
    state_iterative_value_is_linear_in_members,
    NearMiss("it holds for the value W of equation 7.1 too", kind=search.TOTAL),
)
attach_proof(
    regret_is_bounded,
    state_weighted_sum_bounds_member_regret,
    NearMiss("the bound is strict", relation=lt),
)
attach_proof(
    speed_agent_is_self_optimising,
    state_weighted_sum_bounds_average_regret,
    NearMiss("the factor g_μ is not needed", has_slowdown_factor=False),
)
