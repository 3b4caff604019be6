"""Exact finite-horizon planning: `plan` for one query, and `Solver` for many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from threading import RLock
from typing import Any

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.defaults import DEFAULT_MEGABYTES, MAX_HORIZON
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, Weights, convert_to_weights
from speedcheck.engine.planning.search import Search
from speedcheck.model.agents import Action, History
from speedcheck.model.agents.arguments import validate_history
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Exact, Q
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import describe_value, validate_integer, validate_unit_interval
lazy from speedcheck.model.interval import format_decimal

#: `repr` rounds a value whose exact form is longer.
MAX_EXACT_REPR_LENGTH = 24
ROUNDED_REPR_DIGITS = 12


@dataclass(frozen=True)
class Plan:
    """The exact optimum over a finite horizon.

    Attributes:
        value: The best expected sum of discounted payoffs, in the POMDP's own units. For costs it
            is the minimum.
        actions: Every optimal first action.
        horizon: The number of cycles.
    """

    value: Q
    actions: tuple[Action, ...]
    horizon: int

    def __repr__(self) -> str:
        value = format_value(self.value, up=False)
        return f"Plan(value={value}, actions={self.actions}, horizon={self.horizon})"


def plan(
    pomdp: POMDP, horizon: int, *, history: History = (), discount: Exact | None = None
) -> Plan:
    """Return the exact optimal value of a POMDP, and every optimal first action.

    Args:
        pomdp: The problem.
        horizon: The number of cycles that count. For an infinite horizon, use `solve_pomdp`.
        history: The cycles that have already passed, as `POMDP.history` returns them.
        discount: Replaces the discount of `pomdp`.

    Raises:
        InputError: If an argument is invalid, or `history` has probability 0.
        Exhausted: If the search needs more than 800 megabytes.
    """
    return Solver(pomdp, discount).optimal(history, horizon)


class Solver:
    """An exact planner for one POMDP, which caches its work between queries.

    Threads can share a solver. Its queries then run one at a time.

    Args:
        pomdp: The problem.
        discount: Replaces the discount of `pomdp`.
        seconds: A query that needs more work raises `Exhausted` once this much time has passed
            since the solver was created. Imports and compilation do not count.
        megabytes: A query raises `Exhausted` if the solver's own data would take more memory.

    Attributes:
        pomdp: The problem, with the discount that applies.
    """

    def __init__(
        self,
        pomdp: POMDP,
        discount: Exact | None = None,
        *,
        seconds: float | None = None,
        megabytes: float = DEFAULT_MEGABYTES,
    ) -> None:
        self.pomdp = validate_pomdp(pomdp, discount)
        self._planner = ExactPlanner(self.pomdp, Budget(seconds, megabytes))

    def action_values(self, history: History, horizon: int) -> dict[Action, Q]:
        """Return the Q-value of each action after `history`, over the next `horizon` cycles.

        A Q-value is the value of taking the action and then acting optimally.

        Raises:
            InputError: If `horizon` is out of range, or `history` has probability 0.
            Exhausted: If a limit is reached.
        """
        weights, elapsed_cycles = compute_belief_weights(self.pomdp, history)
        cycle_count = self.pomdp.clip_horizon(elapsed_cycles, validate_horizon(horizon))
        return self._planner.compute_action_values(weights, cycle_count)

    def optimal(self, history: History, horizon: int) -> Plan:
        """Return the optimal `Plan` after `history`, over the next `horizon` cycles.

        It can be much faster than `action_values`, because it skips actions that cannot be optimal.

        Raises:
            InputError: If `horizon` is out of range, or `history` has probability 0.
            Exhausted: If a limit is reached.
        """
        weights, elapsed_cycles = compute_belief_weights(self.pomdp, history)
        return self._planner.compute_plan(weights, elapsed_cycles, validate_horizon(horizon))

    def deepen(self, history: History, horizon: int) -> Iterator[Plan]:
        """Return an iterator of the optimal `Plan` after `history` for increasing horizons.

        They run from 0 to `horizon`, in steps of 1 plus about 10%.

        Raises:
            InputError: If `horizon` is out of range, or `history` has probability 0.
            Exhausted: If a limit is reached.
        """
        weights, elapsed_cycles = compute_belief_weights(self.pomdp, history)
        return (
            self._planner.compute_plan(weights, elapsed_cycles, next_horizon)
            for next_horizon in list_horizons(validate_horizon(horizon))
        )


class ExactPlanner:
    """A lazily created `Search` behind a lock. A pickled or copied planner has no cached search.

    `target_horizon` is the longest horizon that will be queried, which guides the choice of method.
    """

    def __init__(self, pomdp: POMDP, budget: Budget, target_horizon: int = 0) -> None:
        self._target_horizon = target_horizon
        self._pomdp = pomdp
        self.budget = budget
        self._lock = RLock()
        self._search: Search | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Return the constructor and arguments for pickling, without search or target horizon."""
        return ExactPlanner, (self._pomdp, self.budget)

    def compute_action_values(
        self, weights: Weights, horizon: int, *, skip_suboptimal: bool = False
    ) -> dict[Action, Q]:
        """Return the Q-value of each action at the belief `weights`, over `horizon` cycles.

        With `skip_suboptimal`, actions that cannot be optimal can be omitted.
        """
        actions = self._pomdp.actions
        if horizon == 0:
            return dict.fromkeys(actions, ZERO)
        with self._lock:
            if self._search is None:
                self._search = Search(IntegerPOMDP(self._pomdp, self.budget), self.budget)
                self._search.target_horizon = self._target_horizon
            values = self._search.compute_action_values(
                weights, horizon, skip_suboptimal=skip_suboptimal
            )
        return {actions[index]: value for index, value in values.items()}

    def discard_search(self) -> None:
        """Delete the `Search` and its cached values, to free their memory."""
        self._search = None

    def compute_plan(self, weights: Weights, elapsed_cycles: int, horizon: int) -> Plan:
        """Return the optimum at `weights` over the `horizon` cycles after `elapsed_cycles`.

        Cycles after the POMDP's `max_cycles` do not count.
        """
        cycle_count = self._pomdp.clip_horizon(elapsed_cycles, horizon)
        values = self.compute_action_values(weights, cycle_count, skip_suboptimal=True)
        best_value = min(values.values()) if self._pomdp.costs else max(values.values())
        actions = tuple(action for action, value in values.items() if value == best_value)
        return Plan(best_value, actions, horizon)


