"""The dogmatic prior: Leike and Hutter's Theorem 7, and equations 3 and 4."""

from collections.abc import Callable
from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, gt, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import histories, pairs, search
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node, is_fixed_policy
from speedcheck.claims.proofs.agents.values import (
    state_value_is_at_most_discount_tail,
    state_value_is_between_worst_and_best,
)
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents import Always, coin, dogmatic
from speedcheck.model.agents.steps import compute_dogma_mass
from speedcheck.model.exact import ZERO, select


@checking.for_all("history")
def is_dogma(dogma: Any, xi: Any, policy: Any, history: Any) -> Any:
    """Return whether `dogma` has the masses of the model's `Dogma(xi, policy)`."""
    step_mass = compute_dogma_mass(
        histories.is_on_policy(policy, history),
        get_mass(xi, history),
        histories.get_last_percept(history) == histories.get_loss_percept(),
        get_mass(dogma, histories.get_parent(history)),
    )
    return get_mass(dogma, history) == select(history == ROOT, get_mass(xi, ROOT), step_mass)


def make_dogmatic_pair(prior: Any, dogma: Any, xi: Any, epsilon: Any) -> pairs.Pair:
    """Return the `Pair` in which `prior` mixes `dogma` and `xi`, with the weights that the model's
    `dogmatic` assigns for the threshold `epsilon`.
    """
    # The weights do not depend on the environment or on the policy.
    return pairs.Pair(prior, dogma, xi, *dogmatic(coin, Always(0), epsilon).weights)


def is_dogmatic(pair: pairs.Pair, policy: Any) -> Any:
    """Return whether `pair` is a mixture whose second member ξ is an environment and whose first
    member is `Dogma(ξ, policy)`, for a fixed `policy`.
    """
    xi = pair.second_member
    has_valid_members = is_dogma(pair.first_member, xi, policy) & histories.is_environment(xi)
    return pairs.is_pair(*pair) & has_valid_members & is_fixed_policy(policy)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("dogma xi policy history action percept_count"),
    )
)
def state_dogma_successors_sum_to_base_on_policy(
    dogma: Any, xi: Any, policy: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """Let D = `dogma` be `Dogma(xi, policy)`, and sum over the first `percept_count` percepts e. If
    h = `history` and a = `action` follow `policy`, then Σ_e D(hae) = Σ_e ξ(hae). Otherwise the sum
    is D(h) if those percepts include `LOSS`, and 0 if they do not.
    """
    node = Node(search.Stage.BACKUP, history, action, percept_count)
    off_policy_mass = select(
        histories.get_loss_percept() < percept_count, get_mass(dogma, history), ZERO
    )
    expected_mass = select(node.is_on_policy(policy), node.get_mass(xi), off_policy_mass)
    yield given(is_dogma(dogma, xi, policy), node.is_valid())
    yield eq(
        node.get_mass(dogma), expected_mass, "Σ_e D(hae) = Σ_e ξ(hae), or D(h) or 0 off the policy"
    )
    yield node.unfold_mass(dogma, action)
    yield node.unfold_mass(xi, action)
    yield is_dogma.instantiate(dogma, xi, policy, node.successor)
    yield histories.is_on_policy.unfold(policy, node.successor)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("dogma xi policy")))
def state_dogma_is_environment(dogma: Any, xi: Any, policy: Any) -> ProofLines:
    """If `xi` is an environment, so is the `dogma` of `xi` and `policy`."""
    yield given(is_dogma(dogma, xi, policy), histories.is_environment(xi))
    yield holds(histories.is_environment(dogma), "D is an environment")
    history, action = histories.is_semimeasure.get_witness(dogma)
    yield histories.is_semimeasure.generalize(dogma)
    yield histories.is_semimeasure.instantiate(xi, history, action)
    yield is_dogma.instantiate(dogma, xi, policy, history)
    yield is_dogma.instantiate(dogma, xi, policy, ROOT)
    yield state_dogma_successors_sum_to_base_on_policy.use(
        dogma, xi, policy, history, action, histories.get_percept_count()
    )


