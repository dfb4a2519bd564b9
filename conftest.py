"""Settings that the tests and the doctests share."""

import os
import signal

import pytest
from hypothesis import settings

from tests.folders import LOCAL_DATA, ROOT

os.environ.setdefault("MPLBACKEND", "agg")
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def local_data():
    """The folder of real logs that may not be redistributed; tests skip without it."""
    if not LOCAL_DATA.is_dir():
        pytest.skip("set BANDITTEST_DATA to a folder with the logs that data/README.md lists")
    return LOCAL_DATA


@pytest.fixture(autouse=True)
def _doctests_run_in_a_scratch_folder(request):
    """Let examples read data/ and write files without touching the checkout."""
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        (folder / "data").symlink_to(ROOT / "data")
        request.getfixturevalue("monkeypatch").chdir(folder)
