"""Findings of several columns at once: a field on a map, groups, and what no pair captures."""

import math
import re

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.evidence.jumps import left_out
from gpsmith._explain.findings import Clause, Finding, Statement, confidence, worded
from gpsmith._explain.influence import column_grid
from gpsmith._explain.narration.columns import FOLLOWED
from gpsmith._explain.narration.responses import Response
from gpsmith._explain.places import range_clause
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import listed
from gpsmith._gp.data import sample_rows
from gpsmith._runtime.arrays import Floats

_AXES = [  # eastwards, and northwards
    (r"(.*[ _])?(lon|lng|long|longitude)([ _].*)?", r"(.*[ _])?(lat|latitude)([ _].*)?"),
    (r"(.*[ _])?east(ing)?([ _].*)?", r"(.*[ _])?north(ing)?([ _].*)?"),
    (
        r"((utm|coord|pos)[ _]?)?x([ _]?(k?m|coord|pos))?",
        r"((utm|coord|pos)[ _]?)?y([ _]?(k?m|coord|pos))?",
    ),
]
_PLACES, _ROWS = 300, 12  # rows at which a field is compared, and those that each averages over
_NO_ONE_WAY = "depends on"
_POINTS, _PROBED = 8, 40  # likewise along one column
_ONE_WAY = 0.7  # of a curve's range, that must lie between its ends
_MAJOR = 0.05  # of the influence
_TRIMMED = 0.98  # the share of the errors that are compared


def coordinates(dataset: Dataset) -> tuple[int, ...]:
    """Return the two columns whose names say that they are places on a map, if there are any."""
    names = {j: c.name for j, c in enumerate(dataset.inputs) if c.kind == "number"}
    for patterns in _AXES:
        found = [[j for j, name in names.items() if re.fullmatch(p, name, re.I)] for p in patterns]
        if all(len(each) == 1 for each in found) and found[0] != found[1]:
            return found[0][0], found[1][0]
    return ()


def field(response: Response, pair: tuple[int, ...], parts: list[Statement]) -> Statement:
    """Join what two coordinates do, alone and together. Each one's average effect would mislead."""
    analysis, sure = response.analysis, max(each.finding.confidence for each in parts)
    scales, X = [Scale(analysis.dataset, j) for j in pair], analysis.rows.X
    part = sum((each.part for each in parts if len(each.part) == len(X)), np.zeros(len(X)))
    places, y = X[:, pair], response.restore(analysis.signal.mean() + part - part.mean())
    if response.influence:
        places = places[sample_rows(len(X), _PLACES)]
        y = response.average(list(pair), places, 1 if X.shape[1] == 2 else _ROWS)
    high, low = (
        ", ".join(
            f"{scale.name} {scale.point(x)}" for scale, x in zip(scales, places[i], strict=True)
        )
        for i in (y.argmax(), y.argmin())
    )
    error, names = float(np.ptp(y)) / 30, [scale.name for scale in scales]
    sentence = (
        f"{response.name} varies from place to place; it is highest "
        f"({response.value(y.max(), error)}) "
        f"near {high}, and lowest ({response.value(y.min(), error)}) near {low}"
    )
    text = worded(f"Map of {listed(names)}", sentence + range_clause(analysis.model, pair), sure)
    finding = Finding("interaction", names, text, float(np.ptp(y)), sure)
    clause = Clause("varies", f"over the map of {listed(names)}")
    return Statement(finding, clause, part, None, pair, "a map")


def between_groups(response: Response, claim: Claim) -> Statement:
    analysis, sure = response.analysis, response.analysis.confidence(claim)
    split, groups = analysis.split, analysis.dataset.groups
    sd = math.sqrt(split.scale * split.variances[claim.blocks[0]])
    size = float(np.ptp(response.restore(analysis.signal.mean() + np.array([-sd, sd])))) / 2
    group = f"one {groups.name if groups and groups.name else 'group'} to the next"
    clause = Clause("differs", f"by about ±{response.amount(size, size / 10)} from {group}")
    text = worded("Groups", f"beyond what the columns do, {response.name} {clause}", sure)
    finding = Finding("variation", [], text, size, sure)
    return Statement(finding, clause, analysis.part(claim), topic="a spread between groups")


def _trimmed(errors: Floats) -> float:
    return float(np.sort(errors**2)[: math.ceil(_TRIMMED * len(errors))].mean()) + 1e-300


def beyond(response: Response, found: list[Statement]) -> Statement | None:
    """Name columns that the model needs and the split does not, if the model predicts better.

    Left-out rows decide, and each of the model's parameters costs it one unit of log likelihood.
    """
    analysis, influence = response.analysis, response.influence
    assert influence
    named = {j for each in found if each.is_likely for j in each.columns}
    major = [j for j in influence.ranked if influence.shares[j] >= _MAJOR]
    if named.issuperset(major):
        return None
    member, (_, errors, noise) = analysis.member, analysis.left_out_errors
    mean, own = (
        member.left_out[1].mean[analysis.function],
        _trimmed(errors * np.sqrt(np.median(noise) / noise)),
    )
    split = _trimmed(left_out(analysis.split)[0] / np.sqrt(analysis.rows.noise))
    odds = len(mean) / 2 * math.log(split / own) - len(member.theta) - math.log(len(mean))
    if odds < 0:
        return None
    names, sure = [analysis.names[j] for j in major], confidence(odds)
    size = float(np.ptp(response.restore(np.quantile(mean, [0.02, 0.98]))))
    label = f"{'Joint effect' if major[1:] else 'Effect'} of {listed(names)}"
    ways = {analysis.names[j]: _way(response, j, size) for j in major}
    clauses = [
        f"{way} {listed([name for name in names if ways[name] == way])}"
        for way in dict.fromkeys(ways.values())
    ]
    sentence = (
        f"{response.name} {listed(clauses)}, over a range of about "
        f"{response.amount(size, size / 20)}"
    )
    unnamed = [j for j in major if j not in named]
    unclear = [analysis.names[j] for j in unnamed]
    if major[1:]:
        sentence += f"; the data cannot tell what {listed(unclear)} would do alone"
    text = worded(label, sentence, sure)
    finding = Finding("interaction" if major[1:] else "effect", names, text, size, sure)
    variance = float(influence.shares[unnamed].sum() * mean.var())
    way, *others = {ways[name] for name in unclear}
    clause = Clause(way, listed(unclear))
    if others or way == _NO_ONE_WAY:
        clause = Clause("depends", f"on {listed(unclear)}")
    return Statement(
        finding,
        clause,
        columns=tuple(major),
        topic=f"an effect of {listed(unclear)}",
        apart=variance,
    )


def _way(response: Response, j: int, size: float) -> str:
    """Say which way the model's prediction goes with a column, if it clearly goes one way."""
    dataset = response.analysis.dataset
    y = response.average([j], column_grid(dataset, j, _POINTS), _PROBED)
    least = _ONE_WAY * max(float(np.ptp(y)), FOLLOWED * size)
    if dataset.inputs[j].kind == "category" or abs(y[-1] - y[0]) < least:
        return _NO_ONE_WAY
    return "rises with" if y[-1] > y[0] else "falls with"
