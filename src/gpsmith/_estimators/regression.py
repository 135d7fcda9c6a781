"""What both regressors do."""

import time
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from sklearn.base import RegressorMixin

from gpsmith._data.dataset import Dataset
from gpsmith._estimators.arguments import (
    GivenRows,
    as_column,
    as_groups,
    as_noise,
    as_target,
    as_weights,
    weighed,
)
from gpsmith._estimators.assumptions import check_target, read_assumptions, within_percent
from gpsmith._estimators.base import GPEstimator
from gpsmith._estimators.predicting import PredictsNumbers
from gpsmith._explain.account import Account
from gpsmith._model.components import check_shares
from gpsmith._runtime.arrays import Floats
from gpsmith._search.result import Selection
from gpsmith._selection.pipeline import select_model
from gpsmith._selection.request import Assumptions, Request
from gpsmith._tables.frames import is_percentage


class Regression(RegressorMixin, PredictsNumbers, GPEstimator):
    warping: Any
    likelihood: Any
    bounds: Any
    time: Any
    _page = "gpsmith._report.model_page"

    def _assumptions(self) -> Assumptions:
        return read_assumptions(self.likelihood, self.warping, self.bounds)

    def _read(self, frame: pd.DataFrame, given: GivenRows, **roles: Any) -> Dataset:
        return Dataset.read(frame, *self._checked(given, len(frame)), time=self.time, **roles)

    def _checked(
        self, given: GivenRows, n_rows: int
    ) -> tuple[pd.Series, Floats | None, pd.Series | None, pd.Series | None]:
        target, weights = as_target(given.y, n_rows), as_weights(given.sample_weight, n_rows)
        target = weighed(target, weights)
        check_target(target, self._assumptions())
        return target, as_noise(given.noise, target), weights, as_groups(given.groups, target)

    def _request_for(self, request: Request, y: Any, dataset: Dataset) -> Request:
        if self.bounds is None and is_percentage(as_column(y, len(dataset.y))):
            return replace(request, assumed=within_percent(request.assumed, dataset.y))
        return request

    def _explain(self, selection: Selection) -> Account:
        account = Account(selection.model, selection.trials, selection.notes)
        check_shares(account.unworded.values())
        return account

    def explain(self, X: Any) -> pd.DataFrame:
        """Return each input's contribution to each prediction, as Shapley values.

        The columns are "(base)", the mean prediction over the training rows, and then the inputs.
        A row adds up to its `predict`. Where the kernel gives no closed form the values are
        sampled, and `attrs["standard_error"]` is the largest of their standard errors.
        """
        return self._contributions(X, 0)

    def update(
        self, X: Any, y: Any, noise: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Take new rows. The kernels, their hyperparameters and the warping stay as they are.

        A search's members are weighed again, on all the rows. A percentage that leaves 0 to 100 for
        the first time is fitted afresh, without those bounds. `groups` is needed if `fit` had them.
        Without `sample_weight`, the new rows have the usual weight of the first ones.
        """
        frame = self._frame(X)
        target, *others = self._checked(GivenRows(y, noise, sample_weight, groups), len(frame))
        dataset = self._model.dataset.extended(frame, target, *others)
        low, high = self._model.lead.warping.bounds
        if self.bounds is None and ((target < low) | (target > high)).any():
            request = self._request({"checkpoint": None, "random_state": self._selection.seed})
            return self._adopt(select_model(dataset, request, time.time()), self._named)
        return self._take_in(dataset)
