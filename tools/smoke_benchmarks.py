"""Run every benchmark once at its smallest size, on the working tree. Exit 1 if one fails."""

import sys
import traceback
from math import inf, prod
from pathlib import Path
from time import process_time

from asv_runner.benchmarks._base import Benchmark
from asv_runner.discovery import disc_benchmarks

BENCHMARK_DIRECTORY = Path(__file__).parents[1] / "benchmarks"


def run_smallest_sizes(benchmark: Benchmark) -> None:
    """Run `benchmark` for each combination of parameters in which the last has its first value.

    Raises `RuntimeError` if its setup skips it, and `ValueError` if it tracks a value that is not a
    finite, nonnegative number.
    """
    size_count = len(benchmark.params[-1]) if benchmark.params else 1
    combination_count = prod(map(len, benchmark.params))
    for index in range(0, combination_count, size_count):
        benchmark.set_param_idx(index)
        benchmark.do_setup_cache()
        if benchmark.do_setup():
            raise RuntimeError("the benchmark's setup skipped it")
        value = benchmark.func(*benchmark._current_params)
        is_trackable = type(value) in (int, float) and 0 <= value < inf
        if benchmark.type == "track" and not is_trackable:
            raise ValueError(f"asv cannot track {value!r}")


def run_smoke_test(benchmark_directory: Path = BENCHMARK_DIRECTORY) -> int:
    """Run the benchmarks in `benchmark_directory`, and print their times and failures.

    Returns the exit status: 1 if a benchmark fails or there is none, and otherwise 0.
    """
    sys.path.insert(0, str(benchmark_directory.parent))
    benchmarks = list(disc_benchmarks(str(benchmark_directory)))
    failed_names = []
    for benchmark in benchmarks:
        start_time = process_time()
        try:
            run_smallest_sizes(benchmark)
            print(f"{process_time() - start_time:5.1f} s  {benchmark.name}", flush=True)
        except Exception:
            traceback.print_exc()
            failed_names.append(benchmark.name)
    print(f"{len(benchmarks)} benchmarks. Broken: {', '.join(failed_names) or 'none'}.")
    return 1 if failed_names or not benchmarks else 0


if __name__ == "__main__":
    sys.exit(run_smoke_test(*map(Path, sys.argv[1:])))
