"""Properties of environments and mixtures."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.checking.strategies import agents as agent_strategies
from speedcheck.model import Q
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Bandit,
    BayesMixture,
    next_percepts,
    possible_histories,
)

QUICK_SETTINGS = settings(max_examples=30, derandomize=True, deadline=None, database=None)


@QUICK_SETTINGS
@given(
    st.lists(st.lists(st.tuples(st.sampled_from((0, 1)), st.sampled_from((LOSS, WIN))), max_size=4))
)
def test_mass_is_independent_of_earlier_queries(histories):
    nu = Bandit(["1/3", 1])
    for cycles in histories:
        counts = Counter(cycles)
        expected = Q(1, 3) ** counts[0, WIN] * Q(2, 3) ** counts[0, LOSS]
        assert nu.mass(tuple(cycles)) == (0 if counts[1, LOSS] else expected)


@QUICK_SETTINGS
@given(agent_strategies.speed_mixtures(2), st.data())
def test_posteriors_match_their_definitions(mixture, data):
    history = data.draw(agent_strategies.histories(mixture, 2))
    terms = [
        weight * nu.mass(history)
        for weight, nu in zip(mixture.weights, mixture.environments, strict=True)
    ]
    slowed_terms = [
        term / g(len(history)) for term, g in zip(terms, mixture.slowdowns, strict=True)
    ]
    assert mixture.mass(history) == sum(slowed_terms)
    assert mixture.posterior(history) == tuple(term / sum(slowed_terms) for term in slowed_terms)
    assert mixture.updated_weights(history) == tuple(term / sum(slowed_terms) for term in terms)
    assert BayesMixture(mixture.environments, mixture.weights).posterior(history) == tuple(
        term / sum(terms) for term in terms
    )


@QUICK_SETTINGS
@given(
    agent_strategies.environments(2, "abc", measure=True),
    agent_strategies.environments(2, full_support=True),
)
def test_strategies_generate_measures_and_full_support(measure, full_support):
    for history in possible_histories(measure, 1):
        assert all(sum(next_percepts(measure, history, action).values()) == 1 for action in "abc")
    assert len(list(possible_histories(full_support, 3))) == 1 + 4 + 16
