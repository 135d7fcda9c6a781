"""The one choice of likelihood and warping, by pilots: quick fits of one kernel under each."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import betaln

from gpsmith._data.dataset import Dataset
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.count import Count
from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.indicators import Indicators
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._gp.likelihoods.student import Student
from gpsmith._gp.likelihoods.warping import Warping, rests_on_zero
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import Factor, Kernel
from gpsmith._model.gp import GP
from gpsmith._model.noise import Places
from gpsmith._model.problems import PILOT_ROWS, for_pilot, geometry_of, pose, scaled
from gpsmith._runtime.arrays import Floats, Ints
from gpsmith._selection.noise_variance import fit_effects
from gpsmith._selection.request import Assumptions
from gpsmith._selection.vocabulary import is_wide
from gpsmith._stats.robust import robust_std

_JUDGED_ROWS = 20_000  # that a pilot is judged on, so that a rare outlier is seen
_WARP_PENALTY = 2.0  # minus the log prior odds of a warping
_TAIL_PENALTY = 4.0  # in log score. Gaussian noise gains as much from Student's t 1 time in 400
# Degrees of freedom. A pilot is dragged towards a far row, and a robust score would take its
# neighbours' errors for a noise that varies.
_LIGHT_TAILS = 15.0
_SMALL_COUNT = 50.0  # above it, a Poisson count is normal to within 0.5% of probability
_ROOT_SERVES = 10.0  # a median of counts from which a square root does as well
_BLUNDER, _FEW = 20.0, 5.0  # times the usual highest count; which may be 0, with lumps of a few
_DOUBT = 2.0  # standard errors by which a density must beat counts, on whole numbers
_SPIKE = 6.0  # robust standard deviations from the median
_GENTLE = 0.1  # the most that a known variance may be of the value's square, under a warping


@dataclass(frozen=True, eq=False)
class Pilot:
    option: Likelihood  # as it was offered
    member: GP

    @property
    def log_posterior(self) -> float:
        """The log evidence in the user's units, and the warping's prior. Bounds imply a link."""
        is_warped = self.option.fits_noise and self.option.warping.transform not in (None, "link")
        return self.member.target_log_evidence - _WARP_PENALTY * is_warped

    @cached_property
    def _own(self) -> Ints:
        return np.arange(self.member.n_rows) if self.member.rows is None else self.member.rows

    @cached_property
    def judged(self) -> Ints:
        return np.union1d(self._own, sample_rows(len(self.member.dataset.rows), _JUDGED_ROWS))

    @cached_property
    def left_out(self) -> Latent:
        """The function at each of the judged rows, without that row's help."""
        member = self.member
        cavity = member.problem.cavity(member.cov, member.theta)
        if member.rows is None:
            return cavity
        latent = member.latent(member.dataset.observed.X[self.judged])
        own = np.searchsorted(self.judged, self._own)
        latent.mean[:, own], latent.variance[:, own] = cavity.mean, cavity.variance
        return latent

    @cached_property
    def predictive(self) -> Distribution:
        return self.member.likelihood.predictive(self.left_out)

    @property
    def y(self) -> Floats:
        return self.member.dataset.observed.y[self.judged]

    @property
    def errors(self) -> Floats:
        """On the standardised scale; for counts, in their own standard deviations."""
        if not self.option.fits_noise:
            return (self.y - self.predictive.mean()) / np.sqrt(self.predictive.variance())
        warping = self.member.warping
        return warping.standardise(warping.within_reach(self.y)) - self.left_out.mean[0]


