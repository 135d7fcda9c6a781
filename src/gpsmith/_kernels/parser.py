"""Read a kernel expression.

sum     = product {"+" product}
product = atom {"*" atom}
atom    = "(" sum ")" | NAME ["(" column {"," column} ")"]
"""

import re
from typing import NoReturn

from gpsmith._kernels.base import BASES
from gpsmith._kernels.factor import TIED, Factor, Term, check_length, multiply
from gpsmith._runtime.checks import suggestion

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100

_TOKEN = re.compile(r'[^\W\d]\w*|"(?:[^"]|"")*+"|\S')
_NUMBERED = re.compile(r"([A-Z]+)([1-9][0-9]{0,3})")
_TIMES = ("*", "×", "·")


def parse_terms(text: str) -> tuple[Term, ...]:
    """Return the expression as a sum of products."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"The kernel is over {MAX_CHARACTERS:,} characters long. Shorten it.")
    parser = _Parser(text)
    terms = parser.sum(depth=0)
    if parser.token:
        parser.fail("Expected '+', '*' or the end")
    return terms


class _Parser:
    def __init__(self, text: str):
        self.text = text
        self.matches = _TOKEN.finditer(text)
        self.advance()

    def advance(self) -> None:
        match = next(self.matches, None)
        self.token, self.position = (match[0], match.start()) if match else ("", len(self.text))

    def accept(self, *tokens: str) -> bool:
        found = self.token in tokens
        if found:
            self.advance()
        return found

    def fail(self, problem: str, remedy: str = "") -> NoReturn:
        start = max(0, self.position - 40)
        excerpt = "".join(c if c.isprintable() else " " for c in self.text[start : start + 78])
        raise ValueError(
            f"{problem} at character {self.position + 1} of the kernel.{remedy}\n"
            f"  {excerpt}\n  {' ' * (self.position - start)}^"
        )

    def sum(self, depth: int) -> tuple[Term, ...]:
        terms = self.product(depth)
        while self.accept("+"):
            terms += self.product(depth)
            check_length(sum(map(len, terms)))
        return terms

    def product(self, depth: int) -> tuple[Term, ...]:
        terms = self.atom(depth)
        while self.accept(*_TIMES):
            terms = multiply(terms, self.atom(depth))
        return terms

    def atom(self, depth: int) -> tuple[Term, ...]:
        if not self.accept("("):
            return ((self.factor(),),)
        if depth == MAX_DEPTH:
            self.fail(f"Brackets nest more than {MAX_DEPTH} deep")
        terms = self.sum(depth + 1)
        if not self.accept(")"):
            self.fail("Expected '+', '*' or ')'")
        return terms

    def factor(self) -> Factor:
        name, step = self.token.upper().removeprefix(TIED), 1
        tied = self.token.upper().startswith(TIED)
        numbered = _NUMBERED.fullmatch(name)
        if numbered and numbered[1] in BASES and BASES[numbered[1]].is_step:
            name, step = numbered[1], int(numbered[2])
        if name not in BASES:
            known = f" The base kernels are {', '.join(BASES)}."
            self.fail("Expected a base kernel", suggestion(name, BASES) + known)
        if tied and not BASES[name].can_tie:
            self.fail(f"{name} has no {TIED} form", f" Write {name} alone.")
        self.advance()
        if self.token == "(" and BASES[name].feature_map is None:
            self.fail(f"{name} takes no columns, but has some")
        columns: set[str] = set()
        if self.accept("("):
            columns.add(self.column(columns))
            while self.accept(","):
                if BASES[name].is_step:
                    self.fail(f"{name} takes one column, but has a second")
                columns.add(self.column(columns))
            if not self.accept(")"):
                self.fail("Expected ',' or ')'", ' Put a name with spaces or signs in "quotes".')
        return Factor(name, tuple(sorted(columns)), step, tied)

    def column(self, earlier: set[str]) -> str:
        name = self.token
        if len(name) > 1 and name[0] == '"':
            name = name[1:-1].replace('""', '"')
        elif not re.match(r"[^\W\d]", name):
            self.fail("Expected a column", ' Put a name that is not an identifier in "quotes".')
        if name in earlier:
            self.fail(f"Column {name!r} is repeated")
        self.advance()
        return name
