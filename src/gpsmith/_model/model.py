"""A weighted mixture of members, which predicts in the user's units."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from gpsmith._data.dataset import Dataset
from gpsmith._gp.likelihoods.distributions import Distribution, Mixture, usable_mean
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.member import Forecasting, Member
from gpsmith._runtime.arrays import Floats, Ints

_BLOCK_ROWS = 4096  # whose distributions are held at once


class Weighted(NamedTuple):
    member: Member
    weight: float = 1.0
    scale: float = 1.0  # of its variances
    prior: float | None = None  # its weight before validation; None if it is not validated


class ByLead(NamedTuple):
    """A member that takes a share of each forecast from the others, which depends on the lead."""

    member: Forecasting
    leads: tuple[float, ...]
    weights: tuple[float, ...]  # at those leads
    prior: float

    def weight(self, leads: Ints) -> Floats:
        """Interpolate, and fade out towards the member's reach, so that forecasts do not jump."""
        knots = np.log([*self.leads, self.member.reach + 1])
        return np.interp(np.log(leads), knots, [*self.weights, 0.0])


@dataclass(frozen=True, eq=False)
class Model:
    """The weights sum to 1, and at least one member is a GP on the user's own columns."""

    entries: tuple[Weighted, ...]
    by_lead: tuple[ByLead, ...] = ()  # which only `_model/forecasts.py` mixes in

    @classmethod
    def of(cls, member: GPMember) -> Self:
        """Return the model of one member, with its variances as they were fitted."""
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
    def _own(self) -> list[Weighted]:
        """The GPs on the user's columns, the weightiest kernel's first."""
        own = [entry for entry in self.entries if isinstance(entry.member, GPMember)]
        return sorted(own, key=lambda e: (-self.kernel_weights[e.member.kernel], -e.weight))

    @property
    def gps(self) -> list[tuple[GP, float]]:
        return [(cast(GPMember, entry.member).gp, entry.weight) for entry in self._own]

    @property
    def lead_member(self) -> GPMember:
        """The member that `kernel_`, the components and the exports are of."""
        return cast(GPMember, self._own[0].member)

    @property
    def group_scale(self) -> float:
        """That of the lead's variances, where held-out groups have set it; else 1."""
        return self._own[0].scale if self.dataset.groups else 1.0

    @property
    def lead(self) -> GP:
        return self.lead_member.gp

    @property
    def dataset(self) -> Dataset:
        return self.lead.dataset

    def on(self, dataset: Dataset) -> Self:
        """Return a copy whose members hold `dataset`, which must have the same rows."""
        entries = tuple(e._replace(member=e.member.on(dataset)) for e in self.entries)
        by_lead = tuple(e._replace(member=e.member.on(dataset)) for e in self.by_lead)
        return replace(self, entries=entries, by_lead=by_lead)

    def fresh(self) -> Self:
        """Return a copy without factorisations."""
        return self.on(self.dataset)

    def inputs(self, frame: pd.DataFrame) -> Floats:
        schema = self.dataset.schema
        return schema.standardise(schema.encode(frame))

    def mean(self, X: Floats) -> Floats:
        if len(self.entries) > 1:
            return self.summarise(X, lambda d, _: usable_mean(d))
        member, _, scale, _ = self.entries[0]
        return self._gather(X, lambda versions, _: member.mean(versions, scale))

    def std(self, X: Floats, *, of_mean: bool = False) -> Floats:
        return self.summarise(X, lambda d, _: np.sqrt(d.variance()), of_mean=of_mean)

    def quantiles(self, X: Floats, levels: Sequence[float], **options: Any) -> Floats:
        """Return (rows, levels). The options are those of `summarise`."""
        return self.summarise(X, lambda d, _: d.quantiles(levels), **options)

    def log_density(self, X: Floats, y: Floats) -> Floats:
        return self.summarise(X, lambda d, rows: d.log_density(y[rows]))

    def summarise(
        self,
        X: Floats,
        summary: Callable[[Distribution, Ints], Floats],
        *,
        of_mean: bool = False,
        noise: Floats | None = None,
    ) -> Floats:
        """Apply `summary` to the distribution of new observations, some rows of X at a time.

        `noise` is their known variance. With `of_mean`, the distribution is that of their mean.
        """

        def mixed(versions: Floats, rows: Ints) -> Floats:
            entries, known = self.entries, None if noise is None else noise[rows]
            if of_mean:
                entries = tuple(self._own)
                each = [cast(GPMember, e.member).curve(versions, e.scale) for e in entries]
            else:
                each = [e.member.predictive(versions, e.scale, known) for e in entries]
            return summary(Mixture.of(each, np.array([e.weight for e in entries])), rows)

        return self._gather(X, mixed)

    def _gather(self, X: Floats, compute: Callable[[Floats, Ints], Floats]) -> Floats:
        """Give `compute` each block of rows, with every completion of its missing inputs."""
        blocks, results = list(self._blocks(X)), []
        for rows in blocks:
            block = X[rows]
            versions = self.dataset.completions(block) if np.isnan(block).any() else block[None]
            results.append(compute(versions, rows))
        return np.concatenate(results)[np.argsort(np.concatenate(blocks))]

    def _blocks(self, X: Floats) -> Iterator[Ints]:
        """Keep rows with gaps apart, and a series' rows in order, as local posteriors like them."""
        order = np.argsort(X[:, self.dataset.schema.time or 0], kind="stable")
        gaps = np.isnan(X[order]).any(axis=1)
        for rows in (order[~gaps], order[gaps]) if 0 < gaps.sum() < len(X) else (order,):
            yield from np.array_split(rows, len(rows) // _BLOCK_ROWS + 1)

    def covariance(self, X: Floats) -> Floats:
        """Return that of the mean curve: within the members, and between them."""
        X, total = self.dataset.filled(X), sum(entry.weight for entry in self._own)
        K, means = np.zeros((len(X), len(X))), []
        for member, weight, scale, _ in self._own:
            curve = cast(GPMember, member).curve(X[None], scale)
            sd = np.sqrt(curve.variance())
            K += weight / total * cast(GPMember, member).correlation(X) * np.outer(sd, sd)
            means.append(curve.mean())
        weights = np.array([entry.weight for entry in self._own]) / total
        spread = means - weights @ means
        return K + spread.T @ (weights[:, None] * spread)

    def sample(
        self, X: Floats, n_samples: int, rng: np.random.Generator, *, of_mean: bool = False
    ) -> Floats:
        """Draw jointly, as (rows, n_samples). Each draw is of one member and one completion."""
        entries, draws = self._own if of_mean else self.entries, np.empty((len(X), n_samples))
        versions = self.dataset.completions(X) if np.isnan(X).any() else X[None]
        weights = np.repeat([entry.weight for entry in entries], len(versions))
        owners = rng.choice(len(weights), n_samples, p=weights / weights.sum())
        for i in np.unique(owners):
            (member, _, scale, _), rows = entries[i // len(versions)], versions[i % len(versions)]
            options = {"of_mean": True} if of_mean else {}
            draws[:, owners == i] = member.sample(rows, scale, np.sum(owners == i), rng, **options)
        return draws
