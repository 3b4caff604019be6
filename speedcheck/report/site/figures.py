"""The figures of the report, with their descriptions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

lazy from matplotlib.figure import Figure

from speedcheck.checking import Setting
from speedcheck.claims import PAPERS
from speedcheck.report import defaults
lazy from speedcheck.report.plots import registry, style


@dataclass(frozen=True, kw_only=True)
class FigureSpec:
    """How to draw one figure, and what the page says about it.

    Attributes:
        plot: The name of the plot, as `speedcheck plot` takes it.
        options: The options of the plot.
        title: The heading.
        paper_key: The key in `PAPERS` of the paper that the figure illustrates.
        statements: The statements of that paper that the figure illustrates.
        description: What the figure shows. It defines every symbol in the figure.
    """

    plot: str
    options: Mapping[str, Any] = frozendict()
    title: str
    paper_key: str
    statements: str
    description: str

    @property
    def citation(self) -> str:
        """The illustrated statements and their paper, as in "Theorem 7 of AUTHORS, TITLE"."""
        return f"{self.statements} of {PAPERS[self.paper_key]}"


@dataclass(frozen=True)
class ReportFigure:
    """A drawn figure, with its data and the command that draws it again."""

    name: str
    spec: FigureSpec
    command: str
    data: style.PlotData
    figure: Figure


_SPEED_PRIORS = "S_Fast is Schmidhuber’s speed prior, and S_Kt is the thesis’s."

FIGURE_SPECS = {
    "priors": FigureSpec(
        plot="priors",
        title="Three priors, at every string of six bits",
        paper_key="speed-priors",
        statements="Definitions 2.6, 2.18 and 3.1",
        description="M is Solomonoff’s prior, which gives a string x more mass if a short program "
        f"prints it. The speed priors also penalise running time: {_SPEED_PRIORS} No search can "
        "finish, so each prior is drawn as a band between certified bounds.",
    ),
    "cost": FigureSpec(
        plot="cost",
        title="Exponential and doubly exponential cost",
        paper_key="speed-priors",
        statements="Theorems 5.1 and 5.2",
        description="The steps that FAST, which runs all programs in phases, takes to approximate "
        "each speed prior to a relative error ε, at a string x of length |x|. "
        f"{_SPEED_PRIORS} The uniform decoder is a machine that copies its input.",
    ),
    "errors": FigureSpec(
        plot="regret",
        title="Errors on a simple sequence",
        paper_key="speed-priors",
        statements="Corollary 4.5",
        description="A predictor guesses the bit to which its prior S gives more mass. Each error "
        "at least halves the mass S(x) of the bits x so far, so there are at most −log₂ S(x) "
        f"errors. {_SPEED_PRIORS}",
    ),
    "regret": FigureSpec(
        plot="regret",
        options=frozendict(sequence="00000000", noise="1/10"),
        title="Regret on a noisy sequence",
        paper_key="speed-priors",
        statements="Equation 4.4",
        description="Regret is the expected number of errors beyond the L errors of a predictor "
        "that knows the true measure. It is at most 2D + 2√(L·D), where D is the Kullback–Leibler "
        f"divergence of the prior from that measure. {_SPEED_PRIORS}",
    ),
    "dogma": FigureSpec(
        plot="dogma",
        title="An honest prior and a dogmatic one",
        paper_key="bad-priors",
        statements="Theorem 7",
        description="Both agents are Bayes-optimal. The honest prior ξ does not know which arm is "
        "better. The dogmatic prior expects that leaving the worse arm leads to hell, where the "
        "reward is always 0, and gives ξ a weight proportional to ε. That agent never leaves, so "
        "no observation corrects its belief.",
    ),
    "intelligence": FigureSpec(
        plot="intelligence",
        title="Intelligence depends on the prior",
        paper_key="bad-priors",
        statements="Definition 10, Theorems 6 and 7, Remark 12 and Corollary 14",
        description="Each dot is a policy π. Its intelligence Υ(π) is its expected reward under a "
        "prior. Changing the prior ξ can make all policies tie, split them in two, or put the best "
        "among the worst; a smaller ε makes the change stronger. Heaven always gives reward 1, and "
        "hell 0. M is Solomonoff’s prior.",
    ),
}


def draw_figures(setting: Setting) -> Iterator[ReportFigure]:
    """Draw and yield each figure of `FIGURE_SPECS`.

    A plot that takes a machine or a seed gets that of `setting`.
    """
    for name, spec in FIGURE_SPECS.items():
        option_names = registry.PLOTS[spec.plot].option_names
        options = dict(spec.options)
        if "seed" in option_names and setting.seed != defaults.DEFAULT_SEED:
            options["seed"] = setting.seed
        flags = [f"--{option} {value}" for option, value in options.items()]
        if "machine" in option_names and not setting.on_bittape:
            options["machine"] = setting.machine
            flags.append("--machine FILE.py:NAME")
        command = " ".join(["speedcheck plot", spec.plot, *flags, f"-o {name}.pdf"])
        plot_data, figure = registry.draw_plot(spec.plot, **options)
        yield ReportFigure(name, spec, command, plot_data, figure)
