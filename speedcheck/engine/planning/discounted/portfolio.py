"""Runs the methods for the infinite horizon in turn, and combines their bounds."""

from collections.abc import Callable
from math import log

from speedcheck.engine.planning.budget import Budget, Exhausted
from speedcheck.engine.planning.discounted.graph_iteration import GraphIteration
from speedcheck.engine.planning.discounted.method import BoundingMethod
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, Weights
from speedcheck.engine.planning.loading import load_kernels, load_numpy, load_pruning
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.engine.planning.policies import VectorRows
from speedcheck.engine.planning.search import can_use_dense_tables
from speedcheck.model.exact import Q
lazy from speedcheck.engine.planning import float_pomdp
lazy from speedcheck.engine.planning.discounted.point_search import PointSearch
lazy from speedcheck.engine.planning.discounted.vector_iteration import VectorIteration

#: Graph iteration runs first, on a model with up to this many states × actions.
MAX_GRAPH_ITERATION_SIZE = 200
#: Value iteration on vectors runs beside the point-based search for up to this many states.
MAX_VECTOR_ITERATION_STATES = 16
#: It starts once the point-based search has done this much work, in nanoseconds.
VECTOR_ITERATION_DELAY = 20_000_000
#: The method with the smallest gap gets this many times the work of any other method.
TIGHTEST_METHOD_WORK_RATIO = 4
#: If 1 / (1 - discount) is greater, rounding errors make the float bounds useless.
MAX_EFFECTIVE_HORIZON = 10**7
#: A method aims at this fraction of the target gap, so that rounding cannot make it miss.
TARGET_SAFETY_FACTOR = 0.999
#: The progress report clips ratios of gaps to this range, so that their logarithms are usable.
MIN_GAP_RATIO = 1e-300
MAX_TARGET_RATIO = 0.5


