"""The proofs about agents, and their conformance checks, detect faults in the model."""

import json
import pkgutil
import subprocess
import sys

import pytest

from speedcheck import claims
from speedcheck.checking import Setting, Verdict, check
from speedcheck.checking.runner import list_tasks
from speedcheck.claims.proofs.agents import (
    conformance,
    dogma,
    emulation,
    indifference,
    mixtures,
    regret,
    search,
    values,
)
from speedcheck.model import select
from speedcheck.model.agents import steps

VERIFY_WITH_FAULT = """
import sys
from speedcheck.cli import main
from speedcheck.model import agents
from speedcheck.model.agents import steps, values
{fault}
sys.exit(main(["verify", "{claim_id}", "--depth", "quick", "--json"]))
"""
NONLINEAR_BACKUP = """
values.backup = lambda outcomes: sum(
    m * g + v if index < 2 else m * m * g + v for index, (m, g, v) in enumerate(outcomes)
)"""
NONLINEAR_SEARCH = """
evaluate = values._TreeSearch.evaluate_action
values._TreeSearch.evaluate_action = lambda search, history, action, mass: (
    evaluate(search, history, action, mass) * (mass if len(history) >= 4 else 1)
)"""
TRUNCATED_MIXTURE = "agents.BayesMixture.mass = lambda xi, history: sum(xi.shares(history)[:3])"
SQUARED_SLOWDOWN = "steps.apply_slowdown.__code__ = (lambda w, g: w / (g * g)).__code__"


@pytest.mark.parametrize(
    ("fault", "claim_id"),
    [
        pytest.param(NONLINEAR_BACKUP, "bad-priors.def-3", id="third percept"),
        pytest.param(NONLINEAR_SEARCH, "bad-priors.def-3", id="fifth cycle"),
        pytest.param(TRUNCATED_MIXTURE, "bad-priors.lem-1", id="fourth member"),
        pytest.param(SQUARED_SLOWDOWN, "speed-priors.lem-6.2", id="squared slowdown"),
    ],
)
def test_planted_fault_makes_verify_fail_and_name_the_claim(fault, claim_id):
    command = [sys.executable, "-c", VERIFY_WITH_FAULT.format(fault=fault, claim_id=claim_id)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.returncode == 1, process.stderr
    [record] = json.loads(process.stdout)["claims"]
    assert (record["id"], record["verdict"]) == (claim_id, "refuted")


# Each fault takes the original function, and then its arguments. It changes the result only above a
# size that the other checks of the claim do not reach.
@pytest.mark.parametrize(
    ("target", "fault", "claim_id"),
    [
        ("values.backup", lambda original, outcomes: original(outcomes[:25]), "def-3"),
        (
            "values._compute_extremum",
            lambda original, aim, action_values: original(aim, list(action_values)[:5]),
            "def-3",
        ),
        (
            "values._TreeSearch.evaluate_history",
            lambda original, search, history, mass: (
                original(search, history, mass) if len(history) - search.first_cycle < 25 else 0
            ),
            "def-3",
        ),
        ("mixtures.fold_sum", lambda original, step, terms: original(step, terms[:40]), "lem-1"),
        (
            "Dogma._is_policy_action",
            lambda original, dogma, history, action: (
                len(history) > 20 or original(dogma, history, action)
            ),
            "thm-7",
        ),
        (
            "Masked._shift_action",
            lambda original, environment, action, cycle: (
                action if cycle > 10 else original(environment, action, cycle)
            ),
            "thm-6",
        ),
        (
            "Buddy.chances",
            lambda original, buddy, history, action: original(buddy, history[:10], action),
            "thm-18",
        ),
    ],
)
def test_fault_in_a_fold_fails_a_conformance_check(monkeypatch, target, fault, claim_id):
    path = f"speedcheck.model.agents.{target}"
    original = pkgutil.resolve_name(path)
    monkeypatch.setattr(path, lambda *arguments: fault(original, *arguments))
    [claim] = claims.named(f"bad-priors.{claim_id}")
    [task] = [
        task
        for task in list_tasks(claim)
        if getattr(task.subject.statement, "__module__", None) == conformance.__name__
    ]
    assert check(claim, only=task).checks[0].verdict is Verdict.REFUTED


# A replacement runs with the globals of `steps`, which include `select`.
@pytest.mark.parametrize(
    ("step_name", "replacement", "proof"),
    [
        (
            "add_outcome",
            lambda total, mass, gain, future_value: total + mass * mass * gain + future_value,
            values.state_backup_equals_printed_sum,
        ),
        (
            "add_outcome",
            lambda total, mass, gain, future_value: total + mass * gain,
            values.state_backup_equals_printed_sum,
        ),
        (
            "has_reached_horizon",
            lambda length, last_cycle: length + 1 >= last_cycle,
            values.state_backup_equals_printed_sum,
        ),
        (
            "has_reached_horizon",
            lambda length, last_cycle: (length >= last_cycle) | (length > 10**6),
            values.state_backup_equals_printed_sum,
        ),
        (
            "select_larger",
            lambda a, b: select(a + 1 >= b, a, b),
            search.state_extreme_action_attains_extremum,
        ),
        ("select_smaller", lambda a, b: a, search.state_extreme_action_attains_extremum),
        (
            "discount_reward",
            lambda weight, reward: weight * reward * reward,
            search.state_recursive_gain_is_discounted_reward,
        ),
        (
            "compute_normaliser",
            lambda mass, scale: 1 / mass,
            values.state_normaliser_is_reciprocal_or_zero,
        ),
        (
            "add_member",
            lambda total, weight, mass: total + weight * weight * mass,
            mixtures.state_mixture_mass_is_at_least_each_term,
        ),
        (
            "apply_slowdown",
            lambda weight, g: weight / (g * g),
            mixtures.state_member_weight_is_prior_over_slowdown,
        ),
        (
            "update_weight",
            lambda weight, mass, mixture_mass: weight * mass,
            regret.state_updated_weight_preserves_value_term,
        ),
        (
            "compute_dogma_mass",
            lambda is_on_policy, base_mass, is_loss, parent_mass: select(
                is_on_policy, base_mass, parent_mass
            ),
            dogma.state_dogma_keeps_value_only_on_policy,
        ),
        (
            "shift_action_index",
            lambda action, shift, action_count: (action + 2 * shift) % action_count,
            indifference.state_shift_is_modular_addition,
        ),
        (
            "compute_threshold",
            lambda value: value,
            emulation.state_threshold_is_below_on_policy_values,
        ),
    ],
)
def test_fault_in_a_step_fails_a_proof(monkeypatch, step_name, replacement, proof):
    monkeypatch.setattr(getattr(steps, step_name), "__code__", replacement.__code__)
    record = proof.route.check_obligations(proof, Setting(), expects_failure=True)
    assert record.counterexample is not None
