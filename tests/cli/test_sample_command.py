"""`speedcheck sample`."""

import json

import pytest

from speedcheck.cli import main
from speedcheck.engine.defaults import DEFAULT_SAMPLE_STEPS
from speedcheck.engine.sampling.sequences import sample
from speedcheck.model import BitTape, run


def test_text_json_and_file_contain_the_same_sequences(capsys, tmp_path):
    arguments = ["sample", "50", "--length", "20", "--steps", "90", "--seed", "3"]
    expected_sequences = sample(50, length=20, steps=90, seed=3)
    expected_text = "".join(f"{x}\n" for x in expected_sequences)
    assert "" in expected_sequences

    assert main(arguments) == 0
    assert capsys.readouterr().out == expected_text
    assert main([*arguments, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["sequences"] == expected_sequences
    assert record["distribution"] == "M on BitTape, cut off at 90 steps, not normalised"
    assert main([*arguments, "-o", str(tmp_path / "data.txt")]) == 0
    assert [path.read_text() for path in tmp_path.iterdir()] == [expected_text]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["0"], "count must be at least 1"),
        (["1000000000"], "use --output"),
        (["--length", "4", "--shortest", "5"], "shortest must be at most 4"),
        (["-o", "missing/data.txt"], "its directory does not exist"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(
    arguments, expected_message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert main(["sample", *arguments]) == 2
    assert expected_message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_unique_sequences_are_computed_by_the_reported_programs(speedcheck):
    record = speedcheck("sample", 200, "--length", 20, "--unique", "--programs", "--json").json
    assert record["sequences"] == sample(200, length=20, unique=True)
    assert len(set(record["sequences"])) == record["statistics"]["distinct"] == 200
    for sequence, program in zip(record["sequences"], record["programs"], strict=True):
        result = run(BitTape(), program, DEFAULT_SAMPLE_STEPS)
        assert result.output[:20] == sequence
        if sequence:
            bits_read, _ = result.prints[len(sequence) - 1]
            assert bits_read == len(program)


@pytest.mark.parametrize("command", [["sample", 5], ["sample", 5, "--programs"], ["table", 1]])
def test_output_replaces_only_a_file_of_its_own_kind(speedcheck, tmp_path, command):
    path = tmp_path / "data.csv"
    for _ in range(2):
        assert speedcheck(*command, "-o", path).status == 0
    path.write_text("name,value\n")
    assert speedcheck(*command, "-o", path).status == 2
    assert path.read_text() == "name,value\n"
