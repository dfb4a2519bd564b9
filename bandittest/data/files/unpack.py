"""Compressed files, and the limit on what they may hold."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from bandittest.core.limits import MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO
from bandittest.errors import DataError

_BLOCK = 2**22
_ARCHIVE = "The file is an archive that is not a zip of one file. Unpack it, and give the folder."


def check_unpacked(size: int, packed: bytes) -> None:
    """Refuse a small file that would unpack to `size` bytes, before it fills the memory."""
    if size > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * len(packed)):
        raise DataError(
            f"The file is over the limit of what it may unpack to: {MAX_UNPACKED_BYTES:,} bytes, "
            f"or {MAX_UNPACKED_RATIO} times its size if that is more. Save it as plain CSV, or "
            "reduce it to counts."
        )


def _unzip(file: io.BytesIO) -> Any:
    """Open the one file in an archive, or return None for what is to be read as a workbook."""
    if not zipfile.is_zipfile(file):
        return None
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.\w", name)]
    if any(name.startswith(("xl/", "content.xml")) for name in names):
        return None
    if len(names) != 1:
        raise DataError(_ARCHIVE)
    return archive.open(names[0])


_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.input_stream(file, compression="zstd"),
    rb"PK\x03\x04": _unzip,
}


def unpack(content: bytes) -> bytes:
    """Return what a compressed file holds, and any other file as it is."""
    opener = next((opener for start, opener in _OPENERS.items() if re.match(start, content)), None)
    if opener and (stream := opener(io.BytesIO(content))) is not None:
        unpacked = io.BytesIO()
        with stream:
            while block := stream.read(_BLOCK):
                check_unpacked(unpacked.tell() + len(block), content)
                unpacked.write(block)
        content = unpacked.getvalue()
    if content.startswith((b"ustar\0", b"ustar  \0"), 257):
        raise DataError(_ARCHIVE)
    return content
