"""What a column does, alone and with another.

In a table, the curves are those of the fitted function, averaged over its candidates. Beside time,
and where the model leaves an effect out, they are the split's own.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.findings import (
    VERY_LIKELY,
    Clause,
    Finding,
    Occasion,
    Picture,
    Statement,
    band_of,
    confidence,
    worded,
)
from gpsmith._explain.influence import column_grid
from gpsmith._explain.narration.levels import is_straight
from gpsmith._explain.narration.responses import Response
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import about, telling_apart
from gpsmith._runtime.arrays import Floats

UNFOLLOWED = " The model's predictions show little of this."
ONE_WAY = 0.7  # of a curve's range, that must lie between its ends
FOLLOWED = 1 / 3  # of an effect, that the model must hold
_POINTS, _ROWS = 16, 40  # along a column, and the rows that each averages over
_MOST_OCCASIONS, _LEAST_Z = 12, 2.0
_LABEL_PENALTY = 1.0  # of one label's effect, given that some have one


def _own_curve(response: Response, claim: Claim, grid: Floats) -> Floats:
    """Return the split's curve with its 95% band, at the rows nearest to the grid."""
    analysis = response.analysis
    split, x = analysis.split, analysis.rows.X[:, claim.columns[0]]
    rows, blocks = np.abs(x - grid[:, None]).argmin(axis=1), split.blocks(claim)
    B = np.hstack([block.basis[rows] - block.basis.mean(axis=0) for block in blocks])
    band, part = band_of(*split.contrast(blocks, B)), split.part(claim)
    others = np.quantile(analysis.signal - part + part.mean(), (np.arange(_ROWS) + 0.5) / _ROWS)
    return response.restore(others[:, None, None] + band).mean(axis=0)


def effect(response: Response, claim: Claim) -> Statement:
    analysis, [j] = response.analysis, claim.columns
    scale, sure = Scale(analysis.dataset, j), analysis.confidence(claim)
    is_cyclic = any(block.name == "cycle" for block in analysis.split.blocks(claim))
    period = analysis.periods[j][0] if is_cyclic else np.inf
    grid = column_grid(analysis.dataset, j, 48 if is_cyclic else _POINTS, period)
    band = _own_curve(response, claim, grid)
    y, remark = band[1], ""
    if response.influence:
        fitted = response.average([j], grid, _ROWS)
        y, remark = (fitted, "") if np.ptp(fitted) > FOLLOWED * np.ptp(y) else (y, UNFOLLOWED)
    size, sentence, clause = along(response, scale, grid, y, analysis.doubt(claim))
    if is_cyclic:
        size, clause = float(np.ptp(y)), Clause("repeats", scale.every(period))
        sentence = (
            f"{response.name} {clause}, with a swing of about {response.amount(size, size / 30)}"
        )
    if sure < VERY_LIKELY and (other := analysis.verdict.stand_ins.get(claim)):
        remark += f" {analysis.names[other.columns[0]]} could stand in for it."
    title = analysis.hints.titles.get(scale.name, f"Effect of {scale.name}")
    finding = Finding("effect", [scale.name], worded(title, sentence, sure) + remark, size, sure)
    x = scale.labels(grid) if scale.is_category else scale.values(grid)
    picture = Picture(scale.name, x, band, scale.name, response.name)
    topic = f"an effect of {scale.name}"
    return Statement(finding, clause, analysis.split.part(claim), picture, claim.columns, topic)


def along(
    response: Response, scale: Scale, grid: Floats, y: Floats, doubt: float
) -> tuple[float, str, Clause]:
    """Return the size of a curve, its sentence and its clause."""
    error, name = telling_apart(doubt * float(np.ptp(y)), float(np.ptp(y))), response.name
    if len(grid) == 2:
        top = int(y.argmax()) if scale.is_category else 1
        size, (here, there) = float(y[top] - y[1 - top]), map(scale.point, grid[[top, 1 - top]])
        gap = f"{response.amount(abs(size), error)} {'higher' if size > 0 else 'lower'}"
        clause = Clause("is", f"about {gap} where {scale.name} is {here}")
        return size, f"{name} {clause} than where it is {there}, on average", clause
    if not scale.is_category and abs(y[-1] - y[0]) >= ONE_WAY * np.ptp(y) > 0:
        verb = "rises" if y[-1] > y[0] else "falls"
        sentence = (
            f"as {scale.name} goes from {scale.point(grid[0])} to {scale.point(grid[-1])}, {name} "
            f"{verb} {response.from_to(y[0], y[-1], error)} on average"
        )
        if scale.column.kind == "number" and is_straight(x := scale.values(grid), y):
            sentence += response.rate(abs(y[-1] - y[0]) / np.ptp(x), error / np.ptp(x))
        return float(y[-1] - y[0]), sentence, Clause(f"{verb} with", scale.name)
    high, low = (scale.point(grid[i]) for i in (y.argmax(), y.argmin()))
    near = "" if scale.is_category else "near "
    sentence = (
        f"on average, {name} is highest ({response.value(y.max(), error)}) where {scale.name} is "
        f"{near}{high}, and lowest ({response.value(y.min(), error)}) where it is {near}{low}"
    )
    return float(np.ptp(y)), sentence, Clause("is", f"highest where {scale.name} is {near}{high}")


