"""Generated expressions and data for the engine's tests."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from gpsmith import Kernel
from gpsmith._kernels.base import BASES, LINEAR_ROLES
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import terms_of

COLUMNS = ("a", "b", "level")
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)
EXEMPT = {  # from scikit-learn's checks
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights equal repeats at given hyperparameters. They cannot in a fit, where exact repeats "
        "would pass for proof that there is no noise."
    )
}

_SMOOTH = [name for name, base in BASES.items() if base.column_roles and not base.is_step]
LEAVES = [
    *_SMOOTH,
    *(f"{name}({column})" for name in _SMOOTH if name != "CAT" for column in "ab"),
    *("ISO_SE", "ISO_LIN", "ISO_CAT", "ISO_RQ(a)"),
    *("C", "WN", "AFTER(a)", "BEFORE(a)", "AFTER2(a)", "BEFORE(b)"),
]


def kernels(max_leaves=5):
    def combine(parts):
        return st.builds(lambda a, b, add: a + b if add else a * b, parts, parts, st.booleans())

    return st.recursive(st.sampled_from(LEAVES).map(Kernel.parse), combine, max_leaves=max_leaves)


def bind(kernel):
    return Covariance(Kernel.parse(str(kernel)), COLUMNS, ["level"])


def rows(n, seed=0):
    """Two numeric columns and one of levels. The last row repeats the first."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(3, size=n)])
    X[-1] = X[0]
    return X


def draw_theta(size, seed=0):
    return np.random.default_rng(seed).normal(0, 0.4, size)


def reference_gram(cov, theta, X, Z=None):
    """The kernel from each base's NumPy formula, with none of the evaluator."""
    other, total = X if Z is None else Z, 0.0
    for term, slots, variance in zip(terms_of(cov.kernel), cov.slots, cov.variances, strict=True):
        product = np.exp(theta[variance])
        for factor, roles in zip(term, slots, strict=True):
            columns, base = cov.columns_of(factor), BASES[factor.name]
            values = {
                role: theta[where] if role in LINEAR_ROLES else np.exp(theta[where])
                for role, where in roles.items()
            }
            product = product * base.formula(X[:, None, columns], other[None, :, columns], **values)
            if base.white:
                product = product * (np.eye(len(X)) if Z is None else 0.0)
        total = total + product
    return total


def central_differences(function, theta, h=1e-5):
    return np.array(
        [(function(theta + s) - function(theta - s)) / (2 * h) for s in h * np.eye(len(theta))]
    )
