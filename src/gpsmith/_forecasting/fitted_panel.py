"""A table's series with their models, and how they take new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from gpsmith._forecasting.inputs import Inputs
from gpsmith._forecasting.ledger import Ledger, news_in
from gpsmith._forecasting.panel import Outcomes, each, report_failures, workers_for
from gpsmith._forecasting.series import Series
from gpsmith._forecasting.series_model import SeriesModel
from gpsmith._forecasting.siblings import Loan, find_loans

FitAll = Callable[[dict[Any, Series]], Outcomes]


@dataclass(frozen=True, eq=False)
class FittedPanel:
    """A series of the ledger that has no fit waits for more rows, and meanwhile may borrow."""

    inputs: Inputs
    ledger: Ledger
    fits: dict[Any, SeriesModel]
    interrupted: bool = False

    @classmethod
    def empty(cls, inputs: Inputs) -> Self:
        return cls(inputs, Ledger({}, {}, []), {})

    @classmethod
    def of_one(cls, fitted: SeriesModel, log: Series | None = None) -> Self:
        ledger = Ledger({None: fitted.series}, {None: replace(log, name=None)} if log else {}, [])
        return cls(fitted.inputs, ledger, {None: fitted}, fitted.selection.interrupted)

    @property
    def waiting(self) -> dict[Any, Series]:
        return {name: rows for name, rows in self.ledger.panel.items() if name not in self.fits}

    @cached_property
    def loans(self) -> dict[Any, Loan]:
        return find_loans(self.fits, self.waiting, self.inputs.roles)

    def taking(
        self, ledger: Ledger, inputs: Inputs, fit_all: FitAll, verb: str, n_jobs: int | None = 1
    ) -> Self:
        """Return the models of a later ledger: carried on where they can be, and else new.

        Series that fail get a warning that they could not be `verb`; if all do, an error.
        """
        panel, fits, tasks, fresh = ledger.panel, dict[Any, SeriesModel](), {}, {}
        for name, series in panel.items():
            old, fitted = self.ledger.panel.get(name), self.fits.get(name)
            news = None if old is None else news_in(series, old)
            if news is not None and not len(news.y):
                fits |= {name: fitted} if fitted else {}
            elif news is not None and fitted:
                tasks[name] = fitted, news
            else:
                fresh[name] = series
        names, n_jobs = list(tasks), workers_for(len(tasks), n_jobs)
        for i, result in each(partial(_carry_on, inputs), list(tasks.values()), n_jobs):
            if isinstance(result, SeriesModel):
                fits[names[i]] = result
        fresh |= {name: panel[name] for name in tasks if name not in fits}
        found, failures, interrupted = fit_all(fresh) if fresh else Outcomes({}, {})
        fits |= found
        fits = {name: fits[name] for name in panel if name in fits}
        panel = {name: fits[name].series if name in fits else panel[name] for name in panel}
        new = type(self)(
            inputs, ledger._replace(panel=panel), fits, self.interrupted or interrupted
        )
        if failures and fits:  # a total is still the sum of its parts
            is_total = inputs.roles.is_total
            failures = {
                n: why for n, why in failures.items() if not (n in new.loans or is_total(n))
            }
        report_failures(failures, len(fits), verb)
        return new


def _carry_on(inputs: Inputs, task: tuple[SeriesModel, Series]) -> SeriesModel | bool:
    """Return False if the series needs a new fit. Of many, none keeps its factorisations."""
    fitted, news = task
    is_lone = fitted.series.name is None
    updated = (fitted if is_lone else fitted.fresh()).updated(news, inputs)
    return updated is not None and (updated if is_lone else updated.fresh())
