"""M, S_Fast and S_Kt. Each is the sum of a weight over the computations that FAST has found.

The weights and the functions of `steps` also run on symbols, in the proofs by induction.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, override

from speedcheck.model.computations import first_phase
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.exact import ONE, ZERO, Q, two_to
from speedcheck.model.fast import Fast, fold_programs
from speedcheck.model.interval import Interval
from speedcheck.model.partial_sums import (
    has_partial_sum_observers,
    notify_partial_sum,
    suppress_partial_sum_notifications,
)
from speedcheck.model.steps import (
    add_subtree_masses,
    can_miss_time,
    compute_fast_tail,
    compute_kt_tail,
)
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import describe_value, validate_instance, validate_integer

__all__ = [
    "PRIORS",
    "M",
    "Prior",
    "SFast",
    "SKt",
    "Weight",
    "compute_masses",
    "prior_named",
    "tau",
]

type Weight = Callable[[int, int], Q]
"""A function from a computation's program length and time to its term in a prior."""

# Up to this length, the first call caches the masses of all strings of its length. A longer string
# is evaluated alone, so that the cache does not grow quadratically along one sequence.
_MAX_CACHED_LENGTH = 32


def compute_masses(search: Fast, weight: Weight, n: int) -> Mapping[str, Q]:
    """Return Σ_{p → x} weight(|p|, t) for each string x of `n` bits that `search` has computed.

    The partial-sum observers are notified, unless `search.phases` is None.
    """
    if search.phases is not None:
        notify_partial_sum(search.phases)
    return fold_programs(search, n, weight, add_subtree_masses, ZERO)


def tau(k: int) -> int:
    """Return τ(k), the least t with t·2^t > 2^k, which bounds the tail of S_Kt after `k` phases."""
    k = validate_integer("k", k)
    t = max(1, k - k.bit_length())
    while not can_miss_time(t, k):
        t += 1
    return t


