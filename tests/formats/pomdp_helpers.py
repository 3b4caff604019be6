"""Text fragments and helpers that the tests and the properties of the .POMDP parser share."""

from itertools import product
from pathlib import Path

from speedcheck.model.exact import Q
from speedcheck.model.pomdp import pair_with_payoffs

TIGER_TEXT = (Path(__file__).parents[2] / "examples/tiger.POMDP").read_text()
PREAMBLE = "discount: 0.5\nvalues: reward\nstates: x y z\nactions: go stay\nobservations: dim lit\n"
TABLES = "T: * uniform\nO: * uniform\n"  # with PREAMBLE, seven lines
THIRD = Q(1, 3)


def make_dense_row(row, column_count=3):
    """Return the sparse `row` as a list of `column_count` probabilities."""
    return [dict(row).get(index, 0) for index in range(column_count)]


def tabulate_payoffs(pomdp):
    """Return the payoffs of `pomdp` by (action, state, next state, observation) indices."""
    payoffs = {}
    for action, state in product(range(len(pomdp.actions)), range(pomdp.states)):
        transitions = pair_with_payoffs(
            pomdp.transitions[action][state], pomdp.payoffs[action][state]
        )
        for (next_state, _), transition_payoff in transitions:
            emission_row = pomdp.emissions[action][next_state]
            for (observation, _), payoff in pair_with_payoffs(emission_row, transition_payoff):
                payoffs[action, state, next_state, observation] = payoff
    return payoffs
