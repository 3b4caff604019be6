"""Point-based search for the infinite horizon: initial bounds and arrays for `point_kernels`."""

from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.planning.budget import BYTES_PER_FLOAT, Budget
from speedcheck.engine.planning.discounted.method import ITERATION_TOLERANCE_RATIO, BoundingMethod
from speedcheck.engine.planning.discounted.point_kernels.garbage_collection import (
    garbage_collect_vectors,
)
from speedcheck.engine.planning.discounted.point_kernels.initial_bounds import sweep_values
from speedcheck.engine.planning.discounted.point_kernels.lower_bound import update_node_lower_bounds
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    BELIEF_ENTRY,
    BRANCH,
    COUNTERS,
    EDGE,
    NODE,
    POINT,
    FloatArray,
    IndexArray,
    SparseModel,
    Tables,
    Workspace,
    has_capacity,
)
from speedcheck.engine.planning.discounted.point_kernels.trials import run_trials
from speedcheck.engine.planning.integer_pomdp import Weights
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.engine.planning.policies import VectorRows
from speedcheck.engine.planning.sparse_rows import ENTRY, compress_rows
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.pomdp import POMDP

#: The range of the work of one call of `tighten_bounds`, in nanoseconds.
MIN_STEP_WORK = 500_000
MAX_STEP_WORK = 30_000_000
#: Within that range, a call does the work so far divided by this.
STEP_WORK_DIVISOR = 4
#: The work of one sweep, apart from its table entries.
SWEEP_OVERHEAD_WORK = 5000
#: Trials use these in turn. Shallow ones tighten the upper bound, and deep ones the lower bound.
TRIAL_GAP_RATIOS = np.array([0.5, 0.5, 0.5, 0.02])
BUCKET_COUNT = 2**16
MAX_TRIAL_DEPTH = 2**16
#: A full array grows by this factor, and by this many more entries.
GROWTH_FACTOR = 1.5
MIN_GROWTH = 16
#: The initial lower bound comes from the blind controller and the reactive one.
MAX_CONTROLLER_COUNT = 2
#: Vectors are collected when this many, and at least as many as are active, have been added.
MIN_COLLECTION_SIZE = 64
NODE_UPDATE_BATCH_SIZE = 64


class _ValueIteration:
    """Value iteration on a table `[state, action]`, which is a valid bound after every sweep.

    With `is_upper` it computes the fast informed bound. Otherwise it computes the value of the
    controller whose next action is `links[action, observation]`, which is a lower bound.
    """

    def __init__(self, model: SparseModel, links: IndexArray, *, is_upper: bool) -> None:
        """Start from zero values and infinite `error`; `is_upper` selects the informed bound."""
        self.links = links
        self.values = np.zeros(model.rewards.shape[::-1])
        self.error = np.inf
        self._model = model
        self._is_upper = is_upper

    def back_up_values(self, max_value: float) -> None:
        """Back up `values` once, shift them by MacQueen's bound, and update `error`.

        `max_value` is 1 / (1 - discount).
        """
        values = np.empty_like(self.values)
        min_change, max_change = sweep_values(
            self._model, self.values, self.links, self._is_upper, values
        )
        shift_factor = self._model.discount * max_value
        values += shift_factor * (max_change if self._is_upper else min_change)
        self.values = values
        self.error = shift_factor * (max_change - min_change)


