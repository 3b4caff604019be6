"""The regret of predicting a sequence with a prior, and the thesis's bound on that regret."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import nan
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from speedcheck.formats.rounding import round_outward, round_to_float
from speedcheck.model import Interval, Machine, Q
from speedcheck.model.errors import InputError
from speedcheck.model.exact import HALF, Exact, rational
from speedcheck.model.interval import format_decimal, log2
from speedcheck.model.prediction import ZERO_ONE, Noisy, Periodic, divergence, regret_bound
from speedcheck.model.prediction.expectations import support
from speedcheck.model.priors import PRIORS
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_instance, validate_integer
from speedcheck.report.plots.prior_bounds import Searcher, parse_prior_names
from speedcheck.report.plots.style import PRIOR_COLOURS, PRIOR_LABELS, add_legend, prepare_axes

__all__ = ["Point", "Regret", "bound_regret", "plot_regret"]

DEFAULT_LENGTH = 24
MAX_LENGTH = 256
# With noise, the expectation is a sum over every string of the length.
MAX_NOISY_LENGTH = 10
# With this ratio of upper to lower bound, −log₂ of a mass is known to within half a bit.
MAX_MASS_RATIO = Q(4, 3)
MAX_TITLE_BITS = 24
TRUNCATED_TITLE_BITS = 20
# The y axis is linear up to this value and logarithmic above, as a bound far exceeds its regret.
LINEAR_RANGE = 2
_Y_TICKS = (0, 0.5, 1, 1.5, 2, *(digit * 10**power for power in range(5) for digit in (5, 10, 20)))


class Point(NamedTuple):
    """The regret and its bound after `n` bits.

    Attributes:
        n: The number of bits predicted.
        regret: Certified bounds on the regret.
        bound: An upper bound on the thesis's bound, or None if the search found no mass.
    """

    n: int
    regret: Interval
    bound: Q | None

    def __repr__(self) -> str:
        """Return the fields, with `bound` rounded up to a decimal."""
        bound_text = None if self.bound is None else format_decimal(self.bound, up=True, digits=7)
        return f"Point(n={self.n}, regret={self.regret}, bound={bound_text})"


@dataclass(frozen=True)
class Regret:
    """The regret of some priors on one sequence.

    Attributes:
        sequence: The bits to predict.
        noise: The probability that each bit is flipped.
        searcher: The machine and the work limit of the searches.
        curves: For each prior's symbol, one point for each prefix.
    """

    sequence: str
    noise: Q
    searcher: Searcher
    curves: Mapping[str, Sequence[Point]] = field(repr=False)

    @property
    def caption(self) -> str:
        """The figure's caption, which names the machine and the budget, and defines the bound."""
        if self.noise:
            bound_text = (
                "2D + 2√(L·D) (Filan, equation 4.4), where D is the divergence of the prior from "
                "the true measure, and L is the expected loss of a predictor that knows it"
            )
        else:
            bound_text = (
                "−log₂ S(x) (Filan, Corollary 4.5), where S is the prior and x the bits so far"
            )
        return (
            f"Machine {self.searcher.machine_name}. Budget: {self.searcher.budget_text}. "
            f"A band adds the predictions that are tied or undecided. The bound is {bound_text}. "
            f"It uses the mass that was found. The scale is logarithmic above {LINEAR_RANGE}."
        )

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each prior and prefix. `lower` and `upper` bound the regret."""
        return [
            {
                "prior": symbol,
                "n": point.n,
                "bits": self.sequence[: point.n],
                "noise": float(self.noise),
                **round_outward(point.regret),
                "bound": None if point.bound is None else round_to_float(point.bound, up=True),
                "machine": self.searcher.machine_name,
                "work": self.searcher.work,
            }
            for symbol, points in self.curves.items()
            for point in points
        ]


def bound_regret(
    sequence: Bits | None = None,
    prior: str | Sequence[str] = ("fast", "kt"),
    *,
    noise: Exact = 0,
    machine: Machine | None = None,
    work: int | None = None,
) -> Regret:
    """Return bounds on the regret of one or more priors after each bit of `sequence`.

    The regret is the expected number of errors beyond those of a predictor that knows the true
    measure. Without noise, it is the number of errors.

    Args:
        sequence: The bits to predict. By default, 0101….
        prior: A name or names: "fast", "kt" and "solomonoff", or "S_Fast", "S_Kt" and "M".
        noise: The probability that each bit is flipped, from 0 to 1/2.
        machine: The reference machine. By default, BitTape.
        work: The work limit of each search, in steps. More work narrows the bounds.

    Raises:
        InputError: If `noise` or `work` is out of range, `sequence` is empty or too long, or a
            prior is unknown.
    """
    noise = rational(noise)
    if not 0 <= noise <= HALF:
        raise InputError(f"noise must be between 0 and 1/2, got {noise}")
    if sequence is None:
        sequence = Periodic("01")(MAX_NOISY_LENGTH if noise else DEFAULT_LENGTH)
    x = bits(sequence)
    if noise:
        validate_integer("the length of a noisy sequence", len(x), 1, MAX_NOISY_LENGTH)
    else:
        validate_integer("the length of a sequence", len(x), 1, MAX_LENGTH)
    searcher = Searcher.from_options(machine, work, search_count=len(x))
    mu = Noisy(Periodic(x), 1 - noise)
    curves = {}
    for name in parse_prior_names(prior):
        if noise:
            rho = searcher.compute_bounds(name, len(x))
        else:
            rho = _bound_prefix_extensions(x, name, searcher)
        curves[PRIORS[name].symbol] = tuple(_compute_regret_points(mu, rho, len(x)))
    return Regret(x, noise, searcher, curves)


def plot_regret(regret: Regret, ax: Axes | None = None) -> Axes:
    """Draw each curve of `regret` as a band and its bound as dashes, and return the axes.

    If `ax` is None, a new figure is created.
    """
    validate_instance("regret", regret, Regret, "bound_regret('0101')")
    sequence = regret.sequence
    if len(sequence) > MAX_TITLE_BITS:
        sequence = f"{sequence[:TRUNCATED_TITLE_BITS]}…"
    if regret.noise:
        quantity = "regret"
        title = f"Regret on {sequence} with noise {regret.noise}"
        ylabel = "expected excess errors"
    else:
        quantity = "errors"
        title = f"Errors on {sequence}"
        ylabel = "errors, and the bound in bits"
    ax = prepare_axes(
        ax,
        title=f"{title}, on {regret.searcher.machine_name}",
        xlabel="bits predicted, $n$",
        ylabel=ylabel,
        caption=regret.caption,
    )
    for (symbol, points), marker in zip(regret.curves.items(), "o+x", strict=False):
        _draw_curve(ax, symbol, points, marker, quantity)
    y_limit = max(1, 1.25 * ax.dataLim.y1)  # leaves a margin above the highest point
    ax.set_yscale("symlog", linthresh=LINEAR_RANGE, linscale=1)
    ticks = [tick for tick in _Y_TICKS if tick <= y_limit]
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_ylim(-0.08, y_limit)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(ax)
    return ax


def _draw_curve(ax: Axes, symbol: str, points: Sequence[Point], marker: str, quantity: str) -> None:
    """Draw on `ax` the regret and the bound at `points`, for the prior `symbol`.

    The regret's line has `marker` as its Matplotlib marker, and `quantity` as its legend name.
    """
    colour = PRIOR_COLOURS[symbol]
    lengths = [point.n for point in points]
    lower_regrets = [float(point.regret.lower) for point in points]
    upper_regrets = [float(point.regret.upper) for point in points]
    ax.fill_between(lengths, lower_regrets, upper_regrets, color=colour, alpha=0.2, linewidth=0)
    label = f"{PRIOR_LABELS[symbol]}: {quantity}"
    if lower_regrets != upper_regrets:
        label += ", at least"
    marker_size = 4 if marker == "o" else 7
    ax.plot(
        lengths, lower_regrets, marker=marker, markersize=marker_size, color=colour, label=label
    )

    regret_bounds = [nan if point.bound is None else float(point.bound) for point in points]
    label = f"{PRIOR_LABELS[symbol]}: bound"
    unbounded_lengths = [point.n for point in points if point.bound is None]
    if unbounded_lengths:
        label += f" (no mass found at $n$ = {unbounded_lengths[0]})"
    ax.plot(lengths, regret_bounds, ".--", markersize=3, color=colour, label=label)


def _bound_prefix_extensions(x: str, prior: str, searcher: Searcher) -> dict[str, Interval]:
    """Return bounds on `prior` at each proper prefix of `x`, and at both its one-bit extensions.

    `searcher` runs one search for each prefix. The lower bound at each nonempty prefix of `x` is
    raised to the greatest one at a longer prefix.
    """
    rho: dict[str, Interval] = {}
    lower_bound = Q(0)
    for n in reversed(range(len(x))):
        is_decided = partial(_is_prediction_decided, x[:n], x[n])
        rho |= searcher.compute_bounds(prior, length=1, prefix=x[:n], stop_when=is_decided)
        # A prefix has at least the mass that was found for its extensions.
        prefix = x[: n + 1]
        lower_bound = max(lower_bound, rho[prefix].lower)
        rho[prefix] = Interval(lower_bound, rho[prefix].upper)
    return rho


def _is_prediction_decided(prefix: str, next_bit: str, masses: Mapping[str, Interval]) -> bool:
    """Return True if the search for the bit after `prefix` can stop, given the bounds `masses`.

    The intervals for both bits must be disjoint, and the upper bound for the true `next_bit` must
    be at most `MAX_MASS_RATIO` times its lower bound.
    """
    are_disjoint = not masses[prefix + "0"].meets(masses[prefix + "1"])
    next_mass = masses[prefix + next_bit]
    return are_disjoint and next_mass.upper <= MAX_MASS_RATIO * next_mass.lower


def _compute_regret_points(mu: Noisy, rho: Mapping[str, Interval], length: int) -> Iterator[Point]:
    """Yield the regret of `rho` under the true measure `mu`, after 1 to `length` bits.

    `rho` maps each string to bounds on its mass. Each `Point` also has the thesis's bound.
    """
    regret = Interval.of(0)
    informed_loss = Q(0)
    for n in range(1, length + 1):
        for history in _list_possible_strings(mu, n - 1):
            zero_mass = rho[history + "0"]
            one_mass = rho[history + "1"]
            risks = [ZERO_ONE.risk(mu(history + "0"), mu(history + "1"), bit) for bit in (0, 1)]
            if zero_mass.meets(one_mass):
                incurred_risk = Interval(min(risks), max(risks))
            else:
                prediction = 1 if zero_mass < one_mass else 0
                incurred_risk = Interval.of(risks[prediction])
            regret += incurred_risk - min(risks)
            informed_loss += min(risks)
        yield Point(n, regret, _compute_regret_bound(mu, rho, n, informed_loss))


def _compute_regret_bound(
    mu: Noisy, rho: Mapping[str, Interval], n: int, informed_loss: Q
) -> Q | None:
    """Return an upper bound on the thesis's regret bound for `rho` under `mu`, after `n` bits.

    `informed_loss` is the expected loss of the predictor that knows `mu`. The thesis's bound
    decreases as ρ grows, so this uses the lower end of each interval in `rho`. The result is None
    if one of those that it needs is 0.
    """
    if not all(rho[x].lower for x in _list_possible_strings(mu, n)):
        return None
    if mu.fidelity == 1:
        return -log2(rho[mu.sequence(n)].lower).lower
    return regret_bound(informed_loss, divergence(mu, lambda x: rho[x].lower, n)).upper


def _list_possible_strings(mu: Noisy, length: int) -> list[str]:
    """Return the strings of `length` bits to which `mu` gives positive probability."""
    return [x for x, _ in support(mu, length) if len(x) == length]
