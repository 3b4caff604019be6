"""The keyword options of the laws: their types, defaults and validation."""

import dataclasses
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypedDict, get_args

from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.exact import Exact, Q
from speedcheck.model.validation import parse_number, validate_integer

type Scale = Literal["probability", "log", "log2", "logit"]
type Form = Literal["history", "sequence", "batch"]

DEFAULT_TIMEOUT_SECONDS = 60
DEFAULT_HORIZON = 4
MAX_ALPHABET_SIZE = 2**21
_MAX_TIMEOUT_SECONDS = 10**8


class DeferredValue:
    """A placeholder for a subject or an option value that is not loaded yet."""


@dataclass(frozen=True)
class FileObject(DeferredValue):
    """The object that `spec`, of the form `FILE.py:NAME`, names."""

    spec: str


class CommonOptions(TypedDict, total=False):
    """The options of every kind of subject."""

    seed: int
    budget: int | None
    seconds: float | None
    isolate: bool | None
    expected_failures: Mapping[str, str]


class MachineOptions(CommonOptions, total=False):
    """The options of machines."""

    exhaustive: int | None
    max_length: int


class EnvironmentOptions(CommonOptions, total=False):
    """The options of environments."""

    tolerance: float | None
    max_length: int


class MeasureOptions(MachineOptions, total=False):
    """The options of measures and semimeasures."""

    tolerance: float | None
    alphabet: int | Sequence[Hashable] | None
    token_budget: int | None
    returns: Scale
    reference: Any
    members: Sequence[Callable[[Any], Any]]
    weights: Sequence[Exact | float] | None


class PredictorOptions(MeasureOptions, total=False):
    """The options of predictors."""

    form: Form
    batch_size: int | None
    incremental: Any
    joint: Callable[[Any], Any] | None
    regret_bound: float | Callable[[int], float] | None


class PlannerOptions(CommonOptions, total=False):
    """The options of planners, other than `environment`."""

    tolerance: float | None
    horizon: int | None
    generated: bool
    discounted: bool
    error_rate: float | None


class AllOptions(PredictorOptions, PlannerOptions, total=False):
    """The options of any kind of subject."""

    environment: Any


@dataclass(frozen=True)
class Options:
    """Validated options, with their defaults. docs/reference/laws.md defines each."""

    seed: int = 0
    budget: int | None = None
    seconds: float | None = DEFAULT_TIMEOUT_SECONDS
    isolate: bool | None = None
    expected_failures: Mapping[str, str] = frozendict()
    tolerance: float | None = None
    exhaustive: int | None = None
    max_length: int = 130
    alphabet: int | Sequence[Hashable] | None = None
    token_budget: int | None = None
    returns: Scale = "probability"
    reference: Any = None
    members: Sequence[Callable[[Any], Any]] = ()
    weights: Sequence[Exact | float] | None = None
    form: Form = "history"
    batch_size: int | None = None
    incremental: Any = None
    joint: Callable[[Any], Any] | None = None
    regret_bound: float | Callable[[int], float] | None = None
    environment: Any = None
    horizon: int | None = None
    generated: bool = True
    discounted: bool = True
    error_rate: float | None = None

    def __post_init__(self) -> None:
        """Validate the options and normalise them in place, or raise `InputError`."""
        self._normalize_numbers()
        self._validate_choices()
        self._validate_objects()
        if not isinstance(self.members, DeferredValue):
            self._validate_members()
        object.__setattr__(self, "alphabet", _parse_alphabet(self.alphabet))

    @property
    def member_weights(self) -> list[Q]:
        """The weights of `members`, which are equal by default."""
        if self.weights is None:
            return [Q(1, len(self.members)) for _ in self.members]
        return [parse_number("weights", weight) for weight in self.weights]

    @property
    def stated_tolerance(self) -> Q | None:
        """`tolerance` as a rational, or None if it is not given."""
        return None if self.tolerance is None else parse_number("tolerance", self.tolerance)

    def _normalize_numbers(self) -> None:
        """Raise `InputError` for an invalid integer option, `tolerance`, `error_rate` or `seconds`.

        All but `tolerance` are converted in place to built-in numbers.
        """
        integer_ranges = {
            "seed": (0, None),
            "budget": (1, None),
            "token_budget": (1, None),
            "batch_size": (1, None),
            "exhaustive": (1, 16),
            "max_length": (1, 4096),
            "horizon": (1, 300),
        }
        for name, (min_value, max_value) in integer_ranges.items():
            value = getattr(self, name)
            if value is not None or getattr(Options, name) is not None:
                object.__setattr__(self, name, validate_integer(name, value, min_value, max_value))
        if self.stated_tolerance is not None and not 0 <= self.stated_tolerance < 1:
            raise InputError(f"tolerance must be at least 0 and below 1, got {self.tolerance}")
        for name, limit in ("error_rate", 1), ("seconds", _MAX_TIMEOUT_SECONDS):
            value = getattr(self, name)
            if value is not None:
                number = parse_number(name, value)
                if not 0 < number < limit:
                    raise InputError(f"{name} must be above 0 and below {limit:,}, got {value}")
                object.__setattr__(self, name, float(number))

    def _validate_choices(self) -> None:
        """Raise `InputError` for an invalid enumerated or boolean option, or combination."""
        for name, choices in ("returns", Scale), ("form", Form):
            if getattr(self, name) not in get_args(choices.__value__):
                value = str(getattr(self, name))
                raise make_unknown_name_error(f"`{name}`", value, get_args(choices.__value__))
        for name in "isolate", "generated", "discounted":
            value = getattr(self, name)
            if not isinstance(value, bool) and value is not getattr(Options, name):
                raise InputError(f"{name} must be True or False, got {value!r}")
        if self.batch_size is not None and self.form != "batch":
            raise InputError("batch_size requires form='batch'")
        if self.environment is None and not self.generated:
            raise InputError("generated=False requires an environment")
        if self.environment is None and self.horizon is not None:
            raise InputError("horizon applies to your own problem: give an environment too")

    def _validate_objects(self) -> None:
        """Raise `InputError` if an option whose value is a user's object has the wrong type."""
        if not isinstance(self.expected_failures, Mapping):
            raise InputError("expected_failures must map law names to reasons, as {'regret': '…'}")
        reference_function = getattr(self.reference, "predict", self.reference)
        if isinstance(self.reference, type) or not _is_optional_function(reference_function):
            raise InputError(
                "reference must be a function, or an instance such as KT() from "
                f"speedcheck.model.prediction, got {self.reference!r}"
            )
        if not _is_optional_function(self.joint):
            raise InputError(f"joint must be a function of a string, got {self.joint!r}")
        if not _is_optional_function(self.regret_bound):
            parse_number("regret_bound", self.regret_bound)  # type: ignore[arg-type]

    def _validate_members(self) -> None:
        """Raise `InputError` if `members` or `weights` is invalid, or `members` is missing.

        `members` is required only with `weights` or `regret_bound`.
        """
        if not isinstance(self.members, Sequence) or not all(map(callable, self.members)):
            raise InputError("members must be a list of measures, such as [Bernoulli('1/3')]")
        if not self.members and (self.weights is not None or self.regret_bound is not None):
            raise InputError("weights and regret_bound describe a class: give its members too")
        if isinstance(self.weights, str | Real):
            raise InputError(f"weights must be a list of numbers, got {self.weights!r}")
        weights = self.member_weights
        if len(weights) != len(self.members) or not all(0 < weight <= 1 for weight in weights):
            raise InputError(f"{len(self.members)} members need as many weights, each in (0, 1]")


