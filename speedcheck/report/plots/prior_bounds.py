"""Certified bounds for figures. The budget is work, not time, so a figure is reproducible."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, inf

from speedcheck.engine.priors import table
from speedcheck.engine.priors.branch_and_bound.estimator import has_kernel
from speedcheck.model import BitTape, Interval, Machine
from speedcheck.model.errors import InputError
from speedcheck.model.interval import log2
from speedcheck.model.priors import prior_named
from speedcheck.model.validation import validate_integer

DEFAULT_COMPILED_WORK = 10_000_000
DEFAULT_INTERPRETED_WORK = 20_000
MAX_FULL_BUDGET_SEARCHES = 24  # a figure with more searches divides the default work among them
FIGURE_EPS = "0.01"  # a band of this relative width is thinner than a line


@dataclass(frozen=True)
class Searcher:
    """A reference machine, and the `max_work` of each search on it."""

    machine: Machine
    work: int

    @staticmethod
    def from_options(machine: Machine | None, work: int | None, search_count: int = 1) -> Searcher:
        """Return a searcher on `machine`, by default BitTape, with the work limit `work`.

        If `work` is None, the default limit is used, reduced if the figure's `search_count` exceeds
        `MAX_FULL_BUDGET_SEARCHES`.
        """
        if machine is None:
            machine = BitTape()
        if work is not None:
            return Searcher(machine, validate_integer("work", work, 1))
        default_work = DEFAULT_COMPILED_WORK if has_kernel(machine) else DEFAULT_INTERPRETED_WORK
        return Searcher(machine, default_work // ceil(search_count / MAX_FULL_BUDGET_SEARCHES))

    @property
    def machine_name(self) -> str:
        """The name of the machine's class."""
        return type(self.machine).__name__

    @property
    def budget_text(self) -> str:
        """The work limit, as text for a caption."""
        return f"a search stops once past {self.work:,} steps"

    def compute_bounds(
        self,
        prior: str,
        length: int,
        prefix: str = "",
        stop_when: Callable[[Mapping[str, Interval]], bool] | None = None,
    ) -> dict[str, Interval]:
        """Return bounds on `prior` at `prefix` and at its extensions by up to `length` bits.

        The search ends at the work limit or at its goal: `stop_when` returns True for the current
        bounds or, if it is None, their relative width is `FIGURE_EPS`. An interrupted search raises
        `KeyboardInterrupt`.
        """
        result = table(
            length,
            prior,
            eps=FIGURE_EPS,
            seconds=inf,
            machine=self.machine,
            workers=1,  # A figure must not depend on the CPU count.
            max_work=self.work,
            prefix=prefix,
            stop_when=stop_when,
        )
        if result.interrupted:
            raise KeyboardInterrupt
        return dict(result.intervals)


def parse_prior_names(priors: str | Sequence[str]) -> list[str]:
    """Return the canonical names of `priors`, one name or several, without duplicates.

    Raise `InputError` if there is none, or one is unknown.
    """
    names = [priors] if isinstance(priors, str) or not isinstance(priors, Iterable) else priors
    if not names:
        raise InputError("name at least one prior: fast, kt or solomonoff")
    return list(dict.fromkeys(prior_named(name).name for name in names))


def compute_code_length_bounds(mass: Interval) -> tuple[float, float]:
    """Return the minimum and maximum of −log₂ `mass`. A mass of 0 has infinite length."""
    min_length = float(-log2(mass.upper).lower) if mass.upper else inf
    max_length = float(-log2(mass.lower).lower) if mass.lower else inf
    return min_length, max_length
