"""Examples and errors of environments, mixtures, bad priors, agents and `interact`."""

from collections import Counter
from unittest.mock import Mock

import pytest

from speedcheck.model import InputError, Q, Step, Stop
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Agent,
    Ahead,
    Always,
    Bandit,
    BayesMixture,
    Buddy,
    Dogma,
    Episode,
    Finite,
    Geometric,
    MachineEnvironment,
    Masked,
    Payouts,
    Percept,
    Polynomial,
    Power,
    RecursiveValue,
    Responding,
    SpeedMixture,
    TableEnvironment,
    TablePolicy,
    TotalValue,
    all_policies,
    anti,
    buddies,
    coin,
    dogmatic,
    dominates,
    echo,
    emulating,
    first_action,
    gate,
    gated,
    heaven,
    hell,
    indifference,
    intelligence,
    intelligence_range,
    interact,
    lifetime,
    next_percepts,
    pair,
    possible_histories,
    rigged_against,
    speed_agent,
    stupefying,
)
from speedcheck.model.agents.interaction import _sample_percept
from speedcheck.model.machines.mixed import ReadAction


def compute_drifting_percepts(history, action):
    """Return a percept distribution whose rewards depend on `history` and `action`."""
    actions = [*(earlier_action for earlier_action, _ in history), action]
    reward = Q(1 + actions.count("right"), len(history) + 3)
    return {("dim", reward / 2): Q(1, 3), ("bright", reward): Q(2, 3)}


DRIFTING_ENVIRONMENT = Responding(("left", "right"), compute_drifting_percepts)


@pytest.mark.parametrize(
    ("nu", "rewards"),
    [
        (heaven, [1, 1, 1]),
        (hell, [0, 0, 0]),
        (echo, [1, 0, 0]),
        (anti, [0, 1, 1]),
        (gate, [1, 1, 1]),
        (pair.environments[0], [1, Q(1, 2), Q(1, 2)]),
        (pair.environments[1], [0, Q(1, 2), Q(1, 2)]),
        (Buddy((WIN,), (1,)), [1, 0, 0]),
        (Buddy((LOSS,), (0,)), [0, 1, 1]),
    ],
)
def test_example_environments_give_known_rewards_for_actions_1_0_0(nu, rewards):
    episode = interact(nu, TablePolicy({"": 1}), 3, seed=0)
    assert (episode.actions, episode.rewards, episode.ended) == ([1, 0, 0], rewards, False)
    assert episode.observations == [reward == 1 for reward in rewards]


def test_unknown_percept_has_zero_mass_and_no_successors():
    history = ((0, Percept("?", Q(1, 7))),)
    for nu in coin, TableEnvironment({"0:0": 1}), MachineEnvironment("kt", 6), pair:
        assert nu.mass(history) == 0
    assert not coin.percepts(history, 0)
    assert not BayesMixture([TableEnvironment({})]).percepts(history, 0)


def test_mixtures_default_to_uniform_weights_and_quadratic_slowdown():
    assert BayesMixture([echo, anti, coin]).weights == (Q(1, 3),) * 3
    assert SpeedMixture([heaven]).mass(((0, WIN),) * 2) == Q(1, 9)
    assert pair.weights_at(1) == (Q(1, 32), Q(1, 8))


def test_speed_agent_skips_the_arm_that_bayes_agent_explores():
    bayes_mixture = SpeedMixture(pair.environments, slowdowns=[Polynomial(0)] * 2)
    mu = pair.environments[0]
    assert interact(mu, speed_agent(bayes_mixture, 4, min), 4, seed=0).actions == [1, 1, 1, 1]
    assert interact(mu, speed_agent(pair, 4, max), 4, seed=0).actions == [0, 0, 0, 0]


def test_speed_agent_counts_past_rewards_only_with_fixed_lifetime():
    nu = TableEnvironment({"0:1": 1, "0:1 0:0": 1, "0:1 1:1": "1/3"})
    assert speed_agent(nu, 2, max)(((0, WIN),)) == 0
    assert speed_agent(nu, Ahead(1), min)(((0, WIN),)) == 1


