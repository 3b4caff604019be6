"""Laws for your own measure, predictor, planner, environment or machine.

>>> bool(check_predictor(lambda x: (x.count("1") + 0.5) / (len(x) + 1)))
True

docs/reference/laws.md lists the laws and the options.
"""

from speedcheck._shared.user_modules import load_anew
from speedcheck._shared.verdict import Verdict
from speedcheck.testing.api import (
    Law,
    check,
    check_environment,
    check_machine,
    check_measure,
    check_planner,
    check_predictor,
    check_semimeasure,
    laws,
    parametrize_with_laws,
)
from speedcheck.testing.results import Counterexample, Inconclusive, LawFailure, Report, Result
lazy from speedcheck.testing.growth import GrowthReport, check_growth, measure_growth

__all__ = [
    "Counterexample",
    "GrowthReport",
    "Inconclusive",
    "Law",
    "LawFailure",
    "Report",
    "Result",
    "Verdict",
    "check",
    "check_environment",
    "check_growth",
    "check_machine",
    "check_measure",
    "check_planner",
    "check_predictor",
    "check_semimeasure",
    "laws",
    "load_anew",
    "measure_growth",
    "parametrize_with_laws",
]
