"""The results of `evaluate`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import floor

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ModelEvaluation:
    """One model's predictions along a sequence.

    Attributes:
        name: The model's specification.
        sequence: The bits that it predicted, which are fewer than requested after Ctrl-C.
        probabilities: At index t, its probability that bit t is 1, given the earlier bits.
        seconds: The processor time of its predictions and updates.
        log2_mass: For a mixture, log₂ of its unnormalised mass on the sequence.
        program: For a mixture over programs, or a mixture that has one, the most probable program.
        error_bound: For a mixture over programs, −`log2_mass`. By Corollary 4.5, the exact prior
            makes at most that many errors.
        log_loss_bound: For a speed mixture, the bound of equation 6.1 against its best member.
    """

    name: str
    sequence: str = field(repr=False)
    probabilities: NDArray[np.float64] = field(repr=False)
    seconds: float
    log2_mass: float | None = None
    program: str | None = None
    error_bound: float | None = None
    log_loss_bound: float | None = None

    @property
    def cumulative_errors(self) -> NDArray[np.int64]:
        """The cumulative error count at each bit. A model predicts 1 if P(1) exceeds 1/2."""
        return np.cumsum((self.probabilities > 0.5) != _convert_to_bool_array(self.sequence))

    @property
    def cumulative_log_loss(self) -> NDArray[np.float64]:
        """The cumulative log loss at each bit of the sequence, in bits."""
        return compute_cumulative_log_loss(self.sequence, self.probabilities)

    @property
    def errors(self) -> int:
        """The total number of incorrect predictions."""
        return int(self.cumulative_errors.max(initial=0))

    @property
    def log_loss(self) -> float:
        """The total log loss in bits, which is infinite if a bit was given probability 0."""
        return float(self.cumulative_log_loss.max(initial=0))


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate`. Index it by a model's name or position.

    Attributes:
        description: The sequence's generator, or its first bits.
        sequence: The bits.
        models: The results, in the order of the models.
        interrupted: Whether Ctrl-C stopped the evaluation.
    """

    description: str
    sequence: str = field(repr=False)
    models: tuple[ModelEvaluation, ...]
    interrupted: bool = False

    def __getitem__(self, key: int | str) -> ModelEvaluation:
        """Return the result of the model whose name or index is `key`."""
        if isinstance(key, str):
            return {model.name: model for model in self.models}[key]
        return self.models[key]

    @property
    def caption(self) -> str:
        """The prediction rule, with a caveat if a model has a `program`, for tables and plots."""
        text = "A model predicts 1 if it gives 1 a probability above 1/2."
        if any(model.program is not None for model in self.models):
            text += (
                " A mixture over programs is a lower bound on its prior: it sums the heaviest"
                " BitTape programs that a bounded search has found."
            )
        return text

    def rows(self) -> list[dict[str, object]]:
        """Return one CSV record for each model and each bit that it predicted."""
        return [row for model in self.models for row in _iterate_rows(model)]

    def __str__(self) -> str:
        """Return a title, a table of the models, and notes on the results and any interrupt."""
        name_width = max(len(name) for name in ("model", *(model.name for model in self.models)))
        lines = [
            f"{self.description}, {len(self.sequence):,} bits",
            f"{'model':{name_width}}  errors  log loss  seconds  {'bound':22}"
            "  most probable program",
        ]
        for model in self.models:
            lines.append(
                f"{model.name:{name_width}}  {model.errors:6,}  {model.log_loss:8.1f}"
                f"  {model.seconds:7.1f}  {_format_bound(model):22}  {model.program or ''}".rstrip()
            )
        lines.append(self.caption)
        if any(model.error_bound is not None for model in self.models):
            lines.append("The bound on errors is Corollary 4.5's, −log₂ mass, for the exact prior.")
        if any(model.log_loss_bound is not None for model in self.models):
            lines.append("The bound on log loss is equation 6.1's, against the best member.")
        if self.interrupted:
            bit_counts_text = ", ".join(
                f"{len(model.sequence):,} for {model.name}" for model in self.models
            )
            lines.append(f"Interrupted. Bits predicted: {bit_counts_text or 0}.")
        return "\n".join(lines)


def compute_cumulative_log_loss(x: str, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the log loss in bits up to each bit of `x`, from the `probabilities` of a 1."""
    with np.errstate(divide="ignore"):
        losses = -np.log2(np.where(_convert_to_bool_array(x), probabilities, 1 - probabilities))
    return np.cumsum(losses)


def _convert_to_bool_array(x: str) -> NDArray[np.bool]:
    """Return the bit string `x` as a boolean array."""
    return np.asarray(np.frombuffer(x.encode(), np.uint8) == ord("1"))


def _format_bound(model: ModelEvaluation) -> str:
    """Return the bound of `model` on its errors or its log loss as text, or "" if it has none."""
    if model.error_bound is not None:
        return f"errors ≤ {floor(model.error_bound):,}"
    if model.log_loss_bound is not None:
        rounded_bound = np.ceil(10 * model.log_loss_bound) / 10  # upward, to one decimal place
        return f"log loss ≤ {rounded_bound:.1f}"
    return ""


def _iterate_rows(model: ModelEvaluation) -> Iterator[dict[str, object]]:
    """Yield a CSV record for each bit that `model` predicted, with cumulative errors and loss."""
    columns = zip(
        model.sequence,
        model.probabilities.tolist(),
        model.cumulative_errors.tolist(),
        model.cumulative_log_loss.tolist(),
        strict=True,
    )
    for index, (bit, probability, error_count, log_loss) in enumerate(columns):
        yield {
            "model": model.name,
            "index": index,
            "bit": int(bit),
            "probability": probability,
            "errors": error_count,
            "log_loss": log_loss,
        }
