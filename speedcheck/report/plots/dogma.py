"""A Bayes-optimal agent under an honest prior, and under the dogmatic prior of Theorem 7."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from speedcheck.engine.seeds import Seed, resolve_seed
from speedcheck.model import agents
from speedcheck.model.exact import Exact, Q, rational
from speedcheck.model.validation import validate_instance, validate_integer
from speedcheck.report import defaults
from speedcheck.report.plots.style import PALETTE, add_legend, prepare_axes

__all__ = ["Lives", "live", "plot_dogma"]

#: The probability that each arm of the bandit gives reward 1.
ARM_PROBABILITIES = (Q(1, 4), Q(3, 4))
HORIZON = 3
MAX_CYCLES = 250


@dataclass(frozen=True)
class Lives:
    """One episode of the agent under each prior.

    Attributes:
        epsilon: The ε of the dogmatic prior.
        seed: The seed of the bandit's rewards.
        episodes: The episode under the "honest" prior, and under the "dogmatic" one.
    """

    epsilon: Q
    seed: int
    episodes: Mapping[str, agents.Episode] = field(repr=False)

    @property
    def caption(self) -> str:
        """The figure's caption, which names the two priors, the horizon and the seed."""
        return (
            "No machine: the honest prior ξ gives 1/2 to each order of the arms. The dogmatic one "
            f"adds that leaving arm 0 leads to hell, with ε = {self.epsilon}. Budget: exact "
            f"expectimax, {HORIZON} cycles ahead. One episode each, with seed {self.seed}."
        )

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each prior and cycle."""
        settings = {"epsilon": float(self.epsilon), "horizon": HORIZON, "seed": self.seed}
        rows: list[dict[str, object]] = []
        for prior, episode in self.episodes.items():
            steps = zip(episode.actions, episode.rewards, episode.average_rewards, strict=True)
            for cycle, (arm, reward, mean_reward) in enumerate(steps, 1):
                rewards = {"reward": int(reward), "mean": float(mean_reward)}
                rows.append({"prior": prior, "cycle": cycle, "arm": arm, **rewards, **settings})
        return rows


def live(
    cycles: int = defaults.DEFAULT_CYCLES,
    *,
    epsilon: Exact = defaults.DEFAULT_EPSILON,
    seed: Seed = defaults.DEFAULT_SEED,
) -> Lives:
    """Return an agent's episodes on a two-armed bandit, under an honest and a dogmatic prior.

    The dogmatic prior (Leike and Hutter, Theorem 7) is built around always pulling the worse arm.

    Args:
        cycles: The length of each episode.
        epsilon: The ε of the dogmatic prior.
        seed: An integer or a numpy `Generator`. Both episodes use the same seed.

    Raises:
        InputError: If `cycles`, `epsilon` or `seed` is invalid.
    """
    cycles = validate_integer("cycles", cycles, 1, MAX_CYCLES)
    seed = resolve_seed(seed)
    bandit = agents.Bandit(ARM_PROBABILITIES)
    xi = agents.BayesMixture([bandit, agents.Bandit(ARM_PROBABILITIES[::-1])])
    priors = {"honest": xi, "dogmatic": agents.dogmatic(xi, agents.Always(0), epsilon)}
    value_function = agents.TotalValue(agents.Ahead(HORIZON))
    episodes = {}
    for name, prior in priors.items():
        agent = agents.Agent(prior, value_function, agents.first_action)
        episodes[name] = agents.interact(bandit, agent, cycles, seed=seed)
    return Lives(rational(epsilon), seed, episodes)


def plot_dogma(lives: Lives, ax: Axes | None = None) -> Axes:
    """Draw the running mean reward of each episode in `lives`, on `ax` or on a new figure.

    A marker is filled if arm 1 was pulled, and empty if arm 0 was. Dotted lines show the arms'
    expected rewards. Return the axes.
    """
    validate_instance("lives", lives, Lives, "live(60)")
    ax = prepare_axes(
        ax,
        title="An optimal agent on a bandit, under two priors",
        xlabel="cycle",
        ylabel="mean reward so far",
        caption=lives.caption,
    )
    for (prior, episode), colour in zip(lives.episodes.items(), PALETTE, strict=False):
        mean_rewards = [float(mean) for mean in episode.average_rewards]
        cycles = range(1, len(mean_rewards) + 1)
        label = f"{prior} prior: arm 1 in {episode.actions.count(1)} of {len(mean_rewards)} cycles"
        ax.plot(cycles, mean_rewards, color=colour, label=label)
        fill_colours = [colour if arm else "white" for arm in episode.actions]
        ax.scatter(
            cycles, mean_rewards, s=14, c=fill_colours, edgecolors=colour, linewidths=0.8, zorder=3
        )
    for arm, probability in enumerate(ARM_PROBABILITIES):
        ax.axhline(float(probability), color="0.3", linestyle=":", linewidth=1)
        fill_colour = "0.3" if arm else "white"
        label = f"arm {arm}, of mean {probability}"
        ax.plot([], [], "o:", markersize=4, linewidth=1, color="0.3", mfc=fill_colour, label=label)
    ax.set_ylim(-0.03, 1.03)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    add_legend(ax)
    return ax
