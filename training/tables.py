"""Generated tables: effects of single columns, of pairs and of directions, among idle columns."""

import numpy as np
import pandas as pd

from training.series import log_uniform, unit


def curve(rng, x):
    shapes = [
        x,
        x,
        (x - rng.normal()) ** 2,
        np.tanh(rng.uniform(1, 4) * (x - rng.normal(0, 0.5))),
        np.sin(log_uniform(rng, 0.8, 5) * x + rng.uniform(0, 6)),
        np.exp(rng.normal(0, 0.7) * np.clip(x, -3, 3)),
        np.abs(x - rng.normal(0, 0.7)),
        (x > rng.normal(0, 0.7)) * 1.0,
        np.interp(x, np.linspace(-3, 3, 12), np.cumsum(rng.normal(size=12))),
    ]
    return unit(shapes[rng.integers(len(shapes))]) * rng.choice([-1, 1])


def inputs(rng, n, d):
    """Return standardised columns, some of them correlated, flat, skewed or with few values."""
    shared = rng.normal(size=(n, 3)) @ rng.normal(size=(3, d)) * rng.choice([0, 0.4, 1.0])
    columns, few = [], rng.choice([0.1, 0.1, 0.8])
    for x in map(unit, (rng.normal(size=(n, d)) + shared).T):
        x = [x, np.argsort(np.argsort(x)) * 1.0, np.exp(0.7 * x)][rng.choice(3, p=[0.4, 0.4, 0.2])]
        if rng.random() < few:
            x = np.digitize(x, np.quantile(x, np.linspace(0, 1, rng.integers(3, 10))[1:-1])) * 1.0
        columns.append(unit(x))
    return np.array(columns)


def generated_table(rng, n):
    """Return a frame and a target."""
    is_wide = rng.random() < 0.04
    d = int(rng.integers(65, 120) if is_wide else log_uniform(rng, 2, 20))
    n_levels = rng.integers(2, 9, rng.choice([0, 0, 0, 1, 2, 4]))
    d = int(rng.integers(2)) if len(n_levels) > 1 and rng.random() < 0.2 else d
    X, levels = inputs(rng, n, max(d, 2))[:d], [rng.integers(k, size=n) for k in n_levels]
    active = X[rng.permutation(d)[: rng.integers(1, min(d, 10) + 1)]] if d else X
    parts = [lambda x=x: curve(rng, x) for x in active]
    parts += [lambda g=g: unit(rng.normal(size=9)[g]) for g in levels]

    def pick():
        return parts[rng.integers(len(parts))]()

    def along():
        return unit(rng.normal(size=len(active)) @ active) if d else pick()

    def field():
        angles = rng.normal(0, log_uniform(rng, 0.3, 2), (40, len(active))) @ active
        return unit(np.cos(angles + rng.uniform(0, 6, (40, 1))).sum(axis=0))

    terms = [part() * log_uniform(rng, 0.1, 1) for part in parts] if rng.random() < 0.75 else []
    others = (lambda: pick() * pick(), along, lambda: curve(rng, along()), field)
    for make, chance in zip(others, (0.4, 0.25, 0.25, 0.2), strict=True):
        while rng.random() < chance:
            terms.append(make() * log_uniform(rng, 0.2, 1.5))
    y = unit(np.sum(terms or [pick()], axis=0))
    y = unit(np.exp(0.6 * np.clip(y, -4, 4))) if rng.random() < 0.2 else y
    y = y + log_uniform(rng, 0.04, 2) * rng.standard_t(rng.choice([4, 100, 100]), n)
    frame = pd.DataFrame({f"x{j}": x for j, x in enumerate(X)}, index=range(n))
    return frame.assign(**{f"g{j}": [f"level {v}" for v in g] for j, g in enumerate(levels)}), y
