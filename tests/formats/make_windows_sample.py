"""Write a forecaster that has a GP on windows and an episode, with what it forecasts.

python tests/formats/make_windows_sample.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

from gpsmith import Forecaster


def main():
    rng, t = np.random.default_rng(0), np.arange(124)
    price = rng.choice([2.0, 2.5, 3.0], len(t))
    sales = (
        100 + 20 * (t % 4 == 3) - 8 * price - 50 * ((t >= 40) & (t < 48)) + rng.normal(0, 2, len(t))
    )
    quarters = pd.date_range("1994-01-01", periods=len(t), freq="QS")
    table = pd.DataFrame(
        {"ds": quarters, "price": price, "y": np.where(t < 120, sales.round(1), np.nan)}
    )
    model = Forecaster(random_state=0).fit(table)
    model.save(Path(__file__).with_name("windows.json"))
    model.forecast(4).to_csv(Path(__file__).with_name("windows.csv"), index=False)


if __name__ == "__main__":
    main()
