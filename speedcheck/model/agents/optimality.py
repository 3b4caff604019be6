"""Two notions of optimality: Legg-Hutter intelligence and Pareto dominance."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_

from speedcheck.model.agents.arguments import reject_argument, validate_actions, validate_alphabet
from speedcheck.model.agents.discounts import Discount
from speedcheck.model.agents.environments import BINARY_ACTIONS, LOSS, WIN, Buddy
from speedcheck.model.agents.protocols import Action, Environment, Percept, Policy
from speedcheck.model.agents.values import BEST, WORST, Aim, RecursiveValue
from speedcheck.model.cursors import is_zero
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.validation import validate_integer


def intelligence(xi: Environment, policy: Policy | Aim, discount: Discount) -> Q:
    """Return Υ_ξ(π) = Σ w_ν V^π_ν: the value of `policy` in `xi`, times ξ of the empty history.

    Args:
        xi: The mixture ξ.
        policy: The policy π, or `BEST` or `WORST`.
        discount: A discount with a finite lifetime. If all its weights are 0, so is the result.
    """
    value = RecursiveValue(discount)
    weighted_value = value.weighted(xi, policy)
    scale = value.scale(1)
    return ZERO if is_zero(scale) else weighted_value / scale


def intelligence_range(xi: Environment, discount: Discount) -> tuple[Q, Q]:
    """Return the minimum and the maximum of `intelligence` over all policies."""
    return intelligence(xi, WORST, discount), intelligence(xi, BEST, discount)


def dominates(
    rival: Policy, policy: Policy, environments: Iterable[Environment], discount: Discount
) -> bool:
    """Return whether `rival` Pareto-dominates `policy`.

    It does if its value is at least that of `policy` in all `environments`, and greater in one.
    """
    value = RecursiveValue(discount)
    if not isinstance(environments, Iterable):
        reject_argument("environments", environments, "a collection, such as [echo, anti]")
    advantages = [value.weighted(nu, rival) - value.weighted(nu, policy) for nu in environments]
    # `all` and `any` would branch on a symbol.
    is_never_worse = reduce(and_, (advantage >= 0 for advantage in advantages), True)
    is_sometimes_better = reduce(or_, (advantage > 0 for advantage in advantages), False)
    return is_never_worse & is_sometimes_better


def buddies(
    lifetime: int,
    actions: Sequence[Action] = BINARY_ACTIONS,
    alphabet: Sequence[Percept] = (LOSS, WIN),
) -> Iterator[Buddy]:
    """Iterate over the buddy environments of Theorem 18.

    In a class that contains them all, no policy dominates another within `lifetime` cycles.

    Args:
        lifetime: The number of cycles. Every script is shorter than this.
        actions: The available actions.
        alphabet: The percepts that a script may contain.
    """
    actions = validate_actions(actions)
    alphabet = validate_alphabet(alphabet)
    return (
        Buddy(script, (action,), actions)
        for length in range(validate_integer("`lifetime`", lifetime))
        for script in product(alphabet, repeat=length)
        for action in actions
    )
