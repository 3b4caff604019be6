"""The search stops as soon as it has its result."""

import pytest
from hypothesis.strategies import integers

from speedcheck._shared.hypothesis_driver import find_counterexample


def test_search_without_shrinking_ends_at_the_first_failure():
    checked_cases = []

    def is_counterexample(case):
        checked_cases.append(case)
        return case > 10

    counterexample = find_counterexample(
        integers(), is_counterexample, max_examples=100, seed=0, shrink=False
    )
    assert [case for case in checked_cases if case > 10] == [counterexample]


def test_exception_from_the_predicate_propagates():
    with pytest.raises(ZeroDivisionError):
        find_counterexample(integers(), lambda case: case / 0, max_examples=100, seed=0)
