"""A search's journal: every finished candidate, so that the same search can resume."""

import hashlib
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from filelock import FileLock
from msgspec.structs import replace

from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Kernel
from gpsmith._runtime.cautions import OtherDataWarning
from gpsmith._runtime.files import PathLike, check_writable, writing
from gpsmith._runtime.journal import Journal
from gpsmith._search.trials import Evaluation, Key, Outcome, Status, failure

KIND, _VERSION = "search", 3
_MAX_LOGARITHM, _MAX_POSITION = 100.0, 1e6  # a fit keeps its parameters far below these
_DATA = ("columns", "target", "rows", "data", "weights")  # which tell one data set from another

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
        score = o.score if math.isfinite(o.score) else None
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
    basis: str = ""
    warm_starts: list[SavedTrial] = []


def upgrade_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Up to version 2 of a model or a search, `warping` was `transform` too, and "sqrt" "power"."""
    if "transform" not in settings:
        return settings
    settings = dict(settings)
    warping = settings.pop("transform")
    warping = settings.get("warping", warping) if warping == "auto" else warping
    return settings | {"warping": "sqrt" if warping == "power" else warping}


class Checkpoint:
    """Opens a journal, or starts one. A journal of a search with other `settings` is refused.

    Other data, such as the next fold of a cross-validation, gets a journal beside it instead.
    `seed` is the journal's own unless `seed_is_given`, so that an unseeded search can resume.
    """

    def __init__(self, path: PathLike, settings: dict[str, Any], seed: int, *, seed_is_given: bool):
        ours = msgspec.json.decode(msgspec.json.encode(settings))
        header, entries = self._open(Path(path), _Header(seed, ours))
        data = {name: ours[name] for name in _DATA if ours.get(name) is not None}
        if any(header.settings.get(name) != value for name, value in data.items()):
            digest = hashlib.sha256(msgspec.json.encode(data)).hexdigest()[:12]
            other, path = path, Path(path).with_stem(f"{Path(path).stem}-{digest}")
            try:
                message = f"The checkpoint {other} is of other data, so this search uses {path}."
                warnings.warn(message, OtherDataWarning, stacklevel=2)
            except OtherDataWarning:
                raise _refusal(other, ours, header.settings) from None
            header, entries = self._open(path, _Header(seed, ours))
        self.seed = seed if seed_is_given else header.seed
        theirs = upgrade_settings(header.settings)
        if "likelihood" not in theirs:  # version 1 had other defaults, and fewer settings
            theirs = ours | theirs | {name: ours[name] for name in ours.keys() & {"batch_size"}}
        if _differences(ours | {"seed": self.seed}, theirs | {"seed": header.seed}):
            raise _refusal(path, ours | {"seed": self.seed}, theirs | {"seed": header.seed})
        self._header, self._entries = replace(header, settings=ours), entries
        self.trials: dict[Key, Evaluation] = {}
        self.warm_starts: dict[Key, Evaluation] = {}

    def resume(self, bind: Callable[[Kernel], Covariance], basis: str = "") -> None:
        """Read the candidates, and refuse one that does not suit the search's columns.

        `basis` names what scores rest on beside the settings, such as the likelihood that a pilot
        chose. Candidates that were scored on another basis become warm starts, unless the columns
        are now read in a way that their parameters do not suit.
        """
        header, entries = self._header, self._entries
        if header.basis != basis:
            starts = [entry for entry in (*header.warm_starts, *entries) if _suits(entry, bind)]
            header, entries = replace(header, basis=basis, warm_starts=starts), []
            self._journal.write(header)
        self.warm_starts = self._restored([(1, entry) for entry in header.warm_starts], bind)
        self.trials = self._restored(enumerate(entries, start=2), bind)

    def _restored(
        self, lines: Iterable[tuple[int, SavedTrial]], bind: Callable[[Kernel], Covariance]
    ) -> dict[Key, Evaluation]:
        trials = {}
        for number, entry in lines:
            with self._journal.blaming(number):
                check_trial(trial := entry.restore(), bind)
            trials[trial.spec] = trial
        return trials

    def _open(self, path: Path, header: _Header) -> tuple[_Header, list[SavedTrial]]:
        self._journal: Journal[_Header, SavedTrial]
        self._journal = Journal(path, KIND, _VERSION, _Header, SavedTrial)
        check_writable(path)
        if not self._journal.exists():  # of folds that start at once, only one may claim it
            lock = path.with_name(f"{path.name}.lock")
            with writing(path), FileLock(lock):
                if not self._journal.exists():
                    self._journal.write(header)
            with suppress(OSError):
                lock.unlink()
        return self._journal.read()

    def append(self, trial: Evaluation) -> None:
        self._journal.append(SavedTrial.of(trial))


def _suits(entry: SavedTrial, bind: Callable[[Kernel], Covariance]) -> bool:
    try:
        check_trial(entry.restore(), bind)
    except ValueError:
        return False
    return True


def _differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    pairs = ((name, theirs.get(name), new) for name, new in ours.items())
    return [_difference(name, old, new) for name, old, new in pairs if old != new]


def _refusal(path: PathLike, ours: dict[str, Any], theirs: dict[str, Any]) -> ValueError:
    differences = _differences(ours, upgrade_settings(theirs))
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
