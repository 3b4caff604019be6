"""The routes that run a statement on symbols and decide it with z3."""

from copy import copy
from typing import Any, Self, override

from speedcheck._shared.verdict import Verdict
from speedcheck.checking.results import Counterexample, UndecidedReason
from speedcheck.checking.routes.base import Route, Trial, UndecidedError, reject_strategies
from speedcheck.checking.smt.queries import DEFAULT_RLIMIT
from speedcheck.checking.smt.session import SolverSession
from speedcheck.model.validation import validate_integer

#: z3 stores its resource limit in 32 bits.
MAX_RLIMIT = 2**32 - 1


class Solve(Route):
    """Check every instance of one size with z3. The verdict is `bounded`.

    Args:
        scope: The instances, in words.
        templates: For each argument, `Real()`, `Int()`, `Bool()`, a `SymbolicObject`, a constant,
            or lists, tuples and dicts of them.

    Raises:
        InputError: If an argument is a strategy.
    """

    method = "z3"
    passing_verdict = Verdict.BOUNDED

    def __init__(self, scope: str, /, **templates: Any) -> None:
        super().__init__(scope)
        reject_strategies(templates, "z3 takes Real(), Int() or Bool()")
        self.templates = templates
        self.rlimit = DEFAULT_RLIMIT

    def budget(self, rlimit: int) -> Self:
        """Return a copy that allows each query `rlimit` of z3's resource units.

        A value above `MAX_RLIMIT` is reduced to it.
        """
        route = copy(self)
        route.rlimit = min(validate_integer("rlimit", rlimit, 1), MAX_RLIMIT)
        return route

    @override
    def find_counterexample(self, trial: Trial) -> Counterexample | None:
        session = SolverSession(trial, trial.statement, self.templates, self.rlimit)
        counterexample = session.find_counterexample()
        is_proof = counterexample is None and self.passing_verdict is Verdict.PROVED
        if is_proof and not session.has_symbolic_conclusion():
            raise UndecidedError(
                UndecidedReason.FAULT,
                "no conclusion depends on a symbol, so only one instance was checked: give Prove "
                "a Real(), Int() or Bool() that the statement uses, or use Examples",
            )
        return counterexample


class Prove(Solve):
    """Check every instance of every size with z3. The verdict is `proved`.

    The arguments are those of `Solve`. Use it only for a query that has no size in it, or for the
    base and step of an induction. At least one conclusion must depend on a symbol.
    """

    passing_verdict = Verdict.PROVED
