"""Read a kernel expression.

sum      = product {"+" product}
product  = atom {"*" atom}
atom     = "(" sum ")" | NAME ["(" argument {"," argument} ")"]
argument = column | PARAMETER ["[" column "]"] "=" (value | [value] ".." [value])
"""

import math
import re
from datetime import datetime
from typing import NoReturn

from gpsmith._kernels.base import BASES
from gpsmith._kernels.factor import TIED, Factor, Term, check_length, multiply, pointing
from gpsmith._kernels.pins import POINTS, Pin, roles_by_name
from gpsmith._runtime.checks import suggestion

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100

_NUMBER = r"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf'[^\W\d]\w*|"(?:[^"]|"")*+"|\.\.|{_NUMBER}|\S')
_PIN_START = re.compile(r'[^\W\d]\w*\s*(\[\s*("(?:[^"]|"")*+"|\w+)\s*\]\s*)?=')
_SPANS = ("lengthscale", "period", "width")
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

    def fail(self, problem: str, remedy: str = "", at: int | None = None) -> NoReturn:
        raise pointing(problem, self.text, self.position if at is None else at, remedy) from None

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
        factor = Factor(name, (), step, tied)
        return self.arguments(factor) if self.accept("(") else factor

    def arguments(self, factor: Factor) -> Factor:
        columns: set[str] = set()
        pins: dict[tuple[str, str], Pin] = {}
        while not (columns or pins) or self.accept(","):
            start = self.position
            if _PIN_START.match(self.text, start):
                pin = self.pin(factor, columns)
                if pins.setdefault((pin.name, pin.column or ""), pin) is not pin:
                    self.fail(f"The {pin.name} is given twice", at=start)
            elif pins:
                self.fail("Expected a parameter and its value", " Name the columns first.")
            elif columns and BASES[factor.name].is_step:
                self.fail(f"{factor.name} takes one column, but has a second")
            else:
                columns.add(self.column(columns))
        if not self.accept(")"):
            remedy = "" if pins else ' Put a name with spaces or signs in "quotes".'
            self.fail("Expected ',' or ')'", remedy)
        ordered = tuple(pins[key] for key in sorted(pins))
        return factor._replace(columns=tuple(sorted(columns)), pins=ordered)

    def pin(self, factor: Factor, columns: set[str]) -> Pin:
        name, known, column = self.token.lower(), roles_by_name(factor.name, factor.tied), None
        if name not in known:
            remedy = f"{suggestion(name, known)} It takes {', '.join(known) or 'none'}."
            if name in roles_by_name(factor.name, tied=False):
                remedy = f" Its columns may differ in their units, so leave out {TIED}."
            elif name in ("variance", "noise"):
                remedy = " Variances are always fitted; give a known noise to fit()."
            self.fail(f"{factor} has no {name!r} to set", remedy)
        self.advance()
        if self.accept("["):
            start, column = self.position, self.column(set())
            if factor.tied or name == "alpha":
                self.fail(f"One {name} serves all the columns, but one is named", at=start)
            if columns and column not in columns:
                self.fail(f"{factor} does not read {column!r}", at=start)
            self.advance()
        self.advance()  # past "]" and "=", which the caller has seen
        start = self.position
        low = high = None if self.token == ".." else self.value(name)
        if self.accept(".."):
            high = None if self.token in (",", ")") and low is not None else self.value(name)
        if low is not None and high is not None and not _is_range(low, high):
            self.fail("Expected a range from low to high", " Write it as in 2..10.", at=start)
        return Pin(name, column, low, high)

    def value(self, name: str) -> float | str:
        start = self.position
        if name in POINTS and self.token.startswith('"'):
            try:
                moment = datetime.fromisoformat(self.token[1:-1])
            except ValueError:
                self.fail("Expected a date", ' Write it as in "2020-03-15".')
            self.advance()
            return moment.isoformat().removesuffix("T00:00:00")
        sign = -1.0 if self.token == "-" else 1.0
        self.accept("-", "+")
        if not re.fullmatch(_NUMBER, self.token) or not math.isfinite(float(self.token)):
            self.fail("Expected a number", " Lengths along dates are in days." * (name in _SPANS))
        value = sign * float(self.token) + 0.0  # which turns −0 into 0
        if name == "correlation" and not 0 <= value <= 1:
            self.fail("Expected a correlation from 0 to 1", at=start)
        if name not in (*POINTS, "correlation") and value <= 0:
            self.fail(f"Expected a positive {name}", " An end may be left open, as in ..10.", start)
        self.advance()
        return value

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


def _is_range(low: float | str, high: float | str) -> bool:
    try:
        if isinstance(low, str) and isinstance(high, str):
            return datetime.fromisoformat(low) <= datetime.fromisoformat(high)
        return low <= high  # type: ignore[operator]
    except TypeError:  # a date beside a number, or only one with a time zone
        return False
