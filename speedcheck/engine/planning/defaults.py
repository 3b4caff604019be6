"""The defaults and limits of the planner."""

#: The default memory limit, in megabytes.
DEFAULT_MEGABYTES = 800
#: The default target for the gap between the bounds of an infinite horizon.
DEFAULT_EPS = 0.001
#: The longest finite horizon.
MAX_HORIZON = 10_000
