"""`explain` against brute force on a few columns, and its time against the fit's on whole tables.

python -m benchmarks.explanations agreement|speed FOLDER

FOLDER has the folders regression and classification. A table's first column says "train" or "test",
and its last is the target. Errors are shares of the target's standard deviation.
"""

import math
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.store import Store, markdown
from gpsmith import KernelSearchClassifier, KernelSearchRegressor

# Training rows, and columns with categories and blanks among them. Brute force predicts every
# training row under every coalition.
NARROW = {
    "saratoga": (200, "lotSize age landValue livingArea bathrooms heating fuel waterfront"),
    "computers": (200, "speed hd ram screen cd premium ads trend"),
    "deliveries": (800, "hour day distance item_01 item_10"),
    "credit_data": (200, "Seniority Home Records Job Income Assets Amount"),
    "cmc": (200, None),
    "page_blocks": (200, None),
}
CHECKED, TIMED = 3, 100  # rows


def read(path):
    frame = pd.read_csv(path)
    is_training = frame.pop("split") == "train"
    y, is_labelled = frame.pop(frame.columns[-1]), path.parent.name == "classification"
    model = (KernelSearchClassifier if is_labelled else KernelSearchRegressor)(random_state=0)
    return model, frame[is_training], y[is_training], frame[~is_training]


def explained(model, y):
    """Return `explain` and the prediction that it splits, and the spread of that target."""
    if not hasattr(model, "classes_"):
        return model.explain, model.predict, y.std()
    label = y.mode()[0]
    k = model.classes_.tolist().index(label)
    chance = lambda rows: model.predict_proba(rows)[:, k]  # noqa: E731
    return partial(model.explain, label=label), chance, (y == label).std()


def brute_force(predict, row, training):
    d = training.shape[1]
    sets = [[j for j in range(d) if number >> j & 1] for number in range(2**d)]
    rows = pd.concat([training.assign(**row.iloc[s]) for s in sets])
    worths, values = predict(rows).reshape(2**d, -1).mean(axis=1), np.zeros(d)
    for number, members in enumerate(sets):
        for j in set(range(d)) - set(members):
            gain = worths[number | 1 << j] - worths[number]
            values[j] += gain / (d * math.comb(d - 1, len(members)))
    return [worths[0], *values]


def agreement(path):
    (model, X, y, new), (n, names) = read(path), NARROW[path.stem]
    X = X[names.split() if names else X.columns[:8]].sample(n, random_state=0)
    y, new = y[X.index], new[X.columns]
    rows = pd.concat([new[new.isna().any(axis=1)][:1], new]).drop_duplicates()[:CHECKED]
    explain, predict, spread = explained(model.fit(X, y), y)
    errors = explain(rows) - np.array([brute_force(predict, row, X) for _, row in rows.iterrows()])
    sizes = np.abs(errors.to_numpy()) / spread
    return {
        "Rows": n,
        "Columns": X.shape[1],
        "Error, RMS": f"{np.sqrt(np.mean(sizes**2)):.2%}",
        "Largest": f"{sizes.max():.2%}",
    }


def speed(path):
    model, X, y, new = read(path)
    started = time.process_time()
    model.fit(X, y)
    fitted = time.process_time()
    explain, _, spread = explained(model, y)
    table = explain(new[:TIMED])
    ended = time.process_time()
    return {
        "Rows": len(X),
        "Columns": X.shape[1],
        "Fit (CPU s)": f"{fitted - started:.1f}",
        "Explain (CPU s)": f"{ended - fitted:.1f}",
        "Largest standard error": f"{table.attrs['standard_error'] / spread:.1%}",
    }


def main(what, folder):
    measure, store = {"agreement": agreement, "speed": speed}[what], Store(f"explain-{what}")
    paths = [p for p in sorted(Path(folder).glob("*/*.csv")) if what == "speed" or p.stem in NARROW]
    KernelSearchRegressor(max_evaluations=2).fit(np.eye(9), np.arange(9.0))  # loads the engine
    records = {path.stem: store.get(path.stem, partial(measure, path)) for path in paths}
    header = ["Table", *next(iter(records.values()))]
    print(markdown(header, [[name, *record.values()] for name, record in records.items()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
