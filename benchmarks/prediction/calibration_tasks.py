"""Generated tables and series, each with one or two of the difficulties that real data have.

A difficulty changes a draft whose first `n` rows are for training. The others are the test.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

TEST_ROWS, HORIZON = 200, 28


@dataclass
class Draft:
    X: pd.DataFrame
    n: int
    first: np.ndarray  # the first input, without blanks
    mean: np.ndarray
    sd: np.ndarray
    errors: np.ndarray  # of unit scale
    extra: np.ndarray  # added after the noise
    noisier: np.ndarray  # the rows of the noisier categories
    known: np.ndarray | None = None
    finish: object = None  # from the sum of all those to the target

    def target(self):
        y = self.mean + self.sd * self.errors + self.extra
        return self.finish(y) if self.finish else y


def _curve(rng, x):
    shapes = x, np.sin(rng.uniform(1, 2.5) * x + rng.uniform(0, 6)), np.tanh(2 * x), x**2
    shape = shapes[rng.integers(len(shapes))]
    return rng.choice([-1, 1]) * (shape - shape.mean()) / shape.std()


def _draft(rng, X, n, signal):
    size, sd = len(X), rng.uniform(0.2, 0.7)
    none = np.zeros(size)
    return Draft(
        X,
        n,
        X.iloc[:, 0].to_numpy().copy(),
        10 + signal,
        none + sd,
        rng.normal(size=size),
        none,
        none > 0,
    )


def table(rng):
    n = int(rng.integers(120, 320))
    X = pd.DataFrame(rng.uniform(-1.7, 1.7, (n + TEST_ROWS, rng.integers(2, 5)))).add_prefix("x")
    signal = _curve(rng, X.x0.to_numpy()) + rng.uniform(0.3, 1) * _curve(rng, X.x1.to_numpy())
    return _draft(rng, X, n, signal)


def series(rng):
    n = int(rng.integers(150, 400))
    t = np.arange(n + HORIZON)
    signal = rng.normal(0, 1, 7)[t % 7] + rng.normal(0, 1) * t / n
    return _draft(rng, pd.DataFrame({"ds": pd.date_range("2022-01-03", periods=len(t))}), n, signal)


def noise_by_category(rng, d):
    machine = rng.integers(rng.integers(2, 5), size=len(d.X))
    d.X["machine"] = [f"m{i}" for i in machine]
    d.noisier = machine % 2 == 1
    d.sd = d.sd * np.where(d.noisier, rng.uniform(1.5, 3), rng.uniform(0.3, 0.7))


def noise_along_an_input(rng, d):
    d.sd = d.sd * np.exp(rng.uniform(0.4, 0.8) * np.clip(_curve(rng, d.first), -1.5, 1.5))


def spikes(rng, d):
    hits = rng.random(len(d.X)) < rng.uniform(0.03, 0.08)
    d.extra = d.extra + hits * rng.uniform(10, 50) * rng.uniform(0.5, 1.5, len(hits))


def heavy_tails(rng, d):
    d.errors = rng.standard_t(rng.uniform(2.5, 5), len(d.X))


def known_errors(rng, d):
    d.known = (d.sd * rng.uniform(0.5, 1.5, len(d.X))) ** 2
    d.sd = np.sqrt(d.known)


def telling_blanks(rng, d):
    blank = rng.random(len(d.X)) < rng.uniform(0.1, 0.3)
    d.X.loc[blank, "x1"], d.extra = np.nan, d.extra + blank * rng.uniform(1.5, 4)


def blanks_in_new_rows(rng, d):
    d.X.loc[(np.arange(len(d.X)) >= d.n) & (rng.random(len(d.X)) < 0.5), "x0"] = np.nan


def rows_pasted_twice(rng, d):
    rows = np.append(np.arange(int(d.n * rng.uniform(0.3, 1))), np.arange(len(d.X)))
    d.n, d.X = d.n + len(rows) - len(d.X), d.X.iloc[rows].reset_index(drop=True)
    for name in ("mean", "sd", "errors", "extra", "noisier", "known"):
        if (values := getattr(d, name)) is not None:
            setattr(d, name, values[rows])


def skew(rng, d):
    power = rng.uniform(0.4, 0.8)
    d.finish = lambda y: np.exp(power * (y - 10))


def counts(rng, d):
    usual = np.exp(rng.uniform(-0.5, 2.5))
    d.finish = lambda y: rng.poisson(usual * np.exp(0.5 * (y - 10))) * 1.0


def doses(rng, d):
    dose = np.exp(2 * d.first)
    d.X, d.mean = pd.DataFrame({"dose": dose}), 10 + 3 / (1 + dose ** rng.uniform(1, 3))


def plain(rng, d):
    pass


# The first of each row names the kind. Half of its tasks also get one of the others.
_NOISY = noise_by_category, noise_along_an_input
KINDS = {
    "plain": (table, plain),
    "noise by category": (table, noise_by_category, spikes, telling_blanks),
    "noise along an input": (table, noise_along_an_input, heavy_tails, telling_blanks),
    "spikes": (table, spikes, *_NOISY),
    "heavy tails": (table, heavy_tails, *_NOISY),
    "known errors": (table, known_errors, telling_blanks, blanks_in_new_rows),
    "telling blanks": (table, telling_blanks, *_NOISY, spikes),
    "blanks in new rows": (table, blanks_in_new_rows, *_NOISY),
    "rows pasted twice": (table, rows_pasted_twice, blanks_in_new_rows),
    "skew": (table, skew, noise_by_category, telling_blanks),
    "counts": (table, counts, telling_blanks),
    "doses": (table, doses, heavy_tails),
    "series with spikes": (series, spikes),
}


def make_task(kind, seed):
    """Return the draft and its target."""
    rng = np.random.default_rng([list(KINDS).index(kind), seed])
    start, first, *others = KINDS[kind]
    first(rng, draft := start(rng))
    if others and rng.random() < 0.5:
        others[rng.integers(len(others))](rng, draft)
    return draft, draft.target()
