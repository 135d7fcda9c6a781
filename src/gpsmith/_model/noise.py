"""The one model of a member's noise: how its variance varies, and its shape.

On the standardised scale, with σ² the GP's fitted noise, the noise at x is a mixture of normals.
The bulk has the variance σ²·exp(Σ effects(x)). Further components hold skew and far rows, which so
come back at the rate at which they occurred. `_selection/noise.py` fits it to left-out residuals.
"""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, Mixture
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._runtime.arrays import Floats

_Log = Annotated[float, msgspec.Meta(ge=-60, le=60)]
_Size = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]


class Places(NamedTuple):
    """What the variance may depend on, at some rows."""

    X: Floats  # standardised and filled in
    mean: Floats | None = None  # of the function
    blanks: np.ndarray | None = None  # as X; only training rows are filled in with one value

    @classmethod
    def of(cls, dataset: Dataset) -> "Places":
        return cls(dataset.observed.X, None, dataset.blanks)

    def take(self, rows: np.ndarray) -> "Places":
        return Places(*(part if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class VarianceEffect(msgspec.Struct, frozen=True):
    """A term of the log variance: `values` at the `knots`, and lines between a curve's."""

    kind: Literal["curve", "levels", "mean", "blank"]
    column: Annotated[int, msgspec.Meta(ge=0)]
    knots: Annotated[tuple[_Size, ...], msgspec.Meta(min_length=1)]
    values: tuple[_Log, ...] = ()

    def basis(self, places: Places) -> Floats:
        """Return each knot's weight at each row, as (rows, knots)."""
        source = {"mean": places.mean, "blank": places.blanks}.get(self.kind, places.X)
        if source is None:
            return np.zeros((len(places.X), len(self.knots)))
        x = source if self.kind == "mean" else source[:, self.column]
        if self.kind in ("levels", "blank"):
            return (x[:, None] == np.array(self.knots)) * 1.0
        return np.column_stack([np.interp(x, self.knots, hat) for hat in np.eye(len(self.knots))])


class Hump(msgspec.Struct, frozen=True, array_like=True):
    """One normal component of the noise, in units of its standard deviation."""

    share: Annotated[float, msgspec.Meta(gt=0, le=1)]
    shift: _Size
    variance: Annotated[float, msgspec.Meta(gt=0, le=1e60)]
    follows_effects: bool = True  # a spike may be as large where the bulk is quiet


class Noise(msgspec.Struct, frozen=True, omit_defaults=True):
    """Without `humps`, the shape is the likelihood's own. Saved models hold this struct."""

    effects: tuple[VarianceEffect, ...] = ()
    log_level: _Log = 0.0
    humps: tuple[Hump, ...] = ()  # the bulk first
    weights: "Noise | None" = None  # under whose effects the GP was conditioned
    # The largest left-out error. Effects and humps multiply, and could together far pass it.
    reach: Annotated[float, msgspec.Meta(gt=0, le=1e150)] | None = None

    def factor(self, places: Places) -> Floats:
        """Return the bulk's variance at each row, over the GP's fitted noise."""
        logs = np.full(len(places.X), self.log_level)
        for effect in self.effects:
            logs += effect.basis(places) @ effect.values
        return np.exp(logs)

    def likelihood(self, own: Likelihood) -> Likelihood:
        """Return that of each component."""
        return Gaussian(own.warping) if self.humps else own

    def parts(
        self, places: Places, latent: Latent, scale: float, known: Sequence[Floats | float]
    ) -> tuple[Floats, list[Latent]]:
        """Return the components' shares and moments, under each of the `known` variances."""
        varied, shares, parts = latent.noise * self.factor(places), [], []
        for hump, k in product(self.humps or [Hump(1.0, 0.0, 1.0)], known):
            unit = varied if hump.follows_effects else latent.noise
            if self.reach:
                unit = np.minimum(unit, self.reach**2 / (hump.shift**2 + hump.variance))
            mean = latent.mean + hump.shift * np.sqrt(unit)
            parts.append(Latent(mean, scale * (latent.variance + k), scale * hump.variance * unit))
            shares.append(hump.share / len(known))
        return np.array(shares), parts

    def observe(
        self,
        own: Likelihood,
        places: Places,
        latent: Latent,
        scale: float,
        known: Sequence[Floats | float],
    ) -> Distribution:
        """Return the distribution of observations of the function."""
        shares, parts = self.parts(places, latent, scale, known)
        return Mixture.of(list(map(self.likelihood(own).predictive, parts)), shares)

    @property
    def far_humps(self) -> list[Hump]:
        """The rare components that lie to one side, three deviations clear of the bulk."""
        return [
            hump
            for bulk in self.humps[:1]
            for hump in self.humps[1:]
            if hump.share < bulk.share / 3
            and (hump.shift - bulk.shift) ** 2 > hump.variance + 9 * bulk.variance
        ]

    def row_factors(self, dataset: Dataset) -> Floats | None:
        """Return what multiplies each row's noise when the GP is conditioned. Copies add weight."""
        given = dataset.observed.noise_factor  # by the user's weights
        if not (self.weights or dataset.copies):
            return given
        own = (self.weights.factor(Places.of(dataset)) if self.weights else 1.0) / dataset.counts
        return own if given is None else own * given

    def check(self, n_inputs: int) -> None:
        """Raise ValueError if the fields, which a file gave, do not fit together."""
        is_whole = not self.humps or abs(sum(hump.share for hump in self.humps) - 1) < 1e-6
        sound = (e.column < n_inputs and len(e.knots) == len(e.values) for e in self.effects)
        if not (is_whole and all(sound) and len(self.effects) < 10):
            raise ValueError("Its model of the noise does not suit its columns.")
        if self.weights:
            self.weights.check(n_inputs)
