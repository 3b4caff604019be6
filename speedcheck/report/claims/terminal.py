"""Claims and their results, rendered for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from speedcheck._shared.terminal_text import escape_control_characters
from speedcheck._shared.verdict import Verdict
from speedcheck.checking.definitions import Claim
from speedcheck.checking.results import (
    ClaimResult,
    Counterexample,
    ErratumResult,
    Outcome,
    get_erratum_sort_key,
)
from speedcheck.checking.runner import is_interrupted
from speedcheck.report.claims.summary import count_verdicts, format_verdict, summarise_near_misses

MAX_LABEL_WIDTH = 44

_VERDICT_STYLES = {
    Verdict.PROVED: "bold green",
    Verdict.BOUNDED: "green",
    Verdict.TESTED: "cyan",
    Verdict.REFUTED: "bold red",
    Verdict.UNDECIDED: "bold yellow",
    Verdict.SKIPPED: "dim",
}
_LEGEND = {
    "proved": "for every size",
    "bounded": "for every instance in the scope",
    "tested": "on the cases in the scope",
    "shadow": "the verdict is about a finite consequence of the statement, and nothing more",
    "support": "lemmas and examples, which must pass but do not raise the verdict",
    "erratum": "the printed text has a counterexample; the verdict is the repaired statement's",
}


def render_results(results: Sequence[ClaimResult]) -> RenderableType:
    """Return a renderable with a table of `results`, each failure, a legend and the totals."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in ("claim", "verdict", "near misses"):
        table.add_column(heading, no_wrap=True)
    table.add_column("deciding check, and errata")
    for result in results:
        refuted_count = sum(near_miss.refuted for near_miss in result.mutants)
        table.add_row(
            _make_text(result.id),
            _render_verdict(result),
            f"{refuted_count}/{len(result.mutants)} refuted",
            Text("\n").join(_render_evidence(result)),
        )
    failures = [line for result in results for line in _render_failures(result)]
    return Group(table, *failures, "", *_render_legend(results), _render_totals(results))


def render_explanation(claim: Claim, result: ClaimResult) -> RenderableType:
    """Return a renderable with the statement of `claim`, and every check in its `result`."""
    title = _make_text(f"{claim.id}  {claim.title}  ", "bold")
    lines: list[RenderableType] = [Text.assemble(title, _render_verdict(result))]
    if claim.aliases:
        lines.append(_make_text("Also " + ", ".join(claim.aliases)))
    lines += _render_section("Statement", claim.statement)
    paragraphs = [" ".join(text.split()) for text in claim.finite_form.split("\n\n")]
    if claim.shadow:
        paragraphs.insert(0, f"A shadow: {_LEGEND['shadow']}.")
    lines += _render_section("What is checked", *paragraphs)
    if result.omits:
        lines += _render_section("Not checked", result.omits)
    statement_checks = [outcome for outcome in result.checks if not outcome.is_support]
    lines += _render_section("Checks", _render_checks(statement_checks))
    support_checks = [outcome for outcome in result.checks if outcome.is_support]
    if support_checks:
        lines += _render_section(
            "Support, which does not raise the verdict", _render_checks(support_checks)
        )
    lines += _render_near_misses(result)
    for erratum in sorted(result.errata, key=get_erratum_sort_key):
        lines += _render_erratum(erratum)
    return Group(*lines, *_render_failures(result), "", _make_text(f"Source: {claim.source}"))


def render_counterexample(counterexample: Counterexample) -> RenderableType:
    """Return an indented table of `counterexample`.

    The rows are its case, intermediate values, label if any, two sides, relation and notes.
    """
    rows = [*counterexample.case.items(), *counterexample.working]
    if counterexample.label:
        rows.append(("fails", counterexample.label))
    rows.append(("left side", counterexample.left))
    rows.append(("claimed", counterexample.relation))
    rows.append(("right side", counterexample.right))
    rows.extend(("note", note) for note in counterexample.notes)
    return _indent_renderable(_render_grid(rows))


def _make_text(content: str, style: str = "") -> Text:
    """Return `content` as literal text in `style`, with its control characters escaped."""
    return Text(escape_control_characters(str(content)), style)


def _indent_renderable(renderable: RenderableType) -> RenderableType:
    """Return `renderable`, indented by two columns."""
    return Padding(renderable, (0, 0, 0, 2))


def _render_verdict(result: ClaimResult) -> Text:
    """Return the verdict of `result` as text in that verdict's colour."""
    return Text(format_verdict(result), _VERDICT_STYLES[result.verdict])


