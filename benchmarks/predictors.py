"""Prediction, in exact arithmetic and in the engine."""

from speedcheck.engine.ctw import ContextTree
from speedcheck.model.prediction import CTW, KT, Bernoulli, regret

from .common import TimedBenchmark, generate_random_bits


class Regret(TimedBenchmark):
    """Expected regret, summed over all strings of one length."""

    param_names = ("bits",)
    params = (8, 11)

    def time_kt(self, bit_count):
        """Compute the exact regret of the KT estimator over `bit_count` biased bits."""
        regret(Bernoulli("3/4"), KT(), bit_count)


class ExactCTW(TimedBenchmark):
    """The model's CTW, in exact arithmetic."""

    param_names = ("bits",)
    params = (1000, 4000)

    def time_mass(self, bit_count):
        """Compute the exact mass of `bit_count` random bits under CTW of depth 8."""
        CTW(8)(generate_random_bits(bit_count))


class EngineCTW(TimedBenchmark):
    """The engine's CTW, in floating point."""

    param_names = ("depth",)
    params = (3, 16, 30)

    def setup_cache(self):
        """Compile in another process, so that compilation is not in the peak memory."""
        ContextTree(1).extend("0")
        ContextTree(1).update(0)

    def setup(self, depth):
        """Load the kernels, and generate the random bits."""
        self.setup_cache()
        self.x = generate_random_bits(100_000)

    def time_extend(self, depth):
        """Update a tree of this `depth` with all the bits in one call."""
        ContextTree(depth).extend(self.x)

    peakmem_extend = time_extend

    def time_update(self, depth):
        """Update a tree of this `depth` with one call for each bit."""
        tree = ContextTree(depth)
        for bit in self.x:
            tree.update(bit)
