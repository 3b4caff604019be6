"""The machines of the cost experiments. On each, a cost can be both measured and derived."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import log2
from time import thread_time
from typing import ClassVar, NamedTuple, override

from speedcheck.model.approximation import copying, may_stop, prescribed_phases
from speedcheck.model.computations import Computation, first_phase
from speedcheck.model.exact import Q
from speedcheck.model.fast import Fast
from speedcheck.model.machines.bittape import BitTape, assemble
from speedcheck.model.machines.decoder import Decoder
from speedcheck.model.machines.machine import Machine, Read, Step, Stop, run
from speedcheck.model.prediction import Bernoulli
from speedcheck.model.priors import Prior
from speedcheck.report.cost.results import Basis, Point


class TimedPass(NamedTuple):
    """One pass of FAST, and the CPU time that it took."""

    fast: Fast
    seconds: float


class CostModel(ABC):
    """A machine with a budget of `max_phases` phases of FAST.

    A pass of FAST does not depend on the target string, so each pass is run once and cached.
    """

    name: ClassVar[str]
    machine: ClassVar[Machine]
    #: The basis of the points that `derive_point` returns.
    basis: ClassVar[Basis] = Basis.BOUND

    def __init__(self, max_phases: int) -> None:
        self.max_phases = max_phases
        self._passes: list[TimedPass] = []

    @abstractmethod
    def list_known_computations(self, x: str) -> Iterable[Computation]:
        """Return the computations of `x` that a derivation may use."""

    def compute_log2_steps(self, phases: int) -> float:
        """Return log₂ of an upper bound on the steps of a pass of `phases` phases.

        The programs at the leaves of the pass are prefix-free, so the bound is 2^`phases`.
        """
        return float(phases)

    def find_stopping_pass(self, prior: type[Prior], x: str, eps: Q) -> TimedPass | None:
        """Return the first pass of FAST that approximates `prior` at `x` to `eps`.

        Passes are run and cached as needed. The result is None if more than `max_phases` are
        needed.
        """
        for phases in range(1, self.max_phases + 1):
            if len(self._passes) < phases:
                start_time = thread_time()
                fast = Fast(self.machine, phases)
                self._passes.append(TimedPass(fast, thread_time() - start_time))
            timed_pass = self._passes[phases - 1]
            partial_sum = prior(timed_pass.fast)
            if may_stop(partial_sum(x), partial_sum.tail(x), eps):
                return timed_pass
        return None

    def measure_point(self, prior: type[Prior], x: str, eps: Q) -> Point | None:
        """Measure the cost of `prior` at `x`, or return None if the budget does not reach `eps`."""
        timed_pass = self.find_stopping_pass(prior, x, eps)
        if timed_pass is None:
            return None
        return Point(
            basis=Basis.MEASURED,
            length=len(x),
            eps=eps,
            phases=timed_pass.fast.phases,
            log2_steps=log2(timed_pass.fast.steps),
            steps=timed_pass.fast.steps,
            seconds=timed_pass.seconds,
            x=x,
        )

    def derive_point(self, prior: type[Prior], x: str, eps: Q) -> Point:
        """Derive the cost of `prior` at `x`, to a relative error `eps`, from the stopping rule."""
        phases = prescribed_phases(prior, self.list_known_computations(x), eps)
        return Point(
            basis=self.basis,
            length=len(x),
            eps=eps,
            phases=phases,
            log2_steps=self.compute_log2_steps(phases),
            x=x,
        )


class UniformDecoderModel(CostModel):
    """A machine that copies its input. Each string has one computation, so derivation is exact."""

    name = "the uniform decoder"
    machine = Decoder(Bernoulli())
    basis = Basis.DERIVED

    @override
    def list_known_computations(self, x: str) -> Iterable[Computation]:
        return [Computation(x, x, 2 * len(x))]  # a read and a print for each bit

    @override
    def compute_log2_steps(self, phases: int) -> float:
        """Return log₂ of the exact steps of a pass of `phases` phases: 4·(2^max_length − 1).

        There is a read and a print for each nonempty program of at most max_length bits.
        """
        max_length = next(n for n in range(phases, 0, -1) if first_phase(n, 2 * n) <= phases)
        return max_length + 2 + log2(1 - 0.5**max_length)


class CopyingModel(CostModel):
    """BitTape, using only its copying program. The bound holds for all strings of one length."""

    name = "BitTape"
    machine = BitTape()

    @override
    def list_known_computations(self, x: str) -> Iterable[Computation]:
        return [copying(x)]


class BitTapeModel(CopyingModel):
    """BitTape, also using a short search and the loops that print 000… and 0101…."""

    SEARCH_PHASES = 16
    LOOP_PROGRAMS = (assemble(".]"), assemble(".+]"))

    @cached_property
    def _short_search(self) -> Fast:
        """The pass of FAST with `SEARCH_PHASES` phases."""
        return Fast(self.machine, self.SEARCH_PHASES)

    @override
    def list_known_computations(self, x: str) -> Iterable[Computation]:
        computations = {*super().list_known_computations(x), *self._short_search.computations(x)}
        for program in self.LOOP_PROGRAMS:
            # Each output bit takes at most 3 steps, and each program bit 1.
            result = run(self.machine, program, steps=3 * len(x) + len(program))
            if result.output.startswith(x):
                bits_read, time = result.prints[len(x) - 1]
                computations.add(Computation(program[:bits_read], x, time))
        return computations


@dataclass(frozen=True)
class DepartureMachine:
    """A machine with only the programs in the proof of Theorem 5.5, for the sequence 0101….

    Program 0 prints the sequence. Program 1, followed by the Elias gamma code of n, prints the
    first n bits with the last one flipped, and halts.

    >>> run(DepartureMachine(), "1" + "00101").output
    '01011'
    """

    def start(self) -> tuple[str, int]:
        """Return the initial state: the program read so far, and the number of bits printed."""
        return "", 0

    def step(self, state: tuple[str, int]) -> Step | Read:
        """Return the read of a bit if the program in `state` is incomplete, otherwise a print."""
        program, printed_count = state
        gamma_code = program[1:]
        digits = gamma_code.lstrip("0")
        if program != "0" and len(gamma_code) != 2 * len(digits) - 1:
            return Read(Step((program + "0", 0)), Step((program + "1", 0)))
        if digits and int(digits, 2) == printed_count + 1:
            return Step(Stop.HALTED, str(1 - printed_count % 2))
        return Step((program, printed_count + 1), str(printed_count % 2))


class DepartureModel(CostModel):
    """`DepartureMachine`, where a string that leaves 0101… at its last bit has one computation."""

    name = "the departure machine"
    machine = DepartureMachine()

    @override
    def list_known_computations(self, x: str) -> Iterable[Computation]:
        gamma_code = f"{len(x):b}".zfill(2 * len(x).bit_length() - 1)
        program = "1" + gamma_code
        return [Computation(program, x, len(program) + len(x))]
