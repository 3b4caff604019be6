"""The arguments and results of the searches."""

import math
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from speedcheck.engine.priors import bound, bound_by_phases, table
from speedcheck.engine.priors.branch_and_bound.base import END_PATH, FIRST_PATH, Targets, Task
from speedcheck.engine.priors.branch_and_bound.bittape import BitTapeSearch
from speedcheck.model import BitTape, Fast, M, MixedBitTape, SFast, SKt, WithActions


def test_equivalent_forms_of_bits_and_prior_give_the_same_bounds():
    expected = bound("01", "kt", eps=1, workers=1)
    for x, prior in ([0, 1], SKt), ((0, 1), "S_Kt"), (np.array([0, 1]), "KT"):
        result = bound(x, prior, eps=1, workers=1)
        assert (result.lower, result.upper, result.prior) == (expected.lower, expected.upper, "kt")


def test_bound_converts_to_a_float_within_its_interval():
    result = bound("0110", eps=1e-6)
    assert result.lower <= float(result) <= result.upper


def test_bound_formats_as_its_interval():
    result = bound("0110", eps=1e-6)
    assert f"{result:.2e}" == f"{result.interval:.2e}"


def test_bounds_on_different_strings_are_unequal():
    assert bound("0110", eps=1e-6) != bound("0")


def test_table_is_indexed_by_string_or_list_and_excludes_longer_strings():
    masses = table(2)
    assert masses["01"] is masses[[0, 1]] is masses.intervals["01"]
    assert "011" not in masses


def test_generator_seed_is_reproducible_on_threads():
    def estimate_bounds(_):
        result = bound("011", "kt", eps=0.2, confidence=0.9, seed=np.random.default_rng(1))
        return result.lower, result.upper

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(estimate_bounds, range(3))) == {estimate_bounds(0)}


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_max_work_stops_the_search(confidence):
    result = bound("0110", "kt", eps=1e-9, seconds=math.inf, max_work=1000, confidence=confidence)
    assert result.work >= 1000
    assert not result.reached


def test_lost_worker_gives_the_bounds_so_far_and_the_cause():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(os._exit, 1)
        result = bound("0110", executor=pool)
    assert "BrokenProcessPool" in result.failure
    assert result.lower < 5.0267e-7 < result.upper


def test_phases_return_earlier_bounds_after_timeout_or_interrupt():
    def raise_interrupt(fraction, result):
        raise KeyboardInterrupt

    for options in {"seconds": 1e-9}, {"on_progress": raise_interrupt}:
        result = bound_by_phases("0110", phases=26, **options)
        assert 0 < result.phases < 26
        assert result.interrupted == ("on_progress" in options)
        assert result.interval.lower == SFast(Fast(BitTape(), result.phases, "0110"))("0110")


@pytest.mark.parametrize("options", [{}, {"clairvoyant": True}, {"percept_bits": 2}])
def test_kernel_with_actions_matches_literal_fast(options):
    machine = WithActions(MixedBitTape(), "101", **options)
    literal_search = Fast(machine, 18)
    for targets in Targets("", 3), Targets("10", 1):
        search = BitTapeSearch(M, targets, mixed_machine=machine, phases=18, slice_work=2**40)
        sums = search.explore_slice(Task(FIRST_PATH, END_PATH, 21)).sums
        for index in range(2, targets.size):
            computations = literal_search.computations(targets.get_string(index))
            expected = sum(2.0 ** -len(computation.program) for computation in computations)
            assert sums[0, index] == pytest.approx(expected, rel=1e-11, abs=0)
