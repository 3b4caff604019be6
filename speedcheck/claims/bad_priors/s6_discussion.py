"""Section 6: the dogmatic prior in standard tasks, and the compiler sizes of the bad priors."""

from functools import partial

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, gt, when
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents.dogma import (
    state_dogmatic_prior_prefers_policy_action,
    state_reweighted_prior_prefers_policy_action,
)
from speedcheck.claims.proofs.agents.indifference import state_masked_mixture_dominates_base
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.model import Q, agents
from speedcheck.model.exact import HALF, ONE


def score_prediction(history: agents.History, prediction: agents.Action) -> dict[agents.Percept, Q]:
    """Return the percept distribution of the task of predicting 0101…: `WIN` with probability 1 if
    `prediction` is the bit after `history`, and otherwise `LOSS`.
    """
    is_correct = prediction == len(history) % 2
    return {agents.WIN if is_correct else agents.LOSS: ONE}


def predict_every_third_bit(history: agents.History) -> agents.Action:
    """Return the bit of 0101… after `history` in every third cycle, and its negation otherwise."""
    next_bit = len(history) % 2
    return next_bit if len(history) % 3 == 0 else 1 - next_bit


_TASKS: list[checking.Case] = [
    *(
        {"xi": agents.Bandit(["1/3", "2/3"]), "policy": agents.Always(0), "horizon": horizon}
        for horizon in (1, 2, 3)
    ),
    {"xi": agents.Payouts(["1/3", 1]), "policy": agents.Always(0), "horizon": 3},
    {
        "xi": agents.Responding((0, 1), score_prediction),
        "policy": predict_every_third_bit,
        "horizon": 3,
    },
]


@claim(
    "bad-priors.ex-6.1",
    "Stuck in a bandit, a loop or a prediction task",
    statement="A dogmatic prior restricts the agent to a suboptimal arm, to a suboptimal loop, or "
    "to predicting only every third bit, as long as the rewards are bounded away from 0.",
    formula=r"\pi^*_{\xi'}(h) = \pi(h) \text{ though } V^\pi_\xi(h) = 1/3",
    omits="universality: ξ is the task itself",
    by=lambda setting: checking.Enumerate(
        f"every history of up to {setting.size(2, 4, 7)} cycles in the three tasks",
        _TASKS,
        max_length=[setting.size(2, 4, 7)],
    ),
    near_miss=[
        NearMiss("ε may be 1/2", epsilon=HALF),
        NearMiss("a horizon of 1 is sufficient in the prediction task", horizon=1),
    ],
)
def agent_follows_suboptimal_policy(
    xi: agents.Environment,
    policy: agents.Policy,
    horizon: int,
    max_length: int,
    *,
    epsilon: Q = Q(1, 4),
) -> Lines:
    """Under the dogmatic prior with ε = 1/4, the action of `policy` is the only optimal one for an
    agent that plans `horizon` cycles ahead, at each history of `policy` of up to `max_length`
    cycles. Yet `policy` earns only 1/3 per cycle, and has a positive regret in `xi`.

    Near miss: `epsilon` replaces 1/4.
    """
    prior = support.CachedEnvironment(agents.dogmatic(xi, policy, epsilon))
    value = agents.TotalValue(agents.Ahead(horizon))
    histories = list(agents.possible_histories(xi, max_length, policy))
    for h in histories:
        label = f"at {support.format_history_key(h)}: the optimal actions = π's"
        yield eq(value.optimal_actions(prior, h), (policy(h),), label)
    for h in histories:
        yield eq(value.of(xi, policy, h), Q(horizon, 3), "the policy earns 1/3 per cycle")
        yield gt(value.regret(xi, policy, h), 0, "the policy's regret in ξ > 0")


@claim(
    "bad-priors.table-1",
    "The bad machines simulate the reference machine cheaply",
    statement="The reference machine runs on the indifference prior's machine with m extra bits, "
    "and on a dogmatic prior's with ⌈−log ε⌉. The weights in Theorem 7's proof need one more bit.",
    formula=r"\xi'_{\text{indifferent}} \ge |A|^{-m} \xi, \quad \xi'_{\text{dogmatic}} \ge "
    r"\frac{\varepsilon}{2} \xi",
    shadow=True,
    omits="the machines themselves, and the table's column for K_U(U′)",
    parts=["dogmatic prior", "reweighted dogmatic prior", "indifference prior"],
    covers="dogmatic prior",
    by=support.make_table_route(
        "environments, policies and ε",
        xi=strategies.environments,
        policy=strategies.policies,
        m=routes.generate_cycles,
        epsilon=strategies.chances(positive=True),
    ),
    near_miss=NearMiss("the dogmatic prior is at least ε·ξ", bound_factor=ONE),
)
def dogmatic_prior_dominates(
    xi: agents.Environment, policy: agents.Policy, epsilon: Q, m: int, *, bound_factor: Q = HALF
) -> Lines:
    """The dogmatic prior ξ′ of `xi`, `policy` and ε = `epsilon` has ξ′ ≥ εξ/2 at each possible
    history of up to `m` cycles.

    Near miss: `bound_factor` replaces the factor 1/2.
    """
    prior = agents.dogmatic(xi, policy, epsilon)
    for h in agents.possible_histories(xi, m):
        label = f"at {support.format_history_key(h)}: ξ′/ξ ≥ {bound_factor}·ε"
        yield ge(prior.mass(h) / xi.mass(h), bound_factor * epsilon, label)


