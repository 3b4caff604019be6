"""The certified bounds of vector pruning, with and without the compiled kernels."""

from math import inf

import numpy as np
import pytest

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.pruned_backup import bound_envelope_difference, prune_alpha_vectors


def create_budget(excludes_kernels):
    """Return an unlimited budget, which prunes without numba if `excludes_kernels`."""
    budget = Budget(None, inf)
    budget.excludes_kernels = excludes_kernels
    return budget


@pytest.mark.parametrize(("tolerance", "max_vector_count"), [(0.1, 8), (0.01, 30), (1e-9, 100)])
@pytest.mark.parametrize("excludes_kernels", [False, True])
def test_pruning_loss_bounds_observed_loss_and_is_within_tolerance(
    tolerance, max_vector_count, excludes_kernels
):
    rng = np.random.default_rng(max_vector_count)
    vectors = rng.dirichlet(np.ones(3), 700) ** 0.5 * rng.uniform(0.5, 1, (700, 1))
    beliefs = rng.dirichlet(np.ones(3), 20_000)
    budget = create_budget(excludes_kernels)
    indices, loss = prune_alpha_vectors(vectors, tolerance, max_vector_count, budget)
    values = beliefs @ vectors.T
    observed_loss = (values.max(axis=1) - values[:, indices].max(axis=1)).max()
    assert observed_loss - 1e-12 <= loss <= tolerance


@pytest.mark.parametrize("shift", [-1, 0, 1])
@pytest.mark.parametrize("excludes_kernels", [False, True])
def test_envelope_difference_is_bounded_tightly(shift, excludes_kernels):
    rng = np.random.default_rng(0)
    minuend_vectors, subtrahend_vectors = rng.dirichlet(np.ones(3), (2, 20)) ** 0.5
    beliefs = rng.dirichlet(np.full(3, 0.5), 50_000)
    differences = (beliefs @ minuend_vectors.T).max(axis=1) - (beliefs @ subtrahend_vectors.T).max(
        axis=1
    )
    bound = (
        bound_envelope_difference(
            minuend_vectors + shift, subtrahend_vectors, create_budget(excludes_kernels)
        )
        - shift
    )
    assert differences.max() - 1e-12 <= bound <= differences.max() + 0.005
