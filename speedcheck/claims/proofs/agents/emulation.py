"""Priors that emulate a policy: Leike and Hutter's Corollaries 8, 9, 13 and 15."""

from typing import Any, NamedTuple

from speedcheck import checking
from speedcheck.checking import ProofLines, given, gt, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import dogma as dogma_proofs
from speedcheck.claims.proofs.agents import histories, search, values
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, is_fixed_policy
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents.steps import compute_threshold, select_smaller
from speedcheck.model.exact import ONE, select


@checking.for_all("history")
def has_positive_values(xi: Any, policy: Any, k: Any, history: Any) -> Any:
    """Return whether `policy` has a positive value in `xi` at every history that follows `policy`
    and has fewer than `k` cycles.
    """
    is_policy_history = histories.is_on_policy_before(policy, history, k)
    return implies(is_policy_history, values.compute_normalised_value(xi, policy, history) > 0)


@checking.define(checking.Real())
def compute_min_value(xi: Any, policy: Any, k: Any, history: Any, percept_count: Any) -> Any:
    """Return the minimum value of `policy` in `xi` over `history` and those extensions of it that
    follow `policy`, have fewer than `k` cycles, and continue with one of the first `percept_count`
    percepts. Return 1 if `history` has `k` or more cycles.
    """
    successor = histories.get_child(
        history, histories.get_policy_action(policy, history), percept_count - 1
    )
    previous_minimum = compute_min_value(xi, policy, k, history, percept_count - 1)
    successor_minimum = compute_min_value(xi, policy, k, successor, histories.get_percept_count())
    subtree_minimum = select_smaller(previous_minimum, successor_minimum)
    history_value = values.compute_normalised_value(xi, policy, history)
    min_value = select(percept_count <= 0, history_value, subtree_minimum)
    return select(get_length(history) >= k, ONE, min_value)


def list_min_value_children(policy: Any, history: Any, percept_count: Any) -> list[dict[str, Any]]:
    """Return the arguments of the two recursive calls in `compute_min_value`."""
    successor = histories.get_child(
        history, histories.get_policy_action(policy, history), percept_count - 1
    )
    return [
        {"percept_count": percept_count - 1},
        {"history": successor, "percept_count": histories.get_percept_count()},
    ]


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=lambda k, history, percept_count: (
                (get_length(history) >= k) | (percept_count <= 0)
            ),
            children=list_min_value_children,
            height=lambda k, history, percept_count: (k - get_length(history), percept_count),
        ),
        **make_integers("xi policy k history percept_count percept"),
    )
)
def state_min_value_is_positive_lower_bound(
    xi: Any, policy: Any, k: Any, history: Any, percept_count: Any, percept: Any
) -> ProofLines:
    """If `policy` has positive values in `xi` for `k` cycles and `history` follows it, then
    `compute_min_value` is positive. If `history` has fewer than `k` cycles, that minimum is at most
    the value at `history`, and at most the minimum at the successor for any
    `percept` < `percept_count`.
    """
    action = histories.get_policy_action(policy, history)
    min_value = compute_min_value(xi, policy, k, history, percept_count)
    child_minimum = compute_min_value(
        xi, policy, k, histories.get_child(history, action, percept), histories.get_percept_count()
    )
    is_before_k = get_length(history) < k
    yield given(has_positive_values(xi, policy, k), histories.is_on_policy(policy, history))
    yield gt(min_value, 0, "the minimum is positive")
    yield when(
        is_before_k,
        le(min_value, values.compute_normalised_value(xi, policy, history), "the minimum ≤ V(h)"),
    )
    yield when(
        is_before_k & histories.is_index(percept, percept_count),
        le(min_value, child_minimum, "the minimum ≤ a successor's minimum"),
    )
    yield compute_min_value.unfold(xi, policy, k, history, percept_count)
    yield has_positive_values.instantiate(xi, policy, k, history)
    yield histories.is_on_policy.unfold(
        policy, histories.get_child(history, action, percept_count - 1)
    )


def get_min_value(xi: Any, policy: Any, k: Any, history: Any = ROOT) -> Any:
    """Return the minimum value of `policy` in `xi` over `history` and its extensions that follow
    `policy` and have fewer than `k` cycles. Return 1 if `history` has `k` or more cycles.
    """
    return compute_min_value(xi, policy, k, history, histories.get_percept_count())


