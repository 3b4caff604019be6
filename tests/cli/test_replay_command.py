"""`verify --save` and `replay`."""

import json
import shutil
from pathlib import Path

import pytest

TESTS_DIRECTORY = Path(__file__).parents[1]
CONJECTURE_PATH = TESTS_DIRECTORY.parent / "examples" / "conjecture.py"


def test_replay_gives_the_counterexample_that_verify_saved(speedcheck, tmp_path):
    assert speedcheck("verify", CONJECTURE_PATH, "--save", "r.json", "--workers", 1).status == 1
    replay_result = speedcheck("replay", "r.json", CONJECTURE_PATH, "--json")
    saved_record = json.loads((tmp_path / "r.json").read_text())
    assert replay_result.status == 1
    assert replay_result.json["counterexample"]["left"] == saved_record["fails"]["left"]


def test_replay_of_a_conjecture_requires_its_python_file(speedcheck):
    result = speedcheck("replay", TESTS_DIRECTORY / "data" / "refutation-1.json")
    assert result.status == 2
    assert "name its Python file" in result.err


def test_version_1_file_refutes_its_claim_until_the_claim_is_fixed(speedcheck, tmp_path):
    text = (TESTS_DIRECTORY / "data" / "refutation-1.json").read_text()
    (tmp_path / "saved.json").write_text("\ufeff" + text, newline="\r\n")
    counterexample = speedcheck("replay", "saved.json", CONJECTURE_PATH, "--json").json[
        "counterexample"
    ]
    assert (counterexample["left"], counterexample["right"]) == ("1/12", "1/16")
    fixed_path = shutil.copy(CONJECTURE_PATH, tmp_path / "fixed.py")
    fixed_path.write_text(fixed_path.read_text("utf-8").replace("factor=2", "factor=9"), "utf-8")
    assert speedcheck("replay", "saved.json", fixed_path).status == 0


@pytest.mark.parametrize(
    ("changed_fields", "expected_message"),
    [
        ({"version": 2}, "format version 2"),
        ({"format": "other"}, "not a refutation"),
        ({"case": 3}, "needs a claim"),
        ({"function": "convers"}, "did you mean 'converse'"),
        ({"case": {"dict": [["x", {"name": "os:getpid"}]]}}, "not part of the model"),
        ({"case": {"dict": [["x", {"name": ":table_machines"}]]}}, "not defined in"),
        (
            {"case": {"dict": [["x", {"object": ["speedcheck.model.fast:phase", {}]}]]}},
            "not a class",
        ),
        ({"case": {"dict": [["x", 0.5]]}}, "not a stored value"),
        ({"case": {"dict": [[1]]}}, "damaged"),
        ({"case": {"dict": [["y", 1]]}}, "does not fit"),
    ],
)
def test_invalid_saved_file_is_bad_input(speedcheck, tmp_path, changed_fields, expected_message):
    saved_record = json.loads((TESTS_DIRECTORY / "data" / "refutation-1.json").read_text())
    (tmp_path / "r.json").write_text(json.dumps(saved_record | changed_fields))
    result = speedcheck("replay", "r.json", CONJECTURE_PATH)
    assert result.status == 2
    assert expected_message in result.err
