"""The two ways to fit, which regressors and classifiers share: one kernel, or a search."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from gpsmith._estimators.base import GPEstimator
from gpsmith._estimators.requests import kernel_request, search_request
from gpsmith._search.result import Selection
from gpsmith._search.trials import Candidate
from gpsmith._selection.finalists import promote
from gpsmith._selection.request import Request
from gpsmith._selection.stacking import alone


class OneKernel(GPEstimator):
    def _request(self, changes: Mapping[str, Any] = {}) -> Request:
        return kernel_request({**vars(self), **changes}, self._assumptions())

    @property
    def n_iter_(self) -> int:
        return self._selection.n_steps


class KernelSearch(GPEstimator):
    def _request(self, changes: Mapping[str, Any] = {}) -> Request:
        return search_request({**vars(self), **changes}, self._assumptions())

    @property
    def candidates_(self) -> list[Candidate]:
        return self._selection.candidates()

    def _select(self, i: int | None, kind: type[OneKernel]) -> Any:
        return select(self._selection, i, kind, vars(self), self._named)


def select(
    selection: Selection,
    i: int | None,
    kind: type[OneKernel],
    settings: Mapping[str, Any],
    named: bool,
) -> Any:
    """Return a candidate as a fitted estimator of `kind`, with such `settings` as that has."""
    member, ranked = selection.model.lead_member, selection.ranked()
    gps = {gp.kernel for gp, _ in selection.model.gps}
    if i is not None:
        if not (isinstance(i, Integral) and -len(ranked) <= i < len(ranked)):
            raise ValueError(f"i is {i!r}. Use a position in candidates_, 0 to {len(ranked) - 1}.")
        if not (trial := ranked[i]).outcome.theta and trial.kernel not in gps:
            reason = trial.outcome.message or "It is no GP on these columns."
            raise ValueError(f"Candidate {i}, {trial.kernel}, failed: {reason}")
        member = promote(trial, selection.model, settings.get("n_inducing", "auto"))
    names = set(kind._get_param_names()) - {"kernel", "max_iter", "random_state"}
    shared = {name: settings[name] for name in names & settings.keys()}
    single = kind(kernel=member.kernel, random_state=selection.seed, **shared)
    return single._adopt(
        Selection(alone(replace(member, is_modest=False, unrest=1.0)), selection.seed), named
    )
