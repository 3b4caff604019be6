"""The laws of Definition 2.13, for environments as functions of bit strings."""

from collections.abc import Callable, Iterator

from speedcheck import model
from speedcheck.checking import Conclusion, Relation, eq, ge, le
from speedcheck.model import Q, agents

#: ν(e ‖ a) for a string e of percept bits and a string a of action bits, which may be longer.
type Conditional = Callable[[str, str], Q]


def make_history(percepts: str, actions: str) -> agents.History:
    """Return the history with the bits of `percepts` as rewards and `actions` as actions. Actions
    after the last percept are ignored.
    """
    return tuple(
        (int(action), agents.WIN if percept == "1" else agents.LOSS)
        for percept, action in zip(percepts, actions, strict=False)
    )


def make_conditional(nu: agents.Environment) -> Conditional:
    """Return the binary environment `nu` as a function, which is chronological by construction."""
    return lambda percepts, actions: nu.mass(make_history(percepts, actions))


def format_mass(percepts: str, actions: str, symbol: str = "ν") -> str:
    """Return a label such as ν(01‖10) for the mass of `percepts`, given `actions`."""
    return f"{symbol}({percepts or 'ε'}‖{actions or 'ε'})"


def iterate_semimeasure_laws(
    nu: Conditional, length: int, *, root_relation: Relation = eq, symbol: str = "ν"
) -> Iterator[Conclusion]:
    """Yield that `nu` is a semimeasure for each string of `length` actions.

    Args:
        nu: The function under test.
        length: The number of cycles.
        root_relation: The relation between the mass of the empty string and 1.
        symbol: The name of `nu` in labels.
    """
    for actions in model.strings_of(length):
        masses = {percepts: nu(percepts, actions) for percepts in model.strings_up_to(length)}
        yield root_relation(masses[""], 1, f"{format_mass('', actions, symbol)} against 1")
        for percepts in model.strings_up_to(length - 1):
            label = format_mass(percepts, actions, symbol)
            child_masses = masses[percepts + "0"], masses[percepts + "1"]
            yield ge(min(child_masses), 0, f"each extension of {label} ≥ 0")
            yield le(sum(child_masses), masses[percepts], f"the sum of the extensions ≤ {label}")


def iterate_chronology_laws(
    nu: Conditional, length: int, *, symbol: str = "ν"
) -> Iterator[Conclusion]:
    """Yield that no mass of `nu` depends on an action after its last percept, for each string of
    `length` actions. `symbol` names `nu` in the labels.
    """
    for actions in model.strings_of(length):
        for percepts in model.strings_up_to(length - 1):
            other_actions = actions[: len(percepts)].ljust(length, "0")
            if other_actions != actions:
                left_label = format_mass(percepts, actions, symbol)
                right_label = format_mass(percepts, other_actions, symbol)
                label = f"{left_label} = {right_label}"
                yield eq(nu(percepts, actions), nu(percepts, other_actions), label)
