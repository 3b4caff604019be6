"""The adapter of planners."""

import inspect
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, override

lazy import numpy as np

from speedcheck.model.agents import Action, History
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import accepts_arguments
from speedcheck.testing.action_values import ActionValues, ValueOracle, get_payoff_range
from speedcheck.testing.adapters.base import Adapter, make_call_violation
from speedcheck.testing.adapters.environments import (
    build_environment_expression,
    convert_environment,
    format_history,
    is_environment,
    summarize_history,
)
from speedcheck.testing.adapters.subject import Subject
from speedcheck.testing.budget import Meter, SubjectError
from speedcheck.testing.decision_graph import DecisionGraph
from speedcheck.testing.number_parsing import format_value
from speedcheck.testing.options import DEFAULT_HORIZON, Options
from speedcheck.testing.outcomes import Comparison, Operand, Violation
from speedcheck.testing.reproduction import Code, Import, RecordedCall, Variable
lazy from speedcheck.formats.pomdp import load_pomdp
lazy from speedcheck.testing.problems import generate_queries

DEFAULT_TOLERANCE = Q(1, 10**9)
_SAMPLING_TOLERANCE = Q(1, 20)
_MAX_EXTRA_BELIEFS = 20_000
# The nominal payoff range of a generated problem: 200, in units of 1/8.
_PAYOFF_RANGE_IN_BONUS_UNITS = 1600
# A hung planner keeps the lock, so other threads stop waiting for it.
_GENERATOR_LOCK_SECONDS = 5
_generator_lock = threading.Lock()


@dataclass(eq=False)
class Query:
    """A planner's input. `expression` reproduces `environment`; `values` caches action values."""

    environment: Any
    history: History
    horizon: int
    expression: object
    values: ActionValues | None = None


@dataclass(frozen=True)
class OwnProblem:
    """The user's `environment`, an `expression` for it, and `notes` on its conversion."""

    environment: Any
    expression: object
    notes: list[str]


def seed_generators(seed: int) -> None:
    """Seed the global generators of `random` and numpy with `seed`."""
    random.seed(seed)
    np.random.seed(seed)


