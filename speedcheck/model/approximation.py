"""ε-approximation of the priors by phases of FAST, and its cost (thesis, chapter 5).

The thesis chooses the number of phases from the value of the prior, which is unknown. The stopping
rule here uses only what has been found: it stops when the tail is small relative to the partial
sum.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from math import ceil
from typing import override

from speedcheck.model.computations import Computation, first_phase
from speedcheck.model.errors import InputError, Unsettled
from speedcheck.model.exact import ZERO, Exact, Q, ceil_log2, rational, two_to
from speedcheck.model.fast import Fast
from speedcheck.model.interval import Interval
from speedcheck.model.machines.bittape import BitTape, assemble
from speedcheck.model.machines.machine import Machine, run, validate_machine
from speedcheck.model.partial_sums import notify_partial_sum
from speedcheck.model.priors import Prior, SFast, SKt, prior_named
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_instance, validate_integer, validate_rational

__all__ = [
    "Approximated",
    "Approximation",
    "accuracy",
    "allotted_steps",
    "approximate",
    "approximations",
    "copying",
    "fast_phase_bound",
    "kt_phase_bound",
    "may_stop",
    "prescribed_phases",
]

DEFAULT_MAX_PHASES = 20  # at most about a million steps, on any machine


def accuracy(eps: Exact) -> Q:
    """Return the relative error `eps` as a rational, or raise `InputError` unless 0 < ε < 1."""
    eps = validate_rational("eps", eps)
    if not 0 < eps < 1:
        raise InputError(f"eps must be strictly between 0 and 1, got {eps}")
    return eps


def may_stop(partial: Exact, tail: Exact, eps: Exact) -> bool:
    """Return whether a `partial` sum is within a factor 1 − `eps` of `partial` + `tail`."""
    eps = rational(eps)
    return (1 - eps) * rational(tail) <= eps * rational(partial)


@dataclass(frozen=True)
class Approximation:
    """The approximation of a prior at one string. Two are equal if their fields are identical."""

    bounds: Interval  #: Bounds on the prior itself.
    reached: bool  #: Whether `value` is known to be at least 1 − ε times the prior.
    phases: int  #: The number of phases of FAST.
    steps: int  #: The machine steps that were counted in one pass of those phases.

    @property
    def value(self) -> Q:
        """The partial sum, which is the lower bound. It notifies observers if the bounds differ."""
        if self.bounds.width:
            notify_partial_sum(self.phases)
        return self.bounds.lower

    def _get_key(self) -> tuple[Q, Q, bool, int, int]:
        """Return the fields, with endpoints in place of `bounds`, whose `==` is numeric."""
        return self.bounds.lower, self.bounds.upper, self.reached, self.phases, self.steps

    @override
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Approximation):
            return NotImplemented
        return self._get_key() == other._get_key()

    @override
    def __hash__(self) -> int:
        return hash(self._get_key())


def approximations(
    machine: Machine, prior: type[Prior] | str, x: Bits, eps: Exact, *, prune: bool = True
) -> Iterator[Approximation]:
    """Yield the approximations after 1, 2, 3, … phases, until the stopping rule holds.

    Args:
        machine: The reference machine.
        prior: The class or the name of the prior.
        x: The string at which to approximate the prior.
        eps: The relative error ε.
        prune: Whether to drop each run whose output has diverged from `x`. This changes only
            `steps`, which otherwise are those of the thesis's search over all programs.
    """
    validate_machine(machine)
    return _iterate_approximations(machine, prior_named(prior), bits(x), accuracy(eps), prune)


def _iterate_approximations(
    machine: Machine, prior: type[Prior], x: str, eps: Q, prune: bool
) -> Iterator[Approximation]:
    """Yield the approximation of `prior` at `x` after each phase, until it is within `eps`."""
    for phases in count(1):
        search = Fast(machine, phases, x if prune else None)
        partial_prior = prior(search)
        bounds = partial_prior.bounds(x)
        is_reached = may_stop(bounds.lower, partial_prior.tail(x), eps)
        yield Approximation(bounds, is_reached, phases, search.steps)
        if is_reached:
            return


def approximate(
    machine: Machine,
    prior: type[Prior] | str,
    x: Bits,
    eps: Exact,
    *,
    max_phases: int = DEFAULT_MAX_PHASES,
    prune: bool = True,
) -> Approximation:
    """Return the last of `approximations`, or the one at `max_phases` if that comes first.

    >>> result = approximate(BitTape(), SFast, "1", "1/2")
    >>> result.reached, result.phases, str(result.value)
    (True, 12, '263/1048576')
    """
    validate_integer("max_phases", max_phases, min_value=1)
    stages = approximations(machine, prior, x, eps, prune=prune)
    return next(stage for stage in stages if stage.reached or stage.phases == max_phases)


@dataclass(frozen=True)
class Approximated:
    """S^ε as a function of the string. The fields are the arguments of `approximate`.

    It is not a semimeasure, because each string stops at a different phase.
    """

    machine: Machine
    prior: type[Prior] | str
    eps: Exact
    max_phases: int = DEFAULT_MAX_PHASES

    def __post_init__(self) -> None:
        validate_machine(self.machine)
        object.__setattr__(self, "prior", prior_named(self.prior))
        object.__setattr__(self, "eps", accuracy(self.eps))
        validate_integer("max_phases", self.max_phases, min_value=1)

    def __call__(self, x: Bits) -> Q:
        """Return S^ε(x).

        Raises:
            Unsettled: If `x` needs more than `max_phases` phases.
        """
        x = bits(x)
        result = approximate(self.machine, self.prior, x, self.eps, max_phases=self.max_phases)
        if not result.reached:
            raise Unsettled(
                f"after {result.phases} phases {prior_named(self.prior).symbol}({x}) is in "
                f"{result.bounds}, which is not within {self.eps}"
            )
        return result.value


def prescribed_phases(prior: type[Prior] | str, known: Iterable[Computation], eps: Exact) -> int:
    """Return the phase at which the stopping rule holds for a string, without running FAST.

    Args:
        prior: S_Fast or S_Kt.
        known: Computations of the string. The result is exact if they include every one that FAST
            finds by that phase, and is otherwise an upper bound.
        eps: The relative error ε.

    >>> prescribed_phases(SFast, [copying("0" * 40)], "1/2")
    103
    >>> prescribed_phases(SKt, [copying("0" * 40)], "1/2").bit_length()
    55
    """
    eps = accuracy(eps)
    prior = prior_named(prior)
    if prior not in (SFast, SKt):
        raise InputError("only S_Fast and S_Kt have a stopping rule that is guaranteed to hold")
    validate_instance("known", known, Iterable, "[copying('01')]")
    computations = {
        validate_instance("each of known", computation, Computation, "[copying('01')]")
        for computation in known
    }
    if not computations:
        raise InputError("known is empty: the rule never holds for a string with no computation")
    if len({computation.output for computation in computations}) > 1:
        raise InputError("the computations in known must all have the same output")
    stopping_phases = []
    mass = program_mass = ZERO
    for computation in sorted(computations, key=lambda computation: computation.phase):
        mass += prior.weight(len(computation.program), computation.time)
        program_mass += two_to(-len(computation.program))
        if prior is SFast:  # the partial sum is mass − program_mass·2^−k, and the tail is 2^−k
            k = ceil_log2(ceil((1 - eps + eps * program_mass) / (eps * mass)))
        else:  # τ(k) must exceed t, so 2^k ≥ t·2^t
            t = max(1, ceil((1 - eps) / (eps * mass)) - 1)
            k = t + ceil_log2(t)
        stopping_phases.append(max(k, computation.phase))
    return int(min(stopping_phases))


def fast_phase_bound(length: int, time: int, eps: Exact) -> int:
    """Return a phase by which the stopping rule holds for S_Fast (equation 5.2).

    The string has a computation with this program `length` and `time`.
    """
    return first_phase(length, time) + length + ceil_log2(ceil(1 / accuracy(eps))) - 1


def kt_phase_bound(length: int, time: int, eps: Exact) -> int:
    """Return a phase by which the stopping rule holds for S_Kt (equation 5.5).

    The string has a computation with this program `length` and `time`.
    """
    length = validate_integer("length", length)
    time = validate_integer("time", time, min_value=1)
    cost = two_to(length + 1) * time
    return int(cost // accuracy(eps))


def allotted_steps(k: int) -> int:
    """Return the steps that `k` literal phases allot: equation 5.1, plus the empty program's."""
    k = validate_integer("phases", k, max_value=10**8)
    return k << (k + 1)


def copying(x: Bits) -> Computation:
    """Return the computation of `x` by BitTape's `,.]`: the witness of equations 5.3 and 5.6."""
    x = bits(x)
    if not x:
        raise InputError("x must not be empty")
    program = assemble(",") + x[0] + assemble(".]") + x[1:]
    # The run ends when it has read the whole program.
    read_count, time = run(BitTape(), program, steps=sys.maxsize).prints[len(x) - 1]
    return Computation(program[:read_count], x, time)
