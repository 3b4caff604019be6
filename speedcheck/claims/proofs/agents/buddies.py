"""Heaven, hell and the buddies: equation 5, Remark 12, Corollary 14 and Theorem 18."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import histories, mixtures, pairs, regret, search, values
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node, is_fixed_policy
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents import coin, gated
from speedcheck.model.exact import ONE, ZERO, Q, select


@checking.declare(checking.Int())
def get_script(value: Any, buddy: Any) -> None:
    """Declare the script of `buddy`: it first outputs the percepts of the history `value`."""


@checking.declare(checking.Bool())
def is_favoured(value: Any, buddy: Any, action: Any) -> None:
    """Declare whether `buddy` sends `action` to heaven in the cycle after its script. The Boolean
    `value` is unconstrained.
    """


def is_rewarded(buddy: Any, history: Any, action: Any) -> Any:
    """Return whether `buddy` pays reward 1 for `action` after a `history` that is at least as long
    as its script, which holds if the action in the cycle after the script is favoured.
    """
    is_at_script_end = get_length(history) == get_length(get_script(buddy))
    return select(is_at_script_end, is_favoured(buddy, action), is_in_heaven(buddy, history))


@checking.define(checking.Bool())
def is_in_heaven(buddy: Any, history: Any) -> Any:
    """Return whether `history` has an action that `buddy` favours in the cycle after its script."""
    parent = histories.get_parent(history)
    return (history != ROOT) & is_rewarded(buddy, parent, histories.get_last_action(history))


def get_response(buddy: Any, history: Any, action: Any) -> Any:
    """Return the percept that the deterministic `buddy` outputs after `history` and `action`: the
    next one of its script, and after the script `WIN` in heaven or `LOSS` in hell.
    """
    scripted_percept = histories.get_last_percept(
        histories.get_prefix(get_script(buddy), get_length(history) + 1)
    )
    final_percept = select(
        is_rewarded(buddy, history, action),
        histories.get_win_percept(),
        histories.get_loss_percept(),
    )
    return select(
        get_length(history) < get_length(get_script(buddy)), scripted_percept, final_percept
    )


@checking.for_all("history")
def is_buddy(buddy: Any, history: Any) -> Any:
    """Return whether `buddy` has the masses of the model's `Buddy`."""
    response = get_response(
        buddy, histories.get_parent(history), histories.get_last_action(history)
    )
    is_response = histories.get_last_percept(history) == response
    step_mass = select(is_response, get_mass(buddy, histories.get_parent(history)), ZERO)
    return get_mass(buddy, history) == select(history == ROOT, ONE, step_mass)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("buddy history action percept_count"),
    )
)
def state_buddy_successors_sum_to_mass_or_zero(
    buddy: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """In ν = `buddy`, Σ_e ν(hae) over the first `percept_count` percepts is ν(h) if they include
    its response to h = `history` and a = `action`, and otherwise 0.
    """
    node = Node(search.Stage.BACKUP, history, action, percept_count)
    expected_mass = select(
        get_response(buddy, history, action) < percept_count, get_mass(buddy, history), ZERO
    )
    yield given(is_buddy(buddy), node.is_valid())
    yield eq(node.get_mass(buddy), expected_mass, "Σ_e ν(hae) = ν(h), or 0 without the response")
    yield node.unfold_mass(buddy, action)
    yield is_buddy.instantiate(buddy, node.successor)


@lemma(checking.Deduce(EVERY_SIZE, buddy=checking.Int()))
def state_buddy_is_environment(buddy: Any) -> ProofLines:
    """Any `buddy` is a semimeasure whose empty history has mass 1."""
    yield given(is_buddy(buddy))
    yield holds(
        histories.is_semimeasure(buddy) & (get_mass(buddy, ROOT) == 1), "a buddy is an environment"
    )
    history, action = histories.is_semimeasure.get_witness(buddy)
    yield histories.is_semimeasure.generalize(buddy)
    yield is_buddy.instantiate(buddy, ROOT)
    yield state_buddy_successors_sum_to_mass_or_zero.use(
        buddy, history, action, histories.get_percept_count()
    )


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("buddy policy history action percept_count"),
    )
)
def state_buddy_backup_follows_response(
    buddy: Any, policy: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """Let `history` have mass 1 in `buddy` and end before the last cycle. If the first
    `percept_count` percepts include the response to `action`, that successor has mass 1, and the
    backup of `policy` is its gain plus its weighted value. Otherwise the backup is 0.
    """
    node = Node(search.Stage.BACKUP, history, action, percept_count)
    response = get_response(buddy, history, action)
    successor = histories.get_child(history, action, response)
    response_value = search.compute_gain(RECURSIVE, successor)
    response_value += search.compute_value(RECURSIVE, buddy, policy, successor)
    yield given(is_buddy(buddy), node.is_valid(), get_length(history) < histories.get_last_cycle())
    yield given(get_mass(buddy, history) == 1)
    yield eq(
        node.get_value(RECURSIVE, buddy, policy),
        select(response < percept_count, response_value, ZERO),
        "the backup = the gain plus the value of the response, or 0",
    )
    yield when(
        response < percept_count, eq(get_mass(buddy, successor), 1, "the response has mass 1")
    )
    yield node.unfold_value(RECURSIVE, buddy, policy)
    yield is_buddy.instantiate(buddy, node.successor)
    yield state_buddy_is_environment.use(buddy)
    yield values.state_zero_mass_implies_zero_value.use(
        RECURSIVE, buddy, policy, *search.make_history_node(node.successor)
    )


def get_buddy_successor(buddy: Any, policy: Any, history: Any) -> Any:
    """Return `history`, followed by the action of `policy` and the response of `buddy`."""
    action = histories.get_policy_action(policy, history)
    return histories.get_child(history, action, get_response(buddy, history, action))


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=histories.is_terminal,
            children=lambda **case: [{"history": get_buddy_successor(**case)}],
            height=lambda history: histories.get_last_cycle() - get_length(history),
        ),
        **make_integers("buddy policy history"),
    )
)
def state_buddy_value_is_discount_tail_or_zero(buddy: Any, policy: Any, history: Any) -> ProofLines:
    """If `history` has mass 1 in `buddy` and is at least as long as its script, the weighted value
    of a fixed `policy` is Γ_t if its next action is rewarded (heaven), and otherwise 0 (hell).
    """
    action = histories.get_policy_action(policy, history)
    expected_value = select(
        is_rewarded(buddy, history, action), histories.get_remaining_weight(history), ZERO
    )
    yield given(is_buddy(buddy), is_fixed_policy(policy), get_mass(buddy, history) == 1)
    yield given(get_length(history) >= get_length(get_script(buddy)))
    yield eq(
        search.compute_value(RECURSIVE, buddy, policy, history),
        expected_value,
        "V = 1 in heaven and 0 in hell",
    )
    successor = get_buddy_successor(buddy, policy, history)
    yield search.compute_value.unfold(RECURSIVE, buddy, policy, history)
    yield state_buddy_backup_follows_response.use(
        buddy, policy, history, action, histories.get_percept_count()
    )
    yield search.state_recursive_gain_is_discounted_reward.use(successor)
    yield is_in_heaven.unfold(buddy, successor)
    yield histories.compute_tail.unfold(get_length(history) + 1)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=lambda buddy, t: t >= get_length(get_script(buddy)),
            children=lambda t: [{"t": t + 1}],
            height=lambda buddy, t: get_length(get_script(buddy)) - t,
        ),
        **make_integers("buddy policy rival t"),
    )
)
def state_buddy_values_differ_by_discount_tail(
    buddy: Any, policy: Any, rival: Any, t: Any
) -> ProofLines:
    """Let the fixed policies `policy` and `rival` both follow the script of `buddy`, and let only
    `policy` take a favoured action in the next cycle k, which is within the lifetime. If the
    script's first `t` cycles have mass 1, the weighted value of `policy` after them exceeds that of
    `rival` by Γ_k.
    """
    script_history = get_script(buddy)
    history = histories.get_prefix(script_history, t)
    yield given(
        is_buddy(buddy),
        is_fixed_policy(policy),
        is_fixed_policy(rival),
        get_mass(buddy, history) == 1,
    )
    yield given(
        t >= 0,
        t <= get_length(script_history),
        get_length(script_history) < histories.get_last_cycle(),
    )
    yield given(
        histories.is_on_policy(policy, script_history),
        is_favoured(buddy, histories.get_policy_action(policy, script_history)),
    )
    yield given(
        histories.is_on_policy(rival, script_history),
        checking.negation(is_favoured(buddy, histories.get_policy_action(rival, script_history))),
    )
    yield eq(
        regret.compute_value_difference(RECURSIVE, buddy, policy, rival, history),
        histories.get_remaining_weight(script_history),
        "the difference = Γ_k",
    )
    successor = histories.get_prefix(script_history, t + 1)
    yield histories.get_prefix.unfold(script_history, t)
    yield histories.state_history_equals_parent_plus_last_cycle.use(successor)
    for each_policy in (policy, rival):
        yield histories.state_prefix_follows_policy.use(each_policy, script_history, t + 1)
        yield histories.is_on_policy.unfold(each_policy, successor)
        yield search.compute_value.unfold(RECURSIVE, buddy, each_policy, history)
        yield state_buddy_backup_follows_response.use(
            buddy,
            each_policy,
            history,
            histories.get_last_action(successor),
            histories.get_percept_count(),
        )
        yield state_buddy_value_is_discount_tail_or_zero.use(buddy, each_policy, script_history)


