"""JSON objects, one a line or in an array, of which only the keys in use become columns."""

import io
import json
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from bandittest.core.limits import MAX_CELLS
from bandittest.core.types import Ints
from bandittest.data.files.request import Request
from bandittest.data.table import Table
from bandittest.errors import DataError

JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(?P<array>\[\s*)?\{\s*["}]')
_SAMPLED_KEYS = 200


def read_records(content: bytes, request: Request, array: bool) -> Table:
    """Return a column for each key that is asked for, with the named ones last."""
    unit = "record" if array else "line"
    records, keys = {}, dict[str, Any]()
    items: Iterable[Any] = json.loads(content) if array else io.BytesIO(content)
    for number, item in enumerate(items, 1):
        if array or item.strip():
            try:
                record = records[number] = {**(item if array else json.loads(item))}
            except ValueError, TypeError, RecursionError:
                raise DataError(
                    f"{unit.title()} {number} is not one JSON object, as each must be."
                ) from None
            keys |= record
    header, listed = list(keys), list(records.values())
    used = dict.fromkeys(header[i] for i in request.find(header).values())
    # Where a key first appears shows who lacks it, so that must not decide a reward's place.
    columns = [key for key in header if request.everything and key not in used] + [*used]
    if len(records) * len(columns) > max(MAX_CELLS, len(content)):
        raise DataError(
            f"The file is over the limit of {MAX_CELLS:,} cells, as its {len(records):,} {unit}s "
            f"have {len(columns):,} different keys. Give every {unit} the same keys."
        )

    def fetch(rows: Ints) -> pd.DataFrame:
        return _frame([listed[row] for row in rows], header[:_SAMPLED_KEYS])

    return Table(_frame(listed, columns).set_axis(pd.Index(list(records))), unit, fetch=fetch)


def _frame(records: list[dict[str, Any]], keys: Iterable[str]) -> pd.DataFrame:
    cells = {key: [record.get(key) for record in records] for key in keys}
    return pd.DataFrame(cells, range(len(records)), dtype=object)
