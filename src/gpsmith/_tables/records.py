"""JSON: a list of records, or a record on each line."""

import json
import re
from typing import Any

import pyarrow as pa

from gpsmith._tables.cells import tidy
from gpsmith._tables.limits import check_shape
from gpsmith._tables.table import Source, Table, damage_reported, table_of


def records_table(source: Source, text: str) -> Table:
    with damage_reported(source, "JSON"):
        records: Any = json.loads("[" + re.sub(r"\}\s*\n\s*\{", "},{", text) + "]")
    if len(records) == 1:  # the list itself, or an object around it such as {"data": [...]}
        inner = records[0].values() if isinstance(records[0], dict) else records
        lists = [value for value in inner if isinstance(value, list | dict)]
        records = lists[0] if len(lists) == 1 else None if lists else records
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError(
            f'{source.name} is JSON, but not a list of records such as [{{"x": 1, "y": 2}}]. '
            "Save it in that form, or as CSV."
        )
    names = list(dict.fromkeys(name for record in records for name in record))
    check_shape(source.name, len(records), len(names))
    nested = {k for record in records for k, v in record.items() if isinstance(v, list | dict)}
    flat = [name for name in names if name not in nested]
    with damage_reported(source, "JSON"):  # which can spell halves of characters
        columns = [
            tidy(pa.array([source.spell(record.get(name)) for record in records], "large_string"))
            for name in flat
        ]
    typed = {k for record in records for k, v in record.items() if isinstance(v, int | float)}
    texts = [j for j, name in enumerate(flat) if typed and name not in typed]
    return table_of(source, flat, columns, sorted(nested), texts)
