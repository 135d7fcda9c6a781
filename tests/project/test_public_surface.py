"""What is public is permanent: a line of public-surface.txt may be added or extended, never cut."""

import dataclasses
import inspect
import re
from collections import Counter
from pathlib import Path

import typer

import gpsmith
from gpsmith._cli import app
from gpsmith._estimators.summary import FitSummary
from gpsmith._model.components import Component
from gpsmith._optimizer.trial import Trial
from gpsmith._search.black_box import SearchResult
from gpsmith._search.trials import Candidate
from gpsmith.optuna import AdditiveSampler

SNAPSHOT = Path(__file__).with_name("public-surface.txt")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    )


def members(owner):
    """Leave out what scikit-learn and Optuna put there, which is theirs to change."""
    ours = [base for base in owner.mro() if base.__module__.startswith("gpsmith")]
    for name in sorted({name for base in ours for name in vars(base)}):
        if not re.fullmatch(r"_.*|set_\w+_request|transform", name):
            member = getattr(owner, name)
            yield f"{owner.__name__}.{name}{signature(member) if callable(member) else ''}"


def surface():
    for public in [*(getattr(gpsmith, name) for name in gpsmith.__all__), AdditiveSampler]:
        if public is not gpsmith.Kernel:  # which only `parse` builds
            yield f"{public.__name__}{signature(public)}"
        if inspect.isclass(public):
            yield from members(public)
    for record in (Candidate, Component, gpsmith.Finding, FitSummary, SearchResult, Trial):
        yield f"{record.__name__}: {', '.join(f.name for f in dataclasses.fields(record))}"
    for name, command in typer.main.get_command(app).commands.items():
        words = [word for p in command.params for word in p.opts + p.secondary_opts]
        yield f"gpsmith {name} {' '.join(words)}"


def test_no_two_classes_share_a_name():
    sources = (path.read_text("utf-8") for path in Path(gpsmith.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_public_surface_is_the_recorded_one():
    assert list(surface()) == SNAPSHOT.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":  # record what was added
    SNAPSHOT.write_text("\n".join(surface()) + "\n", encoding="utf-8")
