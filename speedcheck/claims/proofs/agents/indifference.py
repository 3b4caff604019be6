"""The indifference prior: Leike and Hutter's Theorem 6."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, lemma, when
from speedcheck.claims.proofs.agents import histories, mixtures, search
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents.steps import add_member, shift_action_index
from speedcheck.model.exact import ZERO, select


@checking.declare(checking.Real())
def get_mask_weight(value: Any) -> histories.Conditions:
    """Declare the prior weight that every mask has, whose `value` is positive."""
    yield value > 0


@checking.define(checking.Int())
def get_shifted_action(action: Any, shift: Any) -> Any:
    """Return `action` + `shift` modulo the number of actions, as the model's mask computes it."""
    return shift_action_index(action, shift, histories.get_action_count())


@lemma(checking.Deduce("any number of actions", **make_integers("action shift")))
def state_shift_is_modular_addition(action: Any, shift: Any) -> ProofLines:
    """If `action` and `shift` are valid action indices, `get_shifted_action` is their sum modulo
    the number of actions.
    """
    unreduced_action = action + shift
    yield given(histories.is_action(action), histories.is_action(shift))
    yield eq(
        get_shifted_action(action, shift),
        select(
            unreduced_action < histories.get_action_count(),
            unreduced_action,
            unreduced_action - histories.get_action_count(),
        ),
    )
    yield get_shifted_action.unfold(action, shift)


def extend_received_history(history: Any, received_history: Any, t: Any, action: Any) -> Any:
    """Return `received_history`, the history that the base environment sees, extended by `action`
    and by the percept of cycle `t` + 1 of `history`. If `history` has no such cycle, return
    `received_history` unchanged.
    """
    successor = histories.get_child(
        received_history, action, histories.get_last_percept(histories.get_prefix(history, t + 1))
    )
    return select(t < get_length(history), successor, received_history)


def extend_masked_history(history: Any, received_history: Any, t: Any, shift: Any) -> Any:
    """Return `received_history`, the history that the base environment sees, extended by cycle
    `t` + 1 of `history` with `shift` added to its action. If `history` has no such cycle, return
    `received_history` unchanged.
    """
    action = get_shifted_action(
        histories.get_last_action(histories.get_prefix(history, t + 1)), shift
    )
    return extend_received_history(history, received_history, t, action)


@checking.define(checking.Real())
def sum_over_masks(xi: Any, history: Any, received_history: Any, t: Any, shift_count: Any) -> Any:
    """Return the weighted sum of the masses of `history` in the masked copies of `xi` that map its
    first `t` cycles to `received_history`.

    The shift of cycle `t` + 1 is below `shift_count`, and the later shifts are arbitrary.
    """
    successor = extend_masked_history(history, received_history, t, shift_count - 1)
    total = sum_over_masks(xi, history, received_history, t, shift_count - 1)
    total += sum_over_masks(xi, history, successor, t + 1, histories.get_action_count())
    leaf_mass = add_member(ZERO, get_mask_weight(), get_mass(xi, received_history))
    return select(t >= histories.get_last_cycle(), leaf_mass, select(shift_count <= 0, ZERO, total))


@checking.define(checking.Real())
def sum_over_actions(
    xi: Any, history: Any, received_history: Any, t: Any, action_count: Any
) -> Any:
    """Return the weighted sum of the masses in `xi` of the extensions of `received_history` by the
    percepts of `history` after cycle `t`, over all action sequences whose action in cycle `t` + 1
    is below `action_count`. The sum does not depend on the actions of `history`.
    """
    successor = extend_received_history(history, received_history, t, action_count - 1)
    total = sum_over_actions(xi, history, received_history, t, action_count - 1)
    total += sum_over_actions(xi, history, successor, t + 1, histories.get_action_count())
    leaf_mass = get_mask_weight() * get_mass(xi, received_history)
    return select(
        t >= histories.get_last_cycle(), leaf_mass, select(action_count <= 0, ZERO, total)
    )


