"""Strategies for numbers, strings and semimeasures."""

from itertools import batched

from hypothesis import strategies as st

from speedcheck.model.exact import ONE, Q
from speedcheck.model.semimeasures import TableSemimeasure
from speedcheck.model.strings import strings_up_to

__all__ = ["fractions", "prefix_free_sets", "semimeasures", "shares", "strings"]


def fractions(
    denominator: int = 12, *, least: int = 0, most: int | None = None
) -> st.SearchStrategy[Q]:
    """Generate n/`denominator` for `least` ≤ n ≤ `most`. By default these cover [0, 1]."""
    numerators = st.integers(least, denominator if most is None else most)
    return numerators.map(lambda n: Q(n, denominator))


def strings(longest: int, shortest: int = 0) -> st.SearchStrategy[str]:
    """Generate binary strings whose length is between `shortest` and `longest`."""
    return st.lists(st.sampled_from("01"), min_size=shortest, max_size=longest).map("".join)


def prefix_free_sets(longest: int, *, most: int = 6) -> st.SearchStrategy[list[str]]:
    """Generate sorted prefix-free lists of 1 to `most` strings, each of up to `longest` bits."""

    def remove_prefixes(candidates: list[str]) -> list[str]:
        return sorted(
            {x for x in candidates if not any(y != x and y.startswith(x) for y in candidates)}
        )

    return st.lists(strings(longest), min_size=1, max_size=most).map(remove_prefixes)


def shares(n: int, *, whole: bool = True, positive: bool = False) -> st.SearchStrategy[list[Q]]:
    """Generate `n` nonnegative rationals that sum to 1, or to at most 1 if `whole` is false.

    With `positive`, none of them is 0.
    """

    def normalise_numerators(numerators: list[int]) -> list[Q]:
        numerators = numerators if any(numerators) else [1] * n
        return [Q(numerator, sum(numerators)) for numerator in numerators[:n]]

    numerator_strategies = [st.integers(int(positive), 8)] * n
    if not whole:
        numerator_strategies.append(st.integers(0, 8))  # the unassigned part
    return st.tuples(*numerator_strategies).map(list).map(normalise_numerators)


def semimeasures(
    depth: int, *, denominator: int = 12, measure: bool = False, positive: bool = False
) -> st.SearchStrategy[TableSemimeasure]:
    """Generate table semimeasures with ν(ε) = 1.

    Args:
        depth: The length of the longest strings in the table.
        denominator: Every conditional probability is a multiple of 1/`denominator`.
        measure: Whether no mass is lost before `depth`.
        positive: Whether every string of up to `depth` bits has positive mass.
    """
    min_numerator = int(positive)
    prefixes = list(strings_up_to(depth - 1))

    def build_table(random_bytes: bytes) -> TableSemimeasure:
        """Return the table whose conditionals `random_bytes` select, two bytes for each prefix."""
        masses = {"": ONE}
        byte_pairs = batched(random_bytes, 2, strict=True)
        for x, (first_byte, second_byte) in zip(prefixes, byte_pairs, strict=True):
            numerator_1 = min_numerator + first_byte % (denominator + 1 - 2 * min_numerator)
            max_deficit = 0 if measure else denominator - numerator_1 - min_numerator
            deficit = second_byte % (max_deficit + 1)
            masses[x + "0"] = masses[x] * Q(denominator - numerator_1 - deficit, denominator)
            masses[x + "1"] = masses[x] * Q(numerator_1, denominator)
        return TableSemimeasure({x: mass for x, mass in masses.items() if mass})

    # One draw of bytes is many times faster than a draw for each entry, and shrinks equally well.
    return st.binary(min_size=2 * len(prefixes), max_size=2 * len(prefixes)).map(build_table)
