"""`verify` at quick depth, on claims that together use z3, Hypothesis and enumeration."""

from speedcheck.checking import Setting, verify
from speedcheck.claims import select

from .common import TimedBenchmark

CLAIMS = select(["bad-priors.lem-1", "speed-priors.thm-5.1", "speed-priors.prop-3.3"])


class Verify(TimedBenchmark):
    """`verify`, on an increasing number of claims."""

    param_names = ("claims",)
    params = (1, 2, 3)

    def time_verify(self, claim_count):
        """Verify the first `claim_count` of `CLAIMS` on one worker."""
        results = verify(CLAIMS[:claim_count], Setting("quick"), workers=1)
        assert all(result.verdict in ("proved", "bounded", "tested") for result in results)

    peakmem_verify = time_verify
