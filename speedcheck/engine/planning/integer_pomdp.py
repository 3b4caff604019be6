"""A POMDP in integers, which avoid the gcd that each operation on rationals computes.

The optimal value is homogeneous in the belief, so a belief can be any vector of integer weights.
With each table scaled to integers, a value over h cycles is an integer multiple of
1 / (reward_scale · cycle_scale^(h-1) · the sum of the weights).
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from math import lcm

from speedcheck.engine.planning.budget import BITS_PER_BYTE, Budget, estimate_integer_bytes
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.model.exact import Q
from speedcheck.model.pomdp import POMDP, Row, deduplicate_by_identity

type IntegerRow = tuple[tuple[int, int], ...]
type IntegerVector = tuple[int, ...]
#: An unnormalised belief: the positive weight of each possible state, in order of state index.
type Weights = dict[int, int]

#: Rows of floats that are normalised one by one give a `cycle_scale` with more bits than this.
MAX_SMALL_SCALE_BITS = 500
#: Memory estimates: one weight of a successor belief, and one entry of an `IntegerRow`.
SUCCESSOR_ENTRY_BYTES = 150
ROW_ENTRY_BYTES = 100
#: States that share a row are grouped if that reduces the number of entries by more than this.
MIN_SHARING_RATIO = 4


class IntegerPOMDP(NormalizedPOMDP):
    """The tables of a POMDP, scaled to integers.

    Attributes:
        rewards: At `[action][state]`, the expected payoff times `reward_scale`.
        reward_scale: Negative for costs, so that the planner always maximises.
        cycle_scale: The product of the denominators of the two tables and of the discount.
        has_large_scale: Whether multiplications by `cycle_scale` dominate the running time.
    """

    def __init__(self, pomdp: POMDP, budget: Budget) -> None:
        """Scale the tables and gains of `pomdp` to integers, and charge the memory to `budget`."""
        super().__init__(pomdp)
        self.transitions, transition_denominator = scale_to_integers(pomdp.transitions, budget)
        self.emissions, emission_denominator = scale_to_integers(pomdp.emissions, budget)
        self.discount_numerator = int(pomdp.discount.numerator)
        self.probability_scale = transition_denominator * emission_denominator
        self.cycle_scale = self.probability_scale * int(pomdp.discount.denominator)
        self.has_large_scale = self.cycle_scale.bit_length() > MAX_SMALL_SCALE_BITS
        denominator = _compute_common_denominator([*row for row in self.gains], budget)
        self.reward_scale = self.sign * denominator
        self.rewards = [[int(gain * denominator) for gain in row] for row in self.gains]
        self._reward_bits = int((abs(self.min_gain) + self.gain_span) * denominator).bit_length()
        self._representatives = [_find_row_representatives(rows) for rows in self.transitions]

    def estimate_value_bytes(self, horizon: int) -> int:
        """Return an upper estimate of the memory of one value over `horizon` cycles."""
        return estimate_integer_bytes(self._reward_bits + horizon * self.cycle_scale.bit_length())

    def compute_successors(
        self, weights: Iterable[tuple[int, int]], action: int, budget: Budget | None = None
    ) -> dict[int, Weights]:
        """Return the unnormalised belief after `action`, for each observation that is possible.

        `weights` is the current belief, as pairs (state, weight). If `budget` is given, the memory
        of the result is checked against it first.
        """
        rows = self.transitions[action]
        emissions = self.emissions[action]
        representatives = self._representatives[action]
        if representatives:
            grouped_weights: Weights = defaultdict(int)
            for state, weight in weights:
                grouped_weights[representatives[state]] += weight
            weights = grouped_weights.items()
        predicted_weights: Weights = defaultdict(int)
        for state, weight in weights:
            for next_state, probability in rows[state]:
                predicted_weights[next_state] += weight * probability
        if budget:
            budget.check_limits(
                SUCCESSOR_ENTRY_BYTES * sum([len(emissions[state]) for state in predicted_weights])
            )
        successors: dict[int, Weights] = defaultdict(dict)
        for next_state, weight in sorted(predicted_weights.items()):
            for observation, probability in emissions[next_state]:
                successors[observation][next_state] = weight * probability
        return successors

    def compute_plan_vector(
        self, action: int, continuations: Sequence[IntegerVector], horizon: int
    ) -> IntegerVector:
        """Return the integer alpha vector of a plan over `horizon` cycles.

        The plan takes `action`, then follows the plan whose vector is `continuations[observation]`.
        `continuations` is ignored if `horizon` is 1.
        """
        if horizon == 1:
            return tuple(self.rewards[action])
        next_state_values = [
            sum(
                [
                    probability * continuations[observation][state]
                    for observation, probability in row
                ]
            )
            for state, row in enumerate(self.emissions[action])
        ]
        reward_multiplier = self.cycle_scale ** (horizon - 1)
        vector = []
        for reward, row in zip(self.rewards[action], self.transitions[action], strict=True):
            future_value = sum(
                [probability * next_state_values[state] for state, probability in row]
            )
            vector.append(reward * reward_multiplier + self.discount_numerator * future_value)
        return tuple(vector)


def scale_to_integers(
    table: Sequence[Sequence[Row]], budget: Budget
) -> tuple[list[list[IntegerRow]], int]:
    """Return `table` times its least common denominator, and that denominator."""
    rows = list(deduplicate_by_identity(*action_rows for action_rows in table))
    probabilities = [probability for row in rows for _, probability in row]
    denominator = _compute_common_denominator(probabilities, budget)
    budget.allocate_bytes(ROW_ENTRY_BYTES * len(probabilities))
    get_multiplier = cache(lambda divisor: denominator // int(divisor))
    scaled_rows = {}
    for row in rows:
        budget.check_limits()
        scaled_rows[id(row)] = tuple(
            [
                (index, int(probability.numerator) * get_multiplier(probability.denominator))
                for index, probability in row
            ]
        )
    return [[scaled_rows[id(row)] for row in action_rows] for action_rows in table], denominator


def convert_to_weights(belief: Row) -> Weights:
    """Return integer weights that are proportional to `belief`."""
    denominator = lcm(*[int(probability.denominator) for _, probability in belief])
    return {state: int(probability * denominator) for state, probability in sorted(belief)}


def convert_to_probabilities(weights: Weights, state_count: int) -> list[float]:
    """Return the probability of each of `state_count` states under `weights`."""
    total_weight = sum(weights.values())
    probabilities = [0.0] * state_count
    for state, weight in weights.items():
        probabilities[state] = weight / total_weight
    return probabilities


def _compute_common_denominator(numbers: Sequence[Q], budget: Budget) -> int:
    """Return the least common denominator of `numbers`.

    It charges `budget` for the memory that `numbers` need once they are scaled by the denominator.
    """
    common_denominator = 1
    for denominator in {int(number.denominator) for number in numbers}:
        previous_bits = common_denominator.bit_length()
        common_denominator = lcm(common_denominator, denominator)
        budget.allocate_bytes(
            len(numbers) * (common_denominator.bit_length() - previous_bits) // BITS_PER_BYTE
        )
    return common_denominator


def _find_row_representatives(rows: Sequence[IntegerRow]) -> list[int] | None:
    """Return for each state a representative state with the same row object in `rows`.

    Return None if too few rows are shared for grouping them to save time.
    """
    if sum(map(len, rows)) <= MIN_SHARING_RATIO * sum(map(len, deduplicate_by_identity(rows))):
        return None
    state_by_row = {id(row): state for state, row in enumerate(rows)}
    return [state_by_row[id(row)] for row in rows]
