"""The planner for POMDPs."""

from pathlib import Path

from speedcheck.engine import planning
from speedcheck.formats.pomdp import load_pomdp

from .common import TimedBenchmark

EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"


class Tiger(TimedBenchmark):
    """Exact planning with few reachable beliefs."""

    param_names = ("horizon",)
    params = (30, 100, 200)

    def setup(self, horizon):
        """Load the Tiger problem."""
        self.tiger = load_pomdp(EXAMPLES_DIRECTORY / "tiger.POMDP")

    def time_plan(self, horizon):
        """Plan for `horizon` cycles."""
        planning.plan(self.tiger, horizon)

    peakmem_plan = time_plan


class Maintenance(TimedBenchmark):
    """Planning with exponentially many reachable beliefs."""

    def setup(self):
        """Load the problem and the kernels, or skip the benchmark without `solve_pomdp`."""
        if not hasattr(planning, "solve_pomdp"):
            raise NotImplementedError  # asv skips the benchmark on a commit that lacks the API.
        self.pomdp = load_pomdp(EXAMPLES_DIRECTORY / "maintenance.POMDP")
        planning.solve_pomdp(self.pomdp)  # Loads the kernels.

    def time_finite_horizon(self):
        """Plan for 30 cycles."""
        planning.plan(self.pomdp, 30)

    def time_infinite_horizon(self):
        """Solve the discounted problem to the default precision."""
        planning.solve_pomdp(self.pomdp)
