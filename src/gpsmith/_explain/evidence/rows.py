"""The rows on which findings are weighed: the target on the scale of a model's function."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gpsmith._gp.data import sample_rows
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats, Ints

MAX_ROWS = 20_000  # of more, a random sample, which aliases no cycle
_LEAST_VARIANCE = 1e-9  # of the standardised target; rounding errors lie below it


@dataclass(frozen=True, eq=False)
class Rows:
    """Standardised rows, in order of time if there is one.

    The noise variances are σ²·(noise + extra), for one σ² of at least `least_scale`.
    """

    X: Floats
    y: Floats
    noise: Floats
    extra: Floats  # of rows that lie far off
    least_scale: float
    time: int | None
    groups: Ints | None = None  # of rows that belong together, unless an input names them

    @classmethod
    def of(cls, member: GP, warping: Warping, time: int | None, function: int = 0) -> Self:
        """Return a member's rows, its outliers included. Counts and classes become sites."""
        dataset, likelihood = member.dataset, replace(member.likelihood, warping=warping)
        if likelihood.fits_noise:
            left = np.array(dataset.outliers, dtype=np.int64)
            if len(left):
                unfit = left[~likelihood.takes(dataset.y[left])]
                dataset = replace(dataset, outliers=tuple(unfit.tolist()))
            data = likelihood.first_sites(dataset.observed)[0]
        else:
            data = member.problem.sites[function]
        kept = sample_rows(len(data.y), MAX_ROWS)
        if time is not None:
            kept = kept[np.argsort(data.X[kept, time], kind="stable")]
        data = data.take(kept)
        noise = data.noise(member.noise(data.X))
        least = float(np.median(noise))
        noise, least = noise / least, _LEAST_VARIANCE if likelihood.fits_noise else least
        groups, labels = None, [j for j, c in enumerate(dataset.inputs) if c.kind == "category"]
        if dataset.groups is not None and not any(map(dataset.names_groups, labels)):
            used = kept if likelihood.fits_noise else member.among_used(kept)
            groups = dataset.groups.codes[dataset.rows[used]]
        return cls(data.X, data.y, noise, np.zeros(len(kept)), least, time, groups)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def x(self) -> Floats:
        return self.X[:, self.time]

    @cached_property
    def span(self) -> float:
        return float(self.x[-1] - self.x[0])

    @cached_property
    def t(self) -> Floats:
        """Time, from 0 to 1."""
        return (self.x - self.x[0]) / self.span

    @cached_property
    def gaps(self) -> Floats:
        return np.sort(np.diff(np.unique(self.t)))

    @property
    def gap(self) -> float:
        return float(self.gaps[len(self.gaps) // 2])

    @property
    def finest(self) -> float:
        """A short gap. Uneven times show cycles that are quicker than their usual gap."""
        return float(self.gaps[len(self.gaps) // 4])

    def scale(self, squares: float) -> float:
        """Return the best σ², given the sum of the whitened squares."""
        return max(squares / max(len(self) - 1, 1), self.least_scale)

    def log_likelihood(self, squares: float) -> float:
        """Return the part that depends on those squares."""
        scale = self.scale(squares)
        return -0.5 * ((len(self) - 1) * math.log(scale) + squares / scale)
