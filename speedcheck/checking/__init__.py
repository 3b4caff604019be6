"""Claims, the routes that check them, and their verdicts.

docs/guide/writing-claims.md shows how to write a claim.
"""

from speedcheck._shared.verdict import Verdict
from speedcheck.checking.definitions import Claim, NearMiss, RouteSpec, claim
from speedcheck.checking.parallel import verify
from speedcheck.checking.results import ClaimResult
from speedcheck.checking.routes.enumeration import Enumerate, Examples
from speedcheck.checking.routes.generation import Generate
from speedcheck.checking.routes.induction import Deduce, Induct, Lemma, lemma
from speedcheck.checking.routes.induction_schemes import Choice, Integers, Tree
from speedcheck.checking.routes.solver import Prove, Solve
from speedcheck.checking.routes.symbolic_objects import Bool, Int, Real, SymbolicObject
from speedcheck.checking.runner import check
from speedcheck.checking.settings import Setting
from speedcheck.checking.smt.functions import Hint, ProofLines, declare, define, for_all
from speedcheck.checking.statements import (
    Case,
    Conclusion,
    IntermediateValue,
    Lines,
    Premise,
    Relation,
    Statement,
    all_of,
    any_of,
    eq,
    established,
    ge,
    given,
    gt,
    holds,
    implies,
    le,
    lt,
    negation,
    when,
    working,
)

__all__ = [
    "Bool",
    "Case",
    "Choice",
    "Claim",
    "ClaimResult",
    "Conclusion",
    "Deduce",
    "Enumerate",
    "Examples",
    "Generate",
    "Hint",
    "Induct",
    "Int",
    "Integers",
    "IntermediateValue",
    "Lemma",
    "Lines",
    "NearMiss",
    "Premise",
    "ProofLines",
    "Prove",
    "Real",
    "Relation",
    "RouteSpec",
    "Setting",
    "Solve",
    "Statement",
    "SymbolicObject",
    "Tree",
    "Verdict",
    "all_of",
    "any_of",
    "check",
    "claim",
    "declare",
    "define",
    "eq",
    "established",
    "for_all",
    "ge",
    "given",
    "gt",
    "holds",
    "implies",
    "le",
    "lemma",
    "lt",
    "negation",
    "verify",
    "when",
    "working",
]
