"""Logs of searches: for each task, its batches of fits and what each was an edit of."""

import msgspec

from gpsmith._formats.search import SavedTrial
from gpsmith._search.loop import Plan, run_search


class Log(msgspec.Struct):
    seed: list[int]  # of the task
    batches: list[list[tuple[str | None, SavedTrial]]]  # the parent, and the fit


def read_logs(path):
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [msgspec.json.decode(line, type=Log) for line in lines]


def logged_search(strategy, scorer, seed, fits, batch_size):
    batches = []

    def watched(context):
        for batch in strategy(context):
            batches.append(batch)
            yield batch

    plan = Plan(max_evaluations=fits, seed=seed[-1], batch_size=batch_size)
    trials = {t.kernel: t for t in run_search(watched, scorer, scorer.grammar, plan, scorer).trials}
    return Log(
        seed,
        [
            [
                (p.parent and str(p.parent), SavedTrial.of(trials[p.spec]))
                for p in batch
                if p.spec in trials
            ]
            for batch in batches
        ],
    )
