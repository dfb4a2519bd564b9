"""Writing a file whole or not at all."""

import contextlib
import hashlib
import os
import stat
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from bandittest.errors import InputError

# A file's lock belongs to the whole process, so threads need one of their own.
_writing = threading.RLock()


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Validate a path, and expand a leading ``~``."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"Expected the path of a file, not {path!r}.")
    # Path.expanduser raises on a name such as "~trial.json".
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_whole(
    path: Path,
    content: str | bytes,
    *,
    private: bool = False,
    check: Callable[[], None] = lambda: None,
) -> None:
    """Write a draft beside `path`, flush it to disk, and only then put it in place.

    Text is written as UTF-8. A file keeps its permissions, and a new one that is `private` is its
    owner's alone. Writers of one path take turns, and `check` may raise to keep the old file.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    data = content.encode() if isinstance(content, str) else content
    # A path has one draft, so the next write clears whatever a killed one left.
    name = hashlib.sha256(os.fsencode(path.name.casefold())).hexdigest()[:16]
    draft = path.with_name(f".draft-{name}")
    try:
        with _writing:
            while not _try_writing(path, draft, data, private, check):
                pass
    except OSError as cause:
        raise InputError(
            f"Cannot write {path}: {cause.strerror or cause}. The file is unchanged. Check the "
            "permissions and the free space of its directory, or give another path."
        ) from cause


def _try_writing(
    path: Path, draft: Path, data: bytes, private: bool, check: Callable[[], None]
) -> bool:
    """Return False if another writer had the draft, once that one has finished or died."""
    kept = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    mode = kept | stat.S_IWUSR if kept is not None else 0o600 if private else 0o666
    try:
        stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except FileExistsError:
        _clear(draft)
        return False
    with stream:
        if not _holds(stream, draft):
            return False
        try:
            check()
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
            if not _holds(stream, draft):  # a signal handler wrote this path meanwhile
                return False
            if kept is not None:
                draft.chmod(kept)
            if sys.platform == "win32":
                stream.close()
            draft.replace(path)
        except BaseException:
            with contextlib.suppress(OSError):
                if not stream.closed and _holds(stream, draft):
                    draft.unlink()
            raise
    return True


def _clear(draft: Path) -> None:
    """Wait for the draft's writer, and remove the draft if that one died."""
    with contextlib.suppress(FileNotFoundError):
        if sys.platform == "win32" or draft.is_symlink():  # Windows refuses while it is open
            draft.unlink()
            return
        with draft.open("r+b") as stream:
            if _holds(stream, draft):
                draft.unlink()


def _holds(stream: BinaryIO, draft: Path) -> bool:
    """Lock an open file until it is closed, and tell whether it still is the draft."""
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.lockf(stream, fcntl.LOCK_EX)
    try:
        return os.path.samestat(os.fstat(stream.fileno()), draft.stat())
    except FileNotFoundError:
        return False
