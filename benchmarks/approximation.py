"""The step counts of FAST under the thesis's stopping rule, which are hardware-independent."""

from speedcheck.model import BitTape, Decoder, Q, SFast, SKt
from speedcheck.model.approximation import Approximated, approximate
from speedcheck.model.prediction import Adversary, Bernoulli, Periodic
from speedcheck.report.cost import measure_cost

from .common import generate_random_bits, set_unit

DEFAULT_EPS = Q(9, 10)
UNIFORM_DECODER = Decoder(Bernoulli())


def count_steps(machine, prior, x, eps=DEFAULT_EPS):
    """Return the steps after which FAST has approximated `prior` at `x` to `eps`."""
    approximation = approximate(machine, prior, x, eps, prune=False)
    assert approximation.reached
    return approximation.steps


class Exponential:
    """S_Fast on the uniform decoder."""

    param_names = ("bits",)
    params = (2, 4, 6, 8)

    @set_unit("steps")
    def track_steps(self, bit_count):
        """Return the steps to approximate S_Fast at `bit_count` random bits."""
        return count_steps(UNIFORM_DECODER, SFast, generate_random_bits(bit_count))


class DoublyExponential:
    """S_Kt on the uniform decoder."""

    param_names = ("bits",)
    params = (1, 2, 3, 4)

    @set_unit("steps")
    def track_steps(self, bit_count):
        """Return the steps to approximate S_Kt at `bit_count` random bits."""
        return count_steps(UNIFORM_DECODER, SKt, generate_random_bits(bit_count))


class FastAccuracy:
    """S_Fast("0") on the uniform decoder, as eps decreases."""

    param_names = ("1/eps",)
    params = (4, 64, 1024)

    @set_unit("steps")
    def track_steps(self, inverse_eps):
        """Return the steps to approximate S_Fast("0") to the error 1 / `inverse_eps`."""
        return count_steps(UNIFORM_DECODER, SFast, "0", Q(1, inverse_eps))


class KtAccuracy:
    """S_Kt("0") on the uniform decoder, as eps decreases."""

    param_names = ("1/eps",)
    params = (2, 3, 4)

    @set_unit("steps")
    def track_steps(self, inverse_eps):
        """Return the steps to approximate S_Kt("0") to the error 1 / `inverse_eps`."""
        return count_steps(UNIFORM_DECODER, SKt, "0", Q(1, inverse_eps))


class Random:
    """S_Fast of random bits on BitTape, where S_Kt is infeasible even for short strings."""

    param_names = ("bits",)
    params = (1, 2, 3)

    @set_unit("steps")
    def track_steps(self, bit_count):
        """Return the steps to approximate S_Fast at `bit_count` random bits."""
        return count_steps(BitTape(), SFast, generate_random_bits(bit_count))


class Adversarial:
    """S_Fast on BitTape along the sequence of Theorem 5.3, whose third bit is infeasible."""

    param_names = ("bits",)
    params = (1, 2)

    @set_unit("steps")
    def track_steps(self, bit_count):
        """Return the steps to approximate S_Fast at the adversary's first `bit_count` bits."""
        adversary = Adversary(Approximated(BitTape(), SFast, DEFAULT_EPS))
        return count_steps(BitTape(), SFast, adversary(bit_count))


class Computable:
    """S_Fast along 000…, where its cost is polynomial."""

    param_names = ("bits",)
    params = (4, 32, 256)

    @set_unit("steps")
    def track_steps(self, bit_count):
        """Return the steps to approximate S_Fast at `bit_count` zeros."""
        return count_steps(BitTape(), SFast, Periodic("0")(bit_count))


class Slopes:
    """The measured slopes that `speedcheck cost length` prints at its default of 20 phases.

    Their limits are 2 for S_Fast and 1 for S_Kt. Fewer phases give too few points to show that.
    """

    param_names = ("prior", "phases")
    params = (("S_Fast", "S_Kt"), (20,))

    @set_unit("slope")
    def track_slope(self, symbol, phases):
        """Return the measured slope for the prior `symbol`, within a budget of `phases`."""
        (experiment,) = measure_cost("length", phases=phases).experiments
        (curve,) = (curve for curve in experiment.curves if curve.prior == symbol)
        return experiment.slope(curve, curve.measured)