def list_horizons(max_horizon: int) -> list[int]:
    """Return horizons from 0 to `max_horizon`, in steps of 1 plus about 10%."""
    horizons = [max_horizon]
    while horizons[-1]:
        horizons.append(horizons[-1] - 1 - horizons[-1] // 10)
    return horizons[::-1]


def compute_belief_weights(pomdp: POMDP, history: History) -> tuple[Weights, int]:
    """Return the belief of `pomdp` after `history` as integer weights, and the history's length.

    Raise `InputError` if `history` is malformed or has probability 0.
    """
    history = validate_history(history)
    mass, belief = pomdp.filter_history(history)
    if not mass:
        raise InputError(
            "history cannot happen: it has probability 0. "
            "`POMDP.history` builds a valid one from actions and observations"
        )
    return convert_to_weights(belief), len(history)


def format_value(value: Q, *, up: bool) -> str:
    """Return `value` as a fraction if that is short, or else as a decimal with the prefix `≈`.

    The decimal is rounded up if `up` is set, and down otherwise.
    """
    text = str(value)
    if len(text) <= MAX_EXACT_REPR_LENGTH:
        return text
    return f"≈{format_decimal(value, up=up, digits=ROUNDED_REPR_DIGITS)}"


def validate_pomdp(pomdp: POMDP, discount: Exact | None) -> POMDP:
    """Return `pomdp`, with its discount replaced by `discount` unless that is None.

    Raise `InputError` if `pomdp` is not a `POMDP`, or `discount` is outside [0, 1].
    """
    if not isinstance(pomdp, POMDP):
        raise InputError(
            f"the planner needs a POMDP, got {describe_value(pomdp)}: get one from load_pomdp, "
            "from_arrays or from_gymnasium, or use expectimax for any other environment"
        )
    if discount is None:
        return pomdp
    return replace(pomdp, discount=validate_unit_interval("discount", discount))


def validate_horizon(horizon: int) -> int:
    """Return `horizon` as an `int`, or raise `InputError` unless it is from 0 to `MAX_HORIZON`."""
    if isinstance(horizon, float) and horizon == inf:
        raise InputError("an infinite horizon has no exact plan: use solve_pomdp(pomdp) for bounds")
    return validate_integer("horizon", horizon, max_value=MAX_HORIZON)
