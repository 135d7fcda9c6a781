"""Series and tables that are drawn from a GP, so that their true kernel is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpsmith import Kernel
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.inheritance import log_gains
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import terms_of
from training.series import log_uniform

SERIES = (
    *("SE", "RQ", "MAT12", "LIN + SE", "LIN * SE", "SE + SE", "LIN + MAT32"),
    *("PER", "PER + SE", "PER + LIN", "PER + MAT12", "PER + PER", "LIN * LIN + PER"),
    *("LIN * PER", "LIN * PER + SE", "PER * SE", "PER * SE + LIN", "PER * SE + RQ"),
)
TABLES = (
    *("SE", "RQ", "LIN", "MAT32", "LAP", "LIN + SE", "LIN * SE"),
    *("SE(a) + SE(b)", "SE(a) * LIN(b)", "PER(a) + SE(b)", "MAT32(a) + SE(b, c) + LIN"),
)
HELD_BACK = 0.1  # of the rows, which in a series are the last


class Draw(NamedTuple):
    train: pd.DataFrame  # the target is y
    test: pd.DataFrame
    cov: Covariance
    theta: np.ndarray  # for the standardised training rows


def known_series(rng, n):
    t = np.arange(float(n)) if rng.random() < 0.5 else np.sort(rng.uniform(0, n, n))
    return _draw(rng, rng.choice(SERIES), pd.DataFrame({"t": t}))


def known_table(rng, n):
    X = rng.uniform(size=(n, rng.integers(3, 7)))
    return _draw(rng, rng.choice(TABLES), pd.DataFrame(X, columns=list("abcdef"[: X.shape[1]])))


def _draw(rng, text, frame):
    cut = round((1 - HELD_BACK) * len(frame))
    X = ((frame - frame[:cut].mean()) / frame[:cut].std(ddof=0)).to_numpy()
    cov = Covariance(Kernel.parse(str(text)), tuple(frame), [])
    theta = _true_values(rng, cov, X[:cut])
    K = cov.gram(theta[:-1], X) + np.exp(theta[-1]) * np.eye(len(X))
    y = np.linalg.cholesky(K) @ rng.standard_normal(len(X))
    theta[[*cov.variances, -1]] -= np.log(y[:cut].var())
    frame = frame.assign(y=y)
    return Draw(frame[:cut], frame[cut:], cov, theta)


def _true_values(rng, cov, X):
    """A cycle comes at least three times, with six rows or more to each."""
    geometry = Geometry(X)
    theta = make_prior(cov, geometry).centre.copy()
    for i, p in enumerate(cov.parameters):
        if p.role == "period":
            theta[i] = np.log(geometry.span[p.column] / log_uniform(rng, 3, len(X) / 6))
        elif p.role == "lengthscale":
            modulates = len(terms_of(cov.kernel)[p.term]) > 1
            is_wide = len(cov.slots[p.term][p.factor][p.role]) > 1
            theta[i] += np.log(
                log_uniform(rng, *((0.6, 2.5) if modulates or is_wide else (0.1, 1)))
            )
        elif p.role in ("roughness", "alpha"):
            theta[i] = np.log(log_uniform(rng, 0.35, 2))
        elif p.role == "origin":
            theta[i] = rng.normal()
        elif p.role == "variance":
            theta[i] = np.log(log_uniform(rng, 0.25, 2))
    theta[-1] = 2 * np.log(log_uniform(rng, 0.05, 0.4))
    return theta - log_gains(cov, theta)
