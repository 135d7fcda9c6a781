"""Ask for points, and tell their values."""

import copy
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.space import Space
from gpsmith._bayesopt.surrogate.effects import Effect
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._optimizer.study import (
    Added,
    Asked,
    Fitted,
    Study,
    StudySettings,
    Told,
    journal_at,
    lock_beside,
)
from gpsmith._optimizer.trial import Trial, check_value
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed
from gpsmith._runtime.files import PathLike, check_writable

MAX_BATCH = 1000


class Optimizer:
    """Minimise an expensive function of many variables, learning which of them interact.

    Parameters
    ----------
    space : dict
        Maps each variable's name to ``{"low": a, "high": b}``, with optional ``"log": True`` and
        ``"type": "int"``, or to ``{"choices": [...]}``. At most 500 variables.
    structure : {"auto", "tree", "graph", "partition", "random"} or list of pairs of names
        "auto" learns a graph and keeps a term for whatever is not additive. The others model the
        function as a sum over cliques: of a learnt forest, graph or partition, of a random forest
        drawn for each suggestion, or of the edges given.
    fitter : {"auto", "lbfgs", "tnc"}
        How the kernel parameters are fitted. Each gets more accurate as the run goes on.
    expected_evaluations : int
        Paces that rise in accuracy. It is not a limit.
    checkpoint : path, optional
        A journal that gets every event at once. If it exists, the run resumes from it. Several
        processes may share one.
    random_state : int, numpy.random.Generator or None
        The same seed and the same results give the same suggestions.

    Examples
    --------
    >>> optimizer = Optimizer({"x": {"low": -2, "high": 3}}, random_state=0)
    >>> for _ in range(20):
    ...     trial = optimizer.ask()
    ...     optimizer.tell(trial, (trial.params["x"] - 1) ** 2)
    >>> round(optimizer.best.params["x"], 1)
    1.0
    """

    def __init__(
        self,
        space: Mapping[str, Mapping[str, Any]],
        *,
        structure: str | Iterable[tuple[str, str]] = "auto",
        fitter: str = "auto",
        expected_evaluations: int = 200,
        checkpoint: PathLike | None = None,
        random_state: Any = None,
    ):
        variables = Space.from_data(space)
        graph = read_structure(structure, variables)
        settings = StudySettings(
            variables.to_data(),
            graph if isinstance(graph, str) else variables.name_edges(graph),
            check_choice("fitter", fitter, FITTERS),
            check_count("expected_evaluations", expected_evaluations),
            resolve_seed(random_state),
        )
        if checkpoint is None:
            self._start(Study(settings))
        else:
            self._start(_resume(checkpoint, settings, isinstance(random_state, Integral)))

    def _start(self, study: Study) -> None:
        settings, self._study = study.settings, study
        self._proposer = Proposer(
            study.space,
            structure=read_structure(settings.structure, study.space),
            fitter=check_choice("fitter", settings.fitter, FITTERS),
            expected_evaluations=check_count("expected_evaluations", settings.expected_evaluations),
            seed=resolve_seed(settings.seed),
        )

    def ask(self) -> Trial:
        """Suggest the next point. It stays pending, and others avoid it, until it is told."""
        return self._ask(managed=False)

    def ask_batch(self, n: int) -> list[Trial]:
        """Suggest `n` points, at most 1,000, to evaluate side by side."""
        if check_count("n", n) > MAX_BATCH:
            raise ValueError(f"n is {n}, and the limit is {MAX_BATCH}. Ask for smaller batches.")
        with self._study.current():
            return [self.ask() for _ in range(n)]

    def tell(self, trial: Trial | int, value: float | None) -> None:
        """Give the result of a pending trial, or of the one with that id.

        None, NaN or an infinity marks a failure.
        """
        if isinstance(trial, Trial):
            number = trial.id
        else:
            number = check_count("trial", trial, least=0, otherwise="a Trial from ask()")
        with self._study.current():
            self._study.check_pending(number)
            if isinstance(trial, Trial) and _is_foreign(trial, self._study.space):
                raise ValueError(
                    f"Trial {number} comes from another optimiser. Pass its params to add()."
                )
            self._study.record(Told(number, check_value(value)))

    def add(self, params: Mapping[str, Any], value: float | None) -> None:
        """Record a result at a point that was not asked for, such as one from an earlier run."""
        study = self._study
        with study.current():
            study.record(Added(study.next_id(), study.space.check(params), check_value(value)))

    @property
    def trials(self) -> list[Trial]:
        """Every trial, in order of id."""
        with self._study.current():
            return copy.deepcopy(list(self._study.trials.values()))

    @property
    def best(self) -> Trial | None:
        """The trial with the lowest value, or None until one is complete."""
        with self._study.current():
            values = {n: t.value for n, t in self._study.trials.items() if t.value is not None}
            if not values:
                return None
            return copy.deepcopy(self._study.trials[min(values, key=values.__getitem__)])

    @property
    def graph(self) -> list[tuple[str, str]]:
        """The pairs of variables that interact, as far as the results show."""
        with self._study.current():
            X, y, _ = self._arrays()
            return self._study.space.name_edges(self._proposer.graph(X, y, self._study.learnt))

    def save(self, path: PathLike) -> None:
        """Write a file that `gpsmith.load` restores, and that also serves as a `checkpoint`."""
        with self._study.current():
            journal_at(path).write(self._study.settings, self._study.events)

    def report(self, path: PathLike) -> None:
        """Write the progress, the graph and each variable's effect as one HTML file."""
        from gpsmith._report.study_page import write_study_page

        with self._study.current():
            settings = msgspec.structs.asdict(self._study.settings)
            found = self.trials, self.graph, self._effects()
        settings["random_state"] = settings.pop("seed")
        write_study_page(path, *found, settings)

    def __repr__(self) -> str:
        best, study = self.best, self._study
        return (
            f"<Optimizer: {study.space.dimension} variables, {len(study.trials)} trials, "
            f"best value {None if best is None else best.value}>"
        )

    def _ask(self, *, managed: bool) -> Trial:
        study = self._study
        with study.current():
            point, learnt = self._proposer.propose(*self._arrays(), learnt=study.learnt)
            if learnt is not None and learnt is not study.learnt:
                study.record(Fitted(learnt))
            number = study.next_id()
            study.record(Asked(number, study.space.decode(point), managed))
            return copy.deepcopy(study.trials[number])

    def _effects(self) -> list[Effect]:
        """Return each variable's fitted curve, or nothing while the results are too few."""
        with self._study.current():
            X, y, _ = self._arrays()
            return self._proposer.effects(X, y, self._study.learnt)

    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        """Return the finished points, their values (NaN if failed), and the pending points."""
        trials = self._study.trials.values()
        X = np.reshape(list(self._study.points.values()), (-1, self._study.space.dimension))
        y = np.array([trial.value for trial in trials], dtype=float)
        pending = np.array([trial.status == "pending" for trial in trials], dtype=bool)
        return X[~pending], y[~pending], X[pending]


