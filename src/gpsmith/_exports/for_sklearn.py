"""A fitted GP as a scikit-learn pipeline, made of scikit-learn's own parts wherever they exist."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gpsmith._data.dataset import Dataset
from gpsmith._exports.local_regressor import LocalRegressor
from gpsmith._exports.recipe import (
    FittedFactor,
    encode,
    fitted_terms,
    input_scaling,
    jitter,
    whole_posterior,
)
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.neighbours import NeighbourPosterior
from gpsmith._gp.likelihoods.protocol import Latent, Likelihood
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._kernels.base import BASES
from gpsmith._model.gp import GP
from gpsmith._model.gp_member import GPMember
from gpsmith._model.noise import Noise, Places
from gpsmith._runtime.arrays import Floats

_SMOOTHNESS = {"MAT12": 0.5, "MAT32": 1.5, "MAT52": 2.5}
_BLOCK_ROWS = 64
_UNREAD = 1e100  # the lengthscale of a column that a factor does not read
_USUAL_BOUNDS = 1e-5, 1e5  # scikit-learn's


class MeanRegressor(RegressorMixin, BaseEstimator):
    """A GP on the function's scale, with the likelihood that turns it into means and deviations."""

    def __init__(
        self,
        regressor: GaussianProcessRegressor,
        likelihood: Likelihood,
        noise: Noise,
        known: list[Floats | float],
        origin: Floats,
        scale: float = 1.0,
    ):
        self.regressor, self.likelihood = regressor, likelihood
        self.noise, self.known, self.origin, self.scale = noise, known, origin, scale

    def fit(self, X: Floats, y: Floats) -> Self:
        self.regressor_ = clone(self.regressor).fit(X, y)
        return self

    def predict(self, X: Floats, return_std: bool = False) -> Any:
        mean, std = self.regressor_.predict(X, return_std=True)
        noise = np.full(len(mean), self.likelihood.noise_variance)
        variance = np.maximum(std**2 - noise * self.likelihood.fits_noise, 0.0)
        places, latent = Places(X + self.origin, mean), Latent(mean[None], variance[None], noise)
        new = self.noise.observe(self.likelihood, places, latent, self.scale, self.known)
        return (new.mean(), np.sqrt(new.variance())) if return_std else new.mean()


Wrap = Callable[[Any], MeanRegressor] | None  # None where the function is the mean


class FixedFactor(kernels.Kernel):
    """A gpsmith base kernel that scikit-learn lacks, on some columns and with fixed parameters."""

    def __init__(self, name: str, columns: list[int], values: dict[str, Floats]):
        self.name, self.columns, self.values = name, columns, values

    def __call__(self, X: Floats, Y: Floats | None = None, eval_gradient: bool = False) -> Any:
        x, z = X[:, None, self.columns], (X if Y is None else Y)[None, :, self.columns]
        blocks = np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS))
        K = np.vstack([BASES[self.name].formula(block, z, **self.values) for block in blocks])
        return (K, np.empty((*K.shape, 0))) if eval_gradient else K

    def diag(self, X: Floats) -> Floats:
        return BASES[self.name].formula(X[:, self.columns], X[:, self.columns], **self.values)

    def is_stationary(self) -> bool:
        return self.name != "LIN" and not BASES[self.name].is_step

    def __repr__(self) -> str:
        return f"{self.name}(columns={self.columns})"


def to_sklearn(whole: GPMember, by_name: bool, scale: float = 1.0) -> Pipeline:
    member, dataset = whole.gp, whole.dataset
    local = member.posterior if isinstance(member.posterior, NeighbourPosterior) else None
    terms, d = list(fitted_terms(member)), len(dataset.inputs)
    # DotProduct has its origin at 0, so the inputs are centred on that of the first LIN.
    lines = [f for _, factors in terms for f in factors if f.factor.name == "LIN"]
    origin = next((f.values["origin"] for f in lines if len(f.columns) == d), np.zeros(d))
    origin = origin * [column.kind != "category" and not local for column in dataset.inputs]
    products = [
        math.prod((_factor(f, origin) for f in factors), start=kernels.ConstantKernel(variance))
        for variance, factors in terms
    ]
    kernel = reduce(operator.add, products)
    if member.likelihood.fits_noise:
        kernel += kernels.WhiteKernel(member.likelihood.noise_variance)
    noise, wrap = whole.noise or Noise(), None
    if noise.effects or scale != 1 or not whole.has_plain_mean:
        wrap = partial(
            MeanRegressor,
            likelihood=member.likelihood,
            noise=noise,
            known=whole.usual_known,
            origin=origin,
            scale=scale,
        )
    if local:
        regressor = _local_regressor(member, local, kernel, wrap)
    else:
        regressor = _regressor(
            member, whole_posterior(member, "scikit-learn"), kernel, origin, wrap
        )
    return Pipeline([("inputs", _inputs(dataset, by_name, origin)), ("gp", regressor)])


def _factor(fitted: FittedFactor, origin: Floats) -> kernels.Kernel:
    name, columns, values = fitted.factor.name, fitted.columns, dict(fitted.values)
    for role in {"origin", "place"} & values.keys():
        values[role] = values[role] - origin[columns]
    if name == "WN":
        return kernels.WhiteKernel(1.0, "fixed")
    if not columns:
        return kernels.ConstantKernel(1.0, "fixed")
    if name == "SE" or name in _SMOOTHNESS:
        lengths = np.full(len(origin), _UNREAD)
        lengths[columns] = values["lengthscale"]
        bounds = _bounds(fitted, "lengthscale")
        if np.ndim(bounds) == 2:
            bounds, own = np.full((len(origin), 2), _UNREAD), bounds
            bounds[columns] = own
        if name == "SE":
            return kernels.RBF(lengths, bounds)
        return kernels.Matern(lengths, bounds, nu=_SMOOTHNESS[name])
    if len(origin) == 1:  # these kernels of scikit-learn's cannot tell columns apart
        one = {role: float(value[0]) for role, value in values.items()}
        if name == "RQ":
            limits = _bounds(fitted, "lengthscale"), _bounds(fitted, "alpha")
            return kernels.RationalQuadratic(one["lengthscale"], one["alpha"], *limits)
        if name == "PER":
            limits = _bounds(fitted, "roughness"), _bounds(fitted, "period")
            return kernels.ExpSineSquared(one["roughness"], one["period"], *limits)
        if name == "LIN" and one["origin"] == 0 and one["scale"] == 1:
            return kernels.DotProduct(one.get("offset", 0.0), "fixed")
    return FixedFactor(name, columns, values)


