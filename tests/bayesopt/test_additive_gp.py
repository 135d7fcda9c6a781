"""The models, their posteriors and the acquisition, against dense formulas and differences."""

import itertools

import moocore
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.gaussian_process.kernels import RBF

from gpsmith._bayesopt.acquisition.bound import lowest_bound
from gpsmith._bayesopt.acquisition.criteria import (
    Acquisition,
    ExpectedImprovement,
    Feasibility,
    _log_unit_improvement,
)
from gpsmith._bayesopt.acquisition.volume import HypervolumeImprovement, undominated_boxes
from gpsmith._bayesopt.graphs.graph import joining
from gpsmith._bayesopt.graphs.scoring import GraphLikelihood
from gpsmith._bayesopt.graphs.screening import screen
from gpsmith._bayesopt.spaces.space import Space
from gpsmith._bayesopt.surrogate.fitting import FITTERS, fit, scheduled_effort
from gpsmith._bayesopt.surrogate.joint import choose_joint
from gpsmith._bayesopt.surrogate.models import CliqueModel, Joint, LayeredModel
from gpsmith._bayesopt.surrogate.posterior import Change, SurrogatePosterior
from gpsmith._bayesopt.surrogate.warping import likeliest_warp, standardised
from gpsmith._gp.linalg import cholesky

GRAPH = joining([(0, 1, 2), (2, 3)])
MIXED = Space.from_data(
    {name: {"choices": [0, 1, 2]} if name == "b" else {"low": 0, "high": 1} for name in "abcde"}
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[None, Joint(), Joint("MAT52", True), Joint("SE", True)], ids=str)
def model(request, rng):
    joint = request.param
    model = LayeredModel(MIXED, GRAPH, joint=joint) if joint else CliqueModel(MIXED, GRAPH)
    model.theta += rng.normal(0, 0.3, len(model.theta))
    model.theta[0] = -4
    return model


def points(space, n, rng):
    return np.array([space.snap(u) for u in rng.random((n, space.dimension))])


def conditioned(model, X, z):
    return SurrogatePosterior(model, X, z, cholesky(model.gram(X))[0])


def assert_gradient(function, x, entries=slice(None), h=1e-6):
    steps = h * np.eye(len(x))[entries]
    slopes = [(function(x + s)[0] - function(x - s)[0]) / (2 * h) for s in steps]
    assert_allclose(function(x)[1][entries], slopes, rtol=1e-4, atol=1e-5)


def test_clique_likelihood_matches_scikit_learn_kernels(rng):
    X, z = rng.random((20, 5)), rng.standard_normal(20)
    lengthscales, scales = rng.uniform(0.2, 1, 5), rng.uniform(0.5, 2, 5)
    K = 0.1 * np.eye(20)
    for G in ([0, 1, 2], [2, 3], [4]):
        K += np.linalg.norm(scales[G]) * RBF(lengthscales[G])(X[:, G])
    model = CliqueModel(Space.cube(5), GRAPH, np.log([0.1, *lengthscales, *scales]))
    value, _ = model.log_likelihood(model.theta, model.observed(X, z))
    assert value == pytest.approx(stats.multivariate_normal(cov=K).logpdf(z))


def test_likelihood_and_prior_gradients(model, rng):
    X = points(MIXED, 20, rng)
    data = model.observed(np.vstack([X, X[:2]]), rng.standard_normal(22))
    assert_gradient(lambda theta: model.log_likelihood(theta, data), model.theta)
    assert_gradient(model.log_prior, model.theta)


def test_incremental_graph_scores_match_fresh_ones(model, rng):
    X, z = points(MIXED, 25, rng), rng.standard_normal(25)
    pairs = list(itertools.combinations(range(5), 2))
    variances = dict(zip(pairs, rng.normal(size=10), strict=True))
    likelihood = GraphLikelihood(model, X, z, variances)
    for _ in range(12):
        graph = frozenset(pair for pair in pairs if rng.random() < 0.4)
        K = model.with_graph(graph, variances).gram(X)
        assert likelihood(graph) == pytest.approx(stats.multivariate_normal(cov=K).logpdf(z))


