"""Kernel expressions in canonical form."""

from collections.abc import Iterable
from dataclasses import dataclass

from gpsmith._kernels.factor import Factor, Order, Term, check_length, multiply
from gpsmith._kernels.parser import parse_terms


@dataclass(frozen=True, init=False, repr=False)
class Kernel:
    """An immutable sum of products of base kernels. Build one with `Kernel.parse`, `+` and `*`.

    Brackets are multiplied out and the parts sorted, so two spellings of one expression are equal.
    Every factor of that form has its own parameters: in `(LIN + SE) * PER`, two periods are fitted.

    Examples
    --------
    >>> kernel = Kernel.parse("(SE(t) + LIN(t)) * PER(t)")
    >>> print(kernel)
    LIN(t) * PER(t) + PER(t) * SE(t)
    >>> kernel == Kernel.parse("PER(t)") * Kernel.parse("LIN(t) + SE(t)")
    True
    """

    _terms: tuple[Term, ...]

    def __init__(self, _terms: Iterable[Iterable[Factor]]):
        if isinstance(_terms, str):
            raise TypeError(f"Use Kernel.parse({_terms!r}) to read a kernel from text.")
        terms = sorted((tuple(sorted(term, key=Factor.order)) for term in _terms), key=term_order)
        check_length(sum(map(len, terms)))
        object.__setattr__(self, "_terms", tuple(terms))

    @classmethod
    def parse(cls, text: str) -> "Kernel":
        """Read an expression such as `LIN(t) * PER(t) + SE(a, "b (mm)")`.

        A base kernel without columns spans them all. `PER(t, period=7)` fixes a parameter in the
        column's own units, and `SE(x, lengthscale=2..10)` bounds it. A mistake raises a ValueError
        that points at the place.
        """
        if not isinstance(text, str):
            raise TypeError(f"The kernel is {text!r}. Give text such as 'LIN + PER', or a Kernel.")
        return cls(parse_terms(text))

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Kernel(self._terms + other._terms)

    def __mul__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return Kernel(multiply(self._terms, other._terms))

    def __str__(self) -> str:
        return " + ".join(" * ".join(map(str, term)) for term in self._terms)

    def __repr__(self) -> str:
        return f"Kernel.parse({str(self)!r})"

    def to_latex(self) -> str:
        """Return the expression as LaTeX, for use in mathematics mode."""
        return " + ".join(r" \times ".join(f.to_latex() for f in term) for term in self._terms)


def term_order(term: Term) -> list[Order]:
    return [factor.order() for factor in term]


def terms_of(kernel: Kernel) -> tuple[Term, ...]:
    return kernel._terms


def length(kernel: Kernel) -> int:
    """Count the factors."""
    return sum(map(len, kernel._terms))


def is_flat(kernel: Kernel) -> bool:
    """Say whether the kernel is C alone, which stands for no structure."""
    return kernel._terms == ((Factor("C"),),)


def as_kernel(kernel: Kernel | str) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else Kernel.parse(kernel)
