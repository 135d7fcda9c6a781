"""One search of one task: its best score after each fit, its test error and its time."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from gpsmith import Kernel
from gpsmith._search.loop import Plan, run_search
from gpsmith._search.trials import Evaluation, Job, Outcome


def search(scorer, strategy, batch_size, fits, error=None):
    own = 0.0

    def watched(context):
        nonlocal own
        batches = strategy(context)
        while True:
            start = time.process_time()
            batch = next(batches, None)
            own += time.process_time() - start
            if batch is None:
                return
            yield batch

    start, plan = time.process_time(), Plan(max_evaluations=fits, seed=0, batch_size=batch_size)
    run = run_search(watched, scorer, scorer.grammar, plan, scorer)
    return {
        "seconds": time.process_time() - start,
        "own": own,
        "scores": np.maximum.accumulate([max(t.score, -1e9) for t in run.trials]).tolist(),
        "error": error and error(run.best),
        "kernel": str(run.best.kernel),
    }


def release(scorer, folder, fits, error):
    """Give the release the rows as we prepared them, and score its best fit by our criterion."""
    grammar = scorer.grammar
    frame = pd.DataFrame(grammar.X, columns=grammar.columns)
    for name in grammar.categorical:
        frame[name] = "level " + frame[name].astype(str)
    frame["(target)"] = scorer.target
    printed = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("release.py"), str(fits)],
        input=frame.to_json(orient="table", double_precision=15),
        env=os.environ | {"PYTHONPATH": str(folder)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    text, theta, seconds = json.loads(printed.stdout)
    kernel = Kernel.parse(text)
    theirs = Evaluation(kernel, Outcome(0.0, tuple(theta)), 0.0)
    trial = theirs._replace(outcome=scorer(Job(kernel, theirs)))
    return {"seconds": seconds, "scores": [trial.score], "error": error(trial), "kernel": text}
