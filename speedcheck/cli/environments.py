"""The parser of an ENVIRONMENT argument that names a .POMDP file or a Gymnasium environment."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import gymnasium

from speedcheck._shared.extras import require_extra
from speedcheck._shared.user_modules import load_object
from speedcheck.engine.simulation.presets import BUILT_IN_ENVIRONMENTS
from speedcheck.model.errors import InputError
lazy from speedcheck.formats.gymnasium import from_gymnasium
lazy from speedcheck.formats.pomdp import load_pomdp

GYMNASIUM_PREFIX = "gymnasium:"


@dataclass(frozen=True)
class LoadedEnvironment:
    """An ENVIRONMENT argument, as `simulate` takes it.

    Attributes:
        environment: A POMDP, or the argument itself if the engine parses it.
        is_episodic: Whether the environment restarts after a terminal state.
        input_paths: The data files that were read.
    """

    environment: Any
    is_episodic: bool = False
    input_paths: tuple[str, ...] = ()


def load_environment(spec: str) -> LoadedEnvironment:
    """Return the environment for the ENVIRONMENT argument `spec`.

    A data file, `gymnasium:ID`, or a `FILE.py:NAME` that is a Gymnasium environment is loaded as a
    POMDP. For a built-in name or any other `spec`, the result holds `spec` itself, which `simulate`
    resolves. A Python file is loaded in either case.
    """
    if spec in BUILT_IN_ENVIRONMENTS:
        return LoadedEnvironment(spec)
    if spec.startswith(GYMNASIUM_PREFIX):
        return _convert_gymnasium_environment(
            _make_gymnasium_environment(spec.removeprefix(GYMNASIUM_PREFIX))
        )
    if is_python_spec(spec):
        user_object = load_object(spec)
        if hasattr(user_object, "unwrapped") and not isinstance(user_object, type):
            return _convert_gymnasium_environment(user_object)
    elif ".pomdp" in spec.lower() or (spec.isprintable() and Path(spec).is_file()):
        return LoadedEnvironment(load_pomdp(spec), input_paths=(spec,))
    return LoadedEnvironment(spec)


def is_python_spec(spec: str) -> bool:
    """Return whether `spec` names a Python file, with or without `:NAME`."""
    return ".py:" in spec.lower() or spec.lower().endswith(".py")


def _make_gymnasium_environment(environment_id: str) -> Any:
    """Return `gymnasium.make(environment_id)`.

    Raise `InputError` if Gymnasium is missing, or raises its own `Error` or an `ImportError`.
    """
    require_extra("gymnasium", "gymnasium", "a Gymnasium environment")
    try:
        return gymnasium.make(environment_id)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot create {environment_id!r}: {error}") from error


def _convert_gymnasium_environment(environment: Any) -> LoadedEnvironment:
    """Return the tabular Gymnasium `environment` as an episodic POMDP, ignoring `UserWarning`."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return LoadedEnvironment(from_gymnasium(environment), is_episodic=True)
