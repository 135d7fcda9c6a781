"""Fit an exact GP by Newton steps on the average information, within a trust region.

Periods are thousands of times sharper than variances, and lengthscales trade off against them
along ridges. With the curvature at hand neither matters, and a fit takes about a dozen steps.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.priors import Prior, natural_steps
from gpsmith._gp.inference.protocol import Effort, Inference
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats

_LARGEST_RADIUS = 2.0  # in natural steps
_LAST_STEP = 4.0  # tolerances. A step's gain is mostly over four times the next one's


class Fit(NamedTuple):
    theta: Floats
    log_likelihood: float  # the bound, when sparse
    log_evidence: float  # with theta integrated out, approximately
    n_steps: int
    finished: bool = True  # False if it was given up as hopeless, or ran out of time

    def shifted(self, gain: float) -> "Fit":
        return self._replace(
            log_likelihood=self.log_likelihood + gain, log_evidence=self.log_evidence + gain
        )


class Objective(NamedTuple):
    """The log posterior of theta, which a fit climbs."""

    engine: Inference
    cov: Covariance
    geometry: Geometry
    prior: Prior


def newton_fit(objective: Objective, start: Floats, effort: Effort) -> Fit:
    engine, cov, geometry, prior = objective
    point, radius, gain, n_steps = engine.at(cov, start), _LARGEST_RADIUS, math.inf, 0
    if not math.isfinite(point.value):
        raise FitError("The likelihood is not finite. Try a simpler kernel.")
    n_mixing = sum(parameter.role == "mixing" for parameter in cov.parameters)
    effort = effort._replace(tolerance=effort.tolerance * (1 + n_mixing))  # they creep along ridges
    while True:
        theta, n_steps = point.theta, n_steps + 1
        posterior = point.value - prior.penalty(theta)
        gradient, information = point.gradient_and_information()
        if not np.isfinite(information.sum() + gradient.sum()):
            raise FitError("The likelihood's gradient is not finite. Try a simpler kernel.")
        gradient -= prior.penalty_gradient(theta)
        H = information + np.diag(prior.spread**-2.0)
        fit = Fit(theta, point.value, posterior - _occam(information, prior), n_steps)
        steps = natural_steps(cov, geometry, theta)
        step = _step(gradient, H, theta, prior, steps * _LARGEST_RADIUS)
        expected = float(gradient @ step - 0.5 * step @ H @ step)
        if max(expected, gain / 4) < effort.tolerance or n_steps > effort.max_iter:
            return fit
        if n_steps > 2 and fit.log_evidence + 3 * (expected + gain) < effort.bar:
            return fit._replace(finished=False)
        while True:
            if time.time() > effort.deadline:
                return fit._replace(finished=False)
            if radius < _LARGEST_RADIUS:
                step = _step(gradient, H, theta, prior, steps * radius)
            predicted = gradient @ step - 0.5 * step @ H @ step
            if predicted < effort.tolerance / 10:
                return fit
            try:
                trial = engine.at(cov, theta + step)
                gain = trial.value - prior.penalty(trial.theta) - posterior
            except FitError:
                gain = -math.inf
            if not gain > 0.25 * predicted:
                radius = 0.4 * min(radius, np.abs(step / steps).max())
            elif gain > 0.6 * predicted:
                radius = min(2 * radius, _LARGEST_RADIUS)
            if gain > 0:
                point = trial
                break
        if max(expected, gain) < _LAST_STEP * effort.tolerance:
            # So short a step hardly changes the curvature, which costs thrice the value to find.
            return Fit(point.theta, point.value, fit.log_evidence + gain, n_steps)


def _step(gradient: Floats, H: Floats, theta: Floats, prior: Prior, limits: Floats) -> Floats:
    """Return a Newton step within the bounds, damped until no entry passes its limit."""
    room_below, room_above = prior.lower - theta, prior.upper - theta
    free = np.where(gradient > 0, room_above, -room_below) > 1e-9
    step = np.zeros(len(theta))
    while free.any():
        scale = limits[free]
        curvatures, axes = np.linalg.eigh(H[free][:, free] * np.outer(scale, scale))
        pull = axes.T @ ((gradient - H @ np.where(free, 0.0, step))[free] * scale)
        dampings = np.append(0.0, np.linalg.norm(pull) * 2.0 ** np.arange(-20, 1))
        trials = (pull / (np.maximum(curvatures, 1e-12) + dampings[:, None])) @ axes.T
        step[free] = scale * trials[np.argmax(np.abs(trials).max(axis=1) <= 1 + 1e-9)]
        clipped = np.minimum(np.maximum(step, room_below), room_above)
        if (clipped == step).all():
            break
        free &= clipped == step
        step = clipped
    return step


def _occam(information: Floats, prior: Prior) -> float:
    """Return Laplace's penalty: the log of the prior's volume over the posterior's."""
    spread = np.where(prior.upper > prior.lower, prior.spread, 0.0)
    return 0.5 * np.linalg.slogdet(np.eye(len(spread)) + information * np.outer(spread, spread))[1]
