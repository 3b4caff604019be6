"""One satisfiability query: z3 decides it within a budget, and cvc5 can decide it again."""

import sys
from collections.abc import Sequence
from typing import Any
lazy import subprocess

import z3

from speedcheck.checking.results import Query, UndecidedReason
from speedcheck.checking.routes.base import Trial, UndecidedError
from speedcheck.checking.smt import cvc5_worker

#: z3's resource units for one query, unless the route sets its budget.
DEFAULT_RLIMIT = 10_000_000
#: The timeout of one tactic for each `DEFAULT_RLIMIT` units of the budget. On some polynomials z3
#: consumes almost no units and does not terminate.
SOLVER_TIMEOUT_SECONDS = 30
#: The start of every exported query.
SMT2_HEADER = "; z3 answers "

# Each tactic decides some queries at once that the others never decide. They run in this order,
# each with the budget divided by its number.
_FULL_SCHEDULE = (("nlsat", 50), ("linear", 50), ("linear", 1), ("nlsat", 1), ("smt", 10))
# These decide nearly every query.
_FIRST_SCHEDULE = (("nlsat", 50), ("smt", 50))
_INCREMENTAL_BUDGET_DIVISOR = 100
# On proof obligations, these two heuristics take longer than the complete procedure after them.
_INCREMENTAL_OPTIONS = frozendict({"arith.nl.grobner": False, "arith.nl.horner": False})

# A z3 context allocates about 17 MB. glibc returns free memory to the kernel once it exceeds twice
# the largest block that was freed (mallopt(3)), and then each new context takes several times as
# long in page faults. Freeing this block, which is never written, raises that threshold.
bytes(30 * 2**20)


def find_model(facts: Sequence[Any], context: Any, rlimit: int, trial: Trial) -> Any:
    """Return a model of `facts`, which are terms of `context`, or None if they are unsatisfiable.

    A new z3 context costs more than most queries, so `_FIRST_SCHEDULE` runs in `context` itself.
    z3's search depends on the terms that its context has held, so a query that is still
    undecided is solved in a new one, which then owns the model. `trial` records the query.

    Raises:
        UndecidedError: If z3 exceeds `rlimit` resource units, or its timeout.
    """
    status, solver = run_z3(_make_vector(facts, context), rlimit, _FIRST_SCHEDULE)
    if status == z3.unknown and solver.reason_unknown() != "timeout":
        status, solver = run_z3(_copy_to_new_context(facts, context), rlimit, _FULL_SCHEDULE)
    model = solver.model() if status == z3.sat else None
    _record_query(facts, context, str(status), model, trial)
    if status == z3.unknown:
        if solver.reason_unknown() == "timeout":
            reason = f"z3 timed out on a query after {_compute_timeout_seconds(rlimit)} s"
        else:
            reason = f"z3 could not decide a query with a budget of {rlimit:,} units"
        raise UndecidedError(UndecidedReason.BUDGET, reason)
    return model


