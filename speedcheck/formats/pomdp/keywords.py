"""The keywords of a .POMDP file, and the detection of one that has no colon.

Such a keyword is read as part of the previous declaration. In a list of names, that would silently
add states, actions or observations.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from difflib import get_close_matches

from speedcheck.formats.pomdp.tokenizer import Entry, Source

_NAME_KEYWORDS = ("states", "actions", "observations")
_START_KEYWORDS = ("start", "start include", "start exclude")
DECLARATION_KEYWORDS = ("discount", "values", *_NAME_KEYWORDS, *_START_KEYWORDS)
_TABLE_KEYWORDS = ("t", "o", "r")
_START_MNEMONICS = ("uniform", "include", "exclude")
_TABLE_MNEMONICS = ("uniform", "identity", "reset")

# A character that was typed in place of the colon.
_SEPARATOR_PATTERN = re.compile(r"[;=\N{FULLWIDTH COLON}]")
_KEYWORD_PATTERN = re.compile(
    r"(?P<keyword>discount|values|states|actions|observations|start|[tor])"
    rf"(?P<suffix>{_SEPARATOR_PATTERN.pattern}.*)?",
    re.IGNORECASE,
)
# The `difflib` ratio of two words of five letters that differ by one edit or one transposition.
_MIN_SIMILARITY = 0.8

#: The declarations of a file, by the first word of their keyword.
type Declarations = Mapping[str, Entry]


def reject_missing_colons(source: Source, declarations: Declarations) -> None:
    """Raise `InputError` if `declarations` of `source` contain a keyword that lacks its colon."""
    for entry in declarations.values():
        for index, token in enumerate(entry.tokens):
            match = _KEYWORD_PATTERN.fullmatch(token)
            if match and index > 0 and _is_keyword_without_colon(declarations, entry, index, match):
                raise source.make_error(
                    (entry.offset, index),
                    f"expected ':' after {match['keyword']!r}, which is otherwise read as part"
                    f" of '{entry.keyword}:'. If it is a name, rename it or list it first",
                )


def reject_misspelt_keywords(source: Source, declarations: Declarations) -> None:
    """Raise `InputError` if a line of `source` in a list of names is a misspelt entry.

    Such a line, as in `strat wet`, resembles an entry that is not among `declarations`.
    """
    state_counts = _count_names(declarations, "states")
    action_counts = _count_names(declarations, "actions")
    undeclared_keywords = [
        keyword for keyword in DECLARATION_KEYWORDS if keyword.split()[0] not in declarations
    ]
    for entry in declarations.values():
        if entry.keyword not in _NAME_KEYWORDS:
            continue
        for index, tokens in source.iterate_continuation_lines(entry):
            words = _SEPARATOR_PATTERN.sub(" ", " ".join(tokens)).lower().split()
            states = _select_names(words, state_counts, tokens if entry.keyword == "states" else [])
            # Observations are often named after the states, which may include one such as `star`.
            if len(words) < 2 or words[0] in states:
                continue
            actions = _select_names(
                words, action_counts, tokens if entry.keyword == "actions" else []
            )
            if _is_table_entry(words, actions):
                suggestion = "'T:' or 'O:'"
            elif keyword := _find_intended_keyword(words, undeclared_keywords, states):
                suggestion = f"'{keyword}:'"
            else:
                continue
            raise source.make_error(
                (entry.offset, index),
                f"{' '.join(tokens)!r} has no colon, so it is read as part of '{entry.keyword}:';"
                f" did you mean {suggestion}? If these are names, join this line to the one above",
            )


def reject_table_keywords(source: Source, entry: Entry) -> None:
    """Raise `InputError` if the values of `entry` in `source` include a T, O or R with no colon."""
    for index, token in enumerate(entry.tokens[1:], 1):
        if token.lower() in _TABLE_KEYWORDS:
            raise source.make_error((entry.offset, index), f"expected ':' after {token!r}")


def _is_keyword_without_colon(
    declarations: Declarations, entry: Entry, index: int, match: re.Match[str]
) -> bool:
    """Return True if token `index` of `entry` starts a new entry, and is not merely a name.

    `match` is the match of `_KEYWORD_PATTERN` on that token. The decision uses the next two tokens,
    and the keywords and states in `declarations`.
    """
    keyword = match["keyword"].lower()
    next_two_tokens = [token.lower() for token in entry.tokens[index + 1 : index + 3]]
    if keyword in _TABLE_KEYWORDS:
        # Any other table entry has a number or a colon, which is an error in a declaration.
        return len(next_two_tokens) == 2 and next_two_tokens[1] in _TABLE_MNEMONICS
    if match["suffix"]:
        return True
    if keyword in declarations or not next_two_tokens:
        return False
    if keyword != "start" or entry.keyword not in _NAME_KEYWORDS:
        return True
    argument = next_two_tokens[0]
    if argument in _START_MNEMONICS or not argument[0].isalpha():
        return True
    states = declarations["states"].tokens if "states" in declarations else []
    if entry.keyword == "states":
        return argument in map(str.lower, states[:index])
    # Observations are often named after the states, which may include one named `start`.
    is_list_of_states = entry.tokens[index - 1] in states and match[0] in states
    return argument in map(str.lower, states) and not is_list_of_states


def _count_names(declarations: Declarations, keyword: str) -> Counter[str]:
    """Return how often each name, in lower case, occurs in the declaration `keyword`, if any."""
    tokens = declarations[keyword].tokens if keyword in declarations else []
    return Counter(map(str.lower, tokens))


def _select_names(
    words: list[str], name_counts: Counter[str], ignored_tokens: list[str]
) -> set[str]:
    """Return those `words` that occur in `name_counts` more often than in `ignored_tokens`."""
    ignored_counts = Counter(map(str.lower, ignored_tokens))
    return {word for word in words if name_counts[word] > ignored_counts[word]}


def _is_table_entry(words: list[str], actions: Container[str]) -> bool:
    """Return True if `words` resemble a table entry without colons, such as `TT go identity`.

    That is a word that is not in `actions`, one that is, and a mnemonic.
    """
    match words:
        case [keyword, action, mnemonic]:
            return keyword not in actions and action in actions and mnemonic in _TABLE_MNEMONICS
    return False


def _find_intended_keyword(
    words: list[str], keywords: Iterable[str], states: Container[str]
) -> str | None:
    """Return the one of `keywords` whose entry the line `words` resembles, or None.

    The first word must be similar to the keyword. The arguments of `start` must be `states`, or
    begin with a mnemonic or a number.
    """
    first_word, *arguments = words
    if any(map(str.isdecimal, first_word)):  # It is a numbered name, such as `start1`.
        return None
    keyword = _find_similar_word(first_word, keywords)
    if keyword not in _START_KEYWORDS:
        return keyword
    is_start_entry = (
        all(argument in states for argument in arguments)
        or arguments[0].lstrip(".")[:1].isdecimal()
        or _find_similar_word(arguments[0], _START_MNEMONICS) is not None
    )
    return keyword if is_start_entry else None


def _find_similar_word(word: str, candidates: Iterable[str]) -> str | None:
    """Return the one of `candidates` that `word` equals up to about one typing error, or None."""
    candidates = [candidate for candidate in candidates if abs(len(candidate) - len(word)) <= 1]
    return next(iter(get_close_matches(word, candidates, n=1, cutoff=_MIN_SIMILARITY)), None)
