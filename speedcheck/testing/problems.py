"""Small asymmetric POMDPs with near-tied decisions, and dense tables for planners that use them."""

from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.planning import Solver
from speedcheck.model.agents import History
from speedcheck.model.exact import Exact, Q, rational
from speedcheck.model.pomdp import POMDP, Payoff, Row, pair_with_payoffs
from speedcheck.model.validation import validate_instance

__all__ = ["Arrays", "arrays"]


class _Shape(NamedTuple):
    """The size of a generated problem, small enough for a planner to try every policy tree."""

    state_count: int
    action_count: int
    observation_count: int
    max_horizon: int


_SHAPES = (
    _Shape(2, 2, 2, 3),
    _Shape(3, 2, 2, 3),
    _Shape(3, 3, 2, 2),
    _Shape(3, 2, 3, 2),
    _Shape(3, 2, 1, 6),
    _Shape(4, 3, 1, 4),
)
_TIE_HISTORY_LENGTHS = 0, 1, 0, 2, 0, 1, 3
_LONG_HISTORY_LENGTHS = 4, 5, 8, 12, 20, 45
_PROBLEM_COUNT = 36
_MAX_BONUS = 4096
# A unit of bonus adds this much to a payoff.
_BONUS_UNIT = Q(1, 8)
# In a third of the problems, the payoffs are shifted to be mostly negative.
_PAYOFF_SHIFTS = 0, 0, -60
_MAX_BASE_PAYOFF = 40
_MAX_PAYOFF_NOISE = 10
# A row's weights are small and often 0, and one of them is increased so that the row is skewed.
_ROW_WEIGHTS = 0, 1, 1, 2, 3
_PEAK_WEIGHTS = 1, 4, 9
# The probability that actions and observations are strings instead of indices.
_NAME_PROBABILITY = 0.6
_SHORT_HISTORY_COUNT = 6


class GeneratedQuery(NamedTuple):
    """A planner's input on `pomdp`, which is `generate_problem(*parameters)`."""

    pomdp: POMDP
    history: History
    horizon: int
    parameters: tuple[int, str, int]


class Arrays(NamedTuple):
    """A POMDP in floats, indexed by action a, state s, next state t and observation o."""

    #: The belief, indexed [s].
    belief: NDArray[np.float64]
    #: The transition probabilities, indexed [a, s, t].
    T: NDArray[np.float64]
    #: The observation probabilities, indexed [a, t, o].
    O: NDArray[np.float64]
    #: The payoffs, indexed [a, s, t]: averaged over observations, and negated if they are costs.
    R: NDArray[np.float64]


def arrays(pomdp: POMDP, history: History = ()) -> Arrays:
    """Return the belief after `history` and the dense tables of `pomdp`."""
    validate_instance("pomdp", pomdp, POMDP, "arrays(load_pomdp(path))")
    state_count = pomdp.states
    action_count = len(pomdp.actions)
    belief = np.zeros(state_count)
    transitions = np.zeros((action_count, state_count, state_count))
    emissions = np.zeros((action_count, state_count, len(pomdp.observations)))
    payoffs = np.zeros_like(transitions)
    for state, probability in pomdp.filter_history(history).belief:
        belief[state] = probability
    for action, state in np.ndindex(action_count, state_count):
        for observation, probability in pomdp.emissions[action][state]:
            emissions[action, state, observation] = probability
        outcomes = pair_with_payoffs(pomdp.transitions[action][state], pomdp.payoffs[action][state])
        for (next_state, probability), arrival_payoffs in outcomes:
            transitions[action, state, next_state] = probability
            payoffs[action, state, next_state] = sum(
                weight * payoff  # type: ignore[operator,misc]
                for (_, weight), payoff in pair_with_payoffs(
                    pomdp.emissions[action][next_state], arrival_payoffs
                )
            )
    return Arrays(belief, transitions, emissions, -payoffs if pomdp.costs else payoffs)


def generate_problem(problem_number: int, discount: Exact = 1, bonus: int = 0) -> POMDP:
    """Return the random POMDP with `discount` that the seed `problem_number` determines.

    Every payoff of one action, selected by the seed, is increased by `bonus` / 8.
    """
    rng = Random(problem_number)
    state_count, action_count, observation_count, _ = _SHAPES[problem_number % len(_SHAPES)]
    bonus_action = rng.randrange(action_count)
    payoff_shift = rng.choice(_PAYOFF_SHIFTS)

    def draw_row(index_count: int) -> Row:
        """Return a sparse distribution over `index_count` indices."""
        weights = [rng.choice(_ROW_WEIGHTS) for _ in range(index_count)]
        weights[rng.randrange(index_count)] += rng.choice(_PEAK_WEIGHTS)
        total_weight = sum(weights)
        return tuple(
            (index, Q(weight, total_weight)) for index, weight in enumerate(weights) if weight
        )

    def draw_table(index_count: int) -> tuple[tuple[Row, ...], ...]:
        """Return a distribution over `index_count` indices for each action and state."""
        return tuple(
            tuple(draw_row(index_count) for _ in range(state_count)) for _ in range(action_count)
        )

    def draw_payoff(action: int, next_states: Row) -> Payoff:
        """Return the payoff of `action` for each of `next_states` and each observation."""
        action_bonus = _BONUS_UNIT * (bonus if action == bonus_action else 0)
        base_payoff = rng.randint(-_MAX_BASE_PAYOFF, _MAX_BASE_PAYOFF) + payoff_shift + action_bonus
        return tuple(
            tuple(
                base_payoff + rng.randint(-_MAX_PAYOFF_NOISE, _MAX_PAYOFF_NOISE)
                for _ in emissions[action][state]
            )
            for state, _ in next_states
        )

    transitions = draw_table(state_count)
    emissions = draw_table(observation_count)
    has_names = rng.random() < _NAME_PROBABILITY
    return POMDP(
        actions=tuple(f"a{action}" if has_names else action for action in range(action_count)),
        observations=tuple(
            f"o{observation}" if has_names else observation
            for observation in range(observation_count)
        ),
        start=draw_row(state_count),
        transitions=transitions,
        emissions=emissions,
        payoffs=tuple(
            tuple(draw_payoff(action, row) for row in rows)
            for action, rows in enumerate(transitions)
        ),
        discount=rational(discount),
    )


