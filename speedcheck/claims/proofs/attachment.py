"""Attachment of a lemma to the claim that it proves."""

from speedcheck.checking import Claim, Lemma, NearMiss
from speedcheck.checking.definitions import Coverage


def attach_proof(claim: Claim, proof: Lemma, near_miss: NearMiss, covers: Coverage = True) -> None:
    """Add to `claim` the check of `proof` by its own route. `near_miss` and `covers` are passed to
    `Claim.also`.
    """
    claim.also(by=proof.route, near_miss=near_miss, covers=covers)(proof)
