"""Write the reference pages that are generated from the code. `make docs` runs this script."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from speedcheck.checking.results import get_erratum_sort_key
from speedcheck.claims import PAPERS, builtin
from speedcheck.cli.app import build_app

NOTICE = "<!-- Generated from the code by `make docs`. -->"
ERRATUM_KINDS = {
    "false": "the statement is false as printed",
    "proof": "a step of its proof is false",
    "loose": "the text is imprecise, and false if it is read literally",
}


def render_errata() -> Iterator[str]:
    """Yield the paragraphs of the errata page, with the major errata first."""
    yield "# Errata"
    yield (
        "Each is a printed statement with a counterexample, which `speedcheck verify` replays in\n"
        "exact arithmetic. `speedcheck explain ID` shows it line by line, and so does\n"
        "[the report](../guide/report.md). There are three kinds."
    )
    yield "\n".join(f"- **{kind}**: {meaning}." for kind, meaning in ERRATUM_KINDS.items())
    claim_erratum_pairs = [(claim, erratum) for claim in builtin() for erratum in claim.errata]
    claim_erratum_pairs.sort(key=lambda pair: get_erratum_sort_key(pair[1]))
    sections = {
        "The errata that matter most": [pair for pair in claim_erratum_pairs if pair[1].major]
    }
    for paper, title in PAPERS.items():
        sections[f"Other errata in {title}"] = [
            (claim, erratum)
            for claim, erratum in claim_erratum_pairs
            if claim.id.startswith(paper) and not erratum.major
        ]
    for heading, section_pairs in sections.items():
        yield f"## {heading}"
        for claim, erratum in section_pairs:
            yield f"### {escape_markdown(erratum.title)}"
            yield f"**{erratum.kind}**, with `{claim.id}`"
            yield (
                f"- *Printed:* {escape_markdown(erratum.printed)}\n"
                f"- *Repair:* {escape_markdown(erratum.repair)}"
            )


def render_commands() -> Iterator[str]:
    """Yield the paragraphs of the commands page, from the parser's own help."""
    yield "# Commands"
    yield (
        "Every command takes `--json`, and then prints one JSON object on stdout and nothing else\n"
        'there. In it, an exact rational is a string such as `"7/256"`. A bound that is not\n'
        "exact is a number, rounded outward, or a decimal string below 1e-300. Progress goes to\n"
        "stderr, and only on a terminal. See also the [exit statuses](exit-statuses.md), the\n"
        "[limits](limits.md) and the rules for [output files](output-files.md)."
    )
    command_group: Any = typer.main.get_command(build_app(first_argument=""))
    for name, command in command_group.commands.items():
        yield f"## `speedcheck {name}`"
        help_text, _, _ = inspect.cleandoc(command.help).partition("\f")
        yield escape_markdown(help_text.strip())
        rows = [
            format_parameter(parameter)
            for parameter in command.params
            if parameter.name != "as_json"
        ]
        yield "\n".join(["| argument | meaning |", "| --- | --- |", *rows])


def format_parameter(parameter: Any) -> str:
    """Return the table row of one argument or option, `parameter`."""
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    else:
        usage = ", ".join([*parameter.opts, *parameter.secondary_opts])
        usage += "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    meaning = escape_markdown(parameter.help or "")
    if parameter.default not in (None, "") and not isinstance(parameter.default, bool):
        meaning += f" Default: `{parameter.default}`."
    escaped_usage = usage.replace("|", r"\|")
    return f"| `{escaped_usage}` | {meaning} |"


def escape_markdown(text: str) -> str:
    """Return `text` with a backslash before each `*`, `_`, `<` and `|` outside code spans."""
    return re.sub(r"`.*?`|([*_<|])", lambda match: f"\\{match[1]}" if match[1] else match[0], text)


def render_pages() -> dict[Path, str]:
    """Return the text of each generated page, by its path."""
    directory = Path(__file__).parent / "reference"
    paragraphs_by_filename = {"errata.md": render_errata(), "commands.md": render_commands()}
    return {
        directory / filename: "\n\n".join([NOTICE, *paragraphs]) + "\n"
        for filename, paragraphs in paragraphs_by_filename.items()
    }


if __name__ == "__main__":
    for path, page in render_pages().items():
        path.write_text(page, "utf-8")