class PlannerAdapter(Adapter):
    """Calls a planner, and provides the problems and exact values that its choices are checked by.

    Attributes:
        relative_tolerance: The share of the payoff range that one choice may lose.
    """

    expected_interface = (
        "a function f(environment, history, horizon) that returns an action, or a class or a"
        " factory of one"
    )

    def __init__(self, subject: Subject, options: Options, meter: Meter) -> None:
        """Select the tolerance, and load the option `environment` or raise `InputError`."""
        super().__init__(subject, options, meter)
        self.is_stochastic = options.error_rate is not None
        default_tolerance = _SAMPLING_TOLERANCE if self.is_stochastic else DEFAULT_TOLERANCE
        stated_tolerance = options.stated_tolerance
        self.relative_tolerance = (
            default_tolerance if stated_tolerance is None else stated_tolerance
        )
        self.oracle = ValueOracle()
        # A `**keywords` parameter does not count: it may forward to a function without `seed`.
        self._takes_seed = (
            accepts_arguments(subject.inspected_instance, 3, seed=0)
            and "seed" in inspect.signature(subject.inspected_instance).parameters
        )
        self.own_problem = (
            None if options.environment is None else _load_problem(options.environment)
        )

    @staticmethod
    @override
    def has_interface(candidate: Any) -> bool:
        return accepts_arguments(candidate, 3) or accepts_arguments(candidate, 3, seed=0)

    @override
    def format_history(self, history: History) -> str:
        return format_history(history)

    @override
    def describe_conditions(self) -> str:
        conditions = f"tolerance {float(self.relative_tolerance):g} of the payoff range"
        if self.is_stochastic:
            conditions += f", error rate {self.options.error_rate:g}"
        return conditions

    @cached_property
    def graph(self) -> DecisionGraph:
        """The decisions of the user's own problem."""
        assert self.own_problem is not None
        environment = self.own_problem.environment
        max_belief_count = _MAX_EXTRA_BELIEFS
        if isinstance(environment, POMDP):
            max_belief_count += environment.states
        horizon = self.options.horizon or DEFAULT_HORIZON
        return DecisionGraph(environment, horizon, self.oracle, max_belief_count)

    def list_generated_queries(self, *discounts: str, margin: int | None = None) -> list[Query]:
        """Return the queries on generated problems, which cycle through `discounts`.

        In each problem, one action's payoff bonus is at least `margin` units away from making it
        tie with the best other action. By default that distance exceeds the tolerance.
        """
        if margin is None:
            # A decision within the tolerance of a tie would test nothing.
            margin = 1 + int(_PAYOFF_RANGE_IN_BONUS_UNITS * self.relative_tolerance)
        generator = Import("speedcheck.testing.problems", "generate_problem")
        queries = []
        for generated_query in generate_queries(self.options.seed, discounts, margin):
            expression = Variable(
                "pomdp", Code("{}({}, {}, {})", generator, *generated_query.parameters)
            )
            queries.append(
                Query(
                    generated_query.pomdp,
                    generated_query.history,
                    generated_query.horizon,
                    expression,
                )
            )
        return queries

    def fetch_action_values(self, query: Query) -> ActionValues:
        """Return the exact gain of each action for `query`, caching it in `query.values`."""
        if query.values is None:
            query.values = self.oracle.compute_values(
                query.environment, query.history, query.horizon
            )
        return query.values

    def get_max_loss(self, environment: Any) -> Q:
        """Return the maximum loss of value that is tolerated for one choice in `environment`."""
        return self.relative_tolerance * get_payoff_range(environment)

    def compute_loss(self, query: Query, action: Action) -> Q:
        """Return the best action value for `query`, minus the value of `action`."""
        values = self.fetch_action_values(query)
        return max(values.values()) - values[action]

    def is_suboptimal(self, query: Query, action: Action) -> bool:
        """Return True if `action` loses more than the tolerance for `query`."""
        return self.compute_loss(query, action) > self.get_max_loss(query.environment)

    def iterate_seeds(self, *stream_key: object) -> Iterator[int]:
        """Yield an infinite sequence of seeds, determined by the option `seed` and `stream_key`."""
        rng = random.Random(repr((self.options.seed, *stream_key)))
        while True:
            yield rng.getrandbits(31)

    def query_action(self, query: Query, seed: int, subject_copy: Any = None) -> Action:
        """Return the action of `subject_copy`, by default the primary planner, for `query`.

        `seed` seeds the global generators during the call, and is passed to a planner with a `seed`
        parameter. Raise `Violation` if the planner raises or returns an illegal action.
        """
        planner = self.source.primary_object if subject_copy is None else subject_copy
        arguments = query.environment, query.history, query.horizon
        keywords = {"seed": seed} if self._takes_seed else {}
        self.meter.report_input(f"{summarize_history(query.history)}, at horizon {query.horizon}")
        try:
            with _override_generator_seeds(seed):
                return_value = self.meter.call_subject(lambda: planner(*arguments, **keywords))
        except SubjectError as failure:
            raise make_call_violation(
                failure, query.history, self.make_recorded_call(query, seed)
            ) from None
        choice = return_value.tolist() if hasattr(return_value, "tolist") else return_value
        actions = tuple(query.environment.actions)
        try:
            action: Action = actions[actions.index(choice)]
        except ValueError:
            left = Operand("returned", format_value(return_value))
            comparison = Comparison(
                query.history, left, "one of", Operand("", repr(actions)), False
            )
            raise Violation(
                comparison, [self.make_recorded_call(query, seed)], evidence=choice
            ) from None
        return action

    def make_recorded_call(self, query: Query, seed: int) -> RecordedCall:
        """Return the record of `query_action(query, seed)`."""
        return RecordedCall(self._build_query_expression, (query, seed))

    def _build_query_expression(self, query: Query, seed: int) -> object:
        """Return an expression for `query_action(query, seed)`."""
        history: object = query.history
        if isinstance(query.environment, POMDP) and query.history:
            cycles = [(action, percept.observation) for action, percept in query.history]
            history = Code("{}.history(*{})", query.expression, cycles)
        keywords = Code(", seed={}", seed) if self._takes_seed else Code("")
        planner = self.source.build_primary_expression()
        call = Code("{}({}, {}, {}{})", planner, query.expression, history, query.horizon, keywords)
        if self.is_stochastic and not self._takes_seed:
            return Code("{}({}) or {}", Import(__name__, "seed_generators"), seed, call)
        return call


@contextmanager
def _override_generator_seeds(seed: int) -> Iterator[None]:
    """Seed the global generators with `seed` for the block, and then restore their states."""
    is_locked = _generator_lock.acquire(timeout=_GENERATOR_LOCK_SECONDS)
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        seed_generators(seed)
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if is_locked:
            _generator_lock.release()


def _load_problem(problem: Any) -> OwnProblem:
    """Return the `OwnProblem` for `problem`: an environment, a factory, or a .POMDP file's path.

    Raise `InputError` if it is none of these, or has no actions.
    """
    if isinstance(problem, str | PathLike):
        loader = Import("speedcheck.formats.pomdp", "load_pomdp")
        return OwnProblem(
            load_pomdp(str(problem)), Variable("pomdp", Code("{}({})", loader, str(problem))), []
        )
    expected_interface = "an environment, with actions, percepts(history, action) and mass(history)"
    source = Subject(problem, is_environment, expected_interface, default_name="env")
    environment, notes = convert_environment(source.inspected_instance)
    if not len(environment.actions):
        raise InputError("the environment has no actions")
    expression = source.build_user_object_expression() if source.spec else Code("env")
    if source.is_factory:
        expression = Code("{}()", expression)
    return OwnProblem(environment, build_environment_expression(source, expression), notes)
