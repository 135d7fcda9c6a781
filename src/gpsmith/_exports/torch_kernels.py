"""gpsmith's base kernels in GPyTorch: its own where it has them, with the fitted values."""

from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels

from gpsmith._exports.recipe import FittedFactor
from gpsmith._kernels.base import linear_map


class _Fitted(kernels.Kernel):
    """A kernel that GPyTorch lacks. `pair` broadcasts its arguments, with columns last."""

    def __init__(self, active_dims: list[int], **parameters: Any):
        super().__init__(active_dims=active_dims)
        for name, value in parameters.items():
            self.register_parameter(name, torch.nn.Parameter(torch.tensor(value)))

    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def forward(self, x1: torch.Tensor, x2: torch.Tensor, diag: bool = False, **_: Any) -> Any:
        return self.pair(x1, x2) if diag else self.pair(x1.unsqueeze(-2), x2.unsqueeze(-3))


class CentredLinearKernel(_Fitted):
    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return ((x - self.origin) * (z - self.origin) / self.scale**2).sum(-1) + self.offset**2


class CategoryKernel(_Fitted):
    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return torch.exp(-0.5 * ((x != z) / self.closeness**2).sum(-1))


class LaplacianKernel(_Fitted):
    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        return torch.exp(-((x - z) / self.lengthscale_by_column).abs().sum(-1))


class MappedKernel(_Fitted):
    """RQ on a linear map of the columns."""

    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        squares = ((x @ self.matrix.T - z @ self.matrix.T) ** 2).sum(-1)
        return (1 + squares / (2 * self.alpha)) ** -self.alpha


class StepKernel(_Fitted):
    """AFTER, or with a negative width BEFORE."""

    def pair(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        left, right = (torch.sigmoid((v - self.place) / self.width) for v in (x, z))
        return (left * right).sum(-1)


class _ExactDistances:
    """GPyTorch expands |x − z|², and the root of that rounding is 1e-8 where x = z."""

    def covar_dist(self, x1: torch.Tensor, x2: torch.Tensor, diag: bool = False, **_: Any) -> Any:
        if diag:
            return torch.linalg.vector_norm(x1 - x2, dim=-1)
        return torch.cdist(x1, x2, compute_mode="donot_use_mm_for_euclid_dist")


class MaternKernel(_ExactDistances, kernels.MaternKernel):
    pass


_STOCK: dict[str, tuple[type, dict[str, float]]] = {
    "SE": (kernels.RBFKernel, {}),
    "RQ": (kernels.RQKernel, {}),
    "PER": (kernels.PeriodicKernel, {}),
    "MAT12": (MaternKernel, {"nu": 0.5}),
    "MAT32": (kernels.MaternKernel, {"nu": 1.5}),
    "MAT52": (kernels.MaternKernel, {"nu": 2.5}),
}
_RENAMED = {"roughness": "lengthscale", "period": "period_length"}
_OWN = {
    "LIN": CentredLinearKernel,
    "CAT": CategoryKernel,
    "AFTER": StepKernel,
    "BEFORE": StepKernel,
}


def product_kernel(variance: float, factors: list[FittedFactor]) -> kernels.Kernel:
    """Return one term. WN counts as 1, so the diagonal of a term with it is its noise."""
    parts = [_limited(_factor(f), f) for f in factors if f.columns]
    if not parts:
        constant = kernels.ConstantKernel().double()
        constant.constant = torch.tensor(variance, dtype=torch.float64)
        return constant
    scaled = kernels.ScaleKernel(kernels.ProductKernel(*parts) if parts[1:] else parts[0]).double()
    scaled.outputscale = torch.tensor(variance, dtype=torch.float64)
    return scaled


def _limited(kernel: kernels.Kernel, fitted: FittedFactor) -> kernels.Kernel:
    """Keep further training within the user's limits.

    GPyTorch's own kernels take a constraint. A parameter of ours is frozen where it was fitted.
    """
    for role, ends in fitted.limits.items():
        name = _RENAMED.get(role, role)
        if isinstance(kernel, _Fitted):
            own = dict(kernel.named_parameters())
            held = next(own[n] for n in (role, f"{role}_by_column", "matrix") if n in own)
            held.requires_grad_(False)
        elif (ends[:, 0] == ends[:, 1]).all():
            getattr(kernel, f"raw_{name}").requires_grad_(False)
        else:
            value = getattr(kernel, name).detach()
            ends = torch.tensor(ends ** (2 if role == "roughness" else 1))
            low, high = ends[:, 0], torch.where(ends[:, 1].isinf(), 1e6 * value, ends[:, 1])
            # A value on its bound would have an infinite raw parameter.
            limits = gpytorch.constraints.Interval(0.0, 1.0).double()
            limits.lower_bound, limits.upper_bound = low * (1 - 1e-9), high * (1 + 1e-9)
            kernel.register_constraint(f"raw_{name}", limits)
            setattr(kernel, name, value)
    return kernel


def _factor(fitted: FittedFactor) -> gpytorch.kernels.Kernel:
    name, columns, values = fitted.factor.name, fitted.columns, dict(fitted.values)
    if name == "BEFORE":
        values["width"] = -values["width"]
    if name == "LIN":
        values.setdefault("offset", np.zeros(1))
    if name == "LAP":  # GPyTorch keeps the name `lengthscale` for itself
        return LaplacianKernel(columns, lengthscale_by_column=values["lengthscale"])
    if name == "MAP":
        matrix = linear_map(values["lengthscale"], values["mixing"])
        return MappedKernel(columns, matrix=matrix, alpha=values["alpha"])
    if name in _OWN:
        return _OWN[name](columns, **values)
    if name not in _STOCK:
        raise ValueError(
            f"GPyTorch has no kernel for the factor {fitted.factor}. Leave {name} out of "
            "base_kernels, or use to_sklearn()."
        )
    if name == "PER":  # GPyTorch does not square this lengthscale
        values = {"lengthscale": values["roughness"] ** 2, "period_length": values["period"]}
    kind, options = _STOCK[name]
    kernel = kind(ard_num_dims=len(columns), active_dims=columns, **options).double()
    for role, value in values.items():
        setattr(kernel, role, torch.tensor(value))
    return kernel
