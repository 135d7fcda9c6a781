"""The published method's settings and acquisition, and the ways of fitting it to compare."""

import math

import numpy as np
from scipy.linalg import solve_triangular

from gpsmith._bayesopt.acquisition.zooming import zoom
from gpsmith._bayesopt.surrogate.fitting import Accuracy, fit, scheduled_effort
from gpsmith._bayesopt.surrogate.models import CliqueModel, Group
from gpsmith._bayesopt.surrogate.terms import TermSum
from gpsmith._gp.linalg import cholesky, solve


class PublishedModel(CliqueModel):
    """Fixed noise, no priors, and the published starting values and bounds."""

    def groups(self):
        def flat(size, start, lower, upper):
            return Group(size, math.log(start), math.inf, 1.0, math.log(lower), math.log(upper))

        D = self.space.dimension
        return [flat(1, 0.1, 0.1, 0.1), flat(D, 0.1, 1e-2, 1e5), flat(D, 0.5, 0.1**0.5, 1e5)]

    def log_prior(self, theta):
        return 0.0, np.zeros(len(theta))


def log_posterior(model, theta, data):
    """Without the gradient, which hill climbing does not pay for."""
    engine_theta = np.append(model.kernel.to_engine(model.weights(theta)), theta[0])
    return data.value(model.kernel.covariance, engine_theta) + model.log_prior(theta)[0]


def climb_hill(model, data, rng, sweeps=2, draws=16, radius=0.5):
    """For each variable in turn, keep the best of some random pairs (ln ℓ, ln σ) nearby.

    A model's further parameters, unless they are fixed, take their turns in pairs too.
    """
    lower, upper, D = model.by_group("lower"), model.by_group("upper"), model.space.dimension
    theta, best = model.theta, log_posterior(model, model.theta, data)
    others = [i for i in (0, *range(model.scales.stop, len(theta))) if lower[i] < upper[i]]
    blocks = [[model.lengthscales.start + i, model.scales.start + i] for i in range(D)]
    for block in (blocks + [others[i : i + 2] for i in range(0, len(others), 2)]) * sweeps:
        centre = theta
        for step in rng.uniform(-radius, radius, (draws, len(block))):
            trial = centre.copy()
            trial[block] += step
            trial = np.clip(trial, lower, upper)
            if (value := log_posterior(model, trial, data)) > best:
                theta, best = trial, value
    return model.at(model.graph, theta)


FULL_ACCURACY = {"lbfgs-full": "L-BFGS-B", "tnc-full": "TNC", "slsqp-full": "SLSQP"}
FITTERS = ["hill", *FULL_ACCURACY, "lbfgs", "tnc"]


def refit(fitter, model, data, progress, rng):
    if fitter == "hill":
        return climb_hill(model, data, rng)
    if fitter in FULL_ACCURACY:
        return fit(model, data, Accuracy(FULL_ACCURACY[fitter], {}))
    return fit(model, data, scheduled_effort(fitter, progress, model.space.dimension))


def lowest_summed_bound(model, X, y, iteration, rng):
    """Minimise Σ_G [μ_G − w·√(v_G + η²)], with w = ½ ln 2t."""
    L = cholesky(model.gram(X))[0]
    alpha, weight = solve(L, y), 0.5 * math.log(2 * iteration)
    terms = model.kernel.terms
    kernels = [TermSum(model.space, [term]) for term in terms]

    def table(term, kernel, grid):
        mesh = np.meshgrid(*(grid[i] for i in term.scope), indexing="ij")
        points = np.zeros((mesh[0].size, X.shape[1]))
        points[:, term.scope] = np.reshape(mesh, (len(mesh), -1)).T
        weights = model.term_weights(term)
        k = kernel.gram(weights, points, X)
        explained = (solve_triangular(L, k.T, lower=True, check_finite=False) ** 2).sum(axis=0)
        variance = np.maximum(np.exp(weights[0]) - explained, 0) + model.noise_variance
        return (k @ alpha - weight * np.sqrt(variance)).reshape(mesh[0].shape)

    codes = zoom(
        lambda grid: [table(*pair, grid) for pair in zip(terms, kernels, strict=True)],
        [term.scope for term in terms],
        model.space,
        rng,
        cells=4,
        levels=3,
    )
    return np.array([codes[i] for i in range(X.shape[1])])
