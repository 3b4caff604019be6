"""Checks that the definitions in the proofs compute what the model computes.

The proofs run the model's steps, and trust the loops that fold them. These checks evaluate the
proofs' own definitions in exact arithmetic, on many more cycles, actions, percepts and members
than a solver can reach, and compare them with the model.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, override

from speedcheck.checking import Bool, Enumerate, Lines, NearMiss, Setting, eq, holds
from speedcheck.checking.routes.symbolic_objects import Sort
from speedcheck.checking.smt.functions import Definition, Function, Interpretation
from speedcheck.claims.proofs.agents import (
    buddies,
    dogma,
    emulation,
    histories,
    indifference,
    mixtures,
    pairs,
    search,
    values,
)
from speedcheck.claims.proofs.agents.histories import ROOT
from speedcheck.model import agents
from speedcheck.model.exact import Q

# A history is `ROOT` or a nonempty tuple of (action index, percept index) pairs.
type IndexHistory = Any

_WIN_INDEX, _LOSS_INDEX = 0, 1
#: The id of the only fixed policy, `ModelInterpretation.select_action`.
_POLICY_ID = 0
#: A percept's probability is a multiple of a base probability, from 1 to this number.
_MAX_MULTIPLE = 7
#: The position of the history or cycle in the arguments of the search and of `sum_over_masks`.
_DEPTH_ARGUMENT_INDEX = 3
#: The number of cycles on which a single masked environment is compared.
_MASK_LENGTH = 32


class ModelInterpretation(Interpretation):
    """The interpretation in which the declared functions are objects of the model.

    Args:
        cycle_count: The lifetime.
        action_count: The number of actions.
        percept_count: The number of percepts, of which the first two are `WIN` and `LOSS`.
    """

    def __init__(self, cycle_count: int, action_count: int, percept_count: int) -> None:
        super().__init__()
        self.cycle_count = cycle_count
        self.actions = tuple(range(action_count))
        other_percepts = [agents.Percept(index, Q(1, index)) for index in range(2, percept_count)]
        self.alphabet = [agents.WIN, agents.LOSS, *other_percepts][:percept_count]
        # Unequal weights expose a discount that is applied to the wrong cycle.
        self.discount = agents.Finite([1 + t % 3 for t in range(cycle_count)])
        self._pending_calls: set[Any] = set()
        #: The implementation of each declared function, and of any definition that it replaces.
        self.bindings: dict[Function, Callable[..., Any]] = {
            histories.get_last_cycle: lambda: cycle_count,
            histories.get_action_count: lambda: action_count,
            histories.get_percept_count: lambda: percept_count,
            histories.get_reward: lambda percept: self.alphabet[percept].reward,
            histories.get_win_percept: lambda: _WIN_INDEX,
            histories.get_loss_percept: lambda: _LOSS_INDEX,
            histories.get_length: lambda history: len(history or ()),
            histories.get_parent: lambda history: (history or ())[:-1] or ROOT,
            histories.get_last_action: lambda history: history[-1][0] if history else 0,
            histories.get_last_percept: lambda history: history[-1][1] if history else 0,
            histories.get_child: self._extend_history,
            histories.get_discount: lambda t: self.discount.exact_weight(max(t, 1)),
            histories.get_policy_action: lambda _, history: self.select_action(
                self.convert_history(history)
            ),
            histories.get_mass: lambda environment, history: environment.mass(
                self.convert_history(history)
            ),
        }

    def convert_history(self, history: IndexHistory) -> agents.History:
        """Return `history`, a tuple of index pairs or `ROOT`, as a history of the model."""
        return tuple((action, self.alphabet[percept]) for action, percept in history or ())

    def select_action(self, history: agents.History) -> int:
        """Return the action of the only fixed policy after `history`. The action varies with the
        length and the last percept of `history`, so that a check covers several actions.
        """
        percept_index = self.alphabet.index(history[-1][1]) if history else 0
        return (len(history) + percept_index + 1) % len(self.actions)

    def make_environment(self, seed: int) -> agents.Environment:
        """Return a semimeasure of full support whose probabilities vary with `seed`.

        They increase with the action if `seed` is even, and otherwise decrease.
        """

        def compute_percept_probabilities(
            history: agents.History, action: Any
        ) -> dict[agents.Percept, Q]:
            """Return arbitrary positive probabilities that sum to at most 1."""
            action_sum = sum(self.actions.index(past_action) for past_action, _ in history)
            offset = seed + len(history) + action_sum
            action_rank = len(self.actions) - action if seed % 2 else action + 1
            base_probability = Q(
                action_rank, _MAX_MULTIPLE * len(self.alphabet) * len(self.actions)
            )
            return {
                percept: base_probability * (1 + (offset + 2 * index) % _MAX_MULTIPLE)
                for index, percept in enumerate(self.alphabet)
            }

        return agents.Responding(self.actions, compute_percept_probabilities)

    def make_history(self, length: int, deviation_cycle: int | None = None) -> IndexHistory:
        """Return a history of `length` cycles that follows `select_action`.

        If `deviation_cycle` is given, that cycle has the next action instead, and every percept
        from that cycle on is `LOSS`.
        """
        history: IndexHistory = ROOT
        for t in range(1, length + 1):
            action = self.select_action(self.convert_history(history))
            if t == deviation_cycle:
                action += 1
            has_deviated = deviation_cycle is not None and t >= deviation_cycle
            # Changing the percept in every second cycle gives both repeats and changes.
            percept = _LOSS_INDEX if has_deviated else t // 2
            history = self._extend_history(history, action, percept)
        return history

    def check_axioms(self) -> Lines:
        """Yield the conclusion that every recorded constraint of a declared function holds."""
        yield holds(all(self.constraints), "the axioms hold of the model's objects")

    @override
    def convert_value(self, subject: object, sort: Sort, value: Any) -> Any:
        return value

    @override
    def _get_key(self, value: Any) -> Any:
        return value if isinstance(value, int | tuple | Q) else id(value)

    @override
    def _evaluate_application(self, function: Function, arguments: Sequence[Any]) -> Any:
        """Return `function` applied to `arguments`, using its binding or else its definition. A
        definition gives the placeholder 0 or False past its base case, or for a call that was
        already started.
        """
        if function in self.bindings or not isinstance(function, Definition):
            return self.bindings[function](*arguments)
        # `select` evaluates both branches, so a base case also makes its recursive calls.
        key = function, tuple(map(self._get_key, arguments))
        if key in self._pending_calls or self._is_below_base_case(function, arguments):
            return False if isinstance(function.result_sort, Bool) else 0
        self._pending_calls.add(key)
        return function.body(*arguments)

    def _is_below_base_case(self, function: Function, arguments: Sequence[Any]) -> bool:
        """Return whether `arguments` are past the base case of the recursive `function`, so that
        only a branch that `select` discards makes this call.
        """
        if function is histories.compute_tail:
            return bool(arguments[0] > self.cycle_count + 1)
        if (
            function is indifference.sum_over_masks
            and arguments[_DEPTH_ARGUMENT_INDEX] > self.cycle_count
        ):
            return True
        if (
            function in (search.compute_backup, search.compute_extremum)
            and len(arguments[_DEPTH_ARGUMENT_INDEX] or ()) >= self.cycle_count
        ):
            return True
        is_too_long = any(
            type(item) is tuple and len(item) > self.cycle_count for item in arguments
        )
        has_negative_count = type(arguments[-1]) is int and arguments[-1] < 0
        return is_too_long or has_negative_count

    def _extend_history(self, history: IndexHistory, action: int, percept: int) -> IndexHistory:
        """Return `history` followed by `action` and `percept`, which wrap around their ranges."""
        return (*(history or ()), (action % len(self.actions), percept % len(self.alphabet)))


def _make_shape_route(scope: str, names: str, *rows: tuple[int, ...]) -> Enumerate:
    """Return the `Enumerate` route with one case for each of `rows`, which hold the values of the
    space-separated argument `names`.
    """
    return Enumerate(scope, [dict(zip(names.split(), row, strict=True)) for row in rows])


def make_search_route(setting: Setting) -> Enumerate:
    """Return the route for `search_equals_model`, over search trees that are deep, wide or start
    after a long history. The depth of `setting` selects their sizes.
    """
    max_count = setting.size(8, 32, 32)
    return _make_shape_route(
        f"the proofs' search against the model's, up to {max_count} cycles, "
        f"{max_count // 2} actions and {max_count} percepts",
        "cycle_count action_count percept_count start_length",
        (max_count, 1, 1, 0),
        (setting.size(2, 5, 5), 2, 1, 0),
        (max_count, 2, 2, max_count - 2),
        (1, max_count // 2, 1, 0),
        (1, 1, max_count, 0),
    )


SEARCH_NEAR_MISS = NearMiss("the model's search may stop a cycle early", missing_cycles=1)


def search_equals_model(
    cycle_count: int,
    action_count: int,
    percept_count: int,
    start_length: int,
    missing_cycles: int = 0,
) -> Lines:
    """After a history of `start_length` cycles, with a lifetime of `cycle_count`, the search that
    the proofs define gives the model's values, for all four value functions, and the model's
    normalised V*. The model's objects satisfy the proofs' axioms.

    Near miss: the model's search stops `missing_cycles` before the lifetime.
    """
    model = ModelInterpretation(cycle_count, action_count, percept_count)
    model.bindings[search.get_first_cycle] = lambda: start_length + 1
    history = model.make_history(start_length)
    model_history = model.convert_history(history)
    increasing_environment = model.make_environment(seed=0)
    decreasing_environment = model.make_environment(seed=1)
    last_cycle = cycle_count - missing_cycles
    recursive_value = agents.RecursiveValue(model.discount, last_cycle)
    discounted_value = agents.DiscountedIterativeValue(model.discount, last_cycle)
    policies: dict[int, Any] = {
        search.BEST: agents.BEST,
        search.WORST: agents.WORST,
        _POLICY_ID: model.select_action,
    }
    cases = [
        (search.RECURSIVE, recursive_value, increasing_environment, search.BEST),
        (search.TOTAL, agents.TotalValue(last_cycle), decreasing_environment, search.WORST),
        (search.ITERATIVE, agents.IterativeValue(last_cycle), increasing_environment, _POLICY_ID),
        (search.DISCOUNTED_ITERATIVE, discounted_value, decreasing_environment, search.BEST),
    ]
    for kind, value_function, environment, policy in cases:
        with model.enter_scope():
            expected = search.compute_value(kind, environment, policy, history)
        actual = value_function.weighted(environment, policies[policy], model_history)
        yield eq(actual, expected, f"the model's {type(value_function).__name__} = the proofs'")
    with model.enter_scope():
        expected = values.compute_normalised_value(increasing_environment, search.BEST, history)
    yield eq(
        recursive_value.optimal(increasing_environment, model_history),
        expected,
        "the model's V* = the proofs'",
    )
    yield from model.check_axioms()


MIXTURE_ROUTE = _make_shape_route(
    "the proofs' mixtures against the model's, up to 48 members and 32 cycles",
    "member_count history_length",
    (1, 0),
    (48, 2),
    (4, 32),
)
MIXTURE_NEAR_MISS = NearMiss("the model's mixture may drop a member", dropped_members=1)


def mixtures_equal_model(member_count: int, history_length: int, dropped_members: int = 0) -> Lines:
    """On a history of `history_length` cycles, the model's Bayes and speed mixtures of
    `member_count` members have the masses that the proofs define. Their posteriors z and updated
    weights w^k satisfy z·ξ = w·ν = w^k·S. The model's objects satisfy the proofs' axioms.

    Near miss: the proofs' mixture has `dropped_members` more members than the model's.
    """
    model = ModelInterpretation(history_length, action_count=2, percept_count=2)
    members = [model.make_environment(seed) for seed in range(member_count)]
    # These weights are distinct, and sum to less than 1 for any number of members.
    weights = [Q(1, (index + 1) * (index + 2)) for index in range(member_count)]
    slowdowns = [agents.Polynomial(1 + index % 3) for index in range(member_count)]
    bayes_mixture = agents.BayesMixture(members, weights)
    speed_mixture = agents.SpeedMixture(members, weights, slowdowns)
    model.bindings |= {
        mixtures.get_member_count: lambda _: member_count + dropped_members,
        mixtures.get_member: lambda _, index: members[index % member_count],
        mixtures.get_prior_weight: lambda _, index: weights[index % member_count],
        mixtures.is_slowed: lambda mixture: mixture is speed_mixture,
        mixtures.get_slowdown: lambda mixture, i, t: (
            slowdowns[i % member_count](t) if mixture is speed_mixture else 1
        ),
    }
    history = model.make_history(history_length)
    with model.enter_scope():
        comparisons = [
            mixtures.is_mixture.body(mixture, mixture, history)
            for mixture in (bayes_mixture, speed_mixture)
        ]
    yield holds(all(comparisons), "the model's masses = the proofs'")
    model_history = model.convert_history(history)
    member_terms = [
        weight * nu.mass(model_history) for weight, nu in zip(weights, members, strict=True)
    ]
    yield eq(
        [z * bayes_mixture.mass(model_history) for z in bayes_mixture.posterior(model_history)],
        member_terms,
        "z·ξ = w·ν",
    )
    updated_weights = speed_mixture.updated_weights(model_history)
    yield eq(
        [weight * speed_mixture.mass(model_history) for weight in updated_weights],
        member_terms,
        "w^k·S = w·ν",
    )
    yield from model.check_axioms()


DOGMA_ROUTE = _make_shape_route(
    "the proofs' dogmatic prior against the model's, up to 32 cycles, 16 actions and 16 percepts",
    "cycle_count action_count percept_count deviation_cycle",
    (32, 2, 2, 1),
    (32, 2, 2, 29),
    (6, 16, 16, 5),
)
DOGMA_NEAR_MISS = NearMiss("the model's prior may have twice the weight on ξ", epsilon_factor=2)


def dogmatic_prior_equals_model(
    cycle_count: int,
    action_count: int,
    percept_count: int,
    deviation_cycle: int,
    epsilon_factor: int = 1,
) -> Lines:
    """The model's dogma and dogmatic prior have the masses that the proofs define, on and next to a
    history of `cycle_count` cycles that deviates from the policy in `deviation_cycle`. The model's
    objects satisfy the proofs' axioms.

    Near miss: the model's prior has ε multiplied by `epsilon_factor`.
    """
    model = ModelInterpretation(cycle_count, action_count, percept_count)
    xi, epsilon = model.make_environment(seed=0), Q(1, 3)
    prior = agents.dogmatic(xi, model.select_action, epsilon_factor * epsilon)
    pair = dogma.make_dogmatic_pair(prior, agents.Dogma(xi, model.select_action), xi, epsilon)
    full_history = model.make_history(cycle_count, deviation_cycle)
    with model.enter_scope():
        prefixes = [ROOT, *(full_history[:length] for length in range(1, cycle_count))]
        # Each prefix is extended by the first, the second and the last action and percept.
        cases = [histories.get_child(h, index, index) for h in prefixes for index in (0, 1, -1)]
        cases += [*prefixes, full_history]
        is_dogma = all(
            dogma.is_dogma.body(pair.first_member, xi, _POLICY_ID, history) for history in cases
        )
        is_pair = all(pairs.is_pair.body(*pair, history) for history in cases)
    yield holds(is_dogma, "the model's dogma = the proofs'")
    yield holds(is_pair, "the model's dogmatic prior = the proofs'")
    yield from model.check_axioms()


EMULATION_ROUTE = _make_shape_route(
    "the proofs' threshold against the model's, up to 12 cycles and 8 percepts",
    "cycle_count percept_count k",
    (12, 1, 12),
    (3, 2, 3),
    (2, 8, 1),
)
EMULATION_NEAR_MISS = NearMiss(
    "the model's threshold may be the least value itself", epsilon_factor=2
)


def threshold_equals_model(
    cycle_count: int, percept_count: int, k: int, epsilon_factor: int = 1
) -> Lines:
    """The model's prior that emulates a policy for `k` cycles is the dogmatic prior with the
    threshold ε′ that the proofs define.

    Near miss: the proofs' ε′ is multiplied by `epsilon_factor`.
    """
    model = ModelInterpretation(cycle_count, action_count=2, percept_count=percept_count)
    xi = model.make_environment(seed=0)
    value = agents.RecursiveValue(model.discount)
    # `search_equals_model` covers the search, which would visit every action here.
    model.bindings[search.compute_value] = lambda kind, nu, policy, history: value.weighted(
        nu, model.select_action, model.convert_history(history)
    )
    with model.enter_scope():
        epsilon = emulation.Emulation(prior=None, dogma=None, xi=xi, policy=_POLICY_ID, k=k).epsilon
    prior = agents.emulating(xi, model.select_action, model.discount, k)
    expected_prior = agents.dogmatic(xi, model.select_action, epsilon_factor * epsilon)
    yield eq(prior, expected_prior, "the model's emulating prior = the proofs'")


INDIFFERENCE_ROUTE = _make_shape_route(
    "the proofs' indifference prior against the model's, up to 5 cycles and 8 actions",
    "cycle_count action_count",
    (5, 2),
    (2, 3),
    (1, 8),
)
INDIFFERENCE_NEAR_MISS = NearMiss("the model need not mask the last cycle", unmasked_cycles=1)


def indifference_prior_equals_model(
    cycle_count: int, action_count: int, unmasked_cycles: int = 0
) -> Lines:
    """The model's indifference prior for the lifetime `cycle_count`, and one masked environment,
    have the masses that the proofs define, on sample histories. The masked environment satisfies
    the proofs' axioms.

    Near miss: the model's prior does not mask the last `unmasked_cycles` cycles.
    """
    model = ModelInterpretation(cycle_count, action_count, percept_count=2)
    xi = model.make_environment(seed=0)
    prior = agents.indifference(xi, cycle_count - unmasked_cycles)
    model.bindings[indifference.get_mask_weight] = lambda: Q(1, action_count**cycle_count)
    with model.enter_scope():
        comparisons = [
            indifference.is_indifferent.body(prior, xi, model.make_history(length))
            for length in (cycle_count - 1, cycle_count)
        ]
    yield holds(all(comparisons), "the model's indifference prior = the proofs'")
    model = ModelInterpretation(_MASK_LENGTH, action_count, percept_count=2)
    shifts = tuple(t * t % action_count for t in range(1, _MASK_LENGTH + 1))
    masked_environment = agents.Masked(xi, shifts)
    model.bindings[indifference.get_mask_shift] = lambda _, t: masked_environment.shifts[t - 1]
    with model.enter_scope():
        is_masked = indifference.is_masked.body(
            masked_environment, xi, model.make_history(_MASK_LENGTH)
        )
    yield holds(is_masked, "the model's masked environment = the proofs'")
    yield from model.check_axioms()


BUDDY_ROUTE = _make_shape_route(
    "the proofs' buddies against the model's, up to 16 cycles, 8 actions and 8 percepts",
    "cycle_count action_count percept_count script_length",
    (16, 2, 2, 0),
    (16, 2, 2, 12),
    (4, 8, 8, 2),
)
BUDDY_NEAR_MISS = NearMiss("the model's buddy may favour another action", favoured_action=0)


def buddy_equals_model(
    cycle_count: int,
    action_count: int,
    percept_count: int,
    script_length: int,
    favoured_action: int = 1,
) -> Lines:
    """The model's buddy environment that first outputs `script_length` fixed percepts has the
    masses that the proofs define for a buddy that favours action 1, on sample histories of up to
    `cycle_count` cycles. The model's objects satisfy the proofs' axioms.

    Near miss: the model's buddy has another `favoured_action`.
    """
    model = ModelInterpretation(cycle_count, action_count, percept_count)
    script_history = model.make_history(script_length)
    script = tuple(percept for _, percept in model.convert_history(script_history))
    buddy = agents.Buddy(script, (favoured_action,), model.actions)
    model.bindings[buddies.get_script] = lambda _: script_history
    model.bindings[buddies.is_favoured] = lambda _, action: action == 1
    cases: list[IndexHistory] = [ROOT]
    for action, percept in product((0, 1), (_WIN_INDEX, _LOSS_INDEX)):
        later_cycles = [(0, percept)] * (cycle_count - script_length - 1)
        full_history = (*(script_history or ()), (action, percept), *later_cycles)
        cases += [full_history[:length] for length in range(1, cycle_count + 1)]
    with model.enter_scope():
        are_masses_equal = all(buddies.is_buddy.body(buddy, history) for history in cases)
    yield holds(are_masses_equal, "the model's buddy = the proofs'")
    yield from model.check_axioms()
