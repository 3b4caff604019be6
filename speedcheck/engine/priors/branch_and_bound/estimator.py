"""The choice of a search for a machine, and the goal of a relative precision."""

import math

import gmpy2
import numpy as np

from speedcheck.engine.priors.branch_and_bound.base import (
    END_PATH,
    FIRST_PATH,
    MAX_STEM_LENGTH,
    Search,
    Targets,
    Task,
)
from speedcheck.engine.priors.branch_and_bound.frontier_deepening import FrontierDeepening
from speedcheck.engine.priors.branch_and_bound.generic import GenericSearch
from speedcheck.engine.priors.branch_and_bound.iterative_deepening import IterativeDeepening
from speedcheck.engine.priors.compiled_machines import is_bittape, is_bittape_with_actions
from speedcheck.engine.priors.segments import make_keyed_machine
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.model.exact import Q
from speedcheck.model.machines.machine import Machine
from speedcheck.model.machines.mixed import WithActions
from speedcheck.model.priors import Prior
lazy from speedcheck.engine.priors.branch_and_bound.bittape import BitTapeSearch

# The search aims at this fraction of eps, so that eps also holds for the rounded output.
EPS_SAFETY_FACTOR = Q(0.999)


def has_kernel(machine: Machine) -> bool:
    """Return True if the compiled search applies to `machine`."""
    if isinstance(machine, WithActions):
        return is_bittape_with_actions(machine) and len(machine.actions) <= MAX_STEM_LENGTH
    return is_bittape(machine)


def create_search(machine: Machine, prior: type[Prior], targets: Targets) -> Search:
    """Return the compiled search if `machine` has a kernel, and otherwise the generic one."""
    if not has_kernel(machine):
        return GenericSearch(prior, targets, machine=make_keyed_machine(machine))
    mixed_machine = machine if isinstance(machine, WithActions) else None
    return BitTapeSearch(prior, targets, mixed_machine=mixed_machine)


def prepare_deepening(search: Search, scheduler: TaskScheduler) -> IterativeDeepening:
    """Return the driver of `search`, after compiling any kernel outside the scheduler's timer.

    Ctrl-C during the compilation sets `scheduler.interrupted`.
    """
    if isinstance(search, GenericSearch):
        return FrontierDeepening(search, scheduler)
    try:
        search.explore_slice(Task(FIRST_PATH, END_PATH, level=-1))
    except KeyboardInterrupt:
        scheduler.interrupted = True
    return IterativeDeepening(search, scheduler)


def find_widest_target(deepening: IterativeDeepening) -> int:
    """Return the index of the target with the greatest relative width in `deepening`."""
    divisors = np.where(deepening.upper > 0, deepening.upper, 1)
    return 1 + int(np.argmax((deepening.upper - deepening.lower) / divisors))


def compute_distance(deepening: IterativeDeepening, eps: Q) -> float:
    """Return log₂ of the factor by which the widest bounds in `deepening` exceed `eps`.

    `eps` is first multiplied by `EPS_SAFETY_FACTOR`. The result is 0 if the bounds are within that,
    and otherwise infinite if the lower bound is 0.
    """
    bounds_index = find_widest_target(deepening) - 1
    lower = Q(deepening.lower[bounds_index])
    width = Q(deepening.upper[bounds_index]) - lower
    target_width = EPS_SAFETY_FACTOR * eps * lower
    if width <= target_width:
        return 0
    return float(gmpy2.log2(width / target_width)) if target_width else math.inf
