"""Write models of version 3 that use what it added, with their predictions.

python tests/formats/make_version_3_samples.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

from gpsmith import KernelSearchClassifier, KernelSearchRegressor

FOLDER = Path(__file__).with_name("version-3")


def main():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.exp(rng.normal(size=(310, 3))).round(3), columns=["a", "b", "c"])
    X["machine"] = rng.choice(["precise", "sloppy"], len(X))
    noise = rng.normal(0, np.where(X.machine == "precise", 0.1, 1)) + 9 * (
        rng.random(len(X)) < 0.05
    )
    y = (np.log(X.a) + 3 * (X.c > 3) + noise).round(2)
    labels = np.where(np.sin(2 * np.log(X.a / X.b * X.c)) > 0, "on", "off")
    blanked = X.assign(c=X.c.mask(X.c > 3))

    FOLDER.mkdir(exist_ok=True)
    regressor = KernelSearchRegressor(max_evaluations=10, random_state=0).fit(
        blanked[:150], y[:150]
    )
    classifier = KernelSearchClassifier(max_evaluations=4, random_state=0).fit(
        X[:300], labels[:300]
    )
    regressor.save(FOLDER / "noise.json")
    classifier.save(FOLDER / "classes.json")
    new = blanked[290:]
    new.assign(
        mean=regressor.predict(new),
        upper=regressor.predict_interval(new)[1],
        chance=classifier.predict_proba(new)[:, 1],
    ).to_csv(FOLDER / "answers.csv", index=False)


if __name__ == "__main__":
    main()
