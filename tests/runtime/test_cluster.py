"""A real Dask scheduler and two worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import joblib
import pytest
from cli.running import PATIENCE, count_candidates, finish, monthly_sales, run, started, wait_until
from distributed import Client
from forecasting.made_up import business, shops
from runtime.workloads import assert_data_travels_once, outcome
from sklearn.model_selection import cross_val_score

from gpsmith import Forecaster, KernelSearchRegressor
from gpsmith._forecasting import panel
from gpsmith._formats.search import Checkpoint
from gpsmith._runtime import cluster as _cluster
from gpsmith._runtime.workers import Pool

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
SEARCH = ("search", "sales.csv", "--max-evaluations", 30, "--seed", 0, "--json")


class Cluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]
    client: Client


def start_dask(stack, folder, *arguments):
    flags = (*LOOPBACK, "--scheduler-file", folder / "scheduler.json")
    return stack.enter_context(
        started(*arguments, *flags, module="dask", output=subprocess.DEVNULL)
    )


def start_worker(stack, folder):
    flags = ("--nthreads", 1, "--no-nanny", "--local-directory", folder)
    return start_dask(stack, folder, "worker", *flags)


def start_cluster(stack, folder, n_workers):
    def read_address():
        with suppress(FileNotFoundError, ValueError):  # not yet written, or only in part
            return json.loads((folder / "scheduler.json").read_text())["address"]

    scheduler = start_dask(stack, folder, "scheduler", "--port", 0)
    workers = [start_worker(stack, folder) for _ in range(n_workers)]
    wait_until(read_address, scheduler)
    client = stack.enter_context(Client(read_address(), set_as_default=False, timeout=PATIENCE))
    client.wait_for_workers(n_workers, PATIENCE)
    return Cluster(read_address(), scheduler, workers, client)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield start_cluster(stack, tmp_path_factory.mktemp("cluster"), 2)


@pytest.fixture
def doomed_cluster(folder):
    with ExitStack() as stack:
        yield start_cluster(stack, folder, 2)


def count_tasks(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_parallel_config_gives_the_serial_answer(cluster):
    before = count_tasks(cluster)
    with joblib.parallel_config(backend="dask", client=cluster.client):
        found = outcome()
    assert found == outcome()
    assert count_tasks(cluster) >= before + 20


def test_searches_inside_tasks_finish_on_fewer_threads_than_searches(cluster):
    sales = monthly_sales()
    model = KernelSearchRegressor(max_evaluations=4, random_state=0, n_jobs=2)
    arguments = (model, sales[["month"]], sales["sales"])
    with ExitStack() as stack:
        watchdog = threading.Timer(PATIENCE, cluster.scheduler.kill)
        stack.callback(watchdog.cancel)
        watchdog.start()
        with joblib.parallel_config(backend="dask", client=cluster.client):
            scores = cross_val_score(*arguments, cv=3, n_jobs=3, error_score="raise")
    model.set_params(n_jobs=None)
    assert scores.tolist() == cross_val_score(*arguments, cv=3).tolist()


def test_forecast_fits_and_backtests_its_series_on_the_cluster(cluster):
    shops(3).to_csv("shops.csv", index=False)
    command, before = ("forecast", "shops.csv", "--horizon", 3), count_tasks(cluster)
    assert run(*command, "--scheduler", cluster.address).table().equals(run(*command).table())
    assert count_tasks(cluster) >= before + 9


def test_totals_and_new_series_are_the_same_on_the_cluster(cluster, monkeypatch):
    monkeypatch.setattr(panel, "_PARALLEL_SERIES", 1)  # so that the paths are drawn there too
    table = business(26).query("shop != 'a' and (shop == 'b' or month > '2020-12')")

    def forecast():
        model = Forecaster(series=["shop", "item"], totals=True, covariates=[], max_evaluations=1)
        return model.fit(table).forecast(2)

    before = count_tasks(cluster)
    with joblib.parallel_config(backend="dask", client=cluster.client):
        found = forecast()
    assert found.equals(forecast())
    assert count_tasks(cluster) >= before + 4 + 6


def test_the_data_goes_to_each_worker_once(cluster, folder):
    def plugins():
        return cluster.client.run(lambda dask_worker: set(dask_worker.plugins))

    before = plugins()
    with joblib.parallel_config(backend="dask", client=cluster.client):
        assert_data_travels_once(folder, lambda function: Pool(function, None))
    assert plugins() == before  # and does not stay there


def test_a_worker_that_joins_late_gets_the_data(folder):
    with ExitStack() as stack:
        small = start_cluster(stack, folder, 1)
        stack.enter_context(joblib.parallel_config(backend="dask", client=small.client))
        pool = stack.enter_context(Pool(lambda _: os.getpid(), None))
        assert list(pool.run([0])) == [(0, small.workers[0].pid)]
        small.workers[0].kill()
        late = start_worker(stack, folder)
        assert list(pool.run([0])) == [(0, late.pid)]


def test_a_search_outlives_a_worker_and_resumes_after_the_scheduler_dies(
    doomed_cluster, monkeypatch
):
    address, scheduler, workers, client = doomed_cluster
    append, journal = Checkpoint.append, Path("run.jsonl")

    def append_and_kill(self, trial):
        append(self, trial)
        if count_candidates(journal) == 3:
            workers[0].kill()

    monkeypatch.setattr(Checkpoint, "append", append_and_kill)
    result = run(*SEARCH, "--scheduler", address, "--checkpoint", journal)
    assert (result.status, result.out) == (0, run(*SEARCH).out), result.err
    assert workers[0].wait(PATIENCE) == -signal.SIGKILL

    client.close()
    endless = ("--max-evaluations", 10**6, "--checkpoint", journal, "--scheduler", address)
    with started(*SEARCH, *endless) as process:
        wait_until(lambda: count_candidates(journal) > 33, process)
        scheduler.kill()
        assert finish(process).refuses("connection to the Dask scheduler is lost")
    longer = (*SEARCH, "--max-evaluations", count_candidates(journal) + 5)
    assert run(*longer, "--checkpoint", journal).out == run(*longer).out


def test_ctrl_c_keeps_the_best_model_so_far(cluster):
    journal = Path("run.jsonl")
    endless = ("--max-evaluations", 10**6, "--checkpoint", journal, "--scheduler", cluster.address)
    with started(*SEARCH, *endless) as process:
        wait_until(lambda: count_candidates(journal) > 3, process)
        os.killpg(process.pid, signal.SIGINT)
        result = finish(process)
    assert result.status == 0, result.err
    assert json.loads(result.out)["n_evaluations"] > 3
    assert "Traceback" not in result.err


def test_an_address_with_no_scheduler_is_refused(monkeypatch):
    monkeypatch.setattr(_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert run(*SEARCH, "--scheduler", address).refuses(address, "dask scheduler")


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "gpsmith._runtime.cluster")
    assert run(*SEARCH, "--scheduler", "unused").refuses("extra 'dask'")
