import os
import subprocess
import sys

import pytest

from bandittest.core.files import write_whole

PRELUDE = (
    "import os, sys, pathlib; from bandittest.core.files import write_whole\n"
    "path = pathlib.Path(sys.argv[1])\n"
)


@pytest.mark.parametrize(("content", "stored"), [("é\r\n", b"\xc3\xa9\r\n"), (b"\xff", b"\xff")])
def test_text_and_bytes_are_written_as_they_are(tmp_path, content, stored):
    write_whole(path := tmp_path / ("a" * 255), content)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (stored, [path])


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    write_whole(path := tmp_path / "file", "old")
    with pytest.raises(ZeroDivisionError):
        write_whole(path, "new", check=lambda: 1 / 0)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_the_drafts_of_killed_writes_do_not_pile_up(tmp_path):
    script = PRELUDE + "os.fsync = lambda _: os.kill(os.getpid(), 9); write_whole(path, 'lost')"
    for _ in range(3):
        subprocess.run([sys.executable, "-c", script, path := tmp_path / "file"])
        assert len(list(tmp_path.iterdir())) == 1
    write_whole(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs file locks")
def test_no_process_writes_between_a_check_and_its_write(tmp_path):
    write_whole(path := tmp_path / "count", "0")
    script = PRELUDE + (
        "def check(): assert int(path.read_text()) == count\n"
        "added = 0\n"
        "while added < 30:\n"
        "    count = int(path.read_text())\n"
        "    try: write_whole(path, str(count + 1), check=check); added += 1\n"
        "    except AssertionError: pass"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert path.read_text() == "90"


@pytest.mark.skipif(os.name != "posix", reason="needs to delete an open file")
def test_a_write_from_inside_a_write_does_not_hang(tmp_path):
    path = tmp_path / "file"
    write_whole(path, "outer", check=lambda: path.exists() or write_whole(path, "as on a signal"))
    assert (path.read_text(), list(tmp_path.iterdir())) == ("outer", [path])
