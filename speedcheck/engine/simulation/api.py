"""`simulate`: runs of learning agents over several models and seeds."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from speedcheck.engine.online.model_specs import (
    DEFAULT_MODEL,
    ModelSpec,
    create_model,
    get_model_name,
)
from speedcheck.engine.online.protocol import Encoding
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.engine.simulation.agent import LearningAgent
from speedcheck.engine.simulation.interaction import Interaction, Segment, advance_interaction
from speedcheck.engine.simulation.model_access import CancellationFlag
from speedcheck.engine.simulation.optimum import compute_optimal_reward
from speedcheck.engine.simulation.presets import Preset, resolve_environment
from speedcheck.engine.simulation.results import AgentRun, Simulation
from speedcheck.engine.simulation.samplers import EnvironmentSampler, HistorySampler, POMDPSampler
from speedcheck.engine.simulation.settings import (
    DEFAULT_DOGMA_EPSILON,
    DEFAULT_EXPECTIMAX_LEAF_COUNT,
    MAX_HORIZON,
    PlannerSettings,
    count_expectimax_leaves,
    validate_real,
)
from speedcheck.model.agents import Action, Environment
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import validate_integer

__all__ = ["simulate"]

MAX_TOTAL_CYCLES = 20_000_000
MAX_SEED_COUNT = 10_000
# An environment that is not a POMDP receives the whole history in each cycle.
MAX_HISTORY_LENGTH = 100_000
# A member of `speed-mixture` is removed once its log₂ posterior weight is this far below the best.
DROP_THRESHOLD_BITS = 128
THREAD_SLICE_SECONDS = 0.2
# A slice on another executor is longer, because the model is serialised twice for each.
EXECUTOR_SLICE_SECONDS = 2.0
PLANNER_NAMES = ("expectimax", "rho-uct")
# An error message lists at most this many actions.
MAX_LISTED_ACTIONS = 20


def simulate(
    environment: str | Environment | Callable[[], Environment],
    models: ModelSpec | Sequence[ModelSpec] = DEFAULT_MODEL,
    *,
    cycles: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    horizon: int | None = None,
    simulations: int | None = None,
    planner: Literal["expectimax", "rho-uct"] | None = None,
    discount: float | None = None,
    ucb_constant: float | None = None,
    exploration: float | None = None,
    dogma: Action | None = None,
    dogma_epsilon: float = DEFAULT_DOGMA_EPSILON,
    episodic: bool = False,
    name: str | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Simulation:
    """Run a learning agent for each model and seed, and return the rewards.

    A run depends only on its settings and its seed, not on the workers. Ctrl-C returns the cycles
    that are complete, with `interrupted` set. A setting of None takes the environment's default.

    Args:
        environment: A built-in name such as "tiger", "bandit:0.2,0.8", "FILE.py:NAME", a `POMDP`,
            or any other environment of the model.
        models: One model or several, each as `create_model` takes it.
        cycles: The length of each run.
        seeds: The number of runs for each model.
        seed: The first seed. The runs use `seed`, `seed + 1`, and so on.
        horizon: The number of cycles that the planner looks ahead.
        simulations: The number of ρUCT simulations for each decision. Giving it selects ρUCT.
        planner: The algorithm. By default, expectimax if its tree has at most 25,000 leaves.
        discount: The planner's discount, in (0, 1]. Reported rewards are not discounted.
        ucb_constant: ρUCT's exploration constant.
        exploration: The probability of a random action in the first cycle. It falls linearly to 0
            at three quarters of `cycles`. The default is 1, or 0 with a `dogma`.
        dogma: An action, or its name as a string. The agent plans with the dogmatic prior of
            Theorem 7, for the policy that repeats this action.
        dogma_epsilon: The ε of Theorem 7.
        episodic: Whether a POMDP restarts on entering an absorbing state with payoff 0, as
            one from `from_gymnasium` should. A POMDP with `max_cycles` always restarts.
        name: The name of the environment in the result.
        workers: The number of runs that advance concurrently. The default is the CPU count.
        executor: Where the runs advance, such as a dask cluster. The default is a thread pool.
        on_progress: A function that receives the numbers of completed and of all cycles.

    Raises:
        InputError: If an argument is invalid, or the environment exceeds a model's limits.

    >>> simulation = simulate("echo", "ctw:1", cycles=100)
    >>> simulation.runs[0].final_mean_reward, simulation.optimal_reward
    (1.0, 1.0)
    """
    resolved_environment, preset = resolve_environment(environment)
    model_specs: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
    model_names = _list_model_names(model_specs)
    cycles = validate_integer("cycles", preset.cycles if cycles is None else cycles, 1)
    seeds = validate_integer("seeds", seeds, 1, MAX_SEED_COUNT)
    seed = validate_integer("seed", seed)
    total_cycles = cycles * seeds * len(model_specs)
    validate_integer("cycles × seeds × models", total_cycles, 1, MAX_TOTAL_CYCLES)
    if exploration is None:
        exploration = 1.0 if dogma is None else 0.0
    exploration = validate_real("exploration", exploration, 1)
    dogma_epsilon = validate_real("dogma_epsilon", dogma_epsilon, 1, is_zero_allowed=False)
    scheduler = TaskScheduler(math.inf, workers, executor)

    sampler: EnvironmentSampler
    if type(resolved_environment) is POMDP:
        sampler = POMDPSampler(
            resolved_environment,
            is_episodic=episodic or resolved_environment.max_cycles is not None,
        )
    else:
        validate_integer(
            "cycles, unless the environment is a POMDP,", cycles, 1, MAX_HISTORY_LENGTH
        )
        sampler = HistorySampler(resolved_environment, needs_hell_percept=dogma is not None)
    dogma_action = None if dogma is None else _find_dogma_action_index(dogma, sampler.actions)
    settings = _select_planner(
        sampler.encoding, preset, planner, horizon, simulations, discount, ucb_constant
    )
    cancellation = CancellationFlag()

    def create_interaction(run_index: int) -> Interaction:
        """Return a new run for `run_index`, which enumerates the models of each seed in turn."""
        seed_index, model_index = divmod(run_index, len(model_specs))
        agent_rng, environment_rng = np.random.default_rng(seed + seed_index).spawn(2)
        model = create_model(
            model_specs[model_index],
            sampler.encoding,
            ctw_depth=preset.ctw_depth,
            drop_threshold_bits=DROP_THRESHOLD_BITS,
        )
        agent = LearningAgent(
            model,
            sampler.encoding,
            sampler.rewards,
            settings,
            agent_rng,
            dogma_action=dogma_action,
            dogma_epsilon=dogma_epsilon,
        )
        agent.cancellation = cancellation
        slice_seconds = THREAD_SLICE_SECONDS if executor is None else EXECUTOR_SLICE_SECONDS
        return Interaction(
            run_index, agent, sampler, cycles, exploration, environment_rng, slice_seconds
        )

    # The first seed's models are created at once, so that an invalid one fails before any work.
    ready_interactions = deque(map(create_interaction, range(len(model_specs))))
    unstarted_interactions = map(
        create_interaction, range(len(model_specs), len(model_specs) * seeds)
    )
    optimal_reward = preset.optimal_reward
    if optimal_reward is None and isinstance(sampler, POMDPSampler):
        optimal_reward = compute_optimal_reward(sampler)
    try:
        logs = _run_interactions(
            scheduler, ready_interactions, unstarted_interactions, total_cycles, on_progress
        )
    finally:
        cancellation.is_set = True
    runs = []
    for model_index, model_name in enumerate(model_names):
        for seed_index in range(seeds):
            log = logs.get(seed_index * len(model_specs) + model_index)
            if log is not None:
                runs.append(log.build_run(model_name, seed + seed_index, cycles))
    default_name = (
        environment if isinstance(environment, str) else type(resolved_environment).__name__
    )
    return Simulation(
        environment=name or default_name,
        actions=sampler.actions,
        runs=tuple(runs),
        optimal_reward=optimal_reward,
        is_cost=sampler.is_cost,
        cycles=cycles,
        planner=settings,
        ctw_depth=preset.ctw_depth,
        exploration=exploration,
        dogma=None if dogma_action is None else sampler.actions[dogma_action],
        interrupted=scheduler.interrupted,
        failure=scheduler.failure,
    )


@dataclass
class _RunLog:
    """The segments of one run that have arrived, and the cycle in which its environment ended."""

    segments: list[Segment] = field(default_factory=list)
    end_cycle: int | None = None

    def build_run(self, model_name: str, seed: int, cycle_count: int) -> AgentRun:
        """Return the `AgentRun`, padded to `cycle_count` cycles if the environment ended."""
        padding = (0, 0 if self.end_cycle is None else cycle_count - self.end_cycle)
        actions, rewards, seconds = zip(*self.segments, strict=True)
        return AgentRun(
            model=model_name,
            seed=seed,
            actions=np.pad(np.concatenate(actions), padding, constant_values=-1),
            rewards=np.pad(np.concatenate(rewards), padding),
            seconds=sum(seconds),
            end_cycle=self.end_cycle,
        )


def _run_interactions(
    scheduler: TaskScheduler,
    ready_interactions: deque[Interaction],
    unstarted_interactions: Iterator[Interaction],
    total_cycles: int,
    on_progress: Callable[[int, int], None] | None,
) -> dict[int, _RunLog]:
    """Run the interactions on `scheduler` in time slices, and return the logs by run index.

    It consumes `ready_interactions`, where an unfinished run is queued again, and then
    `unstarted_interactions`. After each slice, `on_progress` receives the number of completed
    cycles and `total_cycles`. If the scheduler stops early, some logs are short or missing.
    """
    logs: dict[int, _RunLog] = {}
    completed_cycles = 0

    def pop_next_interaction() -> Interaction | None:
        """Remove and return a ready interaction, or else an unstarted one, or else None."""
        return (
            ready_interactions.popleft()
            if ready_interactions
            else next(unstarted_interactions, None)
        )

    with scheduler:
        results = scheduler.run_tasks(advance_interaction, pop_next_interaction)
        for _, (interaction, segment) in results:
            log = logs.setdefault(interaction.run_index, _RunLog())
            log.segments.append(segment)
            completed_cycles += len(segment.rewards)
            if interaction.has_ended:
                log.end_cycle = interaction.completed_count
                completed_cycles += interaction.cycle_count - interaction.completed_count
            if not interaction.is_finished:
                ready_interactions.append(interaction)
            if on_progress is not None:
                on_progress(completed_cycles, total_cycles)
    return logs


def _list_model_names(model_specs: Sequence[ModelSpec]) -> list[str]:
    """Return a distinct name for each of `model_specs`, or raise `InputError` if there are none.

    A repeated name gets its position as a suffix.
    """
    if not model_specs:
        raise InputError("models must contain at least one model")
    names = [get_model_name(spec) for spec in model_specs]
    return [
        name if names.count(name) == 1 else f"{name} #{position}"
        for position, name in enumerate(names, 1)
    ]


def _find_dogma_action_index(action: Action, actions: Sequence[Action]) -> int:
    """Return the index in `actions` of `action` or of its string form, or raise `InputError`."""
    names = [str(candidate) for candidate in actions]
    if action in actions:
        return actions.index(action)
    if str(action) in names:
        return names.index(str(action))
    listed_names = ", ".join(names[:MAX_LISTED_ACTIONS])
    if len(names) > MAX_LISTED_ACTIONS:
        listed_names += ", ..."
    raise InputError(f"dogma must be one of the actions ({listed_names}), got {action!r}")


def _select_planner(
    encoding: Encoding,
    preset: Preset,
    planner: str | None,
    horizon: int | None,
    simulations: int | None,
    discount: float | None,
    ucb_constant: float | None,
) -> PlannerSettings:
    """Return the `PlannerSettings` for these arguments of `simulate`, or raise `InputError`.

    A None for a number takes the default of `preset`, but `simulations` does so only for ρUCT,
    with at least one for each action. Without `planner` or `simulations`, ρUCT is
    selected if the expectimax tree for `encoding` is too large.
    """
    if planner is not None and planner not in PLANNER_NAMES:
        raise make_unknown_name_error("planner", str(planner), PLANNER_NAMES)
    if planner == "expectimax" and simulations is not None:
        raise InputError("simulations applies to rho-uct, and planner is expectimax")
    horizon = preset.horizon if horizon is None else horizon
    horizon = validate_integer("horizon", horizon, 1, MAX_HORIZON)
    is_tree_large = count_expectimax_leaves(encoding, horizon) > DEFAULT_EXPECTIMAX_LEAF_COUNT
    if simulations is None and (planner == "rho-uct" or (planner is None and is_tree_large)):
        simulations = max(preset.simulations, encoding.action_count)
    return PlannerSettings(
        horizon,
        simulations,
        preset.discount if discount is None else discount,
        preset.ucb_constant if ucb_constant is None else ucb_constant,
    )
