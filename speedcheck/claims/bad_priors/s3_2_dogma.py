"""Section 3.2: the dogmatic prior."""

from functools import partial

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, gt, le, when, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents import conformance
from speedcheck.claims.proofs.agents.dogma import (
    state_dogmatic_prior_prefers_policy_action,
    state_posterior_is_constant_on_policy,
)
from speedcheck.claims.proofs.agents.emulation import (
    state_emulated_action_is_uniquely_optimal,
    state_optimal_agent_has_nearly_emulated_value,
)
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import Q, agents
from speedcheck.model.exact import HALF


@claim(
    "bad-priors.thm-7",
    "The dogmatic prior",
    statement="For any computable policy π, universal mixture ξ and ε > 0, some universal mixture "
    "makes π's action the only optimal one at each history that is consistent with π and at which "
    "its ξ-value exceeds ε.",
    formula=r"V^\pi_\xi(h) > \varepsilon \implies V^*_{\xi'}(h\,\pi(h)) > "
    r"\frac{\varepsilon}{1 + \varepsilon} \ge V^*_{\xi'}(h\,b)",
    omits="that the new mixture is universal and lower semicomputable, and infinite lifetimes",
    by=[
        support.make_solver_route(
            f"ε = 1/2, any ξ, and {support.RELABELLED_POLICY}",
            (2, 3, 3),
            lambda m: {
                "xi": routes.make_symbolic_environment(m),
                "policy": agents.Always(0),
                "discount": agents.lifetime(m),
                "epsilon": HALF,
            },
        ),
        support.make_solver_route(
            f"any ε and ξ, and {support.RELABELLED_POLICY}",
            (1, 2, 2),
            lambda m: {
                "xi": routes.make_symbolic_environment(m),
                "policy": agents.Always(0),
                "discount": agents.lifetime(m),
                "epsilon": routes.make_symbolic_probability(),
            },
        ),
        support.make_table_route(
            "environments of 2 or 3 actions, rewards, policies, discounts and ε",
            max_actions=3,
            vary_rewards=True,
            xi=strategies.environments,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            epsilon=strategies.chances(positive=True),
        ),
        sparse.make_sparse_route(
            "sparse environments, policies, discounts and ε",
            lifetimes=(3, 5, 5),
            xi=sparse.generate_environments,
            policy=sparse.generate_policies,
            discount=sparse.generate_discounts,
            epsilon=strategies.chances(positive=True),
        ),
    ],
    near_miss=[
        NearMiss("a value above ε/2 is sufficient", threshold_divisor=2).only(checking.Solve),
        NearMiss("a deviation has a value of at most ε/2", deviation_divisor=2).only(
            checking.Generate
        ),
    ],
)
def policy_action_is_uniquely_optimal(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    epsilon: Q,
    *,
    threshold_divisor: int | None = None,
    deviation_divisor: int | None = None,
) -> Lines:
    """Let ξ′ be the dogmatic prior of `xi` and π = `policy`, for ε = `epsilon` ≤ 1. At each history
    of π, every action except π's has a ξ′-value of at most ε/(1+ε). If V^π_ξ > ε/(1+ε), π's action
    has a ξ′-value above that bound. That threshold is lower than the theorem's. Values are
    multiplied by their masses.

    Near miss: `threshold_divisor` replaces 1+ε in the threshold on V^π_ξ, or `deviation_divisor`
    replaces it in the bound on the other actions.
    """
    prior = support.CachedEnvironment(agents.dogmatic(xi, policy, epsilon))
    value = agents.RecursiveValue(discount)
    divisor = 1 + epsilon
    for h in agents.possible_histories(xi, discount.lifetime - 1, policy):
        label = f"at {support.format_history_key(h)}"
        tail = discount.tail(len(h) + 1)
        policy_value = value.weighted(xi, policy, h)
        threshold = epsilon * xi.mass(h) * tail
        deviation_values = value.weighted_actions(prior, h)
        action_value = deviation_values.pop(policy(h))
        bound = epsilon * prior.mass(h) * tail
        for deviation_value in deviation_values.values():
            yield when(
                policy_value * (threshold_divisor or divisor) > threshold,
                gt(action_value, deviation_value, f"{label}: V*(h π(h)) > V*(h b)"),
            )
            yield le(
                deviation_value * (deviation_divisor or divisor),
                bound,
                f"{label}: {deviation_divisor or '(1+ε)'}·V*(h b) ≤ ε",
            )
        yield when(
            policy_value * divisor > threshold,
            gt(action_value * divisor, bound, f"{label}: (1+ε)·V*(h π(h)) > ε"),
        )


