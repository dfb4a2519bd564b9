"""Outsize files are read, or meet a stated limit."""

import csv
import gzip
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from bandittest.data.files.whole import read_whole_file
from bandittest.data.read import read_log
from bandittest.errors import DataError
from tests.data.saving import parquet, workbook, written, zipped


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "log"

    return write


@pytest.mark.parametrize("before", [0, 300])
@pytest.mark.parametrize("cell", ["x" * 200_000, "x" * 3_000_000, "x,\n" * 1_000_000], ids=len)
def test_a_long_cell_is_read(cell, before, save):
    limit = csv.field_size_limit()
    path = save("arm,y,note\n" + "a,0,\n" * before + f'a,1,"{cell}"\nb,2,\n')
    assert read_log("y ~ arm", path).reward.tolist() == [0] * before + [1, 2]
    assert read_whole_file(path, "y").to_frame()["note"][before] == cell
    assert csv.field_size_limit() == limit


def test_a_line_and_a_header_have_limits(save):
    with pytest.raises(DataError, match="Line 2 is over the limit of 16,000,000"):
        read_log("y ~ arm", save("arm,y\n" + "x" * 16_000_001))
    with pytest.raises(DataError, match="limit of 100,000 columns"):
        read_log("y ~ arm", save("arm,y" + "," * 100_000))


def test_json_lines_with_a_new_key_in_each_row(save):
    rows = ({"arm": i % 2, "y": i, f"k{i}": 1} for i in range(10_000))
    path = save("\n".join(map(json.dumps, rows)))
    assert read_log("y ~ arm", path).reward.tolist() == list(range(10_000))
    with pytest.raises(DataError, match="10,000 lines have 10,002 different keys"):
        read_whole_file(path, "y")


def shared_text(text, uses):
    """A workbook that stores one text and refers to it from many cells, as Excel does."""
    file = io.BytesIO()
    cells = "".join(f'<row><c r="A{i + 1}" t="s"><v>0</v></c></row>' for i in range(uses))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{text}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", f"<sheetData>{cells}</sheetData>")
    return file.getvalue()


PACKED = {
    "gzip": lambda: gzip.compress(b"arm,y\n" + b"a,1\n" * 10**6),
    "zip": lambda: zipped({"log.csv": b"arm,y\n" + b"a,1\n" * 10**6}),
    "Feather": lambda: written(pd.DataFrame({"arm": [0] * 10**6, "y": 0}).to_feather),
    "workbook": lambda: workbook([["arm", "y"]] + [[f"{i}" + "a" * 30_000, 1] for i in range(99)]),
    "shared text": lambda: shared_text("a" * 30_000, 99),
    "Parquet rows": lambda: parquet({"arm": pa.repeat(0, 10**6), "y": pa.repeat(0, 10**6)}),
    "Parquet text": lambda: parquet({"arm": ["a" * 30_000] * 99, "y": [0] * 99}),
}


@pytest.mark.parametrize("kind", PACKED)
def test_a_small_file_may_not_unpack_without_end(kind, save, monkeypatch):
    for module in ("unpack", "workbook"):
        monkeypatch.setattr(f"bandittest.data.files.{module}.MAX_UNPACKED_BYTES", 10**6)
    with pytest.raises(DataError, match="limit of what it may unpack to"):
        read_log("y ~ arm", save(PACKED[kind]()))


def test_a_far_cell_counts_only_if_it_is_filled(save):
    book, path = openpyxl.Workbook(), save("")
    for row in [["arm", "y"], ["a", 1], ["b", 2]]:
        book.active.append(row)
    book.active["XFD2000"].number_format = "0.0"
    book.save(path)
    assert read_log("y ~ arm", path).reward.tolist() == [1, 2]
    book.active["XFD2000"] = 1
    book.save(path)
    with pytest.raises(DataError, match="spans 2,000 rows and 16,384 columns"):
        read_log("y ~ arm", path)
