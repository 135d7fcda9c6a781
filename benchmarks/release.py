"""Time everyday use beside the first release, in turns on one core.

python -m benchmarks.release RELEASE TABLE...

RELEASE is a folder into which that release was installed, with `pip install --target`. A table's
target is its last column, and a fifth of its rows are held back.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.prediction.scores import geometric_mean
from benchmarks.store import markdown

MOST_ROWS = 1000
SEARCH = """
import sys, time, pandas as pd, gpsmith
train, test = (pd.read_csv(name) for name in ("train.csv", "test.csv"))
X, y = train.iloc[:, :-1], train.iloc[:, -1]
gpsmith.KernelSearchRegressor(max_evaluations=2).fit(X[:40], y[:40]).save("small.json")
start = time.process_time()
model = gpsmith.KernelSearchRegressor(random_state=0).fit(X, y)
seconds = time.process_time() - start
errors = getattr(model, "predict_mean", model.predict)(test.iloc[:, :-1]) - test.iloc[:, -1]
print([seconds, float((errors**2).mean() ** 0.5)])
"""
PREDICT = "-m", "gpsmith", "predict", "small.json", "test.csv"


def python(source, folder, *arguments):
    """Return what it printed, and its CPU seconds."""
    settings = {"PYTHONPATH": str(source), "OPENBLAS_NUM_THREADS": "1"}
    settings["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package is compiled
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output(
        [sys.executable, *arguments], cwd=folder, env=os.environ | settings, stderr=subprocess.PIPE
    )
    return printed, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure(source, train, test):
    """Return the seconds of a search, its test RMSE, and the seconds of `gpsmith predict`."""
    with tempfile.TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        found = json.loads(python(source, folder, "-c", SEARCH)[0])
        return *found, min(python(source, folder, *PREDICT)[1] for _ in range(2))


def main(release, *paths):
    rows, ratios = [], []
    for path in map(Path, paths):
        frame = pd.read_csv(path).drop(columns="split", errors="ignore").dropna()
        frame = frame.sample(frac=1, random_state=0)
        cut = min(len(frame) * 4 // 5, MOST_ROWS)
        sources = Path(release).resolve(), Path(__file__).parents[1] / "src"
        old, new = (measure(source, frame[:cut], frame[cut : 2 * cut]) for source in sources)
        ratios.append([ours / theirs for ours, theirs in zip(new, old, strict=True)])
        cells = [f"{old[0]:.1f}", f"{new[0]:.1f}", *(f"{ratio:.2f}" for ratio in ratios[-1])]
        rows.append([path.stem, cut, *cells])
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    header = ["Table", "Rows", "0.1.0", "Now", "Ratio", "Ratio of errors", "Ratio for `predict`"]
    print(markdown(header, [*rows, ["Geometric mean", "", "", "", *means]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
