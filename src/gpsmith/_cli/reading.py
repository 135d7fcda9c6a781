"""Read a command's data file, and say what was read.

A command under `@reads_files` ends with the parameter `*, reading: Reading` or `*, reading:
TrainingReading`. The user sees a flag for each field, and the command gets them as one value.
"""

import csv
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from gpsmith._cli import options
from gpsmith._cli.printing import note

if TYPE_CHECKING:
    from gpsmith._tables import Table, TrainingData


@dataclass(frozen=True)
class Reading:
    """The flags that say how a file is written."""

    missing: options.Missing = None
    date_format: options.DateFormat = None
    decimal: options.Decimal = None
    sheet: options.Sheet = None
    delimiter: options.Delimiter = None
    encoding: options.Encoding = None

    def given(self) -> list[str]:
        """Return the flags that the user gave."""
        names = [field.name for field in fields(self) if getattr(self, field.name)]
        return [f"--{name.replace('_', '-')}" for name in names]

    def table(self, file: str, *, series: bool = False) -> "Table":
        from gpsmith._tables import read_table

        flags = {field.name: getattr(self, field.name) for field in fields(Reading)}
        flags["missing"] = self.missing or ()
        return read_table(file, **flags, series=series)


@dataclass(frozen=True)
class TrainingReading(Reading):
    """Those flags, and the ones that say what the columns are to a model."""

    categorical: options.Categorical = None
    noise: options.Noise = None

    def training(
        self,
        file: str,
        target: str | None,
        columns: str | None,
        *,
        labels: bool | None = False,
        series: bool = False,
        weights: str | None = None,
        groups: str | None = None,
    ) -> "TrainingData":
        """Read the file as `training_data` does, and print its summary and notes."""
        from gpsmith._tables import training_data

        data = training_data(
            self.table(file),
            target=target,
            columns=None if columns is None else split_names(columns),
            categorical=split_names(self.categorical or ""),
            noise=self.noise,
            weights=weights,
            groups=groups,
            labels=labels,
            series=series,
        )
        for line in (data.summary, *data.notes):
            note(line)
        return data


def split_names(names: str) -> list[str]:
    """Split A,B or "A, in m",B."""
    return next(csv.reader([names.replace("\n", " ")], skipinitialspace=True), [])


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of the command's last parameter, `reading`, in its place."""
    *own, reading = inspect.signature(command).parameters.values()
    flags = inspect.signature(reading.annotation).parameters
    parameters = [*own, *(flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags.values())]

    @functools.wraps(command)
    def with_flags(*arguments: Any, **named: Any) -> None:
        given = {name: named.pop(name) for name in flags if name in named}
        command(*arguments, **named, reading=reading.annotation(**given))

    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_flags
