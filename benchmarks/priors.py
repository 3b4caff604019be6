"""The engine's bounds on the priors, on one thread, and its sampler of sequences.

asv runs `setup_cache` in a separate process, so compiling there keeps it out of peak memory.
"""

from speedcheck.engine.priors import bound
from speedcheck.engine.sampling.sequences import sample
from speedcheck.model import Read, Step

from .common import TimedBenchmark, generate_random_bits, set_unit

QUERY_OPTIONS = {
    "fast": {"prior": "fast", "eps": "0.01"},
    "kt": {"prior": "kt", "eps": "0.5"},
    "sampled kt": {"prior": "kt", "eps": "0.1", "confidence": "0.999"},
}


def count_work(query_name, bit_count):
    """Return the work of `bound` for the query `query_name` on `bit_count` random bits."""
    result = bound(generate_random_bits(bit_count), workers=1, **QUERY_OPTIONS[query_name])
    assert result.reached
    return result.work


class CertainFast(TimedBenchmark):
    """Certified bounds on S_Fast, within 1%."""

    param_names = ("bits",)
    params = (8, 10, 12)

    def setup_cache(self):
        """Compile the kernels."""
        count_work("fast", 1)

    def setup(self, bit_count):
        """Load the kernels."""
        self.setup_cache()

    def time_bound(self, bit_count):
        """Bound S_Fast at `bit_count` random bits."""
        count_work("fast", bit_count)

    peakmem_bound = time_bound

    @set_unit("steps")
    def track_work(self, bit_count):
        """Return the work to bound S_Fast at `bit_count` random bits."""
        return count_work("fast", bit_count)


class CertainKt(TimedBenchmark):
    """Certified bounds on S_Kt, within 50%."""

    param_names = ("bits",)
    params = (3, 4)

    def setup(self, bit_count):
        """Load the kernels."""
        count_work("kt", 1)

    def time_bound(self, bit_count):
        """Bound S_Kt at `bit_count` random bits."""
        count_work("kt", bit_count)

    @set_unit("steps")
    def track_work(self, bit_count):
        """Return the work to bound S_Kt at `bit_count` random bits."""
        return count_work("kt", bit_count)


class RegisterMachine:
    """A user's machine that executes each pair of input bits on two integer registers.

    If `stores_input`, its state includes the input so far, so no two programs share a state.
    """

    def __init__(self, stores_input):
        self.stores_input = stores_input

    def start(self):
        """Return the state at time 0: both registers, the partial opcode and the stored input."""
        return 0, 0, "", ""

    def step(self, state):
        """Return a read until `state` has a whole opcode, and then the step that executes it."""
        accumulator, operand, opcode, stored_input = state
        if len(opcode) < 2:
            return Read(*(Step((accumulator, operand, opcode + bit, stored_input)) for bit in "01"))
        printed_bit = ""
        match opcode:
            case "00":
                accumulator += 1
            case "01":
                accumulator, operand = operand, accumulator
            case "10":
                accumulator += operand
            case "11":
                printed_bit = str(accumulator % 2)
                accumulator //= 2
        if self.stores_input:
            stored_input += opcode
        return Step((accumulator, operand, "", stored_input), printed_bit)


class UserMachine(TimedBenchmark):
    """Certified bounds on S_Fast(01) of a `RegisterMachine`, within 1%."""

    param_names = ("states",)
    params = ("shared", "distinct")

    def setup(self, state_kind):
        """Create a machine whose states are `state_kind` between programs, and load the search."""
        self.machine = RegisterMachine(stores_input=state_kind == "distinct")
        bound("0", machine=self.machine)

    def time_bound(self, state_kind):
        """Bound S_Fast(01) on the machine for `state_kind`."""
        self.track_work(state_kind)

    @set_unit("steps")
    def track_work(self, state_kind):
        """Return the work to bound S_Fast(01) on the machine for `state_kind`."""
        result = bound("01", machine=self.machine, **QUERY_OPTIONS["fast"])
        assert result.reached
        return result.work


class SampledKt(TimedBenchmark):
    """Monte Carlo bounds on S_Kt, within 10% at confidence 0.999."""

    param_names = ("bits",)
    params = (4, 6, 8)

    def setup_cache(self):
        """Compile the kernels."""
        count_work("sampled kt", 1)

    def setup(self, bit_count):
        """Load the kernels."""
        self.setup_cache()

    def time_bound(self, bit_count):
        """Bound S_Kt at `bit_count` random bits."""
        count_work("sampled kt", bit_count)

    peakmem_bound = time_bound

    @set_unit("steps")
    def track_work(self, bit_count):
        """Return the work to bound S_Kt at `bit_count` random bits."""
        return count_work("sampled kt", bit_count)


class Sequences(TimedBenchmark):
    """Sampling the outputs of random programs."""

    param_names = ("programs",)
    params = (10_000, 100_000)

    def setup_cache(self):
        """Compile the kernels."""
        sample(1)

    def setup(self, program_count):
        """Load the kernels."""
        self.setup_cache()

    def time_sample(self, program_count):
        """Sample the outputs of `program_count` random programs."""
        sample(program_count)

    peakmem_sample = time_sample