def test_the_screen_finds_one_pair_among_thousands_and_predicts_its_gain(rng):
    X = rng.random((300, 80))
    z = standardised((X[:, 17] - 0.5) * (X[:, 60] - 0.5) + 0.02 * X.sum(axis=1)).z
    model = LayeredModel(Space.cube(80))
    model.theta[0], model.theta[model.scales] = -1, -6
    first = screen(model, X, z, cholesky(model.gram(X))[0], rng)[0]
    assert first.edge == (17, 60)
    likelihood = GraphLikelihood(model, X, z, {first.edge: first.log_variance})
    gain = likelihood(frozenset([first.edge])) - likelihood(frozenset())
    assert first.gain == pytest.approx(gain, rel=0.05)


@pytest.mark.parametrize("fitter", FITTERS)
def test_fits_move_from_the_start_and_get_better_late_in_the_run(fitter, rng):
    X = rng.random((60, 8))
    start = CliqueModel(Space.cube(8))
    data = start.observed(X, standardised(np.sin(9 * X[:, 0]) + X[:, 1] ** 2).z)
    early, late = (fit(start, data, scheduled_effort(fitter, p, 8)) for p in (0.0, 1.0))
    a, b, c = (
        m.log_likelihood(m.theta, data)[0] + m.log_prior(m.theta)[0] for m in (start, early, late)
    )
    assert a < b < c
    assert scheduled_effort(fitter, 7.0, 8) == scheduled_effort(fitter, 1.0, 8)


def test_held_out_trials_choose_a_joint_term_that_foretells_a_funnel(rng):
    X, effort = rng.random((260, 10)), scheduled_effort("auto", 1.0, 10)
    z = standardised(np.log(0.1 + np.sum((X - 0.4) ** 2, axis=1))).z
    plain = LayeredModel(Space.cube(10))
    plain = fit(plain, plain.observed(X[:40], z[:40]), effort)
    chosen = choose_joint(plain, X[:40], z[:40], effort)
    before, after = (conditioned(m, X[:40], z[:40]).at(X[40:])[0] - z[40:] for m in (plain, chosen))
    assert chosen.joint.lifted
    assert after.std() < 0.5 * before.std()


def test_levels_and_changes_match_the_dense_posterior(model, rng):
    X, z, new = points(MIXED, 20, rng), rng.standard_normal(20), points(MIXED, 4, rng)
    posterior = conditioned(model, X, z)
    K = model.gram(np.vstack([X, X[7], new])) - model.noise_variance * np.eye(25)
    gain = np.linalg.solve(model.gram(X), K[:20, 20:]).T
    for each, anchor in (posterior, 0), (Change(posterior, 7), -1):
        contrast = np.column_stack([np.full(4, anchor), np.eye(4)])
        covariance = contrast @ (K[20:, 20:] - gain @ K[:20, 20:]) @ contrast.T
        expected = contrast @ gain @ z, posterior.scale * np.sqrt(covariance.diagonal())
        assert_allclose(each.at(new), expected, atol=1e-9)
        assert_allclose(np.transpose([each.with_gradients(x)[:2] for x in new]), expected)


def test_a_pending_point_loses_its_uncertainty_and_keeps_its_mean(model, rng):
    X, z = points(MIXED, 21, rng), rng.standard_normal(20)
    before, after = conditioned(model, X[:20], z), conditioned(model, X, z)
    (mean, sd), (new_mean, new_sd) = before.at(X[20:]), after.at(X[20:])
    assert new_mean == pytest.approx(mean)
    assert new_sd < min(0.8 * sd, before.noise_variance**0.5)


