"""Examples of measures, losses and distances."""

import math
import tracemalloc
from itertools import product

import flint
import pytest

from speedcheck.model import (
    InputError,
    Q,
    TableSemimeasure,
    is_measure,
    ln,
    strings_up_to,
)
from speedcheck.model.prediction import (
    CTW,
    KT,
    MU_PI,
    ZERO_ONE,
    Adversary,
    Bernoulli,
    Deterministic,
    Lambda,
    Laplace,
    Loss,
    Markov,
    Noisy,
    Periodic,
    Pi,
    Sequential,
    divergence,
    entropy,
    expectation,
    expected_loss,
    losses,
    regret,
    regret_bound,
    squared_distance,
    squared_error,
    step_loss,
    step_squared_distance,
    support,
    total_loss,
)
from tests.model.sizes import LARGE_COUNT
from tests.model.symbols import Symbol

MEASURES = [
    Bernoulli(),
    Bernoulli(0),
    Bernoulli("2/7"),
    Markov(["1/3"]),
    Markov(["1/2", "1/3", "1/5", 1]),
    Deterministic(Periodic("011")),
    MU_PI,
    Noisy(Periodic("01"), "1/4"),
    Laplace(),
    KT(),
    CTW(2, past="1"),
]


@pytest.mark.parametrize("mu", MEASURES, ids=repr)
def test_measure_has_no_deficit_and_obeys_the_chain_rule(mu):
    assert is_measure(mu, 5)
    assert all(mu(x) == Sequential(mu.predict)(x) for x in strings_up_to(5))


def test_measures_have_known_values():
    assert Bernoulli()("011") == Q(1, 8)
    assert Bernoulli("2/3")("110") == Q(4, 27)
    assert Laplace()("0110") == Q(1, 30)
    assert KT()("0110100") == Q(5, 2048)
    assert CTW(3, past="010")("0110100") == Q(95, 32768)  # Willems, Shtarkov and Tjalkens, fig. 2
    assert (MU_PI("11001"), MU_PI("100110")) == (Q(2, 3) ** 5, Q(2, 3) ** 4 / 9)
    assert Deterministic(Periodic("0 1", prefix="1,1"))("1101010") == 1


def test_markov_context_is_oldest_first_and_zero_padded():
    chain = Markov([Q(k, 10) for k in range(8)])
    assert chain.order == 3
    assert [10 * chain.predict(x) for x in ("", "1", "10", "110", "1011")] == [0, 1, 2, 6, 3]


@pytest.mark.parametrize("depth", range(3))
def test_ctw_equals_the_mixture_over_all_context_trees(depth):
    def list_trees(suffix):
        """Return each complete set of contexts of up to `depth` bits that end in `suffix`, with its
        code length.
        """
        if len(suffix) == depth:
            return [([suffix], 0)]
        pairs = product(list_trees("0" + suffix), list_trees("1" + suffix))
        split_trees = [
            (contexts_0 + contexts_1, 1 + code_length_0 + code_length_1)
            for (contexts_0, code_length_0), (contexts_1, code_length_1) in pairs
        ]
        return [([suffix], 1), *split_trees]

    def select_bits_after(context, x):
        return "".join(bit for t, bit in enumerate(x) if ("01" + x[:t]).endswith(context))

    for x in strings_up_to(5):
        terms = (
            math.prod(KT()(select_bits_after(context, x)) for context in tree) / 2**code_length
            for tree, code_length in list_trees("")
        )
        assert CTW(depth, past="1")(x) == sum(terms)


def test_pi_matches_an_independent_library():
    with flint.ctx.workprec(1200):
        digits = format(int((flint.arb.pi() * 2**998).floor().unique_fmpz()), "b")
    assert all(Pi()(n) == digits[:n] for n in range(1001))


@pytest.mark.parametrize("rho", [Bernoulli(), Bernoulli("2/3"), KT(), CTW(2)], ids=repr)
def test_predictor_mispredicts_every_bit_of_its_adversary(rho):
    assert total_loss(Lambda(rho), Adversary(rho)(12)) == 12


def test_tie_selects_the_decision_and_defaults_to_0():
    assert ZERO_ONE.matrix == ((0, 1), (1, 0))
    assert ZERO_ONE.best(1, 1) == Lambda(Bernoulli())("") == 0
    assert Lambda(Bernoulli(0), tie=1)("1") == 1  # where there is no mass
    all_ones = Bernoulli(1)
    assert (regret(all_ones, Bernoulli(), 3), regret(all_ones, Bernoulli(), 3, tie=1)) == (3, 0)
    assert step_loss(all_ones, Bernoulli(), "") == 1
    assert step_loss(all_ones, Bernoulli(), "", tie=1) == 0


def test_distances_have_known_values():
    mu = Bernoulli("1/4")
    rho = TableSemimeasure({"": 1, "0": "1/2", "1": "1/8"})
    assert squared_distance(mu, rho, 1) == Q(1, 16) + Q(1, 64)
    assert divergence(mu, rho, 1) == ln(Q(3, 2)) * Q(3, 4) + ln(2) / 4
    assert divergence(mu, mu, 4) == ln(1)
    assert entropy(Bernoulli(), 3).lower == entropy(Bernoulli(), 3).upper == 3
    assert 20 in regret_bound(9, 4)
    assert regret_bound(9, 4).width < Q(1, 10**50)


