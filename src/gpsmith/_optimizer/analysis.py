"""What a study's results show: its best trials, its table, and what the models predict."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import moocore
import numpy as np

from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._bayesopt.surrogate.effects import Effect, effect_curves
from gpsmith._optimizer.study import Study
from gpsmith._optimizer.trial import Trial

if TYPE_CHECKING:
    import pandas as pd


class Analysis:
    """It holds for the events so far, and fits the models only if it is asked about them."""

    def __init__(self, study: Study, proposer: Proposer):
        self._study, self._proposer, self.n_events = study, proposer, len(study.events)
        self._aims, self._history = study.aims, study.history()
        self._rows = np.flatnonzero(self._history.feasible(study.aims.goal))
        finished = study.finished()
        self.feasible = [finished[row] for row in self._rows]

    @cached_property
    def front(self) -> list[Trial]:
        """The Pareto front, in order of the first objective, from its best."""
        Y = self._history.Y[self._rows, : len(self._aims.objectives)]
        if not len(Y):
            return []
        is_single = Y.shape[1] == 1
        kept = Y[:, 0] == Y.min() if is_single else moocore.is_nondominated(Y, keep_weakly=True)
        return [self.feasible[i] for i in np.argsort(Y[:, 0], kind="stable") if kept[i]]

    @cached_property
    def graphs(self) -> dict[str, list[tuple[str, str]]]:
        graphs = self._proposer.graphs(self._history, self._study.learnt)
        return dict(zip(self._aims.names, map(self._study.space.name_edges, graphs), strict=True))

    @cached_property
    def _posterior(self) -> StudyPosterior | None:
        return self._proposer.posterior(self._history.without_penalties(), self._study.learnt)

    @cached_property
    def _literal_posterior(self) -> StudyPosterior | None:
        """The posterior of the values as told, penalties included, for predictions."""
        if (self._history.without_penalties().failed == self._history.failed).all():
            return self._posterior
        return self._proposer.posterior(self._history, self._study.learnt)

    def recommended(self) -> dict[str, Any]:
        if not self.front:
            raise ValueError(
                "No trial is complete and meets the constraints yet. Tell more results first."
            )
        if self._posterior is None or not self._posterior.feasible.any():
            return self.front[0].params
        point = self._posterior.points[self._posterior.recommended_row()]
        return next(
            t.params for t in self.feasible if (self._study.space.encode(t.params) == point).all()
        )

    def predicted(self, params: Any) -> dict[str, tuple[float, float]]:
        space = self._study.space
        point = space.encode(space.check(params, strict=False))[None]
        if (posterior := self._literal_posterior) is None:
            raise ValueError(
                "There is no model yet. It needs three results that are not all equal. "
                "Tell or add more first."
            )
        each = (posterior.predict(k, point) for k in range(len(self._aims.names)))
        return {
            name: (float(sign * mean[0]), float(sd[0]))
            for name, sign, (mean, sd) in zip(self._aims.names, self._aims.signs, each, strict=True)
        }

    def effects(self, name: str) -> list[Effect]:
        """Return each variable's curve for one outcome, or nothing while there is no model."""
        if (posterior := self._posterior) is None:
            return []
        k = self._aims.names.index(name)
        warp, sign = posterior.warps[k], self._aims.signs[k]
        change = posterior.change(k, posterior.recommended_row())
        return effect_curves(change, lambda z: sign * warp.restore(z))

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        trials, space = list(self._study.trials.values()), self._study.space
        outcomes = dict.fromkeys([*self._aims.names, *(n for t in trials for n in t.outcomes)])
        feasible, columns = {trial.id for trial in self.feasible}, dict[str, Any]()

        def put(name: str, values: Any) -> None:
            while name in columns:  # the user's names come first, and keep their spelling
                name += "_"
            columns[name] = values

        for name in space.names:
            values = [trial.params.get(name) for trial in trials]
            put(name, pd.Series(values, dtype=_column_type(values)))
        for name in outcomes:
            put(name, pd.Series([trial.outcomes.get(name) for trial in trials], dtype=float))
        put("status", [trial.status for trial in trials])
        put("feasible", [trial.id in feasible for trial in trials])
        put("id", [trial.id for trial in trials])
        *others, last = columns
        return pd.DataFrame(columns)[[last, *others]]


def _column_type(values: list[Any]) -> Any:
    """Keep whole numbers whole beside gaps, and mixed choices as they are."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int}:
        return "Int64" if None in values else None
    return None if len(kinds) == 1 or kinds == {int, float} else object
