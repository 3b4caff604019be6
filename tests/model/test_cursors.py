"""Evaluation along a sequence: the calls that cursors make, and masses that are 0 or symbolic."""

import operator

import pytest

from speedcheck.model import InputError, Mixture, Normalised, Q, TableSemimeasure, cursors
from speedcheck.model.cursors import (
    MassCursor,
    PredictorCursor,
    compute_chain_mass,
    create_cursor,
    is_zero,
)
from speedcheck.model.prediction import (
    KT,
    Bernoulli,
    Deterministic,
    Lambda,
    Measure,
    Periodic,
    expected_loss,
    total_loss,
)
from tests.model.symbols import Symbol, get_value


class AlternatingMeasure(Measure):
    """The measure that gives 0101… probability 1. It defines only `predict`."""

    def predict(self, x):
        """Return 1 after a string `x` of odd length, and otherwise 0."""
        return len(x) % 2


def test_only_the_number_zero_is_zero():
    assert is_zero(Q(0)) and is_zero(0)
    assert not any(map(is_zero, [Q(-1), Q(1), -1, 1, Symbol(0)]))


def test_rational_is_tested_for_zero_without_the_general_checks(monkeypatch):
    monkeypatch.delattr(cursors, "Term")
    assert is_zero(Q(0))


def test_cursor_of_a_measure_has_no_mass_after_an_impossible_bit():
    cursor = create_cursor(Bernoulli(1)).consume_bit("0").consume_bit("1")
    assert cursor.compute_odds() == (0, 0)
    with pytest.raises(InputError, match="whose mass is 0"):
        cursor.compute_conditionals()


@pytest.mark.parametrize("probability", [Q(0), Q(1, 3), Q(1)])
def test_symbolic_cursor_has_no_mass_only_after_an_impossible_bit(probability):
    cursor = PredictorCursor(lambda x: Symbol(probability), operator.add, "").consume_bit("1")
    expected = [1 - probability, probability] if probability else [0, 0]
    assert list(map(get_value, cursor.compute_odds())) == expected


def test_chain_rule_stops_at_the_first_impossible_bit():
    prefixes = []

    def predict_next_bit(x):
        prefixes.append(x)
        return Q(1)

    assert compute_chain_mass(PredictorCursor(predict_next_bit, operator.add, ""), "1011") == 0
    assert prefixes == ["", "1"]


@pytest.mark.parametrize(
    "nu", [KT(), AlternatingMeasure(), Mixture([KT()], [1]), Normalised(KT())], ids=type
)
def test_measure_and_its_mixture_and_normalisation_have_an_incremental_cursor(nu):
    assert not isinstance(create_cursor(nu), MassCursor)


@pytest.mark.parametrize(
    ("base", "arguments"), [(Mixture, ([KT()], [1])), (Normalised, (KT(),)), (KT, ())]
)
@pytest.mark.parametrize("module_name", ["a_module", "z_module"])
def test_cursor_of_a_subclass_respects_its_overridden_call(base, arguments, module_name):
    members = {"__call__": lambda self, x: Bernoulli("1/7")(x), "__module__": module_name}
    nu = type("Subclass", (base,), members)(*arguments)
    assert create_cursor(nu).compute_conditionals() == (Q(6, 7), Q(1, 7))


def test_mixture_with_a_table_member_has_no_incremental_cursor():
    mixture = Mixture([KT(), TableSemimeasure({"": 1})], ["1/2", "1/2"])
    assert isinstance(create_cursor(mixture), MassCursor)


def test_inherited_call_of_a_subclass_applies_the_chain_rule():
    class DelegatingMeasure(AlternatingMeasure):
        def __call__(self, x):
            return super().__call__(x)

    assert (DelegatingMeasure()("0101"), DelegatingMeasure()("0111")) == (1, 0)


def test_losses_of_lambda_do_not_evaluate_whole_strings(monkeypatch):
    monkeypatch.setattr(KT, "__call__", None)
    monkeypatch.setattr(Lambda, "__call__", None)
    assert total_loss(Lambda(KT()), "111") == 1
    assert expected_loss(Bernoulli(1), Lambda(KT()), 3) == 1


def test_losses_call_a_decider_that_is_not_a_lambda():
    assert total_loss(lambda x: len(x) % 2, "0110") == 2
    assert expected_loss(Bernoulli(1), lambda x: len(x) % 2, 3) == 2


def test_cursor_reads_an_unknown_sequence_only_as_far_as_it_must():
    lengths = []

    def read_zeros(length):
        lengths.append(length)
        return "0" * length

    assert total_loss(Lambda(Deterministic(read_zeros)), "00000") == 0
    assert lengths == [1, 2, 3, 4, 5]


def test_cursor_reads_a_periodic_sequence_ahead_by_doubling():
    lengths = []

    class RecordingPeriodic(Periodic):
        def __call__(self, n):
            lengths.append(n)
            return super().__call__(n)

    assert total_loss(Lambda(Deterministic(RecordingPeriodic("0"))), "0" * 20) == 0
    assert lengths == [2, 6, 14, 30]
