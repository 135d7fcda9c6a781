"""Each likelihood against brute force: SciPy's densities, weighting many draws from the prior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

from gpsmith import Kernel
from gpsmith._gp.fitting.sites import settle_sites
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._gp.inference.windowed import Windowed
from gpsmith._gp.likelihoods.classes import Classes
from gpsmith._gp.likelihoods.count import Count
from gpsmith._gp.likelihoods.gaussian import Gaussian
from gpsmith._gp.likelihoods.protocol import Latent, Observed
from gpsmith._gp.likelihoods.student import Student
from gpsmith._gp.likelihoods.warping import Warping
from gpsmith._gp.problem import Problem
from gpsmith._kernels.covariance import Covariance

X, NEW = np.linspace(-1, 1, 6)[:, None], np.array([[0.1], [1.3]])
COV = Covariance(Kernel.parse("MAT32"), ["x"])
SD = 0.5
THETA = np.log([1.0, 1.5, SD**2])
LOG, UNIT = Warping("log"), Warping(low=0.0, high=1.0)


def censored(noise):
    def log_likelihood(y, f):
        edge = noise.logcdf(np.where(y == 0, -f[0], f[0] - 1))
        return np.where((y == 0) | (y == 1), edge, noise.logpdf(y - f[0]))

    return log_likelihood


def counted(y, f, cap=np.inf):
    counts = stats.nbinom(3.0, 3.0 / (3.0 + np.exp(f[0])))
    return np.where(y < cap, counts.logpmf(y), counts.logsf(cap - 1) if cap < np.inf else 0)


def largest(y, f):
    """One draw of the winner's noise for each row leaves the weights unbiased."""
    mine = f[y.astype(int), :, np.arange(len(y))].T
    logs = stats.norm.logcdf(mine + np.random.default_rng(1).normal(size=mine.shape) - f)
    return np.where(np.arange(3)[:, None, None] == y, 0.0, logs).sum(axis=0)


SHARES, COUNTS = [0, 0, 0.4, 0.9, 1, 1], [0, 0, 2, 1, 6, 6]
CASES = {
    "gaussian": (Gaussian(), SHARES, lambda y, f: stats.norm.logpdf(y, f[0], SD)),
    "censored": (Gaussian(UNIT), SHARES, censored(stats.norm(0, SD))),
    "student": (
        Student(degrees=3.0),
        [0.2, -0.1, 9.0, 0.5, 0.8, 1.2],
        lambda y, f: stats.t.logpdf(y, 3, f[0], SD),
    ),
    "censored student": (Student(UNIT, degrees=3.0), SHARES, censored(stats.t(3, 0, SD))),
    "count": (Count(LOG, size=3.0), COUNTS, counted),
    "capped count": (
        Count(Warping("log", high=6.0), size=3.0),
        COUNTS,
        lambda y, f: counted(y, f, 6),
    ),
    "two classes": (
        Classes(offsets=(0.3,)),
        [0, 0, 1, 0, 1, 1],
        lambda y, f: stats.norm.logcdf((2 * y - 1) * (f[0] + 0.3)),
    ),
    "three classes": (Classes(offsets=(0.0, 0.0, 0.0)), [0, 0, 1, 1, 2, 2], largest),
}


def solved(name, method=Exact):
    likelihood, y, _ = CASES[name]
    observed = Observed(X, np.array(y, dtype=float))
    sites = likelihood.first_sites(observed)
    problem = settle_sites(Problem(observed, likelihood, sites, method(sites[0])), COV, THETA)
    moments = np.array([posterior.predict(NEW) for posterior in problem.condition(COV, THETA)])
    return problem, moments[:, 0], moments[:, 1]


@pytest.mark.parametrize("name", CASES)
def test_the_posterior_and_the_evidence_agree_with_brute_force(name):
    problem, mean, variance = solved(name)
    root = np.linalg.cholesky(COV.gram(THETA[:-1], np.vstack([X, NEW])))
    f = np.random.default_rng(0).normal(size=(len(mean), 100_000, len(root))) @ root.T
    logs = CASES[name][2](problem.observed.y, f[:, :, : len(X)]).sum(axis=1)
    weights = np.exp(logs - logsumexp(logs))
    true_mean = weights @ f[:, :, len(X) :]
    true_sd = np.sqrt(weights @ f[:, :, len(X) :] ** 2 - true_mean**2)
    assert_allclose((mean - true_mean) / true_sd, 0, atol=0.12)
    assert_allclose(np.sqrt(variance), true_sd, rtol=0.15)
    evidence = problem.engine.value(COV, THETA) + problem.likelihood_excess(COV, THETA)
    assert evidence == pytest.approx(logsumexp(logs) - np.log(len(logs)), abs=0.3)


@pytest.mark.parametrize("method", [Windowed, lambda data: Sparse(data, data.X)])
@pytest.mark.parametrize("name", CASES)
def test_every_method_finds_the_same_sites(name, method):
    assert_allclose(solved(name, method)[1:], solved(name)[1:], atol=1e-5)


@pytest.mark.parametrize(
    "likelihood",
    [
        *(CASES[name][0] for name in CASES if "class" not in name),
        Student(LOG, degrees=5.0),
        Gaussian(Warping("link", low=2.0, high=5.0)),
        Gaussian(Warping("link", high=5.0)),
        Count(Warping("log", low=1.0, centre=5.0), size=1e5),
    ],
)
def test_a_predictive_distribution_agrees_with_its_draws(likelihood):
    rng = np.random.default_rng(0)
    latent = Latent(np.array([[-0.5, 0.8]]), np.array([[0.4, 0.05]]), np.array([0.1, 0.2]))
    f = rng.normal(latent.mean, np.sqrt(latent.variance), (200_000, 2))
    draws, predictive = likelihood.draw(f, latent, rng), likelihood.predictive(latent)
    assert_allclose(predictive.mean(), draws.mean(axis=0), rtol=0.01, atol=0.004)
    assert_allclose(predictive.variance(), draws.var(axis=0), rtol=0.06)
    for p in (0.05, 0.5, 0.9):
        quantile = predictive.quantile(p)
        assert ((draws < quantile).mean(axis=0) < p + 0.01).all()
        assert ((draws <= quantile).mean(axis=0) > p - 0.01).all()
    y, step = predictive.quantile(0.5), 1.0 if predictive.is_discrete else 1e-6
    gained = predictive.cdf(y) - predictive.cdf(y - step)
    expected = np.where(likelihood.warping.side(y), gained, gained / step)
    assert_allclose(np.exp(predictive.log_density(y)), expected, rtol=0.005)
