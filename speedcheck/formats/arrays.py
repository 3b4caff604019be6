"""POMDPs and MDPs from dense arrays."""

from collections.abc import Hashable, Sequence
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speedcheck.formats.distributions import normalise_row, round_to_rational
from speedcheck.model.agents.protocols import Action
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Exact, Q, rational
from speedcheck.model.pomdp import POMDP, Payoff, Row
from speedcheck.model.validation import validate_distinct, validate_integer

__all__ = ["from_arrays"]


def from_arrays(
    transitions: ArrayLike,
    payoffs: ArrayLike,
    emissions: ArrayLike | None = None,
    *,
    start: int | ArrayLike | None = None,
    discount: Exact = 1,
    costs: bool = False,
    actions: Sequence[Action] | None = None,
    observations: Sequence[Hashable] | None = None,
) -> POMDP:
    """Return an exact POMDP from numpy arrays or nested lists.

    A float becomes the simple fraction that it is a rounding of, or else its shortest decimal.
    Integers, fractions and strings such as "1/3" are exact. A distribution whose sum is within
    1e-5 of 1 is rescaled.

    >>> mdp = from_arrays([[[1 / 3, 2 / 3], [0, 1]]], [[1, 3]], start=0)
    >>> print(*(probability for _, probability in mdp.transitions[0][0]))
    1/3 2/3

    Args:
        transitions: `transitions[a, s, t]` is the probability of state `t` after action `a` in
            state `s`.
        payoffs: The payoff, indexed by `[a, s]`, `[a, s, t]` or `[a, s, t, o]`.
        emissions: `emissions[a, t, o]` is the probability of observation `o` when action `a` leads
            to state `t`. The default is an MDP, in which the observation is the state.
        start: The index of the initial state, or a probability for each state. The default is
            uniform. An MDP requires a single state, because its agent observes that state.
        discount: The geometric discount, in [0, 1].
        costs: Whether `payoffs` are to be minimised.
        actions: The names of the actions. The default is 0, 1, ….
        observations: The names of the observations. The default is 0, 1, ….

    Raises:
        InputError: If the shapes disagree, or a row is not a distribution.
    """
    transition_array = _convert_to_array("transitions", transitions)
    shape = transition_array.shape
    if len(shape) != 3 or shape[1] != shape[2] or 0 in shape:
        raise InputError(f"`transitions` must have shape (actions, states, states), got {shape}")
    action_count, state_count, _ = shape
    transition_rows = _convert_table("transitions", transition_array)
    if emissions is None:
        observation_count = state_count
        emission_rows = (tuple(((state, ONE),) for state in range(state_count)),) * action_count
    else:
        emission_array = _convert_to_array("emissions", emissions)
        if emission_array.ndim != 3 or emission_array.shape[:2] != shape[:2]:
            raise InputError(
                "`emissions` must have shape (actions, states, observations), which is"
                f" ({action_count}, {state_count}, any), got {emission_array.shape}"
            )
        observation_count = emission_array.shape[2]
        emission_rows = _convert_table("emissions", emission_array)
    payoff_array = _convert_to_array("payoffs", payoffs)
    if payoff_array.shape not in (shape[:2], shape, (*shape, observation_count)):
        raise InputError(
            f"`payoffs` must have shape (actions, states) = {shape[:2]}, or {shape} with the next"
            f" state, or {(*shape, observation_count)} with the observation,"
            f" got {payoff_array.shape}"
        )
    start_row = _convert_start(start, state_count)
    if emissions is None and len(start_row) > 1:
        raise InputError(
            "without `emissions` the agent observes the state, so its first action depends on the"
            " initial state: pass start=INDEX"
        )
    return POMDP(
        actions=_validate_names("actions", actions, action_count),
        observations=_validate_names("observations", observations, observation_count),
        start=start_row,
        transitions=transition_rows,
        emissions=emission_rows,
        payoffs=_convert_payoffs(payoff_array, transition_rows, emission_rows),
        discount=rational(discount),
        costs=costs,
    )