def _render_grid(rows: Iterable[tuple[str, str]]) -> Table:
    """Return a two-column table of `rows`, each of which is a label and a value."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", max_width=MAX_LABEL_WIDTH, overflow="fold")
    grid.add_column(overflow="fold")
    for label, value in rows:
        grid.add_row(_make_text(label), _make_text(value))
    return grid


def _render_section(heading: str, *body: RenderableType) -> list[RenderableType]:
    """Return a blank line, the bold `heading`, and the indented `body`, as renderables."""
    lines = (_make_text(item) if isinstance(item, str) else item for item in body)
    return ["", _make_text(heading, "bold"), _indent_renderable(Group(*lines))]


def _format_check(outcome: Outcome) -> str:
    """Return "method (parts): scope" for `outcome`, without the parts if it names none."""
    parts_text = f" ({outcome.coverage})" if outcome.parts else ""
    return f"{outcome.method}{parts_text}: {outcome.scope}"


def _render_checks(outcomes: Iterable[Outcome]) -> Table:
    """Return a table with the verdict, method and scope of each of `outcomes`."""
    return _render_grid((outcome.verdict, _format_check(outcome)) for outcome in outcomes)


def _render_near_misses(result: ClaimResult) -> Iterator[RenderableType]:
    """Yield a section for each near miss of `result`, with its counterexample if it has one."""
    for text, attempts, counterexample in summarise_near_misses(result):
        body: list[RenderableType] = ["Not refuted."]
        if counterexample is not None:
            methods = dict.fromkeys(
                attempt.outcome.method for attempt in attempts if attempt.refuted
            )
            body = [f"Refuted by {', '.join(methods)}:", render_counterexample(counterexample)]
        yield from _render_section(f"Near miss: {text}", *body)


def _render_erratum(erratum: ErratumResult) -> list[RenderableType]:
    """Return a section with the printed statement, counterexample and repair of `erratum`.

    Without a counterexample, "Not confirmed." is shown instead.
    """
    counterexample = erratum.outcome.counterexample
    evidence: list[RenderableType] = ["Not confirmed."]
    if counterexample is not None:
        evidence = ["Counterexample:", render_counterexample(counterexample)]
    return _render_section(
        f"Erratum ({erratum.kind}): {erratum.title}",
        _render_grid([("printed", erratum.printed)]),
        *evidence,
        _render_grid([("repair", erratum.repair)]),
    )


def _render_evidence(result: ClaimResult) -> Iterator[Text]:
    """Yield the lines of the last column of `render_results` for `result`.

    They give its deciding check, and any interruption, omissions, support, skips and errata.
    """
    if result.deciding_outcome.method != "none" or not is_interrupted(result):
        yield _make_text(_format_check(result.deciding_outcome))
    if is_interrupted(result):
        yield Text("interrupted before its checks finished", "yellow")
    if result.omits:
        yield _make_text(f"not checked: {result.omits}", "yellow")
    support_counts = Counter(outcome.verdict for outcome in result.checks if outcome.is_support)
    if support_counts:
        count_texts = [
            f"{support_counts[verdict]} {verdict}"
            for verdict in Verdict
            if verdict in support_counts
        ]
        yield Text(f"support: {', '.join(count_texts)}", "dim")
    skipped_count = sum(outcome.verdict is Verdict.SKIPPED for outcome in result.checks)
    if 0 < skipped_count < len(result.checks):
        message = f"skipped: {skipped_count} of its {len(result.checks)} checks"
        yield Text(f"{message}, about BitTape itself", "dim")
    for erratum in sorted(result.errata, key=get_erratum_sort_key):
        status = erratum.kind if erratum.confirmed else f"{erratum.kind}, not confirmed"
        yield _make_text(f"erratum ({status}): {erratum.title}", "magenta")


def _render_failures(result: ClaimResult) -> Iterator[RenderableType]:
    """Yield renderables for each refuted check of `result`, and each reason it is undecided.

    An interruption is omitted, because `_render_evidence` shows it.
    """
    for outcome in result.checks:
        if outcome.counterexample is not None:
            subject = f"A supporting check of {result.id}" if outcome.is_support else result.id
            yield ""
            yield _make_text(f"{subject} is refuted by {outcome.method}, on {outcome.scope}", "red")
            yield render_counterexample(outcome.counterexample)
    for _, reason in result.doubts:
        if not reason.endswith("interrupted"):
            yield ""
            yield _make_text(f"{result.id} is undecided. {reason}", "yellow")


def _render_legend(results: Sequence[ClaimResult]) -> list[Text]:
    """Return a definition line for each term of `_LEGEND` that the table of `results` uses."""
    terms = {term for verdict in count_verdicts(results) for term in verdict.split()}
    if any(result.errata for result in results):
        terms.add("erratum")
    if any(outcome.is_support for result in results for outcome in result.checks):
        terms.add("support")
    return [
        Text(f"{term}: {definition}.", "dim")
        for term, definition in _LEGEND.items()
        if term in terms
    ]


def _render_totals(results: Sequence[ClaimResult]) -> Text:
    """Return a line that counts the verdicts, near misses and errata in `results`."""
    noun = "claim" if len(results) == 1 else "claims"
    verdicts_text = ", ".join(
        f"{claim_count} {verdict}" for verdict, claim_count in count_verdicts(results).items()
    )
    refutation_flags = [near_miss.refuted for result in results for near_miss in result.mutants]
    sentences = [
        f"{len(results)} {noun}: {verdicts_text}.",
        f"Near misses refuted: {sum(refutation_flags)} of {len(refutation_flags)}.",
    ]
    confirmation_flags = [erratum.confirmed for result in results for erratum in result.errata]
    if confirmation_flags:
        sentences.append(
            f"Errata confirmed: {sum(confirmation_flags)} of {len(confirmation_flags)}."
        )
    return Text(" ".join(sentences), "bold")