class IncrementalSolver:
    """A solver that keeps `premises`, which are terms of `context`, for a sequence of queries.

    It has a small budget, and passes a query that it cannot decide to `find_model`.
    """

    def __init__(self, premises: Sequence[Any], context: Any, rlimit: int, trial: Trial) -> None:
        self.premises = premises
        self.context = context
        self.rlimit = rlimit
        self.trial = trial
        self._solver = z3.SimpleSolver(context)
        self._solver.set(
            **_INCREMENTAL_OPTIONS,
            rlimit=max(rlimit // _INCREMENTAL_BUDGET_DIVISOR, 1),
            timeout=1000 * _compute_timeout_seconds(rlimit),
        )
        _assert_facts(self._solver, _make_vector(premises, context))

    def find_model(self, facts: Sequence[Any]) -> Any:
        """Return a model of the premises and `facts`, or None if they are unsatisfiable.

        `trial` records the query. Raises `UndecidedError` if the fallback cannot decide it either.
        """
        self._solver.push()
        _assert_facts(self._solver, _make_vector(facts, self.context))
        status = self._solver.check()
        model = self._solver.model() if status == z3.sat else None
        _propagate_interrupt(status, self._solver)
        self._solver.pop()
        all_facts = [*self.premises, *facts]
        if status == z3.unknown:
            return find_model(all_facts, self.context, self.rlimit, self.trial)
        _record_query(all_facts, self.context, str(status), model, self.trial)
        return model


def evaluate_term(model: Any, term: Any) -> Any:
    """Return the value in `model` of `term`, which may belong to another context."""
    if term.ctx is not model.ctx:
        term = term.translate(model.ctx)
    return model.eval(term, model_completion=True)


def run_z3(facts: Any, rlimit: int, schedule: Sequence[tuple[str, int]]) -> tuple[Any, Any]:
    """Return z3's status for the `AstVector` `facts`, and the solver that gave it.

    Each tactic of `schedule` runs in turn, with `rlimit` divided by its number, until one decides
    or times out.
    """
    context = facts.ctx
    for tactic_name, budget_divisor in schedule:
        tactic = _make_tactic(tactic_name, context)
        solver = z3.Then("simplify", "solve-eqs", tactic, ctx=context).solver()
        solver.set(
            rlimit=max(rlimit // budget_divisor, 1),
            timeout=1000 * _compute_timeout_seconds(rlimit),
        )
        _assert_facts(solver, facts)
        status = solver.check()
        if status != z3.unknown or solver.reason_unknown() == "timeout":
            break
        _propagate_interrupt(status, solver)
    return status, solver


def format_smt2(facts: Any, status: str) -> str:
    """Return the `AstVector` `facts` as an SMT-LIB script, with z3's `status` in a comment."""
    solver = z3.Solver(ctx=facts.ctx)
    _assert_facts(solver, facts)
    body = solver.to_smt2().partition("(set-info :status unknown)\n")[2]
    return f"{SMT2_HEADER}{status}\n(set-logic ALL)\n{body}"


def run_cvc5(script: str) -> str:
    """Return cvc5's status for the SMT-LIB `script`: "sat", "unsat" or "unknown".

    Raises:
        RuntimeError: If cvc5 fails for a reason other than its timeout.
    """
    command = [sys.executable, "-P", cvc5_worker.__file__]
    process = subprocess.run(command, input=script, capture_output=True, encoding="utf-8")
    if process.returncode and not process.stderr.startswith("Timeout"):
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"cvc5 failed: {last_line}")
    return process.stdout.strip() or "unknown"


def _copy_to_new_context(facts: Sequence[Any], context: Any) -> Any:
    """Return `facts`, which are terms of `context`, as an `AstVector` of a new context."""
    return _make_vector(facts, context).translate(z3.Context())


def _make_vector(facts: Sequence[Any], context: Any) -> Any:
    """Return `facts`, which are terms of `context`, as an `AstVector`."""
    vector = z3.AstVector(ctx=context)
    for fact in facts:
        vector.push(fact)
    return vector


def _propagate_interrupt(status: Any, solver: Any) -> None:
    """Raise `KeyboardInterrupt` if Ctrl-C caused the `status` of `solver`, as z3 catches it."""
    if status == z3.unknown and "keyboard" in solver.reason_unknown():
        raise KeyboardInterrupt


def _record_query(
    facts: Sequence[Any], context: Any, status: str, model: Any, trial: Trial
) -> None:
    """Add the query `facts`, with z3's `status`, to `trial` if its setting keeps queries.

    With `recheck`, cvc5 decides it too, first trying the values of z3's `model` unless that is
    None. `context`, which holds `facts`, is not changed.
    """
    if trial.setting.smt2 or trial.setting.recheck:
        copied_facts = _copy_to_new_context(facts, context)
        script = format_smt2(copied_facts, status)
        cvc5_status = _recheck_query(script, copied_facts, model) if trial.setting.recheck else None
        trial.queries.append(Query(script, status, cvc5_status))


def _assert_facts(solver: Any, facts: Any) -> None:
    """Add the `AstVector` `facts` to `solver`, without the slow conversions of `Solver.add`."""
    context = facts.ctx.ref()
    for index in range(len(facts)):
        fact = z3.Z3_ast_vector_get(context, facts.vector, index)
        z3.Z3_solver_assert(context, solver.solver, fact)


def _make_tactic(name: str, context: Any) -> Any:
    """Return the tactic that `_FULL_SCHEDULE` calls `name`."""
    if name == "nlsat":
        return z3.Tactic("qfnra-nlsat", context)
    tactic = z3.Tactic("smt", context)
    # Without nonlinear real arithmetic, z3 stops early on hard polynomials.
    return z3.With(tactic, **{"arith.nl.nra": False}) if name == "linear" else tactic


def _compute_timeout_seconds(rlimit: int) -> int:
    """Return the timeout of one tactic for a budget of `rlimit` units."""
    return SOLVER_TIMEOUT_SECONDS * max(rlimit // DEFAULT_RLIMIT, 1)


def _recheck_query(script: str, facts: Any, model: Any) -> str:
    """Return cvc5's status for `script`, first trying the values in z3's `model` of `facts`.

    If there is a model, equations for its values, except irrational ones, are appended to `facts`.
    """
    if model is not None:
        # cvc5 can check a witness that it might never find.
        model = model.translate(facts.ctx)
        for term in _list_uninterpreted_terms(facts):
            value = model.eval(term, model_completion=True)
            if not z3.is_algebraic_value(value):
                facts.push(term == value)
        if run_cvc5(format_smt2(facts, "sat")) == "sat":
            return "sat"
    return run_cvc5(script)


def _list_uninterpreted_terms(facts: Any) -> list[Any]:
    """Return the variables and the applications of uninterpreted functions in `facts`."""
    terms = {}
    pending_terms = list(facts)
    while pending_terms:
        term = pending_terms.pop()
        if term.get_id() not in terms:
            terms[term.get_id()] = term
            pending_terms += term.children()
    return [term for term in terms.values() if term.decl().kind() == z3.Z3_OP_UNINTERPRETED]
