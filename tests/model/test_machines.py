"""Examples of each machine against its definition."""

import pickle
from itertools import count
from types import SimpleNamespace

import pytest

from speedcheck.model import (
    BitTape,
    Compiled,
    Decoder,
    Dispatch,
    InputError,
    MixedBitTape,
    Q,
    Read,
    Rule,
    Run,
    Step,
    Stop,
    TableMachine,
    TableSemimeasure,
    TuringMachine,
    WithActions,
    assemble,
    disassemble,
    run,
    two_to,
)
from speedcheck.model.machines import bittape, compiler
from tests.model.sizes import LARGE_COUNT

BUSY_BEAVERS = [
    ("1RB 1LB 1LA 1RH", 6, 4),
    ("1RB 1RH 1LB 0RC 1LC 1LA", 21, 5),
    ("1RB 1LB 1LA 0LC 1RH 1LD 1RD 0RA", 107, 13),
]


class ConstantMachine:
    """A machine whose every step returns `event`, without validating it."""

    def __init__(self, event):
        self.event = event

    def start(self):
        """Return the state 0."""
        return 0

    def step(self, state):
        """Return `event`, whatever the `state`."""
        return self.event


@pytest.mark.parametrize(
    ("program", "text", "output", "prints"),
    [
        ("0001", ".]", "000", [(2, 3), (4, 7), (4, 9)]),
        ("0010001", ".+]", "0101", [(2, 3), (7, 11), (7, 14)]),
        ("1111100000110000110", "[+.]+.<", "1", [(16, 19)]),
        ("111010001011", ",1.]011", "1011", [(7, 8), (10, 13), (11, 16), (12, 19)]),
        (
            "1011111101000110011111100101",
            ">[>.]+[<]]",
            "0101101110111101",
            [(28, 39), (28, 51), (28, 54)],
        ),
    ],
)
def test_bittape_program_has_known_text_output_and_print_times(program, text, output, prints):
    result = run(BitTape(), program, steps=1000)
    assert result.output.startswith(output)
    assert list(result.prints[: len(prints)]) == prints
    assert (assemble(text), disassemble(program, steps=1000)) == (program, text)


@pytest.mark.parametrize(
    ("text", "steps", "stop", "read", "time"),
    [
        ("[+.]+.<", 100, Stop.HALTED, 19, 23),
        ("[+.]+.<", 23, Stop.HALTED, 19, 23),
        ("[+.]+.<", 22, Stop.RUNNING, 19, 22),
        (".", 100, Stop.NEEDS_INPUT, 2, 3),
        ("].", 100, Stop.RUNNING, 2, 100),
        ("[[]]<", 100, Stop.HALTED, 15, 17),
        ("", 0, Stop.RUNNING, 0, 0),
    ],
)
def test_run_reports_stop_reason(text, steps, stop, read, time):
    result = run(BitTape(), assemble(text), steps)
    assert (result.stop, result.read, result.time) == (stop, read, time)


def test_tape_starts_at_cell_0():
    assert run(BitTape(), assemble("+>>+>>+>+<<<")).state.tape == "101011"


def test_codewords_have_kraft_sum_1():
    assert sum(two_to(-len(assemble(instruction))) for instruction in ".]+><,[") == 1
    assert sum(two_to(-len(assemble(instruction, mixed=True))) for instruction in ".]+><,[?") == 1


def test_mixed_input_machine_reads_actions():
    result = run(WithActions(MixedBitTape(), "1 0 1"), "111010001")
    assert result.output == "101"
    assert result.prints == ((7, 9), (9, 14), (9, 17))
    assert result.stop == Stop.STUCK


def test_disassembly_follows_the_given_actions():
    assert disassemble(assemble("?[,0]", mixed=True), actions="1") == "?[,0]"
    assert disassemble(assemble("?.", mixed=True), actions="") == "?00"


@pytest.mark.parametrize(
    ("text", "options", "output"),
    [
        ("??.", {}, ""),
        ("??.", {"clairvoyant": True}, "1"),
        ("??.?", {"action_bits": 2}, "1"),
        ("???.", {"action_bits": 2}, ""),
        ("?.?.", {}, "01"),
        ("?.?.", {"percept_bits": 2}, "0"),
        ("?..?.", {"percept_bits": 2}, "001"),
        ("?..?.?.", {"percept_bits": 2}, "001"),
        ("?.?.", {"action_bits": 2, "percept_bits": 3}, "01"),
    ],
)
def test_only_a_clairvoyant_machine_reads_an_action_of_a_later_cycle(text, options, output):
    machine = WithActions(MixedBitTape(), "0110", **options)
    assert run(machine, assemble(text, mixed=True)).output == output


