"""Conversion of a tabular Gymnasium environment to an exact `POMDP`."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from speedcheck.formats.distributions import normalise_row
from speedcheck.formats.gymnasium.conformance import get_time_limit, validate_conformance
from speedcheck.formats.gymnasium.table import TransitionTable
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Exact, Q
from speedcheck.model.pomdp import POMDP, Payoff, Row
from speedcheck.model.validation import validate_integer, validate_unit_interval


def from_gymnasium(
    env: gymnasium.Env[Any, Any], *, start: int | None = None, discount: Exact = 1
) -> POMDP:
    """Return the exact POMDP of a tabular environment, such as FrozenLake, Taxi or CliffWalking.

    Actions and observations are Gymnasium's integers. Once an episode has terminated or reached
    its time limit, the last observation repeats with payoff 0.

    Args:
        env: An environment with `Discrete` spaces and a table `env.unwrapped.P`. Pass
            `env.unwrapped` to remove the time limit.
        start: The initial state. The default is `initial_state_distrib`. If that has several
            states, an extra first cycle with payoff 0 reveals the initial state.
        discount: The geometric discount, in [0, 1].

    Raises:
        InputError: If the table is malformed, or does not describe what `env` does.

    Warns:
        UserWarning: Once, if numbers were rounded, rows rescaled, outcomes merged, or a first cycle
            added.
    """
    table = _read_table(env)
    exact_discount = validate_unit_interval("`discount`", discount)
    max_cycles = get_time_limit(env)
    warning_messages: set[str] = set()
    start_row = _read_start(env.unwrapped, table, start, warning_messages)
    _validate_reachable_rows(table, start_row)
    # The POMDP's states are the table's, then an absorbing state for each terminal observation.
    terminal_observations = _find_terminal_observations(table)
    absorbing_states = {
        observation: state
        for state, observation in enumerate(sorted(terminal_observations), table.state_count)
    }
    observations_by_state = [*range(table.state_count), *absorbing_states]

    original_state_count = len(observations_by_state)
    # A row has one payoff for each next state, so each further payoff leads to a copy of it.
    state_copies: dict[tuple[int, int], int] = {}

    def convert_row(state: int, action: int) -> tuple[Row, Payoff]:
        """Return the transition row and the payoffs of `action` in `state`; add `state_copies`.

        A state without a row in `table` is absorbing, with payoff 0.
        """
        if state not in table.outcomes:
            return ((state, ONE),), ZERO
        outcomes = []
        reward_indices: dict[int, dict[Q, int]] = defaultdict(dict)
        for probability, next_state, reward, is_terminal in table.outcomes[state][action]:
            target_state = absorbing_states[next_state] if is_terminal else next_state
            copy_index = reward_indices[target_state].setdefault(
                reward, len(reward_indices[target_state])
            )
            if copy_index:
                new_state = original_state_count + len(state_copies)
                target_state = state_copies.setdefault((target_state, copy_index), new_state)
            outcomes.append((probability, target_state, reward))
        return _merge_outcomes(outcomes, f"P[{state}][{action}]", warning_messages)

    rows_by_action = [
        [convert_row(state, action) for state in range(original_state_count)]
        for action in range(table.action_count)
    ]
    for original_state, _ in state_copies:
        observations_by_state.append(observations_by_state[original_state])
        for rows in rows_by_action:
            rows.append(rows[original_state])
    validate_conformance(env.unwrapped, table, start_row, is_start_fixed=start is not None)
    if len(start_row) > 1:
        warning_messages.add(
            "the first cycle only shows the starting state (give start=STATE to skip it)"
        )
        for rows in rows_by_action:
            rows.append((start_row, ZERO))
        start_row = ((len(observations_by_state), ONE),)
        observations_by_state.append(0)  # never emitted, because no transition enters this state
        if max_cycles is not None:
            max_cycles += 1
    if table.has_rounded_floats:
        warning_messages.add("floats were rounded to simple fractions")
    if warning_messages:
        warnings.warn("; ".join(sorted(warning_messages)), stacklevel=2)
    emissions = tuple(((observation, ONE),) for observation in observations_by_state)
    return POMDP(
        actions=tuple(range(table.action_count)),
        observations=tuple(range(table.state_count)),
        start=start_row,
        transitions=tuple(tuple(row for row, _ in rows) for rows in rows_by_action),
        emissions=(emissions,) * table.action_count,
        payoffs=tuple(tuple(payoff for _, payoff in rows) for rows in rows_by_action),
        discount=exact_discount,
        max_cycles=max_cycles,
    )


def _read_table(env: gymnasium.Env[Any, Any]) -> TransitionTable:
    """Return the transition table of `env`.

    Raise `InputError` unless `env` is an environment with discrete spaces and a valid table `P`.
    """
    if not isinstance(env, gymnasium.Env):
        description = repr(env) if isinstance(env, str) else f"a {type(env).__name__}"
        raise InputError(f"expected an environment from gymnasium.make(...), got {description}")
    unwrapped_env = env.unwrapped
    environment_name = type(unwrapped_env).__name__
    space_sizes = []
    for space_name in "observation_space", "action_space":
        space = getattr(unwrapped_env, space_name, None)
        if not isinstance(space, Discrete) or space.start != 0:
            raise InputError(
                f"the {space_name} of {environment_name} must have finitely many values, numbered"
                f" as a Discrete(n) that starts at 0, got a {type(space).__name__}"
            )
        space_sizes.append(int(space.n))
    if not hasattr(unwrapped_env, "P"):
        raise InputError(f"{environment_name} has no transition table, `env.unwrapped.P`")
    return TransitionTable(unwrapped_env.P, *space_sizes)


def _read_start(
    env: gymnasium.Env[Any, Any],
    table: TransitionTable,
    start: int | None,
    warning_messages: set[str],
) -> Row:
    """Return the initial distribution: the state `start`, or else `env.initial_state_distrib`.

    A rescaling is recorded in `warning_messages`. Raise `InputError` if the distribution is
    missing, or does not fit `table`.
    """
    if start is not None:
        return ((validate_integer("`start`", start, 0, table.state_count - 1), ONE),)
    probabilities = getattr(env, "initial_state_distrib", None)
    if probabilities is None:
        raise InputError("the environment has no `initial_state_distrib`: pass start=STATE")
    if np.shape(probabilities) != (table.state_count,):
        raise InputError(
            f"`initial_state_distrib` must have shape ({table.state_count},),"
            f" got {np.shape(probabilities)}"
        )
    outcomes = [
        (table.convert_probability(probability, f"initial_state_distrib[{state}]"), state, ZERO)
        for state, probability in enumerate(probabilities)
        if probability != 0
    ]
    row, _ = _merge_outcomes(outcomes, "`initial_state_distrib`", warning_messages)
    return row


def _validate_reachable_rows(table: TransitionTable, start: Row) -> None:
    """Raise `InputError` if an episode from `start` can continue in a state that has no row."""
    pending_states = [state for state, _ in start]
    visited_states = set(pending_states)
    while pending_states:
        state = pending_states.pop()
        if state not in table.outcomes:
            raise InputError(
                f"P[{state}] is missing or empty, but state {state} is reached without `terminated`"
            )
        for outcomes in table.outcomes[state]:
            next_states = {outcome.next_state for outcome in outcomes if not outcome.is_terminal}
            pending_states += next_states - visited_states
            visited_states |= next_states


def _find_terminal_observations(table: TransitionTable) -> set[int]:
    """Return the next state of each outcome in `table` that terminates an episode."""
    observations: set[int] = set()
    for outcomes_by_action in table.outcomes.values():
        for outcomes in outcomes_by_action:
            observations.update(outcome.next_state for outcome in outcomes if outcome.is_terminal)
    return observations


def _merge_outcomes(
    outcomes: Iterable[tuple[Q, int, Q]], description: str, warning_messages: set[str]
) -> tuple[Row, Payoff]:
    """Return the (probability, state, payoff) `outcomes` as a normalised row and its payoffs.

    Outcomes with the same state must have the same payoff. Merging and rescaling are recorded in
    `warning_messages`. An `InputError` for a wrong sum begins with `description`.
    """
    probabilities: dict[int, Q] = defaultdict(Q)
    payoffs: dict[int, Q] = {}
    for probability, state, payoff in outcomes:
        if state in probabilities:
            warning_messages.add("outcomes with the same next state were merged")
        probabilities[state] += probability
        payoffs[state] = payoff
    row = normalise_row(tuple(sorted(probabilities.items())), description)
    if dict(row) != probabilities:
        warning_messages.add("rows were rescaled to sum to 1")
    return row, tuple(payoffs[state] for state, _ in row)
