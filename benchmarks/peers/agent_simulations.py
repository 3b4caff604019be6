"""ρUCT simulations per CPU second, beside the two fastest MC-AIXI-CTW implementations.

    python benchmarks/peers/agent_simulations.py --mc-aixi EXECUTABLE [--infotheory]

EXECUTABLE is `aixi`, built in a checkout of moridinamael/mc-aixi. `--infotheory` needs the package
infotheory-rs. Every agent learns the same 5,000 random cycles, taken from mc-aixi's log, with
mc-aixi's bit widths, depth and horizon, and then plans along the rest of that log. The exit status
is 1 if a ratio to the fastest peer is below 3, or their geometric mean is below 8.
"""

import argparse
import csv
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import infotheory_rs

from speedcheck.engine.online import Encoding, FactoredCTW
from speedcheck.engine.simulation import LearningAgent, PlannerSettings

CONFIGURATION_NAMES = frozendict(
    {
        "coin-flip": "coinflip",
        "tiger": "tiger",
        "cheese-maze": "cheesemaze",
        "grid": "maze-4x4",
        "biased-rps": "rock-paper-scissors",
        "kuhn-poker": "kuhnpoker",
    }
)
TRAINING_CYCLE_COUNT = 5000
DECISION_COUNT = 10
UCB_CONSTANT = 2**0.5
MIN_RATIO = 3
MIN_MEAN_RATIO = 8


class Workload(NamedTuple):
    """mc-aixi's integer options by name, and its cycles as (action, observation, reward)."""

    options: dict
    cycles: list


def run_mc_aixi(executable, environment, simulation_count):
    """Return the workload that `executable` generates on `environment`, and its planning seconds.

    Each decision uses `simulation_count` simulations.
    """
    template_path = Path(executable).parent / "conf" / f"{CONFIGURATION_NAMES[environment]}.conf"
    overrides = {
        "exploration": 1,
        "explore-decay": 1,
        "verbose": 0,
        "mc-simulations": simulation_count,
        "learning-period": TRAINING_CYCLE_COUNT,
        "terminate-age": TRAINING_CYCLE_COUNT + DECISION_COUNT - 1,
    }
    with tempfile.TemporaryDirectory() as directory:
        configuration_path, log_path = Path(directory, "agent.conf"), Path(directory, "agent.log")
        lines = [
            template_path.read_text(),
            *(f"{name} = {value}" for name, value in overrides.items()),
        ]
        configuration_path.write_text("\n".join(lines))
        output = subprocess.run(
            [executable, configuration_path, log_path], capture_output=True, text=True, check=True
        ).stdout
        rows = list(csv.DictReader(log_path.read_text().splitlines(), skipinitialspace=True))
    options = {name: int(value) for name, value in re.findall(r"'([\w-]+)' = '(\d+)'", output)}
    # A row holds a percept and the action that follows it.
    cycles = [
        (int(row["action"]), int(next_row["observation"]), int(next_row["reward"]))
        for row, next_row in pairwise(rows)
    ]
    planning_rows = [row for row in rows if row["explored"] == "0"]
    assert len(planning_rows) == DECISION_COUNT
    return Workload(options, cycles), sum(float(row["time"]) for row in planning_rows)


def time_decisions(workload, observe_cycle, plan_action):
    """Replay `workload` through `observe_cycle`, and return the CPU seconds of `plan_action`.

    `plan_action` is called after each of the last `DECISION_COUNT` cycles. Both callbacks take an
    action, an observation and a reward.
    """
    seconds = 0
    for index, cycle in enumerate(workload.cycles):
        observe_cycle(*cycle)
        if index >= len(workload.cycles) - DECISION_COUNT:
            start_time = time.process_time()
            plan_action(*cycle)
            seconds += time.process_time() - start_time
    return seconds


def time_speedcheck(workload):
    """Return speedcheck's planning seconds on `workload`."""
    options = workload.options
    observation_width = options["observation-bits"]
    encoding = Encoding(options["max-action"] + 1, 2 ** options["percept-bits"])
    reward_codes = np.arange(encoding.percept_count) >> observation_width
    agent = LearningAgent(
        FactoredCTW(encoding, options["ct-depth"]),
        encoding,
        np.minimum(reward_codes / options["max-reward"], 1),
        PlannerSettings(options["agent-horizon"], options["mc-simulations"], 1, UCB_CONSTANT),
        np.random.default_rng(0),
    )
    agent.select_action()  # Compile before timing.

    def observe_cycle(action, observation, reward):
        agent.observe_percept(action, reward << observation_width | observation)

    return time_decisions(workload, observe_cycle, lambda *_: agent.select_action())


def time_infotheory(workload, algorithm):
    """Return the planning seconds on `workload` of infotheory-rs with the model `algorithm`."""
    options = workload.options
    configuration = infotheory_rs.AgentConfig(
        algorithm=algorithm,
        ct_depth=options["ct-depth"],
        agent_horizon=options["agent-horizon"],
        observation_bits=options["observation-bits"],
        reward_bits=options["reward-bits"],
        agent_actions=options["max-action"] + 1,
        num_simulations=options["mc-simulations"],
        exploration_exploitation_ratio=UCB_CONSTANT,
        min_reward=0,
        max_reward=options["max-reward"],
        reward_offset=0,
        random_seed=0,
    )
    agent = infotheory_rs.Agent(configuration)

    def observe_cycle(action, observation, reward):
        agent.model_update_action_external(action)
        agent.model_update_percept(observation, reward)

    def plan_action(action, observation, reward):
        agent.get_planned_action([observation], reward, action)

    return time_decisions(workload, observe_cycle, plan_action)


def run_comparisons():
    """Print a row for each environment, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--mc-aixi", metavar="EXECUTABLE", required=True)
    parser.add_argument("--infotheory", action="store_true")
    parser.add_argument("--simulations", type=int, default=500)
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    algorithms = ("ctw", "fac-ctw") if options.infotheory else ()

    ratios = []
    column_names = ("environment", "speedcheck", "mc-aixi", *algorithms, "ratio")
    print("".join(f"{name:>12}" for name in column_names))
    for environment in CONFIGURATION_NAMES:
        workload, mc_aixi_seconds = run_mc_aixi(options.mc_aixi, environment, options.simulations)
        durations = [time_speedcheck(workload), mc_aixi_seconds]
        durations += [time_infotheory(workload, algorithm) for algorithm in algorithms]
        ratios.append(min(durations[1:]) / durations[0])
        rates = "".join(
            f"{DECISION_COUNT * options.simulations / duration:12,.0f}" for duration in durations
        )
        print(f"{environment:>12}{rates}{ratios[-1]:12.1f}", flush=True)
    mean_ratio = statistics.geometric_mean(ratios)
    print(f"geometric mean of the ratios: {mean_ratio:.1f}")
    return 0 if min(ratios) >= MIN_RATIO and mean_ratio >= MIN_MEAN_RATIO else 1


if __name__ == "__main__":
    sys.exit(run_comparisons())
