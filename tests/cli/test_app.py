import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bandittest as bt
from bandittest.cli.app import main

DATA = Path(__file__).parents[2] / "data"
INDO = ["test", str(DATA / "indo_rct.csv"), "outcome ~ rx"]
RATES = "--assignment randomized --baseline 0.19 --effect -0.01"


@pytest.fixture
def rows(capsys):
    def run(*arguments):
        main([*arguments, "--format", "json"])
        return json.loads(capsys.readouterr().out)

    return run


def command(*arguments, **options):
    line = [sys.executable, "-m", "bandittest", *arguments]
    return subprocess.run(line, capture_output=True, text=True, **options)


@pytest.mark.parametrize("name", ["", "test", "privatize", "power", "simulate", "bound"])
def test_help_loads_no_heavy_library(name):
    script = (
        "import atexit, sys; from bandittest.cli.app import main;"
        "atexit.register(lambda: print({'numpy', 'pandas', 'scipy'} & set(sys.modules)));"
        f"main('{name} --help'.split())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Usage" in printed
    assert printed.endswith("set()\n")


def test_the_three_formats_show_pythons_result(capsys, rows):
    result = bt.SequentialTwoArmTest().fit(INDO[2], INDO[1])
    main(INDO)
    assert capsys.readouterr().out == f"{result}\n"
    main([*INDO, "--format", "csv"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out)), result.tidy())
    assert rows(*INDO) == result.tidy().to_dict("records")


def test_the_strategic_test_of_a_privatised_log(rows):
    design = "--margin 0.6 --total 1 --mechanism laplace --epsilon 1".split()
    (row,) = rows("test", str(DATA / "simulated_strategic.csv"), "reward ~ arm", *design)
    test = bt.SequentialTwoArmTest(margin=0.6, total=1, mechanism=bt.Laplace(1))
    assert row["pvalue"] == test.fit("reward ~ arm", DATA / "simulated_strategic.csv").pvalue


def test_a_declared_rule(rows):
    design = "--assignment PlayTheWinner --control CMT --alternative greater".split()
    (row,) = rows("test", str(DATA / "ecmo_michigan.csv"), "survived ~ arm", *design)
    assert row["pvalue"] == pytest.approx(2 / 39)


def test_many_arms_and_many_experiments(rows):
    assert len(rows("test", INDO[1], "outcome ~ site", "--assignment", "randomized")) == 3
    assert [row["site"] for row in rows(*INDO, "--by", "site")][:2] == ["1_UM", "2_IU"]


def test_the_overall_tests_and_the_arms_as_tables(rows):
    one, each = bt.compare("outcome ~ rx", INDO[1]), bt.compare("outcome ~ rx", INDO[1], by="site")
    assert rows(*INDO, "--table", "overall") == [one.overall._asdict()]
    assert rows(*INDO, "--table", "arms") == one.arms.to_dict("records")
    assert rows(*INDO, "--by", "site", "--table", "overall") == each.overall.to_dict("records")


def test_standard_input_and_a_label_that_the_locale_cannot_write():
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "encoding": "utf-8"}
    done = command("test", "-", "y ~ arm", input="arm;y\na;yes\né;no\n", **options)
    assert "Estimate: -100 points (é minus a)" in done.stdout


@pytest.mark.parametrize("by", [[], ["--by", "shop"]])
def test_a_table_comes_with_the_rows_dropped_and_the_notes(by, tmp_path, capsys):
    (tmp_path / "log.csv").write_text("shop,arm,y\n1,a,1\n1,a,\n1,b,0\n1,b,1\n")
    main(["test", str(tmp_path / "log.csv"), "y ~ arm", "--format", "csv", *by])
    dropped, order, *_ = capsys.readouterr().err.splitlines()
    assert dropped == "note: Rows dropped for a missing value: 1."
    assert "taken to have been even" in order


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*INDO[:2], "nothing ~ rx"], "nothing"),
        ([*INDO[:2], "outcome ~ rx + __import__('os')"], "error"),
        (["test", "absent.csv", "y ~ arm"], "no file"),
        ([*INDO, "--assignment", "print(1)"], "not an assignment rule"),
        ([*INDO, "--mechanism", "laplace"], "--epsilon"),
        ([*INDO, "--plot", "plot.foo"], ".png"),
        ([*INDO, "--alpha", "much"], "--alpha"),
    ],
)
def test_an_error_is_a_message_and_a_failure(arguments, message):
    done = command(*arguments)
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("arguments", [INDO, ["power", *RATES.split()]])
def test_plot(arguments, tmp_path):
    main([*arguments, "--plot", str(tmp_path / "plot.png")])
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_power_solves_for_what_is_left_out(rows):
    test = bt.SequentialTwoArmTest(assignment="randomized", mechanism=bt.Laplace(2))
    line = f"power {RATES} --mechanism none laplace randomized-response --epsilon 1 2"
    table = rows(*line.split())
    assert [row["epsilon"] for row in table] == [None, 1, 2, 1, 2]
    assert table[2]["n"] == bt.solve_power(test, 0.19, -0.01).n
    sized = f"power {RATES} --n {table[2]['n']} --mechanism laplace".split()
    assert rows(*sized)[0]["epsilon"] == pytest.approx(2, rel=1e-4)
    assert rows(*sized, "--epsilon", "2")[0]["power"] == pytest.approx(0.8, rel=1e-4)


def test_an_anytime_plan_is_tuned_only_when_asked(rows):
    line = "power --baseline 0.3 --effect 0.05 --n 4600".split()
    for options, n in [([], None), (["--tuned"], 4600)]:
        plan = bt.solve_power(bt.SequentialTwoArmTest(n=n), 0.3, 0.05, 4600, None)
        assert rows(*line, *options)[0]["power"] == plan.power
    assert "must state" in plan.summary()


def test_simulate_is_pythons_and_writes_a_log(rows, tmp_path):
    line = "simulate --means 0.2 0.4 --n 300 --runs 200 --rng 0 --policy Thompson(uniform=0.2)"
    (row,) = rows(*line.split(), "--log", str(tmp_path / "log.csv"))
    test, policy = bt.SequentialTwoArmTest(), bt.Thompson(uniform=0.2)
    found = bt.simulate(test, (0.2, 0.4), 300, policy=policy, runs=200, rng=0)
    assert row["rejection_rate"] == found.rejection_rate
    assert test.fit("reward ~ arm", tmp_path / "log.csv").nobs == 300
