"""Numbers, lists and sizes as a reader would write them."""

import math
from collections.abc import Sequence

import numpy as np

from gpsmith._gp.likelihoods.warping import Warping

_MAX_LISTED = 10


def number(value: float, digits: int = 3) -> str:
    """Round to significant digits.

    >>> [number(v) for v in (1234.5, 0.012345, -2.0, 3e-9)]
    ['1,230', '0.0123', '-2', '3e-09']
    """
    if not value or not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    text = f"{round(value, decimals):,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def position(value: float, reach: float) -> str:
    """Keep enough digits to place a value within a range of size `reach`."""
    ratio = abs(value) / abs(reach) if value and reach else 1.0
    if ratio < 1e-3:
        return "0"
    return number(value, int(np.clip(3 + math.floor(math.log10(ratio)), 3, 15)))


def digits_for(value: float, error: float, most: int = 3) -> int:
    """Return the significant digits of a value, of which the last is in doubt."""
    if not value or not error > 0:
        return most
    return int(
        np.clip(math.floor(math.log10(abs(value))) - math.floor(math.log10(2 * error)) + 1, 1, most)
    )


def about(value: float, error: float, most: int = 3) -> str:
    """Keep the digits that a standard error supports.

    >>> about(1234.5, 30), about(1234.5, 300), about(0.0123, 1e-9)
    ('1,230', '1,200', '0.0123')
    """
    return number(value, digits_for(value, error, most))


def level(value: float, error: float) -> str:
    """Like `about`, with as many digits as it takes, and 0 for what is lost in the error."""
    return "0" if abs(value) < error / 5 else about(value, error, 15)


def from_to(start: float, end: float, error: float) -> str:
    """Give both ends the digits that tell them apart, and that the error supports.

    >>> from_to(1360.441, 1360.178, 0.01), from_to(126.7, 512.3, 0.01), from_to(126.7, 512.3, 20)
    ('from 1,360.44 to 1,360.18', 'from 127 to 512', 'from 130 to 510')
    """
    error = telling_apart(error, end - start)
    return f"from {level(start, error)} to {level(end, error)}"


def telling_apart(error: float, gap: float) -> float:
    """Bound an error, so that values this far apart differ in their last one to three digits."""
    return float(np.clip(error, abs(gap) / 200, abs(gap) / 2.5)) or error


def distance(start: float, end: float, error: float) -> str:
    """Give the difference of the two ends as `from_to` writes them.

    >>> from_to(18_600, 3_400, 900), distance(18_600, 3_400, 900)
    ('from 19,000 to 3,000', '16,000')
    """
    error = telling_apart(error, end - start)
    first, last = (float(level(each, error).replace(",", "")) for each in (start, end))
    return number(abs(last - first), 4)


def percent(share: float) -> str:
    if share < 0.001:
        return "under 0.1%"
    if share > 0.999:
        return "over 99.9%"
    return f"{share:.0%}" if 0.0995 <= share <= 0.99 else f"{share:.1%}"


def listed(items: Sequence[str], most: int = _MAX_LISTED) -> str:
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def deviation(target: Warping, sd: float, level: float = 0.0) -> float:
    """Turn a standard deviation about a standardised level into the target's units."""
    if target.transform is None:
        return target.scale * sd
    low, high = target.restore(np.array([level - sd, level + sd]))
    return float(high - low) / 2


def is_relative(target: Warping, sd: float) -> bool:
    """Say whether a deviation is the same percentage at every level: small, under a logarithm."""
    return target.transform == "log" and target.scale * sd < 0.5


def plus_minus(target: Warping, sd: float, level: float = 0.0) -> str:
    """Write a deviation as "±3.1", or as a percentage if it is the same at every level."""
    if is_relative(target, sd):
        return f"±{number(100 * target.scale * sd, 2)}%"
    return f"±{number(deviation(target, sd, level), 2)}"
