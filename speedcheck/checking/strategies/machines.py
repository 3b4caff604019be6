"""Strategies for machines."""

from itertools import product

from hypothesis import strategies as st

from speedcheck.model.fast import Fast
from speedcheck.model.machines.table import TableMachine
from speedcheck.model.machines.turing import Rule, TuringMachine

__all__ = ["searches", "table_machines", "turing_machines"]

# The behaviour of one program: its (bit, delay) prints, and whether it then is stuck, halts or
# reads. Hypothesis shrinks towards the first item of a list, and repeated items have more weight.
_PRINT_EVENTS = list(product("001", [0, 0, 1, 1, 2, 3, 5, 12]))
_PRINT_SEQUENCES = [
    *[()] * len(_PRINT_EVENTS) ** 2,
    *[(event,) for event in _PRINT_EVENTS for _ in _PRINT_EVENTS],
    *product(_PRINT_EVENTS, _PRINT_EVENTS),
]
_PRINT_STRATEGY = st.sampled_from(_PRINT_SEQUENCES)
_ENDING_STRATEGY = st.sampled_from(["stuck", "halts", "reads", "reads", "reads"])


@st.composite
def table_machines(
    draw: st.DrawFn, depth: int = 4, *, print_before_read: bool = True
) -> TableMachine:
    """Generate finite machines whose programs have at most `depth` bits.

    If `print_before_read` is false, a machine prints nothing before it has read a bit.
    """
    prints: dict[str, list[tuple[str, int]]] = {}
    halts: list[str] = []

    def add_program(program: str, read_time: int) -> None:
        """Draw the behaviour of `program`, which is read by `read_time`, and of its extensions.

        It is stored in `prints` and `halts`.
        """
        last_time = read_time
        min_time = max(read_time, 1)
        for bit, delay in draw(_PRINT_STRATEGY) if program or print_before_read else ():
            last_time = min_time + delay
            min_time = last_time + 1
            prints.setdefault(program, []).append((bit, last_time))
        ending = draw(_ENDING_STRATEGY) if program or print_before_read else "reads"
        if ending == "reads" and len(program) < depth:
            add_program(program + "0", last_time + 1)
            add_program(program + "1", last_time + 1)
        elif ending == "halts":
            halts.append(program)

    add_program("", 0)
    return TableMachine(prints, halts)


def turing_machines(states: int = 3) -> st.SearchStrategy[TuringMachine]:
    """Generate monotone Turing machines with `states` states and the halting state H."""
    names = [f"q{i}" for i in range(states)]
    fields = [0, 1], "RLN", [*names, *names, "H"], ["", "0", "1"]
    rules = st.sampled_from([Rule(*choice) for choice in product(*fields)])
    entries = rules | st.tuples(rules, rules)
    rows = st.fixed_dictionaries(dict.fromkeys(names, st.tuples(entries, entries)))
    return rows.map(lambda table: TuringMachine({name: table[name] for name in names}))


def searches(
    machines: st.SearchStrategy[TableMachine] | None = None, most: int = 10
) -> st.SearchStrategy[Fast]:
    """Generate runs of FAST on `machines`, to the limit or for 1 to `most` phases."""
    machines = table_machines() if machines is None else machines
    return st.builds(Fast, machines, st.none() | st.integers(1, most))
