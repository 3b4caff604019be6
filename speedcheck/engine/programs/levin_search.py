"""Levin search: the computations of a string that add the most to a prior."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from math import floor, inf
from time import perf_counter

import numpy as np

from speedcheck.engine.programs.mixture import ProgramMixture, compile_kernels
from speedcheck.engine.programs.records import HISTORY, create_query, resolve_prior
from speedcheck.engine.programs.run_search import RunSearch, create_root_runs
from speedcheck.engine.programs.simple_programs import (
    KnownProgram,
    build_copy_program,
    compute_copy_cost,
    compute_log2_program_weight,
)
from speedcheck.engine.scheduler import validate_timeout
from speedcheck.model.complexity import Complexity
from speedcheck.model.exact import Q, two_to
from speedcheck.model.interval import Interval, log2
from speedcheck.model.machines.bittape import disassemble
from speedcheck.model.priors import M, Prior, SKt
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer
lazy from speedcheck.engine.priors import bound

DEFAULT_TOP, MAX_TOP = 5, 10_000
DEFAULT_SECONDS = 8.0
MAX_LENGTH = 100_000
SLICE_STEPS = 2**21
#: The threshold falls by the weight of this many program bits from one pass to the next.
PASS_BITS = 2
#: The fractions of the time limit after which each stage stops.
LEARNING_FRACTION, PROGRAMS_FRACTION, KT_FRACTION, KM_FRACTION = 0.3, 0.7, 0.8, 0.9
#: On a shorter string, the exhaustive search finishes before a mixture would.
MIN_LEARNING_LENGTH = 20
LEARNING_LENGTH, LEARNING_CAPACITY, LEARNING_SEARCH_STEPS = 64, 2**12, 2**22
PRIOR_BOUND_EPS = 0.1
MAX_PRIOR_BOUND_SECONDS = 1.0


@dataclass(frozen=True)
class WeightedProgram:
    """A computation: BitTape has read exactly `bits` when, at `time`, it prints the last bit."""

    bits: str
    time: int
    #: Its exact term in the prior.
    weight: Q

    @cached_property
    def text(self) -> str:
        """The program as instructions, with its data as bits."""
        return disassemble(self.bits, steps=self.time)


@dataclass(frozen=True)
class ProgramList:
    """The result of `find_programs`.

    Attributes:
        programs: The heaviest computations of `x` that were found, heaviest first.
        exhaustive: Whether no computation that is heavier than the last can have been missed.
        heaviest_is_certain: Whether none that is heavier than the first can have been missed.
        prior_bounds: Certified bounds on the prior at `x`.
        kt: Levin's complexity, the minimum |p| + log₂ t.
        km: The monotone complexity, the minimum |p|.
    """

    x: str
    prior: type[Prior]
    programs: tuple[WeightedProgram, ...]
    exhaustive: bool
    heaviest_is_certain: bool
    prior_bounds: Interval
    kt: Complexity
    km: Complexity
    seconds: float
    interrupted: bool = False

    def compute_fraction(self, program: WeightedProgram) -> Interval:
        """Return certified bounds on the fraction of the prior at `x` that `program` adds."""
        return program.weight / self.prior_bounds


def find_programs(
    x: Bits,
    prior: str | type[Prior] = "kt",
    *,
    top: int = DEFAULT_TOP,
    seconds: float = DEFAULT_SECONDS,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> ProgramList:
    """Find the computations of `x` on BitTape with the greatest weights in a prior.

    There is always at least one, because `,.]` prints any string. The result also has bounds on the
    prior, Kt and Km. After Ctrl-C, the result holds what had been found.

    Args:
        x: The string.
        prior: "kt", "fast" or "solomonoff".
        top: The maximum number of computations to return.
        seconds: The time limit, without compilation.
        on_progress: Called with the fraction of `seconds` that has passed.

    Raises:
        InputError: If an argument is invalid, or `x` has more than `MAX_LENGTH` bits.

    >>> result = find_programs("010101", top=1)
    >>> result.programs[0].text, result.exhaustive, str(result.km)
    ('.+]', True, '7 bits')
    """
    x = bits(x)
    validate_integer("the length of x", len(x), 0, MAX_LENGTH)
    prior_class = resolve_prior(prior)
    top = validate_integer("top", top, 1, MAX_TOP)
    seconds = validate_timeout(seconds)
    search = _LevinSearch(x, seconds, on_progress)
    if len(x) >= MIN_LEARNING_LENGTH:
        search.add_learned_program()
    log2_missed_weight = search.find_heaviest_programs(prior_class, top, PROGRAMS_FRACTION)
    kt_log2_missed_weight = log2_missed_weight
    if prior_class is not SKt:
        kt_log2_missed_weight = search.find_heaviest_programs(SKt, 1, KT_FRACTION)
    km_log2_missed_weight = log2_missed_weight
    if prior_class is not M:
        km_log2_missed_weight = search.find_heaviest_programs(M, 1, KM_FRACTION)
    programs = search.rank_programs(prior_class, top)
    (kt_program,) = search.rank_programs(SKt, 1)
    (km_program,) = search.rank_programs(M, 1)
    kt_bits = log2(kt_program.time) + len(kt_program.bits)
    elapsed_seconds = search.elapsed_seconds
    bound_seconds = min(MAX_PRIOR_BOUND_SECONDS, max(seconds - elapsed_seconds, seconds / 100))
    prior_bound = bound(x, prior_class, eps=PRIOR_BOUND_EPS, seconds=bound_seconds, workers=1)
    lower_bound = max(prior_bound.lower, sum(program.weight for program in programs))
    return ProgramList(
        x=x,
        prior=prior_class,
        programs=programs,
        exhaustive=_has_weight_at_least(prior_class, programs[-1], log2_missed_weight),
        heaviest_is_certain=_has_weight_at_least(prior_class, programs[0], log2_missed_weight),
        prior_bounds=Interval(lower_bound, prior_bound.upper),
        kt=Complexity(
            kt_program.bits, kt_bits, _has_weight_at_least(SKt, kt_program, kt_log2_missed_weight)
        ),
        km=Complexity(
            km_program.bits,
            len(km_program.bits),
            _has_weight_at_least(M, km_program, km_log2_missed_weight),
        ),
        seconds=elapsed_seconds + prior_bound.seconds,
        interrupted=search.interrupted or prior_bound.interrupted,
    )


def _has_weight_at_least(
    prior: type[Prior], program: WeightedProgram, log2_threshold: float
) -> bool:
    """Return whether the weight of `program` under `prior` is at least 2^`log2_threshold`."""
    if log2_threshold in (inf, -inf):
        return log2_threshold < 0
    return bool(two_to(int(log2_threshold)) <= prior.weight(len(program.bits), program.time))


class _LevinSearch:
    """The computations of `x` that have been found, and the clock that several searches share."""

    def __init__(self, x: str, seconds: float, on_progress: Callable[[float], object]) -> None:
        self._x = x
        self._seconds = seconds
        self._on_progress = on_progress
        self._history = np.zeros(1, HISTORY)
        self._history["bits"][0, : len(x)] = list(map(int, x))
        self._time_by_program = {"": 1}
        if x:
            _, copy_time = compute_copy_cost(len(x))
            self._time_by_program = {build_copy_program(x): copy_time}
        self.interrupted = False
        compile_kernels()
        self._start_time = perf_counter()

    @property
    def elapsed_seconds(self) -> float:
        """The time since the search began."""
        return perf_counter() - self._start_time

    def rank_programs(self, prior: type[Prior], program_count: int) -> tuple[WeightedProgram, ...]:
        """Return the `program_count` heaviest known computations under `prior`, heaviest first."""
        programs = [
            WeightedProgram(program, time, prior.weight(len(program), time))
            for program, time in self._time_by_program.items()
        ]
        programs.sort(key=lambda program: (-program.weight, program.bits))
        return tuple(programs[:program_count])

    def add_learned_program(self) -> None:
        """Add the program that a mixture learns from the start of `x`, if it prints all of `x`.

        The mixture defers its choices, and so reaches programs too long for the exhaustive search.
        Learning stops at `LEARNING_FRACTION` of the timeout. Nothing is added after
        `PROGRAMS_FRACTION` of it, or after Ctrl-C, which sets `interrupted`.
        """
        mixture = ProgramMixture(capacity=LEARNING_CAPACITY, search_steps=LEARNING_SEARCH_STEPS)
        try:
            for bit in self._x[:LEARNING_LENGTH]:
                if self.elapsed_seconds < LEARNING_FRACTION * self._seconds:
                    mixture.update(0, int(bit))
            program = KnownProgram.parse_program(mixture.program, is_mixed_input=False)
            for bit in self._x:
                result = program.print_next_bit(lambda index: None)
                is_timed_out = self.elapsed_seconds > PROGRAMS_FRACTION * self._seconds
                if is_timed_out or result is None:
                    return
                printed_bit, program = result
                if printed_bit != int(bit):
                    return
            self._time_by_program[program.bits[: program.length]] = program.time
        except KeyboardInterrupt:
            self.interrupted = True

    def find_heaviest_programs(
        self, prior: type[Prior], program_count: int, time_fraction: float
    ) -> float:
        """Search for the `program_count` heaviest programs under `prior`, and record them.

        The search stops at `time_fraction` of the timeout, or at Ctrl-C, which sets `interrupted`.

        Returns:
            An upper bound on the log₂ weight of every computation that has not been found.
        """
        if not self._x:
            return -inf
        search = RunSearch(create_query(prior))
        query = search.query
        query["is_eager"] = True
        query["goal"] = query["known_bit_count"] = len(self._x)
        log2_missed_weight = inf
        pass_threshold = 0.0
        rank_threshold = self._compute_rank_threshold(prior, program_count)
        try:
            while not self.interrupted and pass_threshold > rank_threshold:
                pass_threshold += PASS_BITS * query["log2_z"]
                query["max_unresolved_bound"] = -inf
                search.restart_search(create_root_runs())
                while not search.is_complete:
                    if self.elapsed_seconds > time_fraction * self._seconds:
                        return log2_missed_weight
                    query["log2_threshold"] = max(pass_threshold, rank_threshold)
                    if self._add_runs(search.advance_search(SLICE_STEPS, self._history)):
                        rank_threshold = self._compute_rank_threshold(prior, program_count)
                    self._on_progress(self.elapsed_seconds / self._seconds)
                # The kernel's bounds are integers, and it drops those below the threshold.
                log2_missed_weight = max(query["log2_threshold"] - 1, query["max_unresolved_bound"])
        except KeyboardInterrupt:
            self.interrupted = True
        return float(log2_missed_weight)

    def _compute_rank_threshold(self, prior: type[Prior], program_count: int) -> float:
        """Return the smallest integer above the `program_count`-th greatest known log₂ weight.

        The weights are those of `prior`. With fewer known programs, the result is −∞.
        """
        weights = [
            compute_log2_program_weight(prior, len(program), time)
            for program, time in self._time_by_program.items()
        ]
        if len(weights) < program_count:
            return -inf
        return floor(nlargest(program_count, weights)[-1]) + 1

    def _add_runs(self, runs: Iterable[np.void]) -> bool:
        """Record the computations of `runs`, and return whether any is new."""
        previous_count = len(self._time_by_program)
        for run in runs:
            program = f"{int(run['program']):b}".zfill(run["length"])
            self._time_by_program[program] = int(run["time"])
        return len(self._time_by_program) > previous_count
