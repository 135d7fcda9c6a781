"""Parquet. Its cells become text too, so that one set of rules types every file."""

from dataclasses import replace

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
        flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
        data, saved = file.read(columns=flat), schema.pandas_metadata or {}
        dtypes = {c.get("field_name"): c.get("numpy_type") for c in saved.get("columns", [])}
        # pandas stores its index last, where it would be taken for the target.
        index = saved.get("index_columns", [])
        order = sorted(range(data.num_columns), key=lambda i: data.field(i).name not in index)
        names = [data.field(i).name for i in order]
        columns = [
            _spell_column(source, data.column(i).combine_chunks(), dtypes.get(name) or "")
            for i, name in zip(order, names, strict=True)
        ]
        zones = {j: tz for j, i in enumerate(order) if (tz := getattr(data[i].type, "tz", None))}
    header = ["" if name.startswith("__index_level_") else name for name in names]
    nested = [name for name in schema.names if name not in flat]
    return replace(table_of(source, header, columns, nested), zones=zones)


def _spell_column(source: Source, values: pa.Array, pandas_dtype: str) -> Cells:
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
