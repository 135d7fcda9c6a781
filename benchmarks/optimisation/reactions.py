"""Generated tables of reactions, on which the defaults for choices and descriptors are chosen."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import zscore


def reaction_table(seed):
    """Return every combination with its yield, and the descriptors of each reagent's choices.

    A choice acts through three hidden properties. Its descriptors mix those, more or less
    faithfully, with six that do nothing. Pairs and triples interact, and many yields are near 0.
    """
    rng = np.random.default_rng(seed)
    sizes = [rng.integers(8, 16), rng.integers(3, 8), rng.integers(3, 6), 3, 3]
    grid = np.array(list(itertools.product(*map(range, sizes))))
    hidden = [rng.standard_normal((size, 3)) for size in sizes[:3]]
    hidden += [np.linspace(-1.2, 1.2, 3)[:, None]] * 2
    weights = rng.gamma(3, 1 / 3, 5) * [1.3, 0.8, 0.8, 0.45, 0.45]

    def effect(*variables):
        x = np.hstack([hidden[i][grid[:, i]] for i in variables])
        waves = np.cos(x @ rng.normal(0, 0.7, (x.shape[1], 30)) + rng.uniform(0, 7, 30))
        return zscore(waves @ rng.standard_normal(30)) * np.prod(weights[list(variables)])

    level = sum(
        share * effect(*variables)
        for order, share in ((1, 1.0), (2, 0.5), (3, 0.25))
        for variables in itertools.combinations(range(5), order)
    )
    level = 1.8 * zscore(level) + rng.normal(0, rng.uniform(0.1, 0.5), len(grid))
    yields = np.maximum(110 * expit(level - np.quantile(level, 0.99) + 1.6) - 4, 0)
    table = pd.DataFrame({f"v{i}": [f"c{k}" for k in grid[:, i]] for i in range(3)})
    table = table.assign(v3=grid[:, 3], v4=grid[:, 4], result=yields)
    descriptors = {}
    for i, size in enumerate(sizes[:3]):
        known = np.hstack([rng.uniform(0, 2) * hidden[i], rng.standard_normal((size, 6))])
        mixed = known @ rng.standard_normal((9, 100))
        descriptors[f"v{i}"] = pd.DataFrame(mixed, index=[f"c{k}" for k in range(size)])
    return table, descriptors
