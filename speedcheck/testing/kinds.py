"""The kinds of subject, each with its adapter, laws, options and diagnostics."""

from collections.abc import Callable
from typing import Any, NamedTuple

from speedcheck.testing.adapters.base import Adapter
from speedcheck.testing.adapters.environments import EnvironmentAdapter
from speedcheck.testing.adapters.machines import MachineAdapter
from speedcheck.testing.adapters.measures import MeasureAdapter
from speedcheck.testing.adapters.planners import PlannerAdapter
from speedcheck.testing.adapters.predictors import PredictorAdapter
from speedcheck.testing.diagnostics.common import diagnose_environment, diagnose_machine
from speedcheck.testing.diagnostics.planners import diagnose_planner
from speedcheck.testing.diagnostics.sequences import diagnose_measure, diagnose_predictor
from speedcheck.testing.law_definitions.base import LawDefinition
from speedcheck.testing.law_definitions.environments import ENVIRONMENT_LAWS
from speedcheck.testing.law_definitions.machines import MACHINE_LAWS
from speedcheck.testing.law_definitions.measures import MEASURE_LAWS, SEMIMEASURE_LAWS
from speedcheck.testing.law_definitions.planners import PLANNER_LAWS
from speedcheck.testing.law_definitions.predictors import PREDICTOR_LAWS
from speedcheck.testing.options import (
    EnvironmentOptions,
    MachineOptions,
    MeasureOptions,
    PlannerOptions,
    PredictorOptions,
)
from speedcheck.testing.outcomes import Violation


class Kind(NamedTuple):
    """A kind of subject. Its first law checks that the subject's return values are valid."""

    adapter_class: type[Adapter]
    laws: tuple[LawDefinition, ...]
    option_names: list[str]
    diagnose: Callable[[Any, str, Violation], str]


KINDS = frozendict(
    measure=Kind(MeasureAdapter, MEASURE_LAWS, [*MeasureOptions.__annotations__], diagnose_measure),
    semimeasure=Kind(
        MeasureAdapter, SEMIMEASURE_LAWS, [*MeasureOptions.__annotations__], diagnose_measure
    ),
    predictor=Kind(
        PredictorAdapter, PREDICTOR_LAWS, [*PredictorOptions.__annotations__], diagnose_predictor
    ),
    planner=Kind(
        PlannerAdapter,
        PLANNER_LAWS,
        ["environment", *PlannerOptions.__annotations__],
        diagnose_planner,
    ),
    environment=Kind(
        EnvironmentAdapter,
        ENVIRONMENT_LAWS,
        [*EnvironmentOptions.__annotations__],
        diagnose_environment,
    ),
    machine=Kind(MachineAdapter, MACHINE_LAWS, [*MachineOptions.__annotations__], diagnose_machine),
)
