"""The adapter of environments, and the conversion of the forms in which users give them."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, override

from speedcheck.model.agents import LOSS, WIN, Action, History, Percept
from speedcheck.model.errors import InputError
from speedcheck.model.validation import accepts_arguments
from speedcheck.testing.adapters.base import Adapter, make_call_violation
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.budget import Meter, SubjectError
from speedcheck.testing.number_parsing import Number, NumberParser, ParseError, format_value
from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Operand
from speedcheck.testing.reproduction import Code, Import, Variable
lazy from speedcheck.formats.gymnasium import from_gymnasium

REWARD_RANGE = "rewards from 0 to 1"
_MAX_REWARD_TEXT_LENGTH = 11
# Recording warnings changes process-wide state.
_warnings_lock = threading.Lock()


def is_environment(candidate: Any) -> bool:
    """Return True if `candidate` has the `Environment` protocol, or is a Gymnasium environment."""
    has_protocol = all(hasattr(candidate, name) for name in ("actions", "percepts", "mass"))
    return has_protocol or hasattr(candidate, "unwrapped")


def convert_environment(environment: Any) -> tuple[Any, list[str]]:
    """Return `environment`, converted to a POMDP if it is Gymnasium's, and the conversion notes."""
    if not hasattr(environment, "unwrapped"):
        return environment, []
    with _warnings_lock, warnings.catch_warnings(record=True, action="always") as caught_warnings:
        pomdp = from_gymnasium(environment)
    notes = [str(warning.message) for warning in caught_warnings]
    return pomdp, [*notes, "every cycle after `terminated` or `truncated` pays 0"]


def build_environment_expression(source: Subject, expression: object) -> object:
    """Return `expression`, wrapped in `from_gymnasium` if `source` is a Gymnasium environment."""
    if not hasattr(source.inspected_instance, "unwrapped"):
        return expression
    converter = Import("speedcheck.formats.gymnasium", "from_gymnasium")
    return Variable("pomdp", Code("{}({})", converter, expression))


def format_history(history: History) -> str:
    """Return `history` as comma-separated `action → (observation, reward)` items.

    A reward whose text is long is rounded to 6 significant digits.
    """
    cycles = []
    for action, (observation, reward) in history:
        reward_text = (
            str(reward) if len(str(reward)) <= _MAX_REWARD_TEXT_LENGTH else f"{float(reward):.6g}…"
        )
        cycles.append(f"{action} → ({observation}, {reward_text})")
    return ", ".join(cycles)


def summarize_history(history: History) -> str:
    """Return the length of `history` and any last action and observation, as short text."""
    if not history:
        return "the empty history"
    action, (observation, _) = history[-1]
    return f"a history of {len(history)} cycles that ends with {action} → {observation}"


@dataclass(frozen=True)
class BitEnvironment:
    """The environment of `joint(percepts, actions)`, where each is a str with one bit a cycle."""

    joint: Callable[[str, str], Any]
    actions = 0, 1

    def percepts(self, history: History, action: Action) -> tuple[Percept, ...]:
        """Return the percepts `LOSS` and `WIN`, after any `history` and `action`."""
        return LOSS, WIN

    def mass(self, history: History, later_actions: str = "") -> Any:
        """Return the mass of `history`, with `later_actions` appended to its actions."""
        return self.joint(*_encode_history(history, later_actions))


