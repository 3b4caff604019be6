"""Values and regrets in a mixture of any finite class: the thesis's chapter 6, and Theorem 17."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, gt, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import histories, mixtures, search, values
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node, is_fixed_policy
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model.agents import steps
from speedcheck.model.exact import ONE, ZERO, select


def get_final_weight(members: Any, index: Any) -> Any:
    """Return u_ν, the weight at the last cycle of the member at `index`."""
    return mixtures.compute_member_weight(members, index, histories.get_last_cycle())


@checking.define(checking.Real())
def sum_values(kind: Any, members: Any, policy: Any, history: Any, member_count: Any) -> Any:
    """Return Σ u_ν·ν(h)·V_ν(h) over the first `member_count` of `members`, where u_ν is the weight
    at the last cycle, h = `history`, and V_ν is the value function `kind` for `policy`.
    """
    weight = get_final_weight(members, member_count - 1)
    member_value = search.compute_value(
        kind, mixtures.get_member(members, member_count - 1), policy, history
    )
    previous_sum = sum_values(kind, members, policy, history, member_count - 1)
    return select(member_count <= 0, ZERO, previous_sum + weight * member_value)


@checking.define(checking.Real())
def sum_backups(
    kind: Any,
    members: Any,
    policy: Any,
    history: Any,
    action: Any,
    percept_count: Any,
    member_count: Any,
) -> Any:
    """Return Σ u_ν·`compute_backup` over the first `member_count` of `members`, where u_ν is the
    weight at the last cycle. The other parameters are those of `compute_backup`.
    """
    member_backup = search.compute_backup(
        kind, mixtures.get_member(members, member_count - 1), policy, history, action, percept_count
    )
    previous_sum = sum_backups(
        kind, members, policy, history, action, percept_count, member_count - 1
    )
    return select(
        member_count <= 0,
        ZERO,
        previous_sum + get_final_weight(members, member_count - 1) * member_backup,
    )


def get_node_sum(node: Node, kind: Any, members: Any, policy: Any, member_count: Any) -> Any:
    """Return Σ u_ν·(the weighted value of `policy` at `node` in ν) over the first `member_count` of
    `members`, for the value function `kind`. u_ν is the weight at the last cycle.
    """
    if node.is_backup:
        return sum_backups(kind, members, policy, *node.backup_arguments, member_count)
    return sum_values(kind, members, policy, node.history, member_count)


def is_linear(kind: Any, members: Any, policy: Any) -> Any:
    """Return whether the value function `kind` of `policy` is linear in `members`: `policy` must be
    fixed, and a speed mixture needs an iterative value.
    """
    return is_fixed_policy(policy) & implies(mixtures.is_slowed(members), search.is_iterative(kind))


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("kind members index history")))
def state_nonzero_gain_implies_final_weight(
    kind: Any, members: Any, index: Any, history: Any
) -> ProofLines:
    """Let `members` be a Bayes class, or the value function `kind` be iterative. If `history` ends
    within the lifetime and has a nonzero gain, the member at `index` has the same weight there as
    at the last cycle.
    """
    weight = mixtures.compute_member_weight(members, index, get_length(history))
    has_final_weight = weight == get_final_weight(members, index)
    any_fixed_policy = 0
    yield given(
        is_linear(kind, members, any_fixed_policy),
        get_length(history) <= histories.get_last_cycle(),
    )
    yield holds(
        has_final_weight | (search.compute_gain(kind, history) == 0),
        "the weight is u_ν, or the gain is 0",
    )
    yield search.compute_gain.unfold(kind, history)
    yield mixtures.compute_member_weight.unfold(members, index, get_length(history))
    yield mixtures.compute_member_weight.unfold(members, index, histories.get_last_cycle())


@lemma(
    checking.Induct(
        EVERY_SIZE,
        mixtures.MEMBERS,
        **make_integers("kind members policy member_count"),
        **search.make_node_templates(),
    )
)
def state_node_sum_satisfies_search_recursion(
    kind: Any, members: Any, policy: Any, member_count: Any, **node_fields: Any
) -> ProofLines:
    """If the value function `kind` of `policy` is linear, `get_node_sum` over the first
    `member_count` of `members` satisfies the search's recursion at the node in `node_fields`. It is
    0 at a leaf. At a history it is the sum for the action of `policy`, and at a backup it is
    `add_outcome` of the previous sum, with the mixture's mass of the successor.
    """
    node = Node(**node_fields)
    history, index = node.history, member_count - 1
    if node.is_backup:
        previous_node = node._replace(percept_count=node.percept_count - 1)
        expected_sum = steps.add_outcome(
            get_node_sum(previous_node, kind, members, policy, member_count),
            mixtures.compute_mixture_mass(
                members, get_length(node.successor), node.successor, member_count
            ),
            search.compute_gain(kind, node.successor),
            sum_values(kind, members, policy, node.successor, member_count),
        )
    else:
        previous_node = search.make_action_node(
            history, histories.get_policy_action(policy, history)
        )
        expected_sum = get_node_sum(previous_node, kind, members, policy, member_count)
    node_sum = get_node_sum(node, kind, members, policy, member_count)
    yield given(is_linear(kind, members, policy))
    is_leaf = search.is_search_leaf(node.stage, history, node.percept_count)
    yield eq(node_sum, select(is_leaf, ZERO, expected_sum), "the sums commute")
    yield node.unfold_value(kind, mixtures.get_member(members, index), policy)
    yield sum_backups.unfold(kind, members, policy, *previous_node.backup_arguments, member_count)
    if node.is_backup:
        yield sum_backups.unfold(kind, members, policy, *node.backup_arguments, member_count)
        yield sum_values.unfold(kind, members, policy, node.successor, member_count)
        yield mixtures.compute_mixture_mass.unfold(
            members, get_length(node.successor), node.successor, member_count
        )
        yield state_nonzero_gain_implies_final_weight.use(kind, members, index, node.successor)
    else:
        yield sum_values.unfold(kind, members, policy, history, member_count)


@lemma(
    search.make_search_induction(
        search.get_induction_action, **make_integers("kind mixture members policy")
    )
)
def state_mixture_node_value_is_linear(
    kind: Any, mixture: Any, members: Any, policy: Any, **node_fields: Any
) -> ProofLines:
    """If the value function `kind` of `policy` is linear, then S·V_S = Σ u_ν·ν·V_ν at the search
    node in `node_fields`. S is the `mixture` of `members`, and u_ν is the weight at the last cycle.
    """
    node = Node(**node_fields)
    member_count = mixtures.get_member_count(members)
    weighted_sum = get_node_sum(node, kind, members, policy, member_count)
    yield given(mixtures.is_mixture(mixture, members), is_linear(kind, members, policy))
    yield eq(node.get_value(kind, mixture, policy), weighted_sum, "S·V_S = Σ u_ν·ν·V_ν")
    yield node.unfold_value(kind, mixture, policy)
    yield state_node_sum_satisfies_search_recursion.use(kind, members, policy, member_count, *node)
    if node.is_backup:
        yield mixtures.is_mixture.instantiate(mixture, members, node.successor)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members policy history index")))
def state_iterative_value_is_linear_in_members(
    mixture: Any, members: Any, policy: Any, history: Any, index: Any, kind: int = search.ITERATIVE
) -> ProofLines:
    """After `history`, the iterative value of a fixed `policy` in the `mixture` S of `members`
    satisfies S·V_S = Σ u_ν·ν·V_ν. In the last cycle m, the member ν at any `index` has the weight
    u_ν = w_ν/g_ν(m).

    Proof: induct over the model's search and over the members. Only the last cycle has a gain, and
    there a member's weight is u_ν.

    Near miss: `kind` selects another value function.
    """
    weighted_sum = sum_values(kind, members, policy, history, mixtures.get_member_count(members))
    g = mixtures.get_slowdown(members, index, histories.get_last_cycle())
    yield given(mixtures.is_mixture(mixture, members), is_fixed_policy(policy))
    yield eq(
        search.compute_value(kind, mixture, policy, history), weighted_sum, "S·V_S = Σ u_ν·ν·V_ν"
    )
    yield eq(
        get_final_weight(members, index) * g,
        mixtures.get_prior_weight(members, index),
        "u_ν = w_ν/g_ν(m)",
    )
    yield state_mixture_node_value_is_linear.use(
        kind, mixture, members, policy, *search.make_history_node(history)
    )
    yield mixtures.state_member_weight_is_prior_over_slowdown.use(
        members, index, histories.get_last_cycle()
    )


@lemma(checking.Deduce("all reals", **make_reals("weight g member_mass speed_mass weighted_value")))
def state_updated_weight_preserves_value_term(
    weight: Any,
    g: Any,
    member_mass: Any,
    speed_mass: Any,
    weighted_value: Any,
    relation: checking.Relation = eq,
) -> ProofLines:
    """Let w = `weight`, ν = `member_mass` > 0, S = `speed_mass` > 0 and ν·V = `weighted_value`. For
    the slowdown `g` ≥ 1, the model's updated weight w^k = w·ν/S satisfies S·(w^k/g)·V = (w/g)·ν·V.

    Near miss: `relation` replaces the equality.
    """
    member_value = weighted_value * steps.compute_normaliser(member_mass, ONE)
    printed_term = steps.update_weight(weight, member_mass, speed_mass) / g * member_value
    yield given(g >= 1, member_mass > 0, speed_mass > 0)
    yield relation(
        printed_term * speed_mass,
        steps.apply_slowdown(weight, g) * weighted_value,
        "S·w^k/g·V = u·ν·V",
    )


@checking.for_all("index")
def has_unit_root_masses(members: Any, index: Any) -> Any:
    """Return whether the empty history has mass 1 in each of `members`."""
    return implies(
        histories.is_index(index, mixtures.get_member_count(members)),
        get_mass(mixtures.get_member(members, index), ROOT) == 1,
    )


@lemma(checking.Induct(EVERY_SIZE, mixtures.MEMBERS, **make_integers("members member_count")))
def state_root_mass_equals_weight_sum(members: Any, member_count: Any) -> ProofLines:
    """If the empty history has mass 1 in each of the Bayes class `members`, it has the mass Σ w_ν
    in the mixture of the first `member_count` of them.
    """
    yield given(checking.negation(mixtures.is_slowed(members)), has_unit_root_masses(members))
    yield given(member_count <= mixtures.get_member_count(members))
    yield eq(
        mixtures.compute_mixture_mass(members, histories.ROOT_LENGTH, ROOT, member_count),
        mixtures.sum_weights(members, member_count),
        "ξ(ε) = Σ w_ν",
    )
    yield mixtures.compute_mixture_mass.unfold(members, histories.ROOT_LENGTH, ROOT, member_count)
    yield mixtures.sum_weights.unfold(members, member_count)
    yield mixtures.compute_member_weight.unfold(members, member_count - 1, histories.ROOT_LENGTH)
    yield has_unit_root_masses.instantiate(members, member_count - 1)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members policy index")))
def state_intelligence_is_scaled_mixture_value(
    mixture: Any, members: Any, policy: Any, index: Any, has_weight_factor: bool = True
) -> ProofLines:
    """In the Bayes `mixture` ξ of the environments `members`, whose empty histories have mass 1,
    the intelligence of a fixed `policy` is Σ w_ν·V_ν = (Σ w_ν)·V_ξ. Here w_ν is the prior weight of
    the member ν at each `index`, and Σ w_ν ≤ 1.

    Proof: values are linear in the members, and ξ(ε) = Σ w_ν. Both sides are multiplied by Γ_1.

    Near miss: if `has_weight_factor` is false, the factor Σ w_ν is omitted.
    """
    member_count = mixtures.get_member_count(members)
    score = sum_values(RECURSIVE, members, policy, ROOT, member_count)
    total_weight = mixtures.sum_weights(members, member_count) if has_weight_factor else 1
    scale = histories.compute_tail(1)
    mixture_value = scale * values.compute_normalised_value(mixture, policy, ROOT)
    yield given(mixtures.is_valid_mixture(mixture, members), has_unit_root_masses(members))
    yield given(checking.negation(mixtures.is_slowed(members)), is_fixed_policy(policy))
    yield eq(score, total_weight * mixture_value, "Σ w_ν·V_ν = (Σ w_ν)·V_ξ")
    yield eq(search.compute_value(RECURSIVE, mixture, policy, ROOT), score, "Υ = Σ w_ν·V_ν")
    yield eq(
        get_final_weight(members, index),
        mixtures.get_prior_weight(members, index),
        "the weights are w_ν",
    )
    yield state_mixture_node_value_is_linear.use(
        RECURSIVE, mixture, members, policy, *search.ROOT_NODE
    )
    yield mixtures.state_mixture_is_dominant_environment.use(
        mixture, members, ROOT, histories.ANY_INDEX
    )
    yield values.state_normalised_value_is_in_unit_interval.use(mixture, policy, ROOT)
    yield state_root_mass_equals_weight_sum.use(members, member_count)
    yield mixtures.is_mixture.instantiate(mixture, members, ROOT)
    yield mixtures.compute_member_weight.unfold(members, index, histories.get_last_cycle())


def compute_value_difference(
    kind: Any, environment: Any, first_policy: Any, second_policy: Any, history: Any
) -> Any:
    """Return the weighted value of `first_policy` minus that of `second_policy`, after `history` in
    `environment`, for the value function `kind`.
    """
    first_value = search.compute_value(kind, environment, first_policy, history)
    return first_value - search.compute_value(kind, environment, second_policy, history)


@checking.for_all("index")
def is_never_worse(
    kind: Any, members: Any, first_policy: Any, second_policy: Any, history: Any, index: Any
) -> Any:
    """Return whether, after `history`, `first_policy` has at least the value of `second_policy` in
    each of `members`, for the value function `kind`.
    """
    difference = compute_value_difference(
        kind, mixtures.get_member(members, index), first_policy, second_policy, history
    )
    return implies(histories.is_index(index, mixtures.get_member_count(members)), difference >= 0)


@checking.define(checking.Real())
def sum_value_differences(
    kind: Any, members: Any, first_policy: Any, second_policy: Any, history: Any, member_count: Any
) -> Any:
    """Return Σ w_ν·`compute_value_difference` over the first `member_count` of `members`, with the
    prior weights w_ν. The other parameters are those of `compute_value_difference`.
    """
    difference = compute_value_difference(
        kind, mixtures.get_member(members, member_count - 1), first_policy, second_policy, history
    )
    previous_sum = sum_value_differences(
        kind, members, first_policy, second_policy, history, member_count - 1
    )
    return select(
        member_count <= 0,
        ZERO,
        previous_sum + mixtures.get_prior_weight(members, member_count - 1) * difference,
    )


@lemma(
    checking.Induct(
        EVERY_SIZE,
        mixtures.MEMBERS,
        **make_integers("kind members first_policy second_policy history index member_count"),
    )
)
def state_value_difference_sum_bounds_each_term(
    kind: Any,
    members: Any,
    first_policy: Any,
    second_policy: Any,
    history: Any,
    index: Any,
    member_count: Any,
) -> ProofLines:
    """Let Δ_ν ≥ 0 be the weighted value of `first_policy` minus that of `second_policy` after
    `history`, in each member ν. Over the first `member_count` members, 0 ≤ Σ u_ν·Δ_ν ≤ Σ w_ν·Δ_ν,
    and u_μ·Δ_μ ≤ Σ u_ν·Δ_ν for the member μ at `index`. w is the prior weight, and u the weight at
    the last cycle.
    """
    difference_sum = sum_values(kind, members, first_policy, history, member_count)
    difference_sum -= sum_values(kind, members, second_policy, history, member_count)
    member = mixtures.get_member(members, index)
    difference = compute_value_difference(kind, member, first_policy, second_policy, history)
    member_term = get_final_weight(members, index) * difference
    yield given(
        is_never_worse(kind, members, first_policy, second_policy, history),
        member_count <= mixtures.get_member_count(members),
    )
    yield ge(difference_sum, 0, "Σ u_ν·Δ_ν ≥ 0")
    yield when(
        histories.is_index(index, member_count),
        ge(difference_sum, member_term, "Σ u_ν·Δ_ν ≥ u_μ·Δ_μ"),
    )
    yield le(
        difference_sum,
        sum_value_differences(kind, members, first_policy, second_policy, history, member_count),
        "Σ u_ν·Δ_ν ≤ Σ w_ν·Δ_ν",
    )
    yield sum_values.unfold(kind, members, first_policy, history, member_count)
    yield sum_values.unfold(kind, members, second_policy, history, member_count)
    yield sum_value_differences.unfold(
        kind, members, first_policy, second_policy, history, member_count
    )
    yield is_never_worse.instantiate(
        kind, members, first_policy, second_policy, history, member_count - 1
    )
    yield mixtures.state_member_weight_is_prior_over_slowdown.use(
        members, member_count - 1, histories.get_last_cycle()
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("kind members policy history")))
def state_regrets_are_nonnegative(kind: Any, members: Any, policy: Any, history: Any) -> ProofLines:
    """After `history`, the optimal value is at least that of `policy` in each of `members`, for any
    value function `kind`.
    """
    arguments = kind, members, BEST, policy, history
    yield holds(is_never_worse(*arguments), "Δ_ν ≥ 0")
    [index] = is_never_worse.get_witness(*arguments)
    yield is_never_worse.generalize(*arguments)
    yield values.state_value_is_between_worst_and_best.use(
        kind, mixtures.get_member(members, index), policy, *search.make_history_node(history)
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members agent policy history index")))
def state_weighted_sum_bounds_member_regret(
    mixture: Any,
    members: Any,
    agent: Any,
    policy: Any,
    history: Any,
    index: Any,
    relation: checking.Relation = le,
) -> ProofLines:
    """Let `agent` and `policy` be fixed policies. If `agent` has the optimal iterative value after
    `history` in the `mixture` of `members`, then u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy) for the member
    μ at `index`. Δ_ν is the regret in ν times ν(h), and u_ν = w_ν/g_ν(m).

    Proof: values are linear, the agent is optimal in the mixture, and by induction over the members
    a sum of nonnegative regrets bounds each term.

    Near miss: `relation` replaces the ≤.
    """
    member_count = mixtures.get_member_count(members)
    regret = compute_value_difference(
        search.ITERATIVE, mixtures.get_member(members, index), BEST, agent, history
    )
    bound = sum_values(search.ITERATIVE, members, BEST, history, member_count)
    bound -= sum_values(search.ITERATIVE, members, policy, history, member_count)
    weight = get_final_weight(members, index)
    yield given(
        mixtures.is_mixture(mixture, members),
        is_fixed_policy(agent),
        is_fixed_policy(policy),
        histories.is_index(index, member_count),
    )
    yield given(compute_value_difference(search.ITERATIVE, mixture, BEST, agent, history) == 0)
    yield relation(weight * regret, bound, "u_μ·Δ_μ(agent) ≤ Σ u_ν·Δ_ν(policy)")
    yield eq(
        weight * mixtures.get_slowdown(members, index, histories.get_last_cycle()),
        mixtures.get_prior_weight(members, index),
        "u = w/g",
    )
    node = search.make_history_node(history)
    yield state_mixture_node_value_is_linear.use(search.ITERATIVE, mixture, members, agent, *node)
    yield state_mixture_node_value_is_linear.use(search.ITERATIVE, mixture, members, policy, *node)
    yield values.state_value_is_between_worst_and_best.use(search.ITERATIVE, mixture, policy, *node)
    yield state_regrets_are_nonnegative.use(search.ITERATIVE, members, agent, history)
    yield state_value_difference_sum_bounds_each_term.use(
        search.ITERATIVE, members, BEST, agent, history, index, member_count
    )
    yield mixtures.state_member_weight_is_prior_over_slowdown.use(
        members, index, histories.get_last_cycle()
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members agent policy history index")))
def state_weighted_sum_bounds_average_regret(
    mixture: Any,
    members: Any,
    agent: Any,
    policy: Any,
    history: Any,
    index: Any,
    has_slowdown_factor: bool = True,
) -> ProofLines:
    """Let `agent` and `policy` be fixed policies. If `agent` has the optimal iterative value after
    `history` in the `mixture` of `members`, the average regrets δ satisfy
    w_μ·δ_μ(agent) ≤ g_μ(m)·Σ w_ν·δ_ν(policy) for the member μ at `index`. The w are the weights
    after the history.

    Proof: take Lemma 6.6 and bound each u_ν by w_ν. Both sides are multiplied by S(h) and by the
    number of remaining cycles.

    Near miss: if `has_slowdown_factor` is false, the factor g_μ(m) is omitted.
    """
    member_count = mixtures.get_member_count(members)
    regret = compute_value_difference(
        search.ITERATIVE, mixtures.get_member(members, index), BEST, agent, history
    )
    slowdown = (
        mixtures.get_slowdown(members, index, histories.get_last_cycle())
        if has_slowdown_factor
        else 1
    )
    bound = slowdown * sum_value_differences(
        search.ITERATIVE, members, BEST, policy, history, member_count
    )
    yield given(
        mixtures.is_mixture(mixture, members),
        is_fixed_policy(agent),
        is_fixed_policy(policy),
        histories.is_index(index, member_count),
    )
    yield given(compute_value_difference(search.ITERATIVE, mixture, BEST, agent, history) == 0)
    yield le(
        mixtures.get_prior_weight(members, index) * regret,
        bound,
        "w_μ·δ_μ(agent) ≤ g_μ·Σ w_ν·δ_ν(policy)",
    )
    yield state_weighted_sum_bounds_member_regret.use(
        mixture, members, agent, policy, history, index
    )
    yield state_regrets_are_nonnegative.use(search.ITERATIVE, members, policy, history)
    yield state_value_difference_sum_bounds_each_term.use(
        search.ITERATIVE, members, BEST, policy, history, index, member_count
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members agent policy history index")))
def state_weighted_sum_bounds_bayes_regret(
    mixture: Any,
    members: Any,
    agent: Any,
    policy: Any,
    history: Any,
    index: Any,
    relation: checking.Relation = le,
) -> ProofLines:
    """Let `agent` and `policy` be fixed policies. If `agent` has the optimal iterative value after
    `history` in the Bayes `mixture` of `members`, then w_μ·Δ_μ(agent) ≤ Σ w_ν·Δ_ν(policy) for the
    member μ at `index`. Δ_ν is the regret in ν times ν(h).

    Proof: take Lemma 6.6 with every slowdown equal to 1.

    Near miss: `relation` replaces the ≤.
    """
    member_count = mixtures.get_member_count(members)
    regret = compute_value_difference(
        search.ITERATIVE, mixtures.get_member(members, index), BEST, agent, history
    )
    bound = sum_value_differences(search.ITERATIVE, members, BEST, policy, history, member_count)
    yield given(
        mixtures.is_mixture(mixture, members),
        is_fixed_policy(agent),
        is_fixed_policy(policy),
        histories.is_index(index, member_count),
    )
    yield given(
        compute_value_difference(search.ITERATIVE, mixture, BEST, agent, history) == 0,
        checking.negation(mixtures.is_slowed(members)),
    )
    yield relation(
        mixtures.get_prior_weight(members, index) * regret,
        bound,
        "w_μ·Δ_μ(agent) ≤ Σ w_ν·Δ_ν(policy)",
    )
    yield state_weighted_sum_bounds_average_regret.use(
        mixture, members, agent, policy, history, index
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members agent rival index")))
def state_bayes_agent_is_pareto_optimal(
    mixture: Any, members: Any, agent: Any, rival: Any, index: Any, relation: checking.Relation = gt
) -> ProofLines:
    """Let a fixed `agent` be optimal in the Bayes `mixture` of `members`, and a fixed `rival` be at
    least as good in every member. If the member μ at `index` has w_μ > 0, then `rival` is not
    better in μ.

    Proof: values are linear. By induction over the members, the rival's advantage in the mixture
    bounds w_μ times its advantage in μ.

    Near miss: `relation` replaces the > in w_μ > 0.
    """
    member_count = mixtures.get_member_count(members)
    has_positive_weight = relation(mixtures.get_prior_weight(members, index), 0).truth
    yield given(
        mixtures.is_mixture(mixture, members),
        checking.negation(mixtures.is_slowed(members)),
        is_fixed_policy(agent),
        is_fixed_policy(rival),
    )
    yield given(compute_value_difference(RECURSIVE, mixture, BEST, agent, ROOT) == 0)
    yield given(is_never_worse(RECURSIVE, members, rival, agent, ROOT))
    yield given(histories.is_index(index, member_count), has_positive_weight)
    yield le(
        compute_value_difference(
            RECURSIVE, mixtures.get_member(members, index), rival, agent, ROOT
        ),
        0,
        "the rival is not better in μ",
    )
    yield state_mixture_node_value_is_linear.use(
        RECURSIVE, mixture, members, agent, *search.ROOT_NODE
    )
    yield state_mixture_node_value_is_linear.use(
        RECURSIVE, mixture, members, rival, *search.ROOT_NODE
    )
    yield values.state_value_is_between_worst_and_best.use(
        RECURSIVE, mixture, rival, *search.ROOT_NODE
    )
    yield state_value_difference_sum_bounds_each_term.use(
        RECURSIVE, members, rival, agent, ROOT, index, member_count
    )
    yield mixtures.compute_member_weight.unfold(members, index, histories.get_last_cycle())
