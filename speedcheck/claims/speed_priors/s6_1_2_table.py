"""Section 6.1.2, continued: the effective horizons of Table 6.1."""

from speedcheck import checking
from speedcheck.checking import Lines, NearMiss, claim, le, lt
from speedcheck.model import Interval, Q, agents, exp, ln, log2

_INVERTED_EXPONENT_NEAR_MISS = NearMiss("c is 2^β", beta_exponent=1)


@claim(
    "speed-priors.table-6.1",
    "Effective horizons",
    statement="The number of cycles from k on that hold half of the remaining weight is "
    "⌈−log 2/log γ⌉ for a geometric discount. With c = 2^(1/β), those cycles end near cycle c·k "
    "for a power discount, and near k^c for a near-harmonic one.",
    formula=r"h_k = \min \{h : \Gamma_{k+h} \le \Gamma_k / 2\}, \qquad "
    r"h_k = \lceil -\log 2 / \log \gamma \rceil \ \mathrm{for} \ \gamma_k = \gamma^k",
    shadow=True,
    omits="the asymptotic growth in k",
    parts=["geometric", "power", "near-harmonic"],
    covers="geometric",
    by=checking.Enumerate(
        "each rate in hundredths, in cycles 1 and 29",
        rate=[Q(percent, 100) for percent in range(99, 0, -1)],
        k=[1, 29],
    ),
    near_miss=NearMiss("the geometric horizon is rounded down", is_rounded_up=False),
)
def geometric_horizon_matches_formula(rate: Q, k: int, *, is_rounded_up: bool = True) -> Lines:
    """The effective horizon in cycle `k` of the geometric discount with γ = `rate`, found by a
    search of the tails, is ⌈−log 2/log γ⌉.

    Near miss: if `is_rounded_up` is false, the horizon is at most −log 2/log γ.
    """
    horizon = agents.Geometric(rate).effective_horizon(k)
    real_horizon = -1 / log2(rate)
    yield lt(horizon - 1, real_horizon, "h − 1 < −log 2/log γ")
    if is_rounded_up:
        yield le(real_horizon, horizon, "−log 2/log γ ≤ h")
    else:
        yield le(horizon, real_horizon, "h ≤ −log 2/log γ")


def _make_cycle_route(discount_name: str, first_cycle: int) -> checking.RouteSpec:
    """Return a route over `beta`, and over `k` from `first_cycle`, for `discount_name`."""

    def make_route(setting: checking.Setting) -> checking.Enumerate:
        """Return the route for the depth of `setting`."""
        # In cycle 43, the intervals of two consecutive tails overlap.
        last_cycle = setting.size(quick=6, standard=29, deep=40)
        return checking.Enumerate(
            f"{discount_name} discounts with β = 1/2, 1 and 2, "
            f"in cycles {first_cycle} to {last_cycle}",
            beta=[Q(1, 2), Q(1), Q(2)],
            k=range(first_cycle, last_cycle + 1),
        )

    return make_route


def _compute_power_of_two(exponent: Q) -> Interval:
    """Return a certified interval for 2^`exponent`."""
    return exp(ln(2) * exponent)


@geometric_horizon_matches_formula.also(
    by=_make_cycle_route("power", 2), near_miss=_INVERTED_EXPONENT_NEAR_MISS, covers="power"
)
def power_horizon_is_linear(beta: Q, k: int, *, beta_exponent: int = -1) -> Lines:
    """For a power discount with the exponent `beta`, and `k` ≥ 2, the end n = k + h_k of the
    effective horizon lies between c·(k − 1) and ⌈c·k⌉ + 1, where c = 2^(1/β). The tails are
    certified intervals.

    Near miss: β to the power `beta_exponent` replaces 1/β.
    """
    n = k + agents.Power(beta).effective_horizon(k)
    c = _compute_power_of_two(beta**beta_exponent)
    yield le(c * (k - 1), n, "c·(k − 1) ≤ n")
    yield lt(n - 2, c * k, "n − 2 < c·k")


@geometric_horizon_matches_formula.also(
    by=_make_cycle_route("near-harmonic", 3),
    near_miss=_INVERTED_EXPONENT_NEAR_MISS,
    covers="near-harmonic",
)
def near_harmonic_horizon_is_polynomial(beta: Q, k: int, *, beta_exponent: int = -1) -> Lines:
    """For a near-harmonic discount with the exponent `beta`, and `k` ≥ 3, n = k + h_k lies between
    (k − 1)^c and ⌈k^c⌉ + 1, where c = 2^(1/β).

    Near miss: β to the power `beta_exponent` replaces 1/β.
    """
    n = k + agents.NearHarmonic(beta).effective_horizon(k)
    c = _compute_power_of_two(beta**beta_exponent)
    yield le(exp(c * ln(k - 1)), n, "(k − 1)^c ≤ n")
    yield lt(n - 2, exp(c * ln(k)), "n − 2 < k^c")
