"""Read a constraint's text, such as "a + 2*b <= 1". It is parsed, and never evaluated."""

import ast
import itertools
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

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


def respelt(constraints: Any, space: Any, objectives: Any) -> Any:
    """Spell each name as its variable or objective does, if only case, spacing or a unit differs.

    Any other name is taken for an outcome, so a slip would show only after the experiment.
    """
    if isinstance(constraints, list | tuple):
        return [respelt(text, space, objectives) for text in constraints]
    named = (names for names in (space, objectives) if isinstance(names, Mapping))
    known = [name for names in named for name in names if isinstance(name, str) and name]
    if not known or not isinstance(constraints, str) or len(constraints) > _LONGEST:
        return constraints
    return "".join(
        _meant(word, known, constraints) if is_name and word not in known else word
        for word, is_name in _tokens(constraints, known)
    )


def _meant(word: str, known: list[str], text: str) -> str:
    key = _letters(word)
    # The case of a lone letter has a meaning, as in t and T.
    alike = [name for name in known if _letters(name) == key and len(key) > 1]
    slips = alike or [name for name in known if _is_slip(key, _letters(name))]
    if len(alike) == 1 or not slips:
        return alike[0] if alike else word
    raise ValueError(
        f"The constraint {text!r} names {word!r}, which is not a variable. Did you mean "
        f"{' or '.join(map(repr, slips))}? If it is a measured outcome, give it a name less alike."
    )


def _letters(name: str) -> str:
    return re.sub(r"\s*[(\[].*[)\]]$|[\s_]", "", name).casefold()


def _is_slip(a: str, b: str) -> bool:
    """Say whether a word of four letters or more has two of them swapped, or one doubled."""
    swaps = (a[:i] + a[i + 1] + a[i] + a[i + 2 :] for i in range(len(a) - 1))
    single = {re.sub(r"(.)\1", r"\1", word) for word in (a, b)}
    return a.isalpha() and min(len(a), len(b)) >= 4 and (len(single) == 1 or b in swaps)


def _tokens(text: str, known: Collection[str]) -> list[tuple[str, bool]]:
    """Cut a text into names, marked True, and the rest. The longest match wins, or a known name."""
    longest_first = sorted(known, key=len, reverse=True)
    listed = re.compile(rf"({'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)
    tokens, start = [], 0
    while start < len(text):
        matches = [m for p in (listed, _NUMBER, _WORDS, _SIGN) if (m := p.match(text, start))]
        match = max(matches, key=lambda m: m.end())
        tokens.append((match[0], match.re in (listed, _WORDS)))
        start = match.end()
    return tokens


def _with_plain_names(text: str, known: Collection[str]) -> tuple[str, list[str]]:
    """Replace each name by v0, v1 and so on."""
    words, names = [], list[str]()
    for word, is_name in _tokens(text, known):
        if is_name:
            words.append(f"v{len(names)}")
            names.append(word)
        elif not word.isspace():
            words.append(_SPELLINGS.get(word, word.replace("#", "?")))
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
