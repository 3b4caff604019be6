"""Section 4: Legg-Hutter intelligence."""

from dataclasses import replace
from functools import partial

from hypothesis import strategies as st

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, gt, le, lt, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents.buddies import (
    state_score_is_near_zero_or_one,
    state_score_is_strictly_between_zero_and_one,
)
from speedcheck.claims.proofs.agents.regret import state_intelligence_is_scaled_mixture_value
from speedcheck.claims.proofs.agents.values import state_agreeing_policies_have_close_values
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import Q, agents
from speedcheck.model.agents.policies import format_observation_key


@claim(
    "bad-priors.def-10",
    "Legg-Hutter intelligence",
    statement="A policy's intelligence is the sum of its values in all environments, weighted by "
    "the prior. That equals its value in the mixture, if the empty history counts as having mass "
    "1. The model gives it the mass Σ w, which appears as a factor.",
    formula=r"\Upsilon_\xi(\pi) = \sum_\nu w_\nu V^\pi_\nu(\epsilon) = \xi(\epsilon) "
    r"V^\pi_\xi(\epsilon)",
    omits="infinite classes and infinite lifetimes",
    by=[
        support.make_table_route(
            "mixtures, rewards, policies and discounts",
            vary_rewards=True,
            xi=strategies.mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
        ),
        sparse.make_sparse_route(
            "mixtures of {members} sparse environments, policies and discounts",
            lifetimes=(2, 3, 4),
            xi=sparse.generate_mixtures,
            policy=sparse.generate_policies,
            discount=sparse.generate_discounts,
        ),
    ],
    near_miss=NearMiss("the factor Σ w can be omitted", omit_total_weight=True),
)
def intelligence_is_weighted_value(
    xi: agents.BayesMixture,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    omit_total_weight: bool = False,
) -> Lines:
    """In the mixture `xi` of a finite class, the model's intelligence of `policy` equals both
    Σ w_ν·V_ν and (Σ w_ν)·V_ξ.

    Near miss: `omit_total_weight` omits the factor Σ w_ν.
    """
    value = agents.RecursiveValue(discount)
    score = agents.intelligence(xi, policy, discount)
    member_values = [value.of(nu, policy) for nu in xi.environments]
    yield working("the policy's value in each environment", member_values)
    terms = zip(xi.weights, member_values, strict=True)
    yield eq(score, sum(weight * member_value for weight, member_value in terms), "Υ = Σ w·V_ν")
    if omit_total_weight:
        yield eq(score, value.of(xi, policy), "Σ w·V_ν = V_ξ")
    else:
        yield eq(score, sum(xi.weights) * value.of(xi, policy), "Σ w·V_ν = (Σ w)·V_ξ")


def _generate_heaven_hell_mixtures(
    lifetime: int, *_: object
) -> st.SearchStrategy[agents.BayesMixture]:
    """Generate mixtures of heaven, hell and a table environment of `lifetime` cycles. The other
    fields of the `CaseShape` are ignored.
    """
    members = strategies.environments(lifetime).map(lambda nu: [agents.heaven, agents.hell, nu])
    return st.builds(agents.BayesMixture, members, strategies.weights(3))


_HEAVEN_HELL_ROUTES = [
    support.make_table_route(
        "mixtures with heaven and hell, policies and discounts",
        xi=_generate_heaven_hell_mixtures,
        policy=strategies.policies,
        discount=routes.generate_discounts,
    ),
    support.make_policy_route(
        "in 2 mixtures",
        xi=[
            agents.BayesMixture([agents.heaven, agents.hell, nu])
            for nu in (agents.echo, agents.coin)
        ],
    ),
]


