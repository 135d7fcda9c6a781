"""The command report."""

from pathlib import Path
from typing import Annotated

import typer

from gpsmith._cli.printing import note
from gpsmith._cli.search import check_outputs


def report(
    model: Annotated[Path, typer.Argument(help="A saved model, or an optimiser's study.")],
    out: Annotated[Path, typer.Option(metavar="HTML", help="The file to write.")],
) -> None:
    """Write a report in one HTML file, which needs no network."""
    from gpsmith import load

    check_outputs(str(model), None, out)
    load(model).report(out)
    note(f"Wrote the report to {out}.")
