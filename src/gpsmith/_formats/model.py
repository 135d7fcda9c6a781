"""Write the newest version of the model file, and read every version."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gpsmith._formats import model_v1, model_v2
from gpsmith._formats.restoring import restore_model
from gpsmith._gp.inference.choice import check_memory
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._runtime.files import PathLike, decode_document, encode_document, write_atomically
from gpsmith._search.checkpoint import SavedTrial, check_trial
from gpsmith._search.strategies.dtergens.settings import DTERGENS
from gpsmith._search.trials import Evaluation

KIND, VERSION = "model", 2

# Each older version's struct, and its migration to the next version.
_OLDER: dict[int, tuple[type, Callable[[Any], Any]]] = {1: (model_v1.ModelV1, model_v1.upgrade)}


class Saved(NamedTuple):
    estimator: str
    settings: dict[str, Any]
    model: Model
    named: bool
    seed: int
    trials: list[Evaluation]
    notes: list[str]


class _Version(msgspec.Struct):
    version: int


def write_model(path: PathLike, saved: Saved) -> None:
    write_atomically(path, encode_document(KIND, VERSION, to_struct(saved)))


def read_model(content: bytes, path: PathLike) -> Saved:
    """Raise ValueError if the parts do not fit together, or the model would not fit in memory."""
    version = max(decode_document(content, path, KIND, VERSION, _Version).version, 1)
    struct = _OLDER[version][0] if version < VERSION else model_v2.ModelV2
    body: Any = decode_document(content, path, KIND, VERSION, struct)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        for older in range(version, VERSION):
            body = _OLDER[older][1](body)
        saved = from_struct(body)
    for member in saved.model.members:
        check_memory(member.inference)
    return saved


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report what goes wrong inside as damage to the file."""
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"{path} is damaged: {reason}. Restore it from a copy.") from None


def from_struct(body: model_v2.ModelV2) -> Saved:
    model, trials = restore_model(body), [trial.restore() for trial in body.trials]
    for trial in trials:
        check_trial(trial, model.training.bind)
    settings = restore_settings(body.settings)
    return Saved(body.estimator, settings, model, body.named, body.seed, trials, body.notes)


def restore_settings(saved: dict[str, Any]) -> dict[str, Any]:
    if isinstance(strategy := saved.get("strategy"), dict):
        return saved | {"strategy": msgspec.convert(strategy, DTERGENS)}
    return saved


def to_struct(saved: Saved) -> model_v2.ModelV2:
    model, training = saved.model, saved.model.training
    return model_v2.ModelV2(
        estimator=saved.estimator,
        settings={name: plain(value) for name, value in saved.settings.items()},
        seed=saved.seed,
        named=saved.named,
        columns=[model_v2.ColumnV2(**dataclasses.asdict(c)) for c in training.columns],
        target_name=training.target_name,
        members=[_member(member) for member in model.members],
        widened=model.widened,
        pooled=model.pooled,
        outliers=list(training.outliers),
        copies=list(training.copies),
        classes=list(training.schema.classes),
        notes=saved.notes,
        trials=[SavedTrial.of(trial) for trial in saved.trials],
        X=training.X.T.tolist(),  # JSON writes NaN as null
        y=training.y.tolist(),
        noise=plain(training.noise),
    )


def _member(member: Member) -> model_v2.MemberV2:
    likelihood, inference, problem = member.likelihood, member.inference, member.problem
    warping = model_v2.WarpingV2(**dataclasses.asdict(likelihood.warping))
    shape = {name: plain(value) for name, value in likelihood.shape.items()}
    state = {name: plain(value) for name, value in inference.state().items()}
    sites = None
    if problem.needs_refining:
        sites = [model_v2.SitesV2(*map(plain, data[1:])) for data in problem.sites]
    return model_v2.MemberV2(
        str(member.kernel),
        member.kernel_theta.tolist(),
        model_v2.LikelihoodV2(likelihood.name, warping, likelihood.log_noise_variance, shape),
        model_v2.InferenceV2(inference.name, state),
        float(member.weight),
        sites,
    )


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # the seed drawn from it is saved on its own
    if isinstance(value, DTERGENS):
        return dataclasses.asdict(value)
    if isinstance(value, Kernel):
        return str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
