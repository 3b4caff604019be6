"""The certified bounds agree with the model's literal FAST and with independent results."""

import random
import signal
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from speedcheck import model
from speedcheck.engine.opcodes import INSTRUCTIONS
from speedcheck.engine.priors import bound, predict, table
from speedcheck.engine.priors.branch_and_bound.base import END_PATH, FIRST_PATH, Targets, Task
from speedcheck.engine.priors.branch_and_bound.bittape import BitTapeSearch
from speedcheck.engine.priors.branch_and_bound.generic import GenericSearch
from speedcheck.engine.priors.branch_and_bound.weight_tables import compute_weights
from speedcheck.engine.priors.segments import make_keyed_machine
from speedcheck.model import BitTape, Fast, Interval, Q, Read, Step, Stop, two_to
from speedcheck.model.approximation import copying
from speedcheck.model.prediction import Bernoulli
from tests.engine.priors.helpers import DEPTH_CHANGES, InterpretedBitTape

parametrize_priors = pytest.mark.parametrize("prior", model.PRIORS)
PHASE_COUNT = 21


def iterate_slices(search, level, start=FIRST_PATH, stop=END_PATH):
    """Yield the range and the sums of each slice from `start` to `stop`."""
    while start is not None:
        result = search.explore_slice(Task(start, stop, level))
        yield (start, result.resume_path or stop), result.sums
        start = result.resume_path


def sum_range(search, level, start=FIRST_PATH, stop=END_PATH):
    """Return the resolved and unresolved sums of `search` at `level`, from `start` to `stop`."""
    return sum(sums for _, sums in iterate_slices(search, level, start, stop))


def make_matcher(expected):
    """Return a matcher for `expected` that allows only floating-point rounding error."""
    return pytest.approx(expected, rel=1e-11, abs=0)


@cache
def list_literal_computations():
    """Return the computations with at most 5 output bits in `PHASE_COUNT` phases of FAST."""
    return list(Fast(BitTape(), PHASE_COUNT).all_computations(5))


@parametrize_priors
def test_kernel_sums_equal_those_of_literal_fast(prior):
    prior_class = model.PRIORS[prior]
    expected = dict.fromkeys(model.strings_up_to(5), Q(0))
    for computation in list_literal_computations():
        expected[computation.output] += prior_class.weight(
            len(computation.program), computation.time
        )
    del expected[""]
    level = 2 * PHASE_COUNT if prior == "fast" else PHASE_COUNT + 3
    table_sums = sum_range(BitTapeSearch(prior_class, Targets("", 5), phases=PHASE_COUNT), level)
    assert list(table_sums[0, 2:]) == make_matcher(list(map(float, expected.values())))
    for x, mass in expected.items():
        single_sums = sum_range(BitTapeSearch(prior_class, Targets(x), phases=PHASE_COUNT), level)
        assert single_sums[0, 1] == make_matcher(float(mass)), x


@parametrize_priors
def test_upper_bound_covers_literal_fast_at_every_threshold(prior):
    prior_class = model.PRIORS[prior]
    literal_masses = dict.fromkeys(model.strings_up_to(5), 0)
    for computation in list_literal_computations():
        literal_masses[computation.output] += float(
            prior_class.weight(len(computation.program), computation.time)
        )
    for targets in Targets("", 5), Targets("0", 2), Targets("1"), Targets("010"), Targets("0" * 5):
        for level in np.arange(0, 30 if prior == "fast" else 15, 0.5):
            upper_bounds = sum_range(BitTapeSearch(prior_class, targets), level).sum(axis=0)
            first_index = 1 if targets.stem else 2  # the search omits the empty string
            for index in range(first_index, targets.size):
                assert literal_masses[targets.get_string(index)] <= upper_bounds[index], (
                    targets,
                    level,
                )


@pytest.mark.parametrize("prior, level", [("fast", 42), ("kt", 21), ("solomonoff", 15)])
@pytest.mark.parametrize("targets", [Targets("1"), Targets("00"), Targets("0" * 9), Targets("", 3)])
def test_sampled_cuts_cover_the_mass_of_their_subtrees(prior, level, targets):
    """Up to 400 slices are checked separately, so slack in one cannot hide an error in another."""
    search = BitTapeSearch(model.PRIORS[prior], targets)
    fine_level = 1.35 * level
    slices = list(iterate_slices(replace(search, slice_work=0), level))
    for path_range, coarse_sums in random.Random(0).sample(slices, min(len(slices), 400)):
        fine_sums = sum_range(search, fine_level, *path_range)
        assert np.all(coarse_sums[0] <= fine_sums[0] * (1 + 1e-12)), path_range
        assert np.all(fine_sums[0] <= coarse_sums.sum(axis=0) * (1 + 1e-12)), path_range