@claim(
    "bad-priors.eq-5",
    "No policy scores 0 or 1",
    statement="Heaven and hell are in the class, so every intelligence lies strictly between 0 "
    "and 1.",
    formula=r"0 < \underline\Upsilon_\xi \le \Upsilon_\xi(\pi) \le \overline\Upsilon_\xi < 1",
    omits="infinite classes and infinite lifetimes",
    by=_HEAVEN_HELL_ROUTES,
    near_miss=[
        NearMiss("the class need not contain hell", xi=agents.BayesMixture([agents.heaven])),
        NearMiss("every score exceeds heaven's weight", relation=gt),
    ],
)
def scores_are_in_open_interval(
    xi: agents.BayesMixture,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    relation: checking.Relation = ge,
) -> Lines:
    """If `xi` contains heaven and hell, the intelligence Υ(π) of `policy` satisfies
    0 < w_heaven ≤ min Υ ≤ Υ(π) ≤ max Υ ≤ Σ w − w_hell < 1.

    Near miss: `relation` replaces the ≥ in min Υ ≥ w_heaven.
    """
    members = list(zip(xi.weights, xi.environments, strict=True))
    heaven_weight = sum(w for w, nu in members if nu == agents.heaven)
    non_hell_weight = sum(w for w, nu in members if nu != agents.hell)
    min_score = support.compute_cached_intelligence(xi, agents.WORST, discount)
    max_score = support.compute_cached_intelligence(xi, agents.BEST, discount)
    score = agents.intelligence(xi, policy, discount)
    yield gt(min_score, 0, "min Υ > 0")
    yield relation(min_score, heaven_weight, "min Υ compared with w_heaven")
    yield le(min_score, score, "min Υ ≤ Υ(π)")
    yield le(score, max_score, "Υ(π) ≤ max Υ")
    yield le(max_score, non_hell_weight, "max Υ ≤ Σ w − w_hell")
    yield lt(max_score, 1, "max Υ < 1")


_TERMINATING_ENVIRONMENT = agents.TableEnvironment({"1:0": "1/2", "1:1": "1/2"})


@scores_are_in_open_interval.also(
    by=support.make_table_route(
        "measures and discounts",
        nu=partial(strategies.environments, measure=True),
        discount=routes.generate_discounts,
    ),
    near_miss=NearMiss("the environment may terminate", nu=_TERMINATING_ENVIRONMENT),
)
def inversion_swaps_best_and_worst(nu: agents.TableEnvironment, discount: agents.Finite) -> Lines:
    """In a measure `nu`, the worst first actions are the best ones after each reward r is replaced
    by 1 − r.
    """
    alphabet = tuple(agents.Percept(observation, 1 - reward) for observation, reward in nu.alphabet)
    inverted_environment = replace(nu, alphabet=alphabet)
    value = agents.RecursiveValue(discount)
    yield working("each action's minimum value", value.action_values(nu, then=agents.WORST))
    yield working(
        "each action's maximum value, with 1 − r", value.action_values(inverted_environment)
    )
    worst_actions = value.optimal_actions(nu, aim=agents.WORST)
    best_actions = value.optimal_actions(inverted_environment)
    yield eq(worst_actions, best_actions, "the worst actions = the best actions for 1 − r")


scores_are_in_open_interval.erratum(
    "loose",
    "Inverting rewards swaps best and worst only if the environment cannot terminate",
    printed="A remark before equation 5 says that replacing r by 1 − r always turns a reward "
    "minimiser into a reward maximiser.",
    repair="A terminated environment pays 0 before and after the inversion, so the remark needs a "
    "measure. Equation 5 is unaffected.",
    by=checking.Examples(
        "action 0 terminates the environment, and action 1 tosses a coin",
        nu=[_TERMINATING_ENVIRONMENT],
        discount=[agents.lifetime(1)],
    ),
)(inversion_swaps_best_and_worst)


