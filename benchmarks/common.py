"""The input generator and the settings that the benchmarks share."""

from random import Random
from time import process_time


def generate_random_bits(bit_count):
    """Return the first `bit_count` bits of one fixed random sequence."""
    return "".join(Random(0).choices("01", k=bit_count))


def set_unit(unit):
    """Return a decorator that sets the `unit` of a `track_` benchmark."""

    def decorate_benchmark(benchmark):
        benchmark.unit = unit
        return benchmark

    return decorate_benchmark


class TimedBenchmark:
    """The sampling settings of every `time_` benchmark."""

    timer = process_time  # Other processes disturb it far less than they disturb wall time.
    number = 1
    rounds = 1
    warmup_time = 0
    repeat = (3, 10, 0.3)  # the minimum and maximum sample counts, and the time limit in seconds
