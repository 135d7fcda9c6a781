"""The factors that a search on a given training set may use."""

from collections.abc import Sequence

from gpsmith._gp.fitting.geometry import Geometry
from gpsmith._kernels.base import BASES
from gpsmith._kernels.expression import Factor, Kernel
from gpsmith._model.training import Training
from gpsmith._runtime.arrays import Floats
from gpsmith._search.grammar import PAPER_FACTORS, Grammar, parse_factors

_SERIES = ("SE", "LIN", "PER", "MAT12", "MAT32", "RQ", "C", "WN", "AFTER")
_TABLE = ("SE", "LIN", "MAT12", "MAT32", "MAT52", "RQ", "C")
_CLEAR_PEAK = 25.0  # well above what noise reaches


def make_grammar(
    training: Training,
    X: Floats,
    geometry: Geometry,
    base_kernels: Sequence[Kernel | str] | None,
    *,
    rich: bool,
) -> Grammar:
    """Without `base_kernels`, a `rich` grammar has every factor that suits the columns."""
    names = tuple(column.name for column in training.inputs)
    levels = tuple(column.name for column in training.inputs if column.kind == "category")
    numeric = [name for name in names if name not in levels]
    if base_kernels is not None:
        factors = tuple(f for given in parse_factors(base_kernels) for f in _placed(given, numeric))
        for factor in factors:
            training.bind(Kernel([[factor]]))  # refuses a column that the data lacks
        return Grammar(factors, X, names, levels)
    words = (_SERIES if len(numeric) == 1 else _TABLE) if rich else PAPER_FACTORS
    factors = parse_factors([*(words if numeric else ["C"]), *(["CAT"] if levels else [])])
    if not rich or training.schema.is_curve:
        return Grammar(factors, X, names, levels)
    periodic = [
        column.name
        for column, peaks in zip(training.inputs, geometry.peaks, strict=True)
        if column.kind != "category" and peaks and peaks[0].strength > _CLEAR_PEAK
    ]
    return Grammar(factors, X, names, levels, chooses_columns=True, periodic=tuple(periodic))


def _placed(factor: Factor, numeric: list[str]) -> list[Factor]:
    """A step reads one column, so a bare one stands for one on each."""
    if BASES[factor.name].is_step and not factor.columns and len(numeric) > 1:
        return [factor._replace(columns=(name,)) for name in numeric]
    return [factor]
