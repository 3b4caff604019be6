"""An adapter that gives an environment of the model Gymnasium's interface."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, override

import gymnasium
from gymnasium.spaces import Discrete

from speedcheck.model.agents import Environment, History, possible_histories
from speedcheck.model.agents.arguments import reject_argument, validate_environment
from speedcheck.model.agents.rollouts import Rollout
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

MAX_SEARCHED_HISTORIES = 2000


def to_gymnasium(
    environment: Environment, cycles: int, *, observations: Iterable[Hashable] | None = None
) -> GymnasiumAdapter:
    """Return a `gymnasium.Env` that wraps an environment of the model.

    Args:
        environment: Any environment of the model.
        cycles: The number of steps after which an episode is truncated.
        observations: Every observation that can occur. The default is `environment.observations`
            if it exists, and otherwise the observations in the 2,000 shortest histories.

    Raises:
        InputError: If an argument is invalid.
    """
    validate_environment("environment", environment)
    cycles = validate_integer("`cycles`", cycles, 1)
    if observations is None:
        observations = getattr(environment, "observations", None)
    if observations is None:
        histories = islice(possible_histories(environment, cycles), 1, MAX_SEARCHED_HISTORIES)
        observations = (history[-1][1].observation for history in histories)
    if not isinstance(observations, Iterable):
        reject_argument("observations", observations, "a collection, such as [0, 1]")
    return GymnasiumAdapter(environment, cycles, tuple(dict.fromkeys(observations)))


class GymnasiumAdapter(gymnasium.Env[Any, Any]):
    """The result of `to_gymnasium`.

    Action i is `environment.actions[i]`, and observation i is `observations[i]`. The observation
    `len(observations)` means that there is no percept: after `reset`, and when a semimeasure
    terminates. The reward is that of the percept, in [0, 1].
    """

    def __init__(
        self, environment: Environment, cycles: int, observations: tuple[Hashable, ...]
    ) -> None:
        """Define the discrete spaces of `environment`, for episodes of at most `cycles` steps."""
        self.environment = environment
        self.cycles = cycles
        self.observations = observations
        self.action_space = Discrete(len(environment.actions))
        self.observation_space = Discrete(len(observations) + 1)
        self._observation_indices = {value: index for index, value in enumerate(observations)}
        self._rollout = Rollout(environment)
        self._is_running = False

    @property
    def history(self) -> History:
        """The exact history of the current episode."""
        return self._rollout.history

    @override
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode with `seed`; return the no-percept observation and an empty info."""
        super().reset(seed=seed)
        self._rollout = Rollout(self.environment)
        self._is_running = True
        return len(self.observations), {}

    @override
    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Sample the percept that follows the action with index `action`.

        The cycle is appended to `history`. If a semimeasure terminates instead, the result has the
        no-percept observation and reward 0.

        Returns:
            The observation index, the reward, `terminated`, `truncated`, and an empty info.

        Raises:
            gymnasium.error.ResetNeeded: If no episode is in progress.
            InputError: If the action or the sampled observation is outside its space.
        """
        if not self._is_running:
            raise gymnasium.error.ResetNeeded("no episode is in progress: call reset()")
        if not self.action_space.contains(action):
            raise InputError(f"the action {action!r} is not in {self.action_space}")
        model_action = self.environment.actions[int(action)]
        probabilities = self._rollout.predict_percepts(model_action)
        termination_probability = 1 - sum(probabilities.values())
        weights = [*map(float, probabilities.values()), float(termination_probability)]
        percept = [*probabilities, None][self.np_random.choice(len(weights), p=weights)]
        if percept is None:
            self._is_running = False
            return len(self.observations), 0.0, True, False, {}
        if percept.observation not in self._observation_indices:
            raise InputError(
                f"the observation {percept.observation!r} is not in the observation space:"
                " list every observation in to_gymnasium(..., observations=...)"
            )
        self._rollout.complete_cycle(model_action, percept)
        is_truncated = len(self._rollout.cycles) >= self.cycles
        self._is_running = not is_truncated
        observation_index = self._observation_indices[percept.observation]
        return observation_index, float(percept.reward), False, is_truncated, {}
