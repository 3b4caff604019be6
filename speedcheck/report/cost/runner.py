"""The cost experiments. Each fixes the strings, the machine and the theorem to compare with."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf, log2
from random import Random
from time import process_time

from speedcheck.engine.seeds import Seed, resolve_seed
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.exact import Q
from speedcheck.model.prediction import Adversary, Periodic
from speedcheck.model.priors import Prior, SFast, SKt
from speedcheck.model.validation import validate_integer
from speedcheck.report import defaults
from speedcheck.report.cost.cost_models import (
    BitTapeModel,
    CopyingModel,
    CostModel,
    DepartureModel,
    UniformDecoderModel,
)
from speedcheck.report.cost.results import Basis, Cost, Curve, Experiment, Law, Point
lazy from speedcheck.engine.priors import bound

# The larger ε is, the more points of S_Kt fit in the budget.
DEFAULT_EPS = Q(9, 10)
# At this ε the stopping rule holds when the width is 10% of the lower bound.
ENGINE_EPS = Q(1, 11)
ENGINE_CONFIDENCE = Q(999, 1000)
# The engine's steps are far cheaper than FAST's, so its budget is 2^(phases + offset).
ENGINE_WORK_EXPONENT_OFFSET = 6

MAX_RANDOM_LENGTH = 24
PERIODIC_LENGTHS = (1, 2, 3, *(2**i for i in range(2, 11)))
EPS_VALUES = (Q(9, 10), Q(3, 4), Q(2, 3), Q(1, 2), Q(1, 3), *(Q(1, 2**i) for i in range(2, 17)))

type LawsByPrior = Mapping[type[Prior], Law]
# Growth 4^n for S_Fast, and 2^(2^n) for S_Kt.
LENGTH_LAWS: LawsByPrior = {SFast: Law("5.1", 2), SKt: Law("5.2", 1)}
# Growth 1/ε, and 2^(1/ε).
ACCURACY_LAWS: LawsByPrior = {SFast: Law("5.1", 1), SKt: Law("5.2", 1)}
# Growth f(n) = O(n), and 2^f(n).
PERIODIC_LAWS: LawsByPrior = {SFast: Law("5.5", 1), SKt: Law("5.6", 1)}
# Growth n⁴·f(n), and 2^(n²·f(n)).
DEPARTURE_LAWS: LawsByPrior = {SFast: Law("5.5", 5), SKt: Law("5.6", 3)}


class ExperimentContext:
    """What the experiments of one run share: a random sequence, and the cached passes of FAST."""

    def __init__(self, phases: int, seed: Seed) -> None:
        self.phases = validate_integer(
            "phases", phases, defaults.MIN_COST_PHASES, defaults.MAX_COST_PHASES
        )
        self.seed = resolve_seed(seed)
        self.decoder = UniformDecoderModel(self.phases)
        self.bittape = BitTapeModel(self.phases)
        sequence = f"{Random(self.seed).getrandbits(MAX_RANDOM_LENGTH):0{MAX_RANDOM_LENGTH}b}"
        self.random_prefixes = list(itertools.accumulate(sequence))


class _BudgetExceededError(Exception):
    """An approximation needs more phases than the budget allows."""


def _run_length_experiment(context: ExperimentContext) -> Experiment:
    """Measure cost against length on the uniform decoder of `context`."""
    cases = [(x, DEFAULT_EPS) for x in context.random_prefixes]
    curves = _build_curves(context.decoder, cases, LENGTH_LAWS)
    title = f"Cost against length, at ε = {DEFAULT_EPS}"
    return Experiment(
        "length", title, context.decoder.name, "|x|", logarithmic=False, curves=curves
    )


def _run_accuracy_experiment(cost_model: CostModel, name: str) -> Experiment:
    """Measure cost against 1/ε on `cost_model`, as the experiment `name`."""
    curves = _build_curves(cost_model, [("0", eps) for eps in EPS_VALUES], ACCURACY_LAWS)
    title = "Cost against accuracy, at x = 0"
    return Experiment(name, title, cost_model.name, "1/ε", logarithmic=True, curves=curves)


def _run_departure_experiment(context: ExperimentContext) -> Experiment:
    """Measure the cost of 0101… with its last bit flipped, within the budget of `context`."""
    strings = [Periodic("01")(length - 1) + str(length % 2) for length in PERIODIC_LENGTHS]
    cases = [(x, DEFAULT_EPS) for x in strings]
    curves = _build_curves(DepartureModel(context.phases), cases, DEPARTURE_LAWS)
    title = f"Leaving 0101…, at ε = {DEFAULT_EPS}"
    return Experiment(
        "departing", title, DepartureModel.name, "|x|", logarithmic=True, curves=curves
    )


def _run_random_experiment(context: ExperimentContext) -> Experiment:
    """Measure the cost of the random sequence of `context` on BitTape."""
    cases = [(x, DEFAULT_EPS) for x in context.random_prefixes]
    curves = _build_curves(context.bittape, cases, LENGTH_LAWS)
    title = f"A random sequence, at ε = {DEFAULT_EPS}"
    return Experiment(
        "random", title, context.bittape.name, "|x|", logarithmic=False, curves=curves
    )


def _run_adversary_experiment(context: ExperimentContext) -> Experiment:
    """Measure the cost of each prior's adversarial sequence, within the budget of `context`.

    Beyond the budget the bits are unknown, so those points bound every string of their length.
    """
    copying_model = CopyingModel(context.phases)
    curves = []
    for prior, law in LENGTH_LAWS.items():
        prefixes = _list_adversary_prefixes(context.bittape, prior)
        curve = _build_curve(context.bittape, prior, [(x, DEFAULT_EPS) for x in prefixes], law)
        general_bounds = [
            replace(copying_model.derive_point(prior, x, DEFAULT_EPS), x=None)
            for x in context.random_prefixes[len(prefixes) :]
        ]
        curves.append(replace(curve, derived=(*curve.derived, *general_bounds)))
    title = f"The adversary of Theorem 5.3, at ε = {DEFAULT_EPS}"
    return Experiment(
        "adversarial", title, context.bittape.name, "|x|", logarithmic=False, curves=tuple(curves)
    )


def _run_periodic_experiment(context: ExperimentContext, name: str, period: str) -> Experiment:
    """Measure the cost of repeating `period` on BitTape, as the experiment `name`."""
    sequence = Periodic(period)
    cases = [(sequence(n), DEFAULT_EPS) for n in PERIODIC_LENGTHS]
    curves = _build_curves(context.bittape, cases, PERIODIC_LAWS)
    title = f"Following {sequence(4)}…, at ε = {DEFAULT_EPS}"
    return Experiment(name, title, context.bittape.name, "|x|", logarithmic=True, curves=curves)


def _run_engine_experiment(context: ExperimentContext) -> Experiment:
    """Measure FAST and the engine on the random sequence of `context`, at the same width."""
    cases = [(x, ENGINE_EPS) for x in context.random_prefixes]
    curves = (
        *_build_curves(context.bittape, cases, LENGTH_LAWS),
        _build_engine_curve(context, SFast, None),
        _build_engine_curve(context, SKt, None),
        _build_engine_curve(context, SKt, ENGINE_CONFIDENCE),
    )
    title = "FAST and the engine, to a width of 10%"
    return Experiment(
        "engine", title, context.bittape.name, "|x|", logarithmic=False, curves=curves
    )


#: The function that runs each experiment, by name.
EXPERIMENTS: dict[str, Callable[[ExperimentContext], Experiment]] = {
    "length": _run_length_experiment,
    "accuracy": lambda context: _run_accuracy_experiment(context.decoder, "accuracy"),
    "departing": _run_departure_experiment,
    "random": _run_random_experiment,
    "adversarial": _run_adversary_experiment,
    "bittape-accuracy": lambda context: _run_accuracy_experiment(
        context.bittape, "bittape-accuracy"
    ),
    "zeros": partial(_run_periodic_experiment, name="zeros", period="0"),
    "alternating": partial(_run_periodic_experiment, name="alternating", period="01"),
    "engine": _run_engine_experiment,
}


def experiments(
    names: Iterable[str] = (),
    *,
    phases: int = defaults.DEFAULT_COST_PHASES,
    seed: Seed = defaults.DEFAULT_SEED,
) -> Iterator[Experiment]:
    """Return an iterator that runs one experiment for each item that is requested from it.

    Args:
        names: Keys of `EXPERIMENTS`, in any letter case. By default, all of them.
        phases: The budget, in phases of FAST. Each additional phase doubles the time.
        seed: Selects the random sequence, and seeds the engine's sampling.

    Raises:
        InputError: If a name is unknown, or `phases` or `seed` is out of range.
    """
    context = ExperimentContext(phases, seed)
    return (EXPERIMENTS[name](context) for name in select_experiments(names))


def measure_cost(
    *names: str, phases: int = defaults.DEFAULT_COST_PHASES, seed: Seed = defaults.DEFAULT_SEED
) -> Cost:
    """Run the experiments called `names`, or all of them. The arguments are as in `experiments`.

    >>> [experiment] = measure_cost("length", phases=18).experiments
    >>> fast, kt = experiment.curves
    >>> [point.phases for point in kt.measured], [point.phases for point in kt.derived[:6]]
    ([2, 4, 8, 18], [2, 4, 8, 18, 41, 92])
    """
    seed = resolve_seed(seed)
    return Cost(tuple(experiments(names, phases=phases, seed=seed)), int(phases), seed)


def select_experiments(names: Iterable[str]) -> list[str]:
    """Return the keys of `EXPERIMENTS` for `names`, without duplicates, or all keys for none.

    Raises `InputError` if a name is unknown or is not a string.
    """
    if isinstance(names, str) or not isinstance(names, Iterable):
        names = [names]
    selected_names = []
    for name in names:
        if not isinstance(name, str):
            raise InputError(
                f"an experiment's name must be a string, got {name!r}. "
                "Call, for example, measure_cost('length', 'zeros', phases=12)"
            )
        if name.lower() not in EXPERIMENTS:
            error = make_unknown_name_error("experiment", name, EXPERIMENTS)
            raise InputError(f"{error} (choose from {', '.join(EXPERIMENTS)})")
        selected_names.append(name.lower())
    return list(dict.fromkeys(selected_names or EXPERIMENTS))


def _build_curves(
    cost_model: CostModel, cases: Sequence[tuple[str, Q]], laws: LawsByPrior
) -> tuple[Curve, ...]:
    """Build a curve over `cases` on `cost_model` for each prior in `laws`."""
    return tuple(_build_curve(cost_model, prior, cases, law) for prior, law in laws.items())


def _build_curve(
    cost_model: CostModel, prior: type[Prior], cases: Sequence[tuple[str, Q]], law: Law
) -> Curve:
    """Return the measured and derived costs of `prior` on `cost_model`, with the theorem `law`.

    `cases` holds the pairs (x, ε), in increasing order of cost. Every case is derived, and those
    before the first that exceeds the budget are measured.
    """
    measured_points = _take_measured_points(
        cost_model.measure_point(prior, x, eps) for x, eps in cases
    )
    derived_points = tuple(cost_model.derive_point(prior, x, eps) for x, eps in cases)
    logarithm_count = 1 if prior is SFast else 2
    return Curve(prior.symbol, "FAST", logarithm_count, measured_points, derived_points, law)


def _take_measured_points(points: Iterable[Point | None]) -> tuple[Point, ...]:
    """Return the items of `points` before the first None, and evaluate none after it."""
    return tuple(filter(None, itertools.takewhile(bool, points)))


def _list_adversary_prefixes(cost_model: CostModel, prior: type[Prior]) -> list[str]:
    """Return the prefixes of the adversary of `prior` that the budget of `cost_model` reaches."""

    def approximate_prior(x: str) -> Q:
        """Return the approximation of `prior` at `x`, or raise `_BudgetExceededError`."""
        timed_pass = cost_model.find_stopping_pass(prior, x, DEFAULT_EPS)
        if timed_pass is None:
            raise _BudgetExceededError
        return prior(timed_pass.fast)(x)

    prefixes = []
    with suppress(_BudgetExceededError):
        for length in itertools.count(1):
            prefixes.append(Adversary(approximate_prior)(length))
    return prefixes


def _build_engine_curve(
    context: ExperimentContext, prior: type[Prior], confidence: Q | None
) -> Curve:
    """Return the cost curve of the engine for `prior` on the random prefixes of `context`.

    The engine uses search, or sampling if `confidence` is given.
    """
    # The budget is work and not time, so every run has the same points.
    max_work = 2 ** (context.phases + ENGINE_WORK_EXPONENT_OFFSET)

    def measure_point(x: str) -> Point | None:
        """Return the cost of `bound` at `x`, or None unless it converges within `max_work`.

        Raises `KeyboardInterrupt` if `bound` was interrupted.
        """
        start_time = process_time()
        result = bound(
            x,
            prior.name,
            eps=ENGINE_EPS / (1 - ENGINE_EPS),
            seconds=inf,
            max_work=max_work,
            confidence=confidence,
            seed=context.seed,
            workers=1,
        )
        if result.interrupted:
            raise KeyboardInterrupt
        if not result.reached or result.work > max_work:
            return None
        return Point(
            basis=Basis.MEASURED,
            length=len(x),
            eps=ENGINE_EPS,
            phases=None,
            log2_steps=log2(result.work),
            steps=result.work,
            seconds=process_time() - start_time,
            x=x,
        )

    measure_point("0")  # Compile the kernels before anything is timed.
    method = "sampling" if confidence else "search"
    measured_points = _take_measured_points(map(measure_point, context.random_prefixes))
    return Curve(prior.symbol, method, 1, measured_points, confidence=confidence)