@checking.for_all("history")
def is_indifferent(prior: Any, xi: Any, history: Any) -> Any:
    """Return whether `prior` has the masses of the model's `indifference(xi, m)` up to cycle m."""
    total = sum_over_masks(xi, history, ROOT, histories.ROOT_LENGTH, histories.get_action_count())
    return implies(
        get_length(history) <= histories.get_last_cycle(), get_mass(prior, history) == total
    )


@checking.define(checking.Bool())
def has_same_percepts(history: Any, other_history: Any) -> Any:
    """Return whether `history` and `other_history` differ only in their actions."""
    last_percept = histories.get_last_percept(history)
    has_same_last_percept = last_percept == histories.get_last_percept(other_history)
    parents = histories.get_parent(history), histories.get_parent(other_history)
    is_same_extension = (
        (other_history != ROOT) & has_same_last_percept & has_same_percepts(*parents)
    )
    return select(history == ROOT, other_history == ROOT, is_same_extension)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=histories.PREFIXES.is_leaf,
            children=lambda history, other_history: [
                {
                    "history": histories.get_parent(history),
                    "other_history": histories.get_parent(other_history),
                }
            ],
            height=histories.PREFIXES.height,
        ),
        **make_integers("history other_history t"),
    )
)
def state_same_percepts_imply_same_length(history: Any, other_history: Any, t: Any) -> ProofLines:
    """If `history` and `other_history` have the same percepts, they have the same length, and the
    same percept in cycle `t` ≥ 1.
    """
    percepts = (
        histories.get_last_percept(histories.get_prefix(history, t)),
        histories.get_last_percept(histories.get_prefix(other_history, t)),
    )
    yield given(has_same_percepts(history, other_history), t >= 1)
    yield eq(get_length(history), get_length(other_history), "the lengths are equal")
    yield eq(*percepts, "the percepts are equal")
    yield has_same_percepts.unfold(history, other_history)
    yield histories.get_prefix.unfold(history, t)
    yield histories.get_prefix.unfold(other_history, t)


def list_mask_children(
    history: Any, received_history: Any, t: Any, shift_count: Any
) -> list[dict[str, Any]]:
    """Return the arguments of the two recursive calls in `sum_over_masks`."""
    successor = extend_masked_history(history, received_history, t, shift_count - 1)
    return [
        {"shift_count": shift_count - 1},
        {"received_history": successor, "t": t + 1, "shift_count": histories.get_action_count()},
    ]


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=lambda t, shift_count: (t >= histories.get_last_cycle()) | (shift_count <= 0),
            children=list_mask_children,
            height=lambda t, shift_count: (histories.get_last_cycle() - t, shift_count),
        ),
        **make_integers("xi history other_history received_history t shift_count"),
    )
)
def state_mask_sum_equals_rotated_action_sum(
    xi: Any, history: Any, other_history: Any, received_history: Any, t: Any, shift_count: Any
) -> ProofLines:
    """Let `history` and `other_history` have the same percepts, and extend `received_history` from
    cycle `t`. If `t` is below the lifetime, `sum_over_masks` for the first `shift_count` shifts
    equals the sum of `shift_count` cyclically consecutive terms of `sum_over_actions`, starting at
    the action of `history` in cycle `t` + 1, or at 0 if it has no such cycle. Over all shifts, the
    two sums are equal for any `t` ≥ 0.
    """

    def sum_first_actions(action_count: Any) -> Any:
        return sum_over_actions(xi, other_history, received_history, t, action_count)

    mask_sum = sum_over_masks(xi, history, received_history, t, shift_count)
    action = histories.get_last_action(histories.get_prefix(history, t + 1))
    start_index = select(t < get_length(history), action, 0)
    end_index = start_index + shift_count
    wrapped_sum = sum_first_actions(histories.get_action_count())
    wrapped_sum += sum_first_actions(end_index - histories.get_action_count())
    sum_to_end = select(
        end_index <= histories.get_action_count(), sum_first_actions(end_index), wrapped_sum
    )
    rotated_sum = sum_to_end - sum_first_actions(start_index)
    yield given(
        has_same_percepts(history, other_history),
        t >= 0,
        shift_count >= 0,
        shift_count <= histories.get_action_count(),
    )
    yield when(
        t < histories.get_last_cycle(), eq(mask_sum, rotated_sum, "the sum is a rotated sum")
    )
    yield when(
        shift_count == histories.get_action_count(),
        eq(mask_sum, sum_first_actions(shift_count), "the full sums are equal"),
    )
    yield sum_over_masks.unfold(xi, history, received_history, t, shift_count)
    wrapped_end = select(
        end_index <= histories.get_action_count(),
        end_index,
        end_index - histories.get_action_count(),
    )
    yield sum_over_actions.unfold(xi, other_history, received_history, t, wrapped_end)
    for action_count in (0, histories.get_action_count()):
        yield sum_over_actions.unfold(xi, other_history, received_history, t, action_count)
    yield state_shift_is_modular_addition.use(action, shift_count - 1)
    yield state_same_percepts_imply_same_length.use(history, other_history, t + 1)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("prior xi history other_history")))
