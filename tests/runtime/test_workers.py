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
from threadpoolctl import threadpool_info

import gpsmith
from gpsmith._runtime.workers import Pool
from gpsmith._search.attempt import PREPARE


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
