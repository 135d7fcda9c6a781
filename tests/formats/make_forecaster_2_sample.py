"""Save the samples in `forecaster-2`. Run it only while that version is unreleased.

From `tests`: python -m formats.make_forecaster_2_sample
"""

from pathlib import Path

import pandas as pd
from forecasting.made_up import receipts

import gpsmith

FOLDER = Path(__file__).with_name("forecaster-2")
SETTINGS = {"series": ["shop", "item"], "totals": [[], ["item"]], "max_evaluations": 1}
SETTINGS |= {"freq": "W", "aggregate": "sum", "absent": "zero", "random_state": 0}

# A log that ends on a Wednesday. Shop 8 is too new for a model of its own.
_OLD = receipts(112, [("bolt", 1.5), ("pin", 0.5)]).assign(shop=7)
_NEW = receipts(112, [("bolt", 1.0)], seed=1).assign(shop=8).query("time > '2024-04-02'")
_ALL = pd.concat([_OLD, _NEW])[["shop", "item", "time", "units"]]
LOG, REST = _ALL.query("time < '2024-04-18'"), _ALL.query("time >= '2024-04-18'")

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    (journal := FOLDER / "forecasts.jsonl").unlink(missing_ok=True)
    model = gpsmith.Forecaster(checkpoint=journal, **SETTINGS).fit(LOG)
    model.set_params(checkpoint=None).save(FOLDER / "forecaster.json")
    model.forecast(3).to_csv(FOLDER / "answers.csv", index=False)
