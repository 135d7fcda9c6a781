"""The GPyTorch export. `make test-extras` runs this."""

import numpy as np
import pytest
from explain.samples import EXPORTS, SEASON, STEPS, fit, noise, table

from gpsmith import GPRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script:DeprecationWarning")


@pytest.mark.parametrize("case", EXPORTS)
def test_gpytorch_predicts_the_same(case):
    model, X = EXPORTS[case]()
    gp = model.to_gpytorch()
    x = gp.encode(X)
    latent = gp(x)
    np.testing.assert_allclose(
        gp.restore(latent.mean).detach(), median(model, X), rtol=1e-6, atol=1e-6
    )

    observed = gp.likelihood(latent, noise=gp.noise_variance(x))
    bounds = [gp.restore(observed.mean + z * observed.stddev).detach() for z in (-1, 1)]
    own = model.predict_interval(X, 0.682689492137, noise=0.0)  # no known error, as in the export
    np.testing.assert_allclose(bounds, own, rtol=1e-6, atol=1e-6)


def test_agreement_holds_where_gpytorch_would_turn_to_iterative_solvers():
    X, y = table(950)
    model = fit("SE + CAT", X[:200], y[:200]).update(X[200:900], y[200:900])
    gp = model.to_gpytorch()
    mean = gp(gp.encode(X[900:])).mean.detach()
    np.testing.assert_allclose(mean, model.predict(X[900:]), rtol=0, atol=1e-6)


def test_the_model_has_the_same_likelihood_and_can_be_trained_on():
    import gpytorch

    model = EXPORTS["two origins"]()[0]
    gp = model.to_gpytorch().train()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(gp.likelihood, gp)
    per_row = likelihood(gp(*gp.train_inputs), gp.train_targets)
    expected = model.log_marginal_likelihood() / 120 - np.log(model._model.lead.warping.scale)
    assert per_row.item() == pytest.approx(expected, abs=1e-8)
    per_row.backward()
    assert all(parameter.grad is not None for parameter in gp.parameters())


def test_a_factor_without_a_counterpart_is_named(monkeypatch):
    from gpsmith._exports import torch_kernels

    monkeypatch.delitem(torch_kernels._STOCK, "RQ")
    with pytest.raises(ValueError, match=r"factor RQ\(x1, x2\)"):
        EXPORTS["arrays"]()[0].to_gpytorch()


@pytest.mark.parametrize("n_inducing", [None, 20])
@pytest.mark.parametrize(
    ("settings", "target"),
    [
        ({"likelihood": "student"}, lambda y: np.where(STEPS == 7, 50.0, y)),
        ({"likelihood": "count"}, lambda y: np.exp(y).round()),
        ({"bounds": (-1, 1)}, lambda y: y.clip(-1, 1)),
        ({"bounds": (0, 1)}, lambda y: 1 / (1 + np.exp(-3 * y))),
    ],
)
def test_other_likelihoods_export_their_function(settings, target, n_inducing):
    X, y = STEPS[:, None], target(SEASON + 0.2 * noise())
    model = GPRegressor("PER + MAT12", n_inducing=n_inducing, random_state=0, **settings).fit(X, y)
    gp = model.to_gpytorch()
    is_count = model.likelihood_ == "count"
    expected = np.exp(model.decompose(X).sum(axis=1)) if is_count else median(model, X)
    np.testing.assert_allclose(gp.restore(gp(gp.encode(X)).mean).detach(), expected, atol=1e-5)


def test_further_training_keeps_the_users_limits():
    import torch

    X = np.linspace(0, 30, 40)[:, None]
    text = "PER(period=7, lengthscale=3..) * SE(lengthscale=2..3) + LIN(origin=5)"
    model = GPRegressor(text, warping=None, random_state=0).fit(X, np.sin(X[:, 0]) + X[:, 0] / 9)
    gp = model.to_gpytorch()
    np.testing.assert_allclose(gp(gp.encode(X + 1)).mean.detach(), model.predict(X + 1), atol=1e-6)
    with torch.no_grad():
        for parameter in filter(lambda each: each.requires_grad, gp.parameters()):
            parameter -= 30
    line, product = (term.base_kernel for term in gp.covar_module.kernels)
    cycle, envelope = product.kernels
    assert line.origin.item() * X.std() + X.mean() == pytest.approx(5)
    assert cycle.period_length.item() * X.std() == pytest.approx(7)
    assert cycle.lengthscale.item() >= 9 - 1e-6
    assert 2 - 1e-6 < envelope.lengthscale.item() * X.std() < 3 + 1e-6


def median(model, X):
    return model.predict_quantiles(X, [0.5])[:, 0]
