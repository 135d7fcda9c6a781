"""Search a table with whichever gpsmith is first on the path, and print the best fit as JSON.

The benchmark runs this with the first release. No row may be left out, as the scores are compared.
"""

import io
import json
import sys
import time

import pandas as pd

import gpsmith
from gpsmith._model import discovery

if __name__ == "__main__":
    discovery.without_outliers = lambda training, deadline: training
    frame = pd.read_json(io.StringIO(sys.stdin.read()), orient="table")
    search = gpsmith.KernelSearchRegressor(
        max_evaluations=int(sys.argv[1]), transform=None, n_inducing=None, random_state=0
    )
    start = time.process_time()
    search.fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    best = max(search._trials, key=lambda trial: trial.score)
    print(json.dumps([str(best.kernel), best.outcome.theta, time.process_time() - start]))
