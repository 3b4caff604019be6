"""Mixed-input machines, and searches of them, for the claims of section 2.5."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, override

from speedcheck import model
from speedcheck.claims.speed_priors.support import environment_laws
from speedcheck.model import Q, agents
from speedcheck.model.machines import bittape, decoder
from speedcheck.model.machines.machine import lift_event


@dataclass(frozen=True)
class FixedProgram(model.MixedBitTape):
    """The machine that runs the BitTape `text`, which has no `>` and no loop, and then halts."""

    text: str

    @override
    def start(self) -> bittape.State:
        """Return the state in which `text`, and a `<` that halts the machine, have already been
        read.
        """
        return bittape.State(code=self.text + "<")


@dataclass(frozen=True)
class Simulator:
    """A machine that generates `nu`: in each cycle it reads the action, and decodes a percept.

    It reads at most `max_read` bits of its program.
    """

    nu: agents.Environment
    max_read: int

    def start(self) -> tuple[str, decoder.State]:
        """Return the initial state: no actions, and the decoder's initial state."""
        return "", self._make_decoder("").start()

    def step(self, state: tuple[str, decoder.State]) -> model.Step | model.Read | model.ReadAction:
        """Return the next event from `state`: a read of the cycle's action if it has not been read,
        and otherwise the decoder's next event.
        """
        actions, decoder_state = state
        if len(actions) == len(decoder_state.x):
            return model.ReadAction(
                self._apply_action(actions + "0", decoder_state),
                self._apply_action(actions + "1", decoder_state),
            )
        event = self._make_decoder(actions).step(decoder_state)
        return lift_event(event, lambda step: (actions, step.state))

    def _make_decoder(self, actions: str) -> model.Decoder:
        """Return the decoder of the percepts that `actions` determine."""

        def get_mass(percepts: str) -> Q:
            """Return the mass of `percepts` given `actions`, or 0 if an action is missing."""
            if len(percepts) > len(actions):
                return Q(0)
            return self.nu.mass(environment_laws.make_history(percepts, actions))

        return model.Decoder(get_mass, self.max_read)

    def _apply_action(self, actions: str, state: decoder.State) -> model.Step:
        """Return the step that splits the output interval of `state` by the last of `actions`."""
        machine = self._make_decoder(actions)
        low, middle = machine.interval(state.x + "0")
        _, high = machine.interval(state.x + "1")
        return model.Step((actions, state._replace(cuts=(low, middle, high))))


class _PrunedState(NamedTuple):
    """A state of a `_PrunedMachine`."""

    inner_state: Any
    output_length: int
    checkpoint: Any  #: An earlier inner state, with no read or print since.
    silent_steps: int  #: The number of steps since the last read or print.


@dataclass(frozen=True)
class _PrunedMachine:
    """`machine`, stopped after `max_output_length` bits or in a cycle with no read or print.

    It has the same computations of up to `max_output_length` bits, with the same times.
    """

    machine: model.Machine
    max_output_length: int

    def start(self) -> _PrunedState:
        """Return the initial state of `machine`, with no output and no checkpoint."""
        return _PrunedState(self.machine.start(), 0, None, 0)

    def step(self, state: _PrunedState) -> model.Step | model.Read:
        """Return the next event of `machine` from `state`, or a step to `Stop.STUCK` at
        `max_output_length` bits or in a cycle with no read or print, which Brent's algorithm
        detects.
        """
        inner_state, output_length, checkpoint, silent_steps = state
        if output_length == self.max_output_length or inner_state == checkpoint:
            return model.Step(model.Stop.STUCK)
        event = self.machine.step(inner_state)
        if isinstance(event, model.Read) or event.prints or isinstance(event.state, model.Stop):
            return lift_event(
                event,
                lambda step: _PrunedState(step.state, output_length + len(step.prints), None, 0),
            )
        if silent_steps.bit_count() <= 1:  # 0 or a power of 2
            checkpoint = inner_state
        return model.Step(_PrunedState(event.state, output_length, checkpoint, silent_steps + 1))


def make_machine_conditionals(
    machine: model.MixedMachine, phase_count: int | None, *, clairvoyant: bool
) -> dict[type[model.Prior], environment_laws.Conditional]:
    """Return each prior of `machine` as a function of percepts and actions. They share searches.

    Args:
        machine: The mixed-input machine.
        phase_count: The number of phases of FAST, or None for the limit on a finite machine.
        clairvoyant: Whether `machine` may read an action before its cycle.
    """

    @cache
    def run_search(actions: str) -> model.Fast:
        """Return the search of `machine` with its actions fixed to `actions`."""
        monotone_machine = model.WithActions(machine, actions, clairvoyant=clairvoyant)
        if phase_count is None:
            return model.Fast(monotone_machine, None)
        return model.Fast(_PrunedMachine(monotone_machine, len(actions)), phase_count)

    def make_conditional(prior_type: type[model.Prior]) -> environment_laws.Conditional:
        make_prior = cache(lambda actions: prior_type(run_search(actions)))
        return lambda percepts, actions: make_prior(actions)(percepts)

    return {prior_type: make_conditional(prior_type) for prior_type in model.PRIORS.values()}
