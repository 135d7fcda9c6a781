import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from gpsmith import search_kernel

X, y = make_circles(120, noise=0.1, factor=0.5, random_state=0)


def accuracy(k):
    return cross_val_score(SVC(kernel="precomputed"), k(X, X), y, cv=3).mean()


def test_it_finds_a_kernel_for_svc_and_returns_the_one_that_scored():
    result = search_kernel(accuracy, X, max_evaluations=10, random_state=0)
    assert result.score > 0.9 > cross_val_score(SVC(kernel="linear"), X, y, cv=3).mean()
    assert accuracy(result.gram) == result.score == result.candidates[0].score
    assert SVC(kernel=result.gram).fit(X, y).score(X[:50], y[:50]) > 0.9


@pytest.mark.parametrize("fault", [lambda: float("nan"), lambda: 1 / 0, lambda: None])
def test_a_faulty_objective_fails_that_candidate_only(fault):
    def objective(k):
        return fault() if "PER" in str(k.kernel) else -abs(k(X, X).mean() - 0.3)

    result = search_kernel(objective, X, strategy="random", max_evaluations=20, random_state=0)
    assert len(result.candidates) == 20
    for candidate in result.candidates:
        assert (candidate.status == "failed") == ("PER" in str(candidate.kernel))


def test_an_objective_that_always_fails_is_reported():
    with pytest.raises(ValueError, match=r"All 5 candidates failed.*ZeroDivisionError"):
        search_kernel(lambda k: 1 / 0, X, max_evaluations=5)


def test_a_checkpoint_spares_the_objective(tmp_path):
    calls = []

    def objective(k):
        calls.append(k.kernel)
        return -np.linalg.norm(k(X, X) - X @ X.T)

    first = search_kernel(objective, X, max_evaluations=12, checkpoint=tmp_path / "c")
    calls.clear()
    again = search_kernel(objective, X, max_evaluations=12, checkpoint=tmp_path / "c")
    assert (again.kernel, again.score, calls) == (first.kernel, first.score, [])
