"""Two or three sentences that a person could paste into an email."""

from gpsmith._explain.findings import VERY_LIKELY, Clause, Statement
from gpsmith._explain.narration.levels import WANDERING
from gpsmith._explain.words import listed

_CLAUSES = 3  # in a sentence
_SHARED = (
    "rises with",
    "falls with",
    "repeats",
    "depends",
    "differs by",
)  # verbs that clauses may share


def _varied(found: list[Statement]) -> list[Statement]:
    """Take the largest few. A second shift or event comes last.

    The clauses of interactions and of special days are long, so there is one of each at most.
    """
    pairs = [each for each in found if each.finding.kind == "interaction"]
    days = [each for each in found if each.occasion]
    found = [each for each in found if all(each is not more for more in pairs[1:] + days[1:])]
    kinds = [each.finding.kind for each in found]
    is_more = [kind in ("shift", "event") and kind in kinds[:i] for i, kind in enumerate(kinds)]
    return [found[i] for i in sorted(range(len(found)), key=is_more.__getitem__)[:_CLAUSES]]


def _is_hedged(statement: Statement) -> bool:
    return statement.finding.confidence < VERY_LIKELY and not statement.is_plain


def _sentence(subject: str, found: list[Statement]) -> str:
    """Join clauses in a sentence, the less sure last, so that "probably" covers only those."""
    objects: dict[str, list[str]] = {}
    for each in sorted(_varied(found), key=_is_hedged):
        verb, rest = clause = each.clause
        if _is_hedged(each):
            verb, rest = f"is probably {rest}" if verb == "is" else f"probably {clause}", ""
        elif verb not in _SHARED:
            verb, rest = str(clause), ""
        objects.setdefault(each.subject + verb, []).append(rest)
    *first, last = (str(Clause(verb, listed(names))) for verb, names in objects.items())
    return f"{subject} {''.join(f'{clause}, ' for clause in first)}{'and ' * bool(first)}{last}."


def summary(subject: str, found: list[Statement], closing: str) -> str:
    """Return a sentence on time and one on the columns. One finding at least must be likely."""
    stated = [each for each in found if each.is_likely]
    wander = [each for each in stated if each.topic == WANDERING]
    rest = [each for each in stated if each.topic != WANDERING]
    of_columns = [each for each in rest if each.columns or each.finding.kind == "variation"]
    of_time = [each for each in rest if all(each is not other for other in of_columns)]
    sentences: list[str] = []
    groups = filter(None, (of_time, of_columns))
    for group in sorted(groups, key=lambda group: -sum(each.variance for each in group)):
        sentences.append(_sentence("It" if sentences else subject, group))
    if wander and len(sentences) < 2:
        sentences.append(_sentence("Beyond that it" if sentences else subject, wander))
        if not of_time and not of_columns:
            sentences[0] = f"{sentences[0][:-1]}, with no clear trend or cycle."
    sentences += [each.outlook for each in _varied(of_time) if each.outlook]
    return " ".join([*sentences, closing]).strip()