@lemma(checking.Induct(EVERY_SIZE, histories.PREFIXES, **make_integers("xi policy k history")))
def state_root_minimum_is_at_most_later_minima(
    xi: Any, policy: Any, k: Any, history: Any
) -> ProofLines:
    """If `policy` has positive values in `xi` for `k` cycles, then `get_min_value` at the empty
    history is at most that at any `history` that follows `policy` and has fewer than `k` cycles.
    """
    yield given(has_positive_values(xi, policy, k), histories.is_on_policy(policy, history))
    yield given(get_length(history) < k)
    yield le(
        get_min_value(xi, policy, k),
        get_min_value(xi, policy, k, history),
        "the minimum at ε ≤ the minimum at h",
    )
    yield histories.is_on_policy.unfold(policy, history)
    yield state_min_value_is_positive_lower_bound.use(
        xi,
        policy,
        k,
        histories.get_parent(history),
        histories.get_percept_count(),
        histories.get_last_percept(history),
    )
    yield histories.state_history_equals_parent_plus_last_cycle.use(history)


class Emulation(NamedTuple):
    """The model's `emulating(xi, policy, discount, k)`: `prior` mixes `dogma` and `xi`."""

    prior: Any
    dogma: Any
    xi: Any
    policy: Any
    k: Any

    @property
    def epsilon(self) -> Any:
        """The threshold ε′: half the minimum value of `policy` in `xi` in the first `k` cycles."""
        return compute_threshold(get_min_value(self.xi, self.policy, self.k))

    def is_valid(self) -> Any:
        """Return whether `prior` is the dogmatic prior of `policy` with the threshold `epsilon`,
        and `policy` has positive values in `xi` for `k` ≥ 0 cycles.
        """
        pair = dogma_proofs.make_dogmatic_pair(self.prior, self.dogma, self.xi, self.epsilon)
        are_values_positive = has_positive_values(self.xi, self.policy, self.k)
        return dogma_proofs.is_dogmatic(pair, self.policy) & are_values_positive & (self.k >= 0)

    def make_epsilon_range_hint(self) -> checking.Hint:
        """Return the proof hint that `epsilon` lies in (0, 1]. Without it, the solver's
        counterexample to a near miss may have an `epsilon` that the model rejects on replay.
        """
        return state_threshold_is_below_on_policy_values.use(self.xi, self.policy, self.k, ROOT)


EMULATION_TEMPLATES = frozendict(make_integers(" ".join(Emulation._fields)))


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("xi policy k history")))
def state_threshold_is_below_on_policy_values(
    xi: Any, policy: Any, k: Any, history: Any
) -> ProofLines:
    """If `policy` has positive values in the semimeasure `xi` for `k` cycles, the threshold ε′
    (half their minimum) lies in (0, 1], and is below the value at any `history` that follows
    `policy` and has fewer than `k` cycles.
    """
    epsilon = compute_threshold(get_min_value(xi, policy, k))
    is_policy_history = histories.is_on_policy_before(policy, history, k)
    yield given(has_positive_values(xi, policy, k), histories.is_semimeasure(xi))
    yield holds((epsilon > 0) & (epsilon <= 1), "0 < ε′ ≤ 1")
    yield when(
        is_policy_history,
        holds(dogma_proofs.has_value_above(xi, policy, epsilon, history), "V^π_ξ > ε′"),
    )
    yield histories.is_on_policy.unfold(policy, ROOT)
    yield compute_min_value.unfold(xi, policy, k, ROOT, histories.get_percept_count())
    yield state_root_minimum_is_at_most_later_minima.use(xi, policy, k, history)
    yield values.compute_normalised_value.unfold(xi, policy, history)
    yield values.state_normaliser_is_reciprocal_or_zero.use(
        get_mass(xi, history), histories.get_remaining_weight(history)
    )
    for each_history in (ROOT, history):
        yield state_min_value_is_positive_lower_bound.use(
            xi, policy, k, each_history, histories.get_percept_count(), histories.ANY_INDEX
        )
        yield values.state_normalised_value_is_in_unit_interval.use(xi, policy, each_history)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("history action"), **EMULATION_TEMPLATES))
