"""Every engine gives the answer that pandas gives for the same rows."""

import dask.dataframe as dd
import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from distributed import Client, LocalCluster

import bandittest as bt

FIXED = {"assignment": "randomized"}
ENGINES = {
    "polars": lambda frame: pl.from_pandas(frame).lazy(),
    "duckdb": lambda frame: duckdb.from_arrow(pa.table(frame)),
    "ibis": lambda frame: ibis.memtable(pa.table(frame)),
    "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
    "pyarrow": pa.table,
}
EXACT = [
    ("y ~ arm", FIXED),
    ("big ~ arm", FIXED),
    ("spend ~ arm", FIXED),
    ("bought ~ arm", FIXED),
    ("answer ~ arm", FIXED | {"event": "severe"}),
    ("share ~ arm", FIXED | {"bounds": (0, 1)}),
    ("spend ~ arm", FIXED | {"measure": "lift"}),
    ("I(y - before) ~ arm", FIXED),
    ("ratio(clicks, visits) ~ arm", FIXED),
    ("ratio(clicks, seconds) ~ arm", FIXED),
    ("ratio(clicks, seconds) ~ arm", {"time": "day"}),
    ("y ~ arm", FIXED | {"by": "site", "arms": ["control", "newer"]}),
    ("y ~ arm", FIXED | {"cluster": "group"}),
    ("spend ~ arm + before", FIXED | {"cluster": "group"}),
    ("y ~ arm", FIXED | {"looks": "any"}),
    ("big ~ arm", FIXED | {"looks": 4, "n": 60_000, "time": "day"}),
    ("spend ~ arm + before + age", FIXED | {"looks": "any", "n": 40_000, "time": "wave"}),
    ("y ~ arm | wave", {}),
    ("bought ~ arm | wave", {}),
    ("y ~ arm | wave", FIXED | {"looks": 3, "n": 45_000}),
    ("spend ~ arm + before | site", FIXED),
    ("big ~ arm", {"time": "day"}),
    ("bought ~ arm", {"time": "day", "by": "site"}),
    ("share ~ arm + age + C(site)", {"time": "day", "bounds": (0, 1)}),
    ("spend ~ arm + before", {"time": "day", "measure": "lift"}),
    ("y ~ arm", {"time": "day", "cluster": "group"}),
]
ADJUSTED = ["y ~ arm + before", "spend ~ arm + wealth", "bought ~ arm + before * site + age"]
ONE_BY_ONE = [
    ("y ~ arm", {}, "without time="),
    ("y ~ arm", {"time": "age"}, "few rows agree in 'age'"),
    ("y ~ arm + log(wealth)", FIXED, "few rows agree in 'wealth'"),
    ("cap(spend, 0.99) ~ arm", FIXED, "cap() takes a quantile"),
    ("y ~ arm | site", {}, "without time="),
    ("bought ~ arm", {"propensity": "chance"}, "this test reads them one by one"),
]


def notes(result):
    parts = getattr(result, "parts", None) or [result.findings]
    return " ".join(parts[0].notes[0])


def assert_same(found, expected, tolerance=1e-9):
    pd.testing.assert_frame_equal(found, expected, rtol=tolerance, atol=1e-12, check_dtype=False)


def agree(formula, data, frame, **options):
    found, expected = (bt.compare(formula, rows, **options) for rows in (data, frame))
    assert "were aggregated" in notes(found)
    assert_same(found.tidy(), expected.tidy())
    assert_same(found.arms, expected.arms)
    return found, expected


@pytest.mark.parametrize(("formula", "options"), EXACT)
def test_every_design(log, formula, options):
    agree(formula, ENGINES["duckdb"](log), log, **options)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_engine(log, engine):
    data = ENGINES[engine](log)
    agree("big ~ arm", data, log, **FIXED)
    agree("spend ~ arm + before", data, log, time="day", by="site")


@pytest.mark.parametrize("kind", ["parquet", "csv", "csv.gz"])
def test_a_folder_is_streamed(log, kind, tmp_path):
    log = log[["arm", "big", "spend", "before", "wave"]]
    for wave, rows in log.groupby(log.wave // 4):
        (folder := tmp_path / f"month={wave}").mkdir()
        save = rows.to_parquet if kind == "parquet" else rows.to_csv
        save(folder / f"part.{kind}", index=False)
    agree("big ~ arm", tmp_path, log, **FIXED)
    agree("spend ~ arm + before | month", tmp_path, log.assign(month=log.wave // 4))


@pytest.mark.parametrize("formula", ADJUSTED)
def test_covariates_are_within_a_thousandth_of_hc2(log, formula):
    found, expected = (bt.compare(formula, rows, **FIXED) for rows in (pa.table(log), log))
    assert "were aggregated" in notes(found)
    assert_same(found.tidy()[["estimate", "nobs"]], expected.tidy()[["estimate", "nobs"]])
    errors = (result.findings.analysis.stderr for result in (found, expected))
    np.testing.assert_allclose(*errors, rtol=1e-3)


@pytest.mark.parametrize(("formula", "options", "reason"), ONE_BY_ONE)
def test_a_test_that_needs_the_rows_gets_them_and_says_so(log, formula, options, reason):
    found = bt.compare(formula, ENGINES["polars"](log), **options)
    assert f"read into memory, because {reason}" in notes(found)
    assert_same(found.tidy(), bt.compare(formula, log, **options).tidy())


def test_history(log):
    found, expected = agree("spend ~ arm", ENGINES["polars"](log), log, time="day")
    for looks in (5, 100):
        assert_same(found.history(looks), expected.history(looks))


def test_a_cluster_of_two_workers(log):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    local = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(**options, **local) as cluster, Client(cluster):
        agree("big ~ arm + before", ENGINES["dask"](log).persist(), log, time="day")


@pytest.mark.parametrize("engine", ENGINES)
def test_names_stay_names(log, engine):
    names = {"y": 'y"; SELECT 1 --', "arm": "it's.an arm", "before": "^.*$", "wave": "*"}
    frame = log[list(names)].rename(columns=names)
    formula = "`{y}` ~ `{arm}` + `{before}` | `{wave}`".format(**names)
    agree(formula, ENGINES[engine](frame), frame)
