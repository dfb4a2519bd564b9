"""Large Parquet and CSV files, read a part at a time."""

import contextlib
import itertools
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from tqdm import tqdm

from bandittest.data.engines.needs import EveryRow
from bandittest.data.engines.plan import Plan
from bandittest.data.engines.source import PART_ROWS, Source, add_parts
from bandittest.data.engines.sums import cells_of
from bandittest.data.files.arrow import as_frame, text_size
from bandittest.data.files.read import read_content, read_files
from bandittest.data.files.request import Request
from bandittest.data.files.several import Paths, join, list_files, with_columns
from bandittest.data.files.totals import check_totals
from bandittest.data.files.unpack import check_unpacked
from bandittest.data.numbers import cast_text
from bandittest.data.table import SAMPLE_ROWS, Table, heading
from bandittest.errors import DataError

# Files with fewer rows of Parquet, or bytes of text, than these in all are simply read.
LARGE_ROWS, LARGE_BYTES = 2**21, 2**25
PART_BYTES, _HEAD_BYTES = 2**23, 2**20
_BUFFERED = {"buffer_size": _HEAD_BYTES, "pre_buffer": False}
_RUNS = 20
_TEXT = (".csv", ".tsv", ".txt")
_PACKED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_FAILURES = (DataError, OSError, ValueError, pa.ArrowException)


def file_source(paths: Paths, request: Request) -> Source | None:
    """Return the source for large files that can be streamed, and None for any others."""
    files = [Path(file).expanduser() for file in list_files(paths)[0]]
    # Whatever is wrong with a file, the ordinary reader says it best.
    with contextlib.suppress(*_FAILURES):
        if request.sheets or not all(file.is_file() for file in files):
            return None
        if all(map(_is_text, files)):
            if sum(file.stat().st_size for file in files) >= LARGE_BYTES:
                return _Text(paths, request)
        elif all(map(_is_parquet, files)) and sum(map(_parquet_rows, files)) >= LARGE_ROWS:
            return _Parquet(paths, request)
    return None


def _is_text(file: Path) -> bool:
    return Path(file.stem if file.suffix in _PACKED else file).suffix.lower() in _TEXT


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def _parquet_rows(file: Path) -> int:
    from pyarrow.parquet import read_metadata

    return int(read_metadata(file).num_rows)


