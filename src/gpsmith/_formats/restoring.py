"""Rebuild a model from its file's structs. Parts that do not fit together raise ValueError."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from msgspec.structs import asdict

from gpsmith._data.columns import NO_LEVEL, UNSEEN, Column, is_zone, own_columns
from gpsmith._data.dataset import MAX_ROWS, Dataset
from gpsmith._data.row_roles import RowGroups, RowWeights
from gpsmith._data.schema import Schema
from gpsmith._formats.model_v3 import (
    LARGEST,
    SavedByLead,
    SavedGP,
    SavedInference,
    SavedLikelihood,
    SavedMember,
    SavedRun,
    SavedSelection,
)
from gpsmith._formats.search import check_parameters, check_trial
from gpsmith._gp.data import Data
from gpsmith._gp.inference.choice import METHODS
from gpsmith._gp.inference.protocol import Inference, Needs
from gpsmith._gp.likelihoods.protocol import Likelihood, Sites
from gpsmith._gp.likelihoods.registry import LIKELIHOODS
from gpsmith._gp.likelihoods.warping import CURVES, Warping
from gpsmith._gp.problem import Problem
from gpsmith._kernels.expression import Kernel
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.kinds import MEMBER_KINDS
from gpsmith._model.member import Forecasting, Member
from gpsmith._model.model import ByLead, Model, Weighted
from gpsmith._runtime.arrays import Floats
from gpsmith._search.result import Selection

_MAX_DAYS = 3e6  # from 1970, which reaches past the year 9999
_MAX_WARPED = 700.0  # whose sinh is still finite


def restore_selection(body: SavedSelection) -> Selection:
    if abs(sum(member.weight for member in body.members) - 1) > 1e-9:
        raise ValueError("The weights of its members do not add up to 1.")
    if not any(member.gp for member in body.members):
        raise ValueError("None of its members is a GP.")
    dataset, trials = restore_dataset(body), [trial.restore() for trial in body.trials]
    entries = (Weighted(_member(m, dataset), m.weight, m.scale, m.prior) for m in body.members)
    model = Model(tuple(entries), tuple(_by_lead(saved, dataset) for saved in body.by_lead))
    for trial in trials:
        check_trial(trial, dataset.bind)
    return Selection(model, body.seed, trials, body.notes, body.interrupted, body.profile)


def restore_dataset(body: SavedRun) -> Dataset:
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
        body.calendar,
    )
    n_own = len(own_columns(schema.columns))
    for i, (column, values) in enumerate(zip(schema.columns, X.T, strict=True)):
        is_placed = i < n_own if column.blank_of is None else column.blank_of < n_own
        if not (is_placed and _is_sound(column, values[~np.isnan(values)])):
            raise ValueError(f"Column {column.name!r} does not suit its values.")
    dataset = Dataset(schema, X, y, _floats(body.noise), tuple(body.outliers), tuple(body.copies))
    if weights := body.weights:
        given = RowWeights(weights.name, np.array(weights.values), weights.usual)
        if len(weights.values) != len(y) or not np.isnan(y[given.values == 0]).all():
            raise ValueError("Its weights do not suit its rows.")
        dataset = replace(dataset, weights=given)
    if groups := body.groups:
        is_whole = len(groups.codes) == len(y) and len(set(groups.labels)) == len(groups.labels)
        if not is_whole or max(groups.codes, default=0) >= len(groups.labels):
            raise ValueError("Its groups do not suit its rows.")
        dataset = replace(
            dataset, groups=RowGroups(groups.name, groups.labels, np.array(groups.codes))
        )
    if not (schema.inputs and len(dataset.rows)):
        raise ValueError("It has no usable rows.")
    return dataset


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


def _likelihood(saved: SavedLikelihood) -> Likelihood:
    if saved.name not in LIKELIHOODS or saved.warping.transform not in (*CURVES, "link"):
        raise ValueError("Its likelihood or its warping is unknown.")
    warping = Warping(**asdict(saved.warping))
    low, high = warping.bounds
    is_linked = warping.has_bounds or warping.transform != "link"
    if not (0 < warping.scale <= LARGEST and low < high and is_linked):
        raise ValueError("The target does not suit its scaling.")
    return LIKELIHOODS[saved.name](warping, saved.log_noise_variance).with_shape(saved.shape)


def _member(saved: SavedMember, dataset: Dataset) -> Member:
    if saved.gp is not None:
        gp = saved.gp
        return GPMember(_gp(gp, dataset), gp.noise, gp.is_modest, gp.unrest)
    return _of_kind(saved, dataset)


def _by_lead(saved: SavedByLead, dataset: Dataset) -> ByLead:
    member = _of_kind(saved, dataset)
    if not isinstance(member, Forecasting) or len(saved.leads) != len(saved.weights):
        raise ValueError("A member's weights do not suit its leads.")
    return ByLead(member, saved.leads, saved.weights, saved.prior)


def _of_kind(saved: SavedMember | SavedByLead, dataset: Dataset) -> Member:
    kind = MEMBER_KINDS.get(saved.kind)
    if kind is None or issubclass(kind, Forecasting) != isinstance(saved, SavedByLead):
        raise ValueError(f"Its kind of member, {saved.kind!r:.80}, is unknown.")
    return kind.restore(dataset, saved.state)


def _gp(saved: SavedGP, dataset: Dataset) -> GP:
    likelihood, observed = _likelihood(saved.likelihood), dataset.observed
    if saved.noise:
        saved.noise.check(len(dataset.inputs))
        observed = observed._replace(noise_factor=saved.noise.row_factors(dataset))
    sites = likelihood.first_sites(observed)
    if not np.abs(sites[0].y).max() <= LARGEST:
        raise ValueError("The target does not suit its scaling.")
    if likelihood.n_classes != len(set(dataset.schema.classes)):
        raise ValueError("Its classes do not suit its likelihood.")
    low, high = likelihood.warping.bounds
    if observed.y.min() < low or observed.y.max() > high:
        raise ValueError("Its target passes its bounds.")
    inference = _inference(saved.inference, sites[0], dataset.schema.axis)
    problem = Problem(observed, likelihood, sites, inference)
    if saved.sites is not None:
        problem = problem.with_sites(_sites(saved, sites))
    cov = dataset.bind(Kernel.parse(saved.kernel))
    member = GP(dataset, cov, np.array(saved.theta), problem, saved.names)
    check_parameters(cov, member.theta.tolist())
    return member


def _inference(saved: SavedInference, data: Data, time: int | None) -> Inference:
    method = next((method for method in METHODS if method.name == saved.name), None)
    if method is None or saved.state.keys() - {field.name for field in fields(method)[1:]}:
        raise ValueError("Its method of inference is unknown.")
    try:
        state = {name: _floats(v) if isinstance(v, list) else v for name, v in saved.state.items()}
        inference = method(data, **state)
        inference.check(Needs(time=time))
    except TypeError:
        raise ValueError("Its method of inference lacks a part.") from None
    return inference


def _sites(saved: SavedGP, first: Sites) -> Sites:
    sites = tuple(
        Data(first[0].X, np.array(s.y), _floats(s.known_noise), _floats(s.noise_factor))
        for s in saved.sites or ()
    )
    lengths = {len(part) for data in sites for part in data if part is not None}
    if len(sites) != len(first) or lengths != {len(first[0].y)}:
        raise ValueError("Its sites do not suit its rows.")
    if not all(data.noise(np.ones(len(data.y))).min() > 0 for data in sites):
        raise ValueError("One of its sites has no noise.")
    return sites


def _floats(values: list[Any] | None) -> Floats | None:
    return None if values is None else np.array(values, dtype=np.float64)