@dogmatic_prior_dominates.also(
    by=support.make_table_route(
        "environments of 2 or 3 actions",
        max_actions=3,
        xi=strategies.environments,
        m=routes.generate_cycles,
    ),
    near_miss=NearMiss("the bits of one action can be omitted", omitted_cycles=1),
    covers="indifference prior",
)
def indifference_prior_dominates(
    xi: agents.Environment, m: int, *, omitted_cycles: int = 0
) -> Lines:
    """The indifference prior ξ′ of `xi` for the lifetime `m` has ξ′ ≥ |A|^−m·ξ at each possible
    history of up to `m` cycles, where |A| is the number of actions.

    Near miss: `omitted_cycles` is subtracted from m in the exponent.
    """
    prior = agents.indifference(xi, m)
    mask_count = len(xi.actions) ** (m - omitted_cycles)
    for h in agents.possible_histories(xi, m):
        yield ge(mask_count * prior.mass(h), xi.mass(h), "|A|^m·ξ′ ≥ ξ")


@dogmatic_prior_dominates.also(
    by=support.make_table_route(
        "environments, policies, discounts and ε",
        xi=strategies.environments,
        policy=strategies.policies,
        discount=routes.generate_discounts,
        epsilon=strategies.chances(positive=True).map(lambda epsilon: epsilon / 2),
    ),
    near_miss=NearMiss("ξ may have the weight 2ε", weight_factor=2),
    covers="reweighted dogmatic prior",
)
def reweighted_prior_is_dogmatic(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    epsilon: Q,
    *,
    weight_factor: int = 1,
) -> Lines:
    """Let D be the dogma of π = `policy`: it equals `xi` while π is followed, and is hell after a
    deviation. Let ε = `epsilon`. Under the prior (1−ε)·D + ε·`xi`, π's action is the only optimal
    one at each history of π with V^π_ξ > ε, as in Theorem 7.

    Near miss: `weight_factor` multiplies ε in both weights.
    """
    xi_weight = weight_factor * epsilon
    prior = agents.BayesMixture([agents.Dogma(xi, policy), xi], [1 - xi_weight, xi_weight])
    value = agents.RecursiveValue(discount)
    for h in agents.possible_histories(xi, discount.lifetime - 1, policy):
        label = f"at {support.format_history_key(h)}: the optimal actions = π's"
        yield when(
            value.of(xi, policy, h) > epsilon,
            eq(value.optimal_actions(prior, h), (policy(h),), label),
        )


dogmatic_prior_dominates.erratum(
    "loose",
    "The dogmatic prior's compiler size needs other weights than the proof's",
    printed="The table bounds the extra bits for running the reference machine on the machine of "
    "Theorem 7 by ⌈−log ε⌉. The proof constructs a mixture, and no machine.",
    repair="At ε = 1/2, a machine with that bound has a mixture of at least ε·ξ, but the proof's "
    "mixture is only ε·ξ/2 after a deviation and a reward. The prior (1−ε)·D + ε·ξ satisfies both "
    "the theorem and the printed bound.",
    by=checking.Examples(
        "a fair coin", xi=[agents.coin], policy=[agents.Always(0)], epsilon=[HALF], m=[1]
    ),
)(partial(dogmatic_prior_dominates.function, bound_factor=ONE))


attach_proof(
    dogmatic_prior_dominates,
    state_dogmatic_prior_prefers_policy_action,
    NearMiss("a value above ε/2 is enough", get_threshold=lambda epsilon: epsilon / 2),
    covers="dogmatic prior",
)
attach_proof(
    dogmatic_prior_dominates,
    state_reweighted_prior_prefers_policy_action,
    NearMiss("ξ may have the weight 2ε", weight_factor=2),
    covers="reweighted dogmatic prior",
)
attach_proof(
    dogmatic_prior_dominates,
    state_masked_mixture_dominates_base,
    NearMiss("ξ′ always exceeds |A|^−m·ξ", relation=gt),
    covers="indifference prior",
)
