"""Student's t on the warped target: Gaussian noise whose variance is drawn anew for each row.

The precision's multiple λ follows Gamma(ν/2, ν/2). Integrals over it take even steps in ln λ.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammainccinv, gammaincinv, gammaln, logsumexp, ndtr, ndtri, stdtrit

from gpsmith._gp.likelihoods.distributions import TAIL, Distribution, Rows
from gpsmith._gp.likelihoods.gaussian import Gaussian, WarpedNormal, log_normal
from gpsmith._gp.likelihoods.protocol import Latent, Observed, Sites, climb
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats
from gpsmith._stats.robust import robust_std

LEAST_DEGREES, MOST_DEGREES = 1.0, 40.0  # from Cauchy's tails to nearly Gaussian ones
_USUAL_DEGREES = 4.0  # the centre of a lognormal prior of spread 1
_HEAVY_DEGREES = 1.5
_STEPS = np.linspace(0, 1, 28)[:, None]  # which give log densities to about 1e-3
_UNSEEN = 1e-6  # the probability of λ beyond either end of them
# One row in 10,000 may be a blunder of any size, so that one typing error among many rows does not
# widen every interval. Its log variance is uniform over 40, of which a residual picks about 3.5.
_BLUNDER_WEIGHT = math.log(3.5 / 40 / 10_000)
_LEAST_BLUNDER, _FARTHEST = 100.0, 1e6  # multiples; past the second, the steps leave a row to it
_USUAL_REACH = 4.0  # spreads of the target; a value further out starts with less weight
_BANDS = np.array([0.1, 0.35, 0.55])  # of λ, for each of which one normal can stand
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_SCORES = np.linspace(1, -1, 25) * ndtri(TAIL)  # normal scores of the noise, out to the cut


def _multiples(degrees: float, squares: Floats) -> tuple[Floats, Floats]:
    half = degrees / 2
    top = math.log(gammainccinv(half, _UNSEEN) / half)
    # A far residual needs a λ of about (ν + 1)/(ν + r²), and its posterior reaches lower still.
    needed = gammaincinv(half + 0.5, 1e-3) / (half + np.minimum(squares, _FARTHEST) / 2)
    bottom = np.log(np.minimum(gammaincinv(half, _UNSEEN) / half, needed))
    logs, step = bottom + (top - bottom) * _STEPS, (top - bottom) / (len(_STEPS) - 1)
    density = half * (math.log(half) + logs - np.exp(logs)) - gammaln(half)
    blunder = np.maximum(squares, _LEAST_BLUNDER)
    weights = np.vstack([density + np.log(step), np.full(len(blunder), _BLUNDER_WEIGHT)])
    return np.vstack([np.exp(-logs), blunder]), weights


def log_student(residual: Floats, variance: Floats, noise: Floats, degrees: float) -> Floats:
    """Return the log density of a normal variable plus Student's t, whose scale is √`noise`."""
    multiples, logs = _multiples(degrees, residual**2 / noise)
    return logsumexp(logs + log_normal(residual, variance + multiples * noise), axis=0)


