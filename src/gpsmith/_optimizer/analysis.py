"""What a study's results show: its best trials, its table, and what the models predict."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import moocore
import numpy as np

from gpsmith._bayesopt.novelty import untried
from gpsmith._bayesopt.outlook import Outlook, best_guess, outlook
from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.spaces.design import design_size
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.study_posterior import StudyPosterior
from gpsmith._bayesopt.surrogate.effects import Effect, effect_curves
from gpsmith._bayesopt.surrogate.learning import Learnt
from gpsmith._optimizer.study import Study
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.workers import one_thread

if TYPE_CHECKING:
    import pandas as pd


class Analysis:
    """It holds for the events so far, and fits the models only if it is asked about them.

    `space` may have a context. The models then know every trial, but only its own can be best.
    """

    def __init__(self, study: Study, proposer: Proposer, space: Space):
        self._study, self._proposer, self.n_events = study, proposer, len(study.events)
        self._aims, self._history, self.space = study.aims, study.history(), space
        self.objectives = study.aims.objectives
        finished, is_here = study.finished(), space.in_context(self._history.X)
        self._rows = np.flatnonzero(self._history.feasible(study.aims.goal) & is_here)
        self.finished = [finished[row] for row in np.flatnonzero(is_here)]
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
        names, graphs = self.space.names, self._proposer.interactions(self._history, self._learnt)
        pairs = ([(names[i], names[j]) for i, j in edges] for edges in graphs)
        return dict(zip(self._aims.names, pairs, strict=True))

    @cached_property
    def n_untried(self) -> int | None:
        """How many points are neither tried nor pending, if the points are listed."""
        return None if self.space.pool is None else len(untried(self.space.pool, self._history))

    @cached_property
    def outlook(self) -> Outlook | None:
        """The gains that the model expects, once it has seen as much as the first design."""
        if not self.front or len(self._history) < design_size(self.space) or not self._posterior:
            return None
        with one_thread():
            return outlook(self._posterior, self._rng())

    @cached_property
    def _learnt(self) -> Learnt | None:
        return self._proposer.learnt(self._history, self._study.learnt)

    @cached_property
    def _posterior(self) -> StudyPosterior | None:
        return self._proposer.posterior(self._history.without_penalties(), self._learnt, self.space)

    @cached_property
    def _literal_posterior(self) -> StudyPosterior | None:
        """The posterior of the values as told, penalties included, for predictions."""
        if (self._history.without_penalties().failed == self._history.failed).all():
            return self._posterior
        return self._proposer.posterior(self._history, self._learnt, self.space)

    def is_managed(self, trial: Trial) -> bool:
        return getattr(self._study.origins[trial.id], "managed", False)

    def recommended(self) -> dict[str, Any]:
        if not self.front and self.space.context and self._posterior:
            with one_thread():
                if (guess := best_guess(self._posterior, self._rng())) is not None:
                    return self.space.params_at(
                        self.space.settle(guess) if self.space.pool is None else guess
                    )
        if not self.front:
            raise ValueError(
                "No trial is complete and meets the constraints yet. Tell more results first."
            )
        if self._posterior is None or not self._posterior.feasible.any():
            return self.front[0].params
        point = self._posterior.points[self._posterior.recommended_row()]
        here = (t for t in self.feasible if (self.space.encode(t.params) == point).all())
        return next(here, self.front[0]).params

    def predicted(self, points: list[dict[str, Any]]) -> dict[str, tuple[Floats, Floats]]:
        """Return each outcome's means and standard deviations at some checked params."""
        if (posterior := self._literal_posterior) is None:
            raise ValueError(
                "There is no model yet. It needs three results that are not all equal. "
                "Tell or add more first."
            )
        codes = np.reshape([self.space.encode(p) for p in points], (-1, self.space.dimension))
        each = (posterior.predict(k, codes) for k in range(len(self._aims.names)))
        return {
            name: (sign * mean, sd)
            for name, sign, (mean, sd) in zip(self._aims.names, self._aims.signs, each, strict=True)
        }

    def effects(self, name: str) -> list[Effect]:
        """Return each variable's curve for one outcome, or nothing while there is no model."""
        if (posterior := self._posterior) is None:
            return []
        k = self._aims.names.index(name)
        warp, sign = posterior.warps[k], self._aims.signs[k]
        change = posterior.change(k, posterior.recommended_row())
        return effect_curves(change, lambda z: sign * warp.restore(z), self.space.adjustable)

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

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng([self._study.settings.seed, 4, len(self._history)])


def _column_type(values: list[Any]) -> Any:
    """Keep whole numbers whole beside gaps, and mixed choices as they are."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int}:
        return "Int64" if None in values else None
    return None if len(kinds) == 1 or kinds == {int, float} else object