@parametrize_priors
@pytest.mark.parametrize("targets", [Targets("0110"), Targets("01", 2)])
def test_kernel_slices_partition_the_tree(prior, targets):
    level = 34 if prior == "fast" else 15
    unsliced_search = BitTapeSearch(model.PRIORS[prior], targets, slice_work=2**40)
    sliced_search = replace(unsliced_search, slice_work=20)
    assert sum_range(sliced_search, level) == make_matcher(sum_range(unsliced_search, level))


@parametrize_priors
@pytest.mark.parametrize("targets", [Targets("0110"), Targets("01", 2)])
def test_generic_slices_partition_the_tree(prior, targets, monkeypatch):
    coarse_level, fine_level = (20, 24) if prior == "fast" else (9.5, 11)
    search = GenericSearch(model.PRIORS[prior], targets, machine=make_keyed_machine(BitTape()))
    monkeypatch.setattr("speedcheck.engine.priors.branch_and_bound.generic.SLICE_WORK", 2**40)
    expected = sum_range(search, fine_level)
    monkeypatch.setattr("speedcheck.engine.priors.branch_and_bound.generic.SLICE_WORK", 0)
    path_ranges = [path_range for path_range, _ in iterate_slices(search, coarse_level)]
    assert len(path_ranges) > 5
    assert np.array_equal(
        sum(sum_range(search, fine_level, *path_range) for path_range in path_ranges), expected
    )


@pytest.mark.parametrize("prior", ["fast", "kt"])
def test_hole_weights_equal_sums_over_program_texts(prior):
    weights = compute_weights(prior)[0]
    weight_by_length = np.zeros(15)  # by the length in bits, less the 2 bits of the closing `]`
    print_fraction = 0
    pending_texts = [("", 0, 1)]
    while pending_texts:
        text, length, depth = pending_texts.pop()
        if depth == 0:
            weight = weights["bit_weight"] ** length / weights["hole_weight"]
            weight_by_length[length - 2] += weight
            if "." in text:
                print_fraction += weight
            continue
        for op in INSTRUCTIONS:
            next_length = length + len(model.assemble(op))
            if next_length <= 16:
                pending_texts.append((text + op, next_length, depth + DEPTH_CHANGES.get(op, 0)))

    distribution = weights["hole_length_distribution"]
    assert distribution[1, :15] == make_matcher(weight_by_length)
    assert distribution[2, :15] == make_matcher(
        np.convolve(weight_by_length, weight_by_length)[:15]
    )
    # The remaining weight is that of longer texts, which count in the upper bound.
    assert 1 - 1e-8 < distribution[1].sum() < 1 + 1e-12
    omitted_weight = 1 - weight_by_length.sum()
    assert print_fraction <= weights["hole_print_fraction"] <= print_fraction + omitted_weight


def test_run_that_exceeds_the_tape_window_counts_in_the_upper_bound():
    """`>[>.]+[<]]` prints lengthening runs of 1s, and so exceeds the kernel's tape window."""
    program = model.assemble(">[>.]+[<]]")
    result = model.run(BitTape(), program, 20_000)
    # The edges from the root, where the skipped loop is filled in only in the second iteration.
    start = bytes(map(INSTRUCTIONS.index, ">[+[<]]>.]"))
    stop = start[:-1] + bytes([start[-1] + 1])
    program_mass = make_matcher(2.0 ** -len(program))
    for bit_count, expected in (1000, (program_mass, 0)), (3000, (0, program_mass)):
        search = BitTapeSearch(model.M, Targets(result.output[:bit_count]))
        resolved_mass, unresolved_mass = sum_range(search, 60, start, stop)[:, 1]
        assert result.prints[bit_count - 1][0] == len(program)
        assert (resolved_mass, unresolved_mass) == expected


# From a plain depth-first search in C, with none of the engine's rules.
REFERENCE_INTERVALS = [
    ("fast", "0", "0.03152013", "0.03152031"),
    ("fast", "1", "2.624058e-4", "2.624074e-4"),
    ("fast", "01", "1.681404e-5", "1.681415e-5"),
    ("fast", "0110", "5.02668e-7", "5.02691e-7"),
    ("fast", "00000000", "2.693672e-4", "2.693688e-4"),
    ("fast", "01101001", "9.376300e-11", "9.468999e-11"),
    ("kt", "0", "0.092636", "0.093617"),
    ("kt", "1", "0.006920", "0.007901"),
    ("kt", "01", "0.002822", "0.004567"),
]


