"""A Hypothesis strategy for POMDPs."""

from functools import cache

from hypothesis import strategies as st

from speedcheck.model.exact import Q
from speedcheck.model.pomdp import POMDP, Payoff, Row

__all__ = ["pomdps"]

_DEFAULT_DISCOUNTS = st.sampled_from([Q(1), Q(1, 2), Q(19, 20), Q(0)])
_DEFAULT_COSTS = st.booleans()


@cache
def _make_row_strategy(index_count: int) -> st.SearchStrategy[Row]:
    """Generate distributions over `index_count` indices, often with zero probabilities."""

    def build_row(nonzero_index: int, weights: list[int]) -> Row:
        """Return `weights` normalised, after adding 1 to the one at `nonzero_index`."""
        weights[nonzero_index] += 1
        return tuple((i, Q(weight, sum(weights))) for i, weight in enumerate(weights) if weight)

    weight_lists = st.lists(
        st.sampled_from([0, 1, 0, 2, 5, 0, 9]), min_size=index_count, max_size=index_count
    )
    return st.builds(build_row, st.integers(0, index_count - 1), weight_lists)


@st.composite
def pomdps(
    draw: st.DrawFn,
    states: int = 4,
    actions: int = 3,
    observations: int = 3,
    *,
    discounts: st.SearchStrategy[Q] = _DEFAULT_DISCOUNTS,
    costs: st.SearchStrategy[bool] = _DEFAULT_COSTS,
) -> POMDP:
    """Generate POMDPs whose rows are drawn independently, so that no symmetry is imposed.

    A payoff may depend on the next state and on the observation.

    Args:
        states: The maximum number of states. The minimum is min(2, `states`).
        actions: The maximum number of actions. The minimum is min(2, `actions`).
        observations: The maximum number of observations, with the same minimum rule.
        discounts: The strategy for the discount.
        costs: The strategy for whether the payoffs are costs.
    """
    state_count = draw(st.integers(min(2, states), states))
    action_count = draw(st.integers(min(2, actions), actions))
    observation_count = draw(st.integers(min(2, observations), observations))
    transitions = tuple(
        tuple(draw(_make_row_strategy(state_count)) for _ in range(state_count))
        for _ in range(action_count)
    )
    emissions = tuple(
        tuple(draw(_make_row_strategy(observation_count)) for _ in range(state_count))
        for _ in range(action_count)
    )
    payoff_values = st.integers(-9, 9).map(Q)

    def draw_arrival_payoff(row: Row) -> Payoff:
        """Draw one payoff, or one for each observation in the emission `row`."""
        return (
            tuple(draw(payoff_values) for _ in row) if draw(st.booleans()) else draw(payoff_values)
        )

    def draw_payoff(action_index: int, row: Row) -> Payoff:
        """Draw one payoff, or one for each next state in the transition `row` of an action."""
        if draw(st.booleans()):
            return tuple(
                draw_arrival_payoff(emissions[action_index][next_state]) for next_state, _ in row
            )
        return draw(payoff_values)

    return POMDP(
        actions=tuple(f"a{action_index}" for action_index in range(action_count)),
        observations=tuple(f"o{index}" for index in range(observation_count)),
        start=draw(_make_row_strategy(state_count)),
        transitions=transitions,
        emissions=emissions,
        payoffs=tuple(
            tuple(draw_payoff(action_index, row) for row in action_rows)
            for action_index, action_rows in enumerate(transitions)
        ),
        discount=draw(discounts),
        costs=draw(costs),
    )
