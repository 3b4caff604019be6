"""The routes that supply mixtures, policies and histories to the claims about regret."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, override

from hypothesis import strategies as st

from speedcheck import checking
from speedcheck.checking import Case, SymbolicObject
from speedcheck.checking.results import Counterexample
from speedcheck.checking.routes.base import Trial
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.support import agent_routes
from speedcheck.model import Q, agents
from speedcheck.model.agents.policies import format_observation_key
from speedcheck.model.exact import HALF, ONE

#: A history of one cycle, with action 0 and reward 1.
WIN_HISTORY: agents.History = ((0, agents.WIN),)

_SOLVER_BUDGET = 50_000_000

_SPEED_MIXTURE = agents.SpeedMixture(
    [agents.Bandit([HALF, 1]), agents.Bandit([HALF, 0]), agents.gate],
    ["1/2", "1/4", "1/8"],
    [agents.Polynomial(4), agents.Polynomial(2), agents.Polynomial(4)],
)
_BAYES_MIXTURE = agents.BayesMixture(_SPEED_MIXTURE.environments, ["1/16", "3/4", "1/16"])


def make_symbolic_speed_mixture(
    depth: int,
    weights: Sequence[Q] | SymbolicObject = (HALF, HALF),
    reward: Q | SymbolicObject = ONE,
) -> SymbolicObject:
    """Return a mixture of two symbolic measures, with the slowdowns (t + 1)^4 and (t + 1)².

    Args:
        depth: The number of cycles in each measure's table.
        weights: The prior weights.
        reward: The reward of the second percept.
    """
    return SymbolicObject(
        lambda xi: agents.SpeedMixture(xi.environments, xi.weights, agents.pair.slowdowns),
        (agent_routes.make_symbolic_mixture(depth, weights, is_measure=True, reward=reward),),
    )


class _SizedSolve(checking.Solve):
    """z3 on `make_arguments(m)`. Near misses, which need only one case, use `near_miss_m`."""

    def __init__(
        self, scope: str, make_arguments: Callable[[int], Case], m: int, near_miss_m: int
    ) -> None:
        """Create the route for the last cycle `m`, and a second one for `near_miss_m`."""
        super().__init__(scope, m=m, **make_arguments(m))
        self.near_miss_route = checking.Solve(scope, m=near_miss_m, **make_arguments(near_miss_m))

    @override
    def find_counterexample(self, trial: Trial) -> Counterexample | None:
        """Return a counterexample or None, from the smaller route if `trial` is a near miss."""
        if trial.expects_failure:
            return self.near_miss_route.find_counterexample(trial)
        return super().find_counterexample(trial)


def make_solver_route(
    scope: str, last_cycles: tuple[int, int, int], make_arguments: Callable[[int], Case]
) -> checking.RouteSpec:
    """Return a z3 route whose size is the last cycle `m`. Near misses use the smallest size.

    Args:
        scope: The instances in words, with the placeholder {m}.
        last_cycles: The values of `m` at the depths quick, standard and deep.
        make_arguments: Returns the other arguments for a value of `m`.
    """

    def make_route(setting: checking.Setting) -> checking.Solve:
        """Return the route for the depth of `setting`."""
        m = setting.size(*last_cycles)
        route = _SizedSolve(scope.format(m=m), make_arguments, m, min(last_cycles))
        return route.budget(_SOLVER_BUDGET)

    return make_route


class _MixtureShape(NamedTuple):
    """The limits on one family of generated mixtures."""

    min_cycles: int
    max_cycles: int
    max_members: int
    actions: tuple[agents.Action, ...] = (0, 1)
    alphabet: tuple[agents.Percept, ...] = (agents.LOSS, agents.WIN)


_FOUR_PERCEPTS = (agents.LOSS, agents.WIN, agents.Percept(2, HALF), agents.Percept(3, Q(1, 3)))
_TABLE_SHAPES = (
    _MixtureShape(1, 3, max_members=3),
    _MixtureShape(1, 2, max_members=6),
    _MixtureShape(1, 2, max_members=2, alphabet=_FOUR_PERCEPTS),
    _MixtureShape(1, 2, max_members=2, actions=(0, 1, 2), alphabet=_FOUR_PERCEPTS[:3]),
)
# A table of 6 cycles is too large, so these members are bandits.
_BANDIT_SHAPE = _MixtureShape(5, 6, max_members=2)
_BANDITS = st.tuples(strategies.chances(), strategies.chances()).map(agents.Bandit)


_TIE_BREAKERS = st.sampled_from([min, max])


def _generate_members(shape: _MixtureShape, m: int) -> st.SearchStrategy[agents.Environment]:
    """Generate measures of `m` cycles, with the actions and percepts of `shape`, or bandits for
    `_BANDIT_SHAPE`.
    """
    if shape is _BANDIT_SHAPE:
        return _BANDITS
    return strategies.environments(m, shape.actions, shape.alphabet, measure=True)


@cache
def _generate_first_slowdowns(m: int) -> st.SearchStrategy[Any]:
    """Generate slowdowns for `m` cycles, of which many are (t + 1)^4.

    The bounds on regret are tightest in a member that is much slower than the others.
    """
    return st.just(agents.Polynomial(4)) | strategies.slowdowns(m)


def make_generate_route(
    *,
    with_history: bool = False,
    with_agent: bool = False,
    with_slowdowns: bool = True,
    mixture_name: str = "S",
    **arguments: Any,
) -> checking.Generate:
    """Return a route that generates a mixture `S` of measures, a last cycle `m` and a `policy`.

    Args:
        with_history: Whether to add a `history` that is possible in `S`.
        with_agent: Whether to add an `agent` that is optimal in `S`. Without one, no search over
            policies is needed, so the cases include longer lifetimes.
        with_slowdowns: Whether `S` is a speed mixture, rather than a Bayes mixture.
        mixture_name: The name of the statement's parameter for `S`.
        **arguments: A strategy or a constant for each other argument.
    """
    shapes = _TABLE_SHAPES if with_agent else (*_TABLE_SHAPES, _BANDIT_SHAPE)
    shape_strategy = st.sampled_from(shapes)

    @st.composite
    def generate_cases(draw: st.DrawFn) -> Case:
        """Draw a mixture of one of `shapes`, a last cycle, a policy and the optional arguments."""
        shape = draw(shape_strategy)
        min_cycles = max(shape.min_cycles, 2 if with_history else 1)
        m = draw(st.integers(min_cycles, shape.max_cycles))
        measures = _generate_members(shape, m)
        member_count = draw(st.integers(2, shape.max_members))
        members = [draw(measures) for _ in range(member_count)]
        weights = draw(strategies.weights(len(members)))
        S = agents.BayesMixture(members, weights)
        if with_slowdowns:
            slowdowns = [draw(_generate_first_slowdowns(m))]
            slowdowns += [draw(strategies.slowdowns(m)) for _ in members[1:]]
            S = agents.SpeedMixture(members, weights, slowdowns)
        case: Case = {mixture_name: S, "m": m}
        # The bounds on regret are tightest for a policy that is optimal in the slowest member.
        if with_agent and not draw(st.booleans()):
            value = agents.IterativeValue(m)
            case["policy"] = agents.Agent(members[0], value, min, lost=agents.Always(0))
        else:
            case["policy"] = draw(strategies.policies(m, shape.actions, shape.alphabet))
        if with_history:
            case["history"] = draw(strategies.histories(S, m - 1))
        if with_agent:
            case["agent"] = agents.speed_agent(S, m, draw(_TIE_BREAKERS))
        return case

    inputs = "policies and histories" if with_history else "policies"
    max_cycles = max(shape.max_cycles for shape in shapes)
    scope = (
        f"mixtures of measures, with {inputs}: up to 6 members, 3 actions, 4 percepts "
        f"or {max_cycles} cycles"
    )
    return checking.Generate(scope, generate_cases(), **arguments).examples(30)


def _prepend_history(history: agents.History, policy: agents.TablePolicy) -> agents.TablePolicy:
    """Return the policy that follows the table of `policy` after the observations of `history`, and
    otherwise takes action 0.
    """
    prefix = format_observation_key(history)
    choices = {f"{prefix} {key}".strip(): action for key, action in policy.choices.items()}
    return agents.TablePolicy(choices)


def make_enumerate_route(
    *, with_history: bool = False, with_slowdowns: bool = True
) -> checking.RouteSpec:
    """Return a route with one mixture `S`, and every pair of a `policy` and an optimal `agent`.

    Args:
        with_history: Whether to start after each history of one cycle, rather than in cycle 1.
        with_slowdowns: Whether `S` is a speed mixture, rather than a Bayes mixture.
    """
    S = _SPEED_MIXTURE if with_slowdowns else _BAYES_MIXTURE
    history_length = 1 if with_history else 0

    def iterate_cases(m: int) -> Iterator[Case]:
        """Yield each history, policy and optimal agent for the last cycle `m`."""
        value = agents.IterativeValue(m)
        for history in agents.possible_histories(S, history_length):
            if len(history) < history_length:
                continue
            suffix_policies = agents.all_policies(m - history_length)
            policies = [_prepend_history(history, policy) for policy in suffix_policies]
            optimal_value = value.optimal(S, history)
            optimal_policies = [
                policy for policy in policies if value.of(S, policy, history) == optimal_value
            ]
            # The policies that prefer action 1 refute the near misses, so they come first.
            for agent, policy in product(optimal_policies, reversed(policies)):
                yield {"S": S, "m": m, "history": history, "agent": agent, "policy": policy}

    def make_route(setting: checking.Setting) -> checking.Enumerate:
        """Return the route for the depth of `setting`."""
        m = setting.size(quick=2, standard=3 if with_slowdowns else 2, deep=3)
        start = "after each first cycle" if with_history else "from the start"
        scope = f"two bandits and a gate up to cycle {m}, {start}: each policy, each optimal agent"
        return checking.Enumerate(scope, lambda: iterate_cases(m))

    return make_route