def state_same_percepts_imply_same_mass(
    prior: Any, xi: Any, history: Any, other_history: Any
) -> ProofLines:
    """If `history` and `other_history` have the same percepts and end within the lifetime, they
    have the same mass in `prior`, the indifference prior of `xi`.
    """
    yield given(is_indifferent(prior, xi), has_same_percepts(history, other_history))
    yield given(get_length(history) <= histories.get_last_cycle())
    yield eq(get_mass(prior, history), get_mass(prior, other_history), "ξ′(e ‖ a) = ξ′(e ‖ a′)")
    yield state_same_percepts_imply_same_length.use(history, other_history, t=1)
    yield state_has_same_percepts_is_reflexive.use(other_history)
    for each_history in (history, other_history):
        yield is_indifferent.instantiate(prior, xi, each_history)
        yield state_mask_sum_equals_rotated_action_sum.use(
            xi,
            each_history,
            other_history,
            ROOT,
            histories.ROOT_LENGTH,
            histories.get_action_count(),
        )


def list_paired_children(
    prior: Any, policy: Any, other_history: Any, other_action: Any, **case: Any
) -> list[dict[str, Any]]:
    """Return the arguments that change from a node of `state_any_policy_has_optimal_node_value` to
    each of its children.

    The induction descends two search trees of `prior` together: that of `policy` at the node in
    `case`, and that of `BEST` at `other_history` and `other_action`.
    """
    node = Node(*(case[name] for name in Node._fields))
    if node.is_backup:
        successor_fields = search.make_history_node(node.successor)._asdict()
        other_successor = histories.get_child(other_history, other_action, node.percept_count - 1)
        return [
            {"percept_count": node.percept_count - 1},
            successor_fields | {"other_history": other_successor},
        ]
    action = search.choose_action(RECURSIVE, prior, policy, node.history)
    optimal_action = search.choose_action(RECURSIVE, prior, BEST, other_history)
    return [
        search.make_action_node(node.history, action)._asdict() | {"other_action": optimal_action}
    ]


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=search.is_search_leaf,
            children=list_paired_children,
            height=search.get_search_height,
        ),
        **make_integers("prior xi policy other_history other_action"),
        **search.make_node_templates(),
    )
)
def state_any_policy_has_optimal_node_value(
    prior: Any, xi: Any, policy: Any, other_history: Any, other_action: Any, **node_fields: Any
) -> ProofLines:
    """In `prior`, the indifference prior of `xi`, the weighted value of `policy` at a search node
    (`node_fields`) equals the optimal one at the node with `other_history` and `other_action`, if
    the two histories have the same percepts.
    """
    node = Node(**node_fields)
    other_node = node._replace(history=other_history, action=other_action)
    optimal_value = other_node.get_value(RECURSIVE, prior, BEST)
    yield given(
        is_indifferent(prior, xi), has_same_percepts(node.history, other_history), node.is_valid()
    )
    yield eq(node.get_value(RECURSIVE, prior, policy), optimal_value, "V^π = V*")
    yield state_same_percepts_imply_same_length.use(node.history, other_history, t=1)
    yield node.unfold_value(RECURSIVE, prior, policy, histories.ANY_INDEX)
    yield other_node.unfold_value(RECURSIVE, prior, BEST, histories.ANY_INDEX)
    if node.is_backup:
        yield has_same_percepts.unfold(node.successor, other_node.successor)
        yield state_same_percepts_imply_same_mass.use(
            prior, xi, node.successor, other_node.successor
        )
        yield search.state_recursive_gain_is_discounted_reward.use(node.successor)
        yield search.state_recursive_gain_is_discounted_reward.use(other_node.successor)


