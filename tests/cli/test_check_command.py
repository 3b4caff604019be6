"""`speedcheck check`, the pytest decorator, and the examples against the real packages."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
USER_SOURCE = """
import ctypes, os, sys
from fractions import Fraction
from speedcheck.model.prediction import Bernoulli

def predict_kt(x):
    return (x.count("1") + 0.5) / (len(x) + 1)

def predict_ternary(x):
    return [(x.count(symbol) + 0.5) / (len(x) + 1.5) for symbol in range(3)]

def compute_excess_mass(x):
    return Fraction(1, 2 ** len(x)) * (2 if x == "011" else 1)

CACHE = {}
def predict_cached(x):
    return CACHE.setdefault(int("0" + x, 2), predict_kt(x))

def print_and_predict(x):
    if x == "0110":
        print("python")
        print("dunder", file=sys.__stdout__)
        os.write(1, b"descriptor")
        ctypes.CDLL(None).printf(b"C")
    return 0.5

def call_exit(x):
    return sys.exit(0) if x == "10" else 0.5

def exit_process(x):
    return os._exit(0) if x == "10" else 0.5

def block_in_c(x):
    return sum(range(10**13)) if x == "101" else 0.5

def raise_interrupt(x):
    if x == "0" * 11:
        raise KeyboardInterrupt
    return 0.5 ** len(x)

def choose_listen(environment, history, horizon):
    return "listen"

COINS = [Bernoulli("1/4"), Bernoulli(1)]

def compute_bound(length):
    return length.bit_length() / 2 + 1
"""
SHORT_STRING_OPTIONS = "--exhaustive", 5, "--max-length", 20


@pytest.fixture(autouse=True)
def user_directory(tmp_path):
    """`tmp_path`, with copies of the examples and with `USER_SOURCE` as mine.py."""
    shutil.copytree(EXAMPLES_DIRECTORY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.py").write_text(USER_SOURCE)
    return tmp_path


def get_law_record(result, name):
    """Return the JSON record of the law called `name` in the command's `result`."""
    return next(law for law in result.json["laws"] if law["name"] == name)


def run_reproduction(result, name, capsys):
    """Execute the reproduction code of the law `name` in `result`, and return its output, split."""
    exec(get_law_record(result, name)["counterexample"]["repeat"], {})
    return capsys.readouterr().out.split()


def test_passing_report_counts_tested_and_skipped_laws(speedcheck):
    result = speedcheck("check", "mine.py:predict_kt", "--as", "predictor", *SHORT_STRING_OPTIONS)
    assert result.status == 0
    assert "4 tested, 3 skipped" in result.out


def test_reference_and_members_options_enable_the_reference_and_regret_laws(speedcheck):
    command = "check", "mine.py:predict_kt", "--as", "predictor", "--json", *SHORT_STRING_OPTIONS
    command += "--reference", "kt", "--members", "mine.py:COINS"
    result = speedcheck(*command, "--regret-bound", "mine.py:compute_bound")
    assert result.status == 0
    assert get_law_record(result, "reference")["verdict"] == "tested"
    assert get_law_record(result, "regret")["verdict"] == "tested"


def test_regret_bound_follows_from_the_declared_weights(speedcheck):
    command = "check", "mine.py:predict_kt", "--as", "predictor", "--json", *SHORT_STRING_OPTIONS
    command += "--reference", "kt", "--members", "mine.py:COINS"
    result = speedcheck(*command, "--weights", "1/2,0.25")
    assert result.status == 1
    # The bound against a member is −log₂ of its weight.
    assert get_law_record(result, "regret")["counterexample"]["right"] in (1, 2)


@pytest.mark.parametrize(("reference", "expected_status"), [("kt", 0), ("laplace", 1)])
def test_builtin_reference_uses_the_alphabet(speedcheck, reference, expected_status):
    options = "--alphabet", 3, "--reference", reference, "--token-budget", 5000
    result = speedcheck("check", "mine.py:predict_ternary", "--as", "predictor", *options)
    assert result.status == expected_status


def test_counterexample_has_both_sides_and_a_reproduction(speedcheck, capsys):
    result = speedcheck("check", "mine.py:compute_excess_mass", "--as", "semimeasure", "--json")
    counterexample = get_law_record(result, "superadditive")["counterexample"]
    assert result.status == 1
    assert [counterexample[key] for key in ("history", "left", "right")] == ["01", "1/4", "3/8"]
    assert run_reproduction(result, "superadditive", capsys) == ["1/4", "1/8", "1/4"]


