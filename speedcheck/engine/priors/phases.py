"""Exact bounds on a prior from a fixed number of phases of FAST, with a timeout."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import perf_counter

from speedcheck.engine.defaults import DEFAULT_PRIOR
from speedcheck.engine.priors.results import Effort, abbreviate_bits
from speedcheck.engine.scheduler import POLL_INTERVAL_SECONDS, validate_timeout
from speedcheck.model.exact import ONE, ZERO
from speedcheck.model.fast import MAX_PHASES, Fast
from speedcheck.model.interval import Interval
from speedcheck.model.machines.bittape import BitTape
from speedcheck.model.machines.machine import Machine
from speedcheck.model.priors import PRIORS, Prior, prior_named
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer

# A traversal gives no bounds until it ends, so smaller ones precede it, this many phases apart.
PHASE_STRIDE = 5

_BITTAPE = BitTape()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PhaseBound(Effort):
    """Certified bounds on a prior at `x`, from the phases of FAST that were completed."""

    #: The string.
    x: str
    #: The prior's name: "fast", "kt" or "solomonoff".
    prior: str
    #: From the exact partial sum after `phases`, to that plus the tail bound of later phases.
    interval: Interval
    #: The number of phases completed. It is below the number requested after an early stop.
    phases: int

    def __repr__(self) -> str:
        name = f"{PRIORS[self.prior].symbol}({abbreviate_bits(self.x)})"
        status = f"certain, after {self.phases} phases{self._format_early_stop()}"
        return f"{name} in {self.interval} ({status})"


class _Timeout(Exception):
    """Raised to cancel a traversal of FAST at the deadline."""


def bound_by_phases(
    x: Bits,
    prior: str | type[Prior] = DEFAULT_PRIOR,
    *,
    phases: int,
    seconds: float = math.inf,
    machine: Machine = _BITTAPE,
    on_progress: Callable[[float, PhaseBound], None] | None = None,
) -> PhaseBound:
    """Bound a prior at `x` by its exact partial sum after `phases` phases of FAST.

    After `seconds` or Ctrl-C, it returns the bounds from a smaller number of phases.

    Args:
        x: The string.
        prior: The prior, as for `bound`.
        phases: The number of phases.
        seconds: The timeout. By default there is none.
        machine: The reference machine.
        on_progress: Called with an estimate of the fraction done, and the result so far.

    Raises:
        InputError: If an argument is invalid, or `machine` is not pure.

    >>> print(bound_by_phases("0", phases=6).interval.lower)
    7/256
    """
    x = bits(x)
    prior_class = prior_named(prior)
    phases = validate_integer("phases", phases)
    start_time = last_report_time = perf_counter()
    deadline = start_time + validate_timeout(seconds)
    result = PhaseBound(
        x=x, prior=prior_class.name, interval=Interval(ZERO, ONE), phases=0, seconds=0, work=0
    )
    estimated_work = 2.0 ** min(phases, MAX_PHASES)

    def check_progress(step_count: int) -> None:
        """Raise `_Timeout` after the deadline, or report progress at `step_count` if it is due."""
        nonlocal last_report_time
        now = perf_counter()
        if now >= deadline:
            raise _Timeout
        if on_progress is not None and now - last_report_time >= POLL_INTERVAL_SECONDS:
            last_report_time = now
            on_progress(min(1, (result.work + step_count) / estimated_work), result)

    # Above MAX_PHASES the machine must be small, so one traversal is enough.
    first_phase_count = phases if phases > MAX_PHASES else phases % PHASE_STRIDE
    previous_steps = 0
    try:
        for phase_count in range(first_phase_count, phases + 1, PHASE_STRIDE):
            search = Fast(machine, phase_count, x, on_progress=check_progress)
            interval = prior_class(search).bounds(x)
            work = result.work + search.steps
            result = replace(result, interval=interval, phases=phase_count, work=work)
            if previous_steps:
                remaining_strides = (phases - phase_count) // PHASE_STRIDE
                estimated_work = work * (search.steps / previous_steps) ** remaining_strides
            previous_steps = search.steps
    except _Timeout:
        pass
    except KeyboardInterrupt:
        result = replace(result, interrupted=True)
    return replace(result, seconds=perf_counter() - start_time)
