"""What every export needs of a fitted GP, on standardised data."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpsmith._data.columns import Column, encode_frame, own_columns
from gpsmith._data.dataset import Dataset
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._kernels.base import LINEAR_ROLES
from gpsmith._kernels.expression import Factor, terms_of
from gpsmith._model.gp import GP
from gpsmith._runtime.arrays import Floats

_SHRINK = 2.0**-100


class FittedFactor(NamedTuple):
    """A factor, the inputs that it reads, and the arguments of its formula in `BASES`."""

    factor: Factor
    columns: list[int]
    values: dict[str, Floats]
    limits: dict[str, Floats]  # where the user set some: (values, 2), with 0 or ∞ for none


def fitted_terms(member: GP) -> Iterator[tuple[float, list[FittedFactor]]]:
    """Yield each term's variance and factors."""
    cov, theta = member.cov, member.theta
    for t, term in enumerate(terms_of(member.kernel)):
        factors = []
        for factor, slots in zip(term, cov.slots[t], strict=True):
            values: dict[str, Floats] = {
                role: theta[i] if role in LINEAR_ROLES else np.exp(theta[i])
                for role, i in slots.items()
            }
            limits: dict[str, Floats] = {}
            for role, indices in slots.items():
                if cov.limits.keys() & indices:
                    ends = np.array([cov.limits.get(i, (-np.inf, np.inf)) for i in indices])
                    limits[role] = ends if role in LINEAR_ROLES else np.exp(ends)
            factors.append(FittedFactor(factor, cov.columns_of(factor), values, limits))
        yield math.exp(theta[cov.variances[t]]), factors


def whole_posterior(member: GP, library: str) -> Expansion:
    if (expansion := member.posterior.whole()) is None:
        raise ValueError(
            f"This model of {len(member.dataset.rows):,} rows uses {member.inference.name} "
            f"inference, which {library} lacks. Fit with n_inducing=1000 for a sparse GP, or None "
            "for an exact one."
        )
    return expansion


def jitter(member: GP, posterior: Expansion) -> float:
    """Return what the factorisation added to the diagonal, which an export must add as well."""
    A = member.cov.embed(member.kernel_theta, posterior.Z)
    diagonal = member.cov.diagonal(A)
    if posterior.L_B is None:
        diagonal = diagonal + member.inference.data.noise(member.noise(posterior.Z))
    added = float(np.mean(np.einsum("ij,ij->i", posterior.L, posterior.L) - diagonal))
    return added if added > 1e-12 * diagonal.mean() else 0.0


def input_scaling(dataset: Dataset) -> tuple[list[int], list[tuple[Floats, Floats]]]:
    """Return which columns the GP reads, and pairs (c, f), each for a step (x − c)·f.

    If a column is warped there are two steps, with asinh between them. The other columns pass
    through it so shrunk that it leaves them as they are, to the last bit.
    """
    used = [j for j, column in enumerate(dataset.columns) if not column.ignored]
    plain = np.array([(c.centre, 1 / c.scale if c.scale else 0.0) for c in dataset.inputs]).T
    anchors, knees = np.array([(column.anchor, column.knee) for column in dataset.inputs]).T
    if not knees.any():
        return used, [(plain[0], plain[1])]
    is_warped = knees > 0
    warping = np.array([anchors, 1 / np.where(is_warped, knees, 1.0)])
    first = np.where(is_warped, warping, plain * [[1.0], [_SHRINK]])
    second = np.where(is_warped, plain, [[0.0], [1 / _SHRINK]])
    return used, [(first[0], first[1]), (second[0], second[1])]


def encode(X: object, columns: tuple[Column, ...], by_name: bool) -> Floats:
    """Return all of a model's columns as numbers: dates as days since 1970, levels as positions."""
    frame, names = pd.DataFrame(X), [column.name for column in own_columns(columns)]
    if by_name and any(isinstance(name, str) for name in frame.columns):
        frame = frame.rename(columns=str)
        if lacking := [
            c.name for c in own_columns(columns) if not c.ignored and c.name not in frame
        ]:
            raise ValueError(f"X lacks the column {lacking[0]!r}, which the model needs.")
        frame = frame.reindex(columns=names)
    if frame.shape[1] != len(names):
        raise ValueError(f"X has {frame.shape[1]} columns. Give the model's {len(names)}: {names}.")
    numbers = encode_frame(columns, frame)
    for column, x in zip(columns, numbers.T, strict=True):
        if not column.ignored and np.isnan(x).any():
            raise ValueError(
                f"Column {column.name!r} has missing values, which an exported model cannot take. "
                "Fill them in, or predict with the gpsmith model."
            )
    return numbers
