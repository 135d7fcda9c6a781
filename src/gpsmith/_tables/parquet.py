"""Parquet. Its cells become text too, so that one set of rules types every file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpsmith._tables.cells import Cells, tidy
from gpsmith._tables.limits import check_limit, check_shape
from gpsmith._tables.table import Source, Table, damage_reported, table_of


def parquet_table(source: Source, content: bytes) -> Table:
    import pyarrow.parquet as pq

    with damage_reported(source, "a Parquet file"):
        file = pq.ParquetFile(pa.BufferReader(content))
        about, schema = file.metadata, file.schema_arrow
        check_shape(source.name, about.num_rows, len(schema))
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_limit(f"{source.name}, unpacked,", "bytes", unpacked)
        data, saved = file.read(), schema.pandas_metadata or {}
        dtypes = {c.get("field_name"): c.get("numpy_type") for c in saved.get("columns", [])}
        # pandas stores its index last, where it would be taken for the target, or as a range.
        index = saved.get("index_columns", [])
        fields = sorted(
            zip(data.column_names, data.columns, strict=True), key=lambda f: f[0] not in index
        )
        for run in (each for each in index if isinstance(each, dict)):
            values = range(run["start"], run["stop"], run["step"])
            if len(values) == len(data) and (run["name"] or values != range(len(data))):
                fields.insert(0, (str(run["name"] or ""), pa.chunked_array([np.array(values)])))
        columns: list[Cells] = []
        header, others, zones, texts = [], [], {}, []
        for name, column in fields:
            try:
                cells = _spell_column(source, column.combine_chunks(), dtypes.get(name) or "")
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, bytes or intervals
                others.append(name)
                continue
            if zone := getattr(column.type, "tz", None):
                zones[len(columns)] = zone
            if "string" in str(column.type) or pa.types.is_dictionary(column.type):
                texts.append(len(columns))
            header.append("" if name.startswith("__index_level_") else name)
            columns.append(cells)
    return replace(table_of(source, header, columns, others, texts), zones=zones)


def _spell_column(source: Source, values: pa.Array, pandas_dtype: str) -> Cells:
    if pa.types.is_duration(values.type):
        values = pa.array([source.spell(value) for value in values.to_pylist()], pa.string())
    if pandas_dtype.startswith("period["):
        counts = values.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
        periods = pd.PeriodIndex.from_ordinals(counts, freq=pd.PeriodDtype(pandas_dtype).freq)
        values = pa.array(periods.to_timestamp())
    if pa.types.is_floating(values.type):
        values = values.cast(pa.float64())
    cells = tidy(values.cast(pa.large_string()).fill_null(""))
    if pa.types.is_floating(values.type) or pa.types.is_decimal(values.type):
        return pc.replace_substring(cells, ".", source.decimal or ".")
    return pc.utf8_capitalize(cells) if pa.types.is_boolean(values.type) else cells
