"""Policies that track the belief of a POMDP, and choose an action from it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import fields
from functools import cached_property
from math import inf, isfinite, sumprod
from typing import Any, overload, override

from speedcheck.engine.planning.integer_pomdp import (
    Weights,
    convert_to_probabilities,
    convert_to_weights,
)
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP, compute_tail_weight
from speedcheck.engine.planning.solver import ExactPlanner, plan, validate_horizon
from speedcheck.model.agents import Action, Environment, History
from speedcheck.model.agents.arguments import validate_history
from speedcheck.model.agents.caches import PrefixStateCache
from speedcheck.model.agents.histories import get_action_index
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Exact, Q
from speedcheck.model.pomdp import POMDP, Row
from speedcheck.model.validation import describe_value, parse_number, validate_integer
lazy from speedcheck.engine.planning import bounds, float_pomdp
lazy from speedcheck.engine.planning.policy_vectors import ActionVector, compute_optimal_vectors

#: A policy that compares floats keeps this many bits of a belief, for constant time per cycle.
BELIEF_BITS = 256
#: The probabilities of a belief must sum to 1 within this tolerance.
BELIEF_SUM_TOLERANCE = 1e-5
BELIEF_FORMAT = "a probability for each state, as in [0.85, 0.15]"

#: Normalised alpha vectors, as the rows of a list or of an array.
type VectorRows = list[list[float]] | float_pomdp.FloatArray


class BeliefPolicy(ABC):
    """A policy for one POMDP, as `solve_pomdp` returns it.

    Call it with a history to get an action, as `interact` and `dogmatic` do. Or call it as a
    planner, with `(environment, history, horizon)`, as the laws do. It reads only the actions and
    observations of a history. After an observation that its belief excludes, it restarts from the
    states that can emit the observation, so it has an action at every history. As a planner for a
    different POMDP, it returns an optimal action from `plan`.

    Attributes:
        pomdp: The problem.
        horizon: The number of cycles that the policy was computed for, or `math.inf`.
    """

    _tracks_exact_beliefs = False

    def __init__(self, pomdp: POMDP, horizon: float, history: History) -> None:
        """Create a policy for the `horizon` cycles of `pomdp` that follow `history`."""
        self.pomdp = pomdp
        self.horizon = horizon
        self._initial_history = history
        self._last_matching_pomdp = pomdp

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for horizon {self.horizon}>"

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes to pickle, which are all but the belief cache."""
        return {name: value for name, value in vars(self).items() if name != "_belief_cache"}

    @overload
    def __call__(self, history: History, /) -> Action: ...

    @overload
    def __call__(self, environment: Environment, history: History, horizon: int, /) -> Action: ...

    def __call__(self, *arguments: Any) -> Action:
        """Return the action for the `arguments` `(history)` or `(environment, history, horizon)`.

        If `environment` is a different POMDP, the result is its first optimal action from `plan`.
        Otherwise at least one cycle counts as remaining.

        Raises:
            InputError: If `arguments` has neither form, or one of them is invalid.
        """
        match arguments:
            case (history,):
                history = validate_history(history)
                horizon = self.horizon + len(self._initial_history) - len(history)
            case (environment, history, requested_horizon):
                history = validate_history(history)
                horizon = validate_horizon(requested_horizon)
                if not self._matches_pomdp(environment):
                    return plan(environment, horizon, history=history).actions[0]
            case _:
                raise InputError("call a policy with (history) or (environment, history, horizon)")
        weights = self._belief_cache.get_state(history)
        return self._select_action(weights, max(horizon, 1), len(history))

    def choose_action(self, belief: Iterable[Exact] | Row, horizon: int | None = None) -> Action:
        """Return the action at a belief.

        Args:
            belief: A probability for each state, or pairs (state index, probability) as in
                `POMDP.start`.
            horizon: The number of cycles that remain; by default, the policy's own horizon. The
                value 0 counts as 1. A policy for the infinite horizon only validates it.

        Raises:
            InputError: If `belief` is not a distribution over the states, or `horizon` is invalid.
        """
        remaining_cycles = self.horizon if horizon is None else validate_horizon(horizon)
        return self._select_action(self._parse_belief(belief), max(remaining_cycles, 1), 0)

    def iterate_vectors(self, horizon: int | None = None) -> Iterator[tuple[Action, list[float]]]:
        """Yield each action and alpha vector, in payoffs. Costs are negated, so greater is better.

        An alpha vector has a value for each state. The policy that takes the action of the vector
        that is greatest at its belief earns the same bound as this policy, up to rounding.

        Args:
            horizon: The number of cycles that remain, from 1 to the policy's own horizon, which is
                the default. A policy for the infinite horizon ignores it.

        Raises:
            InputError: If `horizon` is out of range for a finite-horizon policy, or the values
                exceed the range of floats.
            Exhausted: If the vectors of an exact policy exceed the memory limit.
        """
        for action_index, vector in self._iterate_indexed_vectors(horizon):
            yield self.pomdp.actions[action_index], list(vector)

    def format_alpha_file(self, horizon: int | None = None) -> Iterator[str]:
        """Yield `iterate_vectors(horizon)` as the text of a `.alpha` file of pomdp-solve."""
        for action_index, vector in self._iterate_indexed_vectors(horizon):
            yield f"{action_index}\n{' '.join(map(repr, vector))}\n\n"

    def _iterate_indexed_vectors(self, horizon: int | None) -> Iterator[ActionVector]:
        """Yield pairs (action index, alpha vector) for `horizon` remaining cycles.

        An infinite-horizon policy ignores `horizon`. For any other, None stands for its own
        horizon, a `horizon` out of range raises `InputError`, and the only vector is zero if no
        cycle remains. Also raise `InputError` if a value is not a finite float.
        """
        cycle_count = 0
        if self.horizon != inf:
            cycle_count = self.pomdp.clip_horizon(len(self._initial_history), int(self.horizon))
            if horizon is not None:
                horizon = validate_integer("horizon", horizon, 1, int(self.horizon))
                cycle_count -= int(self.horizon) - horizon
            if cycle_count <= 0:
                yield 0, [0.0] * self.pomdp.states
                return
        try:
            for action_index, vector in self._compute_vectors(cycle_count):
                if not all(map(isfinite, vector)):
                    raise OverflowError
                yield action_index, vector
        except OverflowError:
            raise InputError("the values of this POMDP exceed the range of floats") from None

    @abstractmethod
    def _compute_vectors(self, cycle_count: int) -> Iterable[ActionVector]:
        """Return the vectors, in gains, for `cycle_count` remaining cycles.

        `cycle_count` is 0 and has no meaning for an infinite horizon.
        """

    @abstractmethod
    def _select_action(self, weights: Weights, horizon: float, elapsed_cycles: int) -> Action:
        """Return the action at `weights`, after `elapsed_cycles` and with `horizon` remaining."""

    @cached_property
    def _belief_cache(self) -> PrefixStateCache[Weights]:
        """The cache of the belief after each prefix of the most recent history."""
        start = convert_to_weights(self.pomdp.start)
        return PrefixStateCache(start, self._update_belief, tracks_partial_sums=False)

    @cached_property
    def _model(self) -> NormalizedPOMDP:
        """The POMDP with its expected gains."""
        return NormalizedPOMDP(self.pomdp)

    @cached_property
    def _observation_indices(self) -> dict[object, int]:
        """The index of each observation."""
        return {observation: index for index, observation in enumerate(self.pomdp.observations)}

    def _update_belief(self, weights: Weights, history: History, cycle_index: int) -> Weights:
        """Return the posterior of the belief `weights` after the cycle `history[cycle_index]`.

        If `weights` excludes the observation, the prior on the next state is uniform instead. If no
        state can emit the observation, `weights` is returned unchanged. Unless
        `_tracks_exact_beliefs`, the posterior is rounded to `BELIEF_BITS` bits.
        """
        action, percept = history[cycle_index]
        action_index = get_action_index(action, self.pomdp.actions)
        observation = self._observation_indices.get(percept.observation, -1)
        transitions = self.pomdp.transitions[action_index]
        emissions = self.pomdp.emissions[action_index]
        posterior = _apply_likelihood(
            _predict_next_state(weights, transitions), emissions, observation
        )
        if not posterior:
            uniform_prior = dict.fromkeys(range(self.pomdp.states), ONE)
            posterior = _apply_likelihood(uniform_prior, emissions, observation)
        if not posterior:
            return weights
        max_weight = max(weight for _, weight in posterior)
        if self._tracks_exact_beliefs:
            return convert_to_weights(
                tuple((state, weight / max_weight) for state, weight in posterior)
            )
        fixed_point_scale = 2**BELIEF_BITS / max_weight
        return {state: max(int(weight * fixed_point_scale), 1) for state, weight in posterior}

    def _matches_pomdp(self, environment: Any) -> bool:
        """Return True if `environment` equals the policy's POMDP, apart from the discount.

        A matching `environment` is stored in `_last_matching_pomdp`, because comparing the tables
        is slow.
        """
        if environment is not self._last_matching_pomdp:
            if not isinstance(environment, POMDP) or any(
                getattr(environment, field.name) != getattr(self.pomdp, field.name)
                for field in fields(POMDP)
                if field.name != "discount"
            ):
                return False
            self._last_matching_pomdp = environment
        return True

    def _parse_belief(self, belief: Any) -> Weights:
        """Return `belief`, in a form that `choose_action` accepts, as integer weights.

        Raise `InputError` if it is not a distribution over the states, with a sum within
        `BELIEF_SUM_TOLERANCE` of 1.
        """
        state_count = self.pomdp.states
        if not isinstance(belief, Iterable) or isinstance(belief, str):
            raise InputError(f"belief must be {BELIEF_FORMAT}, got {describe_value(belief)}")
        entries = list(belief.items() if isinstance(belief, Mapping) else belief)
        if not all(isinstance(entry, tuple) and len(entry) == 2 for entry in entries):
            if isinstance(belief, AbstractSet):
                raise InputError(f"belief must be {BELIEF_FORMAT}, got a set, which has no order")
            if len(entries) != state_count:
                raise InputError(
                    f"belief must be {BELIEF_FORMAT}: expected {state_count} probabilities, "
                    f"got {len(entries)}"
                )
            entries = list(enumerate(entries))
        probabilities = {}
        for state, probability in entries:
            state_index = validate_integer("a state index", state, max_value=state_count - 1)
            if state_index in probabilities:
                raise InputError(f"belief lists state {state_index} twice")
            probabilities[state_index] = parse_number("belief", probability)
        sum_error = abs(sum(probabilities.values(), ZERO) - 1)
        if sum_error > BELIEF_SUM_TOLERANCE or min(probabilities.values()) < 0:
            raise InputError(
                f"belief must be nonnegative and sum to 1, got {describe_value(belief)}"
            )
        return convert_to_weights(
            tuple(
                (state, probability) for state, probability in probabilities.items() if probability
            )
        )


