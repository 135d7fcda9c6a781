"""The expressions one factor away from a given one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Factor, Kernel, Term, terms_of
from gpsmith._search.grammar import room_left, simplify


class Edit(NamedTuple):
    kernel: Kernel
    move: str
    new: Term = ()  # the factors brought in
    subject: Term = ()  # the term changed
    old: Factor | None = None  # its factor that goes
    columns: tuple[str, ...] = ()  # that the edit singles out


def basic_edits(kernel: Kernel, factors: Sequence[Factor]) -> list[Edit]:
    """Add a factor, multiply a term or the whole by one, replace one, or remove one or a term."""
    return distinct(kernel, factor_edits(terms_of(kernel), factors))


def distinct(kernel: Kernel, edits: Iterable[Edit]) -> list[Edit]:
    firsts: dict[Kernel, Edit] = {}
    for edit in edits:
        firsts.setdefault(edit.kernel, edit)
    firsts.pop(kernel, None)
    has_room = room_left(kernel) > len(terms_of(kernel)) + 2  # for the largest edit
    return [edit for edit in firsts.values() if has_room or room_left(edit.kernel) >= 0]


def with_term(terms: tuple[Term, ...], t: int, *replacements: Term) -> Kernel:
    return simplify([*terms[:t], *replacements, *terms[t + 1 :]])


def factor_edits(terms: tuple[Term, ...], factors: Sequence[Factor]) -> Iterator[Edit]:
    for new in factors:
        yield Edit(simplify([*terms, (new,)]), "add", (new,))
    for t, term in enumerate(terms):
        for new in factors:
            yield Edit(with_term(terms, t, (*term, new)), "multiply", (new,), term)
    for new in factors:
        yield Edit(simplify((*term, new) for term in terms), "scale", (new,))
    for t, term in enumerate(terms):
        if len(terms) > 1:
            yield Edit(with_term(terms, t), "drop", (), term)
        for k, old in enumerate(term):
            rest = term[:k] + term[k + 1 :]
            if rest:
                yield Edit(with_term(terms, t, rest), "remove", (), term, old)
            for new in factors:
                alike = BASES[new.name].column_roles == BASES[old.name].column_roles
                move = "swap" if alike else "replace"
                yield Edit(with_term(terms, t, (*rest, new)), move, (new,), term, old)
