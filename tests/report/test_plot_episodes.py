"""The figure of one episode."""

from io import BytesIO

from speedcheck.model.agents import LOSS, WIN, Episode
from speedcheck.report.plots.episodes import plot_episode


def test_rewards_are_grouped_by_action_under_literal_labels():
    ax = plot_episode(Episode((("$^$", WIN), ("stay", LOSS), ("$^$", LOSS)), ended=True))
    offsets = [collection.get_offsets().tolist() for collection in ax.collections]
    assert offsets == [[[1, 1], [3, 0]], [[2, 0]]]
    assert list(ax.lines[0].get_ydata()) == [1, 1 / 2, 1 / 3]
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["mean so far", "action $^$", "action stay", "the environment ended"]
    ax.figure.savefig(BytesIO(), format="svg")  # This raises if a name is parsed as mathtext.
