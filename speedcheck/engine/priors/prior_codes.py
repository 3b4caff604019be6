"""The integer codes that select a prior in a kernel."""

FAST, KT, SOLOMONOFF = range(3)

#: The code of each prior's name.
PRIOR_CODES = frozendict(fast=FAST, kt=KT, solomonoff=SOLOMONOFF)
