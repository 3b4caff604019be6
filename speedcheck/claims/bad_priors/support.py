"""Routes, fixtures and formulas that several sections use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import Any

from speedcheck.checking import Case, Enumerate, RouteSpec, Setting, Solve
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.support import agent_routes as routes
from speedcheck.model import Q, agents

type PriorFactory = Callable[..., agents.Environment]

#: The scope of `Always(0)` in a symbolic environment, where the action labels are arbitrary.
RELABELLED_POLICY = "one policy to which any other can be relabelled"

#: What a check on a finite class and lifetime omits from a statement about universal mixtures.
FINITE_MODEL_OMISSIONS = "computability, universality, infinite classes and infinite lifetimes"

#: In a finite class, a mixture of full support takes the role of a universal mixture.
generate_full_support_mixtures = partial(strategies.mixtures, full_support=True)

FULL_SUPPORT_MIXTURES = [
    agents.BayesMixture([agents.echo, agents.coin]),
    agents.BayesMixture([agents.gate, agents.Bandit(["1/4", "3/4"])], ["1/2", "1/4"]),
]


@dataclass(frozen=True)
class CachedEnvironment:
    """An environment that memoises `base`, for statements that search it repeatedly."""

    base: agents.Environment

    @cached_property
    def actions(self) -> Sequence[agents.Action]:
        """The actions of `base`."""
        return self.base.actions

    @cached_property
    def mass(self) -> Callable[[agents.History], Q]:
        """The memoised `base.mass`."""
        return cache(self.base.mass)

    @cached_property
    def percepts(self) -> Callable[[agents.History, agents.Action], Sequence[agents.Percept]]:
        """The memoised `base.percepts`."""
        return cache(self.base.percepts)


CACHED_MIXTURES = [CachedEnvironment(xi) for xi in FULL_SUPPORT_MIXTURES]

#: `intelligence`, memoised for enumerations that evaluate the same policy in many cases.
compute_cached_intelligence: Callable[..., Q] = lru_cache(maxsize=1024)(agents.intelligence)


def list_optimal_policies(
    prior: agents.Environment, discount: agents.Finite
) -> tuple[agents.TablePolicy, ...]:
    """Return every optimal policy on binary percepts of `prior` under `discount`."""
    value = agents.RecursiveValue(discount)
    return tuple(routes.enumerate_optimal_policies(CachedEnvironment(prior), value))


def make_table_route(scope: str, **arguments: Any) -> RouteSpec:
    """Return a route that generates 30 cases of table environments at standard depth. `scope` and
    `arguments` are passed to `make_generate_route`.
    """
    return routes.make_generate_route(scope, **arguments).examples(30)


def make_solver_route(
    scope: str,
    lifetimes: tuple[int, int, int],
    make_arguments: Callable[[int], Case],
    rlimit: int = 10_000_000,
) -> RouteSpec:
    """Return a z3 route for two actions and two percepts.

    Args:
        scope: What is symbolic, in words.
        lifetimes: The lifetime at quick, standard and deep depth.
        make_arguments: Returns the statement's arguments for a lifetime.
        rlimit: z3's resource limit for each query.
    """

    def make_route(setting: Setting) -> Solve:
        m = setting.size(*lifetimes)
        route = Solve(f"{scope}; 2 actions, 2 percepts, lifetime {m}", **make_arguments(m))
        return route.budget(rlimit)

    return make_route


def make_policy_route(scope: str, *, vary_k: bool = False, **axes: Sequence[Any]) -> RouteSpec:
    """Return a route that enumerates `policy` and `discount` for each short lifetime.

    Args:
        scope: The other arguments, in words.
        vary_k: Whether to also enumerate `k` from 1 to the lifetime.
        **axes: The values of each other argument.
    """

    def make_route(setting: Setting) -> Enumerate:
        """Return the route for the depth of `setting`."""
        max_lifetime = setting.size(2, 3, 3)
        cases: list[Case] = []
        for m in range(1, max_lifetime + 1):
            for policy in agents.all_policies(m):
                case = {"policy": policy, "discount": agents.lifetime(m)}
                if vary_k:
                    cases += [case | {"k": k} for k in range(1, m + 1)]
                else:
                    cases.append(case)
        return Enumerate(f"every policy for lifetimes up to {max_lifetime}, {scope}", cases, **axes)

    return make_route


def compute_tail_fraction(discount: agents.Finite, k: int) -> Q:
    """Return Γ_k+1 / Γ_1 of `discount`: the maximum contribution of the cycles after `k` to a
    value.
    """
    return discount.tail(k + 1) / discount.tail(1)


def format_history_key(history: agents.History) -> str:
    """Return `history` as space-separated action:observation pairs, or "ε" if it is empty."""
    return " ".join(f"{action}:{percept.observation}" for action, percept in history) or "ε"