@pytest.mark.parametrize(("table", "steps", "ones"), BUSY_BEAVERS)
def test_compiled_busy_beaver_leaves_the_same_tape(table, steps, ones):
    machine = TuringMachine.parse(table)
    direct_run = run(machine, "")
    compiled = Compiled(machine)
    assert (direct_run.stop, direct_run.time, len(direct_run.state.ones)) == (
        Stop.HALTED,
        steps,
        ones,
    )
    simulated_run = run(BitTape(), compiled.header, 10**5)
    assert (simulated_run.stop, simulated_run.read) == (Stop.HALTED, len(compiled.header))
    assert compiled.ones(simulated_run.state.tape) == direct_run.state.ones


def test_compiled_text_has_no_left_move_followed_by_a_right_move():
    assert "<>" not in Compiled(TuringMachine.parse("1RB 1LB 1LA 1RH")).text


def test_busy_beaver_notation_may_have_lowercase_letters_and_underscores():
    assert TuringMachine.parse("1rb_1lb_1la_1rh") == TuringMachine.parse("1RB 1LB 1LA 1RH")


def test_turing_machine_reads_prints_and_moves_in_one_step():
    negating_rules = Rule(0, "R", "A", prints="1"), Rule(1, "L", "A", prints="0")
    result = run(TuringMachine({"A": (negating_rules, Rule(1, "N", "end"))}), "0110")
    assert (result.output, result.prints[-1], result.stop) == ("1001", (4, 4), Stop.HALTED)
    assert result.state == ("end", 0, {0, 1})


def test_dispatch_runs_the_machine_for_its_header():
    machine = Dispatch({"0": BitTape(), "1 0": TableMachine({"": [("1", 1)]}, halts=[""])})
    assert run(machine, "000").prints == ((3, 4),)
    assert run(machine, "10") == Run("1", ((2, 3),), Stop.HALTED, 2, 4, None)
    assert run(machine, "11").stop is Stop.STUCK
    assert run(Dispatch({"": BitTape()}), "00").prints == ((2, 3),)


def test_decoder_takes_one_step_per_read_and_per_print():
    assert run(Decoder(lambda x: two_to(-len(x))), "10").prints == ((1, 2), (2, 4))


def test_decoder_reads_a_boundary_point_until_max_read():
    one_third_semimeasure = TableSemimeasure({"": 1, "0": "1/3"})
    assert run(Decoder(one_third_semimeasure), "01" * 20).stop is Stop.NEEDS_INPUT
    limited_run = run(Decoder(one_third_semimeasure, max_read=5), "01" * 20)
    assert (limited_run.stop, limited_run.read) == (Stop.STUCK, 5)


