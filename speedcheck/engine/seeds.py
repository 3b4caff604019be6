"""The `seed` argument of the engine's random algorithms."""

lazy import numpy as np

from speedcheck.model.validation import validate_integer

DRAWN_SEED_LIMIT = 2**53  # A JSON reader that uses floats reads any lower integer exactly.

type Seed = int | np.random.Generator
"""A nonnegative integer, or a numpy `Generator`, which is advanced."""


def resolve_seed(seed: Seed) -> int:
    """Return an integer drawn from `seed` if it is a `Generator`, or else the validated `seed`."""
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(DRAWN_SEED_LIMIT))
    return validate_integer("seed", seed)
