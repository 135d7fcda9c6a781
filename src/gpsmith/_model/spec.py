"""What is to be fitted: a kernel, its priors, the names of its terms, and a likelihood."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpsmith._gp.fitting.priors import Prior
from gpsmith._gp.likelihoods.protocol import LEAST_NOISE, Likelihood
from gpsmith._kernels.base import Role
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel, Term
from gpsmith._runtime.arrays import Floats

NOISE_PART = ""  # the name under which the noise stands among the parts


class Normal(NamedTuple):
    """A hyperparameter's normal prior, within bounds. Without a spread, it is fixed."""

    centre: float
    spread: float = 0.0
    lower: float = -23.0
    upper: float = 9.0


_NOISE = Normal(-3.5, 2.5, math.log(LEAST_NOISE), math.log(10.0))


class Part(NamedTuple):
    """A named term with its priors. A hyperparameter that has none is fixed at 0."""

    name: str
    term: Term
    priors: tuple[tuple[Role, Normal], ...]
    penalty: float = 1.0  # minus the log prior odds of having the part
    of_last: tuple[tuple[Role, Normal], ...] = ()  # where its last factor's priors differ


# Empirical-Bayes priors by part: shifts of the centres of its own priors, and new spreads.
Learnt = Mapping[str, tuple[Floats, Floats]]


@dataclass(frozen=True)
class Spec:
    """A sum of parts under a likelihood that is yet to be scaled to the rows.

    A bare `Kernel` serves as a spec too. It stands for weak priors and its search's likelihood.
    """

    parts: tuple[Part, ...]  # in the order of the kernel's terms
    likelihood: Likelihood
    style: str  # of its trend
    outliers: tuple[int, ...] = ()  # rows to fit without
    learnt: Learnt = field(default_factory=dict, compare=False)

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(part.term for part in self.parts)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(part.name for part in self.parts)

    def places(self, cov: Covariance) -> dict[str, slice]:
        """Return where each part's hyperparameters lie in theta."""
        edges = [*cov.variances.tolist(), cov.size, cov.size + 1]
        return {name: slice(*edges[i : i + 2]) for i, name in enumerate([*self.names, NOISE_PART])}

    def own_priors(self, cov: Covariance, likelihood: Likelihood) -> Floats:
        """Return the centres, spreads and bounds that the parts give theta, as (4, size)."""
        priors = []
        for p in cov.parameters:
            part = self.parts[p.term]
            own = part.of_last if p.factor == len(part.term) - 1 else ()
            priors.append(dict(part.priors + own).get(p.role, Normal(0.0)))
        noise = _NOISE if likelihood.fits_noise else Normal(likelihood.log_noise_variance)
        return np.array([*priors, noise]).T

    def prior(self, cov: Covariance, likelihood: Likelihood) -> Prior:
        """Return the prior of theta: the parts' own, moved by what other series have shown."""
        own, spread, lower, upper = self.own_priors(cov, likelihood)
        is_free, centre = spread > 0, own.copy()
        for name, place in self.places(cov).items():
            if name in self.learnt and len(self.learnt[name][0]) == place.stop - place.start:
                centre[place] += self.learnt[name][0]
                spread[place] = self.learnt[name][1]
        fixed = [own, np.ones_like(own), own, own]
        return Prior(*np.where(is_free, [centre, spread, lower, upper], fixed))


def kernel_of(spec: Spec | Kernel) -> Kernel:
    return spec if isinstance(spec, Kernel) else spec.kernel
