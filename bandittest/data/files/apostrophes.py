"""The apostrophe that keeps a CSV cell from running as a formula, put on and taken off."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

# Apostrophes that are there already count, so that `restore` undoes `defuse` for any text.
_FORMULA = re.compile(r"'*+(?!\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*$)(\s*[=+\-@]|[\t\r])")


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    """Undo `defuse`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def restore_column(column: Any) -> Any:
    """Undo `defuse` in an Arrow column."""
    if pa.types.is_floating(column.type):
        return column
    distinct = (
        pa.chunked_array([chunk.dictionary for chunk in column.chunks], column.type.value_type)
        if pa.types.is_dictionary(column.type)
        else column
    )
    if not pc.any(pc.starts_with(distinct, "'")).as_py():
        return column
    coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
    texts = pa.array(map(restore, coded.dictionary.to_pylist()), pa.large_string())
    return texts.take(coded.indices)
