"""Save the samples in `version-2`. Run it only while that version is unreleased."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import gpsmith

FOLDER = Path(__file__).with_name("version-2")
RNG = np.random.default_rng(0)
X = pd.DataFrame({"dose": RNG.lognormal(0, 1.5, 30).round(2), "site": RNG.choice(["a", "b"], 30)})
F = np.log(X.dose.to_numpy()) + (X.site == "a").to_numpy() + RNG.normal(0, 0.3, 30)


def answers(model):
    if hasattr(model, "classes_"):
        return model.predict_proba(X[:5]).tolist()
    quantiles = model.predict_quantiles(X[:5], [0.1, 0.9])
    return np.column_stack([model.predict_mean(X[:5]), quantiles]).tolist()


if __name__ == "__main__":
    quick = {"max_evaluations": 3, "random_state": 0}
    search, journal = gpsmith.KernelSearchRegressor, FOLDER / "search.jsonl"
    journal.unlink(missing_ok=True)
    models = {
        "count": search(likelihood="count", checkpoint=journal, **quick).fit(X, np.exp(F).round()),
        "student": search(likelihood="student", n_inducing=6, **quick).fit(X, F),
        "bounds": search(bounds=(-1, 2), **quick).fit(X, F.clip(-1, 2)),
        "link": search(bounds=(0, 1), warping="link", **quick).fit(X, 1 / (1 + np.exp(-F))),
        "classes": gpsmith.KernelSearchClassifier(**quick).fit(X, np.digitize(F, [0, 1])),
    }
    for name, model in models.items():
        model.set_params(checkpoint=None).save(FOLDER / f"{name}.json")
    recorded = {name: answers(model) for name, model in models.items()}
    (FOLDER / "answers.json").write_text(json.dumps(recorded) + "\n")
