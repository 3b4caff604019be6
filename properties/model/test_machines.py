"""Properties of the machines on generated programs and tables."""

from hypothesis import given
from hypothesis import strategies as st

from speedcheck.checking.strategies import semimeasures, strings, table_machines
from speedcheck.model import (
    Decoder,
    Q,
    Stop,
    assemble,
    disassemble,
    run,
    strings_up_to,
    two_to,
)


@given(strings(40), st.none() | strings(4))
def test_assemble_inverts_disassemble(program, actions):
    text = disassemble(program, actions=actions, steps=200)
    assert assemble(text, mixed=actions is not None) == program


@given(table_machines())
def test_table_machine_follows_its_table(machine):
    for p in (*machine.prints, *machine.halts):
        events = [
            (length, *event)
            for length in range(len(p) + 1)
            for event in machine.prints.get(p[:length], ())
        ]
        result = run(machine, p)
        assert result.prints == tuple((read_count, time) for read_count, _, time in events)
        assert result.output == "".join(bit for _, bit, _ in events)
        assert (result.stop is Stop.HALTED) == (p in machine.halts)


@given(semimeasures(3), strings(10))
def test_decoder_prints_strings_whose_intervals_contain_its_input(nu, p):
    decoder = Decoder(nu)
    input_lower = Q(int(p or "0", 2), 2 ** len(p))
    output = run(decoder, p).output
    for x in strings_up_to(3):
        start, end = decoder.interval(x)
        assert output.startswith(x) == (
            start <= input_lower and input_lower + two_to(-len(p)) <= end
        )
