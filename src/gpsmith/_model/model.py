"""A weighted mixture of GPs on the same rows, which predicts in the user's units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpsmith._gp.likelihoods.distributions import Distribution, Mixture
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats, Ints

_BLOCK_ROWS = 4096  # whose distributions are held at once


class _Part(NamedTuple):
    weight: float
    likelihood: Likelihood
    latent: Latent


@dataclass(frozen=True)
class Model:
    """The first member is the chosen one. The weights sum to 1.

    A search picks the parameters and the kernel that suit its rows best, so errors on new rows are
    larger than its members expect. If `widened`, variances grow by (n + p)/(n − p) for p
    parameters, as in Akaike's final prediction error. If `pooled`, as in files of version 1, one
    normal distribution with the mixture's mean and variance stands in for it.
    """

    members: tuple[Member, ...]
    widened: bool = False
    pooled: bool = False

    def __post_init__(self) -> None:
        total = sum(member.weight for member in self.members)
        if abs(total - 1) > 1e-12:
            members = tuple(replace(m, weight=m.weight / total) for m in self.members)
            object.__setattr__(self, "members", members)

    @property
    def training(self) -> Training:
        return self.members[0].training

    def inputs(self, frame: pd.DataFrame) -> Floats:
        schema = self.training.schema
        return schema.standardise(schema.encode(frame))

    def predict(self, X: Floats) -> Floats:
        """Return the median under a warping, and the mean under a skewed likelihood."""
        likelihoods = [member.likelihood for member in self.members]
        if not all(likelihood.is_symmetric for likelihood in likelihoods):
            return self.mean(X)
        is_single = len(self.members) == 1 and not np.isnan(X).any()
        if self.pooled or is_single or all(each.warping.is_straight for each in likelihoods):
            return self.summarise(X, lambda d, _: d.quantile(0.5), centres_only=True)
        return self.quantiles(X, [0.5])[:, 0]

    def mean(self, X: Floats) -> Floats:
        return self.summarise(X, lambda d, _: d.mean())

    def std(self, X: Floats) -> Floats:
        return self.summarise(X, lambda d, _: np.sqrt(d.variance()))

    def quantiles(self, X: Floats, levels: Sequence[float]) -> Floats:
        """Return (rows, levels)."""
        return self.summarise(X, lambda d, _: d.quantiles(levels))

    def log_density(self, X: Floats, y: Floats) -> Floats:
        return self.summarise(X, lambda d, rows: d.log_density(y[rows]))

    def summarise(
        self,
        X: Floats,
        summary: Callable[[Distribution, Ints], Floats],
        *,
        centres_only: bool = False,
    ) -> Floats:
        """Apply `summary` to the distribution of new observations, some rows of X at a time.

        It is a mixture over the members, and over completions of missing inputs.
        """
        gaps, results = np.isnan(X).any(axis=1), []
        groups = [np.flatnonzero(~gaps), np.flatnonzero(gaps)]
        for rows in groups if gaps.any() else groups[:1]:
            versions = (
                self.training.completions(X[rows]) if np.isnan(X[rows]).any() else X[rows][None]
            )
            parts = [
                _Part(m.weight / len(versions), m.likelihood, self._latent(m, x, not centres_only))
                for m in self.members
                for x in versions
            ]
            parts = [_pooled(parts)] if self.pooled or centres_only else parts
            weights = np.array([part.weight for part in parts])
            for start in range(0, max(len(rows), 1), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                each = [part.likelihood.predictive(part.latent.take(block)) for part in parts]
                whole = each[0] if len(each) == 1 else Mixture(each, weights)
                results.append(summary(whole, rows[block]))
        return np.concatenate(results)[np.argsort(np.concatenate(groups))]

    def _latent(self, member: Member, X: Floats, variance: bool = True) -> Latent:
        mean, spread, noise = member.latent(X, variance=variance)
        return Latent(mean, self._widening(member) * spread, self._widening(member) * noise)

    def _widening(self, member: Member) -> float:
        share = min(len(member.theta) / len(self.training.rows), 1 / 3) if self.widened else 0.0
        return (1 + share) / (1 - share)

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
            member, size = self.members[i], np.sum(owners == i)
            latent = self._latent(member, X, variance=False)
            K = self._widening(member) * member.posterior.covariance(X)
            f = rng.multivariate_normal(latent.mean[0], K, size, "ignore", method="eigh")
            draws[:, owners == i] = member.likelihood.draw(f, latent, rng).T
        return draws


def _pooled(parts: list[_Part]) -> _Part:
    """Return one belief with the mixture's mean and variance, on the first part's scale."""
    weights, first = np.array([part.weight for part in parts]), parts[0].likelihood.warping
    means, variances, noises = [], [], []
    for _, likelihood, (mean, variance, noise) in parts:
        own = likelihood.warping
        ratio = own.scale / first.scale
        means.append(ratio * mean + (own.centre - first.centre) / first.scale)
        variances.append(ratio**2 * variance)
        noises.append(ratio**2 * noise)
    mean = np.tensordot(weights, means, axes=1)
    variance = np.tensordot(weights, np.array(variances) + (means - mean) ** 2, axes=1)
    return _Part(1.0, parts[0].likelihood, Latent(mean, variance, weights @ noises))
