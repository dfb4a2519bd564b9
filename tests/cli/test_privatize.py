import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bandittest as bt
from bandittest.cli.app import main
from bandittest.cli.mechanisms import PrivacyOptions

LOG = "id,reward,arm\n007,0.4321,a\n008,0.8765,=1+1\n009,0.4321,b\n"
LAPLACE = ("--mechanism", "laplace", "--epsilon", "1")
RAW, OUT = Path("raw.csv"), Path("out.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RAW.write_text(LOG)


def run(*options, file=RAW, output=OUT, privacy=LAPLACE):
    names = [str(file), "--column", "reward", "--output", str(output)]
    main(["privatize", *names, *privacy, *options])


def test_only_the_column_changes_and_the_rest_is_declared_unprotected(capsys):
    run()
    written = pd.read_csv(OUT, dtype=str)
    assert written.columns.tolist() == ["id", "reward", "arm"]
    assert written["id"].tolist() == ["007", "008", "009"]
    assert written["arm"].tolist() == ["a", "'=1+1", "b"]
    assert len({*written["reward"], "0.4321", "0.8765"}) == 5
    assert "other columns are not protected: 'id', 'arm'" in capsys.readouterr().err
    assert RAW.read_text() == LOG
    assert set(Path().iterdir()) == {RAW, OUT}


def test_a_seed_gives_pythons_reports_and_a_warning(capsys):
    run("--rng", "0")
    expected = bt.Laplace(1).privatize([0.4321, 0.8765, 0.4321], rng=0)
    assert list(map(float, pd.read_csv(OUT, dtype=str)["reward"])) == expected.tolist()
    assert "Do not release" in capsys.readouterr().err


def test_privatize_output_is_independent_of_clipping(capsys):
    outputs = set()
    for reward in ("0.5", "0.8765"):
        RAW.write_text(LOG.replace("0.8765", reward))
        run("--bounds", "-1", "0.5", "--rng", "0", "--overwrite")
        outputs.add((capsys.readouterr(), OUT.read_text()))
    assert len(outputs) == 1


def test_words_become_0_and_1():
    RAW.write_text("arm,reward,note,note\na,cured,x,y\nb,ill,x,y\n")
    run("--event", "cured", privacy=["--mechanism", "randomized-response", "--epsilon", "99"])
    assert OUT.read_text() == "arm,reward,note,note\na,1,x,y\nb,0,x,y\n"


def test_parquet_is_read():
    pd.DataFrame({"reward": [0.0, 1e99], "n": [1, None]}).to_parquet("raw.parquet")
    run("--bounds", "0", "1e99", file="raw.parquet")
    assert pd.read_csv(OUT).isna().sum().tolist() == [0, 1]


@pytest.mark.parametrize("link", [None, OUT.symlink_to, OUT.hardlink_to])
def test_the_input_is_never_overwritten(link):
    if link:
        link(RAW)
    with pytest.raises(SystemExit, match="is the input"):
        run("--overwrite", output=OUT if link else RAW.absolute())
    assert RAW.read_text() == LOG


def test_nor_is_the_file_behind_standard_input():
    command = [sys.executable, "-m", "bandittest", "privatize", "-", "--column", "reward"]
    with RAW.open() as stream:
        options = [*LAPLACE, "--output", str(RAW), "--overwrite"]
        done = subprocess.run([*command, *options], stdin=stream, capture_output=True, text=True)
    assert done.returncode == 1
    assert "is the input" in done.stderr
    assert RAW.read_text() == LOG


def test_an_existing_output_is_replaced_only_on_request():
    OUT.write_text("old")
    with pytest.raises(SystemExit, match="--overwrite"):
        run()
    assert OUT.read_text() == "old"
    run("--overwrite")
    assert len(pd.read_csv(OUT)) == 3


def test_a_failed_write_leaves_the_old_output(monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    OUT.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SystemExit, match="No space"):
        run("--overwrite")
    assert OUT.read_text() == "old"
    assert set(Path().iterdir()) == {RAW, OUT}


def test_blanks_need_a_decision(capsys):
    RAW.write_text("arm,reward\na,1\nb,\nc,NA\n")
    with pytest.raises(SystemExit, match="2 of 3 rows, first at line 3"):
        run()
    run("--keep-blanks")
    assert pd.read_csv(OUT)["reward"].isna().tolist() == [False, True, True]
    assert "2 blank rewards" in capsys.readouterr().err
    run("--fill-blanks", "0", "--rng", "5", "--overwrite")
    assert pd.read_csv(OUT)["reward"].tolist() == pytest.approx(
        bt.Laplace(1).privatize([1, 0, 0], rng=5)
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("arm,reward\na,1\nb,0\nc,4321 kg\n", [], "at line 4"),
        ("arm,reward\na,1\nb,4321e999\n", [], "at line 3"),
        ("arm,reward\na,x4321\nb,y4321\n", [], "--event"),
        ("arm,reward\na,x4321\nb,y4321\n", ["--event", "z"], "--event"),
        ("arm,reward\na,1\nb,0.4321,extra\n", [], "line 3 has 3"),
        ("a,0.4321\nb,0.4321\n", [], "no column 'reward'"),
        ('{"reward": 1}\n{"reward": 0.4321\n', [], "Line 2"),
        ("reward,reward\n0.4321,1\n", [], "2 columns"),
        ("", [], "empty"),
        ("name,outcome\n4321,reward\nb,none\n", [], "line 2 holds 'reward', but may be data"),
    ],
)
def test_errors_quote_no_reward(content, options, message):
    RAW.write_text(content)
    with pytest.raises(SystemExit, match=message) as caught:
        run(*options)
    assert "4321" not in str(caught.value)
    assert not OUT.exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run(privacy=[]), "needs --mechanism"),
        (lambda: run(file="none.csv"), "no file"),
        (lambda: run(output="out.parquet"), "must end in .csv"),
        (lambda: run(output="none/out.csv"), "no folder"),
        (lambda: run("--keep-blanks", "--fill-blanks", "0"), "not both"),
        (lambda: run("--fill-blanks", "nan"), "finite"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(SystemExit, match=message):
        call()


@pytest.mark.parametrize(
    ("options", "mechanism"),
    [
        ({"bounds": (0, 5)}, None),
        ({"mechanism": "laplace", "epsilon": 1, "bounds": (0, 5)}, bt.Laplace(1, (0, 5))),
        ({"mechanism": "gaussian", "epsilon": 1, "delta": 0.1}, bt.Gaussian(1, 0.1)),
        (
            {"mechanism": "randomized-response", "epsilon": 1, "levels": 3},
            bt.RandomizedResponse(1, levels=3),
        ),
        (
            {"mechanism": "randomized-response", "forced": (0.7, 0.2, 0.1)},
            bt.RandomizedResponse.forced(0.7, 0.2, 0.1),
        ),
    ],
)
def test_options_build_the_mechanism(options, mechanism):
    assert PrivacyOptions(**options).build() == mechanism


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 1}, "--epsilon needs --mechanism"),
        ({"mechanism": "laplace"}, "needs --epsilon"),
        ({"mechanism": "gaussian", "epsilon": 1}, "needs --delta"),
        ({"mechanism": "laplace", "epsilon": 1, "delta": 0.1}, "needs --mechanism gaussian"),
        ({"mechanism": "laplace", "epsilon": 1, "levels": 2}, "--levels needs"),
        ({"mechanism": "randomized-response", "epsilon": 1, "levels": 0}, "levels must"),
        ({"mechanism": "randomized-response", "epsilon": 1, "forced": (0.8, 0.1, 0.1)}, "drop"),
    ],
)
def test_options_that_do_not_fit_together_are_refused(options, message):
    with pytest.raises(bt.InputError, match=message):
        PrivacyOptions(**options).build()


