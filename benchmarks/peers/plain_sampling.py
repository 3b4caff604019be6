"""Compare the Monte Carlo estimator of S_Kt with plain Monte Carlo in C, and measure `sample`.

    python benchmarks/peers/plain_sampling.py --baseline PROGRAM [--strings N] [--seed N]

PROGRAM is `benchmarks/baselines/plain_sampling.c`, compiled. It is run as `PROGRAM BITS SAMPLES
SEED`, and prints JSON with `mean` and `error`. The variance of both estimators is inversely
proportional to time, so the ratio of time × variance is the ratio of the times to the same
standard error. Both errors are estimated from the variance of independent samples.
Exits 1 if a goal is missed or the two means disagree.
"""

import argparse
import json
import math
import random
import resource
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from speedcheck.engine.priors import bound
from speedcheck.engine.priors.monte_carlo.base import Pass
from speedcheck.engine.priors.monte_carlo.bittape import explore_pass
from speedcheck.engine.sampling.sequences import sample
from speedcheck.model import BitTape, Q

MIN_SPEEDUP = 100
MIN_SEQUENCES_PER_SECOND = 730_000
BASELINE_SAMPLE_COUNT = 10**7
#: Two means agree if they differ by fewer than this many standard errors.
MAX_STANDARD_ERRORS = 5
PASS_COUNT = 40
RESOLUTION = 2**23
SEQUENCE_COUNT = 10**6
#: Two of the least probable 12-bit strings, by a coarse estimate of all 4,096.
RARE_STRINGS = ["111010000010", "111010011111"]


class Estimate(NamedTuple):
    """A Monte Carlo estimate, and the CPU time that it took."""

    mean: float
    standard_error: float
    seconds: float

    @property
    def cost(self):
        """Time × variance, which is proportional to the time to reach a given error."""
        return self.seconds * self.standard_error**2

    def __str__(self):
        return f"{self.mean:.4e} ± {self.standard_error:.1e} in {self.seconds:.1f} s"


def run_baseline(baseline_path, x, seed):
    """Estimate S_Kt(`x`) with the program at `baseline_path`."""
    start_time = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    output = subprocess.check_output([baseline_path, x, str(BASELINE_SAMPLE_COUNT), str(seed)])
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start_time
    record = json.loads(output)
    return Estimate(record["mean"], record["error"], seconds)


def run_passes(x, seed):
    """Estimate S_Kt(`x`) with `PASS_COUNT` independent passes of the engine."""
    start_time = time.process_time()
    pass_sums = [
        explore_pass(Pass(BitTape(), x, "kt", RESOLUTION, seed, index)).lower_sums
        for index in range(PASS_COUNT)
    ]
    seconds = time.process_time() - start_time
    values = [float((sums.exact + sums.sampled) / RESOLUTION) for sums in pass_sums]
    return Estimate(statistics.mean(values), statistics.stdev(values) / PASS_COUNT**0.5, seconds)


def compare_time_to_same_error(baseline_path, strings, seed):
    """Print the speedup on each of `strings`. Return True if all agree and reach the goal."""
    speedups = []
    do_means_agree = True
    print(f"{'x':8}  {'speedcheck':>29}  {'plain C':>29}  ratio")
    for x in strings:
        engine_estimate = run_passes(x, seed)
        baseline_estimate = run_baseline(baseline_path, x, seed)
        speedups.append(baseline_estimate.cost / engine_estimate.cost)
        combined_error = math.hypot(
            engine_estimate.standard_error, baseline_estimate.standard_error
        )
        do_means_agree &= (
            abs(engine_estimate.mean - baseline_estimate.mean)
            < MAX_STANDARD_ERRORS * combined_error
        )
        print(x, engine_estimate, baseline_estimate, f"{speedups[-1]:5.0f}", sep="  ", flush=True)
    print(f"geometric mean {statistics.geometric_mean(speedups):.0f}, minimum {min(speedups):.0f}")
    return do_means_agree and min(speedups) >= MIN_SPEEDUP


def check_convergence(strings, seed):
    """Print bounds on S_Kt at each of `strings`, and return whether all are within 10%.

    They are sampled with `seed`, at confidence 0.999999, on two workers.
    """
    have_all_converged = True
    for x in strings:
        start_time = time.process_time()
        result = bound(x, "kt", eps=Q(1, 10), confidence=Q(999_999, 10**6), seed=seed, workers=2)
        print(
            f"{result} in {result.seconds:.1f} s ({time.process_time() - start_time:.1f} s of CPU)"
        )
        have_all_converged &= result.reached
    return have_all_converged


def check_sampling_rate(seed):
    """Print the rate of `sample` with `seed`. Return whether it meets the goal."""
    sample(1)  # compile before timing
    start_time = time.process_time()
    sample(SEQUENCE_COUNT, seed=seed)
    rate = SEQUENCE_COUNT / (time.process_time() - start_time)
    print(f"sample: {rate:,.0f} programs per CPU second, of at most 1,000 steps and 256 bits")
    return rate >= MIN_SEQUENCES_PER_SECOND


def run_comparisons():
    """Run the comparisons that the command line selects, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", metavar="PROGRAM", required=True)
    parser.add_argument("--strings", type=int, default=6, help="the count for each length")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)

    def draw_strings(length):
        return [f"{rng.getrandbits(length):0{length}b}" for _ in range(options.strings)]

    explore_pass(Pass(BitTape(), "0", "kt", 1, 0))  # compile before timing
    goal_results = [
        compare_time_to_same_error(options.baseline, draw_strings(8), options.seed),
        check_convergence(draw_strings(12) + RARE_STRINGS, options.seed),
        check_sampling_rate(options.seed),
    ]
    return 0 if all(goal_results) else 1


if __name__ == "__main__":
    sys.exit(run_comparisons())
