"""Papers, claims and errata with their results, in the form that the templates use."""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup, escape

from speedcheck._shared.verdict import Verdict
from speedcheck.checking.definitions import Claim, Erratum
from speedcheck.checking.results import ClaimResult, ErratumResult, Outcome
from speedcheck.checking.statements import unwrap_partial
from speedcheck.claims import PAPERS
from speedcheck.report.claims.summary import (
    NearMissSummary,
    format_verdict,
    summarise_near_misses,
)
from speedcheck.report.site.mathml import render_formula, typeset_text
from speedcheck.report.site.source_listings import Listing, list_claim_code, list_statement_code

#: The paper key of a user's own claims.
CONJECTURES_KEY = "conjectures"
#: The word that a paper prints for each abbreviation in a claim's id.
STATEMENT_TYPES = {
    "asm": "Assumption",
    "cor": "Corollary",
    "def": "Definition",
    "eq": "Equation",
    "ex": "Example",
    "lem": "Lemma",
    "prop": "Proposition",
    "rem": "Remark",
    "sec": "Section",
    "table": "Table",
    "thm": "Theorem",
}


@dataclass(frozen=True)
class ClaimEntry:
    """A claim and its result."""

    claim: Claim
    result: ClaimResult

    @property
    def is_builtin(self) -> bool:
        """Whether the claim is from one of the papers."""
        return self.claim.module.startswith("speedcheck.claims.")

    @property
    def paper_key(self) -> str:
        """The prefix of a built-in claim's id, or `CONJECTURES_KEY`."""
        return self.claim.id.partition(".")[0] if self.is_builtin else CONJECTURES_KEY

    @property
    def paper_title(self) -> str:
        """The authors and the title of the claim's paper, or "Conjectures" for a user's claim."""
        return PAPERS.get(self.paper_key, "Conjectures")

    @property
    def name(self) -> str:
        """The name that the paper prints, such as "Theorem 6.7", or the id of a user's claim."""
        return format_printed_name(self.claim.id) if self.is_builtin else self.claim.id

    @property
    def alias_names(self) -> list[str]:
        """The other names of the claim, in the same form as `name`."""
        if self.is_builtin:
            return [format_printed_name(alias) for alias in self.claim.aliases]
        return list(self.claim.aliases)

    @property
    def verdict(self) -> str:
        """The verdict, preceded by "shadow" for a shadow."""
        return format_verdict(self.result)

    @property
    def deciding_outcome(self) -> Outcome:
        """The outcome of the check that determines the verdict."""
        return self.result.deciding_outcome

    @property
    def support_count(self) -> int:
        """The number of checks that are only support, and so cannot raise the verdict."""
        return sum(check.is_support for check in self.result.checks)

    @property
    def formulas(self) -> list[Markup]:
        """The claim's formula, from `render_formula`. A built-in one is split at quads, to wrap."""
        latex = self.claim.formula
        latex_segments = re.split(r"\\q?quad", latex) if self.is_builtin else [latex]
        return [render_formula(segment) for segment in latex_segments if segment]

    @property
    def near_misses(self) -> list[NearMissSummary]:
        """Each near miss, with every route's attempt to refute it."""
        return list(summarise_near_misses(self.result))

    @property
    def errata(self) -> list[ErratumEntry]:
        """An entry for each erratum of the claim that has a result."""
        pairs = zip(self.claim.errata, self.result.errata, strict=False)
        return [
            ErratumEntry(self, f"{self.claim.id}:{number}", erratum, result)
            for number, (erratum, result) in enumerate(pairs, 1)
        ]

    @property
    def listings(self) -> list[Listing]:
        """The source code of the claim, its checks and their helpers."""
        return list_claim_code(self.claim)

    def render_text(self, text: str) -> Markup:
        """Return `text` as HTML: typeset for a built-in claim, and only escaped for a user's."""
        return typeset_text(text) if self.is_builtin else escape(text)


@dataclass(frozen=True)
class ErratumEntry:
    """An erratum of the claim in `entry`, with its result. `anchor` is its id in the page."""

    entry: ClaimEntry
    anchor: str
    definition: Erratum
    result: ErratumResult

    @property
    def finite_form(self) -> list[str]:
        """The paragraphs that say what the counterexample refutes.

        There are none if the function is also one of the claim's checks, or has some arguments
        overridden, because its docstring may then describe the repaired statement.
        """
        statement = self.definition.statement
        checked_functions = [unwrap_partial(check.statement) for check in self.entry.claim.checks]
        if isinstance(statement, partial) or statement in checked_functions:
            return []
        docstring = inspect.getdoc(statement)
        return docstring.split("\n\n") if docstring else []

    @property
    def listings(self) -> list[Listing]:
        """The source code of the printed statement and its helpers."""
        return list_statement_code(self.definition.statement)


@dataclass(frozen=True)
class PaperEntry:
    """The claims of one paper, or a user's conjectures."""

    key: str
    title: str
    entries: Sequence[ClaimEntry]

    def select_claims(self, verdict: str) -> list[ClaimEntry]:
        """Return the entries whose verdict is `verdict`.

        Shadow claims are included only if `verdict` is refuted or undecided.
        """
        includes_shadows = verdict in (Verdict.REFUTED, Verdict.UNDECIDED)
        return [
            entry
            for entry in self.entries
            if entry.result.verdict == verdict and (includes_shadows or not entry.claim.shadow)
        ]

    def select_errata(self, kind: str) -> list[ErratumEntry]:
        """Return the first confirmed erratum of `kind` for each claim that has one."""
        selected_errata = []
        for entry in self.entries:
            for erratum in entry.errata:
                if erratum.result.confirmed and erratum.result.kind == kind:
                    selected_errata.append(erratum)
                    break
        return selected_errata


def group_entries_by_paper(entries: Sequence[ClaimEntry]) -> list[PaperEntry]:
    """Return one `PaperEntry` for each paper in `entries`, in order of first appearance."""
    titles_by_key = {entry.paper_key: entry.paper_title for entry in entries}
    return [
        PaperEntry(key, title, [entry for entry in entries if entry.paper_key == key])
        for key, title in titles_by_key.items()
    ]


def format_printed_name(claim_id: str) -> str:
    """Return the name that a paper prints for the built-in `claim_id`.

    >>> format_printed_name("speed-priors.thm-6.7"), format_printed_name("speed-priors.kraft")
    ('Theorem 6.7', 'Kraft')
    """
    _, _, local_id = claim_id.partition(".")
    abbreviation, _, number = local_id.partition("-")
    if abbreviation in STATEMENT_TYPES:
        return f"{STATEMENT_TYPES[abbreviation]} {number}"
    return local_id.capitalize()
