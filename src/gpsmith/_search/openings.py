"""Expressions that suit most data, from which the edits start."""

from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Factor, Kernel, terms_of
from gpsmith._search.grammar import PAPER_FACTORS, Grammar, simplify

_SERIES = ("C", "LIN", "SE", "MAT12", "PER + SE", "LIN + MAT32", "LIN + PER * SE + MAT32")
_TABLE = ("C", "LIN", "SE", "MAT32")
_STAND_INS = {"MAT32": "RQ", "MAT12": "RQ"}
_MAX_MAIN_EFFECTS = 16


def first_kernels(grammar: Grammar) -> list[Kernel]:
    """Return what a search fits before it edits. With few factors to hand, that is each alone."""
    if len(grammar.factors) <= len(PAPER_FACTORS) + 1 and not grammar.chooses_columns:
        return [*dict.fromkeys(simplify([[f]]) for f in grammar.factors), *grammar.starts]
    return openings(grammar)


def openings(grammar: Grammar) -> list[Kernel]:
    """Return those openings that the grammar can spell; failing that, its factors."""
    numeric = [name for name in grammar.columns if name not in grammar.categorical]
    texts = _SERIES if len(numeric) == 1 else _TABLE if numeric else ("C",)
    kernels = [kernel for text in texts if (kernel := _spell(Kernel.parse(text), grammar))]
    if grammar.categorical and (levels := _spell(Kernel.parse("CAT"), grammar)):
        kernels = [*kernels[:2], levels, *(k * levels + levels for k in kernels[1:])]
    if grammar.chooses_columns and 1 < len(numeric) <= _MAX_MAIN_EFFECTS and grammar.leads is None:
        effects = Kernel([Factor("MAT32", (name,))] for name in numeric)
        kernels.append(effects + kernels[-1])
    if grammar.maps_and_ties:
        kernels += _table_kernels(len(numeric), len(grammar.categorical), grammar.leads is not None)
    if grammar.leads:
        kernels += _on_leads(grammar.leads, grammar.categorical, kernels[-1])
    kernels += grammar.starts
    if len(kernels) < 3:
        kernels += [Kernel([[factor]]) for factor in grammar.factors]
    return list(dict.fromkeys(simplify(terms_of(kernel)) for kernel in kernels))


def _table_kernels(n_numeric: int, n_categorical: int, is_wide: bool) -> list[Kernel]:
    """Return ridge regression, and that plus a smooth part; they have too few values to overfit.

    Before them goes a plane with a smooth and a rough part, the best of eight kernels on 25 tables.
    """
    line, curve, levels = (
        [Factor(name, tied=count > 1)] if count else []
        for name, count in (("LIN", n_numeric), ("MAT32", n_numeric), ("CAT", n_categorical))
    )
    ridge = [term for term in (line, levels) if term]
    if not n_numeric:
        return [Kernel(ridge)]
    kinds = [Factor("CAT")] if n_categorical else []
    scales = Kernel([line, [Factor("SE"), *kinds], [Factor("MAT12"), *kinds]])
    rough = Kernel([[Factor("LAP"), *kinds]])
    return [*[scales] * (not is_wide), rough, Kernel(ridge), Kernel([*ridge, curve + levels])]


def _on_leads(leads: tuple[str, ...], categorical: tuple[str, ...], rest: Kernel) -> list[Kernel]:
    """Return kernels on a wide table's leading columns: alone, and beside one for the `rest`."""
    numbers, levels = (
        tuple(sorted(name for name in leads if (name in categorical) == wanted))
        for wanted in (False, True)
    )
    line, curve, kinds = (
        [Factor(name, columns)] if columns else []
        for name, columns in (("LIN", numbers), ("MAT52", numbers), ("CAT", levels))
    )
    kernels = [Kernel(term for term in (line, kinds) if term), Kernel([curve + kinds])]
    return [*kernels, *(kernel + rest for kernel in kernels)]


def plain_factors(grammar: Grammar) -> list[Factor]:
    """Return the factors that make sense alone: a step needs its partner, and noise a shape."""
    return [f for f in grammar.factors if not (BASES[f.name].is_step or BASES[f.name].white)]


def _spell(kernel: Kernel, grammar: Grammar) -> Kernel | None:
    known = {factor.name: factor for factor in reversed(grammar.factors)}
    known |= {name: known[o] for name, o in _STAND_INS.items() if name not in known and o in known}
    if all(factor.name in known for term in terms_of(kernel) for factor in term):
        return Kernel([known[factor.name] for factor in term] for term in terms_of(kernel))
    return None
