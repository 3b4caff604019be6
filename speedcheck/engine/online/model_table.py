"""The built-in models that take no parameter, and the members of the default mixture."""

from functools import partial

from speedcheck.engine.online.protocol import Encoding, ModelFactory, OnlineModel
lazy from speedcheck.engine.programs.mixture import ProgramMixture

#: The prior of each mixture over programs.
PRIORS_BY_MODEL = frozendict({"s-kt": "kt", "s-fast": "fast", "solomonoff": "solomonoff"})

#: The specifications of the members of `speed-mixture`, which have equal weights.
DEFAULT_MIXTURE_MEMBERS = ("s-kt", "ctw")


def _create_program_mixture(prior: str, encoding: Encoding) -> OnlineModel:
    """Return the mixture over programs for `prior`, with its default settings."""
    return ProgramMixture(prior, encoding)


#: The factory of each model that is specified by its name alone.
NAMED_MODELS: frozendict[str, ModelFactory] = frozendict(
    {name: partial(_create_program_mixture, prior) for name, prior in PRIORS_BY_MODEL.items()}
)