@lemma(checking.Induct(EVERY_SIZE, histories.PREFIXES, history=checking.Int()))
def state_has_same_percepts_is_reflexive(history: Any) -> ProofLines:
    """`has_same_percepts` is reflexive: it holds of `history` and itself."""
    yield holds(has_same_percepts(history, history), "the relation is reflexive")
    yield has_same_percepts.unfold(history, history)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("prior xi policy history")))
def state_every_policy_is_optimal(
    prior: Any, xi: Any, policy: Any, history: Any, requires_mask: bool = True
) -> ProofLines:
    """In `prior`, the indifference prior of `xi`, any `policy` has the optimal value at `history`.

    Proof: induct over the cycles and the shifts: a uniform shift only rotates a sum over the
    actions, so no mass depends on the actions. By induction over the model's search, every policy
    then has the optimal value at every history.

    Near miss: if `requires_mask` is false, `prior` is arbitrary.
    """
    node = search.make_history_node(history)
    yield given(implies(requires_mask, is_indifferent(prior, xi)))
    yield eq(
        node.get_value(RECURSIVE, prior, policy), node.get_value(RECURSIVE, prior, BEST), "V^π = V*"
    )
    yield state_has_same_percepts_is_reflexive.use(history)
    yield state_any_policy_has_optimal_node_value.use(
        prior, xi, policy, history, node.action, *node
    )


@checking.declare(checking.Int())
def get_mask_shift(value: Any, masked_environment: Any, t: Any) -> histories.Conditions:
    """Declare the shift that `masked_environment` adds to the action of cycle `t`, whose `value` is
    a valid action index.
    """
    yield histories.is_action(value)


@checking.define(checking.Int())
def get_received_history(masked_environment: Any, history: Any) -> Any:
    """Return `history` with the shifted actions that the base of `masked_environment` receives."""
    action = get_shifted_action(
        histories.get_last_action(history), get_mask_shift(masked_environment, get_length(history))
    )
    successor = histories.get_child(
        get_received_history(masked_environment, histories.get_parent(history)),
        action,
        histories.get_last_percept(history),
    )
    return select(history == ROOT, ROOT, successor)


@checking.for_all("history")
def is_masked(masked_environment: Any, xi: Any, history: Any) -> Any:
    """Return whether `masked_environment` has the masses of the model's `Masked(xi, shifts)`."""
    received_history = get_received_history(masked_environment, history)
    return get_mass(masked_environment, history) == get_mass(xi, received_history)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("masked_environment xi history action percept_count"),
    )
)
def state_mask_preserves_successor_mass(
    masked_environment: Any, xi: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """The first `percept_count` successors of `history` and `action` have the same total mass in
    `masked_environment` as their shifted counterparts have in its base `xi`.
    """
    node = Node(search.Stage.BACKUP, history, action, percept_count)
    received_action = get_shifted_action(
        action, get_mask_shift(masked_environment, get_length(history) + 1)
    )
    base_node = Node(
        search.Stage.BACKUP,
        get_received_history(masked_environment, history),
        received_action,
        percept_count,
    )
    yield given(is_masked(masked_environment, xi), node.is_valid())
    yield eq(
        node.get_mass(masked_environment), base_node.get_mass(xi), "the masked Σ_e = the base's Σ_e"
    )
    yield node.unfold_mass(masked_environment, action)
    yield base_node.unfold_mass(xi, received_action)
    yield is_masked.instantiate(masked_environment, xi, node.successor)
    yield get_received_history.unfold(masked_environment, node.successor)


@checking.for_all("t")
def has_zero_shifts(masked_environment: Any, t: Any) -> Any:
    """Return whether every shift of `masked_environment` is 0."""
    return get_mask_shift(masked_environment, t) == 0


@lemma(
    checking.Induct(EVERY_SIZE, histories.PREFIXES, **make_integers("masked_environment history"))
)
def state_zero_mask_preserves_history(masked_environment: Any, history: Any) -> ProofLines:
    """If every shift of `masked_environment` is 0, its base receives `history` unchanged."""
    yield given(has_zero_shifts(masked_environment))
    yield eq(
        get_received_history(masked_environment, history), history, "the base receives the history"
    )
    yield get_received_history.unfold(masked_environment, history)
    yield has_zero_shifts.instantiate(masked_environment, get_length(history))
    yield state_shift_is_modular_addition.use(histories.get_last_action(history), shift=0)
    yield histories.state_history_equals_parent_plus_last_cycle.use(history)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("masked_environment xi")))