def interaction(response: Response, claim: Claim) -> Statement:
    """Say what one column does at the two values of the other between which that differs most."""
    analysis, sure = response.analysis, response.analysis.confidence(claim)
    pair = sorted(claim.columns, key=lambda j: analysis.dataset.inputs[j].kind == "category")
    a, b = scales = [Scale(analysis.dataset, j) for j in pair]
    part, mean = analysis.split.part(claim), analysis.signal.mean()
    size = float(np.ptp(response.restore(mean + np.quantile(part, [0.02, 0.98]))))
    sentence, remark = f"what {a.name} does to {response.name} depends on {b.name}", ""
    if response.influence:
        grids = [column_grid(analysis.dataset, j, 4, tail=0.1) for j in pair]
        points = np.array(list(itertools.product(*grids)))
        table = response.average(pair, points, _ROWS).reshape(len(grids[0]), -1)
        steps = table[None] - table[:, None]  # (from, to, the other column)
        spread = np.triu(np.ptp(steps, axis=2))
        start, end = divmod(int(spread.argmax()), len(spread))
        changes, error = steps[start, end], analysis.doubt(claim) * spread.max()
        if spread.max() > FOLLOWED * size:
            size = float(spread.max())
            first, second = (
                f"{'+' if changes[i] >= 0 else '−'}{response.amount(abs(changes[i]), error)} where "
                f"{b.name} is {b.point(float(grids[1][i]))}"
                for i in sorted([int(changes.argmin()), int(changes.argmax())])
            )
            sentence = (
                f"going from {a.point(grids[0][start])} to {a.point(grids[0][end])} in {a.name} "
                f"changes {response.name} by about {first}, but by {second}"
            )
        else:
            remark = UNFOLLOWED
    text = worded(f"Interaction of {a.name} and {b.name}", sentence, sure) + remark
    finding = Finding("interaction", [scale.name for scale in scales], text, size, sure)
    both = f"{a.name} and {b.name}"
    clause = Clause("depends", f"on {both} together")
    return Statement(finding, clause, part, None, tuple(pair), f"an interaction of {both}")


def occasions(response: Response, claim: Claim) -> Iterator[Statement]:
    """Give each label that stands out a finding, such as a holiday or a day of the month."""
    analysis, [j] = response.analysis, claim.columns
    split, column, x = analysis.split, analysis.dataset.inputs[j], analysis.rows.X[:, j]
    blocks, part = split.blocks(claim), split.part(claim)
    ordinary = analysis.hints.occasions[column.name][0]
    B, usual, found = np.hstack([block.basis for block in blocks]), np.median(part), []
    for code in np.unique(x[x >= 0]):
        rows, label = x == code, column.levels[int(code)]
        lift = part[rows].mean() - usual
        error = float(split.contrast(blocks, B[rows].mean(axis=0))[1])
        if label != ordinary and abs(lift) > _LEAST_Z * error:
            signal = analysis.signal[rows]
            size = float(np.mean(analysis.restore(signal) - analysis.restore(signal - lift)))
            z = abs(lift) / error
            own_odds = z**2 / 2 - np.log(z) - _LABEL_PENALTY
            sure = min(analysis.confidence(claim), confidence(own_odds))
            found.append((size, abs(size) / z, sure, label, rows * lift))
    found = sorted(found, key=lambda each: -abs(each[0]))[:_MOST_OCCASIONS]
    sizes, errors = (np.array([each[i] for each in found]) for i in (0, 1))
    band = band_of(sizes, errors)
    title, labels = analysis.hints.titles[column.name], [each[3] for each in found]
    picture: Picture | None = Picture(title, labels, band, "", f"change in {analysis.name}")
    for size, error, sure, label, own in found:
        name = label if ordinary else f"{label} of the month"
        amount = f"about {about(abs(size), error, 2)} {'higher' if size > 0 else 'lower'}"
        day = Occasion(name, analysis.name, amount)
        finding = Finding("event", [column.name], day.text(sure), size, sure)
        topic = f"an effect of {name}"
        yield Statement(finding, day.clause(), own, picture, claim.columns, topic, occasion=day)
        picture = None
