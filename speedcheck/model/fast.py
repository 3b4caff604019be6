"""The FAST algorithm, whose phase i gives each program p of at most i bits 2^(i−|p|) steps."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import lru_cache
from typing import NamedTuple

from speedcheck.model.computations import EMPTY, Computation
from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import (
    Machine,
    Read,
    Step,
    Stop,
    get_printed_bit,
    run,
    step_machine,
)
from speedcheck.model.machines.purity import guard_machine
from speedcheck.model.steps import compute_step_limit
from speedcheck.model.strings import Bits, bits, strings_up_to
from speedcheck.model.validation import validate_integer

MAX_PHASES = 26  # on any machine; k phases take up to 2^k steps

# More than MAX_PHASES phases, or the limit, need a machine that finishes within these bounds.
MAX_FINITE_MACHINE_PHASES = 10**6
MAX_FINITE_MACHINE_STEPS = 2**17
MAX_FINITE_MACHINE_BITS = 256
# This phase already gives each program within those bounds more steps than they allow.
_MAX_EFFECTIVE_PHASE = 512

PROGRESS_INTERVAL_STEPS = 2**12


@lru_cache(maxsize=4096)
def _get_step_limit(phase_number: int | None, program_length: int) -> int:
    """Return the whole steps that phase `phase_number` gives a program of `program_length` bits.

    None, or a phase after `_MAX_EFFECTIVE_PHASE`, gives as many as that phase does.
    Phase 0 gives 0.
    """
    if phase_number is None:
        phase_number = _MAX_EFFECTIVE_PHASE
    if not phase_number:
        return 0
    return int(compute_step_limit(min(phase_number, _MAX_EFFECTIVE_PHASE), program_length))


class Phase(NamedTuple):
    """The result of one phase of the literal algorithm."""

    #: The computations that the phase finds.
    computations: frozenset[Computation]
    #: The number of steps that it allots to programs, including the empty program.
    allotted: int
    #: The number of steps that the programs use before they halt or need more input.
    steps: int


def phase(machine: Machine, i: int, longest: int) -> Phase:
    """Return the result of phase `i` of FAST, running each program from the initial state.

    Args:
        machine: The reference machine.
        i: The number of the phase, from 1 to 26.
        longest: The maximum length of an output to include.
    """
    i = validate_integer("i", i, 1, MAX_PHASES)
    longest = validate_integer("longest", longest)
    machine = guard_machine(machine)
    computations = {EMPTY}
    allotted_steps = used_steps = 0
    for program in strings_up_to(i):
        step_limit = _get_step_limit(i, len(program))
        result = run(machine, program, step_limit)
        allotted_steps += step_limit
        used_steps += result.time
        for output_length, (read_count, time) in enumerate(result.prints[:longest], 1):
            if read_count == len(program):
                computations.add(Computation(program, result.output[:output_length], time))
    return Phase(frozenset(computations), allotted_steps, used_steps)


class Node(NamedTuple):
    """What a machine does between reading the last bit of one program and reading the next bit."""

    output: str
    times: tuple[int, ...]  # the time at which each bit of `output` is printed
    children: tuple[Node, Node] | Stop  # the children for 0 and 1, or why there are none
    # The maximum number of bits printed by this node and one path of descendants.
    max_output_length: int


@dataclass(frozen=True, eq=False)
class Fast:
    """The computations that FAST finds in `phases` phases.

    They come from one traversal of the tree of programs, in which programs share their prefixes.

    Args:
        machine: The reference machine.
        phases: The number of phases. None runs a finite machine to completion, so that the priors
            equal their limits.
        target: If given, a run is dropped once it has left this string or completed it. The
            result then answers queries only about `target` and its prefixes.
        on_progress: Called with the number of steps so far, every few thousand steps. It may
            raise an exception to cancel the traversal.

    Raises:
        InputError: If the machine is not pure, or if `phases` is above 26 or None and the machine
            does not finish within 2^17 steps and 256 bits of input.

    >>> from speedcheck.model import BitTape
    >>> [(c.program, c.time) for c in Fast(BitTape(), 8).computations("0")]
    [('00', 3), ('10100', 7)]
    """

    machine: Machine
    phases: int | None
    target: str | None = None
    _: KW_ONLY
    on_progress: InitVar[Callable[[int], None] | None] = None
    #: The root of the tree of programs.
    root: Node = field(init=False, repr=False)
    #: The number of machine steps that the traversal simulated.
    steps: int = field(init=False, repr=False)

    def __post_init__(self, on_progress: Callable[[int], None] | None) -> None:
        machine = guard_machine(self.machine)
        if self.phases is not None:
            phases = validate_integer("phases", self.phases, 0, MAX_FINITE_MACHINE_PHASES)
            object.__setattr__(self, "phases", phases)
        if self.target is not None:
            object.__setattr__(self, "target", bits(self.target))
        builder = _TreeBuilder(machine, self.phases, on_progress)
        root = builder.build_subtree(Step(machine.start()), 0, 0, self.target)
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "steps", builder.step_count)

    def computations(self, x: Bits) -> list[Computation]:
        """Return the computations of `x` that were found, ordered by program."""
        x = self.answerable(x)
        if not x:
            return [EMPTY] if self.phases != 0 else []
        return [
            Computation(program, x, node.times[len(x) - len(prefix) - 1])
            for program, prefix, node in self._iterate_nodes(x, min_output_length=len(x))
            if (prefix + node.output).startswith(x) and len(prefix) < len(x)
        ]

    def all_computations(self, longest: int) -> Iterator[Computation]:
        """Yield each computation that was found whose output has at most `longest` bits."""
        self._require_no_target("all_computations")
        longest = validate_integer("longest", longest)
        yield from self.computations("")
        pending_nodes = [("", "", self.root)]
        while pending_nodes:
            program, output, node = pending_nodes.pop()
            for bit, time in zip(node.output[: longest - len(output)], node.times, strict=False):
                output += bit
                yield Computation(program, output, time)
            if (
                len(output) < longest
                and node.max_output_length
                and not isinstance(node.children, Stop)
            ):
                pending_nodes.append((program + "1", output, node.children[1]))
                pending_nodes.append((program + "0", output, node.children[0]))

    def outputs(self, longest: int) -> list[str]:
        """Return the printed strings of at most `longest` bits, shortest first."""
        outputs = {computation.output for computation in self.all_computations(longest)}
        return sorted(outputs, key=lambda x: (len(x), x))

    def halting(self, x: Bits) -> list[str]:
        """Return the programs that were found to be read in full, print exactly `x`, and halt."""
        self._require_no_target("halting")
        x = bits(x)
        return [
            program
            for program, prefix, node in self._iterate_nodes(x, min_output_length=len(x))
            if node.children is Stop.HALTED and prefix + node.output == x
        ]

    def cut_short(self, x: Bits) -> Iterator[str]:
        """Yield the programs that are still running and whose output is a prefix of `x`.

        A run that was dropped on completing `target` counts as running.
        """
        x = self.answerable(x)
        for program, prefix, node in self._iterate_nodes(x):
            if node.children is Stop.RUNNING and x.startswith(prefix + node.output):
                yield program

    def answerable(self, x: Bits) -> str:
        """Return `x` as a string. Raise `InputError` if it is not a prefix of a given `target`."""
        x = bits(x)
        if self.target is not None and not self.target.startswith(x):
            raise InputError(
                f"this search followed only target={self.target!r}, and {x!r} is not a prefix of it"
            )
        return x

    def _require_no_target(self, method_name: str) -> None:
        """Raise `InputError` if the tree was pruned, because `method_name` needs all of it."""
        if self.target is not None:
            raise InputError(
                f"{method_name} needs a search without a target, "
                f"and this search followed only target={self.target!r}"
            )

    def _iterate_nodes(self, x: str, min_output_length: int = 0) -> Iterator[tuple[str, str, Node]]:
        """Yield (program, earlier output, node) wherever the earlier output is a prefix of `x`.

        Subtrees whose outputs are all shorter than `min_output_length` are skipped.
        """
        pending_nodes = [("", "", self.root)]
        while pending_nodes:
            program, prefix, node = pending_nodes.pop()
            if len(prefix) + node.max_output_length < min_output_length:
                continue
            yield program, prefix, node
            output = prefix + node.output
            if not isinstance(node.children, Stop) and x.startswith(output):
                pending_nodes.append((program + "1", output, node.children[1]))
                pending_nodes.append((program + "0", output, node.children[0]))


def fold_programs[T](
    search: Fast,
    output_length: int,
    get_term: Callable[[int, int], T],
    step: Callable[[bool, T, T, T], T],
    empty: T,
    *,
    target: str = "",
) -> dict[str, T]:
    """Fold `step` over the tree of programs, separately for each output of `output_length` bits.

    Args:
        search: The search that has built the tree.
        output_length: The length of the outputs.
        get_term: Returns the term of a computation, given its program length and time.
        step: Returns the value of a subtree, given whether its root computes the output, the term
            of that computation, and the values of the two children.
        empty: The value of a subtree that does not compute the output.
        target: The prefix that an output must have to be included.
    """

    def fold_subtree(node: Node, program_length: int, prefix: str) -> dict[str, T]:
        """Return each output's value under `node`, after `program_length` bits and `prefix`."""
        missing_count = output_length - len(prefix)
        if node.max_output_length < missing_count:
            return {}
        output = prefix + node.output[:missing_count]
        if target and node.output and not output.startswith(target[: len(output)]):
            return {}
        if len(output) == output_length:
            time = node.times[missing_count - 1] if output else EMPTY.time
            return {output: step(True, get_term(program_length, time), empty, empty)}
        if isinstance(node.children, Stop):
            return {}
        zero_values = fold_subtree(node.children[0], program_length + 1, output)
        one_values = fold_subtree(node.children[1], program_length + 1, output)
        if not zero_values and not one_values:
            return {}
        return {
            x: step(False, empty, zero_values.get(x, empty), one_values.get(x, empty))
            for x in zero_values | one_values
        }

    return {} if search.phases == 0 else fold_subtree(search.root, 0, "")


