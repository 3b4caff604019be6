"""Section 3.1: the indifference prior."""

from collections.abc import Sequence

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, all_of, claim, eq, gt, holds, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents import conformance
from speedcheck.claims.proofs.agents.indifference import (
    state_every_policy_is_optimal,
    state_masked_mixture_dominates_base,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import Q, agents


@claim(
    "bad-priors.thm-6",
    "The indifference prior",
    statement="For a finite lifetime, some universal mixture makes every policy optimal.",
    formula=r"\xi'(e \| a) = |A|^{-m} \sum_{s \in A^m} \xi(e \| a + s) \text{ does not depend on "
    r"} a",
    omits="that the new mixture is universal and lower semicomputable",
    by=[
        support.make_solver_route(
            "any ξ",
            (2, 4, 4),
            lambda m: {"xi": routes.make_symbolic_environment(m), "discount": agents.lifetime(m)},
        ),
        support.make_solver_route(
            "any ξ, reward and discount",
            (2, 3, 3),
            lambda m: {
                "xi": routes.make_symbolic_environment(m, reward=routes.make_symbolic_reward()),
                "discount": routes.make_symbolic_discount(m),
            },
        ),
        support.make_table_route(
            "environments of 2 or 3 actions, rewards and discounts",
            max_actions=3,
            vary_rewards=True,
            xi=strategies.environments,
            discount=routes.generate_discounts,
        ),
        sparse.make_sparse_route(
            "sparse environments and discounts",
            lifetimes=(2, 2, 3),
            xi=sparse.generate_environments,
            discount=sparse.generate_discounts,
        ),
    ],
    near_miss=NearMiss(
        "the last action need not be masked", unmasked_cycles=1, discount=agents.lifetime(2)
    ),
)
def all_policies_are_optimal(
    xi: agents.Environment, discount: agents.Finite, *, unmasked_cycles: int = 0
) -> Lines:
    """In the indifference prior of `xi` for the lifetime of `discount`, no mass depends on the
    actions, and the maximum and minimum values of a policy are equal.

    Near miss: the last `unmasked_cycles` cycles are not masked.
    """
    masked_cycle_count = discount.lifetime - unmasked_cycles
    prior = support.CachedEnvironment(
        agents.indifference(support.CachedEnvironment(xi), masked_cycle_count)
    )
    value = agents.RecursiveValue(discount)
    max_value = value.weighted(prior, agents.BEST)
    min_value = value.weighted(prior, agents.WORST)
    yield eq(max_value, min_value, "the maximum value = the minimum value")
    equalities = (
        prior.mass(h) == prior.mass(tuple((0, e) for _, e in h))
        for h in agents.possible_histories(prior, discount.lifetime)
    )
    yield holds(all_of(equalities), "ξ′(e ‖ a) = ξ′(e ‖ 0…0)")


@all_policies_are_optimal.also(
    by=checking.Examples(
        "three bandits",
        xi=[
            agents.Bandit([1, 0, 0]),
            agents.Bandit([0, 1, "1/2"]),
            agents.Bandit(["1/3", "1/5", 1]),
        ],
    ),
    near_miss=NearMiss("the unused codeword may repeat a shift", shifts=(0, 1, 2, 0)),
)
def binary_mask_ties_three_actions(
    xi: agents.Environment, *, shifts: Sequence[int] = (0, 1, 2)
) -> Lines:
    """Let `xi` have three actions. If two program bits encode its shift, and the unused codeword
    has no output, all three actions have the same value in the resulting mixture.

    Near miss: `shifts`, the shift of each codeword, repeats a shift for the fourth codeword.
    """
    members = [agents.Masked(xi, (shift,)) for shift in shifts]
    codeword_weight = Q(1, 4)
    prior = agents.BayesMixture(members, [codeword_weight] * len(members))
    action_values = agents.RecursiveValue(agents.lifetime(1)).weighted_actions(prior)
    yield working("the shifts that the codewords 00, 01, … encode", shifts)
    yield working("each action's expected reward", action_values)
    yield eq(max(action_values.values()), min(action_values.values()), "the maximum = the minimum")


attach_proof(
    all_policies_are_optimal,
    state_every_policy_is_optimal,
    NearMiss("the prior need not mask the actions", requires_mask=False),
)
attach_proof(
    all_policies_are_optimal,
    state_masked_mixture_dominates_base,
    NearMiss("ξ′ always exceeds |A|^−m·ξ", relation=gt),
    covers=False,
)
all_policies_are_optimal.also(
    by=conformance.INDIFFERENCE_ROUTE, near_miss=conformance.INDIFFERENCE_NEAR_MISS
)(conformance.indifference_prior_equals_model)
