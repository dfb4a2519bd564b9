"""Parquet and Feather, whose size in memory is checked as they are unpacked."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bandittest.core.types import Floats, Ints
from bandittest.data.files.request import Request
from bandittest.data.files.unpack import check_unpacked
from bandittest.data.table import Table, exact

_BATCH = 2**14


def is_parquet(content: bytes) -> bool:
    """Whether these are the bytes of a Parquet file."""
    return content.startswith(b"PAR1") and content.endswith(b"PAR1")


def read_parquet(content: bytes, request: Request) -> Table:
    """Return the named columns."""
    from pyarrow.parquet import ParquetFile

    def fetch(rows: Ints) -> pd.DataFrame:
        file, start, pieces = ParquetFile(pa.BufferReader(content)), 0, []
        for group in range(file.num_row_groups):
            size = file.metadata.row_group(group).num_rows
            left = rows[(rows >= start) & (rows < start + size)] - start
            batches = file.iter_batches(_BATCH, [group])
            while len(left):
                batch = next(batches)
                if (here := left < len(batch)).any():
                    pieces.append(batch.take(left[here]))
                left = left[~here] - len(batch)
            start += size
        return as_frame(pa.Table.from_batches(pieces))

    return Table(as_frame(read_arrow(content, request)), fetch=fetch)


def read_feather(content: bytes, request: Request) -> Table:
    """Return the named columns, or everything as Python's values."""
    file, batches, size = pa.ipc.open_file(content), [], 0
    for i in range(file.num_record_batches):
        batches.append(file.get_batch(i))
        check_unpacked(size := size + batches[-1].nbytes, content)
    table = pa.Table.from_batches(batches, file.schema)
    if request.everything:
        cells = {i: column.to_pylist() for i, column in enumerate(table.columns)}
        return Table(pd.DataFrame(cells, dtype=object).set_axis(table.column_names, axis=1))
    used = table.select(sorted(set(request.find(table.column_names).values())))
    return Table(as_frame(used), fetch=lambda rows: as_frame(table.take(rows)))


def as_frame(table: Any) -> pd.DataFrame:
    """Convert an Arrow table, and round none of its integers."""
    frame = table.to_pandas(ignore_metadata=True)
    columns = zip(frame.items(), table.columns, strict=True)
    return pd.DataFrame({n: exact(cells, source) for (n, cells), source in columns}, copy=False)


def read_arrow(content: bytes, request: Request | None = None) -> Any:
    """Return the named columns, or all of them, as an Arrow table with the file's own types."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    schema, metadata = file.schema_arrow, file.metadata
    columns = None
    if request is not None:
        found = sorted(set(request.find(schema.names).values()))
        schema = pa.schema([schema.field(i) for i in found])
        columns = schema.names
    paths = file.reader.column_paths
    leaves = [i for i, path in enumerate(paths) if columns is None or path[0] in columns]
    chunks = [
        (metadata.row_group(group).column(i), max(8, file.schema.column(i).length))
        for group in range(metadata.num_row_groups)
        for i in leaves
    ]
    size = sum(max(c.total_uncompressed_size, c.num_values * width) for c, width in chunks)
    check_unpacked(size, content)
    # The file stores a repeated text once, so its full size shows only in the dictionary.
    # Arrow cannot cast a dictionary back to a view type.
    views = {field.name for field in schema if field.type in (pa.string_view(), pa.binary_view())}
    texts = [i for i in leaves if len(paths[i]) == 1 and paths[i][0] not in views]
    table = ParquetFile(pa.BufferReader(content), read_dictionary=texts).read(columns)
    table = table if columns is None else table.select(columns)
    check_unpacked(text_size(table), content)
    return table.cast(schema)


def text_size(table: Any) -> int:
    """Return the bytes that a table's coded text would take if it were spelled out."""
    return sum(map(_text_size, table.columns))


def _text_size(column: Any) -> int:
    if not pa.types.is_dictionary(column.type) or pa.types.is_primitive(column.type.value_type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks)
    return sum(pc.sum(part, min_count=0).as_py() for part in lengths)


def with_column(table: Any, position: int, values: Floats) -> bytes:
    """Return a Parquet file in which `values` replace a column, and no trace of it remains."""
    from pyarrow.parquet import write_table

    name = table.column_names[position]
    # Metadata may describe the old column, so only pandas' record of the others is kept.
    kept = {}
    if notes := table.schema.pandas_metadata:
        notes.pop("attributes", None)
        for column in notes["columns"]:
            if column.get("field_name") == name:
                column.update(pandas_type="float64", numpy_type="float64", metadata=None)
        kept["pandas"] = json.dumps(notes)
    table = table.set_column(position, name, pa.array(values, pa.float64(), from_pandas=True))
    sink = pa.BufferOutputStream()
    write_table(table.replace_schema_metadata(kept), sink)
    return bytes(sink.getvalue())
