"""Local workers: the same answers, the data once, and crashes that cost little."""

import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pytest
from cli.running import monthly_sales
from runtime.workloads import assert_data_travels_once, outcome
from threadpoolctl import threadpool_info, threadpool_limits

import gpsmith
from gpsmith._runtime.worker_side import thread_count
from gpsmith._runtime.workers import Pool
from gpsmith._search.attempt import PREPARE
from gpsmith._selection import pipeline


@pytest.mark.parametrize("strategy", ["auto", "dtergens"])
def test_two_workers_give_the_serial_answer(strategy):
    assert outcome(strategy=strategy, n_jobs=2) == outcome(strategy=strategy)


def test_threads_give_the_serial_answer_and_leave_blas_as_it_was():
    expected, before = outcome(), threadpool_info()
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert outcome() == expected
    assert threadpool_info() == before


def test_a_backend_that_cannot_stream_gives_the_serial_answer():
    class Batches(joblib.parallel.ThreadingBackend):
        supports_return_generator = supports_sharedmem = False

    with joblib.parallel_config(backend=Batches(), n_jobs=2):
        found = outcome()
    assert found == outcome()


def test_the_data_goes_to_each_worker_once(folder):
    assert_data_travels_once(folder, lambda function: Pool(function, 2, PREPARE))


def test_a_worker_imports_no_table_or_estimator_library():
    script = (
        "import sys, gpsmith._runtime.worker_side, gpsmith._search.attempt; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "sklearn", "pyarrow", "rich", "matplotlib"} & set(loaded)


def test_a_task_that_kills_its_worker_costs_only_itself():
    def square(x):
        if x == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return x * x

    with Pool(square, 2) as pool:
        assert dict(pool.run(range(5))) == {0: 0, 1: 1, 2: None, 3: 9, 4: 16}


def test_a_worker_that_dies_once_costs_no_candidate(folder):
    X, first = monthly_sales(20)[["sales"]], folder / "first"

    def objective(k):
        return -np.abs(k(X, X) - 0.5).sum()

    def fragile(k):
        if not first.exists():
            first.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return objective(k)

    serial, parallel = (
        gpsmith.search_kernel(function, X, max_evaluations=10, n_jobs=n_jobs, random_state=0)
        for function, n_jobs in [(objective, 1), (fragile, 2)]
    )
    assert first.exists()
    assert [(c.kernel, c.score) for c in parallel.candidates] == [
        (c.kernel, c.score) for c in serial.candidates
    ]


def test_a_tables_mixture_is_the_same_on_two_workers():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(size=(60, 3))
    target = np.exp(np.sin(4 * inputs[:, 0]) + inputs[:, 1] + 0.1 * rng.standard_t(2, size=60))
    one, two = (
        gpsmith.KernelSearchRegressor(max_evaluations=8, n_jobs=n_jobs, random_state=0)
        .fit(inputs, target)
        .predict_quantiles(inputs, [0.1, 0.9])
        for n_jobs in (1, 2)
    )
    np.testing.assert_allclose(two, one, rtol=1e-10)


@pytest.mark.parametrize(("n_rows", "threads"), [(30, 1), (1600, 2)])
def test_only_a_large_fit_takes_more_than_one_thread(n_rows, threads, monkeypatch):
    seen, fit_kernel = [], pipeline.fit_kernel
    monkeypatch.setattr(
        pipeline, "fit_kernel", lambda *given: seen.append(thread_count()) or fit_kernel(*given)
    )
    x = np.arange(float(n_rows))
    with threadpool_limits(2):
        gpsmith.GPRegressor(max_iter=0).fit(x[:, None], np.sin(x))
    assert seen == [threads]
