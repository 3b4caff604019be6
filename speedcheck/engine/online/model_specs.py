"""Creation of a model from its specification: a name, `FILE.py:NAME`, a factory or an instance."""

import math
from copy import deepcopy
from typing import Any

from speedcheck._shared.tracebacks import format_error
from speedcheck._shared.user_modules import load_object
from speedcheck.engine.online.factored_ctw import FactoredCTW
from speedcheck.engine.online.model_table import DEFAULT_MIXTURE_MEMBERS, NAMED_MODELS
from speedcheck.engine.online.protocol import Encoding, ModelFactory, OnlineModel
from speedcheck.engine.online.speed_mixture import OnlineSpeedMixture
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.validation import accepts_arguments

__all__ = ["DEFAULT_MODEL", "ModelSpec", "create_model", "get_model_name"]

#: The specification of the default model.
DEFAULT_MODEL = "speed-mixture"
DEFAULT_CTW_DEPTH = 32
MAX_DEPTH_DIGITS = 9

#: A MODEL as on the command line, a factory, or an untrained instance, which is copied.
type ModelSpec = str | ModelFactory | OnlineModel


class UserModel:
    """Wraps a user's model, and validates each of its predictions."""

    def __init__(self, model: OnlineModel, name: str) -> None:
        self.model = model
        self._name = name

    def predict(self, action: int = 0, /) -> float:
        """Return the model's prediction as a float. Raise `InputError` unless it is in [0, 1]."""
        prediction = self.model.predict(action)
        try:
            if 0 <= prediction <= 1:
                return float(prediction)
        except TypeError, ValueError:
            pass
        raise InputError(
            f"predict of model {self._name} must return the probability of a 1,"
            f" a number in [0, 1], got {prediction!r}"
        )

    def update(self, action: int, bit: int, simulated: bool = False, /) -> None:
        """Call the wrapped model's `update` with the same arguments."""
        self.model.update(action, bit, simulated)

    def undo(self) -> None:
        """Call the wrapped model's `undo`."""
        self.model.undo()


def create_model(
    spec: ModelSpec,
    encoding: Encoding,
    *,
    ctw_depth: int = DEFAULT_CTW_DEPTH,
    drop_threshold_bits: float = math.inf,
) -> OnlineModel:
    """Create an untrained model.

    Args:
        spec: The name of a built-in model, `ctw:DEPTH`, `FILE.py:NAME`, or an object such as NAME
            may refer to: a class or function that takes an `Encoding` or no argument, or an
            instance.
        encoding: The encoding of actions and percepts.
        ctw_depth: The depth of `ctw` without a parameter, which is a member of `speed-mixture`.
        drop_threshold_bits: That parameter of `OnlineSpeedMixture`, for `speed-mixture`.

    Raises:
        InputError: If `spec` does not specify a model, or `encoding` exceeds the model's limits.
    """
    if not isinstance(spec, str):
        return _instantiate_model(spec, encoding, get_model_name(spec))
    name, separator, parameter = spec.partition(":")
    if spec in NAMED_MODELS:
        return NAMED_MODELS[spec](encoding)
    if spec == DEFAULT_MODEL:
        members = [
            create_model(member, encoding, ctw_depth=ctw_depth)
            for member in DEFAULT_MIXTURE_MEMBERS
        ]
        return OnlineSpeedMixture(encoding, members, drop_threshold_bits=drop_threshold_bits)
    if name == "ctw":
        if separator and not (parameter.isdecimal() and len(parameter) <= MAX_DEPTH_DIGITS):
            raise InputError(f"DEPTH in ctw:DEPTH must be an integer such as 16, got {parameter!r}")
        return FactoredCTW(encoding, int(parameter) if separator else ctw_depth)
    if ".py" in spec.lower():
        return _instantiate_model(load_object(spec), encoding, spec)
    raise make_unknown_name_error("model", spec, [DEFAULT_MODEL, *NAMED_MODELS, "ctw", "ctw:DEPTH"])


def get_model_name(spec: ModelSpec) -> str:
    """Return the name under which the results of the model `spec` are reported."""
    if isinstance(spec, str):
        return spec
    return str(getattr(spec, "__name__", type(spec).__name__))


def _instantiate_model(source: Any, encoding: Encoding, name: str) -> OnlineModel:
    """Return a new model for `encoding` from the factory or instance `source`.

    Any model but a `FactoredCTW` or an `OnlineSpeedMixture` is wrapped in a `UserModel`. Raises
    `InputError`, which names `name`, if creation fails or the result is not an `OnlineModel` for
    `encoding`.
    """
    requirement = (
        f"model {name} must have the methods predict(action), update(action, bit, simulated) and"
        " undo(), or be a class or function that creates such an object from an Encoding"
    )
    try:
        model = _call_or_copy_source(source, encoding)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{requirement}. Creating it failed: {format_error(error)}") from error
    for method_name, argument_count in ("predict", 1), ("update", 3), ("undo", 0):
        method = getattr(model, method_name, None)
        if not callable(method):
            raise InputError(f"{requirement}. It has no method {method_name}")
        if argument_count and not accepts_arguments(method, argument_count):
            raise InputError(f"{requirement}. Its {method_name} takes other arguments")
    if type(model) not in (FactoredCTW, OnlineSpeedMixture):
        return UserModel(model, name)
    if model.encoding != encoding:
        raise InputError(f"model {name} was created for {model.encoding}, expected {encoding}")
    return model  # type: ignore[no-any-return]


def _call_or_copy_source(source: Any, encoding: Encoding) -> Any:
    """Return the result of the factory `source` for `encoding`, or a copy of an instance.

    Any other `source` is returned unchanged.
    """
    if hasattr(source, "predict") and not isinstance(source, type):
        return deepcopy(source)
    if accepts_arguments(source, 0):
        has_encoding_parameter = accepts_arguments(source, 0, encoding=encoding)
        return source(encoding=encoding) if has_encoding_parameter else source()
    return source(encoding) if accepts_arguments(source, 1) else source
