"""Legend labels that contain a user's text."""

from speedcheck._shared.terminal_text import escape_control_characters


def escape_legend_label(text: str) -> str:
    """Return a legend label: one space, then `text` with control characters and `$` escaped."""
    # Matplotlib would parse "$" as mathtext, and hide a label that starts with "_".
    return " " + escape_control_characters(text).replace("$", r"\$")