def parse_options(keywords: Mapping[str, Any], kind: str, allowed_names: Sequence[str]) -> Options:
    """Return `keywords` as the validated options for a subject of `kind`.

    Raise `InputError` if a name is not in `allowed_names`, or a value is invalid.
    """
    for name in keywords:
        if name not in AllOptions.__annotations__:
            raise make_unknown_name_error("option", name, allowed_names)
        if name not in allowed_names:
            raise InputError(f"the option {name!r} does not apply to the laws of {kind}s")
    return Options(**keywords)


def collect_changed_options(options: Options) -> dict[str, Any]:
    """Return the fields of `options` that differ from their defaults."""
    changed_options = {}
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        # The user's objects are compared by identity, since == may not return a bool.
        is_comparable = isinstance(value, Real | str | tuple | Mapping)
        is_default = value == field.default if is_comparable else value is field.default
        if not is_default:
            changed_options[field.name] = value
    return changed_options


def expand_signature[F: Callable[..., Any]](option_types: type) -> Callable[[F], F]:
    """Return a decorator that shows `**options` to `help()` as the keys of `option_types`."""

    def set_signature(function: F) -> F:
        """Replace the last parameter in the signature of `function` in place, and return it."""
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        for name, annotation in option_types.__annotations__.items():
            keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
            default = getattr(Options, name)
            parameters.append(keyword.replace(default=default, annotation=annotation))
        vars(function)["__signature__"] = signature.replace(parameters=parameters)
        return function

    return set_signature


def _is_optional_function(value: Any) -> bool:
    """Return True if `value` is None, callable or not loaded yet."""
    return value is None or callable(value) or isinstance(value, DeferredValue)


def _parse_alphabet(alphabet: Any) -> Any:
    """Return `alphabet` as None, a size, a str or a tuple of distinct symbols.

    A `DeferredValue` is returned unchanged. Raise `InputError` unless `alphabet` is None, a valid
    size or an ordered sequence of that many distinct symbols.
    """
    if alphabet is None or isinstance(alphabet, DeferredValue):
        return alphabet
    if isinstance(alphabet, Real):
        return validate_integer("alphabet", alphabet, 2, MAX_ALPHABET_SIZE)  # type: ignore[arg-type]
    symbols = alphabet.tolist() if hasattr(alphabet, "tolist") else alphabet
    if not isinstance(symbols, Sequence):
        raise InputError(
            "alphabet must be a size, such as 3, or an ordered sequence of symbols, such as 'abc',"
            f" got a {type(alphabet).__name__}"
        )
    validate_integer("the size of alphabet", len(symbols), 2, MAX_ALPHABET_SIZE)
    try:
        distinct_count = len(set(symbols))
    except TypeError as error:
        raise InputError(f"the symbols of alphabet must be hashable: {error}") from None
    if distinct_count < len(symbols):
        raise InputError("the symbols of alphabet must be distinct")
    return symbols if isinstance(symbols, str) else tuple(symbols)
