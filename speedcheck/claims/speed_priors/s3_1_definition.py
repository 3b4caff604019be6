"""Section 3.1: the definition of S_Kt."""

from functools import partial

from speedcheck import model
from speedcheck.checking import NearMiss, claim, le
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import semimeasures
from speedcheck.claims.speed_priors.support import long_machines, searches, semimeasure_axioms
from speedcheck.model import Q

_DECAY_NEAR_MISS = NearMiss(
    "each bit loses at least a quarter of the mass",
    extension_relation=lambda extension_mass, mass, label: le(extension_mass, 3 * mass / 4, label),
)

s_kt_is_semimeasure = claim(
    "speed-priors.def-3.1",
    "S_Kt is a semimeasure",
    statement="S_Kt(x) sums 2^−|p|/t over the computations of x. It is a semimeasure, and so is "
    "its sum over any number of phases. The model takes t(ε, ε) = 1, so that S_Kt(ε) = 1.",
    formula=r"S_{Kt}(x) = \sum_{p \to x} \frac{2^{-|p|}}{t(p, x)} \ge S_{Kt}(x0) + S_{Kt}(x1)",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=_DECAY_NEAR_MISS,
    partial_sums=True,
)(partial(semimeasure_axioms.prior_is_semimeasure, prior=model.SKt))


attach_proof(s_kt_is_semimeasure, semimeasures.make_semimeasure_proof(model.SKt), _DECAY_NEAR_MISS)


s_kt_is_semimeasure.also(
    by=long_machines.LONG_MACHINE_ROUTE,
    near_miss=NearMiss(
        "the divisor is t + 1", term=lambda length, time: Q(1, 2**length * (time + 1))
    ),
)(
    partial(
        long_machines.prior_equals_definition,
        prior=model.SKt,
        term=lambda length, time: Q(1, 2**length * time),
    )
)
