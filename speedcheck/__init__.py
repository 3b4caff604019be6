"""An executable, checked reference for the speed priors and for universal agents.

The most used entry points are exported here. Each is imported when it is first used.
"""

lazy from speedcheck.checking import claim, verify
lazy from speedcheck.engine.evaluation import evaluate
lazy from speedcheck.engine.planning import plan
lazy from speedcheck.engine.priors import bound, predict, table
lazy from speedcheck.engine.programs import find_programs
lazy from speedcheck.engine.sampling.sequences import sample
lazy from speedcheck.engine.simulation import simulate
lazy from speedcheck.formats.gymnasium import from_gymnasium
lazy from speedcheck.formats.pomdp import load_pomdp
lazy from speedcheck.model import BitTape, InputError
lazy from speedcheck.testing import check_planner, check_predictor, parametrize_with_laws

__version__ = "0.2.0"

__all__ = [
    "BitTape",
    "InputError",
    "__version__",
    "bound",
    "check_planner",
    "check_predictor",
    "claim",
    "evaluate",
    "find_programs",
    "from_gymnasium",
    "load_pomdp",
    "parametrize_with_laws",
    "plan",
    "predict",
    "sample",
    "simulate",
    "table",
    "verify",
]
