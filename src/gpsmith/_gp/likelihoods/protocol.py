"""What every likelihood offers.

Inference solves GPs with Gaussian noise, so a likelihood shows it each row as a site: a
pseudo-target with a noise of its own. Gaussian noise is its own site. Another likelihood refines
its sites from what the other rows say of each one, as in expectation propagation.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

LEAST_NOISE = 1e-8  # a variance, on standardised data

_FAINTEST = 1e-6  # the least precision of a site, as a share of its cavity's

Sites = tuple[Data, ...]  # one for each latent function


class Observed(NamedTuple):
    """Standardised inputs, and the target and its known variances in the user's units."""

    X: Floats
    y: Floats
    noise: Floats | None = None
    noise_factor: Floats | None = None  # on the fitted noise

    @property
    def weights(self) -> Floats:
        """How much each row counts."""
        return np.ones(len(self.y)) if self.noise_factor is None else 1 / self.noise_factor

    @property
    def lost_weight(self) -> float:
        """By how many rows the weights fall short of their number."""
        return 0.0 if self.noise_factor is None else max(float(np.sum(1 - self.weights)), 0.0)

    def take(self, rows: np.ndarray | slice) -> "Observed":
        return Observed(*(part if part is None else part[rows] for part in self))  # type: ignore[arg-type]


class Latent(NamedTuple):
    """A normal belief in the functions at some rows, and the Gaussian noise fitted there."""

    mean: Floats  # (functions, rows)
    variance: Floats  # likewise
    noise: Floats  # (rows,)

    def take(self, rows: np.ndarray | slice) -> "Latent":
        return Latent(self.mean[:, rows], self.variance[:, rows], self.noise[rows])


class Tilt(NamedTuple):
    """What each row adds to its cavity, the belief about it from all the other rows."""

    log_probability: Floats  # (rows,); a density is that of the standardised target
    target: Floats  # (functions, rows), of the site that has the same effect
    variance: Floats  # likewise

    @classmethod
    def of(cls, log_probability: Floats, first: Floats, second: Floats, cavity: Latent) -> Self:
        """Match moments, from the log probability's derivatives by the cavity's mean."""
        total = 1 / np.maximum(-second, _FAINTEST / (cavity.variance + cavity.noise))
        variance = np.maximum(total - cavity.variance, LEAST_NOISE)
        return cls(log_probability, cavity.mean + first * total, variance)


@dataclass(frozen=True)
class Likelihood(ABC):
    """A saved model holds `name` and the fields. A subclass's own fields are numbers."""

    name: ClassVar[str]
    fits_noise: ClassVar[bool] = True  # or else its Gaussian noise is only a yardstick
    fixes_noise: ClassVar[bool] = False  # whether that yardstick stays where it is
    is_symmetric: ClassVar[bool] = True  # on the warped scale, about the function
    weighs_rows: ClassVar[bool] = False  # by how far they lie, in units of the fitted noise

    warping: Warping = Warping()  # noqa: RUF009
    log_noise_variance: float = math.log(LEAST_NOISE)

    @abstractmethod
    def predictive(self, latent: Latent) -> Distribution:
        """Return the distribution of a new observation at each row."""

    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        """Draw an observation for each value of the function in f, which is (samples, rows)."""
        raise NotImplementedError

    @abstractmethod
    def describe(self) -> str:
        """Return a phrase such as "Gaussian noise"."""

    def scatter(self, size: str) -> str:
        """Say how single values vary, given the size of the Gaussian noise as in "±3.1"."""
        return f"single values scatter by about {size}, as {self.describe()}"

    def scaled_to(self, y: Floats) -> Self:
        """Take the centre and the scale from the training values."""
        return replace(self, warping=self.warping.scaled_to(y))

    def recentred(self, observed: Observed, cavity: Latent) -> Self:
        """Correct the centre, once a pilot fit has shown how the function varies."""
        return self

    def takes(self, y: Floats) -> np.ndarray:
        """Say which values a fitted model can be updated with."""
        low, high = self.warping.bounds
        return self.warping.takes(y) & (low <= y) & (y <= high)

    def log_jacobian(self, y: Floats, weights: Floats | float = 1.0) -> float:
        """Return what turns the evidence of the standardised target into that of the user's."""
        if not self.fits_noise:  # a probability, which no scale alters
            return 0.0
        return float((weights * np.log(self.warping.slope(y)))[self.warping.side(y) == 0].sum())

    def outline(self, target: Floats) -> Floats:
        """Return the first sites' targets, as periods and starting values should see them."""
        return target

    def first_sites(self, observed: Observed) -> Sites:
        X, y, noise = observed.X, self.warping.within_reach(observed.y), observed.noise
        known = None if noise is None else noise * self.warping.slope(y) ** 2
        return (Data(X, self.warping.standardise(y), known, observed.noise_factor),)

    def needs_refining(self, y: Floats) -> bool:
        """Say whether the first sites are only a start."""
        return True

    def tilt(self, observed: Observed, cavity: Latent) -> Tilt:
        raise NotImplementedError

    def sites(self, observed: Observed, target: Floats, variance: Floats, noise: Floats) -> Sites:
        """Return sites with these targets and noise variances, beside the fitted `noise`."""
        unused = np.zeros(len(noise))
        return tuple(Data(observed.X, *site, unused) for site in zip(target, variance, strict=True))

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        """Fit the likelihood's own parameters to the left-out rows."""
        return self

    def log_prior(self) -> float:
        return 0.0

    def check(self) -> None:  # noqa: B027
        """Raise ValueError if the fields, which a file gave, are out of range."""

    @property
    def n_classes(self) -> int:
        return 0

    @property
    def noise_variance(self) -> float:
        return math.exp(self.log_noise_variance)

    @property
    def shape(self) -> dict[str, Any]:
        """The likelihood's own parameters."""
        return {f.name: getattr(self, f.name) for f in fields(self)[len(fields(Likelihood)) :]}

    def with_shape(self, shape: dict[str, Any]) -> Self:
        if shape.keys() - self.shape.keys():
            raise ValueError(f"A {self.name} likelihood has no parameters {list(shape)!r:.80}.")
        likelihood = replace(self, **shape)
        likelihood.check()
        return likelihood


def climb(objective: Callable[[float], float], start: float, low: float, high: float) -> float:
    """Take one safe step up a function of a logarithm, by a parabola through three points."""
    h, reach = 0.3, 1.5
    below, here, above = (objective(start + offset) for offset in (-h, 0.0, h))
    slope, bend = (above - below) / (2 * h), (above - 2 * here + below) / h**2
    step = slope / max(-bend, abs(slope) / reach, 1e-12)
    return float(np.clip(start + step, low, high))
