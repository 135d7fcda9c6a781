"""Every edit of a fitted expression that the generator may choose."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from gpsmith._kernels.base import BASES
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Factor, Kernel, Term, terms_of
from gpsmith._runtime.arrays import Floats
from gpsmith._search.edits import Edit, distinct, factor_edits, with_term
from gpsmith._search.grammar import Grammar, simplify
from gpsmith._search.openings import plain_factors
from gpsmith._search.pruning import pruned, rank_columns, reaches
from gpsmith._search.trials import Evaluation

NEW_TERM = ("add", "cycle", "noise", "shift", "effect", "interaction")
NEW_FACTOR = ("multiply", "scale", "split", "confine")
MOVES = (
    *("begin", *NEW_TERM, *NEW_FACTOR, "prune", "drop", "remove", "swap", "replace"),
    *("narrow", "widen", "map", "tie", "untie"),
)
MAPPED_COLUMNS = 10  # the most that a MAP is given; its cost grows as their square
# The leading columns that get a term alone, and in pairs. More would only lengthen the list.
_SINGLED, _PAIRED = 10, 6
_IDLE = (0.01, 0.1, 0.5)  # times the noise: how little a part may vary before it is pruned


def all_edits(trial: Evaluation, grammar: Grammar, beginnings: Sequence[Kernel]) -> list[Edit]:
    """`beginnings` are whole expressions that may take this one's place."""
    terms, cov = terms_of(trial.kernel), grammar.bind(trial.kernel)
    theta = np.array(trial.outcome.theta)
    edits = itertools.chain(
        _prunings(cov, theta, grammar) if trial.outcome.evidence is not None else (),
        _compounds(terms, grammar),
        _column_terms(cov, theta, grammar) if grammar.chooses_columns and len(theta) else (),
        _column_changes(cov, theta, grammar) if grammar.chooses_columns and len(theta) else (),
        _metric_edits(cov, theta, grammar) if grammar.maps_and_ties and len(theta) else (),
        factor_edits(terms, plain_factors(grammar)),
        (Edit(kernel, "begin") for kernel in beginnings),
    )
    return distinct(trial.kernel, edits)


def _prunings(cov: Covariance, theta: Floats, grammar: Grammar) -> Iterator[Edit]:
    for tolerance in _IDLE:
        kernel = pruned(cov, theta, tolerance, columns=grammar.chooses_columns)
        if all(f.name != "C" or f in grammar.factors for t in terms_of(kernel) for f in t):
            yield Edit(kernel, "prune")


def _compounds(terms: tuple[Term, ...], grammar: Grammar) -> Iterator[Edit]:
    """Edits of two factors at once, where the first alone would seldom help."""
    known = {factor.name: factor for factor in reversed(grammar.factors)}
    for partner in ("SE", "LIN", "MAT12", "RQ"):
        if "PER" in known and partner in known:
            cycle = known["PER"], known[partner]
            yield Edit(simplify([*terms, cycle]), "cycle", cycle)
    if "WN" in known and "LIN" in known:
        growing = known["WN"], known["LIN"]
        yield Edit(simplify([*terms, growing]), "noise", growing)
    if "AFTER" not in known:
        return
    step = 1 + max((f.step for t in terms for f in t if BASES[f.name].is_step), default=0)
    sides = known["AFTER"], known["AFTER"]._replace(name="BEFORE")
    after, before = (side._replace(step=step) for side in sides)
    yield Edit(simplify([*terms, (after,)]), "shift", sides[:1])
    for side, own in zip(sides, (after, before), strict=True):
        if "WN" in known:
            yield Edit(simplify([*terms, (known["WN"], own)]), "noise", (known["WN"], side))
        for t, term in enumerate(terms):
            yield Edit(with_term(terms, t, (*term, own)), "confine", (side,), term)
    for t, term in enumerate(terms):
        yield Edit(with_term(terms, t, (*term, before), (*term, after)), "split", sides, term)


def _factors(cov: Covariance) -> Iterator[tuple[int, int, Term, Factor, Term]]:
    """Yield each factor's place, its term, itself, and the rest of its term."""
    for t, term in enumerate(terms_of(cov.kernel)):
        for k, factor in enumerate(term):
            yield t, k, term, factor, term[:k] + term[k + 1 :]


