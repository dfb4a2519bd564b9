"""The files that one copy of a trial has loaded or saved, and when it may replace one."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bandittest.api.trials.conduct import Conduct
from bandittest.api.trials.database import is_database
from bandittest.api.trials.ledger import Book, Ledger, everything
from bandittest.api.trials.rows import Row
from bandittest.api.trials.saved import State, decode_state, encode_state
from bandittest.core.files import expand_path, write_whole
from bandittest.errors import DataError, InputError, TrialError

_SECOND_RELEASE = "two copies could release the same batch, which doubles its epsilon"


class Files:
    """The files of one copy of a trial, remembered so that it never undoes another copy's work.

    A curator's running trial has at most one file. A release is written to it, provided that no
    other copy has changed it, before the release takes effect. So only one is made for a batch.
    """

    def __init__(self, is_loaded: bool = False) -> None:
        self._loaded = is_loaded
        self._known: dict[Path, set[bytes]] = {}  # digests of what each file may hold
        self._process_id: int | None = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_process_id": None}

    def read(self, path: str | os.PathLike[str]) -> State:
        """Read a saved trial, or say why it cannot be trusted."""
        file, name = expand_path(path), os.fspath(path)
        try:
            content = file.read_bytes()
        except OSError as cause:
            raise DataError(f"Cannot read {name}: {cause.strerror}.") from cause
        self._loaded, self._known[file.resolve()] = True, {_fingerprint(content)}
        return decode_state(content, name)

    def write(self, path: str | os.PathLike[str], state: State, overwrite: bool) -> None:
        """Save a trial, unless that would lose a file's content or allow a second release."""
        file, content = expand_path(path).resolve(), encode_state(state)
        new, known_before = _fingerprint(content), self._known
        if state.can_release:
            self._check_single_file(file)

        def check() -> None:
            if is_database(file):
                raise TrialError(
                    f"{os.fspath(path)} is a store or another database, which a save never "
                    "replaces. A store keeps every step by itself; for a copy, give another name."
                )
            if file.exists() and state.can_release and file in self._known:
                self._check_unchanged(file)
            elif file.exists() and not overwrite and self._would_lose(file, state):
                raise TrialError(
                    f"{os.fspath(path)} exists, and holds other data or steps saved from another "
                    "copy of the trial, which would be lost. Load it again, or save this copy "
                    "under another name. To replace it all the same, pass overwrite=True."
                )
            # Ctrl-C may leave either the old content or the new.
            self._known = known_before | {file: {*known_before.get(file, ()), new}}

        try:
            write_whole(file, content, private=True, check=check)
        except InputError:  # the file is unchanged
            self._known = known_before
            raise
        self._known = ({} if state.can_release else known_before) | {file: {new}}

    def run_releasing_step[T](
        self, conduct: Conduct, ledger: Ledger, step: Callable[[Book], T]
    ) -> T:
        """Run a step of a curator's trial in memory, and write any release to its file."""
        written: dict[Path, set[bytes]] = {}

        def run_and_save(book: Book) -> T:
            release_count = len(book.progress.tally.releases)
            result = step(book)
            if len(book.progress.tally.releases) > release_count:
                self._check_not_copied()
                for file in self._known:
                    progress, rows = everything(book)
                    content = encode_state(State(conduct, progress.tally, rows))
                    check = partial(self._check_unchanged, file)
                    write_whole(file, content, private=True, check=check)
                    written[file] = {_fingerprint(content)}
            return result

        result = ledger.write(run_and_save)
        # Only after the commit: an interrupted copy must reload the release, not draw another.
        self._known |= written
        return result

    def _check_not_copied(self) -> None:
        if not self._known and self._process_id != os.getpid():
            raise TrialError(
                "This is a pickled or forked copy of a curator's trial that has no file, and "
                f"{_SECOND_RELEASE}. To share a trial between processes, start it with store=."
            )

    def _check_single_file(self, file: Path) -> None:
        self._check_not_copied()
        for other in self._known:
            if other != file and other.exists():
                raise TrialError(
                    f"This curator's trial is saved in {other}, and {_SECOND_RELEASE}. Save it to "
                    "that path until it is done."
                )

    def _check_unchanged(self, file: Path) -> None:
        if not file.exists():
            raise TrialError(
                f"{file} is missing, and a curator's trial writes each release to its file. Load "
                "the file from its new path or, if it was deleted, save the trial again."
            )
        if file.stat().st_nlink > 1:  # replacing the file would leave the old state at the link
            raise TrialError(f"{file} has another hard link, and {_SECOND_RELEASE}. Remove it.")
        if _fingerprint(file.read_bytes()) not in self._known[file]:
            raise TrialError(
                f"{file} has changed since this copy of the curator's trial loaded or saved it, "
                f"and {_SECOND_RELEASE}. Load it again, and repeat the steps that it lacks."
            )

    def _would_lose(self, file: Path, state: State) -> bool:
        """Return whether an existing file holds anything but an earlier state of this trial."""
        if not file.stat().st_size:
            return False
        if file in self._known:
            return _fingerprint(file.read_bytes()) not in self._known[file]
        if not self._loaded:  # a trial that was started anew is no copy, even with the same seed
            return True
        try:
            saved = decode_state(file.read_bytes(), file.name)
        except DataError:
            return True
        return _get_identity(saved) != _get_identity(state) or not _is_behind(
            saved.rows, state.rows
        )


def _fingerprint(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _get_identity(state: State) -> tuple[Any, ...]:
    """Return what no step changes: the design, the arms and the generator's increment."""
    return state.conduct.design, state.conduct.arms, state.tally.rng["state"]["inc"]


def _is_behind(saved: list[Row], rows: list[Row]) -> bool:
    """Tell whether `rows` has all that is `saved`. A waiting arm without a unit is drawn again."""
    kept = [row for row in saved if row.unit is not None or row.status != "waiting"]
    return len(kept) <= len(rows) and all(
        (old.unit, old.arm) == (new.unit, new.arm)
        and (old.status == "waiting" or (old.status, old.report) == (new.status, new.report))
        for old, new in zip(kept, rows, strict=False)
    )
