import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.base import clone

import gpsmith
from gpsmith import DTERGENS, KernelSearchRegressor
from gpsmith._gp.inference.sparse import Sparse
from gpsmith._search.gp_scorer import GPScorer
from gpsmith._search.grammar import (
    MAX_TERM_LENGTH,
    MAX_TERMS,
    PAPER_FACTORS,
    Grammar,
    parse_factors,
)
from gpsmith._search.strategies.dtergens.cells import Cells
from gpsmith._search.strategies.dtergens.divergence import discretise, policy_correlation
from gpsmith._search.strategies.dtergens.policy import Policy, PolicyDistribution
from gpsmith._search.strategies.dtergens.rollouts import CHANCE_SHAPE, gram_at, steps_of, walk

T = np.arange(60.0)[:, None]
WAVE = np.sin(T[:, 0]) + T[:, 0] / 30 + np.random.default_rng(0).normal(0, 0.1, 60)


def setting(seed):
    """Return a generator of numbers, the base Gram matrices on 20 rows, a grid and a θ."""
    rng = np.random.default_rng(seed)
    grammar = Grammar(parse_factors(PAPER_FACTORS), rng.normal(size=(20, 2)), ("a", "b"))
    cells, z = Cells(4, 10, rng), rng.normal(size=(1, 10))
    grid = cells.grids(z, MAX_TERMS, MAX_TERM_LENGTH)[0]
    return rng, grammar.base_grams(grammar.X), grid, cells.weights(z)[0][0]


def test_the_cells_have_the_stated_layers():
    assert sum(Cells(4, 10, np.random.default_rng(0)).sizes) == 959


def test_random_generators_are_nearly_as_varied_as_uniform_draws():
    rng = np.random.default_rng(0)
    grids = Cells(4, 10, rng).grids(rng.normal(size=(1000, 10)), 3, 3)

    def distinct(grids):
        return len({str(sorted(sorted(g[t, :n]) for t, n in enumerate((3, 2, 2)))) for g in grids})

    assert distinct(grids) > 0.7 * distinct(rng.integers(4, size=grids.shape))


def test_a_walk_stops_by_the_quadratic_form():
    rng, grams, grid, _ = setting(0)
    for _ in range(20):
        primary, secondary = rng.normal(0, 0.5, (2, 21)) - 0.5 * (np.arange(21) == 20)
        chance = rng.logistic(size=CHANCE_SHAPE)
        (shape,) = walk(grams, grid[None], primary[None], secondary[None], chance[None])
        for part in steps_of(shape)[: shape.sum()]:
            t, G = np.count_nonzero(part) - 1, gram_at(grams, grid, part)
            stops = [p[:-1] @ G @ p[:-1] / G.trace() + p[-1] for p in (secondary, primary)]
            ends = stops[0] > chance[t, part[t] - 1] or part[t] == MAX_TERM_LENGTH
            assert ends == (part[t] == shape[t])
            if part[t] == shape[t]:
                assert (stops[1] > chance[t, -1]) == (part == shape).all()


def test_a_policy_follows_the_gradient_of_its_logit_from_the_first_step():
    rng, grams, _, theta = setting(0)
    policy, K = Policy(len(theta), rng.normal(size=20), 0.4), grams[0]
    before = policy.at(theta)
    gradient = approx_fprime(before.mean, lambda m: before._replace(mean=m).mean_logit(K))
    policy.learn(theta, K, 0.1)
    assert np.linalg.norm(gradient[:-1]) > 0.01
    assert_allclose(before.mean - policy.at(theta).mean, 0.1 * gradient, atol=1e-6)


@pytest.mark.parametrize("rate", [0.1, 0.9], ids=["shorter", "longer"])
def test_a_policy_learns_how_often_another_factor_helps(rate):
    rng, grams, _, theta = setting(1)
    policy, K = Policy(len(theta), rng.normal(size=20), 0.5), grams[0]
    for raised in rng.random(400) < rate:
        policy.learn(theta, K, 0.1 * (raised - expit(-policy.at(theta).mean_logit(K))))
    assert expit(-policy.at(theta).mean_logit(K)) == pytest.approx(rate, abs=0.1)


def test_a_policy_is_readier_to_stop_at_a_kernel_that_matches_the_target():
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    first = Policy(5, a, 0.5).first
    assert first.mean_logit(np.outer(a, a)) > first.mean_logit(np.outer(b, b)) + 0.3


def test_the_policy_factor_is_a_correlation_matrix():
    rng = np.random.default_rng(0)
    P = discretise(PolicyDistribution(rng.normal(size=(40, 5)), rng.normal(-1, 0.5, (40, 5))))
    C = policy_correlation(P, P, 1.0)
    assert_allclose(C.diagonal(), 1.0)
    assert C[0, 1] < 0.9
    assert np.linalg.eigvalsh(C)[0] > -1e-10


def tried(strategy, **settings):
    search = KernelSearchRegressor(
        strategy=strategy, max_evaluations=24, random_state=0, **settings
    )
    return [(c.kernel, c.score) for c in search.fit(T, WAVE).candidates_]


def test_the_name_stands_for_the_default_settings():
    assert tried("dtergens") == tried(DTERGENS())


def test_each_setting_changes_the_search():
    changes = {"n_sampled_rows": 5, "n_embedding": 3, "exploration": 20, "policy_rate": 20}
    runs = [tried(DTERGENS(trained=False, **{name: value})) for name, value in changes.items()]
    for one, other in itertools.combinations([tried(DTERGENS(trained=False)), *runs], 2):
        assert one != other


@pytest.mark.parametrize(("trained", "is_sparse"), [(False, True), (True, False)])
def test_the_papers_form_scores_by_the_sparse_bound_at_any_size(monkeypatch, trained, is_sparse):
    methods, score = set(), GPScorer.__call__
    monkeypatch.setattr(
        GPScorer, "__call__", lambda s, job: methods.add(type(s.problem.inference)) or score(s, job)
    )
    tried(DTERGENS(trained=trained), n_inducing=40)
    assert (methods == {Sparse}) == is_sparse


@pytest.mark.parametrize(
    "bad",
    [{"trained": "no"}, {"n_embedding": 0}, {"n_sampled_rows": 10**6}, {"exploration": np.nan}],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        DTERGENS(**bad)


@pytest.mark.parametrize("kind", [KernelSearchRegressor, gpsmith.Forecaster])
def test_the_settings_survive_cloning_and_saving(kind):
    strategy = DTERGENS(trained=False, n_embedding=np.int64(4))
    model = clone(kind(strategy=strategy, max_evaluations=6, random_state=0))
    frame = pd.DataFrame({"t": T[:, 0], "y": WAVE})
    model.fit(*([T, WAVE] if kind is KernelSearchRegressor else [frame])).save("model.json")
    assert gpsmith.load("model.json").strategy == strategy


def test_a_checkpoint_refuses_other_settings():
    tried(DTERGENS(n_embedding=3), checkpoint="run.jsonl")
    with pytest.raises(ValueError, match="its strategy is"):
        tried(DTERGENS(n_embedding=4), checkpoint="run.jsonl")
