"""GPs for a target of labels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from gpsmith._data.dataset import Dataset
from gpsmith._estimators.arguments import GivenRows, as_groups, as_weights, weighed
from gpsmith._estimators.base import GPEstimator
from gpsmith._estimators.fitting import KernelSearch, OneKernel
from gpsmith._estimators.labels import among, as_labels, position_of, with_classes
from gpsmith._explain.classes import ClassAccount
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike
from gpsmith._search.result import Selection
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._selection.request import Assumptions


class Classification(ClassifierMixin, GPEstimator):
    _page = "gpsmith._report.class_page"

    def _assumptions(self) -> Assumptions:
        return Assumptions("class")

    def _read(self, frame: pd.DataFrame, given: GivenRows, **roles: Any) -> Dataset:
        positions, classes = as_labels(given.y, len(frame))
        weights = as_weights(given.sample_weight, len(frame))
        positions = weighed(positions, weights)
        groups = as_groups(given.groups, positions)
        return with_classes(Dataset.read(frame, positions, None, weights, groups, **roles), classes)

    def _explain(self, selection: Selection) -> ClassAccount:
        return ClassAccount(selection.model, selection.trials, selection.notes)

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self._model.dataset.schema.classes)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn the classes.

        Parameters
        ----------
        X : array or data frame of shape (n, columns)
            Numbers, dates or categories. Missing values are filled in from similar rows.
        y : array of shape (n,)
            Labels: text, whole numbers or booleans. Rows without one are dropped.
        sample_weight, groups
            As in `GPRegressor.fit`.
        """
        return self._fit(X, GivenRows(y, None, sample_weight, groups))

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Take new rows of the known classes. The kernels and their hyperparameters stay."""
        frame, dataset = self._frame(X), self._model.dataset
        weights = as_weights(sample_weight, len(frame))
        positions = weighed(among(dataset.schema.classes, y, len(frame)), weights)
        return self._take_in(
            dataset.extended(frame, positions, None, weights, as_groups(groups, positions))
        )

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, as (n, classes), in the order of `classes_`."""
        inputs = self._inputs(X)
        return self._model.mean(inputs)

    def explain(self, X: Any, label: Any = None) -> pd.DataFrame:
        """Return each input's contribution to a class's probability, as `GPRegressor.explain` does.

        A row adds up to the probability of `label`, by default the last of `classes_`.
        """
        classes = self._model.dataset.schema.classes
        return self._contributions(
            X, len(classes) - 1 if label is None else position_of(label, classes)
        )

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class GPClassifier(OneKernel, Classification):
    """Gaussian process classification with a given kernel, for two or more classes.

    Parameters
    ----------
    kernel, n_inducing, max_iter, random_state
        As in `GPRegressor`. All the classes share the kernel and its parameters.

    Attributes
    ----------
    classes_ : array
    kernel_ : Kernel
    summary_ : FitSummary

    Examples
    --------
    >>> x = np.arange(20.0)[:, None]
    >>> model = GPClassifier(random_state=0).fit(x, ["low"] * 10 + ["high"] * 10)
    >>> model.predict([[2.0], [17.0]]).tolist()
    ['low', 'high']
    """

    _is_public = True

    def __init__(
        self,
        kernel: Kernel | str = "SE",
        *,
        n_inducing: int | str | None = "auto",
        max_iter: int = 100,
        random_state: Any = None,
    ):
        self.kernel = kernel
        self.n_inducing = n_inducing
        self.max_iter = max_iter
        self.random_state = random_state


class KernelSearchClassifier(KernelSearch, Classification):
    """Search for a composite kernel, and classify with an average of the good candidates.

    The arguments are those of `KernelSearchRegressor`, less the ones about the target's values.

    Attributes
    ----------
    classes_ : array
    kernel_ : Kernel
    summary_ : FitSummary
    candidates_ : list of Candidate
        All that were tried or have a weight, the best score first.
    """

    _is_public = True

    def __init__(
        self,
        *,
        strategy: str | DTERGENS = "auto",
        criterion: str = "auto",
        base_kernels: Sequence[Kernel | str] | None = None,
        include: Kernel | str | None = None,
        max_evaluations: int | str = "auto",
        max_time: float | None = None,
        n_inducing: int | str | None = "auto",
        checkpoint: PathLike | None = None,
        batch_size: int | str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ):
        self.strategy = strategy
        self.criterion = criterion
        self.base_kernels = base_kernels
        self.include = include
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.n_inducing = n_inducing
        self.checkpoint = checkpoint
        self.batch_size = batch_size
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def select(self, i: int | None = None) -> GPClassifier:
        """Return `candidates_[i]` as a fitted GPClassifier; by default the weightiest."""
        return self._select(i, GPClassifier)