@claim(
    "bad-priors.eq-3",
    "The dogma's posterior is constant on policy",
    statement="While π is followed, the dogma D is indistinguishable from ξ. Its posterior is "
    "constant, each ξ′-value is a fixed weighted mean of the values in D and ξ, and π keeps its "
    "ξ-value.",
    formula=r"V_{\xi'}(h a) = \frac{V_D(h a) + \varepsilon V_\xi(h a)}{1 + \varepsilon}, \quad "
    r"V^\pi_{\xi'}(h) = V^\pi_\xi(h)",
    aliases=["bad-priors.eq-4"],
    omits="infinite lifetimes",
    by=support.make_table_route(
        "mixtures, rewards, pairs of policies, discounts and ε",
        vary_rewards=True,
        xi=strategies.mixtures,
        policy=strategies.policies,
        other_policy=strategies.policies,
        discount=routes.generate_discounts,
        epsilon=strategies.chances(positive=True),
    ),
    near_miss=NearMiss("the equalities hold after a deviation too", include_deviations=True),
)
def posterior_is_constant(
    xi: agents.Environment,
    policy: agents.Policy,
    other_policy: agents.Policy,
    discount: agents.Finite,
    epsilon: Q,
    *,
    include_deviations: bool = False,
) -> Lines:
    """Let ξ′ be the dogmatic prior of `xi` and π = `policy`, with the dogma D and ε = `epsilon`. At
    each history that π can reach, D/ξ′ = 2/(1+ε) and V^π_ξ′ = V^π_ξ, and each action followed by
    `other_policy` has the ξ′-value (V_D + ε·V_ξ)/(1+ε).

    Near miss: `include_deviations` also checks the histories that deviate from π.
    """
    xi = support.CachedEnvironment(xi)
    prior = agents.dogmatic(xi, policy, epsilon)
    dogma = prior.environments[0]
    value = agents.RecursiveValue(discount)
    history_policy = None if include_deviations else policy
    for h in agents.possible_histories(xi, discount.lifetime - 1, history_policy):
        label = f"at {support.format_history_key(h)}"
        yield eq(dogma.mass(h) / prior.mass(h), 2 / (1 + epsilon), f"{label}: D/ξ′ = 2/(1+ε)")
        prior_values = value.action_values(prior, h, other_policy)
        dogma_values = value.action_values(dogma, h, other_policy)
        xi_values = value.action_values(xi, h, other_policy)
        for action in xi.actions:
            weighted_mean = (dogma_values[action] + epsilon * xi_values[action]) / (1 + epsilon)
            yield eq(prior_values[action], weighted_mean, f"{label}: equation 3")
        yield eq(value.of(prior, policy, h), value.of(xi, policy, h), f"{label}: equation 4")


