"""Describe what no component predicts."""

import math

import numpy as np

from gpsmith._explain.findings import Finding, TermReading
from gpsmith._explain.series import SeriesParts
from gpsmith._explain.terms import Terms
from gpsmith._explain.words import deviation, number, plus_minus
from gpsmith._runtime.arrays import Floats

_CHANGE = 1.5  # the ratio of standard deviations that counts as a change


def read_noise(series: SeriesParts, reading: TermReading) -> None:
    """Add a finding if the size of a series' noise changes, in the target's own units."""
    reading.noise_terms = series.noise_terms
    if not series.noise_terms or np.sqrt(series.noise.max() / series.noise.min()) < _CHANGE:
        return
    levels, X = series.slow.sum(axis=0), series.x[:, None]
    sizes = np.array(
        [
            deviation(series.warping, *pair)
            for pair in zip(np.sqrt(series.noise), levels, strict=True)
        ]
    )
    if sizes.max() < _CHANGE * sizes.min():
        return
    owner = max(series.noise_terms, key=lambda t: np.ptp(series.terms.own_variance(t, X)))
    near = 0.05 * np.ptp(sizes)
    (first, low), (last, high) = sorted(
        (_stretch(series, np.abs(sizes - size) <= near, sizes, size), size)
        for size in (sizes.min(), sizes.max())
    )
    verb = "grows" if high > low else "shrinks"
    if np.abs(np.diff(sizes)).sum() > 1.3 * np.ptp(sizes):  # it turns on the way
        verb = "varies,"
    text = (
        f"Changing noise: the scatter {verb} from ±{number(low, 2)} {first[1]} to "
        f"±{number(high, 2)} {last[1]}."
    )
    reading.findings.append(Finding("changing noise", owner, text))


def _stretch(
    series: SeriesParts, near: np.ndarray, sizes: Floats, size: float
) -> tuple[float, str]:
    """Return when the noise has a given size, as a time to sort by and as words."""
    x, row = series.x, int(np.argmin(np.abs(sizes - size)))
    far = np.flatnonzero(~near)
    start, end = far[far < row].max(initial=-1) + 1, far[far > row].min(initial=len(x)) - 1
    if x[end] - x[start] > 0.15 * series.scale.span:
        return x[row], series.when(x[start], x[end]).strip()
    return x[row], f"near {series.scale.place(x[row])}"


def noise_sentence(terms: Terms, noise_terms: list[int]) -> str:
    training = terms.member.training
    X, target = training.data.X[terms.rows], training.warping
    variance = terms.member.likelihood.noise_variance + sum(
        terms.own_variance(t, X).mean() for t in noise_terms
    )
    likelihood, name = terms.member.likelihood, training.target_name
    text = f"Noise: {likelihood.scatter(plus_minus(target, math.sqrt(variance)))}"
    if likelihood.fits_noise and target.transform in ("log", "power") and "%" not in text:
        text += f", and more where {name} is high"
    if training.noise is not None:
        text += ", on top of the noise that was given"
    return f"{text}."