class AlphaVectorPolicy(BeliefPolicy):
    """A stationary policy: it takes the action of the alpha vector that is greatest at the belief.

    As a planner, the policy ignores the horizon.
    """

    def __init__(self, pomdp: POMDP, action_indices: list[int], vectors: VectorRows) -> None:
        """Create the policy whose normalised `vectors[i]` has the action `action_indices[i]`."""
        super().__init__(pomdp, inf, ())
        self._action_indices = action_indices
        self._vectors = vectors

    @override
    def _compute_vectors(self, cycle_count: int) -> Iterator[ActionVector]:
        """Yield each action index and vector, converted to gains. `cycle_count` is ignored."""
        gain_span = float(self._model.gain_span)
        min_value = float(self._model.min_gain / (1 - self.pomdp.discount))
        for action_index, vector in zip(self._action_indices, self._vectors, strict=True):
            yield action_index, [min_value + gain_span * float(value) for value in vector]

    @override
    def _select_action(self, weights: Weights, horizon: float, elapsed_cycles: int) -> Action:
        """Return the action of the vector that is greatest at the belief `weights`."""
        belief = convert_to_probabilities(weights, self.pomdp.states)
        if isinstance(self._vectors, list):
            values = [sumprod(vector, belief) for vector in self._vectors]
            best_index = values.index(max(values))
        else:
            best_index = int((self._vectors @ belief).argmax())
        return self.pomdp.actions[self._action_indices[best_index]]


