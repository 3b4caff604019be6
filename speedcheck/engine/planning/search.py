"""Exact finite-horizon values, from a portfolio of methods that share one graph of beliefs.

The search starts as plain expectimax over shared beliefs. If their number grows fast, it tries
exact value iteration. If that fails too, three methods alternate in time slices of doubling length:
expectimax with bounds that exclude actions, the region search, and tighter bounds for both. The
choice of method changes the running time, and never a value.
"""

from collections.abc import Sequence
from itertools import compress
from time import thread_time

from speedcheck.engine.planning.beliefs import BeliefGraph, BeliefNode
from speedcheck.engine.planning.budget import BITS_PER_BYTE, Budget
from speedcheck.engine.planning.exact_value_iteration import ExactValueIteration
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, Weights
from speedcheck.engine.planning.loading import is_loaded, load_numpy, load_pruning
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.model.exact import Q
lazy from speedcheck.engine.planning import float_pomdp
lazy from speedcheck.engine.planning.batched_search import BatchedFloatSearch
lazy from speedcheck.engine.planning.bounds import Bounds
lazy from speedcheck.engine.planning.region_search import RegionSearch

#: The number of beliefs, beyond linear growth, that starts exact value iteration.
VALUE_ITERATION_BELIEF_COUNT = 24
#: The number of beliefs, beyond linear growth, that starts the bounds.
BOUNDS_BELIEF_COUNT = 300
#: A last layer of up to this many beliefs is cheaper than any other method.
MAX_FINAL_BELIEF_COUNT = 2000
#: Point-based bounds are tried first up to this horizon.
MAX_SHORT_HORIZON = 12
#: A short search loads numba once it expects to take longer than the import does.
NUMBA_IMPORT_SECONDS = 0.4
#: The assumed factor by which one more cycle multiplies the search time.
TIME_GROWTH_PER_CYCLE = 3.0
#: Linear growth allows this many beliefs for each state, and for each cycle up to a maximum depth.
LINEAR_BELIEFS_PER_STATE = 2
LINEAR_BELIEFS_PER_CYCLE = 4
MAX_LINEAR_DEPTH = 250
#: The range of the number of vectors in each set of the bounds.
MIN_VECTOR_COUNT = 32
MAX_VECTOR_COUNT = 2048
MAX_SAMPLE_COUNT = 64
#: The maximum number of states for certified pruning, in the first bounds and in later ones.
MAX_INITIALLY_CERTIFIED_STATES = 16
MAX_CERTIFIED_STATES = 64
#: The maximum number of floats in a dense table or in one level of the bounds.
MAX_DENSE_FLOATS = 2**22
#: The batched search needs this many beliefs, and is this many times faster for each.
MIN_BATCH_SIZE = 64
BATCH_SPEEDUP = 20
#: The batched search needs beliefs whose mean support has this fraction of the states.
MIN_BATCH_DENSITY = 1 / 8
#: The temporary arrays of `Bounds.find_viable_actions` are this many times the size of its input.
VIABILITY_WORKSPACE_RATIO = 16
#: The search does not load numba if loading it would leave less memory than this.
MIN_SEARCH_MEGABYTES = 20
MIN_TIME_SLICE_SECONDS = 0.01
#: Whether the region search gets the first time slice. Later, the last method to succeed does.
PREFER_REGIONS = True
#: The fraction of a time slice for the method that is not preferred.
ALTERNATIVE_SLICE_FRACTION = 0.25
#: Larger bounds get this fraction of the time of the searches.
REFINEMENT_FRACTION = 0.7
#: Bounds with this pruning tolerance are enlarged only after a search has failed.
TARGET_TOLERANCE = 1e-5
#: Memory estimates: a successor in a layer, a node's list of actions, an entry of its values
#: without the integer, and one probability during the conversion of a belief to floats.
SUCCESSOR_BYTES = 200
ACTION_LIST_BYTES = 100
VALUE_ENTRY_BYTES = 64
CONVERTED_PROBABILITY_BYTES = 80


