"""The default search: make the edits that the trained generator expects most of."""

from collections.abc import Iterator

import numpy as np

from gpsmith._runtime.arrays import Floats
from gpsmith._search.edits import Edit
from gpsmith._search.generator.agenda import Agenda, Offers
from gpsmith._search.generator.menu import Menu
from gpsmith._search.generator.network import Network, expected_utility, shipped_network
from gpsmith._search.openings import first_kernels
from gpsmith._search.trials import Context, Proposal

_SHORTLIST = 48  # edits, among which a batch is chosen
_OVERLAP = 0.8  # the share of an edit's utility that its twin in the same batch takes away


def guided_search(context: Context) -> Iterator[list[Proposal]]:
    yield [Proposal(kernel, iteration=i) for i, kernel in enumerate(first_kernels(context.grammar))]
    agenda, network = Agenda(context), shipped_network()
    while offers := agenda.offers():
        batch = best_edits(offers, network, context.batch_size)
        yield [
            Proposal(edit.kernel, menu.trial.kernel, True, len(context.seen) + i)
            for i, (edit, menu) in enumerate(batch)
        ]
        for edit, menu in batch:
            agenda.record(edit, menu.trial)


def best_edits(offers: Offers, network: Network, count: int) -> list[tuple[Edit, Menu]]:
    """Return edits that promise much, and are unlike each other."""
    odds, traits = network(offers.features)
    utility = expected_utility(odds, offers.gaps)
    best = shortlist(utility, count)
    edits, batch = [offers.edits[i] for i in best], Batch(traits[best])
    chosen: list[tuple[Edit, Menu]] = []
    while len(chosen) < count and batch.shares.any():
        i = int(np.where(batch.shares > 0, utility[best] * batch.shares, -1.0).argmax())
        chosen.append(edits[i])
        batch.take(i, edits)
    return chosen


def shortlist(utility: Floats, batch_size: int) -> np.ndarray:
    return np.argsort(-utility, kind="stable")[: max(_SHORTLIST, 4 * batch_size)]


class Batch:
    """`shares` holds how much of each edit's utility is left, beside the edits that are taken."""

    def __init__(self, traits: Floats):
        centred = traits - traits.mean(axis=0)
        self.directions = centred / np.maximum(np.linalg.norm(centred, axis=1), 1e-12)[:, None]
        self.shares = np.ones(len(traits))

    def take(self, i: int, edits: list[tuple[Edit, Menu]]) -> None:
        self.shares *= 1 - _OVERLAP * np.maximum(self.directions @ self.directions[i], 0.0) ** 2
        self.shares[[edit.kernel == edits[i][0].kernel for edit, _ in edits]] = 0.0