def _metric_edits(cov: Covariance, theta: Floats, grammar: Grammar) -> Iterator[Edit]:
    """Give a factor's columns one lengthscale, or one each, or a linear map."""
    terms = terms_of(cov.kernel)
    has_map = any(factor.name == "MAP" for term in terms for factor in term)  # two are too slow
    for t, k, term, factor, rest in _factors(cov):
        if not BASES[factor.name].can_tie or len(cov.columns_of(factor)) < 2:
            continue
        other, move = factor._replace(tied=not factor.tied), "untie" if factor.tied else "tie"
        if grammar.leads is None or factor.columns:
            yield Edit(with_term(terms, t, (*rest, other)), move, (other,), term, factor)
        if "lengthscale" in cov.slots[t][k] and not (factor.tied or has_map):
            reach = reaches(cov, theta, cov.slots[t][k])
            ranked = sorted(reach, key=lambda name: reach[name])
            mixed, others = ranked[:MAPPED_COLUMNS], ranked[MAPPED_COLUMNS:]
            parts: Term = (Factor("MAP", factor.columns),)
            if others:
                left = factor._replace(columns=tuple(sorted(others)))
                parts = Factor("MAP", tuple(sorted(mixed))), left
            yield Edit(with_term(terms, t, (*rest, *parts)), "map", parts[:1], term, factor)


def leading_columns(
    cov: Covariance, theta: Floats, grammar: Grammar
) -> tuple[list[str], list[str]]:
    """Return the numbers and the categories that edits may single out, the foremost first."""
    if grammar.leads is None:
        ranked = rank_columns(cov, theta)
        return ranked[:_SINGLED] if len(ranked) > 1 else [], [*grammar.categorical[:_SINGLED]]
    numbers = [name for name in grammar.leads if name not in grammar.categorical]
    return numbers[:_SINGLED], [name for name in grammar.leads if name not in numbers][:_SINGLED]


def _column_terms(cov: Covariance, theta: Floats, grammar: Grammar) -> Iterator[Edit]:
    """Give a column, or a few, a term of their own."""
    terms, (top, levels) = terms_of(cov.kernel), leading_columns(cov, theta, grammar)
    effects = [Factor("MAT32", (name,)) for name in top]
    effects += [Factor("PER", (name,)) for name in grammar.periodic]
    effects += [Factor("CAT", (name,)) for name in levels]
    for factor in effects:
        yield Edit(simplify([*terms, (factor,)]), "effect", (factor,), columns=factor.columns)
    groups = [*itertools.combinations(top[:_PAIRED], 2), top[:3], top[:4]] if len(top) > 2 else []
    joint: list[Term] = [(Factor("MAT52", tuple(sorted(group))),) for group in groups]
    joint += [
        (Factor("MAT32", (name,)), Factor("CAT", (level,)))
        for name in top[: _PAIRED // 2]
        for level in levels[: _PAIRED // 2]
    ]
    joint += [(Factor("CAT", tuple(sorted(p))),) for p in itertools.combinations(levels[:4], 2)]
    for new in joint:
        columns = tuple(name for factor in new for name in factor.columns)
        yield Edit(simplify([*terms, new]), "interaction", new, columns=columns)


def _column_changes(cov: Covariance, theta: Floats, grammar: Grammar) -> Iterator[Edit]:
    """Change the columns that a factor reads, or its kind on the same columns."""
    terms, top = terms_of(cov.kernel), leading_columns(cov, theta, grammar)[0]
    for t, k, term, factor, rest in _factors(cov):
        reach = reaches(cov, theta, cov.slots[t][k])
        options: list[tuple[str, str, list[str]]] = []
        if len(reach) > 1:
            weakest = sorted(reach, key=lambda name: -reach[name])[:2]
            options += [("narrow", name, [n for n in reach if n != name]) for name in weakest]
        if reach and factor.name != "CAT" and not BASES[factor.name].is_step:
            absent = [name for name in top if name not in reach][:4]
            options += [("widen", name, [*reach, name]) for name in absent]
        for move, name, columns in options:
            changed = factor._replace(columns=tuple(sorted(columns)))
            kernel = with_term(terms, t, (*rest, changed))
            yield Edit(kernel, move, (changed,), term, factor, (name,))
        if factor.columns and "lengthscale" in cov.slots[t][k]:
            for name in ("SE", "MAT52", "MAT32", "MAT12", "LAP", "RQ", "LIN"):
                changed = factor._replace(name=name)
                yield Edit(with_term(terms, t, (*rest, changed)), "swap", (changed,), term, factor)
