"""Examples of exact numbers, strings and semimeasures."""

from fractions import Fraction

import pytest

from speedcheck.model import (
    InputError,
    Interval,
    Mixture,
    Q,
    TableSemimeasure,
    Unsettled,
    bits,
    ceil_log2,
    conditional,
    is_measure,
    is_semimeasure,
    ln,
    log2,
    maximum,
    minimum,
    rational,
    select,
    sqrt,
    strings_up_to,
    two_to,
)
from speedcheck.model.alphabets import get_alphabet
from speedcheck.model.prediction import KT, Laplace
from tests.model.sizes import LARGE_COUNT


def test_numbers_are_converted_exactly():
    rationals = [rational(x) for x in (3, Fraction(1, 3), "0.1", " 2/6 ", "1E-3", "1e+0005")]
    assert rationals == [3, Q(1, 3), Q(1, 10), Q(1, 3), Q(1, 1000), 10**5]


def test_powers_and_logarithms_of_two_are_exact():
    assert [two_to(n) for n in (-2, 0, 3)] == [Q(1, 4), 1, 8]
    assert [ceil_log2(t) for t in (1, 2, 3, 4, 5)] == [0, 1, 2, 2, 3]


def test_branch_free_functions_match_the_builtins():
    assert (maximum([1, 3, 2]), minimum([2, 1, 3]), select(False, 1, 2)) == (3, 1, 2)


def test_functions_are_exact_at_rational_results():
    assert (ln(1), log2(Q(1, 8)), sqrt(0)) == (Interval(0, 0), Interval(-3, -3), Interval(0, 0))
    assert (sqrt(Interval(-1, 4)).lower, sqrt(Interval(-1, 4)).upper) == (0, 2)


def test_interval_repr_rounds_outward():
    assert repr(Interval(Q(1, 3), Q(1, 3))) == "[0.3333333, 0.3333334]"
    assert repr(Interval.of(two_to(-4000))) == "[7.586078e-1205, 7.586079e-1205]"


def test_interval_that_contains_zero_is_rejected_as_divisor_or_logarithm_argument():
    for undecidable_call in (lambda: 1 / Interval(0, 1), lambda: ln(Interval(0, 1))):
        with pytest.raises(Unsettled):
            undecidable_call()
    with pytest.raises(Unsettled):
        Interval(1, 2) / Interval(-1, 0)
    with pytest.raises(ZeroDivisionError):
        Interval(0, 1) / 0


def test_bits_ignores_separators():
    assert {bits(x) for x in ("011", "\ufeff0 1,\t1\r\n", [0, 1, 1], ("0", True, 1))} == {"011"}


def test_strings_are_listed_shortest_first():
    assert list(strings_up_to(2)) == ["", "0", "1", "00", "01", "10", "11"]


@pytest.mark.parametrize(
    "table", [{"": 2}, {"": 1, "0": 1, "1": -1}, {"": 1, "0": 1, "1": 1}, {"": 1, "01": 1}]
)
def test_invalid_table_is_not_a_semimeasure(table):
    assert not is_semimeasure(lambda x: table.get(x, 0), 2)
    assert not is_measure(lambda x: table.get(x, 0), 1) or "01" in table
    with pytest.raises(InputError):
        TableSemimeasure(table)


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: rational(1 / 3), "not exact"),
        (lambda: rational("1/0"), "not a number"),
        (lambda: rational("1e99999"), "at most four digits"),
        (lambda: Interval(1, 0), "lower must be at most upper"),
        (lambda: ln(0), "positive"),
        (lambda: ln(-1), "positive"),
        (lambda: TableSemimeasure({"": 1, "0": "1/2", "00": 1}), "'0' has less mass"),
        (lambda: sqrt(-1), "nonnegative"),
        (lambda: bits([0, 2]), "2 at position 2"),
        (lambda: bits(101), "write bits as"),
        (lambda: conditional(lambda x: 0, "1", "0"), "whose mass is 0"),
        (lambda: Mixture([lambda x: 0], [1]).posterior(""), "whose mass is 0"),
        (lambda: Mixture([len, len], [1]), "one per member"),
        (lambda: Mixture([len], [0, 1]), "one per member"),
        (lambda: Mixture([0], [1]), "each member must be a function"),
        (lambda: TableSemimeasure({"": 1, "0": 1, "01": 1, "010": 1, "011": 1}), "^'01' has less"),
        (lambda: Mixture([len, len], [1, "1/8"]), "sum to at most 1"),
        (lambda: Mixture([len, len], [1, "-1/8"]), "at least 0"),
    ],
)
def test_invalid_number_or_semimeasure_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_exponent_may_have_four_digits():
    assert rational("1e-9999") == Q(1, 10**9999)


@pytest.mark.parametrize(
    ("masses", "length", "expected"),
    [
        pytest.param({"": "1/2", "0": "1/4"}, 1, True, id="deficit"),
        pytest.param({"": 1, "0": "1/2", "1": "-1/4"}, 1, False, id="negative mass"),
        pytest.param({"": 1, "0": "1/2", "00": 1}, 1, True, id="excess beyond the length"),
        pytest.param({"": 1, "0": "1/2", "00": 1}, 2, False, id="excess"),
    ],
)
def test_is_semimeasure_checks_strings_up_to_the_length(masses, length, expected):
    assert is_semimeasure(lambda x: masses.get(x, 0), length) is expected


@pytest.mark.parametrize("length", range(5))
def test_is_measure_checks_strings_up_to_the_length(length):
    nu = TableSemimeasure({"0" * zero_count: 1 for zero_count in range(length + 1)})
    assert [is_measure(nu, n) for n in range(6)] == [n <= length for n in range(6)]


@pytest.mark.parametrize("masses", [{"": "1/2", "0": "1/2"}, {"": 1, "0": 2, "1": -1}])
def test_function_without_deficit_need_not_be_a_measure(masses):
    assert not is_measure(lambda x: masses.get(x, 0), 1)


def test_table_may_list_a_mass_of_zero():
    assert TableSemimeasure({"": 1, "0": 0})("0") == 0


def test_mixture_takes_the_alphabet_of_its_members():
    mixture = Mixture([KT(alphabet="abc"), Laplace(alphabet="cba")], ["1/2", "1/2"])
    assert mixture("aa") == (Q(1, 3) * Q(3, 5) + Q(1, 3) * Q(2, 4)) / 2
    assert Mixture([KT(alphabet="abc")], [1])("a") == Q(1, 3)


def test_mixture_may_have_many_members():
    assert Mixture([KT()] * LARGE_COUNT, [Q(1, LARGE_COUNT)] * LARGE_COUNT)("0") == Q(1, 2)


@pytest.mark.parametrize("length", range(1, 5))
def test_is_semimeasure_checks_every_deficit_below_the_length_and_none_at_it(length):
    def compute_mass(x):
        return Q(1, 2) ** min(len(x), length - 1)

    assert [is_semimeasure(compute_mass, n) for n in range(5)] == [n < length for n in range(5)]


def test_mixture_orders_its_symbols_as_its_first_member_does():
    mixture = Mixture([KT(alphabet="ab"), KT(alphabet="ba")], ["1/2", "1/2"])
    assert get_alphabet(mixture).symbols == ("a", "b")