@checking.declare(checking.Int())
def get_buddy_index(
    value: Any, members: Any, script_history: Any, action: Any
) -> histories.Conditions:
    """Declare the index in `members` of the buddy that replays `script_history` and favours
    `action`. `value` is a valid index even if there is no such buddy.
    """
    yield histories.is_index(value, mixtures.get_member_count(members))


@checking.for_all("script_history", "action", "other_action")
def has_buddies(members: Any, script_history: Any, action: Any, other_action: Any) -> Any:
    """Return whether `members` has, for every `script_history` shorter than the lifetime and every
    `action`, a buddy with that script that favours `action` and no `other_action`.
    """
    buddy = mixtures.get_member(members, get_buddy_index(members, script_history, action))
    favours_only_action = is_favoured(buddy, other_action) == (other_action == action)
    is_within_lifetime = get_length(script_history) < histories.get_last_cycle()
    return implies(
        is_within_lifetime & histories.is_action(action),
        is_buddy(buddy) & (get_script(buddy) == script_history) & favours_only_action,
    )


@lemma(
    checking.Induct(EVERY_SIZE, histories.PREFIXES, **make_integers("members policy rival history"))
)
def state_dominating_rival_takes_same_action(
    members: Any, policy: Any, rival: Any, history: Any
) -> ProofLines:
    """Let `policy` and `rival` be fixed policies. If `members` includes the buddies and `rival` is
    at least as good as `policy` in every member, then at any `history` that follows `policy` and
    has Γ_t > 0, `rival` follows `history` too and takes the same next action.
    """
    action, rival_action = (
        histories.get_policy_action(policy, history),
        histories.get_policy_action(rival, history),
    )
    yield given(
        has_buddies(members), regret.is_never_worse(RECURSIVE, members, rival, policy, ROOT)
    )
    yield given(is_fixed_policy(policy), is_fixed_policy(rival))
    yield given(
        histories.is_on_policy(policy, history), histories.get_remaining_weight(history) > 0
    )
    yield holds(
        histories.is_on_policy(rival, history) & (rival_action == action), "the actions are equal"
    )
    index = get_buddy_index(members, history, action)
    buddy = mixtures.get_member(members, index)
    yield histories.is_on_policy.unfold(policy, history)
    yield histories.is_on_policy.unfold(rival, history)
    yield histories.compute_tail.unfold(get_length(history) + 1)
    yield histories.state_discount_tail_is_nonincreasing.use(
        get_length(history), get_length(history) + 1
    )
    yield has_buddies.instantiate(members, history, action, action)
    yield has_buddies.instantiate(members, history, action, rival_action)
    yield regret.is_never_worse.instantiate(RECURSIVE, members, rival, policy, ROOT, index)
    yield histories.state_prefix_follows_policy.use(policy, history, t=0)
    yield state_buddy_is_environment.use(buddy)
    yield state_buddy_values_differ_by_discount_tail.use(buddy, policy, rival, t=0)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("members policy rival environment")))
