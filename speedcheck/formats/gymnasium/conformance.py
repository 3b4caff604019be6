"""Checks that a Gymnasium environment behaves as its transition table says.

Gymnasium's own tabular environments sample from `P`, so they conform unless `step` or `reset` is
replaced. Any other implementation is run, on a copy, and compared with the table.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from copy import deepcopy
from math import isclose, lgamma, log
from random import Random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from speedcheck.formats.gymnasium.table import Outcome, TransitionTable
from speedcheck.model.errors import InputError
from speedcheck.model.pomdp import Row

type Env = gymnasium.Env[Any, Any]

SUPPORTED_WRAPPERS = (
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)
"""The wrappers that leave the actions, the observations and the rewards unchanged."""

RANDOM_STEP_COUNT = 10_000
RESET_COUNT = 200
SAMPLES_PER_OUTCOME = 8
SIGNIFICANCE_LEVEL = 1e-9
REWARD_RELATIVE_TOLERANCE = 1e-6
REWARD_ABSOLUTE_TOLERANCE = 1e-12
SEED_BITS = 64
#: The parameter of the Dirichlet distribution that is the Jeffreys prior.
JEFFREYS_PSEUDOCOUNT = 0.5
_BUILT_IN_CLASSES = (CliffWalkingEnv, FrozenLakeEnv, TaxiEnv)


def get_time_limit(env: Env) -> int | None:
    """Return the shortest time limit among the wrappers of `env`, or None.

    Raises:
        InputError: If a wrapper may change the dynamics.
    """
    time_limits = []
    while isinstance(env, gymnasium.Wrapper):
        if type(env) not in SUPPORTED_WRAPPERS or {"step", "reset"} & vars(env).keys():
            raise InputError(
                f"the table `P` does not describe the wrapper {type(env).__name__};"
                " pass env.unwrapped to ignore it"
            )
        if isinstance(env, wrappers.TimeLimit):
            time_limits.append(env._max_episode_steps)  # `spec` is None without gymnasium.make
        env = env.env
    return min(time_limits, default=None)


def validate_conformance(
    env: Env, table: TransitionTable, start: Row, *, is_start_fixed: bool
) -> None:
    """Raise `InputError` if the unwrapped `env` may differ from `table`.

    Args:
        env: The environment, which is not modified.
        table: Its transition table.
        start: The distribution of the initial state.
        is_start_fixed: Whether `start` is the caller's choice, and not a claim about `reset`.
    """
    if getattr(env, "fickle_passenger", False):
        raise InputError("the table `P` does not describe fickle_passenger=True")
    built_in_class = next((cls for cls in _BUILT_IN_CLASSES if isinstance(env, cls)), None)
    for method_name in "step", "reset":
        is_replaced = method_name in vars(env)
        if built_in_class is not None:
            built_in_method = getattr(built_in_class, method_name)
            is_replaced |= getattr(type(env), method_name) is not built_in_method
        if is_replaced:
            raise InputError(
                f"{type(env).__name__} overrides `{method_name}`, which the table `P` does not"
                " describe. Make the change in `P` or `initial_state_distrib` instead"
            )
    # Without an implementation of `step`, the table is the only definition.
    if built_in_class is None and type(env).step is not gymnasium.Env.step:
        _ConformanceChecker(env, table, start, is_start_fixed).check_conformance()


class _ConformanceChecker:
    """Runs copies of `env`, and compares each result and the frequencies with `table`."""

    def __init__(self, env: Env, table: TransitionTable, start: Row, is_start_fixed: bool) -> None:
        """Copy `env`, for comparison with `table` and with the initial distribution `start`.

        If `is_start_fixed`, the caller chose `start`, so `reset` is not compared with it.
        """
        self.table = table
        self.start = {state: float(probability) for state, probability in start}
        self.is_start_fixed = is_start_fixed
        self.environment_name = type(env).__name__
        self.rng = Random(0)
        self.env = self._copy_environment(env)
        # A copy of the environment in each state that has been reached, and those not yet tested.
        self.snapshots: dict[int, Env] = {}
        self.pending_states: list[int] = []
        self.reset_counts: Counter[Hashable] = Counter()
        self.step_counts: dict[tuple[int, int], Counter[Hashable]] = defaultdict(Counter)

    def check_conformance(self) -> None:
        """Raise `InputError` if `reset` or `step` disagrees with the table.

        It runs resets, random episodes, and every action in every state that is reached.
        Frequencies are compared by a statistical test.
        """
        for _ in range(RESET_COUNT):
            state = self._reset_environment()
        for _ in range(RANDOM_STEP_COUNT):
            action = self.rng.randrange(self.table.action_count)
            next_state = self._step_environment(self.env, state, action)
            state = self._reset_environment() if next_state is None else next_state
        while self.pending_states:
            state = self.pending_states.pop()
            for action, outcomes in enumerate(self.table.outcomes[state]):
                sample_count = 1 if len(outcomes) == 1 else SAMPLES_PER_OUTCOME * len(outcomes)
                for _ in range(sample_count):
                    env = self._copy_environment(self.snapshots[state])
                    self._step_environment(env, state, action)
        self._check_frequencies()

    def _copy_environment(self, env: Env) -> Env:
        """Return a copy of `env` that shares `P`, does not render, and has a fresh generator.

        Raise `InputError` if `env` cannot be copied.
        """
        shared_table = env.P  # type: ignore[attr-defined]
        generator = np.random.default_rng(self.rng.getrandbits(SEED_BITS))
        memo = {id(shared_table): shared_table}
        if env._np_random is not None:
            memo[id(env._np_random)] = generator
        try:
            env_copy = deepcopy(env, memo)
        except TypeError as error:
            raise InputError(
                f"cannot copy {self.environment_name} to compare its `step` with the table `P`:"
                f" {error}"
            ) from None
        env_copy.np_random = generator
        env_copy.render_mode = None
        return env_copy

    def _reset_environment(self) -> int:
        """Reset `self.env`, count and record the initial state, and return it.

        Raise `InputError` if the result of `reset` is malformed, or has an unexpected state.
        """
        match self._call_method(self.env, "reset"):
            case (state, dict()) if isinstance(state, int | np.integer):
                pass
            case result:
                raise self._make_error(f"reset() returned {result!r} instead of (state, info)")
        if state not in (self.table.outcomes if self.is_start_fixed else self.start):
            raise self._make_error(f"reset() returned the unexpected state {state}")
        self.reset_counts[state] += 1
        self._record_state(self.env, int(state))
        return int(state)

    def _step_environment(self, env: Env, state: int, action: int) -> int | None:
        """Take `action` in `env`, which is in `state`, and count the outcome.

        Record the next state with `_record_state` and return it, or return None if the episode
        terminates. Raise `InputError` if the outcome is not in the table.
        """
        result = self._call_method(env, "step", action)
        for outcome in self.table.outcomes[state][action]:
            if _matches_outcome(result, outcome):
                self.step_counts[state, action][outcome.key] += 1
                if outcome.is_terminal:
                    return None
                self._record_state(env, outcome.next_state)
                return outcome.next_state
        raise self._make_error(
            f"in state {state}, step({action}) returned {result!r}, which is not an outcome in"
            f" P[{state}][{action}] with truncated=False"
        )

    def _call_method(self, env: Env, method_name: str, *arguments: int) -> Any:
        """Return `env.method_name(*arguments)`, or raise `InputError` if that raises."""
        try:
            return getattr(env, method_name)(*arguments)
        except Exception as error:
            raise self._make_error(f"`{method_name}` raised {error!r}") from error

    def _record_state(self, env: Env, state: int) -> None:
        """On the first visit to `state`, store a copy of `env` and queue the state for testing."""
        if state not in self.snapshots:
            self.snapshots[state] = self._copy_environment(env)
            self.pending_states.append(state)

    def _check_frequencies(self) -> None:
        """Raise `InputError` if the sampled frequencies contradict the table's probabilities."""
        # By Ville's inequality and a union bound, a conforming environment fails with probability
        # at most SIGNIFICANCE_LEVEL. Two more tests are those of `reset` and of all steps jointly.
        threshold = log((len(self.step_counts) + 2) / SIGNIFICANCE_LEVEL)
        if (
            not self.is_start_fixed
            and _compute_log_bayes_factor(self.reset_counts, self.start) > threshold
        ):
            raise self._make_error("reset() does not sample from `initial_state_distrib`")
        log_factors = {}
        for (state, action), counts in self.step_counts.items():
            probabilities: dict[Hashable, float] = defaultdict(float)
            for outcome in self.table.outcomes[state][action]:
                probabilities[outcome.key] += float(outcome.probability)
            log_factors[state, action] = _compute_log_bayes_factor(counts, probabilities)
        if max(sum(log_factors.values()), *log_factors.values()) > threshold:
            state, action = max(log_factors, key=log_factors.__getitem__)
            raise self._make_error(
                f"in state {state}, step({action}) does not sample with the probabilities in"
                f" P[{state}][{action}]"
            )

    def _make_error(self, detail: str) -> InputError:
        """Return the error for a disagreement that `detail` describes."""
        return InputError(f"{self.environment_name} disagrees with its table `P`: {detail}")


