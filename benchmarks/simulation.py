"""`simulate`: whole runs, one decision of each planner, and the pulls of an inferior arm."""

import numpy as np

from speedcheck.engine.online import FactoredCTW
from speedcheck.engine.simulation import LearningAgent, PlannerSettings, simulate
from speedcheck.engine.simulation.presets import resolve_environment
from speedcheck.engine.simulation.samplers import POMDPSampler

from .common import TimedBenchmark, set_unit

TRAINING_CYCLE_COUNT = 5000
PLANNERS = {
    "tiger": PlannerSettings(horizon=5),
    "cheese-maze": PlannerSettings(horizon=8, simulations=5000),
    "grid": PlannerSettings(horizon=12, simulations=5000),
}


def compile_planners():
    """Compile both planners, so that no time or peak of memory is the compiler's."""
    simulate("echo", "ctw", cycles=4)
    simulate("echo", "ctw", cycles=4, simulations=2)


class Decision(TimedBenchmark):
    """One decision of the planner."""

    param_names = ("environment",)
    params = tuple(PLANNERS)

    def setup(self, environment_name):
        """Compile the planners, and train an agent on random actions in `environment_name`."""
        compile_planners()
        pomdp, preset = resolve_environment(environment_name)
        sampler = POMDPSampler(pomdp)
        rng = np.random.default_rng(0)
        model = FactoredCTW(sampler.encoding, preset.ctw_depth)
        self.agent = LearningAgent(
            model, sampler.encoding, sampler.rewards, PLANNERS[environment_name], rng
        )
        state = sampler.sample_start(rng)
        for action in rng.integers(len(sampler.actions), size=TRAINING_CYCLE_COUNT).tolist():
            state, percept = sampler.sample_step(state, action, rng)
            self.agent.observe_percept(action, percept)

    def time_select_action(self, environment_name):
        """Plan one action of the trained agent."""
        self.agent.select_action()


class Simulate(TimedBenchmark):
    """A whole run of a CTW agent."""

    param_names = ("environment",)
    params = ("kuhn-poker", "biased-rps")

    def setup_cache(self):
        """Compile the planners in another process, which keeps it out of peak memory."""
        compile_planners()

    def setup(self, environment_name):
        """Load the compiled planners."""
        compile_planners()

    def time_ctw_agent(self, environment_name):
        """Simulate a CTW agent in the environment `environment_name` for 3,000 cycles."""
        simulate(environment_name, "ctw", cycles=3000, workers=1)

    peakmem_ctw_agent = time_ctw_agent


class DefaultAgent(TimedBenchmark):
    """The agent with the default model, on a bandit."""

    def setup(self):
        """Compile or load the kernels of the default agent."""
        simulate("echo", cycles=4)

    def time_bandit(self):
        """Simulate 100 cycles of a two-armed bandit."""
        simulate("bandit:0.2,0.8", cycles=100, workers=1)

    @set_unit("cycles")
    def track_inferior_arm_count(self):
        """Return in how many of 100 cycles the agent selects the worse of two arms."""
        (run,) = simulate("bandit:0.2,0.8", cycles=100, workers=1).runs
        return int((run.actions == 0).sum())
