"""The whole default search beside a whole greedy search built on GPy, on one core.

python -m benchmarks.end_to_end FILE...
"""

import functools
import operator
import sys
import time
import warnings
from pathlib import Path

import GPy
import numpy as np
import pandas as pd

from benchmarks.store import Store
from gpsmith import KernelSearchRegressor
from gpsmith._gp.fitting.fit import bic_score
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._kernels.warm_up import warm_up
from gpsmith._runtime.workers import one_thread


def gpy_greedy(t, y):
    """Add a factor, or multiply a term by one, while the BIC improves (Duvenaud et al. 2013).

    To be fair to it, children start from their parent's values, and periods from our periodogram.
    """
    X, y = ((t - t.mean()) / t.std())[:, None], ((y - y.mean()) / y.std())[:, None]
    period = Geometry(X, y[:, 0]).peaks[0][0].period
    k = GPy.kern
    bases = [k.RBF(1), k.RatQuad(1), k.Linear(1), k.StdPeriodic(1, period=period)]

    def fit(terms, noise):
        products = [functools.reduce(operator.mul, [f.copy() for f in term]) for term in terms]
        model = GPy.models.GPRegression(
            X, y, functools.reduce(operator.add, products), noise_var=noise
        )
        try:
            model.optimize(max_iters=100)
        except np.linalg.LinAlgError:
            return -np.inf, terms, noise
        sums = model.kern.parts if len(terms) > 1 else [model.kern]
        fitted = [[f.copy() for f in getattr(term, "parts", [term])] for term in sums]
        free = model.size - sum(len(term) - 1 for term in terms)  # one variance to a term
        return (
            model.log_likelihood() - free * np.log(len(y)) / 2,
            fitted,
            model.likelihood.variance[0],
        )

    best, start, found_at = (-np.inf, [], 0.1), time.process_time(), 0.0
    while True:
        _, terms, noise = leader = best
        for base in bases:
            places = range(len(terms))
            for child in [
                [*terms, [base]],
                *([*terms[:i], [*terms[i], base], *terms[i + 1 :]] for i in places),
            ]:
                if (result := fit(child, noise))[0] > best[0]:
                    best, found_at = result, time.process_time() - start
        if best is leader:
            kernel = " + ".join(" * ".join(type(f).__name__ for f in term) for term in terms)
            seconds = time.process_time() - start
            return {
                "score": float(best[0]),
                "seconds": seconds,
                "found_at": found_at,
                "kernel": kernel,
            }


def ours(t, y):
    """The score is the chosen model's BIC, on the same scale."""
    start = time.process_time()
    search = KernelSearchRegressor(random_state=0).fit(t[:, None], y)
    seconds, member = time.process_time() - start, search._model.lead
    jacobian = np.log(member.warping.slope(y) * y.std()).sum()
    value = member.inference.value(member.cov, member.theta) + jacobian
    score = float(bic_score(value, member.cov, len(y)))
    return {"score": score, "seconds": seconds, "kernel": str(search.kernel_)}


def main(*paths):
    warm_up(announce=False)
    for path in map(Path, paths):
        t, y = (values for _, values in pd.read_csv(path, comment="#").items())
        t = t if t.dtype.kind == "f" else pd.to_datetime(t).map(pd.Timestamp.toordinal)
        t, y = t.to_numpy(float), y.to_numpy()
        with one_thread(), warnings.catch_warnings(action="ignore"):
            peer = Store("end-to-end").get(path.stem, functools.partial(gpy_greedy, t, y))
            own = [ours(t, y) for _ in range(2)][1]  # the first may compile
        print(f"{path.stem}\n  GPy: {peer}\n  gpsmith: {own}")
        print(f"  ratio {peer['seconds'] / own['seconds']:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
