"""Section 5: Pareto optimality."""

from functools import partial
from itertools import combinations, product

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, holds, negation, when, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents import conformance
from speedcheck.claims.proofs.agents.buddies import state_dominating_rival_has_same_value
from speedcheck.claims.proofs.agents.regret import state_bayes_agent_is_pareto_optimal
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.model import Q, agents
from speedcheck.model.exact import ZERO


def _make_class_route(setting: checking.Setting) -> checking.Enumerate:
    """Return the route over classes of four fixed environments, whose maximum number of members
    depends on the depth of `setting`.
    """
    max_member_count = setting.size(1, 2, 4)
    environments = [agents.echo, agents.anti, agents.gate, agents.coin]
    return checking.Enumerate(
        f"every pair of policies for 2 cycles, in each class of up to {max_member_count} "
        "of 4 environments",
        members=[
            members
            for member_count in range(1, max_member_count + 1)
            for members in combinations(environments, member_count)
        ],
        discount=[agents.lifetime(2)],
    )


def _sum_expected_rewards(
    nu: agents.Environment, policy: agents.Policy, discount: agents.Finite
) -> Q:
    """Return Γ_1·V of `policy` in `nu` as a sum over histories, without the model's search."""
    histories = agents.possible_histories(nu, discount.lifetime, policy)
    total = ZERO
    for history in filter(None, histories):
        _, last_percept = history[-1]
        total += nu.mass(history) * discount.weight(len(history)) * last_percept.reward
    return total


@claim(
    "bad-priors.def-16",
    "Pareto optimality",
    statement="A policy is Pareto optimal in a class if no other policy has at least its value in "
    "every member and a greater value in one.",
    formula=r"\neg\exists \tilde\pi\, (\forall \nu\; V^{\tilde\pi}_\nu \ge V^\pi_\nu \wedge "
    r"\exists \rho\; V^{\tilde\pi}_\rho > V^\pi_\rho)",
    omits="infinite classes and infinite lifetimes",
    by=_make_class_route,
    near_miss=[
        NearMiss("no value needs to be greater", min_improvements=0),
        NearMiss("the value must be greater in two members", min_improvements=2),
    ],
)
def dominance_matches_definition(
    members: tuple[agents.Environment, ...], discount: agents.Finite, *, min_improvements: int = 1
) -> Lines:
    """In the model, a rival dominates a policy exactly if the rival's value, summed directly over
    histories, is at least the policy's in each of `members` and greater in one. That relation is a
    strict partial order, so some policy is Pareto optimal.

    Near miss: the value must be greater in `min_improvements` members.
    """
    policies = list(agents.all_policies(discount.lifetime))
    values = {
        policy: [_sum_expected_rewards(nu, policy, discount) for nu in members]
        for policy in policies
    }
    dominance_pairs = set()
    for rival, policy in product(policies, repeat=2):
        differences = [
            rival_value - value
            for rival_value, value in zip(values[rival], values[policy], strict=True)
        ]
        improvement_count = len([difference for difference in differences if difference > 0])
        expected = min(differences) >= 0 and improvement_count >= min_improvements
        actual = agents.dominates(rival, policy, members, discount)
        yield eq(actual, expected, f"{rival} dominates {policy}: the model = the definition")
        if actual:
            dominance_pairs.add((rival, policy))
    yield holds(
        all(rival != policy for rival, policy in dominance_pairs), "dominance is irreflexive"
    )
    composed_pairs = {
        (first, last)
        for (first, middle), (other_middle, last) in product(dominance_pairs, repeat=2)
        if middle == other_middle
    }
    yield holds(composed_pairs <= dominance_pairs, "dominance is transitive")
    dominated_policies = {policy for _, policy in dominance_pairs}
    yield holds(len(dominated_policies) < len(policies), "some policy is Pareto optimal")


_ZERO_WEIGHT_NEAR_MISS = NearMiss("a weight may be 0", first_member_only=True)