class Search:
    """The exact finite-horizon search for one POMDP, which caches values between queries."""

    def __init__(self, model: IntegerPOMDP, budget: Budget) -> None:
        """Create a search with an empty belief graph. Bounds are created once it grows large."""
        self.model = model
        #: The longest horizon that has been queried or announced.
        self.target_horizon = 0
        self._budget = budget
        self._graph = BeliefGraph(model, budget)
        self._value_iteration = ExactValueIteration(model, budget)
        self._max_depth = 0
        self._projected_node_count = 0
        self._can_use_bounds = can_use_dense_tables(model)
        self._bounds: Bounds | None = None
        self._next_bounds: Bounds | None = None
        self._batched_search: BatchedFloatSearch | None = None
        self._region_search: RegionSearch | None = None
        self._prefers_regions = PREFER_REGIONS
        self._search_seconds = 0.0
        self._refinement_seconds = 0.0
        self._slice_seconds = MIN_TIME_SLICE_SECONDS

    def compute_action_values(
        self, weights: Weights, horizon: int, *, skip_suboptimal: bool = False
    ) -> dict[int, Q]:
        """Return the Q-value of each action index, in the POMDP's payoffs, for `horizon` ≥ 1.

        With `skip_suboptimal`, actions that the bounds exclude at `weights` can be left out.
        """
        model = self.model
        if not model.discount_numerator:
            horizon = 1
        self.target_horizon = max(self.target_horizon, horizon)
        root, _ = self._graph.intern_node(weights)
        actions: Sequence[int] = range(model.action_count)
        if horizon > 1:
            actions = self._solve_successors(root, horizon, skip_suboptimal)
        reward_multiplier = model.cycle_scale ** (horizon - 1)
        denominator = sum(root.weights) * model.reward_scale * reward_multiplier
        return {
            action: Q(root.compute_action_value(action, horizon, reward_multiplier), denominator)
            for action in actions
        }

    def _solve_successors(
        self, root: BeliefNode, horizon: int, skip_suboptimal: bool
    ) -> Sequence[int]:
        """Set the value for `horizon` - 1 in the successors of `root`; return the solved actions.

        If `skip_suboptimal`, an action that the bounds exclude can be left unsolved, and is then
        not returned.
        """
        actions: Sequence[int] = range(self.model.action_count)
        nodes = self._expand_to_unsolved_successors(root, actions, horizon)
        while nodes and self._bounds is None:
            if self._search_layers(nodes, horizon - 1):
                return actions
            vectors = self._value_iteration.compute_vectors(horizon - 1)
            if vectors is not None:
                for node in nodes:
                    node.values[horizon - 1] = max(map(node.evaluate_vector, vectors))
                return actions
            if self._has_many_beliefs(BOUNDS_BELIEF_COUNT):
                self._initialize_bounds(horizon)
        if not nodes:
            return actions
        with float_pomdp.limit_blas_threads():
            while True:
                assert self._bounds is not None
                self._bounds.ensure_level(horizon)  # Computing the levels sets the tolerance.
                if self._bounds.tolerance > TARGET_TOLERANCE:
                    self._refine_bounds(horizon)
                if skip_suboptimal:
                    [actions] = self._list_viable_actions([root], horizon)
                start_time = thread_time()
                is_solved = self._run_methods(root, actions, horizon)
                search_seconds = thread_time() - start_time
                self._search_seconds += search_seconds
                self._refinement_seconds += REFINEMENT_FRACTION * search_seconds
                if is_solved:
                    return actions
                self._refine_bounds(horizon)
                self._slice_seconds *= 2

    def _expand_to_unsolved_successors(
        self, root: BeliefNode, actions: Sequence[int], horizon: int
    ) -> list[BeliefNode]:
        """Expand `root` under `actions`; return the successors with no value for `horizon` - 1."""
        return _select_unsolved_nodes(self._graph.expand_layer([root], [actions]), horizon - 1)

    def _run_methods(self, root: BeliefNode, actions: Sequence[int], horizon: int) -> bool:
        """Run expectimax and the region search for one time slice each, the preferred one first.

        Return True once one has solved the successors of `root` under `actions`, for `horizon` - 1.
        If both were scheduled, that method becomes the preferred one. Only expectimax runs if the
        bounds are point-based, or `horizon` is at most 2.
        """
        assert self._bounds is not None
        if horizon > 2 and self._bounds.ensure_level(horizon - 1).action_vectors:
            schedule = [
                (self._prefers_regions, 1.0),
                (not self._prefers_regions, ALTERNATIVE_SLICE_FRACTION),
            ]
        else:  # The region search needs certified bounds, and more than two cycles.
            schedule = [(False, 1.0)]
        slice_seconds = max(self._slice_seconds, self._compute_seconds_until_certification(horizon))
        for is_region_search, slice_fraction in schedule:
            method = self._search_regions if is_region_search else self._search_layers
            nodes = self._expand_to_unsolved_successors(root, actions, horizon)
            with self._budget.limit_time_slice(slice_fraction * slice_seconds):
                method(nodes, horizon - 1)
                if len(schedule) > 1:
                    self._prefers_regions = is_region_search
                return True
        return False

    def _search_regions(self, nodes: list[BeliefNode], horizon: int) -> None:
        """Set the value for `horizon` in `nodes` by the region search, from certified bounds."""
        bounds = self._bounds
        assert bounds is not None
        if self._region_search is None:
            with self._budget.exclude_time():  # The first use imports the module.
                self._region_search = RegionSearch(self.model, bounds, self._budget)
        self._region_search.bounds = bounds
        self._region_search.solve_nodes(nodes, horizon)

    def _search_layers(self, nodes: list[BeliefNode], horizon: int) -> bool:
        """Set the value for `horizon` in `nodes` by breadth-first expectimax, and return True.

        Return False, with `nodes` unsolved, if the graph grows so fast that another method should
        run.
        """
        layers = []
        layer = nodes
        path_count = len(nodes)
        for remaining_cycles in range(horizon, 1, -1):
            if self._bounds is None:
                self._record_growth(layer, horizon - remaining_cycles + 1)
                if self._should_switch_method() and not self._is_near_last_layer(
                    layer, remaining_cycles, horizon
                ):
                    return False
            elif self._is_batching_faster(layer, path_count, remaining_cycles):
                self._search_batch(layer, remaining_cycles)
                layer = _select_unsolved_nodes(layer, remaining_cycles)
            if not layer:
                break
            actions_by_node = self._list_viable_actions(layer, remaining_cycles)
            layers.append((remaining_cycles, layer, actions_by_node))
            successors = self._graph.expand_layer(layer, actions_by_node)
            self._budget.check_limits(SUCCESSOR_BYTES * len(successors))
            path_count = len(successors)
            layer = _select_unsolved_nodes(successors, remaining_cycles - 1)
        for remaining_cycles, layer, actions_by_node in reversed(layers):
            self._back_up_layer(layer, actions_by_node, remaining_cycles)
        return True

    def _back_up_layer(
        self, layer: list[BeliefNode], actions_by_node: list[Sequence[int]], horizon: int
    ) -> None:
        """Set the value for `horizon` in each `layer[i]` to its best over `actions_by_node[i]`."""
        weight_bytes = layer[-1].weights[0].bit_length() // BITS_PER_BYTE
        value_bytes = VALUE_ENTRY_BYTES + weight_bytes + self.model.estimate_value_bytes(horizon)
        self._budget.allocate_bytes(len(layer) * value_bytes)
        reward_multiplier = self.model.cycle_scale ** (horizon - 1)
        if self.model.has_large_scale:
            for node, actions in zip(layer, actions_by_node, strict=True):
                self._budget.check_limits()
                values = [
                    node.compute_action_value(action, horizon, reward_multiplier)
                    for action in actions
                ]
                node.values[horizon] = max(values)
            return
        next_horizon = horizon - 1
        # This loop dominates the running time, so `compute_action_value` is inlined.
        for node, actions in zip(layer, actions_by_node, strict=True):
            rewards = node.rewards
            edges = node.edges
            best_value = None
            for action in actions:
                value = rewards[action] * reward_multiplier
                for successor, factor in edges[action]:
                    value += factor * successor.values[next_horizon]
                if best_value is None or value > best_value:
                    best_value = value
            assert best_value is not None
            node.values[horizon] = best_value

    def _list_viable_actions(self, layer: list[BeliefNode], horizon: int) -> list[Sequence[int]]:
        """Return, for each node of `layer`, the actions that the bounds allow for `horizon`.

        Without bounds, that is every action.
        """
        actions = range(self.model.action_count)
        if self._bounds is None:
            return [actions] * len(layer)
        viable_actions: list[Sequence[int]] = []
        floats_per_belief = VIABILITY_WORKSPACE_RATIO * self.model.state_count
        batch_size = float_pomdp.BLOCK_SIZE // floats_per_belief + 1
        for start in range(0, len(layer), batch_size):
            self._budget.check_limits(ACTION_LIST_BYTES * len(layer))
            beliefs = self._bounds.model.convert_beliefs(layer[start : start + batch_size])
            is_viable = self._bounds.find_viable_actions(beliefs, horizon)
            viable_actions += [list(compress(actions, row)) for row in is_viable.tolist()]
        return viable_actions

    def _record_growth(self, layer: list[BeliefNode], depth: int) -> None:
        """Update the maximum depth from `depth`, and the projected node count from `layer`."""
        self._max_depth = max(self._max_depth, depth)
        unexpanded_count = len([node for node in layer if not node.edges[0]])
        node_count = len(self._graph.nodes) + unexpanded_count * self.model.action_count
        self._projected_node_count = max(self._projected_node_count, node_count)

    def _is_near_last_layer(
        self, layer: list[BeliefNode], remaining_cycles: int, horizon: int
    ) -> bool:
        """Return True if `layer` has few successors, and they end the longest announced query.

        `layer` has `remaining_cycles` cycles left in a search over `horizon` cycles.
        """
        successor_count = len(layer) * self.model.action_count * self.model.observation_count
        is_last_layer = remaining_cycles == 2 and horizon + 1 == self.target_horizon
        return is_last_layer and successor_count <= MAX_FINAL_BELIEF_COUNT

    def _should_switch_method(self) -> bool:
        """Return True if plain expectimax should stop in favour of a method not yet tried."""
        if self._value_iteration.can_continue:
            return self._has_many_beliefs(VALUE_ITERATION_BELIEF_COUNT)
        return self._can_use_bounds and self._has_many_beliefs(BOUNDS_BELIEF_COUNT)

    def _has_many_beliefs(self, threshold: int) -> bool:
        """Return True if the graph exceeds linear growth in states and depth by `threshold`."""
        linear_count = LINEAR_BELIEFS_PER_STATE * self.model.state_count
        linear_count += LINEAR_BELIEFS_PER_CYCLE * min(self._max_depth, MAX_LINEAR_DEPTH)
        return self._projected_node_count >= threshold + linear_count

    def _is_batching_faster(self, layer: list[BeliefNode], path_count: int, horizon: int) -> bool:
        """Return True if the batched float search should be faster on `layer` over `horizon`.

        That needs many dense beliefs, and few merges among the `path_count` edges that lead to
        them, because exact expectimax saves work only where paths merge.
        """
        if len(layer) < MIN_BATCH_SIZE or horizon > float_pomdp.MAX_FLOAT_DEPTH:
            return False
        support_size = sum([len(node.states) for node in layer]) / len(layer)
        is_dense = support_size >= MIN_BATCH_DENSITY * self.model.state_count
        return is_dense and path_count / len(layer) <= BATCH_SPEEDUP ** (1 / horizon)

    def _search_batch(self, layer: list[BeliefNode], horizon: int) -> None:
        """Set the value for `horizon` in each node of `layer` that the float search can decide."""
        assert self._bounds is not None
        if self._batched_search is None:
            self._batched_search = BatchedFloatSearch(self.model, self._bounds, self._budget)
        self._batched_search.bounds = self._bounds
        value_bytes = self.model.estimate_value_bytes(horizon + self._max_depth)
        belief_bytes = CONVERTED_PROBABILITY_BYTES * self.model.state_count
        self._budget.check_limits(len(layer) * (value_bytes + belief_bytes))
        self._batched_search.solve_nodes(layer, horizon)

    def _initialize_bounds(self, horizon: int) -> None:
        """Create `_bounds` for `horizon` if `_can_use_bounds`.

        Clear that flag instead if the memory limit excludes numpy.
        """
        self._can_use_bounds = self._can_use_bounds and load_numpy(self._budget)
        if self._can_use_bounds:
            float_model = float_pomdp.FloatPOMDP(self.model, self._budget)
            self._bounds = self._create_bounds(float_model, MIN_VECTOR_COUNT, horizon)

    def _compute_seconds_until_certification(self, horizon: int) -> float:
        """Return the search time left at `horizon` before loading numba for certified bounds.

        The result is 0 if the kernels are loaded or `target_horizon` exceeds `MAX_SHORT_HORIZON`,
        and at most 0 if the load is due. The search time is assumed to grow by
        `TIME_GROWTH_PER_CYCLE` for each cycle from `horizon` to `target_horizon`.
        """
        if is_loaded("pruned_backup") or self.target_horizon > MAX_SHORT_HORIZON:
            return 0
        growth_factor = TIME_GROWTH_PER_CYCLE ** (self.target_horizon - horizon)
        return NUMBA_IMPORT_SECONDS / growth_factor - self._search_seconds

    def _refine_bounds(self, horizon: int) -> None:
        """Continue computing bounds with twice the vectors, for up to `_refinement_seconds`.

        They replace `_bounds` once they have every level up to `horizon`. It does nothing if
        `_bounds` is tightest, the vectors would be too many, or `_refinement_seconds` is below
        `MIN_TIME_SLICE_SECONDS`. The time used is subtracted from `_refinement_seconds`.
        """
        bounds = self._bounds
        assert bounds is not None
        if self._refinement_seconds < MIN_TIME_SLICE_SECONDS or bounds.is_tightest:
            return
        if self._next_bounds is None:
            vector_count = 2 * bounds.max_vector_count
            self._next_bounds = self._create_bounds(bounds.model, vector_count, horizon)
        if self._next_bounds is not None:
            start_time = thread_time()
            with self._budget.limit_time_slice(self._refinement_seconds):
                self._next_bounds.ensure_level(horizon)
                self._budget.release_bytes(bounds.allocated_bytes)
                self._bounds = self._next_bounds
                self._next_bounds = None
            self._refinement_seconds -= thread_time() - start_time

    def _create_bounds(
        self, float_model: float_pomdp.FloatPOMDP, vector_count: int, horizon: int
    ) -> Bounds | None:
        """Return `Bounds` with at most `vector_count` vectors in a set, or None if too many.

        Their sample beliefs come from the graph. They can be certified only once the search time
        that is projected from `horizon` justifies loading numba.
        """
        may_certify = self._compute_seconds_until_certification(horizon) <= 0
        nodes = list(self._graph.nodes.values())
        stride = len(nodes) // min(vector_count, MAX_SAMPLE_COUNT) + 1
        beliefs = float_model.convert_beliefs(nodes[::stride])
        return create_bounds(float_model, beliefs, vector_count, self._budget, may_certify)


