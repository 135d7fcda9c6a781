"""Ask for points, and tell their values."""

import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, overload

import msgspec

from gpsmith._bayesopt.graphs.structure import read_structure
from gpsmith._bayesopt.proposer import Proposer
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.fitting import FITTERS
from gpsmith._optimizer import events, frames
from gpsmith._optimizer.analysis import Analysis
from gpsmith._optimizer.problem import read_context, read_settings
from gpsmith._optimizer.recording import Recording
from gpsmith._optimizer.resuming import resume, saved_settings
from gpsmith._optimizer.study import Study
from gpsmith._optimizer.trial import Trial
from gpsmith._optimizer.widening import widening
from gpsmith._runtime.checks import check_choice, check_count, resolve_seed
from gpsmith._runtime.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

Value = float | Mapping[str, float | None] | None
Fixed = Mapping[str, Any] | None

MAX_BATCH = 1000
_ABSENT: Any = object()  # None is a value: that of a failed trial
_log = logging.getLogger("gpsmith")


class Optimizer:
    """Optimise an expensive function of many variables, learning which of them interact.

    Parameters
    ----------
    space : dict, optional
        Maps each variable's name to ``{"low": a, "high": b}``, with optional ``"log"``,
        ``"type": "int"`` and ``"step"``, or to ``{"choices": [...]}``, with optional
        ``"ordered"`` or ``"descriptors"``. ``"when": {"model": ["svr"]}`` makes a variable
        conditional.
    candidates : DataFrame, optional
        Its rows, at most 100,000, are the only points to suggest. Without a space, its columns
        make one, but for any that is an objective.
    forbidden : list of dict, optional
        Combinations never to suggest, as ``[{"solvent": "water", "base": ["NaH", "BuLi"]}]``.
        A number may also have a range, as ``{"solvent": "THF", "temp": {"low": 66}}``.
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
        space: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        candidates: "pd.DataFrame | None" = None,
        forbidden: Sequence[Mapping[str, Any]] | None = None,
        structure: str | Iterable[tuple[str, str]] = "auto",
        fitter: str = "auto",
        expected_evaluations: int = 200,
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        objectives: Mapping[str, str] | None = None,
        constraints: Sequence[str] | None = None,
    ):
        seed = random_state if isinstance(random_state, Integral) else None
        chosen = {"objectives": objectives, "constraints": constraints, "forbidden": forbidden}
        method = {
            "structure": structure,
            "fitter": fitter,
            "expected_evaluations": expected_evaluations,
        }
        points = {"space": space, "candidates": candidates, "random_state": random_state}
        settings = read_settings(points | chosen | method, saved_settings(checkpoint))
        given = {name for name, value in {"seed": seed, **chosen}.items() if value is not None}
        self._start(Study(settings) if checkpoint is None else resume(checkpoint, settings, given))

    def _start(self, study: Study) -> None:
        self._study = study
        self._latest: Analysis | None = None
        self._has_said_all_tried = False
        self._proposer()  # which checks a file's settings

    def _proposer(self) -> Proposer:
        study, settings = self._study, self._study.settings
        return Proposer(
            study.space,
            study.aims.goal,
            structure=read_structure(settings.structure, study.space),
            fitter=check_choice("fitter", settings.fitter, FITTERS),
            expected_evaluations=check_count("expected_evaluations", settings.expected_evaluations),
            seed=resolve_seed(settings.seed),
        )

    def ask(self, fixed: Fixed = None) -> Trial:
        """Suggest the next point. It stays pending, and others avoid it, until it is told.

        `fixed`, such as ``{"substrate": "B"}``, gives the variables that cannot be chosen now.
        Results at their other values inform the suggestion.
        """
        return self.ask_batch(1, fixed)[0]

    def ask_batch(self, n: int, fixed: Fixed = None) -> list[Trial]:
        """Suggest `n` points, at most 1,000, to evaluate side by side."""
        if check_count("n", n) > MAX_BATCH:
            raise ValueError(f"n is {n}, and the limit is {MAX_BATCH}. Ask for smaller batches.")
        with self._study.current():
            space = read_context(self._study.space, fixed)
            left = self._analysis(space).n_untried if space.pool is not None else None
            trials = [self._ask(space, managed=False) for _ in range(n)]
        if left is not None and left < n and not self._has_said_all_tried:
            self._has_said_all_tried = True
            _log.warning("All points were tried, so from trial %d on they repeat.", trials[left].id)
        return trials

    def tell(self, trial: Trial | int, value: Value) -> None:
        """Give the result of a pending trial, or of the one with that id.

        It is a number, or a dictionary of outcomes by name. None, NaN or infinity marks a failure.
        """
        with self._study.current():
            self._study.record(events.Told(self._id(trial), self._study.result(value)))

    def add(self, params: "Mapping[str, Any] | pd.DataFrame", value: Any = _ABSENT) -> None:
        """Record a result that was not asked for. One outside the space only informs the model.

        `params` may be a data frame, with a column for each outcome unless `value` holds a result
        for each row. A row with a trial's `id` and its settings tells or corrects that trial, and
        one that the study holds already is passed over. If a row is wrong, none is recorded.
        """
        study = self._study
        with study.current():
            if frames.is_frame(params):
                self._add_frame(params, None if value is _ABSENT else value)
                return
            if value is _ABSENT:
                raise ValueError("value is missing. Give the result, or None for a failed trial.")
            params = study.space.check(params, strict=False)
            study.record(events.Added(number := study.next_id(), params, study.result(value)))
        if breach := study.space.breach(params):
            _log.warning("Trial %d is outside the space: %s.", number, breach)

    def widen(
        self,
        space: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        candidates: "pd.DataFrame | None" = None,
    ) -> None:
        """Give variables more choices or wider ranges, or add `candidates`. The trials stay.

        Variables and fields that `space` does not name stay as they are.
        """
        with self._study.current():
            if event := widening(self._study, space, candidates):
                self._study.record(event)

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
        """The pairs of variables that the trials show to interact in the first objective."""
        with self._study.current():
            pairs, names = (
                self._analysis().graphs[self._study.aims.names[0]],
                self._study.space.names,
            )
            return sorted(pairs, key=lambda pair: list(map(names.index, pair)))

    def recommend(self, fixed: Fixed = None) -> dict[str, Any]:
        """Return the params that the model believes best. Under noise, `best` is partly luck.

        They are those of a trial, unless no trial with the `fixed` values has a result yet.
        """
        with self._study.current():
            space = read_context(self._study.space, fixed)
            return copy.deepcopy(self._analysis(space).recommended())

    @overload
    def predict(self, params: Mapping[str, Any]) -> dict[str, tuple[float, float]]: ...
    @overload
    def predict(self, params: "pd.DataFrame") -> "pd.DataFrame": ...
    def predict(self, params: Any) -> Any:
        """Return each outcome's mean and standard deviation at a point, without the noise.

        A data frame gives one with the same index and the columns `mean` and `std`, or with
        several outcomes `yield_mean`, `yield_std` and so on.
        """
        with self._study.current():
            space = self._study.space
            if not frames.is_frame(params):
                found = self._analysis().predicted([space.check(params, strict=False)])
                return {name: (float(m[0]), float(sd[0])) for name, (m, sd) in found.items()}
            found = self._analysis().predicted(frames.read_points(params, space))
        import pandas as pd

        columns = {
            f"{name}_{part}" if len(found) > 1 else part: values
            for name, both in found.items()
            for part, values in zip(("mean", "std"), both, strict=True)
        }
        return pd.DataFrame(columns, index=getattr(params, "index", None))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each trial: id, the variables, the outcomes, status and feasible."""
        with self._study.current():
            return self._analysis().frame()

    def save(self, path: PathLike) -> None:
        """Write a file that `gpsmith.load` restores, and that also serves as a `checkpoint`."""
        with self._study.current():
            events.journal_at(path).write(self._study.settings, self._study.events)

    def report(self, path: PathLike) -> None:
        """Write the best conditions, the gain still expected, the progress and the effects as HTML.

        If the latest suggestion had `fixed` values, the report is of those.
        """
        from gpsmith._report.study_page import write_study_page

        with self._study.current():
            settings = msgspec.structs.asdict(self._study.settings)
            settings["random_state"] = settings.pop("seed")
            write_study_page(path, self.trials, self._analysis(self._study.latest_part()), settings)

    def __repr__(self) -> str:
        best, study = self.best, self._study
        return (
            f"<Optimizer: {study.space.dimension} variables, {len(study.trials)} trials, "
            f"best {study.aims.names[0]} {None if best is None else best.value}>"
        )

    def _ask(self, space: Space, *, managed: bool) -> Trial:
        study = self._study
        with study.current():
            number = study.next_id()
            point, run, learnt = self._proposer().propose(
                study.history(), study.learnt, number, space
            )
            if learnt is not None and learnt is not study.learnt:
                study.record(events.Refitted(learnt))
            study.record(
                events.Asked(number, space.params_at(point), managed, run, [*space.context])
            )
            return copy.deepcopy(study.trials[number])

    def _add_frame(self, frame: Any, values: Any) -> None:
        rows = frames.read_results(frame, values, self._study)
        recording = Recording(self._study, rows, "frame")
        recording.record()
        for line in filter(None, recording.notes):
            _log.warning("%s", line)

    def _analysis(self, space: Space | None = None) -> Analysis:
        space, latest = space or self._study.space, self._latest
        is_current = latest is not None and latest.n_events == len(self._study.events)
        if latest is None or not is_current or latest.space.context != space.context:
            self._latest = latest = Analysis(self._study, self._proposer(), space)
        return latest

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


def study_of(optimizer: Optimizer) -> Study:
    return optimizer._study


def analysis_of(optimizer: Optimizer, fixed: Fixed = None) -> Analysis:
    return optimizer._analysis(optimizer._study.space.fixing(fixed or {}))


def read_optimizer(path: PathLike) -> Optimizer:
    """Restore an optimiser with its saved settings. It does not write to `path`."""
    return optimizer_of(Study.read(path))
