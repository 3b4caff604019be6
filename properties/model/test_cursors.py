"""Incremental evaluation against evaluation on whole strings, and estimators over alphabets."""

import math

from hypothesis import given
from hypothesis import strategies as st

from speedcheck.model import Mixture, Normalised, Q, TableSemimeasure, conditional
from speedcheck.model.prediction import (
    CTW,
    KT,
    MU_PI,
    Adversary,
    Bernoulli,
    Deterministic,
    Lambda,
    Laplace,
    Markov,
    Periodic,
    Sequential,
    expected_loss,
    support,
    total_loss,
)

SEMIMEASURES = st.sampled_from(
    [
        *(Bernoulli(1), Markov(["1/2", "1/3", 0, 1]), MU_PI, Deterministic(Periodic("011"))),
        *(KT(), Laplace(), CTW(0), CTW(3, past="1"), Sequential(KT().predict)),
        Normalised(TableSemimeasure({"": 1, "1": "1/2", "10": "1/8", "11": "1/4"})),
        Mixture([Bernoulli(0), Mixture([Bernoulli(1), KT()], ["1/2", "1/8"])], ["1/2", "1/4"]),
        Mixture([Bernoulli(0), Bernoulli(1)], ["1/3", "1/2"]),
    ]
)


@given(SEMIMEASURES, SEMIMEASURES, st.text("01", max_size=24), st.integers(0, 1))
def test_cursor_gives_the_same_results_as_whole_strings(mu, rho, x, tie):
    def evaluate_mu(y):
        return mu(y)

    def evaluate_rho(y):
        return rho(y)

    incremental_decider = Lambda(rho, tie=tie)
    direct_decider = Lambda(evaluate_rho, tie=tie)
    assert total_loss(incremental_decider, x) == total_loss(direct_decider, x)
    assert expected_loss(mu, incremental_decider, 4) == expected_loss(
        evaluate_mu, direct_decider, 4
    )
    assert list(support(mu, 4)) == list(support(evaluate_mu, 4))
    assert Adversary(rho)(8) == Adversary(evaluate_rho)(8)


def compute_literal_ctw_mass(history, depth, alphabet_size):
    """Return P_w by the recursive definition, with `depth` zeros before `history`."""
    padded_history = (0,) * depth + tuple(history)

    def compute_weighted_mass(context):
        """Return P_w of the symbols that follow `context`, which is oldest first."""
        symbols = [
            padded_history[index]
            for index in range(depth, len(padded_history))
            if padded_history[index - len(context) : index] == context
        ]
        estimate = math.prod(
            (
                Q(2 * symbols[:t].count(symbol) + 1, 2 * t + alphabet_size)
                for t, symbol in enumerate(symbols)
            ),
            start=Q(1),
        )
        if len(context) == depth:
            return estimate
        return (
            estimate
            + math.prod(
                compute_weighted_mass((symbol, *context)) for symbol in range(alphabet_size)
            )
        ) / 2

    return compute_weighted_mass(())


@given(st.lists(st.integers(0, 3), max_size=20), st.integers(0, 3))
def test_ctw_over_an_alphabet_matches_its_definition(history, depth):
    expected = compute_literal_ctw_mass(history, depth, 4)
    incremental_ctw = CTW(depth, alphabet=4)
    conditionals = [
        incremental_ctw.predict(history[:t])[symbol] for t, symbol in enumerate(history)
    ]
    assert CTW(depth, alphabet=4)(history) == math.prod(conditionals) == expected


@given(
    st.sampled_from([KT(alphabet="abc"), Laplace(alphabet="abc"), CTW(2, "cb", alphabet="abc")]),
    st.text("abc", max_size=12),
)
def test_prediction_vector_is_normalised_and_matches_the_masses(mu, history):
    vector = mu.predict(history)
    assert sum(vector) == 1
    assert vector == tuple(conditional(mu, symbol, given=history) for symbol in "abc")
    assert vector[2] == mu.predict_symbol(history, "c")