def state_dominating_rival_has_same_value(
    members: Any, policy: Any, rival: Any, environment: Any, requires_buddies: bool = True
) -> ProofLines:
    """Let `policy` and `rival` be fixed policies. If the class `members` includes the buddy
    environments and `rival` is at least as good as `policy` in every member, the two have the same
    value at the empty history of any semimeasure `environment`.

    Proof: induct over the histories of the policy. A rival that first differs from it while Γ_t > 0
    is worse in a buddy. Any other has the same value in every environment.

    Near miss: if `requires_buddies` is false, `members` is arbitrary.
    """
    yield given(
        implies(requires_buddies, has_buddies(members)),
        is_fixed_policy(policy),
        is_fixed_policy(rival),
    )
    yield given(
        regret.is_never_worse(RECURSIVE, members, rival, policy, ROOT),
        histories.is_semimeasure(environment),
    )
    yield eq(
        regret.compute_value_difference(RECURSIVE, environment, rival, policy, ROOT),
        0,
        "the values are equal",
    )
    tail_bound = 0
    [history] = values.has_same_actions_above.get_witness(policy, rival, tail_bound)
    yield values.has_same_actions_above.generalize(policy, rival, tail_bound)
    yield state_dominating_rival_takes_same_action.use(members, policy, rival, history)
    yield histories.is_on_policy.unfold(policy, ROOT)
    yield values.state_agreement_bounds_node_value_distance.use(
        environment, policy, rival, tail_bound, *search.ROOT_NODE
    )


