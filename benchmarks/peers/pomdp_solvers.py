"""Compare the planner with pomdp-solve and SARSOP, in CPU seconds on one thread.

    python benchmarks/peers/pomdp_solvers.py --pomdp-solve PATH --sarsop PATH FILE.POMDP ...

Each PATH is a built executable, and either can be left out. A peer's time is that of its process,
less that of a run that only starts up and reads the file. speedcheck's is that of `solve_pomdp`,
without reading, imports and compilation. Both sides stop after `--seconds` of CPU time.

Exits 1 unless the results agree and speedcheck meets these goals. Against pomdp-solve: at least its
horizon, at least twice its speed as a geometric mean, and no slower where it takes over 0.1 s.
Against SARSOP: the default eps wherever it reaches that.
"""

import argparse
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from math import inf, sumprod
from pathlib import Path
from statistics import geometric_mean
from unittest.mock import patch

from speedcheck.engine.planning import DEFAULT_EPS, budget, solve_pomdp
from speedcheck.formats.pomdp import load_pomdp

MIN_MEAN_RATIO = 2
MIN_SIGNIFICANT_SECONDS = 0.1
#: The floor of a time from which the startup time has been subtracted.
MIN_PEER_SECONDS = 1e-4
#: The peers do not rescale rows that sum to 0.999999, and SARSOP prints six digits.
RELATIVE_TOLERANCE = 2e-5


def run_peer(arguments, seconds, directory):
    """Run the command `arguments` in `directory`, for at most `seconds` of CPU time.

    Returns its standard output and the CPU seconds that it used.
    """

    def limit_cpu_time():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    usage_before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = ["stdbuf", "-oL", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, preexec_fn=limit_cpu_time
    )
    usage_after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (
        result.stdout,
        usage_after.ru_utime + usage_after.ru_stime - usage_before.ru_utime - usage_before.ru_stime,
    )


def run_speedcheck(pomdp, horizon, seconds):
    """Return the solution of `pomdp` to `horizon`, with a limit of `seconds` in CPU time."""
    with patch.object(budget, "perf_counter", time.process_time):
        return solve_pomdp(pomdp, horizon, seconds=seconds)


def read_start_value(alpha_path, pomdp):
    """Return the best value at the start of `pomdp` among the vectors in the file `alpha_path`.

    It is negated if the payoffs are costs.
    """
    start_belief = [float(dict(pomdp.start).get(state, 0)) for state in range(pomdp.states)]
    # Each vector follows a line with its action.
    vector_lines = [line for line in alpha_path.read_text().splitlines() if line.strip()][1::2]
    value = max(sumprod(map(float, line.split()), start_belief) for line in vector_lines)
    return -value if pomdp.costs else value


def has_overlap_with_solution(lower, upper, solution):
    """Return whether the interval from `lower` to `upper` overlaps the bounds of `solution`.

    The interval is first widened by `RELATIVE_TOLERANCE` × max(|`lower`|, 1) at each end.
    """
    tolerance = RELATIVE_TOLERANCE * max(abs(lower), 1)
    return lower - tolerance <= solution.upper and solution.lower <= upper + tolerance