def test_agent_breaks_ties_with_its_ties_function():
    value = TotalValue(Ahead(1))
    assert [Agent(coin, value, ties)(()) for ties in (first_action, min, max)] == [0, 0, 1]


def test_agent_follows_the_lost_policy_only_on_impossible_histories():
    agent = Agent(echo, TotalValue(Ahead(1)), min, lost=Always(0))
    assert (agent(((0, WIN),)), agent(((0, LOSS),))) == (0, 1)


@pytest.mark.parametrize(
    "xi", [DRIFTING_ENVIRONMENT, MachineEnvironment("kt", 12, actions=("left", "right"))]
)
def test_bad_priors_have_their_effect_on_responding_and_machine_environments(xi):
    discount = lifetime(2)
    policy = Always("left")
    value = RecursiveValue(discount)
    assert value.optimal_actions(xi) == ("right",)
    min_score, max_score = intelligence_range(indifference(xi, 2), discount)
    assert 0 < min_score == max_score
    dogmatic_prior = emulating(xi, policy, discount)
    histories = possible_histories(xi, 1, policy)
    assert {value.optimal_actions(dogmatic_prior, history) for history in histories} == {("left",)}
    stupefied_agent = Agent(stupefying(xi, discount), value, max)
    assert intelligence(xi, stupefied_agent, discount) == intelligence_range(xi, discount)[0]
    assert intelligence(rigged_against(xi, policy, "1/10"), policy, discount) <= Q(1, 10)


def test_mask_shifts_only_the_first_actions():
    masked = Masked(Bandit([0, 1, 0], "abc"), (1,))
    assert interact(masked, Always("a"), 2, seed=0).rewards == [1, 0]


def test_dogma_calls_policy_only_on_possible_histories():
    dogma = Dogma(echo, Agent(echo, TotalValue(Ahead(1)), min))
    assert dogma.mass(((1, LOSS), (1, LOSS))) == 0
    assert not dogma.percepts(((1, LOSS),), 1)
    assert dogma.mass(((1, WIN), (0, LOSS), (1, LOSS))) == 1
    assert dogma.mass(((1, WIN), (0, LOSS), (1, WIN))) == 0


def test_emulating_uses_half_the_min_value_as_epsilon():
    xi = Bandit(["1/4", "3/4"])
    policy = TablePolicy({"": 1})
    assert emulating(xi, policy, lifetime(2)) == dogmatic(xi, policy, "1/8")
    assert emulating(xi, policy, Finite([1, 1, 0])) == dogmatic(xi, policy, "1/8")
    assert emulating(xi, policy, lifetime(2), cycles=1) == dogmatic(xi, policy, "1/4")
    assert emulating(xi, policy, Geometric("1/2"), cycles=2) == dogmatic(xi, policy, "1/16")


@pytest.mark.parametrize("discount", [Geometric("1/2"), Power(1)])
def test_stupefying_supports_infinite_lifetime(discount):
    xi = Bandit(["1/4", "3/4"])
    agent = Agent(stupefying(xi, discount, 2), RecursiveValue(discount, Ahead(3)), max)
    assert interact(xi, agent, 2, seed=0).actions == [0, 0]


def test_intelligence_matches_known_values():
    assert intelligence_range(gated(coin, [1]), lifetime(2)) == (Q(1, 2000), Q(1999, 2000))
    assert intelligence(heaven, Always(0), lifetime(0)) == 0


def test_dominance_needs_no_loss_and_one_strict_gain():
    classes = [echo, coin], [echo, anti], [coin], [anti], []
    results = [dominates(Always(1), Always(0), members, lifetime(1)) for members in classes]
    assert results == [True, False, False, False, False]


def test_there_is_one_buddy_per_script_and_action():
    assert [len(list(buddies(m))) for m in (1, 2, 3)] == [2, 6, 14]


