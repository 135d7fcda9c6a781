"""Nearest neighbours where they are not exact; test_methods.py has the case where they are."""

import numpy as np
import pytest
from expressions import bind, central_differences, draw_theta, rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from gpsmith._gp.data import Data
from gpsmith._gp.inference import neighbours_algebra, neighbours_index
from gpsmith._gp.inference.exact import Exact
from gpsmith._gp.inference.neighbours import Neighbours
from gpsmith._gp.inference.neighbours_index import NeighbourIndex, kernel_metric
from gpsmith._gp.inference.protocol import Effort

KERNEL = "MAP * CAT + ISO_LIN + MAT12(a) + WN * LIN(b)"


def problem(n, row_noise=False, kernel=KERNEL):
    rng, cov = np.random.default_rng(1), bind(kernel)
    noise = rng.uniform(0.1, 1, (2, n)) if row_noise else ()
    return cov, draw_theta(cov.size + 1), Data(rows(n), rng.normal(size=n), *noise)


@pytest.mark.parametrize("count", [5, 63, 127])
def test_each_point_gets_the_exact_gp_on_its_neighbours(count):
    cov, theta, data = problem(300, row_noise=True)
    posterior, new = Neighbours(data, count).condition(cov, theta), rows(6, seed=9)
    for x, near in zip(new[:, None], posterior.index.nearest(new, count), strict=True):
        exact = Exact(data.take(near)).condition(cov, theta)
        assert_allclose(posterior.predict(x), exact.predict(x), atol=1e-9)
        assert_allclose(posterior.predict(x, terms=[1]), exact.predict(x, terms=[1]), atol=1e-9)
        assert_allclose(posterior.term_means(x), exact.term_means(x), atol=1e-9)


@pytest.mark.parametrize("row_noise", [False, True])
def test_the_gradient_of_the_score_that_fits_use(row_noise):
    cov, theta, data = problem(90, row_noise)
    inference = Neighbours(data).settled(cov, theta).for_fitting(Effort())[1]
    slopes = central_differences(lambda t: inference.value(cov, t), theta)
    assert_allclose(inference.at(cov, theta).gradient(), slopes, rtol=1e-5, atol=1e-6)


def test_the_likelihood_nears_the_exact_one_as_neighbours_are_added():
    cov, theta, data = problem(400, kernel="MAT32 * CAT")
    K = cov.gram(theta[:-1], data.X) + np.exp(theta[-1]) * np.eye(400)
    data = data._replace(y=np.linalg.cholesky(K) @ data.y)
    exact = Exact(data).value(cov, theta)
    few, many = (Neighbours(data, k).settled(cov, theta).value(cov, theta) for k in (2, 127))
    assert abs(many - exact) < min(2.0, abs(few - exact))


def test_neighbours_are_those_with_the_highest_covariance(monkeypatch):
    monkeypatch.setattr(neighbours_index, "_SLACK", 0.0)
    cov, theta, data = problem(500, kernel="MAP")
    new = rows(20, seed=4)
    found = NeighbourIndex(data.X[:-1], kernel_metric(cov, theta), cov).nearest(new, 7)
    assert_array_equal(found, np.argsort(-cov.gram(theta[:-1], new, data.X[:-1]))[:, :7])


def test_rows_of_one_level_are_near_among_hundreds_of_levels():
    rng, cov = np.random.default_rng(0), bind("CAT")
    X = np.column_stack([rng.normal(size=(3000, 2)), np.arange(3000) % 300])
    found = NeighbourIndex(X, kernel_metric(cov, np.zeros(3)), cov).nearest(X[:50], 10)
    assert not cdist(X[found[7], 2:], X[7:8, 2:]).any()
    assert (X[found, 2] == X[:50, 2:]).all()


def test_a_row_is_never_its_own_neighbour_even_among_many_copies():
    X, own = np.zeros((200, 3)), np.arange(200)
    found = NeighbourIndex(X, None, bind("SE")).nearest(X, 9, own)
    assert found.shape == (200, 9)
    assert (found != own[:, None]).all()


def test_copies_without_noise_give_finite_predictions():
    cov, X = bind("SE"), np.repeat(rows(5), 30, axis=0)
    posterior = Neighbours(Data(X, X[:, 0])).condition(cov, np.array([0.0, 0, 0, -40]))
    assert_allclose(posterior.predict(X), [X[:, 0], np.zeros(150)], atol=1e-4)


def test_threads_change_no_bit(monkeypatch):
    cov, theta, data = problem(400)
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(neighbours_algebra, "thread_count", lambda threads=threads: threads)
        results.append(Neighbours(data).condition(cov, theta).left_out()[1:3])
    assert_array_equal(*results)
