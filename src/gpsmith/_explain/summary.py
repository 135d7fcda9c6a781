"""Two or three sentences that a person could paste into an email."""

from gpsmith._explain.findings import LIKELY, VERY_LIKELY, Statement
from gpsmith._explain.words import listed

_CLAUSES = 3  # in a sentence


def _sentence(subject: str, found: list[Statement]) -> str:
    """What is less sure comes last, so that "probably" covers no more than it should."""
    clauses = [
        f"{'probably ' * (each.finding.confidence < VERY_LIKELY)}{each.clause}"
        for each in sorted(found[:_CLAUSES], key=lambda s: s.finding.confidence < VERY_LIKELY)
    ]
    return f"{subject} {', and '.join(clauses) if len(clauses) == 2 else listed(clauses)}."


def summary(subject: str, found: list[Statement], closing: str) -> str:
    """Time comes first, then the columns. `found` holds at least one likely finding."""
    stated = [each for each in found if each.finding.confidence >= LIKELY]
    wander = [each for each in stated if each.finding.kind == "variation"]
    of_columns = [each for each in stated if each.columns]
    of_time = [each for each in stated if not each.columns and each.finding.kind != "variation"]
    sentences: list[str] = []
    for group in filter(None, (of_time, of_columns)):
        sentences.append(_sentence("It" if sentences else subject, group))
    if wander and len(sentences) < 2:
        sentences.append(_sentence("Beyond that it" if sentences else subject, wander))
        if not of_time and not of_columns:
            sentences[0] = f"{sentences[0][:-1]}, with no clear trend or cycle."
    return " ".join([*sentences, closing]).strip()
