"""The masses of a mixture of any finite class: Lemma 1, Definition 6.1 and equation 6.9.

`members` identifies a class with its weights and slowdowns.
"""

from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.agents import histories, pairs
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model.agents.steps import add_member, apply_slowdown, update_weight
from speedcheck.model.exact import ZERO, select

#: Induction on the number `member_count` of members that have been added.
MEMBERS = checking.Integers("member_count")


@checking.declare(checking.Int())
def get_member_count(value: Any, members: Any) -> histories.Conditions:
    """Declare the number of environments in the class `members`, whose `value` is at least 1."""
    yield value >= 1


@checking.declare(checking.Int())
def get_member(value: Any, members: Any, index: Any) -> None:
    """Declare the member at `index` of the class `members`: `value` is any environment id."""


@checking.declare(checking.Real())
def get_prior_weight(value: Any, members: Any, index: Any) -> histories.Conditions:
    """Declare the prior weight w_ν of the member at `index`, whose `value` is nonnegative."""
    yield value >= 0


@checking.declare(checking.Bool())
def is_slowed(value: Any, members: Any) -> None:
    """Declare whether `members` form a `SpeedMixture`, and not a `BayesMixture`. The Boolean
    `value` is unconstrained.
    """


@checking.declare(checking.Real())
def get_slowdown(value: Any, members: Any, index: Any, t: Any) -> histories.Conditions:
    """Declare the slowdown g_ν(`t`) of the member at `index`: `value` is at least 1 in a speed
    mixture, and 1 in a Bayes mixture.
    """
    yield select(is_slowed(members), value >= 1, value == 1)


@checking.define(checking.Real())
def compute_member_weight(members: Any, index: Any, t: Any) -> Any:
    """Return the weight at length `t` of the member at `index`, as in the model's `weights_at`:
    w_ν/g_ν(t) in a speed mixture, and w_ν in a Bayes mixture.
    """
    weight = get_prior_weight(members, index)
    return select(
        is_slowed(members), apply_slowdown(weight, get_slowdown(members, index, t)), weight
    )


@lemma(checking.Deduce("all reals", **make_reals("weight u g later_u later_g")))
def state_quotient_is_nonincreasing_in_divisor(
    weight: Any, u: Any, g: Any, later_u: Any, later_g: Any
) -> ProofLines:
    """Let `u` = `weight`/`g` and `later_u` = `weight`/`later_g`, with `weight` ≥ 0 and
    1 ≤ `g` ≤ `later_g`. Then 0 ≤ `later_u` ≤ `u` ≤ `weight`, and `u` is positive exactly if
    `weight` is.
    """
    yield given(weight >= 0, g >= 1, u * g == weight, later_g >= g, later_u * later_g == weight)
    yield holds(
        (u >= 0) & (u <= weight) & ((u > 0) == (weight > 0)), "0 ≤ w/g ≤ w, with the sign of w"
    )
    yield holds((later_u >= 0) & (later_u <= u), "w/g does not increase with g")


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("members index t")))
def state_member_weight_is_prior_over_slowdown(members: Any, index: Any, t: Any) -> ProofLines:
    """The weight at length `t` of the member at `index` equals w_ν/g_ν(t), lies in [0, w_ν], and is
    positive exactly if w_ν is.
    """
    slowed_weight = compute_member_weight(members, index, t)
    weight, g = get_prior_weight(members, index), get_slowdown(members, index, t)
    yield eq(slowed_weight * g, weight, "the weight is w_ν/g_ν(t)")
    yield holds(
        (slowed_weight >= 0) & (slowed_weight <= weight) & ((slowed_weight > 0) == (weight > 0)),
        "0 ≤ w/g ≤ w, with the sign of w",
    )
    yield compute_member_weight.unfold(members, index, t)
    yield state_quotient_is_nonincreasing_in_divisor.use(weight, slowed_weight, g, slowed_weight, g)


@checking.define(checking.Real())
def compute_mixture_mass(members: Any, t: Any, history: Any, member_count: Any) -> Any:
    """Return Σ ν(`history`)·w_ν/g_ν(`t`) over the first `member_count` of `members`."""
    total = add_member(
        compute_mixture_mass(members, t, history, member_count - 1),
        compute_member_weight(members, member_count - 1, t),
        get_mass(get_member(members, member_count - 1), history),
    )
    return select(member_count <= 0, ZERO, total)


