"""The benchmark environments of MC-AIXI-CTW, bandits and two small tests, as exact POMDPs.

The first six follow the descriptions in Veness, Ng, Hutter, Uther and Silver (2011), "A Monte-Carlo
AIXI Approximation". docs/guide/simulating.md gives their rules.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

from speedcheck.model.agents import Action
from speedcheck.model.exact import HALF, ONE, Q
from speedcheck.model.pomdp import POMDP

MOVES = frozendict(up=(-1, 0), down=(1, 0), left=(0, -1), right=(0, 1))
MAZE_CELLS = frozenset(
    [(0, column) for column in range(5)] + [(row, column) for row in (1, 2) for column in (0, 2, 4)]
)
GRID_CELLS = frozenset((row, column) for row in range(4) for column in range(4))
HAND_SHAPES = ("rock", "paper", "scissors")
CARDS = ("jack", "queen", "king")
HEADS_PROBABILITY = Q(4, 5)
#: The probability that the agent hears the tiger on its true side.
LISTEN_ACCURACY = Q(17, 20)
TIGER_PAYOFFS = frozendict(listen=-1, tiger=-100, treasure=10)
#: By card, the probabilities that the Kuhn poker opponent opens with a bet, and that it calls.
OPENING_BET_PROBABILITIES = (Q(7, 30), Q(0), Q(7, 10))
CALL_PROBABILITIES = (Q(0), Q(17, 30), Q(1))


class Outcome(NamedTuple):
    """One possible result of an action."""

    probability: Q
    state: Any
    observation: Hashable
    payoff: int


def build_pomdp(
    actions: Sequence[Action],
    start: Mapping[Any, Q],
    generate_outcomes: Callable[[Any, Any], Iterator[Outcome]],
) -> POMDP:
    """Return the POMDP of `generate_outcomes(state, action)` on the states reachable from `start`.

    A state of the POMDP also holds the last observation and payoff, which makes both deterministic.
    """
    states: list[tuple[Any, Hashable, int]] = [(state, None, 0) for state in start]
    rows = {}
    for state, _, _ in states:  # The loop also visits the states that it appends.
        for action in actions:
            row: defaultdict[int, Q] = defaultdict(Q)
            for outcome in generate_outcomes(state, action):
                successor = (outcome.state, outcome.observation, outcome.payoff)
                if outcome.probability:
                    if successor not in states:
                        states.append(successor)
                    row[states.index(successor)] += outcome.probability
            rows[state, action] = tuple(sorted(row.items()))
    observations = sorted({observation for _, observation, _ in states[len(start) :]}, key=str)
    emissions = [((0, ONE),)] * len(start)  # No action leads to a start state.
    emissions += [
        ((observations.index(state_observation), ONE),)
        for _, state_observation, _ in states[len(start) :]
    ]
    transitions = tuple(tuple(rows[state, action] for state, _, _ in states) for action in actions)
    return POMDP(
        actions=tuple(actions),
        observations=tuple(observations),
        start=tuple(enumerate(start.values())),
        transitions=transitions,
        emissions=(tuple(emissions),) * len(actions),
        payoffs=tuple(
            tuple(tuple(Q(states[successor][2]) for successor, _ in row) for row in table)
            for table in transitions
        ),
    )


def build_bandit(arms: Sequence[Q]) -> POMDP:
    """Return the bandit whose arm i pays 1 with probability `arms[i]`, observed as its payoff."""

    def generate_outcomes(_: None, action: int) -> Iterator[Outcome]:
        """Yield the payoffs 0 and 1 of the arm `action`, with their probabilities."""
        yield Outcome(1 - arms[action], None, 0, 0)
        yield Outcome(arms[action], None, 1, 1)

    return build_pomdp(range(len(arms)), {None: ONE}, generate_outcomes)


def build_parity() -> POMDP:
    """Return the environment that pays 1 if the action is the parity of the cycle, from cycle 0."""

    def generate_outcomes(parity: int, action: int) -> Iterator[Outcome]:
        """Yield the only outcome, which flips `parity` and pays 1 if `action` equals it."""
        payoff = int(action == parity)
        yield Outcome(ONE, 1 - parity, payoff, payoff)

    return build_pomdp((0, 1), {0: ONE}, generate_outcomes)


def build_coin_flip() -> POMDP:
    """Return the game of guessing a biased coin."""

    def generate_outcomes(_: None, guess: str) -> Iterator[Outcome]:
        """Yield each side of the coin, which pays 1 if it equals `guess`."""
        for side, probability in ("tails", 1 - HEADS_PROBABILITY), ("heads", HEADS_PROBABILITY):
            yield Outcome(probability, None, side, int(guess == side))

    return build_pomdp(("tails", "heads"), {None: ONE}, generate_outcomes)


def build_tiger() -> POMDP:
    """Return the Tiger problem, with a null observation after a door is opened."""
    start = {"left": HALF, "right": HALF}

    def generate_outcomes(tiger_side: str, action: str) -> Iterator[Outcome]:
        """Yield a noisy observation of `tiger_side`, or a door's payoff and a new random side."""
        for side in start:
            if action == "listen":
                probability = LISTEN_ACCURACY if side == tiger_side else 1 - LISTEN_ACCURACY
                yield Outcome(probability, tiger_side, side, TIGER_PAYOFFS["listen"])
            else:
                door_contents = "tiger" if action == f"open-{tiger_side}" else "treasure"
                yield Outcome(HALF, side, "null", TIGER_PAYOFFS[door_contents])

    return build_pomdp(("listen", "open-left", "open-right"), start, generate_outcomes)


