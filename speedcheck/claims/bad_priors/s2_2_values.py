"""Section 2: values and optimal policies."""

from collections.abc import Callable, Iterator
from typing import override

from hypothesis import strategies as st

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, le, lt
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents import conformance, search
from speedcheck.claims.proofs.agents import values as value_proofs
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import Q, agents
from speedcheck.model.exact import ONE, ZERO

type ValueType = Callable[[agents.Finite], agents.Value]


class _UnnormalisedValue(agents.RecursiveValue):
    """A faulty value function that is not divided by Γ_t."""

    @override
    def scale(self, k: int) -> Q:
        return ONE


_UNNORMALISED_NEAR_MISS = NearMiss("the factor 1/Γ_t can be omitted", value_type=_UnnormalisedValue)
_TABLE_ROUTE = support.make_table_route(
    "environments, rewards, policies and discounts",
    vary_rewards=True,
    nu=strategies.environments,
    policy=strategies.policies,
    discount=routes.generate_discounts,
)


@claim(
    "bad-priors.def-3",
    "The value function",
    statement="A policy's value is its expected discounted future reward, divided by Γ_t. It is "
    "defined by a recursion, is 0 where Γ_t = 0, and lies between 0 and 1.",
    formula=r"V^\pi_\nu(h a) = \frac{1}{\Gamma_t} \sum_e (\gamma_t r + \Gamma_{t+1} "
    r"V^\pi_\nu(h a e))\, \nu(e \mid h a)",
    omits="infinite lifetimes",
    parts=["range", "recursion"],
    covers="range",
    by=[
        support.make_solver_route(
            f"any environment, and {support.RELABELLED_POLICY}",
            (2, 3, 3),
            lambda m: {
                "nu": routes.make_symbolic_environment(m),
                "policy": agents.Always(0),
                "discount": agents.lifetime(m),
            },
        ),
        _TABLE_ROUTE,
    ],
    near_miss=_UNNORMALISED_NEAR_MISS,
)
def value_is_in_unit_interval(
    nu: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    value_type: ValueType = agents.RecursiveValue,
) -> Lines:
    """At the empty history of `nu`, the value V^π of `policy` and the optimal value V* satisfy
    0 ≤ V^π ≤ V* ≤ 1.

    Near miss: `value_type` replaces the recursive value function.
    """
    value = value_type(discount)
    policy_value = value.of(nu, policy)
    optimal_value = value.optimal(nu)
    yield ge(policy_value, 0, "V^π ≥ 0")
    yield le(policy_value, optimal_value, "V^π ≤ V*")
    yield le(optimal_value, 1, "V* ≤ 1")


@value_is_in_unit_interval.also(
    by=checking.Enumerate(
        "every policy and history of 2 mixtures, for lifetime 2",
        nu=support.CACHED_MIXTURES,
        policy=agents.all_policies(2),
        discount=[agents.Finite([1, 3])],
    ),
    near_miss=_UNNORMALISED_NEAR_MISS,
    covers="recursion",
)
@value_is_in_unit_interval.also(
    by=_TABLE_ROUTE, near_miss=_UNNORMALISED_NEAR_MISS, covers="recursion"
)
def value_satisfies_recursion(
    nu: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    value_type: ValueType = agents.RecursiveValue,
) -> Lines:
    """At each possible history h of `nu`, the model's value of `policy` is 0 if Γ_t = 0, and
    otherwise satisfies Γ_t·V(h) = Σ_e (γ_t·r + Γ_t+1·V(hae))·ν(e | ha), with a = π(h).

    Near miss: `value_type` replaces the recursive value function.
    """
    histories = agents.possible_histories(nu, discount.lifetime)
    yield from _compare_with_recursion(nu, policy, discount, value_type(discount), histories)


