"""Rendering the pages of the site from their templates."""

from collections.abc import Sequence
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from pygments.formatters import HtmlFormatter

from speedcheck.checking import Claim, ClaimResult, Setting
from speedcheck.checking.results import get_erratum_sort_key
from speedcheck.report.claims.summary import count_verdicts
from speedcheck.report.site.entries import STATEMENT_TYPES, ClaimEntry, group_entries_by_paper
from speedcheck.report.site.figures import ReportFigure
from speedcheck.report.site.mathml import typeset_text

PAGE_NAMES = ("index.html", "errata.html", "figures.html")


def render_pages(
    claims: Sequence[Claim],
    results: Sequence[ClaimResult],
    setting: Setting,
    figures: Sequence[ReportFigure],
) -> dict[str, str]:
    """Return the HTML of each page, by file name.

    `results` has the result of each of `claims`, checked in `setting`. The figures page shows
    `figures`.
    """
    entries = [ClaimEntry(claim, result) for claim, result in zip(claims, results, strict=True)]
    errata = [erratum for entry in entries for erratum in entry.errata]
    errata.sort(key=lambda erratum: get_erratum_sort_key(erratum.result))
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(statement_types=STATEMENT_TYPES)
    environment.filters["typeset_text"] = typeset_text
    formatter = HtmlFormatter(style="xcode", nobackground=True)
    context = {
        "entries": entries,
        "errata": errata,
        "near_misses": [near_miss for result in results for near_miss in result.mutants],
        "papers": group_entries_by_paper(entries),
        "verdict_counts": count_verdicts(results),
        "figures": figures,
        "setting": setting,
        "version": version("speedcheck"),
        "highlighting_css": formatter.get_style_defs("pre"),  # type: ignore[no-untyped-call]
    }
    return {
        name: environment.get_template(name).render(context, page_name=name) for name in PAGE_NAMES
    }
