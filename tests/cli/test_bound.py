import io
import json
import subprocess
import sys

import pandas as pd
import pytest

import bandittest as bt
from bandittest.cli.app import main

MEANS = (0.95, 0.9, 0.9, 0.9, 0.5)
COMMAND = ["bound", "--means", *map(str, MEANS), "--epsilon", "0.1"]


def test_the_text_is_the_summary(capsys):
    main([*COMMAND, "--alpha", "0.05"])
    assert capsys.readouterr().out == f"{bt.best_arm_bound(MEANS, 0.1, 0.05)}\n"


def test_json_holds_the_times(capsys):
    main([*COMMAND[:-1], "inf", "--format", "json"])
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["epsilon"], row["t_epsilon"]) == (None, pytest.approx(395.54154902909363))


def test_a_simulation_gives_the_pulls_to_plan_for_and_a_plot(capsys, tmp_path):
    options = "--simulate --algorithm dp-se --runs 50 --rng 1 --n-jobs 1 --format csv --plot"
    main([*COMMAND, *options.split(), str(tmp_path / "pulls.png")])
    expected = bt.simulate_best_arm(MEANS, 0.1, algorithm="dp-se", runs=50, rng=1, n_jobs=1).tidy()
    printed = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(printed, expected, check_dtype=False)
    assert (tmp_path / "pulls.png").read_bytes().startswith(b"\x89PNG")


def test_a_tolerance_simulates_a_tie(capsys):
    options = "--means 0.5 0.5 --epsilon 1 --simulate --tolerance 0.05 --rng 1 --n-jobs 1"
    main(["bound", *options.split()])
    expected = bt.simulate_best_arm([0.5, 0.5], 1, rng=1, n_jobs=1, tolerance=0.05)
    assert capsys.readouterr().out == f"{expected}\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--means 0.5 0.5 --epsilon 1", "tie for best"),
        ("--means 0.5 --epsilon 1", "needs 2 to"),
        ("--means 0.5 -0.1 --epsilon 1", r"in \[0, 1\]"),
        ("--means 0.6 0.4 --epsilon 0", "epsilon must be"),
        ("--means 0.6 0.4 --epsilon 1 --tolerance 0.1", "--tolerance needs --simulate"),
        ("--means 0.6 0.4 --epsilon 1 --n-jobs 1", "--n-jobs needs --simulate"),
        ("--means 0.6 0.4 --epsilon 1 --simulate --algorithm ttucb", "not private"),
    ],
)
def test_bad_input_is_one_message(options, message):
    with pytest.raises(SystemExit, match=f"error: .*{message}"):
        main(["bound", *options.split()])


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from bandittest.cli.app import main; main(['bound', '--help']); "
        "assert not {'numpy', 'pandas', 'scipy', 'numba', 'matplotlib'} & set(sys.modules)"
    )
    assert b"--means" in subprocess.check_output([sys.executable, "-c", script])
