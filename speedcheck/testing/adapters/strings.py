"""What the adapters of measures, predictors and machines share: their inputs are strings."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, override

from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from speedcheck.testing.adapters.base import Adapter, evaluate_option
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.alphabets import Alphabet, String
from speedcheck.testing.budget import Meter
from speedcheck.testing.inputs import sample_strings
from speedcheck.testing.number_parsing import Number, NumberParser, ParseError
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Operand

_MAX_MEMBER_EXCESS = Q(1, 20)
_MAX_EMPTY_LOG_MASS = 1e-3


class StringAdapter(Adapter):
    """An adapter whose inputs are strings over `alphabet`."""

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        super().__init__(subject, options, meter)
        self.alphabet = Alphabet(options.alphabet, options.seed)

    @cached_property
    def sampled_strings(self) -> list[String]:
        """The strings to test beyond the enumerated ones. All laws use them, and so share calls."""
        return sample_strings(self.options, self.alphabet)

    @override
    def format_history(self, history: String) -> str:
        return self.alphabet.format_string(history)


class SequenceModelAdapter(StringAdapter):
    """An adapter of a function from a string to a value: a mass, or a prediction."""

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        super().__init__(subject, options, meter)
        self.parser = NumberParser(options.returns)
        self.member_parser = NumberParser()
        self.member_weights = options.member_weights

    def query_value(self, x: String, subject_copy: Any = None) -> Any:
        """Call `subject_copy`, by default the primary object, and return its value for `x`.

        The call is recorded. Raise `Violation` if it raises or returns an invalid value.
        """
        raise NotImplementedError

    def build_query_expression(self, x: String, receiver: object = None) -> object:
        """Return an expression for `query_value(x)` on `receiver`, by default the primary one."""
        raise NotImplementedError

    def compare_values(self, x: String, left: Operand, right: Operand) -> Comparison:
        """Return the equality comparison of the values `left` and `right` for `x`."""
        raise NotImplementedError

    def prefetch_values(self, strings: Sequence[String], subject_copy: Any = None) -> None:
        """Batch the calls of `query_value` for `strings` on `subject_copy`, if that is possible."""

    def prefetch_uncached_values(self, strings: Sequence[String]) -> None:
        """Prefetch the values of those `strings` that are not in the cache."""
        self.prefetch_values([x for x in dict.fromkeys(strings) if x not in self.cache])

    def fetch_value(self, x: String) -> Any:
        """Return the cached value for `x`, querying it on a miss, and record the call."""
        if x in self.cache:
            self.record_call(self.build_query_expression, x)
        else:
            self.cache[x] = self.query_value(x)
        return self.cache[x]

    def get_batch_size(self, length: int) -> int:
        """Return the maximum number of strings of `length` symbols in one call."""
        return 1

    def count_strings_within_budget(self, strings: Sequence[String], fraction: float) -> int:
        """Return how many leading `strings` fit in `fraction` of the remaining budget."""
        remaining_calls, remaining_tokens = (
            limit * fraction for limit in self.meter.remaining_budget
        )
        counts_by_length: Counter[int] = Counter()
        for index, x in enumerate(strings):
            if counts_by_length[len(x)] % self.get_batch_size(len(x) + 1) == 0:
                remaining_calls -= 1
            counts_by_length[len(x)] += 1
            remaining_tokens -= len(x) + 1
            if remaining_calls < 0 or remaining_tokens < 0:
                return index
        return len(strings)

    @override
    def describe_conditions(self) -> str:
        return self.tolerance.describe_tolerance(self.parser)

    def compute_member_mass(self, member_index: int, x: String) -> Number:
        """Return the mass of `x` under `members[member_index]`, or raise `InputError`."""
        member = self.options.members[member_index]
        history = self.alphabet.decode_string(x)
        return evaluate_option(
            f"members[{member_index}]", member, history, self.member_parser.parse_mass
        )

    def validate_members(self) -> None:
        """Raise `InputError` if one of `members` is not a semimeasure on the shortest strings.

        An excess of mass up to `_MAX_MEMBER_EXCESS` is allowed.
        """
        symbols = self.alphabet.enumerated_indices
        for index in range(len(self.options.members)):
            for x in [(), *zip(symbols, strict=True)]:
                mass = self.compute_member_mass(index, x)
                extension_mass = sum(
                    self.compute_member_mass(index, (*x, symbol)) for symbol in symbols
                )
                if mass < 0 or max(extension_mass - mass, mass - 1) > _MAX_MEMBER_EXCESS:
                    raise InputError(
                        f"members[{index}] is not a semimeasure at"
                        f" {self.alphabet.decode_string(x)!r}. A member maps a string to its mass,"
                        " and not to the probability of the next symbol"
                    )

    def create_mass_parser(self, get_empty_mass: Callable[[], Any]) -> NumberParser:
        """Return the parser for a mass function whose value on ε is `get_empty_mass()`.

        If the subject returns logarithms or logits and that value is not positive, within rounding,
        the function's values are parsed as logarithms, and otherwise as probabilities.
        """
        if self.options.returns == "probability":
            return NumberParser()
        try:
            is_logarithm = NumberParser().parse_mass(get_empty_mass()) <= _MAX_EMPTY_LOG_MASS
        except ParseError:
            is_logarithm = False
        if not is_logarithm:
            return NumberParser()
        return NumberParser("log2" if self.options.returns == "log2" else "log")