class WarpedStudent(WarpedNormal):
    """The sum of a normal variable and of Student's noise, which moments cut at TAIL."""

    def __init__(self, warping: Warping, latent: Latent, degrees: float):
        super().__init__(warping, latent.mean[0], latent.variance[0])
        self.noise, self.degrees = latent.noise, degrees

    def bracket(self, p: float) -> tuple[Floats, Floats]:
        """A sum passes a + b only if a part passes its own, so each gets half of the tail."""
        tail, noise_sd = min(p, 1 - p), np.sqrt(self.noise)
        reach = -(ndtri(tail / 2) * self.sd + stdtrit(self.degrees, tail / 2) * noise_sd)
        ends = (0.0, reach) if p > 0.5 else (-reach, 0.0) if p < 0.5 else (0.0, 0.0)
        low, high = (self.warping.restore(self.centre + end, self.centre) for end in ends)
        return low, high

    def components(self) -> list[tuple[float, Distribution]]:
        half = self.degrees / 2
        multiples = half / gammaincinv(half, np.cumsum(_BANDS) - _BANDS / 2)
        variances = (self.sd**2 + multiple * self.noise for multiple in multiples)
        parts = (WarpedNormal(self.warping, self.centre, variance) for variance in variances)
        return list(zip(_BANDS.tolist(), parts, strict=True))

    def _cut_noise(self) -> tuple[Floats, Floats]:
        weights = np.exp(-0.5 * _SCORES**2)
        weights[[0, -1]] /= 2
        weights *= (1 - 2 * TAIL) / weights.sum()
        weights[[0, -1]] += TAIL
        return stdtrit(self.degrees, ndtr(_SCORES)), weights

    def _deviations(self) -> tuple[Floats, Floats]:
        t, weights = self._cut_noise()
        deviations = t[:, None, None] * np.sqrt(self.noise) + _NODES[:, None] * self.sd
        return np.concatenate(deviations), np.outer(weights, _WEIGHTS).ravel()

    def _spread(self) -> Floats:
        t, weights = self._cut_noise()
        return self.sd**2 + self.noise * (weights @ t**2)

    def _log_density(self, residual: Floats) -> Floats:
        return log_student(residual, self.sd**2, self.noise, self.degrees)

    def _cdf(self, residual: Floats, rows: Rows) -> Floats:
        multiples, logs = _multiples(self.degrees, np.zeros(1))
        weights = np.exp(logs[:, 0] - logsumexp(logs))
        return weights @ ndtr(residual / np.sqrt(self.sd[rows] ** 2 + multiples * self.noise[rows]))


@dataclass(frozen=True)
class Student(Gaussian):
    """The noise variance is the square of the t distribution's scale."""

    name = "student"
    weighs_rows = True

    degrees: float = _USUAL_DEGREES

    def predictive(self, latent: Latent) -> Distribution:
        return WarpedStudent(self.warping, latent, self.degrees)

    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        cut = stdtrit(self.degrees, 1 - TAIL)
        t = np.clip(rng.standard_t(self.degrees, f.shape), -cut, cut)
        return self.warping.restore(f + np.sqrt(latent.noise) * t, latent.mean[0])

    def describe(self) -> str:
        return f"heavy-tailed noise (Student's t with {self.degrees:.2g} degrees of freedom)"

    def scatter(self, size: str) -> str:
        return f"most values scatter by about {size} and a few by far more, as {self.describe()}"

    def scaled_to(self, y: Floats) -> Self:
        """Far values have no say in the scale."""
        warped = self.warping.warp(y)
        middle = np.median(warped)
        if reach := _USUAL_REACH * robust_std(warped - middle):
            y = self.warping.curve.inverse(np.clip(warped, middle - reach, middle + reach))
        return super().scaled_to(y)

    def first_sites(self, observed: Observed) -> Sites:
        [data] = super().first_sites(observed)
        far = np.abs(data.y) > _USUAL_REACH
        given = 1.0 if data.noise_factor is None else data.noise_factor
        return (data._replace(noise_factor=given * np.where(far, 1 + data.y**2, 1.0)),)

    def outline(self, target: Floats) -> Floats:
        return np.clip(target, -_USUAL_REACH, _USUAL_REACH)

    def needs_refining(self, y: Floats) -> bool:
        return True

    def multiples(self, squares: Floats) -> tuple[Floats, Floats]:
        return _multiples(self.degrees, squares)

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        def objective(log_degrees: float) -> float:
            other = replace(self, degrees=math.exp(log_degrees))
            return other.tilt(observed, cavity).log_probability.sum() + other.log_prior()

        # A far row is either a blunder or a sign of very heavy tails, so there may be two peaks.
        start = max(np.log([self.degrees, _HEAVY_DEGREES]), key=objective)
        best = climb(objective, start, math.log(LEAST_DEGREES), math.log(MOST_DEGREES))
        return replace(self, degrees=math.exp(best))

    def log_prior(self) -> float:
        return -0.5 * math.log(self.degrees / _USUAL_DEGREES) ** 2

    def check(self) -> None:
        if not (isinstance(self.degrees, float) and 0.5 <= self.degrees <= 100):
            raise ValueError("Its degrees of freedom are out of range.")
