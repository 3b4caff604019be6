"""Examples of FAST, the priors and the complexities."""

import pytest

from speedcheck.model import (
    BitTape,
    Complexity,
    Decoder,
    Fast,
    InputError,
    Interval,
    K,
    Km,
    Kt,
    M,
    MixedBitTape,
    Prior,
    Q,
    SFast,
    SKt,
    TableMachine,
    TableSemimeasure,
    WithActions,
    fast,
    log2,
    phase,
    prior_named,
    priors,
    strings_of,
    tau,
    two_to,
)
from speedcheck.model.partial_sums import observe_partial_sums, suppress_partial_sum_notifications
from speedcheck.model.prediction import Bernoulli
from tests.model.sizes import LARGE_COUNT
from tests.model.spies import record_calls


@pytest.mark.parametrize(
    ("k", "x", "masses"),
    [
        (6, "0", "1/4 7/256 1/12"),
        (8, "0", "9/32 249/8192 59/672"),
        (8, "1", "1/32 1/8192 1/224"),
        (12, "0", "79/256 32971/1048576 107137/1182720"),
        (12, "1", "11/256 263/1048576 457/78848"),
        (12, "01", "1/64 3/262144 21/14080"),
        (5, "", "1 31/32 1"),
        (0, "", "0 0 0"),
    ],
)
def test_bittape_partial_sums_have_known_values(k, x, masses):
    for search in (Fast(BitTape(), k), Fast(BitTape(), k, target=x)):
        assert [str(prior(search)(x)) for prior in (M, SFast, SKt)] == masses.split()


def test_mixed_input_partial_sums_have_known_values():
    searches = (Fast(WithActions(MixedBitTape(), action), 12) for action in "01")
    assert [M(search)("1") for search in searches] == [Q(5, 128), Q(3, 64)]


@pytest.mark.parametrize(
    ("prior", "x", "lower", "upper"),
    [
        (SFast, "0", "0.03152013", "0.03152031"),
        (SFast, "01", "1.681404e-5", "1.681415e-5"),
        (SFast, "00000000", "2.693672e-4", "2.693688e-4"),
        (SKt, "0", "0.092636", "0.093617"),
        (SKt, "1", "0.006920", "0.007901"),
    ],
)
def test_bounds_contain_known_limits(prior, x, lower, upper):
    assert Interval(lower, upper) in prior(Fast(BitTape(), 13, x)).bounds(x)


@pytest.mark.parametrize("k", range(1, 12))
def test_single_pass_matches_literal_phase_on_bittape(k):
    search = Fast(BitTape(), k)
    literal_phase = phase(BitTape(), k, 1000)
    assert sorted(search.all_computations(1000)) == sorted(literal_phase.computations)
    assert (
        search.steps <= min(2**k, literal_phase.steps) <= literal_phase.allotted == (k + 1) * 2**k
    )


def test_step_counts_have_known_values():
    # Phase 4 of BitTape: 2 first bits, and 4 second ones; 00 and 01 run for 2 more steps, of
    # which 00's second would read too late. A third bit would be read at time 3, past its 2 steps.
    assert Fast(BitTape(), 4).steps == 2 + 4 + 1 + 2
    assert phase(BitTape(), 2, 1).steps == 0 + 2 * 1 + 4 * 1


def test_target_reduces_step_count():
    all_zeros_machine = Decoder(Bernoulli(0))
    steps = [Fast(all_zeros_machine, 10, target).steps for target in (None, "000", "01", "0111")]
    assert steps == [1024, 3, 2, 2]


def test_nonterminating_machine_allows_up_to_26_phases(monkeypatch):
    monkeypatch.setattr(fast, "MAX_FINITE_MACHINE_STEPS", 100)
    all_zeros_machine = Decoder(Bernoulli(0))
    assert [Fast(all_zeros_machine, k, "0" * 300).steps for k in (25, 26)] == [300, 300]
    assert Fast(all_zeros_machine, 26, "0").steps == 1
    with pytest.raises(InputError, match="at most 26"):
        phase(all_zeros_machine, 27, 1)


def test_tails_have_known_values():
    search = Fast(TableMachine({"0": [("0", 2), ("1", 50)], "10": [("1", 60)]}, halts=["11"]), 5)
    tails = [M(search).tail(x) for x in ("", "0", "1", "01", "11")]
    assert tails == [0, Q(1, 4), Q(1, 4), Q(3, 4), Q(1, 4)]
    assert (SFast(search).tail("0"), SKt(search).tail("0")) == (Q(1, 32), Q(1, 4))
    assert SKt(search).bounds("") == Interval(1, 1)


def test_tau_is_the_first_time_that_k_phases_can_miss():
    assert [tau(k) for k in range(9)] == [1, 2, 2, 3, 3, 4, 5, 5, 6]
    assert all((tau(k) - 1) << (tau(k) - 1) <= 2**k < tau(k) << tau(k) for k in range(300))