@claim(
    "bad-priors.thm-17",
    "AIXI is Pareto optimal",
    statement="A policy that is optimal for a universal mixture is Pareto optimal in its class.",
    formula=r"V^\pi_\xi = V^*_\xi \implies \pi \text{ is Pareto optimal}",
    omits="infinite classes and infinite lifetimes",
    by=[
        support.make_solver_route(
            f"any two environments, any rival, and {support.RELABELLED_POLICY}",
            (2, 3, 3),
            lambda m: {
                "xi": routes.make_symbolic_mixture(m, [Q(1, 2), Q(1, 3)]),
                "policy": agents.Always(0),
                "rival": routes.make_symbolic_policy(m),
                "discount": agents.lifetime(m),
            },
        ),
        support.make_solver_route(
            f"any weights, two environments, any rival, and {support.RELABELLED_POLICY}",
            (1, 2, 2),
            lambda m: {
                "xi": routes.make_symbolic_mixture(m, routes.make_symbolic_weights(2)),
                "policy": agents.Always(0),
                "rival": routes.make_symbolic_policy(m),
                "discount": agents.lifetime(m),
            },
            rlimit=50_000_000,
        ),
    ],
    near_miss=_ZERO_WEIGHT_NEAR_MISS,
)
def optimal_policy_is_undominated(
    xi: agents.BayesMixture,
    policy: agents.Policy,
    rival: agents.Policy,
    discount: agents.Finite,
    *,
    first_member_only: bool = False,
) -> Lines:
    """If `policy` has the optimal value at the empty history of the mixture `xi`, whose weights are
    positive, then `rival` does not dominate it in the finite class of `xi`.

    Near miss: with `first_member_only`, `policy` is optimal in the first member instead.
    """
    prior = xi.environments[0] if first_member_only else xi
    value = agents.RecursiveValue(discount)
    is_optimal = value.weighted(prior, policy) >= value.weighted(prior, agents.BEST)
    is_dominated = agents.dominates(rival, policy, xi.environments, discount)
    yield when(is_optimal, holds(negation(is_dominated), "the rival does not dominate"))


@optimal_policy_is_undominated.also(
    by=support.make_table_route(
        "mixtures of up to 5 environments, rivals and discounts",
        xi=partial(strategies.mixtures, most=5),
        rival=strategies.policies,
        discount=routes.generate_discounts,
    ),
    near_miss=_ZERO_WEIGHT_NEAR_MISS,
)
def expectimax_policies_are_undominated(
    xi: agents.BayesMixture,
    rival: agents.Policy,
    discount: agents.Finite,
    *,
    first_member_only: bool = False,
) -> Lines:
    """In the class of `xi`, `rival` dominates no policy that expectimax returns for `xi`, however
    it breaks ties.

    Near miss: with `first_member_only`, expectimax plans for the first member instead.
    """
    prior = xi.environments[0] if first_member_only else xi
    for policy in support.list_optimal_policies(prior, discount):
        is_dominated = agents.dominates(rival, policy, xi.environments, discount)
        yield holds(not is_dominated, f"{policy} is undominated")


