"""Appendix B: values are linear in the environment."""

from speedcheck.checking import Lines, NearMiss, claim, eq
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.bad_priors import support
from speedcheck.claims.proofs.agents import search
from speedcheck.claims.proofs.agents.pairs import state_value_is_linear_in_environment
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.support import agent_routes as routes
from speedcheck.claims.support import sparse_cases as sparse
from speedcheck.model import agents


@claim(
    "bad-priors.lem-19",
    "Values are linear",
    statement="If ν = qρ + q′ρ′, a policy's value in ν is the mean of its values in ρ and ρ′, "
    "weighted by the posterior.",
    formula=r"\nu(h) V^\pi_\nu(h) = q \rho(h) V^\pi_\rho(h) + q' \rho'(h) V^\pi_{\rho'}(h)",
    omits="infinite lifetimes",
    by=[
        support.make_solver_route(
            "at the empty history; any two environments, weights, reward and discount",
            (2, 4, 4),
            lambda m: {
                "nu": routes.make_symbolic_mixture(
                    m, routes.make_symbolic_weights(2), reward=routes.make_symbolic_probability()
                ),
                "policy": agents.Always(0),
                "discount": routes.make_symbolic_discount(m),
                "max_length": 0,
            },
        ),
        support.make_table_route(
            "every history of mixtures, with rewards, policies and discounts",
            vary_rewards=True,
            nu=strategies.mixtures,
            policy=strategies.policies,
            discount=routes.generate_discounts,
            max_length=2,
        ),
        sparse.make_sparse_route(
            "at the empty history; mixtures of {members} sparse environments, policies and "
            "discounts",
            lifetimes=(6, 8, 10),
            nu=sparse.generate_mixtures,
            policy=sparse.generate_policies,
            discount=sparse.generate_discounts,
            max_length=0,
        ),
    ],
    near_miss=NearMiss(
        "the optimal value is linear too", policy=agents.BEST, discount=agents.lifetime(1)
    ),
)
def value_is_linear(
    nu: agents.BayesMixture,
    policy: agents.Policy | agents.Aim,
    discount: agents.Finite,
    max_length: int,
) -> Lines:
    """In the mixture `nu` of members ρ with weights q, the values of `policy` satisfy
    ν·V_ν = Σ q·ρ·V_ρ at each possible history of up to `max_length` cycles. Both sides are
    multiplied by Γ_t, and a term of mass 0 is 0.
    """
    value = agents.RecursiveValue(discount)
    for h in agents.possible_histories(nu, max_length):
        members = zip(nu.weights, nu.environments, strict=True)
        weighted_sum = sum(q * value.weighted(rho, policy, h) for q, rho in members)
        label = f"at {support.format_history_key(h)}: ν·V_ν = Σ q·ρ·V_ρ"
        yield eq(value.weighted(nu, policy, h), weighted_sum, label)


attach_proof(
    value_is_linear,
    state_value_is_linear_in_environment,
    NearMiss("the optimal value is linear too", min_policy=search.BEST),
)