def test_the_gradient_of_a_sum_of_every_criterion(model, rng):
    X = points(MIXED, 20, rng)
    a, b, c = (conditioned(model, X, z) for z in rng.standard_normal((3, 20)))
    volume = HypervolumeImprovement([a, b, c], rng.standard_normal((5, 3)), np.full(3, 2.0), 0.7)
    chances = Feasibility(b, 0.2, 1.0, 10.0, 0.1), Feasibility(c, -0.3, -1.0)
    acquisition = Acquisition([ExpectedImprovement(Change(a, 3), 1.5), *chances, volume])
    for x in points(MIXED, 3, rng):
        assert acquisition.with_gradient(x)[0] == pytest.approx(acquisition(x[None])[0])
        assert_gradient(acquisition.with_gradient, x, ~MIXED.categorical)
        assert_gradient(lambda x: chances[1].slack(x, 2.0), x, ~MIXED.categorical)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_gain_in_hypervolume_matches_moocore_on_draws(count, rng):
    X, model = points(MIXED, 20, rng), LayeredModel(MIXED)
    posteriors = [conditioned(model, X, z) for z in 0.3 * rng.standard_normal((count, 20))]
    front, reference, x = (
        rng.normal(0.3, 0.5, (8, count)),
        np.full(count, 1.2),
        points(MIXED, 1, rng),
    )
    mean, sd = np.hstack([posterior.at(x) for posterior in posteriors])
    draws = stats.qmc.MultivariateNormalQMC(mean, np.diag(sd**2), rng=0).random(4096)
    volumes = [moocore.hypervolume(np.vstack([front, y]), ref=reference) for y in draws]
    expected = np.mean(volumes) - moocore.hypervolume(front, ref=reference)
    assert np.exp(HypervolumeImprovement(posteriors, front, reference)(x)[0]) == pytest.approx(
        expected, rel=0.02
    )
    low, high = undominated_boxes(front, reference)
    assert (low < high).all()


@pytest.mark.parametrize("t", [-1e9, -1e3, -40.0, -3.0, 0.0, 2.0, 29.0, 50.0])
def test_log_improvement_matches_quadrature(t):
    rate = max(-t, 1.0)  # the improvement u has density φ(u − t)
    shift = 0.5 * max(t, 0) ** 2

    def integrand(s):
        return s * np.exp(t * s / rate - 0.5 * (s / rate) ** 2 - shift)

    area = integrate.quad(integrand, 0, 100, points=[max(t, 1)])[0] / rate**2
    expected = np.log(area) + shift + stats.norm.logpdf(t)
    assert _log_unit_improvement(t)[0] == pytest.approx(expected, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("moving", [{0, 1, 2, 3}, {1, 3}])
def test_the_confidence_bound_is_minimised_as_by_brute_force(moving, rng):
    space = Space.from_data({name: {"choices": [0, 1]} for name in "abcd"})
    model = CliqueModel(space, joining([(0, 1), (1, 2), (2, 3), (0, 3)]))
    every = np.array(list(space.every_point()))
    X, z = every[rng.permutation(16)[:7]], rng.standard_normal(7)
    posterior, bounds = conditioned(model, X, z), np.zeros(16)
    change = Change(posterior, z.argmin())
    for term in model.kernel.terms:
        log_variance, *logs = model.term_weights(term)
        rows = np.vstack([X, change.anchor, every])[:, term.scope]
        K = np.exp(log_variance - 0.5 * (rows[:, None] != rows) @ np.exp(-2 * np.array(logs)))
        d = K[8:, :7] - K[7, :7]
        gain = np.linalg.solve(model.gram(X), d.T).T
        variance = 2 * (K[7, 7] - K[7, 8:]) - (gain * d).sum(axis=1)
        bounds += gain @ z - 1.5 * posterior.scale * np.sqrt(variance)
    fixed = [i for i in range(4) if i not in moving]
    bounds[(every[:, fixed] != change.anchor[fixed]).any(axis=1)] = np.inf
    assert_allclose(lowest_bound(change, moving, 1.5, rng), every[bounds.argmin()])


def test_values_are_warped_only_when_that_fits_better(rng):
    X = rng.random((80, 2))
    smooth = np.sin(4 * X[:, 0]) + X[:, 1]
    L = cholesky(CliqueModel(Space.cube(2)).gram(X))[0]
    assert_allclose(likeliest_warp(1e6 * smooth + 1e9, L).z, stats.zscore(smooth), atol=1e-9)
    steep = 10 ** (4 * smooth)
    z, restore, apply, _ = likeliest_warp(steep, L)
    assert_allclose(list(map(apply, steep)), z, atol=1e-9)
    assert apply(-steep.max()) < apply(0.0) < z.min()
    assert np.corrcoef(steep, smooth)[0, 1] < 0.6 < 0.8 < np.corrcoef(z, smooth)[0, 1]
    assert_allclose(restore(z), steep, atol=1e-12 * steep.max())