@claim(
    "bad-priors.thm-18",
    "Pareto optimality is trivial",
    statement="In a class that contains all lower semicomputable environments, every policy is "
    "Pareto optimal.",
    formula=r"\forall \nu\; V^{\tilde\pi}_\nu \ge V^\pi_\nu \implies \forall \nu\; "
    r"V^{\tilde\pi}_\nu = V^\pi_\nu",
    aliases=["bad-priors.eq-6", "bad-priors.table-2"],
    omits="that the buddy environments are computable, and infinite lifetimes",
    by=[
        support.make_solver_route(
            f"the buddies and any other environment, any rival, and {support.RELABELLED_POLICY}",
            (2, 4, 5),
            lambda m: {
                "policy": agents.Always(0),
                "rival": routes.make_symbolic_policy(m),
                "rho": routes.make_symbolic_environment(m),
                "discount": agents.lifetime(m),
            },
        ),
        checking.Enumerate(
            "every pair of policies for 2 cycles, with the buddies and each of 2 environments",
            rho=[agents.coin, agents.echo],
            policy=agents.all_policies(2),
            rival=agents.all_policies(2),
            discount=[agents.lifetime(2)],
        ),
    ],
    near_miss=[
        NearMiss("one buddy can be omitted", omitted_index=0, discount=agents.lifetime(2)).only(
            checking.Solve
        ),
        *(
            NearMiss(f"buddy {index + 1} of 6 can be omitted", omitted_index=index).only(
                checking.Enumerate
            )
            for index in range(6)
        ),
    ],
)
def every_policy_is_pareto_optimal(
    policy: agents.Policy,
    rival: agents.Policy,
    rho: agents.Environment,
    discount: agents.Finite,
    *,
    omitted_index: int | None = None,
) -> Lines:
    """For a finite lifetime, `rival` does not dominate `policy` in the class of `rho` and the
    buddies. So a rival that satisfies equation 6 has the same value as the policy in every member.

    Near miss: the class lacks the buddy at `omitted_index`.
    """
    buddies = agents.buddies(discount.lifetime)
    members = [rho, *(buddy for index, buddy in enumerate(buddies) if index != omitted_index)]
    is_dominated = agents.dominates(rival, policy, members, discount)
    yield holds(negation(is_dominated), "the rival does not dominate")


@every_policy_is_pareto_optimal.also(
    by=checking.Enumerate(
        "every buddy for 3 cycles",
        buddy=agents.buddies(3),
        discount=[agents.lifetime(3), agents.Finite([1, 0, 2])],
    ),
    near_miss=NearMiss("the difference is Γ_k", omit_normaliser=True),
)
def buddy_separates_values(
    buddy: agents.Buddy, discount: agents.Finite, *, omit_normaliser: bool = False
) -> Lines:
    """Let `buddy` output k − 1 fixed percepts, and then lead to heaven after its favoured action
    and otherwise to hell. Always taking the favoured action has a value that is greater by
    Γ_k / Γ_1 than always taking the other action.

    Near miss: with `omit_normaliser`, the difference is Γ_k.
    """
    k = len(buddy.script) + 1
    value = agents.RecursiveValue(discount)
    [unfavoured_action] = set(buddy.actions) - set(buddy.favoured)
    favoured_value = value.of(buddy, agents.Always(buddy.favoured[0]))
    unfavoured_value = value.of(buddy, agents.Always(unfavoured_action))
    yield working("k", k)
    yield working(
        "the values of the favoured and the other action", (favoured_value, unfavoured_value)
    )
    difference = favoured_value - unfavoured_value
    if omit_normaliser:
        yield eq(difference, discount.tail(k), "the difference = Γ_k")
    else:
        yield eq(difference, discount.tail(k) / discount.tail(1), "the difference = Γ_k / Γ_1")


every_policy_is_pareto_optimal.erratum(
    "loose",
    "The difference in the buddy environment omits the factor 1/Γ_1",
    printed="The proof computes the difference of the two values in the buddy environment as Γ_k.",
    repair="Values are divided by Γ_1, so it is Γ_k / Γ_1. The proof uses only its sign, so the "
    "argument and the theorem are unaffected.",
    by=checking.Examples(
        "a buddy that tests the first of 2 cycles",
        buddy=[agents.gate],
        discount=[agents.lifetime(2)],
    ),
)(partial(buddy_separates_values, omit_normaliser=True))


attach_proof(
    optimal_policy_is_undominated,
    state_bayes_agent_is_pareto_optimal,
    NearMiss("a weight may be 0", relation=ge),
)
attach_proof(
    every_policy_is_pareto_optimal,
    state_dominating_rival_has_same_value,
    NearMiss("the class needs no buddies", requires_buddies=False),
)
every_policy_is_pareto_optimal.also(
    by=conformance.BUDDY_ROUTE, near_miss=conformance.BUDDY_NEAR_MISS
)(conformance.buddy_equals_model)
