"""Models that learn online, for sequence prediction and for agents."""

from speedcheck.engine.online.factored_ctw import FactoredCTW
from speedcheck.engine.online.model_specs import DEFAULT_MODEL, ModelSpec, create_model
from speedcheck.engine.online.protocol import Encoding, ModelFactory, OnlineModel
from speedcheck.engine.online.speed_mixture import OnlineSpeedMixture

__all__ = [
    "DEFAULT_MODEL",
    "Encoding",
    "FactoredCTW",
    "ModelFactory",
    "ModelSpec",
    "OnlineModel",
    "OnlineSpeedMixture",
    "create_model",
]
