"""The priors of a mixed-input machine as environments. Over them, `Agent` is a finite AIXI."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from speedcheck.model.agents.arguments import (
    reject_argument,
    validate_actions,
    validate_alphabet,
    validate_history,
)
from speedcheck.model.agents.caches import BoundedCache
from speedcheck.model.agents.environments import BINARY_ACTIONS, LOSS, WIN
from speedcheck.model.agents.protocols import Action, History, Percept
from speedcheck.model.agents.representation import format_constructor_call
from speedcheck.model.exact import ZERO, Q, ceil_log2
from speedcheck.model.fast import Fast
from speedcheck.model.machines.bittape import MixedBitTape
from speedcheck.model.machines.mixed import MixedMachine, WithActions
from speedcheck.model.priors import Prior, prior_named
from speedcheck.model.validation import validate_integer

_MAX_CACHED_PRIORS = 4096


@dataclass(frozen=True)
class MachineEnvironment:
    """The partial sum of a mixed-input machine's prior, as an environment.

    An action or a percept is encoded as its index, in fixed-width binary. A code that is the index
    of no percept counts as termination. A mass is only a lower bound on the prior, so
    `Value.optimal_actions` raises an error instead of letting a mass of 0 cause a tie.

    >>> print(MachineEnvironment("solomonoff", 12).mass(((0, WIN),)))
    5/128

    Args:
        prior: "solomonoff", "fast" or "kt".
        phases: The number of phases of FAST, or None for the limit on a finite machine.
        machine: The mixed-input machine. The default is `MixedBitTape()`.
        actions: The available actions.
        alphabet: The percepts, as (observation, reward) pairs.
    """

    prior: str
    phases: int | None
    machine: MixedMachine = field(default_factory=MixedBitTape)
    actions: tuple[Action, ...] = BINARY_ACTIONS
    alphabet: tuple[Percept, ...] = (LOSS, WIN)

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", prior_named(self.prior).name)
        if self.phases is not None:
            object.__setattr__(self, "phases", validate_integer("`phases`", self.phases))
        if isinstance(self.machine, type) or not (
            hasattr(self.machine, "start") and hasattr(self.machine, "step")
        ):
            reject_argument(
                "machine", self.machine, "a machine with `start` and `step`, such as MixedBitTape()"
            )
        object.__setattr__(self, "actions", validate_actions(self.actions))
        object.__setattr__(self, "alphabet", validate_alphabet(self.alphabet))

    __repr__ = format_constructor_call

    def percepts(self, history: History, action: Action) -> Sequence[Percept]:
        """Return `alphabet`, whatever the history."""
        return self.alphabet

    def mass(self, history: History) -> Q:
        """Return the partial sum for the percepts of `history`, given its actions.

        It is 0 if an action is not in `actions`, or a percept is not in `alphabet`.
        """
        history = validate_history(history)
        for action, percept in history:
            if action not in self.actions or percept not in self.alphabet:
                return ZERO
        action_bits = _encode_symbols([action for action, _ in history], self.actions)
        percept_bits = _encode_symbols([percept for _, percept in history], self.alphabet)
        return self._get_or_create_prior(action_bits)(percept_bits)

    def _get_or_create_prior(self, action_bits: str) -> Prior:
        """Return the cached prior of `machine` for `action_bits`, running FAST on a cache miss."""
        prior = self._prior_cache.get(action_bits)
        if prior is None:
            machine = WithActions(
                self.machine,
                action_bits,
                _compute_code_width(self.actions),
                _compute_code_width(self.alphabet),
            )
            prior = prior_named(self.prior)(Fast(machine, self.phases))
            self._prior_cache.store_entry(action_bits, prior)
        return prior

    @cached_property
    def _prior_cache(self) -> BoundedCache[str, Prior]:
        """The prior for each string of action bits."""
        return BoundedCache(_MAX_CACHED_PRIORS)


def _compute_code_width(alphabet: Sequence[Any]) -> int:
    """Return the number of bits, at least 1, that encode an index of `alphabet`."""
    return max(ceil_log2(len(alphabet)), 1)


def _encode_symbols(symbols: Sequence[Any], alphabet: Sequence[Any]) -> str:
    """Return the concatenated fixed-width indices of `symbols` in `alphabet`."""
    width = _compute_code_width(alphabet)
    return "".join(f"{alphabet.index(symbol):0{width}b}" for symbol in symbols)
