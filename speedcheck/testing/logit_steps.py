"""Recovering the size and the rounding step of logits from the distributions that they give.

A softmax hides the size and the dtype of its logits, but the logarithms of two probabilities still
differ by a multiple of the logits' rounding step.
"""

import math
from statistics import median
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

_MAX_STEP = 2.0
# The step of one distribution is detected only from this many symbols and distinct values.
_MIN_ALPHABET_SIZE = 64
_MIN_DISTINCT_COUNT = 24
_MIN_DISTINCT_TOP_COUNT = 6
_MAX_TOP_COUNT = 64
_MIN_TOP_STEP = 2**-10
# The error that a float32 softmax adds to a difference of log-probabilities.
_SOFTMAX_LOG_ERROR = 2e-5
_MAX_SAMPLE_SIZE = 1024
_FLOAT32_EPSILON = 2.0**-23
# Only the first distributions are pooled: on long strings, counts also have many significant bits.
_POOLED_DISTRIBUTION_COUNT = 31
_POOLED_SYMBOL_COUNT = 4
_GAP_KEY_DECIMALS = 4
_MIN_POOLED_GAP_COUNT = 8
# Gaps that are smaller multiples of their step are exact numbers, such as halves of counts.
_MIN_STEPS_PER_GAP = 16


class PooledStepEstimator:
    """Estimates the step of the logits from a few symbols of each of the first distributions.

    Attributes:
        step: The upper quartile of the steps of the gaps, or 0 if the logits are not quantized.
    """

    def __init__(self) -> None:
        self.step = 0.0
        self._distribution_count = 0
        self._steps_by_gap: dict[float, float] = {}

    def observe_distribution(self, probabilities: NDArray[Any]) -> None:
        """Update `step` from the gaps between the first log-probabilities of `probabilities`.

        `probabilities` has at least float32 precision. Distributions after the first
        `_POOLED_DISTRIBUTION_COUNT` are ignored.
        """
        self._distribution_count += 1
        if self._distribution_count > _POOLED_DISTRIBUTION_COUNT:
            return
        log_probabilities = [
            math.log(value) for value in probabilities[:_POOLED_SYMBOL_COUNT] if value > 0
        ]
        for log_probability in log_probabilities[1:]:
            gap = abs(log_probability - log_probabilities[0])
            max_residual = _FLOAT32_EPSILON * (2 + abs(log_probability) + abs(log_probabilities[0]))
            # A gap that is not quantized fits the smallest step once in 16 times.
            step = _find_common_step(np.array([gap]), max_residual, 32 * max_residual)
            self._steps_by_gap[round(gap, _GAP_KEY_DECIMALS)] = step
        steps_per_gap = [gap / step for gap, step in self._steps_by_gap.items() if step]
        steps = sorted(self._steps_by_gap.values())
        quartile_index = len(steps) * 3 // 4
        is_quantized = len(steps_per_gap) >= max(quartile_index, _MIN_POOLED_GAP_COUNT)
        is_rounded = is_quantized and median(steps_per_gap) >= _MIN_STEPS_PER_GAP
        self.step = steps[quartile_index] if is_rounded else 0.0


def estimate_top_logit(probabilities: NDArray[Any]) -> float:
    """Return the largest logit of the softmax `probabilities`, assuming a median logit of 0.

    Return 0 if no sampled probability is positive.
    """
    sample = probabilities[:: len(probabilities) // _MAX_SAMPLE_SIZE + 1].astype(float)
    log_probabilities = np.sort(np.log(sample[sample > 0]))
    if not len(log_probabilities):
        return 0.0
    lower_middle = (len(log_probabilities) - 1) // 2
    upper_middle = len(log_probabilities) // 2
    median_log = (log_probabilities[lower_middle] + log_probabilities[upper_middle]) / 2
    return math.log(probabilities.max()) - float(median_log)


def find_top_logit_step(probabilities: NDArray[Any], epsilon: float) -> float:
    """Return the rounding step of the largest logits of the softmax `probabilities`.

    Return 0 if none is detected. `epsilon` is the machine epsilon of the format in which the
    distribution was returned.
    """
    if len(probabilities) < _MIN_ALPHABET_SIZE:
        return 0.0
    top_count = min(len(probabilities) // 4, _MAX_TOP_COUNT)
    top_probabilities = np.unique(np.partition(probabilities, -top_count)[-top_count:])
    distinct_count = len(np.unique(probabilities[:: len(probabilities) // _MAX_SAMPLE_SIZE + 1]))
    has_enough_values = (
        len(top_probabilities) >= _MIN_DISTINCT_TOP_COUNT and distinct_count >= _MIN_DISTINCT_COUNT
    )
    if not has_enough_values or top_probabilities[0] <= 0:
        return 0.0
    top_logs = np.log(top_probabilities)
    max_residual = _SOFTMAX_LOG_ERROR + epsilon * (1 + abs(top_logs[0] + top_logs[-1])) / 2
    # A step that is not several times the residual would fit any gaps.
    return _find_common_step(
        top_logs[-1] - top_logs, max_residual, max(4 * max_residual, _MIN_TOP_STEP)
    )


def _find_common_step(gaps: NDArray[Any], max_residual: float, min_step: float) -> float:
    """Return the largest power of 2 that divides all `gaps` within `max_residual`, or 0 if none.

    Only steps above `min_step` and up to `_MAX_STEP` are tried.
    """
    step = _MAX_STEP
    while step > min_step:
        if np.abs(gaps - step * np.round(gaps / step)).max() <= max_residual:
            return step
        step /= 2
    return 0.0