@checking.for_all("history")
def is_mixture(mixture: Any, members: Any, history: Any) -> Any:
    """Return whether `mixture` has the masses of the model's mixture of `members`."""
    expected_mass = compute_mixture_mass(
        members, get_length(history), history, get_member_count(members)
    )
    return get_mass(mixture, history) == expected_mass


@checking.for_all("index", "t")
def is_valid_class(members: Any, index: Any, t: Any) -> Any:
    """Return whether each of `members` is an environment whose slowdown g(t) never decreases."""
    is_monotone = get_slowdown(members, index, t) <= get_slowdown(members, index, t + 1)
    is_valid = histories.is_environment(get_member(members, index)) & is_monotone
    return implies(histories.is_index(index, get_member_count(members)), is_valid)


@checking.define(checking.Real())
def sum_weights(members: Any, member_count: Any) -> Any:
    """Return the sum of the prior weights w_ν of the first `member_count` of `members`."""
    return select(
        member_count <= 0,
        ZERO,
        sum_weights(members, member_count - 1) + get_prior_weight(members, member_count - 1),
    )


@lemma(
    checking.Induct(EVERY_SIZE, MEMBERS, **make_integers("members t history index member_count"))
)
def state_mixture_mass_is_at_least_each_term(
    members: Any, t: Any, history: Any, index: Any, member_count: Any
) -> ProofLines:
    """The mass S = Σ w_ν·ν(`history`)/g_ν(`t`) over the first `member_count` of `members` is
    nonnegative, and at least the term of the member at any `index` < `member_count`.
    """
    mixture_mass = compute_mixture_mass(members, t, history, member_count)
    weight = compute_member_weight(members, index, t)
    member_term = weight * get_mass(get_member(members, index), history)
    yield ge(mixture_mass, 0, "S ≥ 0")
    yield when(
        histories.is_index(index, member_count), ge(mixture_mass, member_term, "S ≥ w_μ·μ/g_μ")
    )
    yield compute_mixture_mass.unfold(members, t, history, member_count)
    yield state_member_weight_is_prior_over_slowdown.use(members, member_count - 1, t)


@checking.define(checking.Real())
def sum_member_successors(
    members: Any, history: Any, action: Any, percept_count: Any, member_count: Any
) -> Any:
    """Return Σ_ν u_ν·Σ_e ν(hae) over the first `member_count` members ν and the first
    `percept_count` percepts e, for h = `history` and a = `action`. u_ν is the weight at the length
    of hae.
    """
    weight = compute_member_weight(members, member_count - 1, get_length(history) + 1)
    member = get_member(members, member_count - 1)
    term = weight * histories.sum_successor_masses(member, history, action, percept_count)
    previous_sum = sum_member_successors(members, history, action, percept_count, member_count - 1)
    return select(member_count <= 0, ZERO, previous_sum + term)


@lemma(
    checking.Induct(
        EVERY_SIZE, MEMBERS, **make_integers("members history action percept_count member_count")
    )
)
def state_member_successor_sum_recurses_on_percepts(
    members: Any, history: Any, action: Any, percept_count: Any, member_count: Any
) -> ProofLines:
    """`sum_member_successors` is 0 if `percept_count` ≤ 0. Otherwise it is the sum for one percept
    fewer, plus the mass of the last successor of `history` and `action` in the mixture of the first
    `member_count` members.
    """
    t = get_length(history) + 1
    successor = histories.get_child(history, action, percept_count - 1)
    expected_sum = sum_member_successors(members, history, action, percept_count - 1, member_count)
    expected_sum += compute_mixture_mass(members, t, successor, member_count)
    successor_sum = sum_member_successors(members, history, action, percept_count, member_count)
    yield eq(successor_sum, select(percept_count <= 0, ZERO, expected_sum), "the sums commute")
    yield sum_member_successors.unfold(members, history, action, percept_count, member_count)
    yield sum_member_successors.unfold(members, history, action, percept_count - 1, member_count)
    yield compute_mixture_mass.unfold(members, t, successor, member_count)
    yield histories.sum_successor_masses.unfold(
        get_member(members, member_count - 1), history, action, percept_count
    )


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("percept_count"),
        **make_integers("mixture members history action percept_count"),
    )
)
def state_successor_mass_is_linear_in_members(
    mixture: Any, members: Any, history: Any, action: Any, percept_count: Any
) -> ProofLines:
    """The mass in `mixture` of the first `percept_count` successors of `history` and `action` is
    the weighted sum of their masses in `members`.
    """
    member_count = get_member_count(members)
    member_sum = sum_member_successors(members, history, action, percept_count, member_count)
    yield given(is_mixture(mixture, members))
    yield eq(
        histories.sum_successor_masses(mixture, history, action, percept_count),
        member_sum,
        "Σ_e S = Σ_ν u_ν·Σ_e ν",
    )
    yield histories.sum_successor_masses.unfold(mixture, history, action, percept_count)
    yield is_mixture.instantiate(
        mixture, members, histories.get_child(history, action, percept_count - 1)
    )
    yield state_member_successor_sum_recurses_on_percepts.use(
        members, history, action, percept_count, member_count
    )