class PointSearch(BoundingMethod):
    """Heuristic search value iteration, from the fast informed bound and two simple controllers."""

    def __init__(self, model: NormalizedPOMDP, weights: Weights, budget: Budget) -> None:
        """Build the sparse tables of `model`, and the initial bounds for the root `weights`.

        The bounds are not iterated yet. Their memory is charged to `budget`.
        """
        self._budget = budget
        self._model = _build_sparse_model(model, budget)
        super().__init__(model, _count_roundings(self._model, len(weights)))
        total_weight = sum(weights.values())
        self._root_states = np.array(list(weights))
        self._root_probabilities = np.array([weight / total_weight for weight in weights.values()])
        self._observation_count = model.observation_count
        # Each of three value iterations has two tables of values, and one of links.
        floats_per_action = 3 * (2 * model.state_count + model.observation_count)
        budget.allocate_bytes(BYTES_PER_FLOAT * model.action_count * floats_per_action)
        actions = np.arange(model.action_count, dtype=np.int32)
        blind_links = actions[:, None].repeat(model.observation_count, axis=1)
        self._informed_bound = _ValueIteration(self._model, blind_links, is_upper=True)
        #: The controllers that repeat one action, and then the one that reacts to an observation.
        self._controllers = [_ValueIteration(self._model, blind_links, is_upper=False)]
        self._initial_policy: tuple[list[int], VectorRows] = [], []
        self._arrays: tuple[Tables, Workspace] | None = None
        self._collected_count = 0

    @override
    def tighten_bounds(self, target_gap: float) -> None:
        """Do one step towards `target_gap`: sweeps of the initial bounds at first, then trials."""
        max_work = self.work + min(
            max(self.work // STEP_WORK_DIVISOR, MIN_STEP_WORK), MAX_STEP_WORK
        )
        if self._arrays is not None:
            self._continue_trials(target_gap, max_work)
            return
        while self.work < max_work and self._arrays is None:
            self._budget.check_limits()
            self._advance_initial_bounds(max(ITERATION_TOLERANCE_RATIO * target_gap, self.margin))

    @override
    def export_vectors(self) -> tuple[list[int], VectorRows]:
        """Return the action indices and vectors of the policy, after collecting unused vectors.

        Before the first trial, they are those of the best initial controller.
        """
        if self._arrays is None or not self._arrays[0].counters[0]["node_count"]:
            return self._initial_policy
        tables, _ = self._arrays
        garbage_collect_vectors(tables)
        vector_count = tables.counters[0]["vector_count"]
        return tables.actions[:vector_count].tolist(), tables.vectors[:, :vector_count].T

    def _advance_initial_bounds(self, tolerance: float) -> None:
        """Do one sweep of each initial bound whose error exceeds `tolerance`; update the bounds.

        The reactive controller is added once the informed bound is within `tolerance`. Once all
        are, create the arrays for the trials.
        """
        action_count, state_count = self._model.rewards.shape
        entries_per_row = len(self._model.emissions) // (action_count * state_count) + 1
        term_count = len(self._model.transitions) * entries_per_row
        self.work += SWEEP_OVERHEAD_WORK + term_count * (action_count + MAX_CONTROLLER_COUNT)
        if self._informed_bound.error > tolerance:
            self._informed_bound.back_up_values(self.max_value)
            self.upper = min(self.upper, self._evaluate_root(self._informed_bound.values))
        if len(self._controllers) == 1 and self._informed_bound.error <= tolerance:
            links = self._choose_reactive_links()
            self._controllers.append(_ValueIteration(self._model, links, is_upper=False))
        for controller in self._controllers:
            if controller.error > tolerance:
                controller.back_up_values(self.max_value)
                lower_bound = self._evaluate_root(controller.values)
                if lower_bound > self.lower:
                    self._initial_policy = list(range(action_count)), controller.values.T
                    self.lower = lower_bound
        if all(
            iteration.error <= tolerance for iteration in [self._informed_bound, *self._controllers]
        ):
            self._arrays = self._create_arrays()

    def _evaluate_root(self, values: FloatArray) -> float:
        """Return the greatest mean, under the initial belief, of a column of `values`."""
        return float((self._root_probabilities @ values[self._root_states]).max())

    def _choose_reactive_links(self) -> IndexArray:
        """Return at `[action, observation]` the next action of the reactive controller.

        It maximises the informed bound, summed over the states with their probability of emitting
        the observation. It does not depend on the previous action.
        """
        model = self._model
        action_count, state_count = model.rewards.shape
        row_lengths = np.diff(model.emission_starts).ravel()
        self._budget.check_limits(2 * model.emissions.nbytes)  # For the temporary arrays.
        states = np.tile(np.arange(state_count), action_count).repeat(row_lengths)
        scores = [
            np.bincount(
                model.emissions["index"],
                model.emissions["probability"] * values[states],
                self._observation_count,
            )
            for values in self._informed_bound.values.T
        ]
        return np.tile(np.argmax(scores, axis=0).astype(np.int32), (action_count, 1))

    def _create_arrays(self) -> tuple[Tables, Workspace]:
        """Return tables that hold the initial bounds, and a workspace that holds the root."""
        action_count, state_count = self._model.rewards.shape
        observation_count = self._observation_count
        blind_controller, reactive_controller = self._controllers
        vector_count = 2 * action_count
        max_joint_size = int(np.ptp(self._model.emission_starts, axis=1).max())
        allocate_array = self._allocate_array
        tables = Tables(
            counters=allocate_array(1, COUNTERS),
            nodes=allocate_array(1, NODE),
            points=allocate_array(1, POINT),
            branches=allocate_array((1, action_count), BRANCH),
            entries=allocate_array(state_count, BELIEF_ENTRY),
            edges=allocate_array(1, EDGE),
            buckets=allocate_array(BUCKET_COUNT, np.int32) - 1,
            informed_bound=self._informed_bound.values,
            corner_bounds=self._informed_bound.values.max(axis=1),
            vectors=np.hstack([blind_controller.values, reactive_controller.values]),
            actions=np.tile(np.arange(action_count, dtype=np.int32), 2),
            owner_nodes=allocate_array(vector_count, np.int32),
            links=np.vstack([blind_controller.links, reactive_controller.links + action_count]),
            default_links=reactive_controller.links[0] + action_count,
            path=allocate_array(MAX_TRIAL_DEPTH, np.int64),
        )
        tables.counters["vector_count"] = vector_count
        workspace = Workspace(
            dense_belief=allocate_array(state_count, np.float64),
            touched_states=allocate_array(state_count, np.int32),
            observation_counts=allocate_array(observation_count, np.int32),
            observations=allocate_array(observation_count, np.int32),
            successor_starts=allocate_array(observation_count + 1, np.int32),
            joint_entries=allocate_array(max_joint_size, ENTRY),
            scores=allocate_array(vector_count, np.float64),
            recent_points=allocate_array(1, np.int32),
        )
        support_size = len(self._root_states)
        workspace.successor_starts[1] = support_size
        workspace.joint_entries["index"][:support_size] = self._root_states
        workspace.joint_entries["probability"][:support_size] = self._root_probabilities
        return tables, workspace

    def _continue_trials(self, target_gap: float, max_work: int) -> None:
        """Run trials until `max_work` or `target_gap`; update `lower`, `upper` and `is_finished`.

        It first collects unused vectors and enlarges the arrays, if either is due. The trials also
        stop once an array is nearly full.
        """
        assert self._arrays is not None
        tables, workspace = self._arrays
        counters = tables.counters[0]
        counters["work"] = self.work
        active_count = self._collected_count - counters["first_active"]
        new_count = counters["vector_count"] - self._collected_count
        if new_count >= max(active_count, MIN_COLLECTION_SIZE) and counters["node_count"]:
            for start in range(0, counters["node_count"], NODE_UPDATE_BATCH_SIZE):
                self._budget.check_limits()
                stop = min(start + NODE_UPDATE_BATCH_SIZE, int(counters["node_count"]))
                update_node_lower_bounds(tables, workspace, start, stop)
            garbage_collect_vectors(tables)
            self._collected_count = int(counters["vector_count"])
        if not has_capacity(tables):
            tables, workspace = self._grow_arrays(tables, workspace)
            self._arrays = tables, workspace

        initial_progress = counters["clock"], counters["vector_count"]
        initial_trial_count = counters["trial_count"]
        max_work += int(counters["work"]) - self.work
        run_trials(self._model, tables, workspace, TRIAL_GAP_RATIOS, target_gap, max_work)
        self.work = int(counters["work"])
        root = tables.nodes[0]
        self.lower = max(self.lower, float(root["lower"]))
        self.upper = min(self.upper, float(root["upper"]))
        is_unchanged = initial_progress == (counters["clock"], counters["vector_count"])
        is_stalled = is_unchanged and counters["trial_count"] > initial_trial_count + 1
        self.is_finished = bool(is_stalled or self.upper - self.lower <= target_gap)

    def _grow_arrays(self, tables: Tables, workspace: Workspace) -> tuple[Tables, Workspace]:
        """Return `tables` and `workspace`, with each array large enough for one more trial step."""
        counters = tables.counters[0]
        action_count, state_count = self._model.rewards.shape
        node_count = counters["node_count"] + 1
        vector_count = counters["vector_count"] + 1
        edge_count = counters["edge_count"] + action_count * self._observation_count
        reserve_capacity = self._reserve_capacity
        tables = tables._replace(
            nodes=reserve_capacity(tables.nodes, node_count),
            points=reserve_capacity(tables.points, node_count),
            branches=reserve_capacity(tables.branches, node_count),
            entries=reserve_capacity(tables.entries, counters["entry_count"] + state_count),
            edges=reserve_capacity(tables.edges, edge_count),
            vectors=reserve_capacity(tables.vectors, vector_count, axis=1),
            actions=reserve_capacity(tables.actions, vector_count),
            owner_nodes=reserve_capacity(tables.owner_nodes, vector_count),
            links=reserve_capacity(tables.links, vector_count),
        )
        workspace = workspace._replace(
            scores=reserve_capacity(workspace.scores, vector_count),
            recent_points=reserve_capacity(workspace.recent_points, node_count),
        )
        return tables, workspace

    def _reserve_capacity(self, array: NDArray[Any], length: int, axis: int = 0) -> NDArray[Any]:
        """Return `array` if it has `length` entries along `axis`, or else a longer copy."""
        if length <= array.shape[axis]:
            return array
        shape = list(array.shape)
        shape[axis] = int(GROWTH_FACTOR * length) + MIN_GROWTH
        larger_array = self._allocate_array(tuple(shape), array.dtype)
        larger_array[tuple(map(slice, array.shape))] = array
        self._budget.release_bytes(array.nbytes)
        return larger_array

    def _allocate_array(self, shape: int | tuple[int, ...], dtype: Any) -> NDArray[Any]:
        """Return zeros of `shape` and `dtype`, charged to the budget.

        The zeros are written explicitly, so that the pages count towards the resident set size.
        """
        self._budget.allocate_bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
        array = np.empty(shape, dtype)
        array.view(np.uint8).fill(0)
        return array


def load_kernels() -> None:
    """Compile the kernels, or load them from the cache, by solving a problem with one state."""
    table = ((((0, ONE),),),)
    pomdp = POMDP((0,), (0,), table[0][0], table, table, ((ZERO,),), Q(1, 2))
    budget = Budget(None, np.inf)
    search = PointSearch(NormalizedPOMDP(pomdp), {0: 1}, budget)
    while not search.is_finished:
        search.tighten_bounds(1.0)
    assert search._arrays is not None
    update_node_lower_bounds(*search._arrays, 0, 0)
    search.export_vectors()


def _build_sparse_model(model: NormalizedPOMDP, budget: Budget) -> SparseModel:
    """Return `model` in floats, with transitions and emissions in compressed sparse rows."""
    return SparseModel(
        *compress_rows(model.pomdp.transitions, budget),
        *compress_rows(model.pomdp.emissions, budget),
        rewards=np.array(model.normalized_rewards),
        discount=float(model.pomdp.discount),
    )


def _count_roundings(model: SparseModel, root_support_size: int) -> int:
    """Return an upper bound on the number of roundings in one backup of one value in `model`.

    It counts the terms of the longest sums. `root_support_size` is the number of states in the
    initial belief.
    """
    action_count, state_count = model.rewards.shape
    max_transitions = int(np.diff(model.transition_starts).max())
    max_emissions = int(np.diff(model.emission_starts).max())
    # A belief after an observation contains only the states that can emit it.
    emitter_counts = np.bincount(model.emissions["index"])
    max_support = root_support_size
    for action in range(action_count):
        start, stop = model.emission_starts[action, [0, state_count]]
        max_support = max(max_support, int(np.bincount(model.emissions["index"][start:stop]).max()))
    max_successors = min(len(emitter_counts), max_support * max_transitions * max_emissions)
    # A backup makes up to six passes over a belief, and rounds each term of a vector twice.
    return 6 * max_support + max_successors + 2 * max_transitions * max_emissions
