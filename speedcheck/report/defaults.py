"""Defaults and limits of the cost experiments and the figures.

This module imports nothing, so the command line can show these values in its help at no cost.
"""

DEFAULT_SEED = 0

#: The cost experiments, in the order in which they run by default.
EXPERIMENT_NAMES = (
    "length",
    "accuracy",
    "departing",
    "random",
    "adversarial",
    "bittape-accuracy",
    "zeros",
    "alternating",
    "engine",
)
DEFAULT_COST_PHASES = 20
MIN_COST_PHASES = 8
MAX_COST_PHASES = 24

#: The figures that `speedcheck plot` draws.
PLOT_NAMES = ("priors", "cost", "regret", "dogma", "intelligence")
DEFAULT_COST_PLOT_PHASES = 18
DEFAULT_INTELLIGENCE_PHASES = 14
DEFAULT_STRING_LENGTH = 6
DEFAULT_CYCLES = 60
DEFAULT_EPSILON = "1/10"
