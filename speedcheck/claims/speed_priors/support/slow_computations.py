"""The two properties that define a speed prior, which Sections 2.6 and 3.3 both assert."""

from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, le, strategies
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.claims.speed_priors.support import searches
from speedcheck.model import Q


def list_slow_strings(search: model.Fast, t: int) -> list[str]:
    """Return C_t: the minimal strings that no program prints within `t` steps.

    `search` must include every computation of at most `t` steps. Each reads at most `t` bits.
    """
    fast_strings = {x for _, x, time in search.all_computations(t) if time <= t}
    return sorted({x + bit for x in fast_strings for bit in "01"} - fast_strings)


def make_finite_time_route(*, print_before_read: bool = True) -> checking.Generate:
    """Return a route that generates a complete `search` of a finite machine and a time `t`. Unless
    `print_before_read`, the empty program prints nothing.
    """
    return searches.make_limit_route(print_before_read=print_before_read, t=st.integers(1, 12))


def make_reference_time_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each `t` whose C_t the search of the reference machine determines."""
    k = searches.get_max_phases(setting)
    times = [t for t in range(1, k) if model.first_phase(t, t) <= k]
    scope = f"{setting.machine_name}'s partial sums after {k} phases, for t up to {times[-1]}"
    return checking.Enumerate(scope, search=[setting.found(k)], t=times)


# A case is nontrivial only if one string is computed at two times, as is common in the first kind.
_MACHINES = prediction_strategies.crowded_machines() | strategies.table_machines()

#: The route for `slow_mass_ratio_is_bounded`.
MASS_RATIO_ROUTE = checking.Generate(
    "finite machines with programs of up to 5 bits, in the limit",
    search=_MACHINES.map(lambda machine: model.Fast(machine, None)),
).examples(150)


def slow_mass_ratio_is_bounded(
    search: model.Fast, prior: type[model.Prior], length_factor: Callable[[int], int]
) -> Lines:
    """For each string and each two times f < g at which a run `search` of FAST computes it, the
    mass in the speed `prior` from times ≥ g, over that from times ≤ f, is at most c·f/g. The factor
    c = `length_factor(|p*|)` is 4^|p*| for S_Fast, and 2^|p*| − 1 for S_Kt.

    Those values of f and g, and the shortest p* that finishes by f, give the tightest bound.
    """
    computations_by_output: dict[str, list[model.Computation]] = defaultdict(list)
    for computation in search.all_computations(searches.MAX_OUTPUT_LENGTH):
        computations_by_output[computation.output].append(computation)
    for x, computations in computations_by_output.items():
        mass_by_time: dict[int, Q] = defaultdict(Q)
        for program, _, time in computations:
            mass_by_time[time] += prior.weight(len(program), time)
        for f, g in combinations(sorted(mass_by_time), 2):
            fast_mass = sum(mass for time, mass in mass_by_time.items() if time <= f)
            slow_mass = sum(mass for time, mass in mass_by_time.items() if time >= g)
            min_length = min(len(program) for program, _, time in computations if time <= f)
            label = f"the ratio at {searches.format_string(x)}, for |p*| = {min_length}"
            bound = length_factor(min_length) * Q(f, g)
            yield le(slow_mass / fast_mass, bound, f"{label}, f = {f} and g = {g}")
