"""The posterior of every outcome, given a history: the incumbents and the acquisition."""

from collections.abc import Sequence
from functools import cached_property

import moocore
import numpy as np

from gpsmith._bayesopt.acquisition.criteria import (
    Acquisition,
    Criterion,
    ExpectedImprovement,
    Feasibility,
)
from gpsmith._bayesopt.acquisition.volume import HypervolumeImprovement
from gpsmith._bayesopt.history import Goal, History, Limit
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.posterior import Change, SurrogatePosterior
from gpsmith._bayesopt.surrogate.warping import Warped, likeliest_warp, standardised
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_BORDER_STD = 0.15  # of the gap between success and failure: a smooth model of a border is too sure
_WIDEST_GAP = 4.0  # in standard deviations, about the whole range of an outcome
# A gain in one objective must reach this share of the loss in the others. Otherwise a model's
# rounding error would put a poor trial on the front.
_LEAST_TRADE = 0.01
# A short step is lost in noise, so the exploration weight grows by this times the noise's share
# of the variance, up to a limit. On noisy Hartmann-6, 3.5 gave a mean regret of 0.41, and 1, 0.49.
_NOISY_EXPLORATION, _MOST_NOISY_EXPLORATION = 18.0, 4.0


class StudyPosterior:
    """One posterior for each outcome, with pending trials fantasised at their predicted means.

    `points` holds the finished points and then the pending ones, and `means` each outcome's
    posterior mean there, on its own warped scale. A pending trial can be an incumbent.
    """

    def __init__(
        self,
        goal: Goal,
        history: History,
        models: Sequence[AdditiveModel],
        success: Sequence[Feasibility],
    ):
        self.goal, self.history, self.success = goal, history, success
        self.space = models[0].space
        self.points = np.vstack([history.X, history.pending])
        self.outcomes: list[SurrogatePosterior] = []
        self.warps: list[Warped] = []
        self._places = []  # of each point, among each posterior's rows
        for model, y in zip(models, history.Y.T, strict=True):
            # Failed points come last. They have no value, but nothing more can be learnt there.
            known, n = ~np.isnan(y), (~np.isnan(y)).sum()
            order = np.argsort(np.append(2 * ~known, np.ones(len(history.pending))), kind="stable")
            L = cholesky(model.gram(self.points[order]))[0]
            self.warps.append(likeliest_warp(y[known], L[:n, :n]))
            self.outcomes.append(SurrogatePosterior(model, self.points[order], self.warps[-1].z, L))
            self._places.append(np.argsort(order))
        self.means = np.column_stack(
            [posterior.means[at] for posterior, at in zip(self.outcomes, self._places, strict=True)]
        )
        self.limits = [self._feasibility(limit) for limit in goal.limits]
        # Rows that count as feasible, and how far the models put each row beyond the limits.
        self.excess = np.zeros(len(self.points))
        for limit, chance in zip(goal.limits, self.limits, strict=True):
            self.excess += np.maximum(limit.sign * (self.means[:, limit.column] - chance.bound), 0)
        self.feasible = np.append(history.feasible(goal), self.excess[len(history) :] == 0)

    @cached_property
    def incumbents(self) -> np.ndarray:
        """The rows that no feasible row beats or, if none is feasible, the one nearest to it."""
        rows = np.flatnonzero(self.feasible)
        if not len(rows):
            failed = np.append(self.history.failed, np.zeros(len(self.history.pending)))
            return np.lexsort((self.means[:, 0], self.excess, failed))[:1]
        if self.goal.n_objectives == 1:
            return rows[[self.means[rows, 0].argmin()]]
        means = self.means[rows, : self.goal.n_objectives]
        return rows[moocore.is_nondominated(means + _LEAST_TRADE * means.sum(axis=1)[:, None])]

    def recommended_row(self) -> int:
        """Return the row to recommend: the lowest in the first objective's mean plus one deviation,
        among the feasible rows that the models also take to be feasible."""
        rows = np.flatnonzero(self.feasible & (self.excess == 0))
        rows = rows if len(rows) else self.incumbents
        return int(rows[np.argmin(np.add(*self.outcomes[0].at(self.points[rows])))])

    def active(self, row: int) -> np.ndarray:
        return self.space.active(self.points[[row]])[0]

    def change(self, column: int, row: int) -> Change:
        return Change(self.outcomes[column], self._places[column][row])

    def acquisition(self, exploration: float, rng: np.random.Generator) -> Acquisition:
        """Return the acquisition function: feasibility alone, until some trial is feasible."""
        criteria: list[Criterion] = [*self.limits, *self.success]
        if self.feasible.any() or not self.limits:
            criteria.append(self._gain(exploration, rng))
        return Acquisition(criteria)

    def _gain(self, exploration: float, rng: np.random.Generator) -> Criterion:
        count = self.goal.n_objectives
        noise = max(posterior.noise_variance for posterior in self.outcomes[:count])
        exploration *= min(1 + _NOISY_EXPLORATION * noise, _MOST_NOISY_EXPLORATION)
        if count == 1:
            return ExpectedImprovement(self.change(0, self.incumbents[0]), exploration)
        # The reference lies a little beyond the front. Now and then it lies as far out as the
        # worst result, so that a front that is too short can grow.
        front = self.means[self.incumbents, :count]
        nadir, worst = front.max(axis=0), self.means[:, :count].max(axis=0)
        beyond = 0.1 * np.ptp(front, axis=0) + 10 ** rng.uniform(-2.5, 0) * (worst - nadir + 0.1)
        return HypervolumeImprovement(self.outcomes[:count], front, nadir + beyond, exploration)

    def _feasibility(self, limit: Limit) -> Feasibility:
        """Return the probability that a limit is met, as a criterion.

        An outcome such as max(0, g) sits on its bound wherever it is met. The border then lies
        between that value and the nearest that breaks the limit.
        """
        column, bound, sign = limit
        y, warp = self.history.Y[:, column], self.warps[column]
        border = warp.apply(bound)
        if (y == bound).sum() > 1:
            beyond = sign * (warp.z - border)
            border += (
                sign * beyond[sign * y[~np.isnan(y)] > sign * bound].min(initial=_WIDEST_GAP) / 2
            )
        return Feasibility(self.outcomes[column], border, sign)

    def predict(self, column: int, points: Floats) -> tuple[Floats, Floats]:
        """Return an outcome's mean and standard deviation without noise, on its own scale."""
        mean, sd = self.outcomes[column].at(points)
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        values = self.warps[column].restore(mean[:, None] + sd[:, None] * nodes)
        weights /= weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            expected = values @ weights
            return expected, np.hypot.reduce((values - expected[:, None]) * weights**0.5, axis=1)


def chance_of_success(history: History, model: AdditiveModel) -> Feasibility:
    """Return a power of the chance that a trial does not fail.

    Improvement spans so many magnitudes that a fixed power either smothers it or is ignored. So
    the power rises tenfold for each recent failure, but only for three turns after the last one:
    failures that are mere bad luck then delay the search without ending it.
    """
    failed = history.failed
    z = standardised(1.0 * failed).z
    posterior = SurrogatePosterior(model, history.X, z, cholesky(model.gram(history.X))[0])
    power = 5.0 * 10.0 ** (failed[-20:].sum() if failed[-3:].any() else 0)
    extra_variance = posterior.noise_variance + (_BORDER_STD * np.ptp(z)) ** 2
    return Feasibility(posterior, (z.min() + z.max()) / 2, 1.0, power, extra_variance)