def likelihood_options(
    dataset: Dataset, assumed: Assumptions, *, avoids_sites: bool = False
) -> list[Likelihood]:
    """Return the likelihoods that the assumptions allow, the plainest first.

    Sites cost a long series its Toeplitz algebra. A search that `avoids_sites` is offered a warping
    in place of heavy tails or large counts.
    """
    y, noise = dataset.observed.y, dataset.observed.noise
    kinds: dict[str, type[Likelihood]] = {**LIKELIHOODS, "auto": Gaussian, "class": Indicators}
    kind = kinds[assumed.likelihood]
    own_link = Warping(low=assumed.low, high=assumed.high)
    if not kind.fits_noise:
        return [kind(replace(own_link, transform="log") if kind is Count else own_link)]
    warpings, middle = _warpings(y, assumed), float(np.median(y))
    if avoids_sites and noise is not None:
        warpings = warpings if (noise < _GENTLE * y**2).all() else warpings[:1]
    elif avoids_sites and assumed.warping == "auto":
        width = robust_std(y - middle, 0.5, interpolate=True)
        if y.min() <= 0 < _SPIKE * width < np.abs(y - middle).max():  # no logarithm tames them
            warpings.append(replace(warpings[0], transform="asinh", bend=(middle, width)))
    options: list[Likelihood] = [kind(warping) for warping in warpings]
    if assumed.likelihood == "auto" and not avoids_sites:
        options += map(Student, warpings)
    if _may_count(dataset, assumed) and (middle < _ROOT_SERVES or not avoids_sites):
        options.append(Count(replace(own_link, transform="log")))
    return options


def _warpings(y: Floats, assumed: Assumptions) -> list[Warping]:
    is_auto = assumed.warping == "auto"
    floor = is_auto and assumed.low is None and rests_on_zero(y)
    soft_floor = assumed.low is None and not floor and bool(y.min() >= 0)
    plain = Warping(floor=floor, soft_floor=soft_floor, low=assumed.low, high=assumed.high)
    if not is_auto:
        return [replace(plain, transform=assumed.warping)]
    if len(np.unique(y)) <= 4:
        return [plain]
    # Over a narrow range, every power is nearly straight.
    names = [] if np.ptp(y) < 0.2 * y.min() else ["sqrt", "log"]
    names += ["link"] if plain.has_bounds and plain.bounds != (0.0, math.inf) else []
    others = (replace(plain, transform=name) for name in names)
    return [plain, *(warping for warping in others if warping.takes(y).all())]


def _may_count(dataset: Dataset, assumed: Assumptions) -> bool:
    """A named warping or a known noise speaks of a measurement, not of a count."""
    y, noise = dataset.observed.y, dataset.observed.noise
    if (assumed.likelihood, assumed.warping) != ("auto", "auto") or noise is not None:
        return False
    is_small = 0 <= y.min() < min(_SMALL_COUNT, y.max()) and (y == np.round(y)).all()
    # Counts have no heavy tail in which to set a typing error aside.
    return bool(is_small and y.max() <= _BLUNDER * (np.quantile(y, 0.98, method="lower") + _FEW))


PilotFit = Callable[[Likelihood, Pilot | None], GP]  # under an option, from another's values


def choose_likelihood(
    options: Sequence[Likelihood], fit: PilotFit, deadline: float
) -> Pilot | None:
    """Return the pilot of the best option, or None if none could be fitted.

    Warpings are compared by their evidence, and kinds of likelihood on rows that are left out.
    """

    def best(kind: type[Likelihood], *, is_needed: bool = False) -> Pilot | None:
        pilots: list[Pilot] = []
        for option in (option for option in options if type(option) is kind):
            if time.time() < deadline or (is_needed and not pilots):
                start = max(pilots, key=lambda pilot: pilot.log_posterior, default=None)
                with suppress(FitError):
                    pilots.append(Pilot(option, fit(option, start)))
        return max(pilots, key=lambda pilot: pilot.log_posterior, default=None)

    kind, *others = dict.fromkeys(map(type, options))
    chosen = best(kind, is_needed=True)
    may_be_heavy = chosen and Student in others and _has_tails(chosen)
    if chosen and may_be_heavy and (heavy := best(Student)) and tails_pay(heavy, chosen):
        chosen = heavy
    counts = best(Count, is_needed=True) if Count in others else None
    return counts if counts and not (chosen and _beats_counts(chosen, counts)) else chosen


