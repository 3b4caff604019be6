"""The operations on whole percepts that the planners need from a model.

Each planner is written once. It runs compiled on the address of a context tree, and interpreted on
a `PerceptModel`, which wraps any other online model. The functions here dispatch on the two.
"""

from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from speedcheck.engine.online import context_tree_kernel as kernel
from speedcheck.engine.online.protocol import Encoding, OnlineModel


@dataclass
class CancellationFlag:
    """A request to stop that, unlike `threading.Event`, can be pickled with a task."""

    is_set: bool = False

    def raise_if_set(self) -> None:
        """Raise `CancelledError` if the flag is set."""
        if self.is_set:
            raise CancelledError


class PerceptModel:
    """Gives an online model the percept-level interface of `context_tree_kernel`.

    The model is conditioned on valid codes: a bit is 0 if no percept's code continues with a 1.
    """

    def __init__(
        self, model: OnlineModel, encoding: Encoding, cancellation: CancellationFlag
    ) -> None:
        self._model = model
        self._encoding = encoding
        self._cancellation = cancellation
        self._update_count = 0
        self._checkpoints: list[int] = []

    def save_checkpoint(self) -> None:
        """Push a checkpoint of the model's updates, or raise `CancelledError` if cancelled."""
        self._cancellation.raise_if_set()
        self._checkpoints.append(self._update_count)

    def restore_checkpoint(self) -> None:
        """Pop the last checkpoint, and undo every update since it."""
        update_count = self._checkpoints.pop()
        while self._update_count > update_count:
            self._model.undo()
            self._update_count -= 1

    def update_percept(self, action: int, percept: int) -> None:
        """Apply a simulated update to the model for each bit of `percept`, after `action`."""
        for bit in self._encoding.encode_percept(int(percept)):
            self._update_bit(action, bit)

    def sample_percept(self, action: int, uniform_sample: float, should_learn: bool) -> int:
        """Return the percept after `action` at the quantile `uniform_sample` of its distribution.

        Each bit but the last is simulated as an update, and the last too if `should_learn`.
        """
        percept = 0
        for shift in reversed(range(self._encoding.percept_bit_count)):
            probability_1 = self._predict_bit(action, percept + (1 << shift))
            bit = int(probability_1 > 0 and uniform_sample >= 1 - probability_1)
            if bit:
                uniform_sample = (uniform_sample - (1 - probability_1)) / probability_1
            else:
                uniform_sample /= 1 - probability_1
            percept += bit << shift
            if shift or should_learn:
                self._update_bit(action, bit)
        return percept

    def predict_percepts(self, action: int, probabilities: NDArray[np.float64]) -> None:
        """Write the probability of each percept after `action` into `probabilities`."""
        probabilities[:] = 0
        half_range = 1 << (self._encoding.percept_bit_count - 1)
        self._distribute_mass(action, probabilities, 0, half_range, 1.0)

    def _distribute_mass(
        self,
        action: int,
        probabilities: NDArray[np.float64],
        first_percept: int,
        stride: int,
        mass: float,
    ) -> None:
        """Split `mass` among a range of percepts, as the model predicts them after `action`.

        The results are written to the 2 * `stride` entries of `probabilities` from `first_percept`.
        The codes of those percepts begin with the bits that have been simulated.
        """
        probability_1 = self._predict_bit(action, first_percept + stride)
        for bit, probability in enumerate((1 - probability_1, probability_1)):
            if probability == 0:
                continue
            percept = first_percept + bit * stride
            if stride == 1:
                probabilities[percept] = mass * probability
                continue
            self.save_checkpoint()
            self._update_bit(action, bit)
            self._distribute_mass(action, probabilities, percept, stride // 2, mass * probability)
            self.restore_checkpoint()

    def _predict_bit(self, action: int, first_percept_after_1: int) -> float:
        """Return the probability that the next bit after `action` is 1.

        `first_percept_after_1` is the least percept index with that bit. If there is no such
        percept, the probability is 0.
        """
        if first_percept_after_1 >= self._encoding.percept_count:
            return 0.0
        return self._model.predict(int(action))

    def _update_bit(self, action: int, bit: int) -> None:
        """Apply a simulated update with `bit` after `action`, and count it for the checkpoints."""
        self._model.update(int(action), bit, True)
        self._update_count += 1


#: The address of a context tree, or any other model.
type ModelHandle = int | PerceptModel


def _create_operation(kernel_function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that calls `kernel_function`, or the `PerceptModel` method of that name.

    The function dispatches on its first argument, and can also be called from compiled code.
    """
    method_name = kernel_function.__name__

    def run_operation(model: ModelHandle, *arguments: Any) -> Any:
        """Return the result of the operation on `model` with `arguments`."""
        if isinstance(model, PerceptModel):
            return getattr(model, method_name)(*arguments)
        return kernel_function(model, *arguments)

    @overload(run_operation)
    def get_compiled_operation(model, *arguments):  # type: ignore[no-untyped-def]
        """Return the implementation of `run_operation` for numba, where `model` is an address."""
        return lambda model, *arguments: kernel_function(model, *arguments)

    return run_operation


save_checkpoint = _create_operation(kernel.save_checkpoint)
restore_checkpoint = _create_operation(kernel.restore_checkpoint)
update_percept = _create_operation(kernel.update_percept)
sample_percept = _create_operation(kernel.sample_percept)
predict_percepts = _create_operation(kernel.predict_percepts)


def select_implementation[F: Callable[..., Any]](planner: F, model: ModelHandle) -> F:
    """Return the kernel `planner` for a context tree, and its Python source for another `model`."""
    return getattr(planner, "py_func", planner) if isinstance(model, PerceptModel) else planner
