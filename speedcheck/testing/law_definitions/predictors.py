"""The laws of predictors."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import gmpy2

from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Q
from speedcheck.model.validation import parse_number
from speedcheck.testing.adapters.base import evaluate_option
from speedcheck.testing.adapters.predictor_extras import IncrementalAdapter, JointAdapter
from speedcheck.testing.adapters.predictors import PredictorAdapter
from speedcheck.testing.alphabets import String
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.inputs import Strings, list_short_strings
from speedcheck.testing.law_definitions import determinism
from speedcheck.testing.law_definitions.base import (
    define_law,
    make_option_requirement,
    quantify_over_inputs,
)
from speedcheck.testing.number_parsing import (
    Number,
    NumberParser,
    ParseError,
    Prediction,
    compute_log2,
    get_shape,
)
from speedcheck.testing.outcomes import (
    Comparison,
    Coverage,
    Operand,
    UndefinedInput,
    Violation,
)
from speedcheck.testing.reproduction import Code, join_expressions
from speedcheck.testing.tolerance import get_underflow_threshold

_CALIBRATION_STRING_LENGTH = 4
_CALIBRATION_STRING_COUNT = 31
_REGRET_ROUNDING_BITS = 1e-9
# A predictor is taken for a measure if its values are additive up to this length and error.
_ADDITIVITY_LENGTH = 3
_ADDITIVITY_TOLERANCE = 1e-4
# `_compare_batches` tests batches of up to this many strings.
_MAX_SMALL_BATCH_SIZE = 4
_FULL_BATCH_STRING_LENGTH = 3
_FULL_BATCH_BUDGET_FRACTION = 1 / 8


def _calibrate_precision(subject: PredictorAdapter) -> None:
    """Query `subject` on short strings, so that its number format is known before any check.

    Raise `InputError` if the values show that it needs `alphabet`, or that it is a measure. Raise
    `Violation` if a call fails for another reason.
    """
    max_length = min(_CALIBRATION_STRING_LENGTH, subject.options.max_length)
    strings = list_short_strings(subject.alphabet, max_length)[:_CALIBRATION_STRING_COUNT]
    try:
        with subject.meter.restrict_budget(1 / 2), suppress(BudgetExhausted):
            subject.prefetch_uncached_values(strings)
            for x in strings:
                with suppress(UndefinedInput):
                    subject.fetch_value(x)
    except Violation as violation:
        _reject_undeclared_alphabet(subject, violation)
        raise
    if subject.alphabet.size == 2 and _has_additive_values(subject):
        raise InputError("these are the masses of whole strings: check it as a measure")


def _reject_undeclared_alphabet(subject: PredictorAdapter, violation: Violation) -> None:
    """Raise `InputError` if `violation` shows that `subject` needs the option `alphabet`.

    That is so if the alphabet is the default, and the prediction after ε has more than two entries.
    """
    is_first_prediction = not violation.comparison.history and subject.alphabet.is_default
    if is_first_prediction and isinstance(violation.error, ParseError):
        shape = get_shape(violation.error.value)
        if len(shape) == 1 and shape[0] > 2:
            raise InputError(
                f"it returns {shape[0]:,} numbers, but the default alphabet has 2 symbols:"
                f" set alphabet={shape[0]}"
            )


def _has_additive_values(subject: PredictorAdapter) -> bool:
    """Return True if the cached values of `subject` on short strings are additive masses.

    They must be positive scalars, with 1 for ε. Equalities hold within `_ADDITIVITY_TOLERANCE`.
    """
    strings = list_short_strings(subject.alphabet, _ADDITIVITY_LENGTH)
    if not all(x in subject.cache and subject.cache[x].is_scalar for x in strings):
        return False
    masses = {x: subject.cache[x].probabilities[1] for x in strings}
    return math.isclose(masses[()], 1, rel_tol=_ADDITIVITY_TOLERANCE) and all(
        mass > 0
        and math.isclose(mass, masses[*x, 0] + masses[*x, 1], rel_tol=_ADDITIVITY_TOLERANCE)
        for x, mass in masses.items()
        if len(x) < _ADDITIVITY_LENGTH
    )


def _require_defined_comparison(subject: PredictorAdapter, comparison: Comparison) -> Comparison:
    """Return `comparison`, or raise `UndefinedInput` if it fails on a zero-probability history."""
    if not comparison.holds and subject.is_zero_probability_history(comparison.history):
        raise UndefinedInput
    return comparison


@define_law("conditionals")
@quantify_over_inputs(
    Strings(covers_alphabet=True, prefetch=PredictorAdapter.prefetch_uncached_values),
    setup=_calibrate_precision,
)
def check_conditionals(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """The probabilities of the next symbol are numbers from 0 to 1, which sum to 1.

    Yield the comparisons for the prediction of `subject` after `x`. Raise `UndefinedInput` if one
    fails and `x` has probability 0.
    """
    prediction: Prediction = subject.fetch_value(x)
    min_index, min_probability = prediction.min_entry
    total = Operand("the sum of its probabilities", prediction.total)
    entry = Operand(
        f"its probability of {subject.alphabet.format_symbol(min_index)}", min_probability
    )
    conditions = [(entry, "≥", 0)]
    if not prediction.is_scalar:
        conditions.insert(0, (total, "=", 1))
    elif min_index == 0:
        meaning = f"its probability of {subject.alphabet.format_symbol(1)}"
        conditions = [(Operand(meaning, prediction.probabilities[1]), "≤", 1)]
    for left, relation, bound in conditions:
        comparison = subject.tolerance.compare_probability(
            x, left, relation, bound, prediction, subject.alphabet.size
        )
        yield _require_defined_comparison(subject, comparison)


def _compare_new_predictors(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield comparisons of the predictions after `x` of new stateful predictors from `subject`.

    The first is compared with a second, with one whose updates alternate with another predictor's,
    and with one that is updated without calls of `predict`.
    """
    first_prediction = Operand("", subject.query_new_predictor(x))
    variants: dict[str, dict[str, bool]] = {
        "from a second new object": {},
        "while another object is updated": {"is_interleaved": True},
        "with no earlier call of predict": {"calls_predict": False},
    }
    for meaning, keywords in variants.items():
        del subject.recorded_calls[1:]
        variant_prediction = Operand(meaning, subject.query_new_predictor(x, **keywords))
        yield subject.compare_values(x, first_prediction, variant_prediction)


