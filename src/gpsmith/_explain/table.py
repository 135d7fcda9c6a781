"""Put a table's components and columns into words."""

import math

import numpy as np

from gpsmith._explain.directions import direction_clauses
from gpsmith._explain.findings import Finding, TermReading
from gpsmith._explain.influence import Influence
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import from_to, listed, number, percent, plus_minus, position

_DESCRIBED_COLUMNS, _NAMED_PAIRS = 3, 3


def read_table(influence: Influence) -> TermReading:
    terms, training = influence.terms, influence.training
    reading = TermReading(noise_terms=np.flatnonzero(terms.cov.is_white).tolist())
    for t in terms.signal:
        if influence.seen and influence.yardstick.sees(influence.means[t]):
            reading.findings.append(_effect(influence, t))
    for t in reading.noise_terms:
        sizes = np.sqrt(terms.member.noise(X := training.data.X[terms.rows]))
        if np.ptp(terms.own_variance(t, X)) > 0.5 * sizes.max() ** 2:
            names = listed([training.inputs[j].name for j in terms.columns(t)])
            low, high = (plus_minus(training.warping, size) for size in (sizes.min(), sizes.max()))
            text = f"Changing noise: the scatter varies with {names}, from {low} to {high}."
            reading.findings.append(Finding("changing noise", t, text))
    return reading


def acting_columns(influence: Influence, t: int) -> list[int]:
    """Return the columns that move a term, the strongest first."""
    effects = influence.by_term[:, t]
    ranked = sorted(influence.terms.columns(t), key=lambda j: -effects[j])
    return [j for j in ranked if effects[j] >= 0.03 * effects.max()]


def _effect(influence: Influence, t: int) -> Finding:
    terms, training, columns = influence.terms, influence.training, acting_columns(influence, t)
    names = listed([training.inputs[j].name for j in columns])
    label = f"Joint effect of {names}" if len(columns) > 1 else f"Effect of {names} alone"
    is_straight = not any(training.inputs[j].knee for j in columns)
    if is_straight and [factor.name for factor in terms.factors[t]] == ["LIN"]:
        label = f"Linear effect of {names}"
    size = plus_minus(training.warping, float(influence.means[t].std()))
    clauses = [f"moves {training.target_name} by about {size}"]
    clauses += direction_clauses(terms, t)
    for i, parameter in enumerate(terms.cov.parameters):
        if parameter.term == t and parameter.role == "period" and parameter.column in columns:
            scale, period = Scale(training, parameter.column), math.exp(terms.theta[i])
            if 1.5 * period <= scale.span:
                clauses.append(f"repeats {scale.every(period)}")
    for step in terms.steps(t):
        side = "beyond" if step.side > 0 else "up to"
        clauses.append(f"acts only {side} {Scale(training, step.column).place(step.place)}")
    return Finding("effect", t, f"{label}: it {listed(clauses)}.")


def column_sentences(influence: Influence) -> list[str]:
    """Say which columns matter, how, together with which, and which do not."""
    first, *others = ranking_sentences(influence)
    effects = [column_sentence(influence, j) for j in influence.major[:_DESCRIBED_COLUMNS]]
    return [first, *effects, *others]


def ranking_sentences(influence: Influence) -> list[str]:
    names = [column.name for column in influence.training.inputs]
    major = [f"{names[j]} ({percent(influence.shares[j])})" for j in influence.major]
    lines = [f"Columns that matter, by their share of the influence: {listed(major)}."]
    pairs = [f"{names[i]} with {names[j]}" for i, j in influence.pairs[:_NAMED_PAIRS]]
    if pairs:
        lines.append(f"Columns that change each other's effect: {'; '.join(pairs)}.")
    minor = [names[j] for j in influence.seen if j not in influence.major]
    idle = [names[j] for j in influence.ranked if j not in influence.seen]
    for label, group in (("Columns that matter little", minor), ("No clear effect", idle)):
        if group:
            lines.append(f"{label}: {listed(group)}.")
    return lines


def column_sentence(influence: Influence, j: int) -> str:
    """Describe the average prediction as one column moves and the others stay as they are."""
    training, scale, grid = influence.training, Scale(influence.training, j), influence.grid(j)
    y = training.warping.restore(influence.outcomes([j], grid).mean(axis=1))
    name, reach = training.target_name, float(np.ptp(y))
    if 2 * (period := influence.period(j)) <= scale.span:
        return (
            f"Along {scale.name}, {name} repeats {scale.every(period)}, lately with a swing from "
            f"trough to peak of about {number(reach, 2)}."
        )
    if scale.column.kind != "category" and abs(y[-1] - y[0]) >= 0.7 * reach > 0:
        return (
            f"As {scale.name} goes from {scale.point(grid[0])} to {scale.point(grid[-1])}, {name} "
            f"{'rises' if y[-1] > y[0] else 'falls'} {from_to(y[0], y[-1])} on average."
        )
    high, low = y.argmax(), y.argmin()
    return (
        f"On average, {name} is highest ({position(y[high], 3 * reach)}) where {scale.name} is "
        f"{scale.point(grid[high])}, and lowest ({position(y[low], 3 * reach)}) where it is "
        f"{scale.point(grid[low])}."
    )
