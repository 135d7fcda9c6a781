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
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.models import AdditiveModel
from gpsmith._bayesopt.surrogate.posterior import Change, SurrogatePosterior
from gpsmith._bayesopt.surrogate.warping import Warped, logarithmic
from gpsmith._gp.linalg import cholesky
from gpsmith._runtime.arrays import Floats

_CHUNK = 4096  # points at once, which bounds the memory
_WIDEST_GAP = 4.0  # in standard deviations, about the whole range of an outcome
# A gain in one objective must reach this share of the loss in the others. Otherwise a model's
# rounding error would put a poor trial on the front.
_LEAST_TRADE = 0.01


class StudyPosterior:
    """One posterior for each outcome, with pending trials fantasised at their predicted means.

    `points` holds the finished points and then the pending ones, and `means` each outcome's
    posterior mean there, on its own warped scale. A pending trial can be an incumbent.

    Every trial informs the models, but only those in the space's context are `rivals`. Until one
    of those is feasible, all are, each by its `standing`: its means once moved into the context.

    With a `knee`, the first outcome gets a logarithm even if its model has no need of one.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal,
        history: History,
        models: Sequence[AdditiveModel],
        success: Sequence[Feasibility],
        knee: float | None = None,
    ):
        self.goal, self.history, self.success = goal, history, success
        self.space = space
        self.points = np.vstack([history.X, history.pending])
        self.outcomes: list[SurrogatePosterior] = []
        self.warps: list[Warped] = []
        self._places = []  # of each point, among each posterior's rows
        for model, y in zip(models, history.Y.T, strict=True):
            # Failed points come last. They have no value, but nothing more can be learnt there.
            known, n = ~np.isnan(y), (~np.isnan(y)).sum()
            order = np.argsort(np.append(2 * ~known, np.ones(len(history.pending))), kind="stable")
            L = cholesky(model.gram(self.points[order]))[0]
            warp = model.warp(history.X[known], y[known], L[:n, :n])
            if knee and not self.warps and not warp.logarithms:
                warp = logarithmic(y[known], knee)
            self.warps.append(warp)
            self.outcomes.append(SurrogatePosterior(model, self.points[order], warp.z, L))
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
        self.rivals, self.standing = space.in_context(self.points), self.means
        if space.context and not (self.feasible & self.rivals).any():
            moved = space.placed(self.points)
            self.standing = np.column_stack([each.at(moved)[0] for each in self.outcomes])
            self.rivals = np.ones(len(moved), dtype=bool)
        self.feasible &= self.rivals

    @cached_property
    def incumbents(self) -> np.ndarray:
        """The rows that no feasible row beats or, if none is feasible, the one nearest to it."""
        rows = np.flatnonzero(self.feasible)
        if not len(rows):
            failed = np.append(self.history.failed, np.zeros(len(self.history.pending)))
            return np.lexsort((self.standing[:, 0], self.excess, failed))[:1]
        if self.goal.n_objectives == 1:
            return rows[[self.standing[rows, 0].argmin()]]
        means = self.standing[rows, : self.goal.n_objectives]
        return rows[moocore.is_nondominated(means + _LEAST_TRADE * means.sum(axis=1)[:, None])]

    def recommended_row(self) -> int:
        """Return the row to recommend: the lowest in the first objective's mean plus one deviation,
        among the feasible rows that the models also take to be feasible."""
        rows = np.flatnonzero(self.feasible & (self.excess == 0))
        rows = rows if len(rows) else self.incumbents
        return int(rows[np.argmin(np.add(*self.outcomes[0].at(self.points[rows])))])

    def active(self, row: int) -> np.ndarray:
        """Mark the variables that can move from this row."""
        return self.space.active(self.space.placed(self.points[[row]]))[0] & ~self.space.fixed

    def change(self, column: int, row: int) -> Change:
        return Change(self.outcomes[column], self._places[column][row])

    def acquisition(self, exploration: float, rng: np.random.Generator) -> Acquisition:
        """Return the acquisition function: feasibility alone, until some trial is feasible."""
        criteria: list[Criterion] = [*self.limits, *self.success]
        if self.feasible.any() or not self.limits:
            criteria.append(self._gain(exploration, rng))
        return Acquisition(criteria)

    def improvement(self, exploration: float) -> ExpectedImprovement:
        """Return the expected improvement in the first objective."""
        row = self.incumbents[self.standing[self.incumbents, 0].argmin()]
        margin = self.standing[row, 0] - self.means[row, 0]
        return ExpectedImprovement(self.change(0, row), exploration, margin)

    def _gain(self, exploration: float, rng: np.random.Generator) -> Criterion:
        count = self.goal.n_objectives
        if count == 1:
            return self.improvement(exploration)
        # The reference lies a little beyond the front. Now and then it lies as far out as the
        # worst result, so that a front that is too short can grow.
        front = self.standing[self.incumbents, :count]
        nadir, worst = front.max(axis=0), self.standing[:, :count].max(axis=0)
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
        parts = np.array_split(points, len(points) // _CHUNK + 1)
        mean, sd = np.hstack([self.outcomes[column].at(part) for part in parts])
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        values = self.warps[column].restore(mean[:, None] + sd[:, None] * nodes)
        weights /= weights.sum()
        with np.errstate(over="ignore", invalid="ignore"):
            expected = values @ weights
            return expected, np.hypot.reduce((values - expected[:, None]) * weights**0.5, axis=1)