def test_complexity_is_inexact_when_only_an_upper_bound():
    search = Fast(BitTape(), 12)
    assert K(search, "0") == Complexity("00110", 5, exact=False)
    assert Km(search, "0") == Complexity("00", 2, exact=True)
    assert Km(search, "1") == Complexity("10000", 5, exact=False)
    assert Km(search, "") == Complexity("", 0, exact=True)
    assert Kt(search, "0") == Complexity("00", log2(12), exact=True)


def test_complexity_prints_whether_it_is_an_upper_bound():
    search = Fast(BitTape(), 12)
    assert (str(K(search, "0")), str(Km(search, "0"))) == ("at most 5 bits", "2 bits")


def test_complexity_is_none_if_no_program_was_found():
    search = Fast(BitTape(), 12)
    assert K(search, "0110") is Km(search, "0110") is Kt(search, "0110") is None


def test_km_is_inexact_while_a_shorter_program_is_running():
    slow_prints = [("0", 2), ("1", 3), ("1", 300)]
    fast_prints = [("0", 3), ("1", 4), ("1", 5)]
    machine = TableMachine({"0": slow_prints, "10": fast_prints})
    assert Km(Fast(machine, 5), "011") == Complexity("10", 2, exact=False)
    assert Km(Fast(machine, None), "011") == Complexity("0", 1, exact=True)


def test_finite_machine_allows_1000_phases_but_not_more_than_a_million():
    search = Fast(TableMachine({"1": [("0", 3)]}), 1000)
    assert SFast(search)("0") == Q(1, 2) * (Q(1, 4) - two_to(-1000))
    with pytest.raises(InputError, match="at most 1,000,000,"):
        Fast(search.machine, 10**6 + 1)


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: Fast(BitTape(), 40), r"up to 2\^40 steps"),
        (lambda: Fast(BitTape(), None), "the limit of FAST could not finish"),
        (lambda: Fast(Decoder(TableSemimeasure({"": 1, "0": "1/3"})), None), "256 bits"),
        (lambda: Fast(BitTape(), -1), "at least 0"),
        (lambda: Fast(BitTape, 3), "must be an object with"),
        (lambda: Fast("BitTape", 3), "must be an object with"),
        (lambda: phase(BitTape(), 0, 1), "at least 1"),
        (lambda: phase(BitTape(), 40, 1), "at most"),
        (lambda: M(Fast(BitTape(), 3, "0"))("1"), "followed only"),
        (lambda: Fast(BitTape(), 3, "0").outputs(1), "followed only"),
        (lambda: K(Fast(BitTape(), 3, "0"), "0"), "without a target"),
        (lambda: prior_named("solomonof"), "did you mean 'solomonoff'"),
    ],
)
def test_invalid_search_argument_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_prior_named_ignores_letter_case():
    assert [prior_named(name) for name in ("Fast", "kt", "SOLOMONOFF")] == [SFast, SKt, M]


@pytest.mark.parametrize(
    ("phases", "problem"), [(None, "the limit of FAST"), (27, "27 phases of FAST")]
)
def test_more_than_26_phases_need_a_machine_within_the_step_limit(monkeypatch, phases, problem):
    monkeypatch.setattr(fast, "MAX_FINITE_MACHINE_STEPS", 11)
    # The machine stops one step after it prints.
    assert Fast(TableMachine({"": [("0", 10)]}), phases).steps == 11
    with pytest.raises(InputError, match=f"^{problem} could not finish"):
        Fast(TableMachine({"": [("0", 11)]}), phases)


def test_limit_needs_a_machine_that_reads_at_most_256_bits():
    assert M(Fast(TableMachine({"0" * 256: [("1", 256)]}), None))("1") == two_to(-256)
    with pytest.raises(InputError, match="within 131,072 steps and 256 bits"):
        Fast(TableMachine({"0" * 257: [("1", 257)]}), None)


def test_progress_is_reported_every_4096_steps():
    step_counts = []
    Fast(TableMachine({"": [("0", 9000)]}), None, on_progress=step_counts.append)
    assert step_counts == [4096, 8192]


def test_search_repr_shows_only_its_arguments():
    expected = "SKt(found=Fast(machine=BitTape(), phases=2, target=None))"
    assert repr(SKt(Fast(BitTape(), 2))) == expected


def test_prior_equality_ignores_its_caches():
    search = Fast(BitTape(), 6)
    prior = SKt(search)
    with observe_partial_sums(lambda phases: None):
        prior("0")
    assert len({prior, SKt(search)}) == 1


def test_outputs_are_listed_shortest_first_up_to_the_given_length():
    search = Fast(TableMachine({"0": [("1", 1)], "1": [("0", 1), ("0", 2), ("1", 3)]}), None)
    assert search.outputs(2) == ["", "0", "1", "00"]


