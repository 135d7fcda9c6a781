import numpy as np
import pytest
from expressions import (
    LEAVES,
    bind,
    central_differences,
    draw_theta,
    kernels,
    quick,
    reference_gram,
    rows,
)
from hypothesis import given
from numba import njit
from numpy.testing import assert_allclose

from gpsmith import Kernel
from gpsmith._kernels import lanes
from gpsmith._kernels.covariance import Covariance


def apply(function, x):
    @njit
    def loop(values, out):
        for start in range(0, values.shape[1], lanes.WIDTH):
            lanes.store_clipped(out, 0, start, function(lanes.load_clipped(values, 0, start)))

    out = np.empty((1, len(x)))
    loop(x[None], out)
    return out[0]


def test_vector_functions_match_numpy_over_their_whole_range():
    x = np.linspace(-708, 709, 100_001)
    assert_allclose(apply(lanes.exp, x), np.exp(x), rtol=2e-15)
    x = np.append(np.geomspace(1e-300, 1e300, 100_001), 1 + np.geomspace(1e-15, 1, 1001))
    assert_allclose(apply(lanes.log, x), np.log(x), rtol=2e-15, atol=1e-18)
    x = np.linspace(-50, 50, 100_001)
    assert_allclose(apply(lanes.sin_turns, x), np.sin(2 * np.pi * x), atol=1e-13)


@quick
@given(kernels())
def test_matrices_match_the_formulas(kernel):
    cov, X, Z = bind(kernel), rows(37), rows(70, seed=1)
    theta = draw_theta(cov.size)
    assert_allclose(cov.gram(theta, X), reference_gram(cov, theta, X), rtol=1e-10, atol=1e-12)
    assert_allclose(cov.gram(theta, X, Z), reference_gram(cov, theta, X, Z), rtol=1e-10, atol=1e-12)
    A = cov.embed(theta, X)
    assert_allclose(cov.diagonal(A) + cov.white(A), cov.gram(theta, X).diagonal(), rtol=1e-12)


@quick
@given(kernels(7))
def test_nested_expressions_are_positive_semidefinite(kernel):
    cov = bind(kernel)
    eigenvalues = np.linalg.eigvalsh(cov.gram(draw_theta(cov.size), rows(40)))
    assert eigenvalues[0] >= -1e-10 * eigenvalues[-1]


@quick
@given(kernels(3), kernels(3), kernels(3))
def test_product_distributes_over_sum(a, b, c):
    def gram(kernel):
        cov = bind(kernel)
        return cov.gram(np.array([0.3 * (p.role != "variance") for p in cov.parameters]), rows(20))

    assert_allclose(gram((a + b) * c), (gram(a) + gram(b)) * gram(c), rtol=1e-10, atol=1e-12)


def test_per_on_a_grid_in_two_columns_is_positive_semidefinite():
    grid = np.stack(np.meshgrid(np.arange(4.0), np.arange(4.0)), axis=-1).reshape(-1, 2)
    cov = Covariance(Kernel.parse("PER"), ["a", "b"])
    for seed in range(20):
        assert np.linalg.eigvalsh(cov.gram(draw_theta(cov.size, seed), grid))[0] > -1e-12


@pytest.mark.parametrize("leaf", LEAVES)
def test_products_with_each_derivative_match_differences(leaf):
    cov, X = bind(f"{leaf} * LIN + RQ"), rows(45)
    theta, x = draw_theta(cov.size), draw_theta(45, seed=2)
    expected = central_differences(lambda t: cov.gram(t, X) @ x, theta)
    assert_allclose(cov.derivative_products(x, cov.embed(theta, X)), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "message"),
    [("SE(lvel)", "Did you mean 'level'"), ("SE(level)", "Use CAT"), ("AFTER", "reads one column")],
)
def test_a_kernel_that_does_not_suit_the_columns_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        bind(text)