def state_emulated_action_is_uniquely_optimal(
    history: Any, action: Any, extra_cycles: int = 0, **emulation_fields: Any
) -> ProofLines:
    """Let a fixed policy π have positive values in the environment ξ for its first k cycles, and
    let ξ′ be the dogmatic prior that emulates π for those cycles (`emulation_fields`). Then ξ′ is
    an environment, and at a `history` that follows π and has fewer than k cycles, π's action has a
    greater optimal value in ξ′ than any other `action`.

    Proof: ε′ is half the minimum ξ-value of π in its first k cycles, which is positive by
    induction. Theorem 7 then applies at each of those histories.

    Near miss: `history` may be longer by `extra_cycles`.
    """
    emulation = Emulation(**emulation_fields)
    prior, policy = emulation.prior, emulation.policy
    is_policy_history = histories.is_on_policy_before(policy, history, emulation.k + extra_cycles)
    is_deviation = histories.is_deviation(policy, history, action)
    advantage = dogma_proofs.get_advantage(prior, policy, history, action)
    yield given(emulation.is_valid())
    yield when(is_policy_history & is_deviation, gt(advantage, 0, "V*(h π(h)) > V*(h b)"))
    yield holds(histories.is_environment(prior), "ξ′ is an environment")
    yield state_threshold_is_below_on_policy_values.use(emulation.xi, policy, emulation.k, history)
    yield dogma_proofs.state_dogmatic_prior_prefers_policy_action.use(
        prior, emulation.dogma, emulation.xi, policy, history, action, emulation.epsilon
    )


@lemma(checking.Deduce(EVERY_SIZE, agent=checking.Int(), **EMULATION_TEMPLATES))
def state_optimal_agent_takes_emulated_actions(agent: Any, **emulation_fields: Any) -> ProofLines:
    """Let a fixed policy π have positive values in the environment ξ for its first k cycles, and
    let ξ′ be the dogmatic prior that emulates π for those cycles (`emulation_fields`). Then ξ′ is
    an environment, and a fixed `agent` that is optimal in ξ′ takes π's actions in the first k
    cycles.
    """
    emulation = Emulation(**emulation_fields)
    prior, policy = emulation.prior, emulation.policy
    k = emulation.k
    yield given(emulation.is_valid(), is_fixed_policy(agent), values.is_optimal(prior, agent))
    yield holds(values.has_same_first_actions(policy, agent, k), "π* = π in the first k cycles")
    yield holds(histories.is_environment(prior), "ξ′ is an environment")
    [history] = values.has_same_first_actions.get_witness(policy, agent, k)
    action = histories.get_policy_action(agent, history)
    yield values.has_same_first_actions.generalize(policy, agent, k)
    yield values.is_optimal.instantiate(prior, agent, history)
    yield state_emulated_action_is_uniquely_optimal.use(history, action, *emulation)
    yield values.state_value_is_between_worst_and_best.use(
        RECURSIVE, prior, agent, *search.make_action_node(history, action)
    )
    yield search.state_bellman_equation.use(RECURSIVE, prior, agent, history, action)
    yield search.state_bellman_equation.use(
        RECURSIVE, prior, BEST, history, histories.get_policy_action(policy, history)
    )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("environment agent"), **EMULATION_TEMPLATES))
def state_optimal_agent_has_nearly_emulated_value(
    environment: Any, agent: Any, tail_offset: int = 1, **emulation_fields: Any
) -> ProofLines:
    """Let a fixed policy π have positive values in the environment ξ for its first k cycles, and
    let ξ′ be the dogmatic prior that emulates π for those cycles (`emulation_fields`). If a fixed
    `agent` is optimal in ξ′, its value in any semimeasure `environment` is within Γ_k+1/Γ_1 of π's.

    Proof: every optimal policy of ξ′ takes π's actions in the first k cycles, by Theorem 7, and
    then Lemma 5 applies.

    Near miss: `tail_offset` replaces the 1 in Γ_k+1.
    """
    emulation = Emulation(**emulation_fields)
    prior, policy = emulation.prior, emulation.policy
    k = emulation.k
    difference = search.get_root_value(environment, policy)
    difference -= search.get_root_value(environment, agent)
    yield given(emulation.is_valid(), is_fixed_policy(agent), values.is_optimal(prior, agent))
    yield given(histories.is_semimeasure(environment))
    yield le(
        abs(difference),
        get_mass(environment, ROOT) * histories.compute_tail(k + tail_offset),
        "|V^π* − V^π| ≤ Γ_k+1/Γ_1",
    )
    yield state_optimal_agent_takes_emulated_actions.use(agent, *emulation)
    yield values.state_agreeing_policies_have_close_values.use(environment, policy, agent, k)
    yield emulation.make_epsilon_range_hint()


