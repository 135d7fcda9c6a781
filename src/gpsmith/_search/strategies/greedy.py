"""Greedy search (Duvenaud et al. 2013): score every edit of the best expression, and repeat.

Where the original stops at a local optimum, this goes on from the best expression not yet edited.
"""

from collections.abc import Iterator

from gpsmith._kernels.expression import Kernel
from gpsmith._search.edits import basic_edits
from gpsmith._search.trials import Context, Proposal


def greedy_search(context: Context) -> Iterator[list[Proposal]]:
    factors, seen = context.grammar.factors, context.seen
    kernels = [context.grammar.build([[i]]) for i in range(len(factors))]
    parent = None
    edited: set[Kernel] = set()
    while True:
        fresh = [kernel for kernel in kernels if kernel not in seen]
        yield [Proposal(k, parent, iteration=len(seen) + i) for i, k in enumerate(fresh)]
        waiting = [trial for trial in seen.values() if trial.kernel not in edited]
        if not waiting:
            return
        parent = max(waiting, key=lambda trial: trial.score).kernel
        edited.add(parent)
        kernels = [edit.kernel for edit in basic_edits(parent, factors)]
