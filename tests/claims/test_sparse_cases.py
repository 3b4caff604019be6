"""The sparse generated cases refute faults that appear only past the bounded scopes."""

import pytest

from speedcheck.checking import Setting, Verdict, check
from speedcheck.checking.runner import list_tasks
from speedcheck.claims import named
from speedcheck.model.agents import BayesMixture, values


def square_third_percept(monkeypatch):
    """Patch `backup` to square the mass of each percept after the second."""
    backup = values.backup

    def compute_faulty_backup(outcomes):
        outcomes = list(outcomes)
        squared_outcomes = [(mass**2, gain, future) for mass, gain, future in outcomes[2:]]
        return backup(outcomes[:2] + squared_outcomes)

    monkeypatch.setattr(values, "backup", compute_faulty_backup)


def square_fifth_cycle(monkeypatch):
    """Patch the tree search to square each history's value from the fifth cycle on."""
    evaluate_history = values._TreeSearch.evaluate_history

    def compute_faulty_value(search, history, mass):
        value = evaluate_history(search, history, mass)
        cycle = len(history) + 1
        return value**2 if cycle >= 5 else value

    monkeypatch.setattr(values._TreeSearch, "evaluate_history", compute_faulty_value)


def drop_fourth_member(monkeypatch):
    """Patch `BayesMixture.mass` to omit each member after the third."""
    monkeypatch.setattr(BayesMixture, "mass", lambda xi, history: sum(xi.shares(history)[:3]))


def check_sparse_route(claim_id):
    """Return the verdict of the sparse route of `claim_id`, at quick depth."""
    [claim] = named(claim_id)
    setting = Setting("quick")
    [task] = [
        task
        for task in list_tasks(claim)
        if callable(task.route) and "sparse" in task.route(setting).scope
    ]
    [outcome] = check(claim, setting, task).checks
    return outcome.verdict


@pytest.mark.parametrize(
    ("plant_fault", "claim_id"),
    [
        (square_third_percept, "bad-priors.def-3"),
        (square_third_percept, "bad-priors.lem-19"),
        (square_fifth_cycle, "bad-priors.def-3"),
        (square_fifth_cycle, "bad-priors.lem-19"),
        (drop_fourth_member, "bad-priors.lem-1"),
        (drop_fourth_member, "bad-priors.def-10"),
        (drop_fourth_member, "bad-priors.lem-19"),
    ],
)
def test_sparse_route_refutes_planted_fault(monkeypatch, plant_fault, claim_id):
    assert check_sparse_route(claim_id) is Verdict.TESTED
    plant_fault(monkeypatch)
    assert check_sparse_route(claim_id) is Verdict.REFUTED
