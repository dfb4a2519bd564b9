"""The query that every engine runs: each cell's rows, extremes and sums of powers."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from bandittest.data.engines.plan import Plan

# A variable has a key too: this for an ordinary value, and else the value itself, or null.
ORDINARY = 2.0**-100
# In a source that has an order, the stretch of it that a cell is from.
STRETCH = "stretch"


def cells_of(native: Any, plan: Plan) -> Any:
    """Aggregate a frame whose columns bear the plan's "key" labels, and return an Arrow table."""
    native = _cast_arrow_columns(native, plan) if isinstance(native, pa.Table) else native
    frame = nw.from_native(native).lazy()
    if plan.among:
        frame = frame.filter(_within(frame, plan, plan.among))
    if plan.hourly:
        frame = frame.with_columns(*(_hourly(plan, name) for name in plan.hourly))
    # Each key costs time, so variables get theirs only if some row turns out to need them.
    plain = [name for name, variable in plan.variables.items() if variable.is_plain]
    if plain and plan.gapless and not plan.whole:
        cells = _grouped(frame, plan, plain)
        if all(_is_gapless(cells, plan, name) for name in plain):
            for name in plain:
                cells = cells.drop_columns(plan.label("count", name))
                cells = cells.append_column(
                    plan.label("key", name), pa.repeat(ORDINARY, len(cells))
                )
            return cells
    return _grouped(frame, plan, [])


def _cast_arrow_columns(table: Any, plan: Plan) -> Any:
    """Cast the columns on which Arrow's kernels would raise, and other engines do not."""
    columns = {}
    for name in plan.columns:
        column = table[label := plan.label("key", name)]
        if name in plan.variables:  # A safe cast rejects integers above 2**53.
            column = column.cast(pa.float64(), safe=False)
        elif name in plan.hourly and pa.types.is_timestamp(column.type) and column.type.tz:
            # A local hour may be ambiguous or nonexistent at a daylight-saving change.
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        elif isinstance(column.type, pa.UuidType):  # Extension types cannot be group keys.
            column = column.cast(column.type.storage_type)
        columns[label] = column
    return pa.table(columns)


def _grouped(frame: Any, plan: Plan, keyless: list[str]) -> Any:
    made, gaps, totals = {}, {}, {"rows": nw.len()}
    for name, (centre, *_) in plan.variables.items():
        value = made[plan.label("value", name)] = _column(plan, name).cast(nw.Float64)
        gaps[name], own = value - centre if centre else value, nw.col(plan.label("value", name))
        totals |= {plan.label("min", name): own.min(), plan.label("max", name): own.max()}
        if name in keyless:
            totals[plan.label("count", name)] = own.count()
        else:
            made[plan.label("key", name)] = _state(frame, plan, name, value)
    for names in plan.products:
        label = plan.label("sum", *names)
        made[label] = functools.reduce(operator.mul, (gaps[name] for name in names))
        totals[label] = nw.col(label).sum()
    keys = [plan.label("key", name) for name in plan.columns if name not in keyless]
    frame = frame.with_columns(**made) if made else frame
    return _spelled_out(frame.group_by(keys).agg(**totals).collect().to_arrow())


def _column(plan: Plan, name: str) -> nw.Expr:
    return nw.col(plan.label("key", name))


def _within(frame: Any, plan: Plan, chosen: Mapping[str, list[Any]]) -> nw.Expr:
    tests = (_build_filter(frame, plan.label("key", n), values) for n, values in chosen.items())
    return functools.reduce(operator.and_, tests).fill_null(False)


def _build_filter(frame: Any, label: str, values: list[Any]) -> nw.Expr:
    """Test whether column `label` is in `values`, which an inferred type may overflow or round."""
    column, dtype = nw.col(label), frame.collect_schema()[label]
    # DuckDB returns a UUID as text, and a HUGEINT as a decimal that is one digit too narrow.
    if isinstance(values[0], str) or (isinstance(dtype, nw.Decimal) and dtype.scale == 0):
        return column.cast(nw.String).is_in(list(map(str, values)))
    if dtype.is_integer():  # pandas converts integers to floats if any is missing.
        values = list(map(int, values))
    if frame.implementation.is_pyarrow():
        values = [value.bytes if isinstance(value, UUID) else value for value in values]
        return column.is_in(pa.array(values, pa.uint64() if dtype == nw.UInt64 else None))
    if frame.implementation.is_ibis():
        ibis, ibis_type = (
            frame.implementation.to_native_namespace(),
            frame.to_native()[label].type(),
        )
        values = [ibis.literal(value, ibis_type) for value in values]
    return column.is_in(values)


def _hourly(plan: Plan, name: str) -> nw.Expr:
    time, hour = _column(plan, name), plan.hourly[name]
    if hour == "text":
        return time.cast(nw.String).str.slice(0, len("2024-01-31 14"))
    # Nanoseconds do not fit a double, so they are divided as whole numbers.
    return time.dt.truncate(hour) if isinstance(hour, str) else time // int(hour) * int(hour)


def _state(frame: Any, plan: Plan, name: str, value: nw.Expr) -> nw.Expr:
    _, special, low, high = plan.variables[name]
    ordinary = (value >= low) & (value <= high)
    if special:
        ordinary &= ~value.is_in(special)
    if plan.whole:
        ordinary &= ~_within(frame, plan, plan.whole)
    return nw.when(ordinary).then(ORDINARY).otherwise(value)


def _is_gapless(cells: Any, plan: Plan, name: str) -> bool:
    counted, total = (cells[plan.label(what, name)].to_numpy() for what in ("count", "sum"))
    return bool((counted == cells["rows"].to_numpy()).all() and np.isfinite(total).all())


def added(tables: Sequence[Any]) -> Any:
    """Add up the cells of several parts of a log."""
    table = pa.concat_tables(tables, promote_options="permissive")
    keys = [label for label in table.column_names if label.startswith(("key", STRETCH))]
    totals = [
        getattr(nw.col(label), label[:3] if label != "rows" else "sum")()
        for label in table.column_names
        if label not in keys
    ]
    return nw.from_native(table).group_by(keys).agg(totals).to_native()


def _spelled_out(table: Any) -> Any:
    """Spell out coded columns, whose codes differ from one part of a log to the next."""
    columns = [
        cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        for cells in table.columns
    ]
    return pa.table(columns, table.column_names)
