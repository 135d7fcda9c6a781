"""Work that must come out the same wherever it runs."""

import os

import numpy as np
from cli.running import monthly_sales

import gpsmith

N_BYTES = 4_000_000


def outcome(**settings):
    """Return a search's candidates and predictions, to compare bit for bit."""
    sales = monthly_sales()
    model = gpsmith.KernelSearchRegressor(max_evaluations=20, random_state=0, **settings)
    model.fit(sales[["month"]], sales["sales"])
    candidates = [(c.kernel, c.score, c.status) for c in model.candidates_]
    return candidates, model.predict(monthly_sales(70)).tolist()


def assert_data_travels_once(folder, make_pool):
    log = folder / "journeys"

    def record(event):
        with log.open("a") as file:
            file.write(f"{event} {os.getpid()}\n")

    class Lookup:
        def __init__(self):
            self.data = np.random.default_rng(0).bytes(N_BYTES)

        def __getstate__(self):
            record("packed")
            return self.data

        def __setstate__(self, data):
            record("unpacked")
            self.data = data

        def __call__(self, i):
            return self.data[i], os.getpid()

    lookup, workers = Lookup(), set()
    with make_pool(lookup) as pool:
        for _ in range(5):
            for i, (value, pid) in pool.run(range(6)):
                assert value == lookup.data[i]
                workers.add(pid)
    assert os.getpid() not in workers
    expected = [f"packed {os.getpid()}", *(f"unpacked {pid}" for pid in workers)]
    assert sorted(log.read_text().splitlines()) == sorted(expected)