def get_dogma_action(dogma: Any, agent: Any, history: Any) -> Any:
    """Return the action that `agent`, which may be an aim, takes in `dogma` after `history`."""
    return search.choose_action(RECURSIVE, dogma, agent, history)


@lemma(search.make_search_induction(get_dogma_action, **make_integers("dogma xi policy agent")))
def state_dogma_keeps_value_only_on_policy(
    dogma: Any, xi: Any, policy: Any, agent: Any, **node_fields: Any
) -> ProofLines:
    """Let `dogma` be `Dogma(xi, policy)` for a fixed `policy`. At a search node (`node_fields`)
    that deviates from `policy`, any `agent` has weighted value 0 in `dogma`. At a node that follows
    `policy`, `policy` has the same weighted value in `dogma` as in `xi`.
    """
    node = Node(**node_fields)
    dogma_value = node.get_value(RECURSIVE, dogma, agent)
    is_policy_node = node.is_on_policy(policy)
    yield given(is_dogma(dogma, xi, policy), is_fixed_policy(policy), node.is_valid())
    yield when(checking.negation(is_policy_node), eq(dogma_value, 0, "V_D = 0 after a deviation"))
    xi_value = node.get_value(RECURSIVE, xi, policy)
    yield when(is_policy_node & (agent == policy), eq(dogma_value, xi_value, "V^π_D = V^π_ξ"))
    yield node.unfold_value(RECURSIVE, dogma, agent, get_dogma_action(dogma, agent, node.history))
    yield node.unfold_value(RECURSIVE, xi, policy)
    if node.is_backup:
        yield is_dogma.instantiate(dogma, xi, policy, node.successor)
        yield histories.is_on_policy.unfold(policy, node.successor)
        yield search.state_recursive_gain_is_discounted_reward.use(node.successor)


@lemma(
    checking.Deduce(EVERY_SIZE, **make_integers("policy history action"), **pairs.PAIR_TEMPLATES)
)
def state_dogma_weights_bound_action_values(
    policy: Any, history: Any, action: Any, **pair_fields: Any
) -> ProofLines:
    """Let `pair_fields` specify the prior q·D + q′·ξ, where ξ is an environment, D is the dogma of
    a fixed π = `policy`, and the nonnegative weights sum to at most 1. At a `history` that follows
    π, the optimal weighted value of π's action is at least (q + q′)·ξ(h)·Γ_t·V^π_ξ, and that of any
    other `action` is at most q′·ξ(h)·Γ_t.
    """
    pair = pairs.pop_pair(pair_fields)
    prior, dogma, xi = pair.environments
    policy_node = search.make_action_node(history, histories.get_policy_action(policy, history))
    deviation_node = search.make_action_node(history, action)
    total_weight = pair.combine_values(1, 1)
    lower_bound = total_weight * search.compute_value(RECURSIVE, xi, policy, history)
    max_xi_value = get_mass(xi, history) * histories.get_remaining_weight(history)
    upper_bound = pair.second_weight * max_xi_value
    is_deviation = histories.is_deviation(policy, history, action)
    yield given(
        is_dogmatic(pair, policy), pair.has_valid_weights(), histories.is_on_policy(policy, history)
    )
    yield ge(policy_node.get_value(RECURSIVE, prior, BEST), lower_bound, "the bound on V*(h π(h))")
    yield when(
        is_deviation,
        le(deviation_node.get_value(RECURSIVE, prior, BEST), upper_bound, "the bound on V*(h b)"),
    )
    yield state_value_is_between_worst_and_best.use(RECURSIVE, prior, policy, *policy_node)
    yield pairs.state_pair_node_value_is_linear_or_convex.use(policy, *pair, *policy_node)
    yield state_dogma_keeps_value_only_on_policy.use(dogma, xi, policy, policy, *policy_node)
    yield search.state_bellman_equation.use(RECURSIVE, xi, policy, history, action)
    yield pairs.state_pair_node_value_is_linear_or_convex.use(BEST, *pair, *deviation_node)
    yield state_dogma_keeps_value_only_on_policy.use(dogma, xi, policy, BEST, *deviation_node)
    yield search.state_bellman_equation.use(RECURSIVE, xi, BEST, history, action)
    yield state_value_is_at_most_discount_tail.use(xi, BEST, *search.make_history_node(history))


