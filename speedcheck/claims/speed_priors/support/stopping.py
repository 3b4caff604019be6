"""Routes and statements that the stopping rules of S_Fast and S_Kt share."""

from collections.abc import Callable
from functools import lru_cache

from speedcheck import checking, model
from speedcheck.checking import Lines, holds, le, working
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.model import Q, approximation

#: A finite `machine`, a string `x` that it prints, and a relative error `eps`.
FINITE_MACHINE_ROUTE = checking.Generate(
    "finite machines with programs of up to 5 bits, ε in eighths",
    prediction_strategies.machine_outputs(),
    eps=prediction_strategies.accuracies(),
).examples(30)

#: The arguments `n` and `j` of `derive_stopping_phase`.
DERIVED_PHASE_ROUTE = checking.Enumerate(
    "1 to 64 bits and ε down to 2^−8, derived", n=range(1, 65), j=range(1, 9)
)


def approximation_meets_bounds(
    machine: model.Machine,
    x: str,
    eps: Q,
    prior: type[model.Prior],
    phase_bound: Callable[[int, int, Q], int],
) -> Lines:
    """For each computation of `x` by p at time t, the stopping rule for the speed `prior` S holds
    by the phase `phase_bound(|p|, t, eps)`, which is i(p) + |p| + ⌈log(1/ε)⌉ − 1 for S_Fast, and
    ⌊2^(|p|+1)·t/ε⌋ for S_Kt. At the phase k at which it stops, (1 − ε)·S(x) ≤ S^k(x) ≤ S(x).
    """
    limit_search = model.Fast(machine, None, x)
    max_phases = min(
        phase_bound(len(program), time, eps) for program, _, time in limit_search.computations(x)
    )
    result = approximation.approximate(machine, prior, x, eps, max_phases=max_phases)
    S = prior(limit_search)(x)
    yield working("phases", result.phases)
    yield holds(result.reached, "the rule has stopped by the phase bound")
    yield le(result.value, S, "S^k ≤ S")
    yield le((1 - eps) * S, result.value, "(1 − ε)·S ≤ S^k")


def derive_stopping_phase(prior: type[model.Prior], n: int, j: int) -> int:
    """Return the first phase at which the stopping rule for `prior` holds, for ε = 2^−`j`, if the
    only computation is BitTape's copy of `n` bits.
    """
    return approximation.prescribed_phases(prior, [_compute_copy_computation(n)], model.two_to(-j))


@lru_cache(maxsize=1)
def _compute_copy_computation(n: int) -> model.Computation:
    """Return the computation that copies `n` ones, cached across consecutive values of ε."""
    return approximation.copying("1" * n)
