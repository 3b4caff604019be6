"""Anytime planning for any horizon: certified bounds, and a policy that achieves them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import inf

from speedcheck.engine.planning.budget import Budget, Exhausted
from speedcheck.engine.planning.defaults import DEFAULT_EPS, DEFAULT_MEGABYTES
from speedcheck.engine.planning.integer_pomdp import Weights
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP, compute_tail_weight
from speedcheck.engine.planning.policies import (
    AlphaVectorPolicy,
    BeliefPolicy,
    ExactPolicy,
    LowerBoundPolicy,
)
from speedcheck.engine.planning.solver import (
    ExactPlanner,
    Plan,
    compute_belief_weights,
    format_value,
    list_horizons,
    validate_horizon,
    validate_pomdp,
)
from speedcheck.model.agents import History
from speedcheck.model.agents.arguments import validate_history
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Exact, Q
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import parse_number, validate_callable, validate_positive
lazy from speedcheck.engine.planning.discounted.portfolio import DiscountedSearch
lazy from speedcheck.engine.planning.horizon_bounds import HorizonBounds

#: The fraction of the time and of the memory that the exact search leaves for computing bounds.
RESERVED_FRACTION = 0.1
#: The bounds that follow an unfinished exact search take this long, after their set-up.
MAX_RESERVED_SECONDS = 2
#: The time for those bounds after Ctrl-C.
MAX_SECONDS_AFTER_INTERRUPT = 0.5

#: Receives the fraction of the work that is done, and a description of the result so far.
type ProgressCallback = Callable[[float, str], None]


@dataclass(frozen=True)
class Solution:
    """Certified bounds on the optimal value of a POMDP, and a policy.

    Attributes:
        lower: A lower bound on the optimal value, in the POMDP's own units.
        upper: An upper bound. It equals `lower` if a finite horizon was solved exactly.
        policy: It earns at least `lower`. For costs, it costs at most `upper`.
        stopped: None if the goal was reached, or else `"time"`, `"memory"`, `"interrupted"` or
            `"precision"`, which means that floats cannot certify so small an `eps`.
        plan: For a finite horizon, the exact optimum of the deepest horizon that was finished.
        seconds: The wall time, without imports and compilation.
    """

    lower: Q
    upper: Q
    policy: BeliefPolicy = field(compare=False)
    stopped: str | None
    plan: Plan | None
    seconds: float = field(compare=False)

    @property
    def reached(self) -> bool:
        """Whether a finite horizon was solved exactly, or an infinite one to within `eps`."""
        return self.stopped is None

    def __repr__(self) -> str:
        lower_text = format_value(self.lower, up=False)
        upper_text = format_value(self.upper, up=True)
        return f"Solution(lower={lower_text}, upper={upper_text}, stopped={self.stopped!r})"


def solve_pomdp(
    pomdp: POMDP,
    horizon: float = inf,
    *,
    history: History = (),
    discount: Exact | None = None,
    eps: Exact = DEFAULT_EPS,
    seconds: float | None = None,
    megabytes: float = DEFAULT_MEGABYTES,
    measure_process: bool = False,
    catch_interrupt: bool = False,
    progress: ProgressCallback | None = None,
) -> Solution:
    """Compute certified bounds on the optimal value of a POMDP, and a policy that achieves them.

    A finite horizon is solved exactly if the limits allow. At a limit, the result has the bounds so
    far, for the horizon that was requested.

    Args:
        pomdp: The problem.
        horizon: The number of cycles that count, or `math.inf`. If `pomdp.max_cycles` is set, an
            infinite horizon ends there.
        history: The cycles that have already passed, as `POMDP.history` returns them.
        discount: Replaces the discount of `pomdp`.
        eps: The target for `upper - lower` over an infinite horizon, in the POMDP's own units.
        seconds: The time limit. Imports and compilation do not count.
        megabytes: The memory limit.
        measure_process: Whether `megabytes` limits the resident set size of the whole process. By
            default it limits the planner's own data.
        catch_interrupt: Whether a `KeyboardInterrupt` gives the bounds so far.
        progress: Called with the fraction of the work that is done, and a description.

    Raises:
        InputError: If an argument is invalid, or the horizon is infinite and the discount is 1.
    """
    pomdp = validate_pomdp(pomdp, discount)
    history = validate_history(history)
    weights, elapsed_cycles = compute_belief_weights(pomdp, history)
    target_gap = validate_positive("eps", parse_number("eps", eps))
    if progress is not None:
        validate_callable("progress", progress, "lambda fraction, description: None")
    request = _SolveRequest(
        pomdp,
        history,
        weights,
        Budget(seconds, megabytes, measure_process=measure_process),
        catch_interrupt,
        progress or _ignore_progress,
    )
    if not isinstance(horizon, float) or horizon != inf:
        return _solve_finite_horizon(request, validate_horizon(horizon))  # type: ignore[arg-type]
    if pomdp.max_cycles is not None:
        remaining_cycles = pomdp.clip_horizon(elapsed_cycles, pomdp.max_cycles)
        return _solve_finite_horizon(request, validate_horizon(remaining_cycles))
    if pomdp.discount == 1:
        raise InputError(
            "an infinite horizon needs a discount below 1, because an undiscounted sum of payoffs "
            "can diverge: pass a discount such as 0.95, or a finite horizon"
        )
    return _solve_infinite_horizon(request, target_gap)


@dataclass(frozen=True)
class _SolveRequest:
    """The validated arguments of `solve_pomdp`. `weights` is the belief after `history`."""

    pomdp: POMDP
    history: History
    weights: Weights
    budget: Budget
    catch_interrupt: bool
    on_progress: ProgressCallback

    def run_until_limit(self, task: Callable[[], None]) -> str | None:
        """Call `task`; return None if it finishes, or else the reason, as in `Solution.stopped`.

        A `KeyboardInterrupt` propagates unless `catch_interrupt` is set.
        """
        try:
            task()
        except Exhausted as error:
            return error.resource
        except MemoryError:
            return "memory"
        except KeyboardInterrupt:
            if not self.catch_interrupt:
                raise
            return "interrupted"
        return None


def _ignore_progress(fraction: float, description: str) -> None:
    """Discard a progress report. This is the default `ProgressCallback`."""


def _solve_finite_horizon(request: _SolveRequest, horizon: int) -> Solution:
    """Return the exact solution for `horizon`, or certified bounds if the search stops early.

    It stops at a caught interrupt, or near a limit: up to `RESERVED_FRACTION` of the time and the
    memory is left for the bounds. It replaces the time limit of `request.budget`.
    """
    budget = request.budget
    reserved_seconds = min(RESERVED_FRACTION * budget.time_limit, MAX_RESERVED_SECONDS)
    budget.time_limit -= reserved_seconds
    budget.scale_memory_limit(1 - RESERVED_FRACTION)
    planner = ExactPlanner(request.pomdp, budget, horizon)
    plans = [planner.compute_plan(request.weights, len(request.history), 0)]

    def deepen_search() -> None:
        """Append to `plans` the plan of each positive horizon in `list_horizons(horizon)`.

        It reports progress after each.
        """
        for next_horizon in list_horizons(horizon)[1:]:
            plans.append(planner.compute_plan(request.weights, len(request.history), next_horizon))
            request.on_progress(next_horizon / horizon, f"horizon {next_horizon} of {horizon}")

    stop_reason = request.run_until_limit(deepen_search)
    budget.scale_memory_limit(1 / (1 - RESERVED_FRACTION))
    budget.time_limit = inf  # An exact policy can query the planner at any time.
    deepest_plan = plans[-1]
    if deepest_plan.horizon == horizon:
        policy = ExactPolicy(request.pomdp, horizon, request.history, planner)
        value = deepest_plan.value
        return Solution(value, value, policy, None, deepest_plan, budget.elapsed_seconds)
    planner.discard_search()
    if stop_reason == "interrupted":
        reserved_seconds = min(reserved_seconds, MAX_SECONDS_AFTER_INTERRUPT)
    return _bound_finite_horizon(request, horizon, deepest_plan, stop_reason, reserved_seconds)


def _bound_finite_horizon(
    request: _SolveRequest,
    horizon: int,
    deepest_plan: Plan,
    stop_reason: str | None,
    seconds: float,
) -> Solution:
    """Return a `Solution` with bounds for `horizon`, tightened for up to `seconds` after set-up.

    The exact search finished `deepest_plan`, and then ended for `stop_reason`. An interrupt that is
    caught here replaces that reason.
    """
    pomdp = request.pomdp
    model = NormalizedPOMDP(pomdp)
    cycle_count = pomdp.clip_horizon(len(request.history), horizon)
    bounds = HorizonBounds(model, request.weights, cycle_count)
    # Compilation can take several seconds, which is too long a response to Ctrl-C.
    tighten_bounds = partial(
        bounds.tighten_bounds,
        request.budget,
        seconds,
        may_load_kernels=stop_reason != "interrupted",
    )
    if request.run_until_limit(tighten_bounds) == "interrupted":
        stop_reason = "interrupted"
    policy_bound = model.denormalize_value(bounds.lower, bounds.discount_sum)
    optimal_bound = model.denormalize_value(bounds.upper, bounds.discount_sum)
    tail_weight = compute_tail_weight(pomdp.discount, deepest_plan.horizon, cycle_count)
    # No cycle after `deepest_plan` can gain more than the maximum, whose normalised value is 1.
    extended_value = deepest_plan.value + model.denormalize_value(tail_weight, tail_weight)
    if pomdp.costs:
        lower_bound, upper_bound = max(optimal_bound, extended_value), policy_bound
    else:
        lower_bound, upper_bound = policy_bound, min(optimal_bound, extended_value)
    policy = LowerBoundPolicy(pomdp, horizon, request.history, bounds.levels, bounds.final_action)
    return Solution(
        lower_bound, upper_bound, policy, stop_reason, deepest_plan, request.budget.elapsed_seconds
    )


def _solve_infinite_horizon(request: _SolveRequest, target_gap: Q) -> Solution:
    """Return a `Solution` with discounted bounds that differ by at most `target_gap`.

    If a limit, an interrupt or float precision prevents that, it has the best bounds so far.
    """
    model = NormalizedPOMDP(request.pomdp)
    search = DiscountedSearch(model, request.weights, target_gap, request.budget)
    stop_reason = request.run_until_limit(lambda: search.tighten_bounds(request.on_progress))
    policy = AlphaVectorPolicy(request.pomdp, *search.export_vectors())
    lower_bound, upper_bound = search.compute_bounds()
    if upper_bound - lower_bound <= target_gap:
        stop_reason = None
    elif stop_reason is None:
        stop_reason = "precision"
    return Solution(
        lower_bound, upper_bound, policy, stop_reason, None, request.budget.elapsed_seconds
    )
