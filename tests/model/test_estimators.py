"""The arithmetic of the estimators, and the work that their incremental algorithms save."""

import math
import pickle

import pytest

from speedcheck.model import Q
from speedcheck.model.prediction import CTW, KT, Laplace, Pi, estimators, measures
from speedcheck.model.prediction.estimators import build_context_tree, compute_dirichlet_mass
from tests.model.spies import record_calls


@pytest.mark.parametrize("alphabet_size", [2, 3, 4, 5, 300])
@pytest.mark.parametrize(("estimator_type", "pseudocount"), [(Laplace, Q(1)), (KT, Q(1, 2))])
def test_mass_of_a_long_run_is_the_product_of_its_conditionals(
    estimator_type, pseudocount, alphabet_size
):
    expected = math.prod((t + pseudocount) / (t + alphabet_size * pseudocount) for t in range(70))
    assert estimator_type(alphabet=alphabet_size)([0] * 70) == expected


@pytest.mark.parametrize(("start", "step"), [(1, 1), (2, 1), (1, 2), (2, 2), (3, 2)])
def test_long_multifactorial_is_one_library_call(monkeypatch, start, step):
    calls = record_calls(monkeypatch, estimators, "multi_fac")
    factors = range(start, 200, step)
    assert estimators._multiply_range(factors) == math.prod(factors)
    assert calls == [(factors[-1], step)]


@pytest.mark.parametrize(("length", "expected"), [(32, [32]), (33, [16, 17]), (80, [20] * 4)])
def test_product_of_more_than_32_factors_is_split_in_halves(monkeypatch, length, expected):
    calls = record_calls(monkeypatch, estimators, "prod")
    estimators._multiply_range(range(100, 100 + length))
    assert [len(factors) for (factors,) in calls] == expected


def test_mass_of_equal_counts_is_computed_once():
    assert compute_dirichlet_mass((3, 4), 2, 2) is compute_dirichlet_mass((3, 4), 2, 2)


def test_context_that_occurred_once_has_no_stored_descendants():
    assert build_context_tree("0" * 50 + "1", 50, 2).root.children == {}
    assert build_context_tree("0" * 50, 50, 2).add_symbol("1").root.children == {}


def test_path_ends_at_the_first_context_that_has_not_occurred():
    # The next context is 110, most recent first. Only 000 and 100 have occurred.
    path = build_context_tree("000" + "11", 3, 2)._find_path()
    assert [node.total_count for node in path] == [2, 1, 0]


@pytest.mark.parametrize(("alphabet_size", "expected_call_count"), [(1, 1), (2, 1), (3, 0), (4, 0)])
def test_siblings_are_multiplied_only_if_there_are_at_most_two_children(
    monkeypatch, alphabet_size, expected_call_count
):
    root = build_context_tree((*range(alphabet_size), 0, 0), 1, alphabet_size).root
    expected = math.prod(child.weighted_mass for key, child in root.children.items() if key)
    calls = record_calls(monkeypatch, estimators, "prod")
    assert root.multiply_siblings(0, 0) == expected
    assert len(calls) == expected_call_count


@pytest.mark.parametrize(
    ("first_length", "second_length", "expected_build_count"),
    [
        (14, 15, 1),
        (15, 16, 1),
        (16, 16, 0),
        (20, 21, 0),
        (20, 28, 0),
        (20, 29, 1),
        (20, 40, 1),
        (16, 17, 0),
        (21, 20, 1),
    ],
)
def test_ctw_extends_its_cached_tree_by_at_most_8_symbols(
    monkeypatch, first_length, second_length, expected_build_count
):
    x = Pi()(second_length)
    expected = build_context_tree("00" + x, 2, 2).mass
    ctw = CTW(2)
    ctw(Pi()(first_length))
    calls = record_calls(monkeypatch, measures, "build_context_tree")
    assert ctw(x) == expected
    assert len(calls) == expected_build_count


def test_pickled_ctw_keeps_its_alphabet_and_omits_its_cached_tree():
    ctw = CTW(2, alphabet="abc")
    pickled_before_use = pickle.dumps(ctw)
    expected = ctw("abc" * 10)
    assert pickle.dumps(ctw) == pickled_before_use
    assert pickle.loads(pickled_before_use)("abc" * 10) == expected


@pytest.mark.parametrize(
    "text",
    [
        "KT()",
        "KT(alphabet=3)",
        "Laplace()",
        "Laplace(alphabet=('a', 'b'))",
        "CTW(depth=2, past='1')",
        "CTW(depth=2, past=(1,), alphabet=3)",
    ],
)
def test_estimator_repr_is_its_constructor_call(text):
    assert repr(eval(text, vars(measures))) == text


@pytest.mark.parametrize(("first_bit", "second_bit"), ["01", "10"])
def test_ctw_does_not_extend_the_tree_of_another_history(first_bit, second_bit):
    ctw = CTW(2)
    ctw(first_bit * 20)
    assert ctw(second_bit * 21) == CTW(2)(second_bit * 21)
