"""The built-in claims as tests: one for each route of each check, and one for each erratum."""

import pytest

from speedcheck.checking.definitions import Erratum
from speedcheck.checking.runner import check, list_tasks
from speedcheck.checking.statements import get_statement_name
from speedcheck.claims import builtin


def get_task_name(task):
    """Return the name of the statement that `task` checks, or "erratum"."""
    if isinstance(task.subject, Erratum):
        return "erratum"
    return get_statement_name(task.subject.statement)


@pytest.mark.parametrize(
    ("claim", "task"),
    [
        pytest.param(claim, task, id=f"{claim.id}-{index}-{get_task_name(task)}")
        for claim in builtin()
        for index, task in enumerate(list_tasks(claim), 1)
    ],
)
def test_claim_task_passes(claim, task, setting):
    result = check(claim, setting, only=task)
    assert [outcome.counterexample for outcome in result.checks if outcome.counterexample] == []
    assert result.doubts == []
    assert result.mutants or result.errata