def test_zero_phases_find_no_computation():
    search = Fast(TableMachine({"": [("1", 1)]}), 0)
    assert (search.steps, search.computations(""), search.computations("1")) == (0, [], [])


def test_halting_lists_only_programs_that_halt_with_exactly_the_output():
    prints = {"00": [("1", 2)], "01": [("1", 2), ("0", 3)], "10": [("1", 2)], "110": [("0", 3)]}
    search = Fast(TableMachine(prints, halts=["00", "01", "110", "111"]), None)
    assert [search.halting(x) for x in ("1", "10", "0", "")] == [["00"], ["01"], ["110"], ["111"]]


def test_prior_named_rejects_the_abstract_base_class():
    with pytest.raises(InputError, match="got the class Prior"):
        prior_named(Prior)


def test_computation_has_the_time_of_its_last_bit():
    prints = {"": [("0", 1)], "1": [("1", 3), ("0", 5), ("1", 7), ("0", 9)]}
    search = Fast(TableMachine(prints), None)
    expected = [("", "", 1), ("", "0", 1), ("1", "01", 3), ("1", "010", 5), ("1", "0101", 7)]
    assert [search.computations("0101"[:length])[0] for length in range(5)] == expected
    assert list(search.all_computations(4)) == expected


def test_tau_of_many_phases_needs_few_comparisons(monkeypatch):
    calls = record_calls(monkeypatch, priors, "can_miss_time")
    assert tau(1000) == 991
    assert len(calls) <= 2


def test_mass_of_a_string_longer_than_the_cache_limit_counts_only_its_own_computations():
    ones = [("1", time) for time in range(2, 42)]
    machine = TableMachine({"": [("1", 1)], "0": ones, "1": [("0", 2), *ones[1:]]})
    prior = SKt(Fast(machine, None))
    assert [prior(x) for x in ("1" * 40, "10" + "1" * 38, "0" * 40)] == [Q(1, 80), Q(1, 80), 0]


@pytest.mark.parametrize(
    ("length", "is_cached"), [(31, True), (32, True), (33, False), (40, False)]
)
def test_prior_caches_only_strings_of_at_most_32_bits(length, is_cached):
    prior = SKt(Fast(TableMachine({}), 1))
    with observe_partial_sums(lambda phases: None):
        prior("0" * length)
    assert (length in prior._masses_by_length) is is_cached
    assert ("0" * length in prior._is_limit_cache) is is_cached


def test_phase_finds_a_print_in_the_last_step_that_it_allots():
    assert Fast(TableMachine({"1": [("0", 1)]}), 1).computations("0") == [("1", "0", 1)]


@pytest.mark.parametrize(("printed_bit", "target"), [("0", "11"), ("1", "00")])
def test_run_is_dropped_at_its_first_bit_outside_the_target(printed_bit, target):
    machine = TableMachine({"": [(printed_bit, 1), (printed_bit, 9)]})
    assert Fast(machine, None, target).steps == 1


def test_progress_is_reported_although_reads_skip_the_exact_step_count():
    step_counts = []
    # After one print, every step is a read, which counts as two steps.
    machine = TableMachine({"": [("0", 1)]}, halts=list(strings_of(12)))
    Fast(machine, None, on_progress=step_counts.append)
    assert [step_count // 4096 for step_count in step_counts] == [1, 2]


def test_fold_visits_only_outputs_with_the_target_prefix():
    search = Fast(TableMachine({"0": [("0", 1)], "1": [("1", 1)]}), None)

    def describe_subtree(is_computation, term, value_0, value_1):
        return term if is_computation else (value_0, value_1)

    values = fast.fold_programs(search, 1, lambda *key: key, describe_subtree, None, target="1")
    assert values == {"1": (None, (1, 1))}


def test_tree_records_the_length_of_its_longest_output():
    search = Fast(TableMachine({"0": [("0", 1)], "1": [("1", 1), ("1", 2)]}), None)
    assert search.root.max_output_length == 2


def test_prior_without_observers_does_not_test_for_its_limit(monkeypatch):
    calls = record_calls(monkeypatch, SKt, "_is_limit")
    with suppress_partial_sum_notifications():
        SKt(Fast(BitTape(), 4))("0")
    assert calls == []


def test_computation_of_a_long_string_is_found():
    prints = {
        "": [("1", time) for time in range(1, LARGE_COUNT + 1)],
        "0": [("0", LARGE_COUNT + 1)],
    }
    search = Fast(TableMachine(prints), None)
    assert search.computations("1" * LARGE_COUNT) == [("", "1" * LARGE_COUNT, LARGE_COUNT)]
    assert M(search)("1" * LARGE_COUNT) == 1


def test_step_limit_of_a_program_length_is_computed_once(monkeypatch):
    fast._get_step_limit.cache_clear()
    calls = record_calls(monkeypatch, fast, "compute_step_limit")
    Fast(BitTape(), 6)
    assert len(calls) == len(set(calls)) > 0
