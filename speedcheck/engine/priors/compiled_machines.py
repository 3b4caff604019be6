"""Recognition of the machines that behave as one for which there is a kernel."""

from typing import Any

from speedcheck.model.machines.bittape import BitTape, MixedBitTape
from speedcheck.model.machines.machine import Machine
from speedcheck.model.machines.mixed import WithActions


def is_bittape(machine: Machine) -> bool:
    """Return True if `machine` is BitTape, or a subclass or wrapper with BitTape's own methods.

    Those methods do not use `self`, so no attribute of `machine` can change its behaviour.
    """
    return _has_methods_of(machine, BitTape)


def is_bittape_with_actions(machine: Machine) -> bool:
    """Return True if `machine` is mixed-input BitTape with fixed actions."""
    if type(machine) is not WithActions or not _has_methods_of(machine, WithActions):
        return False
    return _has_methods_of(machine.machine, MixedBitTape)


def _has_methods_of(machine: Any, cls: type) -> bool:
    """Return True if the `start` and `step` of `machine` are those of `cls`, however bound."""
    return all(
        getattr(getattr(machine, name, None), "__func__", None) is getattr(cls, name)
        for name in ("start", "step")
    )