def _bounds(fitted: FittedFactor, role: str) -> Any:
    """Return the user's limits, so that they hold if scikit-learn fits the kernel again."""
    if (ends := fitted.limits.get(role)) is None:
        return _USUAL_BOUNDS
    if (ends[:, 0] == ends[:, 1]).all():
        return "fixed"
    widest = np.outer(fitted.values[role], _USUAL_BOUNDS)
    return np.where((ends > 0) & np.isfinite(ends), ends, widest)


def _step(forward: Callable[..., Any] | None, back: Callable[..., Any] | None = None) -> Any:
    return FunctionTransformer(forward, back, check_inverse=False)


def _shift(by: Any) -> Any:
    return _step(partial(np.add, by), partial(np.add, -by))


def _inputs(dataset: Dataset, by_name: bool, origin: Floats) -> Pipeline:
    """Return fitted steps from the user's columns to the GP's inputs."""
    used, scalings = input_scaling(dataset)
    if all(column.kind == "number" for column in dataset.inputs):
        names = [column.name for column in dataset.columns]
        example = np.zeros((1, len(names)))
        pick = ColumnTransformer(
            [("used", "passthrough", [names[j] for j in used] if by_name else used)]
        )
        pick.fit(pd.DataFrame(example, columns=names) if by_name else example)
        steps = [pick]
    else:
        steps = [_step(partial(encode, columns=dataset.columns, by_name=by_name))]
        steps.append(_step(partial(np.take, indices=used, axis=1)))
    for i, (centres, factors) in enumerate(scalings):
        steps += [*[_step(np.arcsinh)] * i, _shift(-centres), _step(partial(np.multiply, factors))]
    return make_pipeline(*steps, _shift(-origin))


def _target(target: Warping) -> Pipeline:
    """Return the steps of a straight warping."""
    scaling = _step(partial(np.multiply, 1 / target.scale), partial(np.multiply, target.scale))
    floor = [_step(None, partial(np.maximum, 0.0))] * target.floor
    return make_pipeline(*floor, _shift(-target.centre), scaling)


def _regressor(
    member: GP, posterior: Expansion, kernel: kernels.Kernel, origin: Floats, wrap: Wrap
) -> Any:
    """Without Gaussian noise, the GP is fitted to the sites: stand-ins with their own noise."""
    target, data, y = member.likelihood.warping, member.inference.data, member.problem.observed.y
    X, is_exact = posterior.Z - origin, posterior.L_B is None
    gp = GaussianProcessRegressor(kernel, alpha=jitter(member, posterior), optimizer=None)
    if is_exact and data.has_row_noise:
        noise = member.noise(data.X)
        gp.alpha += data.noise(noise) - noise * member.likelihood.fits_noise
    # On its own, the GP can return standard deviations. It then standardises y by itself.
    is_direct = is_exact and not (wrap or member.problem.needs_refining)
    if is_direct and Warping().scaled_to(y) == replace(target, soft_floor=False) and np.ptp(y) > 0:
        return gp.set_params(normalize_y=True).fit(X, y)
    z = data.y if is_exact else posterior.predict(posterior.Z, variance=False)[0]
    if not wrap:
        regressor = TransformedTargetRegressor(gp, transformer=_target(target), check_inverse=False)
        regressor.fit(X, y if is_direct else target.unwarp(np.zeros(len(X))))
        if not is_direct:
            regressor.regressor_.fit(X, z)
    else:
        regressor = wrap(gp).fit(X, z)
    if not is_exact:
        _make_sparse(regressor.regressor_, posterior)
    return regressor


def _local_regressor(
    member: GP, local: NeighbourPosterior, kernel: kernels.Kernel, wrap: Wrap
) -> Any:
    data, target = local.data, member.warping
    fitted = member.noise(data.X)
    added = data.noise(fitted) - fitted * member.likelihood.fits_noise  # beside the kernel's own
    gp = LocalRegressor(kernel, local.index, local.count, added)
    if wrap:
        return wrap(gp).fit(data.X, data.y)
    regressor = TransformedTargetRegressor(gp, transformer=_target(target), check_inverse=False)
    regressor.fit(data.X, member.dataset.observed.y)
    regressor.regressor_.y_train_ = data.y  # the sites' targets, where they differ
    return regressor


def _make_sparse(gp: GaussianProcessRegressor, posterior: Expansion) -> None:
    """Give an exact GP on the inducing rows the sparse one's mean and variance.

    It loses |L_⁻¹k|² of the prior variance, and the sparse GP |M L⁻¹k|², where MᵀM = I − B⁻¹.
    """
    identity = np.eye(len(posterior.Z))
    root = solve_triangular(posterior.L_B, identity, lower=True)
    M = cholesky(((1 + 1e-12) * identity - root.T @ root)[::-1, ::-1])[::-1, ::-1]
    gp.alpha_ = posterior.weights.copy()
    gp.L_ = posterior.L @ solve_triangular(M, identity, lower=True)