@value_is_in_unit_interval.also(
    by=sparse.make_sparse_route(
        "sparse environments, policies and discounts",
        lifetimes=(5, 8, 10),
        nu=sparse.generate_environments,
        policy=sparse.generate_policies,
        discount=sparse.generate_discounts,
    ),
    near_miss=_UNNORMALISED_NEAR_MISS,
)
def on_policy_value_satisfies_recursion(
    nu: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    *,
    value_type: ValueType = agents.RecursiveValue,
) -> Lines:
    """In larger cases, the value of `policy` in `nu` satisfies
    Γ_t·V(h) = Σ_e (γ_t·r + Γ_t+1·V(hae))·ν(e | ha), or is 0 if Γ_t = 0, at each history h that
    `policy` can reach.

    Near miss: `value_type` replaces the recursive value function.
    """
    histories = agents.possible_histories(nu, discount.lifetime, policy)
    yield from _compare_with_recursion(nu, policy, discount, value_type(discount), histories)


def _compare_with_recursion(
    nu: agents.Environment,
    policy: agents.Policy,
    discount: agents.Finite,
    value: agents.Value,
    histories: Iterator[agents.History],
) -> Lines:
    """Yield, for each of `histories`, the conclusion that the `value` of `policy` in `nu` satisfies
    the recursion of Definition 3, or is 0 if Γ_t = 0. `histories` must include their successors
    under `policy`.
    """
    values = {h: value.of(nu, policy, h) for h in histories}
    for h, actual in values.items():
        t = len(h) + 1
        key = support.format_history_key(h)
        if discount.tail(t) == 0:
            yield eq(actual, 0, f"V({key}) = 0, because Γ_t = 0")
            continue
        action = policy(h)
        expected = ZERO
        for e, probability in agents.next_percepts(nu, h, action).items():
            future_reward = discount.tail(t + 1) * values[*h, (action, e)]
            expected += (discount.weight(t) * e.reward + future_reward) * probability
        yield eq(actual, expected / discount.tail(t), f"V({key}) = the recursion")


@claim(
    "bad-priors.def-4",
    "Optimal policies",
    statement="A policy is optimal if it attains the optimal value at every history. One exists.",
    formula=r"V^{\pi^*_\nu}_\nu(h) = \sup_\pi V^\pi_\nu(h) \text{ for all } h",
    omits="infinite lifetimes",
    by=lambda setting: checking.Enumerate(
        f"every policy and history of 3 environments, for lifetimes up to {setting.size(2, 3, 3)}",
        discount=[agents.Finite([1, 3, 2][:m]) for m in range(1, setting.size(2, 3, 3) + 1)],
        nu=[agents.echo, agents.gate, support.FULL_SUPPORT_MIXTURES[1]],
    ),
    near_miss=NearMiss("optimality at the empty history is sufficient", root_only=True),
)
def expectimax_is_optimal(
    nu: agents.Environment, discount: agents.Finite, *, root_only: bool = False
) -> Lines:
    """At each possible history of `nu` that is shorter than the lifetime, expectimax gives the
    maximum value of any policy, and the expectimax agent has that value, whether it breaks ties by
    the first or the last action.

    Near miss: `root_only` replaces the agent by each policy that is optimal at the empty history.
    """
    nu = support.CachedEnvironment(nu)
    value = agents.RecursiveValue(discount)
    policies = list(agents.all_policies(discount.lifetime))
    optimal_policies: list[agents.Policy]
    if root_only:
        optimal_policies = [policy for policy in policies if value.regret(nu, policy) == 0]
    else:
        optimal_policies = [agents.Agent(nu, value, break_tie) for break_tie in (min, max)]
    for h in agents.possible_histories(nu, discount.lifetime - 1):
        key = support.format_history_key(h)
        max_value = max(value.of(nu, policy, h) for policy in policies)
        yield eq(value.optimal(nu, h), max_value, f"V*({key}) = max_π V^π")
        for optimal_policy in optimal_policies:
            yield eq(value.of(nu, optimal_policy, h), max_value, f"V^π*({key}) = max_π V^π")