class _TreeBuilder:
    """Builds the tree of programs depth first, and counts the machine's steps."""

    def __init__(
        self, machine: Machine, phases: int | None, on_progress: Callable[[int], None] | None
    ) -> None:
        self.machine = machine
        self.phases = phases
        self.on_progress = on_progress
        self.step_count = 0
        self.next_checkpoint = PROGRESS_INTERVAL_STEPS
        self.must_be_finite = phases is None or phases > MAX_PHASES
        # Most nodes print nothing and have one of a few shapes, so they are shared.
        self.silent_nodes: dict[tuple[int, int] | Stop, Node] = {}

    def build_subtree(
        self, step: Step, program_length: int, time: int, remaining_target: str | None
    ) -> Node:
        """Return the node of a program of `program_length` bits, the last read by `step` at `time`.

        `remaining_target` is the part of the target that is not yet printed, or None without one.
        """
        output: list[str] = []
        times: list[int] = []
        step_limit = _get_step_limit(self.phases, program_length)
        children: tuple[Node, Node] | Stop = Stop.RUNNING
        while True:
            if step.prints != "":
                output.append(get_printed_bit(step))
                times.append(time)
                if remaining_target:
                    if remaining_target[0] != step.prints:
                        break
                    remaining_target = remaining_target[1:]
            if isinstance(step.state, Stop):
                children = step.state
                break
            if time >= step_limit or remaining_target == "":
                break
            if self.step_count >= self.next_checkpoint:
                self.report_progress()
            event = step_machine(self.machine, step.state)
            time += 1
            if isinstance(event, Read):
                child_length = program_length + 1
                if time <= _get_step_limit(self.phases, child_length):
                    self.count_steps(2, child_length)
                    children = (
                        self.build_subtree(event.zero, child_length, time, remaining_target),
                        self.build_subtree(event.one, child_length, time, remaining_target),
                    )
                break
            self.count_steps(1, program_length)
            step = event
        return self.make_node(output, times, children)

    def make_node(
        self, output: list[str], times: list[int], children: tuple[Node, Node] | Stop
    ) -> Node:
        """Return a node with these fields. It is a shared one if `output` is empty."""
        key: tuple[int, int] | Stop
        if isinstance(children, Stop):
            key = children
            max_child_length = 0
        else:
            key = (id(children[0]), id(children[1]))
            max_child_length = max(children[0].max_output_length, children[1].max_output_length)
        if output:
            return Node("".join(output), tuple(times), children, len(output) + max_child_length)
        if key not in self.silent_nodes:
            self.silent_nodes[key] = Node("", (), children, max_child_length)
        return self.silent_nodes[key]

    def report_progress(self) -> None:
        """Call `on_progress`, if given, with `step_count`, and schedule the next report."""
        self.next_checkpoint += PROGRESS_INTERVAL_STEPS
        if self.on_progress is not None:
            self.on_progress(self.step_count)

    def count_steps(self, step_count: int, program_length: int) -> None:
        """Add `step_count` steps, taken by a program of `program_length` bits, to the total.

        Raises:
            InputError: If the machine must be finite, and exceeds the limit on steps or bits.
        """
        self.step_count += step_count
        if self.must_be_finite and (
            self.step_count > MAX_FINITE_MACHINE_STEPS or program_length > MAX_FINITE_MACHINE_BITS
        ):
            if self.phases is None:
                problem = "the limit of FAST could not finish: it may never end"
            else:
                problem = (
                    f"{self.phases} phases of FAST could not finish: "
                    f"they take up to 2^{self.phases} steps"
                )
            raise InputError(
                f"{problem}. Use at most {MAX_PHASES} phases, or a machine that finishes within "
                f"{MAX_FINITE_MACHINE_STEPS:,} steps and {MAX_FINITE_MACHINE_BITS} bits of input"
            )
