"""The factors that a search on a given data set may use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpsmith._data.dataset import Dataset
from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._gp.problem import Problem
from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Factor, Kernel, terms_of
from gpsmith._runtime.arrays import Floats
from gpsmith._search.grammar import PAPER_FACTORS, Grammar, parse_factors
from gpsmith._selection.screening import screen_columns
from gpsmith._stats.spectrum import CLEAR_STRENGTH, NOISE_STRENGTH

_SERIES = ("SE", "LIN", "PER", "MAT12", "MAT32", "RQ", "C", "WN", "AFTER")
_TABLE = ("SE", "LIN", "MAT12", "MAT32", "MAT52", "RQ", "LAP", "C")
_MANY_REPEATS = 0.1  # of the rows; fewer cannot show what equal inputs have in common
# A table is wide if it has under so many rows for each column, but never below the first count of
# columns, and always above the second.
_ROWS_PER_COLUMN, _WIDE_COLUMNS = 4, (30, 60)


def make_grammar(
    dataset: Dataset,
    whole: Problem,
    X: Floats,
    geometry: Geometry,
    base_kernels: Sequence[Kernel | str] | None,
    *,
    rich: bool,
) -> Grammar:
    """Return the grammar on the search's rows X.

    Without `base_kernels`, a `rich` one has every factor that suits the columns.
    """
    is_table = dataset.schema.axis is None
    names = tuple(column.name for column in dataset.inputs)
    levels = tuple(column.name for column in dataset.inputs if column.kind == "category")
    numeric = [name for name in names if name not in levels]
    if base_kernels is not None:
        factors = tuple(f for given in parse_factors(base_kernels) for f in _placed(given, numeric))
        for factor in factors:
            dataset.bind(Kernel([[factor]]))  # refuses a column that the data lacks
        return Grammar(factors, X, names, levels)
    words: Sequence[str] = (_SERIES if len(numeric) == 1 else _TABLE) if rich else PAPER_FACTORS
    words = tuple(word for word in words if word != "WN" or whole.likelihood.fits_noise)
    factors = parse_factors([*(words if numeric else ["C"]), *(["CAT"] if levels else [])])
    starts = _cycle_openings(geometry, rich) if len(names) == len(numeric) == 1 else ()
    if not rich or dataset.schema.is_curve:
        return Grammar(factors, X, names, levels, starts=starts)
    periodic = () if is_table and is_wide(dataset) else periodic_columns(dataset, geometry)
    ties = is_table and len(names) > 1
    grammar = Grammar(factors, X, names, levels, True, periodic, ties, starts=starts)
    if whole.likelihood.n_classes and len(numeric) > 1:
        grammar = replace(
            grammar, starts=_class_openings(X, numeric, levels), penalises_columns=True
        )
    if not (is_table and is_wide(dataset)):
        return grammar
    # A lengthscale for each column would be slow to fit, and would fit the noise.
    tied = tuple(f._replace(tied=BASES[f.name].can_tie) for f in factors)
    leads = screen_columns(whole.inference.data, [name in levels for name in names])
    return replace(
        grammar, factors=tied, leads=tuple(names[j] for j in leads), penalises_columns=True
    )


def _cycle_openings(geometry: Geometry, has_steps: bool) -> tuple[Kernel, ...]:
    """Edits seldom reach a wave that grows or changes, or two waves: the way there is downhill."""
    count = sum(peak.strength > NOISE_STRENGTH for peak in geometry.peaks[0][:2])
    texts = ["LIN * PER + SE", "PER + PER + SE"][:count]
    texts += ["PER * BEFORE + PER * AFTER"] if count and has_steps else []
    return tuple(map(Kernel.parse, texts))


def _class_openings(X: Floats, numeric: list[str], levels: Sequence[str]) -> tuple[Kernel, ...]:
    """Labels have sharp edges, which suit a rough kernel. Rows with equal inputs tend to share one.

    So where many rows repeat another's inputs, a second kernel reads the numbers as levels too.
    """
    kinds = [Factor("CAT", tied=len(levels) > 1)] if levels else []
    rough = Kernel([[Factor("MAT12", tied=True), *kinds]])
    if len(np.unique(X, axis=0)) > (1 - _MANY_REPEATS) * len(X):
        return (rough,)
    same = Factor("CAT", tuple(sorted([*numeric, *levels])), tied=True)
    return rough, Kernel([[Factor("MAT12"), *kinds], [same]])


def columns_read(dataset: Dataset, kernel: Kernel | None) -> set[str]:
    """Return the columns that a kernel reads as amounts. One that the data lacks is refused."""
    if kernel is None:
        return set()
    cov = dataset.bind(kernel)
    factors = (f for term in terms_of(kernel) for f in term if f.name != "CAT")
    return {cov.columns[j] for factor in factors for j in cov.columns_of(factor)}


def is_wide(dataset: Dataset) -> bool:
    most = float(np.clip(len(dataset.rows) / _ROWS_PER_COLUMN, *_WIDE_COLUMNS))
    return len(dataset.inputs) > most


def periodic_columns(dataset: Dataset, geometry: Geometry) -> tuple[str, ...]:
    """Return the columns along which the target seems to repeat."""
    return tuple(
        column.name
        for column, peaks in zip(dataset.inputs, geometry.peaks, strict=True)
        if column.kind != "category"
        and not column.knee
        and peaks
        and peaks[0].strength > CLEAR_STRENGTH
    )


def general_kernel(dataset: Dataset) -> Kernel:
    """Return a kernel that suits most tables with numbers in them: a plane and a smooth part."""
    tied = is_wide(dataset)
    levels = [Factor("CAT", tied=tied)] if dataset.schema.categorical else []
    return Kernel([[Factor("LIN", tied=True)], [Factor("MAT32", tied=tied), *levels]])


def _placed(factor: Factor, numeric: list[str]) -> list[Factor]:
    """A step reads one column, so a bare one stands for one on each."""
    if BASES[factor.name].is_step and not factor.columns and len(numeric) > 1:
        return [factor._replace(columns=(name,)) for name in numeric]
    return [factor]
