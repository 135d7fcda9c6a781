"""Predict each group of rows from the other groups alone."""

from collections.abc import Sequence

import numpy as np

from gpsmith._gp.data import fitted_noise, sample_rows
from gpsmith._gp.inference.batches import BatchPosterior
from gpsmith._gp.inference.exact import ExactPosterior
from gpsmith._gp.inference.protocol import Inference, Posterior
from gpsmith._gp.linalg import inverse_factor
from gpsmith._runtime.arrays import Floats, Ints

_FOLDS = 5  # of whole groups, where each one costs a pass over the rows


def groups_left_out(
    engines: Sequence[Inference], posteriors: Sequence[Posterior], groups: Ints, limit: int
) -> tuple[Ints, Floats]:
    """Return some rows, and each function's moments there, as (mean or variance, functions, rows).

    An approximate method predicts at most `limit` rows, the same for every kernel.
    """
    first, moments = posteriors[0], np.empty((2, len(posteriors), len(groups)))
    if type(first) is ExactPosterior:
        return np.arange(len(groups)), _exactly(posteriors, groups)  # type: ignore[arg-type]
    if isinstance(first, BatchPosterior):
        for i, batch in enumerate(first.batches):
            parts = [posterior.parts[i] for posterior in posteriors]  # type: ignore[attr-defined]
            moments[..., batch] = _exactly(parts, groups[batch])
        return np.arange(len(groups)), moments
    rows, numbers = sample_rows(len(groups), limit), np.unique(groups, return_inverse=True)[1]
    folds = np.random.default_rng(0).permutation(numbers.max() + 1)[numbers] % _FOLDS
    for fold in np.unique(folds[rows]):
        known, held = np.flatnonzero(folds != fold), rows[folds[rows] == fold]
        known = known if len(known) else held  # a sample of the rows may hold one group only
        for k, engine in enumerate(engines):
            others = engine.on(engine.data.take(known)).condition(first.cov, first.theta)
            moments[:, k, held] = others.predict(engine.data.X[held])
    return rows, moments[..., rows]


def _exactly(posteriors: Sequence[ExactPosterior], groups: Ints) -> Floats:
    """A group's residuals have the covariance C and the values Cα, where C⁻¹ is K⁻¹'s block."""
    moments, L = np.empty((2, len(posteriors), len(groups))), None
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    for k, posterior in enumerate(posteriors):
        data, expansion = posterior.data, posterior.whole()
        if expansion.L is not L:  # as classes share it
            L, inverse = expansion.L, inverse_factor(expansion.L)
            blocks = [np.linalg.inv(inverse[:, rows].T @ inverse[:, rows]) for rows in members]
        noise = data.noise(fitted_noise(posterior.cov, posterior.theta, data.X))
        for rows, C in zip(members, blocks, strict=True):
            moments[0, k, rows] = data.y[rows] - C @ expansion.weights[rows]
            moments[1, k, rows] = np.maximum(C.diagonal() - noise[rows], 0.0)
    return moments
