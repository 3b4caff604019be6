"""Section 2.4: environments, and the value of a policy."""

from functools import cache

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.proofs.agents.iterative import state_total_value_is_at_least_iterative_value
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.support import environment_laws, mixture_routes
from speedcheck.claims.support import agent_routes
from speedcheck.model import Q, agents
from speedcheck.model.agents.values import Horizon

_CYCLE_COUNT = 3


@st.composite
def _generate_complete_mixtures(draw: st.DrawFn, *, is_measure: bool) -> agents.BayesMixture:
    """Generate mixtures of 1 to 5 tables, which are measures if `is_measure`, with total weight
    1.
    """
    member_count = draw(st.integers(1, 5))
    tables = strategies.environments(_CYCLE_COUNT, measure=is_measure)
    members = [draw(tables) for _ in range(member_count)]
    return agents.BayesMixture(members, draw(strategies.weights(member_count, complete=True)))


@claim(
    "speed-priors.def-2.13",
    "Chronological conditional semimeasures",
    statement="An environment gives the empty string mass 1, and a string of percepts at least "
    "the mass of its extensions. No mass depends on an action that comes after its percepts.",
    formula=r"\nu(\epsilon \| a) = 1, \qquad "
    r"\nu(e_{1:t} \| a_{1:t}) \ge \sum_{e_{t+1}} \nu(e_{1:t+1} \| a_{1:t+1})",
    parts=["semimeasure", "chronological"],
    covers="semimeasure",
    by=checking.Generate(
        f"mixtures of up to 5 tables of {_CYCLE_COUNT} cycles",
        nu=_generate_complete_mixtures(is_measure=False),
    ).examples(15),
    near_miss=NearMiss("the weights of a mixture may sum to 0.99", total_weight=Q(99, 100)),
)
def semimeasure_laws_hold(nu: agents.BayesMixture, *, total_weight: Q = Q(1)) -> Lines:
    """A mixture of environments whose weights sum to 1 is a semimeasure for each action string.

    Near miss: `total_weight` multiplies the weights.
    """
    mixture = agents.BayesMixture(nu.environments, [total_weight * w for w in nu.weights])
    conditional = cache(environment_laws.make_conditional(mixture))
    yield from environment_laws.iterate_semimeasure_laws(conditional, _CYCLE_COUNT)


@semimeasure_laws_hold.also(
    by=checking.Generate(
        f"mixtures of up to 5 measures of {_CYCLE_COUNT} cycles",
        nu=_generate_complete_mixtures(is_measure=True),
    ).examples(15),
    near_miss=NearMiss("a percept may depend on the next cycle's action", action_offset=1),
    covers="chronological",
)
def marginals_are_chronological(nu: agents.Environment, *, action_offset: int = 0) -> Lines:
    """In a measure `nu`, the mass of a string of percepts, summed over all later percepts, does not
    depend on the later actions.

    The model's histories contain no later actions, so chronology is checked on these marginals.

    Near miss: each percept depends on the action `action_offset` cycles later.
    """
    get_mass = cache(environment_laws.make_conditional(nu))

    def compute_marginal(percepts: str, actions: str) -> Q:
        """Return the mass of `percepts`, summed over all later percepts, given `actions`."""
        shifted_actions = actions[action_offset:] + "0" * action_offset
        suffixes = model.strings_of(_CYCLE_COUNT - len(percepts))
        return sum((get_mass(percepts + suffix, shifted_actions) for suffix in suffixes), Q(0))

    yield from environment_laws.iterate_chronology_laws(compute_marginal, _CYCLE_COUNT)


@claim(
    "speed-priors.sec-2.4",
    "The value of a policy",
    statement="A policy's value is its sum of rewards, weighted by the mass of each complete "
    "history. In a measure, that is the sum of the expected rewards of the cycles.",
    formula=r"V^{\pi\mu}_{1m} = \sum_{e_{1:m}} (r_1 + \dots + r_m) \, \mu(e_{1:m} \| a_{1:m})",
    by=mixture_routes.make_generate_route(with_slowdowns=False, mixture_name="nu").examples(50),
    near_miss=NearMiss("the sums are also equal in a speed mixture", has_slowdown=True),
)
def value_is_expected_return(
    nu: agents.Environment, policy: agents.Policy, m: int, *, has_slowdown: bool = False
) -> Lines:
    """The iterative value of `policy` in the measure `nu`, for the lifetime `m`, equals both
    Σ (r_1 + … + r_m)·μ over complete histories and the sum of the expected rewards.

    Near miss: with `has_slowdown`, the speed mixture of `nu` replaces it.
    """
    environment = agents.SpeedMixture([nu]) if has_slowdown else nu
    expected_return = sum(
        environment.mass(history) * sum(percept.reward for _, percept in history)
        for history in agents.possible_histories(environment, m, policy)
        if len(history) == m
    )
    value = agents.IterativeValue(m).weighted(environment, policy)
    yield eq(value, expected_return, "V = Σ (r_1 + … + r_m)·μ")
    yield eq(value, agents.TotalValue(m).weighted(environment, policy), "V = Σ_t E[r_t]")


# In cycle 2, action 0 has reward 1/2 immediately, and action 1 has reward 1 one cycle later.
_DELAYED_REWARD = agents.TableEnvironment(
    {
        f"{first_action}:0{suffix}": 1
        for first_action in (0, 1)
        for suffix in ("", " 0:1", " 1:0", " 0:1 0:0", " 0:1 1:0", " 1:0 0:2", " 1:0 1:2")
    },
    alphabet=[agents.LOSS, (1, "1/2"), (2, 1)],
)


@value_is_expected_return.also(
    by=[
        checking.Generate(
            "measures of 3 cycles", nu=strategies.environments(3, measure=True)
        ).examples(30),
        checking.Examples("a delayed reward", nu=[_DELAYED_REWARD]),
    ],
    near_miss=NearMiss("the plan also stays optimal if the horizon moves", horizon=agents.Ahead(2)),
)
def plan_is_time_consistent(nu: agents.Environment, *, horizon: Horizon = 3) -> Lines:
    """With a fixed lifetime of 3 cycles, the action that an optimal policy in the measure `nu`
    plans for cycle 2 is optimal in cycle 2. As the thesis notes, that fails for a moving horizon.

    Near miss: a moving `horizon` replaces the lifetime.
    """
    value = agents.IterativeValue(horizon)
    initial_value = agents.IterativeValue(value.last_cycle(1))
    plan = next(agent_routes.enumerate_optimal_policies(nu, initial_value))
    yield working("the plan of cycle 1", plan)
    for history in agents.possible_histories(nu, 1, plan):
        action_values = value.action_values(nu, history)
        label = f"cycle {len(history) + 1}: the planned action's value = the optimal value"
        yield eq(action_values[plan(history)], max(action_values.values()), label)


attach_proof(
    value_is_expected_return,
    state_total_value_is_at_least_iterative_value,
    NearMiss("the two values are always equal", relation=eq),
)
