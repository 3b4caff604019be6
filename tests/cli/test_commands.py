"""Arguments that several commands share: pasted bits, users' files and bad input."""

import shutil
from pathlib import Path

import pytest

TESTS_DIRECTORY = Path(__file__).parents[1]
EXAMPLES_DIRECTORY = TESTS_DIRECTORY.parent / "examples"
CONJECTURE_PATH = EXAMPLES_DIRECTORY / "conjecture.py"
MACHINE_SPEC = f"{EXAMPLES_DIRECTORY / 'machine.py'}:Repeater"


@pytest.mark.parametrize(
    "text",
    [
        "[0, 0, 1, 0, 0]",
        "[0 0 1 0 0]",
        " [0,0,1,0,0]\n",
        "'00100'",
        "“00100”",
        "(0, 0, 1, 0, 0)",
        "['0', '0', '1', '0', '0']",
        '("0", "0", "1", "0", "0",)',
        "array([0, 0, 1, 0, 0])",
    ],
)
@pytest.mark.parametrize(
    "command", [["run"], ["prior", "--phases", 6], ["run", "?.]", "--actions"]]
)
def test_pasted_bits_give_the_same_result_as_plain_bits(speedcheck, command, text):
    assert speedcheck(*command, text) == speedcheck(*command, "00100")


def test_epsilon_argument_is_parsed_as_the_empty_string(speedcheck):
    assert speedcheck("prior", "ε", "--phases", 3) == speedcheck("prior", "", "--phases", 3)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["prior", "012", "--phases", 3], "'2' at position 3 is not a bit"),
        (["prior", 0, 1, 0], "Bits are one argument"),
        (["plot", "regret", "--sequence", "[0,", "1]", "-o", "r.svg"], "Bits are one argument"),
        (["prior", "0", "--phases", -3], "at least 0"),
        (["prior", "0", "--phases", 60], "could not finish"),
        (["prior", "0", "--phases", 3, "--prior", "fats"], "did you mean 'fast'"),
        (["prior", "00", "--phases", 3, "--actions", "1"], "as many actions"),
        (["prior", "0", "--phases", 3, "--machine", "nothing.py:M"], "there is no file"),
        (["prior", "0", "--phases", 3, "--machine", CONJECTURE_PATH], "FILE.py:NAME"),
        (["prior", "0", "--phases", 3, "--machine", MACHINE_SPEC + "s"], "did you mean 'Repeater'"),
        (["prior", "0", "--phases", 3, "--machine", f"{CONJECTURE_PATH}:weights"], "not a machine"),
        (["run", "hello"], "not a bit or an instruction"),
        (["run", "00", "--steps", -1], "at least 0"),
        (["run", "00", "--steps", 10**12], "must be at most"),
        (["verify", "prop-3.9"], "did you mean 'prop-3."),
        (["verify", "--depth", "quik"], "did you mean 'quick'"),
        (["verify", "--seed", -1], "at least 0"),
        (["verify", "--workers", 0], "at least 1"),
        (["verify", "kraft", "--save", "no/such.json"], "directory does not exist"),
        (["verify", MACHINE_SPEC.rpartition(":")[0]], "defines no claim"),
        (["check", CONJECTURE_PATH, "--max-length", 8], "run `speedcheck verify FILE.py`"),
        (["explain", "craft"], "did you mean 'kraft'"),
        (["replay", "nothing.json"], "No such file"),
        (["replay", CONJECTURE_PATH], "not JSON"),
        (
            [
                "replay",
                TESTS_DIRECTORY / "data" / "refutation-1.json",
                CONJECTURE_PATH,
                "--machine",
                "m.py",
            ],
            "FILE.py:NAME",
        ),
        (["verfy"], "verify"),
    ],
)
def test_bad_input_exits_2_with_its_cause(speedcheck, arguments, expected_message):
    result = speedcheck(*arguments, "--json")
    assert result.status == 2
    assert expected_message in result.err
    assert expected_message in result.json["error"]


@pytest.mark.parametrize("options", [[], ["--phases", 4]])
def test_machine_that_calls_exit_is_reported_as_bad_input(speedcheck, tmp_path, options):
    (tmp_path / "m.py").write_text(
        "class M:\n def start(self): return 0\n def step(self, state): raise SystemExit(0)"
    )
    result = speedcheck("prior", "0", "--machine", "m.py:M", *options)
    assert result.status == 2
    assert "m.py, line 3" in result.err


def test_machine_that_mutates_its_state_is_rejected(speedcheck, tmp_path):
    (tmp_path / "m.py").write_text(
        "from speedcheck.model import Read, Step\n"
        "class M:\n"
        " def start(self): return []\n"
        " def step(self, s):\n"
        "  s.append(0)\n"
        "  return Read(Step(s), Step(s)) if len(s) == 1 else Step(s, str(len(s) % 2))"
    )
    result = speedcheck("prior", "0", "--machine", "m.py:M", "--phases", 6)
    assert (result.status, result.out) == (2, "")
    assert "step mutates its state" in result.err


def test_misnamed_conjecture_file_gets_a_hint(speedcheck, tmp_path):
    shutil.copy(EXAMPLES_DIRECTORY / "conjecture.py", tmp_path / "conj.py")
    assert "did you mean 'conj.py'" in speedcheck("verify", "conj").err
    assert "name only the file, as in conj.py" in speedcheck("verify", "conj.py:weights").err


def test_explain_accepts_a_conjecture_file(speedcheck, tmp_path):
    shutil.copy(CONJECTURE_PATH, tmp_path / "conj.py")
    assert speedcheck("explain", "conj.py", "--json").json["id"] == "mine.weights"