def test_all_policies_lists_every_table_and_defaults_to_the_first_action():
    assert len(list(all_policies(3))) == 128
    assert [policy(((0, WIN),)) for policy in all_policies(1, "ab")] == ["a", "a"]


def test_machine_environment_matches_known_masses():
    environment = MachineEnvironment("solomonoff", 12)
    assert (environment.mass(((0, WIN),)), environment.mass(((1, WIN),))) == (Q(5, 128), Q(3, 64))
    assert MachineEnvironment("fast", 12).mass(()) == 1 - Q(1, 2**12)


class ActionEchoMachine:
    """A mixed-input machine that prints the first four action bits."""

    def start(self):
        """Return the number of bits printed at time 0."""
        return 0

    def step(self, state):
        """Read and print one action bit, or halt if the print count `state` is 4."""
        if state == 4:
            return Step(Stop.HALTED)
        return ReadAction(Step(state + 1, "0"), Step(state + 1, "1"))


def test_machine_environment_encodes_symbols_in_fixed_width():
    alphabet = (("x", 0), ("y", "1/2"), ("z", 1))
    nu = MachineEnvironment("solomonoff", None, ActionEchoMachine(), "abcd", alphabet)
    episode = interact(nu, TablePolicy({"": "b", "y": "c"}, "a"), 3, seed=0)
    assert (episode.observations, episode.ended) == (["y", "z"], True)
    assert next_percepts(nu, (), "d") == {}


def test_sampled_frequencies_are_close_to_the_probabilities():
    nu = TableEnvironment({"0:0": "1/6", "0:1": "1/2"})
    reward_counts = Counter(
        tuple(interact(nu, Always(0), 1, seed=seed).rewards) for seed in range(1200)
    )
    for rewards, expected_count in {(0,): 200, (1,): 600, (): 400}.items():
        assert abs(reward_counts[rewards] - expected_count) < 60


def test_episode_is_determined_by_the_seed():
    episodes = [interact(coin, Always(0), 30, seed=seed) for seed in (1, 1, 2)]
    assert episodes[0] == episodes[1] != episodes[2]


def test_average_rewards_are_the_running_means():
    assert Episode(((0, WIN), (0, LOSS)), ended=True).average_rewards == [1, Q(1, 2)]


def test_episode_prints_as_table():
    episode = Episode((("go straight", WIN), ("stay", LOSS)), ended=True)
    assert str(episode).splitlines() == [
        "cycle  action       observation  reward",
        "1      go straight  1            1",
        "2      stay         0            0",
        "the environment terminated",
    ]