@pytest.mark.parametrize(
    ("call", "message_pattern"),
    [
        (lambda: assemble(".x"), "'x' at position 2 is not a bit or an instruction"),
        (lambda: assemble("?"), "needs actions"),
        (lambda: run(BitTape(), "012"), "'2' at position 3 is not a bit"),
        (lambda: run(BitTape(), "0", -1), "steps must be at least 0"),
        (lambda: run(BitTape(), "0", 1.5), "an integer"),
        (lambda: run(ConstantMachine(Step(0, 1)), ""), "may print"),
        (lambda: run(ConstantMachine(Step(0, 0)), ""), "may print"),
        (lambda: run(ConstantMachine((0, "1")), ""), "must return a Step"),
        (lambda: run(ConstantMachine(Read(Step(0), 1)), "0"), "must return a Step"),
        (lambda: TableMachine({"00": [("0", 1)]}), "cannot print at 1, before 2"),
        (lambda: TableMachine({"": [("0", 0)]}), "cannot print at 0, before 1"),
        (lambda: TableMachine({"": [("0", 2), ("0", 2)]}), "cannot print at 2, before 3"),
        (lambda: TableMachine({"": [("0", 4)], "1": [("0", 4)]}), "cannot print at 4, before 5"),
        (lambda: TableMachine({"": [("2", 1)]}), "must print .bit, time. pairs"),
        (lambda: TableMachine({"00": []}, halts=["0"]), "halts, so the table cannot extend it"),
        (lambda: Dispatch({"0": BitTape(), "01": BitTape()}), "prefix-free"),
        (lambda: Dispatch({}), "nonempty"),
        (lambda: Dispatch({"0": "BitTape"}), "must be an object with start"),
        (lambda: run(BitTape, "0"), r"write BitTape\(\)"),
        (lambda: run(SimpleNamespace(start=list), "0"), "must be an object with start"),
        (lambda: assemble("!"), "'!' at position 1 is not a bit or an instruction"),
        (lambda: TableMachine({"": [("0", 3), ("0", 3)]}), "cannot print at 3, before 4"),
        (lambda: TableMachine({"": [("0", 3, 4)]}), "must print .bit, time. pairs"),
        (lambda: TableMachine({"": [("0",)]}), "must print .bit, time. pairs"),
        (lambda: TuringMachine({"A": [Rule(0, "L", "A")]}), "must have two entries"),
        (lambda: TuringMachine({"A": [Rule(0, "L", "A")] * 3}), "must have two entries"),
        (lambda: run(Decoder({"0": Q(-1, 2), "1": 1}.get), "0", 0), "not a semimeasure"),
        (lambda: run(Decoder({"0": 1, "1": Q(-1, 2)}.get), "0", 0), "not a semimeasure"),
        (lambda: run(Decoder(lambda x: 1), "0"), "not a semimeasure"),
        (
            lambda: run(Decoder(lambda x: Q(3, 4)), "0"),
            "3/4 and .1. has 3/4, but the interval of .. has width 1",
        ),
        (lambda: Decoder(lambda x: 0, max_read=-1), "at least 0"),
        (lambda: TuringMachine.parse("1RB 2LA"), "'2LA' is not a rule"),
        (lambda: TuringMachine.parse("1RB"), "two rules"),
        (lambda: TuringMachine({}), "at least one state"),
        (lambda: Rule(2, "L", "A"), "must write"),
        (lambda: Rule(0, "U", "A"), "must write"),
        (lambda: Rule(0, "L", "A", "01"), "must write"),
        (lambda: WithActions(MixedBitTape(), "0", action_bits=0), "at least 1"),
        (lambda: WithActions(MixedBitTape(), "0", percept_bits=0), "at least 1"),
    ],
)
def test_invalid_machine_argument_raises_with_cause(call, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        call()


def test_decoder_error_names_the_masses_that_exceed_their_interval():
    masses = {"0": Q(1, 2), "1": Q(1, 2), "10": Q(1, 3), "11": Q(1, 4)}
    with pytest.raises(
        InputError, match=r"1/3 and '11' has 1/4, but the interval of '1' has width 1/2"
    ):
        run(Decoder(masses.get), "11")


def test_loop_may_start_at_the_first_instruction():
    # The first pass skips the loop. The second enters it, and its `]` jumps back to index 0.
    assert run(BitTape(), assemble("[.]+]"), 200).output.startswith("111")
    assert run(BitTape(), assemble("[+.]+.]"), 200).output.startswith("10101")


def test_execution_continues_after_a_read_at_an_odd_index():
    assert run(BitTape(), assemble(">,0.,1.")).output == "01"


def test_long_program_is_read_to_its_end():
    text = "+" * LARGE_COUNT
    program = assemble(text)
    result = run(BitTape(), program)
    assert (result.stop, result.read) == (Stop.NEEDS_INPUT, 3 * LARGE_COUNT)
    assert disassemble(program) == text


def test_run_takes_10_000_steps_by_default():
    assert run(ConstantMachine(Step(0)), "").time == 10_000


def test_disassembly_stops_at_the_first_missing_action():
    program = assemble("?.", mixed=True)
    assert disassemble(program, actions="", steps=10**9) == "?00"


def test_initial_state_has_a_blank_tape_and_no_code():
    expected = "State(code='', pc=0, tape='0', head=0, partial_codeword='', skip_depth=0)"
    assert repr(BitTape().start()) == expected


def test_pickled_state_keeps_both_sides_of_the_tape():
    state = run(BitTape(), assemble("+>>+>>+>+>+<<<")).state
    assert pickle.loads(pickle.dumps(state)) == state


def test_run_repr_omits_the_state():
    assert "state" not in repr(run(BitTape(), ""))


def test_machine_is_stuck_after_the_last_of_many_actions():
    machine = WithActions(MixedBitTape(), "1" * LARGE_COUNT)
    result = run(machine, assemble("?.]", mixed=True))
    assert (result.output, result.stop) == ("1" * LARGE_COUNT, Stop.STUCK)


def test_action_of_an_earlier_cycle_can_be_read_late():
    assert run(WithActions(MixedBitTape(), "1"), assemble("..?.", mixed=True)).output == "001"


def test_decoder_respects_a_large_max_read():
    decoder = Decoder(TableSemimeasure({"": 1, "0": "1/3"}), max_read=LARGE_COUNT)
    assert run(decoder, "01" * LARGE_COUNT).read == LARGE_COUNT


def test_decoder_is_stuck_once_its_input_is_beyond_every_interval():
    result = run(Decoder(TableSemimeasure({"": 1, "0": "1/3"})), "1")
    assert (result.stop, result.read) == (Stop.STUCK, 1)
    assert run(Decoder(lambda x: two_to(-2 * len(x))), "1").stop is Stop.STUCK


def test_table_machine_accepts_integer_bits():
    assert TableMachine({"": [(0, 1), (1, 2)]}) == TableMachine({"": [("0", 1), ("1", 2)]})


def test_table_machine_reads_after_a_program_whose_last_print_is_at_the_read():
    machine = TableMachine({"0": [("1", 1)], "00": [("0", 2)]})
    assert run(machine, "00").prints == ((1, 1), (2, 2))


def test_compiled_machine_reads_prints_and_stays_in_place():
    negating_rules = Rule(0, "N", "A", prints="1"), Rule(1, "N", "B", prints="0")
    stay_rule = Rule(1, "N", "end", prints="1")
    machine = TuringMachine({"A": (negating_rules, stay_rule), "B": (stay_rule, stay_rule)})
    compiled = Compiled(machine)
    result = run(BitTape(), compiled.header + "001", 10**5)
    assert (result.output, result.stop) == ("1101", Stop.HALTED)
    assert compiled.ones(result.state.tape) == {0}


@pytest.mark.parametrize(("move", "head_indices"), [("R", [0, 1, 2]), ("L", [0, -1, -2])])
def test_compiled_block_has_12_cells_and_two_more_per_state(move, head_indices):
    text = " ".join(f"1{move}{state} 1{move}{state}" for state in "BCH")
    compiled = Compiled(TuringMachine.parse(text))
    tape = run(BitTape(), compiled.header, 10**5).state.tape
    assert compiled.ones(tape) == set(head_indices)
    # The head of the Turing machine stops in block 3 on the right, or in block 2 on the left.
    assert len(tape) == (12 + 2 * 3) * (4 if move == "R" else 3)


def test_code_is_fetched_beyond_a_thousand_instructions():
    assert run(BitTape(), assemble("++" * LARGE_COUNT + "+."), steps=10**5).output == "1"


def test_fields_of_a_compiled_block_tile_its_first_12_cells():
    single_cells = [
        compiler._RUNNING,
        compiler._INPUT_OUTPUT,
        compiler._IS_ORIGIN,
        compiler._HALT_FLAG,
    ]
    pair_offsets = [
        compiler._TAPE,
        compiler._TAPE_SCRATCH,
        compiler._INPUT_SCRATCH,
        compiler._ORIGIN_SCRATCH,
    ]
    paired_cells = [offset + index for offset in pair_offsets for index in (0, 1)]
    assert sorted(single_cells + paired_cells) == list(range(compiler._STATE_FLAGS))


def test_disassembly_takes_100_000_steps_by_default(monkeypatch):
    step_counter = count()
    idle_step = Step(BitTape().start())

    def count_step(state, instructions):
        next(step_counter)
        return idle_step

    monkeypatch.setattr(bittape, "_compute_step", count_step)
    disassemble("")
    assert next(step_counter) == 100_000


def test_loop_searches_for_its_matching_bracket_once():
    bittape._find_matching_bracket.cache_clear()
    run(BitTape(), assemble("+[.]"), 100)
    assert bittape._find_matching_bracket.cache_info().misses == 1
