"""A base kernel on chosen columns: the leaf of an expression."""

import re
from typing import NamedTuple

from gpsmith._kernels.base import BASES
from gpsmith._kernels.pins import Pin

MAX_FACTORS = 2000  # in an expression, once its brackets are multiplied out
TIED = "ISO_"  # before a name: one lengthscale, or its like, serves for all of the factor's columns

_RANK = {name: rank for rank, name in enumerate(BASES)}
_LATEX_WORDS = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}

Order = tuple[int, tuple[str, ...], int, bool, tuple[str, ...]]


class Factor(NamedTuple):
    name: str
    columns: tuple[str, ...] = ()  # sorted; none means every column that the kernel can read
    step: int = 1  # AFTER and BEFORE with the same column and step share one sigmoid
    tied: bool = False
    pins: tuple[Pin, ...] = ()  # sorted by name and column

    def __str__(self) -> str:
        listed = ", ".join([*map(_quoted, self.columns), *map(pin_text, self.pins)])
        return f"{self._token}({listed})" if listed else self._token

    @property
    def _token(self) -> str:
        return TIED * self.tied + self.name + (str(self.step) if self.step != 1 else "")

    def order(self) -> Order:
        values = tuple(map(pin_text, self.pins)) if self.pins else ()
        return _RANK[self.name], self.columns, self.step, self.tied, values

    def to_latex(self) -> str:
        words = *self.columns, *map(pin_text, self.pins)
        listed = ", ".join(rf"\text{{{_latex_text(word)}}}" for word in words)
        return rf"\mathrm{{{_latex_text(self._token)}}}" + (f"({listed})" if listed else "")


Term = tuple[Factor, ...]


def multiply(left: tuple[Term, ...], right: tuple[Term, ...]) -> tuple[Term, ...]:
    """Multiply out two sums, refusing before a product too large is built."""
    check_length(len(right) * sum(map(len, left)) + len(left) * sum(map(len, right)))
    return tuple(a + b for a in left for b in right)


def check_length(n_factors: int) -> None:
    if n_factors > MAX_FACTORS:
        raise ValueError(
            f"The kernel has {n_factors:,} factors once its brackets are multiplied out, and the "
            f"limit is {MAX_FACTORS:,}. Shorten it."
        )


def pin_text(pin: Pin) -> str:
    column = "" if pin.column is None else f"[{_quoted(pin.column)}]"
    return f"{pin.name}{column}={pin.value}"


def pointing(problem: str, text: str, position: int, remedy: str = "") -> ValueError:
    """Return an error that shows a place in a kernel's text."""
    start = max(0, position - 40)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : start + 78])
    return ValueError(
        f"{problem} at character {position + 1} of the kernel.{remedy}\n"
        f"  {excerpt}\n  {' ' * (position - start)}^"
    )


def _quoted(column: str) -> str:
    plain = re.fullmatch(r"[^\W\d]\w*", column)
    return column if plain else '"' + column.replace('"', '""') + '"'


def _latex_text(text: str) -> str:
    return re.sub(r"[\\^~#$%&_{}]", lambda sign: _LATEX_WORDS.get(sign[0], "\\" + sign[0]), text)
