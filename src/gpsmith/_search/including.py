"""Make any strategy keep the terms that the user requires."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any

from gpsmith._kernels.expression import Factor, Kernel, Term, is_flat, terms_of
from gpsmith._model.spec import kernel_of
from gpsmith._search.grammar import Grammar
from gpsmith._search.trials import Context, Evaluation, Proposal, Strategy


def including(strategy: Strategy) -> Strategy:
    """Return a strategy whose proposals have the grammar's required terms.

    The given one need not know: it finds the score of what it proposed under its own name for it.
    """

    def propose(context: Context) -> Iterator[list[Proposal]]:
        seen = _Completed(context.seen, context.grammar)
        for batch in strategy(context._replace(seen=seen)):
            yield [
                p._replace(spec=seen.key(p.spec), parent=p.parent and seen.key(p.parent))
                for p in batch
            ]

    return lambda context: (propose if context.grammar.required else strategy)(context)


def completed(kernel: Kernel, grammar: Grammar) -> Kernel:
    """Add the required terms that a kernel lacks, each in place of one of the same form if any.

    Values stay only on the factors that the user gave them to, and not on edits of those.
    """
    if grammar.required is None:
        return kernel
    if is_flat(kernel):
        return grammar.required
    others, lacking = list(terms_of(kernel)), []
    for term in terms_of(grammar.required):
        if term in others:
            others.remove(term)
        else:
            lacking.append(term)
    for term in lacking:
        if alike := [other for other in others if _form(other, grammar) == _form(term, grammar)]:
            others.remove(alike[0])
    given = {*grammar.factors, *(f for term in terms_of(grammar.required) for f in term)}
    free = [[f if f in given else f._replace(pins=()) for f in term] for term in others]
    return Kernel([*terms_of(grammar.required), *free])


def _form(term: Term, grammar: Grammar) -> list[Factor]:
    """Return a term without its values, and with all its columns named."""

    def spanned(factor: Factor) -> tuple[str, ...]:
        kind = (c for c in grammar.columns if (c in grammar.categorical) == (factor.name == "CAT"))
        return factor.columns or tuple(sorted(kind))

    return sorted((f._replace(columns=spanned(f), pins=()) for f in term), key=Factor.order)


class _Completed(Mapping[Any, Evaluation]):
    def __init__(self, seen: Mapping[Any, Evaluation], grammar: Grammar):
        self._seen, self._completed = seen, cache(partial(completed, grammar=grammar))

    def key(self, spec: Any) -> Kernel:
        return self._completed(kernel_of(spec))

    def __getitem__(self, spec: Any) -> Evaluation:
        return self._seen[spec if spec in self._seen else self.key(spec)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._seen)

    def __len__(self) -> int:
        return len(self._seen)
