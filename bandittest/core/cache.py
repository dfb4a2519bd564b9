"""Machine code on disk, which is never stale and never a cause of failure.

numba's own cache notices no edit outside the function's file, runs whatever a damaged file holds,
and raises if it cannot write. This keeps its choice of folder and replaces its files.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
import types
from pathlib import Path
from typing import Any

from bandittest.core.files import write_whole
from bandittest.core.sources import source_digest


class Cache:
    """What a numba dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: types.FunctionType, options: dict[str, Any]) -> None:
        import numba
        from numba.core.caching import FunctionCache

        self.cache_path: str | None = None
        self._disk: Any = None
        # RuntimeError is numba's answer when no folder can be written.
        with contextlib.suppress(RuntimeError, OSError, SyntaxError):
            file = Path(function.__code__.co_filename)
            if digest := source_digest(file, Path(__file__).with_name("compiled.py")):
                disk = FunctionCache(function)
                stem = Path(disk.cache_path, f"{file.stem}.{function.__name__}")
                variant = repr((function.__qualname__, options, sys.implementation.cache_tag))
                disk._cache_file = _Files(stem, variant, digest + numba.__version__.encode())
                self._disk, self.cache_path = disk, disk.cache_path

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the machine code for these types, or None to have it compiled."""
        if self._disk:
            with contextlib.suppress(Exception):
                if (found := self._disk.load_overload(signature, context)) is not None:
                    return found
        _announce(kept=self._disk is not None)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep the machine code for these types, if the disk allows."""
        if self._disk:
            with contextlib.suppress(Exception):
                self._disk.save_overload(signature, result)


class _Files:
    """One file for each signature, sealed with a digest of its content and of the source.

    A stale file thus fails the same check as a damaged one, and is written over.
    """

    def __init__(self, stem: Path, variant: str, source: bytes) -> None:
        self._stem, self._variant, self._source = stem, variant, source

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        seal, payload = content[:32], content[32:]
        if seal != self._seal(payload):
            return None
        saved_key, code = pickle.loads(payload)
        return code if saved_key == key else None

    def save(self, key: Any, code: Any) -> None:
        from numba.core.serialize import dumps

        payload = dumps((key, code))
        write_whole(self._path(key), self._seal(payload) + payload)

    def _path(self, key: Any) -> Path:
        signature, processor, *_ = key
        name = hashlib.sha256(repr((self._variant, signature, processor)).encode()).hexdigest()
        return Path(f"{self._stem}-{name[:16]}.nbc")

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._source + payload).digest()


def _announce(kept: bool) -> None:
    if sys.stderr and sys.stderr.isatty():
        _say_once(
            "bandittest is compiling its loops, which can take half a minute. "
            + ("They are kept for next time." if kept else "Set NUMBA_CACHE_DIR to keep them.")
        )


@functools.cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
