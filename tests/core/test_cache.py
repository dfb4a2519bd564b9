"""Each test runs a small loop in fresh processes, on a copy of the package's core."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bandittest

FILES = {
    "__init__.py": "",
    "constant.py": "FACTOR = 2\n",
    "middle.py": "from bandittest.constant import FACTOR\n",
    "loop.py": "from bandittest import middle\ndef times(x): return middle.FACTOR * x\n",
}
PRELUDE = """
import sys
from bandittest.core.compiled import compiled
from bandittest.loop import times
sys.stderr.isatty = lambda: True
"""
COMPILING = "bandittest is compiling"


@pytest.fixture
def package(tmp_path):
    source, copy = Path(bandittest.__file__).parent, tmp_path / "bandittest"
    shutil.copytree(source / "core", copy / "core", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "errors.py", copy)
    for name, text in FILES.items():
        (copy / name).write_text(text)
    return copy


def run(package, script="print(compiled(times)(10))", **variables):
    """Return what the script prints, and how often it says that it compiles."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")} | variables
    command = [sys.executable, "-B", "-c", PRELUDE + script]
    done = subprocess.run(command, cwd=package.parent, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(line.startswith(COMPILING) for line in done.stderr.splitlines())
    return done.stdout.strip(), done.stderr.count(COMPILING)


def test_code_is_kept_until_a_file_that_it_imports_changes(package):
    assert run(package) == ("20", 1)
    (package / "unrelated.py").write_text("FACTOR = 5\n")
    assert run(package) == ("20", 0)
    (package / "constant.py").write_text("FACTOR = 3\n")
    assert run(package) == ("30", 1)
    assert len(list(package.rglob("*.nbc"))) == 1


def test_old_code_in_memory_is_not_kept_under_the_new_source(package):
    upgrade = "import time; time.sleep(0.05); open('bandittest/constant.py', 'w').write('FACTOR=3')"
    assert run(package, f"{upgrade}; print(compiled(times)(10))") == ("20", 1)
    assert run(package) == ("30", 1)


def test_a_damaged_file_is_replaced(package):
    run(package)
    (file,) = package.rglob("*.nbc")
    content = bytearray(file.read_bytes())
    content[len(content) // 4] ^= 1
    file.write_bytes(content)
    assert [run(package), run(package)] == [("20", 1), ("20", 0)]


@pytest.mark.skipif(sys.platform != "linux", reason="knows where Linux keeps a user's cache")
def test_no_folder_for_the_cache_is_no_error(package):
    # A file in a folder's place stops root too, as permissions would not.
    (blocked := package / "__pycache__").touch()
    script = "print(compiled(times)(10), compiled(times)(0.5), compiled(times).stats.cache_path)"
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert run(package, script, **home) == ("20 1.0 None", 1)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_full_disk_is_no_error(package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(package, f"{limit}; print(compiled(times)(10))") == ("20", 1)
    assert list((package / "__pycache__").iterdir()) == []


def test_only_a_terminal_is_told(package):
    assert run(package, "del sys.stderr.isatty; print(compiled(times)(10))") == ("20", 0)


def test_ctrl_c_stops_the_compiler_even_where_python_would_drop_it(package):
    script = """
import signal
from numba.core import event
class Finaliser:
    def __del__(self): signal.raise_signal(signal.SIGINT)
class Press(event.Listener):
    def on_start(self, _): Finaliser()
    def on_end(self, _): pass
try:
    with event.install_listener("numba:compile", Press()):
        compiled(times)(10)
except KeyboardInterrupt:
    print(len(compiled(times).signatures), compiled(times)(10))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
"""
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    assert run(package, prelude + script) == ("0 20", 1)


def test_a_source_that_cannot_be_read_is_no_error(package):
    assert run(package, "print(compiled(eval('lambda x: x + 1'))(1))") == ("2", 1)