def build_cheese_maze() -> POMDP:
    """Return the cheese maze, in which the agent observes the walls of its cell."""

    def observe_walls(cell: tuple[int, int]) -> str:
        """Return a bit for each of `MOVES`, which is 1 if a wall blocks that move from `cell`."""
        return "".join("0" if _find_neighbour(cell, move) in MAZE_CELLS else "1" for move in MOVES)

    return _build_maze(
        MAZE_CELLS, (2, 2), observe_walls, goal_payoff=10, step_payoff=-1, collision_payoff=-10
    )


def build_grid() -> POMDP:
    """Return the 4 × 4 grid without observations."""
    return _build_maze(
        GRID_CELLS, (3, 3), lambda _: "null", goal_payoff=1, step_payoff=0, collision_payoff=0
    )


def build_biased_rps() -> POMDP:
    """Return rock-paper-scissors against an opponent who repeats rock after winning with it."""

    def generate_outcomes(repeats_rock: bool, shape: str) -> Iterator[Outcome]:
        """Yield the result of `shape` against each shape that the opponent may play."""
        opponent_shapes = HAND_SHAPES[:1] if repeats_rock else HAND_SHAPES
        for index, opponent_shape in enumerate(opponent_shapes):
            # Each shape beats the previous one, cyclically. The payoff is -1, 0 or 1.
            payoff = (HAND_SHAPES.index(shape) - index + 1) % len(HAND_SHAPES) - 1
            has_won_with_rock = opponent_shape == "rock" and payoff < 0
            yield Outcome(Q(1, len(opponent_shapes)), has_won_with_rock, opponent_shape, payoff)

    return build_pomdp(HAND_SHAPES, {False: ONE}, generate_outcomes)


def build_kuhn_poker() -> POMDP:
    """Return Kuhn poker for the second player. A percept is a payoff and the next deal."""
    card_pairs = list(permutations(range(len(CARDS)), 2))
    deals = {}
    for card, opponent_card in card_pairs:
        bet_probability = OPENING_BET_PROBABILITIES[opponent_card]
        deals[card, opponent_card, False] = (1 - bet_probability) / len(card_pairs)
        if bet_probability:
            deals[card, opponent_card, True] = bet_probability / len(card_pairs)

    def generate_outcomes(deal: tuple[int, int, bool], action: str) -> Iterator[Outcome]:
        """Yield each payoff of `action` in `deal`, combined with each next deal."""
        card, opponent_card, has_bet = deal
        showdown_payoff = 1 if card > opponent_card else -1
        if action == "pass":
            payoffs = [(ONE, -1 if has_bet else showdown_payoff)]
        else:
            call_probability = ONE if has_bet else CALL_PROBABILITIES[opponent_card]
            payoffs = [(call_probability, 2 * showdown_payoff), (1 - call_probability, 1)]
        for probability, payoff in payoffs:
            for next_deal, deal_probability in deals.items():
                next_card, _, has_next_bet = next_deal
                observation = f"{CARDS[next_card]}, {'bet' if has_next_bet else 'pass'}"
                yield Outcome(probability * deal_probability, next_deal, observation, payoff)

    return build_pomdp(("pass", "bet"), deals, generate_outcomes)


def _find_neighbour(cell: tuple[int, int], move: str) -> tuple[int, int]:
    """Return the neighbour of `cell` in the direction `move`."""
    row_offset, column_offset = MOVES[move]
    return cell[0] + row_offset, cell[1] + column_offset


def _build_maze(
    cells: frozenset[tuple[int, int]],
    goal: tuple[int, int],
    observe_cell: Callable[[tuple[int, int]], str],
    *,
    goal_payoff: int,
    step_payoff: int,
    collision_payoff: int,
) -> POMDP:
    """Return a maze of `cells` in which reaching `goal` moves the agent to a random other cell.

    `observe_cell` gives the observation in a cell. A move into a wall pays `collision_payoff`.
    Reaching `goal` pays `goal_payoff`, and any other move pays `step_payoff`.
    """
    start = dict.fromkeys(sorted(cells - {goal}), Q(1, len(cells) - 1))

    def generate_outcomes(cell: tuple[int, int], move: str) -> Iterator[Outcome]:
        """Yield the results of `move` from `cell`: a restart, a step or a collision."""
        target_cell = _find_neighbour(cell, move)
        if target_cell == goal:
            for start_cell, probability in start.items():
                yield Outcome(probability, start_cell, observe_cell(start_cell), goal_payoff)
        elif target_cell in cells:
            yield Outcome(ONE, target_cell, observe_cell(target_cell), step_payoff)
        else:
            yield Outcome(ONE, cell, observe_cell(cell), collision_payoff)

    return build_pomdp(tuple(MOVES), start, generate_outcomes)
