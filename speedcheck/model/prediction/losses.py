"""Loss matrices, the predictor Λ_ρ and its losses (thesis, section 2.3)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite

from speedcheck.model.cursors import Cursor, MassCursor, convert_mass, create_cursor
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Exact, Q, Term, rational, select
from speedcheck.model.interval import Interval, Real, sqrt
from speedcheck.model.prediction.expectations import SupportNode, sum_over_support
from speedcheck.model.prediction.measures import Measure
from speedcheck.model.priors import Prior
from speedcheck.model.semimeasures import (
    Mixture,
    Normalised,
    Semimeasure,
    TableSemimeasure,
    validate_semimeasure,
)
from speedcheck.model.steps import compute_regret_bound, compute_risk, select_decision
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import (
    describe_value,
    validate_callable,
    validate_instance,
    validate_integer,
    validate_sequence,
)

__all__ = [
    "ZERO_ONE",
    "Decider",
    "Lambda",
    "Loss",
    "expected_loss",
    "regret",
    "regret_bound",
    "total_loss",
]

type Decider = Callable[[str], int]
"""A function from a string to the decision that is taken after it."""

_LOSS_EXAMPLE = "Loss([[0, 1], [1, 0]])"


@dataclass(frozen=True)
class Loss:
    """A loss function ℓ.

    Args:
        matrix: `matrix[bit][y]` is ℓ(bit, y), the loss of decision y when `bit` comes next. In the
            thesis y is a predicted bit. More columns are more decisions, such as abstaining.

    >>> with_abstention = Loss(((0, 1, "1/4"), (1, 0, "1/4")))
    >>> with_abstention.best(Q(9, 10), Q(1, 10)), with_abstention.best(Q(3, 5), Q(2, 5))
    (0, 2)
    """

    matrix: tuple[tuple[Q, ...], ...]

    def __init__(self, matrix: Sequence[Sequence[Exact]]) -> None:
        rows = tuple(
            tuple(map(rational, validate_sequence("each row of matrix", row, _LOSS_EXAMPLE)))
            for row in validate_sequence("matrix", matrix, _LOSS_EXAMPLE)
        )
        row_lengths = set(map(len, rows))
        if len(rows) != 2 or len(row_lengths) != 1 or 0 in row_lengths:
            raise InputError(
                "matrix must have two rows, for the bits 0 and 1, and one column per decision, "
                f"as in {_LOSS_EXAMPLE}"
            )
        object.__setattr__(self, "matrix", rows)

    @property
    def decisions(self) -> range:
        """The decisions, which are the column indices of `matrix`."""
        losses_on_0, _ = self.matrix
        return range(len(losses_on_0))

    def __call__(self, bit: int, y: int) -> Q:
        """Return ℓ(bit, y). The decision `y` may be symbolic."""
        if type(bit) is int and type(y) is int and bit in (0, 1) and 0 <= y < len(self.matrix[bit]):
            return self.matrix[bit][y]
        if bit not in (0, 1, "0", "1"):
            raise InputError(f"bit must be 0 or 1, got {describe_value(bit)}")
        row = self.matrix[int(bit)]
        if isinstance(y, Term):
            return sum((select(y == column, loss, ZERO) for column, loss in enumerate(row)), ZERO)
        if y not in range(len(row)):
            raise InputError(
                f"a decision must be an integer from 0 to {len(row) - 1}, got {describe_value(y)}"
            )
        return row[int(y)]

    def risk(self, of_0: Exact, of_1: Exact, y: int) -> Q:
        """Return `of_0`·ℓ(0, y) + `of_1`·ℓ(1, y). The two weights need not sum to 1."""
        weight_0, weight_1 = convert_mass(of_0, "of_0"), convert_mass(of_1, "of_1")
        return compute_risk(weight_0, weight_1, self(0, y), self(1, y))

    def best(self, of_0: Exact, of_1: Exact, tie: int = 0) -> int:
        """Return the decision of minimum `risk` for the weights `of_0` and `of_1`.

        Among several, it is `tie` if that is one of them, and otherwise the first.
        """
        weight_0, weight_1 = _convert_weight("of_0", of_0), _convert_weight("of_1", of_1)
        best_decision = tie
        min_risk = compute_risk(weight_0, weight_1, self(0, tie), self(1, tie))
        for y, (loss_0, loss_1) in enumerate(zip(*self.matrix, strict=True)):
            risk = compute_risk(weight_0, weight_1, loss_0, loss_1)
            best_decision, min_risk = select_decision(best_decision, min_risk, y, risk)
        return best_decision


def _convert_weight(name: str, weight: Exact) -> Q:
    """Return `weight` as a rational, or raise `InputError` naming the parameter `name`.

    A symbol or an `Interval` is returned unchanged.

    Any finite float is accepted, because the weight is only used in comparisons.
    """
    try:
        return convert_mass(weight, name)
    except InputError:
        if isinstance(weight, float) and isfinite(weight):
            return Q(weight)
        raise


#: The loss that counts prediction errors.
ZERO_ONE = Loss(((0, 1), (1, 0)))


@dataclass(frozen=True)
class Lambda:
    """Λ_ρ, which takes the decision of least expected `loss` under `rho`.

    It compares ρ(x0) with ρ(x1), so ρ need not be normalised. Where both are 0 it decides `tie`.

    >>> from speedcheck.model.prediction import Laplace
    >>> [Lambda(Laplace())(x) for x in ("", "1", "100")]
    [0, 1, 0]
    """

    rho: Semimeasure
    loss: Loss = ZERO_ONE
    tie: int = 0

    def __post_init__(self) -> None:
        validate_semimeasure("rho", self.rho)
        validate_instance("loss", self.loss, Loss, _LOSS_EXAMPLE)
        tie = validate_integer("tie", self.tie, max_value=self.loss.decisions[-1])
        object.__setattr__(self, "tie", tie)

    def __call__(self, x: Bits) -> int:
        """Return the decision after `x`.

        Raises:
            InputError: If ρ(x0) and ρ(x1) are 0 only because FAST is unfinished.
        """
        return self._decide_at(MassCursor(self.rho, bits(x)))

    def _decide_at(self, cursor: Cursor) -> int:
        """Return the decision at a `cursor` of `rho`."""
        return self.loss.best(*cursor.compute_odds(), self.tie)


def _validate_decider(decide: Decider, loss: Loss) -> None:
    """Raise `InputError` unless `decide` is a callable, and `loss` is a `Loss`.

    An instance of one of the model's semimeasure classes is also rejected as `decide`.
    """
    validate_callable("decide", decide, "Lambda(KT())")
    if isinstance(decide, (Measure, Mixture, Normalised, Prior, TableSemimeasure)):
        raise InputError(
            f"decide must return a decision, not a mass: write Lambda({describe_value(decide)})"
        )
    validate_instance("loss", loss, Loss, _LOSS_EXAMPLE)


def _iterate_decisions(decide: Decider, x: str) -> Iterator[tuple[str, int]]:
    """Yield each bit of `x`, with the decision that `decide` takes before it."""
    if type(decide) is not Lambda:
        yield from ((bit, decide(x[:index])) for index, bit in enumerate(x))
        return
    cursor = create_cursor(decide.rho)
    for bit in x:
        yield bit, decide._decide_at(cursor)
        cursor = cursor.consume_bit(bit)


def total_loss(decide: Decider, x: Bits, loss: Loss = ZERO_ONE) -> Q:
    """Return the total `loss` of `decide` along `x`. By default, that is its number of errors."""
    _validate_decider(decide, loss)
    pairs = _iterate_decisions(decide, bits(x))
    return sum((loss(int(bit), decision) for bit, decision in pairs), ZERO)


def expected_loss(mu: Semimeasure, decide: Decider, n: int, loss: Loss = ZERO_ONE) -> Q:
    """Return L_n, the expected total `loss` of `decide` on the first `n` bits drawn from `mu`."""
    _validate_decider(decide, loss)
    predictor = decide if type(decide) is Lambda else None
    rho = None if predictor is None else predictor.rho

    def compute_node_risk(node: SupportNode) -> Q:
        """Return the risk of the decision at `node`, weighted by the masses of its extensions."""
        decision = decide(node.x) if predictor is None else predictor._decide_at(node.rho_cursor)
        return loss.risk(*node.mu_cursor.compute_next_masses(node.mass), decision)

    return sum_over_support(mu, n, rho, compute_node_risk)


def regret(mu: Semimeasure, rho: Semimeasure, n: int, loss: Loss = ZERO_ONE, tie: int = 0) -> Q:
    """Return L_n of Λ_ρ minus L_n of Λ_μ, on the first `n` bits drawn from the true measure `mu`.

    >>> from speedcheck.model.prediction import KT, Bernoulli
    >>> print(regret(Bernoulli(Q(3, 4)), KT(), 2))
    5/8
    """
    rho_loss = expected_loss(mu, Lambda(rho, loss, tie), n, loss)
    return rho_loss - expected_loss(mu, Lambda(mu, loss, tie), n, loss)


def regret_bound(informed_loss: Real, divergence: Real) -> Interval:
    """Return 2D + 2√(L·D), the bound on the regret in equation 4.4.

    It holds for a measure μ, a semimeasure ρ and losses in [0, 1].

    Args:
        informed_loss: L, the expected loss of Λ_μ.
        divergence: D = D_n(μ‖ρ), in nats.
    """
    bound: Interval = compute_regret_bound(informed_loss, Interval.of(divergence), sqrt)
    return bound
