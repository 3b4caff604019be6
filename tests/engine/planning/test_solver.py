"""`plan` and `Solver` on examples, at their limits, and on invalid arguments."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import inf
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info

from speedcheck.engine.planning import Exhausted, Plan, Solver, plan
from speedcheck.engine.planning.float_pomdp import limit_blas_threads
from speedcheck.formats.pomdp import load_pomdp, parse_pomdp
from speedcheck.model.agents import Finite, Percept, RecursiveValue
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q

EXAMPLES = Path(__file__).parents[3] / "examples"
TIGER = load_pomdp(EXAMPLES / "tiger.POMDP")
MAINTENANCE = load_pomdp(EXAMPLES / "maintenance.POMDP")


@pytest.mark.parametrize(
    ("horizon", "discount", "expected", "tolerance"),
    [  # As pomdp-solve 5.5 prints them, and the last as the R package pomdp does.
        (3, None, "2.3098", 0),
        (20, None, "11.879568729", 1e-9),
        (100, None, "19.247364882", 1e-9),
        (200, "0.75", "1.933439", 1e-6),
    ],
)
def test_tiger_plan_matches_published_value(horizon, discount, expected, tolerance):
    result = plan(TIGER, horizon, discount=discount)
    assert abs(result.value - Q(expected)) <= tolerance
    assert result.actions == ("listen",)


def test_long_horizon_with_exponentially_many_beliefs_matches_pomdp_solve():
    # The expected value is from pomdp-solve 5.5.
    assert abs(Solver(MAINTENANCE, megabytes=100).optimal((), 30).value - Q("107.282974269")) < 1e-7


def test_value_is_a_rational_that_accepts_format_specifications():
    value = plan(TIGER, 3).value
    assert isinstance(value, Q)
    assert f"{value:.3f}" == "2.310"


def test_discount_is_applied_once_per_cycle():
    """Opening pays 8.68, and then listening twice pays -1.95, which is discounted by 0.95."""
    nearly_certain_tiger = replace(TIGER, start=((0, Q("0.988")), (1, Q("0.012"))))
    values = Solver(nearly_certain_tiger).action_values((), 3)
    assert values["open-right"] == Q("6.8275")
    assert abs(values["listen"] - Q("6.8680")) < 1e-4


def test_plan_does_not_infer_state_from_payoffs():
    guessing_pomdp = parse_pomdp("""
        discount: 1  values: reward  states: 2  actions: 2  observations: 1
        T: * identity  O: * uniform  R: 0 : 0 : * : * 1  R: 1 : 1 : * : * 1""")
    assert plan(guessing_pomdp, 4) == Plan(
        Q(2), ("0", "1"), 4
    )  # An observed payoff would give 7/2.


def test_states_that_share_a_row_give_the_expectimax_values():
    pomdp = parse_pomdp("""
        discount: 1  values: cost  states: 12  actions: 2  observations: 2  start exclude: 1
        T: * uniform  T: 1 : 3 : * 0  T: 1 : 3 : 3 1  O: * : * 0.2 0.8  O: * : 3 0.9 0.1
        R: 0 : * : 3 : * 7  R: 1 : 3 : * : 0 9""")
    mean_rewards = RecursiveValue(Finite([1] * 4)).action_values(pomdp, ())
    expected = {
        action: 4 * (pomdp.offset + pomdp.scale * mean_reward)
        for action, mean_reward in mean_rewards.items()
    }
    assert Solver(pomdp).action_values((), 4) == expected


def test_cycles_after_max_cycles_have_zero_payoff():
    limited_tiger = replace(TIGER, max_cycles=3)
    assert plan(limited_tiger, 20) == replace(plan(TIGER, 3), horizon=20)
    history = limited_tiger.history(*[("listen", "hear-left")] * 3)
    assert plan(limited_tiger, 5, history=history) == Plan(Q(0), TIGER.actions, 5)


def test_deepen_yields_increasing_horizons_up_to_the_requested_one():
    plans = list(Solver(TIGER).deepen((), 25))
    assert [horizon_plan.horizon for horizon_plan in plans] == [
        *range(10),
        11,
        13,
        15,
        17,
        19,
        22,
        25,
    ]
    assert plans[3] == plan(TIGER, 3)


def test_expansion_beyond_default_memory_limit_raises_exhausted():
    wide_pomdp = parse_pomdp("""
        discount: 1  values: reward  states: 5000  actions: 1  observations: 5000
        T: * uniform  O: * uniform""")
    with pytest.raises(Exhausted, match="memory"):
        plan(wide_pomdp, 2)


def test_memory_or_time_limit_raises_exhausted():
    with pytest.raises(Exhausted, match="memory"):
        Solver(TIGER, megabytes=0.05).optimal((), 100)
    with pytest.raises(Exhausted, match="time"):
        Solver(TIGER, seconds=1e-9).action_values((), 100)


def test_concurrent_queries_match_serial_results_and_restore_blas_thread_count():
    horizons = [12, 9, 14, 11] * 2
    expected = [plan(MAINTENANCE, horizon) for horizon in horizons]
    thread_counts = [pool["num_threads"] for pool in threadpool_info()]
    shared_solver = Solver(MAINTENANCE)
    with ThreadPoolExecutor(4) as executor:
        assert (
            list(executor.map(lambda horizon: shared_solver.optimal((), horizon), horizons))
            == expected
        )
        assert list(executor.map(lambda horizon: plan(MAINTENANCE, horizon), horizons)) == expected
    assert [pool["num_threads"] for pool in threadpool_info()] == thread_counts


def test_overlapping_blas_limits_restore_the_thread_count():
    thread_counts = [pool["num_threads"] for pool in threadpool_info()]
    first_limit = limit_blas_threads()
    second_limit = limit_blas_threads()
    with ThreadPoolExecutor(1) as executor:
        first_limit.__enter__()
        executor.submit(second_limit.__enter__).result()
        first_limit.__exit__(None, None, None)
        executor.submit(second_limit.__exit__, None, None, None).result()
    assert [pool["num_threads"] for pool in threadpool_info()] == thread_counts


def test_solver_can_be_copied_and_pickled_after_use():
    solver = Solver(TIGER)
    expected = solver.optimal((), 5)
    assert copy.deepcopy(solver).optimal((), 5) == expected
    assert pickle.loads(pickle.dumps(solver)).optimal((), 5) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan(TIGER, -1), "at least 0"),
        (lambda: plan(TIGER, 10_001), "at most 10,000"),
        (lambda: plan(TIGER, "3"), "horizon must be an integer"),
        (lambda: plan(TIGER, inf), "solve_pomdp"),
        (lambda: plan(TIGER, 2, discount="1.5"), "between 0 and 1"),
        (lambda: plan(TIGER, 2, history=(("listen", Percept("roar", 0)),)), "cannot happen"),
        (lambda: plan(TIGER, 2, history="listen"), "history. must be"),
        (lambda: plan("tiger.POMDP", 2), "needs a POMDP.*load_pomdp"),
        (lambda: Solver(TIGER).action_values(3, ()), "history. must be"),
        (lambda: Solver(TIGER).deepen((), -1), "at least 0"),
        (lambda: Solver(TIGER, seconds=float("nan")), "seconds must be positive"),
        (lambda: Solver(TIGER, seconds="5"), "seconds must be a number"),
        (lambda: Solver(TIGER, megabytes=None), "megabytes must be a number"),
    ],
)
def test_invalid_argument_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