def test_a_column_of_lists_is_copied_as_text():
    RAW.write_text('{"reward": 1, "tags": [1, 2]}\n')
    run()
    assert pd.read_csv(OUT)["tags"].tolist() == ["[1, 2]"]


CURATOR = ("--mechanism", "curator", "--epsilon", "1")
WAVES = ("--arm", "arm", "--batch", "wave")


def test_a_curator_adds_each_batch_once_and_its_sums_are_tested(capsys):
    log = pd.DataFrame({"arm": ["control", "=new"] * 200, "reward": ["no", "yes"] * 200})
    log["wave"], privacy = log.index // 200, (*CURATOR, "--binary")
    log[:200].to_csv(RAW, index=False)
    run(*WAVES, privacy=privacy)
    first = OUT.read_text()
    log.to_csv(RAW, index=False)
    run(*WAVES, "--previous", str(OUT), privacy=privacy)
    assert OUT.read_text().startswith(first)
    assert pd.read_csv(OUT)["total"].tolist() == pytest.approx([100, 0] * 2, abs=30)
    main(["test", str(OUT), "total / rows ~ arm | wave", *privacy])
    assert "(=new minus control)" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="bandittest privatize"):
        main(["test", str(RAW), "reward ~ arm", *privacy])


def test_nothing_that_a_curator_prints_or_writes_shows_an_odd_reward(capsys):
    seen = set()
    for reward in ("1", "", "250", "secret", "1e999"):
        RAW.write_text(f"arm,wave,reward\na,1,{reward}\nb,1,0.5\n")
        options = "--bounds", "0", "1", "--fill", "1", "--rng", "0", "--overwrite"
        run(*WAVES, *options, privacy=CURATOR)
        seen.add((capsys.readouterr(), OUT.read_text()))
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("options", "privacy", "message"),
    [
        ((), CURATOR, "needs --arm"),
        (("--arm", "arm", "--keep-blanks"), CURATOR, "Drop --keep-blanks"),
        (("--arm", "reward"), CURATOR, "two parts"),
        (("--arm", "arm"), LAPLACE, "need --mechanism curator"),
        (("--arm", "arm", "--no-fold"), CURATOR, "needs --mechanism laplace"),
    ],
)
def test_a_curators_options_are_checked(options, privacy, message):
    with pytest.raises(SystemExit, match=message):
        run(*options, privacy=privacy)
    assert not OUT.exists()