@dataclass(frozen=True)
class Prior(ABC):
    """A prior, evaluated on the computations that FAST has found.

    Calling it gives the partial sum, which is a semimeasure and a lower bound on the prior.
    `bounds` gives an interval that contains the prior itself.

    Args:
        found: The search, such as `Fast(BitTape(), 12)`.
    """

    found: Fast
    # A cache entry depends only on its key, so threads can share an instance.
    _masses_by_length: dict[int, Mapping[str, Q]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    _is_limit_cache: dict[str, bool] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    name: ClassVar[str]  #: The name that commands accept.
    symbol: ClassVar[str]  #: The symbol in the thesis.

    def __post_init__(self) -> None:
        example = f"{type(self).__name__}(Fast(BitTape(), 12))('0101')"
        validate_instance("found", self.found, Fast, example)

    @staticmethod
    @abstractmethod
    def weight(length: int, time: int, phases: int | None = None) -> Q:
        """Return the term of a computation with this program `length` and `time`.

        With `phases`, which must suffice to find it, it is the part that those phases contribute.
        """

    @abstractmethod
    def tail(self, x: Bits) -> Q:
        """Return an upper bound on the mass that later phases add to `x`."""

    def __call__(self, x: Bits) -> Q:
        """Return the partial sum at `x`. Notify observers unless it is known to equal the prior."""
        x = self.found.answerable(bits(x))
        phases = self.found.phases
        if phases is not None and has_partial_sum_observers():
            is_limit = self._is_limit_cache.get(x)
            if is_limit is None:
                is_limit = self._is_limit(x)
                if len(x) <= _MAX_CACHED_LENGTH:
                    self._is_limit_cache[x] = is_limit
            if not is_limit:
                notify_partial_sum(phases)
        return self._get_partial_sum(x)

    def bounds(self, x: Bits) -> Interval:
        """Return an interval that contains the prior at `x`, the limit of the partial sums."""
        x = self.found.answerable(bits(x))
        lower = self._get_partial_sum(x)
        return Interval(lower, min(ONE, lower + self.tail(x)))

    def _get_partial_sum(self, x: str) -> Q:
        """Return the partial sum at the validated string `x`, without notifying observers."""
        if len(x) > _MAX_CACHED_LENGTH:
            return self._sum_weights(x, self.found.phases)
        masses = self._masses_by_length.get(len(x))
        if masses is None:
            weight = partial(self.weight, phases=self.found.phases)
            with suppress_partial_sum_notifications():
                masses = compute_masses(self.found, weight, len(x))
            self._masses_by_length[len(x)] = masses
        return masses.get(x, ZERO)

    def _sum_weights(self, x: str, phases: int | None) -> Q:
        """Return the total weight after `phases` of the computations of `x` that were found."""
        weight = partial(self.weight, phases=phases)
        masses = fold_programs(self.found, len(x), weight, add_subtree_masses, ZERO, target=x)
        return masses.get(x, ZERO)

    def _is_limit(self, x: str) -> bool:
        """Return whether the partial sum at `x` is known to equal the prior."""
        if self.found.phases == 0:
            return False
        if x and next(self.found.cut_short(x[:-1]), None) is not None:
            return False
        return self._sum_weights(x, None) == self._get_partial_sum(x)


class M(Prior):
    """Solomonoff's prior, Σ 2^−|p| (Definition 2.6)."""

    name = "solomonoff"
    symbol = "M"

    @staticmethod
    @override
    def weight(length: int, time: int, phases: int | None = None) -> Q:
        return two_to(-length)

    @override
    def tail(self, x: Bits) -> Q:
        x = self.found.answerable(bits(x))
        if not x:
            return ONE - self._get_partial_sum(x)
        return sum((two_to(-len(program)) for program in self.found.cut_short(x[:-1])), ZERO)


class SFast(Prior):
    """Schmidhuber's speed prior: Σ 2^−i·2^−|p| over the phases i that find p (Definition 2.18).

    >>> from speedcheck.model import BitTape
    >>> print(SFast(Fast(BitTape(), 6))("0"))
    7/256
    """

    name = "fast"
    symbol = "S_Fast"

    @staticmethod
    @override
    def weight(length: int, time: int, phases: int | None = None) -> Q:
        limit = two_to(1 - first_phase(length, time) - length)
        return limit if phases is None else limit - two_to(-phases - length)

    @override
    def tail(self, x: Bits) -> Q:
        bits(x)  # raises if `x` is invalid
        return ZERO if self.found.phases is None else compute_fast_tail(self.found.phases)


class SKt(Prior):
    """Filan's speed prior, Σ 2^−|p| / t (Definition 3.1)."""

    name = "kt"
    symbol = "S_Kt"

    @staticmethod
    @override
    def weight(length: int, time: int, phases: int | None = None) -> Q:
        return two_to(-length) / time

    @override
    def tail(self, x: Bits) -> Q:
        bits(x)  # raises if `x` is invalid
        return ZERO if self.found.phases is None else compute_kt_tail(tau(self.found.phases))


#: The priors, by the names that commands accept.
PRIORS: Mapping[str, type[Prior]] = frozendict({prior.name: prior for prior in (SFast, SKt, M)})


def prior_named(name: str | type[Prior]) -> type[Prior]:
    """Return the class of a prior.

    Args:
        name: "fast", "kt" or "solomonoff", or the symbol "S_Fast", "S_Kt" or "M", in any letter
            case. "SFast" and "SKt" also work. A subclass of `Prior` is returned unchanged.

    Raises:
        InputError: If `name` is none of these.
    """
    if isinstance(name, type) and issubclass(name, Prior) and name is not Prior:
        return name
    if not isinstance(name, str):
        raise InputError(
            f"prior must be a name such as 'kt' or a class such as SKt, got {describe_value(name)}"
        )
    for prior in PRIORS.values():
        if name.strip().lower() in (prior.name, prior.symbol.lower(), prior.__name__.lower()):
            return prior
    raise make_unknown_name_error("prior", name, PRIORS)
