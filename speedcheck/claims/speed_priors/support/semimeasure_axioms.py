"""The semimeasure axioms, which Definitions 2.5, 2.6 and 3.1 each assert of one prior."""

from speedcheck import model
from speedcheck.checking import Lines, Relation, eq, ge, le
from speedcheck.claims.speed_priors.support import searches


def prior_is_semimeasure(
    search: model.Fast,
    prior: type[model.Prior],
    *,
    root_relation: Relation = le,
    extension_relation: Relation = le,
) -> Lines:
    """The sum P of the claim's `prior` over a run `search` of FAST satisfies P ≥ 0 and
    P(x0) + P(x1) ≤ P(x). P(ε) is 1 in the limit, and at most 1 for a partial sum.

    Near miss: `extension_relation` replaces the ≤, or `root_relation` replaces "at most".
    """
    P = prior(search)
    symbol = prior.symbol
    for x in search.outputs(searches.MAX_OUTPUT_LENGTH - 1):
        mass_label = f"{symbol}({searches.format_string(x)})"
        yield ge(P(x), 0, f"{mass_label} ≥ 0")
        label = f"{symbol}({x}0) + {symbol}({x}1) against {mass_label}"
        yield extension_relation(P(x + "0") + P(x + "1"), P(x), label)
    relation = eq if search.phases is None else root_relation
    yield relation(P(""), 1, f"{symbol}(ε) against 1")
