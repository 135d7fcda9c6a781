"""What nothing predicts."""

import math
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as changed
from scipy.special import ndtr

from gpsmith._explain.analysis import ModelAnalysis
from gpsmith._explain.evidence.jumps import left_out
from gpsmith._explain.findings import Clause, Finding, Statement, confidence
from gpsmith._explain.scales import Scale
from gpsmith._explain.words import deviation, is_relative, listed, number, percent, plus_minus
from gpsmith._gp.data import sample_rows
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._model.model import Model
from gpsmith._model.noise import Noise

_CHANGE = 1.5  # the ratio of standard deviations that counts as a change
_ROWS = 500
_PENALTY = 4.0  # of a changing noise, whose two or three parameters were fitted to these rows


def noise(analysis: ModelAnalysis, has_structure: bool) -> Statement:
    """Describe the noise. A table's is the model's own, which may hold more than the findings."""
    member, warping, name = analysis.member, analysis.warping, analysis.name
    variance, level = analysis.noise_variance, float(np.median(analysis.signal))
    if analysis.rows.time is None and has_structure:
        variance = float(np.mean(member.noise(analysis.rows.X)))
    size = plus_minus(warping, math.sqrt(variance), level)
    spread = deviation(warping, math.sqrt(variance), level)
    if not member.likelihood.fits_noise:  # a count's scatter follows from its mean
        known = Latent(np.array([[level]]), np.zeros((1, 1)), np.zeros(1))
        spread = math.sqrt(member.likelihood.predictive(known).variance()[0])
        size = f"±{number(spread, 2)}"
    text = f"Noise: {member.likelihood.scatter(size)}"
    grows = warping.transform in ("log", "sqrt") and not is_relative(warping, math.sqrt(variance))
    if member.likelihood.fits_noise and grows:
        text += f", and more where {name} is high"
    if analysis.dataset.noise is not None:
        how = "on top of" if analysis.rows.time is None else "with"
        text += f", {how} the noise that was given"
    remarks = (_effects(analysis) or _change(analysis)) + _far_rows(analysis)
    finding = Finding("noise", [], f"{text}.{remarks}", spread, confidence(np.inf))
    values = "Most values" if member.likelihood.name == "student" else "Single values"
    clause = f"{values} scatter by about {size} around that."
    if has_structure and not member.likelihood.fits_noise:
        clause = f"Single counts scatter by about {size} at the usual level, and more above it."
    return Statement(finding, Clause(clause), math.sqrt(variance) * np.array([-1.0, 1.0]))


def _effects(analysis: ModelAnalysis) -> str:
    """Say along which inputs the fitted variance varies, and where it is least and greatest."""
    member, dataset = analysis.model.lead_member, analysis.dataset
    effects = [each for each in (member.noise or Noise()).effects if each.kind != "blank"]
    if not effects:
        return ""
    X = dataset.observed.X[sample_rows(len(dataset.rows), _ROWS)]
    band = Model.of(replace(member, noise=changed(member.noise or Noise(), humps=()))).quantiles(
        X, [ndtr(-1), ndtr(1)]
    )
    sizes, first = np.diff(band)[:, 0] / 2, effects[0]
    if first.kind == "mean":
        x, ends = band.mean(axis=1), [f"{analysis.name} is {w}" for w in ("low", "high")]
        places = [x <= np.quantile(x, 0.2), x >= np.quantile(x, 0.8)]
    else:
        scale, gaps = Scale(dataset, first.column), np.abs(X[:, [first.column]] - first.knots)
        knots = [int(np.argmin(first.values)), int(np.argmax(first.values))]
        near = "" if scale.is_category else "near "
        ends = [f"{scale.name} is {near}{scale.point(first.knots[k])}" for k in knots]
        places = [gaps[:, k] == gaps[:, k].min() for k in knots]
    low, high = (float(np.median(sizes[rows])) for rows in places)
    if max(low, high) < _CHANGE * min(low, high):
        return ""
    return (
        f" The scatter varies, from ±{number(low, 2)} where {ends[0]} to ±{number(high, 2)} where "
        f"{ends[1]}."
    )


def _far_rows(analysis: ModelAnalysis) -> str:
    """Tell of a rare component that lies apart from the bulk, to one side."""
    return "".join(
        f" About {percent(hump.share)} of values lie far {'above' if hump.shift > 0 else 'below'} "
        "the rest. Means and totals include them at that rate, and the median does not."
        for hump in analysis.far_humps
    )


def _change(analysis: ModelAnalysis) -> str:
    """Say how the model's noise changes in the target's own units, if the rows bear that out."""
    terms, rows, member = analysis.terms, analysis.rows, analysis.member
    white = np.flatnonzero(terms.cov.is_white).tolist()
    columns = sorted({j for t in white for j in terms.columns(t)})
    if not columns or not member.likelihood.fits_noise:
        return ""
    errors, variances = left_out(analysis.split)
    squares = np.minimum(errors**2, 9 * variances)
    gain = (
        len(rows) * np.log(squares.mean() / np.mean(squares / variances)) - np.log(variances).sum()
    )
    sd, level = np.sqrt(analysis.split.scale * rows.noise), analysis.level
    sizes = (analysis.restore(level + sd) - analysis.restore(level - sd)) / 2
    low, high = np.quantile(sizes, [0.02, 0.98])
    if gain / 2 < _PENALTY or high < _CHANGE * low:
        return ""
    if columns == [rows.time] and abs(np.corrcoef(rows.t, sizes)[0, 1]) > 0.8:
        first, last = (number(float(size), 2) for size in sizes[[0, -1]])
        verb = "grows" if sizes[-1] > sizes[0] else "shrinks"
        return f" The scatter {verb} from ±{first} at the start to ±{last} at the end."
    names = listed([analysis.names[j] for j in columns])
    return f" The scatter varies with {names}, from ±{number(low, 2)} to ±{number(high, 2)}."
