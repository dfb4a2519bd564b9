import os
import subprocess
import sys

import pytest

from bandittest.cli.app import main

COMMAND = [sys.executable, "-m", "bandittest"]


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.csv").write_text("arm,y\n" + "a,0\nb,1\na,1\nb,1\n" * 5)
    return path


def test_help_describes_each_command(capsys):
    main(["--help"])
    shown = " ".join(capsys.readouterr().out.split())
    for line in ("bound Bound the", "power Solve for", "privatize Copy a", "simulate Measure a"):
        assert line in shown
    assert "test Test a" in shown


@pytest.mark.skipif(os.name != "posix", reason="needs pipes that break")
def test_a_reader_that_leaves_is_no_error_and_costs_no_file(log):
    read, write = os.pipe()
    os.close(read)
    plot = log.with_suffix(".svg")
    for arguments in (["--help"], ["test", log, "y ~ arm", "--plot", plot]):
        done = subprocess.run([*COMMAND, *arguments], stdout=write, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (0, b"")
    os.close(write)
    assert plot.read_text().rstrip().endswith("</svg>")


@pytest.mark.skipif(os.name != "posix", reason="needs locales")
def test_an_accent_in_a_name_survives_an_ascii_locale(log):
    output = os.fsencode(log.parent) + "/privé.csv".encode()
    options = ["--column", "y", "--mechanism", "laplace", "--epsilon", "1", "--output", output]
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert output in subprocess.check_output([*COMMAND, "privatize", log, *options], env=env)
    assert os.path.isfile(output)  # noqa: PTH113
