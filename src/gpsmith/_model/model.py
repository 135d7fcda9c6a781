"""A weighted average of GPs on the same rows, which predicts in the user's units."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gpsmith._data.columns import encode_frame
from gpsmith._gp.fitting.fit import Engine
from gpsmith._gp.inference.posterior import Posterior
from gpsmith._gp.inference.windowed import LocalPosterior
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._model.engines import Inference, make_engine
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats


@dataclass(frozen=True)
class Member:
    """One GP. Its posterior is computed when first needed."""

    training: Training = field(repr=False)
    kernel: Kernel
    theta: Floats
    inference: Inference = "exact"  # or "windowed", or the inducing rows of training.data
    weight: float = 1.0

    @cached_property
    def cov(self) -> Covariance:
        return self.training.bind(self.kernel)

    def engine(self) -> Engine:
        return make_engine(self.training.data, self.inference)

    @cached_property
    def posterior(self) -> Posterior | LocalPosterior:
        return self.engine().condition(self.cov, self.theta)


@dataclass(frozen=True)
class Model:
    """The first member is the chosen one. The weights sum to 1.

    A search picks the parameters and the kernel that suit its rows best, so errors on new rows are
    larger than its members expect. If `searched`, variances are widened by (n + p)/(n − p) for p
    parameters, as in Akaike's final prediction error.
    """

    members: tuple[Member, ...]
    searched: bool = False

    @classmethod
    def of(cls, members: list[Member]) -> "Model":
        total = sum(member.weight for member in members)
        return cls(tuple(replace(member, weight=member.weight / total) for member in members))

    @property
    def training(self) -> Training:
        return self.members[0].training

    def inputs(self, frame: pd.DataFrame) -> Floats:
        return self.training.standardise(encode_frame(self.training.columns, frame))

    def moments(self, X: Floats, *, variance: bool = True) -> tuple[Floats, Floats]:
        """Return the mean and variance of new standardised observations at the inputs X.

        They are those of a mixture over the members, and over completions of missing inputs.
        """
        gaps = np.isnan(X).any(axis=1)
        if gaps.any():
            means, variances = np.empty((2, len(X)))
            means[~gaps], variances[~gaps] = self.moments(X[~gaps], variance=variance)
            parts = [self.moments(x, variance=variance) for x in self.training.completions(X[gaps])]
            means[gaps], variances[gaps] = _mix(parts, np.full(len(parts), 1 / len(parts)))
            return means, variances
        parts = []
        for member in self.members:
            mean, spread = member.posterior.predict(X, variance=variance)
            parts.append((mean, self._widening(member) * (spread + member.posterior.noise(X))))
        return _mix(parts, np.array([member.weight for member in self.members]))

    def _widening(self, member: Member) -> float:
        share = min(len(member.theta) / len(self.training.rows), 1 / 3) if self.searched else 0.0
        return (1 + share) / (1 - share)

    def interval(self, X: Floats, level: float) -> tuple[Floats, Floats]:
        mean, variance = self.moments(X)
        reach, restore = ndtri((1 + level) / 2) * np.sqrt(variance), self.training.target.restore
        return restore(mean - reach), restore(mean + reach)

    def filled(self, X: Floats) -> Floats:
        """Return X with one value for each missing input."""
        gaps, X = np.isnan(X).any(axis=1), X.copy()
        if gaps.any():
            X[gaps] = self.training.completions(X[gaps]).mean(axis=0)
        return X

    def sample(self, X: Floats, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draw new observations jointly, as (rows, n_samples). Each draw is of one member."""
        X, draws = self.filled(X), np.empty((len(X), n_samples))
        owners = rng.choice(len(self.members), n_samples, p=[m.weight for m in self.members])
        for i in np.unique(owners):
            posterior = self.members[i].posterior
            K = posterior.covariance(X) + np.diag(posterior.noise(X))
            K *= self._widening(self.members[i])
            mean, size = posterior.predict(X, variance=False)[0], np.sum(owners == i)
            sample = rng.multivariate_normal(mean, K, size, check_valid="ignore", method="eigh")
            draws[:, owners == i] = sample.T
        return self.training.target.restore(draws)


def _mix(parts: list[tuple[Floats, Floats]], weights: Floats) -> tuple[Floats, Floats]:
    means, variances = np.array(parts).transpose(1, 0, 2)
    mean = weights @ means
    return mean, weights @ (variances + (means - mean) ** 2)
