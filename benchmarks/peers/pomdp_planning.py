"""Compare the planner with pomdp-py's exact search in floats on Tiger, in CPU seconds.

    python benchmarks/peers/pomdp_planning.py [--horizons 4 6 8]

Exits 1 unless the values agree and every ratio is at least 2. pomdp_solvers.py compares the planner
with the compiled solvers, on any file.
"""

import argparse
import sys
import time
from pathlib import Path

import pomdp_py
from pomdp_py.problems.tiger.tiger_problem import TigerProblem

from speedcheck.engine.planning import plan
from speedcheck.formats.pomdp import load_pomdp

TIGER_PATH = Path(__file__).parents[2] / "examples/tiger.POMDP"
DISCOUNT = 0.95  # as in that file
MIN_RATIO = 2
#: pomdp-py's tiger moves with probability 1e-9 while the agent listens.
VALUE_TOLERANCE = 1e-5


def compute_peer_value(horizon):
    """Return pomdp-py's optimal value of Tiger over `horizon` cycles."""
    agent = TigerProblem.create().agent
    spaces = agent.all_states, agent.all_actions, agent.all_observations
    models = agent.transition_model, agent.observation_model, agent.reward_model
    return pomdp_py.value(agent.belief, *map(list, spaces), *models, DISCOUNT, horizon=horizon)


def measure_call(function, *arguments):
    """Return the result of `function(*arguments)`, and its minimum CPU time.

    It is called up to five times, until the calls have taken a second.
    """
    durations = []
    while len(durations) < 5 and sum(durations) < 1:
        start_time = time.process_time()
        result = function(*arguments)
        durations.append(time.process_time() - start_time)
    return result, min(durations)


def run_comparisons():
    """Print a row for each horizon, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--horizons", type=int, nargs="+", default=[4, 6, 8])
    options = parser.parse_args()

    tiger = load_pomdp(TIGER_PATH)
    is_passing = True
    print(f"{'horizon':>7} {'value':>14} {'speedcheck':>10} {'pomdp-py':>9} ratio")
    for horizon in options.horizons:
        result, seconds = measure_call(plan, tiger, horizon)
        peer_value, peer_seconds = measure_call(compute_peer_value, horizon)
        ratio = peer_seconds / seconds
        row = f"{horizon:7} {result.value:14.9f} {seconds:10.5f} {peer_seconds:9.4f} {ratio:5.0f}"
        has_same_value = abs(peer_value - result.value) < VALUE_TOLERANCE
        if not has_same_value:
            row += f"  but pomdp-py's value is {peer_value}"
        print(row, flush=True)
        is_passing &= has_same_value and ratio >= MIN_RATIO
    return 0 if is_passing else 1


if __name__ == "__main__":
    sys.exit(run_comparisons())
