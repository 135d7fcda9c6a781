"""What nothing predicts, as the errors of left-out rows show it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.jumps import FAR, left_out
from gpsmith._explain.findings import Clause, Finding, Statement, confidence
from gpsmith._explain.held_out import Check
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import deviation, is_relative, number, percent, plus_minus, position
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._model.noise import Noise
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._stats.robust import robust_std

_CHANGE = 1.5  # the ratio of standard deviations that counts as a change
_GROUPS, _GROUP_ROWS = 5, 15  # at most, along a column; and at least, in each
_ONE_SIDED = 4  # times as many far rows on one side as on the other
_PENALTY = 3.0  # in log likelihood, of a scatter that varies; each group costs one more


class _Errors(NamedTuple):
    """Of left-out rows, on the analysis's scale."""

    X: Floats
    predicted: Floats
    errors: Floats


def noise(analysis: ModelAnalysis, check: Check | None) -> Statement:
    """Describe the noise. A table's `check` is the model's, which may hold more than the findings.

    A fitted variance would not do: it cannot be told from variation that is quick or rough.
    """
    member, warping, held = analysis.member, analysis.warping, _errors(analysis, check)
    sd, level = math.sqrt(np.mean(held.errors**2)), float(np.median(held.predicted))
    if member.likelihood.name == "student":
        sd = robust_std(held.errors, 0.5)
    if analysis.dataset.noise is not None and check:
        sd = math.sqrt(np.mean(member.noise(held.X)))
    size, spread = plus_minus(warping, sd, level), deviation(warping, sd, level)
    if not member.likelihood.fits_noise:  # a count's scatter follows from its mean
        known = Latent(np.array([[level]]), np.zeros((1, 1)), np.zeros(1))
        spread = math.sqrt(member.likelihood.predictive(known).variance()[0])
        sd = math.sqrt(analysis.noise_variance)
    elif check is None and analysis.split.background.logs is not None:
        size += " from what their neighbours suggest"
    elif warping.transform and not is_relative(warping, sd):
        size += " at the usual level"
    text = f"Noise: {member.likelihood.scatter(size)}"
    if analysis.dataset.noise is not None:
        text += f", {'on top of' if check else 'with'} the noise that was given"
    change = _change(analysis, held, sd) if member.likelihood.fits_noise else ""
    finding = Finding(
        "noise", [], f"{text}.{change}{_far_rows(analysis)}", spread, confidence(np.inf)
    )
    return Statement(finding, Clause(""), apart=sd**2)


def _errors(analysis: ModelAnalysis, check: Check | None) -> _Errors:
    if check is None:
        rows, errors = analysis.rows, left_out(analysis.split)[0]
        kept = (rows.extra == 0) | (analysis.member.likelihood.name == "student")
        return _Errors(rows.X[kept], (rows.y - errors)[kept], errors[kept])
    data = analysis.member.likelihood.first_sites(analysis.member.problem.observed)[0]
    return _Errors(data.X[check.rows], check.mean, data.y[check.rows] - check.mean)


def _far_rows(analysis: ModelAnalysis) -> str:
    """Tell of the model's rare components that lie to one side, as far as the rows show them."""
    errors, told = left_out(analysis.split)[0], ""
    errors = errors - np.median(errors)
    for side in sorted({int(np.sign(hump.shift)) for hump in analysis.far_humps}):
        far, opposite = (s * errors > FAR * robust_std(errors, 0.5) for s in (side, -side))
        if far.sum() >= max(_ONE_SIDED * opposite.sum(), _ONE_SIDED):
            where = "above" if side > 0 else "below"
            told += (
                f" About {percent(far.mean())} of values lie far {where} the rest. "
                "Means and totals include them at that rate, and the median does not."
            )
    return told


def _suspects(analysis: ModelAnalysis, sd: float) -> Iterator[int | None]:
    """Yield the columns along which the model's noise varies, and None for the level."""
    terms, warping = analysis.terms, analysis.warping
    effects = (analysis.model.lead_member.noise or Noise()).effects
    if not is_relative(warping, sd) and (warping.transform or "mean" in [e.kind for e in effects]):
        yield None
    yield from (each.column for each in effects if each.kind in ("curve", "levels"))
    for t in np.flatnonzero(terms.cov.is_white).tolist():
        yield from terms.columns(t)


def _groups(x: Floats, is_category: bool) -> list[Ints]:
    count = min(_GROUPS, len(x) // _GROUP_ROWS)
    codes = x if is_category else np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    groups = (np.flatnonzero(codes == code) for code in np.unique(codes))
    return [rows for rows in groups if len(rows) >= _GROUP_ROWS]


def _change(analysis: ModelAnalysis, held: _Errors, sd: float) -> str:
    """Say along which of the model's suspects the errors differ most, if they clearly do."""
    errors = analysis.restore(held.predicted + held.errors) - analysis.restore(held.predicted)
    is_heavy, best, words = analysis.member.likelihood.name == "student", _PENALTY, ""
    for j in _suspects(analysis, sd) if len(errors) >= 2 * _GROUP_ROWS else ():
        x = held.predicted if j is None else held.X[:, j]
        groups = _groups(x, j is not None and analysis.dataset.inputs[j].kind == "category")
        if len(groups) < 2:
            continue
        counts = np.array([len(rows) for rows in groups])
        sizes = 1e-150 + np.array(
            [
                robust_std(errors[rows], 0.5) if is_heavy else np.sqrt(np.mean(errors[rows] ** 2))
                for rows in groups
            ]
        )
        pooled = np.sqrt(np.average(sizes**2, weights=counts))
        gain = counts @ np.log(pooled / sizes) - len(groups)
        if gain > best and sizes.max() > _CHANGE * sizes.min():
            middles = [float(np.sort(x[rows])[len(rows) // 2]) for rows in groups]
            best, words = gain, _between(analysis, j, middles, sizes)
    return words


def _between(analysis: ModelAnalysis, j: int | None, middles: list[float], sizes: Floats) -> str:
    ends = int(sizes.argmin()), int(sizes.argmax())
    if j is not None and j == analysis.rows.time and {*ends} == {0, len(sizes) - 1}:
        first, last = (number(size, 2) for size in sizes[[0, -1]])
        verb = "grows" if sizes[-1] > sizes[0] else "shrinks"
        return f" The scatter {verb} from ±{first} early on to ±{last} of late."
    if j is None:
        reach = 10 * float(np.ptp(analysis.restore(np.array(middles))))
        places = [
            f"{analysis.name} is near {position(y, min(reach, abs(y)))}"
            for y in analysis.restore(np.array(middles)).tolist()
        ]
    else:
        scale = Scale(analysis.dataset, j)
        near = "" if scale.is_category else "near "
        places = [f"{scale.name} is {near}{scale.point(x)}" for x in middles]
    low, high = (f"±{number(sizes[i], 2)} where {places[i]}" for i in ends)
    return f" The scatter varies, from {low} to {high}."
