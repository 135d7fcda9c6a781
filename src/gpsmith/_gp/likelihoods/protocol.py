"""What every likelihood offers.

Inference solves GPs with Gaussian noise, so a likelihood shows it each row as a site: a
pseudo-target with a noise of its own. Gaussian noise is its own site. Another likelihood refines
its sites from what the other rows say of each one, as in expectation propagation.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gpsmith._gp.data import Data
from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._runtime.arrays import Floats

LEAST_NOISE = 1e-8  # a variance, on standardised data

Sites = tuple[Data, ...]  # one for each latent function


class Observed(NamedTuple):
    """Standardised inputs, and the target and its known variances in the user's units."""

    X: Floats
    y: Floats
    noise: Floats | None = None

    def take(self, rows: np.ndarray | slice) -> "Observed":
        return Observed(
            self.X[rows], self.y[rows], None if self.noise is None else self.noise[rows]
        )


class Latent(NamedTuple):
    """A normal belief in the functions at some rows, and the Gaussian noise fitted there."""

    mean: Floats  # (functions, rows)
    variance: Floats  # likewise
    noise: Floats  # (rows,)

    def take(self, rows: np.ndarray | slice) -> "Latent":
        return Latent(self.mean[:, rows], self.variance[:, rows], self.noise[rows])


@dataclass(frozen=True)
class Likelihood(ABC):
    """A saved model holds `name` and the fields. A subclass's own fields are numbers."""

    name: ClassVar[str]
    fits_noise: ClassVar[bool] = True  # or else the Gaussian noise stays at LEAST_NOISE
    is_symmetric: ClassVar[bool] = True  # on the warped scale, about the function

    warping: Warping = Warping()  # noqa: RUF009
    log_noise_variance: float = math.log(LEAST_NOISE)

    @abstractmethod
    def predictive(self, latent: Latent) -> Distribution:
        """Return the distribution of a new observation at each row."""

    @abstractmethod
    def draw(self, f: Floats, latent: Latent, rng: np.random.Generator) -> Floats:
        """Draw an observation for each value of the function in f, which is (samples, rows)."""

    @abstractmethod
    def describe(self) -> str:
        """Return a phrase such as "Gaussian noise"."""

    def scaled_to(self, y: Floats) -> Self:
        """Take the centre and the scale from the training values."""
        return replace(self, warping=self.warping.scaled_to(y))

    def first_sites(self, observed: Observed) -> Sites:
        X, y, noise = observed
        known = None if noise is None else noise * self.warping.slope(y) ** 2
        return (Data(X, self.warping.standardise(y), known),)

    def needs_refining(self, y: Floats) -> bool:
        """Say whether the first sites are only a start."""
        return True

    def refine(self, observed: Observed, sites: Sites, cavity: Latent) -> tuple[Sites, Floats]:
        """Return better sites, and the log probability of each row under `cavity`.

        The cavity is the belief about each row from all the others. A density is that of the
        standardised target.
        """
        raise NotImplementedError

    def log_probabilities(self, observed: Observed, latent: Latent) -> Floats:
        """Return each row's log probability under a belief, in the measure of `refine`."""
        return self.refine(observed, self.first_sites(observed), latent)[1]

    def learnt(self, observed: Observed, cavity: Latent) -> Self:
        """Fit the likelihood's own parameters to the left-out rows."""
        return self

    def log_prior(self) -> float:
        return 0.0

    def check(self) -> None:  # noqa: B027
        """Raise ValueError if the fields, which a file gave, are out of range."""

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
