"""The edits of a fitted expression, each with the log odds that it helps."""

import itertools
from collections.abc import Iterator

import numpy as np

from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Factor, Term, terms_of
from gpsmith._search.edits import Edit, basic_edits, distinct, with_term
from gpsmith._search.grammar import Grammar, simplify
from gpsmith._search.strategies.auto.openings import plain_factors
from gpsmith._search.strategies.auto.pruning import pruned, rank_columns, reaches
from gpsmith._search.trials import Evaluation

_MOVE_ODDS = {
    "prune": 2.5,
    "add": 0.6,
    "cycle": 0.8,
    "drop": 0.6,
    "remove": 0.4,
    "swap": 0.2,
    "multiply": 0.0,
    "replace": -0.7,
    "scale": -0.8,
    "noise": 0.0,
    "shift": 0.3,
    "split": -0.8,
    "effect": 0.3,
    "interaction": 0.2,
    "narrow": 0.0,
    "widen": -0.5,
    "map": 0.8,
    "tie": 0.0,
    "untie": 0.3,
}
_FACTOR_ODDS = {"RQ": -0.2, "MAT52": -0.6, "C": -1.5}
_PERIODIC_IN_TABLES = -1.2
_TOP_COLUMNS = 6  # that the edits of a wide table single out
MAPPED_COLUMNS = 10  # the most that a MAP is given; its cost grows as their square


def weighted_edits(trial: Evaluation, grammar: Grammar) -> list[tuple[Edit, float]]:
    theta = np.array(trial.outcome.theta)
    edits = itertools.chain(
        _prunings(trial, grammar),
        _compounds(terms_of(trial.kernel), grammar),
        _column_edits(trial, grammar) if grammar.chooses_columns and len(theta) else (),
        _metric_edits(trial, grammar) if grammar.maps_and_ties and len(theta) else (),
        basic_edits(trial.kernel, plain_factors(grammar)),
    )
    is_table = len(grammar.columns) - len(grammar.categorical) > 1

    def odds(edit: Edit) -> float:
        name = edit.factor.name if edit.factor else ""
        periodic = is_table and name == "PER" and not edit.factor.columns  # type: ignore[union-attr]
        return _MOVE_ODDS[edit.move] + _FACTOR_ODDS.get(name, 0.0) + periodic * _PERIODIC_IN_TABLES

    whole = (edit for edit in edits if _steps_are_sound(edit))
    return [(edit, odds(edit)) for edit in distinct(trial.kernel, whole)]


def _steps_are_sound(edit: Edit) -> bool:
    """No term may lie both before and after one step."""
    return not any(
        {("AFTER", f.step), ("BEFORE", f.step)} <= {(g.name, g.step) for g in term}
        for term in terms_of(edit.kernel)
        for f in term
    )


def _prunings(trial: Evaluation, grammar: Grammar) -> Iterator[Edit]:
    if trial.outcome.evidence is not None:  # theta then ends with a fitted noise
        cov, theta = grammar.bind(trial.kernel), np.array(trial.outcome.theta)
        for tolerance in (0.01, 0.1):
            kernel = pruned(cov, theta, tolerance, columns=grammar.chooses_columns)
            if all(f.name != "C" or f in grammar.factors for t in terms_of(kernel) for f in t):
                yield Edit(kernel, "prune")


def _compounds(terms: tuple[Term, ...], grammar: Grammar) -> Iterator[Edit]:
    """Edits of two factors at once, where the first alone would seldom help."""
    known = {factor.name: factor for factor in reversed(grammar.factors)}
    for partner in ("SE", "LIN"):
        if "PER" in known and partner in known:
            cycle = known["PER"], known[partner]
            yield Edit(simplify([*terms, cycle]), "cycle", cycle[0], cycle)
    if "WN" in known and "LIN" in known:
        yield Edit(simplify([*terms, (known["WN"], known["LIN"])]), "noise", known["LIN"])
    if "AFTER" not in known:
        return
    step = 1 + max((f.step for t in terms for f in t if BASES[f.name].is_step), default=0)
    after = known["AFTER"]._replace(step=step)
    before = after._replace(name="BEFORE")
    yield Edit(simplify([*terms, (after,)]), "shift", known["AFTER"])
    for side in (after, before) if "WN" in known else ():
        yield Edit(simplify([*terms, (known["WN"], side)]), "noise", side._replace(step=1))
    for t, term in enumerate(terms):
        halves = (*term, before), (*term, after)
        yield Edit(with_term(terms, t, *halves), "split", None, term)
        for half in halves:
            yield Edit(with_term(terms, t, half), "split", half[-1]._replace(step=1), term)


