"""A mixture over BitTape programs that learns online: a lower bound on S_Kt, S_Fast or M."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import exp2, inf, log2

import numpy as np

from speedcheck.engine.online.protocol import Encoding
from speedcheck.engine.programs.kernel import MAX_SILENT_STEPS, UNAVAILABLE, get_action_bit
from speedcheck.engine.programs.merging import merge_runs
from speedcheck.engine.programs.records import (
    HISTORY,
    MAX_REFERENCE_COUNT,
    RING_LENGTH,
    Array,
    create_query,
    format_code,
    resolve_prior,
)
from speedcheck.engine.programs.recovery import RecoverySearch
from speedcheck.engine.programs.run_search import RunSearch, concatenate_runs, create_root_runs
from speedcheck.engine.programs.simple_programs import (
    COPY_PROGRAM_TEXT,
    KnownProgram,
    compute_copy_cost,
    compute_log2_program_weight,
)
from speedcheck.model.errors import InputError
from speedcheck.model.priors import Prior
from speedcheck.model.validation import validate_instance, validate_integer

DEFAULT_CAPACITY = 2**16
MAX_CAPACITY = 2**22
#: The capacity halves every `CAPACITY_HALF_LIFE` bits after `FULL_CAPACITY_BITS`, to this fraction.
FULL_CAPACITY_BITS, CAPACITY_HALF_LIFE, MIN_CAPACITY_FRACTION = 12, 4, 1 / 256
#: While the predictions are poor, it falls only as 1 / (1 + bits / CAPACITY_DECAY_BITS).
CAPACITY_DECAY_BITS = 4
SIMULATED_CAPACITY = 32
STEPS_PER_RUN = 256
#: A run is dropped when its fraction of the mass is below 2^-EXTRA_GAP / capacity.
EXTRA_GAP = 8

DEFAULT_SEARCH_STEPS = 2**22
MAX_SEARCH_STEPS = 2**32
#: The search's steps for each bit fall as 1 / (1 + bits / SEARCH_DECAY_BITS).
SEARCH_DECAY_BITS = 16
LOSS_DECAY = 0.8
MIN_SEARCH_LOSS = 0.02

#: `ProgramMixture.program` is chosen among this many of the heaviest runs.
MAX_FORMATTED_RUNS = 1000
MAX_EXPONENT = 1000  # 2 to a much higher power overflows a float
MAX_CACHED_NODES = 10_000
#: More would overwrite entries of the ring buffers that are read again after `undo`.
MAX_SIMULATED_BITS = RING_LENGTH // 2
#: Bounds on the relative rounding error that one bit adds to a log₂ mass, and on the magnitude
#: of the other logarithms in that computation.
ROUNDING_ERROR_PER_BIT, MAX_LOG2_TERM = 2.0**-44, 64
MAX_PHASES = 24
MAX_SYMBOL_BITS = 16
#: The minimum probability that is returned, as 1 minus anything smaller would round to 1.
MIN_PROBABILITY = 2.0**-53


@dataclass
class _Node:
    """The programs that print one history, with the nodes after each action and bit."""

    runs: Array
    known_programs: tuple[KnownProgram, ...]
    bit_count: int
    log2_mass: float
    children: dict[int, tuple[_Node, _Node]] = field(default_factory=dict)


class ProgramMixture:
    """An `OnlineModel` whose mass is a lower bound on a prior, summed over a set of programs.

    The set holds the heaviest programs found so far that print the history. The mass is never below
    the weight of `,.]`, which prints any string, or of a known program. While the predictions are
    poor, a search from the root returns programs that were dropped. The work for each bit and the
    memory are bounded, and the results depend only on the arguments and the earlier bits.

    Args:
        prior: "kt", "fast" or "solomonoff".
        encoding: With actions, the machine is mixed-input BitTape, and otherwise BitTape.
        programs: Known programs, as BitTape text or bits. Each is kept until it prints a wrong bit.
        capacity: The maximum number of runs, or sets of programs, to keep during the first bits.
        search_steps: The maximum steps of the search from the root for each bit.
        phases: If given, nothing is dropped or added, and the mass equals FAST's partial sum after
            this many phases. It can then reach 0.

    >>> mixture = ProgramMixture("kt", capacity=1000, search_steps=0)
    >>> for bit in [0, 0, 1] * 10:
    ...     mixture.update(0, bit)
    >>> mixture.program, mixture.predict() < 0.001
    ('..+.+]', True)
    """

    def __init__(
        self,
        prior: str | type[Prior] = "kt",
        encoding: Encoding | None = None,
        *,
        programs: Iterable[str] = (),
        capacity: int = DEFAULT_CAPACITY,
        search_steps: int = DEFAULT_SEARCH_STEPS,
        phases: int | None = None,
    ) -> None:
        self.prior = resolve_prior(prior)
        self.encoding = Encoding() if encoding is None else encoding
        validate_instance("encoding", self.encoding, Encoding, "Encoding(2, 2)")
        self.capacity = validate_integer("capacity", capacity, 1, MAX_CAPACITY)
        self.search_steps = validate_integer("search_steps", search_steps, 0, MAX_SEARCH_STEPS)
        self.phases = None if phases is None else validate_integer("phases", phases, 1, MAX_PHASES)
        action_bit_count = self.encoding.action_bit_count
        percept_bit_count = self.encoding.percept_bit_count
        validate_integer("the bits of an action", action_bit_count, 0, MAX_SYMBOL_BITS)
        self._is_mixed_input = action_bit_count > 0
        program_texts = [programs] if isinstance(programs, str) else list(programs)
        if program_texts and phases is not None:
            raise InputError("`programs` cannot be combined with `phases`, which fixes the set")
        known_programs = tuple(
            KnownProgram.parse_program(text, is_mixed_input=self._is_mixed_input)
            for text in program_texts
        )
        query = create_query(self.prior, action_bit_count, percept_bit_count)
        query["phases"] = self.phases or 0
        self._recovery = RecoverySearch(query)
        self._expansion = RunSearch(query)
        self._history = np.zeros(1, HISTORY)
        self._recent_loss = 0.0
        self._cached_node_count = 0
        # The real history's node, followed by one node for each simulated update.
        self._nodes = [_Node(create_root_runs(), known_programs, 0, 0.0)]

    @property
    def log2_mass(self) -> float:
        """A lower bound on log₂ of the prior's unnormalised mass on the history."""
        node = self._nodes[-1]
        if node.bit_count == 0:
            # Phase i of FAST adds 2^-i to S_Fast of the empty string.
            if self.phases and self.prior.name == "fast":
                return log2(1 - 2.0**-self.phases)
            return 0.0
        # Each bit adds a few roundings to a logarithm whose magnitude grows with the bit count.
        max_magnitude = MAX_LOG2_TERM - node.log2_mass
        return node.log2_mass - (node.bit_count + 1) * max_magnitude * ROUNDING_ERROR_PER_BIT

    @property
    def program(self) -> str:
        """The code with the greatest weight, with its data omitted and unused loops empty.

        The candidates are the `MAX_FORMATTED_RUNS` heaviest runs and, without `phases`, `,.]` and
        the known programs, whose text is unchanged. It is "" before the first bit, or if there is
        no candidate.
        """
        node = self._nodes[-1]
        weights: defaultdict[str, float] = defaultdict(float)
        for run in _select_heaviest_runs(node.runs, MAX_FORMATTED_RUNS):
            weights[format_code(run)] += exp2(run["log2_weight"] - node.log2_mass)
        if node.bit_count and not self.phases:
            for text, weight in self._list_simple_programs(node.known_programs, node.bit_count):
                weights[text] = max(weights[text], exp2(weight - node.log2_mass))
        return max(weights, key=weights.__getitem__, default="")

    def predict(self, action: int = 0, /) -> float:
        """Return S(x1) / (S(x0) + S(x1)) for the history x and `action`, rounded into (0, 1).

        Raises:
            InputError: If `action` is invalid, or no program prints a next bit within `phases`.
        """
        zero_child, one_child = self._expand_current_node(action)
        if zero_child.log2_mass == one_child.log2_mass == -inf:
            raise InputError(
                f"no program prints the next bit within {self.phases} phases: increase `phases`"
            )
        probability = 1 / (1 + exp2(min(zero_child.log2_mass - one_child.log2_mass, MAX_EXPONENT)))
        return min(max(probability, MIN_PROBABILITY), 1 - MIN_PROBABILITY)

    def update(self, action: int, bit: int, simulated: bool = False, /) -> None:
        """Condition on the next `bit`. A `simulated` update keeps few runs, and can be undone.

        Without `phases`, a real update also searches for dropped programs while the predictions are
        poor.

        Raises:
            InputError: If `action` or `bit` is invalid, too many simulated updates await `undo`, or
                a real update follows a simulated one.
        """
        if bit not in (0, 1):
            raise InputError(f"`bit` must be 0 or 1, got {bit!r}")
        if not simulated and len(self._nodes) > 1:
            raise InputError("every simulated update must be undone before a real update")
        max_update_count = MAX_SIMULATED_BITS // max(self.encoding.action_bit_count, 1) - 1
        if len(self._nodes) > max_update_count:
            raise InputError(f"at most {max_update_count:,} simulated updates can await `undo`")
        children = self._expand_current_node(action)
        child = children[int(bit)]
        self._history["bits"][0, (child.bit_count - 1) % RING_LENGTH] = bit
        if simulated:
            self._nodes.append(child)
            return
        child.children.clear()
        self._cached_node_count = 0
        self._nodes = [child]
        if not self.phases:
            log2_total_mass = float(np.logaddexp2(children[0].log2_mass, children[1].log2_mass))
            loss = log2_total_mass - child.log2_mass
            self._recent_loss = max(min(loss, 1.0), LOSS_DECAY * self._recent_loss)
            self._recover_runs(child)

    def undo(self) -> None:
        """Revert the most recent simulated update. Raise `InputError` if there is none."""
        if len(self._nodes) == 1:
            raise InputError("there is no simulated update to undo")
        self._nodes.pop()

    def _expand_current_node(self, action: int) -> tuple[_Node, _Node]:
        """Write `action` to the history, and return the cached or new nodes after a 0 and a 1.

        Raises `InputError` unless `action` is the index of an action.
        """
        node = self._nodes[-1]
        if action not in range(self.encoding.action_count or 1):
            raise InputError(
                f"`action` must be an index below {self.encoding.action_count or 1}, got {action!r}"
            )
        if self._is_mixed_input:
            cycle_index = node.bit_count // self.encoding.percept_bit_count
            first_index = cycle_index * self.encoding.action_bit_count
            for index, action_bit in enumerate(self.encoding.encode_action(action), first_index):
                self._history["action_bits"][0, index % RING_LENGTH] = action_bit
        if action in node.children:
            return node.children[action]
        children = self._expand_node(node)
        if self._cached_node_count < MAX_CACHED_NODES:
            self._cached_node_count += 1
            node.children[action] = children
        return children

    def _compute_capacity(self, bit_count: int) -> int:
        """Return the maximum number of runs to extend after `bit_count` bits."""
        if len(self._nodes) > 1:
            return min(self.capacity, SIMULATED_CAPACITY)
        initial_fraction = exp2(min(0, FULL_CAPACITY_BITS - bit_count) / CAPACITY_HALF_LIFE)
        loss_fraction = self._recent_loss / (1 + bit_count / CAPACITY_DECAY_BITS)
        capacity = round(
            self.capacity * max(initial_fraction, loss_fraction, MIN_CAPACITY_FRACTION)
        )
        return max(capacity, min(self.capacity, SIMULATED_CAPACITY))

    def _expand_node(self, node: _Node) -> tuple[_Node, _Node]:
        """Run the programs of `node` to their next print, and return the nodes for a 0 and a 1.

        Without `phases`, only the heaviest runs are extended, within a threshold and a step limit,
        and runs in the same state are merged.
        """
        query = self._expansion.query
        query["known_bit_count"] = node.bit_count
        query["goal"] = node.bit_count + 1
        if self.phases:
            start_runs = node.runs
            query["log2_threshold"] = -4 * MAX_PHASES  # below every weight that FAST finds
            step_count = 2**62  # no limit
        else:
            capacity = self._compute_capacity(node.bit_count)
            start_runs = _select_heaviest_runs(node.runs, capacity)
            max_log2_gap = (log2(capacity) + EXTRA_GAP) * -query["log2_z"]
            query["log2_threshold"] = node.log2_mass - max_log2_gap
            step_count = STEPS_PER_RUN * capacity + MAX_SILENT_STEPS
        self._expansion.restart_search(start_runs)
        runs = self._expansion.advance_search(step_count, self._history)
        if not self.phases:
            runs = merge_runs(query, runs, are_disjoint=True)
        outputs = [program.print_next_bit(self._get_action_bit) for program in node.known_programs]
        zero_child, one_child = (
            self._create_node(
                runs.compress(runs["last_bit"] == bit),
                tuple(program for output, program in filter(None, outputs) if output == bit),
                node.bit_count + 1,
            )
            for bit in (0, 1)
        )
        return zero_child, one_child

    def _get_action_bit(self, index: int) -> int | None:
        """Return action bit `index`, or None if it is of a later cycle or has left the buffer."""
        bit_count = self._nodes[-1].bit_count
        action_bit = get_action_bit(self._expansion.query, self._history[0], bit_count, index)
        return None if action_bit == UNAVAILABLE else action_bit

    def _create_node(
        self, runs: Array, known_programs: tuple[KnownProgram, ...], bit_count: int
    ) -> _Node:
        """Return the node of `runs` and `known_programs`, which have printed `bit_count` bits."""
        log2_mass = _sum_log2_weights(runs["log2_weight"])
        if not self.phases:
            # A simple program may also be in a run, so the two weights cannot be added.
            simple_programs = self._list_simple_programs(known_programs, bit_count)
            log2_mass = max(log2_mass, *(weight for _, weight in simple_programs))
        return _Node(runs, known_programs, bit_count, log2_mass)

    def _list_simple_programs(
        self, known_programs: Iterable[KnownProgram], bit_count: int
    ) -> list[tuple[str, float]]:
        """Return the text and log₂ weight of `known_programs` and of `,.]` at `bit_count` bits."""
        costs = [(program.text, (program.length, program.time)) for program in known_programs]
        costs.append(
            (COPY_PROGRAM_TEXT, compute_copy_cost(bit_count, is_mixed_input=self._is_mixed_input))
        )
        return [(text, compute_log2_program_weight(self.prior, *cost)) for text, cost in costs]

    def _recover_runs(self, node: _Node) -> None:
        """Search from the root, for steps in proportion to the recent loss.

        The mass of the current `node` is stored in the history, and `node` is replaced by one with
        the `capacity` heaviest of its runs and those found. There is no search at a loss below
        `MIN_SEARCH_LOSS`, and nothing changes after `MAX_REFERENCE_COUNT` bits.
        """
        if node.bit_count > MAX_REFERENCE_COUNT:
            return
        self._history["log2_masses"][0, node.bit_count - 1] = node.log2_mass
        step_count = int(
            self.search_steps * self._recent_loss / (1 + node.bit_count / SEARCH_DECAY_BITS)
        )
        if self._recent_loss < MIN_SEARCH_LOSS or step_count == 0:
            return
        recovered_runs = self._recovery.find_runs(step_count, self._history, node.bit_count)
        runs = concatenate_runs(node.runs, recovered_runs)
        runs = merge_runs(self._expansion.query, runs, are_disjoint=False)
        runs["credit"] = 0
        runs = _select_heaviest_runs(runs, self.capacity)
        self._nodes = [self._create_node(runs, node.known_programs, node.bit_count)]


def compile_kernels() -> None:
    """Compile or load the kernels, so that a later timing excludes that."""
    ProgramMixture(capacity=1, search_steps=0).update(0, 0)


def _select_heaviest_runs(runs: Array, run_count: int) -> Array:
    """Return the `run_count` heaviest of `runs`, heaviest first."""
    return runs.take(np.argsort(-runs["log2_weight"], kind="stable")[:run_count])


def _sum_log2_weights(log2_weights: Array) -> float:
    """Return log₂ of the sum of 2^w over `log2_weights`, which is −∞ if there are none."""
    max_log2_weight = float(log2_weights.max(initial=-inf))
    if max_log2_weight == -inf:
        return -inf
    return max_log2_weight + log2(np.exp2(log2_weights - max_log2_weight).sum())
