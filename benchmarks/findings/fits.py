"""Fit each model once, and keep it, so that the findings can be judged again without a fit."""

import time

import gpsmith
from benchmarks.store import RESULTS, Store


def fitted(name, X, y, fitter, **options):
    """Return the model as it is loaded from its file, and the CPU seconds of its fit."""
    path = RESULTS / "findings" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)

    def fit():
        start = time.process_time()
        if fitter == "forecaster":
            model = gpsmith.Forecaster(time=X.columns[0], random_state=0, **options)
            model.fit(X.assign(**{y.name: y}))
        else:
            kind = "KernelSearchClassifier" if fitter == "classifier" else "KernelSearchRegressor"
            model = getattr(gpsmith, kind)(random_state=0)
            model.fit(X, y)
        model.save(path)
        return time.process_time() - start

    seconds = Store("findings-fits").get(name, fit)
    return gpsmith.load(path), seconds
