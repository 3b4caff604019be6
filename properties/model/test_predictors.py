"""Properties of sequences, losses and distances, against independent computations."""

from hypothesis import given
from hypothesis import strategies as st

from speedcheck.model import (
    Q,
    strings_of,
    strings_up_to,
)
from speedcheck.model.prediction import (
    Lambda,
    Loss,
    Markov,
    Periodic,
    divergence,
    expected_loss,
    regret,
    squared_distance,
    step_divergence,
    step_loss,
    step_squared_distance,
    total_loss,
)

PROBABILITIES = st.integers(0, 8).map(lambda k: Q(k, 8))
OPEN_PROBABILITIES = st.integers(1, 7).map(lambda k: Q(k, 8))
MARKOV_CHAINS = st.tuples(
    OPEN_PROBABILITIES, OPEN_PROBABILITIES, OPEN_PROBABILITIES, OPEN_PROBABILITIES
).map(Markov)
LOSS_ROWS = st.tuples(PROBABILITIES, PROBABILITIES, PROBABILITIES)
LOSSES = st.tuples(LOSS_ROWS, LOSS_ROWS).map(Loss)


@given(st.text("01", min_size=1, max_size=4), st.text("01", max_size=3), st.integers(0, 12))
def test_periodic_sequence_repeats_its_cycle(cycle, prefix, n):
    assert Periodic(cycle, prefix)(n) == (prefix + cycle * n)[:n]


@given(LOSSES, PROBABILITIES, PROBABILITIES, st.integers(0, 2))
def test_best_decision_minimizes_risk(loss, mass_0, mass_1, tie):
    risks = [mass_0 * loss_0 + mass_1 * loss_1 for loss_0, loss_1 in zip(*loss.matrix, strict=True)]
    assert [loss.risk(mass_0, mass_1, y) for y in loss.decisions] == risks
    expected = tie if risks[tie] == min(risks) else risks.index(min(risks))
    assert loss.best(mass_0, mass_1, tie) == expected


@given(MARKOV_CHAINS, MARKOV_CHAINS, LOSSES, st.integers(0, 4))
def test_totals_equal_expected_sums_of_steps(mu, rho, loss, n):
    def sum_steps(step_function, *arguments):
        return sum(mu(x) * step_function(mu, rho, x, *arguments) for x in strings_up_to(n - 1))

    predictor = Lambda(rho, loss)
    enumerated_loss = sum(mu(x) * total_loss(predictor, x, loss) for x in strings_of(n))
    assert expected_loss(mu, predictor, n, loss) == sum_steps(step_loss, loss) == enumerated_loss
    assert regret(mu, rho, n, loss) == enumerated_loss - expected_loss(
        mu, Lambda(mu, loss), n, loss
    )
    assert squared_distance(mu, rho, n) == sum_steps(step_squared_distance)
    assert divergence(mu, rho, n) == sum_steps(step_divergence)
