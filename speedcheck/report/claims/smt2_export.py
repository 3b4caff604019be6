"""The solver's queries as SMT-LIB files, and the counts of cvc5's results on them."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from speedcheck._shared.files import OutputFile, make_pattern_kind, write_outputs
from speedcheck.checking.results import ClaimResult, Query
from speedcheck.checking.smt.queries import SMT2_HEADER

#: The number of characters of a claim's id that a file name keeps.
MAX_STEM_LENGTH = 100
#: The number of hexadecimal digits of the hash in a file name.
DIGEST_LENGTH = 16

_QUERY_FILE_KIND = make_pattern_kind(
    "an SMT-LIB query",
    re.escape(SMT2_HEADER).encode() + rb"(sat|unsat|unknown)\r?\n\(set-logic ALL\)",
)


def write_queries(results: Sequence[ClaimResult], output_directory: Path) -> int:
    """Write each query of `results` to `output_directory` as ID.NNNN.smt2, and return the count.

    The files of an earlier export of the same claims are replaced or deleted.

    Raises:
        InputError: If another kind of file has one of the names. Nothing is written then.
    """
    scripts_by_path: dict[Path, str] = {}
    stems = set()
    for result in results:
        stem = make_file_stem(result.id)
        stems.add(stem)
        for query_number, query in enumerate(_list_queries(result), 1):
            scripts_by_path[output_directory / f"{stem}.{query_number:04}.smt2"] = query.smt2
    outputs = [OutputFile(path, _QUERY_FILE_KIND, "--smt2") for path in scripts_by_path]
    with write_outputs(*outputs) as temporary_paths:
        for path, script in zip(temporary_paths, scripts_by_path.values(), strict=True):
            path.write_text(script, encoding="utf-8", newline="")
    for stem in stems:
        # An export is numbered consecutively, so a file after a gap is not part of it.
        for query_number in itertools.count(1):
            path = output_directory / f"{stem}.{query_number:04}.smt2"
            if path not in scripts_by_path:
                if not (path.is_file() and _QUERY_FILE_KIND.matches(path)):
                    break
                path.unlink()
    return len(scripts_by_path)


def make_file_stem(claim_id: str) -> str:
    """Return the start of the file names for `claim_id`: the id, lowercased and sanitised.

    An id that is empty, changed or truncated to `MAX_STEM_LENGTH` gets a hash suffix, so that
    distinct ids have distinct stems, also on a case-insensitive file system.
    """
    stem = re.sub(r"[^a-z0-9_.-]|^[.-]", "_", claim_id.lower())[:MAX_STEM_LENGTH]
    if stem and stem == claim_id:
        return stem
    digest = hashlib.sha256(claim_id.encode(errors="surrogatepass")).hexdigest()
    return f"{stem}+{digest[:DIGEST_LENGTH]}"


def count_cvc5_results(results: Sequence[ClaimResult]) -> dict[str, int]:
    """Return the number of queries in `results`, and how many have each cvc5 result.

    The keys are "queries", "confirmed", "unknown" and "disputed".
    """
    queries = [query for result in results for query in _list_queries(result)]
    confirmed_count = sum(query.is_confirmed for query in queries)
    disputed_count = sum(query.is_disputed for query in queries)
    return {
        "queries": len(queries),
        "confirmed": confirmed_count,
        "unknown": len(queries) - confirmed_count - disputed_count,
        "disputed": disputed_count,
    }


def _list_queries(result: ClaimResult) -> list[Query]:
    """Return the queries of every outcome of `result`."""
    return [query for outcome in result.outcomes for query in outcome.queries]
