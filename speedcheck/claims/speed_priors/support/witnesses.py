"""Classes that satisfy the hypotheses of Theorems 6.4 and 6.7, which the thesis leaves open."""

from collections.abc import Mapping
from functools import partial
from math import comb

from speedcheck.checking import Lines, eq, le
from speedcheck.model import Q, agents, exact

_WAIT = "wait"
_OBSERVATION_ACCURACY = Q(3, 4)


def _get_percept_distribution(
    bit: int, history: agents.History, action: agents.Action
) -> Mapping[agents.Percept, Q]:
    """Return the percept distribution after `history` and `action`, if the hidden bit is `bit`."""
    has_only_waited = all(past_action == _WAIT for past_action, _ in history)
    is_first_guess = action != _WAIT and has_only_waited
    reward = exact.HALF
    if is_first_guess:
        reward = exact.ONE if action == bit else exact.ZERO
    return {
        agents.Percept(bit, reward): _OBSERVATION_ACCURACY,
        agents.Percept(1 - bit, reward): 1 - _OBSERVATION_ACCURACY,
    }


_HIDDEN_BIT_ENVIRONMENTS = [
    agents.Responding((_WAIT, 0, 1), partial(_get_percept_distribution, bit)) for bit in (0, 1)
]


def _guess_majority(m: int, history: agents.History) -> agents.Action:
    """Return the wait action before cycle `m`, and then the majority of the observations in
    `history`: the first of them on a tie, or 0 if there are none.
    """
    if len(history) < m - 1:
        return _WAIT
    observations = [percept.observation for _, percept in history]
    return max(observations, key=observations.count, default=0)


def _compute_majority_error(n: int) -> Q:
    """Return the probability that the majority of `n` observations is wrong; a tie counts half."""
    error_probability = exact.ZERO
    for wrong_count in range((n + 1) // 2, n + 1):
        probability = (
            comb(n, wrong_count)
            * (1 - _OBSERVATION_ACCURACY) ** wrong_count
            * _OBSERVATION_ACCURACY ** (n - wrong_count)
        )
        error_probability += probability / 2 if 2 * wrong_count == n else probability
    return error_probability


def majority_regret_decays(m: int, *, rate: Q = Q(3, 4)) -> Lines:
    """The following class satisfies the hypothesis of Theorem 6.4. Each cycle shows a hidden bit,
    correctly with probability 3/4, and has reward 1/2, except that the first guess of the bit has
    reward 1 or 0. The regret of guessing the majority in cycle `m`, averaged over the bit, is a
    binomial tail. For either bit, Δ² ≤ (3/4)^(m−1), which decays faster than any polynomial
    slowdown grows.

    The computed regret is compared with that formula for small m, and the limit follows from the
    formula.

    Near miss: `rate` replaces the base 3/4.
    """
    value = agents.IterativeValue(m)
    regrets = [value.regret(nu, partial(_guess_majority, m)) for nu in _HIDDEN_BIT_ENVIRONMENTS]
    yield eq(sum(regrets) / 2, _compute_majority_error(m - 1), "mean regret = binomial tail")
    yield le(max(regrets) ** 2, rate ** (m - 1), f"Δ² ≤ ({rate})^(m−1)")


def _choose_rewarded_action(history: agents.History) -> agents.Action:
    """Return the action that the first cycle of `history` shows to be rewarded, or 0 if `history`
    is empty.
    """
    if not history:
        return 0
    action, percept = history[0]
    return 1 if action == percept.observation else 0


def first_cycle_identifies_environment(
    k: int, horizon: int, *, first_informed_cycle: int = 2
) -> Lines:
    """The class of echo and anti, which reward only action 1 and only action 0, satisfies the
    hypothesis of Theorem 6.7. The first cycle identifies the rewarded action. So in each cycle
    `k` ≥ 2, one policy has no regret over the next `horizon` cycles on any history, and neither has
    the speed agent.

    Near miss: `first_informed_cycle` replaces the 2.
    """
    if k < first_informed_cycle:
        return
    environments = {"echo": agents.echo, "anti": agents.anti}
    mixture = agents.SpeedMixture(list(environments.values()), None, agents.pair.slowdowns)
    value = agents.IterativeValue(k + horizon - 1)
    policies: dict[str, agents.Policy] = {
        "the policy": _choose_rewarded_action,
        "the agent": agents.speed_agent(mixture, value.last, min),
    }
    for environment_name, nu in environments.items():
        for history in agents.possible_histories(nu, k - 1):
            if len(history) < k - 1:
                continue
            for policy_name, policy in policies.items():
                regret = value.average_regret(nu, policy, history)
                yield eq(regret, 0, f"δ({policy_name}) = 0 in {environment_name}")
