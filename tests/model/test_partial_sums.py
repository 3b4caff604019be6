"""Notification of partial sums, and masses that are 0 only because FAST is unfinished."""

from functools import cache
from importlib.util import module_from_spec

import pytest

from speedcheck.model import (
    BitTape,
    Decoder,
    Fast,
    InputError,
    Km,
    M,
    Mixture,
    Normalised,
    SFast,
    SKt,
    TableMachine,
    conditional,
    partial_sums,
)
from speedcheck.model.approximation import Approximated, approximate
from speedcheck.model.partial_sums import observe_partial_sums
from speedcheck.model.prediction import (
    KT,
    Adversary,
    Deterministic,
    Lambda,
    Periodic,
    divergence,
    total_loss,
)
from speedcheck.model.priors import compute_masses

SEARCH = Fast(BitTape(), 10)
PRIOR = SKt(SEARCH)
ZERO_MASS_STRING = "01101001"


def record_phases(function):
    """Call `function`, and return the set of phase counts that it passes to observers."""
    observed_phases = []
    with observe_partial_sums(observed_phases.append):
        function()
    return set(observed_phases)


@pytest.mark.parametrize(
    "evaluate",
    [
        lambda: PRIOR("0"),
        lambda: PRIOR("0" * 40),
        lambda: compute_masses(SEARCH, SKt.weight, 2),
        lambda: Lambda(PRIOR)(""),
        lambda: Normalised(PRIOR)("0"),
        lambda: Km(SEARCH, "1"),
        lambda: approximate(BitTape(), SKt, "1", "1/2", max_phases=10).value,
    ],
)
def test_partial_sum_notifies_on_every_evaluation(evaluate):
    assert record_phases(evaluate) == record_phases(evaluate) == {10}


def test_approximated_prior_notifies_its_phase_count():
    assert record_phases(lambda: Approximated(BitTape(), SFast, "1/2")("0")) == {6}


def test_only_a_result_that_later_phases_can_change_notifies():
    finished_search = Fast(TableMachine({"0": [("1", 2)]}), 8)
    assert not record_phases(lambda: [prior(SEARCH).bounds("01") for prior in (M, SFast, SKt)])
    assert not record_phases(lambda: approximate(BitTape(), SFast, "0", "1/2"))
    assert not record_phases(lambda: (SKt(finished_search)("1"), SFast(finished_search)("0")))
    assert record_phases(lambda: SFast(finished_search)("1")) == {8}


def test_nested_observers_are_all_called_and_may_raise():
    def raise_key_error(phases):
        raise KeyError(phases)

    def evaluate_prior():
        with pytest.raises(KeyError), observe_partial_sums(raise_key_error):
            PRIOR("0")

    assert record_phases(evaluate_prior) == {10}


@pytest.mark.parametrize(
    "rho",
    [PRIOR, Mixture([PRIOR, M(SEARCH)], ["1/2", "1/2"]), Normalised(PRIOR), cache(PRIOR)],
    ids=["prior", "mixture", "normalised", "cached"],
)
@pytest.mark.parametrize(
    "evaluate",
    [
        lambda rho: Lambda(rho)(ZERO_MASS_STRING),
        lambda rho: total_loss(Lambda(rho), "1" * 500),
        lambda rho: conditional(rho, "1", given=ZERO_MASS_STRING),
        lambda rho: Mixture([rho], [1]).posterior(ZERO_MASS_STRING),
        lambda rho: total_loss(Lambda(Mixture([Normalised(rho)], [1])), ZERO_MASS_STRING),
        lambda rho: Adversary(rho)(20),
        lambda rho: divergence(KT(), rho, 5),
    ],
)
def test_zero_mass_from_unfinished_fast_raises_with_the_phases(evaluate, rho):
    with pytest.raises(InputError, match=r"FAST is unfinished.* 10 phases"):
        evaluate(rho)


def test_zero_mass_that_later_phases_cannot_change_is_a_tie():
    prior = SKt(Fast(TableMachine({"0": [("1", 2)]}), 8))
    assert Lambda(prior, tie=1)("00") == 1
    assert Normalised(prior)("10") == Normalised(prior)("11") > 0


def test_long_string_has_the_same_mass_as_in_the_table_of_its_length():
    search = Fast(Decoder(Deterministic(Periodic("01"))), 8)
    x = "01" * 20
    assert SKt(search)(x) == compute_masses(search, SKt.weight, len(x))[x] > 0


@pytest.fixture
def no_default_observer(monkeypatch):
    """Restore the process-wide state of `partial_sums` to that of a new process."""
    monkeypatch.setattr(partial_sums, "_default_observers", ())
    monkeypatch.setattr(partial_sums, "_has_unobserved_partial_sums", False)


def test_partial_sum_without_a_default_observer_is_recorded(no_default_observer):
    PRIOR("0")
    assert partial_sums.has_unobserved_partial_sums()


def test_default_observer_is_called_only_outside_other_observers(no_default_observer):
    default_phases = []
    partial_sums.set_default_observer(default_phases.append)
    assert record_phases(lambda: PRIOR("0")) == {10}
    PRIOR("0")
    assert default_phases == [10]
    assert not partial_sums.has_unobserved_partial_sums()


def test_exact_complexity_does_not_notify():
    assert not record_phases(lambda: Km(SEARCH, "0"))


def test_prior_after_zero_phases_is_a_partial_sum():
    assert record_phases(lambda: M(Fast(TableMachine({}), 0))("")) == {0}


@pytest.mark.parametrize(
    ("x", "expected"), [("0", set()), ("01", set()), ("010", {3}), ("011", {3}), ("0000", set())]
)
def test_prior_notifies_only_if_a_running_program_can_still_print_the_string(x, expected):
    prior = M(Fast(TableMachine({"": [("0", 1), ("1", 2), ("0", 50)]}), 3))
    assert record_phases(lambda: prior(x)) == expected


def test_new_process_has_no_unobserved_partial_sum():
    new_module = module_from_spec(partial_sums.__spec__)
    partial_sums.__spec__.loader.exec_module(new_module)
    assert not new_module.has_unobserved_partial_sums()
