"""Run one method on one task, through the product's own search loop."""

import json
import time

import numpy as np

from gpsmith._gp.linalg import FitError
from gpsmith._search.loop import Plan, run_search
from gpsmith._search.trials import Job, Outcome, failure


def timed(scorer, job):
    start = time.process_time()
    try:
        outcome = scorer(job)
    except FitError as error:
        outcome = failure(str(error))
    return outcome, time.process_time() - start


class FitCache:
    """Fits from a cold start, which do not depend on a search's path, with their CPU seconds."""

    def __init__(self, path):
        self.path, self.fits = path, {}
        path.parent.mkdir(parents=True, exist_ok=True)
        for line in path.read_text().split("\n")[:-1] if path.exists() else []:
            kernel, outcome, seconds = json.loads(line)
            self.fits[kernel] = Outcome(*outcome), seconds

    def __call__(self, scorer, job):
        key = str(job.kernel)
        if key not in self.fits:
            self.fits[key] = timed(scorer, Job(job.kernel))
            with self.path.open("a") as file:
                file.write(json.dumps([key, *self.fits[key]]) + "\n")
        return self.fits[key]


def run(task, strategy, seed, *, fits, fit):
    """Return lists with an entry per fit. Times are CPU seconds since the start, as if uncached.

    `validation` and `test` are the errors of the best candidate so far.
    """
    spent = {"own": 0.0, "fits": 0.0}
    clock = {}

    def scorer(job):
        outcome, seconds = fit(task.scorer, job)
        spent["fits"] += seconds
        clock[job.kernel] = spent["own"] + spent["fits"]
        return outcome

    def watched(context):
        batches = strategy(context)
        while True:
            start = time.process_time()
            batch = next(batches, None)
            spent["own"] += time.process_time() - start
            if batch is None:
                return
            yield batch

    grammar = task.scorer.grammar
    plan = Plan(max_evaluations=fits, seed=seed)
    trials = sorted(
        run_search(watched, scorer, grammar, plan, task.scorer).trials,
        key=lambda trial: clock[trial.kernel],
    )
    record = {"iteration": [], "time": [], "validation": [], "test": [], "own": spent["own"]}
    best, test = None, np.inf
    for trial in trials:
        if best is None or trial.score > best.score:
            best = trial
            if not trial.failed:
                test = task.test_error(grammar.bind(trial.kernel), np.array(trial.outcome.theta))
        record["iteration"].append(trial.iteration)
        record["time"].append(clock[trial.kernel])
        record["validation"].append(-best.score)
        record["test"].append(float(test))
    return {**record, "kernel": str(best.kernel)}