def state_masked_copy_is_environment(masked_environment: Any, xi: Any) -> ProofLines:
    """If `xi` is an environment, so is its masked copy `masked_environment`."""
    yield given(is_masked(masked_environment, xi), histories.is_environment(xi))
    yield holds(
        histories.is_environment(masked_environment), "the masked environment is an environment"
    )
    history, action = histories.is_semimeasure.get_witness(masked_environment)
    shift = get_mask_shift(masked_environment, get_length(history) + 1)
    yield histories.is_semimeasure.generalize(masked_environment)
    yield histories.is_semimeasure.instantiate(
        xi, get_received_history(masked_environment, history), get_shifted_action(action, shift)
    )
    yield state_mask_preserves_successor_mass.use(
        masked_environment, xi, history, action, histories.get_percept_count()
    )
    yield state_shift_is_modular_addition.use(action, shift)
    yield is_masked.instantiate(masked_environment, xi, history)
    yield is_masked.instantiate(masked_environment, xi, ROOT)
    yield get_received_history.unfold(masked_environment, ROOT)


@checking.for_all("index")
def is_masked_class(members: Any, xi: Any, index: Any) -> Any:
    """Return whether every one of `members` is `xi` with some mask on its actions."""
    return implies(
        histories.is_index(index, mixtures.get_member_count(members)),
        is_masked(mixtures.get_member(members, index), xi),
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("prior members xi history zero_mask_index")))
def state_masked_mixture_dominates_base(
    prior: Any,
    members: Any,
    xi: Any,
    history: Any,
    zero_mask_index: Any,
    relation: checking.Relation = ge,
) -> ProofLines:
    """Let ξ′ = `prior` be a Bayes mixture of `members` with a total weight of at most 1. Each
    member is a masked copy of the environment ξ = `xi`: it adds a shift to each action before ξ
    receives it. Then ξ′ is an environment, and ξ′ ≥ w·ξ at `history`, where w is the weight of the
    member at `zero_mask_index`, whose shifts are all 0.

    Proof: each masked copy of ξ is an environment, and the copy with the zero mask is ξ.

    Near miss: `relation` replaces the ≥ in ξ′ ≥ w·ξ.
    """
    zero_mask_member = mixtures.get_member(members, zero_mask_index)
    member_count = mixtures.get_member_count(members)
    yield given(
        mixtures.is_mixture(prior, members),
        checking.negation(mixtures.is_slowed(members)),
        mixtures.sum_weights(members, member_count) <= 1,
    )
    yield given(is_masked_class(members, xi), histories.is_environment(xi))
    yield given(
        histories.is_index(zero_mask_index, member_count), has_zero_shifts(zero_mask_member)
    )
    yield relation(
        get_mass(prior, history),
        mixtures.get_prior_weight(members, zero_mask_index) * get_mass(xi, history),
        "ξ′ ≥ |A|^−m·ξ",
    )
    yield holds(histories.is_environment(prior), "ξ′ is an environment")
    witness_index, _ = mixtures.is_valid_class.get_witness(members)
    yield mixtures.is_valid_class.generalize(members)
    yield is_masked_class.instantiate(members, xi, witness_index)
    yield state_masked_copy_is_environment.use(mixtures.get_member(members, witness_index), xi)
    yield mixtures.state_mixture_is_dominant_environment.use(
        prior, members, history, zero_mask_index
    )
    yield is_masked_class.instantiate(members, xi, zero_mask_index)
    yield is_masked.instantiate(zero_mask_member, xi, history)
    yield state_zero_mask_preserves_history.use(zero_mask_member, history)
