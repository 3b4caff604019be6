"""The histories, discounts, policies and environments that the proofs quantify over.

Each is identified by an integer. Actions and percepts are indices from 0. The constraints of the
declared functions are the only axioms.
"""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, lemma, when
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents.environments import LOSS, WIN
from speedcheck.model.agents.steps import has_reached_horizon
from speedcheck.model.exact import ZERO, select

#: The scope of every proof in this package.
EVERY_SIZE = "every finite lifetime, discount, class and number of actions and percepts"
#: The empty history.
ROOT = 0
#: The number of cycles of the empty history.
ROOT_LENGTH = 0
#: The argument of a hint where the proof needs a conclusion that does not depend on it.
ANY_INDEX = 0

type Conditions = Iterator[Any]


@checking.declare(checking.Int())
def get_last_cycle(value: Any) -> Conditions:
    """Declare the lifetime m, whose `value` is nonnegative."""
    yield value >= 0


@checking.declare(checking.Int())
def get_action_count(value: Any) -> Conditions:
    """Declare the number of actions, whose `value` is at least 1."""
    yield value >= 1


@checking.declare(checking.Int())
def get_percept_count(value: Any) -> Conditions:
    """Declare the number of percepts, whose `value` is at least 1."""
    yield value >= 1


def is_index(index: Any, item_count: Any) -> Any:
    """Return whether 0 ≤ `index` < `item_count`."""
    return (index >= 0) & (index < item_count)


def is_action(action: Any) -> Any:
    """Return whether `action` is the index of an action."""
    return is_index(action, get_action_count())


@checking.declare(checking.Real())
def get_reward(value: Any, percept: Any) -> Conditions:
    """Declare the reward of `percept`, whose `value` lies in [0, 1]."""
    yield (value >= 0) & (value <= 1)


@checking.declare(checking.Int())
def get_loss_percept(value: Any) -> Conditions:
    """Declare the index of the percept `LOSS`: `value` is a percept with the reward of `LOSS`."""
    yield is_index(value, get_percept_count()) & (get_reward(value) == LOSS.reward)


@checking.declare(checking.Int())
def get_win_percept(value: Any) -> Conditions:
    """Declare the index of the percept `WIN`: `value` is a percept with the reward of `WIN`."""
    yield is_index(value, get_percept_count()) & (get_reward(value) == WIN.reward)


@checking.declare(checking.Int())
def get_length(value: Any, history: Any) -> Conditions:
    """Declare the number of cycles of `history`: `value` is 0 at `ROOT`, and otherwise positive."""
    yield select(history == ROOT, value == 0, value >= 1)


@checking.declare(checking.Int())
def get_parent(value: Any, history: Any) -> Conditions:
    """Declare `history` without its last cycle: `value` is one cycle shorter, except at `ROOT`."""
    yield (history == ROOT) | (get_length(value) == get_length(history) - 1)


#: Induction on the length of the argument `history`.
PREFIXES = checking.Tree(
    is_leaf=lambda history: history == ROOT,
    children=lambda history: [{"history": get_parent(history)}],
    height=lambda history: get_length(history),
)


@checking.declare(checking.Int())
def get_last_action(value: Any, history: Any) -> Conditions:
    """Declare the last action of `history`, whose `value` is a valid action index."""
    yield is_action(value)


@checking.declare(checking.Int())
def get_last_percept(value: Any, history: Any) -> Conditions:
    """Declare the last percept of `history`, whose `value` is a valid percept index."""
    yield is_index(value, get_percept_count())


@checking.declare(checking.Int())
def get_child(value: Any, history: Any, action: Any, percept: Any) -> Conditions:
    """Declare `history` followed by `action` and `percept`: `value` has the parent `history`, and
    ends with `action` and `percept` if they are valid indices.
    """
    yield (value != ROOT) & (get_parent(value) == history)
    yield implies(is_action(action), get_last_action(value) == action)
    yield implies(is_index(percept, get_percept_count()), get_last_percept(value) == percept)


@checking.declare(checking.Int())
def rebuild_history(value: Any, history: Any) -> Conditions:
    """Declare the parent of `history` followed by the last cycle of `history`: `value` equals
    `history`, unless `history` is empty.
    """
    yield value == get_child(
        get_parent(history), get_last_action(history), get_last_percept(history)
    )
    yield (history == ROOT) | (value == history)


@lemma(checking.Deduce(EVERY_SIZE, history=checking.Int()))
def state_history_equals_parent_plus_last_cycle(history: Any) -> ProofLines:
    """A nonempty `history` equals its parent followed by its last action and percept."""
    yield given(history != ROOT)
    yield eq(rebuild_history(history), history, "h = its parent, followed by its last cycle")


def is_terminal(history: Any) -> Any:
    """Return whether `history` includes the last cycle."""
    return has_reached_horizon(get_length(history), get_last_cycle())


@checking.declare(checking.Real())
def get_discount(value: Any, cycle: Any) -> Conditions:
    """Declare the weight γ_t of the reward in `cycle`, whose `value` is nonnegative."""
    yield value >= 0


@checking.define(checking.Real())
def compute_tail(cycle: Any) -> Any:
    """Return Γ_t, the sum of the discount weights from t = `cycle` to the last cycle."""
    return select(cycle > get_last_cycle(), ZERO, get_discount(cycle) + compute_tail(cycle + 1))