@lru_cache(maxsize=4)
def generate_queries(
    seed: int, discounts: tuple[str, ...], margin: int
) -> tuple[GeneratedQuery, ...]:
    """Return queries on the problems of `seed`, which cycle through `discounts`.

    The queries are sorted by history length. Most faults bias the action values too little to
    change a typical choice, so each problem occurs twice, with a bonus `margin` units below and
    above a tie.
    """
    queries = []
    for problem_index in range(_PROBLEM_COUNT):
        problem_number = seed * _PROBLEM_COUNT + problem_index
        round_index, shape_index = divmod(problem_index, len(_SHAPES))
        discount = discounts[round_index % len(discounts)]
        max_horizon = _SHAPES[shape_index].max_horizon
        tie_length = _TIE_HISTORY_LENGTHS[problem_index % len(_TIE_HISTORY_LENGTHS)]
        # Every third round of shapes has its tie at a shorter horizon.
        tie_horizon = max_horizon - 1 if round_index % 3 == 2 else max_horizon
        tie_bonus = _find_tie_bonus(problem_number, discount, tie_length, tie_horizon)
        for side_index, bonus in enumerate([tie_bonus - 1 - margin, tie_bonus + margin]):
            pomdp = generate_problem(problem_number, discount, bonus)
            inputs = [(_sample_history(pomdp, tie_length, problem_number), tie_horizon)]
            # One of the two problems, alternately, also has queries away from the tie.
            if side_index == problem_index % 2:
                inputs += [((), horizon) for horizon in range(1, max_horizon + 1)]
                # Each history length from 1 to 3 occurs with the horizons 1 and 2.
                for history_seed in range(_SHORT_HISTORY_COUNT):
                    history = _sample_history(pomdp, 1 + history_seed % 3, history_seed)
                    inputs.append((history, 1 + history_seed % 2))
                long_length = _LONG_HISTORY_LENGTHS[round_index]
                inputs.append((_sample_history(pomdp, long_length, problem_number), 1))
            parameters = problem_number, discount, bonus
            queries += [
                GeneratedQuery(pomdp, *planner_input, parameters)
                for planner_input in dict.fromkeys(inputs)
            ]
    return tuple(sorted(queries, key=lambda query: (len(query.history), query.horizon)))


def _sample_history(pomdp: POMDP, length: int, seed: int) -> History:
    """Return a possible history of `pomdp` with `length` cycles, drawn with `seed`."""
    rng = Random(seed)
    history: History = ()
    for _ in range(length):
        action = rng.choice(pomdp.actions)
        history = (*history, (action, rng.choice(pomdp.percepts(history, action))))
    return history


def _find_tie_bonus(problem_number: int, discount: str, history_length: int, horizon: int) -> int:
    """Return a bonus at which the bonus action is strictly best, and with one unit less is not.

    The decision is in problem `problem_number` with `discount`, after `history_length` cycles and
    with `horizon` cycles remaining. The search is limited to ±`_MAX_BONUS`.
    """
    bonus_action_index = Random(problem_number).randrange(
        _SHAPES[problem_number % len(_SHAPES)].action_count
    )

    def compute_advantage(bonus: int) -> Q:
        """Return the value of the action that gets `bonus`, minus the best other value."""
        pomdp = generate_problem(problem_number, discount, bonus)
        history = _sample_history(pomdp, history_length, problem_number)
        values = dict(Solver(pomdp).action_values(history, horizon))
        return values.pop(pomdp.actions[bonus_action_index]) - max(values.values())

    # The advantage is piecewise linear, and rises by about `_BONUS_UNIT` for each unit of bonus.
    lower_bonus = -_MAX_BONUS
    upper_bonus = _MAX_BONUS
    bonus = 0
    slope = _BONUS_UNIT
    advantage = compute_advantage(bonus)
    while True:
        if advantage > 0:
            upper_bonus = bonus
        else:
            lower_bonus = bonus
        if upper_bonus - lower_bonus == 1:
            return upper_bonus
        next_bonus = (
            bonus - int(advantage / slope) if slope > 0 else (lower_bonus + upper_bonus) // 2
        )
        next_bonus = min(max(next_bonus, lower_bonus + 1), upper_bonus - 1)
        next_advantage = compute_advantage(next_bonus)
        slope = (next_advantage - advantage) / (next_bonus - bonus)
        bonus = next_bonus
        advantage = next_advantage