def is_gate(buddy: Any) -> Any:
    """Return whether `buddy` has an empty script, so the first action selects heaven or hell."""
    return is_buddy(buddy) & (get_script(buddy) == ROOT)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("gate policy")))
def state_first_action_determines_gate_value(gate: Any, policy: Any) -> ProofLines:
    """A `gate`, which is a buddy with an empty script, is an environment. In it, a fixed `policy`
    has the weighted value Γ_1 if its first action is favoured, and otherwise 0.
    """
    expected_value = select(
        is_favoured(gate, histories.get_policy_action(policy, ROOT)),
        histories.compute_tail(1),
        ZERO,
    )
    yield given(is_gate(gate), is_fixed_policy(policy))
    yield eq(search.get_root_value(gate, policy), expected_value, "V = 1 in heaven and 0 in hell")
    yield holds(histories.is_environment(gate), "a gate is an environment")
    yield state_buddy_is_environment.use(gate)
    yield state_buddy_value_is_discount_tail_or_zero.use(gate, policy, ROOT)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment policy")))
def state_root_value_is_at_most_discount_sum(environment: Any, policy: Any) -> ProofLines:
    """The weighted value of `policy` at the empty history of `environment` lies in [0, Γ_1]."""
    root_value = search.get_root_value(environment, policy)
    yield given(histories.is_environment(environment))
    yield holds((root_value >= 0) & (root_value <= histories.compute_tail(1)), "0 ≤ Υ ≤ 1")
    yield values.state_value_is_at_most_discount_tail.use(environment, policy, *search.ROOT_NODE)
    yield histories.state_discount_tail_is_nonincreasing.use(earlier_cycle=1, later_cycle=1)


@lemma(
    checking.Induct(
        EVERY_SIZE, mixtures.MEMBERS, **make_integers("members policy index member_count")
    )
)
def state_member_terms_bound_score(
    members: Any, policy: Any, index: Any, member_count: Any
) -> ProofLines:
    """Let Υ = Σ w_ν·V_ν for `policy`, over the first `member_count` environments of the Bayes class
    `members`. Then 0 ≤ Υ ≤ Σ w_ν, and the member μ at `index` has Υ ≥ w_μ·V_μ and
    Σ w_ν − Υ ≥ w_μ·(1 − V_μ). Both sides are multiplied by Γ_1.
    """
    score = regret.sum_values(RECURSIVE, members, policy, ROOT, member_count)
    deficit = mixtures.sum_weights(members, member_count) * histories.compute_tail(1) - score
    member_value = search.get_root_value(mixtures.get_member(members, index), policy)
    weight = mixtures.get_prior_weight(members, index)
    yield given(
        mixtures.is_valid_class(members),
        checking.negation(mixtures.is_slowed(members)),
        member_count <= mixtures.get_member_count(members),
    )
    yield holds((score >= 0) & (deficit >= 0), "0 ≤ Υ ≤ Σ w_ν")
    yield when(
        histories.is_index(index, member_count), ge(score, weight * member_value, "Υ ≥ w_μ·V_μ")
    )
    yield when(
        histories.is_index(index, member_count),
        ge(
            deficit,
            weight * (histories.compute_tail(1) - member_value),
            "Σ w_ν − Υ ≥ w_μ·(1 − V_μ)",
        ),
    )
    yield regret.sum_values.unfold(RECURSIVE, members, policy, ROOT, member_count)
    yield mixtures.sum_weights.unfold(members, member_count)
    yield mixtures.compute_member_weight.unfold(
        members, member_count - 1, histories.get_last_cycle()
    )
    yield mixtures.is_valid_class.instantiate(members, member_count - 1, histories.ANY_INDEX)
    yield state_root_value_is_at_most_discount_sum.use(
        mixtures.get_member(members, member_count - 1), policy
    )


