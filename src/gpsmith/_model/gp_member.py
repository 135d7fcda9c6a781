"""A GP with its model of the noise, as a member. It is modest where it is far from the data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._data.row_roles import by_weight
from gpsmith._gp.likelihoods.distributions import Distribution, Mixture, Monotone
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.member import Member
from gpsmith._model.noise import Noise, Places
from gpsmith._model.paths import correlated_normals
from gpsmith._model.unrest import at_leads
from gpsmith._model.validation import HeldOut, LeadByLead, LeaveGroupsOut, LeaveOneOut, Validation
from gpsmith._runtime.arrays import Floats, Ints

_SURE = 4.0  # standard deviations by which an extrapolated change must stand out, to be kept whole
_CLEAR = 2.0  # likewise for passing the target's range, which any trend soon does
_OVERSHOOT = 0.3  # spreads; the usual gap between the two largest of 100 normal values
_PASTED = 3  # copies of a row that are left out with it; a paste makes few, and a price list many
_KNOWN_LEVELS = 3  # of the training rows' known variances, that stand for a new row's
# Twelve completions of a blank span only 85% of the true values, so each is blurred by this share
# of their variance. That gives a normal column's 50% and 95% intervals 52% and 94%.
_BLUR = 0.3


class LeftOutRows(NamedTuple):
    """Training rows that are each predicted without their own help.

    Copies come several times, and weighted rows as often as their weights say.
    """

    rows: Ints  # positions in the data set's X and y
    places: Places
    latent: Latent
    known: Floats  # the user's variances, on the function's scale


@dataclass(frozen=True, eq=False)
class GPMember(Member):
    """Without `noise`, as in files before version 3, the likelihood alone describes the noise."""

    kind = "gp"

    gp: GP
    noise: Noise | None = None
    is_modest: bool = False
    unrest: float = 1.0  # the factor on the variance of a series' next row

    @property
    def dataset(self) -> Dataset:  # type: ignore[override]
        return self.gp.dataset

    @property
    def kernel(self) -> Kernel:
        return self.gp.kernel

    @property
    def n_parameters(self) -> int:
        """A part's priors leave little but its variance to the rows."""
        return len(self.gp.names) or len(self.gp.theta)

    @property
    def n_rows(self) -> int:
        return self.gp.n_rows

    def on(self, dataset: Dataset) -> Self:
        return replace(self, gp=replace(self.gp, dataset=dataset))

    def latent(self, X: Floats) -> Latent:
        """Return the function at X, drawn towards what the rows have shown where it is in doubt.

        Doubt beyond a reference's is met by a prior: that the function stays within a spread of the
        target from that reference. A change that the rows make sure of widens this prior.
        """
        return self._modest(X, self.gp.latent(X))

    def _modest(self, X: Floats, latent: Latent) -> Latent:
        if not self.is_modest or self.gp.likelihood.n_classes:
            return latent
        if not self.dataset.schema.is_series:
            latent = self._within_range(latent)
        mean, variance = self._reference(X, latent)
        change, doubt = latent.mean - mean, np.maximum(latent.variance - variance, 0.0)
        room = 1 + np.maximum(change**2 - _SURE**2 * doubt, 0.0)
        lost = doubt / (room + doubt)
        ahead = self._room_ahead(X)
        variance = ahead * (latent.variance - lost * doubt)
        return Latent(latent.mean - lost * change, variance, ahead * latent.noise)

    def _room_ahead(self, X: Floats) -> Floats | float:
        if self.unrest == 1:
            return 1.0
        time = self.dataset.schema.time
        seen = np.unique(self.dataset.observed.X[:, time])
        return at_leads(self.unrest, (X[:, time] - seen[-1]) / np.median(np.diff(seen)))

    def with_unrest(self, unrest: float) -> Self:
        return replace(self, unrest=unrest) if self.is_modest else self

    def _within_range(self, latent: Latent) -> Latent:
        """Keep a mean beyond all of a table's values only as far as the rows make sure of it."""
        y = self.gp.inference.data.y
        over = latent.mean - np.clip(latent.mean, y.min(), y.max())
        room = _OVERSHOOT**2 + np.maximum(over**2 - _CLEAR**2 * latent.variance, 0.0)
        return latent._replace(mean=latent.mean - over * latent.variance / (room + latent.variance))

    def _reference(self, X: Floats, latent: Latent) -> tuple[Floats | float, Floats | float]:
        """That is the target's mean and variance; in a series, its course at usual covariates."""
        time, seen = self.dataset.schema.time, self.dataset.observed.X
        if time is None:
            return 0.0, 1.0
        numeric = [j != time and c.kind != "category" for j, c in enumerate(self.dataset.inputs)]
        usual = np.where(numeric, np.clip(X, seen.min(axis=0), seen.max(axis=0)), X)
        return (latent if np.array_equal(usual, X) else self.gp.latent(usual))[:2]

    def predictive(self, X: Floats, scale: float, noise: Floats | None = None) -> Distribution:
        latents = [self.latent(version) for version in X]
        blur = _BLUR * np.var([each.mean for each in latents], axis=0) if self.noise else 0.0
        parts = [
            self._observed(
                Places(version, latent.mean[0]),
                latent._replace(variance=latent.variance + blur / scale),
                scale,
                self._known(latent.mean[0], noise),
            )
            for version, latent in zip(X, latents, strict=True)
        ]
        return Mixture.of(parts, np.ones(len(parts)))

    @property
    def has_plain_mean(self) -> bool:
        """Whether the mean is the function itself, in the user's units."""
        likelihood, humps = self.gp.likelihood, self.noise and self.noise.humps
        return likelihood.is_symmetric and likelihood.warping.is_straight and not humps

    def mean(self, X: Floats, scale: float) -> Floats:
        if self.is_modest or not self.has_plain_mean:
            return super().mean(X, scale)
        latents = ((x, self.gp.latent(x, variance=False)) for x in X)  # which is far quicker
        return np.mean([self._mean_at(x, latent, scale) for x, latent in latents], axis=0)

    def mean_given(self, X: Floats, latent: Latent, scale: float) -> Floats:
        """Return the mean at rows without blanks, where the GP's own function is `latent`."""
        return self._mean_at(X, self._modest(X, latent), scale)

    def curve(self, X: Floats, scale: float) -> Distribution:
        """Return the distribution of the mean of new observations, which is monotone in f."""
        parts = []
        for version in X:
            latent = self.latent(version)
            f = latent.mean + np.sqrt(scale * latent.variance) * Monotone.SCORES[:, None]
            parts.append(Monotone(self._means_at(version, latent, f, scale)))
        return Mixture.of(parts, np.ones(len(parts)))

    def correlation(self, X: Floats) -> Floats:
        K = self.gp.posterior.covariance(X)
        sd = np.sqrt(np.maximum(K.diagonal(), 0.0)) + 1e-150
        K = np.clip(K / np.outer(sd, sd), -1, 1)
        np.fill_diagonal(K, 1.0)
        return K

    def sample(
        self, X: Floats, scale: float, size: int, rng: np.random.Generator, of_mean: bool = False
    ) -> Floats:
        latent = self.latent(X)
        z = correlated_normals(self.correlation, X, self.dataset.schema.time, size, rng)
        f = latent.mean + np.sqrt(scale * latent.variance) * z
        if of_mean:
            return self._means_at(X, latent, f, scale).T
        noise = self.noise or Noise()
        shares, parts = noise.parts(Places(X, latent.mean[0]), latent, scale, self.usual_known)
        likelihood = noise.likelihood(self.gp.likelihood)
        owners, draws = rng.choice(len(parts), f.shape, p=shares), np.empty(f.shape)
        for k, part in enumerate(parts):
            extra = np.sqrt(np.maximum(part.variance - scale * latent.variance, 0.0))
            moved = f + part.mean - latent.mean + extra * rng.standard_normal(f.shape)
            draws = np.where(owners == k, likelihood.draw(moved, part, rng), draws)
        return draws.T

    def _means_at(self, X: Floats, latent: Latent, f: Floats, scale: float) -> Floats:
        """Return the mean of an observation given each value in f, which is (values, rows)."""
        sure = latent._replace(variance=np.zeros_like(latent.variance))
        return np.array([self._mean_at(X, sure._replace(mean=row[None]), scale) for row in f])

    def _mean_at(self, X: Floats, latent: Latent, scale: float) -> Floats:
        return self._observed(Places(X, latent.mean[0]), latent, scale, self.usual_known).mean()

    def _known(self, mean: Floats, noise: Floats | None) -> list[Floats | float]:
        if noise is None:
            return self.usual_known
        warping = self.gp.warping
        return [noise * warping.slope(warping.restore(mean).clip(*self._inner_range)) ** 2]

    @cached_property
    def usual_known(self) -> list[Floats | float]:
        """Equally likely known variances of new rows, on the function's scale."""
        known = self.gp.known_noise
        if self.noise is None or not known.any():
            return [0.0]
        n_levels = min(_KNOWN_LEVELS, len(np.unique(known)))
        return [float(part.mean()) for part in np.array_split(np.sort(known), n_levels)]

    @cached_property
    def _inner_range(self) -> tuple[float, float]:
        """Where the warping's slope is finite."""
        y = self.gp.warping.within_reach(self.dataset.observed.y)
        return y.min(), y.max()

    def _observed(
        self, places: Places, latent: Latent, scale: float, known: list[Floats | float]
    ) -> Distribution:
        return (self.noise or Noise()).observe(self.gp.likelihood, places, latent, scale, known)

    def residuals(self, left_out: tuple[Ints, Latent] | None = None) -> LeftOutRows:
        """Predict each row from the others, given `gp.left_out` if a worker has computed it."""
        gp, dataset = self.gp, self.dataset
        own, latent = left_out or gp.left_out
        used = gp.among_used(own)
        rows, known = dataset.rows[used], gp.known_noise[own]
        places = Places.of(dataset).take(used)
        again = np.arange(len(own))
        if gp.problem.observed.noise_factor is not None and dataset.copies:
            counts = dataset.counts[used]
            noise = gp.inference.data.take(own).noise(latent.noise) * counts
            pull = latent.variance * np.maximum(counts - _PASTED, 0) * (dataset.groups is None)
            pull = pull / (pull + noise)
            mean = latent.mean + pull * (gp.inference.data.y[own] - latent.mean)
            again = np.repeat(again, counts.astype(int))
            latent = Latent(mean, (1 - pull) * latent.variance, latent.noise)
        if dataset.observed.noise_factor is not None:
            again = again[by_weight(dataset.observed.weights[used[again]])]
        rows, known = rows[again], known[again]
        places, latent = places.take(again), latent.take(again)
        if dataset.outliers:  # which the GP has not seen
            far = np.array(dataset.outliers)
            far = far[gp.likelihood.takes(dataset.y[far])]
            X = dataset.filled(dataset.schema.standardise(dataset.X[far]))
            parts = zip(latent, gp.latent(X), strict=True)
            latent = Latent(*(np.concatenate(pair, axis=-1) for pair in parts))
            blanks = np.vstack([places.blanks, np.zeros(X.shape, dtype=bool)])  # type: ignore[list-item]
            places = Places(np.vstack([places.X, X]), None, blanks)
            rows, known = np.append(rows, far), np.append(known, np.zeros(len(far)))
        return LeftOutRows(rows, places._replace(mean=latent.mean[0]), latent, known)

    def held_out(self, validation: Validation | LeadByLead) -> HeldOut:
        if isinstance(validation, LeaveGroupsOut):
            residuals = self.residuals(self.gp.unseen)
            return self.judged(residuals)._replace(groups=validation.codes[residuals.rows])
        if isinstance(validation, LeaveOneOut):
            return self.judged(self.residuals())
        rows, X, latent, known = self.gp.forecast_rolling(validation)
        blanks = np.isnan(self.dataset.X[rows][:, self.dataset.schema.used])
        return self.judged(LeftOutRows(rows, Places(X, latent.mean[0], blanks), latent, known))

    def judged(self, residuals: LeftOutRows) -> HeldOut:
        return HeldOut.of(self.predictive_of(residuals), self.dataset.y[residuals.rows])

    def predictive_of(self, residuals: LeftOutRows) -> Distribution:
        return self._observed(residuals.places, residuals.latent, 1.0, [residuals.known])

    def takes(self, y: Floats) -> np.ndarray:
        return self.gp.likelihood.takes(y)

    def conditioned(self, dataset: Dataset, n_inducing: Any = "auto") -> Self:
        factors = self.noise.row_factors(dataset) if self.noise else None
        return replace(self, gp=self.gp.conditioned(dataset, n_inducing, factors))
