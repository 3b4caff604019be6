"""Compare the certified bounds with a plain pruned depth-first search in C, on random strings.

    python benchmarks/peers/pruned_search.py --baseline PROGRAM [fast] [kt] [workers] [longest]

PROGRAM is `benchmarks/baselines/pruned_search.c`, compiled. It is run as `PROGRAM fast|kt BITS EPS
SECONDS`, and prints JSON with `lower`, `upper`, `reached` and its CPU `seconds`. Only the checks
`fast` and `kt` need it. Exits 1 if a goal is missed, or if two intervals for a value are disjoint.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from statistics import geometric_mean

from speedcheck.engine.priors import bound

MIN_SPEEDUP = 100
MIN_WIDTH_RATIO = 2
MIN_TWO_WORKER_SPEEDUP = 1.7
MIN_REACHED_LENGTH = 16
BASELINE_ROUNDING_ERROR = 1e-9
#: At this relative error, both searches run until their timeouts.
UNREACHABLE_EPS = 1e-9


def run_baseline(options, prior, x, eps, seconds):
    """Return the JSON record of the baseline for `prior` at `x`, with a timeout of `seconds`."""
    command = [options.baseline, prior, x, str(eps), str(seconds)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def require_overlap(result, baseline_result):
    """Exit unless the intervals of `result` and `baseline_result` overlap, but for rounding."""
    baseline_lower = baseline_result["lower"] * (1 - BASELINE_ROUNDING_ERROR)
    baseline_upper = baseline_result["upper"] * (1 + BASELINE_ROUNDING_ERROR)
    if result.lower > baseline_upper or result.upper < baseline_lower:
        sys.exit(f"{result} does not overlap {baseline_result}")


def draw_strings(options, lengths, count_per_length):
    """Return `count_per_length` random binary strings of each of `lengths`."""
    rng = random.Random(options.seed)
    return [f"{rng.getrandbits(n):0{n}b}" for n in lengths for _ in range(count_per_length)]


def compare_fast_time(options):
    """Compare the CPU time to bound S_Fast within 1%, on one thread.

    Prints a row for each string that `options` selects. Returns whether the geometric mean speedup
    is at least `MIN_SPEEDUP`. Exits if the intervals for a string are disjoint.
    """
    ratios = []
    for x in draw_strings(options, (8, 9, 10), options.strings):
        baseline_result = run_baseline(options, "fast", x, 0.01, options.timeout)
        start_time = time.process_time()
        result = bound(x, workers=1)
        seconds = time.process_time() - start_time
        require_overlap(result, baseline_result)
        ratios.append(baseline_result["seconds"] / seconds)
        times_text = f"{seconds:8.3f} s, baseline {baseline_result['seconds']:7.2f} s"
        timeout_note = (
            "" if baseline_result["reached"] else " or more: the baseline had not finished"
        )
        print(f"{x:10} {times_text} {ratios[-1]:7.0f}x{timeout_note}")
    print(f"geometric mean {geometric_mean(ratios):.0f}x")
    return geometric_mean(ratios) >= MIN_SPEEDUP


def compare_kt_width(options):
    """Compare the interval width for S_Kt after the same time, on one thread.

    Prints a row for each string that `options` selects. Returns whether every ratio is at least
    `MIN_WIDTH_RATIO`. Exits if the intervals for a string are disjoint.
    """
    ratios = []
    for x in draw_strings(options, (2, 4, 8), options.strings):
        baseline_result = run_baseline(options, "kt", x, UNREACHABLE_EPS, seconds=1)
        result = bound(x, "kt", eps=UNREACHABLE_EPS, seconds=baseline_result["seconds"], workers=1)
        require_overlap(result, baseline_result)
        width = float(result.interval.width)
        baseline_width = baseline_result["upper"] - baseline_result["lower"]
        ratios.append(baseline_width / width)
        print(f"{x:10} {width:.2e}, baseline {baseline_width:.2e} {ratios[-1]:7.1f}x narrower")
    return min(ratios) >= MIN_WIDTH_RATIO


def check_worker_speedup(options):
    """Measure the wall time to bound S_Fast within 1% on 14 bits, with one worker and with two.

    Prints a row for each string that `options` selects. Returns whether the geometric mean speedup
    is at least `MIN_TWO_WORKER_SPEEDUP`.
    """
    ratios = []
    for x in draw_strings(options, (14,), options.strings):
        serial_seconds = bound(x, workers=1).seconds
        parallel_seconds = bound(x, workers=2).seconds
        ratios.append(serial_seconds / parallel_seconds)
        print(f"{x} {serial_seconds:6.2f} s, {parallel_seconds:6.2f} s {ratios[-1]:6.2f}x")
    return geometric_mean(ratios) >= MIN_TWO_WORKER_SPEEDUP


def check_max_length(options):
    """Find the maximum length at which S_Fast reaches 1% in 60 s, on one thread.

    Prints a row for each length in `options.bits`. Returns whether the maximum is at least
    `MIN_REACHED_LENGTH`.
    """
    max_length = 0
    for x in draw_strings(options, options.bits, 1):
        start_time = time.process_time()
        result = bound(x, workers=1)
        seconds = time.process_time() - start_time
        print(f"{len(x)} bits {result.seconds:5.1f} s ({seconds:.1f} s of CPU)  {result}")
        if result.reached:
            max_length = max(max_length, len(x))
    return max_length >= MIN_REACHED_LENGTH


def run_comparisons():
    """Run the comparisons that the command line selects, and return the exit status."""
    goal_checks = {
        "fast": compare_fast_time,
        "kt": compare_kt_width,
        "workers": check_worker_speedup,
        "longest": check_max_length,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "check_names", nargs="*", metavar="|".join(goal_checks), default=list(goal_checks)
    )
    parser.add_argument("--baseline", metavar="PROGRAM")
    parser.add_argument("--strings", type=int, default=2, help="the count for each length")
    parser.add_argument("--timeout", type=float, default=600, help="of the baseline, in seconds")
    parser.add_argument("--bits", type=int, nargs="+", default=[16, 17])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not set(options.check_names) <= set(goal_checks):
        parser.error(f"the checks are {', '.join(goal_checks)}")
    if options.baseline is None and {"fast", "kt"} & set(options.check_names):
        parser.error("fast and kt need --baseline")
    for prior in "fast", "kt":
        bound("0", prior)  # compile before timing
    goal_results = []
    for name in options.check_names:
        print(goal_checks[name].__doc__.splitlines()[0])
        goal_results.append(goal_checks[name](options))
    return 0 if all(goal_results) else 1


if __name__ == "__main__":
    sys.exit(run_comparisons())
