"""A covariate that goes on acting for some steps, as one finding."""

import numpy as np

from gpsmith._explain.evidence.claims import Claim
from gpsmith._explain.findings import LIKELY, Clause, Finding, Statement, worded
from gpsmith._explain.influence import column_grid
from gpsmith._explain.narration.columns import own_curve
from gpsmith._explain.narration.responses import Response
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import counted, listed

_POINTS = 8


def delayed(response: Response, name: str, claims: dict[int, Claim]) -> Statement:
    """`claims` are by their delay. The change is between the values that differ most in all."""
    analysis = response.analysis
    sure = max(map(analysis.confidence, claims.values()))
    claims = {
        k: c for k, c in sorted(claims.items()) if analysis.confidence(c) >= min(sure, LIKELY)
    }
    columns = tuple(claim.columns[0] for claim in claims.values())
    scale, grid = (
        Scale(analysis.dataset, columns[0]),
        column_grid(analysis.dataset, columns[0], _POINTS),
    )
    curves = []
    for claim in claims.values():
        column = analysis.dataset.inputs[claim.columns[0]]
        own = (column.warp(scale.column.restore(grid)) - column.centre) / column.scale
        curves.append(own_curve(response, claim, own)[1])
    total = np.sum(curves, axis=0)
    start, end = int(total.argmin()), int(total.argmax())
    if not scale.is_category:
        start, end = sorted((start, end))
    size = float(total[end] - total[start])
    error = min(map(analysis.doubt, claims.values())) * abs(size) / 2
    changes = [
        f"{response.change(y[end] - y[start], error)} "
        + (f"after {counted(delay, 'step')}" if delay else "at once")
        for delay, y in zip(claims, curves, strict=True)
    ]
    sentence = (
        f"going from {scale.point(grid[start])} to {scale.point(grid[end])} in {name} changes "
        f"{response.name} by about {listed(changes)}"
    )
    if changes[1:]:
        sentence += f", or by {response.change(size, error)} in all"
    way = f"{'rises' if size > 0 else 'falls'} with" if not scale.is_category else "depends on"
    clause = Clause(f"{way} {name}", f"for up to {counted(max(claims), 'step')} afterwards")
    finding = Finding(
        "effect", [name], worded(f"Delayed effect of {name}", sentence, sure), size, sure
    )
    part = np.sum([analysis.part(claim) for claim in claims.values()], axis=0)
    return Statement(finding, clause, part, None, columns, f"an effect of {name}")
