"""The robust scale and the test for harmonics."""

import numpy as np
import pytest
from scipy.stats import median_abs_deviation

from gpsmith._stats.robust import robust_std
from gpsmith._stats.spectrum import is_harmonic


@pytest.mark.parametrize("quantile", [0.5, 0.8, 0.9])
def test_the_robust_scale_of_normal_noise_is_its_standard_deviation(quantile):
    noise = np.random.default_rng(0).normal(0, 3, 20_000)
    assert robust_std(noise, quantile) == pytest.approx(3, rel=0.03)


def test_one_outlier_in_ten_has_no_say():
    assert robust_std(np.r_[np.ones(9), 1e9]) == robust_std(np.ones(10))


def test_the_interpolated_median_gives_the_median_absolute_deviation():
    y = np.random.default_rng(0).normal(size=10)
    expected = median_abs_deviation(y, scale="normal")
    assert robust_std(y - np.median(y), 0.5, interpolate=True) == pytest.approx(expected, 1e-5)


def test_an_error_in_the_fundamental_grows_with_the_order_and_a_resolution_does_not():
    assert is_harmonic(30.5, 10, error=0.2)
    assert not is_harmonic(30.5, 10, resolution=0.2)
    assert not is_harmonic(30.5, 10, error=0.2, highest=2)
    assert not is_harmonic(0.1, 10, resolution=0.2)
