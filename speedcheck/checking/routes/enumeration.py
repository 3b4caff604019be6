"""The routes that evaluate every case of a list."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, override

from speedcheck._shared.verdict import Verdict
from speedcheck.checking.results import Counterexample
from speedcheck.checking.routes.base import Route, Trial, reject_strategies
from speedcheck.checking.statements import Case
from speedcheck.model.errors import InputError


class Enumerate(Route):
    """Check every instance up to a size. The verdict is `bounded`.

    Args:
        scope: The instances, in words.
        cases: Arguments that depend on each other, as a list of dicts or a function that yields
            them. Put the smallest first, because the first failure is reported.
        axes: The values of each other argument. Every combination is tried with every case.

    Raises:
        InputError: If an axis is a string, a strategy or not iterable.
    """

    method = "enumeration"
    passing_verdict = Verdict.BOUNDED

    def __init__(
        self,
        scope: str,
        cases: Iterable[Case] | Callable[[], Iterable[Case]] = ({},),
        /,
        **axes: Iterable[Any],
    ) -> None:
        super().__init__(scope)
        reject_strategies(axes, f"{type(self).__name__} takes a list of values")
        for name, values in axes.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise InputError(f"{name} needs a list of values, such as {name}=[{values!r}]")
        self.cases = cases if callable(cases) else list(cases)
        self.axes = {name: list(values) for name, values in axes.items()}

    @override
    def find_counterexample(self, trial: Trial) -> Counterexample | None:
        base_cases = self.cases() if callable(self.cases) else self.cases
        for base_case in base_cases:
            for values in product(*self.axes.values()):
                case = base_case | dict(zip(self.axes, values, strict=True))
                if trial.is_counterexample(case):
                    return trial.confirm_counterexample(case)
        trial.require_nontrivial_cases(min_fraction=0)
        return None


class Examples(Enumerate):
    """Check chosen cases, given as for `Enumerate`. They exhaust no size, so they are `tested`."""

    passing_verdict = Verdict.TESTED