@lemma(checking.Deduce(EVERY_SIZE, agent=checking.Int(), **EMULATION_TEMPLATES))
def state_optimal_agent_scores_near_minimum(
    agent: Any, tail_offset: int = 1, **emulation_fields: Any
) -> ProofLines:
    """Let a worst policy π of the environment ξ have positive ξ-values in its first k cycles, and
    let ξ′ be the dogmatic prior that emulates π for those cycles (`emulation_fields`). If a fixed
    `agent` is optimal in ξ′, its ξ-intelligence is within Γ_k+1/Γ_1 of the minimum.

    Proof: apply Corollary 8 to a policy that minimises the ξ-value at every history.

    Near miss: `tail_offset` replaces the 1 in Γ_k+1.
    """
    emulation = Emulation(**emulation_fields)
    prior, policy = emulation.prior, emulation.policy
    xi, k = emulation.xi, emulation.k
    bound = search.get_root_value(xi, search.WORST) + histories.compute_tail(k + tail_offset)
    yield given(emulation.is_valid(), values.is_greedy(RECURSIVE, xi, search.WORST, policy))
    yield given(is_fixed_policy(agent), values.is_optimal(prior, agent))
    yield le(search.get_root_value(xi, agent), bound, "Υ(π*) ≤ min Υ + Γ_k+1/Γ_1")
    yield state_optimal_agent_has_nearly_emulated_value.use(xi, agent, *emulation)
    yield values.state_greedy_policy_attains_extreme_value.use(
        RECURSIVE, xi, search.WORST, policy, *search.ROOT_NODE
    )
    yield histories.state_discount_tail_is_nonincreasing.use(k + 1, k + 1)
    yield emulation.make_epsilon_range_hint()


@lemma(checking.Deduce(EVERY_SIZE, agent=checking.Int(), **EMULATION_TEMPLATES))
def state_emulated_policy_scores_near_maximum(
    agent: Any, tail_offset: int = 1, **emulation_fields: Any
) -> ProofLines:
    """Let a fixed policy π have positive values in the environment ξ for its first k cycles, and
    let ξ′ be the dogmatic prior that emulates π for those cycles (`emulation_fields`). If some
    fixed `agent` is optimal in ξ′, the regret of π in ξ′ is at most Γ_k+1/Γ_1, and the empty
    history has a mass of at most 1.

    Proof: apply Corollary 8 in ξ′ itself to an optimal policy `agent`, which exists by
    Definition 4.

    Near miss: `tail_offset` replaces the 1 in Γ_k+1.
    """
    emulation = Emulation(**emulation_fields)
    prior, policy = emulation.prior, emulation.policy
    k = emulation.k
    regret = search.get_root_value(prior, BEST) - search.get_root_value(prior, policy)
    yield given(emulation.is_valid(), is_fixed_policy(agent), values.is_optimal(prior, agent))
    yield le(
        regret,
        get_mass(prior, ROOT) * histories.compute_tail(k + tail_offset),
        "V* − V^π ≤ Γ_k+1/Γ_1",
    )
    yield le(get_mass(prior, ROOT), 1, "ξ′(ε) ≤ 1")
    yield state_optimal_agent_takes_emulated_actions.use(agent, *emulation)
    yield state_optimal_agent_has_nearly_emulated_value.use(prior, agent, *emulation)
    yield values.is_optimal.instantiate(prior, agent, ROOT)
    yield emulation.make_epsilon_range_hint()
