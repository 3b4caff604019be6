"""Section 2: mixtures, and the assumption on rewards."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import override

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, all_of, claim, eq, holds, le
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import constant_rewards, support
from speedcheck.claims.proofs.agents import conformance
from speedcheck.claims.proofs.agents.mixtures import state_mixing_extends_bayes_class
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import Q, agents, strings
from speedcheck.model.exact import ONE, ZERO


class _UnitWeightMixture(agents.BayesMixture):
    """A faulty mixture that gives every member the weight 1."""

    @override
    def weights_at(self, length: int) -> tuple[Q, ...]:
        return (ONE,) * len(self.weights)


@claim(
    "bad-priors.lem-1",
    "Mixing mixtures",
    statement="If ξ is a universal mixture with lower semicomputable weights, ρ a lower "
    "semicomputable environment, and q > 0 and q′ ≥ 0 are rationals with q + q′ ≤ 1, then "
    "qξ + q′ρ is a lower semicomputable environment and a universal mixture.",
    formula=r"\xi' = q\xi + q'\rho = \sum_\nu (q w_\nu + q' 1_\rho(\nu))\,\nu",
    aliases=["bad-priors.eq-1"],
    omits="computability, universality and infinite classes",
    by=[
        support.make_solver_route(
            "any positive q and q′, any ρ and two members of ξ",
            (1, 2, 2),
            lambda m: {
                "xi": routes.make_symbolic_mixture(m, [Q(1, 2), Q(1, 3)]),
                "rho": routes.make_symbolic_environment(m),
                "weights": routes.make_symbolic_weights(2),
                "depth": m,
            },
        ),
        support.make_table_route(
            "mixtures, environments and weights",
            xi=strategies.mixtures,
            rho=strategies.environments,
            weights=strategies.weights(2),
            depth=3,
        ),
    ],
    near_miss=NearMiss("q = q′ = 1 is allowed", mixture_type=_UnitWeightMixture),
)
def mixture_of_mixtures_is_mixture(
    xi: agents.BayesMixture,
    rho: agents.Environment,
    weights: Sequence[Q],
    depth: int,
    *,
    mixture_type: type[agents.BayesMixture] = agents.BayesMixture,
) -> Lines:
    """For positive `weights` (q, q′) with q + q′ ≤ 1, ξ′ = q·`xi` + q′·`rho` is a semimeasure, is
    at least qξ, and equals the mixture of ξ's finite class at the weights q·w and ρ at q′, on
    histories of up to `depth` cycles.

    Near miss: `mixture_type` replaces the class of ξ′.
    """
    xi_weight, rho_weight = weights
    nested_mixture = mixture_type([xi, rho], weights)
    scaled_weights = [xi_weight * weight for weight in xi.weights]
    flat_mixture = agents.BayesMixture([*xi.environments, rho], [*scaled_weights, rho_weight])
    yield le(nested_mixture.mass(()), 1, "ξ′(ε) ≤ 1")
    masses = {h: nested_mixture.mass(h) for h in agents.possible_histories(flat_mixture, depth)}
    for h, mass in masses.items():
        if len(h) == depth:
            continue
        for action in nested_mixture.actions:
            successors = [(*h, (action, e)) for e in (agents.LOSS, agents.WIN)]
            successor_mass = sum(masses.get(successor, ZERO) for successor in successors)
            yield le(successor_mass, mass, "Σ_e ξ′(hae) ≤ ξ′(h)")
    yield holds(all_of(mass >= xi_weight * xi.mass(h) for h, mass in masses.items()), "ξ′ ≥ qξ")
    yield holds(all_of(mass == flat_mixture.mass(h) for h, mass in masses.items()), "ξ′ = Σ w′ν")


@mixture_of_mixtures_is_mixture.also(
    by=sparse.make_sparse_route(
        "mixtures of {members} sparse environments, and policies",
        lifetimes=(3, 5, 6),
        xi=sparse.generate_mixtures,
        policy=sparse.generate_policies,
        depth=lambda shape: shape.lifetime,
    ),
    near_miss=NearMiss("the weights are normalised to sum to 1", normalise_weights=True),
)
def mixture_is_weighted_sum(
    xi: agents.BayesMixture, policy: agents.Policy, depth: int, *, normalise_weights: bool = False
) -> Lines:
    """Equation 1: the mixture `xi` has ξ(h) = Σ w_ν·ν(h) at each history of up to `depth` cycles
    that `policy` can reach in a member.

    Near miss: `normalise_weights` divides the sum by Σ w_ν.
    """
    divisor = sum(xi.weights) if normalise_weights else 1
    expected_masses: dict[agents.History, Q] = {}
    for weight, nu in zip(xi.weights, xi.environments, strict=True):
        for h in agents.possible_histories(nu, depth, policy):
            expected_masses[h] = expected_masses.get(h, ZERO) + weight * nu.mass(h) / divisor
    for h, expected_mass in expected_masses.items():
        yield eq(xi.mass(h), expected_mass, "ξ(h) = Σ w·ν(h)")


@claim(
    "bad-priors.eq-2",
    "The mixture of a machine",
    statement="A universal monotone machine defines a universal mixture: the probability that it "
    "outputs the percepts, given the actions and uniformly random bits. The sum is over minimal "
    "programs.",
    formula=r"\xi(e_{<t} \| a_{<t}) = \sum_{p : e_{<t} \sqsubseteq U(p, a_{<t})} 2^{-|p|}",
    omits="universality",
    by=lambda setting: checking.Enumerate(
        f"mixed-input BitTape after {setting.size(11, 12, 16)} phases, on all actions for 2 cycles",
        phases=[setting.size(11, 12, 16)],
        actions=strings.strings_of(2),
    ),
    near_miss=NearMiss("the extensions of a program count too", count_extensions=True),
    bittape=True,
    partial_sums=True,
)
def machine_defines_mixture(phases: int, actions: str, *, count_extensions: bool = False) -> Lines:
    """Run each program p separately on `actions`, for the steps that `phases` phases allot to it.
    The sums of 2^−|p| over the minimal programs of each percept string form a semimeasure, and
    equal the masses of the model's environment, which does not receive the later actions.

    Near miss: `count_extensions` also sums over the programs that are not minimal.
    """
    machine = model.WithActions(model.MixedBitTape(), actions)
    masses = dict.fromkeys(strings.strings_up_to(len(actions)), ZERO) | {"": ONE}
    # Reading a program takes at least one step for each of its bits.
    max_length = max(n for n in range(phases) if n <= 2 ** (phases - n))
    for p in strings.strings_up_to(max_length):
        run = model.run(machine, p, 2 ** (phases - len(p)))
        for output_length, (bits_read, _) in enumerate(run.prints[: len(actions)], 1):
            if bits_read == len(p) or count_extensions:
                masses[run.output[:output_length]] += model.two_to(-len(p))
    for e in strings.strings_up_to(len(actions) - 1):
        yield le(masses[e + "0"] + masses[e + "1"], masses[e], f"ξ({e}0) + ξ({e}1) ≤ ξ({e or 'ε'})")
    xi = agents.MachineEnvironment("solomonoff", phases)
    for e, mass in masses.items():
        percepts = [agents.WIN if bit == "1" else agents.LOSS for bit in e]
        history = tuple(zip(map(int, actions), percepts, strict=False))
        yield eq(xi.mass(history), mass, f"the model's ξ({e or 'ε'}) = the sum")


@claim(
    "bad-priors.asm-2",
    "Rewards lie between 0 and 1",
    statement="Rewards are bounded by 0 and 1, and there are finitely many actions and percepts.",
    formula=r"0 \le r_t \le 1",
    omits="the finiteness of the actions and percepts, which the model stores as sequences",
    by=checking.Examples(
        "rewards in and around [0, 1], in 5 types of environment",
        reward=map(Q, ["0", "1/100", "1/2", "1", "-1/100", "101/100", "2"]),
        make_environment=constant_rewards.FACTORIES,
    ),
    near_miss=[
        NearMiss("a reward may be as high as 1.01", max_reward=Q(101, 100)),
        NearMiss("a reward may be as low as −0.01", min_reward=Q(-1, 100)),
        NearMiss("a reward must be positive", min_reward=Q(1, 100)),
    ],
)
def rewards_are_bounded(
    reward: Q,
    make_environment: Callable[[Q], agents.Environment],
    *,
    min_reward: Q = ZERO,
    max_reward: Q = ONE,
) -> Lines:
    """The model accepts an environment that pays a constant `reward` if and only if that lies in
    [0, 1], even if the environment, which `make_environment` builds, does not validate it. The
    value of a constant reward is that reward, so values attain both bounds.

    Near miss: `min_reward` and `max_reward` replace 0 and 1.
    """
    optimal_value = None
    with suppress(model.InputError):
        optimal_value = agents.RecursiveValue(agents.lifetime(2)).optimal(make_environment(reward))
    is_in_range = min_reward <= reward <= max_reward
    yield eq(optimal_value is not None, is_in_range, "the reward is accepted = it is in range")
    if optimal_value is not None:
        yield eq(optimal_value, reward, "V* = the reward")


attach_proof(
    mixture_of_mixtures_is_mixture,
    state_mixing_extends_bayes_class,
    NearMiss("q + q′ may be 101/100", max_weight_sum=Q(101, 100)),
)
mixture_of_mixtures_is_mixture.also(
    by=conformance.MIXTURE_ROUTE, near_miss=conformance.MIXTURE_NEAR_MISS
)(conformance.mixtures_equal_model)
