"""Mixtures of two environments: Leike and Hutter's Lemma 19, and the laws of Lemma 1."""

from itertools import batched
from typing import Any, NamedTuple

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, le, lemma, when
from speedcheck.claims.proofs.agents import histories, search
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_mass
from speedcheck.claims.proofs.agents.search import BEST, RECURSIVE, Node, is_fixed_policy
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model.agents.steps import add_member, add_outcome, fold_sum


class Pair(NamedTuple):
    """A mixture ν = q·ρ + q′·ρ′ of two members, as the arguments of `is_pair`."""

    mixture: Any
    first_member: Any
    second_member: Any
    first_weight: Any
    second_weight: Any

    @property
    def environments(self) -> tuple[Any, Any, Any]:
        """The mixture, its first member and its second member."""
        return self.mixture, self.first_member, self.second_member

    def combine_values(self, first_value: Any, second_value: Any) -> Any:
        """Return the sum of `first_value` and `second_value`, each times its member's weight."""
        return self.first_weight * first_value + self.second_weight * second_value

    def has_valid_weights(self) -> Any:
        """Return whether the two weights are nonnegative and sum to at most 1."""
        return (
            (self.first_weight >= 0) & (self.second_weight >= 0) & (self.combine_values(1, 1) <= 1)
        )


PAIR_TEMPLATES = frozendict(
    make_integers("mixture first_member second_member"),
    first_weight=checking.Real(),
    second_weight=checking.Real(),
)


def pop_pair(arguments: dict[str, Any]) -> Pair:
    """Remove the fields of a `Pair` from `arguments`, and return the `Pair` of their values."""
    return Pair(*map(arguments.pop, Pair._fields))


@checking.for_all("history", first_weight=checking.Real(), second_weight=checking.Real())
def is_pair(
    mixture: Any,
    first_member: Any,
    second_member: Any,
    first_weight: Any,
    second_weight: Any,
    history: Any,
) -> Any:
    """Return whether, at every history, the mass of `mixture` is the weighted sum of the masses of
    `first_member` and `second_member`, as in the model's `BayesMixture`.
    """
    terms = [
        (first_weight, get_mass(first_member, history)),
        (second_weight, get_mass(second_member, history)),
    ]
    return get_mass(mixture, history) == fold_sum(add_member, terms)


class Outcome(NamedTuple):
    """One backup step: `total` = `previous_total` + `mass`·gain + `future_value`."""

    total: Any
    previous_total: Any
    mass: Any
    future_value: Any


_OUTCOME_NAMES = [
    f"{role}_{field}" for role in ("mixture", "first", "second") for field in Outcome._fields
]


@lemma(
    checking.Deduce(
        "all reals",
        **make_reals(" ".join(["first_weight", "second_weight", "gain", *_OUTCOME_NAMES])),
    )
)
def state_backup_step_preserves_linearity(
    first_weight: Any, second_weight: Any, gain: Any, **outcome_fields: Any
) -> ProofLines:
    """One backup step preserves linearity in the environment.

    `outcome_fields` holds an `Outcome` with the same `gain` for a mixture and for each of its two
    members. A field's residual is its value for the mixture minus the weighted sum for the members.
    If the residual of `mass` is 0, the residual of `total` is the sum of those of `previous_total`
    and `future_value`.
    """
    terms = (outcome_fields[name] for name in _OUTCOME_NAMES)
    outcomes = [Outcome(*items) for items in batched(terms, len(Outcome._fields), strict=True)]
    residual = Outcome._make(
        mixture_term - (first_weight * first_term + second_weight * second_term)
        for mixture_term, first_term, second_term in zip(*outcomes, strict=True)
    )
    yield given(residual.mass == 0)
    for total, previous_total, mass, future_value in outcomes:
        yield given(total == add_outcome(previous_total, mass, gain, future_value))
    yield eq(
        residual.total,
        residual.previous_total + residual.future_value,
        "the step preserves linearity",
    )


def get_mixture_action(mixture: Any, policy: Any, history: Any) -> Any:
    """Return the action that `policy`, which may be an aim, takes in `mixture` after `history`."""
    return search.choose_action(RECURSIVE, mixture, policy, history)


