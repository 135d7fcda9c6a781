"""A fitted GP as a GPyTorch model, in double precision and in evaluation mode."""

import math
from contextlib import ExitStack
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import likelihoods, settings, variational
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import DiagLinearOperator

from gpsmith._exports.recipe import encode, fitted_terms, input_scaling, jitter, whole_posterior
from gpsmith._exports.torch_kernels import product_kernel
from gpsmith._gp.inference.expansion import Expansion
from gpsmith._gp.inference.neighbours import NeighbourPosterior
from gpsmith._gp.linalg import cholesky, inverse_factor
from gpsmith._model.gp import GP

_BLOCK_ROWS = 256


class _Exported:
    """Takes the columns as `encode` gives them, and models the target after its warping."""

    def _describe(self: Any, member: GP, by_name: bool) -> None:
        dataset, target = member.dataset, member.warping
        self._columns, self._by_name, self._target = dataset.columns, by_name, target
        self._common_noise = member.likelihood.noise_variance * target.scale**2
        self._used, (*warping, (centres, factors)) = input_scaling(dataset)
        self.register_buffer("input_warping", torch.tensor(np.array(warping)))
        self.register_buffer("input_centres", torch.tensor(centres))
        self.register_buffer("input_factors", torch.tensor(factors))
        self.mean_module = gpytorch.means.ConstantMean().double()
        self.mean_module.constant = torch.tensor(target.centre, dtype=torch.float64)
        terms = [
            product_kernel(v * target.scale**2, factors) for v, factors in fitted_terms(member)
        ]
        white = member.cov.is_white
        signal = [term for term, is_white in zip(terms, white, strict=True) if not is_white]
        self.covar_module = gpytorch.kernels.AdditiveKernel(*signal or [product_kernel(1e-300, [])])
        self.noise_modules = torch.nn.ModuleList(terms[t] for t in np.flatnonzero(white))

    def encode(self: Any, X: Any) -> torch.Tensor:
        """Return a frame or an array as a tensor. A column that the model ignores becomes 0."""
        numbers = encode(X, self._columns, self._by_name)
        return torch.tensor(np.where([not c.ignored for c in self._columns], numbers, 0.0))

    def restore(self: Any, warped: torch.Tensor) -> torch.Tensor:
        """Undo the target's warping, on a mean, a bound or a draw."""
        target, (low, high) = self._target, self._target.bounds
        if target.transform == "link" and math.isfinite(high - low):
            return low + (high - low) * warped.sigmoid()
        if target.transform == "link":
            return low + warped.exp() if math.isfinite(low) else high - (-warped).exp()
        if target.transform == "log":
            warped = warped.exp()
        elif target.transform == "sqrt":
            warped = warped.clamp(min=0) ** 2
        elif target.transform == "asinh":
            warped = target.bend[0] + target.bend[1] * warped.sinh()
        return warped.clamp(0.0 if target.floor else low, high)

    def noise_variance(self: Any, x: torch.Tensor) -> torch.Tensor:
        """Return the fitted noise at each row, for `likelihood(..., noise=...)`."""
        parts = (term(self._standardise(x), diag=True) for term in self.noise_modules)
        return sum(parts, x.new_full(x.shape[:-1], self._common_noise))

    def _standardise(self: Any, x: torch.Tensor) -> torch.Tensor:
        x = x[..., self._used]
        for anchors, factors in self.input_warping:
            x = torch.asinh((x - anchors) * factors)
        return (x - self.input_centres) * self.input_factors

    def forward(self: Any, x: torch.Tensor) -> MultivariateNormal:
        x = self._standardise(x)
        return MultivariateNormal(self.mean_module(x), self.covar_module(x))

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        with ExitStack() as stack:  # GPyTorch's iterative solvers stop at an error near 1%
            stack.enter_context(settings.fast_computations(False, False, False))
            stack.enter_context(settings.debug(False))  # it warns of predicting the training rows
            return super().__call__(*inputs, **options)  # type: ignore[misc]


