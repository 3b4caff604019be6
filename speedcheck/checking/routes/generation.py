"""The route that has Hypothesis generate cases."""

from copy import copy
from typing import Any, Self

from hypothesis import strategies as st

from speedcheck._shared.hypothesis_driver import find_counterexample
from speedcheck._shared.verdict import Verdict
from speedcheck.checking.evaluation import Case
from speedcheck.checking.results import Counterexample
from speedcheck.checking.routes.base import Route, Trial
from speedcheck.checking.routes.solver import Bool, Int, Real
from speedcheck.model.errors import InputError

LEAST_REAL_SHARE = 0.05  # of the cases, that must not be trivial
# A statement that should fail is searched until it does, so that the seed does not decide.
EXAMPLES_TO_REFUTE = 5000


class Generate(Route):
    """Generated cases. Each argument is a strategy or a constant.

    Arguments that depend on each other come from `cases`, a strategy for dicts.
    """

    method, strength = "hypothesis", Verdict.TESTED

    def __init__(
        self, scope: str, cases: st.SearchStrategy[Case] | None = None, /, **arguments: Any
    ) -> None:
        super().__init__(scope)
        for name, value in arguments.items():
            if isinstance(value, Real | Int | Bool):
                raise InputError(
                    f"{name} is a symbol, which is for Prove and Solve: "
                    "Generate takes a strategy, such as fractions()"
                )
        self.count = 100
        self.cases = st.fixed_dictionaries(
            {
                name: value if isinstance(value, st.SearchStrategy) else st.just(value)
                for name, value in arguments.items()
            }
        )
        if cases is not None:
            self.cases = st.tuples(cases, self.cases).map(lambda pair: pair[0] | pair[1])

    def examples(self, count: int) -> Self:
        """The route with this many cases at standard depth, in place of 100."""
        route = copy(self)
        route.count = count
        return route

    def search(self, trial: Trial) -> Counterexample | None:
        at = trial.setting
        count = at.size(max(10, self.count // 5), self.count, 10 * self.count)
        case = find_counterexample(
            self.cases,
            trial.fails,
            examples=max(count, EXAMPLES_TO_REFUTE) if trial.should_fail else count,
            seed=at.seed,
            shrink=at.shrink or not trial.should_fail,
        )
        if case is not None:
            return trial.confirm(case)
        trial.demand_substance(LEAST_REAL_SHARE)
        return None