@lemma(checking.Induct(EVERY_SIZE, MEMBERS, **make_integers("members history action member_count")))
def state_partial_mixture_is_semimeasure(
    members: Any, history: Any, action: Any, member_count: Any
) -> ProofLines:
    """The mixture S of the first `member_count` of `members`, which are environments with
    nondecreasing slowdowns, has Σ_e S(hae) ≤ S(h) for h = `history` and a = `action`, and its empty
    history has a mass of at most Σ w_ν.
    """
    t = get_length(history)
    successor_mass = sum_member_successors(
        members, history, action, histories.get_percept_count(), member_count
    )
    yield given(
        is_valid_class(members),
        member_count <= get_member_count(members),
        histories.is_action(action),
    )
    yield le(
        successor_mass, compute_mixture_mass(members, t, history, member_count), "Σ_e S(hae) ≤ S(h)"
    )
    yield le(
        compute_mixture_mass(members, histories.ROOT_LENGTH, ROOT, member_count),
        sum_weights(members, member_count),
        "S(ε) ≤ Σ w_ν",
    )
    index = member_count - 1
    yield sum_member_successors.unfold(
        members, history, action, histories.get_percept_count(), member_count
    )
    yield compute_mixture_mass.unfold(members, t, history, member_count)
    yield compute_mixture_mass.unfold(members, histories.ROOT_LENGTH, ROOT, member_count)
    yield sum_weights.unfold(members, member_count)
    yield is_valid_class.instantiate(members, index, t)
    yield histories.is_semimeasure.instantiate(get_member(members, index), history, action)
    yield state_member_weight_is_nonincreasing.use(members, index, t)
    yield state_member_weight_is_prior_over_slowdown.use(members, index, histories.ROOT_LENGTH)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("members index t")))
def state_member_weight_is_nonincreasing(members: Any, index: Any, t: Any) -> ProofLines:
    """If the member at `index` has the slowdowns g(`t`) ≤ g(`t` + 1), its weights u = w/g satisfy
    0 ≤ u(`t` + 1) ≤ u(`t`).
    """
    g, later_g = get_slowdown(members, index, t), get_slowdown(members, index, t + 1)
    weight = compute_member_weight(members, index, t)
    later_weight = compute_member_weight(members, index, t + 1)
    yield given(g <= later_g)
    yield holds((later_weight >= 0) & (later_weight <= weight), "0 ≤ u(t+1) ≤ u(t)")
    yield state_member_weight_is_prior_over_slowdown.use(members, index, t)
    yield state_member_weight_is_prior_over_slowdown.use(members, index, t + 1)
    yield state_quotient_is_nonincreasing_in_divisor.use(
        get_prior_weight(members, index), weight, g, later_weight, later_g
    )


