"""Users' text cannot steer a terminal, or turn the text around it."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    r"""Spell out control characters other than tabs and line feeds, as in \x1b."""
    return _CONTROL.sub(lambda sign: ascii(sign[0])[1:-1], text)
