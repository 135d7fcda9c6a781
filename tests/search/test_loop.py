import itertools

import numpy as np
import pytest

from gpsmith import Kernel, KernelSearchRegressor
from gpsmith._gp.linalg import FitError
from gpsmith._kernels.expression import length, terms_of
from gpsmith._search import gp_scorer
from gpsmith._search.grammar import PAPER_FACTORS, Grammar, parse_factors
from gpsmith._search.loop import Plan, run_search
from gpsmith._search.strategies.registry import STRATEGIES
from gpsmith._search.trials import Outcome

TARGET = Kernel.parse("LIN * PER + RQ")


@pytest.fixture(autouse=True)
def _briefly_trained_svo(monkeypatch):
    monkeypatch.setattr("gpsmith._search.strategies.svo._N_EXAMPLES", 2000)


def likeness(job):
    """Minus the number of factors and of whole terms by which a kernel differs from TARGET."""
    ours, theirs = (list(terms_of(kernel)) for kernel in (job.kernel, TARGET))
    parts = [[*terms, *itertools.chain(*terms)] for terms in (ours, theirs)]
    return Outcome(-sum(abs(parts[0].count(p) - parts[1].count(p)) for p in {*parts[0], *parts[1]}))


def search(name, scorer=likeness, factors=PAPER_FACTORS, **plan):
    grammar = Grammar(parse_factors(factors), np.linspace(-2, 2, 30)[:, None], ("t",))
    _, propose, batch_size, _ = STRATEGIES[name]
    return run_search(propose, scorer, grammar, Plan(seed=1, batch_size=batch_size, **plan))


@pytest.mark.parametrize("name", STRATEGIES)
def test_each_strategy_spends_its_budget_on_distinct_kernels_and_can_continue(name):
    short, long = ([t.kernel for t in search(name, max_evaluations=n).trials] for n in (24, 41))
    assert len(set(long)) == 41
    assert long[:24] == short


@pytest.mark.parametrize("name", ["auto", "dtergens", "greedy"])
def test_guided_strategies_find_a_planted_kernel(name):
    assert search(name, max_evaluations=120).best.kernel == TARGET


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_search_ends_when_nothing_new_is_left(name):
    run = search(name, factors=["C"], max_evaluations=50)
    assert (run.ending, len(run.trials)) == ("exhausted", 1)


def test_ctrl_c_keeps_the_results_so_far():
    calls = itertools.count()

    def interrupted(job):
        if next(calls) == 9:
            raise KeyboardInterrupt
        return likeness(job)

    run = search("random", interrupted, max_evaluations=50)
    assert (run.ending, len(run.trials)) == ("interrupt", 9)


def test_a_deadline_already_past_still_gives_a_result():
    run = search("auto", max_evaluations=500, deadline=0.0)
    assert run.ending == "time"
    assert 1 <= len(run.trials) < 10


def test_a_candidate_that_fails_to_factorise_is_recorded_and_skipped(monkeypatch):
    real_fit = gp_scorer.fit_problem

    def fit(engine, cov, *args, **options):
        if length(cov.kernel) == 3:
            raise FitError("The covariance matrix is not positive definite.")
        return real_fit(engine, cov, *args, **options)

    monkeypatch.setattr(gp_scorer, "fit_problem", fit)
    t = np.arange(50.0)
    y = np.sin(t) + np.random.default_rng(0).normal(0, 0.1, 50)
    model = KernelSearchRegressor(max_evaluations=25, random_state=0).fit(t[:, None], y)
    failed = [c for c in model.candidates_ if c.status == "failed"]
    assert sum(c.seconds > 0 for c in model.candidates_) == 25
    assert {c.complexity for c in failed} == {3}
    assert "not positive definite" in model.describe()
    assert model.score(t[:, None], y) > 0.9
    with pytest.raises(ValueError, match="failed"):
        model.select(-1)
