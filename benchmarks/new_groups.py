"""How often the 95% intervals hold the rows of new subjects, over repeated splits by subject.

python -m benchmarks.new_groups FOLDER [REPEATS [FIRST_SEED]]

FOLDER holds chickweight.csv (R's ChickWeight) and sleepstudy.csv (lme4). A repeat is four folds.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.store import Store, markdown
from gpsmith import KernelSearchRegressor

SETS = {"chickweight": ("weight", "Chick", ["Diet"]), "sleepstudy": ("Reaction", "Subject", [])}


def fold(X, y, groups, train, test):
    model = KernelSearchRegressor(random_state=0)
    model.fit(X.iloc[train], y[train], groups=groups[train])
    lower, upper = model.predict_interval(X.iloc[test])
    errors = np.abs(model.predict(X.iloc[test]) - y[test])
    return {
        "rows": len(test),
        "held": float(np.mean((lower <= y[test]) & (y[test] <= upper))),
        "width": float(np.mean(upper - lower)),
        "squares": float(np.mean(errors**2)),
    }


def main(folder, repeats=3, first_seed=0):
    store, rows = Store("new-groups"), []
    for name, (target, subject, labels) in SETS.items():
        frame = pd.read_csv(Path(folder, f"{name}.csv"))
        frame = frame.astype(dict.fromkeys([subject, *labels], "category"))
        y, groups = frame.pop(target).to_numpy(), frame[subject].to_numpy()
        for inputs, X in ("with the subject", frame), ("without", frame.drop(columns=subject)):
            records = []
            for seed in range(int(first_seed), int(first_seed) + int(repeats)):
                splits = GroupKFold(4, shuffle=True, random_state=seed).split(X, y, groups)
                for i, split in enumerate(splits):
                    run = partial(fold, X, y, groups, *split)
                    records.append(store.get((name, inputs, seed, i), run))
            table = pd.DataFrame(records)
            held, width, squares = np.average(table[["held", "width", "squares"]], 0, table.rows)
            figures = f"{held:.1%}", f"{width:.0f}", f"{squares**0.5:.1f}"
            rows.append([name, inputs, len(table), *figures])
    print(markdown(["Set", "Inputs", "Splits", "Held", "Mean width", "RMSE"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
