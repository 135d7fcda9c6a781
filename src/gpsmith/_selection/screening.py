"""Find the few columns of a wide table that stand out from chance."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from gpsmith._gp.data import Data, sample_rows
from gpsmith._runtime.arrays import Floats

_ROWS = 2000
_MOST = 20
_FALSE_ALARMS = 0.5  # expected among all the columns, at each step
_DEGREE = 3  # of the curve that is tried beside a line
_LEVELS = 8  # the commonest, by which a category is tried
_LEAST_SIZE = 1e-9  # a sum of squares; anything less is rounding


def screen_columns(data: Data, is_category: list[bool]) -> list[int]:
    """Take, one by one, the column that best explains what the others taken leave, by an F test.

    Each enters as a line and, in a second try, as a curve. The test allows for the many tries.
    """
    X, y = data.take(sample_rows(len(data.y), _ROWS))[:2]
    ranks = 2 * pd.DataFrame(X).rank().to_numpy() / len(X) - 1
    numeric = [j for j, category in enumerate(is_category) if not category]
    levels = [j for j, category in enumerate(is_category) if category]
    curves = np.stack([X, *(ranks**k for k in range(2, _DEGREE + 1))], axis=-1)[:, numeric]
    tries = [(numeric, curves[:, :, :1].copy()), (numeric, curves)] if numeric else []
    if levels:
        tries.append((levels, np.stack([_indicators(X[:, j]) for j in levels], axis=1)))
    taken, freedom, basis = list[int](), len(y), np.full((len(y), 1), len(y) ** -0.5)
    while len(taken) < _MOST and (freedom := freedom - basis.shape[1]) > 2 * _LEVELS:
        y, options = y - basis @ (basis.T @ y), []
        for columns, features in tries:
            features -= np.tensordot(basis, np.tensordot(basis, features, (0, 0)), 1)
            chances = np.where(np.isin(columns, taken), 1.0, _chances(features, y, freedom))
            best = int(chances.argmin())
            options.append((chances[best], columns[best], features[:, best]))
        chance, column, features = min(options, key=lambda option: option[0])
        if chance * sum(len(columns) for columns, _ in tries) >= _FALSE_ALARMS:
            break
        taken.append(column)
        axes, sizes, _ = np.linalg.svd(features, full_matrices=False)
        basis = axes[:, sizes**2 > _LEAST_SIZE]
    return taken


def _chances(features: Floats, y: Floats, freedom: int) -> Floats:
    """Return the p-value of each column's features, which are (rows, columns, features)."""
    sizes, axes = np.linalg.eigh(np.einsum("nci,ncj->cij", features, features))
    is_real = sizes > _LEAST_SIZE
    pulls = np.einsum("cij,ci->cj", axes, np.tensordot(y, features, 1))
    explained = (is_real * pulls**2 / np.maximum(sizes, _LEAST_SIZE)).sum(axis=1)
    count = np.maximum(is_real.sum(axis=1), 1)
    left = np.maximum(y @ y - explained, _LEAST_SIZE)
    return fdtrc(count, freedom - count, explained / count / (left / (freedom - count)))


def _indicators(codes: Floats) -> Floats:
    levels, counts = np.unique(codes, return_counts=True)
    commonest = np.resize(levels[np.argsort(-counts, kind="stable")], _LEVELS)
    return (codes[:, None] == commonest).astype(np.float64)
