"""Quick fits of one general kernel, which settle the likelihood and the target's warping."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from gpsmith._discovery.vocabulary import is_wide
from gpsmith._gp.data import sample_rows
from gpsmith._gp.fitting.inheritance import Parent
from gpsmith._gp.fitting.newton import Fit
from gpsmith._gp.fitting.sites import fit_problem
from gpsmith._gp.inference.protocol import Effort
from gpsmith._gp.likelihoods.classes import Classes
from gpsmith._gp.likelihoods.count import Count
from gpsmith._gp.likelihoods.distributions import Distribution
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._gp.likelihoods.student import Student
from gpsmith._gp.likelihoods.warping import Warping, rests_on_zero
from gpsmith._gp.linalg import FitError
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Factor, Kernel
from gpsmith._model.member import Member
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats, Ints

ROWS = 500  # that a pilot is fitted on
_JUDGED_ROWS = 20_000  # that it is judged on, so that a rare outlier is seen
WARP_PRICE = 2.0  # minus the log prior odds of a warping
_TAIL_PRICE = 4.0  # in log probability. Gaussian noise gains as much from Student's t 1 time in 400
# Student's t follows the bulk of the rows. Where the tail is on one side, that biases means, which
# shows as a squared error this many times the Gaussian's.
_MOST_BIAS = 1.05
_SMALL_COUNT = 50.0  # above it, a Poisson count is normal to within 0.5% of probability
_BLUNDER, _FEW = 20.0, 5.0  # times the usual highest count; which may be 0, with lumps of a few
_DOUBT = 2.0  # standard errors by which a density must beat counts, on whole numbers


class Assumptions(NamedTuple):
    """What the user has said of the target."""

    likelihood: str = "gaussian"
    transform: str | None = "auto"
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Pilot:
    training: Training
    rows: Ints
    kernel: Kernel
    fit: Fit
    problem: Problem  # on `rows`

    @property
    def merit(self) -> float:
        """The log evidence of the target in the user's units, and the warping's prior."""
        likelihood = self.training.likelihood
        jacobian = log_jacobian(likelihood, self.problem.observed.y)
        # Bounds speak for their link.
        is_warped = likelihood.fits_noise and likelihood.warping.transform not in (None, "link")
        return self.fit.log_evidence + jacobian - WARP_PRICE * is_warped

    @cached_property
    def judged(self) -> Ints:
        return np.union1d(self.rows, sample_rows(len(self.training.rows), _JUDGED_ROWS))

    @cached_property
    def left_out(self) -> Latent:
        """The belief about each of the judged rows, without its own help."""
        member = Member.of(self.training, self.kernel, self.fit.theta, self.problem)
        latent = member.latent(self.training.observed.X[self.judged])
        own = np.searchsorted(self.judged, self.rows)
        latent.mean[:, own], latent.variance[:, own], _ = self.problem.cavity(
            member.cov, member.theta
        )
        return latent

    @cached_property
    def predictive(self) -> Distribution:
        return self.problem.likelihood.predictive(self.left_out)

    @property
    def y(self) -> Floats:
        return self.training.observed.y[self.judged]

    def settled(self) -> Training:
        """Return the training set, under the likelihood as it was fitted."""
        observed, likelihood = self.training.observed, self.problem.likelihood
        if likelihood.needs_refining(observed.y):
            likelihood = likelihood.recentred(observed.take(self.judged), self.left_out)
        return self.training.with_likelihood(likelihood)


def log_jacobian(likelihood: Likelihood, y: Floats) -> float:
    """Return what turns the evidence of the standardised target into that of the user's."""
    if not likelihood.fits_noise:  # a probability, which no scale alters
        return 0.0
    return float(np.log(likelihood.warping.slope(y))[likelihood.warping.side(y) == 0].sum())


def pilot_kernel(training: Training, tied: bool = False) -> Kernel:
    if training.schema.is_curve:
        return Kernel.parse("LIN + PER * SE + MAT32")
    kinds = {column.kind == "category" for column in training.inputs}
    return Kernel([[Factor("CAT" if levels else "MAT32", tied=tied) for levels in kinds]])


def run_pilot(
    training: Training, kernel: Kernel, deadline: float, start: Pilot | None = None
) -> Pilot | None:
    rows, effort = sample_rows(len(training.rows), ROWS), Effort(tolerance=0.2, deadline=deadline)
    problem, geometry = training.exact_problem(rows), training.geometry(rows)
    cov = training.bind(kernel)
    parent = Parent(cov, start.fit.theta) if start else None
    try:
        found = fit_problem(problem, cov, geometry, effort, parent=parent)
        return Pilot(training, rows, kernel, *found)
    except FitError:
        return None


