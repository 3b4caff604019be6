"""Section 4: the choice of prior determines which policies have high or low intelligence."""

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, ge, le, lt
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents.buddies import state_rigged_prior_gives_policy_low_score
from speedcheck.claims.proofs.agents.emulation import (
    state_emulated_policy_scores_near_maximum,
    state_optimal_agent_scores_near_minimum,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.model import Q, agents
from speedcheck.model.exact import HALF, ONE


def _make_weak_stupefying_prior(
    xi: agents.Environment, discount: agents.Finite, k: int
) -> agents.Environment:
    """Return `stupefying(xi, discount, k)` with the faulty threshold ε′ = 1."""
    worst_policy = agents.Agent(xi, agents.RecursiveValue(discount), min, aim=agents.WORST)
    return agents.dogmatic(xi, worst_policy, 1)


def _make_weak_emulating_prior(
    xi: agents.Environment, policy: agents.Policy, discount: agents.Finite, k: int
) -> agents.Environment:
    """Return `emulating(xi, policy, discount, k)` with the faulty threshold ε′ = 1."""
    return agents.dogmatic(xi, policy, 1)


@claim(
    "bad-priors.cor-13",
    "Some AIXIs are stupid",
    statement="For any universal mixture ξ and ε > 0, some universal mixture has an optimal policy "
    "whose ξ-intelligence is within ε of the minimum.",
    formula=r"\Upsilon_\xi(\pi^*_{\xi'}) \le \underline\Upsilon_\xi + \Gamma_{k+1} / \Gamma_1",
    aliases=["bad-priors.table-2"],
    omits=support.FINITE_MODEL_OMISSIONS,
    by=[
        support.make_table_route(
            "mixtures of full support, discounts and k",
            xi=support.generate_full_support_mixtures,
            discount=routes.generate_discounts,
            k=routes.generate_cycles,
        ),
        lambda setting: checking.Enumerate(
            f"every optimal policy for 2 mixtures, lifetimes up to {setting.size(2, 3, 3)} and "
            "each k",
            [
                {"discount": agents.lifetime(m), "k": k}
                for m in range(1, setting.size(2, 3, 3) + 1)
                for k in range(1, m + 1)
            ],
            xi=support.FULL_SUPPORT_MIXTURES,
        ),
    ],
    near_miss=NearMiss("the threshold ε′ may be 1", make_prior=_make_weak_stupefying_prior),
)
def optimal_policies_score_near_minimum(
    xi: agents.Environment,
    discount: agents.Finite,
    k: int,
    *,
    make_prior: support.PriorFactory = agents.stupefying,
) -> Lines:
    """Under the prior that emulates for `k` cycles a worst policy of a mixture `xi` of full
    support, every optimal policy has a ξ-intelligence within Γ_k+1 / Γ_1 of the minimum.

    Near miss: `make_prior` builds another prior.
    """
    xi = support.CachedEnvironment(xi)
    optimal_policies = support.list_optimal_policies(make_prior(xi, discount, k), discount)
    max_score = max(agents.intelligence(xi, policy, discount) for policy in optimal_policies)
    min_score = agents.intelligence(xi, agents.WORST, discount)
    bound = min_score + support.compute_tail_fraction(discount, k)
    yield le(max_score, bound, "Υ(π*) ≤ min Υ + Γ_k+1 / Γ_1")


@claim(
    "bad-priors.cor-14",
    "AIXI is stupid by some measure",
    statement="For any ξ-optimal policy and ε > 0, some universal mixture scores it at most ε, "
    "and scores another policy at least 1 − ε.",
    formula=r"\Upsilon_{\xi'}(\pi^*_\xi) \le \varepsilon, \quad \overline\Upsilon_{\xi'} \ge 1 - "
    r"\varepsilon",
    aliases=["bad-priors.table-2"],
    omits="that the new mixture is universal and lower semicomputable, and infinite lifetimes",
    by=[
        support.make_solver_route(
            f"any ε and ξ, and {support.RELABELLED_POLICY}",
            (2, 3, 3),
            lambda m: {
                "xi": routes.make_symbolic_environment(m),
                "policy": agents.Always(0),
                "discount": agents.lifetime(m),
                "epsilon": routes.make_symbolic_probability(),
            },
        ),
        support.make_table_route(
            "mixtures with 2 or 3 actions, rewards, policies, discounts and ε",
            max_actions=3,
            vary_rewards=True,
            xi=strategies.mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            epsilon=strategies.chances(positive=True),
        ),
    ],
    near_miss=NearMiss("the policy scores at most ε/2", bound_factor=HALF),
)
def rigged_prior_gives_low_score(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    epsilon: Q,
    *,
    bound_factor: Q = ONE,
) -> Lines:
    """Let ν lead to hell after the first action of π = `policy`, and to heaven after any other.
    Under the prior (1 − ε)·ν + ε·`xi`, the intelligence Υ has Υ(π) ≤ ε and max Υ ≥ 1 − ε, for two
    or more actions and 0 < ε = `epsilon` ≤ 1.

    Near miss: `bound_factor` multiplies ε in Υ(π) ≤ ε.
    """
    prior = agents.rigged_against(xi, policy, epsilon)
    yield le(agents.intelligence(prior, policy, discount), bound_factor * epsilon, "Υ(π) ≤ ε")
    yield ge(agents.intelligence(prior, agents.BEST, discount), 1 - epsilon, "max Υ ≥ 1 − ε")


@claim(
    "bad-priors.cor-15",
    "Any computable policy can be smart",
    statement="For any computable policy and ε > 0, some universal mixture scores it within ε of "
    "the maximum.",
    formula=r"V^*_{\xi'}(\epsilon) - V^\pi_{\xi'}(\epsilon) \le \Gamma_{k+1} / \Gamma_1",
    omits=support.FINITE_MODEL_OMISSIONS,
    by=[
        support.make_table_route(
            "mixtures of full support, rewards, policies, discounts and k",
            vary_rewards=True,
            xi=support.generate_full_support_mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            k=routes.generate_cycles,
        ),
        support.make_policy_route(
            "each k and one mixture", vary_k=True, xi=support.CACHED_MIXTURES[:1]
        ),
    ],
    near_miss=NearMiss("the threshold ε′ may be 1", make_prior=_make_weak_emulating_prior),
)
def emulated_policy_scores_near_maximum(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    k: int,
    *,
    make_prior: support.PriorFactory = agents.emulating,
) -> Lines:
    """Under the prior ξ′ that is built from a mixture `xi` of full support to emulate `policy` for
    `k` cycles, the regret of `policy` is at most Γ_k+1 / Γ_1. Its deficit in intelligence is that
    regret times ξ′(ε) ≤ 1.

    Near miss: `make_prior` builds another prior.
    """
    prior = make_prior(xi, policy, discount, k)
    max_score = support.compute_cached_intelligence(prior, agents.BEST, discount)
    score = support.compute_cached_intelligence(prior, policy, discount)
    regret = (max_score - score) / prior.mass(())
    yield le(regret, support.compute_tail_fraction(discount, k), "V* − V^π ≤ Γ_k+1 / Γ_1")


attach_proof(
    optimal_policies_score_near_minimum,
    state_optimal_agent_scores_near_minimum,
    NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
)
attach_proof(
    rigged_prior_gives_low_score,
    state_rigged_prior_gives_policy_low_score,
    NearMiss("the policy always scores less than ε", relation=lt),
)
attach_proof(
    emulated_policy_scores_near_maximum,
    state_emulated_policy_scores_near_maximum,
    NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
)