def is_valid_mixture(mixture: Any, members: Any) -> Any:
    """Return whether `mixture` mixes the valid class `members`, with Σ w_ν ≤ 1."""
    has_valid_weights = sum_weights(members, get_member_count(members)) <= 1
    return is_mixture(mixture, members) & is_valid_class(members) & has_valid_weights


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("mixture members history index")))
def state_mixture_is_dominant_environment(
    mixture: Any, members: Any, history: Any, index: Any, is_slowdown_counted: bool = True
) -> ProofLines:
    """Let `members` be environments with Σ w_ν ≤ 1 and nondecreasing slowdowns g_ν ≥ 1. Then their
    `mixture` S is an environment. At a `history` h of t cycles, S(h) ≥ w_μ·μ(h)/g_μ(t) for the
    member μ at `index`.

    Proof: induct over the members and the percepts of the model's sums. A member's weight never
    increases, so the mixture is an environment, and it is at least each term.

    Near miss: if `is_slowdown_counted` is false, the bound is not divided by g_μ(t).
    """
    t = get_length(history)
    g = get_slowdown(members, index, t) if is_slowdown_counted else 1
    member_term = get_prior_weight(members, index) * get_mass(get_member(members, index), history)
    member_count = get_member_count(members)
    yield given(is_valid_mixture(mixture, members))
    yield when(
        histories.is_index(index, member_count),
        ge(g * get_mass(mixture, history), member_term, "S ≥ w_μ·μ/g_μ"),
    )
    yield holds(histories.is_environment(mixture), "S is an environment")
    witness_history, action = histories.is_semimeasure.get_witness(mixture)
    yield histories.is_semimeasure.generalize(mixture)
    yield state_successor_mass_is_linear_in_members.use(
        mixture, members, witness_history, action, histories.get_percept_count()
    )
    yield state_partial_mixture_is_semimeasure.use(members, witness_history, action, member_count)
    yield state_partial_mixture_is_semimeasure.use(members, ROOT, histories.ANY_INDEX, member_count)
    yield state_mixture_mass_is_at_least_each_term.use(members, t, history, index, member_count)
    yield state_member_weight_is_prior_over_slowdown.use(members, index, t)
    for each_history in (history, witness_history, ROOT):
        yield is_mixture.instantiate(mixture, members, each_history)


@checking.for_all("index", factor=checking.Real())
def is_scaled_class(scaled_members: Any, members: Any, factor: Any, index: Any) -> Any:
    """Return whether `scaled_members` starts with `members`, at `factor` times their weights."""
    is_same_member = get_member(scaled_members, index) == get_member(members, index)
    is_scaled = get_prior_weight(scaled_members, index) == factor * get_prior_weight(members, index)
    return implies(histories.is_index(index, get_member_count(members)), is_same_member & is_scaled)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        MEMBERS,
        **make_integers("scaled_members members history member_count"),
        factor=checking.Real(),
    )
)
def state_scaling_weights_scales_mass(
    scaled_members: Any, members: Any, history: Any, member_count: Any, factor: Any
) -> ProofLines:
    """If the Bayes class `scaled_members` starts with the Bayes class `members` at `factor` times
    their weights, the mixture of its first `member_count` members gives `history` `factor` times
    the mass.
    """
    t = get_length(history)
    unscaled_mass = compute_mixture_mass(members, t, history, member_count)
    yield given(
        checking.negation(is_slowed(scaled_members) | is_slowed(members)),
        member_count <= get_member_count(members),
    )
    yield given(is_scaled_class(scaled_members, members, factor))
    yield eq(
        compute_mixture_mass(scaled_members, t, history, member_count),
        factor * unscaled_mass,
        "Σ q·w_ν·ν = q·Σ w_ν·ν",
    )
    yield is_scaled_class.instantiate(scaled_members, members, factor, member_count - 1)
    for each_class in (scaled_members, members):
        yield compute_mixture_mass.unfold(each_class, t, history, member_count)
        yield compute_member_weight.unfold(each_class, member_count - 1, t)


@lemma(
    checking.Deduce(
        EVERY_SIZE, **make_integers("members extended_members history"), **pairs.PAIR_TEMPLATES
    )
)
def state_mixing_extends_bayes_class(
    members: Any, extended_members: Any, history: Any, max_weight_sum: Any = 1, **pair_fields: Any
) -> ProofLines:
    """Let ξ′ = qξ + q′ρ (`pair_fields`), where ξ is a Bayes mixture of the environments `members`
    with Σ w ≤ 1, ρ is an environment, q > 0, q′ ≥ 0 and q + q′ ≤ 1. Then ξ′ is an environment. At
    `history` it is at least qξ, and equals the mixture of `extended_members`: `members` at the
    weights q·w, and ρ at q′.

    Proof: induct over the members and the percepts of the model's sums.

    Near miss: `max_weight_sum` replaces the 1 in q + q′ ≤ 1.
    """
    pair = pairs.pop_pair(pair_fields)
    mixture, xi, rho, q, rho_weight = pair
    t, member_count = get_length(history), get_member_count(members)
    ends_with_rho = get_member(extended_members, member_count) == rho
    has_rho = ends_with_rho & (get_prior_weight(extended_members, member_count) == rho_weight)
    yield given(
        pairs.is_pair(*pair),
        q > 0,
        rho_weight >= 0,
        q + rho_weight <= max_weight_sum,
        histories.is_environment(rho),
    )
    yield given(
        is_valid_mixture(xi, members),
        checking.negation(is_slowed(members) | is_slowed(extended_members)),
    )
    yield given(is_scaled_class(extended_members, members, q), has_rho)
    yield holds(histories.is_environment(mixture), "ξ′ is an environment")
    yield ge(get_mass(mixture, history), q * get_mass(xi, history), "ξ′ ≥ qξ")
    yield eq(
        get_mass(mixture, history),
        compute_mixture_mass(extended_members, t, history, member_count + 1),
        "ξ′ = Σ w′_ν·ν",
    )
    yield state_mixture_is_dominant_environment.use(xi, members, history, histories.ANY_INDEX)
    yield pairs.state_pair_mixture_is_environment.use(history, *pair)
    yield state_scaling_weights_scales_mass.use(extended_members, members, history, member_count, q)
    yield pairs.is_pair.instantiate(*pair, history)
    yield is_mixture.instantiate(xi, members, history)
    yield compute_mixture_mass.unfold(extended_members, t, history, member_count + 1)
    yield compute_member_weight.unfold(extended_members, member_count, t)