def warpings(y: Floats, assumed: Assumptions) -> list[Warping]:
    """Return those worth comparing, the plainest first."""
    is_auto = assumed.transform == "auto"
    floor = is_auto and assumed.low is None and rests_on_zero(y)
    soft_floor = assumed.low is None and not floor and bool(y.min() >= 0)
    plain = Warping(floor=floor, soft_floor=soft_floor, low=assumed.low, high=assumed.high)
    if not is_auto:
        return [replace(plain, transform=assumed.transform)]
    if len(np.unique(y)) <= 4:
        return [plain]
    # Over a narrow range, every power is nearly straight.
    names = [] if np.ptp(y) < 0.2 * y.min() else ["power", "log"]
    names += ["link"] if plain.has_bounds and plain.bounds != (0.0, math.inf) else []
    others = (replace(plain, transform=name) for name in names)
    return [plain, *(warping for warping in others if warping.takes(y).all())]


def choose_likelihood(
    training: Training, assumed: Assumptions, kernel: Kernel | None = None, deadline: float = np.inf
) -> Training:
    """Return the training set under the likelihood and the warping asked for, or the best ones."""
    if assumed.likelihood != Classes.name:  # which has no noise that copies could hide
        training = training.without_copies()
    y, kernel = training.observed.y, kernel or pilot_kernel(training, is_wide(training))
    kind = Gaussian if assumed.likelihood == "auto" else LIKELIHOODS[assumed.likelihood]

    def options(kind: type[Likelihood]) -> list[Training]:
        own_link = [Warping(low=assumed.low, high=assumed.high)]
        return [
            training.under(kind(w)) for w in (warpings(y, assumed) if kind.fits_noise else own_link)
        ]

    def best(kind: type[Likelihood]) -> Pilot | None:
        pilots: list[Pilot] = []
        for option in options(kind):
            # A series starts afresh, as a warping may bring out a cycle that the last fit missed.
            start = pilots[0] if pilots and not training.schema.is_series else None
            pilots += filter(None, [run_pilot(option, kernel, deadline, start)])
        return max(pilots, key=lambda pilot: pilot.merit, default=None)

    plain, *others = options(kind)
    is_settled = assumed.likelihood != "auto" and not others and kind is not Count
    if is_settled or not np.ptp(y) or not (chosen := best(kind)):
        return plain
    if assumed.likelihood == "auto":
        if _has_tails(chosen) and (heavy := best(Student)) and tails_pay(heavy, chosen):
            chosen = heavy
        is_whole = may_count(training, assumed)
        if is_whole and (counts := best(Count)) and not beats_counts(chosen, counts):
            chosen = counts
    return chosen.settled()


def _has_tails(gaussian: Pilot) -> bool:
    """Say, without another fit, whether Student's t suits the left-out errors better."""
    data, latent = gaussian.training.data.take(gaussian.judged), gaussian.left_out
    inside = gaussian.training.warping.side(gaussian.y) == 0
    squares = ((data.y - latent.mean[0]) ** 2 / (latent.variance[0] + data.noise(latent.noise)))[
        inside
    ]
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
    return bool(logs.sum(axis=1).max() - normal > _TAIL_PRICE / 2)


def tails_pay(heavy: Pilot, gaussian: Pilot) -> bool:
    y, pair = heavy.y, (heavy.predictive, gaussian.predictive)
    logs, errors = (
        [p.log_density(y).sum() for p in pair],
        [np.mean((p.mean() - y) ** 2) for p in pair],
    )
    return bool(logs[0] > logs[1] + _TAIL_PRICE and errors[0] <= _MOST_BIAS * errors[1])


def may_count(training: Training, assumed: Assumptions) -> bool:
    """A named warping or a known noise speaks of a measurement, not of a count."""
    y = training.observed.y
    is_small = 0 <= y.min() < _SMALL_COUNT and (y == np.round(y)).all()
    # Counts have no heavy tail in which to set a typing error aside.
    has_blunder = y.max() > _BLUNDER * (np.quantile(y, 0.98, method="lower") + _FEW)
    return bool(
        is_small and not has_blunder and assumed.transform == "auto" and training.noise is None
    )


def beats_counts(density: Pilot, counts: Pilot) -> bool:
    """Integrate the density over each unit, as only probabilities compare with probabilities."""
    y, cdf = counts.y, density.predictive.cdf
    shares = cdf(y + 0.5) - np.where(y > 0, cdf(y - 0.5), 0.0)
    gains = np.log(np.maximum(shares, 1e-16)) - np.maximum(counts.predictive.log_density(y), -37)
    return bool(gains.sum() > _DOUBT * gains.std() * math.sqrt(len(gains)))
