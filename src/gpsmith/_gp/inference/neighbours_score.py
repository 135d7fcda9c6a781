"""Score parameters by how well some rows are predicted, each from a set of others."""

import math

import numpy as np

from gpsmith._gp.data import Data, fitted_noise
from gpsmith._gp.inference.neighbours_algebra import Conditionals, condition_sets, in_chunks, slopes
from gpsmith._kernels.covariance import Covariance
from gpsmith._runtime.arrays import Floats, Ints

_LEAST_ERROR = 1e-12  # a mean square


class SetScore:
    """A `share` of the rows' log density, and the rest of it as if they all had one variance.

    The rest is −(n/2) ln(mean squared error), but for a constant.
    """

    def __init__(
        self, data: Data, cov: Covariance, theta: Floats, rows: Ints, sets: Ints, share: float
    ):
        self.data, self.cov, self.theta = data, cov, theta
        self._rows, self._sets, self._share = rows, sets, share
        errors, variances = np.hstack(list(in_chunks(lambda p: self._errors(p)[2:], *sets.shape)))
        self._pooled = max(float(np.mean(errors**2)), _LEAST_ERROR)
        density = -0.5 * (errors**2 / variances + np.log(2 * math.pi * variances)).sum()
        pooled_density = -0.5 * len(rows) * math.log(2 * math.pi * math.e * self._pooled)
        self.value = float(share * density + (1 - share) * pooled_density)

    def _errors(self, part: slice) -> tuple[Conditionals, Data, Floats, Floats]:
        own = self.data.take(self._rows[part])
        found = condition_sets(self.cov, self.theta, self.data, self._sets[part], own.X)
        variance = found.variance + own.noise(fitted_noise(self.cov, self.theta, own.X))
        return found, own, own.y - found.mean, variance

    def gradient(self) -> Floats:
        return self.gradient_and_information()[0]

    def gradient_and_information(self) -> tuple[Floats, Floats]:
        """The information is Fisher's, of each row's mean and variance."""

        def work(part: slice) -> Floats:
            found, own, error, variance = self._errors(part)
            of_mean, of_variance = slopes(self.cov, self.theta, found, own)
            by_mean = np.sqrt(self._share / variance + (1 - self._share) / self._pooled)
            by_variance = math.sqrt(self._share / 2)
            J = np.hstack([of_mean * by_mean, of_variance * (by_variance / variance)])
            residuals = np.append(error * by_mean, by_variance * (error**2 / variance - 1))
            return J @ np.vstack([residuals, J]).T

        total = np.sum(list(in_chunks(work, *self._sets.shape)), axis=0)
        return total[:, 0], total[:, 1:]