@pytest.mark.parametrize(
    ("message", "call"),
    [
        (
            "not a semimeasure.*action 1 sum to 3/2",
            lambda: TableEnvironment({"1:0": 1, "1:1": "1/2"}),
        ),
        ("not a semimeasure: '0:1' has mass 0", lambda: TableEnvironment({"0:0": 1, "0:1 0:0": 1})),
        ("'0:2' is not a history", lambda: TableEnvironment({"0:2": 1})),
        ("is not a history", lambda: TableEnvironment({(): 1})),
        ("mass of '' must be between", lambda: TableEnvironment({"": 2})),
        ("a reward must be between", lambda: TableEnvironment({}, alphabet=[(0, 2)])),
        ("percepts must be", lambda: TableEnvironment({}, alphabet=[WIN, (1, "1")])),
        ("actions must be", lambda: Bandit([])),
        ("actions must be", lambda: Responding((0, 0), compute_drifting_percepts)),
        ("actions must be", lambda: MachineEnvironment("kt", 4, actions=())),
        ("unknown prior", lambda: MachineEnvironment("slow", 4)),
        ("`phases` must be", lambda: MachineEnvironment("kt", -1)),
        ("`arms` must be between", lambda: Payouts([2])),
        (
            "a probability must be between",
            lambda: Responding([0], lambda history, action: {WIN: 2}).mass(((0, WIN),)),
        ),
        ("each of the 2 arms, got 3", lambda: Bandit([0, 1], "abc")),
        ("2 is not one of the actions", lambda: gated(coin, [2])),
        ("2 is not one of the actions", lambda: Dogma(coin, Always(2)).mass(((0, LOSS),))),
        ("at least one environment", lambda: BayesMixture([])),
        ("`weights` must be between", lambda: BayesMixture([coin, echo], [-1, 1])),
        ("sum of the weights", lambda: BayesMixture([coin, echo], [1, "1/2"])),
        ("`weights` must have one item", lambda: BayesMixture([coin, echo], [1])),
        ("same actions", lambda: BayesMixture([coin, DRIFTING_ENVIRONMENT])),
        ("`slowdowns` must have one item", lambda: SpeedMixture([coin], slowdowns=[])),
        (r"g\(0\) is 0", lambda: SpeedMixture([coin], [1], [lambda t: t * t]).mass(())),
        (r"g\(1\) is 2", lambda: SpeedMixture([coin], [1], [lambda t: 3 - t]).mass(((0, WIN),))),
        ("`degree` must be", lambda: Polynomial(-1)),
        ("has mass 0", lambda: BayesMixture([hell]).posterior(((0, WIN),))),
        ("has mass 0", lambda: Agent(hell, TotalValue(2), min)(((0, WIN),))),
        ("`ties` must return.*got 0", lambda: Agent(echo, TotalValue(1), lambda actions: 0)(())),
        ("`epsilon` must be positive", lambda: dogmatic(coin, Always(0), 0)),
        ("`epsilon` must be between", lambda: dogmatic(coin, Always(0), 2)),
        ("requires a positive value", lambda: emulating(echo, Always(0), lifetime(2))),
        ("at most 64,", lambda: indifference(Bandit([1]), 65)),
        ("For a planner", lambda: dogmatic(coin, lambda environment, history, horizon: 0, "1/2")),
        ("at most 200,000", lambda: interact(coin, Always(0), 200_001, seed=0)),
        ("no finite lifetime", lambda: emulating(coin, Always(0), Geometric("1/2"))),
        ("masks must be at most", lambda: indifference(coin, 17)),
        ("actions must be at least 2", lambda: rigged_against(Bandit([1]), Always(0), "1/2")),
        ("`cycles` must be", lambda: interact(coin, Always(0), -1, seed=0)),
    ],
)
def test_invalid_input_error_names_cause(message, call):
    with pytest.raises(InputError, match=message):
        call()


def test_zero_mass_environment_has_no_possible_history():
    assert list(possible_histories(TableEnvironment({"": 0}), 2)) == []


def test_dogma_accepts_policy_without_signature():
    assert dogmatic(coin, bool, "1/2").mass(((0, WIN),)) == Q(3, 8)


def test_machine_environment_encodes_a_single_action_in_one_bit():
    nu = MachineEnvironment("solomonoff", None, ActionEchoMachine(), actions=["only"])
    assert next_percepts(nu, (), "only") == {LOSS: 1}


@pytest.mark.parametrize("denominator", [7, 3**70])
def test_sampled_percept_changes_exactly_at_the_cumulative_probabilities(denominator):
    probabilities = {LOSS: Q(2, 5), WIN: Q(2, denominator)}
    # Over the common denominator, the two percepts have 2 * denominator and 10 integers.
    boundary = 2 * denominator
    expected = {boundary - 1: LOSS, boundary: WIN, boundary + 9: WIN, boundary + 10: None}
    for integer, percept in expected.items():
        rng = Mock(randrange=Mock(return_value=integer))
        assert _sample_percept(probabilities, rng) == percept
        rng.randrange.assert_called_once_with(5 * denominator)


def test_mixture_rejects_a_subclass_with_too_few_weights():
    class TruncatedMixture(BayesMixture):
        def weights_at(self, length):
            return self.weights[:1]

    with pytest.raises(ValueError, match="longer"):
        TruncatedMixture([coin, echo]).mass(())