@checking.for_all("action", is_heaven=checking.Bool())
def has_constant_outcome(gate: Any, is_heaven: Any, action: Any) -> Any:
    """Return whether `gate` sends every action to heaven if `is_heaven`, and otherwise to hell."""
    return is_favoured(gate, action) == is_heaven


def has_heaven_and_hell(xi: Any, members: Any, heaven_index: Any, hell_index: Any) -> Any:
    """Return whether `xi` is a Bayes mixture of the environments `members`, with Σ w ≤ 1, that has
    heaven at `heaven_index` and hell at `hell_index`, both with positive weights.
    """
    conditions = [
        mixtures.is_valid_mixture(xi, members),
        checking.negation(mixtures.is_slowed(members)),
    ]
    for index, is_heaven in ((heaven_index, True), (hell_index, False)):
        gate = mixtures.get_member(members, index)
        conditions += [
            histories.is_index(index, mixtures.get_member_count(members)),
            mixtures.get_prior_weight(members, index) > 0,
            is_gate(gate),
            has_constant_outcome(gate, is_heaven),
        ]
    return checking.all_of(conditions)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("xi members policy heaven_index hell_index")))
def state_score_is_strictly_between_zero_and_one(
    xi: Any,
    members: Any,
    policy: Any,
    heaven_index: Any,
    hell_index: Any,
    relation: checking.Relation = ge,
) -> ProofLines:
    """Let `xi` be a Bayes mixture of the environments `members`, with Σ w ≤ 1. If Γ_1 > 0, and `xi`
    has heaven at `heaven_index` and hell at `hell_index`, both with positive weights, the
    intelligence Υ of a fixed `policy` satisfies 0 < w_heaven ≤ Υ ≤ 1 − w_hell < 1.

    Proof: values are linear in the members, and are 1 in heaven and 0 in hell. Scores are
    multiplied by Γ_1.

    Near miss: `relation` replaces the ≥ in Υ ≥ w_heaven.
    """
    score = search.get_root_value(xi, policy)
    yield given(
        has_heaven_and_hell(xi, members, heaven_index, hell_index),
        is_fixed_policy(policy),
        histories.compute_tail(1) > 0,
    )
    yield relation(
        score,
        mixtures.get_prior_weight(members, heaven_index) * histories.compute_tail(1),
        "Υ ≥ w_heaven",
    )
    yield le(
        score,
        (1 - mixtures.get_prior_weight(members, hell_index)) * histories.compute_tail(1),
        "Υ ≤ 1 − w_hell",
    )
    yield holds((score > 0) & (score < histories.compute_tail(1)), "0 < Υ < 1")
    yield regret.state_mixture_node_value_is_linear.use(
        RECURSIVE, xi, members, policy, *search.ROOT_NODE
    )
    for index, is_heaven in ((heaven_index, True), (hell_index, False)):
        gate = mixtures.get_member(members, index)
        yield state_member_terms_bound_score.use(
            members, policy, index, mixtures.get_member_count(members)
        )
        yield state_first_action_determines_gate_value.use(gate, policy)
        yield has_constant_outcome.instantiate(
            gate, is_heaven, histories.get_policy_action(policy, ROOT)
        )


