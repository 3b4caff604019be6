"""Section 2.5: the environments that machines generate, and AIXI's mixture of them."""

from collections.abc import Mapping, Sequence
from itertools import product

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, le, working
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import headers
from speedcheck.claims.speed_priors.support import environment_laws, mixed_machines
from speedcheck.claims.speed_priors.support.mixed_machines import FixedProgram
from speedcheck.model import agents

_READ_AHEAD = "a machine may read an action before its cycle"
_INSTRUCTIONS = "?.+,"
# `st.text` would build a table of Unicode characters, which is slow.
_SOURCES = st.lists(st.sampled_from(_INSTRUCTIONS), min_size=3, max_size=10).map("".join)
_HEADER_CODES = [["0"], ["0", "10"], ["0", "1"], ["00", "1", "011"], ["00", "01", "10", "111"]]


def _make_bittape_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with the numbers of phases and cycles for `setting`."""
    phase_count, length = setting.size(quick=(14, 2), standard=(18, 3), deep=(20, 3))
    scope = f"mixed-input BitTape after {phase_count} phases, on all actions for {length} cycles"
    return checking.Enumerate(scope, phase_count=[phase_count], length=[length])


@claim(
    "speed-priors.def-2.14",
    "The priors of a mixed-input machine are environments",
    statement="M(e ‖ a) adds 2^−|p| for each program that prints the percepts e on the actions a, "
    "and is an environment. So is chapter 6's S_Kt(e ‖ a), which divides each term by its time. "
    "As in the repair of Theorem 2.15, the machine reads no action before its cycle.",
    formula=r"M(e_{1:t} \| a_{1:\infty}) = \sum_{p : (p, a_{1:t}) \to e_{1:t}} 2^{-|p|}",
    omits="the limit over infinitely many programs",
    by=_make_bittape_route,
    near_miss=NearMiss(_READ_AHEAD, clairvoyant=True, phase_count=16, length=2),
    bittape=True,
    partial_sums=True,
)
def priors_are_environments(phase_count: int, length: int, *, clairvoyant: bool = False) -> Lines:
    """On mixed-input BitTape, M, S_Fast and S_Kt after `phase_count` phases are chronological
    semimeasures for `length` cycles (Definition 2.13), with a root mass of at most 1.

    The machine's input includes the later actions.

    Near miss: with `clairvoyant`, the machine may read an action before its cycle.
    """
    conditionals = mixed_machines.make_machine_conditionals(
        model.MixedBitTape(), phase_count, clairvoyant=clairvoyant
    )
    for prior_type, nu in conditionals.items():
        symbol = prior_type.symbol
        yield from environment_laws.iterate_chronology_laws(nu, length, symbol=symbol)
        yield from environment_laws.iterate_semimeasure_laws(
            nu, length, root_relation=le, symbol=symbol
        )


attach_proof(
    priors_are_environments,
    headers.state_prior_is_chronological_semimeasure,
    NearMiss("the priors are measures", extension_relation=eq),
)


def _make_fixed_program_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with each `FixedProgram` of `_INSTRUCTIONS`, up to `setting`'s length."""
    max_length = setting.size(quick=3, standard=4, deep=6)
    machines = [
        FixedProgram("".join(instructions))
        for length in range(max_length + 1)
        for instructions in product(_INSTRUCTIONS, repeat=length)
    ]
    scope = (
        f"each machine that runs up to {max_length} of the instructions ? . + and , for 2 cycles"
    )
    return checking.Enumerate(scope, machine=machines, length=[2])


@claim(
    "speed-priors.thm-2.15",
    "Machines generate exactly the environments",
    statement="A function is a lower semicomputable environment if and only if some mixed-input "
    "machine, which reads no action before its cycle, generates it.",
    formula=r"\nu(e_{1:t} \| a_{1:\infty}) = \sum_{p : (p, a_{1:t}) \to_T e_{1:t}} 2^{-|p|}",
    shadow=True,
    omits="lower semicomputability, and machines with infinitely many programs",
    parts=["if", "only if"],
    covers="if",
    by=[
        _make_fixed_program_route,
        checking.Generate(
            "machines that run up to 10 of those instructions, for 3 cycles",
            machine=_SOURCES.map(FixedProgram),
            length=3,
        ).examples(30),
    ],
    near_miss=NearMiss(_READ_AHEAD, clairvoyant=True),
)
def machine_generates_environment(
    machine: model.MixedMachine, length: int, *, clairvoyant: bool = False
) -> Lines:
    """A finite `machine` that is stuck when it reads an action before its cycle generates a
    chronological semimeasure, for `length` cycles.

    Near miss: `clairvoyant` allows such a read.
    """
    nu = mixed_machines.make_machine_conditionals(machine, None, clairvoyant=clairvoyant)[model.M]
    yield from environment_laws.iterate_chronology_laws(nu, length)
    yield from environment_laws.iterate_semimeasure_laws(nu, length)