@lemma(search.make_search_induction(get_mixture_action, policy=checking.Int(), **PAIR_TEMPLATES))
def state_pair_node_value_is_linear_or_convex(
    policy: Any, **pair_and_node_fields: Any
) -> ProofLines:
    """In ν = q·ρ + q′·ρ′, with nonnegative weights and q + q′ ≤ 1, a fixed `policy` has
    ν·V_ν = q·ρ·V_ρ + q′·ρ′·V_ρ′ at any search node. `pair_and_node_fields` holds the `Pair` and the
    `Node`. If `policy` is `BEST`, the left side is at most the right side.
    """
    pair = pop_pair(pair_and_node_fields)
    node = Node(**pair_and_node_fields)
    mixture_value, *member_values = (
        node.get_value(RECURSIVE, nu, policy) for nu in pair.environments
    )
    weighted_sum = pair.combine_values(*member_values)
    yield given(is_pair(*pair), pair.has_valid_weights())
    yield when(
        is_fixed_policy(policy), eq(mixture_value, weighted_sum, "ν·V_ν = q·ρ·V_ρ + q′·ρ′·V_ρ′")
    )
    yield when(policy == BEST, le(mixture_value, weighted_sum, "ν·V*_ν ≤ q·ρ·V*_ρ + q′·ρ′·V*_ρ′"))
    action = get_mixture_action(pair.mixture, policy, node.history)
    for environment in pair.environments:
        yield node.unfold_value(RECURSIVE, environment, policy, action)
    if node.is_backup:
        yield is_pair.instantiate(*pair, node.successor)
        previous_node = node._replace(percept_count=node.percept_count - 1)
        terms: list[Any] = []
        for environment in pair.environments:
            terms += Outcome(
                node.get_value(RECURSIVE, environment, policy),
                previous_node.get_value(RECURSIVE, environment, policy),
                get_mass(environment, node.successor),
                search.compute_value(RECURSIVE, environment, policy, node.successor),
            )
        gain = search.compute_gain(RECURSIVE, node.successor)
        yield state_backup_step_preserves_linearity.use(
            pair.first_weight, pair.second_weight, gain, *terms
        )


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("policy history"), **PAIR_TEMPLATES))
def state_value_is_linear_in_environment(
    policy: Any, history: Any, min_policy: int = 0, **pair_fields: Any
) -> ProofLines:
    """In the mixture ν = q·ρ + q′·ρ′ (`pair_fields`), with nonnegative weights and q + q′ ≤ 1, a
    fixed `policy` has ν·V_ν = q·ρ·V_ρ + q′·ρ′·V_ρ′ after `history`.

    Proof: induct over the model's search. The policy's action and each percept's gain are the same
    in ν, ρ and ρ′, so a backup keeps the equality.

    Near miss: `min_policy` = `BEST` also admits the optimal value.
    """
    pair = pop_pair(pair_fields)
    mixture_value, *member_values = (
        search.compute_value(RECURSIVE, nu, policy, history) for nu in pair.environments
    )
    yield given(is_pair(*pair), pair.has_valid_weights(), policy >= min_policy)
    yield eq(mixture_value, pair.combine_values(*member_values), "ν·V_ν = q·ρ·V_ρ + q′·ρ′·V_ρ′")
    yield state_pair_node_value_is_linear_or_convex.use(
        policy, *pair, *search.make_history_node(history)
    )


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("history action percept_count"),
        **PAIR_TEMPLATES,
    )
)
def state_pair_successor_mass_is_linear(
    history: Any, action: Any, percept_count: Any, **pair_fields: Any
) -> ProofLines:
    """In the mixture ν = q·ρ + q′·ρ′ that `pair_fields` specify,
    Σ_e ν(hae) = q·Σ_e ρ(hae) + q′·Σ_e ρ′(hae) over the first `percept_count` percepts, for
    h = `history` and a = `action`.
    """
    pair = pop_pair(pair_fields)
    mixture_total, *member_totals = (
        histories.sum_successor_masses(nu, history, action, percept_count)
        for nu in pair.environments
    )
    yield given(is_pair(*pair))
    yield eq(mixture_total, pair.combine_values(*member_totals), "Σ_e ν = q·Σ_e ρ + q′·Σ_e ρ′")
    for environment in pair.environments:
        yield histories.sum_successor_masses.unfold(environment, history, action, percept_count)
    yield is_pair.instantiate(*pair, histories.get_child(history, action, percept_count - 1))


@lemma(checking.Deduce(EVERY_SIZE, history=checking.Int(), **PAIR_TEMPLATES))
def state_pair_mixture_is_environment(history: Any, **pair_fields: Any) -> ProofLines:
    """If ρ and ρ′ are environments, and the nonnegative weights have q + q′ ≤ 1, the mixture
    ν = q·ρ + q′·ρ′ that `pair_fields` specify is an environment, and has ν ≥ q·ρ and ν ≥ q′·ρ′ at
    `history`.
    """
    pair = pop_pair(pair_fields)
    mixture_mass, first_mass, second_mass = (get_mass(nu, history) for nu in pair.environments)
    yield given(is_pair(*pair), pair.has_valid_weights())
    yield given(
        histories.is_environment(pair.first_member), histories.is_environment(pair.second_member)
    )
    yield holds(histories.is_environment(pair.mixture), "the mixture is an environment")
    yield ge(mixture_mass, pair.first_weight * first_mass, "ν ≥ q·ρ")
    yield ge(mixture_mass, pair.second_weight * second_mass, "ν ≥ q′·ρ′")
    witness_history, action = histories.is_semimeasure.get_witness(pair.mixture)
    yield histories.is_semimeasure.generalize(pair.mixture)
    yield histories.is_semimeasure.instantiate(pair.first_member, witness_history, action)
    yield histories.is_semimeasure.instantiate(pair.second_member, witness_history, action)
    yield state_pair_successor_mass_is_linear.use(
        witness_history, action, histories.get_percept_count(), *pair
    )
    for each_history in (history, witness_history, ROOT):
        yield is_pair.instantiate(*pair, each_history)