@claim(
    "bad-priors.lem-5",
    "Policies that agree at first have close values",
    statement="If two policies take the same first k steps, their values in any environment differ "
    "by at most Γ_k+1 / Γ_1.",
    formula=r"|V^{\pi_1}_\nu(\epsilon) - V^{\pi_2}_\nu(\epsilon)| \le \Gamma_{k+1} / \Gamma_1",
    omits="infinite lifetimes",
    by=[
        support.make_solver_route(
            "k = 1; any environment, reward, discount and second policy",
            (2, 3, 3),
            lambda m: {
                "nu": routes.make_symbolic_environment(
                    m, reward=routes.make_symbolic_probability()
                ),
                "policy": agents.Always(0),
                "other_policy": routes.make_symbolic_policy(m),
                "discount": routes.make_symbolic_discount(m),
                "k": 1,
            },
        ),
        support.make_table_route(
            "environments, rewards, pairs of policies and discounts",
            vary_rewards=True,
            nu=strategies.environments,
            policy=strategies.policies,
            other_policy=strategies.policies,
            discount=routes.generate_discounts,
            k=lambda m, *_: st.integers(1, max(m - 1, 1)),  # at k = m, both sides are 0
        ),
        sparse.make_sparse_route(
            "sparse environments, pairs of policies, discounts and k",
            lifetimes=(6, 8, 10),
            nu=sparse.generate_environments,
            policy=sparse.generate_policies,
            other_policy=sparse.generate_policies,
            discount=sparse.generate_discounts,
            k=lambda shape: st.sampled_from(range(shape.lifetime - 1, 0, -1)),
        ),
        checking.Examples(
            "an environment that pays 1, and then terminates or pays 1 again",
            nu=[agents.TableEnvironment({"0:1": 1, "0:1 1:1": 1})],
            policy=[agents.Always(0)],
            other_policy=[agents.Always(1)],
            discount=[agents.lifetime(2)],
            k=[1],
        ),
    ],
    near_miss=[
        NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
        NearMiss(
            "the bound holds for the iterative value", value_type=agents.DiscountedIterativeValue
        ).only(checking.Examples),
    ],
)
def common_prefix_bounds_value_difference(
    nu: agents.Environment,
    policy: agents.Policy,
    other_policy: agents.Policy,
    discount: agents.Finite,
    k: int,
    *,
    tail_offset: int = 1,
    value_type: ValueType = agents.RecursiveValue,
) -> Lines:
    """In `nu`, the value of `policy` differs by at most Γ_k+1 / Γ_1 from that of following `policy`
    for `k` cycles and then `other_policy`. Both sides are multiplied by Γ_1.

    Near miss: `tail_offset` replaces the 1 in Γ_k+1, or `value_type` the recursive value function.
    """
    value = value_type(discount)
    spliced_policy = routes.SplicedPolicy(policy, k, other_policy)
    difference = value.weighted(nu, policy) - value.weighted(nu, spliced_policy)
    bound = discount.tail(k + tail_offset)
    # z3 decides the two sides in half the time that it needs for the absolute value.
    yield le(difference, bound, "Γ_1·(V^π1 − V^π2) ≤ Γ_k+1")
    yield le(-difference, bound, "Γ_1·(V^π2 − V^π1) ≤ Γ_k+1")


attach_proof(
    value_is_in_unit_interval,
    value_proofs.state_value_satisfies_recursive_definition,
    NearMiss("every value is below 1", relation=lt),
)
value_is_in_unit_interval.also(
    by=conformance.make_search_route, near_miss=conformance.SEARCH_NEAR_MISS
)(conformance.search_equals_model)
attach_proof(
    expectimax_is_optimal,
    value_proofs.state_greedy_agent_is_optimal,
    NearMiss("an agent that minimises is optimal too", aim=search.WORST),
)
attach_proof(
    common_prefix_bounds_value_difference,
    value_proofs.state_agreeing_policies_have_close_values,
    NearMiss("the bound may be Γ_k+2 / Γ_1", tail_offset=2),
)
