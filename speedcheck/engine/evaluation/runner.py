"""Run models along a sequence."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import inf, log2
from time import thread_time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.evaluation.generators import MAX_LENGTH, generate_sequence
from speedcheck.engine.evaluation.results import (
    Evaluation,
    ModelEvaluation,
    compute_cumulative_log_loss,
)
from speedcheck.engine.online import Encoding, OnlineModel, OnlineSpeedMixture
from speedcheck.engine.online.model_specs import (
    DEFAULT_MODEL,
    ModelSpec,
    UserModel,
    create_model,
    get_model_name,
)
from speedcheck.engine.online.model_table import DEFAULT_MIXTURE_MEMBERS, PRIORS_BY_MODEL
from speedcheck.engine.programs.mixture import (
    DEFAULT_CAPACITY,
    DEFAULT_SEARCH_STEPS,
    ProgramMixture,
)
from speedcheck.model.errors import InputError
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer

DEFAULT_LENGTH = 1000
PROGRESS_INTERVAL_BITS = 16
DESCRIPTION_BITS = 24


def evaluate(
    sequence: Bits,
    models: ModelSpec | Iterable[ModelSpec] = DEFAULT_MODEL,
    *,
    length: int | None = None,
    seed: int | np.random.Generator = 0,
    programs: Iterable[str] = (),
    capacity: int = DEFAULT_CAPACITY,
    search_steps: int = DEFAULT_SEARCH_STEPS,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> Evaluation:
    """Run each model along a sequence, and return its predictions, errors and log loss.

    After Ctrl-C, the result holds the predictions so far.

    Args:
        sequence: Bits, or a generator such as "periodic:001": see `GENERATOR_USAGE`.
        models: One or more models, each as `create_model` takes it.
        length: The number of bits. Default: all the given bits, or 1,000 from a generator.
        seed: The seed of a random generator.
        programs: Known programs for each built-in mixture over programs.
        capacity: The `capacity` of each built-in mixture over programs.
        search_steps: The `search_steps` of each built-in mixture over programs.
        on_progress: Called with the fraction of the predictions that have been made.

    Raises:
        InputError: If an argument that is used is invalid, or `programs` is given with no mixture
            to use them.

    >>> result = evaluate("periodic:001", "s-kt", length=100, capacity=1000, search_steps=0)
    >>> result["s-kt"].errors, result["s-kt"].program
    (2, '..+.+]')
    """
    description, x = _resolve_sequence(sequence, length, seed)
    is_single_model = isinstance(models, str) or not isinstance(models, Iterable)
    specs: list[Any] = [models] if is_single_model else list(models)  # type: ignore[arg-type]
    if not specs:
        raise InputError("`models` must contain at least one model")
    known_programs = [programs] if isinstance(programs, str) else list(programs)
    if known_programs and not any(spec in (*PRIORS_BY_MODEL, DEFAULT_MODEL) for spec in specs):
        raise InputError("a known program needs a mixture over programs, such as the model s-kt")
    create_mixture = partial(
        ProgramMixture, programs=known_programs, capacity=capacity, search_steps=search_steps
    )
    model_instances = [_create_model(spec, create_mixture) for spec in specs]

    def report_progress(model_index: int, predicted_count: int) -> None:
        on_progress((model_index + predicted_count / len(x)) / len(specs))

    results = []
    for index, spec in enumerate(specs):
        result, is_interrupted = _run_model(
            get_model_name(spec),
            model_instances.pop(0),  # so that its memory is released before the next model runs
            x,
            partial(report_progress, index),
        )
        results.append(result)
        if is_interrupted:
            return Evaluation(description, x, tuple(results), interrupted=True)
    return Evaluation(description, x, tuple(results))


def _is_generator_spec(text: str) -> bool:
    """Return True if `text` starts with an ASCII letter after any whitespace, like a generator."""
    return re.match(r"\s*[A-Za-z]", text) is not None


def _resolve_sequence(
    sequence: Bits, length: int | None, seed: int | np.random.Generator
) -> tuple[str, str]:
    """Return a short description of `sequence`, and its first `length` bits.

    A `length` of None selects all given bits, or `DEFAULT_LENGTH` bits of a generator, which is
    seeded with `seed`. Raise `InputError` if there are too few or too many bits.
    """
    if isinstance(sequence, str) and _is_generator_spec(sequence):
        generated_length = DEFAULT_LENGTH if length is None else length
        return sequence, generate_sequence(sequence, generated_length, seed)
    x = bits(sequence)
    if length is not None:
        if validate_integer("length", length, 1) > len(x):
            raise InputError(f"`length` is {length:,}, but the sequence has only {len(x):,} bits")
        x = x[:length]
    validate_integer("the length of the sequence", len(x), 1, MAX_LENGTH)
    description = x if len(x) <= DESCRIPTION_BITS else f"{x[:DESCRIPTION_BITS]}…"
    return description, x


def _create_model(spec: ModelSpec, create_mixture: Callable[[str], ProgramMixture]) -> OnlineModel:
    """Return the model of `spec`, using `create_mixture(prior)` for built-in program mixtures."""
    if spec == DEFAULT_MODEL:
        members = [_create_model(member, create_mixture) for member in DEFAULT_MIXTURE_MEMBERS]
        return OnlineSpeedMixture(Encoding(), members)
    if isinstance(spec, str) and spec in PRIORS_BY_MODEL:
        return create_mixture(PRIORS_BY_MODEL[spec])
    return create_model(spec, Encoding())


def _run_model(
    model_name: str, model: OnlineModel, x: str, on_progress: Callable[[int], object]
) -> tuple[ModelEvaluation, bool]:
    """Run `model` along `x`, and return its evaluation and whether Ctrl-C interrupted it.

    `model` is updated with each bit. `on_progress` is called with the number of bits predicted,
    every `PROGRESS_INTERVAL_BITS` bits.
    """
    unwrapped_model = model.model if isinstance(model, UserModel) else model
    members = unwrapped_model.members if isinstance(unwrapped_model, OnlineSpeedMixture) else ()
    predictors = (model, *members)
    probabilities = np.zeros((len(predictors), len(x)))
    start_time = thread_time()
    predicted_count = 0
    try:
        if not isinstance(model, UserModel):  # Loading the kernels is not timed.
            model.predict(0)
            model.update(0, 0, True)
            model.undo()
            start_time = thread_time()
        for bit in map(int, x):
            for predictor_index, predictor in enumerate(predictors):
                probabilities[predictor_index, predicted_count] = predictor.predict(0)
            model.update(0, bit, False)
            predicted_count += 1
            if predicted_count % PROGRESS_INTERVAL_BITS == 0:
                on_progress(predicted_count)
    except KeyboardInterrupt:
        # The model may be in the middle of an update, so its mass is not read.
        seconds = thread_time() - start_time
        partial_result = ModelEvaluation(
            model_name, x[:predicted_count], probabilities[0, :predicted_count], seconds
        )
        return partial_result, True
    result = ModelEvaluation(model_name, x, probabilities[0], thread_time() - start_time)
    return _add_mixture_fields(result, unwrapped_model, probabilities[1:]), False


def _add_mixture_fields(
    result: ModelEvaluation, model: OnlineModel, member_probabilities: NDArray[np.float64]
) -> ModelEvaluation:
    """Return `result` with the mass, the program and the bound of `model`, if it is a mixture.

    Row i of `member_probabilities` holds the predictions of member i of a speed mixture. That
    mixture has a bound only if its slowdowns are equal and it never drops a member.
    """
    if isinstance(model, ProgramMixture):
        log2_mass = model.log2_mass
        return replace(result, log2_mass=log2_mass, program=model.program, error_bound=-log2_mass)
    if isinstance(model, OnlineSpeedMixture):
        programs = [
            member.program for member in model.members if isinstance(member, ProgramMixture)
        ]
        result = replace(result, log2_mass=model.log2_mass, program=next(iter(programs), None))
        if model.has_equal_slowdowns and model.drop_threshold_bits == inf:
            log_loss_bounds = [
                float(compute_cumulative_log_loss(result.sequence, probabilities)[-1])
                - log2(weight)
                for probabilities, weight in zip(member_probabilities, model.weights, strict=True)
            ]
            result = replace(result, log_loss_bound=min(log_loss_bounds))
    return result