def get_remaining_weight(history: Any) -> Any:
    """Return Γ_t for the cycle t that follows `history`."""
    return compute_tail(get_length(history) + 1)


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Tree(
            is_leaf=lambda earlier_cycle: earlier_cycle > get_last_cycle(),
            children=lambda earlier_cycle, later_cycle: [
                {
                    "earlier_cycle": earlier_cycle + 1,
                    "later_cycle": select(
                        later_cycle > earlier_cycle, later_cycle, earlier_cycle + 1
                    ),
                }
            ],
            height=lambda earlier_cycle: get_last_cycle() + 1 - earlier_cycle,
        ),
        **make_integers("earlier_cycle later_cycle"),
    )
)
def state_discount_tail_is_nonincreasing(earlier_cycle: Any, later_cycle: Any) -> ProofLines:
    """If s = `earlier_cycle` is at most t = `later_cycle`, the discount tails satisfy
    Γ_s ≥ Γ_t ≥ 0.
    """
    yield given(earlier_cycle <= later_cycle)
    yield ge(compute_tail(earlier_cycle), compute_tail(later_cycle), "Γ_s ≥ Γ_t")
    yield ge(compute_tail(later_cycle), 0, "Γ_t ≥ 0")
    yield compute_tail.unfold(earlier_cycle)
    yield compute_tail.unfold(later_cycle)


@checking.declare(checking.Int())
def get_policy_action(value: Any, policy: Any, history: Any) -> Conditions:
    """Declare the action of `policy` after `history`, whose `value` is a valid action index."""
    yield is_action(value)


@checking.define(checking.Bool())
def is_on_policy(policy: Any, history: Any) -> Any:
    """Return whether `policy` chose every action of `history`."""
    parent = get_parent(history)
    is_policy_action = get_last_action(history) == get_policy_action(policy, parent)
    return (history == ROOT) | is_on_policy(policy, parent) & is_policy_action


def is_on_policy_before(policy: Any, history: Any, k: Any) -> Any:
    """Return whether `policy` chose every action of `history`, which has fewer than `k` cycles."""
    return is_on_policy(policy, history) & (get_length(history) < k)


def has_same_action(policy: Any, other_policy: Any, history: Any) -> Any:
    """Return whether `policy` and `other_policy` take the same action after `history`."""
    return get_policy_action(policy, history) == get_policy_action(other_policy, history)


def is_deviation(policy: Any, history: Any, action: Any) -> Any:
    """Return whether `action` is a valid action other than that of `policy` after `history`."""
    return is_action(action) & (action != get_policy_action(policy, history))


@checking.declare(checking.Real())
def get_mass(value: Any, environment: Any, history: Any) -> Conditions:
    """Declare the mass ν(h) of `history` in `environment`, whose `value` is nonnegative."""
    yield value >= 0


@checking.define(checking.Real())
def sum_successor_masses(environment: Any, history: Any, action: Any, percept_count: Any) -> Any:
    """Return Σ_e ν(hae) over the first `percept_count` percepts e, for ν = `environment`,
    h = `history` and a = `action`.
    """
    previous_sum = sum_successor_masses(environment, history, action, percept_count - 1)
    return select(
        percept_count <= 0,
        ZERO,
        previous_sum + get_mass(environment, get_child(history, action, percept_count - 1)),
    )


@checking.for_all("history", "action")
def is_semimeasure(environment: Any, history: Any, action: Any) -> Any:
    """Return whether ν = `environment` has Σ_e ν(hae) ≤ ν(h) for every history h and action a."""
    successor_mass = sum_successor_masses(environment, history, action, get_percept_count())
    return implies(is_action(action), successor_mass <= get_mass(environment, history))


@checking.for_all("history", "action")
def is_measure(environment: Any, history: Any, action: Any) -> Any:
    """Return whether ν = `environment` has Σ_e ν(hae) = ν(h) for every history h and action a."""
    successor_mass = sum_successor_masses(environment, history, action, get_percept_count())
    return implies(is_action(action), successor_mass == get_mass(environment, history))


def is_environment(environment: Any) -> Any:
    """Return whether `environment` is a semimeasure whose empty history has mass at most 1."""
    return is_semimeasure(environment) & (get_mass(environment, ROOT) <= 1)


@checking.define(checking.Int())
def get_prefix(history: Any, t: Any) -> Any:
    """Return the first `t` cycles of `history`, or all of `history` if it has fewer."""
    return select(t >= get_length(history), history, get_prefix(get_parent(history), t))


@lemma(checking.Induct(EVERY_SIZE, PREFIXES, **make_integers("policy history t")))
def state_prefix_follows_policy(policy: Any, history: Any, t: Any) -> ProofLines:
    """For 0 ≤ `t` ≤ the length of `history`, its prefix at `t` has `t` cycles, has the prefix at
    `t` − 1 as its parent if `t` ≥ 1, and follows `policy` if `history` does.
    """
    prefix = get_prefix(history, t)
    yield given(t >= 0, t <= get_length(history))
    yield eq(get_length(prefix), t, "the prefix has t cycles")
    yield when(
        t >= 1,
        eq(get_parent(prefix), get_prefix(history, t - 1), "its parent is the prefix at t − 1"),
    )
    yield when(
        is_on_policy(policy, history),
        holds(is_on_policy(policy, prefix), "the prefix is on-policy"),
    )
    yield get_prefix.unfold(history, t)
    yield get_prefix.unfold(history, t - 1)
    yield get_prefix.unfold(get_parent(history), t - 1)
    yield is_on_policy.unfold(policy, history)
