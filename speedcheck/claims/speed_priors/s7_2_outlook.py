"""Section 7.2: why the speed mixture needs another value function."""

from collections.abc import Callable

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, le, when
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.proofs.agents import search
from speedcheck.claims.proofs.agents.iterative import (
    state_slowed_weights_bound_discounted_value,
    state_total_value_is_at_least_iterative_value,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.support import mixture_routes
from speedcheck.claims.support import agent_routes
from speedcheck.model import agents, rational


@claim(
    "speed-priors.sec-7.2",
    "The discounted value vanishes in the speed mixture",
    statement="The discounted value of section 2.4 credits all rewards at a last cycle m, which "
    "tends to infinity. The slowdowns are unbounded, so in S that value is 0 for every policy.",
    formula=r"V^{\pi S}_{k\gamma} \le \lim_{m \to \infty} \sum_\nu \frac{w^k_\nu}{g_\nu(m)} = 0",
    shadow=True,
    omits="the limit in m, and infinite classes",
    by=mixture_routes.make_generate_route(
        with_history=True, discount=strategies.discounts(6, positive=True)
    ),
    near_miss=NearMiss(
        "the bound also holds for the recursive value", value_type=agents.RecursiveValue
    ),
)
def discounted_value_is_bounded(
    S: agents.SpeedMixture,
    m: int,
    policy: agents.Policy,
    history: agents.History,
    discount: agents.Discount,
    *,
    value_type: Callable[[agents.Discount, int], agents.Value] = agents.DiscountedIterativeValue,
) -> Lines:
    """The discounted iterative value of `policy` in `S` after `history`, truncated at cycle `m`, is
    at most Σ w^k_ν/g_ν(m).

    Near miss: `value_type` replaces the discounted iterative value.
    """
    members = zip(S.updated_weights(history), S.slowdowns, strict=True)
    bound = sum(w / rational(g(m)) for w, g in members)
    yield le(value_type(discount, m).of(S, policy, history), bound, "V_S ≤ Σ w^k_ν/g_ν(m)")


@claim(
    "speed-priors.eq-7.1",
    "The recursive value",
    statement="W counts each reward in its own cycle, even if the environment terminates later. "
    "So it is at least the value V of section 2.4, and equals V in a measure.",
    formula=r"W^{\pi\mu}_{1m} = \sum_{t=1}^{m} \sum_{e_{1:t}} r_t \, \mu(e_{1:t} \| a_{1:t}) "
    r"\ge V^{\pi\mu}_{1m}",
    by=[
        mixture_routes.make_solver_route(
            "any binary environment up to cycle {m}; "
            "the actions are labelled so that the policy takes action 0",
            (2, 4, 5),
            lambda m: {"nu": agent_routes.make_symbolic_environment(m), "policy": agents.Always(0)},
        ),
        agent_routes.make_generate_route(
            "environments, rewards and policies",
            vary_rewards=True,
            nu=strategies.environments,
            policy=strategies.policies,
            m=agent_routes.generate_cycles,
        ),
        mixture_routes.make_generate_route(mixture_name="nu").examples(20),
    ],
    near_miss=NearMiss("the two values are always equal", relation=eq, m=2),
)
def total_value_bounds_iterative_value(
    nu: agents.Environment, policy: agents.Policy, m: int, *, relation: checking.Relation = ge
) -> Lines:
    """The total value W of `policy` in `nu` up to cycle `m` equals Σ_t Σ r_t·μ, and is at least the
    iterative value V. They are equal if no mass is lost under the policy.

    Near miss: `relation` replaces the ≥ in W ≥ V.
    """
    W = agents.TotalValue(m).weighted(nu, policy)
    V = agents.IterativeValue(m).weighted(nu, policy)
    histories = [history for history in agents.possible_histories(nu, m, policy) if history]
    expected = sum(nu.mass(history) * history[-1][1].reward for history in histories)
    final_mass = sum(nu.mass(history) for history in histories if len(history) == m)
    yield eq(W, expected, "W = Σ_t Σ r_t·μ")
    yield relation(W, V, "W against V")
    yield when(final_mass == 1, eq(W, V, "W = V"))


attach_proof(
    discounted_value_is_bounded,
    state_slowed_weights_bound_discounted_value,
    NearMiss("the recursive value vanishes in the same way", kind=search.RECURSIVE),
)
attach_proof(
    total_value_bounds_iterative_value,
    state_total_value_is_at_least_iterative_value,
    NearMiss("the two values are always equal", relation=eq),
)
