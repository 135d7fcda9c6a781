"""What a column does, alone and with another.

The rows give each curve, through the split. In a table the model's predictions give it too, and
theirs is told unless it falls short of what the rows show.
"""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from gpsmith._explain.course import MOST_LEGS, most_of_it, steepest, turns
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

FOLLOWED = 1 / 3  # of an effect, that the model must hold
_AGREED = 0.75  # of the rows' swing, from which the model's curve is the same one
_TOLD = 0.7  # of a curve's range, that its legs must span
_POINTS, _ROWS = 24, 40  # along a column, and the rows that each averages over
_CURVE_POINTS = 60  # along a lone input, which needs no average
_LEVELS, _DRAWN, _FEW = 60, 12, 6  # of a category: compared, drawn, and named in a summary
_LEVEL_ROWS = 3  # that a level or a cell needs to be named
_MOST_OCCASIONS, _LEAST_Z = 12, 2.0
_LABEL_PENALTY = 1.0  # of one label's effect, given that some have one


def own_curve(response: Response, claim: Claim, grid: Floats) -> Floats:
    """Return the split's curve with its 95% band."""
    analysis, split = response.analysis, response.analysis.split_for(claim.kind)
    x, rows = np.unique(analysis.rows.X[:, claim.columns[0]], return_index=True)
    places, blocks = np.interp(grid, x, np.arange(len(x))), split.blocks(claim)
    below, share = places.astype(int), (places % 1)[:, None]
    B = np.hstack([block.basis - block.basis.mean(axis=0) for block in blocks])
    B = (1 - share) * B[rows[below]] + share * B[rows[np.minimum(below + 1, len(x) - 1)]]
    band, part = band_of(*split.contrast(blocks, B)), split.part(claim)
    whole = analysis.rows.y if analysis.member.likelihood.fits_noise else analysis.signal
    others = np.quantile(whole - part + part.mean(), (np.arange(_ROWS) + 0.5) / _ROWS)
    return response.restore(others[:, None, None] + band).mean(axis=0)


def _grid(response: Response, j: int, period: float) -> Floats:
    dataset = response.analysis.dataset
    if dataset.inputs[j].kind == "category":
        levels, counts = np.unique(response.analysis.rows.X[:, j], return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_LEVELS]
        return np.sort(levels[common[: max(np.sum(counts >= _LEVEL_ROWS), 2)]])
    size = _CURVE_POINTS if dataset.schema.is_curve or np.isfinite(period) else _POINTS
    return column_grid(dataset, j, size, period)


