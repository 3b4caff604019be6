"""The pruning rules and weight tables of the branch-and-bound kernel, on chosen programs."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from speedcheck.engine.opcodes import INSTRUCTIONS
from speedcheck.engine.priors.branch_and_bound import bittape_kernel
from speedcheck.engine.priors.branch_and_bound.base import Targets, Task
from speedcheck.engine.priors.branch_and_bound.bittape import BitTapeSearch
from speedcheck.engine.priors.branch_and_bound.weight_tables import compute_weights
from speedcheck.model import PRIORS
from tests.engine.priors.helpers import (
    create_root,
    trace_kernel,
)

MAX_TEXT_LENGTH = 600  # Longer texts weigh less than the tolerance of the tests.


@pytest.mark.parametrize("text", ["+[]", "+[++]", "+[>+]", ">,]", "+[>,>+]", ">+[<+>]"])
def test_cycle_without_output_is_dropped_and_not_cut(text):
    assert trace_kernel(text, [], [0])[1:] == (0, 0)


def test_a_return_to_discarded_cells_is_cut_and_not_dropped():
    text = "+" + ">" * 63 + "<" * 63 + "."
    assert trace_kernel(text, [], [1])[1] == 0
    assert trace_kernel(text, [], [1])[2] > 0


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("x", ["0", "1", "11"])
@pytest.mark.parametrize(
    "opcodes", [">+", "[+", "[[[+", "[+]", "[[+]", "[[[+]>+", "[>[+<+]", ",>["]
)
def test_choice_bound_covers_the_mass_of_its_subtree(prior, x, opcodes):
    """The runs have printed nothing, so the first `.` may come from a hole or from new code."""
    weights = compute_weights(prior)[0]
    query, code, run = create_root(list(map(int, x)))
    path = bytes(map(INSTRUCTIONS.index, opcodes))
    for opcode in np.frombuffer(path, np.uint8):
        bittape_kernel.assign_opcode(weights, code, run, opcode)
        bittape_kernel.advance_run(weights, query, code, run)
    assert run["choice_count"] == len(INSTRUCTIONS)

    ancestor_path = path.rstrip(bytes([bittape_kernel.OPEN]))
    stop_path = ancestor_path[:-1] + bytes([ancestor_path[-1] + 1])
    search = BitTapeSearch(PRIORS[prior], Targets(x))
    extra_levels = 34 if prior == "fast" else 16
    level = -np.log2(run["weight"]) + extra_levels
    choices = range(len(INSTRUCTIONS))
    tasks = [Task(path + bytes([choice]), stop_path, level) for choice in choices]
    masses = [search.explore_slice(task).sums[0, 1] for task in tasks]
    bounds = [
        bittape_kernel.compute_choice_bound(weights, query, run, np.uint8(choice))
        for choice in choices
    ]
    assert masses[0] > 0
    for mass, choice_bound in zip(masses, bounds, strict=True):
        assert mass <= choice_bound * (1 + 1e-12)
    assert masses[0] <= bittape_kernel.compute_run_bound(weights, query, run)
    if run["program_counter"] != run["frontier"]:
        # The search reaches few of the hole texts that contain a `.`, so sum those directly.
        print_fraction = 1 - (1 - weights["hole_print_fraction"]) ** run["hole_count"]
        time_factor = bittape_kernel.compute_time_factor(weights, query, run["time"] + len(x))
        assert print_fraction * run["weight"] * time_factor <= bounds[0] * (1 + 1e-12)


@pytest.mark.parametrize("prior", ["fast", "kt"])
@pytest.mark.parametrize("print_count", [1, 2, bittape_kernel.MAX_TABULATED_PRINTS])
def test_suffix_weights_equal_sums_over_program_texts(prior, print_count):
    """The engine solves an equation for these weights; the test sums the series."""
    weights = compute_weights(prior)[0]
    codeword_weights = weights["codeword_weights"][: len(INSTRUCTIONS)]
    weight_by_op = dict(zip(INSTRUCTIONS, codeword_weights, strict=True))

    def sum_text_weights(first_ops, min_print_count):
        """Return the weight of the minimal texts that have a `]` or `print_count` prints.

        Each text starts with one of `first_ops`, and has at least `min_print_count` prints.
        """
        total_weight = 0
        incomplete_texts = {(0, False): 1}  # weight by (number of prints, whether it has a `]`)
        for ops in [first_ops] + [INSTRUCTIONS] * MAX_TEXT_LENGTH:
            longer_texts = Counter()
            for (text_summary, weight), op in product(incomplete_texts.items(), ops):
                text_print_count, has_close = text_summary
                if op == ".":
                    text_print_count += 1
                elif op == "]":
                    has_close = True
                if (
                    text_print_count >= print_count or has_close
                ) and text_print_count >= min_print_count:
                    total_weight += weight * weight_by_op[op]
                else:
                    longer_texts[text_print_count, has_close] += weight * weight_by_op[op]
            incomplete_texts = longer_texts
        return total_weight

    for index in range(len(INSTRUCTIONS)):
        for field, min_print_count in ("suffix_weight_bound", 0), ("suffix_weight_with_print", 1):
            expected = sum_text_weights(INSTRUCTIONS[index:], min_print_count)
            assert weights[field][print_count, index] == pytest.approx(expected, rel=1e-12, abs=0)
    expected = weights["suffix_weight_with_print"][1, 0]
    assert weights["first_print_weight"] == pytest.approx(expected, rel=1e-12, abs=0)
