"""Factored, action-conditional context-tree weighting as an online model."""

from speedcheck.engine.online import context_tree_kernel as kernel
from speedcheck.engine.online.context_tree_storage import ContextTreeStorage
from speedcheck.engine.online.protocol import Encoding
from speedcheck.model.errors import InputError
from speedcheck.model.prediction import CTW
from speedcheck.model.validation import validate_integer

__all__ = ["FactoredCTW"]

MAX_SYMBOL_COUNT = 1 << 16
DEFAULT_MEGABYTES = 256
BYTES_PER_MEGABYTE = 2**20
RESERVED_UPDATE_COUNT = 256


class FactoredCTW:
    """The model of MC-AIXI-CTW (Veness, Ng, Hutter, Uther and Silver, 2011), an `OnlineModel`.

    Bit j of a percept has its own context tree, of depth `depth + j`. Its context is the preceding
    action and percept bits, with zeros before the first. A bit that must be 0, because no percept's
    code continues with a 1, is predicted with certainty. On a plain bit sequence this is
    `speedcheck.model.prediction.CTW` in floating point.

    Args:
        encoding: The encoding of actions and percepts.
        depth: The number of context bits before the current percept.
        megabytes: The limit on the size of the trees. Once it is reached, existing contexts
            continue to learn and no context is added.

    >>> model = FactoredCTW(Encoding(action_count=2), depth=1)
    >>> for action in (0, 1) * 20:
    ...     model.update(action, action, False)
    >>> round(model.predict(0), 3), round(model.predict(1), 3)
    (0.024, 0.976)
    """

    def __init__(self, encoding: Encoding, depth: int, megabytes: int = DEFAULT_MEGABYTES) -> None:
        validate_integer("the action count of CTW", encoding.action_count, 0, MAX_SYMBOL_COUNT)
        validate_integer("the percept count of CTW", encoding.percept_count, 1, MAX_SYMBOL_COUNT)
        self.encoding = encoding
        self.depth = CTW(depth).depth
        max_bytes = validate_integer("megabytes", megabytes, 1) * BYTES_PER_MEGABYTE
        self.storage = ContextTreeStorage(self.depth, encoding, max_bytes)
        self._actions = range(max(encoding.action_count, 1))
        self._reserved_update_count = 0
        self._simulated_update_count = 0

    def predict(self, action: int = 0, /) -> float:
        """Return the probability that the next percept bit is 1, given `action`."""
        self._validate_action(action)
        return kernel.predict_next_bit(self.storage.address, int(action))

    def update(self, action: int, bit: int, simulated: bool = False, /) -> None:
        """Learn the next percept `bit` given `action`, reversibly if it is `simulated`.

        Raises `InputError` for an invalid `action` or `bit`, or a real update while a simulated one
        awaits `undo`.
        """
        self._validate_action(action)
        if bit not in (0, 1):
            raise InputError(f"bit must be 0 or 1, got {bit!r}")
        if self._simulated_update_count and not simulated:
            raise InputError("every simulated update must be undone before a real update")
        if not self._reserved_update_count:
            self._reserved_update_count = RESERVED_UPDATE_COUNT
            self.storage.reserve_updates(RESERVED_UPDATE_COUNT, simulated=True)
        self._reserved_update_count -= 1
        if simulated:
            self._simulated_update_count += 1
            kernel.save_checkpoint(self.storage.address)
        kernel.update_bit(self.storage.address, int(action), int(bit))

    def undo(self) -> None:
        """Revert the most recent simulated update. Raise `InputError` if there is none."""
        if not self._simulated_update_count:
            raise InputError("there is no simulated update to undo")
        self._simulated_update_count -= 1
        kernel.restore_checkpoint(self.storage.address)

    def _validate_action(self, action: int) -> None:
        """Raise `InputError` unless `action` is the index of an action."""
        if action not in self._actions:
            raise InputError(f"action must be an index below {len(self._actions)}, got {action!r}")
