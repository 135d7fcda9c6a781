"""The default classifier on tables with a fixed split.

    python -m benchmarks.prediction.classes DATA [--tables NAME ...]

The error is 1 − AUC for two classes, and the log loss for more. The peers' figures are quoted:
cross-validated logistic regression, 200 extra trees and default CatBoost on the same splits, and
TabPFN-3 as TabArena published it.
"""

import argparse
import time
from pathlib import Path

from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.prediction.given_splits import read_split
from benchmarks.prediction.scores import geometric_mean
from benchmarks.store import Store, markdown
from gpsmith import KernelSearchClassifier

PEERS = {  # logistic regression, extra trees, CatBoost; TabPFN-3
    "blood_transfusion": ((0.2545, 0.3444, 0.3068), 0.2644),
    "credit_g": ((0.2376, 0.2166, 0.2126), 0.2187),
    "ionosphere": ((0.04208, 0.002959, 0.01282), None),
    "maternal_health_risk": ((0.7726, 1.403, 0.4072), 0.3573),
    "qsar_biodeg": ((0.07992, 0.0774, 0.07253), 0.0668),
}
FLOOR = 0.8  # of a ratio, so that one easy table cannot carry the mean


def error(chances, y):
    return log_loss(y, chances) if chances.shape[1] > 2 else 1 - roc_auc_score(y, chances[:, 1])


def score(path):
    X, y, X_test, y_test = read_split(path)
    start = time.process_time()
    model = KernelSearchClassifier(random_state=0).fit(X, y)
    chances = model.predict_proba(X_test)
    seconds = time.process_time() - start
    return {
        "error": error(chances, y_test),
        "rows": len(X),
        "seconds": seconds,
        "kernel": str(model.kernel_),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", nargs="+", default=list(PEERS))
    options, store, rows, ratios = parser.parse_args(), Store("classes"), [], []
    for name in options.tables:
        path, (peers, tabpfn) = options.data / "classification" / f"{name}.csv", PEERS[name]
        result = store.get(name, lambda path=path: score(path))
        ratios.append(result["error"] / min(peers))
        figures = f"{result['error']:.4f}", min(peers), f"{ratios[-1]:.2f}", tabpfn or ""
        rows.append([name, result["rows"], *figures, f"{result['seconds']:.0f}"])
    print(markdown(["Table", "Rows", "gpsmith", "Best peer", "Ratio", "TabPFN-3", "Seconds"], rows))
    print(f"Geometric mean: {geometric_mean(max(ratio, FLOOR) for ratio in ratios):.3f}")


if __name__ == "__main__":
    main()
