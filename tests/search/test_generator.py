from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from gpsmith import Kernel, KernelSearchRegressor
from gpsmith._search.generator.agenda import Agenda
from gpsmith._search.generator.network import RAISED, expected_utility, shipped_network
from gpsmith._search.trials import Context, Evaluation, Job
from training import learning, tasks
from training.gathering import at_random
from training.logs import logged_search

T = np.arange(150.0)
NOISE = np.random.default_rng(0).normal(0, 0.2, 150)


def favourites(X, y, start):
    """Return the generator's three best edits of a kernel that is fitted to these rows."""
    scorer = tasks.scorer_for(KernelSearchRegressor(warping=None, likelihood="gaussian"), X, y)
    kernel = Kernel.parse(start)
    seen = {kernel: Evaluation(kernel, scorer(Job(kernel)), 0.0)}
    offers = Agenda(Context(scorer.grammar, seen, None, 1, scorer)).offers()
    utilities = expected_utility(shipped_network()(offers.features)[0], offers.gaps)
    ranked = [offers.edits[i][0] for i in np.argsort(-utilities)]
    return [edit for edit in ranked if edit.move != "begin"][:3]


@pytest.mark.parametrize(
    ("y", "wanted"),
    [(np.sin(T * 2 * np.pi / 5), "PER"), (3.0 * (T > 80), "AFTER")],
    ids=["cycle", "jump"],
)
def test_the_generator_proposes_what_the_residuals_show(y, wanted):
    edits = favourites(T[:, None], np.sin(T / 25) + y + NOISE, "SE")
    assert any(wanted in str(edit.kernel) for edit in edits)


def test_the_generator_drops_columns_that_do_nothing():
    X = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 5)), columns=list("abcde"))
    edits = favourites(X, np.sin(2 * X.a) + NOISE, "SE")
    assert Kernel.parse("SE(a)") in [edit.kernel for edit in edits]


@pytest.fixture
def logs(monkeypatch):
    """Random edits on generated tasks whose seeds training never uses."""
    monkeypatch.setattr(tasks, "PUBLIC_SHARE", 0.0)
    monkeypatch.setattr(tasks, "log_uniform", lambda rng, low, high: 70)
    seeds = [[99, 99, i] for i in range(10)]
    return [logged_search(at_random, tasks.make_task(seed), seed, 28, 4) for seed in seeds]


def test_the_shipped_weights_tell_which_edits_help_and_training_can_fit_the_same_logs(logs):
    made = learning.examples(logs, 1)
    features, gains = made["features"], made["gains"]
    assert roc_auc_score(gains > 0, shipped_network()(features)[0][:, RAISED]) > 0.8
    odds = learning.fit_network(np.tile(features, (4, 1)), np.tile(gains, 4), 0)(features)[0]
    assert roc_auc_score(gains > 0, odds[:, RAISED]) > 0.8


def test_the_worth_of_a_sure_gain_rises_with_it_and_falls_with_the_gap():
    sure = np.where(np.tri(10, dtype=bool), 30.0, -30.0)  # row i passes the first i + 1 marks
    at_best, behind = (expected_utility(sure, np.full(10, gap)) for gap in (0.0, 5.0))
    assert_allclose(at_best[:RAISED], 0.0, atol=1e-4)
    assert (np.diff(at_best) > 0).all()
    assert (behind[RAISED:] < at_best[RAISED:]).all()


def test_the_weights_are_small():
    assert len(files("gpsmith._search.generator").joinpath("weights.npz").read_bytes()) < 2e6
