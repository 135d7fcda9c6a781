"""Fill in the HTML templates. Whatever they are given is escaped."""

import functools
import os
import re
from typing import Any

import jinja2
from markupsafe import Markup, escape

from gpsmith._runtime.escapes import inert


def render(template: str, **values: Any) -> str:
    return inert(_environment().get_template(template).render(values))


def call(name: str, settings: dict[str, Any]) -> str:
    """Return Python code that calls `gpsmith.name` with these arguments."""
    lines = [
        f"    {key}={(os.fspath(value) if isinstance(value, os.PathLike) else value)!r},\n"
        for key, value in settings.items()
    ]
    arguments = re.sub(r"(Kernel\.parse|DTERGENS)\(", r"gpsmith.\g<0>", "".join(lines))
    return f"gpsmith.{name}(\n{arguments})"


def _without_mathematics(text: str) -> Markup:
    """A notebook typesets what lies between two dollar signs, unless tags part them."""
    parted = str(escape(text))
    for sign in "$\\":
        parted = parted.replace(sign, f"<span>{sign}</span>")
    return Markup(parted)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpsmith._report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["without_mathematics"] = _without_mathematics
    return environment
