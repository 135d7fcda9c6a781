"""The quick algebra behind the findings, against dense matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from gpsmith._explain.evidence.background import Background
from gpsmith._explain.evidence.breakdown import Breakdown, ClaimPool
from gpsmith._explain.evidence.claims import Block, Claim
from gpsmith._explain.evidence.rows import Rows

N = 40


def made_up(seed):
    """Return a background at uneven times, some of them shared, and its dense covariance."""
    rng = np.random.default_rng(seed)
    x, noise = np.sort(rng.integers(0, 90, N)) * 1.0, rng.uniform(0.5, 2, N)
    rows = Rows(x[:, None], rng.normal(size=N) + x / 10, noise, np.zeros(N), 1e-9, 0)
    logs = rng.normal([2, 0, -3, 0, -2])
    walk, rough, rough_length, smooth, smooth_length = np.exp(logs)
    lags = np.abs(rows.t[:, None] - rows.t)
    s = 3**0.5 * lags / smooth_length
    K = walk * np.minimum.outer(rows.t, rows.t) + rough * np.exp(-lags / rough_length)
    return Background(rows, logs), K + smooth * (1 + s) * np.exp(-s) + np.diag(noise)


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_solves_as_the_dense_covariance_does(seed):
    background, K = made_up(seed)
    inverse, steps = np.linalg.inv(K), np.tri(N)
    assert_allclose(background.solve(np.eye(N)), inverse, atol=1e-8)
    assert background.log_determinant == pytest.approx(np.linalg.slogdet(K)[1])
    assert_allclose(background.precisions[0], inverse.diagonal())
    assert_allclose(background.precisions[1], (steps.T @ inverse @ steps).diagonal())


@pytest.mark.parametrize("seed", range(5))
def test_a_claims_odds_are_a_ratio_of_marginal_likelihoods_less_its_penalty(seed):
    background, K = made_up(seed)
    rows, B = background.rows, background.rows.t[:, None] ** [1, 2]
    block = Block("curve", B, 0.5)
    pool = ClaimPool([Claim("trend", (0,), 1.0, (block,))], background)
    held, bare = Breakdown(pool, {block: 1.0}), Breakdown(pool, {})
    D = np.diff(np.eye(N), axis=0)  # which takes the free constant out
    first, second = (
        multivariate_normal(cov=split.scale * D @ C @ D.T).logpdf(D @ rows.y)
        for split, C in ((held, K + held.variances[block] * B @ B.T), (bare, K))
    )
    assert held.score - bare.score == pytest.approx(first - second - 1.5, abs=1e-6)