def _is_foreign(trial: Trial, space: Space) -> bool:
    """Say whether a trial lacks all of our variables. Users may add and pop some of its params."""
    return bool(trial.params) and trial.params.keys().isdisjoint(space.names)


def read_optimizer(path: PathLike, *, follow: bool = False) -> Optimizer:
    """Restore an optimiser with its saved settings. With `follow`, `path` is its checkpoint."""
    study = Study.read(path)
    if follow:
        study.follow(path)
    optimizer = Optimizer.__new__(Optimizer)
    optimizer._start(study)
    return optimizer


def _resume(path: PathLike, wanted: StudySettings, seed_given: bool) -> Study:
    """Open the journal at `path`, or start it. Only the fitter and its pace may change."""
    check_writable(path)
    with lock_beside(path):
        journal = journal_at(path)
        if not journal.exists():
            journal.write(wanted)
        study = Study.read(path)
        saved = study.settings
        remedy = "Use what it was started with, or choose another file."
        for name in saved.space | wanted.space:
            if saved.space.get(name) != wanted.space.get(name):
                raise ValueError(
                    f"space[{name!r}] is {wanted.space.get(name, 'absent')} here, but "
                    f"{saved.space.get(name, 'absent')} in {Path(path)}. {remedy}"
                )
        if read_structure(saved.structure, study.space) != read_structure(
            wanted.structure, study.space
        ):
            raise ValueError(
                f"structure is {wanted.structure!r}, but {path} has {saved.structure!r}. {remedy}"
            )
        if seed_given and saved.seed != wanted.seed:
            raise ValueError(f"The seed is {wanted.seed}, but {path} has {saved.seed}. {remedy}")
        study.settings = msgspec.structs.replace(
            saved, fitter=wanted.fitter, expected_evaluations=wanted.expected_evaluations
        )
        if study.settings != saved:
            journal.write(study.settings, study.events)
    study.follow(path)
    return study
