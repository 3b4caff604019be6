"""The generating functions of BitTape's code, from which the kernel's bounds are computed.

Each bit of a program multiplies what it adds by z, which is 1/4 for S_Fast and 1/2 for S_Kt and M.
The weight of a set of texts is Σ z^length. docs/internals/branch-and-bound.md derives the formulas.
"""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.opcodes import INSTRUCTIONS, MIXED_INSTRUCTIONS
from speedcheck.engine.priors.branch_and_bound.bittape_kernel import (
    HOLE_LENGTH_TERMS,
    MAX_PATH_LENGTH,
    MAX_TABULATED_PRINTS,
    WEIGHTS,
)
from speedcheck.engine.priors.prior_codes import PRIOR_CODES
from speedcheck.model.machines.bittape import INSTRUCTION_BITS, MIXED_INSTRUCTION_BITS
from speedcheck.model.priors import PRIORS

type Weights = Mapping[str, float]
"""A weight for each instruction."""


@cache
def compute_weights(prior: str, is_mixed: bool = False) -> NDArray[np.void]:
    """Return an array of one `WEIGHTS` record for `prior`, on mixed-input BitTape if `is_mixed`.

    The symbols z, w and u are those of docs/internals/branch-and-bound.md.
    """
    instructions = MIXED_INSTRUCTIONS if is_mixed else INSTRUCTIONS
    codewords = MIXED_INSTRUCTION_BITS if is_mixed else INSTRUCTION_BITS
    lengths = {instruction: len(codewords[instruction]) for instruction in instructions}
    z = float(PRIORS[prior].weight(2, 1) / PRIORS[prior].weight(1, 1))
    w = {instruction: z**length for instruction, length in lengths.items()}
    u = sum(w[instruction] for instruction in instructions if instruction not in "].[")
    hole_weight = _compute_hole_weight(w, u + w["."])
    printless_hole_weight = _compute_hole_weight(w, u)
    first_print_weight = w["."] / (1 - u - w["["] - w["]"])

    records = np.zeros(1, WEIGHTS)
    record = records[0]
    record["prior_code"] = PRIOR_CODES[prior]
    record["opcode_count"] = len(instructions)
    record["bit_weight"] = z
    record["codeword_lengths"][: len(instructions)] = list(lengths.values())
    record["codeword_weights"][: len(instructions)] = list(w.values())
    record["hole_weight"] = hole_weight
    record["hole_print_fraction"] = 1 - printless_hole_weight / hole_weight
    record["first_print_weight"] = first_print_weight
    record["hole_length_distribution"] = _compute_length_distribution(w, lengths, hole_weight)

    def store_row(row: int, suffix_weights: Weights, weights_with_print: Weights) -> None:
        """Store in `row` of both suffix tables the total weight from each opcode onward."""
        for opcode in range(len(instructions)):
            choices = instructions[opcode:]
            record["suffix_weight_bound"][row, opcode] = sum(
                suffix_weights[choice] for choice in choices
            )
            record["suffix_weight_with_print"][row, opcode] = sum(
                weights_with_print[choice] for choice in choices
            )

    # Row 0 is for a hole. After `]` nothing is left of it, and after `[` two holes are.
    def split_hole(remainder_weight: float) -> dict[str, float]:
        """Return a hole's weight fraction by first instruction.

        Each hole that remains after that instruction has the weight `remainder_weight`.
        """
        hole_counts = {"]": 0, "[": 2}
        return {op: w[op] * remainder_weight ** hole_counts.get(op, 1) / hole_weight for op in w}

    text_fractions = split_hole(hole_weight)
    printless_fractions = split_hole(printless_hole_weight) | {".": 0.0}
    store_row(0, text_fractions, {op: text_fractions[op] - printless_fractions[op] for op in w})

    # Row r is for new code with r bits left to print, which must contain `]` or r times `.`.
    denominator = 1 - u - w["["]
    previous_weight = 1.0  # E(r − 1)
    for row in range(1, MAX_TABULATED_PRINTS + 1):
        weight = (w["."] * previous_weight + w["]"]) / denominator
        weight_with_print = (w["."] * previous_weight + w["]"] * first_print_weight) / denominator
        remainder_weights = {"]": 1.0, ".": previous_weight}
        remainder_weights_with_print = {"]": first_print_weight, ".": previous_weight}
        store_row(
            row,
            {op: w[op] * remainder_weights.get(op, weight) for op in w},
            {op: w[op] * remainder_weights_with_print.get(op, weight_with_print) for op in w},
        )
        previous_weight = weight
    return records


def _compute_hole_weight(w: Weights, plain_weight: float) -> float:
    """Return the lesser root of H = w(`]`) + `plain_weight`·H + w(`[`)·H²."""
    discriminant = (1 - plain_weight) ** 2 - 4 * w["["] * w["]"]
    return 2 * w["]"] / (1 - plain_weight + math.sqrt(discriminant))


def _compute_length_distribution(
    w: Weights, lengths: Mapping[str, int], hole_weight: float
) -> NDArray[np.float64]:
    """Return the array whose [n, k] is the weight fraction of n holes with k extra bits.

    `w` and `lengths` give each instruction's codeword weight and length, and `hole_weight` is H.
    """
    plain_instructions = [instruction for instruction in w if instruction not in "]["]
    length_fractions = np.zeros(HOLE_LENGTH_TERMS)
    length_fractions[0] = w["]"] / hole_weight
    for extra_bits in range(1, HOLE_LENGTH_TERMS):
        length_fractions[extra_bits] = sum(
            w[instruction] * length_fractions[extra_bits - lengths[instruction]]
            for instruction in plain_instructions
            if extra_bits >= lengths[instruction]
        )
        nested_bits = extra_bits - lengths["["] - lengths["]"]  # shared by the two holes after `[`
        if nested_bits >= 0:
            first_hole_weights = w["["] * hole_weight * length_fractions[: nested_bits + 1]
            length_fractions[extra_bits] += first_hole_weights @ length_fractions[nested_bits::-1]
    distribution = np.eye(MAX_PATH_LENGTH + 1, HOLE_LENGTH_TERMS)
    for hole_count in range(1, len(distribution)):
        convolution = np.convolve(distribution[hole_count - 1], length_fractions)
        distribution[hole_count] = convolution[:HOLE_LENGTH_TERMS]
    return distribution
