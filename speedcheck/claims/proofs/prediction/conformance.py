"""Checks that the model's folds apply the steps that the proofs run, at large sizes.

Each compares the model with a sum that is written out here, on more members, decisions, bits and
phases than any other check reaches.
"""

from functools import cache

from speedcheck import model
from speedcheck.checking import Enumerate, Lines, NearMiss, eq
from speedcheck.model import Q, prediction, steps
from speedcheck.model.exact import ZERO

_MEMBER_COUNT = 48
_DECISION_COUNT = 24
_STRING_LENGTH = 64
_PROGRAM_LENGTH = 60
# 13 is the shortest output that no enumerated scope includes, and 33 exceeds a 32-bit word.
_OUTPUT_LENGTHS = (1, 13, 32, 33, _STRING_LENGTH)

#: The near miss of each check in this module.
TRUNCATION_NEAR_MISS = NearMiss("the last term of the sum can be omitted", omitted_count=1)

#: The route for `mixture_equals_fold`.
MIXTURE_ROUTE = Enumerate(f"a mixture of {_MEMBER_COUNT} measures", x=["", "1", "0110" * 10])
#: The route for `expectations_equal_folds`.
EXPECTATION_ROUTE = Enumerate(
    f"three sequences of {_STRING_LENGTH} bits, with {_DECISION_COUNT} decisions",
    n=[_STRING_LENGTH],
)
#: The route for `partial_sums_equal_folds`.
PARTIAL_SUM_ROUTE = Enumerate(
    f"a machine with programs of 1 to {_PROGRAM_LENGTH} bits", phases=[13, 27, 50, 100]
)
#: The route for `error_counts_equal_folds`.
SEQUENCE_ROUTE = Enumerate(f"{2 * _STRING_LENGTH} bits", n=[2 * _STRING_LENGTH])


def mixture_equals_fold(x: str, *, omitted_count: int = 0) -> Lines:
    """In a mixture of 48 measures, the model's mass of x, its posterior and its bit-by-bit
    prediction equal the explicit sums over all members that the proof uses.

    Near miss: the sums omit the last `omitted_count` members.
    """
    members = [prediction.Bernoulli(Q(1, index + 2)) for index in range(_MEMBER_COUNT)]
    weights = [Q(1, 2 * _MEMBER_COUNT + index) for index in range(_MEMBER_COUNT)]
    xi = model.Mixture(members, weights)
    terms = list(map(steps.weigh_member, weights, [member(x) for member in members], strict=True))
    total = sum(terms[: _MEMBER_COUNT - omitted_count], ZERO)
    yield eq(xi(x), total, "ξ(x)")
    yield eq(xi.posterior(x), tuple(term / total for term in terms), "the posterior")
    yield eq(model.Normalised(xi)(x), total / sum(weights), "ξ(x), one bit at a time")


def expectations_equal_folds(n: int, *, omitted_count: int = 0) -> Lines:
    """The model's expected loss and divergence on `n` bits equal the explicit sums of the steps
    that the proof uses.

    Near miss: the sum of the losses omits the last `omitted_count` predictions.
    """
    sequences = [prediction.Periodic(cycle, "1" * (n // 2)) for cycle in ("0", "10", "110")]
    members = [prediction.Deterministic(sequence) for sequence in sequences]
    mu = cache(model.Mixture(members, ["1/2", "1/3", "1/6"]))
    rho = cache(prediction.KT())
    # Each decision is a probability of a 1, with its squared error as the loss.
    estimates = [Q(index, _DECISION_COUNT - 1) for index in range(_DECISION_COUNT)]
    losses = [(estimate**2, (1 - estimate) ** 2) for estimate in estimates]
    loss = prediction.Loss(list(zip(*losses, strict=True)))
    expected_loss = ZERO
    lengths = range(n - omitted_count)
    prefixes = {sequence(length) for sequence in sequences for length in lengths}
    for x in prefixes:
        risks = [steps.compute_risk(rho(x + "0"), rho(x + "1"), *pair) for pair in losses]
        best_losses = losses[risks.index(min(risks))]
        expected_loss += steps.compute_risk(mu(x + "0"), mu(x + "1"), *best_losses)
    actual_loss = prediction.expected_loss(mu, prediction.Lambda(rho, loss), n, loss)
    yield eq(actual_loss, expected_loss, "L_n")
    strings = [sequence(n) for sequence in sequences]
    divergence = sum(steps.compute_divergence_term(mu(x), rho(x), model.ln) for x in strings)
    yield eq(prediction.divergence(mu, rho, n), divergence, "D_n")


def partial_sums_equal_folds(phases: int, *, omitted_count: int = 0) -> Lines:
    """On a machine with long programs, the model's partial sum of each prior after `phases` phases
    equals the explicit sum over the computations within the step limit. Its tail bounds equal those
    that the proofs use.

    Near miss: the explicit sum omits the first `omitted_count` computations.
    """
    # The program 1^(l−1) 0 prints zeros from step l, one in each step.
    lengths = range(1, _PROGRAM_LENGTH + 1)
    prints = {
        "1" * (length - 1) + "0": [("0", length + index) for index in range(_STRING_LENGTH)]
        for length in lengths
    }
    search = model.Fast(model.TableMachine(prints), phases)
    for n in _OUTPUT_LENGTHS:
        computations = [
            (length, length + n - 1)
            for length in lengths
            if length + n - 1 <= steps.compute_step_limit(phases, length)
        ]
        del computations[:omitted_count]
        for prior in model.PRIORS.values():
            total = sum((prior.weight(*computation, phases) for computation in computations), ZERO)
            yield eq(prior(search)("0" * n), total, f"{prior.symbol} of {n} zeros")
    yield eq(model.SFast(search).tail(""), steps.compute_fast_tail(phases), "the tail of S_Fast")
    kt_tail = steps.compute_kt_tail(model.tau(phases))
    yield eq(model.SKt(search).tail(""), kt_tail, "the tail of S_Kt")


def error_counts_equal_folds(n: int, *, omitted_count: int = 0) -> Lines:
    """For a Markov measure ρ, the first `n` bits of the model's adversarial sequence follow the
    rule that the proof uses, and Λ_ρ mispredicts each.

    Near miss: there are `omitted_count` fewer errors.
    """
    rho = prediction.Markov(["1/3", "1/2", "3/4", "1/5"])
    x = ""
    for _ in range(n):
        x += str(steps.select_adversarial_bit(rho(x + "0"), rho(x + "1")))
    yield eq(prediction.Adversary(rho)(n), x, "the adversarial sequence")
    yield eq(prediction.total_loss(prediction.Lambda(rho), x), n - omitted_count, "the errors")