def compare_with_pomdp_solve(options, path, directory):
    """Print a row for the POMDP file `path` at each of `options.horizons`.

    The rows end at the first horizon that neither solver finishes. The peer writes its files in
    `directory`. Returns whether every row meets the goals, and the speed ratio of each horizon that
    the peer finished.
    """
    pomdp = load_pomdp(path)
    command = [options.pomdp_solve.resolve(), "-pomdp", path.resolve(), "-o", "peer", "-horizon"]
    _, startup_seconds = run_peer([*command, 1], options.seconds, directory)
    is_passing = True
    ratios = []
    for horizon in options.horizons:
        alpha_path = directory / "peer.alpha"
        alpha_path.unlink(missing_ok=True)
        output, peer_seconds = run_peer([*command, horizon], options.seconds, directory)
        peer_seconds = max(peer_seconds - startup_seconds, MIN_PEER_SECONDS)
        epochs = re.findall(r"Epoch: (\d+)\.\.\.\d+ vectors", output)
        peer_horizon = max(map(int, epochs), default=0)
        solution = run_speedcheck(pomdp, horizon, options.seconds)
        is_row_passing = solution.plan.horizon >= peer_horizon
        ratio = peer_seconds / solution.seconds
        if alpha_path.exists():
            value = read_start_value(alpha_path, pomdp)
            is_row_passing &= has_overlap_with_solution(value, value, solution)
        if peer_horizon == horizon:
            is_row_passing &= ratio >= 1 or peer_seconds <= MIN_SIGNIFICANT_SECONDS
            ratios.append(ratio)
        print(
            f"{path.name:24} horizon {horizon:4}: speedcheck {solution.plan.horizon:4} in "
            f"{solution.seconds:7.4f} s, pomdp-solve {peer_horizon:4} in {peer_seconds:7.4f} s, "
            f"ratio {ratio:7.1f}{'' if is_row_passing else '  FAILED'}",
            flush=True,
        )
        is_passing &= is_row_passing
        if not alpha_path.exists() and not solution.reached:
            break
    return is_passing, ratios


def compare_with_sarsop(options, path, directory):
    """Print both solvers' bounds for the POMDP file `path`, and return whether the goals are met.

    The peer writes its files in `directory`. An undiscounted problem is skipped, and passes.
    """
    pomdp = load_pomdp(path)
    if pomdp.discount == 1:
        return True
    shutil.copyfile(path, directory / "problem.pomdp")  # SARSOP needs this extension.
    command = [options.sarsop.resolve(), "problem.pomdp", "--precision"]
    _, startup_seconds = run_peer([*command, 1e300], options.seconds, directory)
    output, peer_seconds = run_peer([*command, DEFAULT_EPS], options.seconds, directory)
    # The columns of a progress row that are captured are the lower bound, upper bound and gap.
    rows = re.findall(
        r"^ *[\d.]+ +\d+ +\d+ +(\S+) +(\S+) +(\S+) +\d+ +\d+ *$", output, re.MULTILINE
    )
    lower, upper, peer_gap = map(float, rows[-1])
    if pomdp.costs:
        lower, upper = -upper, -lower
    solution = run_speedcheck(pomdp, inf, options.seconds)
    is_passing = has_overlap_with_solution(lower, upper, solution)
    is_passing &= solution.reached or peer_gap > DEFAULT_EPS
    print(
        f"{path.name:24} infinite: speedcheck [{solution.lower:.6g}, {solution.upper:.6g}], gap "
        f"{solution.upper - solution.lower:.3g} in {solution.seconds:.4f} s, SARSOP [{lower:.6g}, "
        f"{upper:.6g}], gap {peer_gap:.3g} in {max(peer_seconds - startup_seconds, 0):.4f} s"
        f"{'' if is_passing else '  FAILED'}",
        flush=True,
    )
    return is_passing


def run_comparisons():
    """Run the comparisons that the command line selects, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pomdp-solve", type=Path, help="the built pomdp-solve")
    parser.add_argument("--sarsop", type=Path, help="the built pomdpsol")
    parser.add_argument("--horizons", type=int, nargs="+", default=[20, 50, 100])
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE.POMDP")
    options = parser.parse_args()
    if not options.pomdp_solve and not options.sarsop:
        parser.error("pass --pomdp-solve, --sarsop or both")

    is_passing = True
    ratios = []
    with tempfile.TemporaryDirectory() as directory:
        for path in options.files:
            if options.pomdp_solve:
                is_file_passing, file_ratios = compare_with_pomdp_solve(
                    options, path, Path(directory)
                )
                is_passing &= is_file_passing
                ratios += file_ratios
            if options.sarsop:
                is_passing &= compare_with_sarsop(options, path, Path(directory))
    if ratios:
        mean_ratio = geometric_mean(ratios)
        print(f"geometric mean of the {len(ratios)} ratios that both finish: {mean_ratio:.1f}")
        is_passing &= mean_ratio >= MIN_MEAN_RATIO
    return 0 if is_passing else 1


if __name__ == "__main__":
    sys.exit(run_comparisons())
