"""The iterative values: the thesis's section 2.4, equation 7.1 and section 7.2."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, le, lemma, when
from speedcheck.claims.proofs.agents import histories, mixtures, search
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.regret import (
    get_final_weight,
    state_mixture_node_value_is_linear,
    sum_values,
)
from speedcheck.claims.proofs.agents.search import Node, is_fixed_policy
from speedcheck.claims.proofs.agents.values import state_successor_mass_is_nonnegative
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.exact import ZERO, select


@lemma(checking.Induct(EVERY_SIZE, histories.PREFIXES, history=checking.Int()))
def state_reward_sum_is_bounded(history: Any) -> ProofLines:
    """The rewards of `history` from cycle k = `get_first_cycle()` on have Σ r_t ≥ 0. If its length
    is between k − 1 and the lifetime, they also have Σ γ_t·r_t ≤ Σ γ_t.
    """
    discounted_sum = search.sum_rewards(search.DISCOUNTED_ITERATIVE, history)
    length = get_length(history)
    first_cycle = search.get_first_cycle()
    is_in_cycle_range = (length >= first_cycle - 1) & (length <= histories.get_last_cycle())
    weight_sum = histories.compute_tail(first_cycle) - histories.get_remaining_weight(history)
    yield ge(search.sum_rewards(search.ITERATIVE, history), 0, "Σ r_t ≥ 0")
    yield when(is_in_cycle_range, le(discounted_sum, weight_sum, "Σ γ_t·r_t ≤ Σ γ_t"))
    yield histories.compute_tail.unfold(get_length(history))
    for kind in (search.ITERATIVE, search.DISCOUNTED_ITERATIVE):
        yield search.sum_rewards.unfold(kind, history)
        yield search.get_cycle_reward.unfold(kind, history)


@lemma(checking.Deduce(EVERY_SIZE, history=checking.Int()))
def state_undiscounted_gain_is_reward_or_reward_sum(history: Any) -> ProofLines:
    """Let `history` reach cycle `get_first_cycle()`. The gain of the total value W there is its
    last reward. The gain of the iterative value V is the sum of its rewards if it reaches the last
    cycle, and otherwise 0. That sum is its parent's sum plus the last reward.
    """
    last_reward = histories.get_reward(histories.get_last_percept(history))
    reward_sum = search.sum_rewards(search.ITERATIVE, history)
    yield given(get_length(history) >= search.get_first_cycle())
    yield eq(search.compute_gain(search.TOTAL, history), last_reward, "the gain of W")
    yield eq(
        search.compute_gain(search.ITERATIVE, history),
        select(get_length(history) >= histories.get_last_cycle(), reward_sum, ZERO),
        "the gain of V",
    )
    yield eq(
        reward_sum,
        search.sum_rewards(search.ITERATIVE, histories.get_parent(history)) + last_reward,
        "Σ r_t = the parent's sum + the last reward",
    )
    yield search.sum_rewards.unfold(search.ITERATIVE, history)
    for kind in (search.TOTAL, search.ITERATIVE):
        yield search.compute_gain.unfold(kind, history)
        yield search.get_cycle_reward.unfold(kind, history)


@lemma(
    search.make_search_induction(search.get_induction_action, **make_integers("environment policy"))
)
def state_total_plus_rewards_bounds_iterative_value(
    environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """At a search node (`node_fields`) before the last cycle, the iterative value V of a fixed
    `policy` from cycle 1 in the semimeasure `environment` is at most the total value W plus the
    rewards already received. Equality holds if `environment` is a measure.
    """
    node = Node(**node_fields)
    iterative_value = node.get_value(search.ITERATIVE, environment, policy)
    bound = node.get_value(search.TOTAL, environment, policy)
    bound += search.sum_rewards(search.ITERATIVE, node.history) * node.get_mass(environment)
    has_remaining_cycles = get_length(node.history) < histories.get_last_cycle()
    yield given(
        histories.is_semimeasure(environment),
        is_fixed_policy(policy),
        search.get_first_cycle() == 1,
    )
    yield when(has_remaining_cycles, le(iterative_value, bound, "V ≤ W + Σ r_t"))
    yield when(
        has_remaining_cycles & histories.is_measure(environment),
        eq(iterative_value, bound, "V = W + Σ r_t"),
    )
    action = histories.get_policy_action(policy, node.history)
    yield node.unfold_mass(environment, action)
    for kind in (search.TOTAL, search.ITERATIVE):
        yield node.unfold_value(kind, environment, policy)
    if node.is_backup:
        yield state_undiscounted_gain_is_reward_or_reward_sum.use(node.successor)
        for kind in (search.TOTAL, search.ITERATIVE):
            yield search.compute_value.unfold(kind, environment, policy, node.successor)
    else:
        yield histories.is_measure.instantiate(environment, node.history, action)
        yield state_reward_sum_is_bounded.use(node.history)


@checking.define(checking.Real())
def compute_printed_sum(
    kind: Any, environment: Any, policy: Any, history: Any, percept_count: Any
) -> Any:
    """Return the thesis's printed sum for `policy` in μ = `environment`, over the extensions of
    `history` that continue with one of the first `percept_count` percepts.

    If `kind` is `TOTAL`, a term is r_t·μ(e_1:t). If it is `ITERATIVE`, a term is
    (r_1 + … + r_m)·μ(e_1:m), at length m only.
    """
    successor = histories.get_child(
        history, histories.get_policy_action(policy, history), percept_count - 1
    )
    final_rewards = select(
        get_length(successor) == histories.get_last_cycle(),
        search.sum_rewards(search.ITERATIVE, successor),
        ZERO,
    )
    credited_reward = select(
        kind == search.TOTAL, histories.get_reward(percept_count - 1), final_rewards
    )
    term = credited_reward * get_mass(environment, successor)
    total = compute_printed_sum(kind, environment, policy, history, percept_count - 1) + term
    total += compute_printed_sum(
        kind, environment, policy, successor, histories.get_percept_count()
    )
    return select(
        (get_length(history) >= histories.get_last_cycle()) | (percept_count <= 0), ZERO, total
    )


@lemma(
    search.make_search_induction(
        search.get_induction_action,
        kind=checking.Choice(search.TOTAL, search.ITERATIVE),
        **make_integers("environment policy"),
    )
)
def state_value_equals_printed_sum(
    kind: int, environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """At a history, or a backup of the action of a fixed `policy` (`node_fields`), the weighted
    value of `policy` from cycle 1 in `environment` equals `compute_printed_sum`, the thesis's
    formula for the value function `kind`.
    """
    node = Node(**node_fields)
    percept_count = node.percept_count if node.is_backup else histories.get_percept_count()
    printed_sum = compute_printed_sum(kind, environment, policy, node.history, percept_count)
    yield given(is_fixed_policy(policy), search.get_first_cycle() == 1, node.is_valid())
    if node.is_backup:
        yield given(node.action == histories.get_policy_action(policy, node.history))
    yield eq(node.get_value(kind, environment, policy), printed_sum, "the value = its sum")
    yield node.unfold_value(kind, environment, policy)
    yield compute_printed_sum.unfold(kind, environment, policy, node.history, percept_count)
    if node.is_backup:
        yield state_undiscounted_gain_is_reward_or_reward_sum.use(node.successor)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment policy")))
def state_total_value_is_at_least_iterative_value(
    environment: Any, policy: Any, relation: checking.Relation = ge
) -> ProofLines:
    """At the empty history of the semimeasure `environment`, the total value W and the iterative
    value V of a fixed `policy` from cycle 1 equal the sums in equation 7.1 and section 2.4, and
    satisfy W ≥ V, with equality on a measure.

    Proof: induct over the model's search. At every history, V is at most W plus the earlier
    rewards, with equality on a measure.

    Near miss: `relation` replaces the ≥ in W ≥ V.
    """
    total_value, iterative_value = (
        search.compute_value(kind, environment, policy, ROOT)
        for kind in (search.TOTAL, search.ITERATIVE)
    )
    printed_total_value, printed_iterative_value = (
        compute_printed_sum(kind, environment, policy, ROOT, histories.get_percept_count())
        for kind in (search.TOTAL, search.ITERATIVE)
    )
    yield given(
        histories.is_semimeasure(environment),
        is_fixed_policy(policy),
        search.get_first_cycle() == 1,
    )
    yield relation(total_value, iterative_value, "W ≥ V")
    yield when(
        histories.is_measure(environment), eq(total_value, iterative_value, "W = V on a measure")
    )
    yield eq(total_value, printed_total_value, "W = its sum")
    yield eq(iterative_value, printed_iterative_value, "V = its sum")
    yield state_total_plus_rewards_bounds_iterative_value.use(
        environment, policy, *search.ROOT_NODE
    )
    yield search.sum_rewards.unfold(search.ITERATIVE, ROOT)
    for kind in (search.TOTAL, search.ITERATIVE):
        yield search.compute_value.unfold(kind, environment, policy, ROOT)
        yield state_value_equals_printed_sum.use(kind, environment, policy, *search.ROOT_NODE)


@lemma(
    search.make_search_induction(search.get_induction_action, **make_integers("environment policy"))
)
def state_discount_tail_bounds_iterative_value(
    environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """In the semimeasure `environment`, the weighted discounted iterative value of a fixed `policy`
    from cycle k is at most Γ_k times the node's mass, at any search node (`node_fields`) of at
    least k − 1 cycles.
    """
    node = Node(**node_fields)
    weighted_value = node.get_value(search.DISCOUNTED_ITERATIVE, environment, policy)
    yield given(
        histories.is_semimeasure(environment),
        is_fixed_policy(policy),
        get_length(node.history) >= search.get_first_cycle() - 1,
    )
    yield le(
        weighted_value,
        node.get_mass(environment) * histories.compute_tail(search.get_first_cycle()),
        "V ≤ 1",
    )
    yield node.unfold_value(search.DISCOUNTED_ITERATIVE, environment, policy)
    yield node.unfold_mass(environment, histories.get_policy_action(policy, node.history))
    yield histories.state_discount_tail_is_nonincreasing.use(
        search.get_first_cycle(), search.get_first_cycle()
    )
    if node.is_backup:
        yield search.compute_gain.unfold(search.DISCOUNTED_ITERATIVE, node.successor)
        yield search.compute_value.unfold(
            search.DISCOUNTED_ITERATIVE, environment, policy, node.successor
        )
        yield state_reward_sum_is_bounded.use(node.successor)
        yield histories.compute_tail.unfold(histories.get_last_cycle() + 1)
        yield state_successor_mass_is_nonnegative.use(environment, *node.backup_arguments)


@lemma(
    checking.Induct(
        EVERY_SIZE, mixtures.MEMBERS, **make_integers("members policy history member_count")
    )
)
def state_mass_sum_bounds_discounted_value_sum(
    members: Any, policy: Any, history: Any, member_count: Any
) -> ProofLines:
    """After a `history` of k − 1 cycles, the discounted iterative values of a fixed `policy`
    satisfy Σ u_ν·ν(h)·V_ν ≤ Σ u_ν·ν(h) over the first `member_count` of `members`, which are
    environments with nondecreasing slowdowns, and u_ν is the weight at the last cycle. Both sides
    are multiplied by Γ_k.
    """
    value_sum = sum_values(search.DISCOUNTED_ITERATIVE, members, policy, history, member_count)
    mixture_mass = mixtures.compute_mixture_mass(
        members, histories.get_last_cycle(), history, member_count
    )
    bound = mixture_mass * histories.compute_tail(search.get_first_cycle())
    yield given(
        mixtures.is_valid_class(members), member_count <= mixtures.get_member_count(members)
    )
    yield given(is_fixed_policy(policy), get_length(history) == search.get_first_cycle() - 1)
    yield le(value_sum, bound, "Σ u_ν·ν·V_ν ≤ Σ u_ν·ν")
    yield sum_values.unfold(search.DISCOUNTED_ITERATIVE, members, policy, history, member_count)
    yield mixtures.compute_mixture_mass.unfold(
        members, histories.get_last_cycle(), history, member_count
    )
    yield mixtures.is_valid_class.instantiate(members, member_count - 1, histories.ANY_INDEX)
    yield mixtures.state_member_weight_is_prior_over_slowdown.use(
        members, member_count - 1, histories.get_last_cycle()
    )
    yield state_discount_tail_bounds_iterative_value.use(
        mixtures.get_member(members, member_count - 1), policy, *search.make_history_node(history)
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members policy history index")))
def state_slowed_weights_bound_discounted_value(
    mixture: Any,
    members: Any,
    policy: Any,
    history: Any,
    index: Any,
    kind: int = search.DISCOUNTED_ITERATIVE,
) -> ProofLines:
    """After a `history` of k − 1 cycles, the discounted iterative value of a fixed `policy` in the
    speed `mixture` S of `members` is at most Σ w^k_ν/g_ν(m). The members are environments with
    nondecreasing slowdowns. In the last cycle m, the member ν at any `index` has the weight
    u_ν = w_ν/g_ν(m).

    Proof: the value is linear in the members, with the weights u_ν, and is at most 1 in each. Both
    sides are multiplied by S(h)·Γ_k.

    Near miss: `kind` selects another value function.
    """
    member_count = mixtures.get_member_count(members)
    mixture_mass = mixtures.compute_mixture_mass(
        members, histories.get_last_cycle(), history, member_count
    )
    bound = mixture_mass * histories.compute_tail(search.get_first_cycle())
    g = mixtures.get_slowdown(members, index, histories.get_last_cycle())
    yield given(mixtures.is_mixture(mixture, members), mixtures.is_valid_class(members))
    yield given(is_fixed_policy(policy), get_length(history) == search.get_first_cycle() - 1)
    yield le(search.compute_value(kind, mixture, policy, history), bound, "V_S ≤ Σ w^k_ν/g_ν(m)")
    yield eq(
        get_final_weight(members, index) * g,
        mixtures.get_prior_weight(members, index),
        "u_ν = w_ν/g_ν(m)",
    )
    yield state_mixture_node_value_is_linear.use(
        kind, mixture, members, policy, *search.make_history_node(history)
    )
    yield state_mass_sum_bounds_discounted_value_sum.use(members, policy, history, member_count)
    yield mixtures.state_member_weight_is_prior_over_slowdown.use(
        members, index, histories.get_last_cycle()
    )