def get_advantage(prior: Any, policy: Any, history: Any, action: Any) -> Any:
    """Return the optimal weighted value in `prior` of the action that `policy` takes after
    `history`, minus that of `action`.
    """
    policy_value = search.get_action_value(
        RECURSIVE, prior, BEST, history, histories.get_policy_action(policy, history)
    )
    return policy_value - search.get_action_value(RECURSIVE, prior, BEST, history, action)


def has_value_above(xi: Any, policy: Any, threshold: Any, history: Any) -> Any:
    """Return whether V^π_ξ(`history`) > `threshold`, with both sides multiplied by ξ(h)·Γ_t."""
    scale = get_mass(xi, history) * histories.get_remaining_weight(history)
    return search.compute_value(RECURSIVE, xi, policy, history) > threshold * scale


@lemma(
    checking.Deduce(
        EVERY_SIZE, **make_integers("prior dogma xi policy history action"), epsilon=checking.Real()
    )
)
def state_dogmatic_prior_prefers_policy_action(
    prior: Any,
    dogma: Any,
    xi: Any,
    policy: Any,
    history: Any,
    action: Any,
    epsilon: Any,
    get_threshold: Callable[[Any], Any] = lambda epsilon: epsilon,
) -> ProofLines:
    """Let ξ′ = `prior` mix `dogma` and the environment ξ = `xi` as the dogmatic prior of a fixed
    π = `policy`, for 0 < ε = `epsilon` ≤ 1. Then ξ′ is an environment and at least εξ/2. If
    `history` follows π and has V^π_ξ > ε, then π's action has a greater optimal value in ξ′ than
    any other `action`.

    Proof: induct over the model's search. In the dogma, π has its ξ-value and a deviation has value
    0, so under ξ′ only π's action has a value above ε/(1+ε).

    Near miss: `get_threshold(epsilon)` replaces ε in V^π_ξ > ε.
    """
    yield given(epsilon > 0, epsilon <= 1)
    pair = make_dogmatic_pair(prior, dogma, xi, epsilon)
    is_deviation = histories.is_deviation(policy, history, action)
    exceeds_threshold = has_value_above(xi, policy, get_threshold(epsilon), history)
    yield given(is_dogmatic(pair, policy))
    yield when(
        histories.is_on_policy(policy, history) & exceeds_threshold & is_deviation,
        gt(get_advantage(prior, policy, history, action), 0, "V*(h π(h)) > V*(h b)"),
    )
    yield holds(histories.is_environment(prior), "ξ′ is an environment")
    yield ge(2 * get_mass(prior, history), epsilon * get_mass(xi, history), "ξ′ ≥ εξ/2")
    yield state_dogma_weights_bound_action_values.use(policy, history, action, *pair)
    yield state_dogma_is_environment.use(dogma, xi, policy)
    yield pairs.state_pair_mixture_is_environment.use(history, *pair)
    yield histories.state_discount_tail_is_nonincreasing.use(
        get_length(history) + 1, get_length(history) + 1
    )