class ExactPolicy(BeliefPolicy):
    """A policy that takes the first optimal action for the remaining cycles, from `planner`."""

    _tracks_exact_beliefs = True

    def __init__(self, pomdp: POMDP, horizon: int, history: History, planner: ExactPlanner) -> None:
        """Create a policy that queries `planner`, for the `horizon` cycles after `history`."""
        super().__init__(pomdp, horizon, history)
        self._planner = planner
        self._levels: list[list[ActionVector]] = []

    @override
    def _compute_vectors(self, cycle_count: int) -> list[ActionVector]:
        """Return the vectors for `cycle_count` cycles. The first call computes every level."""
        if not self._levels:
            history = self._initial_history
            horizon = self.pomdp.clip_horizon(len(history), int(self.horizon))
            weights = self._belief_cache.get_state(history)
            self._levels = compute_optimal_vectors(self.pomdp, self._planner, weights, horizon)
        return self._levels[cycle_count - 1]

    @override
    def _select_action(self, weights: Weights, horizon: float, elapsed_cycles: int) -> Action:
        """Return the first optimal action at the belief `weights`, for `horizon` more cycles."""
        return self._planner.compute_plan(weights, elapsed_cycles, int(horizon)).actions[0]


class LowerBoundPolicy(BeliefPolicy):
    """A policy that is greedy for the lower bounds `levels`, for one cycle for each level.

    `levels[h - 1]` is the bound for h cycles. In any cycles of the horizon that remain after that,
    it takes the action with index `final_action`.
    """

    def __init__(
        self,
        pomdp: POMDP,
        horizon: int,
        history: History,
        levels: list[bounds.QFunction],
        final_action: int,
    ) -> None:
        """Create a policy for the `horizon` cycles after `history`.

        It is greedy for one of `levels` in each cycle, and then repeats the action index
        `final_action`.
        """
        super().__init__(pomdp, horizon, history)
        self._levels = levels
        self._final_action = final_action
        self._final_cycle_count = pomdp.clip_horizon(len(history), horizon) - len(levels)

    @override
    def _compute_vectors(self, cycle_count: int) -> Iterator[ActionVector]:
        """Yield each action index and vector, in gains, for `cycle_count` remaining cycles.

        The cycles after the last level count with the minimum gain of the final action.
        """
        model = self._model
        discount = self.pomdp.discount
        level_count = max(cycle_count - self._final_cycle_count, 0)
        final_gain = min(model.gains[self._final_action])
        value_offset = float(
            model.min_gain * compute_tail_weight(discount, 0, level_count)
            + final_gain * compute_tail_weight(discount, level_count, cycle_count)
        )
        if not level_count:
            yield self._final_action, [value_offset] * model.state_count
            return
        gain_span = float(model.gain_span)
        weights = self._belief_cache.get_state(self._initial_history)
        belief = convert_to_probabilities(weights, model.state_count)
        for action_index, vector in self._levels[level_count - 1].list_plan_vectors(belief):
            yield action_index, [value_offset + gain_span * value for value in vector]

    @override
    def _select_action(self, weights: Weights, horizon: float, elapsed_cycles: int) -> Action:
        """Return the greedy action at `weights` for the current level, or else the final action."""
        remaining_cycles = self.pomdp.clip_horizon(elapsed_cycles, int(horizon))
        level_count = min(remaining_cycles - self._final_cycle_count, len(self._levels))
        if level_count <= 0:
            return self.pomdp.actions[self._final_action]
        belief = convert_to_probabilities(weights, self.pomdp.states)
        return self.pomdp.actions[self._levels[level_count - 1].find_best_action(belief)]


def _predict_next_state(weights: Weights, transitions: Sequence[Row]) -> dict[int, Q]:
    """Return the weight of each next state, after a step by `transitions` from `weights`."""
    # States that share a row are grouped, so that a large `uniform` table is traversed once.
    weight_by_row: dict[int, tuple[Row, int]] = {}
    for state, weight in weights.items():
        row, total_weight = weight_by_row.get(id(transitions[state]), (transitions[state], 0))
        weight_by_row[id(row)] = row, total_weight + weight
    predicted_weights: dict[int, Q] = defaultdict(Q)
    for row, weight in weight_by_row.values():
        for next_state, probability in row:
            predicted_weights[next_state] += weight * probability
    return predicted_weights


def _apply_likelihood(weights: dict[int, Q], emissions: Sequence[Row], observation: int) -> Row:
    """Return the unnormalised posterior of `weights` given `observation`, as a sparse row.

    `emissions[state]` is the distribution of the observation in each state.
    """
    return tuple(
        (state, weight * probability)
        for state, weight in weights.items()
        for index, probability in emissions[state]
        if index == observation
    )