def fit_pilot(
    dataset: Dataset, kernel: Kernel, deadline: float, option: Likelihood, start: Pilot | None
) -> GP:
    """A series starts afresh, as a warping may bring out a cycle that the last fit missed."""
    whole, cov = pose(dataset, scaled(option, dataset)), dataset.bind(kernel)
    rows = sample_rows(len(dataset.rows), PILOT_ROWS)
    parent = Parent(cov, start.member.theta) if start and dataset.schema.axis is None else None
    geometry, effort = geometry_of(dataset, whole, rows), Effort(tolerance=0.2, deadline=deadline)
    found, problem = fit_problem(
        for_pilot(dataset, whole, rows), cov, geometry, effort, parent=parent
    )
    problem = replace(problem, inference=Exact(problem.inference.data))
    return GP.of(dataset, cov, found.theta, problem, rows=rows, log_evidence=found.log_evidence)


def settle_likelihood(
    dataset: Dataset, assumed: Assumptions, kernel: Kernel | None, deadline: float = math.inf
) -> tuple[Likelihood, Pilot | None]:
    """Return the likelihood, scaled to the rows, from pilots of `kernel` or of a general one."""
    options, observed = likelihood_options(dataset, assumed), dataset.observed
    plain, pilot = scaled(options[0], dataset), None
    if np.ptp(observed.y) and (len(options) > 1 or isinstance(plain, Count)):
        fit = partial(fit_pilot, dataset, kernel or _general_kernel(dataset), deadline)
        pilot = choose_likelihood(options, fit, math.inf)
    if pilot is None:
        return plain, None
    likelihood = pilot.member.likelihood
    if likelihood.needs_refining(observed.y):
        likelihood = likelihood.recentred(observed.take(pilot.judged), pilot.left_out)
    return likelihood, pilot


def _general_kernel(dataset: Dataset) -> Kernel:
    if dataset.schema.is_curve:
        return Kernel.parse("LIN + PER * SE + MAT32")
    kinds = {"CAT" if column.kind == "category" else "MAT32" for column in dataset.inputs}
    return Kernel([[Factor(name, tied=is_wide(dataset)) for name in kinds]])


def _has_tails(gaussian: Pilot) -> bool:
    """Say, without another fit, whether Student's t suits the left-out errors better.

    A noise that only varies from place to place would pass for heavy tails, so that is allowed for.
    """
    member, latent, errors = gaussian.member, gaussian.left_out, gaussian.errors
    [data] = member.likelihood.first_sites(member.dataset.observed.take(gaussian.judged))
    places = Places.of(member.dataset).take(gaussian.judged)._replace(mean=latent.mean[0])
    doubt = latent.variance[0] + data.noise(0 * errors)
    effects = fit_effects(member.dataset, places, errors, doubt, latent.noise, _LIGHT_TAILS)
    noise = latent.noise * effects.factor(places)
    squares = (errors**2 / (doubt + noise))[member.warping.side(gaussian.y) == 0]
    if not squares.any():
        return False
    normal = -0.5 * len(squares) * (1 + math.log(2 * math.pi * squares.mean()))
    degrees = np.array([[1.5], [3.0], [6.0], [12.0]])
    variance = np.full(degrees.shape, squares.mean())
    for _ in range(20):  # EM for the scale
        variance = np.mean(
            squares * (degrees + 1) / (degrees + squares / variance), 1, keepdims=True
        )
    logs = -0.5 * (degrees + 1) * np.log1p(squares / (degrees * variance))
    logs -= betaln(degrees / 2, 0.5) + 0.5 * np.log(degrees * variance)
    return bool(logs.sum(axis=1).max() - normal > _TAIL_PENALTY / 2)


def tails_pay(heavy: Pilot, gaussian: Pilot) -> bool:
    """Say whether heavy tails predict left-out rows clearly better."""
    logs = [pilot.predictive.log_density(heavy.y).sum() for pilot in (heavy, gaussian)]
    return bool(logs[0] > logs[1] + _TAIL_PENALTY)


def _beats_counts(density: Pilot, counts: Pilot) -> bool:
    """Say whether a density, integrated over each unit, clearly gives the values more chance."""
    y, cdf = counts.y, density.predictive.cdf
    shares = cdf(y + 0.5) - np.where(y > 0, cdf(y - 0.5), 0.0)
    gains = np.log(np.maximum(shares, 1e-16)) - np.maximum(counts.predictive.log_density(y), -37)
    return bool(gains.sum() > _DOUBT * gains.std() * math.sqrt(len(gains)))
