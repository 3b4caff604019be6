"""The strings on which a law is tested: every short one, and a seeded sample of long ones."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from random import Random
from typing import Any

from speedcheck.testing.alphabets import Alphabet, String
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Coverage, Test
from speedcheck.testing.search import Search
lazy from speedcheck.testing.adapters.strings import StringAdapter

_DEFAULT_EXHAUSTIVE_BITS = 10
_MAX_EXHAUSTIVE_BITS = 16
_RANDOM_STRING_COUNT = 100
_PREFIXES_PER_STRING = 20
_SYMBOL_BIASES = 0.4, 0.8
_MAX_PERIOD = 8
_MAX_SUFFIX_LENGTH = 8
_DELETED_BLOCK_LENGTHS = 16, 4, 2, 1
# Above this size, a law that sums over the alphabet need cover only the empty string.
_LARGE_ALPHABET_SIZE = 1024
# Without a `token_budget`, the predictions after single symbols hold at most this many numbers.
_MAX_SINGLE_SYMBOL_OUTPUT_SIZE = 2**24


@dataclass(frozen=True)
class Strings:
    """The inputs of a law about strings.

    Attributes:
        min_exhaustive_bits: The law is undecided unless it covers every string of this many bits.
        max_exhaustive_bits: At most 2 to this power strings of one length are enumerated.
        max_sampled_count: The maximum number of other strings.
        extension_length: The number of symbols that the law appends to an input.
        covers_alphabet: Whether every symbol is also tested as a string of length 1.
        prefetch: Is passed the adapter and the next inputs, so that it can batch their calls.
    """

    min_exhaustive_bits: int = 3
    max_exhaustive_bits: int = _MAX_EXHAUSTIVE_BITS
    max_sampled_count: int | None = None
    extension_length: int = 0
    covers_alphabet: bool = False
    prefetch: Callable[[Any, Sequence[String]], None] = lambda subject, strings: None

    def search_inputs(self, subject: StringAdapter, test: Test) -> Coverage:
        """Apply `test` to strings of `subject`, and return the coverage.

        As far as the budget allows, the enumerated strings are tested shortest first, then single
        symbols if `covers_alphabet`, then the sampled strings.

        Raises:
            Violation: For the first string that fails.
            Undecided: If too few strings were tested, or no comparison was decisive.
        """
        alphabet = subject.alphabet
        max_length = subject.options.max_length - self.extension_length
        planned_length = min(
            get_exhaustive_length(subject.options, alphabet),
            _convert_bits_to_length(self.max_exhaustive_bits, alphabet),
            max_length,
        )
        sampled_strings = [
            x[:max_length] for x in subject.sampled_strings[: self.max_sampled_count]
        ]
        # The shortest goes first, as a long string may use up a small budget without a result.
        sampled_strings = list(
            dict.fromkeys([*sorted(sampled_strings, key=len)[:1], *sampled_strings])
        )
        search = Search(subject, test)
        required_length = _convert_bits_to_length(self.min_exhaustive_bits, alphabet)
        if self.extension_length and alphabet.size > _LARGE_ALPHABET_SIZE:
            required_length = 0
        covered_length = min(required_length, planned_length)
        for length in range(covered_length + 1):
            self._test_strings_of_length(subject, search, length)
        with (
            subject.meter.restrict_budget(0.5 if sampled_strings else 1),
            suppress(BudgetExhausted),
        ):
            while covered_length < planned_length:
                self._test_strings_of_length(subject, search, covered_length + 1)
                covered_length += 1
        tested_symbols = set(alphabet.enumerated_indices if covered_length else ())
        if self.covers_alphabet and len(alphabet.enumerated_indices) < alphabet.size:
            with subject.meter.restrict_budget(1 / 3), suppress(BudgetExhausted):
                self._test_single_symbols(subject, search, tested_symbols)
        sampled_lengths = []
        is_truncated = covered_length < planned_length
        self.prefetch(subject, sampled_strings)
        for index, x in enumerate(sampled_strings):
            try:
                if search.test_input(x, partial(iterate_simpler_strings, alphabet)):
                    sampled_lengths.append(len(x))
                    tested_symbols.update(x)
            except BudgetExhausted:
                # A later string may be shorter, or already cached.
                is_truncated = True
                if index == len(sampled_strings) - 1 and not sampled_lengths:
                    raise
        scope = f"every string of up to {covered_length} {alphabet.unit}"
        if len(alphabet.enumerated_indices) < alphabet.size:
            symbol_names = map(alphabet.format_symbol, alphabet.enumerated_indices)
            scope += f" from {{{', '.join(symbol_names)}}}"
        if sampled_lengths:
            scope += f", and {len(sampled_lengths):,} of up to {max(sampled_lengths)}"
        if len(alphabet.enumerated_indices) < alphabet.size:
            scope += f", using {len(tested_symbols):,} of the {alphabet.size:,} symbols"
        return search.summarize_coverage(
            scope, is_exhaustive=not sampled_strings, is_truncated=is_truncated
        )

    def _test_strings_of_length(self, subject: StringAdapter, search: Search, length: int) -> None:
        """Apply `search` to every enumerated string of `length` symbols."""
        strings = list(product(subject.alphabet.enumerated_indices, repeat=length))
        self.prefetch(subject, strings)
        for x in strings:
            search.test_input(x)

    def _test_single_symbols(
        self, subject: StringAdapter, search: Search, tested_symbols: set[int]
    ) -> None:
        """Apply `search` to as many single symbols as the limits allow, in a seeded order.

        Each symbol whose test is defined and decisive is added to `tested_symbols`.
        """
        alphabet_size = subject.alphabet.size
        max_symbol_count = min(alphabet_size, subject.meter.remaining_budget.tokens)
        if subject.options.token_budget is None:
            max_symbol_count = min(
                max_symbol_count, _MAX_SINGLE_SYMBOL_OUTPUT_SIZE // alphabet_size
            )
        symbols = Random(subject.options.seed).sample(range(alphabet_size), int(max_symbol_count))
        self.prefetch(subject, [(symbol,) for symbol in symbols])
        for symbol in symbols:
            if search.test_input((symbol,)):
                tested_symbols.add(symbol)


def get_exhaustive_length(options: Options, alphabet: Alphabet) -> int:
    """Return the length up to which `options` require every enumerated string over `alphabet`."""
    length = options.exhaustive or _convert_bits_to_length(_DEFAULT_EXHAUSTIVE_BITS, alphabet)
    return min(length, _convert_bits_to_length(_MAX_EXHAUSTIVE_BITS, alphabet), options.max_length)


def list_short_strings(alphabet: Alphabet, max_length: int) -> list[String]:
    """Return every string of up to `max_length` enumerated symbols, shortest first."""
    symbols = alphabet.enumerated_indices
    return [x for length in range(max_length + 1) for x in product(symbols, repeat=length)]


def sample_strings(options: Options, alphabet: Alphabet) -> list[String]:
    """Return a sample of distinct strings over `alphabet`, seeded by `options`.

    Maximum-length and random strings come first, and their prefixes last. They cover every length
    above the exhaustive one. If only some symbols are enumerated, each sampled symbol is included
    too, and each pair of them if there are few.
    """
    rng = Random(options.seed)
    min_length = get_exhaustive_length(options, alphabet) + 1
    max_length = options.max_length
    symbols = alphabet.sampled_indices
    full_strings: list[String] = []
    random_strings: list[String] = []
    if min_length <= max_length:
        patterns = [rng.choices(symbols, k=max_length), symbols[:1], symbols[-1:], symbols[:2]]
        full_strings = [(tuple(pattern) * max_length)[:max_length] for pattern in patterns]
        for _ in range(_RANDOM_STRING_COUNT):
            random_strings.append(_draw_string(rng, symbols, rng.randint(min_length, max_length)))
    strings = [*full_strings, *random_strings]
    if len(alphabet.enumerated_indices) < alphabet.size:
        strings += [(symbol,) for symbol in symbols]
        if max_length > 1 and len(symbols) ** 2 <= 2**_DEFAULT_EXHAUSTIVE_BITS:
            strings += product(symbols, repeat=2)
    for x in full_strings:
        strings += [x[:length] for length in range(min_length, max_length)]
    for x in random_strings:
        min_prefix_length = max(min_length, len(x) - _PREFIXES_PER_STRING)
        strings += [x[:length] for length in range(min_prefix_length, len(x))]
    return list(dict.fromkeys(strings))


def iterate_simpler_strings(alphabet: Alphabet, x: String) -> Iterator[String]:
    """Yield the shrink candidates for `x`.

    They are its proper prefixes, then `x` with a block deleted, then `x` with symbols replaced by
    the first symbol of `alphabet`.
    """
    for length in range(len(x)):
        yield x[:length]
    for block_length in _DELETED_BLOCK_LENGTHS:
        for start in range(0, len(x), block_length):
            yield x[:start] + x[start + block_length :]
    first_symbol = alphabet.sampled_indices[0]
    yield (first_symbol,) * len(x)
    for position, symbol in enumerate(x):
        if symbol != first_symbol:
            yield *x[:position], first_symbol, *x[position + 1 :]


def _convert_bits_to_length(bit_count: int, alphabet: Alphabet) -> int:
    """Return the greatest length at which at most 2 ** `bit_count` strings are enumerated."""
    return int(bit_count / math.log2(len(alphabet.enumerated_indices)))


def _draw_string(rng: Random, symbols: Sequence[int], length: int) -> String:
    """Return a random string of `length` symbols: uniform, biased, periodic or made of runs.

    Up to `_MAX_SUFFIX_LENGTH` final symbols are drawn uniformly from `symbols`.
    """
    match rng.randrange(4):
        case 0:
            body = rng.choices(symbols, k=length)
        case 1:
            frequent_symbol = rng.choice(symbols)
            bias = rng.choice(_SYMBOL_BIASES)
            noise = rng.choices(symbols, k=length)
            body = [frequent_symbol if rng.random() < bias else symbol for symbol in noise]
        case 2:
            body = rng.choices(symbols, k=rng.randint(1, _MAX_PERIOD)) * length
        case _:
            body = []
            while len(body) < length:
                body += [rng.choice(symbols)] * rng.randint(1, length // 2 + 1)
    suffix = rng.choices(symbols, k=rng.randint(0, _MAX_SUFFIX_LENGTH))
    return tuple((body[:length] + suffix)[-length:])
