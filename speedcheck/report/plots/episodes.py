"""The rewards of one episode."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from speedcheck._shared.terminal_text import escape_control_characters
from speedcheck.model.agents import Episode
from speedcheck.model.validation import validate_instance
from speedcheck.report.plots.style import prepare_axes

__all__ = ["plot_episode"]


def plot_episode(episode: Episode, ax: Axes | None = None) -> Axes:
    """Draw each reward of `episode`, coloured by its action, and the running mean reward.

    If the environment ended, a vertical line marks that cycle. Return the axes.

    Args:
        episode: The result of `speedcheck.model.agents.interact`.
        ax: The axes to draw on. By default, those of a new figure.
    """
    validate_instance("episode", episode, Episode, "interact(environment, policy, 100, seed=0)")
    ax = prepare_axes(ax, title="", xlabel="cycle", ylabel="reward", caption="")
    mean_rewards = [float(mean) for mean in episode.average_rewards]
    ax.plot(range(1, len(mean_rewards) + 1), mean_rewards, color="black", label="mean so far")
    actions = episode.actions
    rewards = episode.rewards
    for action in dict.fromkeys(actions):
        cycles = [cycle for cycle, cycle_action in enumerate(actions, 1) if cycle_action == action]
        label = escape_control_characters(f"action {action}")
        ax.scatter(cycles, [float(rewards[cycle - 1]) for cycle in cycles], s=16, label=label)
    if episode.ended:
        ax.axvline(
            len(mean_rewards) + 1, color="grey", linestyle=":", label="the environment ended"
        )
    ax.set_ylim(-0.05, 1.05)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    for text in ax.legend().get_texts():
        text.set_parse_math(False)  # An action's name may contain dollar signs.
    return ax