@lemma(
    checking.Deduce(
        EVERY_SIZE, **make_integers("prior gate xi members policy heaven_index hell_index")
    )
)
def state_score_is_near_zero_or_one(
    prior: Any,
    gate: Any,
    xi: Any,
    members: Any,
    policy: Any,
    heaven_index: Any,
    hell_index: Any,
    margin: Q = Q(1, 1000),
) -> ProofLines:
    """Let the Bayes mixture `xi` of the environments `members`, with Σ w ≤ 1, have heaven at
    `heaven_index` and hell at `hell_index`, both with positive weights. Let `gate` lead to heaven
    or hell by the first action, and let Γ_1 > 0. Under `prior` = 0.999·`gate` + 0.001·`xi`, the
    intelligence of a fixed `policy` is below 0.001 or above 0.999.

    Proof: values are linear. The gate adds 0 or 0.999, and by equation 5, ξ adds strictly between 0
    and 0.001.

    Near miss: `margin` replaces 0.001, and 1 − `margin` replaces 0.999, in the conclusion.
    """
    # The weights do not depend on the environment or on the favoured actions.
    pair = pairs.Pair(prior, gate, xi, *gated(coin, [0]).weights)
    score = search.get_root_value(prior, policy)
    yield given(
        pairs.is_pair(*pair), is_gate(gate), is_fixed_policy(policy), histories.compute_tail(1) > 0
    )
    yield given(has_heaven_and_hell(xi, members, heaven_index, hell_index))
    scale = histories.compute_tail(1)
    is_extreme = (score < margin * scale) | (score > (1 - margin) * scale)
    yield holds(is_extreme, "Υ < 0.001 or Υ > 0.999")
    yield pairs.state_value_is_linear_in_environment.use(policy, ROOT, *pair)
    yield state_first_action_determines_gate_value.use(gate, policy)
    yield state_score_is_strictly_between_zero_and_one.use(
        xi, members, policy, heaven_index, hell_index
    )


@lemma(
    checking.Deduce(
        EVERY_SIZE, **make_integers("prior gate xi policy other_policy"), epsilon=checking.Real()
    )
)
def state_rigged_prior_gives_policy_low_score(
    prior: Any,
    gate: Any,
    xi: Any,
    policy: Any,
    other_policy: Any,
    epsilon: Any,
    relation: checking.Relation = le,
) -> ProofLines:
    """Let Γ_1 > 0, let `xi` be an environment, and let the environment `gate` send the first action
    of a fixed `policy` to hell, and that of a fixed `other_policy` to heaven. For
    0 < ε = `epsilon` ≤ 1, `prior` = (1 − ε)·`gate` + ε·`xi` is an environment in which
    Υ(`policy`) ≤ ε and the maximum intelligence Υ is at least 1 − ε.

    Proof: values are linear, and are 1 in heaven and 0 in hell. Scores are multiplied by Γ_1.

    Near miss: `relation` replaces the ≤ in Υ(`policy`) ≤ ε.
    """
    yield given(epsilon > 0, epsilon <= 1)
    # The weights do not depend on the environment or on the favoured actions.
    pair = pairs.Pair(prior, gate, xi, *gated(coin, [0], epsilon).weights)
    yield given(
        pairs.is_pair(*pair),
        is_gate(gate),
        histories.is_environment(xi),
        histories.compute_tail(1) > 0,
    )
    yield given(
        is_fixed_policy(policy),
        checking.negation(is_favoured(gate, histories.get_policy_action(policy, ROOT))),
    )
    yield given(
        is_fixed_policy(other_policy),
        is_favoured(gate, histories.get_policy_action(other_policy, ROOT)),
    )
    yield relation(
        search.get_root_value(prior, policy), epsilon * histories.compute_tail(1), "Υ(π) ≤ ε"
    )
    yield ge(
        search.get_root_value(prior, BEST),
        (1 - epsilon) * histories.compute_tail(1),
        "max Υ ≥ 1 − ε",
    )
    yield holds(histories.is_environment(prior), "ξ′ is an environment")
    yield values.state_value_is_between_worst_and_best.use(
        RECURSIVE, prior, other_policy, *search.ROOT_NODE
    )
    yield pairs.state_pair_mixture_is_environment.use(ROOT, *pair)
    for each_policy in (policy, other_policy):
        yield pairs.state_value_is_linear_in_environment.use(each_policy, ROOT, *pair)
        yield state_first_action_determines_gate_value.use(gate, each_policy)
        yield state_root_value_is_at_most_discount_sum.use(xi, each_policy)