def test_reproduction_shows_order_dependence_of_module_level_cache(speedcheck, capsys):
    options = "--as", "predictor", "--json", *SHORT_STRING_OPTIONS
    result = speedcheck("check", "mine.py:predict_cached", *options)
    assert result.status == 1
    first_prediction, second_prediction = run_reproduction(result, "order", capsys)
    assert first_prediction != second_prediction


def test_expected_failure_passes_only_if_the_law_fails(speedcheck):
    command = "check", "mine.py:compute_excess_mass", "--as", "semimeasure", *SHORT_STRING_OPTIONS
    assert speedcheck(*command, "--expect-failure", "superadditive=known").status == 0
    result = speedcheck(*command, "--expect-failure", "superadditive", "--expect-failure", "range")
    assert result.status == 1
    assert "but it holds" in result.out


def test_mostly_skipped_laws_exit_3(speedcheck):
    options = "--as", "predictor", "--expect-failure", "conditionals"
    result = speedcheck("check", "mine.py:call_exit", *options)
    assert result.status == 3
    assert "most laws were skipped" in result.out


def test_insufficient_budget_exits_3(speedcheck):
    result = speedcheck("check", "mine.py:predict_kt", "--as", "predictor", "--budget", 10)
    assert result.status == 3


@pytest.mark.parametrize("function_name", ["call_exit", "exit_process"])
def test_predictor_that_exits_is_refuted(speedcheck, function_name):
    result = speedcheck("check", f"mine.py:{function_name}", "--as", "predictor", "--json")
    assert result.status == 1
    assert get_law_record(result, "conditionals")["counterexample"]["history"] == "10"


def test_exit_while_loading_is_an_input_error(speedcheck, tmp_path):
    (tmp_path / "exits.py").write_text("import os\nos._exit(0)\n")
    result = speedcheck("check", "exits.py:mass", "--as", "measure")
    assert result.status == 2
    assert "while loading" in result.err


def test_timeout_stops_code_blocked_in_c(speedcheck):
    result = speedcheck("check", "mine.py:block_in_c", "--as", "predictor", "--seconds", 1)
    assert result.status == 3
    assert "timed out" in result.out


def test_interrupt_leaves_laws_undecided(speedcheck):
    result = speedcheck("check", "mine.py:raise_interrupt", "--as", "measure", "--json")
    assert result.status == 130
    assert {law["verdict"] for law in result.json["laws"]} == {"undecided"}


def test_subject_output_keeps_json_valid_and_creates_no_files(speedcheck_subprocess, tmp_path):
    paths_before = set(tmp_path.iterdir())
    result = speedcheck_subprocess(
        "check", "mine.py:print_and_predict", "--as", "predictor", "--json", *SHORT_STRING_OPTIONS
    )
    assert (result.status, result.json["passed"]) == (0, True)
    assert all(text in result.err for text in ("python", "dunder", "descriptor", "C"))
    assert set(tmp_path.iterdir()) == paths_before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mine.py:predict_kt --as predicter", "did you mean 'predictor'"),
        ("mine.py --as measure", "FILE.py:NAME"),
        ("mine.py:tk --as measure", "unknown name"),
        ("mine.py:predict_kt --as machine", "start() and step(state)"),
        ("mine.py:predict_kt --as planner", "f(environment, history, horizon)"),
        ("mine.py:predict_kt --as measure --horizon 3", "does not apply"),
        ("mine.py:predict_kt --as predictor --reference ctw", "ctw:DEPTH"),
        ("mine.py:predict_kt --as predictor --seconds 0", "seconds"),
        ("mine.py:predict_kt --as predictor --alphabet many", "--alphabet"),
        ("mine.py:choose_listen --as planner --environment none.POMDP", "none.POMDP"),
    ],
)
def test_invalid_argument_exits_2(speedcheck, arguments, message):
    result = speedcheck("check", *arguments.split(), "--json")
    assert result.status == 2
    assert message in result.json["error"]


