"""The model's weights on one computation, in a form that keeps later queries linear."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, ge, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction.programs import S_FAST, get_prior_weight, make_term_route
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import PRIORS, Prior, SFast, SKt, first_phase, select, two_to
from speedcheck.model.exact import ZERO

ANY_PRIOR = checking.Choice(*PRIORS.values())


@checking.define(Real())
def get_power(exponent: Any) -> Any:
    """Return 2^`exponent`, as a term that the solver sees only where a proof unfolds it."""
    return two_to(exponent)


@checking.define(Int())
def get_phase(program_length: Any, step_count: Any) -> Any:
    """Return the first phase of FAST that finds a computation of `program_length` and
    `step_count`.
    """
    return first_phase(program_length, step_count)


@lemma(checking.Deduce("all integers", **make_integers("m n")))
def state_power_of_two_is_positive_and_increasing(m: Any, n: Any) -> ProofLines:
    """2^m > 0. Also 2^m ≤ 2^n if `m` ≤ `n`, and 2·2^m ≤ 2^n if m < n, with equality if
    m + 1 = n.
    """
    m_power, n_power = get_power(m), get_power(n)
    conditions = [
        m_power > 0,
        implies(m <= n, m_power <= n_power),
        implies(m < n, 2 * m_power <= n_power),
        implies(m + 1 == n, 2 * m_power == n_power),
    ]
    yield holds(checking.all_of(conditions), "2^m against 2^n")
    yield get_power.unfold(m)
    yield get_power.unfold(n)


@lemma(make_term_route("longer_length later_time"))
def state_first_phase_is_nondecreasing(
    program_length: Any, step_count: Any, longer_length: Any, later_time: Any
) -> ProofLines:
    """The first phase does not decrease if `program_length` increases to `longer_length` and
    `step_count` to `later_time`.
    """
    yield given(program_length <= longer_length, step_count >= 1, step_count <= later_time)
    yield le(
        get_phase(program_length, step_count),
        get_phase(longer_length, later_time),
        "the first phases",
    )
    yield get_phase.unfold(program_length, step_count)
    yield get_phase.unfold(longer_length, later_time)


def get_fast_exponents(program_length: Any, step_count: Any, phases: Any) -> tuple[Any, Any]:
    """Return log₂ of a computation's weight in S_Fast, and log₂ of the part of it that the phases
    after the first `phases` add, if those first phases find it.
    """
    return 1 - get_phase(program_length, step_count) - program_length, -phases - program_length


@lemma(make_term_route("phases"))
def state_fast_weight_equals_closed_form(
    program_length: Any, step_count: Any, phases: Any
) -> ProofLines:
    """A computation with first phase i has the weight 2^(1−i−|p|) in S_Fast. After k = `phases`
    phases its weight is 2^(−k−|p|) less if k ≥ i, and otherwise 0.
    """
    computation = program_length, step_count
    weight = get_prior_weight(SFast, phases)
    limit_term, remainder = map(get_power, get_fast_exponents(*computation, phases))
    partial_term = select(get_phase(*computation) <= phases, limit_term - remainder, ZERO)
    is_limit_equal = S_FAST.get_term(*computation) == limit_term
    is_equal = is_limit_equal & (weight.get_term(*computation) == partial_term)
    yield given(program_length >= 0, step_count >= 1)
    yield holds(is_equal, "the weight in S_Fast")
    yield get_phase.unfold(*computation)
    yield S_FAST.unfold(*computation)
    yield weight.unfold(*computation)
    for exponent in get_fast_exponents(*computation, phases):
        yield get_power.unfold(exponent)


@lemma(make_term_route("phases", prior=ANY_PRIOR))
def state_partial_weight_is_zero_or_near_limit(
    program_length: Any, step_count: Any, phases: Any, prior: type[Prior]
) -> ProofLines:
    """A computation's limit weight in `prior` is positive. Its weight after `phases` phases is 0 if
    they miss it. Otherwise it is the limit weight, or for S_Fast between half and all of it.
    """
    computation = program_length, step_count
    weights = get_prior_weight(prior), get_prior_weight(prior, phases)
    limit_term, partial_term = (weight.get_term(*computation) for weight in weights)
    is_within_limit = partial_term == limit_term
    if prior is SFast:
        is_within_limit = (limit_term <= 2 * partial_term) & (partial_term <= limit_term)
    is_found = get_phase(*computation) <= phases
    yield given(program_length >= 0, step_count >= 1)
    yield holds(
        (limit_term > 0) & select(is_found, is_within_limit, partial_term == 0), "after k phases"
    )
    if prior is SFast:
        yield state_fast_weight_equals_closed_form.use(*computation, phases)
        yield state_power_of_two_is_positive_and_increasing.use(
            *reversed(get_fast_exponents(*computation, phases))
        )
        yield state_power_of_two_is_positive_and_increasing.use(
            *get_fast_exponents(*computation, phases)
        )
    else:
        yield get_phase.unfold(*computation)
        for weight in weights:
            yield weight.unfold(*computation)


def compute_cost(prior: type[Prior], program_length: Any, step_count: Any) -> Any:
    """Return 2^`program_length`·`step_count`, with the length doubled if `prior` is S_Fast."""
    return two_to(2 * program_length if prior is SFast else program_length) * step_count


@lemma(make_term_route(prior=checking.Choice(SFast, SKt)))
def state_weight_is_at_least_inverse_cost(
    program_length: Any, step_count: Any, prior: type[Prior]
) -> ProofLines:
    """A computation's weight in `prior` is at least 1/(2^|p|·t), or 1/(4^|p|·t) for S_Fast."""
    computation = program_length, step_count
    yield given(program_length >= 0, step_count >= 1)
    yield ge(compute_cost(prior, *computation) * prior.weight(*computation), 1, "cost·weight ≥ 1")
