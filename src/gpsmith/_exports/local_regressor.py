"""Nearest-neighbour inference as a scikit-learn regressor, which scikit-learn itself lacks."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Kernel

from gpsmith._gp.inference.neighbours_index import NeighbourIndex
from gpsmith._runtime.arrays import Floats


class LocalRegressor(RegressorMixin, BaseEstimator):
    """Predicts each point by a GaussianProcessRegressor on the `count` rows nearest to it.

    `index` holds the training rows, so `fit` takes those same rows. `alpha` is their known noise.
    """

    def __init__(self, kernel: Kernel, index: NeighbourIndex, count: int, alpha: Floats):
        self.kernel, self.index, self.count, self.alpha = kernel, index, count, alpha

    def fit(self, X: Floats, y: Floats) -> Self:
        if len(X) != len(self.alpha):
            raise ValueError("This export rests on its own rows. Fit a gpsmith model to others.")
        self.X_train_, self.y_train_ = np.asarray(X), np.asarray(y)
        return self

    def predict(self, X: Floats, return_std: bool = False) -> Any:
        X, out = np.asarray(X), np.empty((2, len(X)))
        for i, rows in enumerate(self.index.nearest(X, self.count)):
            gp = GaussianProcessRegressor(self.kernel, alpha=self.alpha[rows], optimizer=None)
            gp.fit(self.X_train_[rows], self.y_train_[rows])
            out[:, [i]] = gp.predict(X[[i]], return_std=True)
        return tuple(out) if return_std else out[0]