def test_expectation_visits_only_strings_of_positive_mass():
    mu = Deterministic(Periodic("01"))
    assert list(support(mu, 2)) == [("", 1), ("0", 1), ("01", 1)]
    assert expectation(mu, 200, lambda x: x.count("1")) == 100


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: Bernoulli("9/8"), "between 0 and 1"),
        (lambda: Bernoulli("-1/8"), "between 0 and 1"),
        (lambda: Bernoulli(1 / 3), "not exact"),
        (lambda: Markov([0, 0, 0]), r"length 2\^k"),
        (lambda: Markov([]), r"length 2\^k"),
        (lambda: Markov([0, 2]), "between 0 and 1"),
        (lambda: Noisy(Pi(), 2), "between 0 and 1"),
        (lambda: Deterministic("01"), "such as Periodic"),
        (lambda: Sequential(lambda x: 2)("1"), "between 0 and 1"),
        (lambda: CTW(-1), "at least 0"),
        (lambda: CTW(401), "at most 400"),
        (lambda: CTW(1, past="2"), "not a bit"),
        (lambda: Periodic(""), "at least one bit"),
        (lambda: Loss([[0, 1]]), "two rows"),
        (lambda: Loss([[0, 1], [1]]), "two rows"),
        (lambda: Loss([[], []]), "two rows"),
        (lambda: Loss([[0], [1], [1]]), "two rows"),
        (lambda: Loss([[0], [1, 0]]), "two rows"),
        (lambda: ZERO_ONE(2, 0), "bit must be 0 or 1"),
        (lambda: ZERO_ONE(-1, 0), "bit must be 0 or 1"),
        (lambda: ZERO_ONE(0, 3), "from 0 to 1, got 3"),
        (lambda: ZERO_ONE(0, -1), "from 0 to 1, got -1"),
        (lambda: Loss([[0] * 6] * 2)(0, 6), "from 0 to 5, got 6"),
        (lambda: Loss([[0] * 5] * 2)(0, 5), "from 0 to 4, got 5"),
        (lambda: ZERO_ONE.best(float("inf"), 1), "of_0: expected a finite number"),
        (lambda: ZERO_ONE.best(1, "x"), "of_1: 'x' is not a number"),
        (lambda: squared_error([1], [0, 1]), "same length, got 1 and 2"),
        (lambda: squared_error([0, 1], [1]), "same length, got 2 and 1"),
        (lambda: Deterministic(lambda n: "000")("00"), "must return 2 bits, got 3"),
        (lambda: Lambda(KT(), tie=2), "tie"),
        (lambda: total_loss(KT().predict, "01"), "a decision must be an integer"),
        (lambda: expected_loss(KT(), Lambda(KT()), -1), "at least 0"),
        (lambda: divergence(KT(), Bernoulli(1), 1), "infinite"),
        (lambda: step_squared_distance(KT(), Bernoulli(1), "0"), "mass is 0"),
    ],
)
def test_invalid_prediction_argument_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_loss_supports_many_decisions():
    grid = [Q(i, 300) for i in range(301)]
    squared_loss = Loss(([p**2 for p in grid], [(1 - p) ** 2 for p in grid]))
    assert squared_loss.best(Q(2, 3), Q(1, 3)) == 100


def test_any_decision_may_be_the_tie():
    assert Lambda(KT(), Loss([[0, 0, 0], [0, 0, 0]]), tie=2)("") == 2


def test_best_decision_accepts_rounded_floats():
    assert (ZERO_ONE.best(1 / 3, 2 / 3), ZERO_ONE.best(2 / 3, 1 / 3)) == (1, 0)


@pytest.mark.parametrize("decision", range(3))
def test_symbolic_decision_has_the_loss_of_the_concrete_decision(decision):
    row = [1, 2, 4]
    assert Loss([[0, 0, 0], row])(1, Symbol(decision)).value == row[decision]


def test_expectation_weights_each_value_by_its_mass():
    assert expectation(Bernoulli("1/3"), 6, lambda x: x.count("1")) == 2


def test_entropy_counts_only_strings_of_the_given_length():
    assert entropy(Bernoulli(), 2) == 2


def test_expectation_supports_a_long_deterministic_sequence():
    assert expectation(Bernoulli(1), LARGE_COUNT, len) == LARGE_COUNT


def test_semimeasure_without_mass_has_empty_support():
    assert list(support(TableSemimeasure({}), 2)) == []


def test_deterministic_measure_supports_a_long_string():
    assert Deterministic(Periodic("1"))("1" * LARGE_COUNT) == 1


def test_squared_error_supports_long_vectors():
    assert squared_error([1] * LARGE_COUNT, ["1/2"] * LARGE_COUNT) == Q(LARGE_COUNT, 4)


def test_periodic_sequence_takes_memory_linear_in_its_length():
    sequence = Periodic("01" * 500)
    tracemalloc.start()
    try:
        assert sequence(2500) == "01" * 1250
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 10 * 2500


def test_expected_loss_sums_over_exactly_n_steps():
    assert [expected_loss(Bernoulli(1), lambda x: 0, n) for n in range(5)] == [0, 1, 2, 3, 4]


def test_support_excludes_strings_of_negative_mass():
    assert list(support(lambda x: -1, 1)) == []
    assert list(support(lambda x: -1 if x else 1, 1)) == [("", 1)]


def test_loss_of_plain_integers_is_looked_up_without_the_general_checks(monkeypatch):
    monkeypatch.delattr(losses, "Term")
    loss = Loss([[1, 2, 3], [4, 5, 6]])
    assert [loss(bit, y) for bit in (0, 1) for y in range(3)] == [1, 2, 3, 4, 5, 6]


def test_loss_accepts_a_bit_as_text_and_a_decision_of_another_type():
    loss = Loss([[1, 2], [3, 4]])
    assert [loss("1", 0), loss(0, Q(1)), loss(1, Q(1))] == [3, 2, 4]