class ExactModel(_Exported, gpytorch.models.ExactGP):
    def __init__(self, member: GP, posterior: Expansion, by_name: bool):
        target = member.likelihood.warping
        y = torch.tensor(target.centre + target.scale * member.inference.data.y)
        likelihood = _likelihood(member, jitter(member, posterior))
        super().__init__(_unscaled(member, posterior), y, likelihood)
        self._describe(member, by_name)


class SparseModel(_Exported, gpytorch.models.ApproximateGP):
    """The whitened values at the inducing rows have the mean Lᵀ·weights and the covariance B⁻¹."""

    def __init__(self, member: GP, posterior: Expansion, by_name: bool):
        assert posterior.L_B is not None
        belief = variational.CholeskyVariationalDistribution(len(posterior.Z)).double()
        root = inverse_factor(posterior.L_B)
        belief.variational_mean.data = torch.tensor(posterior.L.T @ posterior.weights)
        belief.chol_variational_covar.data = torch.tensor(cholesky(root.T @ root)[0].copy())
        added = jitter(member, posterior) * member.warping.scale**2
        strategy = variational.VariationalStrategy(
            self, _unscaled(member, posterior), belief, False, jitter_val=added
        )
        strategy.variational_params_initialized.fill_(1)
        super().__init__(strategy)
        self.likelihood = _likelihood(member, 0.0)
        self._describe(member, by_name)


class LocalModel(_Exported, gpytorch.models.GP):
    """Predicts each point from the rows nearest to it, so its points come out independent."""

    def __init__(self, member: GP, local: NeighbourPosterior, by_name: bool):
        super().__init__()
        self._describe(member, by_name)
        self.likelihood = _likelihood(member, 0.0)
        self._index, self._count = local.index, local.count
        data, scale = local.data, member.warping.scale
        self.register_buffer("rows", torch.tensor(data.X))
        self.register_buffer("deviations", torch.tensor(scale * data.y))
        self.register_buffer("noises", torch.tensor(scale**2 * data.noise(member.noise(data.X))))

    def forward(self, x: torch.Tensor) -> MultivariateNormal:
        parts = [self._moments(block) for block in self._standardise(x).split(_BLOCK_ROWS)]
        mean, variance = map(torch.cat, zip(*parts, strict=True))
        return MultivariateNormal(self.mean_module(x) + mean, DiagLinearOperator(variance))

    def _moments(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        sets = torch.tensor(self._index.nearest(x.detach().cpu().numpy(), self._count))
        K = self.covar_module(torch.cat([self.rows[sets], x[:, None]], dim=1)).to_dense()
        k = K[:, :-1, -1]
        weights = torch.linalg.solve(K[:, :-1, :-1] + torch.diag_embed(self.noises[sets]), k)
        return (weights * self.deviations[sets]).sum(-1), K[:, -1, -1] - (weights * k).sum(-1)


def to_gpytorch(member: GP, by_name: bool) -> gpytorch.models.GP:
    if isinstance(member.posterior, NeighbourPosterior):
        return LocalModel(member, member.posterior, by_name).eval()
    posterior = whole_posterior(member, "GPyTorch")
    kind = ExactModel if posterior.L_B is None else SparseModel
    return kind(member, posterior, by_name).eval()


def _unscaled(member: GP, posterior: Expansion) -> torch.Tensor:
    """Return the rows that the posterior rests on, in the user's units."""
    dataset = member.dataset
    X = np.zeros((len(posterior.Z), len(dataset.columns)))
    values = [c.restore(z) for c, z in zip(dataset.inputs, posterior.Z.T, strict=True)]
    X[:, dataset.schema.used] = np.transpose(values)
    return torch.tensor(X)


def _likelihood(member: GP, added: float) -> likelihoods.Likelihood:
    data, unit = member.inference.data, member.warping.scale**2
    common, positive = member.likelihood.noise_variance, gpytorch.constraints.Positive()
    if not (data.has_row_noise or member.cov.is_white.any()):
        likelihood = likelihoods.GaussianLikelihood(noise_constraint=positive).double()
        likelihood.noise = torch.tensor(unit * (common + added), dtype=torch.float64)
        return likelihood
    by_row = data.noise(member.noise(data.X)) + added
    with settings.min_fixed_noise(double_value=0.0):
        return likelihoods.FixedNoiseGaussianLikelihood(torch.tensor(unit * by_row))