class EnvironmentAdapter(Adapter):
    """Calls an environment's `mass` and `percepts`."""

    expected_interface = (
        "an object with actions, percepts(history, action) and mass(history), a function"
        " f(percepts, actions) of two strs of bits, or a class or a factory of either"
    )

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        """Load the environment, and raise `InputError` unless its actions are valid."""
        super().__init__(subject, options, meter)
        self.parser = NumberParser()
        self.is_bit_function = not is_environment(subject.inspected_instance)
        self.actions = self._environment.actions
        is_sized = hasattr(self.actions, "__len__")
        is_nonempty = is_sized and len(self.actions) > 0
        if not is_nonempty or len(set(self.actions)) < len(self.actions):
            raise InputError(
                f"`actions` must be nonempty and distinct, got {format_value(self.actions)}"
            )

    @staticmethod
    @override
    def has_interface(candidate: Any) -> bool:
        return is_environment(candidate) or accepts_arguments(candidate, 2)

    @override
    def format_history(self, history: History) -> str:
        return format_history(history)

    @override
    def describe_conditions(self) -> str:
        return self.tolerance.describe_tolerance(self.parser)

    def create_fresh_copy(self) -> Any | None:
        """Return a copy of the environment that has had no calls, or None if there is none."""
        copy = self.source.create_fresh_copy()
        return None if copy is None else self._convert_copy(copy)

    def query_mass(
        self, history: History, subject_copy: Any = None, later_actions: str = ""
    ) -> Number:
        """Call `subject_copy`, by default the primary object, and return its mass of `history`.

        `later_actions` are bits to append to the actions of a bit function. The call is recorded.
        Raise `Violation` if it raises or returns no number.
        """
        environment = self._environment if subject_copy is None else subject_copy
        arguments = (history, later_actions) if later_actions else (history,)
        call = self.record_call(self._build_mass_expression, history, later_actions)
        self.meter.report_input(summarize_history(history))
        try:
            return self.parser.parse_mass(self.meter.call_subject(environment.mass, *arguments))
        except (SubjectError, ParseError) as failure:
            raise make_call_violation(failure, history, call) from None

    def query_percepts(
        self, history: History, action: Action, subject_copy: Any = None
    ) -> list[Any]:
        """Return the percepts that `subject_copy` lists after `history` and `action`.

        None selects the primary object. The call is recorded. Raise `Violation` if it raises or
        returns invalid percepts.
        """
        environment = self._environment if subject_copy is None else subject_copy
        call = self.record_call(self._build_percepts_expression, history, action)
        self.meter.report_input(summarize_history(history))
        try:
            percepts = self.meter.call_subject(lambda: list(environment.percepts(history, action)))
            return validate_percepts(percepts)
        except (SubjectError, ParseError) as failure:
            raise make_call_violation(failure, history, call) from None

    def fetch_mass(self, history: History) -> Number:
        """Return the cached mass of `history`, querying it on a miss, and record the call."""
        key = "mass", history
        mass = self.cache.get(key)
        if mass is None:
            mass = self.cache[key] = self.query_mass(history)
        else:
            self.record_call(self._build_mass_expression, history, "")
        return mass

    def fetch_extensions(self, history: History, action: Action) -> list[History]:
        """Return `history` extended by `action` and each listed percept.

        The list is cached. On a miss the percepts are queried, but the call is not recorded.
        """
        key = "extensions", history, action
        extensions: list[History] | None = self.cache.get(key)
        if extensions is None:
            percepts = self.query_percepts(history, action)
            self.recorded_calls.pop()
            extensions = self.cache[key] = [(*history, (action, percept)) for percept in percepts]
        return extensions

    def list_extensions(self, history: History) -> list[History]:
        """Return the listed extensions of `history` by every action."""
        return [*self.fetch_extensions(history, action) for action in self.actions]

    def record_percepts_call(self, history: History, action: Action) -> None:
        """Record the call that lists the percepts after `history` and `action`."""
        self.record_call(self._build_percepts_expression, history, action)

    def compare_masses(
        self, history: History, left: Operand, relation: str, right: Operand
    ) -> Comparison:
        """Return the comparison `left relation right` of two masses for `history`."""
        return self.tolerance.compare_masses(history, left, relation, right, [self.parser])

    @cached_property
    def _environment(self) -> Any:
        """The primary object, with the `Environment` protocol."""
        return self._convert_copy(self.source.primary_object)

    def _convert_copy(self, subject_copy: Any) -> Any:
        """Return `subject_copy` adapted to the `Environment` protocol."""
        if self.is_bit_function:
            return BitEnvironment(subject_copy)
        environment, _ = convert_environment(subject_copy)
        return environment

    def _build_mass_expression(self, history: History, later_actions: str) -> object:
        """Return an expression for the mass of `history`, followed by `later_actions`."""
        environment = build_environment_expression(
            self.source, self.source.build_primary_expression()
        )
        if self.is_bit_function:
            return Code("{}({}, {})", environment, *_encode_history(history, later_actions))
        return Code("{}.mass({})", environment, history)

    def _build_percepts_expression(self, history: History, action: Action) -> object:
        """Return an expression for the percepts after `history` and `action`."""
        environment = build_environment_expression(
            self.source, self.source.build_primary_expression()
        )
        return Code("{}.percepts({}, {})", environment, history, action)


def _encode_history(history: History, later_actions: str) -> tuple[str, str]:
    """Return two bit strings: the observations of `history`, and its actions + `later_actions`."""
    observations = "".join(str(observation) for _, (observation, _) in history)
    return observations, "".join(str(action) for action, _ in history) + later_actions


def validate_percepts(percepts: list[Any]) -> list[Any]:
    """Return `percepts`, or raise `ParseError` unless they are distinct and valid."""
    if not all(isinstance(percept, tuple) and len(percept) == 2 for percept in percepts):
        raise ParseError(percepts, "pairs (observation, reward)")
    try:
        if not all(0 <= reward <= 1 for _, reward in percepts):
            raise ParseError(percepts, REWARD_RANGE)
        if len(set(percepts)) < len(percepts):
            raise ParseError(percepts, "each percept once")
    except TypeError:
        raise ParseError(percepts, "hashable observations, and numbers as rewards") from None
    return percepts
