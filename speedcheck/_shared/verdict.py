"""The verdicts on claims and on laws."""

from enum import StrEnum


class Verdict(StrEnum):
    """What a check has shown, as docs/reference/verdicts.md defines it.

    The members are in order of precedence: the two failures, and then the passes from the
    strongest to the weakest. A law is about a black box, and so is never `PROVED`.
    """

    #: The statement fails on a case that was replayed.
    REFUTED = "refuted"
    #: The check could neither confirm nor refute the statement.
    UNDECIDED = "undecided"
    #: The statement holds at every size.
    PROVED = "proved"
    #: The statement holds on every instance in the scope.
    BOUNDED = "bounded"
    #: The statement holds on the generated or chosen cases.
    TESTED = "tested"
    #: The check does not apply, and was not run.
    SKIPPED = "skipped"
