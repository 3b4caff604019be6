"""Argument types, hashing, caches, partial sums and incremental evaluation in the agent model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model import InputError, agents
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Agent,
    Ahead,
    Always,
    Bandit,
    BayesMixture,
    Dogma,
    IterativeValue,
    MachineEnvironment,
    Responding,
    TableEnvironment,
    TablePolicy,
    TotalValue,
    coin,
    dogmatic,
    echo,
    interact,
    lifetime,
    next_percepts,
    pair,
)
from speedcheck.model.agents.caches import PrefixStateCache
from speedcheck.model.agents.rollouts import Rollout
from speedcheck.model.partial_sums import observe_partial_sums
from speedcheck.model.pomdp import POMDP

TIGER = load_pomdp(Path(__file__).parents[3] / "examples/tiger.POMDP")
S_KT = MachineEnvironment("kt", 14)
VALUE = TotalValue(Ahead(2))


@pytest.mark.parametrize("belief", [S_KT, dogmatic(S_KT, Always(1), "1/2")])
def test_zero_partial_sum_is_an_error_that_names_phases(belief):
    with pytest.raises(InputError, match="14 phases"):
        interact(echo, Agent(belief, VALUE, min), 9, seed=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: VALUE.optimal(S_KT, ((1, WIN),) * 9),
        lambda: next_percepts(S_KT, ((1, WIN),) * 8, 1),
        lambda: IterativeValue(Ahead(2)).optimal_actions(S_KT, ((1, WIN),) * 7),
    ],
)
def test_zero_partial_sum_is_not_impossibility_or_termination(call):
    with pytest.raises(InputError, match="14 phases"):
        call()


def test_lost_policy_does_not_apply_to_a_zero_partial_sum():
    agent = Agent(S_KT, VALUE, min, lost=Always(0))
    assert agent(((1, ("not in the alphabet", 0)),)) == 0
    with pytest.raises(InputError, match="14 phases"):
        agent(((1, WIN),) * 9)


def test_agent_acts_while_partial_sums_separate_actions():
    assert interact(echo, Agent(S_KT, VALUE, min), 8, seed=0).actions == [1] * 8


@pytest.mark.parametrize("history", [(), ((1, WIN),)])
@pytest.mark.parametrize(
    "function", [S_KT.mass, Dogma(S_KT, Always(1)).mass, Agent(S_KT, VALUE, min)]
)
def test_cache_hit_notifies_partial_sum_as_first_call_does(function, history):
    first_phases = set()
    second_phases = set()
    for phases in first_phases, second_phases:
        with observe_partial_sums(phases.add):
            function(history)
    assert second_phases == first_phases
    assert first_phases == {14} or not history


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: Agent(coin, 2, min), r"Agent\(environment, TotalValue\(Ahead\(2\)\), min\)"),
        (lambda: Agent(coin, VALUE, "min"), "`ties` must be a function"),
        (lambda: Agent([coin, echo], VALUE, min), "`belief` must be an environment"),
        (lambda: Agent(coin, VALUE, min, lost=0), "`lost` must be a function"),
        (lambda: Agent(coin, VALUE, min, aim="best"), "BEST or WORST"),
        (lambda: TotalValue(lifetime(2)), r"Ahead\(2\)"),
        (lambda: VALUE.of(coin, 0), r"Always\(0\)"),
        (lambda: VALUE.of(Always(0), coin), "must be an environment"),
        (lambda: agents.expectimax(coin, 2, ()), "`history` must be a tuple"),
        (lambda: coin.mass("01"), "`history` must be a tuple"),
        (lambda: coin.mass((0, WIN)), "`history` must be a tuple"),
        (lambda: TIGER.mass((("listen", "hear-left"),)), "`history` must be a tuple"),
        (lambda: TIGER.history("listen", "hear-left"), "must be pairs"),
        (lambda: interact(Bandit, Always(0), 1, seed=0), "got the class Bandit"),
        (lambda: interact(coin, Always(0), 1, seed=0.5), "seed=0"),
        (lambda: Bandit(0.5), "must be a sequence"),
        (lambda: Bandit([0, 1], 2), "`actions` must be a sequence"),
        (lambda: BayesMixture(coin, echo), "must be a sequence"),
        (lambda: agents.SpeedMixture([coin], slowdowns=[2]), "Polynomial"),
        (lambda: TableEnvironment([1]), "must be a mapping"),
        (lambda: TablePolicy({(1, 0): 1}), "string keys"),
        (lambda: Responding((0, 1), lambda history: WIN), "lambda history, action"),
        (lambda: MachineEnvironment("kt", 4, "BitTape"), "MixedBitTape"),
        (lambda: agents.intelligence(coin, Always(0), 3), r"lifetime\(3\)"),
        (lambda: agents.emulating(coin, Always(0), 0.5), r"lifetime\(3\)"),
        (lambda: agents.gated(coin, 1), r"such as \[1\]"),
        (lambda: agents.all_policies(coin), "must be an integer"),
        (lambda: agents.dominates(Always(0), Always(1), coin, lifetime(1)), "a collection"),
    ],
)
def test_wrong_argument_type_error_shows_correct_form(call, expected):
    with pytest.raises(InputError, match=expected):
        call()


def test_history_may_be_a_mutable_list_of_plain_pairs():
    history = [(0, (1, 1))]
    assert coin.mass(history) * 2 == 1
    history.append([0, [0, 0]])
    assert coin.mass(history) * 4 == 1


@pytest.mark.parametrize(
    "instance",
    [TableEnvironment({"0:1": "1/2"}), TablePolicy({"1": 1}), agents.Buddy([WIN], [1]), pair],
)
def test_repr_evaluates_to_equal_instance_with_equal_hash(instance):
    namespace = {name: getattr(agents, name) for name in agents.__all__}
    assert {instance} == {eval(repr(instance), namespace)}


def test_numpy_generator_seeds_interact_and_is_advanced():
    generator = np.random.default_rng(0)
    first_episode, second_episode = (
        interact(coin, Always(0), 40, seed=generator) for _ in range(2)
    )
    assert (
        second_episode
        != first_episode
        == interact(coin, Always(0), 40, seed=np.random.default_rng(0))
    )


def test_prefix_cache_resumes_and_recomputes_evicted_states():
    indices = []

    def add_action(total, history, index):
        indices.append(index)
        return total + history[index][0]

    cache = PrefixStateCache(0, add_action)
    history = tuple((action, WIN) for action in range(1000))
    for length in range(1001):
        cache.get_state(history[:length])
    assert indices == list(range(1000))
    for length in 900, 3, 1000:
        assert cache.get_state((*history[:length], (7, LOSS))) == sum(range(length)) + 7


def test_threads_compute_same_masses_as_one_thread():
    policy = Always("listen")
    histories = [interact(TIGER, policy, 30 + seed, seed=seed).history for seed in range(40)]
    expected = [Dogma(replace(TIGER), policy).mass(history) for history in histories]
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(Dogma(TIGER, policy).mass, histories * 5)) == expected * 5


@pytest.mark.parametrize(
    "environment",
    [
        TIGER,
        replace(TIGER, max_cycles=3),
        dogmatic(TIGER, lambda history: "listen", "1/10"),
        BayesMixture([pair, agents.gate, Bandit(["1/3", 1])], ["1/2", "1/4", "1/8"]),
        Responding((0, 1), lambda history, action: {WIN: f"1/{len(history) + 2 + action}"}),
    ],
)
def test_rollout_agrees_with_next_percepts(environment):
    rng = Random(0)
    for _ in range(10):
        rollout = Rollout(environment)
        for _ in range(6):
            action = rng.choice(environment.actions)
            expected = next_percepts(environment, rollout.history, action)
            assert list(rollout.predict_percepts(action).items()) == list(expected.items())
            rollout.complete_cycle(action, rng.choice(list(expected)))


def test_interact_does_not_evaluate_pomdp_on_whole_histories(monkeypatch):
    monkeypatch.delattr(POMDP, "filter_history")
    assert len(interact(TIGER, Always("open-left"), 50, seed=0).history) == 50
