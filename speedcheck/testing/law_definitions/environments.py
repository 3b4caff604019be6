"""The laws of environments, which are chronological semimeasures."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from random import Random
from typing import Any

from speedcheck.model.agents import Action, History
from speedcheck.model.exact import ONE, ZERO
from speedcheck.testing.adapters.environments import EnvironmentAdapter
from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.law_definitions.base import define_law, quantify_over_inputs
from speedcheck.testing.number_parsing import format_value
from speedcheck.testing.outcomes import (
    Comparison,
    Coverage,
    NotApplicable,
    Operand,
    Test,
    Undecided,
    Violation,
)
from speedcheck.testing.search import Search
from speedcheck.testing.tolerance import get_underflow_threshold

_MIN_HISTORIES = 5
_MAX_EPISODE_CYCLES = 64
_MAX_UNLISTED_PERCEPTS = 4
_LATER_ACTIONS = "0", "1", "00", "01", "10", "11", "0" * 9, "1" * 9


@dataclass(frozen=True)
class Histories:
    """The inputs of a law: the shortest possible histories, then the prefixes of some episodes.

    Attributes:
        max_pair_count: The maximum number of pairs of a short history and an action.
        episode_count: The number of episodes.
    """

    max_pair_count: int = 2800
    episode_count: int = 11

    def search_inputs(self, subject: EnvironmentAdapter, test: Test) -> Coverage:
        """Apply `test` to the histories that the budget of `subject` allows; return the coverage.

        Short histories come first, and use at most half of the budget. Raise `Violation` for the
        first history that fails, or `Undecided` if too few were tested.
        """
        search = Search(subject, test)
        max_short_count = max(self.max_pair_count // len(subject.actions), _MIN_HISTORIES)
        tested_count = 0
        covered_length = -1
        is_exhaustive = False
        is_truncated = False
        try:
            with subject.meter.restrict_budget(1 / 2):
                for history in _iterate_short_histories(subject):
                    covered_length = len(history) - 1
                    if tested_count == max_short_count:
                        break
                    search.test_input(history)
                    tested_count += 1
                else:
                    covered_length += 1
                    is_exhaustive = True
        except BudgetExhausted:
            is_truncated = True
            if tested_count < _MIN_HISTORIES:
                raise
        max_length = covered_length
        try:
            for episode_index in range(0 if is_exhaustive else self.episode_count):
                for history in _iterate_episode(subject, episode_index):
                    if search.test_input(history):
                        tested_count += 1
                        max_length = max(max_length, len(history))
        except BudgetExhausted:
            is_truncated = True
        scope = f"every possible history of up to {covered_length} cycles"
        if max_length > covered_length:
            scope += f", and more of up to {max_length}, {tested_count:,} in all"
        return search.summarize_coverage(
            scope, is_exhaustive=is_exhaustive, is_truncated=is_truncated
        )


_HISTORIES = Histories()
_REDUCED_HISTORIES = Histories(max_pair_count=700, episode_count=5)


def _list_possible_extensions(subject: EnvironmentAdapter, history: History) -> list[History]:
    """Return the extensions of `history` that have positive mass."""
    return [
        extension
        for extension in subject.list_extensions(history)
        if subject.fetch_mass(extension) > 0
    ]


def _list_percepts(subject: EnvironmentAdapter, history: History, action: Action) -> list[Any]:
    """Return the percepts of `subject` after `history` and `action`, querying on a cache miss."""
    return [percept for *_, (_, percept) in subject.fetch_extensions(history, action)]


def _iterate_short_histories(subject: EnvironmentAdapter) -> Iterator[History]:
    """Yield the empty history, then the possible ones shorter than `max_length`, by length.

    `subject` provides the masses and the option.
    """
    histories: list[History] = [()]
    for history in histories:
        yield history
        if subject.fetch_mass(history) > 0 and len(history) + 1 < subject.options.max_length:
            histories += _list_possible_extensions(subject, history)


def _iterate_episode(subject: EnvironmentAdapter, episode_index: int) -> Iterator[History]:
    """Yield the nonempty prefixes of one possible episode of `subject`.

    Episode 1 always takes the first extension, and episode 2 the last. Any other `episode_index`
    seeds a random choice.
    """
    rng = Random(f"{subject.options.seed} {episode_index}")
    history: History = ()
    for _ in range(min(subject.options.max_length - 1, _MAX_EPISODE_CYCLES)):
        extensions = _list_possible_extensions(subject, history)
        if not extensions:
            return
        match episode_index:
            case 1:
                history = extensions[0]
            case 2:
                history = extensions[-1]
            case _:
                history = rng.choice(extensions)
        yield history


def _compare_with_range(subject: EnvironmentAdapter, history: History) -> Iterator[Comparison]:
    """Yield the range comparisons for `history` and, if its mass is positive, its extensions.

    Each mass under `subject` is compared with 1, and a negative one also with 0.
    """
    extensions = subject.list_extensions(history) if subject.fetch_mass(history) > 0 else []
    for tested_history in history, *extensions:
        subject.recorded_calls.clear()
        mass = Operand("its mass", subject.fetch_mass(tested_history))
        if mass.value < 0:
            yield subject.compare_masses(tested_history, mass, "≥", Operand("", ZERO))
        yield subject.compare_masses(tested_history, mass, "≤", Operand("", ONE))


@define_law("range")
def check_range(subject: EnvironmentAdapter) -> Coverage:
    """Masses lie from 0 to 1, and percepts are distinct pairs with a reward from 0 to 1.

    Return the coverage on `subject`. Raise `Violation` for a counterexample, or `Undecided` if the
    empty history has mass 0.
    """
    coverage = _HISTORIES.search_inputs(subject, partial(_compare_with_range, subject))
    if subject.fetch_mass(()) == 0:
        raise Undecided(
            "the empty history has mass 0, so no history is possible. Is it a logarithm?"
        )
    return coverage


def _compare_with_extensions(subject: EnvironmentAdapter, history: History) -> Iterator[Comparison]:
    """Yield, for each action, the comparison mass(`history`) ≥ the total mass of its extensions."""
    for action in subject.actions:
        extensions = subject.fetch_extensions(history, action)
        subject.recorded_calls.clear()
        mass = Operand("its mass", subject.fetch_mass(history))
        extension_mass = sum(map(subject.fetch_mass, extensions), ZERO)
        meaning = f"the total mass of its extensions by {action!r}"
        yield subject.compare_masses(history, mass, "≥", Operand(meaning, extension_mass))


@define_law("semimeasure")
@quantify_over_inputs(_HISTORIES)
def check_semimeasure(subject: EnvironmentAdapter, history: History) -> Iterator[Comparison]:
    """After any action, the masses of the percepts sum to at most that of the history.

    Yield the comparisons of `subject` for `history`, and for its extensions of mass 0.
    """
    yield from _compare_with_extensions(subject, history)
    for extension in subject.list_extensions(history):
        if subject.fetch_mass(extension) == 0:
            # The subject may raise after an impossible history, but its extensions have mass 0.
            with suppress(Violation):
                yield from _compare_with_extensions(subject, extension)


@define_law("chronological")
@quantify_over_inputs(_REDUCED_HISTORIES)
def check_chronology(subject: EnvironmentAdapter, history: History) -> Iterator[Comparison]:
    """The mass of a history does not depend on the actions that follow it.

    Yield comparisons of the mass of `history` with new queries of it. If `subject` is a bit
    function, each query appends one of `_LATER_ACTIONS`. Otherwise each follows a query of an
    extension by one action.
    """
    mass = Operand("its mass", subject.fetch_mass(history))
    for later_actions in _LATER_ACTIONS if subject.is_bit_function else subject.actions:
        del subject.recorded_calls[1:]
        if subject.is_bit_function:
            later_mass = subject.query_mass(history, later_actions=later_actions)
        else:
            # An object receives a later action only in a query of an extension.
            for extension in subject.fetch_extensions(history, later_actions)[:1]:
                subject.query_mass(extension)
            later_mass = subject.query_mass(history)
        later_operand = Operand(f"with the later actions {later_actions!r}", later_mass)
        yield subject.compare_masses(history, mass, "=", later_operand)


def _collect_histories(subject: EnvironmentAdapter, inputs: Histories) -> list[History]:
    """Return the histories of `inputs` that `subject` reaches in a third of its remaining budget.

    Each is checked against the law `range`, which may raise `Violation` or `Undecided`.
    """
    histories = []

    def collect_history(history: History) -> Iterator[Comparison]:
        """Append `history` to `histories`, and yield its range comparisons."""
        histories.append(history)
        yield from _compare_with_range(subject, history)

    with subject.meter.restrict_budget(1 / 3):
        inputs.search_inputs(subject, collect_history)
    return histories


def _compare_unlisted_percepts(
    subject: EnvironmentAdapter, known_percepts: dict[Any, Any], history: History
) -> Iterator[Comparison]:
    """Yield comparisons with 0 of the mass of `history` extended by unlisted percepts.

    For each action, up to `_MAX_UNLISTED_PERCEPTS` are taken from `known_percepts`, which maps each
    observation to one percept. A query of `subject` that fails counts as mass 0. The comparisons
    are not decisive if the mass of `history` underflows.
    """
    is_above_underflow = subject.fetch_mass(history) > get_underflow_threshold(subject.parser)
    for action in subject.actions:
        listed_observations = {
            observation for observation, _ in _list_percepts(subject, history, action)
        }
        unlisted_percepts = (
            known_percepts[observation]
            for observation in known_percepts
            if observation not in listed_observations
        )
        for percept in islice(unlisted_percepts, _MAX_UNLISTED_PERCEPTS):
            extension = (*history, (action, percept))
            subject.recorded_calls.clear()
            try:
                mass = Operand("its mass", subject.query_mass(extension))
            except Violation:  # The subject may reject an impossible history.
                mass = Operand("its mass", ZERO)
            subject.record_percepts_call(history, action)
            zero = Operand("as its last percept is not listed", ZERO)
            comparison = subject.compare_masses(extension, mass, "≤", zero)
            comparison.is_decisive = is_above_underflow
            yield comparison


@define_law("listed")
def check_listed_percepts(subject: EnvironmentAdapter) -> Coverage:
    """An observation that `percepts` omits has mass 0.

    Return the coverage on `subject`, or raise `Violation`. Raise `NotApplicable` if it lists the
    same observations after every tested history, or `Undecided` if it omits one only after
    histories whose masses underflow.
    """
    known_percepts: dict[Any, Any] = {}
    for history in _collect_histories(subject, _HISTORIES):
        for extension in subject.list_extensions(history):
            _, percept = extension[-1]
            observation, _ = percept
            known_percepts.setdefault(observation, percept)
    has_unlisted_percept = False

    def iterate_comparisons(history: History) -> Iterator[Comparison]:
        """Yield the comparisons for `history`, and set `has_unlisted_percept` if there is one."""
        nonlocal has_unlisted_percept
        for comparison in _compare_unlisted_percepts(subject, known_percepts, history):
            has_unlisted_percept = True
            yield comparison

    try:
        return _REDUCED_HISTORIES.search_inputs(subject, iterate_comparisons)
    except BudgetExhausted:
        raise
    except Undecided:
        if has_unlisted_percept:
            raise
        raise NotApplicable("it lists the same observations after every tested history") from None


def _find_changed_result(
    subject: EnvironmentAdapter, history: History, subject_copy: Any
) -> Comparison | None:
    """Return a failed comparison of the cached and a new mass or percept list for `history`.

    The new ones are from `subject_copy`, or the primary object if that is None. Return None if they
    all agree.
    """
    first_mass = Operand("its mass at first", subject.fetch_mass(history))
    mass = Operand("in another order", subject.query_mass(history, subject_copy))
    comparison = subject.compare_masses(history, first_mass, "=", mass)
    if not comparison.holds:
        return comparison
    for action in subject.actions:
        first_percepts = _list_percepts(subject, history, action)
        percepts = subject.query_percepts(history, action, subject_copy)
        if set(first_percepts) != set(percepts):
            left = Operand(f"the percepts after {action!r}", format_value(first_percepts))
            right = Operand("in another order", format_value(percepts))
            return Comparison(history, left, "=", right, False)
    return None


def _is_initialized_randomly(subject: EnvironmentAdapter, history: History) -> bool:
    """Query two fresh copies of `subject`, and return True if their masses of `history` differ."""
    masses = [subject.query_mass(history, subject.create_fresh_copy()) for _ in range(2)]
    left, right = (Operand("", mass) for mass in masses)
    return not subject.compare_masses(history, left, "=", right).holds


@define_law("order")
def check_order_independence(subject: EnvironmentAdapter) -> Coverage:
    """Masses and percepts do not depend on the calls that were made before.

    Query `subject` again in reverse order, on a fresh copy if there is one, and then in shuffled
    order. Changes on the copy are ignored if two fresh copies also disagree. Return the coverage,
    or raise `Violation` for the shortest history that changed.
    """
    histories = list(dict.fromkeys(_collect_histories(subject, _HISTORIES)))
    # Each history costs a mass and a percept list per action, in both orders. Two calls are
    # reserved for `_is_initialized_randomly`.
    calls_per_history = 2 * (1 + len(subject.actions))
    max_history_count = int(subject.meter.remaining_budget.calls - 2) // calls_per_history
    histories = histories[: max(max_history_count, _MIN_HISTORIES)]
    shuffled_histories = Random(subject.options.seed).sample(histories, len(histories))
    fresh_copy = subject.create_fresh_copy()
    copy_description = "one copy" if fresh_copy is None else "two copies"
    for subject_copy, order in (fresh_copy, histories[::-1]), (None, shuffled_histories):
        changes = [
            *filter(
                None, (_find_changed_result(subject, history, subject_copy) for history in order)
            )
        ]
        if changes and subject_copy is not None and _is_initialized_randomly(subject, order[0]):
            copy_description = "one copy"
        elif changes:
            raise Violation(min(changes, key=lambda change: len(change.history)), ())
    scope = f"{len(histories):,} histories in three orders, on {copy_description}"
    return Coverage(f"{scope}; {subject.describe_conditions()}")


ENVIRONMENT_LAWS = (
    check_range,
    check_semimeasure,
    check_chronology,
    check_listed_percepts,
    check_order_independence,
)
