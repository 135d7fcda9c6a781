"""A search's journal: every finished candidate, so that the same search can resume."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from filelock import FileLock

from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.cautions import OtherDataWarning
from gpsmith._runtime.files import PathLike, check_writable, writing
from gpsmith._runtime.journal import Journal
from gpsmith._search.grammar import Grammar
from gpsmith._search.trials import Evaluation, Outcome, Status, failure

_VERSION = 2
# Version 1 knew only Gaussian noise, which is what "auto" means when such a search goes on.
_SINCE_VERSION_2 = {"likelihood": ("auto", "gaussian"), "bounds": ([None, None],)}
_MAX_LOGARITHM, _MAX_POSITION = 100.0, 1e6  # a fit keeps its parameters far below these
_DATA = ("columns", "target", "rows", "data")  # the settings that tell one data set from another

Score = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class SavedTrial(msgspec.Struct, omit_defaults=True):
    kernel: str
    status: Status
    seconds: float
    score: Score | None = None
    theta: tuple[float, ...] = ()
    evidence: Score | None = None
    message: str = ""

    @classmethod
    def of(cls, trial: Evaluation) -> "SavedTrial":
        o = trial.outcome
        score = None if trial.failed else o.score
        return cls(
            str(trial.kernel), o.status, trial.seconds, score, o.theta, o.evidence, o.message
        )

    def restore(self) -> Evaluation:
        outcome = failure(self.message)
        if self.score is not None and self.status != "failed":
            outcome = Outcome(self.score, self.theta, self.evidence, self.status)
        return Evaluation(Kernel.parse(self.kernel), outcome, self.seconds)


def check_parameters(cov: Covariance, theta: Sequence[float]) -> None:
    """Refuse parameters from a file that no fit of this kernel could have given."""
    roles = [*(parameter.role for parameter in cov.parameters), "noise"]
    limits = [_MAX_POSITION if role in ("origin", "place") else _MAX_LOGARITHM for role in roles]
    if len(theta) != len(limits) or (np.abs(theta) > limits).any():
        raise ValueError(f"The parameters do not suit the kernel {cov.kernel}.")


def check_trial(trial: Evaluation, bind: Callable[[Kernel], Covariance]) -> None:
    if not trial.failed:
        check_parameters(bind(trial.kernel), trial.outcome.theta)


class _Header(msgspec.Struct):
    seed: Annotated[int, msgspec.Meta(ge=0)]
    settings: dict[str, Any]
    version: int = _VERSION


class Checkpoint:
    """Opens a journal, or starts one. A journal of a search with other `settings` is refused.

    Other data, such as the next fold of a cross-validation, gets a journal beside it instead.
    `seed` is the journal's own unless `seed_is_given`, so that an unseeded search can resume.
    """

    def __init__(self, path: PathLike, settings: dict[str, Any], seed: int, *, seed_is_given: bool):
        ours = msgspec.json.decode(msgspec.json.encode(settings))
        header, entries = self._open(Path(path), _Header(seed, ours))
        data = {name: ours[name] for name in _DATA if name in ours}
        if any(header.settings.get(name) != value for name, value in data.items()):
            digest = hashlib.sha256(msgspec.json.encode(data)).hexdigest()[:12]
            other, path = path, Path(path).with_stem(f"{Path(path).stem}-{digest}")
            try:
                message = f"The checkpoint {other} is of other data, so this search uses {path}."
                warnings.warn(message, OtherDataWarning, stacklevel=2)
            except OtherDataWarning:
                raise _refusal(other, ours, header.settings) from None
            header, entries = self._open(path, _Header(seed, ours))
        self.is_released = header.version < 2  # its search must go on as the first release's did
        self.seed = seed if seed_is_given else header.seed
        ours, theirs = {**ours, "seed": self.seed}, {**header.settings, "seed": header.seed}
        if self.is_released:
            ours.pop("batch_size", None)  # it set a path that today's strategies leave anyway
            for name, same in _SINCE_VERSION_2.items():
                theirs[name] = ours.get(name) if ours.get(name) in same else same[-1]
        if any(theirs.get(name) != value for name, value in ours.items()):
            raise _refusal(path, ours, theirs)
        self._lines: list[Evaluation] = []
        for number, entry in enumerate(entries, start=2):
            with self._journal.blaming(number):
                self._lines.append(entry.restore())
        self.trials = {trial.kernel: trial for trial in self._lines}

    def _open(self, path: Path, header: _Header) -> tuple[_Header, list[SavedTrial]]:
        self._journal: Journal[_Header, SavedTrial]
        self._journal = Journal(path, "search", _VERSION, _Header, SavedTrial)
        check_writable(path)
        if not self._journal.exists():  # of folds that start at once, only one may claim it
            lock = path.with_name(f"{path.name}.lock")
            with writing(path), FileLock(lock):
                if not self._journal.exists():
                    self._journal.write(header)
            with suppress(OSError):
                lock.unlink()
        return self._journal.read()

    def check(self, grammar: Grammar) -> None:
        """Refuse a line whose kernel or parameters do not suit the search's columns."""
        for number, trial in enumerate(self._lines, start=2):
            with self._journal.blaming(number):
                check_trial(trial, grammar.bind)

    def append(self, trial: Evaluation) -> None:
        self._journal.append(SavedTrial.of(trial))


def _refusal(path: PathLike, ours: dict[str, Any], theirs: dict[str, Any]) -> ValueError:
    differences = [
        _difference(name, theirs.get(name), new)
        for name, new in ours.items()
        if theirs.get(name) != new
    ]
    return ValueError(
        f"The checkpoint {path} is of another search: {'; '.join(differences)}. "
        "Repeat that search, or name a new checkpoint file."
    )


def _difference(name: str, old: Any, new: Any) -> str:
    if name == "data":
        return "its data differs"
    return f"its {name} {'are' if name.endswith('s') else 'is'} {old!r:.200}, not {new!r:.200}"


def fingerprint(*arrays: np.ndarray | None) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(b"none" if array is None else np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()