class _Files(Source):
    """Files of one kind."""

    how = "as they were read"

    def __init__(self, paths: Paths, request: Request) -> None:
        self._paths, self._request = paths, request
        files, notes = list_files(paths)
        self._files = {Path(file).expanduser(): columns for file, columns in files.items()}
        listed, heads = list(self._files), dict[Path, Table]()
        spaced = listed[:: -(-len(listed) // _RUNS)]
        for file in dict.fromkeys([*spaced, *listed]):
            if sum(len(head.frame) for head in heads.values()) < SAMPLE_ROWS:
                first = self._first(file, -(-SAMPLE_ROWS // len(spaced)))
                heads[file] = with_columns(first, request.names, self._files[file])
        places = {file: repr(str(file)) if self._files[file] else "" for file in listed}
        self.head = join([(places[file], heads[file]) for file in listed if file in heads])
        self.head.notes[:] = notes

    def cells(self, plan: Plan, ordered: bool) -> Any:
        try:
            return add_parts((cells_of(part, plan) for part in self._each(plan)), ordered)
        except _FAILURES:
            raise EveryRow("the files are not all plain tables of one layout") from None

    def rows(self) -> Table:
        return read_files(self._paths, self._request)

    def _each(self, plan: Plan) -> Iterator[Any]:
        sizes = {file: file.stat().st_size for file in self._files}
        options = {"unit": "B", "unit_scale": True, "delay": 1, "leave": False, "disable": None}
        with tqdm(total=sum(sizes.values()), desc="Reading", **options) as bar:
            for file, size in sizes.items():
                before = bar.n
                for columns, done in self._parts(file, plan):
                    yield pa.table({plan.label("key", n): cells for n, cells in columns.items()})
                    bar.update(before + int(done * size) - bar.n)

    def _asked(self, file: Path) -> Request:
        return self._request._replace(spare=frozenset(map(heading, self._files[file])))

    @abstractmethod
    def _first(self, file: Path, rows: int) -> Table:
        """Return up to so many rows, with at least the columns in use."""

    @abstractmethod
    def _parts(self, file: Path, plan: Plan) -> Iterator[tuple[dict[str, Any], float]]:
        """Yield each part's columns in use, and the share of the file that has been read."""


class _Parquet(_Files):
    def _first(self, file: Path, rows: int) -> Table:
        from pyarrow.parquet import ParquetFile, read_schema

        schema = read_schema(file)
        with ParquetFile(file, read_dictionary=schema.names, **_BUFFERED) as opened:
            batches = itertools.islice(opened.iter_batches(rows), 1)
            table = pa.Table.from_batches(batches, opened.schema_arrow)
        check_unpacked(text_size(table), b"")
        frame = as_frame(table.cast(schema))
        return Table(frame, fetch=frame.take)

    def _parts(self, file: Path, plan: Plan) -> Iterator[tuple[dict[str, Any], float]]:
        from pyarrow.parquet import ParquetFile, read_schema

        header, done = read_schema(file).names, 0
        found = {name: header[i] for name, i in self._asked(file).find(header).items()}
        found = {name: own for name, own in found.items() if name in plan.columns}
        constants = {heading(name): value for name, value in self._files[file].items()}
        keys = [own for name, own in found.items() if name in plan.keys]
        with ParquetFile(file, read_dictionary=keys, **_BUFFERED) as opened:
            # Asked for all row groups at once, Arrow keeps each until the last is read.
            for group in range(opened.num_row_groups):
                for batch in opened.iter_batches(PART_ROWS, [group], list({*found.values()})):
                    columns = {
                        name: batch[found[name]]
                        if name in found
                        else pa.repeat(constants[heading(name)], len(batch))
                        for name in plan.columns
                    }
                    yield columns, (done := done + len(batch)) / opened.metadata.num_rows


class _Text(_Files):
    """Each part goes to the ordinary reader as a small file with the same header."""

    def _first(self, file: Path, rows: int) -> Table:
        for table, _ in self._tables(file, _HEAD_BYTES, None):
            return table.keep(table.frame.index < table.frame.index[0] + rows)
        raise DataError("The file has no rows.")

    def _parts(self, file: Path, plan: Plan) -> Iterator[tuple[dict[str, Any], float]]:
        # A key stays text, so that it is spelled alike in every part.
        measure = self._request.measure if self._request.measure in plan.variables else None
        for table, done in self._tables(file, PART_BYTES, measure):
            table = with_columns(table, self._request.names, self._files[file])
            check_totals(table)
            if table.notes or table.decimal_point != self.head.decimal_point:
                raise DataError("The part is not like the first.")
            frame = table.frame
            columns = {name: pa.array(frame[name]) for name in plan.keys}
            yield columns | {name: _numbers(table, name) for name in plan.variables}, done

    def _tables(self, file: Path, size: int, measure: str | None) -> Iterator[tuple[Table, float]]:
        top, rest, total = b"", b"", max(file.stat().st_size, 1)
        asked = self._asked(file)._replace(measure=measure)
        with pa.OSFile(str(file)) as raw, pa.input_stream(raw, _PACKED.get(file.suffix)) as stream:
            while text := rest + (more := stream.read(size)):
                end = _last_line_end(text) if len(more) == size else len(text)
                content, rest = top + text[:end], text[end:]
                [table] = read_content(content, asked).values()
                if not table.untyped or b"\0" in content[:100]:
                    raise DataError("The file is not plain text.")
                if len(table.frame):
                    lines = content[:_HEAD_BYTES].splitlines(True) if not top else ()
                    top = top or b"".join(lines[: table.frame.index[0] - 1])
                    yield table, raw.tell() / total


def _last_line_end(text: bytes) -> int:
    """Return where the last whole line ends, outside quotes."""
    end, quotes = len(text), text.count(b'"')
    while (found := text.rfind(b"\n", 0, end)) >= 0:
        quotes, end = quotes - text.count(b'"', found, end), found
        if quotes % 2 == 0:
            return end + 1
    raise DataError("No line ends.")


def _numbers(table: Table, name: str) -> Any:
    """Convert plain numbers. Any other spelling is judged from the whole column."""
    if table.frame[name].dtype.kind == "f":
        return pa.array(table.frame[name])
    text = table.frame[name].astype("str")
    if not table.decimal_point:
        if text.str.contains(".", regex=False).any():
            raise DataError("The point may set off thousands.")
        text = text.str.replace(",", ".", regex=False)
    if (numbers := cast_text(text, pa.float64())) is None:
        raise DataError("A number is not plain.")
    return numbers