@checking.define(checking.Real())
def compute_bayes_mass(members: Any, history: Any, member_count: Any) -> Any:
    """Return Σ w_ν·ν(`history`) over the first `member_count` of `members`, without slowdowns."""
    weight = get_prior_weight(members, member_count - 1)
    member_mass = get_mass(get_member(members, member_count - 1), history)
    previous_sum = compute_bayes_mass(members, history, member_count - 1)
    return select(member_count <= 0, ZERO, add_member(previous_sum, weight, member_mass))


@checking.for_all("index", factor=checking.Real(), c=checking.Real())
def has_bounded_slowdowns(members: Any, t: Any, factor: Any, c: Any, index: Any) -> Any:
    """Return whether the slowdown of each of `members` satisfies g(`t`)·`factor` ≤ `c`."""
    is_member = histories.is_index(index, get_member_count(members))
    return implies(is_member, get_slowdown(members, index, t) * factor <= c)


@lemma(checking.Deduce("all reals", **make_reals("weight u g member_mass factor c")))
def state_slowdown_bound_implies_term_bound(
    weight: Any, u: Any, g: Any, member_mass: Any, factor: Any, c: Any
) -> ProofLines:
    """If `u` = `weight`/`g` and `member_mass` are nonnegative and `g`·`factor` ≤ `c`, then
    `factor`·`weight`·`member_mass` ≤ `c`·`u`·`member_mass`.
    """
    yield given(u * g == weight, u >= 0, member_mass >= 0, g * factor <= c)
    yield le(factor * (weight * member_mass), c * (u * member_mass), "factor·w·ν ≤ c·u·ν")


@lemma(
    checking.Induct(
        EVERY_SIZE,
        MEMBERS,
        **make_integers("members history member_count"),
        factor=checking.Real(),
        c=checking.Real(),
    )
)
def state_speed_mass_is_within_factor_of_bayes_mass(
    members: Any, history: Any, member_count: Any, factor: Any, c: Any
) -> ProofLines:
    """If every slowdown at the length of `history` times `factor` is at most `c`, the speed mixture
    S and the Bayes mixture ξ of the first `member_count` of `members` satisfy S ≤ ξ and
    `factor`·ξ ≤ `c`·S at `history`.
    """
    t = get_length(history)
    speed_mass = compute_mixture_mass(members, t, history, member_count)
    bayes_mass = compute_bayes_mass(members, history, member_count)
    yield given(
        has_bounded_slowdowns(members, t, factor, c), member_count <= get_member_count(members)
    )
    yield le(speed_mass, bayes_mass, "S ≤ ξ")
    yield le(factor * bayes_mass, c * speed_mass, "factor·ξ ≤ c·S")
    index = member_count - 1
    yield compute_mixture_mass.unfold(members, t, history, member_count)
    yield compute_bayes_mass.unfold(members, history, member_count)
    yield has_bounded_slowdowns.instantiate(members, t, factor, c, index)
    yield state_member_weight_is_prior_over_slowdown.use(members, index, t)
    yield state_slowdown_bound_implies_term_bound.use(
        get_prior_weight(members, index),
        compute_member_weight(members, index, t),
        get_slowdown(members, index, t),
        get_mass(get_member(members, index), history),
        factor,
        c,
    )


