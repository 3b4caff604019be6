"""Exact action values, for checking a planner. A gain is a reward, or a negated cost."""

from dataclasses import dataclass
from typing import Any

from speedcheck._shared.tracebacks import format_error
from speedcheck.model.agents import Action, Ahead, History, Percept, TotalValue
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Q
from speedcheck.model.pomdp import POMDP
from speedcheck.testing.adapters.base import evaluate_option
from speedcheck.testing.adapters.environments import validate_percepts
from speedcheck.testing.number_parsing import NumberParser, ParseError, format_value
from speedcheck.testing.outcomes import Undecided
lazy from speedcheck.engine.planning import Exhausted, Solver

type ActionValues = dict[Action, Q]

# Each cycle scales a float mass by this, so that rounded masses cannot sum to more than 1.
_ROUNDING_SAFETY_FACTOR = 1 - Q(1, 2**44)


@dataclass(frozen=True)
class RationalEnvironment:
    """`environment`, which may use floats, with exact rewards and masses."""

    environment: Any

    @property
    def actions(self) -> tuple[Action, ...]:
        """The actions of `environment`."""
        return tuple(self.environment.actions)

    def percepts(self, history: History, action: Action) -> list[Percept]:
        """Return the percepts of `environment`, with exact rewards."""
        return [
            Percept(observation, convert_reward(reward))
            for observation, reward in list_percepts(self.environment, history, action)
        ]

    def mass(self, history: History) -> Q:
        """Return the mass of `history` as a rational, rounded down slightly if it is a float.

        Raise `InputError` if the user's `mass` raises or returns no number.
        """
        parse_mass = NumberParser().parse_mass
        mass = evaluate_option("the environment", self.environment.mass, history, parse_mass)
        return mass if isinstance(mass, Q) else Q(mass) * _ROUNDING_SAFETY_FACTOR ** len(history)


class ValueOracle:
    """Computes action values with the exact planner, or with expectimax outside POMDPs."""

    def __init__(self) -> None:
        # Each entry holds its environment, so that the id stays unique.
        self._solvers: dict[int, tuple[POMDP, Solver]] = {}

    def compute_values(self, environment: Any, history: History, horizon: int) -> ActionValues:
        """Return the optimal expected gain of each action over `horizon` cycles after `history`.

        Raise `Undecided` if the exact planner exceeds its limits.
        """
        if not isinstance(environment, POMDP):
            value_function = TotalValue(Ahead(horizon))
            return value_function.action_values(RationalEnvironment(environment), history)
        if id(environment) not in self._solvers:
            self._solvers[id(environment)] = environment, Solver(environment)
        _, solver = self._solvers[id(environment)]
        try:
            action_values = solver.action_values(history, horizon)
        except Exhausted as error:
            raise Undecided(f"the exact values exceed the planner's limits: {error}") from None
        sign = get_gain_sign(environment)
        return {action: sign * value for action, value in action_values.items()}


def list_percepts(environment: Any, history: History, action: Action) -> list[Any]:
    """Return the percepts that the user's `environment` lists after `history` and `action`.

    Raise `InputError` if the call raises or returns invalid percepts.
    """
    try:
        return validate_percepts(list(environment.percepts(history, action)))
    except ParseError as error:
        cause = f"expected {error.expected}, got {format_value(error.value)}"
    except Exception as error:
        cause = format_error(error)
    raise InputError(f"the environment's percepts({format_value(history)}, {action!r}): {cause}")


def convert_reward(reward: Any) -> Q:
    """Return `reward`, which may be a float, as the rational that it equals."""
    return Q(NumberParser().parse_mass(reward))


def get_gain_sign(environment: Any) -> int:
    """Return -1 if the payoffs of `environment` are costs, and otherwise 1."""
    return -1 if isinstance(environment, POMDP) and environment.costs else 1


def get_payoff_range(environment: Any) -> Q:
    """Return the payoff range of one cycle: the scale of a POMDP `environment`, or else 1."""
    return abs(environment.scale) if isinstance(environment, POMDP) else ONE
