"""Hints that apply to several kinds of subject, and those for environments and machines."""

import math
import re
from typing import Any

from speedcheck.testing.adapters.environments import REWARD_RANGE, EnvironmentAdapter
from speedcheck.testing.adapters.machines import MachineAdapter
from speedcheck.testing.number_parsing import ParseError
from speedcheck.testing.outcomes import Violation

SHARED_STATE_HINT = (
    "state is shared between histories, as by a cache with too coarse a key or a running count"
)
_MAX_ROUNDING_DIFFERENCE = 1e-5


def diagnose_violation(violation: Violation) -> str:
    """Return a hint for `violation` that applies to any kind of subject, or an empty string."""
    error = violation.error
    if isinstance(error, ParseError):
        return _diagnose_return_value(error.value)
    if isinstance(error, RecursionError):
        return "it recurses without end, or far more deeply than its input is long"
    if error is not None:
        if re.search(r"(same|main) thread", str(error)):
            return "the timeout calls it on another thread: pass seconds=None to use this one"
        return ""
    left = violation.comparison.left.value
    right = violation.comparison.right.value
    if isinstance(left, str) or isinstance(right, str) or not (left or right):
        return ""
    relative_difference = float(abs(left - right) / max(abs(left), abs(right)))
    if not relative_difference <= _MAX_ROUNDING_DIFFERENCE:
        return ""
    return (
        f"the sides differ by only {relative_difference:.1g} of their size. If that is rounding,"
        " as in float32, where 0.1, 0.2, 0.3 and 0.4 sum to more than 1, set a larger `tolerance`"
    )


def diagnose_environment(subject: EnvironmentAdapter, law_name: str, violation: Violation) -> str:
    """Return a hint for the environment's `violation` of `law_name`, or an empty string."""
    comparison = violation.comparison
    if isinstance(violation.error, ParseError) and violation.error.expected == REWARD_RANGE:
        return "rescale all rewards alike, including the 0 after an episode ends"
    if violation.error is not None:
        return ""
    match law_name:
        case "range" if comparison.left.value < 0 and subject.fetch_mass(()) <= 0:
            return "is it a log-probability?"
        case "semimeasure" if comparison.history and math.isclose(comparison.right.value, 1):
            return (
                "mass() must return the probability of the whole history, not of its last percept"
            )
        case "chronological":
            return "a percept may depend only on the actions up to its own cycle"
        case "order":
            return f"it is random, or {SHARED_STATE_HINT}"
    return ""


def diagnose_machine(subject: MachineAdapter, law_name: str, violation: Violation) -> str:
    """Return a hint for the machine's `violation` of `law_name`, or an empty string.

    `subject` is unused, but part of the signature that all kinds share.
    """
    if law_name == "branching":
        return "step mutates its state, or keeps data outside it: return new states"
    if law_name == "steps" or violation.error is not None:
        return ""
    return "it keeps data outside its state, or is random: step must depend on the state alone"


def _diagnose_return_value(value: Any) -> str:
    """Return a hint for the invalid return value `value`, or an empty string."""
    if value is None:
        return "it returned None: is a `return` missing?"
    if callable(value) or hasattr(value, "predict"):
        return "this is a factory that needs arguments: wrap it in a lambda"
    if re.search(r"\bnan\b", str(value), re.IGNORECASE):
        return "a NaN usually comes from 0/0 or inf − inf, as after an underflow"
    if isinstance(value, float) and value == -math.inf:
        return "−inf looks like a log-probability: set returns='log'"
    return ""
