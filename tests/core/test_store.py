import os
import signal
import sqlite3
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bandittest.core.store import Format, Store
from bandittest.errors import DataError, InputError, TrialError
from tests.children import finish, fork

LOG = Format("log", 1)
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and permissions")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def create(db):
    db.execute("CREATE TABLE t (n INTEGER PRIMARY KEY, filler)")


def count(db):
    return db.execute("SELECT count(*) FROM t").fetchone()[0]


def append(db, size=0):
    """Read and then write, so that two writers at once would collide."""
    db.execute("INSERT INTO t VALUES (?, zeroblob(?))", (count(db), size))
    return count(db)


def die(db):
    append(db, 5_000_000)  # more than the cache holds, so that it reaches the file
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?#%é.db"


@pytest.fixture
def store(path):
    return Store(path, LOG, create)


def test_a_store_is_created_once_and_is_one_file(store, path):
    assert store.write(append) == 1
    assert Store(path, LOG, create).read(count) == Store(path, LOG).read(count) == 1
    assert Store(path, Format("log", 2), create).version == 1
    assert list(path.parent.iterdir()) == [path]
    assert store.read(lambda db: db.execute("PRAGMA synchronous").fetchone()) == (3,)


@posix
@pytest.mark.parametrize("empty_file", [False, True])
def test_the_file_and_its_journal_are_the_owners_alone(path, empty_file):
    def modes(db):
        append(db)
        return [stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()]

    if empty_file:
        path.touch(0o666)
    assert Store(path, LOG, create).write(modes) == [0o600, 0o600]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, sqlite3.IntegrityError])
def test_work_that_raises_changes_nothing(store, failure):
    def work(db):
        append(db)
        raise failure

    with pytest.raises(failure):
        store.write(work)
    assert store.write(append) == 1


def test_a_step_inside_a_step_is_refused(store):
    with pytest.raises(TrialError, match="middle of a step"):
        store.write(lambda db: (append(db), store.write(append)))
    assert store.read(count) == 0


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 2", "version 2.*Upgrade"),
        ("PRAGMA application_id = 0", "another program's"),
        ("UPDATE store SET kind = 'diary'", "holds a diary, not a log"),
        ("DROP TABLE store", "damaged"),
    ],
)
def test_other_databases_are_refused_and_left_alone(store, path, sql, message):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(sql)
    before = path.read_bytes()
    with pytest.raises(DataError, match=message):
        Store(path, LOG, create)
    assert path.read_bytes() == before


@pytest.mark.parametrize("spoil", [lambda b: b[:5000], lambda b: b[:50], lambda b: b"y,arm\n" * 99])
def test_damaged_files_are_refused_and_left_alone(store, path, spoil):
    path.write_bytes(content := spoil(path.read_bytes()))
    with pytest.raises(DataError, match="damaged"):
        Store(path, LOG, create)
    assert path.read_bytes() == content


def test_bad_paths_are_refused(path):
    with pytest.raises(DataError, match="Cannot read"):
        Store(path, LOG)
    assert not path.exists()
    with pytest.raises(DataError, match="Cannot create"):
        Store(path / "inner.db", LOG, create)
    with pytest.raises(InputError, match="folder"):
        Store(path.parent, LOG, create)
    for name in (True, ":memory:"):
        with pytest.raises(InputError, match="path of a file"):
            Store(name, LOG, create)


@posix
def test_nothing_is_acknowledged_into_a_deleted_file(store, path):
    path.unlink()
    with pytest.raises(TrialError, match="moved"):
        store.write(append)


def test_a_busy_store_says_so_and_recovers(store, path):
    impatient = Store(path, LOG, timeout=0.05)
    for call in (lambda: impatient.write(append), lambda: impatient.read(count)):
        with pytest.raises(TrialError, match="in use"):
            store.write(lambda db, call=call: call())
    assert impatient.write(append) == 1


def test_a_full_store_says_so_and_loses_nothing(store):
    store.write(append)
    store.read(lambda db: db.execute("PRAGMA max_page_count = 5").fetchall())
    with pytest.raises(TrialError, match="full"):
        store.write(lambda db: append(db, 100_000))
    assert store.write(append) == 2


@posix
@pytest.mark.parametrize("room", [0, 5000, 30_000])
def test_writes_that_the_system_refuses_lose_nothing(store, room):
    def fill():
        import resource

        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        with pytest.raises(TrialError, match="full"):
            store.write(lambda db: append(db, 100_000))
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert store.write(append) == 2

    store.write(append)
    assert finish(fork(fill)) == 0
    assert store.read(count) == 2


@posix
def test_a_killed_creation_leaves_no_store(path):
    assert finish(fork(lambda: Store(path, LOG, lambda db: (create(db), die(db))))) < 0
    assert path.stat().st_size
    with pytest.raises(DataError, match="no log was started"):
        Store(path, LOG)
    assert Store(path, LOG, create).write(append) == 1


@posix
def test_a_killed_transaction_is_undone(store):
    assert finish(fork(lambda: (store.write(append), store.write(die)))) < 0
    assert store.write(append) == 2


@posix
def test_threads_and_processes_create_and_write_at_once(path):
    def work():
        shared = Store(path, LOG, create)
        with ThreadPoolExecutor(3) as pool:
            list(
                pool.map(lambda i: (Store(path, LOG) if i % 2 else shared).write(append), range(20))
            )

    assert [finish(child) for child in [fork(work) for _ in range(4)]] == [0] * 4
    assert Store(path, LOG).read(count) == 80


@posix
def test_a_fork_waits_for_another_threads_transaction(store):
    inside = threading.Event()
    slow = threading.Thread(
        target=store.write, args=[lambda db: (append(db), inside.set(), time.sleep(0.1))]
    )
    slow.start()
    inside.wait()
    assert finish(fork(lambda: store.write(append))) == 0
    slow.join()
    assert store.write(append) == 3
