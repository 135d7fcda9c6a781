"""Held-out predictions and curves, against the slow way of getting them."""

import numpy as np
import pytest
from explain.samples import MONTHS, SEASON, STEPS, fit, noise

from gpsmith._explain.held_out import hold_out_end, leave_one_out
from gpsmith._explain.terms import Terms
from gpsmith._model.gp_member import GPMember
from gpsmith._report.charts.check_panels import check_section


@pytest.fixture(scope="module", params=[None, 25], ids=["exact", "sparse"])
def member(request):
    y = 0.05 * STEPS + 3 * SEASON + noise()
    model = fit("MAT32 + PER", MONTHS, y, n_inducing=request.param, noise=0.2 + STEPS / 200)
    return model._model.lead


def predicted_without(member, rows):
    data = member.inference.data
    rest, (X, _, known, _) = data.take(np.setdiff1d(np.arange(120), rows)), data.take(rows)
    mean, variance = member.inference.on(rest).condition(member.cov, member.theta).predict(X)
    return mean, variance + member.noise(X) + known


def test_a_left_out_row_has_no_say_in_its_prediction(member):
    held = leave_one_out(GPMember(member))
    for row in (0, 57, 119):
        expected = np.ravel(predicted_without(member, np.array([row])))
        np.testing.assert_allclose([held.mean[row], held.variance[row]], expected, rtol=1e-5)


def test_the_end_is_forecast_from_the_rows_before_it(member):
    end = hold_out_end(GPMember(member))
    assert end.rows.tolist() == list(range(96, 120))
    np.testing.assert_allclose([end.mean, end.variance], predicted_without(member, end.rows))


def test_a_curves_band_is_that_of_its_distance_from_its_own_average(member):
    X = np.linspace(-1, 2, 12).reshape(4, 3, 1)
    mean, variance = Terms(member).averages(X)
    average = np.kron(np.eye(4), np.full(3, 1 / 3))
    contrast, flat = average - average.mean(axis=0), X.reshape(-1, 1)
    np.testing.assert_allclose(mean, average @ member.posterior.predict(flat)[0])
    expected = np.diag(contrast @ member.posterior.covariance(flat) @ contrast.T)
    np.testing.assert_allclose(variance, expected, rtol=1e-6)


def test_the_checks_pass_a_right_model_and_fail_a_wrong_one():
    def words(model):
        section = check_section(model._account)
        return " ".join([*section.paragraphs, *(panel.caption for panel in section.panels)])

    y = 3 * SEASON + noise()
    right = words(fit("PER", MONTHS, y))
    assert "as it should" in right
    assert "no more than chance" in right
    assert "fitted on all rows" in right
    assert "misses some pattern" in words(fit("LIN", MONTHS, y))
    overconfident = fit("PER", MONTHS[:60], 3 * SEASON[:60] + 0.1 * noise(60))
    assert "too narrow" in words(overconfident.update(MONTHS[60:], y[60:]))