@claim(
    "bad-priors.cor-8",
    "AIXI can emulate any computable policy",
    statement="For any computable policy π and ε > 0, there is a universal mixture all of whose "
    "optimal policies have values within ε of π's, in every environment.",
    formula=r"|V^{\pi^*_{\xi'}}_\nu(\epsilon) - V^\pi_\nu(\epsilon)| \le \Gamma_{k+1} / \Gamma_1",
    omits=support.FINITE_MODEL_OMISSIONS,
    by=[
        support.make_table_route(
            "mixtures of full support, policies, discounts, k and environments",
            xi=support.generate_full_support_mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            k=routes.generate_cycles,
            environments=lambda *shape: strategies.environments(*shape).map(lambda nu: [nu]),
        ),
        support.make_policy_route(
            "each k, one mixture and 6 environments",
            vary_k=True,
            xi=support.CACHED_MIXTURES[1:],
            environments=[list(agents.buddies(2))],
        ),
    ],
    near_miss=NearMiss("ξ need not have full support", xi=agents.heaven),
)
def optimal_policies_emulate_policy(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    k: int,
    environments: list[agents.Environment],
) -> Lines:
    """Let ε′ be half of the minimum value of π = `policy` in the first `k` cycles, in a mixture
    `xi` of full support. Every optimal policy of the ε′-dogmatic prior, however it breaks ties, has
    a value within Γ_k+1 / Γ_1 of π's in each of `environments`.
    """
    optimal_policies = support.list_optimal_policies(
        agents.emulating(xi, policy, discount, k), discount
    )
    bound = support.compute_tail_fraction(discount, k)
    # The environments have mass 1 at the empty history, so intelligence equals value.
    for nu in environments:
        policy_value = support.compute_cached_intelligence(nu, policy, discount)
        max_difference = max(
            abs(support.compute_cached_intelligence(nu, optimal_policy, discount) - policy_value)
            for optimal_policy in optimal_policies
        )
        yield le(max_difference, bound, "|V^π* − V^π| ≤ Γ_k+1 / Γ_1")


@optimal_policies_emulate_policy.also(
    by=checking.Examples(
        "2 mixtures, lifetimes up to 3 and two values of ε",
        discount=map(agents.lifetime, [1, 2, 3]),
        xi=support.FULL_SUPPORT_MIXTURES,
        epsilon=[HALF, Q(1, 10)],
    ),
    near_miss=NearMiss("the values are positive at length k too", extra_length=1),
)
def threshold_exists(
    xi: agents.Environment, discount: agents.Finite, epsilon: Q, *, extra_length: int = 0
) -> Lines:
    """For the least k with Γ_k+1 / Γ_1 < `epsilon`, the policy that always takes action 0 has a
    positive value at its histories of fewer than k cycles, in a mixture `xi` of full support. So a
    threshold ε′ > 0 exists.

    Near miss: the histories may be longer by `extra_length`.
    """
    k = discount.cycles_within(epsilon)
    policy = agents.Always(0)
    value = agents.RecursiveValue(discount)
    yield working("k", k)
    for h in agents.possible_histories(xi, k - 1 + extra_length, policy):
        yield gt(value.of(xi, policy, h), 0, f"V^π_ξ({support.format_history_key(h)}) > 0")


@claim(
    "bad-priors.cor-9",
    "With a finite lifetime, every policy is an AIXI",
    statement="For a finite lifetime and any policy π, some universal mixture makes π's action the "
    "only optimal one at each history that is consistent with π and has Γ_t > 0.",
    formula=r"\arg\max_a V^*_{\xi'}(h a) = \{\pi(h)\}",
    omits="that the new mixture is universal and lower semicomputable",
    by=[
        support.make_table_route(
            "mixtures of full support, with 2 or 3 actions, rewards, policies and discounts",
            max_actions=3,
            vary_rewards=True,
            xi=support.generate_full_support_mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
        ),
        support.make_policy_route("in one mixture", xi=support.CACHED_MIXTURES[:1]),
    ],
    near_miss=[
        NearMiss("the action is unique after the last cycle too", extra_length=1),
        NearMiss("the action is unique after a deviation too", include_deviations=True),
    ],
)
def every_policy_is_aixi(
    xi: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    extra_length: int = 0,
    include_deviations: bool = False,
) -> Lines:
    """Under the prior of Corollary 8 for a mixture `xi` of full support, π = `policy` and k = m,
    π's action is the only optimal one at each history that π can reach and that is shorter than the
    lifetime m.

    Near miss: the histories may be longer by `extra_length`, or with `include_deviations` may
    deviate from π.
    """
    mixture = agents.emulating(xi, policy, discount)
    prior = support.CachedEnvironment(mixture)
    value = agents.RecursiveValue(discount)
    yield working("the weights of the dogma and of ξ in ξ′", mixture.weights)
    history_policy = None if include_deviations else policy
    for h in agents.possible_histories(xi, discount.lifetime - 1 + extra_length, history_policy):
        key = support.format_history_key(h)
        optimal_actions = value.optimal_actions(prior, h)
        expected_actions = (policy(h),)
        if optimal_actions != expected_actions:
            yield working(f"each action's value at {key}", value.action_values(prior, h))
        yield eq(optimal_actions, expected_actions, f"at {key}: the optimal actions = π's")


