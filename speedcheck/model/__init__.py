"""The papers' definitions, in exact arithmetic: machines, FAST, the priors and semimeasures.

`speedcheck.model.prediction` has predictors and losses, and
`speedcheck.model.agents` has environments, values and agents.
"""

from speedcheck.model.complexity import Complexity, K, Km, Kt
from speedcheck.model.computations import Computation, first_phase
from speedcheck.model.errors import InputError, Unsettled
from speedcheck.model.exact import Exact, Q, ceil_log2, maximum, minimum, rational, select, two_to
from speedcheck.model.fast import Fast, Phase, phase
from speedcheck.model.interval import Interval, exp, ln, log2, sqrt
from speedcheck.model.machines.bittape import BitTape, MixedBitTape, assemble, disassemble
from speedcheck.model.machines.machine import Machine, Read, Run, Step, Stop, run
from speedcheck.model.machines.mixed import MixedMachine, ReadAction, WithActions
from speedcheck.model.priors import PRIORS, M, Prior, SFast, SKt, prior_named, tau
from speedcheck.model.strings import Bits, bits, is_prefix_free, strings_of, strings_up_to
lazy from speedcheck.model.machines.compiler import Compiled
lazy from speedcheck.model.machines.decoder import Decoder
lazy from speedcheck.model.machines.dispatch import Dispatch
lazy from speedcheck.model.machines.table import TableMachine
lazy from speedcheck.model.machines.turing import Rule, TuringMachine
lazy from speedcheck.model.semimeasures import (
    Mixture,
    Normalised,
    Semimeasure,
    TableSemimeasure,
    conditional,
    deficit,
    is_measure,
    is_semimeasure,
)

__all__ = [
    "PRIORS",
    "BitTape",
    "Bits",
    "Compiled",
    "Complexity",
    "Computation",
    "Decoder",
    "Dispatch",
    "Exact",
    "Fast",
    "InputError",
    "Interval",
    "K",
    "Km",
    "Kt",
    "M",
    "Machine",
    "MixedBitTape",
    "MixedMachine",
    "Mixture",
    "Normalised",
    "Phase",
    "Prior",
    "Q",
    "Read",
    "ReadAction",
    "Rule",
    "Run",
    "SFast",
    "SKt",
    "Semimeasure",
    "Step",
    "Stop",
    "TableMachine",
    "TableSemimeasure",
    "TuringMachine",
    "Unsettled",
    "WithActions",
    "assemble",
    "bits",
    "ceil_log2",
    "conditional",
    "deficit",
    "disassemble",
    "exp",
    "first_phase",
    "is_measure",
    "is_prefix_free",
    "is_semimeasure",
    "ln",
    "log2",
    "maximum",
    "minimum",
    "phase",
    "prior_named",
    "rational",
    "run",
    "select",
    "sqrt",
    "strings_of",
    "strings_up_to",
    "tau",
    "two_to",
]
