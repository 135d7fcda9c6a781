"""The terms of a fitted kernel, in the user's units."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gpsmith._data.columns import Column
from gpsmith._gp.data import sample_rows
from gpsmith._kernels.base import Role
from gpsmith._kernels.expression import Kernel, terms_of
from gpsmith._model.gp import GP

_SAMPLE = 5000  # rows on which shares are measured
_REGIONS = 20  # of a posterior that pays a factorisation for each
_FLAT_ROUGHNESS = 30.0  # beyond it, PER moves by under a quarter of a percent along a column


@dataclass(frozen=True)
class Component:
    """One term of a fitted kernel.

    Attributes
    ----------
    kernel : Kernel
    description : str
        What it does over the training rows, in words.
    variance_share : float
        Its part of the variance over the training rows. The shares and the noise's sum to 1.
    periods : list of float
        The lengths of its cycles, in the column's unit, and in days for dates. In a series, a PER
        that moves the prediction by no more than chance has none.
    parameters : dict
        Fitted values by names such as "PER.period[date]", in the user's units. A point in time is
        ISO text, and the variance is on the warped scale if the target is warped.
    """

    kernel: Kernel
    description: str
    variance_share: float
    periods: list[float]
    parameters: dict[str, float | str]


def find_components(member: GP) -> dict[int, Component]:
    """Return the components by the index of their term, the largest first, with no description."""
    X = member.dataset.observed.X
    X = X[sample_rows(len(X), _SAMPLE)]
    regions = member.posterior.regions(X)
    distinct = np.unique(regions)
    X = X[np.isin(regions, distinct[:: -(-len(distinct) // _REGIONS)])]
    white = member.cov.white_by_term(member.cov.embed(member.kernel_theta, X)).mean(axis=1)
    variances = white + member.posterior.term_means(X).var(axis=1)
    shares = variances / (variances.sum() + member.likelihood.noise_variance)
    return {int(t): _component(member, t, float(shares[t])) for t in np.argsort(-shares)}


def check_shares(components: Iterable[Component]) -> None:
    if not all(np.isfinite(component.variance_share) for component in components):
        raise ValueError("Its parameters give no finite prediction.")


def _component(member: GP, t: int, share: float) -> Component:
    cov, theta, dataset = member.cov, member.theta, member.dataset
    term, periods = terms_of(member.kernel)[t], []
    parameters: dict[str, float | str] = {}
    parameters["variance"] = math.exp(theta[cov.variances[t]]) * member.warping.scale**2
    counts: Counter[str] = Counter()
    for factor, slots in zip(term, cov.slots[t], strict=True):
        counts[factor.name] += 1
        label = factor.name + (f"#{counts[factor.name]}" if counts[factor.name] > 1 else "")
        for role, indices in slots.items():
            for k, index in enumerate(indices):
                if role == "mixing":
                    pair = ", ".join(cov.columns[j] for j in cov.parameters[index][3:])
                    parameters[f"{label}.mixing[{pair}]"] = float(theta[index])
                    continue
                if role in ("alpha", "offset"):
                    parameters[f"{label}.{role}"] = math.exp(theta[index])
                    continue
                position = cov.columns_of(factor)[k]
                column = dataset.inputs[position]
                name, value = _in_user_units(role, theta[index], column)
                parameters[f"{label}.{name}[{column.name}]"] = value
                if role == "period":
                    repeats = (
                        math.exp(theta[index]) <= np.ptp(dataset.observed.X[:, position]) * 1.001
                    )
                    # Alone, a PER as smooth as that is a pure sine with a large variance.
                    alone = len(term) == len(indices) == 1
                    if repeats and (
                        alone or theta[slots["roughness"][k]] < math.log(_FLAT_ROUGHNESS)
                    ):
                        periods.append(float(value))
    return Component(Kernel([term]), "", share, periods, parameters)


def _in_user_units(role: Role, value: float, column: Column) -> tuple[str, float | str]:
    if role in ("origin", "place"):
        point = float(column.restore(value))
        if column.kind == "date":
            return role, column.decode(np.array([point])).iloc[0].round("s").isoformat()
        return role, point
    if role == "closeness":
        return "correlation", math.exp(-0.5 * math.exp(-2 * value))
    name = "lengthscale" if role in ("roughness", "scale") else role
    return name, math.exp(value) * (1.0 if role == "roughness" else column.unit)
