"""Routes for claims about priors. Each passes a run of FAST as the argument `search`."""

from typing import Any

from speedcheck import checking, model
from speedcheck.checking import strategies

#: The length in bits of the longest output that a statement about a search examines.
MAX_OUTPUT_LENGTH = 12
#: What a check on finite trees of programs omits from a statement about a universal machine.
LIMIT_OMISSION = "the limit over infinitely many programs"

_EXAMPLE_COUNT = 40


def make_finite_search_route(**arguments: Any) -> checking.Generate:
    """Return a route that generates `search`, on a finite machine to the limit or for a few phases,
    besides `arguments`.
    """
    scope = "finite machines with programs of up to 4 bits, in the limit and after 1 to 10 phases"
    route = checking.Generate(scope, search=strategies.searches(), **arguments)
    return route.examples(_EXAMPLE_COUNT)


def make_limit_route(*, print_before_read: bool = True, **arguments: Any) -> checking.Generate:
    """Return a route that generates `search`, on a finite machine to the limit, besides
    `arguments`. Unless `print_before_read`, the empty program prints nothing.
    """
    scope = "finite machines with programs of up to 4 bits, in the limit"
    machines = strategies.table_machines(print_before_read=print_before_read)
    searches = machines.map(lambda machine: model.Fast(machine, None))
    return checking.Generate(scope, search=searches, **arguments).examples(_EXAMPLE_COUNT)


def get_max_phases(setting: checking.Setting) -> int:
    """Return the number of phases for which the reference machine is searched."""
    return setting.size(quick=13, standard=18, deep=21)


def list_reference_searches(setting: checking.Setting) -> list[model.Fast]:
    """Return the search of the reference machine after each number of phases, starting at 1."""
    return [setting.found(phases) for phases in range(1, get_max_phases(setting) + 1)]


def describe_reference_scope(setting: checking.Setting) -> str:
    """Return the scope of a route over `list_reference_searches`."""
    return (
        f"{setting.machine_name} after 1 to {get_max_phases(setting)} phases, "
        f"outputs of up to {MAX_OUTPUT_LENGTH} bits"
    )


def make_reference_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over the reference machine after each number of phases."""
    scope = describe_reference_scope(setting)
    return checking.Enumerate(scope, search=list_reference_searches(setting))


def format_string(x: str) -> str:
    """Return `x` for use in a label, with ε for the empty string."""
    return x or "ε"
