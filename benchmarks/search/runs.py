"""One search of one task: its best score after each fit, its test error and its time."""

import time

import numpy as np

from gpsmith._search.loop import Plan, run_search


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
