"""Classes, by least squares on their indicators, so that all of them share one factorisation.

Each class has a function, and two classes need only the second's. A multinomial logistic
regression on left-out predictions turns the functions into probabilities.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from gpsmith._gp.data import Data
from gpsmith._gp.likelihoods.classes import Chances
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood, Observed, Sites, Tilt
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

# The prior of the logits' slope on their own function is centred on that of an even two-class
# problem, where a change of the function is then the change of the probability.
_SLOPE = 2.0
_SPREAD, _OFFSET_SPREAD = 0.3, 2.0  # of the slopes as shares of the common one, and of the offsets
# Near 0 a fitted indicator is a small probability, whose logit is its logarithm. That bend, and
# less trust in doubtful functions, took 5% to 10% off the log loss of tables with rare classes.
_KNEE, _BEND = 0.05, 0.1


@dataclass(frozen=True)
class Indicators(Likelihood):
    name = "indicators"
    fits_noise = is_symmetric = False

    shares: tuple[float, ...] = (0.5, 0.5)  # of the classes, around which the functions vary
    offsets: tuple[float, ...] = (0.0, 0.0)  # of the logits
    slopes: tuple[float, ...] = (_SLOPE, 0.0, 0.0, _SLOPE)  # of each logit, on each function
    bend: float = 0.0  # the weight of asinh(indicator / knee) in its own logit
    doubt: float = 0.0  # the logits are divided by √(1 + doubt × the functions' variance)

    @property
    def n_classes(self) -> int:
        return len(self.shares)

    def _changes(self, latent: Latent) -> Floats:
        """Return each class's fitted indicator less its share, as (rows, classes)."""
        mean = self.warping.scale * latent.mean.T
        return mean * [-1, 1] if self.n_classes == 2 else mean

    def predictive(self, latent: Latent) -> Chances:
        f, slopes = self._changes(latent), np.reshape(self.slopes, (self.n_classes, -1))
        trust = (1 + self.doubt * latent.variance[0][:, None]) ** -0.5
        logits = self.offsets + trust * (f @ slopes.T + self.bend * self._bent(f))
        return Chances(softmax(logits, axis=1))

    def _bent(self, f: Floats) -> Floats:
        return np.arcsinh((f + self.shares) / _KNEE) - np.arcsinh(np.divide(self.shares, _KNEE))

    def chance(self, function: int, z: Floats) -> Floats:
        """Return the chance of one function's class, if that is z and the rest share its loss."""
        others = np.where(np.arange(self.n_classes) == function, 0.0, self.shares)
        moves = np.where(others > 0, -others / others.sum(), 1.0) if self.n_classes > 2 else [1.0]
        mean = np.outer(moves, z)
        chances = self.predictive(Latent(mean, 0 * mean, 0 * mean[0])).probabilities
        return chances[:, function if self.n_classes > 2 else 1].reshape(np.shape(z))

    def describe(self) -> str:
        return "classes (least squares, calibrated on left-out rows)"

    def scaled_to(self, y: Floats) -> Self:
        shares = np.bincount(y.astype(int)) / len(y)
        scale = float(np.sqrt(np.mean(shares * (1 - shares))))
        return type(self)(
            Warping(scale=scale),
            shares=tuple(shares.tolist()),
            offsets=tuple(np.log(shares).tolist()),
            slopes=tuple((_SLOPE * np.eye(len(shares))).ravel().tolist()),
        )

    def needs_refining(self, y: Floats) -> bool:
        return False

    def first_sites(self, observed: Observed) -> Sites:
        if not np.isin(observed.y, range(self.n_classes)).all():
            raise ValueError("The target holds a class that the model lacks.")
        targets = (np.eye(self.n_classes)[observed.y.astype(int)] - self.shares).T
        targets = np.ascontiguousarray(targets[self.n_classes == 2 :]) / self.warping.scale
        return tuple(Data(observed.X, y, None, observed.noise_factor) for y in targets)

    def tilt(self, observed: Observed, cavity: Latent) -> Tilt:
        targets = np.array([data.y for data in self.first_sites(observed)])
        logs = self.predictive(cavity).log_density(observed.y)
        return Tilt(logs, targets, np.broadcast_to(cavity.noise, targets.shape))

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        """Maximise the posterior of the logits' parameters. z holds them in standard deviations.

        The slopes are a (I + S). As a stays positive, they cannot learn that a left-out row pulls
        the mean away from itself.
        """
        f, count, variance = self._changes(cavity), self.n_classes, cavity.variance[0][:, None]
        labels, bent = np.eye(count)[observed.y.astype(int)], self._bent(f)
        weights = observed.weights[:, None]
        units = np.array([_SLOPE, _BEND, 0.3 / (variance.mean() + 1e-12)])

        def unpack(z: Floats) -> tuple[float, Floats, Floats, float, float]:
            a, bend, doubt = (units * np.exp(z[:3])).tolist()
            shape = np.eye(count) + _SPREAD * z[3 + count :].reshape(count, count)
            offsets = np.log(self.shares) + _OFFSET_SPREAD * z[3 : 3 + count]
            return a, offsets, a * shape, bend, doubt

        def loss(z: Floats) -> tuple[float, Floats]:
            a, offsets, slopes, bend, doubt = unpack(z)
            trust, raw = (1 + doubt * variance) ** -0.5, f @ slopes.T + bend * bent
            logs = log_softmax(offsets + trust * raw, axis=1)
            errors = weights * (np.exp(logs) - labels)
            by_slopes = (trust * errors).T @ f
            gradient = (
                [np.vdot(by_slopes, slopes), bend * np.vdot(trust * errors, bent)],
                [-0.5 * doubt * np.vdot(errors * variance * trust**3, raw)],
                _OFFSET_SPREAD * errors.sum(axis=0),
                _SPREAD * a * by_slopes.ravel(),
            )
            return z @ z / 2 - np.vdot(weights * labels, logs), z + np.concatenate(gradient)

        size = 3 + count + count**2
        options = {"bounds": [(-6, 6)] * size, "tol": 1e-5}
        best = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", **options)
        _, offsets, slopes, bend, doubt = unpack(best.x)
        learnt = replace(self, offsets=tuple(offsets.tolist()), bend=bend, doubt=doubt)
        return replace(learnt, slopes=tuple(slopes.ravel().tolist()))

    def check(self) -> None:
        parts = self.shares, self.offsets, self.slopes
        sizes = [len(part) if isinstance(part, tuple) else 0 for part in parts]
        is_whole = sizes[0] > 1 and sizes[1:] == [sizes[0], sizes[0] ** 2]
        is_sound = isinstance(self.bend, float) and isinstance(self.doubt, float)
        if not (is_whole and is_sound and self.doubt >= 0 and min(self.shares) > 0):
            raise ValueError("The calibration of its classes is out of range.")
