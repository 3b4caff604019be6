"""Section 2.1: monotone machines and the universal machine."""

from collections.abc import Callable, Sequence

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, given, holds, le, strategies, when
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import prefix_free_sets, programs
from speedcheck.claims.speed_priors.support import searches
from speedcheck.model import Q

_SIMULATED_STEPS = 12


def _make_prefix_free_set_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over prefix-free sets, for the deepest search that `setting` allows."""
    max_length = searches.MAX_OUTPUT_LENGTH
    search = setting.found(searches.get_max_phases(setting))
    outputs = search.outputs(max_length)
    outputs_by_length = [[x for x in outputs if len(x) == n] for n in range(max_length + 1)]
    unary_code = ["0" * n + "1" for n in range(max_length)]
    return checking.Enumerate(
        f"{setting.machine_name} after {search.phases} phases: the strings of each length up to "
        f"{max_length}, and 1, 01, 001, …",
        search=[search],
        X=[*outputs_by_length, unary_code],
    )


@claim(
    "speed-priors.kraft",
    "Kraft's inequality",
    statement="The programs that compute the members of a prefix-free set X are prefix-free "
    "themselves. So M gives X a total mass of at most 1.",
    formula=r"\sum_{x \in X} M(x) \le 1",
    omits=searches.LIMIT_OMISSION,
    parts=["prefix-free programs", "mass"],
    by=[
        searches.make_finite_search_route(X=strategies.prefix_free_sets(3)),
        _make_prefix_free_set_route,
    ],
    near_miss=NearMiss("X need not be prefix-free, and may be {0, 00, ε}", X=["0", "00", ""]),
    partial_sums=True,
)
def kraft_inequality_holds(search: model.Fast, X: Sequence[str]) -> Lines:
    """The programs that a run `search` of FAST has found for the prefix-free set `X` are
    prefix-free, and Σ M(x) ≤ 1 over `X`.
    """
    found_programs = [computation.program for x in X for computation in search.computations(x)]
    yield given(bool(found_programs))
    yield le(sum(map(model.M(search), X)), 1, "Σ M(x) ≤ 1")
    yield holds(model.is_prefix_free(found_programs), "the programs are prefix-free")


attach_proof(
    kraft_inequality_holds,
    prefix_free_sets.state_kraft_inequality,
    NearMiss("the mass is at most 9/10", bound=Q(9, 10)),
    covers="mass",
)


attach_proof(
    kraft_inequality_holds,
    prefix_free_sets.state_member_programs_are_prefix_free,
    NearMiss("no extension even prints a member", is_excluded=programs.has_output),
    covers="prefix-free programs",
)


@claim(
    "speed-priors.thm-2.1",
    "A universal machine",
    statement="One monotone machine U simulates every other: after a prefix-free header ⟨i⟩, it "
    "prints and halts on p as T_i does, with at most a polynomial slowdown.",
    formula=r"p \xrightarrow{T_i} x \iff \langle i \rangle p \xrightarrow{U} x",
    shadow=True,
    bittape=True,
    omits="universality over all machines; the mixed-input machine; that U prints nothing without "
    "a header",
    by=checking.Generate(
        f"Turing machines of 3 states, for {_SIMULATED_STEPS} steps",
        machine=strategies.turing_machines(),
        p=strategies.strings(6),
    ).examples(30),
    near_miss=NearMiss("BitTape simulates each step in 8 steps", slowdown=lambda source: 8),
)
def bittape_simulates_machine(
    machine: model.TuringMachine, p: str, *, slowdown: Callable[[str], int] = len
) -> Lines:
    """On the compiled header of `machine` followed by `p`, BitTape reproduces the output of
    `machine` on `p`, the input bits read at each print and, if `machine` stops, the stop reason.

    Once the header is fetched, each step of the machine costs at most one step for each instruction
    of the header. Only the generated machines are tested, each for a few steps.

    Near miss: `slowdown`, a function of the header's source, replaces that cost.
    """
    compiled = model.Compiled(machine)
    header = compiled.header
    expected = model.run(machine, p, _SIMULATED_STEPS)
    max_steps = len(header) + slowdown(compiled.text) * (expected.time + 2)
    actual = model.run(model.BitTape(), header + p, max_steps)
    n = len(expected.output)
    yield eq(actual.output[:n], expected.output, "the outputs")
    yield eq(
        [read_count - len(header) for read_count, _ in actual.prints[:n]],
        [read_count for read_count, _ in expected.prints],
        "the number of input bits read at each print",
    )
    has_stopped = expected.stop is not model.Stop.RUNNING
    yield when(has_stopped, eq(actual.stop, expected.stop, "the stop reasons"))


_LOOP_BODIES = st.recursive(
    st.sampled_from(".+><,"),
    lambda body: st.lists(body).map("".join) | body.map("[{}]".format),
    max_leaves=8,
)


@bittape_simulates_machine.also(
    by=checking.Generate(
        "bodies B of up to 8 instructions and their loops", body=_LOOP_BODIES
    ).examples(30),
    near_miss=NearMiss("B] is a header too", header_template="{}]"),
    bittape=True,
)
def header_is_fetched_first(body: str, *, header_template: str = "[{}]+]") -> Lines:
    """On BitTape, for the instructions B = `body`, all of `[B]+]` is fetched before B runs, so it
    can be a program's header.

    Near miss: `header_template` replaces `[B]+]`.
    """
    source = header_template.format(body)
    header = model.assemble(source)
    result = model.run(model.BitTape(), header, len(header) + 2)
    yield eq(result.state.code, source, "the code that is fetched before B runs")


@bittape_simulates_machine.also(
    by=checking.Generate("strings of up to 40 bits", x=strategies.strings(40, 1)).examples(30),
    near_miss=NearMiss(",.] is a header that copies its input", header_source=",.]"),
    bittape=True,
)
def header_copies_input(x: str, *, header_source: str = "[>,.<]+]") -> Lines:
    """On the header `[>,.<]+]` followed by a nonempty x, BitTape prints x with 23 + |x| bits read,
    at time 25 + 5|x|.

    Near miss: `header_source` replaces that header.
    """
    result = model.run(model.BitTape(), model.assemble(header_source) + x)
    yield eq(result.output, x, "the output")
    yield eq(result.prints[-1], (23 + len(x), 25 + 5 * len(x)), "(bits read, time)")
