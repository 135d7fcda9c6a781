"""Users' files in, typed frames out. `docs/files.md` gives the rules.

A file becomes a grid of text (`text`, `workbooks`, `records`, `parquet`), then a table with named
columns (`layout`, `subtotals`). A column gets its type (`columns`, `numbers`, `dates`, `periods`,
`zones`) only once it is chosen, for a search (`selection`, `times`) or a `prediction`.
"""

from gpsmith._tables.names import has_column
from gpsmith._tables.prediction import KnownColumn, prediction_inputs
from gpsmith._tables.reading import read_table
from gpsmith._tables.selection import TrainingData, training_data
from gpsmith._tables.table import Table
from gpsmith._tables.wide import keyed, long_table
from gpsmith._tables.writing import write_csv

__all__ = [
    "KnownColumn",
    "Table",
    "TrainingData",
    "has_column",
    "keyed",
    "long_table",
    "prediction_inputs",
    "read_table",
    "training_data",
    "write_csv",
]
