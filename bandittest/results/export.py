"""Tables as CSV that is safe to open in a spreadsheet, and as records for strict JSON."""

import io
import json
import math
from typing import Any

import pandas as pd

from bandittest.data.files.apostrophes import defuse


class _Rows(io.StringIO):
    """Ends each row with a line feed, where the csv module ended it with both characters."""

    def write(self, row: str, /) -> int:
        return super().write(row.removesuffix("\r\n") + "\n")


def to_csv(table: pd.DataFrame) -> str:
    """Write CSV in which an apostrophe defuses any text that a spreadsheet would evaluate."""
    safe = pd.DataFrame({i: _defused(column) for i, (_, column) in enumerate(table.items())})
    rows, header = _Rows(), [defuse(str(name)) for name in table.columns]
    # The csv module quotes a carriage return only if the line terminator has one.
    safe.to_csv(rows, header=header, index=False, lineterminator="\r\n")
    return rows.getvalue()


def to_records(table: pd.DataFrame) -> list[dict[str, object]]:
    """List the rows; JSON has no infinity, so an unbounded limit becomes null."""
    return [
        {str(name): None if _not_finite(value) else value for name, value in row.items()}
        for row in table.to_dict("records")
    ]


def _defused(column: pd.Series[Any]) -> pd.Series[Any]:
    if pd.api.types.is_numeric_dtype(column):
        return column
    values = column if column.dtype == object else column.unique().tolist()  # lists have no hash
    if all(_defuse(value) is value for value in values):
        return column
    return pd.Series(list(map(_defuse, column)), column.index, object)


def _defuse(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return defuse(value) if isinstance(value, str) else value


def _not_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)
