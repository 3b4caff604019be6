"""Strategies for losses, classes of measures, approximations, and machines that test them."""

from typing import Any

from hypothesis import strategies as st

from speedcheck.checking.strategies.machines import table_machines
from speedcheck.checking.strategies.sequences import fractions, semimeasures, shares
from speedcheck.model import Fast, Mixture, Q, TableMachine, strings_of, strings_up_to
from speedcheck.model.prediction import ZERO_ONE, Loss

__all__ = [
    "accuracies",
    "classes",
    "crowded_machines",
    "losses",
    "machine_outputs",
    "tables",
    "ties",
    "tilts",
]


def losses(*, free: bool = False) -> st.SearchStrategy[Loss]:
    """Generate losses in [0, 1], often 0-1 loss. With `free`, a correct prediction costs 0."""
    error_loss = fractions(6)
    match_loss = st.just(Q(0)) if free else error_loss
    matrices = st.tuples(st.tuples(match_loss, error_loss), st.tuples(error_loss, match_loss))
    return st.just(ZERO_ONE) | matrices.map(Loss)


def ties() -> st.SearchStrategy[int]:
    """Generate the bit that is predicted on a tie."""
    return st.integers(0, 1)


def accuracies() -> st.SearchStrategy[Q]:
    """Generate values of ε from 1/8 to 7/8."""
    return fractions(8, least=1, most=7)


def tables(depth: int, values: list[Any]) -> st.SearchStrategy[dict[str, Any]]:
    """Generate dicts that map each string of up to `depth` bits to one of `values`."""
    keys = list(strings_up_to(depth))

    def build_table(random_bytes: bytes) -> dict[str, Any]:
        return {x: values[byte % len(values)] for x, byte in zip(keys, random_bytes, strict=True)}

    return st.binary(min_size=len(keys), max_size=len(keys)).map(build_table)


def tilts(depth: int) -> st.SearchStrategy[dict[str, Q]]:
    """Generate a relative error, as a multiple of ε, for each string of up to `depth` bits."""
    # An error that always favours the same bit changes the most predictions.
    biased_tables = st.sampled_from("01").map(
        lambda bit: {x: Q(1 if x.endswith(bit) else -1) for x in strings_up_to(depth)}
    )
    return tables(depth, [Q(0), Q(1), Q(-1), Q(1, 3), Q(-1, 2)]) | biased_tables


def classes(depth: int, *, measures: bool = False) -> st.SearchStrategy[Mixture]:
    """Generate mixtures of a measure and up to two semimeasures, as tables of `depth` bits.

    The measure is first, and every weight is positive. With `measures`, every member is a measure
    and the weights sum to 1.
    """

    def make_mixture_strategy(member_count: int) -> st.SearchStrategy[Mixture]:
        """Generate mixtures of `member_count` members."""
        members = (
            semimeasures(depth, denominator=6, measure=measures or index == 0)
            for index in range(member_count)
        )
        return st.builds(
            Mixture, st.tuples(*members), shares(member_count, whole=measures, positive=True)
        )

    return st.one_of(*map(make_mixture_strategy, (1, 2, 3)))


def crowded_machines() -> st.SearchStrategy[TableMachine]:
    """Generate machines with much mass at one cost, which maximises the tail of a search.

    For each first bit, all programs of one length print 0 at the same time.
    """

    def build_machine(*lengths_and_delays: tuple[int, int]) -> TableMachine:
        """Return the machine with one (program length, delay) pair for each first bit."""
        return TableMachine(
            {
                first_bit + suffix: [("0", length + delay)]
                for first_bit, (length, delay) in zip("01", lengths_and_delays, strict=True)
                for suffix in strings_of(length - 1)
            }
        )

    length_and_delay = st.tuples(st.integers(1, 5), st.sampled_from([0, 0, 1, 2, 7, 16]))
    independent_machines = st.builds(build_machine, length_and_delay, length_and_delay)
    symmetric_machines = length_and_delay.map(lambda pair: build_machine(pair, pair))
    return independent_machines | symmetric_machines


@st.composite
def machine_outputs(draw: st.DrawFn) -> dict[str, Any]:
    """Generate cases with a finite `machine`, and a nonempty string `x` that it prints."""
    machine = draw(table_machines(3) | crowded_machines())
    outputs = sorted(
        {computation.output for computation in Fast(machine, None).all_computations(3)} - {""}
    )
    if not outputs:
        return {"machine": TableMachine({"0": [("0", 1)]}), "x": "0"}
    return {"machine": machine, "x": draw(st.sampled_from(outputs))}
