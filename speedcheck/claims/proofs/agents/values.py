"""Leike and Hutter's Definitions 3 and 4 and Lemma 5."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import histories, search
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node, is_fixed_policy
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model.agents.steps import compute_normaliser
from speedcheck.model.exact import ONE, ZERO, select

#: The induction over search nodes for any value function, environment and policy.
_SEARCH_INDUCTION = search.make_search_induction(
    search.choose_induction_action, **make_integers("kind environment policy")
)


@lemma(
    search.make_search_induction(
        search.choose_induction_action, **make_integers("environment policy")
    )
)
def state_value_is_at_most_discount_tail(
    environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """If `environment` is a semimeasure, the weighted recursive value of `policy` at the search
    node that `node_fields` specify lies between 0 and Γ_t times the node's mass.
    """
    node = Node(**node_fields)
    weighted_value = node.get_value(RECURSIVE, environment, policy)
    yield given(histories.is_semimeasure(environment))
    yield ge(weighted_value, 0, "V ≥ 0")
    yield le(
        weighted_value,
        node.get_mass(environment) * histories.get_remaining_weight(node.history),
        "V ≤ 1",
    )
    action = search.choose_induction_action(environment, policy, node.history)
    cycle = get_length(node.history) + 1
    yield node.unfold_value(RECURSIVE, environment, policy, action)
    yield node.unfold_mass(environment, action)
    yield histories.compute_tail.unfold(cycle)
    yield histories.state_discount_tail_is_nonincreasing.use(cycle, cycle)
    if node.is_backup:
        yield search.state_recursive_gain_is_discounted_reward.use(node.successor)


@lemma(_SEARCH_INDUCTION)
def state_value_is_between_worst_and_best(
    kind: Any, environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """At the search node that `node_fields` specify, the weighted value of `policy` in
    `environment` lies between those of `WORST` and `BEST`, for any value function `kind`.
    """
    node = Node(**node_fields)
    policy_value = node.get_value(kind, environment, policy)
    yield le(policy_value, node.get_value(kind, environment, BEST), "V^π ≤ V*")
    yield ge(
        policy_value, node.get_value(kind, environment, search.WORST), "V^π ≥ the minimum value"
    )
    action = search.choose_action(kind, environment, policy, node.history)
    for each_policy in (policy, BEST, search.WORST):
        yield node.unfold_value(kind, environment, each_policy, action)


@lemma(_SEARCH_INDUCTION)
def state_zero_mass_implies_zero_value(
    kind: Any, environment: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """If the search node that `node_fields` specify has mass 0 in the semimeasure `environment`,
    then `policy` has weighted value 0 there, for any value function `kind`.
    """
    node = Node(**node_fields)
    yield given(histories.is_semimeasure(environment))
    weighted_value = node.get_value(kind, environment, policy)
    yield when(node.get_mass(environment) <= 0, eq(weighted_value, 0, "the weighted value is 0"))
    action = search.choose_action(kind, environment, policy, node.history)
    yield node.unfold_value(kind, environment, policy, action)
    yield node.unfold_mass(environment, action)
    if node.is_backup:
        yield state_successor_mass_is_nonnegative.use(
            environment, node.history, node.action, node.percept_count - 1
        )


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("environment history action percept_count"),
    )
)
def state_successor_mass_is_nonnegative(
    environment: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """In `environment`, the total mass of the first `percept_count` successors of `history` and
    `action` is nonnegative.
    """
    yield ge(
        histories.sum_successor_masses(environment, history, action, percept_count),
        0,
        "Σ_e ν(hae) ≥ 0",
    )
    yield histories.sum_successor_masses.unfold(environment, history, action, percept_count)


@checking.define(checking.Real(), history_mass=checking.Real(), scale=checking.Real())
def get_normaliser(history_mass: Any, scale: Any) -> Any:
    """Return 1/(`history_mass`·`scale`) as in `Value.of`, or 0 unless both are positive."""
    is_defined = (history_mass > 0) & (scale > 0)
    positive_mass = select(is_defined, history_mass, ONE)
    positive_scale = select(is_defined, scale, ONE)
    return select(is_defined, compute_normaliser(positive_mass, positive_scale), ZERO)


@lemma(checking.Deduce("all reals", **make_reals("history_mass scale")))
def state_normaliser_is_reciprocal_or_zero(history_mass: Any, scale: Any) -> ProofLines:
    """`get_normaliser` is 1/(`history_mass`·`scale`) if both are positive, and otherwise 0."""
    normaliser = get_normaliser(history_mass, scale)
    is_defined = (history_mass > 0) & (scale > 0)
    yield when(is_defined, eq(history_mass * scale * normaliser, 1, "the reciprocal"))
    yield when(checking.negation(is_defined), eq(normaliser, 0, "the normaliser is 0"))
    yield get_normaliser.unfold(history_mass, scale)


@lemma(
    checking.Deduce(
        "all reals",
        weighted_value=checking.Real(),
        history_mass=checking.Real(),
        scale=checking.Real(),
    )
)
def state_normaliser_maps_into_unit_interval(
    weighted_value: Any, history_mass: Any, scale: Any
) -> ProofLines:
    """If 0 ≤ `weighted_value` ≤ `history_mass`·`scale` with nonnegative factors, then its
    normalised value V lies in [0, 1], is 0 if `scale` is 0, and satisfies
    `weighted_value` = `history_mass`·`scale`·V.
    """
    value = weighted_value * get_normaliser(history_mass, scale)
    yield given(history_mass >= 0, scale >= 0)
    yield given(weighted_value >= 0, weighted_value <= history_mass * scale)
    yield eq(weighted_value, history_mass * scale * value, "the weighted value = ν(h)·Γ_t·V")
    yield holds((value >= 0) & (value <= 1), "0 ≤ V ≤ 1")
    yield when(scale == 0, eq(value, 0, "V = 0 where Γ_t = 0"))
    yield state_normaliser_is_reciprocal_or_zero.use(history_mass, scale)


@checking.define(checking.Real())
def compute_normalised_value(environment: Any, policy: Any, history: Any) -> Any:
    """Return the recursive value V^π_ν(h) of `policy` after `history` in `environment`: its
    weighted value divided by ν(h)·Γ_t, or 0 if that product is 0.
    """
    weighted_value = search.compute_value(RECURSIVE, environment, policy, history)
    scale = histories.get_remaining_weight(history)
    return weighted_value * get_normaliser(get_mass(environment, history), scale)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment policy history")))
def state_normalised_value_is_in_unit_interval(
    environment: Any, policy: Any, history: Any
) -> ProofLines:
    """In a semimeasure ν = `environment`, the recursive value V of `policy` after `history` lies in
    [0, 1], is 0 if Γ_t = 0, and has the weighted value ν(h)·Γ_t·V.
    """
    value = compute_normalised_value(environment, policy, history)
    weighted_value = search.compute_value(RECURSIVE, environment, policy, history)
    history_mass, scale = get_mass(environment, history), histories.get_remaining_weight(history)
    yield given(histories.is_semimeasure(environment))
    yield eq(weighted_value, history_mass * scale * value, "the weighted value = ν(h)·Γ_t·V")
    yield holds((value >= 0) & (value <= 1), "0 ≤ V ≤ 1")
    yield when(scale == 0, eq(value, 0, "V = 0 where Γ_t = 0"))
    yield compute_normalised_value.unfold(environment, policy, history)
    yield state_normaliser_maps_into_unit_interval.use(weighted_value, history_mass, scale)
    yield state_value_is_at_most_discount_tail.use(
        environment, policy, *search.make_history_node(history)
    )
    yield histories.state_discount_tail_is_nonincreasing.use(
        get_length(history) + 1, get_length(history) + 1
    )


@checking.define(checking.Real())
def compute_printed_backup(
    environment: Any, policy: Any, history: Any, action: Any, percept_count: Any
) -> Any:
    """Return the sum as printed in Definition 3, Σ_e (γ_t·r + Γ_t+1·V^π(hae))·ν(hae), over the
    first `percept_count` percepts e, for ν = `environment`, π = `policy`, h = `history` and
    a = `action`.
    """
    cycle = get_length(history) + 1
    successor = histories.get_child(history, action, percept_count - 1)
    successor_value = compute_normalised_value(environment, policy, successor)
    future_value = histories.compute_tail(cycle + 1) * successor_value
    discounted_reward = histories.get_discount(cycle) * histories.get_reward(percept_count - 1)
    term = (discounted_reward + future_value) * get_mass(environment, successor)
    previous_sum = compute_printed_backup(environment, policy, history, action, percept_count - 1)
    return select(percept_count <= 0, ZERO, previous_sum + term)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("environment policy history action percept_count"),
    )
)
def state_backup_equals_printed_sum(
    environment: Any, policy: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """In a semimeasure `environment`, before the last cycle, the model's recursive backup of
    `action` after `history` equals the sum printed in Definition 3, over the first `percept_count`
    percepts.
    """
    arguments = environment, policy, history, action, percept_count
    yield given(
        histories.is_semimeasure(environment), get_length(history) < histories.get_last_cycle()
    )
    yield given(percept_count <= histories.get_percept_count())
    yield eq(
        search.compute_backup(RECURSIVE, *arguments),
        compute_printed_backup(*arguments),
        "the backup = the printed sum",
    )
    successor = histories.get_child(history, action, percept_count - 1)
    yield search.compute_backup.unfold(RECURSIVE, *arguments)
    yield compute_printed_backup.unfold(*arguments)
    yield search.state_recursive_gain_is_discounted_reward.use(successor)
    yield state_normalised_value_is_in_unit_interval.use(environment, policy, successor)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment policy history")))
def state_value_satisfies_recursive_definition(
    environment: Any, policy: Any, history: Any, relation: checking.Relation = le
) -> ProofLines:
    """In a semimeasure ν = `environment`, the model's recursive value V of a fixed `policy` after
    `history` satisfies Definition 3: it lies in [0, 1], is 0 if Γ_t = 0, and otherwise has
    ν(h)·Γ_t·V = Σ_e (γ_t·r + Γ_t+1·V(hae))·ν(hae).

    Proof: induct over the cycles and the percepts of the model's search.

    Near miss: `relation` replaces the ≤ in V ≤ 1.
    """
    value = compute_normalised_value(environment, policy, history)
    scale = histories.get_remaining_weight(history)
    action = histories.get_policy_action(policy, history)
    printed_sum = compute_printed_backup(
        environment, policy, history, action, histories.get_percept_count()
    )
    yield given(histories.is_semimeasure(environment), is_fixed_policy(policy))
    yield relation(value, 1, "V ≤ 1")
    yield ge(value, 0, "V ≥ 0")
    yield when(scale == 0, eq(value, 0, "V = 0 where Γ_t = 0"))
    yield when(
        scale > 0,
        eq(
            get_mass(environment, history) * scale * value, printed_sum, "V satisfies the recursion"
        ),
    )
    yield state_normalised_value_is_in_unit_interval.use(environment, policy, history)
    yield state_backup_equals_printed_sum.use(
        environment, policy, history, action, histories.get_percept_count()
    )
    yield search.compute_value.unfold(RECURSIVE, environment, policy, history)
    yield histories.compute_tail.unfold(get_length(history) + 1)


@checking.for_all("history")
def is_greedy(kind: Any, environment: Any, aim: Any, policy: Any, history: Any) -> Any:
    """Return whether, at every history, the action of `policy` attains the value of `aim` (`BEST`
    or `WORST`) in `environment`, for the value function `kind`. An `Agent` is such a policy.
    """
    action_value = search.get_action_value(
        kind, environment, aim, history, histories.get_policy_action(policy, history)
    )
    return action_value == search.compute_value(kind, environment, aim, history)


@checking.for_all("history")
def is_optimal(environment: Any, policy: Any, history: Any) -> Any:
    """Return whether `policy` has the optimal recursive value in `environment` at every history."""
    optimal_value = search.compute_value(RECURSIVE, environment, BEST, history)
    return search.compute_value(RECURSIVE, environment, policy, history) == optimal_value


@lemma(
    search.make_search_induction(
        search.get_induction_action, **make_integers("kind environment aim policy")
    )
)
def state_greedy_policy_attains_extreme_value(
    kind: Any, environment: Any, aim: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """If a fixed `policy` is greedy for `aim` (`BEST` or `WORST`) in `environment`, both have the
    same weighted value at the search node that `node_fields` specify, for any value function
    `kind`.
    """
    node = Node(**node_fields)
    yield given(is_fixed_policy(policy), is_greedy(kind, environment, aim, policy))
    yield eq(
        node.get_value(kind, environment, policy),
        node.get_value(kind, environment, aim),
        "V^π = V*",
    )
    yield node.unfold_value(kind, environment, policy)
    yield node.unfold_value(kind, environment, aim)
    if not node.is_backup:
        yield is_greedy.instantiate(kind, environment, aim, policy, node.history)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment agent policy history")))
def state_greedy_agent_is_optimal(
    environment: Any, agent: Any, policy: Any, history: Any, aim: int = BEST
) -> ProofLines:
    """After `history` in `environment`, some action attains V*, an `agent` that always takes such
    an action has the value V*, and `policy` has at most V*. So `agent` is optimal by Definition 4.

    Proof: induct over the cycles, actions and percepts of the model's search.

    Near miss: with `aim` = `WORST`, the agent takes the actions of minimum value.
    """
    node = search.make_history_node(history)
    optimal_value = node.get_value(RECURSIVE, environment, BEST)
    action = search.choose_action(RECURSIVE, environment, BEST, history)
    is_greedy_agent = is_fixed_policy(agent) & is_greedy(RECURSIVE, environment, aim, agent)
    yield when(
        is_greedy_agent,
        eq(node.get_value(RECURSIVE, environment, agent), optimal_value, "V^π* = V*"),
    )
    yield le(node.get_value(RECURSIVE, environment, policy), optimal_value, "V^π ≤ V*")
    yield holds(histories.is_action(action), "the optimal action is an action")
    yield eq(
        search.get_action_value(RECURSIVE, environment, BEST, history, action),
        optimal_value,
        "V*(ha) = V*",
    )
    yield state_greedy_policy_attains_extreme_value.use(RECURSIVE, environment, aim, agent, *node)
    yield state_value_is_between_worst_and_best.use(RECURSIVE, environment, policy, *node)
    yield node.unfold_value(RECURSIVE, environment, BEST, action)


@checking.for_all("history", bound=checking.Real())
def has_same_actions_above(policy: Any, other_policy: Any, bound: Any, history: Any) -> Any:
    """Return whether `other_policy` takes the same action as `policy` at every history that follows
    `policy` and has the discount tail Γ_t > `bound`.
    """
    is_above_bound = histories.get_remaining_weight(history) > bound
    is_policy_history = histories.is_on_policy(policy, history) & is_above_bound
    return implies(is_policy_history, histories.has_same_action(policy, other_policy, history))


@checking.for_all("history")
def has_same_first_actions(policy: Any, other_policy: Any, k: Any, history: Any) -> Any:
    """Return whether `other_policy` takes the same action as `policy` at every history that follows
    `policy` and has fewer than `k` cycles.
    """
    is_policy_history = histories.is_on_policy_before(policy, history, k)
    return implies(is_policy_history, histories.has_same_action(policy, other_policy, history))


@lemma(
    search.make_search_induction(
        search.get_induction_action,
        **make_integers("environment policy other_policy"),
        bound=checking.Real(),
    )
)
def state_agreement_bounds_node_value_distance(
    environment: Any, policy: Any, other_policy: Any, bound: Any, **node_fields: Any
) -> ProofLines:
    """If the fixed policies `policy` and `other_policy` take the same actions while
    Γ_t > `bound` ≥ 0, their weighted values in the semimeasure `environment` differ by at most
    `bound` times the node's mass, at any search node (`node_fields`) that follows `policy`.
    """
    node = Node(**node_fields)
    difference = node.get_value(RECURSIVE, environment, policy)
    difference -= node.get_value(RECURSIVE, environment, other_policy)
    yield given(
        histories.is_semimeasure(environment),
        is_fixed_policy(policy),
        is_fixed_policy(other_policy),
        bound >= 0,
    )
    yield given(has_same_actions_above(policy, other_policy, bound))
    yield given(node.is_valid(), node.is_on_policy(policy))
    yield le(abs(difference), node.get_mass(environment) * bound, "|V^π1 − V^π2| ≤ the bound")
    yield node.unfold_mass(environment, histories.get_policy_action(policy, node.history))
    for each_policy in (policy, other_policy):
        yield node.unfold_value(RECURSIVE, environment, each_policy)
    if node.is_backup:
        yield histories.is_on_policy.unfold(policy, node.successor)
        yield state_successor_mass_is_nonnegative.use(
            environment, node.history, node.action, node.percept_count
        )
    else:
        yield has_same_actions_above.instantiate(policy, other_policy, bound, node.history)
        yield state_value_is_at_most_discount_tail.use(environment, policy, *node)
        yield state_value_is_at_most_discount_tail.use(environment, other_policy, *node)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment policy other_policy k")))
def state_agreeing_policies_have_close_values(
    environment: Any, policy: Any, other_policy: Any, k: Any, tail_offset: int = 1
) -> ProofLines:
    """If the fixed policies `policy` and `other_policy` agree in the first `k` cycles, their values
    at the empty history of the semimeasure `environment` differ by at most Γ_k+1/Γ_1.

    Proof: induct over the model's search. After cycle k, each weighted value lies in
    [0, ν(h)·Γ_k+1]. In each earlier cycle the policies take the same action, which keeps the bound.

    Near miss: `tail_offset` replaces the 1 in Γ_k+1.
    """
    difference = search.compute_value(RECURSIVE, environment, policy, ROOT)
    difference -= search.compute_value(RECURSIVE, environment, other_policy, ROOT)
    yield given(
        histories.is_semimeasure(environment),
        is_fixed_policy(policy),
        is_fixed_policy(other_policy),
        k >= 0,
    )
    yield given(has_same_first_actions(policy, other_policy, k))
    yield le(
        abs(difference),
        get_mass(environment, ROOT) * histories.compute_tail(k + tail_offset),
        "Γ_1·|V^π1 − V^π2| ≤ Γ_k+1",
    )
    bound = histories.compute_tail(k + 1)
    [history] = has_same_actions_above.get_witness(policy, other_policy, bound)
    yield has_same_actions_above.generalize(policy, other_policy, bound)
    yield has_same_first_actions.instantiate(policy, other_policy, k, history)
    yield histories.state_discount_tail_is_nonincreasing.use(k + 1, get_length(history) + 1)
    yield histories.state_discount_tail_is_nonincreasing.use(k + 1, k + 1)
    yield histories.is_on_policy.unfold(policy, ROOT)
    yield state_agreement_bounds_node_value_distance.use(
        environment, policy, other_policy, bound, *search.ROOT_NODE
    )
