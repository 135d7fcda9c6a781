"""Rebuild a model from its file's structs. Parts that do not fit together raise ValueError."""

from dataclasses import fields
from typing import Any

import numpy as np
from msgspec.structs import asdict

from gpsmith._data.columns import NO_LEVEL, UNSEEN, Column, is_zone
from gpsmith._data.schema import Schema
from gpsmith._formats.model_v2 import LARGEST, InferenceV2, LikelihoodV2, MemberV2, ModelV2
from gpsmith._gp.data import Data
from gpsmith._gp.inference.choice import METHODS
from gpsmith._gp.inference.protocol import Inference, Needs
from gpsmith._gp.likelihoods.protocol import Likelihood, Sites
from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._gp.likelihoods.warping import CURVES, Warping
from gpsmith._kernels.expression import Kernel
from gpsmith._model.member import Member
from gpsmith._model.model import Model
from gpsmith._model.training import MAX_ROWS, Training
from gpsmith._runtime.arrays import Floats
from gpsmith._search.checkpoint import check_parameters

_MAX_DAYS = 3e6  # from 1970, which reaches past the year 9999
_MAX_WARPED = 700.0  # whose sinh is still finite


def restore_model(body: ModelV2) -> Model:
    if abs(sum(member.weight for member in body.members) - 1) > 1e-9:
        raise ValueError("The weights of its members do not add up to 1.")
    training = restore_training(body)
    members = tuple(_member(saved, training) for saved in body.members)
    return Model(members, body.widened, body.pooled)


def restore_training(body: ModelV2) -> Training:
    lengths = {len(values) for values in (*body.X, body.y if body.noise is None else body.noise)}
    if lengths != {len(body.y)} or len(body.X) != len(body.columns) or len(body.y) > MAX_ROWS:
        raise ValueError("Its columns, inputs and target differ in size.")
    if len({column.name for column in body.columns}) < len(body.columns):
        raise ValueError("Two of its columns have one name.")
    if max(body.outliers + body.copies, default=-1) >= len(body.y):
        raise ValueError("An outlier is not among its rows.")
    X, y = np.array(body.X, dtype=np.float64).T, np.array(body.y, dtype=np.float64)
    schema = Schema(
        tuple(Column(**asdict(column)) for column in body.columns),
        body.target_name,
        tuple(body.classes),
    )
    for column, values in zip(schema.columns, X.T, strict=True):
        if not _is_sound(column, values[~np.isnan(values)]):
            raise ValueError(f"Column {column.name!r} does not suit its values.")
    likelihood = _likelihood(body.members[0].likelihood)
    training = Training(
        schema, X, y, _floats(body.noise), likelihood, tuple(body.outliers), tuple(body.copies)
    )
    if not (schema.inputs and len(training.rows)):
        raise ValueError("It has no usable rows.")
    return training


def _is_sound(column: Column, values: Floats) -> bool:
    if column.timezone is not None and not is_zone(column.timezone):
        return False
    if column.knee and (column.kind != "number" or abs(column.centre) > _MAX_WARPED):
        return False
    if column.ignored:
        return True
    if column.kind == "category":
        codes = [NO_LEVEL, UNSEEN, *range(len(column.levels))]
        distinct = len(set(column.levels)) == len(column.levels)
        return distinct and column.role != "time" and bool(np.isin(values, codes).all())
    sizes = np.abs(np.append(values, [column.centre, column.scale]))
    if column.kind == "date" and sizes.max() > _MAX_DAYS:
        return False
    return 0 <= column.scale <= LARGEST and abs(column.centre) <= LARGEST


def _likelihood(saved: LikelihoodV2) -> Likelihood:
    if saved.name not in LIKELIHOODS or saved.warping.transform not in (*CURVES, "link"):
        raise ValueError("Its likelihood or its warping is unknown.")
    warping = Warping(**asdict(saved.warping))
    low, high = warping.bounds
    is_linked = warping.has_bounds or warping.transform != "link"
    if not (0 < warping.scale <= LARGEST and low < high and is_linked):
        raise ValueError("The target does not suit its scaling.")
    return LIKELIHOODS[saved.name](warping, saved.log_noise_variance).with_shape(saved.shape)


def _member(saved: MemberV2, training: Training) -> Member:
    training = training.with_likelihood(_likelihood(saved.likelihood))
    if not np.abs(training.data.y).max() <= LARGEST:
        raise ValueError("The target does not suit its scaling.")
    if training.likelihood.n_classes != len(set(training.schema.classes)):
        raise ValueError("Its classes do not suit its likelihood.")
    (low, high), y = training.warping.bounds, training.observed.y
    if y.min() < low or y.max() > high:
        raise ValueError("Its target passes its bounds.")
    problem = training.problem(_inference(saved.inference, training))
    if saved.sites is not None:
        problem = problem.with_sites(_sites(saved, training))
    member = Member(
        training, Kernel.parse(saved.kernel), np.array(saved.theta), problem, saved.weight
    )
    check_parameters(member.cov, member.theta.tolist())
    return member


def _inference(saved: InferenceV2, training: Training) -> Inference:
    method = next((method for method in METHODS if method.name == saved.name), None)
    if method is None or saved.state.keys() - {field.name for field in fields(method)[1:]}:
        raise ValueError("Its method of inference is unknown.")
    try:
        state = {name: _floats(v) if isinstance(v, list) else v for name, v in saved.state.items()}
        inference = method(training.data, **state)
        inference.check(Needs(time=training.schema.time))
    except TypeError:
        raise ValueError("Its method of inference lacks a part.") from None
    return inference


def _sites(saved: MemberV2, training: Training) -> Sites:
    sites = tuple(
        Data(training.data.X, np.array(s.y), _floats(s.known_noise), _floats(s.noise_factor))
        for s in saved.sites or ()
    )
    lengths = {len(part) for data in sites for part in data if part is not None}
    if len(sites) != len(training.sites) or lengths != {len(training.rows)}:
        raise ValueError("Its sites do not suit its rows.")
    if not all(data.noise(np.ones(len(data.y))).min() > 0 for data in sites):
        raise ValueError("One of its sites has no noise.")
    return sites


def _floats(values: list[Any] | None) -> Floats | None:
    return None if values is None else np.array(values, dtype=np.float64)