@lemma(
    checking.Deduce(
        EVERY_SIZE, **make_integers("prior dogma xi policy history action"), epsilon=checking.Real()
    )
)
def state_reweighted_prior_prefers_policy_action(
    prior: Any,
    dogma: Any,
    xi: Any,
    policy: Any,
    history: Any,
    action: Any,
    epsilon: Any,
    weight_factor: Any = 1,
) -> ProofLines:
    """Let ξ′ = `prior` be (1 − ε)·`dogma` + ε·`xi`, for an environment `xi`, the dogma of a fixed
    π = `policy` and 0 < ε = `epsilon` ≤ 1. Then ξ′ ≥ εξ. If `history` follows π and has V^π_ξ > ε,
    then π's action has a greater optimal value in ξ′ than any other `action`.

    Proof: reuse the bounds of Theorem 7 with the weights 1 − ε and ε.

    Near miss: `weight_factor` multiplies ε in both weights.
    """
    pair = pairs.Pair(prior, dogma, xi, 1 - weight_factor * epsilon, weight_factor * epsilon)
    is_deviation = histories.is_deviation(policy, history, action)
    yield given(epsilon > 0, weight_factor * epsilon <= 1, is_dogmatic(pair, policy))
    yield when(
        histories.is_on_policy(policy, history)
        & has_value_above(xi, policy, epsilon, history)
        & is_deviation,
        gt(get_advantage(prior, policy, history, action), 0, "V*(h π(h)) > V*(h b)"),
    )
    yield ge(get_mass(prior, history), epsilon * get_mass(xi, history), "ξ′ ≥ εξ")
    yield state_dogma_weights_bound_action_values.use(policy, history, action, *pair)
    yield pairs.is_pair.instantiate(*pair, history)


@lemma(
    checking.Deduce(
        EVERY_SIZE,
        **make_integers("prior dogma xi policy other_policy history action"),
        epsilon=checking.Real(),
    )
)
def state_posterior_is_constant_on_policy(
    prior: Any,
    dogma: Any,
    xi: Any,
    policy: Any,
    other_policy: Any,
    history: Any,
    action: Any,
    epsilon: Any,
    requires_on_policy_history: bool = True,
) -> ProofLines:
    """Let ξ′ = `prior` mix D = `dogma` and the environment ξ = `xi` as the dogmatic prior of a
    fixed π = `policy`, for 0 < ε = `epsilon` ≤ 1. At a `history` that follows π, D = ξ,
    D/ξ′ = 2/(1+ε) and V^π_ξ′ = V^π_ξ, and `action` followed by a fixed `other_policy` has the
    ξ′-value (V_D + ε·V_ξ)/(1+ε).

    Proof: use linearity. On the histories of π, D = ξ and ξ′ = (1+ε)·ξ/2, so each equality is one
    between weighted values.

    Near miss: if `requires_on_policy_history` is false, `history` may deviate from π.
    """
    yield given(epsilon > 0, epsilon <= 1)
    pair = make_dogmatic_pair(prior, dogma, xi, epsilon)
    node = search.make_action_node(history, action)
    prior_value, dogma_value, xi_value = (
        node.get_value(RECURSIVE, nu, other_policy) for nu in pair.environments
    )
    yield given(is_dogmatic(pair, policy), is_fixed_policy(other_policy))
    yield given(implies(requires_on_policy_history, histories.is_on_policy(policy, history)))
    yield eq(get_mass(dogma, history), get_mass(xi, history), "D = ξ")
    yield eq(
        (1 + epsilon) * get_mass(dogma, history), 2 * get_mass(prior, history), "D/ξ′ = 2/(1+ε)"
    )
    yield eq(2 * prior_value, dogma_value + epsilon * xi_value, "equation 3")
    yield eq(
        2 * search.compute_value(RECURSIVE, prior, policy, history),
        (1 + epsilon) * search.compute_value(RECURSIVE, xi, policy, history),
        "V^π_ξ′ = V^π_ξ",
    )
    yield is_dogma.instantiate(dogma, xi, policy, history)
    yield pairs.is_pair.instantiate(*pair, history)
    yield pairs.state_pair_node_value_is_linear_or_convex.use(other_policy, *pair, *node)
    yield pairs.state_pair_node_value_is_linear_or_convex.use(
        policy, *pair, *search.make_history_node(history)
    )
    yield state_dogma_keeps_value_only_on_policy.use(
        dogma, xi, policy, policy, *search.make_history_node(history)
    )
