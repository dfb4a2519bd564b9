"""Several files or sheets as one table, with columns that say where each row is from."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from bandittest.core.types import Ints
from bandittest.data.files.layout import without_headers
from bandittest.data.table import PART, Cells, Table, compute_natural_sort_key, heading, listing
from bandittest.errors import DataError

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_ENDING = re.compile(
    r"(\.(csv|tsv|txt|xls[xmb]?|ods|parquet|pq|feather|arrow|(nd)?jsonl?|dta|z?sav|sas7bdat|xpt"
    r"|gz|bz2|xz|zst|zip))+$",
    re.IGNORECASE,
)
_NOT_DATA = (".", "_", "~$")  # hidden files, a cluster's markers, and Excel's locks
_NOTES = 5


def list_files(paths: Paths) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return each file with the columns that its path gives, and what to say about the choice."""
    given = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files = [file for path in given for file in _expand(path)]
    if files == given and isinstance(paths, str | os.PathLike):
        return {files[0]: {}}, []
    full = [Path(file).expanduser().absolute() for file in files]
    if len({path.resolve() for path in full}) < len(full):
        raise DataError("A file is given twice, which would count its rows twice. Give each once.")
    root = os.path.commonpath([path.parent for path in full])
    names = [path.relative_to(root).as_posix() for path in full]
    stems = [_ENDING.sub("", name) for name in names]
    if len(set(stems)) < len(stems):
        twice = [name for name, stem in zip(names, stems, strict=True) if stems.count(stem) > 1]
        raise DataError(f"{listing(twice)} may be copies of one table. Give one, or rename them.")
    columns = {}
    for file, stem in zip(files, stems, strict=True):
        keys = dict(part.split("=", 1) for part in Path(file).parent.parts if "=" in part)
        values = (unquote(v).replace("__HIVE_DEFAULT_PARTITION__", "") for v in keys.values())
        columns[file] = {"file": stem} | dict(zip(keys, values, strict=True))
    return columns, [f"Files read ({len(names):,}): {listing(names, 5)}."]


def _expand(given: str) -> list[str]:
    """Return the files of a folder or a glob, with 2 before 10, or else the path itself."""
    path = Path(given).expanduser()
    if given != "-" and path.is_dir():
        shown = (
            file
            for file in path.rglob("*")
            if not any(part.startswith(_NOT_DATA) for part in file.relative_to(path).parts)
        )
        found = [str(file) for file in shown if _ENDING.search(file.name)]
    elif not path.exists() and re.search(r"[*?[]", given):
        matches = glob.glob(str(path), recursive=True)  # noqa: PTH207 (the pattern may be absolute)
        found = [file for file in matches if not Path(file).name.startswith(_NOT_DATA)]
    else:
        return [given]
    if not (found := [file for file in found if Path(file).is_file()]):
        raise DataError(f"There is no file of data in {given!r}. Give the path of a local file.")
    return sorted(found, key=compute_natural_sort_key)


def with_columns(table: Table, names: Sequence[str], constants: dict[str, str]) -> Table:
    """Keep the named columns; one that the table lacks may be among the `constants`."""

    def add(frame: pd.DataFrame, own: set[str]) -> pd.DataFrame:
        own = own | set(map(heading, frame.columns))
        extra = {
            name: pd.Categorical.from_codes(np.zeros(len(frame), np.int8), pd.Index([value]))
            for name, value in constants.items()
            if heading(name) not in own
        }
        return pd.concat([frame, pd.DataFrame(extra, frame.index)], axis=1) if extra else frame

    own = set(map(heading, table.frame.columns))
    given = set(map(heading, constants)) - own
    used = without_headers(table.narrow([name for name in names if heading(name) not in given]))
    frame = add(used.frame, own)
    return replace(used, frame=frame, fetch=lambda rows: add(used.rows(rows), own)).narrow(names)


def join(parts: Sequence[tuple[str, Table]]) -> Table:
    """Put tables with the same columns one below another; each comes with its place's name."""
    notes = [
        note if not place or note.startswith("Sheets read") else f"{note} (In {place}.)"
        for place, table in parts
        for note in table.notes
    ]
    if len(notes := list(dict.fromkeys(notes))) > _NOTES:
        notes[_NOTES:] = [f"Further such remarks on other files: {len(notes) - _NOTES:,}."]
    parts = [(place, table) for place, table in parts if len(table.frame)] or parts[:1]
    places, tables = zip(*parts, strict=True)
    first: Table = tables[0]
    if places == ("",):
        return first
    for place, table in parts:
        if (table.untyped, table.decimal_point) != (first.untyped, first.decimal_point):
            raise DataError(
                f"{places[0]} and {place} may spell numbers differently. "
                "Save them as one kind of file, with one separator."
            )
    starts = np.cumsum([0, *(len(table.frame) for table in tables)])

    def fetch(rows: Ints) -> pd.DataFrame:
        groups = zip(tables, np.split(rows, rows.searchsorted(starts[1:-1])), starts, strict=False)
        return _stacked([table.at(own - start) for table, own, start in groups if len(own)])

    index = np.concatenate([table.frame.index + i * PART for i, table in enumerate(tables)])
    frame = _stacked([table.frame for table in tables]).set_axis(pd.Index(index))
    origins = tuple((table.unit, place) for place, table in parts)
    return replace(first, frame=frame, origins=origins, notes=notes, fetch=fetch)


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the columns that all frames have."""
    names = [name for name in frames[0] if all(name in frame for frame in frames)]
    return pd.DataFrame({n: _column([frame[n] for frame in frames]) for n in names}, copy=False)


def _column(pieces: list[Cells]) -> Cells:
    if len({piece.dtype.kind for piece in pieces}) > 1:  # Beside floats, long ids would be rounded.
        pieces = [piece.astype(object) for piece in pieces]
    return pd.concat(pieces, ignore_index=True)