def _matches_outcome(step_result: Any, outcome: Outcome) -> bool:
    """Return True if `step_result`, as `step` returns it, is `outcome` and is not truncated.

    The rewards are compared within a relative and an absolute tolerance.
    """
    match step_result:
        case tuple((next_state, reward, is_terminal, is_truncated, _)) if not is_truncated:
            if next_state != outcome.next_state or is_terminal != outcome.is_terminal:
                return False
            return isclose(
                reward,
                outcome.reward,
                rel_tol=REWARD_RELATIVE_TOLERANCE,
                abs_tol=REWARD_ABSOLUTE_TOLERANCE,
            )
    return False


def _compute_log_bayes_factor(
    counts: Counter[Hashable], probabilities: Mapping[Any, float]
) -> float:
    """Return the log Bayes factor of the outcome `counts` against the null `probabilities`.

    The alternative hypothesis is the Jeffreys prior over all distributions on the same outcomes.
    """
    total_pseudocount = JEFFREYS_PSEUDOCOUNT * len(probabilities)
    log_factor = lgamma(total_pseudocount) - lgamma(total_pseudocount + counts.total())
    for outcome, outcome_count in counts.items():
        log_factor += lgamma(outcome_count + JEFFREYS_PSEUDOCOUNT) - lgamma(JEFFREYS_PSEUDOCOUNT)
        log_factor -= outcome_count * log(probabilities[outcome])
    return log_factor
