"""Run searches on drawn tasks, and log what each edit gained."""

from collections import Counter

import msgspec
import numpy as np
from joblib import Parallel, delayed

from gpsmith._runtime.workers import one_thread
from gpsmith._search.generator.agenda import Agenda
from gpsmith._search.moves import all_edits
from gpsmith._search.openings import first_kernels, openings
from gpsmith._search.strategies.guided import best_edits
from gpsmith._search.trials import Proposal
from training.logs import logged_search, read_logs
from training.tasks import make_task

BATCH_SIZE = 4


def random_edit(context, taken):
    """Edit one of the best three expressions. Each kind of edit is as likely as any other."""
    seen, rng, grammar = context.seen, context.rng, context.grammar
    ranked = sorted((t for t in seen.values() if not t.failed), key=lambda t: -t.score)
    parent = ranked[min(rng.choice(3, p=[0.7, 0.2, 0.1]), len(ranked) - 1)]
    edits = all_edits(parent, grammar, openings(grammar))
    edits = [edit for edit in edits if edit.kernel not in seen and edit.kernel not in taken]
    if not edits:
        return []
    counts = Counter(edit.move for edit in edits)
    odds = np.array(
        [counts[edit.move] ** -0.7 for edit in edits]
    )  # a large kind gets a little more
    edit = edits[rng.choice(len(edits), p=odds / odds.sum())]
    return [Proposal(edit.kernel, parent.kernel, may_stop=True)]


def at_random(context):
    yield [Proposal(kernel) for kernel in first_kernels(context.grammar)]
    while True:
        batch = []
        for _ in range(context.batch_size):
            batch += random_edit(context, {p.spec for p in batch})
        if not batch:
            return
        yield batch


def guided(context, network, share):
    """Search as the default does, but for a `share` of edits that are drawn at random."""
    agenda = Agenda(context)
    yield [Proposal(kernel) for kernel in first_kernels(context.grammar)]
    while offers := agenda.offers():
        choices = best_edits(offers, network, context.batch_size)
        choices = choices[: len(choices) - context.rng.binomial(len(choices), share)]
        batch = [Proposal(edit.kernel, menu.trial.kernel, may_stop=True) for edit, menu in choices]
        for _ in range(context.batch_size - len(choices)):
            batch += random_edit(context, {p.spec for p in batch})
        yield batch
        for edit, menu in choices:
            agenda.record(edit, menu.trial)


def one_log(strategy, seed, fits):
    try:
        with one_thread():
            return logged_search(strategy, make_task(seed), seed, fits, BATCH_SIZE)
    except ValueError as error:  # as when a drawn target has one class
        print(f"Task {seed} is left out: {error}")
        return None


def gather(path, strategy, seeds, fits, n_jobs):
    """Append a log for each seed that the file lacks."""
    done = {tuple(log.seed) for log in read_logs(path)}
    jobs = (delayed(one_log)(strategy, seed, fits) for seed in seeds if tuple(seed) not in done)
    for log in filter(None, Parallel(n_jobs, return_as="generator")(jobs)):
        with path.open("ab") as file:
            file.write(msgspec.json.encode(log) + b"\n")
