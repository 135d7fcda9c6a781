"""Write the newest version of the model file, and read every version."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gpsmith._data.columns import Column
from gpsmith._data.row_roles import RowGroups, RowWeights
from gpsmith._formats import model_v1, model_v2, model_v3
from gpsmith._formats.restoring import restore_selection
from gpsmith._formats.search import SavedTrial
from gpsmith._gp.inference.choice import check_memory
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp_member import GPMember
from gpsmith._model.model import Weighted
from gpsmith._runtime.files import PathLike, decode_document, encode_document, write_atomically
from gpsmith._search.result import Selection
from gpsmith._search.strategies.dtergens.settings import DTERGENS

KIND = "model"

# Each version's struct from 1 on, and its migration to the next.
Versions = Sequence[tuple[type, Callable[[Any], Any] | None]]
_VERSIONS: Versions = (
    (model_v1.ModelV1, model_v1.upgrade),
    (model_v2.ModelV2, model_v2.upgrade),
    (model_v3.ModelV3, None),
)


class Saved(NamedTuple):
    estimator: str
    settings: dict[str, Any]
    named: bool
    selection: Selection


class _Version(msgspec.Struct):
    version: int


def write_model(path: PathLike, saved: Saved) -> None:
    settings = {name: plain(value) for name, value in saved.settings.items()}
    fields = msgspec.structs.asdict(save_selection(saved.selection))
    body = model_v3.ModelV3(
        estimator=saved.estimator, settings=settings, named=saved.named, **fields
    )
    write_checked(path, encode_document(KIND, len(_VERSIONS), body), read_model)


def write_checked(path: PathLike, content: bytes, read: Callable[[bytes, PathLike], Any]) -> None:
    """Write a model's file only if it can be read again."""
    try:
        read(content, "The model")
    except ValueError as error:
        reason = str(error).removesuffix(" Restore it from a copy.")
        raise ValueError(f"Did not write {path}, which would not open. {reason}") from None
    write_atomically(path, content, "model")


def read_model(content: bytes, path: PathLike) -> Saved:
    """Raise ValueError if the parts do not fit together, or the model would not fit in memory."""
    body = read_newest(content, path, KIND, _VERSIONS)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        selection, settings = restore_selection(body), restore_settings(body.settings)
    for member, _ in selection.model.gps:
        check_memory(member.inference)
    return Saved(body.estimator, settings, body.named, selection)


def read_newest(content: bytes, path: PathLike, kind: str, versions: Versions) -> Any:
    """Decode a document of any version, and migrate it to the newest."""
    newest = len(versions)
    version = max(decode_document(content, path, kind, newest, _Version).version, 1)
    body: Any = decode_document(content, path, kind, newest, versions[version - 1][0])
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        for _, upgrade in versions[version - 1 :]:
            body = upgrade(body) if upgrade else body
    return body


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report what goes wrong inside as damage to the file."""
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"{path} is damaged: {reason}. Restore it from a copy.") from None


def restore_settings(saved: dict[str, Any]) -> dict[str, Any]:
    if isinstance(strategy := saved.get("strategy"), dict):
        return saved | {"strategy": msgspec.convert(strategy, DTERGENS)}
    return saved


def save_selection(selection: Selection) -> model_v3.SavedSelection:
    """Of a column that is ignored, only the name and the kind are kept."""
    dataset = selection.model.dataset
    columns = (
        Column(c.name, c.kind, ignored=c.ignored) if c.ignored else c for c in dataset.columns
    )
    return model_v3.SavedSelection(
        seed=selection.seed,
        columns=[model_v3.SavedColumn(**dataclasses.asdict(c)) for c in columns],
        target_name=dataset.target_name,
        classes=list(dataset.schema.classes),
        calendar=dataset.schema.calendar,
        members=[_member(entry) for entry in selection.model.entries],
        by_lead=[
            model_v3.SavedByLead(member.kind, leads, weights, prior, member.state())
            for member, leads, weights, prior in selection.model.by_lead
        ],
        outliers=list(dataset.outliers),
        copies=list(dataset.copies),
        notes=selection.notes,
        interrupted=selection.interrupted,
        trials=[SavedTrial.of(trial) for trial in selection.trials],
        profile=selection.profile,
        X=np.where(dataset.schema.used, dataset.X, np.nan).T.tolist(),  # JSON writes NaN as null
        y=dataset.y.tolist(),
        noise=plain(dataset.noise),
        weights=_weights(dataset.weights) if dataset.weights else None,
        groups=_groups(dataset.groups) if dataset.groups else None,
    )


def _weights(weights: RowWeights) -> model_v3.SavedWeights:
    return model_v3.SavedWeights(weights.name, plain(weights.values), weights.usual)


def _groups(groups: RowGroups) -> model_v3.SavedGroups:
    return model_v3.SavedGroups(groups.name, groups.labels, plain(groups.codes))


def _member(entry: Weighted) -> model_v3.SavedMember:
    member, *numbers = entry
    saved = model_v3.SavedMember(member.kind, *map(plain, numbers))
    if isinstance(member, GPMember):
        saved.gp = _gp(member)
    else:
        saved.state = member.state()
    return saved


def _gp(member: GPMember) -> model_v3.SavedGP:
    gp = member.gp
    likelihood, inference, problem = gp.likelihood, gp.inference, gp.problem
    warping = model_v3.SavedWarping(**dataclasses.asdict(likelihood.warping))
    shape = {name: plain(value) for name, value in likelihood.shape.items()}
    state = {name: plain(value) for name, value in inference.state().items()}
    sites = None
    if problem.needs_refining:
        sites = [model_v3.SavedSites(*map(plain, data[1:])) for data in problem.sites]
    return model_v3.SavedGP(
        str(member.kernel),
        gp.kernel_theta.tolist(),
        model_v3.SavedLikelihood(likelihood.name, warping, likelihood.log_noise_variance, shape),
        model_v3.SavedInference(inference.name, state),
        sites,
        gp.names,
        member.noise,
        member.is_modest,
        member.unrest,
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
