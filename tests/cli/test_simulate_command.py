"""`speedcheck simulate`."""

import csv
from pathlib import Path

import pytest

from speedcheck.engine.simulation import simulate
from speedcheck.report.plots.learning_curves import compute_half_width, compute_learning_curves

LEARNER_PATH = str(Path(__file__).parents[2] / "examples" / "learner.py")
CYCLE_COUNT = 40
SHORT_RUN_OPTIONS = ("--model", "ctw:2", "--cycles", CYCLE_COUNT)
COST_POMDP = """
discount: 0.9
values: cost
states: 1
actions: cheap expensive
observations: 1
T: * identity
O: * uniform
R: cheap : * : * : * 2
R: expensive : * : * : * 7
"""
INTERRUPTING_MODEL_SOURCE = """
import signal

class Model:
    update_count = 0
    def predict(self, action):
        return 0.5
    def update(self, action, bit, simulated):
        self.update_count += 1
        if self.update_count == 200_000:
            signal.raise_signal(signal.SIGINT)
    def undo(self):
        pass
"""


def test_json_has_the_optimum_and_the_rewards_of_each_model_and_seed(speedcheck):
    result = speedcheck(
        "simulate", "tiger", *SHORT_RUN_OPTIONS, "--model", "ctw:0", "--seeds", 2, "--json"
    )
    assert result.status == 0
    assert result.json["optimal_reward"] == pytest.approx(1.084, abs=1e-3)
    runs = result.json["runs"]
    assert [(run["model"], run["seed"]) for run in runs] == [
        (model, seed) for model in ("ctw:2", "ctw:0") for seed in (0, 1)
    ]
    for run in runs:
        assert set(run["rewards"]) == {-100, -1, 10}
        assert run["mean_reward"] == pytest.approx(sum(run["rewards"]) / CYCLE_COUNT)
        last_quarter = run["rewards"][-CYCLE_COUNT // 4 :]
        assert run["final_mean_reward"] == pytest.approx(sum(last_quarter) / len(last_quarter))
        assert run["seconds"] > 0


def test_pomdp_file_is_reported_in_its_own_units(speedcheck):
    Path("shop.POMDP").write_text(COST_POMDP)
    record = speedcheck("simulate", "shop.POMDP", *SHORT_RUN_OPTIONS, "--json").json
    assert record["values"] == "cost"
    assert record["optimal_reward"] == record["runs"][0]["final_mean_reward"] == 2


def test_gymnasium_environment_restarts_after_each_episode(speedcheck):
    options = ("--model", "ctw", "--cycles", 3000, "--horizon", 1, "--json")
    record = speedcheck("simulate", "gymnasium:FrozenLake-v1", *options).json
    assert sum(record["runs"][0]["rewards"]) > 1  # One episode gives a reward of at most 1.


def test_users_model_learns_users_environment(speedcheck):
    options = (
        "--model",
        f"{LEARNER_PATH}:FrequencyModel",
        "--cycles",
        200,
        "--horizon",
        1,
        "--json",
    )
    record = speedcheck("simulate", f"{LEARNER_PATH}:alternation", *options).json
    assert record["runs"][0]["final_mean_reward"] == 1


def test_csv_and_plot_are_written_and_may_be_replaced(speedcheck, monkeypatch):
    monkeypatch.setattr("speedcheck.report.plots.learning_curves.CSV_BATCH_SIZE", 7)
    options = ("--seeds", 2, "--csv", "out.csv", "--plot", "out.svg", "--json")
    speedcheck("simulate", "echo", *SHORT_RUN_OPTIONS, *options)
    runs = speedcheck("simulate", "tiger", *SHORT_RUN_OPTIONS, *options).json["runs"]
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(int(row["seed"]), int(row["cycle"]), float(row["reward"])) for row in rows] == [
        (run["seed"], *pair) for run in runs for pair in enumerate(run["rewards"], 1)
    ]
    assert all((row["action"] == "listen") == (row["reward"] == "-1.0") for row in rows)
    assert "optimum, 1.084" in Path("out.svg").read_text()


@pytest.mark.parametrize("option", ["--csv", "--plot"])
def test_file_of_another_kind_is_not_replaced(speedcheck, option):
    Path("notes.svg").write_text("notes")
    assert speedcheck("simulate", "echo", *SHORT_RUN_OPTIONS, option, "notes.svg").status == 2
    assert Path("notes.svg").read_text() == "notes"


def test_interrupt_prints_partial_result_and_replaces_no_file(speedcheck):
    speedcheck("simulate", "echo", *SHORT_RUN_OPTIONS, "--csv", "out.csv")
    complete_table = Path("out.csv").read_text()
    Path("model.py").write_text(INTERRUPTING_MODEL_SOURCE)
    options = ("--model", "model.py:Model", "--cycles", 10**7, "--csv", "out.csv", "--json")
    result = speedcheck("simulate", "echo", *options)
    assert (result.status, result.json["interrupted"]) == (130, True)
    assert 0 < len(result.json["runs"][0]["rewards"]) < 10**7
    assert Path("out.csv").read_text() == complete_table


def test_cluster_gives_same_rewards_as_threads(speedcheck, scheduler_address):
    arguments = (
        "simulate",
        f"{LEARNER_PATH}:alternation",
        *SHORT_RUN_OPTIONS,
        "--horizon",
        1,
        "--json",
    )
    arguments += ("--model", f"{LEARNER_PATH}:FrequencyModel")
    cluster_runs = speedcheck(*arguments, "--scheduler", scheduler_address).json["runs"]
    local_runs = speedcheck(*arguments).json["runs"]
    assert len(local_runs) == 2
    assert [run["rewards"] for run in cluster_runs] == [run["rewards"] for run in local_runs]


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ("missing.POMDP", "missing.POMDP"),
        ("gymnasium:Missing-v0", "Gymnasium cannot create"),
        ("gymnasium:CartPole-v1", "Discrete"),
        (f"{LEARNER_PATH}:FrequencyModel", "FrequencyModel"),
        ("maze", "cheese-maze"),
    ],
)
def test_invalid_environment_exits_with_status_2(speedcheck, environment, message):
    result = speedcheck("simulate", environment)
    assert result.status == 2
    assert message in result.err


@pytest.mark.parametrize(("sample_count", "quantile"), [(2, 12.706), (10, 2.262), (10_000, 1.960)])
def test_half_width_is_the_t_quantile_times_the_standard_error(sample_count, quantile):
    samples = [-1.0, 1.0] * (sample_count // 2)
    # The standard error of these samples is 1/√(sample_count − 1).
    expected = quantile / (sample_count - 1) ** 0.5
    assert compute_half_width(samples) == pytest.approx(expected, rel=3e-4)


def test_learning_curve_averages_rewards_over_bins_and_seeds():
    simulation = simulate("coin", "ctw:0", cycles=80, seeds=3)
    (curve,) = compute_learning_curves(simulation)
    # Each bin has 2 cycles, so the last one is centred between cycles 79 and 80.
    last_bin_means = [run.rewards[-2:].mean() for run in simulation.runs]
    assert (curve.cycles[-1], curve.means[-1]) == pytest.approx((79.5, sum(last_bin_means) / 3))
    assert curve.half_widths[-1] == compute_half_width(last_bin_means)