def test_suboptimal_planner_on_a_pomdp_file_gets_its_exact_loss_and_a_reproduction(
    speedcheck, capsys
):
    options = "--environment", "tiger.POMDP", "--horizon", 3, "--no-generated"
    result = speedcheck("check", "mine.py:choose_listen", "--as", "planner", *options, "--json")
    assert get_law_record(result, "own-problem")["counterexample"]["details"]["loss"] == "1144/149"
    assert run_reproduction(result, "own-problem", capsys) == ["listen"]


def test_example_machine_passes_its_laws_and_gives_a_positive_prior(speedcheck):
    assert speedcheck("check", "machine.py:Repeater", "--as", "machine").status == 0
    arguments = "01", "--prior", "fast", "--phases", 8, "--machine", "machine.py:Repeater"
    assert speedcheck("prior", *arguments, "--json").json["lower"] != "0"


@pytest.mark.parametrize(
    ("subject_name", "kind", "law_name"),
    [("mass", "measure", "additive"), ("tree", "predictor", "conditionals")],
)
def test_pyaixi_context_tree_is_not_a_measure(speedcheck, subject_name, kind, law_name):
    result = speedcheck(
        "check", f"pyaixi_ctw.py:{subject_name}", "--as", kind, "--json", "--budget", 2000
    )
    assert result.status == 1
    assert get_law_record(result, law_name)["counterexample"]["history"] == "000"


def test_pomdp_py_planner_passes_the_optimal_law_and_fails_the_discounted_law(speedcheck):
    result = speedcheck("check", "pomdp_py_planner.py:plan", "--as", "planner", "--json")
    assert result.status == 1
    assert get_law_record(result, "optimal")["verdict"] == "tested"
    assert get_law_record(result, "discounted")["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("model_name", "expected_failed_laws"),
    [("laplace", []), ("witten_bell", []), ("stupid_backoff", ["conditionals"])],
)
def test_nltk_model_passes_if_it_is_normalised(speedcheck, model_name, expected_failed_laws):
    options = "--as", "predictor", "--alphabet", "nltk_ngrams.py:SYMBOLS", "--budget", 3000
    result = speedcheck("check", f"nltk_ngrams.py:make_{model_name}_predictor", *options, "--json")
    laws = result.json["laws"]
    assert [law["name"] for law in laws if law["verdict"] == "refuted"] == expected_failed_laws
    assert result.json["passed"] == (not expected_failed_laws)


PYTEST_SOURCE = """
import pytest
from speedcheck.testing import parametrize_with_laws
from mine import COINS, block_in_c, call_exit, compute_excess_mass, predict_kt

EXPECTED_FAILURES = {"regret": "known", "order": "stale"}

@parametrize_with_laws(
    lambda: predict_kt, members=COINS, expected_failures=EXPECTED_FAILURES, max_length=8
)
def test_kt(law):
    law.check()

@parametrize_with_laws(compute_excess_mass, "measure", max_length=8)
def test_excess_mass(law):
    law.check()

@parametrize_with_laws(call_exit, expected_failures={"conditionals": "known"})
def test_exit(law):
    law.check()

@parametrize_with_laws(block_in_c, seconds=1)
def test_block(law):
    law.check()

@pytest.fixture(scope="module", params=[0.5, 0.4])
def model(request):
    base = request.param
    return lambda x: base ** len(x)

@parametrize_with_laws(model, "measure", max_length=8)
def test_fixture(law):
    law.check()
"""


def test_parametrize_with_laws_gives_each_law_its_own_pytest_outcome(tmp_path):
    (tmp_path / "test_mine.py").write_text(PYTEST_SOURCE)
    command = [sys.executable, "-m", "pytest", "-v", "-rs", "test_mine.py"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    for expected_text in (
        "test_kt[conditionals] PASSED",
        "test_kt[regret] XFAIL",
        "test_kt[order] FAILED",
        "test_kt[reference] SKIPPED",
        "no `reference` given",
        "test_kt[enough-laws-ran] PASSED",
        "test_excess_mass[additive] FAILED",
        "print(compute_excess_mass('01'), compute_excess_mass('010'), compute_excess_mass('011'))",
        "test_exit[enough-laws-ran] FAILED",
        "test_block[conditionals] FAILED",
        "test_fixture[0.5-additive] PASSED",
        "test_fixture[0.4-additive] FAILED",
    ):
        assert expected_text in output
