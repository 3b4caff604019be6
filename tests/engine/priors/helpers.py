"""Helpers that the tests and the properties of the prior searches share."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from speedcheck.engine.opcodes import INSTRUCTIONS
from speedcheck.engine.priors import bound
from speedcheck.engine.priors.branch_and_bound import bittape_kernel
from speedcheck.engine.priors.branch_and_bound.base import Targets
from speedcheck.engine.priors.branch_and_bound.bittape import BitTapeSearch
from speedcheck.engine.priors.branch_and_bound.weight_tables import compute_weights
from speedcheck.engine.priors.monte_carlo import bittape_kernel as monte_carlo_kernel
from speedcheck.engine.priors.prior_codes import KT
from speedcheck.model import PRIORS, BitTape, Q, Read, Step, Stop, assemble, bits, two_to

CONFIDENCE = Q(999_999, 10**6)
DEPTH_CHANGES = {"[": 1, "]": -1}  # of the nesting of loops

# A step of a `HashMachine` prints a random item of this tuple, and halts once in `HALT_INTERVAL`.
PRINTED_BITS = ("0", "1", "", "", "", "", "", "")
HALT_INTERVAL = 23


def find_loop_end(text, start_index):
    """Return the index in `text` after the `]` that closes the `[` at `start_index`."""
    depths = np.cumsum([DEPTH_CHANGES.get(op, 0) for op in text[start_index:]])
    return start_index + 1 + int(np.argmin(depths > 0))


def create_root(x):
    """Return the kernel's query, code and root run for the target `x`."""
    query = BitTapeSearch(PRIORS["solomonoff"], Targets(bits(x))).build_query(math.inf)
    code = np.zeros(1, bittape_kernel.CODE)[0]
    run = np.zeros(1, bittape_kernel.RUN)[0]
    bittape_kernel.initialize_root(compute_weights("solomonoff")[0], query, code, run)
    return query, code, run


def trace_kernel(text, cells, x):
    """Run the kernel for the target `x` along the path of the program `text`.

    `cells` holds the value of the current cell before each executed instruction.

    Returns:
        The final run record, the resolved mass of `x`, and the mass that was cut.
    """
    weights = compute_weights("solomonoff")[0]
    query, code, run = create_root(x)
    text_index_by_slot = {0: 0}
    assigned_bit_count = 0
    while run["choice_count"]:
        if run["choice_count"] == bittape_kernel.BIT_CHOICE_COUNT:
            executed_count = (
                run["time"] - assigned_bit_count - len(assemble("]")) * run["hole_count"]
            )
            bittape_kernel.assign_input_bit(run, np.uint8(cells[executed_count]))
        else:
            slot = run["program_counter"]
            index = text_index_by_slot[slot]
            op = text[index]
            bittape_kernel.assign_opcode(weights, code, run, np.uint8(INSTRUCTIONS.index(op)))
            assigned_bit_count += len(assemble(op))
            if op == "[":
                text_index_by_slot[code["jump_slot"][slot]] = index + 1
                text_index_by_slot[code["next_slot"][slot]] = find_loop_end(text, index)
            elif op != "]":
                text_index_by_slot[code["next_slot"][slot]] = index + 1
        bittape_kernel.advance_run(weights, query, code, run)
    return run, query["resolved_mass"][1], query["cut_mass"][0]


def compute_kernel_times(text, x, horizon):
    """Run the Monte Carlo kernel on the program `text` with all data, up to the time `horizon`.

    Returns:
        The probability that it completes `x` at each time, and whether a run was cut off.
    """
    code = np.zeros(1, monte_carlo_kernel.CODE)[0]
    target = np.array(list(x), np.uint8)
    probability_by_time = Counter()
    was_cut = False
    root = np.zeros(1, monte_carlo_kernel.RUN)
    monte_carlo_kernel.initialize_root(root[0], 1.0)
    pending_forks = [(root, Q(1))]
    while pending_forks:
        fork, probability = pending_forks.pop()
        instruction_count = fork[0]["instruction_count"]
        next_opcodes = [
            INSTRUCTIONS.index(op) for op in text[instruction_count : instruction_count + 1]
        ]
        branches = next_opcodes if fork[0]["program_counter"] == instruction_count else [0, 1]
        for branch in branches:
            child = fork.copy()
            if not monte_carlo_kernel.apply_choice(code, child[0], branch, KT):
                continue
            status = monte_carlo_kernel.advance_run(code, child[0], target, KT, float(horizon))
            time = int(child[0]["time"])
            forced_bits = int(child[0]["forced_bits"])
            was_cut |= status == monte_carlo_kernel.CUT
            if status == monte_carlo_kernel.COMPLETED and time <= horizon:
                probability_by_time[time] += probability / len(branches) * two_to(-forced_bits)
            elif status == monte_carlo_kernel.FORKED and time < horizon:
                pending_forks.append((child, probability / len(branches)))
    return probability_by_time, was_cut


def estimate_prior(machine, x, prior, eps=Q(1, 10**30), seed=0, **options):
    """Return the Monte Carlo bounds on `prior` at `x`, by default on one worker."""
    options = {"workers": 1} | options
    return bound(x, prior, eps=eps, confidence=CONFIDENCE, seed=seed, machine=machine, **options)


class InterpretedBitTape(BitTape):
    """BitTape with an overridden `step`, so that the engine does not use the kernel."""

    def step(self, state):
        """Return BitTape's event in `state`."""
        return super().step(state)


class FunctionMachine:
    """A machine that starts in state 0, and whose transition function is `step`."""

    def __init__(self, step):
        self.step = step

    def start(self):
        """Return the initial state, 0."""
        return 0


@dataclass(frozen=True)
class HashMachine:
    """A finite machine whose steps are a pseudorandom function of `key` and the input so far.

    If `key_count` is given, it has that many states at each time, so programs share states.
    """

    key: int
    max_steps: int = 18
    key_count: int | None = None

    def start(self):
        """Return the initial key and the time 0."""
        return self.key, 0

    def step(self, state):
        """Return a read, or a plain step if the key in `state` is a multiple of 3."""
        key, time = state

        def make_step(branch_index):
            """Return a step whose key, output and halting depend on a hash of `branch_index`.

            It always halts at the time `max_steps`.
            """
            digest = hash((key, branch_index)) >> 8
            is_final = time == self.max_steps or digest % HALT_INTERVAL == 0
            next_key = digest % self.key_count if self.key_count else digest
            next_state = Stop.HALTED if is_final else (next_key, time + 1)
            return Step(next_state, PRINTED_BITS[digest % len(PRINTED_BITS)])

        return Read(make_step(0), make_step(1)) if key % 3 else make_step(2)
