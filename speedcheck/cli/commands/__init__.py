r"""The commands. Each has a module of its own name, which is imported only when it is needed.

The docstring of a command's function is its help text, up to the `\f`.
"""

from collections.abc import Callable
from importlib import import_module

from speedcheck.cli.result import CommandResult

#: For each command, the function in its module that runs it.
COMMANDS = {
    "check": "check_laws",
    "cost": "report_cost",
    "evaluate": "evaluate_models",
    "explain": "explain_claim",
    "gate": "gate_commits",
    "growth": "classify_growth",
    "plan": "plan_problem",
    "plot": "plot_figure",
    "predict": "predict_bit",
    "prior": "bound_prior",
    "programs": "list_programs",
    "replay": "replay_refutation",
    "report": "write_report",
    "run": "run_program",
    "sample": "sample_sequences",
    "simulate": "simulate_agents",
    "table": "tabulate_prior",
    "verify": "verify_claims",
}


def load_command(name: str) -> Callable[..., CommandResult]:
    """Import the module of the command `name`, and return the command's function."""
    command: Callable[..., CommandResult] = getattr(
        import_module(f"{__name__}.{name}"), COMMANDS[name]
    )
    return command
