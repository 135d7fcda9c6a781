"""The default search on twelve tables that come with a split, beside recorded peers.

python -m benchmarks.prediction.given_splits FOLDER

A file's first column, `split`, says train or test, and its last is the target.
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.prediction.scores import geometric_mean, parts, search_and_score
from benchmarks.store import Store

# Test RMSE on the same splits. Ridge is cross-validated, extra trees has 200 trees and CatBoost its
# defaults, all on one-hot, imputed, scaled columns. TabPFN-3's are published, for TabArena's first
# fold (Erickson et al. 2025); that concrete's split is that fold is not confirmed.
PEERS = pd.DataFrame(
    {
        "airfoil": (4.752, 1.521, 1.499, 0.868),
        "autohorse": (13.7, 17.52, 17.14, None),
        "biomass": (1.047, 0.8987, 0.9927, None),
        "cholesterol": (46.06, 54.75, 49.33, None),
        "concrete": (10.08, 5.034, 4.427, 3.808),
        "fiat_500": (729.2, 718.2, 718.1, 678.5),
        "insurance": (5575, 4616, 4461, 4085),
        "meats": (3.001, 6.994, 7.264, None),
        "penguins": (306.6, 346.2, 339.8, None),
        "sensory": (0.8064, 0.8863, 0.727, None),
        "servo": (0.7152, 0.4272, 0.3381, None),
        "strike": (456.2, 466.3, 446.4, None),
    },
    index=["ridge", "trees", "CatBoost", "TabPFN-3"],
    dtype=float,
).T


def read_split(path):
    frame = pd.read_csv(path)
    is_train = frame.pop("split") == "train"
    return parts(frame[is_train], frame[~is_train])


def score(path):
    return search_and_score(*read_split(path))


def main(folder):
    store = Store("given-splits")
    records = {
        name: store.get(name, partial(score, Path(folder, f"{name}.csv"))) for name in PEERS.index
    }
    table = PEERS.join(pd.DataFrame(records).T.infer_objects())
    table["ratio"] = table.rmse / PEERS.iloc[:, :3].min(axis=1)
    print(table.drop(columns=["mae", "kernel", "inference"]).round(3).to_string())
    print(f"Over the best peer: {geometric_mean(table.ratio):.3f}, at most {max(table.ratio):.3f}")
    print(f"Over TabPFN-3's: {geometric_mean((table.rmse / table['TabPFN-3']).dropna()):.3f}")
    print(f"Covered: {table.covered.mean():.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
