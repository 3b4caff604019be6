"""The online speed mixture against Definition 6.1 in the model."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speedcheck.engine.online import Encoding, FactoredCTW, OnlineSpeedMixture
from speedcheck.model import Q
from speedcheck.model.agents import LOSS, WIN, Bandit, Polynomial, SpeedMixture

ENCODING = Encoding(action_count=2)
PROBABILITIES = st.integers(0, 8).map(lambda numerator: Q(numerator, 8))
#: The probabilities of the arms, the weight in sixteenths, and the degree of the slowdown.
MEMBERS = st.tuples(st.tuples(PROBABILITIES, PROBABILITIES), st.integers(1, 4), st.integers(0, 3))
HISTORIES = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=12)


class BanditModel:
    """An online model of a bandit whose `arms` hold the probability of a 1 for each action."""

    def __init__(self, arms):
        self.arms = arms
        self.simulated_count = 0

    def predict(self, action):
        """Return the probability of a 1 after `action`."""
        return float(self.arms[action])

    def update(self, action, bit, simulated):
        """Count the update if it is `simulated`. The model learns nothing."""
        if simulated:
            self.simulated_count += 1

    def undo(self):
        """Decrement the count of simulated updates."""
        self.simulated_count -= 1


@given(st.lists(MEMBERS, max_size=3), HISTORIES, HISTORIES)
def test_predictions_and_mass_match_definition(members, cycles, simulated_cycles):
    positive_member = ((Q(1, 2), Q(1, 4)), 1, 2)  # gives every history a positive mass
    arms, numerators, degrees = zip(positive_member, *members, strict=True)
    weights = [Q(numerator, 16) for numerator in numerators]
    slowdowns = list(map(Polynomial, degrees))
    exact_mixture = SpeedMixture(map(Bandit, arms), weights, slowdowns)
    mixture = OnlineSpeedMixture(ENCODING, map(BanditModel, arms), weights, slowdowns)
    history = ()
    for action, bit in cycles:
        for simulated_cycle in simulated_cycles:
            mixture.update(*simulated_cycle, True)
        for _ in simulated_cycles:
            mixture.undo()
        assert {member.simulated_count for member in mixture.members} == {0}
        loss_mass, win_mass = (
            exact_mixture.mass((*history, (action, percept))) for percept in (LOSS, WIN)
        )
        assert mixture.predict(action) == pytest.approx(float(win_mass / (loss_mass + win_mass)))
        mixture.update(action, bit, False)
        history += ((action, (LOSS, WIN)[bit]),)
        assert mixture.log2_mass == pytest.approx(math.log2(exact_mixture.mass(history)))


@given(HISTORIES, st.integers(1, 20), st.integers(0, 2))
def test_regret_against_each_member_is_within_bound_of_equation_6_1(cycles, repeat_count, degree):
    depths = (0, 4)
    slowdowns = [Polynomial(0), Polynomial(degree)]
    members = [FactoredCTW(ENCODING, depth) for depth in depths]
    models = [OnlineSpeedMixture(ENCODING, members, slowdowns=slowdowns)]
    models += [FactoredCTW(ENCODING, depth) for depth in depths]
    losses = [0.0] * len(models)
    for action, bit in cycles * repeat_count:
        for index, model in enumerate(models):
            probability = model.predict(action) if bit else 1 - model.predict(action)
            losses[index] -= math.log2(probability)
            model.update(action, bit, False)
    for loss, slowdown in zip(losses[1:], slowdowns, strict=True):
        assert losses[0] <= loss + math.log2(2 * slowdown(len(cycles) * repeat_count)) + 1e-9
