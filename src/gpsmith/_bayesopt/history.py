"""What the search is for, and what it has seen. Neither knows of any model."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import moocore
import numpy as np

from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.warping import penalties
from gpsmith._runtime.arrays import Floats, Ints

MAX_MODELLED = 1000  # finished trials


class Limit(NamedTuple):
    """The outcome in `column` must be at most `bound`, or at least it if `sign` is −1."""

    column: int
    bound: float
    sign: float = 1.0


@dataclass(frozen=True)
class Goal:
    """Minimise the first `n_objectives` outcomes, within the limits."""

    n_objectives: int = 1
    limits: tuple[Limit, ...] = ()

    def excess(self, Y: Floats) -> Floats:
        """Return how far each row breaks the limits, in sum. It is 0 just if the row meets them."""
        total = np.zeros(len(Y))
        for column, bound, sign in self.limits:
            over = np.fmax(sign * (Y[:, column] / 2 - bound / 2), 0.0)  # halves cannot overflow
            total += np.maximum(over / (over.max(initial=0.0) or 1.0), 1e-300 * (over > 0))
        return total


@dataclass(frozen=True)
class History:
    """The finished trials in order, and the pending ones. Points are rows of codes.

    A trial belongs to a run: 0 is the main search, and the others are its restarts.
    """

    X: Floats
    Y: Floats  # a column for each outcome; NaN where there is none
    failed: np.ndarray
    eligible: np.ndarray  # to be the best: it has a whole result, and lies in the space
    runs: Ints
    pending: Floats
    pending_runs: Ints

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "History":
        fields = ("X", "Y", "failed", "eligible", "runs")
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def within(self, space: Space) -> "History":
        """Keep the trials, finished or pending, in the space's context."""
        waiting = space.in_context(self.pending)
        return replace(
            self.take(space.in_context(self.X)),
            pending=self.pending[waiting],
            pending_runs=self.pending_runs[waiting],
        )

    def without_penalties(self) -> "History":
        """Count a trial as failed if an outcome is a stand-in such as 1e9."""
        marked = np.column_stack([penalties(y) for y in self.Y.T])
        Y = np.where(marked, np.nan, self.Y)
        return replace(self, Y=Y, failed=self.failed | marked.any(axis=1))

    def feasible(self, goal: Goal) -> np.ndarray:
        return self.eligible & ~self.failed & (goal.excess(self.Y) == 0)

    def ranking(self, goal: Goal) -> Ints:
        """Order the rows: the feasible ones by objective, then the others by how near they come."""
        objectives = np.nan_to_num(self.Y[:, : goal.n_objectives])
        rank = objectives[:, 0] if goal.n_objectives == 1 else moocore.pareto_rank(objectives)
        return np.lexsort((rank, ~self.eligible, goal.excess(self.Y), self.failed))

    def progress(self, goal: Goal) -> Floats:
        """Return a number for each row, which is below all earlier ones if that trial gained."""
        feasible, y = self.feasible(goal), self.Y[:, 0]
        if not feasible.any():
            return np.where(self.failed, len(goal.limits), goal.excess(self.Y))
        if goal.n_objectives == 1:
            return np.where(feasible, y, y[feasible].max())
        on_front = feasible.copy()
        on_front[feasible] = moocore.is_nondominated(self.Y[feasible, : goal.n_objectives])
        return -np.cumsum(on_front, dtype=float)

    def modelled(self, goal: Goal) -> "History":
        """Thin a long history to its best, its latest, and an even sample of the whole."""
        n, part = len(self), MAX_MODELLED // 4
        if n <= MAX_MODELLED:
            return self
        even = np.linspace(0, n - 1, 2 * part).astype(int)
        return self.take(np.unique([*self.ranking(goal)[:part], *range(n - part, n), *even]))
