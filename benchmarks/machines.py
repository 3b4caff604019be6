"""The model's machines, and FAST on them."""

from speedcheck.model import BitTape, Decoder, Fast, assemble, run
from speedcheck.model.prediction import KT

from .common import TimedBenchmark, generate_random_bits, set_unit


class Run(TimedBenchmark):
    """One program on BitTape."""

    param_names = ("steps",)
    params = (10_000, 100_000)

    def time_bittape(self, steps):
        """Run a program that prints in an endless loop, for `steps` steps."""
        run(BitTape(), assemble(".+>]"), steps)

    peakmem_bittape = time_bittape


class Decode(TimedBenchmark):
    """The decoder machine of a measure."""

    param_names = ("bits",)
    params = (100, 400)

    def time_kt(self, bit_count):
        """Run the decoder of the KT estimator on `bit_count` random input bits."""
        run(Decoder(KT()), generate_random_bits(bit_count))


class Phases(TimedBenchmark):
    """One pass of FAST."""

    param_names = ("phases",)
    params = (12, 15, 18)

    def time_fast(self, phases):
        """Run `phases` phases of FAST on BitTape."""
        Fast(BitTape(), phases)

    peakmem_fast = time_fast

    @set_unit("steps")
    def track_steps(self, phases):
        """Return the steps of `phases` phases of FAST on BitTape."""
        return Fast(BitTape(), phases).steps
