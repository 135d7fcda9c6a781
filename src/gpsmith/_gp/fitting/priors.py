"""Weak Gaussian priors and bounds for the hyperparameters theta, on standardised data."""

from math import isfinite, log, sqrt
from typing import NamedTuple

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.likelihoods.protocol import LEAST_NOISE
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import is_flat, terms_of
from gpsmith._kernels.layout import Parameter
from gpsmith._runtime.arrays import Floats

_NOISE = (log(0.05), 3.0, log(LEAST_NOISE), log(10.0))

_MIXING_SPREAD = 0.3


class Prior(NamedTuple):
    centre: Floats
    spread: Floats
    lower: Floats
    upper: Floats

    def penalty(self, theta: Floats) -> float:
        z = (theta - self.centre) / self.spread
        return 0.5 * float(z @ z)

    def penalty_gradient(self, theta: Floats) -> Floats:
        return (theta - self.centre) / self.spread**2

    def clip(self, theta: Floats) -> Floats:
        return np.minimum(np.maximum(theta, self.lower), self.upper)


def make_prior(cov: Covariance, geometry: Geometry) -> Prior:
    rows = [_hyperprior(cov, parameter, geometry) for parameter in cov.parameters]
    for i, limits in cov.limits.items():
        rows[i] = _within(rows[i], *limits)
    noise = _NOISE
    if geometry.fixed_noise is not None:
        fixed = log(geometry.fixed_noise)
        noise = (fixed, 1.0, fixed, fixed)
    return Prior(*np.array([*rows, noise]).T)


def _within(
    usual: tuple[float, float, float, float], low: float, high: float
) -> tuple[float, float, float, float]:
    """Put the user's limits in place of the usual ones. An open end keeps a spread of room."""
    centre, spread, lower, upper = usual
    if low == high:
        return low, 1.0, low, low
    if isfinite(high - low):
        return (low + high) / 2, (high - low) / 2, low, high
    lower = low if isfinite(low) else min(lower, high - spread)
    upper = high if isfinite(high) else max(upper, low + spread)
    return min(max(centre, lower), upper), spread, lower, upper


def _hyperprior(
    cov: Covariance, p: Parameter, geometry: Geometry
) -> tuple[float, float, float, float]:
    """Return the centre, spread and bounds of one hyperparameter."""
    if p.role == "variance" and is_flat(cov.kernel):  # centred data has nothing to say about it
        return log(0.01), 1.0, log(0.01), log(0.01)
    if p.role == "variance":
        return log(0.2), 3.0, log(1e-10), log(1e4)
    if p.role == "alpha":
        return 0.0, 1.5, log(0.02), log(1e3)
    if p.role == "offset":
        # With more columns than rows and no offset, a plane would learn that centred targets sum to
        # 0, and seem to predict each from the others without error.
        return 0.0, 1.0, log(0.3), log(100.0)
    if p.role == "mixing":  # at ±1, two columns count only through their sum or difference
        return 0.0, _MIXING_SPREAD, -3.0, 3.0
    # ARD scales grow as √d, so that a factor on d columns varies as much as a factor on one.
    d = len(cov.slots[p.term][p.factor][p.role])
    wide, span, gap = log(sqrt(d)), geometry.span[p.column], geometry.resolution[p.column]
    if p.column < 0:  # tied
        gap = geometry.resolution.min()
    match p.role:
        case "lengthscale" if terms_of(cov.kernel)[p.term][p.factor].name == "LAP":
            # Its distances add up. With a spread of 1.5, classes had up to 10% more error.
            return 2 * wide + 1, 1.0, log(min(gap / 2, 0.1)), log(1e4)
        case "lengthscale":
            return wide, 2.0, log(min(gap / 2, 0.1)), log(1e3)
        case "roughness":
            return wide, 1.0 if d == 1 else 1.5, log(0.05), log(1e3)
        case "period":  # under two samples is an alias, and over the span is no cycle
            shortest = log(2 * gap)
            longest = max(log(span if d == 1 else 4 * span), shortest + 1)
            return (shortest + longest) / 2, (longest - shortest) / 2, shortest, longest
        case "scale" if d == 1 or p.column < 0:  # it only repeats the variance, so it is pinned
            return wide, 1.0, wide, wide
        case "scale":
            return wide, 1.5, log(1e-2), log(1e3)
        case "origin":
            return (0.0, 1.0, 0.0, 0.0) if p.column < 0 else (0.0, 2.0, -50.0, 50.0)
        case "closeness":
            return wide, 1.5, log(0.1), log(1e3)
        case "place":
            first, last = geometry.quantiles(p.column, np.array([0.03, 0.97]))
            return (first + last) / 2, span / 2, first, last
        case _:  # the width of a step
            return log(gap), 2.0, log(gap / 20), log(max(span / 10, gap))


def natural_steps(cov: Covariance, geometry: Geometry, theta: Floats) -> Floats:
    """Return how far each entry of theta can move before the covariance is unlike itself."""
    steps = np.ones(len(theta))
    for i, p in enumerate(cov.parameters):
        if p.role == "period":  # a quarter of a cycle's drift over the span
            steps[i] = 0.25 * np.exp(theta[i]) / geometry.span[p.column]
        elif p.role == "mixing":
            steps[i] = _MIXING_SPREAD
        elif p.role == "place":
            steps[i] = min(4 * np.exp(theta[i + 1]) + geometry.resolution[p.column], 1.0)
    return steps


def count_parameters(cov: Covariance) -> int:
    """Count the free parameters: the noise, but not the scale that a LIN shares with its term."""
    n_fixed = sum(low == high for low, high in cov.limits.values())
    return cov.size + 1 - n_fixed - sum("scale" in slots for term in cov.slots for slots in term)
