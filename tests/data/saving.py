"""Rows of cells, saved as each kind of file."""

import csv
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([] if row == [None] else row for row in rows)
    return text.getvalue().encode()


def workbook(*sheets, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def json_lines(rows):
    pairs = (zip(rows[0], row, strict=True) for row in rows[1:])
    records = ({key: value for key, value in row if value is not None} for row in pairs)
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def parquet(columns, **options):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def totals(log):
    """Each arm's sum of rewards and number of people."""
    size = len(log.labels)
    pairs = zip(log.sums(log.reward, log.arm, size), log.sums(None, log.arm, size), strict=True)
    return dict(zip(log.labels, pairs, strict=True))