every_policy_is_aixi.erratum(
    "false",
    "The bound on the history's length is off by one",
    printed="π's action is the only optimal one at every consistent history of length up to the "
    "lifetime m. This proof, and that of Corollary 8, assume a positive value at those lengths.",
    repair="At length m, Γ_t = 0 for the next cycle t, so every action has value 0. Require "
    "Γ_t > 0. In Corollary 8's proof, take the least k and lengths below k; that corollary holds "
    "as printed.",
    by=checking.Examples(
        "a fair coin, for one cycle",
        xi=[agents.coin],
        policy=[agents.Always(0)],
        discount=[agents.lifetime(1)],
    ),
)(partial(every_policy_is_aixi.function, extra_length=1))


@every_policy_is_aixi.erratum(
    "loose",
    "π is optimal only on its own histories",
    printed="The remark after the corollary calls π the only optimal policy of the new mixture.",
    repair="Definition 4 requires the optimal value at every history. In the mixture of the proof, "
    "π can be suboptimal after a deviation. Restrict the remark to the histories that are "
    "consistent with π, as the corollary does.",
    by=checking.Examples(
        "a bandit",
        xi=[agents.Bandit(["1/4", "3/4"])],
        policy=[agents.Always(0)],
        discount=[agents.lifetime(2)],
    ),
)
def policy_is_optimal_everywhere(
    xi: agents.Environment, policy: agents.Policy, discount: agents.Finite
) -> Lines:
    """Under the prior of Corollary 9 for `xi` and π = `policy`, π attains the optimal value at
    every possible history, including those that deviate from π.
    """
    prior = agents.emulating(xi, policy, discount)
    value = agents.RecursiveValue(discount)
    yield working("the weights of the dogma and of ξ in ξ′", prior.weights)
    for h in reversed(list(agents.possible_histories(prior, discount.lifetime - 1))):
        label = f"V^π = V* under ξ′ at {support.format_history_key(h)}"
        yield eq(value.of(prior, policy, h), value.optimal(prior, h), label)


attach_proof(
    policy_action_is_uniquely_optimal,
    state_dogmatic_prior_prefers_policy_action,
    NearMiss("a value above ε/2 is enough", get_threshold=lambda epsilon: epsilon / 2),
)
policy_action_is_uniquely_optimal.also(
    by=conformance.DOGMA_ROUTE, near_miss=conformance.DOGMA_NEAR_MISS
)(conformance.dogmatic_prior_equals_model)
attach_proof(
    posterior_is_constant,
    state_posterior_is_constant_on_policy,
    NearMiss("it holds after a deviation too", requires_on_policy_history=False),
)
attach_proof(
    optimal_policies_emulate_policy,
    state_optimal_agent_has_nearly_emulated_value,
    NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
)
optimal_policies_emulate_policy.also(
    by=conformance.EMULATION_ROUTE, near_miss=conformance.EMULATION_NEAR_MISS
)(conformance.threshold_equals_model)
attach_proof(
    every_policy_is_aixi,
    state_emulated_action_is_uniquely_optimal,
    NearMiss("it holds for one more cycle", extra_cycles=1),
)
