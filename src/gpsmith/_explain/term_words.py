"""Say what each term of the kernel does: which findings it carries, or which columns it reads."""

import math
from dataclasses import replace

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.directions import direction_clauses
from gpsmith._explain.findings import Statement
from gpsmith._explain.influence import Influence
from gpsmith._explain.narration.responses import Response
from gpsmith._explain.scales import Scale
from gpsmith._explain.terms import Terms
from gpsmith._explain.words import listed, plus_minus
from gpsmith._model.components import Component
from gpsmith._runtime.arrays import Floats

_LEAST_CYCLE = 1.5  # times a part's least variance, as a period is picked from many
_CARRIED = 0.2  # of a finding, that a term must hold to have a part in it
_CLEAR = 3.0  # standard errors
_SMALL = "Too small to tell from the noise."


def described(
    components: dict[int, Component],
    terms: Terms,
    response: Response | None,
    found: list[Statement],
) -> dict[int, Component]:
    texts: dict[int, str] = {}
    if response and found and response.influence:
        texts = _of_table(response.influence)
    elif response and found:
        texts = _of_series(response.analysis, found)
    for t in components:
        if not terms.names(t):
            texts[t] = "A constant level."
        elif t not in terms.signal:
            texts[t] = "Part of the noise."
    idle = np.zeros(len(components), dtype=bool)
    if terms.member.dataset.schema.is_curve:
        cyclic = terms.split(terms.member.dataset.observed.X[terms.rows])[1]
        idle = cyclic.var(axis=1) < _LEAST_CYCLE * terms.least_variance
    return {
        t: replace(c, description=texts.get(t, _SMALL), periods=[] if idle[t] else c.periods)
        for t, c in components.items()
    }


def _of_series(analysis: ModelAnalysis, found: list[Statement]) -> dict[int, str]:
    """Regress each term on the findings' parts. Each goes to the term that holds most of it."""
    terms, rows = analysis.terms, analysis.probes
    means = terms.member.posterior.term_means(analysis.rows.X[rows])
    parts = np.array([np.ones(len(rows)), *(each.part[rows] for each in found)])
    held = _clear_slopes(parts.T, means.T)[1:]  # (findings, terms)
    texts = {}
    for t in terms.signal:
        carried = [(each, row) for each, row in zip(found, held, strict=True) if row[t] >= _CARRIED]
        if owned := [each.finding.text for each, row in carried if row.argmax() == t]:
            texts[t] = " ".join(owned)
        elif "PER" in terms.names(t) and (others := set(terms.columns(t)) - {analysis.rows.time}):
            names = listed([analysis.names[j] for j in sorted(others)])
            texts[t] = f"Lets the effect of {names} follow a cycle."
        elif carried:
            texts[t] = (
                f"Adds to the {listed(list(dict.fromkeys(s.finding.kind for s, _ in carried)))}."
            )
        elif means[t].var() >= terms.least_variance:
            size = plus_minus(analysis.warping, float(means[t].std()))
            texts[t] = f"Moves {analysis.name} by about {size}, in no pattern that stands out."
    return texts


def _clear_slopes(A: Floats, Y: Floats) -> Floats:
    """Return 0 where a slope may be chance, as that of a large term on a small finding often is."""
    weights = np.linalg.pinv(A)
    slopes = weights @ Y
    errors = np.outer(np.linalg.norm(weights, axis=1), (Y - A @ slopes).std(axis=0))
    return np.where(np.abs(slopes) > _CLEAR * errors, slopes, 0.0)


def _of_table(influence: Influence) -> dict[int, str]:
    terms = influence.terms
    return {
        t: _effect(influence, t)
        for t in terms.signal
        if influence.means[t].var() >= terms.least_variance
    }


def _effect(influence: Influence, t: int) -> str:
    terms, dataset, columns = influence.terms, influence.dataset, influence.acting_in(t)
    names = listed([dataset.inputs[j].name for j in columns])
    label = f"Joint effect of {names}" if len(columns) > 1 else f"Effect of {names} alone"
    is_straight = not any(dataset.inputs[j].knee for j in columns)
    if is_straight and [factor.name for factor in terms.factors[t]] == ["LIN"]:
        label = f"Linear effect of {names}"
    size = plus_minus(terms.member.warping, float(influence.means[t].std()))
    clauses = [f"moves {dataset.target_name} by about {size}", *direction_clauses(terms, t)]
    for i, parameter in enumerate(terms.cov.parameters):
        if parameter.term == t and parameter.role == "period" and parameter.column in columns:
            scale, period = Scale(dataset, parameter.column), math.exp(terms.theta[i])
            if 1.5 * period <= scale.span:
                clauses.append(f"repeats {scale.every(period)}")
    for step in terms.steps(t):
        side = "beyond" if step.side > 0 else "up to"
        clauses.append(f"acts only {side} {Scale(dataset, step.column).place(step.place)}")
    return f"{label}: it {listed(clauses)}."
