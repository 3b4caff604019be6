"""Default arguments of the searches and the sampler.

This module imports nothing, so the command line can show them without loading the engine.
"""

DEFAULT_PRIOR = "fast"
DEFAULT_EPS = "0.01"
DEFAULT_SECONDS = 60.0
DEFAULT_SEED = 0
DEFAULT_SAMPLE_LENGTH = 256
DEFAULT_SAMPLE_STEPS = 1000
