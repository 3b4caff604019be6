"""Context-tree updates per CPU second, beside three peers, on the same bits in one process.

    python benchmarks/peers/ctw_updates.py [--mc-aixi LIBRARY] [--infotheory]

pyaixi is always measured. LIBRARY is src/predict.cpp and src/util.cpp of moridinamael/mc-aixi,
built against libstdc++ as a shared library with -O3 -fno-semantic-interposition. `--infotheory`
needs the package infotheory-rs. The exit status is 1 if a ratio is below its target.
"""

import argparse
import ctypes
import random
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from pyaixi.prediction.ctw_context_tree import CTWContextTree
lazy import infotheory_rs

from speedcheck.engine.ctw import ContextTree

DEPTHS = (8, 16, 32, 96)
PYAIXI_BIT_COUNT = 2000
PATTERN = (1, 1, 1, 0, 0, 0, 0)
FLIP_PROBABILITY = 0.02


class Comparison(NamedTuple):
    """A peer, the two functions that take a depth and bits and return seconds, and the target."""

    name: str
    time_peer: Callable
    time_speedcheck: Callable
    target_ratio: float
    max_bit_count: int | None = None


def generate_sequences(bit_count):
    """Yield the name and the `bit_count` bits of each test sequence.

    Random bits give the widest trees, and a noisy pattern gives the longest paths.
    """
    rng = random.Random(0)
    yield "random", [rng.getrandbits(1) for _ in range(bit_count)]
    pattern_bits = islice(cycle(PATTERN), bit_count)
    yield "patterned", [1 - bit if rng.random() < FLIP_PROBABILITY else bit for bit in pattern_bits]


def time_call(function, *arguments):
    """Return the CPU seconds of `function(*arguments)`."""
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def make_per_bit_timer(tree_class, convert_bit=int):
    """Return a function of a depth and bits that times one `tree_class.update` call for each bit.

    `convert_bit` converts a bit to the type that `update` takes.
    """

    def update_bit_by_bit(tree, bits):
        for bit in bits:
            tree.update(bit)

    return lambda depth, bits: time_call(
        update_bit_by_bit, tree_class(depth), list(map(convert_bit, bits))
    )


def time_bulk_update(depth, bits):
    """Return the CPU seconds of `ContextTree.extend` on the list `bits`."""
    return time_call(ContextTree(depth).extend, bits)


def time_pyaixi_bulk_update(depth, bits):
    """Return the CPU seconds of pyaixi's `update` on the list `bits`."""
    return time_call(CTWContextTree(depth).update, bits)


def make_mc_aixi_timer(library_path):
    """Return a timer of `ContextTree::update(const std::vector<bool>&)` in `library_path`."""
    library = ctypes.CDLL(library_path)

    def time_update(depth, bits):
        """Return the CPU seconds to update a new tree of this `depth` with `bits`."""
        words = np.packbits(bits + [0] * 64, bitorder="little")
        start_address = words.ctypes.data
        end_address = start_address + 8 * (len(bits) // 64)
        # libstdc++ stores a word pointer and a bit offset for each end, then the end of storage.
        vector = (ctypes.c_uint64 * 5)(
            start_address, 0, end_address, len(bits) % 64, end_address + 8
        )
        tree = (ctypes.c_uint64 * 64)()  # more memory than a ContextTree needs
        # The mangled names are those of the constructor, `update` and the destructor.
        library._ZN11ContextTreeC1Ei(tree, depth)
        seconds = time_call(library._ZN11ContextTree6updateERKSt6vectorIbSaIbEE, tree, vector)
        library._ZN11ContextTreeD1Ev(tree)
        return seconds

    return time_update


def list_comparisons(options):
    """Return the comparisons that the command-line `options` select."""
    time_single_updates = make_per_bit_timer(ContextTree)
    time_pyaixi = make_per_bit_timer(CTWContextTree)
    comparisons = [
        Comparison("pyaixi, single", time_pyaixi, time_single_updates, 2, PYAIXI_BIT_COUNT),
        Comparison("pyaixi, bulk", time_pyaixi_bulk_update, time_bulk_update, 2, PYAIXI_BIT_COUNT),
    ]
    if options.mc_aixi:
        time_mc_aixi = make_mc_aixi_timer(options.mc_aixi)
        comparisons.append(Comparison("mc-aixi, bulk", time_mc_aixi, time_bulk_update, 2))
    if options.infotheory:
        time_infotheory = make_per_bit_timer(infotheory_rs.CtwPredictor, bool)
        comparisons.append(
            Comparison("infotheory, single", time_infotheory, time_single_updates, 1)
        )
    return comparisons


def run_comparisons():
    """Print a row for each comparison, sequence and depth, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bits", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--mc-aixi", metavar="LIBRARY")
    parser.add_argument("--infotheory", action="store_true")
    options = parser.parse_args()
    ContextTree(1).extend("01")  # Compile before timing.

    has_missed_target = False
    print(f"{'peer':19} {'sequence':10} {'depth':>5} {'speedcheck':>11} {'peer':>10} {'ratio':>6}")
    for comparison in list_comparisons(options):
        for name, all_bits in generate_sequences(options.bits):
            bits = all_bits[: comparison.max_bit_count]
            for depth in DEPTHS:
                samples = [
                    (comparison.time_speedcheck(depth, bits), comparison.time_peer(depth, bits))
                    for _ in range(options.repeats)
                ]
                rate, peer_rate = len(bits) / np.min(samples, axis=0)
                has_missed_target |= rate < comparison.target_ratio * peer_rate
                print(
                    f"{comparison.name:19} {name:10} {depth:5} {rate:11,.0f} {peer_rate:10,.0f}"
                    f" {rate / peer_rate:6.1f}"
                )
    return 1 if has_missed_target else 0


if __name__ == "__main__":
    sys.exit(run_comparisons())
