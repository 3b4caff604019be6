"""The laws of environments and machines, on correct code and on injected faults."""

import math
import os
import random
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from speedcheck import testing
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model import BitTape, Read, Step, Stop, TableMachine
from speedcheck.model.agents import Percept
from tests.testing.bandits import FloatBandit

SEEDS = range(int(os.environ.get("LAW_SEEDS", "1")))
TIGER_PATH = Path(__file__).parents[2] / "examples" / "tiger.POMDP"

check_environment = partial(testing.check_environment, isolate=False)
check_machine = partial(testing.check_machine, isolate=False)


def compute_echo_mass(percepts, actions):
    """Return the mass of `percepts`, each of which equals its action with probability 0.9."""
    return math.prod(
        0.9 if percept == action else 0.1
        for percept, action in zip(percepts, actions, strict=False)
    )


class ParityMachine:
    """A machine whose state is a list of bits, and so is unhashable."""

    def start(self):
        """Return the initial list of bits."""
        return [0]

    def step(self, state):
        """Return a read that appends the bit to `state`; a 1 prints 1, and a 0 the parity."""
        return Read(Step([*state, 0], str(sum(state) % 2)), Step([*state, 1], "1"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("environment", [FloatBandit, compute_echo_mass])
def test_correct_environment_passes(environment, seed):
    check_environment(environment, seed=seed).check()


@pytest.mark.parametrize("seed", SEEDS)
def test_machine_with_unhashable_states_passes(seed):
    check_machine(ParityMachine, seed=seed, exhaustive=7).check()


def test_tiger_pomdp_passes_the_environment_laws():
    check_environment(load_pomdp(TIGER_PATH)).check()


def test_builtin_machines_pass():
    check_machine(BitTape).check()
    check_machine(TableMachine({"0": [("1", 2)]}, halts=["1"])).check()


def make_bandit_class(**methods):
    """Return a subclass of `FloatBandit` in which `methods` are overridden."""
    return type("Faulty", (FloatBandit,), methods)


def make_scaled_bandit_class(get_factor):
    """Return a bandit class whose mass is multiplied by `get_factor(history)`."""
    return make_bandit_class(
        mass=lambda self, history: FloatBandit.mass(self, history) * get_factor(history)
    )


def compute_mass_from_later_action(self, history):
    """Return the mass of `history`, halved if the previous query continued it with "right".

    `history` is stored on the environment as the previous query.
    """
    later_cycles = getattr(self, "previous_history", ())[len(history) :]
    self.previous_history = history
    is_followed_by_right = later_cycles and later_cycles[0][0] == "right"
    return FloatBandit.mass(self, history) * (0.5 if is_followed_by_right else 1)


def list_incomplete_percepts(self, history, action):
    """Return the percepts of `FloatBandit`, without the first if `history` has two cycles."""
    percepts = FloatBandit.percepts(self, history, action)
    return percepts[1:] if len(history) == 2 else percepts


RARE_HISTORY = tuple(zip(["left", "right"] * 2, [("win", 1.0)] * 4, strict=True))
CALL_COUNTER = count()
FAULTY_ENVIRONMENTS = {
    "one history": (
        make_scaled_bandit_class(lambda history: 1.001 if history == RARE_HISTORY else 1),
        "semimeasure",
    ),
    "past 40": (
        make_scaled_bandit_class(lambda history: 1.01 if len(history) > 40 else 1),
        "semimeasure",
    ),
    "conditional": (
        make_bandit_class(mass=lambda self, history: FloatBandit.mass(self, history[-1:])),
        "semimeasure",
    ),
    "mass after mass 0": (
        make_scaled_bandit_class(lambda history: 0 if history == RARE_HISTORY[:1] else 1),
        "semimeasure",
    ),
    "nan": (
        make_scaled_bandit_class(lambda history: math.nan if history == RARE_HISTORY else 1),
        "range",
    ),
    "rewards": (make_bandit_class(percepts=lambda *_: [Percept(0, -1), Percept(1, 20)]), "range"),
    "duplicate": (make_bandit_class(percepts=lambda *_: [("win", 1.0)] * 2), "range"),
    "omitted percept": (make_bandit_class(percepts=list_incomplete_percepts), "listed"),
    "uses the previous query": (
        make_bandit_class(mass=compute_mass_from_later_action),
        "chronological",
    ),
    "uses the next action": (
        lambda percepts, actions: compute_echo_mass(percepts, actions[1:] + "0"),
        "chronological",
    ),
    "depends on the call count": (
        make_scaled_bandit_class(lambda history: 0.999 ** (next(CALL_COUNTER) // 3000)),
        "order",
    ),
}


@pytest.mark.parametrize("name", FAULTY_ENVIRONMENTS)
def test_environment_fault_is_refuted_with_a_runnable_reproduction(name, capsys):
    environment, law_name = FAULTY_ENVIRONMENTS[name]
    laws = {law.name: law for law in testing.laws(environment, "environment", isolate=False)}
    counterexample = laws[law_name].result().counterexample
    exec(counterexample.repeat, {"Faulty": environment, "subject": environment})
    assert capsys.readouterr().out.strip()


def test_environment_without_mass_does_not_pass():
    report = check_environment(make_scaled_bandit_class(lambda history: 0))
    assert report.mostly_skipped
    assert not report


def test_percept_omitted_only_below_the_underflow_threshold_is_undecided():
    class UnderflowingBandit(make_scaled_bandit_class(lambda history: 1e-151 ** len(history[:2]))):
        percepts = list_incomplete_percepts

    assert check_environment(UnderflowingBandit, max_length=5)["listed"].verdict == "undecided"


def make_machine_class(step, start=lambda self: ""):
    """Return a machine class with the methods `step` and `start`."""
    return type("Faulty", (), {"start": start, "step": step})


def make_reading_machine_class(get_output, **keywords):
    """Return a machine class that reads a bit and prints `get_output(bits_read, bit)`.

    `keywords` are passed to `make_machine_class`.
    """

    def read_bit(self, state):
        return Read(*(Step(state + bit, get_output(state + bit, bit)) for bit in "01"))

    return make_machine_class(read_bit, **keywords)


def step_with_mutated_state(self, state):
    """Append to `state` in place, and return a step that prints the parity of its length."""
    state.append(0)
    return Step(state, str(len(state) % 2))


def start_with_call_parity(self):
    """Count this call on the machine, and return the state "1" if the count is odd, or else ""."""
    self.start_count = getattr(self, "start_count", 0) + 1
    return "1" if self.start_count % 2 else ""


RNG = random.Random(0)
FAULTY_MACHINES = {
    "two bits": (
        make_reading_machine_class(
            lambda bits_read, bit: bit * (2 if bits_read == "01101001" else 1)
        ),
        "steps",
    ),
    "a number past 40": (
        make_reading_machine_class(lambda bits_read, bit: 1 if len(bits_read) > 40 else bit),
        "steps",
    ),
    "a tuple": (make_machine_class(lambda self, state: (state, "0")), "steps"),
    "stops as running": (make_machine_class(lambda self, state: Step(Stop.RUNNING)), "steps"),
    "raises": (make_reading_machine_class(lambda bits_read, bit: "0011"[len(bits_read)]), "steps"),
    "random": (make_machine_class(lambda self, state: Step(state, RNG.choice("01"))), "repeatable"),
    "counts runs": (
        make_reading_machine_class(
            lambda bits_read, bit: bits_read[0], start=start_with_call_parity
        ),
        "monotone",
    ),
    "mutates its state": (
        make_machine_class(step_with_mutated_state, lambda self: []),
        "branching",
    ),
}


@pytest.mark.parametrize("name", FAULTY_MACHINES)
def test_machine_fault_is_refuted(name):
    machine, law_name = FAULTY_MACHINES[name]
    assert law_name in check_machine(machine, exhaustive=8).failed
