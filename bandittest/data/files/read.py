"""The door to files: local ones or standard input, whose kind is told by their content."""

import contextlib
import csv
import lzma
import math
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from bandittest.core.page import printable
from bandittest.data.files.arrow import is_parquet, read_feather, read_parquet
from bandittest.data.files.delimited import read_delimited
from bandittest.data.files.records import JSON, read_records
from bandittest.data.files.request import Request
from bandittest.data.files.several import Paths, join, list_files, with_columns
from bandittest.data.files.statistical import STATISTICAL, read_statistical
from bandittest.data.files.unpack import unpack
from bandittest.data.files.workbook import is_workbook, read_workbook
from bandittest.data.table import Table, heading
from bandittest.errors import DataError, InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (OSError, EOFError, ValueError, OverflowError, RuntimeError, csv.Error, pa.ArrowException)


def read_files(paths: Paths, request: Request) -> Table:
    """Return the named columns of a file, or of several one after another."""
    files, notes = list_files(paths)
    parts = []
    for path, columns in files.items():
        name = repr(str(path)) if columns else ""
        asked = request._replace(spare=frozenset(map(heading, columns)))
        if len(asked.spare & set(map(heading, request.names))) == len(request.names):
            asked = request  # Some name must show where the header is.
        try:
            with opened(path) as content:
                sheets = read_content(content, asked)
                for sheet, table in sheets.items():
                    own = columns | ({"sheet": sheet} if sheet else {})
                    table = with_columns(table, request.names, own)
                    place = f"sheet {sheet!r}" if sheet and (name or len(sheets) > 1) else ""
                    parts.append((" of ".join(filter(None, [place, name])), table))
        except DataError as error:
            if not name or name in str(error):
                raise
            raise DataError(f"{error} (In {name}.)") from None
    table = join(parts)
    return replace(table, notes=notes + table.notes)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """Give a file's bytes, unpacked, and turn any failure to make sense of them into our error."""
    try:
        yield unpack(
            sys.stdin.buffer.read() if str(path) == "-" else Path(path).expanduser().read_bytes()
        )
    except InputError:
        raise
    except FileNotFoundError:
        raise DataError(f"There is no file {str(path)!r}. Give the path of a local file.") from None
    except MemoryError:
        raise DataError(
            "The file is over the limit of this machine's memory. Save fewer rows or columns."
        ) from None
    except (*_DAMAGE, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot read {str(path)!r}: {printable(error)}") from None


def read_content(content: bytes, request: Request) -> dict[str, Table]:
    """Return at least the named columns of each sheet; other files have one, without a name.

    Parquet never gives everything, since pandas cannot hold all of its types as they are.
    """
    if is_workbook(content):
        return read_workbook(content, request)
    if request.sheets:
        raise DataError("The file is not a workbook, so leave out sheet=.")
    if is_parquet(content):
        return {"": read_parquet(content, request)}
    if content.startswith(b"ARROW1\0"):
        return {"": read_feather(content, request)}
    if found := STATISTICAL.match(content):
        return {"": read_statistical(content, request, str(found.lastgroup))}
    content = content if content.isascii() else _utf8(content)
    if found := JSON.match(content):
        return {"": read_records(content, request, bool(found["array"]))}
    return {"": read_delimited(content, request)}


def _utf8(content: bytes) -> bytes:
    # A table is not prose, so the library's score for how messy a text looks must not decide.
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not matches:
        raise DataError("The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    return content if match.encoding == "utf_8" else str(match).encode()
