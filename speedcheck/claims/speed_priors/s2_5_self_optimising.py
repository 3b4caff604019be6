"""Section 2.5, continued: asymptotic optimality, self-optimising policies and the Bayes agent."""

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, lt
from speedcheck.claims.proofs.agents.regret import state_weighted_sum_bounds_bayes_regret
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.counterexamples import absorbing_state
from speedcheck.claims.speed_priors.support import mixture_routes, regret
from speedcheck.model import Q, agents


def _agent_has_no_regret(
    S: agents.BayesMixture, m: int, agent: agents.Policy, **_: object
) -> Lines:
    """Yield the near miss that `agent` has no regret up to cycle `m` in any member of `S`."""
    for nu in S.environments:
        yield eq(agents.IterativeValue(m).regret(nu, agent), 0, "Δ_ν(agent) = 0")


bayes_agent_is_self_optimising = claim(
    "speed-priors.def-2.17",
    "The Bayes agent is self-optimising if any policy is",
    statement="A policy is self-optimising in a class if its average regret tends to 0 in each "
    "member. If some policy is, then so is the Bayes agent. With a discount, that policy's regret "
    "has to tend to 0 on the Bayes agent's histories. Equations 2.2 and 2.3 require the same limit "
    "of the discounted regret, and of its mean, in every environment.",
    formula=r"w_\mu \, \Delta_\mu(\pi^\xi) \le \sum_\nu w_\nu \, \Delta_\nu(\pi)",
    aliases=["speed-priors.eq-2.2", "speed-priors.eq-2.3"],
    shadow=True,
    omits="every limit, infinite classes, and the bound for discounted values",
    by=[
        mixture_routes.make_generate_route(with_agent=True, with_slowdowns=False),
        mixture_routes.make_enumerate_route(with_slowdowns=False),
    ],
    near_miss=[
        NearMiss("the Bayes agent has no regret in any member", _agent_has_no_regret),
        NearMiss(
            "the bound holds with u_ν = 1, whatever the prior weights",
            get_weights=lambda xi, m: [1] * len(xi.weights),
        ).only(checking.Enumerate),
    ],
)(regret.regret_is_bounded)

bayes_agent_is_self_optimising.also(
    by=absorbing_state.EVERY_CYCLE_ROUTE, near_miss=absorbing_state.LONG_HORIZON_NEAR_MISS
)(absorbing_state.exploration_is_suboptimal)


def _make_policy_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with every `policy` for the number of cycles that `setting` allows."""
    cycle_count = setting.size(quick=2, standard=3, deep=3)
    scope = f"every policy of {cycle_count} cycles, with a lookahead of 2 cycles"
    policies = agents.all_policies(cycle_count)
    return checking.Enumerate(scope, policy=policies, cycle_count=[cycle_count])


@bayes_agent_is_self_optimising.also(
    by=_make_policy_route,
    near_miss=NearMiss("it is sufficient to oppose the policy's first action", is_adaptive=False),
)
def diagonal_environment_has_maximal_regret(
    policy: agents.Policy, cycle_count: int, *, is_adaptive: bool = True
) -> Lines:
    """No computable deterministic policy satisfies equation 2.2 or 2.3. In the environment that
    rewards only the action that the policy does not take, its discounted regret is 1 in each cycle,
    and so is the mean of its regrets. So an agent that satisfies equation 2.3 is stochastic or
    incomputable.

    The check runs `cycle_count` cycles, with γ = 1/2 and a lookahead of 2 cycles.

    Near miss: if `is_adaptive` is false, the environment always opposes the policy's first action.
    """

    def get_distribution(history: agents.History, action: agents.Action) -> dict[agents.Percept, Q]:
        opposed_action = policy(history if is_adaptive else ())
        return {agents.LOSS if action == opposed_action else agents.WIN: Q(1)}

    mu = agents.Responding((0, 1), get_distribution)
    value = agents.RecursiveValue(agents.Geometric(Q(1, 2)), agents.Ahead(2))
    history = agents.interact(mu, policy, cycle_count, seed=0).history
    regrets = [value.regret(mu, policy, history[:t]) for t in range(cycle_count)]
    yield eq(regrets[-1], 1, "equation 2.2: the regret in the last cycle = 1")
    yield eq(sum(regrets) / cycle_count, 1, "equation 2.3: the mean regret = 1")


bayes_agent_is_self_optimising.erratum(
    "false",
    "A self-optimising policy does not make the discounted Bayes agent self-optimising",
    printed="With a discount, the Bayes agent is self-optimising in a class whenever any policy "
    "is. Definition 2.17 evaluates each policy on its own history.",
    repair="Require the other policy's regret to tend to 0 on the Bayes agent's histories, or on "
    "all histories. The statement for finite lifetimes is not affected. This erratum is about the "
    "thesis's sentence, and not about Hutter's Theorem 5.34, which that sentence cites.",
    by=checking.Examples("a class with an absorbing state", cycle_count=[4]),
    major=True,
)(absorbing_state.bayes_agent_regret_decreases)


attach_proof(
    bayes_agent_is_self_optimising,
    state_weighted_sum_bounds_bayes_regret,
    NearMiss("the bound is strict", relation=lt),
)
