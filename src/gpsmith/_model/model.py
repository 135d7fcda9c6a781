"""A weighted mixture of members, which predicts in the user's units."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, Mixture
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp_member import GPMember
from gpsmith._model.member import Member
from gpsmith._runtime.arrays import Floats, Ints

_BLOCK_ROWS = 4096  # whose distributions are held at once


class Weighted(NamedTuple):
    member: Member
    weight: float = 1.0
    scale: float = 1.0  # of its variances
    prior: float | None = None  # its weight before validation; None if it is not validated


@dataclass(frozen=True, eq=False)
class Model:
    """The weights sum to 1, and at least one member is a GP on the user's own columns."""

    entries: tuple[Weighted, ...]

    @classmethod
    def of(cls, member: GPMember) -> Self:
        """Return the plain GP, with its variances as they were fitted."""
        return cls((Weighted(member),))

    @property
    def members(self) -> list[Member]:
        return [entry.member for entry in self.entries]

    @cached_property
    def kernel_weights(self) -> Counter[Kernel]:
        """Members that differ only in their likelihood count as one candidate."""
        weights = Counter[Kernel]()
        for entry in self.entries:
            weights[entry.member.kernel] += entry.weight  # type: ignore[assignment]
        return weights

    @cached_property
    def gps(self) -> list[tuple[GPMember, float]]:
        """The GPs on the user's columns with their weights, the weightiest kernel's first."""
        gps = [(e.member, e.weight) for e in self.entries if isinstance(e.member, GPMember)]
        return sorted(gps, key=lambda pair: (-self.kernel_weights[pair[0].kernel], -pair[1]))

    @property
    def lead(self) -> GPMember:
        """The member that `kernel_`, the components and the exports are of."""
        return self.gps[0][0]

    @property
    def dataset(self) -> Dataset:
        return self.lead.dataset

    def on(self, dataset: Dataset) -> Self:
        """Return a copy whose members hold `dataset`, which must have the same rows."""
        entries = (e._replace(member=replace(e.member, dataset=dataset)) for e in self.entries)  # type: ignore[type-var]
        return type(self)(tuple(entries))

    def fresh(self) -> Self:
        """Return a copy without factorisations."""
        return self.on(self.dataset)

    def inputs(self, frame: pd.DataFrame) -> Floats:
        schema = self.dataset.schema
        return schema.standardise(schema.encode(frame))

    def predict(self, X: Floats) -> Floats:
        """Return the median under a warping, and else the mean."""
        gps = [member for member, _ in self.gps]
        is_warped = not all(member.warping.is_straight for member in gps)
        if is_warped and all(member.likelihood.is_symmetric for member in gps):
            return self.quantiles(X, [0.5])[:, 0]
        return self.mean(X)

    def mean(self, X: Floats) -> Floats:
        def average(parts: list[tuple[Weighted, Floats]], _: Ints) -> Floats:
            means = [entry.member.mean(x, entry.scale) for entry, x in parts]
            mean = np.tensordot([entry.weight for entry, _ in parts], means, axes=1)
            # Rounding must not carry the average past a bound on which all the parts lie.
            return np.clip(mean, np.min(means, axis=0), np.max(means, axis=0))

        return self._gather(X, average)

    def std(self, X: Floats) -> Floats:
        return self.summarise(X, lambda d, _: np.sqrt(d.variance()))

    def quantiles(self, X: Floats, levels: Sequence[float]) -> Floats:
        """Return (rows, levels)."""
        return self.summarise(X, lambda d, _: d.quantiles(levels))

    def log_density(self, X: Floats, y: Floats) -> Floats:
        return self.summarise(X, lambda d, rows: d.log_density(y[rows]))

    def summarise(self, X: Floats, summary: Callable[[Distribution, Ints], Floats]) -> Floats:
        """Apply `summary` to the distribution of new observations, some rows of X at a time."""

        def mixed(parts: list[tuple[Weighted, Floats]], rows: Ints) -> Floats:
            each = [entry.member.predictive(x, entry.scale) for entry, x in parts]
            weights = np.array([entry.weight for entry, _ in parts])
            return summary(each[0] if len(each) == 1 else Mixture(each, weights), rows)

        return self._gather(X, mixed)

    def _gather(
        self, X: Floats, compute: Callable[[list[tuple[Weighted, Floats]], Ints], Floats]
    ) -> Floats:
        """Give `compute` each member with each completion of a block's missing inputs."""
        blocks, results = list(self._blocks(X)), []
        for rows in blocks:
            block = X[rows]
            versions = self.dataset.completions(block) if np.isnan(block).any() else block[None]
            shares = [e._replace(weight=e.weight / len(versions)) for e in self.entries]
            results.append(compute([(entry, x) for entry in shares for x in versions], rows))
        return np.concatenate(results)[np.argsort(np.concatenate(blocks))]

    def _blocks(self, X: Floats) -> Iterator[Ints]:
        """Keep rows with gaps apart, and a series' rows in order, as local posteriors like them."""
        order = np.argsort(X[:, self.dataset.schema.time or 0], kind="stable")
        gaps = np.isnan(X[order]).any(axis=1)
        for rows in (order[~gaps], order[gaps]) if 0 < gaps.sum() < len(X) else (order,):
            yield from np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)

    def filled(self, X: Floats) -> Floats:
        """Return X with one value for each missing input."""
        gaps, X = np.isnan(X).any(axis=1), X.copy()
        if gaps.any():
            X[gaps] = self.dataset.completions(X[gaps]).mean(axis=0)
        return X

    def sample(self, X: Floats, n_samples: int, rng: np.random.Generator) -> Floats:
        """Draw new observations jointly, as (rows, n_samples). Each draw is of one member."""
        X, draws = self.filled(X), np.empty((len(X), n_samples))
        owners = rng.choice(len(self.entries), n_samples, p=[e.weight for e in self.entries])
        for i in np.unique(owners):
            member, _, scale, _ = self.entries[i]
            draws[:, owners == i] = member.sample(X, scale, np.sum(owners == i), rng)
        return draws