def effect(response: Response, claim: Claim) -> Statement:
    analysis, [j] = response.analysis, claim.columns
    scale, sure = Scale(analysis.dataset, j), analysis.confidence(claim)
    is_cyclic = any(b.name == "cycle" for b in analysis.split_for(claim.kind).blocks(claim))
    period = analysis.periods[j][0] if is_cyclic else np.inf
    grid = _grid(response, j, period)
    band, remark, is_missed = own_curve(response, claim, grid), "", False
    most_legs = 2  # a further turn of the split's polynomials needs the model's word for it
    if response.influence:
        fitted = response.average([j], grid, _ROWS if analysis.names[1:] else 1)
        if np.ptp(fitted) >= _AGREED * np.ptp(band[1]) and np.cov(fitted, band[1])[0, 1] >= 0:
            band, most_legs = band - band[1] + fitted, MOST_LEGS
        elif np.ptp(fitted) < FOLLOWED * np.ptp(band[1]):  # left-out rows say which is at fault
            is_missed = analysis.is_left_over(claim)
            if not is_missed and analysis.names[1:]:
                sure, remark = min(sure, confidence(0.0)), " Other columns predict as well."
    y = band[1]
    size, sentence, clause = along(response, scale, grid, y, analysis.doubt(claim), most_legs)
    if is_cyclic:
        size, clause = float(np.ptp(y)), Clause("repeats", scale.every(period))
        sentence = (
            f"{response.name} {clause}, with a swing of about {response.amount(size, size / 30)}"
        )
    if sure < VERY_LIKELY and (other := analysis.verdict.stand_ins.get(claim)):
        remark = f" {analysis.names[other.columns[0]]} could stand in for it."
    title = analysis.hints.titles.get(scale.name, f"Effect of {scale.name}")
    if scale.column.blank_of is not None:
        title = f"Blanks in {scale.subject}"
    finding = Finding("effect", [scale.subject], worded(title, sentence, sure) + remark, size, sure)
    if scale.is_category and len(grid) > _DRAWN:
        drawn = np.argsort(-y, kind="stable")[np.r_[: _DRAWN // 2, -_DRAWN // 2 : 0]]
        grid, band = grid[drawn], band[:, drawn]
    x = scale.labels(grid) if scale.is_category else scale.values(grid)
    picture = Picture(scale.name, x, band, scale.name, response.name)
    part, topic = analysis.part(claim), f"an effect of {scale.subject}"
    return Statement(finding, clause, part, picture, claim.columns, topic, is_missed=is_missed)


def along(
    response: Response, scale: Scale, grid: Floats, y: Floats, doubt: float, most_legs: int
) -> tuple[float, str, Clause]:
    """Return the size of a curve, its sentence and its clause."""
    error, name = telling_apart(doubt * float(np.ptp(y)), float(np.ptp(y))), response.name
    if len(grid) == 2:
        top = int(y.argmax()) if scale.is_category and scale.column.blank_of is None else 1
        size, (here, there) = float(y[top] - y[1 - top]), map(scale.point, grid[[top, 1 - top]])
        gap = f"{response.amount(abs(size), error)} {'higher' if size > 0 else 'lower'}"
        clause = Clause("is", f"about {gap} where {scale.subject} is {here}")
        return size, f"{name} {clause} than where it is {there}, on average", clause
    points = turns(y, doubt=doubt)
    is_told = len(points) <= most_legs + 1 and np.ptp(y[points]) >= _TOLD * np.ptp(y)
    if is_told and not scale.is_category:
        return _in_legs(response, scale, grid, y, points, doubt)
    high, low = (scale.point(grid[i]) for i in (y.argmax(), y.argmin()))
    near = "" if scale.is_category else "near "
    sentence = (
        f"on average, {name} is highest ({response.value(y.max(), error)}) where {scale.name} is "
        f"{near}{high}, and lowest ({response.value(y.min(), error)}) where it is {near}{low}"
    )
    clause = Clause("is", f"highest where {scale.name} is {near}{high}")
    if scale.is_category and len(grid) > _FEW:
        clause = Clause("differs by", scale.name)
    return float(np.ptp(y)), sentence, clause


def _in_legs(
    response: Response, scale: Scale, grid: Floats, y: Floats, points: list[int], doubt: float
) -> tuple[float, str, Clause]:
    error = telling_apart(doubt * float(np.ptp(y)), float(np.ptp(y)))
    places, x = scale.labels(grid), scale.column.restore(grid)
    verbs = ["rises" if y[end] > y[start] else "falls" for start, end in pairwise(points)]
    opening = f"as {scale.name} goes from {places[0]} to {places[-1]}"
    if verbs[1:]:
        error = telling_apart(error, np.abs(np.diff(y[points])).min())
        ends = [f"to {response.value(y[i], error)} near {places[i]}" for i in points[1:-1]]
        ends[0] = f"from {response.value(y[0], error)} {ends[0]}"
        ends.append(f"to {response.value(y[-1], error)}")
        legs = ", then ".join(map(" ".join, zip(verbs, ends, strict=True)))
        turn = max(points[1:-1], key=lambda i: abs(y[i] - y.mean()))
        side = "highest" if y[turn] > y[points[points.index(turn) - 1]] else "lowest"
        size, clause = (
            float(np.ptp(y)),
            Clause("is", f"{side} where {scale.name} is near {places[turn]}"),
        )
        sentence = f"{opening}, {response.name} on average {legs}"
    else:
        legs = f"{verbs[0]} {response.from_to(y[0], y[-1], error)}"
        size, clause = float(y[-1] - y[0]), Clause(f"{verbs[0]} with", scale.name)
        sentence = f"{opening}, {response.name} {legs} on average"
        if scale.column.kind == "number" and is_straight(x, y):
            sentence += response.rate(abs(size) / np.ptp(x), error / np.ptp(x))
        elif stretch := steepest(x, y, doubt):
            sentence += f", {most_of_it(x, stretch, *(places[i] for i in stretch))}"
    if response.analysis.dataset.schema.is_curve:  # the summary has nothing else to tell
        clause = Clause(f"{legs}{',' if verbs[1:] else ''} {opening}")
    return size, sentence, clause


def interaction(response: Response, claim: Claim) -> Statement:
    analysis, sure = response.analysis, response.analysis.confidence(claim)
    inputs = analysis.dataset.inputs
    pair = sorted(claim.columns, key=lambda j: len(inputs[j].levels))
    a, b = (Scale(analysis.dataset, j) for j in pair)
    part, mean = analysis.part(claim), analysis.signal.mean()
    size = float(np.ptp(response.restore(mean + np.quantile(part, [0.02, 0.98]))))
    sentence = f"what {a.name} does to {response.name} depends on {b.name}"
    if response.influence:
        spread, example = _example(response, pair, analysis.doubt(claim))
        if spread > FOLLOWED * size:
            size, sentence = spread, example
    text = worded(f"Interaction of {a.name} and {b.name}", sentence, sure)
    finding = Finding("interaction", [a.subject, b.subject], text, size, sure)
    both = f"{a.name} and {b.name}"
    clause = Clause("depends", f"on {both} together")
    return Statement(finding, clause, part, None, tuple(pair), f"an interaction of {both}")


def _example(response: Response, pair: list[int], doubt: float) -> tuple[float, str]:
    """Say what one column does at the two values of the other between which that differs most.

    Only values that some rows hold together are compared.
    """
    dataset, X = response.analysis.dataset, response.analysis.rows.X
    a, b = (Scale(dataset, j) for j in pair)
    grids = [column_grid(dataset, j, 4, tail=0.1) for j in pair]
    table = response.average(pair, np.array(list(product(*grids))), _ROWS).reshape(
        len(grids[0]), -1
    )
    near = []
    for j, scale, grid in zip(pair, (a, b), grids, strict=True):
        gaps = np.abs(X[:, [j]] - grid)
        near.append(1.0 * (gaps == (0 if scale.is_category else gaps.min(axis=1, keepdims=True))))
    least = min(_LEVEL_ROWS, len(X) / table.size / 2)
    table = np.ma.masked_where(near[0].T @ near[1] < least, table)
    steps = table[None] - table[:, None]  # (from, to, the other column)
    spread = np.triu(np.ma.ptp(steps, axis=2).filled(0.0))
    if not spread.any():
        return 0.0, ""
    start, end = divmod(int(spread.argmax()), len(spread))
    changes, error = steps[start, end], doubt * spread.max()
    first, second = (
        f"{response.change(changes[i], error)} where {b.subject} is {b.point(float(grids[1][i]))}"
        for i in sorted([int(changes.argmin()), int(changes.argmax())])
    )
    return float(spread.max()), (
        f"going from {a.point(grids[0][start])} to {a.point(grids[0][end])} in {a.subject} "
        f"changes {response.name} by about {first}, but by {second}"
    )


def occasions(response: Response, claim: Claim) -> Iterator[Statement]:
    """Give each label that stands out a finding, such as a holiday or a day of the month."""
    analysis, [j] = response.analysis, claim.columns
    split, column, x = (
        analysis.split_for(claim.kind),
        analysis.dataset.inputs[j],
        analysis.rows.X[:, j],
    )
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
