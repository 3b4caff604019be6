"""Two conjectures. Run them with `speedcheck verify conjecture.py`; the second is false."""

from speedcheck.checking import Generate, Int, NearMiss, Prove, claim, given, le
from speedcheck.checking.strategies import strings, table_machines
from speedcheck.model import Fast, SFast, SKt


@claim(
    "mine.weights",
    "S_Fast's weight is at most twice S_Kt's",
    statement="No computation adds more to S_Fast than twice what it adds to S_Kt.",
    by=Prove("every length and time", length=Int(), time=Int()),
    near_miss=NearMiss("at most once", factor=1),
)
def weights(length, time, factor=2):
    """The weight of a computation in S_Fast is at most `factor` times its weight in S_Kt."""
    yield given(length >= 0, time >= 1)
    yield le(SFast.weight(length, time), factor * SKt.weight(length, time))


@claim(
    "mine.converse",
    "S_Kt is at most twice S_Fast",
    statement="The two speed priors are within a factor of 2.",
    by=Generate("machines", machine=table_machines(), x=strings(2, shortest=1)).examples(1000),
    near_miss=NearMiss("S_Kt is 0", factor=0),
)
def converse(machine, x, factor=2):
    """S_Kt(x) is at most `factor` times S_Fast(x), in the limit of FAST on `machine`."""
    search = Fast(machine, None)
    yield le(SKt(search)(x), factor * SFast(search)(x), "S_Kt(x) ≤ 2·S_Fast(x)")
