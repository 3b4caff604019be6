"""The time and memory limits of the planner."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from numbers import Real
from time import perf_counter, thread_time

lazy import psutil  # type: ignore[import-untyped]

from speedcheck.engine.planning.interrupts import defer_interrupts
from speedcheck.model.errors import InputError
from speedcheck.model.validation import describe_value

BYTES_PER_MEGABYTE = 10**6
BYTES_PER_FLOAT = 8
#: The header of an `int`, and its slot in a container.
INTEGER_OVERHEAD_BYTES = 56
#: An `int` stores 30 bits in 4 bytes.
BITS_PER_BYTE = 7
#: The process's memory is measured at least this many times on the way to its limit.
MEASUREMENT_COUNT = 64


class Exhausted(RuntimeError):
    """The planner reached its time limit or its memory limit.

    Attributes:
        resource: `"time"` or `"memory"`.
    """

    def __init__(self, resource: str) -> None:
        super().__init__(resource)
        self.resource = resource

    def __str__(self) -> str:
        return f"the planner ran out of {self.resource}: try a shorter horizon"


class TimeSliceExpired(Exception):
    """The block of `Budget.limit_time_slice` exceeded its CPU time."""


def validate_limit(name: str, value: float) -> float:
    """Return the limit `value` as a float, or raise `InputError` if it is not a positive number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, got {describe_value(value)}")
    if not value > 0:
        raise InputError(f"{name} must be positive, got {value}")
    return float(value)


def estimate_integer_bytes(bit_length: int) -> int:
    """Return an upper estimate of the memory of an `int` of `bit_length` bits in a container."""
    return INTEGER_OVERHEAD_BYTES + bit_length // BITS_PER_BYTE


class Budget:
    """A deadline and a memory limit, which algorithms poll with `check_limits`.

    By default `megabytes` limits the bytes that are declared to `allocate_bytes`, so the limit does
    not depend on the rest of the program. With `measure_process` it limits the resident set size.

    Attributes:
        time_limit: The deadline, as a value of `elapsed_seconds`.
        excludes_kernels: Whether the memory limit is too small for the compiled pruning kernels.
    """

    def __init__(
        self, seconds: float | None, megabytes: float, *, measure_process: bool = False
    ) -> None:
        """Start the clock, with a time limit of `seconds` (None for no limit) and `megabytes`.

        With `measure_process`, the memory limit applies to the resident set size. Raise
        `InputError` if a limit is not a positive number.
        """
        self._start_time = perf_counter()
        self.time_limit = inf if seconds is None else validate_limit("seconds", seconds)
        # A time slice ends at a processor time. The cheaper wall clock says when to check that.
        self._slice_cpu_deadline = inf
        self._slice_wall_deadline = inf
        self.measures_process = measure_process
        self.excludes_kernels = False
        self._byte_limit = validate_limit("megabytes", megabytes) * BYTES_PER_MEGABYTE
        # The bytes that can be allocated without a measurement.
        self._available_bytes = self._byte_limit
        if measure_process:
            self._available_bytes /= MEASUREMENT_COUNT

    @property
    def elapsed_seconds(self) -> float:
        """The wall time since creation, without the time in `exclude_time`."""
        return perf_counter() - self._start_time

    def check_limits(self, byte_count: int = 0) -> None:
        """Raise `Exhausted` if the deadline has passed or `byte_count` more bytes do not fit.

        Inside `limit_time_slice`, raise `TimeSliceExpired` if the time slice has ended.
        """
        if byte_count > self._available_bytes and not self.has_memory(byte_count):
            raise Exhausted("memory")
        elapsed_seconds = perf_counter() - self._start_time
        if elapsed_seconds > self.time_limit:
            raise Exhausted("time")
        if elapsed_seconds > self._slice_wall_deadline:
            remaining_seconds = self._slice_cpu_deadline - thread_time()
            if remaining_seconds <= 0:
                raise TimeSliceExpired
            self._slice_wall_deadline = elapsed_seconds + remaining_seconds

    def allocate_bytes(self, byte_count: int) -> None:
        """Call `check_limits`, and record that `byte_count` more bytes are in use."""
        self.check_limits(byte_count)
        self._available_bytes -= byte_count

    def release_bytes(self, byte_count: int) -> None:
        """Record that `byte_count` allocated bytes are free. Do nothing if `measures_process`."""
        if not self.measures_process:
            self._available_bytes += byte_count

    def has_memory(self, byte_count: int) -> bool:
        """Return True if `byte_count` more bytes fit within the memory limit.

        With `measures_process`, it measures the resident set size once `_available_bytes` is too
        small, and resets that field from the measurement. That test reserves 2 /
        `MEASUREMENT_COUNT` of the limit.
        """
        if byte_count <= self._available_bytes:
            return True
        if not self.measures_process:
            return False
        measurement_interval_bytes = self._byte_limit / MEASUREMENT_COUNT
        with defer_interrupts():  # The first call imports psutil.
            resident_bytes: int = psutil.Process().memory_info().rss
        # Two intervals are reserved for allocations that are larger than their estimates.
        free_bytes = self._byte_limit - 2 * measurement_interval_bytes - resident_bytes
        self._available_bytes = min(free_bytes, measurement_interval_bytes)
        return byte_count <= free_bytes

    def check_process_memory(self, megabytes: float) -> None:
        """Measure the process, and raise `Exhausted` unless `megabytes` more fit in the limit.

        It does nothing unless `measures_process` is set.
        """
        if self.measures_process:
            self._available_bytes = 0
            has_memory = self.has_memory(int(megabytes * BYTES_PER_MEGABYTE))
            self._available_bytes = 0  # The next allocation measures what was loaded.
            if not has_memory:
                raise Exhausted("memory")

    @contextmanager
    def exclude_time(self) -> Iterator[None]:
        """Exclude the duration of the block from `elapsed_seconds`."""
        start_time = perf_counter()
        try:
            yield
        finally:
            self._start_time += perf_counter() - start_time

    def scale_memory_limit(self, factor: float) -> None:
        """Multiply the memory limit by `factor`."""
        if self._byte_limit == inf:
            return
        if not self.measures_process:
            self._available_bytes += (factor - 1) * self._byte_limit
        self._byte_limit *= factor

    @contextmanager
    def limit_time_slice(self, seconds: float) -> Iterator[None]:
        """Limit the block to `seconds` of CPU time, after which `check_limits` ends it early.

        The `TimeSliceExpired` that ends the block is suppressed.
        """
        self._slice_cpu_deadline = thread_time() + seconds
        self._slice_wall_deadline = self.elapsed_seconds + seconds
        try:
            yield
        except TimeSliceExpired:
            pass
        finally:
            self._slice_wall_deadline = inf
