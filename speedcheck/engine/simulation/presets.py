"""The built-in environments, their default settings, and the parser of an environment's name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from speedcheck._shared.user_modules import load_object, resolve_instance
from speedcheck.engine.online.model_specs import DEFAULT_CTW_DEPTH
from speedcheck.engine.simulation import standard_environments as standard
from speedcheck.engine.simulation.settings import DEFAULT_UCB_CONSTANT
from speedcheck.model import agents
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import validate_unit_interval

BANDIT_PREFIX = "bandit:"


@dataclass(frozen=True)
class Preset:
    """The default settings for an environment. Those of the class apply to a user's own.

    Attributes:
        cycles: The length of a run.
        ctw_depth: The depth of `ctw`, and of that member of `speed-mixture`.
        horizon: The planner's horizon.
        simulations: The number of simulations for each decision, if the planner is ρUCT.
        discount: The planner's discount.
        ucb_constant: ρUCT's exploration constant.
        optimal_reward: The optimal mean reward, where `compute_optimal_reward` cannot find it.
    """

    cycles: int = 5000
    ctw_depth: int = DEFAULT_CTW_DEPTH
    horizon: int = 4
    simulations: int = 500
    discount: float = 0.95
    ucb_constant: float = DEFAULT_UCB_CONSTANT
    optimal_reward: float | None = None


BANDIT_PRESET = Preset(cycles=1000, ctw_depth=8, horizon=1, discount=1)

#: The builder and the default settings of each built-in environment.
BUILT_IN_ENVIRONMENTS: dict[str, tuple[Callable[[], agents.Environment], Preset]] = {
    "coin-flip": (
        standard.build_coin_flip,
        Preset(cycles=100_000, ctw_depth=4, horizon=1, discount=1),
    ),
    "tiger": (
        standard.build_tiger,
        Preset(cycles=60_000, ctw_depth=30, horizon=3, simulations=5000, discount=0.9),
    ),
    "cheese-maze": (standard.build_cheese_maze, Preset(cycles=8000, ctw_depth=96, horizon=8)),
    "grid": (
        standard.build_grid,
        Preset(cycles=20_000, ctw_depth=96, horizon=12, simulations=200, optimal_reward=15 / 62),
    ),
    "biased-rps": (
        standard.build_biased_rps,
        Preset(cycles=50_000, ctw_depth=32, horizon=2, discount=1),
    ),
    "kuhn-poker": (
        standard.build_kuhn_poker,
        Preset(cycles=400_000, ctw_depth=42, horizon=1, discount=1),
    ),
    "parity": (standard.build_parity, BANDIT_PRESET),
    **{
        name: (partial(standard.build_bandit, getattr(agents, name).arms), BANDIT_PRESET)
        for name in ("heaven", "hell", "coin", "echo", "anti")
    },
    "gate": (lambda: agents.gate, replace(BANDIT_PRESET, optimal_reward=1)),
    "pair": (lambda: agents.pair, BANDIT_PRESET),
}


def resolve_environment(spec: Any) -> tuple[agents.Environment, Preset]:
    """Return the environment that `spec` specifies, and its default settings.

    A `Bandit` whose actions are 0, 1, … is replaced by the equivalent POMDP.

    Args:
        spec: A built-in name, `bandit:P,P,...`, `FILE.py:NAME`, an environment, or a class or
            function that creates one.

    Raises:
        InputError: If `spec` has none of these forms.
    """
    name = "environment"
    if isinstance(spec, str):
        if spec in BUILT_IN_ENVIRONMENTS:
            build_environment, preset = BUILT_IN_ENVIRONMENTS[spec]
            return build_environment(), preset
        if spec.startswith(BANDIT_PREFIX):
            return _parse_bandit(spec), BANDIT_PRESET
        if spec.startswith("gymnasium:") or spec.lower().endswith(".pomdp"):
            raise InputError(
                f"in Python, load {spec!r} with load_pomdp or from_gymnasium, and pass the result"
            )
        if ".py" not in spec.lower():
            known_names = [*BUILT_IN_ENVIRONMENTS, "bandit:P,P,..."]
            error = make_unknown_name_error("environment", spec, known_names)
            raise InputError(f"{error} (built in: {', '.join(known_names)})")
        name = spec
        spec = load_object(spec)
    expected_description = (
        "an environment: it needs actions, percepts(history, action) and mass(history)"
    )
    environment = resolve_instance(
        spec, is_environment, name=name, expected=expected_description
    ).instance
    if type(environment) is agents.Bandit and environment.actions == tuple(
        range(len(environment.arms))
    ):
        return standard.build_bandit(environment.arms), BANDIT_PRESET
    return environment, Preset()


def is_environment(value: Any) -> bool:
    """Return True if `value` has the attributes `actions`, `percepts` and `mass`."""
    return all(hasattr(value, member) for member in ("actions", "percepts", "mass"))


def _parse_bandit(spec: str) -> POMDP:
    """Return the bandit for `spec`, of the form `bandit:P,P,...`, or raise `InputError`."""
    fields = spec.removeprefix(BANDIT_PREFIX).split(",")
    try:
        arms = [validate_unit_interval("an arm's mean", field.strip()) for field in fields]
    except InputError as error:
        raise InputError(f"{spec!r} is not a bandit such as bandit:0.2,0.8: {error}") from None
    return standard.build_bandit(arms)
