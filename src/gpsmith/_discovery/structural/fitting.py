"""Fit a sum of parts under their own priors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpsmith._discovery.pilot import Pilot, log_jacobian
from gpsmith._discovery.structural.parts import Part, PartPrior
from gpsmith._discovery.structural.rolling import Rolled, roll
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.fitting.priors import Prior
from gpsmith._gp.fitting.sites import fit_problem, settle_sites
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.inference.windowed import thinning
from gpsmith._gp.likelihoods.protocol import LEAST_NOISE, Likelihood
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel, term_order
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats, Ints

_NOISE = PartPrior(-3.5, 2.5, math.log(LEAST_NOISE), math.log(10.0))
_LATTICE_ROWS = 10_000  # the latest, on which parameters are fitted: over a year of hours
_DENSE_ROWS = 700  # likewise where there is no lattice, thinned towards the past
_SITE_ROWS = 400  # and where each fit takes several turns

Learnt = Mapping[str, tuple[Floats, Floats]]  # by part: shifts of the priors' centres, and spreads


@dataclass(frozen=True, eq=False)
class Form:
    """A fitted sum of parts."""

    style: str
    fitter: "Fitter"
    cov: Covariance
    fit: Fit
    problem: Problem  # on the fitter's rows
    score: float  # the log evidence in the target's own units, less the parts' prices
    values: Mapping[str, Floats]  # theta, by part
    shifts: Mapping[str, Floats]  # likewise, less the centres of the parts' own priors

    @property
    def is_whole(self) -> bool:
        """Whether dense algebra fitted it to all the rows."""
        return len(self.fitter.training.rows) <= _SITE_ROWS

    @cached_property
    def member(self) -> Member:
        """The GP on all the rows."""
        training, kernel, theta = self.fitter.training, self.cov.kernel, self.fit.theta
        if len(self.fitter.rows) < len(training.rows):
            return conditioned(training, kernel, theta, self.problem.likelihood)
        member = Member.of(training, kernel, theta, self.problem)
        vars(member)["cov"] = self.cov
        return member

    @cached_property
    def rolled(self) -> Rolled:
        return roll(self.member)

    @property
    def pilot(self) -> Pilot:
        """The form as likelihoods are compared."""
        fitter = self.fitter
        return Pilot(fitter.training, fitter.rows, self.cov.kernel, self.fit, self.problem)


class Fitter:
    """Fits on one training set, under one likelihood."""

    def __init__(self, training: Training, likelihood: Likelihood):
        self._given, self.likelihood = training, likelihood

    @cached_property
    def training(self) -> Training:
        return self._given.under(self.likelihood)

    @cached_property
    def _whole(self) -> Problem:
        return self.training.problem(self.training.choose_inference("auto"))

    @cached_property
    def rows(self) -> Ints:
        """Those on which the parameters are fitted."""
        whole, n = self._whole, len(self.training.rows)
        size = _SITE_ROWS if whole.needs_refining else _DENSE_ROWS
        if whole.needs_refining or len(whole.inference.search_rows(size, Effort())) <= size:
            return n - thinning(n, size)[::-1]
        return np.arange(n)[-_LATTICE_ROWS:]

    @cached_property
    def _problem(self) -> Problem:
        whole, rows = self._whole, self.rows
        if len(rows) == len(self.training.rows):
            return whole
        return whole.take(rows, whole.inference.for_search(rows))

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self._problem.observed.X)

    @cached_property
    def _jacobian(self) -> float:
        return log_jacobian(self.training.likelihood, self._problem.observed.y)

    def fit(
        self, style: str, parts: Sequence[Part], effort: Effort, start: Form | None, learnt: Learnt
    ) -> Form:
        """Parts that `start` lacks begin at their priors' centres. The effort's bar is a score."""
        parts = sorted(parts, key=lambda part: term_order(part.term))
        cov, likelihood = (
            self.training.bind(Kernel(p.term for p in parts)),
            self.training.likelihood,
        )
        noise = _NOISE if likelihood.fits_noise else PartPrior(likelihood.log_noise_variance)
        beliefs = [parts[p.term].beliefs.get(p.role, PartPrior(0.0)) for p in cov.parameters]
        own, spread, lower, upper = np.array([*beliefs, noise]).T
        is_free, edges = spread > 0, [*cov.variances.tolist(), cov.size, cov.size + 1]
        names = [*(part.name for part in parts), ""]  # the noise has no name
        places = {name: slice(*edges[i : i + 2]) for i, name in enumerate(names)}
        centre = own.copy()
        for name, place in places.items():
            if name in learnt and len(learnt[name][0]) == place.stop - place.start:
                centre[place] += learnt[name][0]
                spread[place] = learnt[name][1]
        fixed = [own, np.ones_like(own), own, own]
        prior = Prior(*np.where(is_free, [centre, spread, lower, upper], fixed))
        problem, theta = self._problem, centre
        if start is not None and type(start.fitter.likelihood) is type(likelihood):
            for name in places.keys() & start.values.keys():
                theta[places[name]] = start.values[name]
            problem = start.problem if start.fitter is self else problem  # with its sites
        extra = self._jacobian - sum(part.price for part in parts)
        effort, parent = effort._replace(bar=effort.bar - extra), Parent(cov, prior.clip(theta))
        fit, problem = fit_problem(problem, cov, self.geometry, effort, parent=parent, prior=prior)
        values, shifts = (
            {name: vector[place] for name, place in places.items()}
            for vector in (fit.theta, fit.theta - own)
        )
        return Form(style, self, cov, fit, problem, fit.log_evidence + extra, values, shifts)


def conditioned(
    training: Training, kernel: Kernel, theta: Floats, likelihood: Likelihood, weight: float = 1.0
) -> Member:
    """Return a GP with given parameters on these rows."""
    training = training.with_likelihood(likelihood)
    cov = training.bind(kernel)
    problem = training.problem(training.choose_inference("auto", cov).settled(cov, theta))
    member = Member.of(training, kernel, theta, settle_sites(problem, cov, theta), weight)
    vars(member)["cov"] = cov
    return member