@pytest.mark.parametrize("prior, x, lower, upper", REFERENCE_INTERVALS)
def test_bounds_overlap_the_reference_intervals(prior, x, lower, upper):
    reference_interval = Interval(lower, upper)
    eps = reference_interval.width / reference_interval.lower / 10
    result = bound(x, prior, eps=eps)
    assert result.reached
    assert result.interval.meets(reference_interval)


@pytest.mark.parametrize(
    "x, eps, mean, standard_error",
    [
        ("0", 4e-4, 0.092919, 1.2e-5),
        ("1", 5e-3, 0.0070117, 2.3e-6),
        ("01", 0.02, 0.0029546, 3.4e-6),
    ],
)
def test_bounds_on_kt_agree_with_plain_sampling(x, eps, mean, standard_error):
    result = bound(x, "kt", eps=eps)
    assert result.reached
    assert result.lower - 3 * standard_error <= mean <= result.upper + 3 * standard_error


@pytest.mark.parametrize("prior, eps", [("fast", 1e-3), ("kt", 0.5), ("solomonoff", 3)])
def test_the_generic_search_agrees_with_the_kernel(prior, eps):
    """The generic search cannot decide loops that drift, so its interval for M is wide."""
    result = bound("1", prior, eps=eps, machine=InterpretedBitTape())
    assert result.reached
    assert result.interval.meets(bound("1", prior, eps=eps / 10).interval)


@dataclass(frozen=True)
class CountingMachine:
    """Prints 1 on input 0. On input 1 it increments a counter, modulo `period` if given."""

    period: int | None

    def start(self):
        """Return "initial", the state before the first read."""
        return "initial"

    def step(self, counter):
        """Return a read in the initial state, and otherwise a step that increments `counter`."""
        if counter == "initial":
            return Read(Step(Stop.HALTED, "1"), Step(0))
        return Step((counter + 1) % self.period if self.period else counter + 1)


def make_interrupt_callback(should_interrupt):
    """Return a callback that raises SIGINT when `should_interrupt` is true of the progress."""

    def handle_progress(progress):
        if should_interrupt(progress):
            signal.raise_signal(signal.SIGINT)

    return handle_progress


def test_run_is_dropped_only_if_its_state_repeats():
    assert bound("1", "solomonoff", machine=CountingMachine(37)).interval == Interval("1/2", "1/2")
    callback = make_interrupt_callback(lambda progress: progress.work > 20_000 and progress.lower)
    result = bound("1", "solomonoff", machine=CountingMachine(None), on_progress=callback)
    assert (result.lower, result.upper, result.reached) == (Q(1, 2), 1, False)


def test_masses_below_the_smallest_double_are_bounded():
    x = f"{random.Random(1).getrandbits(10_000):010000b}"
    witness = copying(x)
    result = bound(x, on_progress=make_interrupt_callback(lambda progress: progress.upper < 1e-9))
    assert result.lower == model.SFast.weight(len(witness.program), witness.time)
    assert result.upper < 1e-9


def test_generic_search_is_exact_below_the_smallest_double():
    x = f"{random.Random(1).getrandbits(1200):01200b}"
    decoder = model.Decoder(lambda y: two_to(-len(y)))
    assert bound(x, "solomonoff", machine=decoder).interval == Interval.of(two_to(-1200))


def test_bounds_on_a_long_periodic_string_converge():
    result = bound("01" * 5000)
    assert result.reached
    assert result.lower >= model.SFast.weight(7, 30_002)  # the program `.+]`


def test_a_table_agrees_with_single_searches():
    result = table(4, eps=1e-4)
    assert result.reached
    assert list(result.intervals) == list(model.strings_up_to(4))
    for x, interval in result.intervals.items():
        assert interval.meets(bound(x, eps=1e-6).interval)


@pytest.mark.parametrize("x", ["", "0101", "111", "01101001"])
def test_prediction_agrees_with_ratios_of_bounds(x):
    result = predict(x)
    prefix_mass = bound(x, eps=1e-3).interval
    probabilities = {bit: bound(x + bit, eps=1e-3).interval / prefix_mass for bit in "01"}
    assert all(result.next[bit].meets(probabilities[bit]) for bit in "01")
    assert result.prediction == ("1" if probabilities["1"] > probabilities["0"] else "0")


def test_prediction_takes_less_work_than_a_bound_on_the_extended_string():
    assert predict("0101", workers=1).work < bound("01011", workers=1).work


def test_tied_prediction_is_undecided():
    tied_result = predict("01", "solomonoff", machine=model.Decoder(Bernoulli("1/2")))
    assert (tied_result.prediction, tied_result.next["0"]) == (None, Interval("1/2", "1/2"))


def test_prediction_after_an_impossible_prefix_is_rejected():
    with pytest.raises(model.InputError, match="never prints"):
        predict("0", machine=CountingMachine(2))