def _metric_edits(trial: Evaluation, grammar: Grammar) -> Iterator[Edit]:
    """Give a factor's columns one lengthscale, or one each, or a linear map."""
    cov, terms = grammar.bind(trial.kernel), terms_of(trial.kernel)
    has_map = any(factor.name == "MAP" for term in terms for factor in term)  # two are too slow
    for t, term in enumerate(terms):
        for k, factor in enumerate(term):
            rest = term[:k] + term[k + 1 :]
            if not BASES[factor.name].can_tie or len(cov.columns_of(factor)) < 2:
                continue
            other = factor._replace(tied=not factor.tied)
            move = "untie" if factor.tied else "tie"
            if grammar.leads is None or factor.columns:
                yield Edit(with_term(terms, t, (*rest, other)), move, None, term)
            if "lengthscale" in cov.slots[t][k] and not (factor.tied or has_map):
                reach = reaches(cov, np.array(trial.outcome.theta), cov.slots[t][k])
                ranked = sorted(reach, key=lambda name: reach[name])
                mixed, others = ranked[:MAPPED_COLUMNS], ranked[MAPPED_COLUMNS:]
                parts = [Factor("MAP", factor.columns)]
                if others:
                    parts = [Factor("MAP", tuple(sorted(mixed)))]
                    parts.append(factor._replace(columns=tuple(sorted(others))))
                yield Edit(with_term(terms, t, (*rest, *parts)), "map", None, term)


def _column_edits(trial: Evaluation, grammar: Grammar) -> Iterator[Edit]:
    """Give a column or a pair its own term, or change the columns that a factor reads."""
    cov, theta, terms = (
        grammar.bind(trial.kernel),
        np.array(trial.outcome.theta),
        terms_of(trial.kernel),
    )
    ranked, levels = rank_columns(cov, theta), grammar.categorical
    if grammar.leads is not None:
        ranked = [name for name in grammar.leads if name not in grammar.categorical]
        levels = tuple(name for name in grammar.leads if name in grammar.categorical)
    top = ranked[:_TOP_COLUMNS] if len(ranked) > 1 or grammar.leads else []
    effects = [Factor("MAT32", (name,)) for name in top]
    effects += [Factor("PER", (name,)) for name in grammar.periodic]
    effects += [Factor("CAT", (name,)) for name in levels[:_TOP_COLUMNS]]
    for factor in effects:
        yield Edit(simplify([*terms, (factor,)]), "effect", factor)
    groups = [*itertools.combinations(top[:4], 2), top[:3], top[:4]] if len(ranked) > 2 else []
    for group in groups:
        factor = Factor("MAT52", tuple(sorted(group)))
        yield Edit(simplify([*terms, (factor,)]), "interaction", factor._replace(name="SE"))
    for t, term in enumerate(terms):
        for k, factor in enumerate(term):
            reach, rest = reaches(cov, theta, cov.slots[t][k]), term[:k] + term[k + 1 :]
            options: list[tuple[str, str, list[str]]] = []
            if len(reach) > 1:
                weakest = sorted(reach, key=lambda name: -reach[name])[:2]
                options += [("narrow", name, [n for n in reach if n != name]) for name in weakest]
            if reach and factor.name != "CAT":
                absent = [name for name in top if name not in reach][:2]
                options += [("widen", name, [*reach, name]) for name in absent]
            for move, name, columns in options:
                changed = factor._replace(columns=tuple(sorted(columns)))
                kernel = with_term(terms, t, (*rest, changed))
                yield Edit(kernel, move, Factor("SE", (name,)), term)
            if factor.columns and "lengthscale" in cov.slots[t][k]:
                for name in ("SE", "MAT32", "MAT12", "LIN"):
                    changed = factor._replace(name=name)
                    yield Edit(with_term(terms, t, (*rest, changed)), "swap", changed, term)
