"""`speedcheck run`."""

import pytest


@pytest.mark.parametrize(
    "program", [",1.]011", "1110 1 00 01 011", "1,1,1,0,1,0,0,0,1,0,1,1", "\ufeff,1\t.]\r\n011\n"]
)
def test_bits_and_text_of_one_program_give_the_same_run(speedcheck, program):
    record = speedcheck("run", program, "--json").json
    assert (record["output"], record["state"]) == ("1011", "needs-input")
    assert record["prints"] == [[7, 8], [10, 13], [11, 16], [12, 19]]


def test_step_limit_truncates_the_output(speedcheck):
    assert speedcheck("run", ".]", "--steps", 9, "--json").json["output"] == "000"


def test_run_is_stuck_after_the_last_action(speedcheck):
    record = speedcheck("run", "?.]", "--actions", "1,0,1", "--json").json
    assert (record["output"], record["state"]) == ("101", "stuck")
