"""The proofs about priors and prediction, and their conformance checks, detect faults."""

import json
import subprocess
import sys

import pytest

from speedcheck.checking import Setting
from speedcheck.claims.proofs.prediction import (
    closed_forms,
    conformance,
    error_counts,
    loss_bound,
    mixtures,
    phases,
    semimeasures,
    step_divergence,
    strings,
    sums,
    tails,
    weights,
)
from speedcheck.model import M, Mixture, SFast, SKt, fast, priors, select, steps, two_to
from speedcheck.model.prediction import expectations, losses

VERIFY_WITH_FAULT = """
import sys
from speedcheck.model import exact, fast, priors, semimeasures, steps
{fault}
from speedcheck.cli import main
sys.argv = ["speedcheck", "verify", "{claim_id}", "--depth", "quick", "--json"]
sys.exit(main())
"""


INFLATED_MASSES = """
def fold_programs(search, n, *arguments, **options):
    masses = fast.fold_programs(search, n, *arguments, **options)
    return {x: 4 * mass if n > 12 else mass for x, mass in masses.items()}
priors.fold_programs = fold_programs"""
TRUNCATED_MIXTURE = """
compute = semimeasures.Mixture._compute_weighted_masses
semimeasures.Mixture.__call__ = lambda xi, x: sum(compute(xi, x)[:3])"""
CAPPED_LOGARITHM = """
def ceil_log2(t):
    return t.ceil_log2() if isinstance(t, Term) else min((t - 1).bit_length(), 20)
exact.ceil_log2.__code__ = ceil_log2.__code__"""
DOUBLED_SUBTREE = """
def add_subtree_masses(computes, weight, zero, one):
    return select(computes, weight, ZERO) + 2 * zero + one
steps.add_subtree_masses.__code__ = add_subtree_masses.__code__"""


def make_wrong_weight(expression):
    """Return source code that replaces S_Kt's weight by `expression` in length `n` and time `t`."""
    return f"priors.SKt.weight = staticmethod(lambda n, t, phases=None: {expression})"


def verify_with_fault(fault_source, claim_id):
    """Run `verify` on `claim_id` in a process that first executes `fault_source`, assert that it
    exits with status 1, and return the claim's JSON record.
    """
    program = VERIFY_WITH_FAULT.format(fault=fault_source, claim_id=claim_id)
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.returncode == 1, process.stderr
    [record] = json.loads(process.stdout)["claims"]
    assert record["id"] == f"speed-priors.{claim_id}"
    return record


@pytest.mark.parametrize(
    ("fault", "claim_id"),
    [
        pytest.param(INFLATED_MASSES, "def-2.6", id="13th bit"),
        pytest.param(CAPPED_LOGARITHM, "eq-3.2", id="capped logarithm"),
        pytest.param(TRUNCATED_MIXTURE, "thm-2.10", id="fourth member"),
    ],
)
def test_fault_in_a_fold_refutes_a_claim(fault, claim_id):
    assert verify_with_fault(fault, claim_id)["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("fault", "claim_id"),
    [
        pytest.param(DOUBLED_SUBTREE, "kraft", id="doubled subtree"),
        pytest.param(make_wrong_weight("exact.two_to(-n) * t"), "def-3.1", id="times t"),
        pytest.param(make_wrong_weight("exact.ONE / t"), "def-3.1", id="no length"),
    ],
)
def test_fault_in_a_step_fails_the_proof_and_the_enumeration(fault, claim_id):
    checks = verify_with_fault(fault, claim_id)["checks"]
    outcomes = {(check["method"], check["verdict"]) for check in checks}
    assert outcomes >= {("z3", "undecided"), ("enumeration", "refuted")}
    if claim_id == "def-3.1":
        assert ("hypothesis", "refuted") in outcomes


