"""Only the claims of a file that read a stored partial sum are undecided."""

import subprocess
import sys

SOURCE = """\
from speedcheck.checking import Enumerate, NearMiss, claim, eq, le
from speedcheck.model import BitTape, Fast, Q, SKt

SEARCH = Fast(BitTape(), 8)
LIMIT = Q(1, 2)
IS_SMALL = SKt(SEARCH)("0") < LIMIT
OPTIONS = {"statement": "s", "by": Enumerate("one string", x=["0"])}

@claim("mine.bounds", "t", near_miss=NearMiss("at most 0", limit=0), **OPTIONS)
def bound_prior(x, limit=LIMIT):
    yield le(SKt(SEARCH).bounds(x), limit)

@claim("mine.global", "t", near_miss=NearMiss("it is 2", expected=2), **OPTIONS)
def compare_global(x, expected=1):
    yield eq(int(IS_SMALL), expected)

def define_local_claim():
    is_small = SKt(SEARCH)("0") < LIMIT

    @claim("mine.local", "t", near_miss=NearMiss("it is 2", expected=2), **OPTIONS)
    def compare_local(x, expected=1):
        yield eq(int(is_small), expected)

define_local_claim()
"""


def test_only_claims_that_read_a_partial_sum_are_undecided(speedcheck, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    results = speedcheck("verify", "mine.py", "--json").json["claims"]
    verdicts = {result["id"]: result["verdict"] for result in results}
    assert verdicts == {
        "mine.bounds": "bounded",
        "mine.global": "undecided",
        "mine.local": "undecided",
    }


INDEPENDENT_TESTS_SOURCE = """
from speedcheck.checking import Examples, NearMiss, check, claim, le
from speedcheck.model import BitTape, Fast, SKt

def test_evaluates_partial_sum():
    assert SKt(Fast(BitTape(), 8))("0") > 0

def test_unrelated_claim_is_decided():
    def is_bounded(n, limit=2):
        yield le(n, limit)

    near_miss = NearMiss("at most 0", limit=0)
    decorate = claim("a", "a", statement="a", by=Examples("1", n=[1]), near_miss=near_miss)
    assert check(decorate(is_bounded)).verdict == "tested"
"""


def test_partial_sum_in_one_test_does_not_taint_another_under_pytest_main(tmp_path):
    (tmp_path / "test_two.py").write_text(INDEPENDENT_TESTS_SOURCE)
    command = [sys.executable, "-c", "import pytest; raise SystemExit(pytest.main(['-q']))"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout
