"""Incremental evaluation along one history, compared with evaluation of whole histories."""

import pytest

from speedcheck.model import InputError, Q
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Always,
    Bandit,
    BayesMixture,
    Dogma,
    Percept,
    Responding,
    Stepwise,
    TableEnvironment,
    coin,
    gate,
    interact,
    pair,
    rollouts,
)
from speedcheck.model.agents.rollouts import Rollout


class ConstantDistribution(Stepwise):
    """An environment whose `chances` always returns `distribution`, without validating it."""

    actions = (0, 1)

    def __init__(self, distribution):
        self.distribution = distribution

    def chances(self, history, action):
        """Return `distribution`."""
        return self.distribution


@pytest.mark.parametrize(
    "environment",
    [coin, gate, pair, Dogma(coin, Always(0)), Responding([0], lambda history, action: {WIN: 1})],
    ids=["bandit", "buddy", "mixture", "dogma", "responding"],
)
def test_interact_does_not_evaluate_whole_histories(monkeypatch, environment):
    monkeypatch.delattr(rollouts, "next_percepts")
    assert len(interact(environment, Always(0), 1, seed=31).history) == 1


def test_bandit_rollout_does_not_build_the_history(monkeypatch):
    monkeypatch.delattr(Rollout, "history")
    assert Rollout(coin).predict_percepts(0) == {LOSS: Q(1, 2), WIN: Q(1, 2)}


def test_rollout_respects_an_overridden_mass():
    class HalvedBandit(Bandit):
        def mass(self, history):
            return super().mass(history) / 2 ** len(history)

    assert Rollout(HalvedBandit([1])).predict_percepts(0) == {WIN: Q(1, 2)}


def test_rollout_respects_overridden_percepts():
    class WinOnlyBandit(Bandit):
        def percepts(self, history, action):
            return [WIN]

    assert Rollout(WinOnlyBandit(["1/3"])).predict_percepts(0) == {WIN: Q(1, 3)}


def test_rollout_supports_members_without_a_filter():
    table = TableEnvironment({"0:1": "1/3"})
    assert Rollout(Dogma(table, Always(0))).predict_percepts(0) == {WIN: Q(1, 3)}
    expected = {WIN: Q(5, 12), LOSS: Q(1, 4)}
    assert Rollout(BayesMixture([table, coin])).predict_percepts(0) == expected


def test_rollout_rejects_a_mixture_of_mass_zero():
    with pytest.raises(InputError, match="has mass 0"):
        Rollout(BayesMixture([coin], [0])).predict_percepts(0)


@pytest.mark.parametrize("policy_action", [0, 1])
def test_dogma_rollout_predicts_loss_for_any_other_action(policy_action):
    rollout = Rollout(Dogma(coin, Always(policy_action)))
    assert rollout.predict_percepts(1 - policy_action) == {LOSS: 1}


@pytest.mark.parametrize(
    ("distribution", "message"),
    [
        ({WIN: Q(-1, 2)}, "a probability must be between"),
        ({Percept(0, Q(2)): Q(1)}, "a reward must be between"),
        ({WIN: Q(3, 4), LOSS: Q(1, 2)}, "the probabilities sum to 5/4"),
    ],
)
def test_rollout_rejects_an_invalid_distribution(distribution, message):
    with pytest.raises(InputError, match=message):
        Rollout(ConstantDistribution(distribution)).predict_percepts(0)


def test_mixture_rollout_cancels_the_common_factor_of_its_likelihoods():
    rollout = Rollout(BayesMixture([Bandit(["1/3"]), Bandit(["2/3"])]))
    for percept in WIN, LOSS, WIN:
        rollout.predict_percepts(0)
        rollout.complete_cycle(0, percept)
    assert rollout._filter.likelihoods == {0: 1, 1: 2}


def test_history_is_built_once_per_cycle():
    rollout = Rollout(coin)
    rollout.complete_cycle(0, WIN)
    assert rollout.history is rollout.history