@pytest.mark.parametrize(
    ("owner", "name", "corrupt_result", "statement", "argument"),
    [
        pytest.param(
            priors,
            "fold_programs",
            lambda masses, _search, n, *_: {} if n > 60 else masses,
            conformance.partial_sums_equal_folds,
            50,
            id="61st bit",
        ),
        pytest.param(
            fast,
            "_get_step_limit",
            lambda limit, k, _length: limit // 2 if k > 24 else limit,
            conformance.partial_sums_equal_folds,
            27,
            id="25th phase",
        ),
        pytest.param(
            Mixture,
            "_compute_weighted_masses",
            lambda masses, *_: [*masses[:40], *[0] * 8],
            conformance.mixture_equals_fold,
            "1",
            id="41st member",
        ),
        pytest.param(
            expectations,
            "traverse_support",
            lambda nodes, *_: (node for node in nodes if len(node.x) < 40),
            conformance.expectations_equal_folds,
            64,
            id="41st prediction",
        ),
        pytest.param(
            losses,
            "select_decision",
            lambda result, best, min_risk, decision, _: (
                (best, min_risk) if decision > 16 else result
            ),
            conformance.expectations_equal_folds,
            64,
            id="18th decision",
        ),
    ],
)
def test_conformance_check_detects_a_fault_at_a_large_size(
    monkeypatch, owner, name, corrupt_result, statement, argument
):
    original = getattr(owner, name)

    def call_with_fault(*arguments, **options):
        return corrupt_result(original(*arguments, **options), *arguments)

    assert all(conclusion.truth for conclusion in statement(argument))
    monkeypatch.setattr(owner, name, call_with_fault)
    assert not all(conclusion.truth for conclusion in statement(argument))


def find_counterexample(proof):
    """Return a counterexample to an obligation of `proof` or None, bypassing the lemma cache."""
    return proof.route.check_obligations(proof, Setting(), expects_failure=True).counterexample


# A replacement runs with the globals of `steps`, which include `select` and `two_to`.
@pytest.mark.parametrize(
    ("step_name", "replacement", "proof"),
    [
        (
            "add_subtree_masses",
            lambda computes, weight, mass_0, _: select(computes, weight, 0) + mass_0,
            sums.state_nonnegative_terms_have_nonnegative_sum,
        ),
        (
            "add_subtree_masses",
            lambda _, weight, mass_0, mass_1: weight + mass_0 + mass_1,
            semimeasures.state_subtree_mass_is_at_most_root_weight,
        ),
        (
            "compute_step_limit",
            lambda k, length: two_to(k - length + 1),
            phases.state_step_limit_is_equivalent_to_cost_limit,
        ),
        (
            "compute_fast_tail",
            lambda k: two_to(-k - 1),
            tails.state_solomonoff_weights_bound_fast_tail_term,
        ),
        (
            "can_miss_time",
            lambda t, k: t > two_to(k - t + 1),
            tails.state_missed_computation_takes_at_least_tau,
        ),
        ("compute_kt_tail", lambda tau: 1 / (tau + 1), tails.state_tau_growth_implies_error_bounds),
        (
            "weigh_member",
            lambda weight, mass: weight * weight * mass,
            mixtures.state_partial_mixture_is_dominant_semimeasure,
        ),
        (
            "compute_risk",
            lambda mass_0, mass_1, loss_0, loss_1: mass_0 * loss_1 + mass_1 * loss_0,
            step_divergence.state_risk_scales_with_total_mass,
        ),
        (
            "select_decision",
            lambda decision, risk, *_: (decision, risk),
            strings.state_best_decision_minimises_risk,
        ),
        (
            "select_adversarial_bit",
            lambda mass_0, mass_1: select(mass_0 > mass_1, 1, 0),
            error_counts.state_adversary_makes_every_prediction_wrong,
        ),
        (
            "compute_divergence_term",
            lambda mu_mass, rho_mass, ln: ln(mu_mass / rho_mass),
            step_divergence.state_divergence_term_is_weighted_log_ratio,
        ),
        (
            "compute_regret_bound",
            lambda _, divergence, sqrt: 2 * divergence,
            loss_bound.state_model_regret_bound_follows_from_best_rate,
        ),
    ],
)
def test_fault_in_a_step_fails_a_lemma(monkeypatch, step_name, replacement, proof):
    monkeypatch.setattr(getattr(steps, step_name), "__code__", replacement.__code__)
    assert find_counterexample(proof) is not None


@pytest.mark.parametrize(
    ("prior", "proof"),
    [
        (M, semimeasures.state_limit_weight_is_decreasing),
        (SFast, weights.state_fast_weight_equals_closed_form),
        (SKt, closed_forms.state_limit_weight_is_within_twice_form),
    ],
)
def test_weight_that_is_wrong_only_for_long_programs_fails_a_lemma(monkeypatch, prior, proof):
    compute_weight = prior.weight

    def compute_wrong_weight(length, time, phases=None):
        return select(length > 9, 4, 1) * compute_weight(length, time, phases)

    monkeypatch.setattr(prior, "weight", staticmethod(compute_wrong_weight))
    assert find_counterexample(proof) is not None
