"""A model's prediction as a function of the user's columns, cheap enough to ask many times."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gpsmith._data.columns import own_columns
from gpsmith._data.row_roles import by_weight
from gpsmith._explain.attribution.quick_variance import MOST_EXACT, PROBES, QuickLatent
from gpsmith._gp.data import sample_rows
from gpsmith._gp.inference.protocol import GlobalPosterior
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp_member import GPMember
from gpsmith._model.model import Model
from gpsmith._runtime.arrays import Floats

_MOST_ROWS = 5000  # that stand for the training rows
_BLOCK_ROWS = 4096  # whose distributions are held at once
# Nanoseconds on one core, for planning only: for each pair of rows, of a term and of a column that
# it reads; and for each point, of a likelihood and of a GP on its own neighbours.
_TERM_COST, _COLUMN_COST, _LIKELIHOOD_COST, _LOCAL_COST = 1.5, 0.08, 1000.0, 100_000.0


class Share(NamedTuple):
    """A member's part in the predictions."""

    member: GPMember
    weight: float
    scale: float
    latent: Callable[[Floats], Latent]


class FittedFunction:
    """Takes standardised rows. A player is a user's column, with the input for its blanks."""

    def __init__(self, model: Model):
        self.model, self.dataset = model, model.dataset
        dataset, columns = self.dataset, self.dataset.columns
        self.names = [column.name for column in own_columns(columns)]
        owners = [i if c.blank_of is None else c.blank_of for i, c in enumerate(columns)]
        owners = np.compress(dataset.schema.used, owners).tolist()
        # The players' places among `names`, and each input's place among the players.
        self.players, self.owners = np.unique(owners, return_inverse=True)

    @cached_property
    def rows(self) -> Floats:
        """The training rows with their blanks, as often as their weights say; of many, a sample."""
        dataset = self.dataset
        rows = np.array([*dataset.rows, *dataset.copies, *dataset.outliers])
        if dataset.weights is not None:
            rows = rows[by_weight(dataset.weights.relative[rows])]
        return dataset.schema.standardise(dataset.X[rows[sample_rows(len(rows), _MOST_ROWS)]])

    def crossed(self, count: int) -> Floats:
        """Return rows that each take some columns from one training row, the rest from another."""
        rng = np.random.default_rng(0)
        first, second = self.rows[rng.integers(len(self.rows), size=(2, count))]
        taken = rng.random((count, len(self.players))) < rng.random((count, 1))
        return np.where(taken[:, self.owners], first, second)

    @cached_property
    def shares(self) -> list[Share]:
        probes, shares = self.dataset.filled(self.crossed(PROBES)), []
        for member, weight, scale, _ in self.model.entries:
            assert isinstance(member, GPMember)
            latent: Callable[[Floats], Latent] = member.gp.latent
            if member.has_plain_mean and not member.is_modest:
                latent = partial(latent, variance=False)  # type: ignore[call-arg]
            elif QuickLatent.suits(member.gp):
                latent = QuickLatent(member.gp, probes)
            shares.append(Share(member, weight, scale, latent))
        return shares

    @cached_property
    def cost(self) -> float:
        """Roughly the seconds that one row takes, from the model's size and never from a clock."""
        total = 0.0
        for gp, _ in self.model.gps:
            pair = sum(
                _TERM_COST + _COLUMN_COST * sum(len(gp.cov.columns_of(f)) for f in term)
                for term in terms_of(gp.kernel)
            )
            if isinstance(gp.posterior, GlobalPosterior):
                n = len(gp.posterior.around(self.rows[:1]).Z)
                total += _LIKELIHOOD_COST + n * (pair + 0.02 * min(n, MOST_EXACT))
            else:
                total += _LOCAL_COST
        return total * 1e-9

    def by_member(self, X: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield each member's prediction at rows without blanks, and its first latent function."""
        for member, _, scale, read in self.shares:
            latent = read(X)
            blocks = (slice(i, i + _BLOCK_ROWS) for i in range(0, len(X), _BLOCK_ROWS))
            means = [member.mean_given(X[rows], latent.take(rows), scale) for rows in blocks]
            yield np.concatenate(means).reshape(len(X), -1), latent.mean[0]

    def __call__(self, X: Floats) -> Floats:
        """Return the predictions at rows without blanks, as (rows, 1 or classes)."""
        pairs = zip(self.shares, self.by_member(X), strict=True)
        return np.sum([share.weight * mean for share, (mean, _) in pairs], axis=0)
