"""The claims of the thesis's sections 2.4 and 2.5 and chapter 6 detect faults in the model."""

import pytest

from speedcheck import claims, model
from speedcheck.checking import Generate, Setting, Verdict, check
from speedcheck.checking.runner import list_tasks
from speedcheck.claims.speed_priors.support import mixed_machines
from speedcheck.model import agents


def list_generated_verdicts(claim_id):
    """Return the verdict of each `Generate` route of the claim with `claim_id`."""
    (claim,) = claims.named(claim_id)
    tasks = [task for task in list_tasks(claim) if isinstance(task.route, Generate)]
    return [check(claim, Setting(), only=task).checks[0].verdict for task in tasks]


@pytest.mark.parametrize("claim_id", ["def-2.13", "def-6.1", "lem-6.2"])
def test_dropped_fourth_member_is_detected(monkeypatch, claim_id):
    monkeypatch.setattr(agents.BayesMixture, "mass", lambda xi, h: sum(xi.shares(h)[:3]))
    assert Verdict.REFUTED in list_generated_verdicts(claim_id)


@pytest.mark.parametrize("claim_id", ["def-6.1", "lem-6.2", "lem-6.3"])
def test_squared_slowdown_is_detected(monkeypatch, claim_id):
    def compute_squared_mass(S, history):
        """Return the mass of `history` in `S`, with each slowdown squared."""
        members = zip(S.weights, S.slowdowns, S.environments, strict=True)
        return sum(
            weight * nu.mass(history) / slowdown(len(history)) ** 2
            for weight, slowdown, nu in members
        )

    monkeypatch.setattr(agents.SpeedMixture, "mass", compute_squared_mass)
    assert Verdict.REFUTED in list_generated_verdicts(claim_id)


@pytest.mark.parametrize("claim_id", ["sec-2.4", "eq-7.1"])
@pytest.mark.parametrize(
    "is_faulty",
    [lambda history: len(history) >= 5, lambda history: history[-1][1].observation >= 2],
    ids=["fifth cycle", "third percept"],
)
def test_dropped_reward_is_detected(monkeypatch, claim_id, is_faulty):
    def get_faulty_gain(value, history, k, m):
        return 0 if is_faulty(history) else history[-1][1].reward

    monkeypatch.setattr(agents.TotalValue, "gain", get_faulty_gain)
    assert Verdict.REFUTED in list_generated_verdicts(claim_id)


@pytest.mark.parametrize("clairvoyant", [False, True])
def test_pruned_search_has_the_priors_of_the_full_search(clairvoyant):
    machine = model.MixedBitTape()
    conditionals = mixed_machines.make_machine_conditionals(machine, 15, clairvoyant=clairvoyant)
    search = model.Fast(model.WithActions(machine, "101", clairvoyant=clairvoyant), 15)
    for prior_type, nu in conditionals.items():
        prior = prior_type(search)
        assert prior("000") > 0
        for percepts in model.strings_up_to(3):
            assert nu(percepts, "101") == prior(percepts)
