"""LIN·RQ·LIN + PER·LIN + RQ·SE in other libraries. Each function returns one step to time."""

import GPy
import gpytorch
import jax
import jax.numpy as jnp
import numpy as np
import torch
from jax.scipy.linalg import solve_triangular
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk

jax.config.update("jax_enable_x64", True)
torch.set_num_threads(1)


def combine(lin, rq, per, se):
    return lin() * rq() * lin() + per() * lin() + rq() * se()


def gpy_step(X, y, Z):
    d, k = X.shape[1], GPy.kern
    kernel = combine(
        lambda: k.Linear(d, ARD=True),
        lambda: k.RatQuad(d, ARD=True),
        lambda: k.StdPeriodic(d, ARD1=True, ARD2=True),
        lambda: k.RBF(d, ARD=True),
    )
    model = GPy.models.SparseGPRegression(X, y[:, None], kernel, Z=Z.copy())
    model.Z.fix()
    # GPy differentiates by the inducing rows even when they are fixed, which we do not.
    model.kern.gradients_X = lambda dL_dK, X, X2=None: np.zeros(X.shape)
    x = model.optimizer_array.copy()
    return lambda: model._objective_grads(x)


def gpytorch_step(X, y, Z):
    X, y, Z = map(torch.tensor, (X, y, Z))
    k, ard = gpytorch.kernels, {"ard_num_dims": X.shape[1]}
    kernel = combine(
        *(lambda kind=kind: kind(**ard) for kind in (k.LinearKernel, k.RQKernel, k.PeriodicKernel)),
        lambda: k.ScaleKernel(k.RBFKernel(**ard)),
    )
    likelihood = gpytorch.likelihoods.GaussianLikelihood()

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(X, y, likelihood)
            self.kernel = k.InducingPointKernel(kernel, Z, likelihood)
            self.kernel.inducing_points.requires_grad_(False)

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

    model = Model().double().train()
    bound = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model)

    def step():
        model.zero_grad()
        bound(model(X), y).backward()

    return step


def jax_step(X, y, Z):
    """The same function as ours, with distances by matrix products, which JAX runs fastest."""

    def kernel(p, A, B, dot):
        def distance(U, V):
            own = (U * U).sum(-1), (V * V).sum(-1)
            return jnp.maximum(
                (own[0] if dot is paired else own[0][:, None]) + own[1] - 2 * dot(U, V), 0
            )

        def scaled(i):
            return distance(A / jnp.exp(p["scale"][i]), B / jnp.exp(p["scale"][i]))

        def lin(i):
            return dot(*((x - p["origin"][i]) / jnp.exp(p["scale"][i]) for x in (A, B)))

        def rq(i):
            alpha = jnp.exp(p["alpha"][i])
            return jnp.exp(-alpha * jnp.log1p(scaled(3 + i) / (2 * alpha)))

        def circle(x):
            angle = 2 * jnp.pi * x / jnp.exp(p["period"])
            return jnp.hstack([f(angle) / jnp.exp(p["scale"][6]) for f in (jnp.cos, jnp.sin)])

        v, per = jnp.exp(p["variance"]), jnp.exp(-distance(circle(A), circle(B)) / 2)
        return (
            v[0] * lin(0) * rq(0) * lin(1)
            + v[1] * per * lin(2)
            + v[2] * rq(1) * jnp.exp(-scaled(5) / 2)
        )

    def paired(U, V):
        return (U * V).sum(-1)

    def crossed(U, V):
        return U @ V.T

    def bound(p, X, y, Z):
        n, m, noise = len(X), len(Z), jnp.exp(p["noise"])
        K = kernel(p, Z, Z, crossed)
        L = jnp.linalg.cholesky(K + 1e-10 * K.trace() / m * jnp.eye(m))
        V = solve_triangular(L, kernel(p, Z, X, crossed), lower=True) / jnp.sqrt(noise)
        inner = V @ V.T
        L_B = jnp.linalg.cholesky(jnp.eye(m) + inner)
        c = solve_triangular(L_B, V @ y, lower=True)
        misfit = (y @ y - c @ c + kernel(p, X, X, paired).sum()) / noise - inner.trace()
        return -0.5 * (misfit + n * jnp.log(2 * jnp.pi * noise)) - jnp.log(L_B.diagonal()).sum()

    d = X.shape[1]
    shapes = {
        "scale": (7, d),
        "origin": (3, d),
        "period": d,
        "alpha": 2,
        "variance": 3,
        "noise": (),
    }
    arguments = (
        {name: jnp.zeros(shape) for name, shape in shapes.items()},
        *map(jnp.array, (X, y, Z)),
    )
    compiled = jax.jit(jax.value_and_grad(bound))
    return lambda: jax.block_until_ready(compiled(*arguments))


def sklearn_step(X, y):
    kernel = combine(sk.DotProduct, sk.RationalQuadratic, sk.ExpSineSquared, lambda: 1.0 * sk.RBF())
    model = GaussianProcessRegressor(kernel + sk.WhiteKernel(), optimizer=None).fit(X, y)
    theta = model.kernel_.theta
    return lambda: model.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)
