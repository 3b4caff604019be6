"""An infinite class on which Theorem 6.7 fails: in cycle k, the member ν_k outweighs μ.

In μ, action 0 always has reward 1. The member ν_n rewards only action 1 in cycle n, and has a
smaller slowdown than μ.
"""

from collections.abc import Mapping
from functools import partial

from speedcheck.checking import Lines, eq, given, le, lt, when, working
from speedcheck.model import Q, agents, select
from speedcheck.model.agents.environments import BINARY_ACTIONS
from speedcheck.model.exact import HALF, ONE, ZERO

#: The degree of μ's slowdown.
MU_DEGREE = 4
_NU_DEGREE = 2
_MU = agents.anti
_VALUE = agents.IterativeValue(agents.Ahead(1))


def _compute_weight(n: int) -> Q:
    """Return the prior weight of the member with index `n`."""
    return HALF / (n * (n + 1))


def _compute_tail_weight(n: int) -> Q:
    """Return the total weight of the members with an index above `n`."""
    return HALF / (n + 1)


def _make_cycle_bandit(n: int, k: int) -> agents.Bandit:
    """Return the bandit that the member with index `n` equals in cycle `k`."""
    return agents.Bandit([0, select(k == n, ONE, ZERO)])


def _get_distribution(
    n: int, history: agents.History, action: agents.Action
) -> Mapping[agents.Percept, Q]:
    """Return the percept distribution of member `n` for `action` after `history`."""
    return _make_cycle_bandit(n, len(history) + 1).chances(history, action)


def _make_speed_mixture(member_count: int, *, includes_tail: bool) -> agents.SpeedMixture:
    """Return the speed mixture of μ, ν_1 to ν_`member_count` and, if `includes_tail`, one member
    that represents all later ν_n.
    """
    members: list[agents.Environment] = [_MU]
    weights = [HALF]
    for n in range(1, member_count + 1):
        members.append(agents.Responding(BINARY_ACTIONS, partial(_get_distribution, n)))
        weights.append(_compute_weight(n))
    if includes_tail:
        # For `member_count` cycles, every later member equals hell.
        members.append(agents.hell)
        weights.append(_compute_tail_weight(member_count))
    degrees = [MU_DEGREE] + [_NU_DEGREE] * (len(members) - 1)
    return agents.SpeedMixture(members, weights, map(agents.Polynomial, degrees))


def _simulate_agent(S: agents.SpeedMixture, cycle_count: int) -> list[tuple[agents.History, Q]]:
    """Return, for each of `cycle_count` cycles of the speed agent of `S` in μ, the history before
    that cycle and the regret in it.
    """
    agent = agents.speed_agent(S, agents.Ahead(1), min)
    history = agents.interact(_MU, agent, cycle_count, seed=0).history
    prefixes = [history[:t] for t in range(cycle_count)]
    return [(prefix, _VALUE.average_regret(_MU, agent, prefix)) for prefix in prefixes]


def agent_errs_once_per_member(member_count: int, *, extra_error_count: int = 0) -> Lines:
    """If the infinite class is truncated to μ and ν_1 … ν_N, for N = `member_count`, the speed
    agent has regret 1 in μ in the first N cycles, and 0 in the next two.

    Near miss: the regret is 1 in `extra_error_count` more cycles.
    """
    cycles = _simulate_agent(
        _make_speed_mixture(member_count, includes_tail=False), member_count + 2
    )
    for k, (_, regret) in enumerate(cycles, 1):
        expected = 1 if k <= member_count + extra_error_count else 0
        yield eq(regret, expected, f"δ_μ({k})")


