"""Statistical packages' files, and several files as one log."""

import sys
from functools import partial

import pandas as pd
import pytest
from scipy import stats

from bandittest.cli.mechanisms import PrivacyOptions
from bandittest.cli.privatize import privatize
from bandittest.data.read import read_log
from bandittest.errors import DataError
from tests.data.saving import totals, workbook

CODED = pd.DataFrame({"arm": [1, 2, 1, 2], "y": [0, 1, 1, 1], "age": [30, 41, 52, 99]})
LABELS = {"arm": {1: "Waitlist", 2: "CBT"}, "y": {0: "No", 1: "Yes"}, "age": {99: "Refused"}}


@pytest.mark.parametrize("kind", ["dta", "sav", "zsav"])
def test_value_labels_are_text(kind, tmp_path):
    path = tmp_path / "log"
    if kind == "dta":
        shared = {"other": {1: "same", 2: "same"}}
        CODED.assign(other=[1, 2, 1, 2]).to_stata(path, value_labels=LABELS | shared)
    else:
        write = pytest.importorskip("pyreadstat").write_sav
        write(CODED, path, variable_value_labels=LABELS, compress=kind == "zsav")
    log = read_log("y ~ arm", path)
    assert totals(log) == {"Waitlist": (1, 2), "CBT": (2, 2)}
    assert (log.labels[0], log.control_guessed, log.names.event) == ("Waitlist", True, "Yes")
    with pytest.raises(DataError, match="'Refused' in row 4"):
        read_log("y ~ arm + age", path)
    log = read_log("y ~ arm + age", path, na_values="Refused")
    assert log.covariates.columns(slice(None), 3).ravel().tolist() == [30, 41, 52]


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport(version, tmp_path):
    pytest.importorskip("pyreadstat").write_xport(
        CODED, tmp_path / "x", file_format_version=version
    )
    assert totals(read_log("y ~ arm", tmp_path / "x")) == {1: (1, 2), 2: (2, 2)}


def test_spss_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "log").write_bytes(b"$FL2@(#) SPSS DATA FILE")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"bandittest\[spss\]"):
        read_log("y ~ arm", tmp_path / "log")


def test_published_results(local_data):
    log = read_log("re78 ~ treat", local_data / "nsw.dta")
    control, treated = (log.reward[log.arm == arm] for arm in (0, 1))
    assert treated.mean() - control.mean() == pytest.approx(1794.34, abs=0.005)
    assert stats.ttest_ind(treated, control, equal_var=False)[1] == pytest.approx(7.893e-3, 1e-4)
    log = read_log("Enrollments / Clicks ~ sheet", local_data / "udacity_screener.xlsx")
    (s0, n0), (s1, n1) = totals(log).values()
    assert s1 / n1 - s0 / n0 == pytest.approx(-0.020555, abs=5e-7)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "control.csv").write_text("y,day\n0,1\n1,2\n")
    (tmp_path / "new.csv").write_text("Title\nday,Y\n1,1\n2,1\n")
    for name in ("_SUCCESS", ".hidden.csv", "README.md"):
        (tmp_path / name).write_text("x")
    return tmp_path


def test_a_folder_a_glob_and_a_list(folder):
    for data in (folder, f"{folder}/*.csv", [folder / "control.csv", str(folder / "new.csv")]):
        log = read_log("y ~ file", data)
        assert totals(log) == {"control": (1, 2), "new": (2, 2)}
        assert log.where(3) == f"line 4 of {str(folder / 'new.csv')!r}"
        assert log.names.notes == ("Files read (2): 'control.csv', 'new.csv'.",)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("z.csv", "why\n1\n", r"no column 'y'.*z\.csv"),
        ("z.csv", "y,day\n1,1\nx,1\n", r"'x' in line 3 of .*z\.csv"),
        ("z.csv", "y;day\n1.234;1\n", "may spell numbers differently"),
        ("new.txt", "y\n1\n", "may be copies"),
    ],
)
def test_an_odd_file_among_several_is_named(name, text, message, folder):
    (folder / name).write_text(text)
    with pytest.raises(DataError, match=message):
        read_log("y ~ file", folder)


def test_a_file_is_not_counted_twice(folder):
    with pytest.raises(DataError, match="given twice"):
        read_log("y ~ file", [folder, folder / "new.csv"])


def test_partitions_are_columns_and_parts_come_in_order(tmp_path):
    CODED.to_parquet(tmp_path / "log", partition_cols=["arm"])
    log = read_log("y ~ arm", tmp_path / "log")
    assert {int(arm): sums for arm, sums in totals(log).items()} == {1: (1, 2), 2: (2, 2)}
    for i in (10, 2):
        (tmp_path / f"day{i}.csv").write_text(f"file,y\nf{i},{i}\n")
    log = read_log("y ~ file", tmp_path / "day*")
    assert (log.reward.tolist(), log.labels) == ([2, 10], ("f10", "f2"))


@pytest.mark.parametrize("kind", ["to_stata", "to_feather", "to_json"])
def test_privatize_copies_them(kind, tmp_path):
    options = {"to_stata": {"write_index": False}, "to_json": {"orient": "records"}}.get(kind, {})
    getattr(CODED[["arm", "age", "y"]], kind)(tmp_path / "raw", **options)
    faint = PrivacyOptions(mechanism="randomized-response", epsilon=99)
    privatize(tmp_path / "raw", column="y", output=tmp_path / "out.csv", privacy=faint, rng=1)
    assert (tmp_path / "out.csv").read_text() == "arm,age,y\n1,30,0\n2,41,1\n1,52,1\n2,99,1\n"


def test_privatize_asks_for_a_sheet(tmp_path):
    (tmp_path / "raw").write_bytes(workbook([["y"], [0]], [["y"], [1]]))
    faint = PrivacyOptions(mechanism="randomized-response", epsilon=99)
    copy = partial(
        privatize, tmp_path / "raw", column="y", output=tmp_path / "o.csv", privacy=faint
    )
    with pytest.raises(DataError, match=r"Choose one with --sheet\.$"):
        copy()
    copy(sheet="Sheet2", rng=1)
    assert (tmp_path / "o.csv").read_text() == "y\n1\n"