def can_use_dense_tables(model: NormalizedPOMDP) -> bool:
    """Return True if `model` is small enough for dense tables and bounds."""
    vector_count = model.observation_count * max(model.action_count, MAX_SAMPLE_COUNT)
    row_length = max(model.state_count, vector_count)
    return model.action_count * model.state_count * row_length <= MAX_DENSE_FLOATS


def create_bounds(
    model: float_pomdp.FloatPOMDP,
    sample_beliefs: float_pomdp.FloatArray,
    vector_count: int,
    budget: Budget,
    may_certify: bool,
) -> Bounds | None:
    """Return `Bounds` with at most `vector_count` vectors in a set, or None if that is too many.

    They use certified pruning, whose kernels this loads if memory allows, if `may_certify` and
    `model` has few states. Otherwise they are point-based, on `sample_beliefs`.
    """
    max_states = MAX_CERTIFIED_STATES
    if vector_count < MAX_SAMPLE_COUNT:
        max_states = MAX_INITIALLY_CERTIFIED_STATES
    should_certify = may_certify and model.state_count <= max_states
    if should_certify:
        load_pruning(budget, MIN_SEARCH_MEGABYTES)
    if vector_count > (MAX_VECTOR_COUNT if should_certify else MAX_SAMPLE_COUNT):
        return None
    return Bounds(model, sample_beliefs, vector_count, budget, should_certify=should_certify)


def _select_unsolved_nodes(nodes: Sequence[BeliefNode], horizon: int) -> list[BeliefNode]:
    """Return the distinct `nodes` that lack a value for `horizon`."""
    return [node for node in dict.fromkeys(nodes) if horizon not in node.values]