class DiscountedSearch:
    """Bounds on the optimal value at `weights`, which are tightened to `target_gap`."""

    def __init__(
        self, model: NormalizedPOMDP, weights: Weights, target_gap: Q, budget: Budget
    ) -> None:
        """Start from the trivial bounds at `weights`; `target_gap` is in the units of payoffs."""
        self._model = model
        self._weights = weights
        self._budget = budget
        self._discount_sum = 1 / (1 - model.pomdp.discount)
        self._maximin_action, maximin_reward = model.find_maximin_action()
        self._maximin_value = maximin_reward * self._discount_sum
        payoff_span = model.gain_span
        #: The target in normalised rewards, or None if every gain is equal.
        self._target_gap = (
            min(target_gap / payoff_span, self._discount_sum) if payoff_span else None
        )
        self._methods: list[BoundingMethod] = []

    def tighten_bounds(self, on_progress: Callable[[float, str], None]) -> None:
        """Tighten the bounds until they reach the target, or until no method can improve them.

        It does nothing if 1 / (1 - discount) exceeds `MAX_EFFECTIVE_HORIZON`. `on_progress` is
        called after each step. Raise `Exhausted` at a limit of the budget, or if a library that is
        needed does not fit in its memory.
        """
        if self._has_reached_target() or self._discount_sum > MAX_EFFECTIVE_HORIZON:
            return
        if self._model.state_count * self._model.action_count <= MAX_GRAPH_ITERATION_SIZE:
            integer_model = IntegerPOMDP(self._model.pomdp, self._budget)
            self._methods.append(GraphIteration(integer_model, self._weights, self._budget))
            self._run_methods(on_progress)
        if self._has_reached_target():
            return
        if not load_numpy(self._budget):
            raise Exhausted("memory")
        has_kernels = load_kernels("discounted.point_search", self._budget)
        with float_pomdp.limit_blas_threads():
            if has_kernels:
                self._methods.append(PointSearch(self._model, self._weights, self._budget))
                self._run_methods(on_progress, VECTOR_ITERATION_DELAY)
            has_few_states = self._model.state_count <= MAX_VECTOR_ITERATION_STATES
            if (
                not self._has_reached_target()
                and has_few_states
                and can_use_dense_tables(self._model)
            ):
                load_pruning(self._budget)
                self._methods.append(VectorIteration(self._model, self._weights, self._budget))
            self._run_methods(on_progress)
        if not has_kernels and not self._has_reached_target():
            raise Exhausted("memory")

    def compute_bounds(self) -> tuple[Q, Q]:
        """Return certified lower and upper bounds, in the POMDP's own units."""
        lower_bound, upper_bound = sorted(
            self._model.denormalize_value(value, self._discount_sum)
            for value in self._compute_normalized_bounds()
        )
        return lower_bound, upper_bound

    def export_vectors(self) -> tuple[list[int], VectorRows]:
        """Return the action indices and vectors of the policy that earns the best lower bound.

        If no method has improved on the maximin action, that is the only action. Its vector is
        constant, and at most `MAX_EFFECTIVE_HORIZON`.
        """
        lower_bound, _ = self._compute_normalized_bounds()
        for method in self._methods:
            if method.lower > 0 and Q(method.lower) - Q(method.margin) == lower_bound:
                return method.export_vectors()
        value = float(min(self._maximin_value, Q(MAX_EFFECTIVE_HORIZON)))
        return [self._maximin_action], [[value] * self._model.state_count]

    def _compute_normalized_bounds(self) -> tuple[Q, Q]:
        """Return the best certified lower and upper bounds so far, in normalised rewards."""
        lower_bound = self._maximin_value
        upper_bound = self._discount_sum
        for method in self._methods:
            if method.lower > 0:
                lower_bound = max(lower_bound, Q(method.lower) - Q(method.margin))
            if method.upper < method.max_value:
                upper_bound = min(upper_bound, Q(method.upper) + Q(method.margin))
        return lower_bound, upper_bound

    def _has_reached_target(self) -> bool:
        """Return True if the bounds differ by at most the target gap, or every gain is equal."""
        lower_bound, upper_bound = self._compute_normalized_bounds()
        return self._target_gap is None or upper_bound - lower_bound <= self._target_gap

    def _run_methods(
        self, on_progress: Callable[[float, str], None], max_work: float = float("inf")
    ) -> None:
        """Alternate the methods until the target is reached, or each finishes or does `max_work`.

        `on_progress` is called after each step.
        """
        while not self._has_reached_target():
            assert self._target_gap is not None
            methods = [
                candidate
                for candidate in self._methods
                if not candidate.is_finished and candidate.work < max_work
            ]
            if not methods:
                return
            tightest_method = min(methods, key=lambda method: method.upper - method.lower)
            method = min(
                methods,
                key=lambda candidate: (
                    candidate.work
                    * (1 if candidate is tightest_method else TIGHTEST_METHOD_WORK_RATIO)
                ),
            )
            self._budget.check_limits()
            method_target = TARGET_SAFETY_FACTOR * float(self._target_gap) - 2 * method.margin
            method.tighten_bounds(max(method_target, method.margin))
            self._report_progress(on_progress)

    def _report_progress(self, on_progress: Callable[[float, str], None]) -> None:
        """Call `on_progress` with the log-scale progress towards the target gap, and the gap."""
        assert self._target_gap is not None
        lower_bound, upper_bound = self._compute_normalized_bounds()
        gap_ratio = float(max(upper_bound - lower_bound, self._target_gap) / self._discount_sum)
        target_ratio = float(self._target_gap / self._discount_sum)
        target_ratio = min(max(target_ratio, MIN_GAP_RATIO), MAX_TARGET_RATIO)
        fraction = log(max(gap_ratio, MIN_GAP_RATIO)) / log(target_ratio)
        lower_bound, upper_bound = self.compute_bounds()
        on_progress(min(fraction, 1), f"gap {upper_bound - lower_bound:.3g}")
