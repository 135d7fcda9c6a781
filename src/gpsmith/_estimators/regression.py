"""What both regressors do."""

import time
from dataclasses import replace
from typing import Any, Self

from sklearn.base import RegressorMixin

from gpsmith._data.dataset import Dataset
from gpsmith._estimators.arguments import as_column, as_frame, as_noise, as_target
from gpsmith._estimators.assumptions import check_target, read_assumptions, within_percent
from gpsmith._estimators.base import GPEstimator
from gpsmith._estimators.predicting import PredictsNumbers
from gpsmith._explain.account import Account
from gpsmith._model.components import check_shares
from gpsmith._search.result import Selection
from gpsmith._selection.pipeline import select_model
from gpsmith._selection.request import Assumptions, Request
from gpsmith._selection.update import update_model
from gpsmith._tables.frames import is_percentage


class Regression(RegressorMixin, PredictsNumbers, GPEstimator):
    warping: Any
    likelihood: Any
    bounds: Any
    time: Any
    _page = "gpsmith._report.model_page"

    def _assumptions(self) -> Assumptions:
        return read_assumptions(self.likelihood, self.warping, self.bounds)

    def _read(self, X: Any, y: Any, noise: Any, **roles: Any) -> tuple[Dataset, bool]:
        frame, named = as_frame(X)
        target = as_target(y, len(frame))
        check_target(target, self._assumptions())
        return Dataset.read(frame, target, as_noise(noise, target), time=self.time, **roles), named

    def _request_for(self, request: Request, y: Any, dataset: Dataset) -> Request:
        if self.bounds is None and is_percentage(as_column(y, len(dataset.y))):
            return replace(request, assumed=within_percent(request.assumed, dataset.y))
        return request

    def _explain(self, selection: Selection) -> Account:
        account = Account(selection.model, selection.trials, selection.notes)
        check_shares(account.unworded.values())
        return account

    def update(self, X: Any, y: Any, noise: Any = None) -> Self:
        """Take new rows. The kernels, their hyperparameters and the warping stay as they are.

        A search's members are weighed again, on all the rows. A percentage that leaves 0 to 100 for
        the first time is fitted afresh, without those bounds.
        """
        frame = self._frame(X)
        target = as_target(y, len(frame))
        check_target(target, self._assumptions())
        dataset = self._model.dataset.extended(frame, target, as_noise(noise, target))
        low, high = self._model.lead.warping.bounds
        if self.bounds is None and ((target < low) | (target > high)).any():
            request = self._request({"checkpoint": None, "random_state": self._selection.seed})
            return self._adopt(select_model(dataset, request, time.time()), self._named)
        model = update_model(self._model, dataset, self.n_inducing)
        notes = list(self._selection.notes)
        return self._adopt(replace(self._selection, model=model, notes=notes), self._named)