def _compare_with_first_value(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield the comparison of the cached prediction after `x` with that of a new object.

    The recorded calls of `subject` are cleared.
    """
    first_prediction = Operand("at first", subject.fetch_value(x))
    new_prediction = Operand("from a new object, later", subject.query_new_predictor(x))
    # A difference depends on all earlier calls, so only the whole check reproduces it.
    subject.recorded_calls.clear()
    yield subject.compare_values(x, first_prediction, new_prediction)


@define_law("order")
def check_order_independence(subject: PredictorAdapter) -> Coverage:
    """A prediction does not depend on the calls that were made before, to any object.

    Return the coverage on `subject`, or raise `Violation`. A stateful predictor is compared across
    new objects, and any other across orders of queries.
    """
    if not subject.is_stateful:
        return determinism.check_order_independence.check(subject)
    inputs = Strings(max_exhaustive_bits=8, max_sampled_count=30)
    with subject.meter.restrict_budget(2 / 3):
        coverage = inputs.search_inputs(subject, partial(_compare_new_predictors, subject))
    inputs.search_inputs(subject, partial(_compare_with_first_value, subject))
    return coverage


def _list_suffix_variants(subject: PredictorAdapter, x: String) -> list[tuple[int, String]]:
    """Return pairs of an index and `x` with every symbol from that index on replaced.

    The indices are the last and the middle one. The list is empty if `subject` has cached every
    proper prefix of `x`.
    """
    if all(x[:position] in subject.cache for position in range(len(x))):
        return []
    split_indices = dict.fromkeys([len(x) - 1, len(x) // 2])
    return [
        (split_index, x[:split_index] + subject.alphabet.replace_symbols(x[split_index:]))
        for split_index in split_indices
    ]


def _prefetch_look_ahead_rows(subject: PredictorAdapter, strings: Sequence[String]) -> None:
    """Prefetch the rows of `subject` for each of `strings` and for its suffix variants."""
    inputs = []
    for x in strings:
        inputs += [x, *(variant for _, variant in _list_suffix_variants(subject, x))]
    subject.prefetch_rows(inputs)


def _compare_defined_predictions(
    subject: PredictorAdapter, x: String, left: Operand, right: Operand
) -> Iterator[Comparison]:
    """Yield the comparison of the predictions `left` and `right` after `x`, if it is defined.

    It is undefined if either value is None, or if it fails and `x` has probability 0.
    """
    if left.value is not None and right.value is not None:
        with suppress(UndefinedInput):
            yield _require_defined_comparison(subject, subject.compare_values(x, left, right))


def _compare_rows_across_inputs(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield comparisons of the rows for `x` with those for cached prefixes and variants."""
    if not x:
        return
    suffix_variants = _list_suffix_variants(subject, x)
    rows = subject.query_rows([x])
    meaning = f"when the input is {subject.alphabet.decode_string(x)!r}"
    for position, row in enumerate(rows):
        if x[:position] in subject.cache:
            del subject.recorded_calls[1:]
            prefix_prediction = Operand(
                "when the input ends there", subject.fetch_value(x[:position])
            )
            yield from _compare_defined_predictions(
                subject, x[:position], prefix_prediction, Operand(meaning, row)
            )
    for split_index, variant in suffix_variants:
        del subject.recorded_calls[1:]
        variant_rows = subject.query_rows([variant])
        for position in range(split_index + 1):
            variant_prediction = Operand(
                f"when the input changes from position {split_index}", variant_rows[position]
            )
            yield from _compare_defined_predictions(
                subject, x[:position], variant_prediction, Operand(meaning, rows[position])
            )


def _compare_after_extensions(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield the comparison of two predictions after `x`, each after querying an extension."""
    operands = []
    for symbol in subject.alphabet.enumerated_indices[:2]:
        extension = (*x, symbol)
        with suppress(UndefinedInput):
            subject.query_value(extension)
        meaning = f"after a call with {subject.alphabet.decode_string(extension)!r}"
        operands.append(Operand(meaning, subject.query_value(x)))
    yield subject.compare_values(x, *operands)


@define_law("no-look-ahead")
def check_causality(subject: PredictorAdapter) -> Coverage:
    """A prediction does not depend on later symbols.

    Return the coverage on `subject`, or raise `Violation`.
    """
    if subject.has_rows:
        inputs = Strings(max_sampled_count=60, prefetch=_prefetch_look_ahead_rows)
        return inputs.search_inputs(subject, partial(_compare_rows_across_inputs, subject))
    inputs = Strings(max_exhaustive_bits=8, max_sampled_count=30, extension_length=1)
    return inputs.search_inputs(subject, partial(_compare_after_extensions, subject))


def _compare_batches(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield comparisons of the rows for `x` alone with those for `x` first and last in a batch."""
    if not x:
        return
    batch_size = subject.get_batch_size(len(x))
    variant = subject.alphabet.replace_symbols(x)
    other_strings = [variant, (x[0],) * len(x), variant[::-1]][: max(batch_size - 1, 1)]
    # The three calls have 1, 2 and len(other_strings) + 1 strings.
    subject.meter.require_budget(3, len(x) * (len(other_strings) + 4))
    single_rows = subject.query_rows([x])
    for batch, index in ([x, variant], 0), ([*other_strings, x], len(other_strings)):
        del subject.recorded_calls[1:]
        for position, row in enumerate(subject.query_rows(batch, index)):
            batch_prediction = Operand(f"as row {index} of a batch of {len(batch)}", row)
            single_prediction = Operand("in a batch of 1", single_rows[position])
            yield from _compare_defined_predictions(
                subject, x[:position], single_prediction, batch_prediction
            )


def _check_largest_batch(subject: PredictorAdapter) -> None:
    """Raise `Violation` if a string's rows differ alone and at the end of the largest batch.

    The batch size is limited by the budget of `subject`. A small batch is not tested.
    """
    length = min(_FULL_BATCH_STRING_LENGTH, subject.options.max_length)
    strings = [x for x in list_short_strings(subject.alphabet, length) if len(x) == length]
    max_token_count = subject.meter.remaining_budget.tokens * _FULL_BATCH_BUDGET_FRACTION
    batch_size = int(min(subject.get_batch_size(length), max_token_count / length))
    if batch_size > _MAX_SMALL_BATCH_SIZE:
        batch = [strings[index % len(strings)] for index in range(batch_size)]
        single_rows = subject.query_rows(batch[-1:])
        for position, row in enumerate(subject.query_rows(batch, batch_size - 1)):
            single_prediction = Operand("in a batch of 1", single_rows[position])
            batch_prediction = Operand(f"as the last row of a batch of {batch_size}", row)
            for comparison in _compare_defined_predictions(
                subject, batch[-1][:position], single_prediction, batch_prediction
            ):
                subject.require_comparison(comparison)


@define_law(
    "batch-independence",
    is_listed=lambda options: options.form == "batch",
    get_skip_reason=lambda options: "`batch_size` is 1" if options.batch_size == 1 else "",
)
def check_batch_independence(subject: PredictorAdapter) -> Coverage:
    """A row's predictions do not depend on the rest of its batch.

    Test `subject` on small batches, on any that failed earlier, and on the largest one. Return the
    coverage, or raise `Violation`.
    """
    subject.prefetch_rows([])
    inputs = Strings(min_exhaustive_bits=1, max_exhaustive_bits=4, max_sampled_count=10)
    with subject.meter.restrict_budget(1 - _FULL_BATCH_BUDGET_FRACTION):
        coverage = inputs.search_inputs(subject, partial(_compare_batches, subject))
    # The first law fell back to single rows for these batches, and reported no failure.
    for batch, index in subject.list_failed_batches():
        subject.recorded_calls.clear()
        with suppress(UndefinedInput):
            subject.query_rows(batch, index)
    subject.recorded_calls.clear()
    with suppress(BudgetExhausted, UndefinedInput):
        _check_largest_batch(subject)
    return coverage


def _compare_incremental_predictions(
    incremental: IncrementalAdapter, x: String
) -> Iterator[Comparison]:
    """Yield a comparison of each prediction of `incremental` along `x` with the full pass."""
    subject = incremental.predictor
    subject.meter.require_budget(2 * len(x) + 1, 2 * len(x))
    rows = subject.query_rows([x]) if subject.has_rows and x else None
    for position, prediction in enumerate(incremental.iterate_predictions(x)):
        expected = subject.fetch_value(x[:position]) if rows is None else rows[position]
        left = Operand("from one symbol at a time", prediction)
        yield from _compare_defined_predictions(
            subject, x[:position], left, Operand("from a full pass", expected)
        )


@define_law(
    "incremental",
    is_listed=lambda options: options.form != "history" or options.incremental is not None,
)
def check_incremental_agreement(subject: PredictorAdapter) -> Coverage:
    """Predictions made one symbol at a time, from a cache or a state, equal the full pass.

    Return the coverage on `subject`, or raise `Violation`. Raise `NotApplicable` if it has no
    incremental form.
    """
    test = partial(_compare_incremental_predictions, IncrementalAdapter(subject))
    subject.prefetch_rows([])
    return Strings(max_exhaustive_bits=7, max_sampled_count=30).search_inputs(subject, test)


def _compare_mass_with_product(joint: JointAdapter, x: String) -> Iterator[Comparison]:
    """Yield the comparison mass(x) = mass(x[:-1]) · P(x[-1] | x[:-1]), or mass(ε) = 1.

    `joint` provides the masses, and its predictor the probability.
    """
    subject = joint.predictor
    mass = Operand("its mass", joint.fetch_mass(x))
    if not x:
        yield subject.tolerance.compare_masses(x, mass, "=", Operand("", ONE), [joint.parser])
        return
    prefix_mass = joint.fetch_mass(x[:-1])
    product = prefix_mass
    product_error = 0
    if prefix_mass:
        product = prefix_mass * _widen_exponent_range(subject.fetch_probability(x))
        product_error = abs(prefix_mass) * _widen_exponent_range(
            subject.compute_probability_error(x)
        )
    expected = Operand("the mass of its prefix times the probability of its last symbol", product)
    yield subject.tolerance.compare_masses(
        x,
        mass,
        "=",
        expected,
        [joint.parser],
        alphabet_size=subject.alphabet.size,
        extra_error=product_error,
    )


@define_law("chain-rule")
def check_chain_rule(subject: PredictorAdapter) -> Coverage:
    """The predictor's own mass of a string is the product of its probabilities of the symbols.

    Return the coverage on `subject`, or raise `Violation`. Raise `NotApplicable` if it has no mass
    function.
    """
    inputs = Strings(max_sampled_count=400)
    return inputs.search_inputs(subject, partial(_compare_mass_with_product, JointAdapter(subject)))


@define_law("reference", get_skip_reason=make_option_requirement("reference"))
@quantify_over_inputs(
    Strings(
        max_sampled_count=400,
        covers_alphabet=True,
        prefetch=PredictorAdapter.prefetch_uncached_values,
    )
)
def check_reference(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Every prediction equals the reference's.

    Yield the comparison of the predictions of `subject` and the option `reference` after `x`. Raise
    `UndefinedInput` if it fails and `x` has probability 0.
    """
    prediction = Operand("", subject.fetch_value(x))
    try:
        expected = Operand("the reference's", subject.compute_reference_prediction(x))
    except InputError:
        if subject.is_zero_probability_history(x):
            raise UndefinedInput from None
        raise
    yield _require_defined_comparison(subject, subject.compare_values(x, prediction, expected))


def _compute_log_loss(subject: PredictorAdapter, x: String) -> tuple[float, float]:
    """Return the log loss of `subject` on `x` in bits, and its lower bound under rounding.

    Both are cached for every prefix of `x`.
    """
    key = "log loss", x
    if not x:
        return 0.0, 0.0
    if key not in subject.cache:
        loss, min_loss = _compute_log_loss(subject, x[:-1])
        if loss < math.inf:
            probability = max(subject.fetch_probability(x), 0)
            loss -= compute_log2(probability)
            min_loss -= compute_log2(probability + subject.compute_probability_error(x))
        subject.cache[key] = loss, min_loss
    losses: tuple[float, float] = subject.cache[key]
    return losses


def _compute_regret_bound(subject: PredictorAdapter, member_index: int, length: int) -> float:
    """Return the bound in bits on the regret against `members[member_index]` at `length` symbols.

    It is the option `regret_bound` of `subject`, or by default −log₂ of the member's weight. Raise
    `InputError` if a function `regret_bound` raises or returns no number.
    """
    bound = subject.options.regret_bound
    if bound is None:
        return abs(compute_log2(subject.member_weights[member_index]))
    if callable(bound):
        return float(evaluate_option("regret_bound", bound, length, NumberParser().parse_mass))
    return float(parse_number("regret_bound", bound))


def _build_prefix_queries_expression(subject: PredictorAdapter, x: String) -> Code:
    """Return an expression for the list of predictions of `subject` for each symbol of `x`."""
    queries = [subject.build_query_expression(x[:position]) for position in range(len(x))]
    return Code("[{}]", join_expressions(queries))


def _compare_regret(subject: PredictorAdapter, x: String) -> Iterator[Comparison]:
    """Yield a comparison of the regret of `subject` on `x` against each member with its bound.

    Nothing is yielded for the empty string. A comparison is not decisive if the member's mass
    underflows. The recorded calls are replaced with the predictions along `x`.
    """
    if not x:
        return
    loss, min_loss = _compute_log_loss(subject, x)
    subject.recorded_calls.clear()
    subject.record_call(_build_prefix_queries_expression, subject, x)
    for member_index in range(len(subject.member_weights)):
        mass = subject.compute_member_mass(member_index, x)
        bound = _compute_regret_bound(subject, member_index, len(x))
        regret = Operand(f"bits of regret against members[{member_index}]", math.inf)
        if mass <= get_underflow_threshold(subject.member_parser):
            yield Comparison(x, regret, "≤", Operand("", bound), True, is_decisive=False)
            continue
        member_loss = -compute_log2(mass)
        regret = regret._replace(value=loss - member_loss)
        precision = subject.member_parser.precision
        rounding_bits = _REGRET_ROUNDING_BITS + 2 * precision.base_error * len(x)
        is_within_bound = min_loss - member_loss <= bound + rounding_bits
        comparison = Comparison(x, regret, "≤", Operand("the bound", bound), is_within_bound)
        if loss < math.inf:
            comparison.figures = {"regret_bits": regret.value, "bound_bits": bound}
            comparison.margin = bound - regret.value
        yield comparison


def _prefetch_prefixes(subject: PredictorAdapter, strings: Sequence[String]) -> None:
    """Prefetch the predictions of a batched `subject` after every proper prefix of `strings`."""
    if subject.options.form == "batch":
        subject.prefetch_uncached_values([x[:length] for x in strings for length in range(len(x))])


@define_law("regret", get_skip_reason=make_option_requirement("members"))
def check_regret(subject: PredictorAdapter) -> Coverage:
    """Its log loss exceeds that of each member of the class by at most the bound.

    Return the coverage on the predictor `subject`, with the regret that is closest to its bound, or
    raise `Violation`.
    """
    subject.validate_members()
    inputs = Strings(max_sampled_count=100, prefetch=_prefetch_prefixes)
    coverage = inputs.search_inputs(subject, partial(_compare_regret, subject))
    if not coverage.figures:
        return coverage
    worst_case_template = "at worst {regret_bits:.4f} bits, where the bound is {bound_bits:.4f}"
    return replace(
        coverage, scope=f"{worst_case_template.format_map(coverage.figures)}; {coverage.scope}"
    )


def _widen_exponent_range(value: Number) -> Number:
    """Return `value` unchanged if it is exact, or else as an `mpfr`, which does not underflow."""
    return value if isinstance(value, Q | int) else gmpy2.mpfr(float(value))


PREDICTOR_LAWS = (
    check_conditionals,
    determinism.check_repeatability,
    check_order_independence,
    check_causality,
    check_batch_independence,
    check_incremental_agreement,
    check_chain_rule,
    check_reference,
    check_regret,
)