@machine_generates_environment.also(
    by=[
        checking.Generate(
            "tables of 3 cycles, in multiples of 2^−6", nu=strategies.environments(3)
        ).examples(10),
        checking.Examples("coin, echo and gate", nu=[agents.coin, agents.echo, agents.gate]),
    ],
    near_miss=NearMiss("2 bits of input are sufficient for 3 cycles", max_read=2),
    covers="only if",
)
def simulator_generates_table(nu: agents.Environment, *, max_read: int = 6) -> Lines:
    """A table `nu` of 3 cycles whose masses are multiples of 2^−6 is generated exactly, by a
    machine that reads 6 bits as a point of [0, 1) and decodes nested intervals.

    Near miss: the machine reads only `max_read` bits.
    """
    simulator = mixed_machines.Simulator(nu, max_read)
    machine_environment = agents.MachineEnvironment("solomonoff", None, simulator)
    for actions in model.strings_up_to(3):
        for percepts in model.strings_of(len(actions)):
            history = environment_laws.make_history(percepts, actions)
            label = f"the machine's mass = {environment_laws.format_mass(percepts, actions)}"
            yield eq(machine_environment.mass(history), nu.mass(history), label)


@machine_generates_environment.erratum(
    "false",
    "A machine that reads ahead need not generate a semimeasure",
    printed="Every mixed-input machine generates an environment, where ν(e_1:t ‖ a) counts the "
    "programs that print e_1:t after reading at most a_1:t. The argument after Definition 2.14, "
    "that M(e ‖ a) is a semimeasure, also assumes that a program which computes e_1 e_2 from "
    "a_1 a_2 has a prefix that computes e_1 from a_1.",
    repair="Let a machine be stuck once it reads an action of a later cycle than the percept that "
    "it is printing. For Definition 2.14, the counterexample refutes only that step of the "
    "argument, and not the statement about the whole sum.",
    by=checking.Examples("one machine", machine=[FixedProgram("??..")], actions=["00"]),
)
def _read_ahead_generates_semimeasure(machine: model.MixedMachine, actions: str) -> Lines:
    """The function ν that `machine` generates satisfies ν(00‖a) + ν(01‖a) ≤ ν(0‖a_1) for
    a = `actions`, even if `machine` reads an action before its cycle.
    """
    nu = mixed_machines.make_machine_conditionals(machine, None, clairvoyant=True)[model.M]
    child_masses = nu("00", actions), nu("01", actions)
    yield working("the machine", "reads two actions and no program, and prints the second twice")
    yield working(f"ν(00‖{actions}), ν(01‖{actions})", child_masses)
    label = f"ν(00‖{actions}) + ν(01‖{actions}) ≤ ν(0‖{actions[0]})"
    yield le(sum(child_masses), nu("0", actions[0]), label)


def _generate_members(headers: Sequence[str]) -> st.SearchStrategy[dict[str, agents.Environment]]:
    """Generate a table of 2 cycles for each of `headers`."""
    return st.fixed_dictionaries(dict.fromkeys(headers, strategies.environments(2)))


@claim(
    "speed-priors.thm-2.16",
    "M is a mixture of the environments",
    statement="If U runs a machine that generates ν_i after the header c_i, then M(e ‖ a) is the "
    "mixture of the ν_i with weights 2^−|c_i|, after at least one cycle. Before the first cycle "
    "that needs a complete code of headers, as in the erratum of Theorem 2.9.",
    formula=r"M(e_{1:t} \| a) = \sum_i 2^{-|c_i|} \nu_i(e_{1:t} \| a) \qquad (t \ge 1)",
    shadow=True,
    omits="the universal machine, and the infinite class of lower semicomputable environments",
    by=[
        checking.Generate(
            "up to 4 tables of 2 cycles, with headers of up to 3 bits",
            members=st.one_of(*map(_generate_members, _HEADER_CODES)),
        ).examples(25),
        checking.Enumerate(
            "each assignment of coin, echo or gate to the headers 0 and 10",
            members=[
                {"0": first, "10": second}
                for first, second in product([agents.coin, agents.echo, agents.gate], repeat=2)
            ],
        ),
    ],
    near_miss=NearMiss("it also holds before the first cycle", min_length=0),
)
def prior_equals_mixture(
    members: Mapping[str, agents.Environment], *, min_length: int = 1
) -> Lines:
    """On the machine that simulates ν_c = `members[c]` after each header c,
    M(e ‖ a) = Σ 2^−|c|·ν_c(e ‖ a) in the limit, for 1 or 2 percepts.

    Near miss: `min_length`, the minimum number of percepts, is 0.
    """
    weights = [model.two_to(-len(header)) for header in members]
    xi = environment_laws.make_conditional(agents.BayesMixture(members.values(), weights))
    for actions in model.strings_of(2):
        machines = {
            header: model.WithActions(mixed_machines.Simulator(nu, max_read=4), actions)
            for header, nu in members.items()
        }
        prior = model.M(model.Fast(model.Dispatch(machines), None))
        for percepts in model.strings_up_to(2):
            if len(percepts) >= min_length:
                label = f"{environment_laws.format_mass(percepts, actions, 'M')} = Σ 2^−|c|·ν"
                yield eq(prior(percepts), xi(percepts, actions), label)


attach_proof(
    prior_equals_mixture,
    headers.state_solomonoff_prior_equals_header_mixture,
    NearMiss("the weights are 2^(1−|c|)", factor=model.Q(1, 2)),
)
