"""A model's prediction as a function of the user's columns, cheap enough to ask many times."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from gpsmith._data.columns import own_columns
from gpsmith._data.row_roles import by_weight
from gpsmith._explain.attribution.quick_variance import PROBES, QuickLatent
from gpsmith._gp.data import sample_rows
from gpsmith._gp.inference.protocol import GlobalPosterior
from gpsmith._gp.likelihoods.protocol import Latent
from gpsmith._kernels.expression import terms_of
from gpsmith._model.gp_member import GPMember
from gpsmith._model.model import Model, Weighted
from gpsmith._runtime.arrays import Floats

_MOST_ROWS = 5000  # that stand for the training rows
_BLOCK_ROWS = 4096  # whose distributions are held at once
# Nanoseconds on one core, for planning only. For each pair of rows: of a term, of a column that it
# reads, and of the variance. For each point: of a likelihood, and of a GP on its own neighbours.
_TERM_COST, _COLUMN_COST, _VARIANCE_COST = 1.5, 0.08, 7.0
_LIKELIHOOD_COST, _LOCAL_COST = 1000.0, 100_000.0


class Share:
    """A member's part in the predictions. `gp` is None for a kind of member that holds none."""

    def __init__(self, entry: Weighted, probes: Floats):
        member, self._features = entry.member.within()
        self._member, self.weight, self._scale = member, entry.weight, entry.scale
        self.gp, self.is_linear = None, False
        if not isinstance(member, GPMember):
            return
        self.gp = gp = member.gp
        # Whether, but for caution and a floor, the prediction is the function on the user's rows.
        self.is_linear = (
            member is entry.member and gp.likelihood.is_symmetric and gp.warping.is_straight
        )
        self._latent: Callable[[Floats], Latent] = gp.latent
        if member.has_plain_mean and not member.is_modest:
            self._latent = partial(gp.latent, variance=False)
        elif QuickLatent.suits(gp):
            self._latent = QuickLatent(gp, self._features(probes))

    def predict(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the prediction at rows without blanks, and the first latent function."""
        member, means, functions = self._member, [], []
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = self._features(X[start : start + _BLOCK_ROWS])
            if isinstance(member, GPMember):
                latent = self._latent(rows)
                means.append(member.mean_given(rows, latent, self._scale))
                functions.append(latent.mean[0])
            else:
                means.append(member.mean(rows[None], self._scale))
                functions.append(np.zeros(len(rows)))
        return np.concatenate(means).reshape(len(X), -1), np.concatenate(functions)

    @property
    def cost(self) -> float:
        """Roughly the seconds that one row takes, from the GP's size and never from a clock."""
        if (gp := self.gp) is None or not isinstance(gp.posterior, GlobalPosterior):
            return 1e-9 * _LOCAL_COST
        pair = sum(
            _TERM_COST + _COLUMN_COST * sum(len(gp.cov.columns_of(factor)) for factor in term)
            for term in terms_of(gp.kernel)
        )
        n = len(gp.posterior.around(gp.problem.observed.X[:1]).Z)
        return 1e-9 * (_LIKELIHOOD_COST + n * (pair + _VARIANCE_COST))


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
        probes = self.dataset.filled(self.crossed(PROBES))
        return [Share(entry, probes) for entry in self.model.entries]

    def __call__(self, X: Floats) -> Floats:
        """Return the predictions at rows without blanks, as (rows, 1 or classes)."""
        return np.sum([share.weight * share.predict(X)[0] for share in self.shares], axis=0)
