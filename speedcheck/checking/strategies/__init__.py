"""Hypothesis strategies for the model. Every generated value is valid by construction.

This module exports those for sequences and machines. `agents`, `prediction` and `pomdps` have more.
"""

from speedcheck.checking.strategies.machines import searches, table_machines, turing_machines
from speedcheck.checking.strategies.sequences import (
    fractions,
    prefix_free_sets,
    semimeasures,
    shares,
    strings,
)

__all__ = [
    "fractions",
    "prefix_free_sets",
    "searches",
    "semimeasures",
    "shares",
    "strings",
    "table_machines",
    "turing_machines",
]
