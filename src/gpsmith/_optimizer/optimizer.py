"""Ask for points, and tell their values."""

import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import msgspec

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._optimizer import events
from gpsmith._optimizer.analysis import Analysis
from gpsmith._optimizer.resuming import resume
from gpsmith._optimizer.study import Study, read_problem
from gpsmith._optimizer.trial import Trial
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed
from gpsmith._runtime.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

Value = float | Mapping[str, float | None] | None

MAX_BATCH = 1000


class Optimizer:
    """Optimise an expensive function of many variables, learning which of them interact.

    Parameters
    ----------
    space : dict
        Maps each variable's name to ``{"low": a, "high": b}``, with optional ``"log"``,
        ``"type": "int"`` and ``"step"``, or to ``{"choices": [...]}``, with optional
        ``"ordered"``. ``"when": {"model": ["svr"]}`` makes a variable conditional.
    objectives : dict, optional
        Such as ``{"yield": "max", "cost": "min"}``. By default "value" is minimised.
    constraints : list of str, optional
        Each is linear in the variables, as ``"a + b == 1"``, or bounds one outcome, as
        ``"stress <= 0"``. Every suggestion meets the first kind. The second kind is learnt.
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
        objectives: Mapping[str, str] | None = None,
        constraints: Sequence[str] | None = None,
    ):
        variables, aims = read_problem(space, objectives, constraints)
        graph = read_structure(structure, variables)
        settings = events.StudySettings(
            variables.to_data(),
            graph if isinstance(graph, str) else variables.name_edges(graph),
            check_choice("fitter", fitter, FITTERS),
            check_count("expected_evaluations", expected_evaluations),
            resolve_seed(random_state),
            aims.objectives,
            aims.constraints,
        )
        seed = random_state if isinstance(random_state, Integral) else None
        chosen = {"seed": seed, "objectives": objectives, "constraints": constraints}
        given = {name for name, value in chosen.items() if value is not None}
        self._start(Study(settings) if checkpoint is None else resume(checkpoint, settings, given))

    def _start(self, study: Study) -> None:
        settings, self._study = study.settings, study
        self._latest: Analysis | None = None
        self._proposer = Proposer(
            study.space,
            study.aims.goal,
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

    def tell(self, trial: Trial | int, value: Value) -> None:
        """Give the result of a pending trial, or of the one with that id.

        It is a number, or a dictionary of outcomes by name. None, NaN or infinity marks a failure.
        """
        with self._study.current():
            self._study.record(events.Told(self._id(trial), self._study.result(value)))

    def add(self, params: Mapping[str, Any], value: Value) -> None:
        """Record a result that was not asked for. One outside the space only informs the model."""
        study = self._study
        with study.current():
            params = study.space.check(params, strict=False)
            study.record(events.Added(number := study.next_id(), params, study.result(value)))
        if breach := study.space.breach(params):
            logging.getLogger("gpsmith").warning(
                "Trial %d is outside the space: %s.", number, breach
            )

    def correct(self, trial: Trial | int, value: Value) -> None:
        """Replace a trial's result, or give one to a cancelled trial."""
        with self._study.current():
            self._study.record(events.Corrected(self._id(trial), self._study.result(value)))

    def cancel(self, trial: Trial | int) -> None:
        """Withdraw a trial, pending or not. Unlike a failure, it tells the model nothing."""
        with self._study.current():
            self._study.record(events.Cancelled(self._id(trial)))

    @property
    def trials(self) -> list[Trial]:
        """Every trial, in order of id."""
        with self._study.current():
            return copy.deepcopy(list(self._study.trials.values()))

    @property
    def best(self) -> Trial | None:
        """The trial that meets the constraints and is best in the first objective, or None."""
        with self._study.current():
            return copy.deepcopy(next(iter(self._analysis().front), None))

    @property
    def front(self) -> list[Trial]:
        """The trials that meet the constraints, and that no other such trial dominates."""
        with self._study.current():
            return copy.deepcopy(self._analysis().front)

    @property
    def graph(self) -> list[tuple[str, str]]:
        """The pairs of variables that interact in the first objective, as far as results show."""
        with self._study.current():
            return list(self._analysis().graphs[self._study.aims.names[0]])

    def recommend(self) -> dict[str, Any]:
        """Return the params that the model believes best. Under noise, `best` is partly luck."""
        with self._study.current():
            return copy.deepcopy(self._analysis().recommended())

    def predict(self, params: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
        """Return each outcome's mean and standard deviation at a point, without the noise."""
        with self._study.current():
            return self._analysis().predicted(params)

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each trial: id, the variables, the outcomes, status and feasible."""
        with self._study.current():
            return self._analysis().frame()

    def save(self, path: PathLike) -> None:
        """Write a file that `gpsmith.load` restores, and that also serves as a `checkpoint`."""
        with self._study.current():
            events.journal_at(path).write(self._study.settings, self._study.events)

    def report(self, path: PathLike) -> None:
        """Write the progress, the front, the graph and each variable's effect as one HTML file."""
        from gpsmith._report.study_page import write_study_page

        with self._study.current():
            settings = msgspec.structs.asdict(self._study.settings)
            settings["random_state"] = settings.pop("seed")
            write_study_page(path, self.trials, self._analysis(), settings)

    def __repr__(self) -> str:
        best, study = self.best, self._study
        return (
            f"<Optimizer: {study.space.dimension} variables, {len(study.trials)} trials, "
            f"best {study.aims.names[0]} {None if best is None else best.value}>"
        )

    def _ask(self, *, managed: bool) -> Trial:
        study = self._study
        with study.current():
            number = study.next_id()
            point, run, learnt = self._proposer.propose(study.history(), study.learnt, number)
            if learnt is not None and learnt is not study.learnt:
                study.record(events.Refitted(learnt))
            study.record(events.Asked(number, study.space.decode(point), managed, run))
            return copy.deepcopy(study.trials[number])

    def _analysis(self) -> Analysis:
        if self._latest is None or self._latest.n_events != len(self._study.events):
            self._latest = Analysis(self._study, self._proposer)
        return self._latest

    def _id(self, trial: Trial | int) -> int:
        if not isinstance(trial, Trial):
            return check_count("trial", trial, least=0, otherwise="a Trial from ask()")
        # Users may add and pop some of a trial's params, but not swap them all.
        if trial.params and trial.params.keys().isdisjoint(self._study.space.names):
            raise ValueError(
                f"Trial {trial.id} is from another optimiser. Pass its params to add()."
            )
        return trial.id

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_latest": None}


def optimizer_of(study: Study) -> Optimizer:
    optimizer = Optimizer.__new__(Optimizer)
    optimizer._start(study)
    return optimizer


def read_optimizer(path: PathLike) -> Optimizer:
    """Restore an optimiser with its saved settings. It does not write to `path`."""
    return optimizer_of(Study.read(path))
