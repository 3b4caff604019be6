"""Decoders of semimeasures and the routes that supply them, for the claims of chapter 4."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, floor, gcd
from typing import Any

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, le, strategies
from speedcheck.model import Q, prediction
from speedcheck.model.machines.decoder import State
from speedcheck.model.machines.machine import lift_event

#: The length of the longest strings in a generated estimator.
ESTIMATOR_DEPTH = 3

#: The true measures μ for `make_estimator_route`.
MEASURES = strategies.semimeasures(ESTIMATOR_DEPTH, denominator=6, measure=True)


def make_finite_decoder(nu: model.Semimeasure, n: int) -> model.Decoder:
    """Return a finite decoder of `nu` that has the shortest program of each `n`-bit string of
    positive mass. By equation 4.2, that program has fewer than log(4/ν(x)) bits.
    """
    min_mass = min(mass for _, mass in prediction.support(nu, n))
    return model.Decoder(nu, max_read=model.ceil_log2(int(4 // min_mass)))


def search_with_header(header: str, machine: model.Machine) -> model.Fast:
    """Return the complete search of the machine that reads `header` and then runs `machine`."""
    return model.Fast(model.Dispatch({header: machine}), None)


def find_shortest_computation(search: model.Fast, x: str) -> model.Computation:
    """Return the computation of `x` in `search` with the shortest program. Its time is T(x)."""
    return min(search.computations(x), key=lambda computation: len(computation.program))


def compute_expected_time(mu: model.Semimeasure, search: model.Fast, n: int) -> Q:
    """Return the expectation of T(x) in `search`, for `n`-bit strings x drawn from `mu`."""
    return prediction.expectation(mu, n, lambda x: Q(find_shortest_computation(search, x).time))


def compute_max_ratio(mu: model.Semimeasure, nu: model.Semimeasure, n: int) -> Q:
    """Return the minimum a such that `mu` ≤ a·`nu` on all strings of up to `n` bits."""
    return max(mass / nu(x) for x, mass in prediction.support(mu, n))


def iterate_regret_bounds(
    mu: model.Semimeasure,
    search: model.Fast,
    n: int,
    loss: prediction.Loss,
    tie: int,
    divergence_bound: model.Interval,
) -> Lines:
    """Yield D_n(`mu`‖S_Kt) ≤ D = `divergence_bound`, and that the regret of Λ_{S_Kt} under `loss`
    is at most 2D + 2√(L·D). S_Kt is the prior of `search`, and `tie` is its decision on a tie.
    """
    prior = model.SKt(search)
    informed_loss = prediction.expected_loss(mu, prediction.Lambda(mu, loss), n, loss)
    regret_bound = prediction.regret_bound(informed_loss, divergence_bound)
    yield le(prediction.regret(mu, prior, n, loss, tie), regret_bound, "regret ≤ 2D + 2√(L·D)")
    yield le(prediction.divergence(mu, prior, n), divergence_bound, "D_n(μ‖S_Kt) ≤ D")


@dataclass(frozen=True)
class DelayedDecoder:
    """A `decoder` that spends i^`degree` steps on each of two evaluations of ν before bit i."""

    decoder: model.Decoder
    degree: int

    def start(self) -> tuple[State, int]:
        """Return the decoder's initial state, with a delay of 0 steps."""
        return self.decoder.start(), 0

    def step(self, state: tuple[State, int]) -> model.Step | model.Read:
        """Return the decoder's next step from `state`, or an idle step in place of a print whose
        delay has not elapsed.
        """
        decoder_state, delay = state
        event = self.decoder.step(decoder_state)
        is_print = isinstance(event, model.Step) and event.prints != ""
        if is_print and delay < 2 * (len(decoder_state.x) + 1) ** self.degree:
            return model.Step((decoder_state, delay + 1))
        return lift_event(event, lambda step: (step.state, 0))


def make_interval_semimeasure(low: Q, high: Q) -> model.TableSemimeasure:
    """Return a semimeasure whose decoder assigns the interval [`low`, `high`) to the string 1."""
    return model.TableSemimeasure({"": Q(1), "0": low, "1": high - low})


def list_programs_in_interval(
    low: Q, high: Q, max_length: int, *, only_maximal: bool = True
) -> list[str]:
    """Return the programs of up to `max_length` bits whose dyadic cell is in [`low`, `high`).

    With `only_maximal`, extensions of such a program are excluded. The order is lexicographic.
    """
    # A cell is a range of indices of the cells of `max_length` bits.
    first_index = ceil(low * 2**max_length)
    end_index = floor(high * 2**max_length)
    programs = []
    pending_cells = [("", 0, 2**max_length)]
    while pending_cells:
        program, start, cell_width = pending_cells.pop()
        if start >= end_index or start + cell_width <= first_index:
            continue
        is_inside = first_index <= start and start + cell_width <= end_index
        if is_inside:
            programs.append(program)
        if cell_width > 1 and not (is_inside and only_maximal):
            half_width = cell_width // 2
            pending_cells += [
                (program + "1", start + half_width, half_width),
                (program + "0", start, half_width),
            ]
    return programs


def make_interval_route(max_denominator: int, **axes: Any) -> checking.Enumerate:
    """Return a route over each nonempty interval in [0, 1] with a denominator of up to
    `max_denominator`, as the interval of `x` in the decoder of `nu`, crossed with `axes`.
    """

    def iterate_cases() -> Iterator[checking.Case]:
        """Yield one case for each nonempty interval, at its least common denominator."""
        for denominator in range(1, max_denominator + 1):
            for high in range(1, denominator + 1):
                for low in range(high):
                    if gcd(low, high, denominator) == 1:
                        nu = make_interval_semimeasure(Q(low, denominator), Q(high, denominator))
                        yield {"nu": nu, "x": "1"}

    scope = f"every interval with a denominator of up to {max_denominator}"
    return checking.Enumerate(scope, iterate_cases, **axes)


def make_table_route(**arguments: Any) -> checking.Generate:
    """Return a route that generates a table `nu` and a string `x`, besides `arguments`."""
    return checking.Generate(
        "tables in twelfths, strings of up to 4 bits",
        nu=strategies.semimeasures(4),
        x=strategies.strings(4, 1),
        **arguments,
    ).examples(40)


def make_estimator_route(**arguments: Any) -> checking.Generate:
    """Return a route that generates `nu`, a length `n` and a `header`, besides `arguments`."""
    return checking.Generate(
        f"decoders of tables in sixths, up to {ESTIMATOR_DEPTH} bits, with headers of up to 2 bits",
        nu=strategies.semimeasures(ESTIMATOR_DEPTH, denominator=6, positive=True),
        n=st.integers(1, ESTIMATOR_DEPTH),
        header=strategies.strings(2),
        **arguments,
    ).examples(30)


def make_uniform_route(**axes: Any) -> checking.Enumerate:
    """Return a route over `n`, `header` and `axes` with a uniform `nu`, where bounds are tight."""
    return checking.Enumerate(
        "the uniform measure's decoder, up to 6 bits, with and without a header",
        nu=[prediction.Bernoulli()],
        n=range(1, 7),
        header=["", "10"],
        **axes,
    )
