"""The Legg–Hutter intelligence of every policy, under a prior ξ and under bad priors made of ξ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes

from speedcheck.model import agents
from speedcheck.model.exact import Exact, Q, rational
from speedcheck.model.validation import validate_instance, validate_integer
from speedcheck.report import defaults
from speedcheck.report.plots.style import PALETTE, add_legend, prepare_axes

__all__ = ["Scores", "plot_intelligence", "score_policies"]

# There are 128 policies for three cycles, and 32,768 for four.
LIFETIME = 3
MAX_PHASES = 18
# The fraction of a row's height over which its dots are spread.
ROW_SPREAD = 0.6


@dataclass(frozen=True)
class Scores:
    """The exact intelligence of each policy under each prior.

    Attributes:
        epsilon: The ε of the bad priors.
        phases: The phases of FAST that approximate the prior M.
        policies: Every deterministic policy.
        scores: For each prior's name, the scores in the order of `policies`.
    """

    epsilon: Q
    phases: int
    policies: Sequence[agents.TablePolicy] = field(repr=False)
    scores: Mapping[str, Sequence[Q]] = field(repr=False)

    @property
    def caption(self) -> str:
        """The figure's caption, which names the priors, the phase count and the lifetime."""
        return (
            "ξ has no machine: it mixes two bandits, heaven and hell. The next four are built on "
            f"it, with ε = {self.epsilon}. The last is M on mixed-input BitTape, cut off at a "
            f"budget of {self.phases} phases. Scores are exact for these priors, for a lifetime "
            f"of {LIFETIME}."
        )

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each prior and policy. `policy` lists an action per history."""
        settings = {"epsilon": float(self.epsilon), "phases": self.phases, "lifetime": LIFETIME}
        return [
            {
                "prior": prior,
                "policy": "".join(map(str, policy.choices.values())),
                "score": float(score),
                "exact": score,
                **settings,
            }
            for prior, scores in self.scores.items()
            for policy, score in zip(self.policies, scores, strict=True)
        ]


def score_policies(
    *,
    epsilon: Exact = defaults.DEFAULT_EPSILON,
    phases: int = defaults.DEFAULT_INTELLIGENCE_PHASES,
) -> Scores:
    """Return the score of every deterministic policy under ξ, four bad priors, and M.

    The score is the intelligence of Leike and Hutter's Definition 10.

    Args:
        epsilon: The ε of the bad priors.
        phases: The phases of FAST that approximate M.

    Raises:
        InputError: If `epsilon` or `phases` is out of range.
    """
    phases = validate_integer("phases", phases, 1, MAX_PHASES)
    policies = list(agents.all_policies(LIFETIME))
    discount = agents.lifetime(LIFETIME)

    def compute_scores(prior: agents.Environment) -> list[Q]:
        return [agents.intelligence(prior, policy, discount) for policy in policies]

    bandits = agents.Bandit(["1/10", "9/10"]), agents.Bandit(["4/5", "1/10"])
    xi = agents.BayesMixture(
        [*bandits, agents.heaven, agents.hell], ["1/2", "3/10", "1/10", "1/10"]
    )
    xi_scores = compute_scores(xi)
    worst_policy = policies[xi_scores.index(min(xi_scores))]
    best_policy = policies[xi_scores.index(max(xi_scores))]
    priors: dict[str, agents.Environment] = {
        "indifferent (Theorem 6)": agents.indifference(xi, LIFETIME),
        "dogmatic (Theorem 7)": agents.dogmatic(xi, worst_policy, epsilon),
        "gated (Remark 12)": agents.gated(xi, [best_policy(())], epsilon),
        "rigged (Corollary 14)": agents.rigged_against(xi, best_policy, epsilon),
        "M on BitTape": agents.MachineEnvironment("solomonoff", phases),
    }
    scores = {"ξ": xi_scores} | {name: compute_scores(prior) for name, prior in priors.items()}
    return Scores(rational(epsilon), phases, policies, scores)


def plot_intelligence(scores: Scores, ax: Axes | None = None) -> Axes:
    """Draw a row for each prior in `scores` and a dot for each policy, on `ax` or a new figure.

    A best and a worst policy for ξ are marked in every row. Return the axes.
    """
    validate_instance("scores", scores, Scores, "score_policies()")
    policy_count = len(scores.policies)
    ax = prepare_axes(
        ax,
        title=f"The intelligence of all {policy_count} policies",
        xlabel="Legg–Hutter intelligence $Υ(π)$",
        ylabel="",
        caption=scores.caption,
    )
    score_rows = [list(map(float, score_row)) for score_row in scores.scores.values()]
    for row_index, score_row in enumerate(score_rows):
        # Many policies tie, so each has its own vertical offset within the row.
        y_values = [row_index + ROW_SPREAD * (i / policy_count - 0.5) for i in range(policy_count)]
        ax.scatter(score_row, y_values, s=5, c="0.55", linewidth=0)
    xi_scores = scores.scores["ξ"]
    marked_policies = [
        (xi_scores.index(max(xi_scores)), "*", 13, "a best policy for ξ"),
        (xi_scores.index(min(xi_scores)), "X", 8, "a worst policy for ξ"),
    ]
    for (policy_index, marker, marker_size, label), colour in zip(
        marked_policies, PALETTE, strict=False
    ):
        x_values = [score_row[policy_index] for score_row in score_rows]
        ax.plot(
            x_values,
            range(len(score_rows)),
            marker,
            ms=marker_size,
            color=colour,
            mew=0,
            label=label,
        )
    ax.set_yticks(range(len(score_rows)), [name.replace(" (", "\n(") for name in scores.scores])
    ax.set(xlim=(-0.02, 1.02), ylim=(len(score_rows) - 0.5, -0.5))
    ax.grid(False, axis="y")
    add_legend(ax)
    return ax
