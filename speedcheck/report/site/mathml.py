"""Mathematics as HTML: LaTeX as MathML, and the subscripts and superscripts of plain text."""

import re

from markupsafe import Markup, escape
from math_core import LatexError, LatexToMathML

_PARENTHESISED = r"\((?:[^()]|\([^()]*\))*\)"
_NOTATION = re.compile(
    rf"""`(?P<code>[^`]+)`
    | [a-z]{{2}}_[a-z]\w+  # an identifier from the code
    | _(?: \{{(?P<braced>[^{{}}]+)\}} | (?P<subscript>[^\W_]+(?:[:+_][^\W_]+)?) )
    | \^(?P<superscript>
        {_PARENTHESISED} | −?(?: \|[^|]+\| | [^\W_]*{_PARENTHESISED} | [^\W_]+ | \* ) )""",
    re.VERBOSE,
)


def render_formula(latex: str) -> Markup:
    """Return `latex` as MathML, or, if it is invalid, as HTML text with the error."""
    try:
        converter = LatexToMathML(fancy_error=False)
        return Markup(converter.convert_with_local_state(latex, displaystyle=True))
    except LatexError as error:
        return Markup(
            '<p class="invalid-formula"><code>{}</code> is not rendered. At character {}</p>'
        ).format(latex, error)


def typeset_text(text: str) -> Markup:
    """Return `text` as HTML, with its `_` subscripts, `^` superscripts and code spans typeset.

    >>> print(typeset_text("Λ_{S_Kt} < 2^−|p|·Γ_k+1"))
    Λ<sub>S<sub>Kt</sub></sub> &lt; 2<sup>−|p|</sup>·Γ<sub>k+1</sub>
    """
    fragments: list[str] = []
    position = 0
    for match in _NOTATION.finditer(text):
        fragments.append(text[position : match.start()])
        fragments.append(_typeset_match(match))
        position = match.end()
    fragments.append(text[position:])
    return Markup().join(fragments)


def _typeset_match(match: re.Match[str]) -> Markup:
    """Return the HTML for a `match` of `_NOTATION`: code, a superscript or a subscript.

    An identifier that contains an underscore is only escaped.
    """
    if match["code"]:
        return Markup("<code>{}</code>").format(match["code"])
    superscript = match["superscript"]
    if superscript:
        # In w^k(x) only k is raised, but in 2^K(x) all of K(x) is.
        has_letter_base = match.string[match.start() - 1].isalpha()
        call_match = re.fullmatch(r"(\w+)(\(.*)", superscript)
        if has_letter_base and call_match:
            return Markup("<sup>{}</sup>{}").format(call_match[1], typeset_text(call_match[2]))
        if superscript.startswith("("):
            superscript = superscript[1:-1]
        return Markup("<sup>{}</sup>").format(typeset_text(superscript))
    subscript = match["braced"] or match["subscript"]
    if subscript:
        return Markup("<sub>{}</sub>").format(typeset_text(subscript))
    return escape(match[0])