def agent_errs_in_every_cycle(k: int, n: int, *, mu_degree: int = MU_DEGREE) -> Lines:
    """In the erratum's infinite class, μ rewards only action 0, and ν_n rewards only action 1 in
    cycle n. For every k and n: the weights sum to 1, the policy that always takes action 0 meets
    the hypotheses of Theorem 6.7 with c = c′ = (n+1)^4, and the speed agent takes action 1 in cycle
    k if μ and ν_k are both possible.

    Near miss: `mu_degree` replaces 4 as the degree of μ's slowdown.
    """
    yield given(k >= 1, n >= 1)
    tail_weight = _compute_weight(n) + _compute_tail_weight(n)
    yield eq(_compute_tail_weight(n - 1), tail_weight, "the weights telescope")
    yield eq(HALF + _compute_tail_weight(0), 1, "the weights sum to 1")
    bandit = _make_cycle_bandit(n, k)
    regret = _VALUE.regret(bandit, agents.Always(0))
    yield eq(_VALUE.regret(_MU, agents.Always(0)), 0, "δ_μ(k) = 0")
    yield eq(regret, select(k == n, ONE, ZERO), "δ_ν_n(k) is 1 if k = n, and otherwise 0")
    # δ is 0 or 1, so it equals its square root and its fourth root.
    for degree in (_NU_DEGREE, mu_degree):
        yield le((k + 1) ** degree * regret, (n + 1) ** mu_degree, "g(k)·δ_ν_n(k) ≤ c")
    yield when(k != n, eq(_VALUE.optimal(bandit), 0, "no other ν_n has a reward in cycle k"))
    weights = HALF / (k + 1) ** mu_degree, _compute_weight(k) / (k + 1) ** _NU_DEGREE
    mixture = agents.BayesMixture([_MU, _make_cycle_bandit(k, k)], weights)
    values = _VALUE.weighted_actions(mixture)
    yield lt(values[0], values[1], "S·V_S(0) < S·V_S(1)")


def speed_agent_regret_decreases(cycle_count: int) -> Lines:
    """In the infinite class, the speed agent's regret in μ is below 1 in one of the first
    `cycle_count` cycles.
    """
    S = _make_speed_mixture(cycle_count, includes_tail=True)
    cycles = _simulate_agent(S, cycle_count)
    yield working("horizon", "m_k = k: the agent looks one cycle ahead.")
    yield working(
        "μ",
        f"Action 0 has reward 1, and action 1 has reward 0. w = 1/2, g(t) = (t+1)^{MU_DEGREE}.",
    )
    yield working(
        "ν_n, for n ≥ 1",
        "Action 1 in cycle n has reward 1, and every other reward is 0. "
        f"w = 1/(2n(n+1)), g(t) = (t+1)^{_NU_DEGREE}.",
    )
    yield working(
        "the hypotheses",
        "π always takes action 0. On any history, δ_μ(k) = 0, and δ_ν_n(k) is 1 for k = n and "
        f"otherwise 0. So each tends to 0, and ν_n has c = c′ = (n+1)^{MU_DEGREE}, for every g.",
    )
    yield working(
        "closed form",
        "After only action 1 and reward 0, both μ and ν_k are possible. Only μ rewards action 0: "
        "S·V_S(0) = 1/(2(k+1)^4). Only ν_k rewards action 1: S·V_S(1) = 1/(2k(k+1)^3).",
    )
    for k, (history, regret) in enumerate(cycles, 1):
        values = _VALUE.weighted_actions(S, history)
        row = f"S·V_S(0) = {values[0]}, S·V_S(1) = {values[1]}, δ_μ = {regret}"
        yield working(f"in μ, cycle {k}", row)
    yield working(
        "computed",
        f"The rows above, exactly, for the whole infinite class: up to cycle {cycle_count}, all "
        "later members have reward 0, and so equal one member of weight "
        f"{_compute_tail_weight(cycle_count)}.",
    )
    yield working(
        "z3, for every k and n",
        "The weights telescope to 1, π's regrets and the constants are as stated, no ν_n except "
        "ν_k has a reward in cycle k, and S·V_S(0) < S·V_S(1).",
    )
    yield working(
        "argued",
        "Action 1 has reward 0 in μ, so μ and each later ν_n remain possible. By induction on k, "
        "the agent always takes action 1, with probability 1. So δ_μ(k) is always 1.",
    )
    min_regret = min(regret for _, regret in cycles)
    yield lt(min_regret, 1, f"the agent's regret in μ is below 1 within {cycle_count} cycles")
