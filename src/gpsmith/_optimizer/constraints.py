"""Read a constraint's text, such as "a + 2*b <= 1". It is parsed, and never evaluated."""

import ast
import itertools
import math
import re
from collections.abc import Collection

from gpsmith._bayesopt.spaces.linear import LinearRule

_LONGEST = 20_000  # characters, enough for a sum of 500 variables
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_WORDS = re.compile(r"[^\W\d][\w.]*( +\w[\w.]*)*")
_SIGN = re.compile(r"[<>=!]=?|.", re.DOTALL)
_SPELLINGS = {"≤": "<=", "≥": ">=", "=": "==", "−": "-", "×": "*"}
_EXAMPLES = "Write it like 'a + 2*b <= 1' or 'stress <= 0'."

Form = dict[str, float]  # a weight for each name, and the constant under ""


def read_constraint(text: str, known: Collection[str]) -> list[LinearRule]:
    """Return a rule for each comparison. The `known` names may hold any characters."""
    if len(text) > _LONGEST:
        raise ValueError(f"A constraint has {len(text):,} characters. The limit is {_LONGEST:,}.")
    source, names = _with_plain_names(text, known)
    try:
        tree = ast.parse(source, mode="eval").body
        if not isinstance(tree, ast.Compare):
            raise SyntaxError
        sides = [_form(side, names) for side in (tree.left, *tree.comparators)]
    except (SyntaxError, RecursionError, MemoryError, ArithmeticError):
        raise ValueError(
            f"The constraint {text!r} is not a linear comparison. {_EXAMPLES} For any other rule, "
            "report its value as an outcome, and put a bound on that."
        ) from None
    rules = []
    for sign, (left, right) in zip(tree.ops, itertools.pairwise(sides), strict=True):
        if not isinstance(sign, ast.LtE | ast.GtE | ast.Eq):
            raise ValueError(f"The constraint {text!r} must compare with <=, >= or ==.")
        weights = _sum(left, right, -1.0)
        bound = 0.0 - weights.pop("", 0.0)
        weights = {name: weight for name, weight in weights.items() if weight}
        if not weights or not all(map(math.isfinite, [bound, *weights.values()])):
            raise ValueError(
                f"The constraint {text!r} needs a name and finite numbers. {_EXAMPLES}"
            )
        lower = -math.inf if isinstance(sign, ast.LtE) else bound
        rules.append(
            LinearRule(text, weights, lower, math.inf if isinstance(sign, ast.GtE) else bound)
        )
    return rules


def _with_plain_names(text: str, known: Collection[str]) -> tuple[str, list[str]]:
    """Replace each name by v0, v1 and so on. The longest match wins, or in a tie a known name."""
    longest_first = sorted(known, key=len, reverse=True)
    listed = re.compile(rf"({'|'.join(map(re.escape, longest_first))})(?!\w)")
    words, names, start = [], list[str](), 0
    while start < len(text):
        matches = [m for p in (listed, _NUMBER, _WORDS, _SIGN) if (m := p.match(text, start))]
        match = max(matches, key=lambda m: m.end())
        if match.re in (listed, _WORDS):
            words.append(f"v{len(names)}")
            names.append(match[0])
        elif not match[0].isspace():
            words.append(_SPELLINGS.get(match[0], match[0].replace("#", "?")))
        start = match.end()
    return " ".join(words), names


def _form(node: ast.expr, names: list[str]) -> Form:
    total: Form = {}
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        total = _sum(_scaled(_form(node.right, names), _sign(node.op)), total, 1.0)
        node = node.left  # a loop, as a long sum is nested too deeply for recursion
    return _sum(_term(node, names), total, 1.0)


def _term(node: ast.expr, names: list[str]) -> Form:
    match node:
        case ast.Name(id=name):
            return {names[int(name[1:])]: 1.0}
        case ast.Constant(value=int() | float() as number):
            return {"": float(number)}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _scaled(_form(node.operand, names), _sign(node.op))
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            left, right = _form(node.left, names), _form(node.right, names)
            if right.keys() == {""}:
                return _scaled(left, right[""] if isinstance(node.op, ast.Mult) else 1 / right[""])
            if left.keys() == {""} and isinstance(node.op, ast.Mult):
                return _scaled(right, left[""])
    raise SyntaxError


def _sign(operator: ast.AST) -> float:
    return -1.0 if isinstance(operator, ast.Sub | ast.USub) else 1.0


def _scaled(form: Form, factor: float) -> Form:
    return {name: factor * weight for name, weight in form.items()}


def _sum(a: Form, b: Form, factor: float) -> Form:
    return a | {name: a.get(name, 0.0) + factor * weight for name, weight in b.items()}
