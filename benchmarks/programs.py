"""`evaluate` with a mixture over programs, and Levin search."""

from speedcheck.engine.evaluation import evaluate
from speedcheck.engine.programs import find_programs

from .common import TimedBenchmark, generate_random_bits, set_unit


class Evaluate(TimedBenchmark):
    """The mixture for S_Kt, on a computable sequence and on noise."""

    param_names = ("sequence", "bits")
    params = (("unary", "bernoulli:0.5"), (20, 200))

    def setup_cache(self):
        """Compile the kernels in another process, so that compilation is not in the peak memory."""
        evaluate("01", "s-kt", capacity=1, search_steps=1000)

    def setup(self, sequence, bit_count):
        """Load the kernels."""
        self.setup_cache()

    def time_s_kt(self, sequence, bit_count):
        """Predict the first `bit_count` bits of `sequence`."""
        evaluate(sequence, "s-kt", length=bit_count)

    peakmem_s_kt = time_s_kt

    @set_unit("bits")
    def track_log_loss(self, sequence, bit_count):
        """Return the log loss on the first `bit_count` bits of `sequence`."""
        return evaluate(sequence, "s-kt", length=bit_count)[0].log_loss


class FindPrograms(TimedBenchmark):
    """The heaviest program of a random string."""

    param_names = ("bits",)
    params = (6, 10, 14)

    def setup(self, bit_count):
        """Compile or load the kernels."""
        find_programs("0", top=1)

    def time_heaviest(self, bit_count):
        """Find the heaviest program of `bit_count` random bits, by an exhaustive search."""
        assert find_programs(generate_random_bits(bit_count), top=1).exhaustive
