"""The model's tree search as recursive definitions, and the induction over its nodes.

A weighted value is ν(h) · scale · value, as `Value.weighted` returns it. `kind` selects the value
function. A negative policy is `BEST` or `WORST`.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, le, lemma, when
from speedcheck.checking.routes.induction_schemes import call_with_case
from speedcheck.claims.proofs.agents import histories
from speedcheck.claims.proofs.agents.histories import EVERY_SIZE, ROOT, get_length, get_mass
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model.agents import steps
from speedcheck.model.exact import ZERO, select

#: The values of `kind` for the model's four value functions.
RECURSIVE, TOTAL, ITERATIVE, DISCOUNTED_ITERATIVE = range(4)
#: The values of `policy` that maximise and minimise.
BEST, WORST = -1, -2


def is_fixed_policy(policy: Any) -> Any:
    """Return whether `policy` identifies a function from histories to actions, and not an aim."""
    return policy >= 0


def is_aim(policy: Any) -> Any:
    """Return whether `policy` is an aim, `BEST` or `WORST`, whose actions the search selects."""
    return policy < 0


@checking.declare(checking.Int())
def get_first_cycle(value: Any) -> histories.Conditions:
    """Declare the first cycle k whose reward an iterative value counts: `value` is at least 1."""
    yield value >= 1


@checking.define(checking.Real())
def get_cycle_reward(kind: Any, history: Any) -> Any:
    """Return the last reward of `history`, discounted if the value function `kind` discounts."""
    last_reward = histories.get_reward(histories.get_last_percept(history))
    discounted_reward = steps.discount_reward(
        histories.get_discount(get_length(history)), last_reward
    )
    return select((kind == TOTAL) | (kind == ITERATIVE), last_reward, discounted_reward)


@checking.define(checking.Real())
def sum_rewards(kind: Any, history: Any) -> Any:
    """Return the sum of the rewards of `history` from cycle `get_first_cycle()` on, discounted if
    the value function `kind` has a discount.
    """
    total = sum_rewards(kind, histories.get_parent(history)) + get_cycle_reward(kind, history)
    return select(get_length(history) < get_first_cycle(), ZERO, total)


def is_iterative(kind: Any) -> Any:
    """Return whether the value function `kind` credits rewards only after the last cycle."""
    return kind >= ITERATIVE


@checking.define(checking.Real())
def compute_gain(kind: Any, history: Any) -> Any:
    """Return the reward that the value function `kind` credits on reaching `history`, as in
    `Value.gain`: `get_cycle_reward`, or for an iterative value `sum_rewards` at the last cycle and
    0 before it.
    """
    final_gain = select(histories.is_terminal(history), sum_rewards(kind, history), ZERO)
    return select(is_iterative(kind), final_gain, get_cycle_reward(kind, history))


@checking.define(checking.Real())
def compute_backup(
    kind: Any, environment: Any, policy: Any, history: Any, action: Any, percept_count: Any
) -> Any:
    """Return Σ_e (ν(hae)·gain + the weighted value of `policy` at hae) over the first
    `percept_count` percepts e, for the value function `kind`, ν = `environment`, h = `history` and
    a = `action`. It is 0 after the last cycle.
    """
    successor = histories.get_child(history, action, percept_count - 1)
    total = steps.add_outcome(
        compute_backup(kind, environment, policy, history, action, percept_count - 1),
        get_mass(environment, successor),
        compute_gain(kind, successor),
        compute_value(kind, environment, policy, successor),
    )
    return select(histories.is_terminal(history) | (percept_count <= 0), ZERO, total)


def get_action_value(kind: Any, environment: Any, policy: Any, history: Any, action: Any) -> Any:
    """Return the weighted value of taking `action` after `history` in `environment` and then
    following `policy`, for the value function `kind`.
    """
    return compute_backup(kind, environment, policy, history, action, histories.get_percept_count())


@checking.define(checking.Real())
def compute_extremum(kind: Any, environment: Any, aim: Any, history: Any, action_count: Any) -> Any:
    """Return the maximum, if `aim` is `BEST`, or else the minimum, of the weighted values of the
    first `action_count` actions after `history`, for the value function `kind`.
    """
    previous_extremum = compute_extremum(kind, environment, aim, history, action_count - 1)
    last_value = get_action_value(kind, environment, aim, history, action_count - 1)
    max_value = steps.select_larger(previous_extremum, last_value)
    min_value = steps.select_smaller(previous_extremum, last_value)
    return select(action_count <= 1, last_value, select(aim == BEST, max_value, min_value))


@checking.define(checking.Real())
def compute_value(kind: Any, environment: Any, policy: Any, history: Any) -> Any:
    """Return the weighted value ν(h)·scale·V of `policy` after `history` in `environment`, for the
    value function `kind`. If `policy` is an aim, return the maximum or the minimum.
    """
    action = histories.get_policy_action(policy, history)
    policy_value = get_action_value(kind, environment, policy, history, action)
    extreme_value = compute_extremum(
        kind, environment, policy, history, histories.get_action_count()
    )
    return select(
        histories.is_terminal(history), ZERO, select(is_aim(policy), extreme_value, policy_value)
    )


def get_root_value(environment: Any, policy: Any) -> Any:
    """Return Γ_1 times the intelligence of `policy` in `environment`."""
    return compute_value(RECURSIVE, environment, policy, ROOT)


@checking.define(checking.Int())
def find_extreme_action(
    kind: Any, environment: Any, aim: Any, history: Any, action_count: Any
) -> Any:
    """Return the last of the first `action_count` actions whose weighted value after `history` is
    the extremum for `aim`, under the value function `kind`.
    """
    last_value = get_action_value(kind, environment, aim, history, action_count - 1)
    is_extreme = last_value == compute_extremum(kind, environment, aim, history, action_count)
    previous_action = find_extreme_action(kind, environment, aim, history, action_count - 1)
    return select(is_extreme | (action_count <= 1), action_count - 1, previous_action)


@checking.define(checking.Int())
def choose_action(kind: Any, environment: Any, policy: Any, history: Any) -> Any:
    """Return the action of `policy` after `history`. If `policy` is an aim, that is an action with
    the extreme weighted value in `environment`, for the value function `kind`.
    """
    searched_action = find_extreme_action(
        kind, environment, policy, history, histories.get_action_count()
    )
    return select(is_aim(policy), searched_action, histories.get_policy_action(policy, history))


@lemma(
    checking.Induct(
        EVERY_SIZE,
        checking.Integers("action_count", start=1),
        **make_integers("kind environment aim history action action_count"),
    )
)
def state_extreme_action_attains_extremum(
    kind: Any, environment: Any, aim: Any, history: Any, action: Any, action_count: Any
) -> ProofLines:
    """Among the first `action_count` ≥ 1 actions after `history`, `find_extreme_action` returns one
    whose weighted value is `compute_extremum`. That extremum bounds the value of any `action` among
    them: from above if `aim` is `BEST`, and otherwise from below.
    """
    arguments = kind, environment, aim, history
    extremum = compute_extremum(*arguments, action_count)
    extreme_action = find_extreme_action(*arguments, action_count)
    action_value = get_action_value(*arguments, action)
    is_bound = select(aim == BEST, action_value <= extremum, action_value >= extremum)
    yield given(action_count >= 1)
    yield holds(histories.is_index(extreme_action, action_count), "the extreme action is an action")
    yield eq(
        get_action_value(*arguments, extreme_action),
        extremum,
        "the extreme action attains the extremum",
    )
    yield when(
        histories.is_index(action, action_count), holds(is_bound, "the extremum bounds each action")
    )
    yield compute_extremum.unfold(*arguments, action_count)
    yield find_extreme_action.unfold(*arguments, action_count)


@lemma(checking.Deduce(EVERY_SIZE, **make_integers("kind environment policy history action")))
def state_bellman_equation(
    kind: Any, environment: Any, policy: Any, history: Any, action: Any
) -> ProofLines:
    """For the value function `kind`, the weighted value of `policy` after `history` equals that of
    the action from `choose_action`, and is 0 after the last cycle. A fixed policy chooses π(h). For
    `BEST` the value is at least that of `action`, and for `WORST` at most.
    """
    arguments = kind, environment, policy, history
    history_value = compute_value(*arguments)
    chosen_action = choose_action(*arguments)
    action_value = get_action_value(*arguments, action)
    is_bound = select(policy == BEST, action_value <= history_value, action_value >= history_value)
    yield eq(history_value, get_action_value(*arguments, chosen_action), "V(h) = V(h a)")
    yield holds(histories.is_action(chosen_action), "the chosen action is an action")
    yield when(histories.is_terminal(history), eq(history_value, 0, "V = 0 after the last cycle"))
    yield when(
        is_fixed_policy(policy),
        eq(chosen_action, histories.get_policy_action(policy, history), "a = π(h)"),
    )
    yield when(
        is_aim(policy) & histories.is_action(action), holds(is_bound, "V* bounds each action")
    )
    yield compute_value.unfold(*arguments)
    yield choose_action.unfold(*arguments)
    yield compute_backup.unfold(*arguments, chosen_action, histories.get_percept_count())
    yield compute_backup.unfold(*arguments, action, histories.get_percept_count())
    yield state_extreme_action_attains_extremum.use(
        *arguments, action, histories.get_action_count()
    )


class Stage(StrEnum):
    """The two kinds of node in the search tree."""

    HISTORY = "history"
    BACKUP = "backup"


class Node(NamedTuple):
    """A history, or the backup of `action` after it over the first `percept_count` percepts."""

    stage: Stage
    history: Any
    action: Any
    percept_count: Any

    @property
    def is_backup(self) -> bool:
        """Whether the node is a backup."""
        return self.stage is Stage.BACKUP

    @property
    def backup_arguments(self) -> tuple[Any, Any, Any]:
        """The history, the action and the percept count, in the order of `compute_backup`."""
        return self.history, self.action, self.percept_count

    @property
    def successor(self) -> Any:
        """The history that ends with the last percept of the backup."""
        return histories.get_child(self.history, self.action, self.percept_count - 1)

    def is_valid(self) -> Any:
        """Return whether the node is a history, or a backup with a valid `action` and a
        `percept_count` of at most the number of percepts.
        """
        if not self.is_backup:
            return True
        is_count_in_range = self.percept_count <= histories.get_percept_count()
        return histories.is_action(self.action) & is_count_in_range

    def is_on_policy(self, policy: Any) -> Any:
        """Return whether `policy` chose every action that leads to the node."""
        if not self.is_backup:
            return histories.is_on_policy(policy, self.history)
        is_policy_action = self.action == histories.get_policy_action(policy, self.history)
        return histories.is_on_policy(policy, self.history) & is_policy_action

    def get_value(self, kind: Any, environment: Any, policy: Any) -> Any:
        """Return the weighted value of `policy` in `environment` at this node, for the value
        function `kind`.
        """
        if self.is_backup:
            return compute_backup(kind, environment, policy, *self.backup_arguments)
        return compute_value(kind, environment, policy, self.history)

    def get_mass(self, environment: Any) -> Any:
        """Return the mass in `environment` of the history, or for a backup of its successors."""
        if self.is_backup:
            return histories.sum_successor_masses(environment, *self.backup_arguments)
        return get_mass(environment, self.history)

    def unfold_value(
        self, kind: Any, environment: Any, policy: Any, action: Any = None
    ) -> checking.Hint:
        """Return the proof hint that expands `get_value` at this node by one step.

        At a history node, passing `action` gives the Bellman equation instead of the definition, so
        that the value of an aim also bounds the value of `action`.
        """
        if self.is_backup:
            return compute_backup.unfold(kind, environment, policy, *self.backup_arguments)
        if action is None:
            return compute_value.unfold(kind, environment, policy, self.history)
        return state_bellman_equation.use(kind, environment, policy, self.history, action)

    def unfold_mass(self, environment: Any, action: Any) -> checking.Hint:
        """Return the proof hint that expands `get_mass` by one step at a backup. At a history node,
        return the semimeasure inequality Σ_e ν(hae) ≤ ν(h) for a = `action`.
        """
        if self.is_backup:
            return histories.sum_successor_masses.unfold(environment, *self.backup_arguments)
        return histories.is_semimeasure.instantiate(environment, self.history, action)


def make_history_node(history: Any) -> Node:
    """Return the search node of `history`. Its action and percept count are unused, and are 0."""
    return Node(Stage.HISTORY, history, 0, 0)


def make_action_node(history: Any, action: Any) -> Node:
    """Return the node of the backup of `action` after `history`, over all percepts."""
    return Node(Stage.BACKUP, history, action, histories.get_percept_count())


ROOT_NODE = make_history_node(ROOT)


def make_node_templates() -> dict[str, Any]:
    """Return the templates of the fields of a `Node`."""
    return {"stage": checking.Choice(*Stage), **make_integers("history action percept_count")}


def is_search_leaf(stage: Stage, history: Any, percept_count: Any) -> Any:
    """Return whether the node has no children in the search tree."""
    if stage is Stage.BACKUP:
        return histories.is_terminal(history) | (percept_count <= 0)
    return histories.is_terminal(history)


def get_search_height(stage: Stage, history: Any, percept_count: Any) -> tuple[Any, Any, Any]:
    """Return the height that decreases from a node to its children, in lexicographic order: the
    remaining cycles, then 1 for a history or 0 for a backup, then a backup's `percept_count`.
    """
    remaining_cycles = histories.get_last_cycle() - get_length(history)
    return (
        (remaining_cycles, 0, percept_count) if stage is Stage.BACKUP else (remaining_cycles, 1, 0)
    )


def make_search_induction(get_action: Callable[..., Any], **templates: Any) -> checking.Induct:
    """Return the induction over the search tree, for a statement whose last arguments are a `Node`.

    Args:
        get_action: Returns the action that the proof follows after a history. It takes arguments
            of the statement by name.
        templates: The statement's other arguments.
    """

    def list_children(**case: Any) -> list[dict[str, Any]]:
        """Return the arguments that change from the node in `case` to each of its children."""
        node = Node(*(case[name] for name in Node._fields))
        if node.is_backup:
            return [
                {"percept_count": node.percept_count - 1},
                make_history_node(node.successor)._asdict(),
            ]
        return [make_action_node(node.history, call_with_case(get_action, case))._asdict()]

    tree = checking.Tree(is_leaf=is_search_leaf, children=list_children, height=get_search_height)
    return checking.Induct(EVERY_SIZE, tree, **templates, **make_node_templates())


def get_induction_action(policy: Any, history: Any) -> Any:
    """Return the action of `policy` after `history`. Unlike `get_policy_action`, this function has
    the named parameters that `make_search_induction` needs.
    """
    return histories.get_policy_action(policy, history)


def choose_induction_action(
    environment: Any, policy: Any, history: Any, kind: Any = RECURSIVE
) -> Any:
    """Return `choose_action` for `policy` after `history`, with the named parameters and the
    default value function `kind` that `make_search_induction` needs.
    """
    return choose_action(kind, environment, policy, history)


@lemma(checking.Deduce(EVERY_SIZE, history=checking.Int()))
def state_recursive_gain_is_discounted_reward(history: Any) -> ProofLines:
    """At a `history` of t cycles, the recursive value's gain is γ_t·r_t, which lies in [0, γ_t]."""
    discount_weight = histories.get_discount(get_length(history))
    yield eq(
        compute_gain(RECURSIVE, history),
        discount_weight * histories.get_reward(histories.get_last_percept(history)),
        "gain = γ_t·r_t",
    )
    yield ge(compute_gain(RECURSIVE, history), 0, "gain ≥ 0")
    yield le(compute_gain(RECURSIVE, history), discount_weight, "gain ≤ γ_t")
    yield compute_gain.unfold(RECURSIVE, history)
    yield get_cycle_reward.unfold(RECURSIVE, history)