@claim(
    "bad-priors.thm-11",
    "Computable policies are dense",
    statement="The scores of computable policies are dense among the scores of all policies.",
    formula=r"|\Upsilon_\xi(\tilde\pi) - \Upsilon_\xi(\pi)| \le \Gamma_{k+1} / \Gamma_1",
    shadow=True,
    omits="computability and infinite lifetimes",
    by=[
        support.make_table_route(
            "mixtures, policies, discounts and k",
            xi=strategies.mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            k=routes.generate_cycles,
        ),
        support.make_policy_route("each k and 2 mixtures", vary_k=True, xi=support.CACHED_MIXTURES),
    ],
    near_miss=NearMiss("the bound may be Γ_k+2 / Γ_1", extra_cycles=1),
)
def table_policy_approximates_score(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    k: int,
    *,
    extra_cycles: int = 0,
) -> Lines:
    """A table of the first `k` cycles of `policy`, followed by a constant action, has an
    intelligence in `xi` within Γ_k+1 / Γ_1 of that of `policy`.

    Near miss: `extra_cycles` is added to k in the bound.
    """
    histories = agents.possible_histories(xi, k - 1, policy)
    table_policy = agents.TablePolicy({format_observation_key(h): policy(h) for h in histories})
    table_score = support.compute_cached_intelligence(xi, table_policy, discount)
    policy_score = support.compute_cached_intelligence(xi, policy, discount)
    bound = support.compute_tail_fraction(discount, k + extra_cycles)
    yield le(abs(table_score - policy_score), bound, "|Υ(table) − Υ(π)| ≤ Γ_k+1 / Γ_1")


@table_policy_approximates_score.erratum(
    "loose",
    "The remark on extreme scores omits finite lifetimes",
    printed="A remark before the theorem says that under no universal mixture does a computable "
    "policy have the minimum or the maximum score.",
    repair="Exclude finite lifetimes. With one, Theorem 6 gives every policy the maximum score, as "
    "the paper's Section 6.3 notes. Theorem 11 is unaffected.",
    by=checking.Examples(
        "the indifference prior",
        xi=support.FULL_SUPPORT_MIXTURES[:1],
        discount=[agents.lifetime(2)],
    ),
)
def constant_policy_is_suboptimal(xi: agents.Environment, discount: agents.Finite) -> Lines:
    """Under the indifference prior of `xi`, the policy that always takes action 0 has less than the
    maximum intelligence.
    """
    prior = agents.indifference(xi, discount.lifetime)
    min_score, max_score = agents.intelligence_range(prior, discount)
    yield working("the minimum and maximum scores", (min_score, max_score))
    yield lt(agents.intelligence(prior, agents.Always(0), discount), max_score, "Υ(π) < max Υ")


@claim(
    "bad-priors.rem-12",
    "Scores can have gaps",
    statement="If an environment of weight 0.999 sends the agent to heaven or hell by its first "
    "action, then no policy scores in [0.001, 0.999].",
    formula=r"\Upsilon_{\xi'}(\pi) \notin [0.001, 0.999]",
    omits="infinite classes and infinite lifetimes",
    by=_HEAVEN_HELL_ROUTES,
    near_miss=[
        NearMiss("ξ may be heaven alone", xi=agents.heaven),
        NearMiss("no policy scores in [0.0005, 0.9995]", margin=Q(1, 2000)),
    ],
)
def scores_have_gap(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    margin: Q = Q(1, 1000),
) -> Lines:
    """Let `xi` contain heaven and hell, and let ν lead to heaven if the first action is 1, and
    otherwise to hell. Under the prior 0.999·ν + 0.001·`xi`, `policy` has an intelligence above
    0.999 if its first action is 1, and otherwise below 0.001.

    Near miss: in the two bounds, `margin` replaces 0.001, and 1 − `margin` replaces 0.999.
    """
    score = agents.intelligence(agents.gated(xi, favoured=[1]), policy, discount)
    if policy(()) == 1:
        yield gt(score, 1 - margin, f"Υ > {1 - margin}")
    else:
        yield lt(score, margin, f"Υ < {margin}")


attach_proof(
    intelligence_is_weighted_value,
    state_intelligence_is_scaled_mixture_value,
    NearMiss("the sum of the weights does not matter", has_weight_factor=False),
)
attach_proof(
    scores_are_in_open_interval,
    state_score_is_strictly_between_zero_and_one,
    NearMiss("every score exceeds heaven's weight", relation=gt),
)
attach_proof(
    table_policy_approximates_score,
    state_agreeing_policies_have_close_values,
    NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
)
attach_proof(
    scores_have_gap,
    state_score_is_near_zero_or_one,
    NearMiss("no policy scores in [0.0005, 0.9995]", margin=Q(1, 2000)),
)
