"""The model file. docs/formats.md describes it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np

from gpsmith._data.columns import MAX_COLUMNS, NO_LEVEL, UNSEEN, Column, is_zone
from gpsmith._kernels.expression import Kernel
from gpsmith._model.engines import choose_method
from gpsmith._model.model import Member, Model
from gpsmith._model.target import Target
from gpsmith._model.training import MAX_ROWS, Training
from gpsmith._runtime.arrays import Floats
from gpsmith._runtime.files import PathLike, decode_document, encode_document, write_atomically
from gpsmith._search.checkpoint import SavedTrial, check_parameters, check_trial
from gpsmith._search.trials import Evaluation

KIND, _VERSION = "model", 1

_MAX_MEMBERS = 1000
_MAX_DAYS = 3e6  # from 1970, which reaches past the year 9999
_LARGEST = 1e150

_Number = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
_Index = Annotated[int, msgspec.Meta(ge=0, lt=MAX_ROWS)]


class _Member(msgspec.Struct):
    kernel: str
    theta: list[float]
    inference: Literal["exact", "windowed"] | Annotated[list[_Index], msgspec.Meta(min_length=1)]
    weight: Annotated[float, msgspec.Meta(ge=0, le=1)]


class _File(msgspec.Struct):
    estimator: Literal["GPRegressor", "KernelSearchRegressor"]
    settings: dict[str, Any]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    named: bool
    columns: Annotated[list[Column], msgspec.Meta(min_length=1, max_length=MAX_COLUMNS)]
    target_name: str
    target: Target
    members: Annotated[list[_Member], msgspec.Meta(min_length=1, max_length=_MAX_MEMBERS)]
    outliers: list[_Index]
    notes: list[str]
    trials: list[SavedTrial]
    X: list[list[_Number | None]]  # by column; null where missing
    y: Annotated[list[_Number | None], msgspec.Meta(max_length=MAX_ROWS)]
    noise: list[Annotated[float, msgspec.Meta(ge=0)]] | None


class Saved(NamedTuple):
    estimator: str
    settings: dict[str, Any]
    model: Model
    state: dict[str, Any]  # the other arguments of `write_model`


def write_model(
    path: PathLike,
    estimator: str,
    settings: dict[str, Any],
    model: Model,
    *,
    named: bool,
    seed: int,
    trials: list[Evaluation],
    notes: list[str],
) -> None:
    training = model.training
    members = [
        _Member(str(m.kernel), m.theta.tolist(), _plain(m.inference), m.weight)
        for m in model.members
    ]
    body = _File(
        "GPRegressor" if estimator == "GPRegressor" else "KernelSearchRegressor",
        {name: _plain(value) for name, value in settings.items()},
        seed,
        named,
        list(training.columns),
        training.target_name,
        training.target,
        members,
        list(training.outliers),
        notes,
        [SavedTrial.of(trial) for trial in trials],
        training.X.T.tolist(),  # JSON writes NaN as null
        training.y.tolist(),
        _plain(training.noise),
    )
    write_atomically(path, encode_document(KIND, _VERSION, body))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # the seed drawn from it is saved on its own
    if isinstance(value, Kernel):
        return str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def read_model(content: bytes, path: PathLike) -> Saved:
    """Raise ValueError if the parts do not fit together, or the model would not fit in memory."""
    body = decode_document(content, path, KIND, _VERSION, _File)
    with blaming(path), np.errstate(over="raise", invalid="raise"):
        training = _training(body)
        model = Model(tuple(_member(saved, training) for saved in body.members))
        if abs(sum(member.weight for member in model.members) - 1) > 1e-9:
            raise ValueError("The weights of its members do not add up to 1.")
        trials = [trial.restore() for trial in body.trials]
        for trial in trials:
            check_trial(trial, training.bind)
        if body.estimator == "KernelSearchRegressor" and all(trial.failed for trial in trials):
            raise ValueError("It has no candidate.")
    for saved in body.members:
        if saved.inference != "windowed":
            choose_method(None if saved.inference == "exact" else len(saved.inference), training)
    state = {"named": body.named, "seed": body.seed, "trials": trials, "notes": body.notes}
    return Saved(body.estimator, body.settings, model, state)


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Report what goes wrong inside as damage to the file."""
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"{path} is damaged: {reason}. Restore it from a copy.") from None


def _training(body: _File) -> Training:
    lengths = {len(values) for values in (*body.X, body.y if body.noise is None else body.noise)}
    if lengths != {len(body.y)} or len(body.X) != len(body.columns):
        raise ValueError("Its columns, inputs and target differ in size.")
    if len({column.name for column in body.columns}) < len(body.columns):
        raise ValueError("Two of its columns have one name.")
    if max(body.outliers, default=-1) >= len(body.y):
        raise ValueError("An outlier is not among its rows.")
    X, y = _floats(body.X).T, _floats(body.y)
    for column, values in zip(body.columns, X.T, strict=True):
        if not _is_sound(column, values[~np.isnan(values)]):
            raise ValueError(f"Column {column.name!r} does not suit its values.")
    noise = None if body.noise is None else _floats(body.noise)
    training = Training(
        tuple(body.columns), body.target_name, X, y, noise, body.target, tuple(body.outliers)
    )
    if not (training.inputs and len(training.rows)):
        raise ValueError("It has no usable rows.")
    target = body.target
    if not (0 < target.scale <= _LARGEST and np.abs(training.data.y).max() <= _LARGEST):
        raise ValueError("The target does not suit its scaling.")
    return training


def _is_sound(column: Column, values: Floats) -> bool:
    if column.timezone is not None and not is_zone(column.timezone):
        return False
    if column.ignored:
        return True
    if column.kind == "category":
        codes = [NO_LEVEL, UNSEEN, *range(len(column.levels))]
        return len(set(column.levels)) == len(column.levels) and bool(np.isin(values, codes).all())
    sizes = np.abs(np.append(values, [column.centre, column.scale]))
    if column.kind == "date" and sizes.max() > _MAX_DAYS:
        return False
    return 0 <= column.scale <= _LARGEST and abs(column.centre) <= _LARGEST


def _member(saved: _Member, training: Training) -> Member:
    inference = saved.inference
    if inference == "windowed" and not training.is_series:
        raise ValueError("Only a series can be windowed.")
    if not isinstance(inference, str) and max(inference) >= len(training.rows):
        raise ValueError("An inducing row is not among its rows.")
    member = Member(
        training,
        Kernel.parse(saved.kernel),
        np.array(saved.theta),
        inference if isinstance(inference, str) else np.array(inference, dtype=np.int64),
        saved.weight,
    )
    check_parameters(member.cov, saved.theta)
    return member


def _floats(values: list[Any]) -> Floats:
    return np.array(values, dtype=np.float64)
