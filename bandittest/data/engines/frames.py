"""The frames of polars, DuckDB, Ibis, Dask and pyarrow, none of which is imported unasked."""

import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
import pyarrow as pa
from narwhals import dependencies

from bandittest.data.engines.plan import Plan
from bandittest.data.engines.source import PART_ROWS, Source, add_parts
from bandittest.data.engines.sums import cells_of
from bandittest.data.files.arrow import as_frame
from bandittest.data.sources import cast_wide_integers
from bandittest.data.table import SAMPLE_ROWS, Table, locate

# DuckDB exports the first to Arrow as a signed decimal, which overflows, and the second as bytes.
# Formatting a UHUGEINT directly is over 100 times slower than through BIGNUM.
_DUCKDB_CASTS = {"uhugeint": "::BIGNUM::VARCHAR", "bignum": "::VARCHAR"}


def frame_source(data: Any, names: Sequence[str]) -> Source | None:
    """Return the source for a frame that can aggregate itself, and None for any other data."""
    if dependencies.is_polars_lazyframe(data):
        return _Query("polars", cast_wide_integers(data), data.collect_schema().names(), names)
    if dependencies.is_duckdb_relation(data):
        return _Query("DuckDB", data, data.columns, names)
    if dependencies.is_ibis_table(data):
        return _Query("Ibis", data, list(data.columns), names)
    if dependencies.is_dask_dataframe(data):
        return _Partitions(data, names)
    return _Batches(data, names) if isinstance(data, pa.Table) else None


class _Query(Source):
    """An engine that runs the whole query. Its columns go by number, so no name is parsed."""

    def __init__(self, name: str, data: Any, header: list[str], names: Sequence[str]) -> None:
        self.how, self._found = f"by {name}", locate(names, header)
        if name == "DuckDB":  # which takes even a quoted * for every column
            casts = (_DUCKDB_CASTS.get(kind.id, "") for kind in data.types)
            columns = (f"#{i + 1}{cast} AS c{i}" for i, cast in enumerate(casts))
            self._frame = nw.from_native(data.project(", ".join(columns)))
        else:
            self._frame = nw.from_native(data).rename({n: f"c{i}" for i, n in enumerate(header)})
        first = _collected(self._frame.head(SAMPLE_ROWS + 1)).set_axis(header, axis=1)
        self.head = Table(first, fetch=first.take).narrow(names)
        self.complete = len(first) <= SAMPLE_ROWS

    def cells(self, plan: Plan, ordered: bool) -> Any:
        used = {plan.label("key", name): nw.col(f"c{self._found[name]}") for name in plan.columns}
        return cells_of(self._frame.select(**used).to_native(), plan)

    def rows(self) -> Table:
        used = {f"u{k}": nw.col(f"c{i}") for k, i in enumerate(self._found.values())}
        return Table(_collected(self._frame.select(**used)).set_axis(list(self._found), axis=1))


def _collected(frame: Any) -> pd.DataFrame:
    """Fetch a query's rows. DuckDB exports an ENUM to Arrow without its order."""
    result = as_frame(frame.collect().to_arrow())
    for name, dtype in frame.collect_schema().items():
        if isinstance(dtype, nw.Enum):
            result[name] = result[name].cat.set_categories(dtype.categories, ordered=True)
    return result


class _Batches(Source):
    """A pyarrow table, taken in slices so that the powers need little memory."""

    how = "by pyarrow"

    def __init__(self, table: Any, names: Sequence[str]) -> None:
        self._table, self._found = table, locate(names, table.column_names)
        first = as_frame(table.slice(0, SAMPLE_ROWS))
        self.head = Table(first, fetch=first.take).narrow(names)
        self.complete = len(table) <= SAMPLE_ROWS

    def cells(self, plan: Plan, ordered: bool) -> Any:
        used = pa.table({plan.label("key", n): self._table[self._found[n]] for n in plan.columns})
        step = min(PART_ROWS, len(used) // 64 + 1)
        parts = (used.slice(start, step) for start in range(0, len(used), step))
        return add_parts((cells_of(part.unify_dictionaries(), plan) for part in parts), ordered)

    def rows(self) -> Table:
        frame = as_frame(pa.table({name: self._table[i] for name, i in self._found.items()}))
        return Table(frame, fetch=lambda rows: as_frame(self._table.take(rows)))


class _Partitions(Source):
    """A Dask frame, each of whose partitions is aggregated by the worker that holds it."""

    how = "by Dask"

    def __init__(self, data: Any, names: Sequence[str]) -> None:
        header = list(data.columns)
        self._used = {name: header[i] for name, i in locate(names, header).items()}
        self._data, parts = data, list[pd.DataFrame]()
        for number in range(data.npartitions):
            if (short := SAMPLE_ROWS + 1 - sum(map(len, parts))) > 0:
                parts.append(data.partitions[number].map_partitions(_top, short).compute())
        first = pd.concat(parts)
        self.head = Table(first, fetch=first.take).narrow(names)
        self.complete = len(first) <= SAMPLE_ROWS

    def cells(self, plan: Plan, ordered: bool) -> Any:
        dask = sys.modules["dask"]
        work = partial(_partition_cells, plan, self._used)
        parts = self._narrow(plan.columns).to_delayed()
        replies = dask.compute(*map(dask.delayed(work), parts))
        return add_parts(filter(None, replies), ordered)

    def rows(self) -> Table:
        return Table(self._narrow(self._used).compute()).narrow(list(self._used))

    def _narrow(self, names: Iterable[str]) -> Any:
        return self._data[list(dict.fromkeys(self._used[name] for name in names))]


def _top(part: pd.DataFrame, rows: int) -> pd.DataFrame:
    return part.head(rows)


def _partition_cells(plan: Plan, used: dict[str, Any], part: pd.DataFrame) -> Any:
    table = pa.table({plan.label("key", name): pa.array(part[used[name]]) for name in plan.columns})
    starts = range(0, len(table), 4 * PART_ROWS)
    cells = [cells_of(table.slice(start, 4 * PART_ROWS), plan) for start in starts]
    return add_parts(cells, ordered=False) if cells else None