@lemma(
    checking.Deduce("all reals", **make_reals("weight member_mass speed_mass bayes_mass factor c"))
)
def state_updated_weight_is_within_posterior_factor(
    weight: Any, member_mass: Any, speed_mass: Any, bayes_mass: Any, factor: Any, c: Any
) -> ProofLines:
    """Let S = `speed_mass` and ξ = `bayes_mass` satisfy 0 < S ≤ ξ and `factor`·ξ ≤ `c`·S. For
    nonnegative w = `weight` and ν = `member_mass`, the updated weight w^k = w·ν/S and the posterior
    z = w·ν/ξ satisfy w^k ≥ z ≥ 0 and `factor`·w^k ≤ `c`·z.
    """
    updated_weight = update_weight(weight, member_mass, speed_mass)
    z = update_weight(weight, member_mass, bayes_mass)
    yield given(
        weight >= 0,
        member_mass >= 0,
        speed_mass > 0,
        speed_mass <= bayes_mass,
        factor * bayes_mass <= c * speed_mass,
    )
    yield holds((updated_weight >= z) & (z >= 0), "w^k ≥ z ≥ 0")
    yield le(updated_weight * factor, c * z, "w^k·factor ≤ c·z")


@lemma(checking.Deduce("all reals", **make_reals("updated_weight z g d c c_prime")))
def state_term_bounds_imply_product_bound(
    updated_weight: Any, z: Any, g: Any, d: Any, c: Any, c_prime: Any
) -> ProofLines:
    """For nonnegative w^k = `updated_weight`, `g` and `d`, and c′ = `c_prime`: if w^k·d² ≤ c·z and
    g·d ≤ c′, then g·w^k·d⁴ ≤ c·c′·z·d. With δ = d⁴, this bounds one term of equation 6.9.
    """
    yield given(
        updated_weight >= 0, d >= 0, g >= 0, updated_weight * d**2 <= c * z, g * d <= c_prime
    )
    yield le(g * updated_weight * d**4, c * c_prime * z * d, "g·w^k·δ ≤ c·c′·z·δ^(1/4)")


@lemma(
    checking.Deduce(
        "every finite class, with any weights, masses, slowdowns and constants",
        **make_integers("members history index"),
        **make_reals("final_slowdown d c c_prime"),
    )
)
def state_posterior_bounds_updated_weight(
    members: Any,
    history: Any,
    index: Any,
    final_slowdown: Any,
    d: Any,
    c: Any,
    c_prime: Any,
    relation: checking.Relation = ge,
) -> ProofLines:
    """Let `history` be possible in the speed mixture, and let d ≥ 0. Let every slowdown g at the
    length of `history` have g·d² ≤ c, and let g_μ(m_k) = `final_slowdown` ≥ 1 have
    g_μ(m_k)·d ≤ c′ = `c_prime`. Then the updated weight w^k and the posterior z of the member ν at
    `index` satisfy w^k ≥ z and g_μ(m_k)·w^k·δ ≤ c·c′·z·δ^(1/4), where δ = d⁴.

    Proof: by induction over `members`, the speed and Bayes mixtures satisfy S ≤ ξ and d²·ξ ≤ c·S.

    Near miss: `relation` replaces the ≥ in w^k ≥ z.
    """
    t, member_count = get_length(history), get_member_count(members)
    speed_mass = compute_mixture_mass(members, t, history, member_count)
    bayes_mass = compute_bayes_mass(members, history, member_count)
    weight = get_prior_weight(members, index)
    member_mass = get_mass(get_member(members, index), history)
    updated_weight = update_weight(weight, member_mass, speed_mass)
    z = update_weight(weight, member_mass, bayes_mass)
    yield given(speed_mass > 0, d >= 0, final_slowdown >= 1, final_slowdown * d <= c_prime)
    yield given(has_bounded_slowdowns(members, t, d**2, c))
    yield relation(updated_weight, z, "w^k ≥ z")
    yield le(
        final_slowdown * updated_weight * d**4, c * c_prime * z * d, "g·w^k·δ ≤ c·c′·z·δ^(1/4)"
    )
    yield state_speed_mass_is_within_factor_of_bayes_mass.use(
        members, history, member_count, d**2, c
    )
    yield state_updated_weight_is_within_posterior_factor.use(
        weight, member_mass, speed_mass, bayes_mass, d**2, c
    )
    yield state_term_bounds_imply_product_bound.use(
        updated_weight, z, final_slowdown, d, c, c_prime
    )