def _convert_to_array(name: str, values: Any) -> NDArray[Any]:
    """Return `values` as a numpy array, or raise `InputError` for `name` if it is ragged.

    If it contains a string, the array has dtype `object`.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"`{name}` must be rectangular, but its rows differ in length") from None
    if np.issubdtype(array.dtype, np.str_):
        # numpy converts the floats beside a string to strings, which would be read as exact.
        return np.asarray(values, dtype=object)
    return array


def _convert_number(name: str, array: NDArray[Any], index: tuple[int, ...]) -> Q:
    """Return `array[index]` as a rational, or raise `InputError` for the argument `name`.

    A float is rounded by `round_to_rational`.
    """
    value = array[index]
    try:
        if isinstance(value, float | np.floating):
            return round_to_rational(value)
        return rational(int(value) if isinstance(value, np.bool_) else value)
    except InputError as error:
        raise InputError(f"`{name}{list(index)}`: {error}") from None


def _convert_row(name: str, array: NDArray[Any], index: tuple[int, ...]) -> Row:
    """Return the distribution `array[index]` as a `Row`, or raise `InputError` for `name`.

    A sum within `SUM_TOLERANCE` of 1 is rescaled to 1.
    """
    row = []
    for column in np.flatnonzero(array[index] != 0).tolist():
        probability = _convert_number(name, array, (*index, column))
        if probability < 0:
            raise InputError(
                f"`{name}{[*index, column]}` must not be negative, got {array[*index, column]}"
            )
        if probability:
            row.append((column, probability))
    return normalise_row(tuple(row), f"`{name}{list(index) or ''}`")


def _convert_table(name: str, array: NDArray[Any]) -> tuple[tuple[Row, ...], ...]:
    """Return the distributions along the last axis of `array`, with equal rows shared.

    An `InputError` refers to the array as `name`.
    """
    intern_row = cache(lambda row: row)
    return tuple(
        tuple(
            intern_row(_convert_row(name, array, (action, state)))
            for state in range(array.shape[1])
        )
        for action in range(array.shape[0])
    )


def _convert_start(start: Any, state_count: int) -> Row:
    """Return the `start` argument as a distribution over `state_count` states.

    None is uniform, and an integer is one state. Raise `InputError` if `start` is invalid.
    """
    if start is None:
        return tuple((state, Q(1, state_count)) for state in range(state_count))
    if isinstance(start, Integral):
        return ((validate_integer("`start`", start, 0, state_count - 1), ONE),)  # type: ignore[arg-type]
    array = _convert_to_array("start", start)
    if array.shape != (state_count,):
        raise InputError(
            f"`start` must be a state index or have shape ({state_count},), got shape {array.shape}"
        )
    return _convert_row("start", array, ())


def _convert_payoffs(
    array: NDArray[Any], transitions: Sequence[Sequence[Row]], emissions: Sequence[Sequence[Row]]
) -> tuple[tuple[Payoff, ...], ...]:
    """Return the payoff `array` as rationals by action and state, in the layout of `POMDP`.

    Along its axes for the next state and the observation, only the outcomes with positive
    probability in `transitions` and `emissions` are included.
    """

    def convert_payoff(*index: int) -> Payoff:
        """Return the payoff at `index`, nested by next state and observation if it is partial."""
        if len(index) == array.ndim:
            return _convert_number("payoffs", array, index)
        table = transitions if len(index) == 2 else emissions
        return tuple(convert_payoff(*index, column) for column, _ in table[index[0]][index[-1]])

    return tuple(
        tuple(convert_payoff(action, state) for state in range(array.shape[1]))
        for action in range(array.shape[0])
    )


def _validate_names(
    parameter_name: str, names: Sequence[Any] | None, expected_count: int
) -> tuple[Any, ...]:
    """Return `names` as a tuple, or the indices below `expected_count` if it is None.

    Raise `InputError` for `parameter_name` unless there are `expected_count` distinct names.
    """
    if names is None:
        return tuple(range(expected_count))
    names = validate_distinct(f"`{parameter_name}`", names)
    if len(names) != expected_count:
        raise InputError(
            f"`{parameter_name}` must have {expected_count} names to match the arrays,"
            f" got {len(names)}"
        )
    return names
