"""Read a fit for the parts that do nothing, and for the columns that matter."""

import math

import numpy as np

from gpsmith._gp.data import NOISE
from gpsmith._gp.fitting.inheritance import log_gains
from gpsmith._kernels.base import BASES, Role
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Factor, Kernel, terms_of
from gpsmith._runtime.arrays import Floats
from gpsmith._search.grammar import simplify

_REACHES: tuple[Role, ...] = ("lengthscale", "roughness", "scale", "closeness")


def pruned(cov: Covariance, theta: Floats, tolerance: float, *, columns: bool) -> Kernel:
    """Drop the terms, factors and (if allowed) columns that vary by under `tolerance` noises."""
    amplitudes = (theta + log_gains(cov, theta))[cov.variances]
    floor, terms = theta[NOISE] + math.log(tolerance), []
    for term, slots, amplitude in zip(terms_of(cov.kernel), cov.slots, amplitudes, strict=True):
        if amplitude > floor:
            # Over one standard deviation, a factor of reach ℓ varies by about its amplitude / ℓ².
            longest = max((amplitude - floor) / 2, 1.0)
            kept = [
                _narrowed(factor, reaches(cov, theta, roles), longest, columns)
                for factor, roles in zip(term, slots, strict=True)
            ]
            if varying := [factor for factor in kept if factor]:
                terms.append(varying)
    return simplify(terms)


def _narrowed(
    factor: Factor, by_column: dict[str, float], longest: float, columns: bool
) -> Factor | None:
    if factor.name == "LIN" and by_column:  # its scales count only against each other
        longest += min(by_column.values())
    kept = tuple(sorted(name for name, reach in by_column.items() if reach < longest))
    if by_column and not kept:
        return None
    return factor._replace(columns=kept) if columns and len(kept) < len(by_column) else factor


def reaches(cov: Covariance, theta: Floats, slots: dict[Role, list[int]]) -> dict[str, float]:
    """Return the log lengthscale, or its like, of each column of a factor that is not tied."""
    indices = [i for role in _REACHES for i in slots.get(role, []) if cov.parameters[i].column >= 0]
    return {cov.columns[cov.parameters[i].column]: float(theta[i]) for i in indices}


def rank_columns(cov: Covariance, theta: Floats) -> list[str]:
    """Return the numeric columns, those along which the function varies most first."""
    weight = column_weights(cov, theta)
    return sorted(weight, key=lambda name: -weight[name])


def column_weights(cov: Covariance, theta: Floats) -> dict[str, float]:
    """Return roughly the variance of the function along each numeric column."""
    amplitudes = np.exp(theta + log_gains(cov, theta))[cov.variances]
    weight = {name: 0.0 for name in cov.columns if name not in cov.categorical}
    for term, slots, amplitude in zip(terms_of(cov.kernel), cov.slots, amplitudes, strict=True):
        for factor, roles in zip(term, slots, strict=True):
            for name, reach in reaches(cov, theta, roles).items():
                if name in weight and not BASES[factor.name].is_step:
                    weight[name] += amplitude / (1 + math.exp(2 * reach))
    return weight