def test_no_fold_gives_the_papers_mechanism():
    assert not PrivacyOptions(mechanism="laplace", epsilon=1, fold=False).build().fold


@pytest.mark.parametrize(
    ("first_row", "later_rows", "options"),
    [
        ("Ann,yes", ["Bob,no"] * 3, []),
        ("Ann,yes", ["Bob,"] * 300 + ["Cy,yes"], []),
        ("Ann,0.25", ["Bob,"] * 300 + ["Cy,0.5"], []),
        ("Ann,relapsed", ["Bob,cured"] * 3, ["--event", "relapsed"]),
        ("ann@a.org,died", ["bob@a.org,cured", "cy@b.org,ill"], ["--event", "cured"]),
        ("41,control,died", ["52,control,cured", "63,drug,ill"], ["--event", "cured"]),
    ],
)
def test_privatize_rejects_file_without_header(first_row, later_rows, options):
    RAW.write_text("\n".join([first_row, *later_rows, ""]))
    names = [str(RAW), "--column", first_row.split(",")[-1], "--output", str(OUT)]
    with pytest.raises(SystemExit, match="No header is certain"):
        main(["privatize", *names, *LAPLACE, "--fill", "0", *options])
    assert not OUT.exists()


@pytest.mark.parametrize("text", ["y\nyes\nno\n", "success\n1\n0\n", "n,2024,y\n1,5,yes\n2,6,no\n"])
def test_privatize_accepts_header_named_like_an_answer(text):
    RAW.write_text(text)
    column = text.splitlines()[0].split(",")[-1]
    main(["privatize", str(RAW), "--column", column, "--output", str(OUT), *LAPLACE])
    assert len(pd.read_csv(OUT)[column]) == 2
