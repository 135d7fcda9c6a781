"""The expressions that a search may propose."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.fitting.priors import make_prior
from gpsmith._gp.fitting.starts import default_start
from gpsmith._kernels.base import BASES
from gpsmith._kernels.codes import DOT
from gpsmith._kernels.covariance import Covariance
from gpsmith._kernels.expression import Factor, Kernel, Term, as_kernel, length, terms_of
from gpsmith._kernels.pins import Units
from gpsmith._runtime.arrays import Floats

PAPER_FACTORS = ("SE", "RQ", "LIN", "PER")
# Safety caps on a proposal, far above what scores reward: factors, terms, and factors in a term.
MAX_LENGTH, MAX_TERMS, MAX_TERM_LENGTH = 64, 24, 12

_CONSTANT, _WHITE = Factor("C"), Factor("WN")
_IDEMPOTENT = ("SE", "CAT", "WN", "BEFORE", "AFTER")  # times itself, it is much the same again


@dataclass(frozen=True)
class Grammar:
    """Sums of products of `factors`, on the standardised rows X."""

    factors: tuple[Factor, ...]
    X: Floats
    columns: tuple[str, ...]
    categorical: tuple[str, ...] = ()
    chooses_columns: bool = False  # whether edits may change the columns that a factor reads
    periodic: tuple[str, ...] = ()  # columns of a table along which the target seems to repeat
    maps_and_ties: bool = False  # whether edits may bring in MAP and the ISO_ forms
    leads: tuple[str, ...] | None = None  # of a wide table: the only columns that edits single out
    penalises_columns: bool = False  # whether the rows say too little to single columns out freely
    starts: tuple[Kernel, ...] = ()  # further openings, which the data suggest
    units: tuple[Units, ...] = ()  # of the columns, for the values in a factor's text
    required: Kernel | None = None  # whose terms `including` adds to every proposal

    def bind(self, kernel: Kernel) -> Covariance:
        return Covariance(kernel, self.columns, self.categorical, self.units)

    def column_penalty(self, kernel: Kernel) -> float:
        """Return minus the log prior of the columns that a kernel singles out."""
        named = {name for term in terms_of(kernel) for factor in term for name in factor.columns}
        return self.penalises_columns * math.log(math.comb(len(self.columns), len(named)))

    def base_grams(self, sample: Floats) -> Floats:
        """Return each factor's Gram matrix on a sample of the rows, with default parameters."""
        geometry = Geometry(self.X)
        covs = [self.bind(Kernel([[factor]])) for factor in self.factors]
        thetas = [default_start(cov, geometry, make_prior(cov, geometry)) for cov in covs]
        grams = np.array([c.gram(t[:-1], sample) for c, t in zip(covs, thetas, strict=True)])
        scales = np.einsum("kii->k", grams) / len(sample)
        return grams / np.maximum(scales, 1e-12)[:, None, None]

    def build(self, terms: Iterable[Iterable[int]]) -> Kernel:
        """Return the simplified expression whose factors have these indices."""
        return simplify([self.factors[i] for i in term] for term in terms)


def room_left(kernel: Kernel) -> int:
    """Return how far the kernel is below the nearest safety cap."""
    terms = terms_of(kernel)
    longest = max(map(len, terms))
    return min(MAX_LENGTH - length(kernel), MAX_TERMS - len(terms), MAX_TERM_LENGTH - longest)


def parse_factors(base_kernels: Sequence[Kernel | str]) -> tuple[Factor, ...]:
    if isinstance(base_kernels, str | Kernel) or not len(base_kernels):
        raise ValueError(f"base_kernels is {base_kernels!r}. Give a list such as ['SE', 'PER'].")
    kernels = [as_kernel(entry) for entry in base_kernels]
    for kernel in kernels:
        if length(kernel) != 1:
            raise ValueError(f"base_kernels holds {kernel}. List its factors one by one instead.")
    return tuple(dict.fromkeys(terms_of(kernel)[0][0] for kernel in kernels))


def simplify(terms: Iterable[Iterable[Factor]]) -> Kernel:
    """Drop what adds no freedom, such as SE * SE, LIN + LIN, C * PER and WN beside the noise."""
    reduced = [_simplify_term(tuple(term)) for term in terms]
    kept = [
        term
        for i, term in enumerate(reduced)
        if term != (_WHITE,)
        and not (term in reduced[:i] and [f.name for f in term] in (["C"], ["LIN"]))
    ]
    return Kernel(kept or [[_CONSTANT]])


def _simplify_term(term: Term) -> Term:
    kept: list[Factor] = []
    for factor in term:
        repeated = factor in kept and factor.name in _IDEMPOTENT
        # White noise sees only the diagonal, where a stationary factor is 1.
        hidden = _WHITE in term and factor != _WHITE and BASES[factor.name].profile != DOT
        if not (repeated or hidden or factor == _CONSTANT):
            kept.append(factor)
    return tuple(kept) or (_CONSTANT,)
