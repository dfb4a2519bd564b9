"""The files of Stata, SPSS and SAS, with their value labels as text."""

import io
import re
import struct
from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from bandittest.data.codes import encode, recode
from bandittest.data.files.request import Request
from bandittest.data.labels import disambiguate_value_labels
from bandittest.data.scales import anchored
from bandittest.data.table import Cells, Table
from bandittest.errors import DataError

STATISTICAL = re.compile(
    rb"(?P<stata><stata_dta>|[\x66-\x73][\x00-\x02]\x01\x00)|(?P<sav>\$FL[23]@)"
    rb"|(?P<sas7bdat>\x00{12}\xc2\xea\x81\x60)|(?P<xport>HEADER RECORD\*{7}LIB)"
)


def read_statistical(content: bytes, request: Request, kind: str) -> Table:
    """Return the table in a file whose `kind` is a group of `STATISTICAL`."""
    frame, labels = _stata(content, request) if kind == "stata" else _readstat(content, kind)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Table(frame, labelled=True, value_labels=labels, fetch=frame.take)


def _stata(content: bytes, request: Request) -> tuple[pd.DataFrame, dict[str, Any]]:
    reader: Any  # pandas-stubs omits most of StataReader.
    try:
        with pd.read_stata(io.BytesIO(content), iterator=True) as reader:
            frame: pd.DataFrame = reader.read(convert_categoricals=False)
            label_sets = reader.value_labels()
            # pandas has no public mapping from a column to the name of its label set.
            set_names = dict(zip(frame, reader._lbllist, strict=True))
    except (struct.error, LookupError) as error:
        raise OSError(f"it is a damaged Stata file ({error})") from None
    used = {frame.columns[i] for i in request.find(list(frame)).values()}
    for name, set_name in set_names.items():
        if set_name in label_sets and (request.everything or name in used):
            cells = _apply_value_labels(frame[name], label_sets[set_name])
            frame[name] = cells if cells.dtype == object else cells.cat.remove_unused_categories()
    return frame, {str(name): label_sets.get(key, {}) for name, key in set_names.items()}


def _readstat(content: bytes, kind: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    try:
        import pyreadstat
    except ImportError:
        raise DataError(
            "The file is from SPSS or SAS, which needs pip install 'bandittest[spss]'."
        ) from None
    try:
        frame, about = getattr(pyreadstat, f"read_{kind}")(
            io.BytesIO(content), dates_as_pandas_datetime=True
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(error) from None
    label_sets = about.variable_value_labels
    columns = {
        name: _apply_value_labels(cells, label_sets[name]) if label_sets.get(name) else cells
        for name, cells in frame.items()
    }
    return pd.DataFrame(columns, copy=False), label_sets


def _apply_value_labels(cells: Cells, value_labels: Mapping[Any, str]) -> Cells:
    """Replace codes by their labels, as a categorical in the order of the codes.

    A column with unlabelled numbers, such as ages with "Refused", has dtype object instead.
    """
    labels = disambiguate_value_labels(value_labels)
    indices, codes = encode(cells)
    unlabelled = [code for code in codes if code not in labels]
    # Sorting by type first keeps dates apart from the numeric codes of their labels.
    all_codes = sorted([*labels, *unlabelled], key=lambda code: (not isinstance(code, Real), code))
    categories = pd.Index([labels.get(code, code) for code in all_codes]).unique()
    indices = recode(indices, categories.get_indexer(pd.Index([labels.get(c, c) for c in codes])))
    result = pd.Series(pd.Categorical.from_codes(indices, categories, ordered=True), cells.index)
    if all(isinstance(code, str) for code in unlabelled):
        return result
    if all(isinstance(code, Real) for code in unlabelled):
        return anchored(result.astype(object), labels, unlabelled)
    return result.astype(object)
