"""A Monte Carlo pass on BitTape: the kernel's arguments, and outward rounding of its sums."""

from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.priors.monte_carlo import bittape_kernel
from speedcheck.engine.priors.monte_carlo.base import Pass, Tally
from speedcheck.engine.priors.monte_carlo.confidence_sequence import Sums
from speedcheck.engine.priors.prior_codes import FAST, PRIOR_CODES
from speedcheck.model.exact import Q, two_to

PASS_WORK = 1 << 22  # the number of steps that a pass should take
MAX_RUN_STEPS = 1 << 25
ROUNDINGS_PER_SCORE = 4  # an upper bound
DOUBLE_EPSILON = two_to(-52)


def explore_pass(task: Pass) -> Tally:
    """Run the pass `task` in the kernel, and return its scores, rounded outward."""
    target = np.frombuffer(task.x.encode(), np.uint8) & np.uint8(1)
    prior_code = PRIOR_CODES[task.prior]
    root_weight = float(task.resolution)
    if prior_code == FAST:  # A computation adds 2 · 4^−|p| / 2^⌈log t⌉.
        root_weight *= 2
    sums = np.zeros((2, len(target) + 1, len(fields(Sums))))  # by outcome and forced bits
    sample_count, work = bittape_kernel.explore_tree(
        np.zeros(1, bittape_kernel.CODE)[0],
        target,
        prior_code,
        root_weight,
        task.get_step_limit(MAX_RUN_STEPS),
        task.create_rng(),
        sums,
    )
    # No sum has more than `work` terms, and no term is negative.
    relative_error = (work + ROUNDINGS_PER_SCORE) * DOUBLE_EPSILON
    low_factor = 1 - relative_error
    high_factor = 1 + relative_error
    completed_sums = sums[bittape_kernel.COMPLETED]
    lower_sums = _convert_sums(completed_sums, low_factor, high_factor)
    upper_sums = _convert_sums(completed_sums, high_factor, high_factor)
    upper_sums += _convert_sums(sums[bittape_kernel.CUT], high_factor, high_factor)
    return Tally(task.resolution, lower_sums, upper_sums, sample_count, work)


def _convert_sums(rows: NDArray[np.float64], factor: Q, squares_factor: Q) -> Sums:
    """Return the exact total of `rows`, where row k has k forced bits.

    Its scores are multiplied by 2^−k · `factor`, and its squares by 4^−k · `squares_factor`.
    """
    total_sums = Sums()
    for forced_bits in np.flatnonzero(rows.any(axis=1)).tolist():
        exact_sum, sample_sum, square_sum = map(Q, rows[forced_bits].tolist())
        score_unit = factor * two_to(-forced_bits)
        square_unit = squares_factor * two_to(-2 * forced_bits)
        total_sums += Sums(
            exact_sum * score_unit, sample_sum * score_unit, square_sum * square_unit
        )
    return total_sums
