"""An agent that plans with a model, and updates the model with each real percept."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.online import Encoding, FactoredCTW, OnlineModel, OnlineSpeedMixture
from speedcheck.engine.simulation import model_access
from speedcheck.engine.simulation.dogma import (
    NO_DOGMA,
    advance_dogma,
    apply_dogma,
    create_dogma_state,
)
from speedcheck.engine.simulation.expectimax import compute_expectimax_values
from speedcheck.engine.simulation.model_access import CancellationFlag, ModelHandle, PerceptModel
from speedcheck.engine.simulation.rho_uct import ROOT, create_search_tree, run_simulations
from speedcheck.engine.simulation.settings import DEFAULT_DOGMA_EPSILON, PlannerSettings
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

__all__ = ["LearningAgent"]

# A mixture's member with less posterior weight than this is ignored in planning.
MIN_PLANNING_WEIGHT = 1e-4
# The number of simulations between two checks for cancellation.
SIMULATION_BATCH_SIZE = 4096
# The number of simulations that are distributed at once among the members of a mixture.
MIXED_SIMULATION_BATCH_SIZE = 16
TIE_TOLERANCE = 1e-12


class LearningAgent:
    """A model and a planner. With `FactoredCTW` and ρUCT, this is MC-AIXI-CTW.

    Actions and percepts are indices, as in `Encoding`.

    Args:
        model: An online model for `encoding`.
        encoding: The numbers of actions and percepts.
        rewards: The reward of each percept, in [0, 1].
        planner: The planner's settings.
        rng: The source of ρUCT's samples and of tie-breaking.
        dogma_action: If given, the agent plans with the dogmatic prior of Theorem 7 around `model`,
            for the policy that repeats this action. Hell returns percept 0, whose reward must be 0.
        dogma_epsilon: The ε of Theorem 7.

    Raises:
        InputError: If an argument is out of range, or `planner` exceeds its size limits.
    """

    def __init__(
        self,
        model: OnlineModel,
        encoding: Encoding,
        rewards: Sequence[float],
        planner: PlannerSettings,
        rng: np.random.Generator,
        *,
        dogma_action: int | None = None,
        dogma_epsilon: float = DEFAULT_DOGMA_EPSILON,
    ) -> None:
        """Validate and store the arguments, and create the state of the dogma if there is one."""
        self._rewards = np.array(rewards, np.float64)
        is_in_range = ((self._rewards >= 0) & (self._rewards <= 1)).all()
        if self._rewards.shape != (encoding.percept_count,) or not is_in_range:
            raise InputError(f"rewards must be {encoding.percept_count} numbers in [0, 1]")
        validate_integer("action_count", encoding.action_count, 1)
        planner.validate_size(encoding)
        self.model = model
        self.encoding = encoding
        self.planner = planner
        self.cancellation = CancellationFlag()
        self._rng = rng
        self._dogma = NO_DOGMA
        if dogma_action is not None:
            action = validate_integer("dogma_action", dogma_action, 0, encoding.action_count - 1)
            if not 0 < dogma_epsilon <= 1:
                raise InputError(f"dogma_epsilon must be in (0, 1], got {dogma_epsilon}")
            if self._rewards[0] != 0:
                raise InputError(f"a dogma requires rewards[0] to be 0, got {self._rewards[0]}")
            self._dogma = create_dogma_state(action, dogma_epsilon)

    def compute_action_values(self) -> NDArray[np.float64]:
        """Return each action's expected sum of discounted rewards up to the horizon.

        Expectimax computes it in floating point, and ρUCT estimates it. Both ignore the members of
        a Bayes mixture that have negligible weight.
        """
        if self.planner.simulations is None:
            return self._run_expectimax()
        return self._run_rho_uct(self.planner.simulations)

    def select_action(self) -> int:
        """Return a random one of the actions within `TIE_TOLERANCE` of the maximal value."""
        values = self.compute_action_values().tolist()
        threshold = max(values) - TIE_TOLERANCE
        best_actions = [action for action, value in enumerate(values) if value >= threshold]
        return best_actions[int(self._rng.random() * len(best_actions))]

    def observe_percept(self, action: int, percept: int) -> None:
        """Update the model, and the dogma's weight, with the real `percept` after `action`.

        Raises:
            InputError: If `action` or `percept` is not a valid index.
        """
        _validate_index("action", action, self.encoding.action_count)
        _validate_index("percept", percept, self.encoding.percept_count)
        policy_action, dogma_weight = self._dogma
        if dogma_weight > 0 and action != policy_action:
            probabilities = np.empty(self.encoding.percept_count)
            model_access.predict_percepts(self._create_handle(self.model), action, probabilities)
            apply_dogma(self._dogma, action, probabilities)
            self._dogma = advance_dogma(self._dogma, action, percept, probabilities[percept])
        for bit in self.encoding.encode_percept(percept):
            self.model.update(action, bit, False)

    def _select_planning_members(self) -> dict[int, float]:
        """Return the posterior weight, by index, of each mixture member that is not negligible.

        The result is empty unless the model is a Bayes mixture, whose members have equal slowdowns.
        """
        if not (isinstance(self.model, OnlineSpeedMixture) and self.model.has_equal_slowdowns):
            return {}
        posterior = self.model.posterior
        min_weight = MIN_PLANNING_WEIGHT * max(posterior)
        return {index: weight for index, weight in enumerate(posterior) if weight >= min_weight}

    def _create_handle(self, model: OnlineModel) -> ModelHandle:
        """Return the `ModelHandle` of `model`. It reserves a context tree's simulation memory."""
        if type(model) is FactoredCTW:
            bit_count = (self.planner.horizon + 1) * self.encoding.percept_bit_count
            model.storage.reserve_updates(bit_count, simulated=True)
            return model.storage.address
        return PerceptModel(model, self.encoding, self.cancellation)

    def _run_expectimax(self) -> NDArray[np.float64]:
        """Return the value of each action by expectimax, without negligible mixture members."""
        model = self.model
        member_indices = list(self._select_planning_members())
        if member_indices and isinstance(model, OnlineSpeedMixture):
            model = (
                model.select_members(member_indices)
                if len(member_indices) > 1
                else model.members[member_indices[0]]
            )
        handle = self._create_handle(model)
        return model_access.select_implementation(compute_expectimax_values, handle)(
            handle,
            self._dogma,
            self._rewards,
            self.encoding.action_count,
            self.planner.horizon,
            self.planner.discount,
        )

    def _run_rho_uct(self, simulation_count: int) -> NDArray[np.float64]:
        """Return the action values by ρUCT, with `simulation_count` simulations.

        Sampling one member of a Bayes mixture from the posterior for a whole simulation gives the
        mixture's distribution of histories, so a member's cost is proportional to its weight.
        Members with negligible weight are not sampled.
        """
        weight_by_member = self._select_planning_members()
        models = [self.model]
        if weight_by_member and isinstance(self.model, OnlineSpeedMixture):
            models = [self.model.members[index] for index in weight_by_member]
        handles = [self._create_handle(model) for model in models]
        weights = np.array(list(weight_by_member.values()) or [1.0])
        batch_size = SIMULATION_BATCH_SIZE if len(handles) == 1 else MIXED_SIMULATION_BATCH_SIZE
        tree = create_search_tree(simulation_count, self.encoding.action_count)
        completed_count = 0
        while completed_count < simulation_count:
            self.cancellation.raise_if_set()
            batch_simulation_count = min(batch_size, simulation_count - completed_count)
            simulation_counts = self._rng.multinomial(
                batch_simulation_count, weights / weights.sum()
            ).tolist()
            for handle, member_simulation_count in zip(handles, simulation_counts, strict=True):
                model_access.select_implementation(run_simulations, handle)(
                    handle,
                    self._dogma,
                    self._rewards,
                    self.planner.horizon,
                    self.planner.discount,
                    self.planner.ucb_constant,
                    tree,
                    completed_count,
                    member_simulation_count,
                    self._rng,
                )
                completed_count += member_simulation_count
        return np.where(tree.visit_counts[ROOT] > 0, tree.mean_returns[ROOT], -math.inf)


def _validate_index(name: str, index: int, item_count: int) -> None:
    """Raise `InputError` unless `index`, the argument `name`, is from 0 to `item_count` − 1."""
    if not isinstance(index, int | np.integer) or not 0 <= index < item_count:
        raise InputError(f"{name} must be an index below {item_count}, got {index!r}")
