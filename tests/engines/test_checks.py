"""What is refused, or noted, for rows is so for their aggregates."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bandittest as bt
from bandittest.data.engines import repeats, source

FIXED = {"assignment": "randomized"}


@pytest.fixture
def trial():
    rng, rows = np.random.default_rng(3), 30_000
    arm = rng.choice(["control", "new"], rows)
    return pd.DataFrame({"arm": arm, "y": rng.random(rows), "x": rng.normal(size=rows)})


def lazy(frame):
    return pl.from_pandas(frame, nan_to_null=False).lazy()


def same(formula, data, frame, **options):
    found, expected = (bt.compare(formula, rows, **options) for rows in (data, frame))
    pd.testing.assert_frame_equal(found.tidy(), expected.tidy(), rtol=1e-9, check_dtype=False)
    return str(found).replace("\n", " ")


def ramped(trial):
    late = np.arange(len(trial)) > len(trial) / 2
    trial.loc[late & (trial.x > 0), "arm"] = "new"
    return trial.assign(y=trial.y + late)


@pytest.mark.parametrize("formula", ["y ~ arm", "y ~ arm + x"])
@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (1.25, {"bounds": (0, 1)}, "1.25 is outside"),
        (np.inf, {}, "inf in at least one row"),
        (-999, {}, "na_values"),
    ],
)
def test_one_impossible_reward(trial, formula, value, options, message):
    trial.loc[25_000, "y"] = value
    with pytest.raises(bt.DataError, match=message):
        bt.compare(formula, lazy(trial), **FIXED, **options)


@pytest.mark.parametrize(
    "mechanism", [bt.Laplace(1, fold=False), bt.RandomizedResponse(1, levels=5)]
)
def test_a_mechanism(trial, mechanism):
    private = trial.assign(y=mechanism.privatize(trial.y, rng=1))
    assert "aggregated" in same("y ~ arm", lazy(private), private, mechanism=mechanism, **FIXED)
    with pytest.raises(bt.InputError, match="declared mechanism"):
        bt.compare("y ~ arm", lazy(trial), mechanism=mechanism, **FIXED)


@pytest.mark.parametrize("engine", [lazy, pa.table, lambda f: duckdb.from_arrow(pa.table(f))])
def test_gaps_that_the_first_rows_do_not_show(trial, engine):
    trial.loc[25_000:25_003, ["y", "arm"]] = [[np.nan, "new"], [np.nan, "control"]] * 2
    trial.loc[26_000:26_009, "arm"] = ["NULL", None, "New", "new ", "NULL"] * 2
    assert "missing: 4 with 'NULL'" in same("y ~ arm", engine(trial), trial, **FIXED)


def test_na_values(trial):
    trial.loc[::100, "y"] = 99
    assert "na_values=: 300" in same("y ~ arm", lazy(trial), trial, na_values=[99], **FIXED)


def test_experiments_of_unlike_kinds_and_sizes(trial):
    kind = np.arange(len(trial)) % 4
    y = np.choose(kind, [trial.y, trial.y > 0.9, 1e9 + trial.y, trial.y * (trial.x > 3)])
    trial = trial.assign(y=y, kind=np.where(trial.index < 29_990, kind, 4))
    assert (
        "aggregated" in bt.compare("y ~ arm", lazy(trial), by="kind", **FIXED).parts[0].notes[0][-2]
    )
    for formula, options in [("y ~ arm", {}), ("y ~ arm + x", {}), ("y ~ arm", {"looks": "any"})]:
        same(formula, lazy(trial), trial, by="kind", **FIXED, **options)


def test_shares_that_change_down_a_file(trial, tmp_path):
    ramped(trial).to_parquet(path := tmp_path / "log.parquet")
    with pytest.raises(bt.DesignError, match="change down the rows"):
        bt.compare("y ~ arm", path, **FIXED)


def test_a_file_for_each_arm_is_not_a_change_of_shares(trial, tmp_path):
    trial.to_parquet(tmp_path, partition_cols=["arm"])
    assert "aggregated" in same("y ~ arm", tmp_path, trial, **FIXED)


def test_many_parts_keep_their_order(trial, monkeypatch):
    monkeypatch.setattr(source, "STRETCHES", 12)
    same("y ~ arm", pa.table(trial), trial, **FIXED)
    with pytest.raises(bt.DesignError, match="change down the rows"):
        bt.compare("y ~ arm", pa.table(ramped(trial)), **FIXED)


@pytest.mark.parametrize("spell", [lambda t: t, lambda t: t.astype(str), lambda t: t.astype(int)])
@pytest.mark.parametrize("engine", [lazy, pa.table, lambda f: duckdb.from_arrow(pa.table(f))])
def test_shares_that_change_over_exact_times(trial, spell, engine):
    trial["at"] = spell(pd.date_range("2024-01-01", periods=len(trial), freq="7s"))
    assert "aggregated" in same("y ~ arm", engine(trial), trial, time="at", **FIXED)
    with pytest.raises(bt.DesignError, match="change over 'at'"):
        bt.compare("y ~ arm", engine(ramped(trial)), time="at", **FIXED)


def test_text_files_with_quotes_and_decimal_commas(trial, tmp_path):
    trial["remark"] = 'two\nlines, "quoted"'
    trial.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    assert "aggregated" in same("y ~ arm", tmp_path / "log.csv", trial, **FIXED)


def test_a_bad_cell_of_a_large_file_is_found_by_its_line(trial, tmp_path):
    trial = trial.astype({"y": object})
    trial.loc[29_000, "y"] = "oops"
    trial.to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(bt.DataError, match="'oops' in line 29002"):
        bt.compare("y ~ arm", tmp_path / "log.csv", **FIXED)


def test_an_ordered_arm_gives_the_control(trial):
    frame = pl.from_pandas(trial).with_columns(pl.col("arm").replace("control", "old"))
    frame = frame.with_columns(pl.col("arm").cast(pl.Enum(["old", "new"])))
    assert "aggregated" in same("y ~ arm", frame.lazy(), frame, **FIXED)


@pytest.mark.parametrize("rows", [0, 50, 30_000])
def test_a_missing_column_and_an_empty_table(trial, rows):
    with pytest.raises(bt.DataError, match="no column 'z'" if rows else "no rows"):
        bt.compare("z ~ arm" if rows else "y ~ arm", duckdb.from_arrow(pa.table(trial[:rows])))


def test_several_outcomes_and_segments(log):
    for formula in ["big + bought + ratio(clicks, seconds) ~ arm", "spend + y ~ arm * site + age"]:
        same(formula, lazy(log.astype({"arm": "string"})), log, time="day")


@pytest.mark.parametrize("formula", ["y ~ arm", "y ~ arm + x", "count ~ arm"])
def test_unequal_losses_are_bounded_alike(trial, formula):
    trial["count"] = np.floor(20 * trial.y)
    trial.loc[(trial.arm == "new") & (trial.index % 50 == 0), ["y", "count"]] = np.nan
    summary = same(formula, lazy(trial), trial, looks="any", **FIXED)
    assert "Lee's bounds" in summary
    assert "aggregated" in summary


@pytest.mark.parametrize("spell", ["user {}".format, int])
@pytest.mark.parametrize("engine", [lazy, pa.table, lambda f: duckdb.from_arrow(pa.table(f))])
def test_repeated_users(trial, spell, engine, monkeypatch):
    trial["user_id"] = trial.index.map(spell)
    assert "aggregated" in same("y ~ arm", engine(trial), trial, **FIXED)
    twice = pd.concat([trial, trial], ignore_index=True)  # none repeats among the first rows
    with pytest.raises(bt.DesignError, match="cluster='user_id'"):
        bt.compare("y ~ arm", engine(twice), **FIXED)
    with pytest.raises(bt.DesignError, match="cluster='user_id'"):
        bt.compare("y ~ arm", engine(twice))
    same("y ~ arm", engine(twice), twice, cluster="user_id", **FIXED)
    unrelated = twice.assign(y=np.random.default_rng(0).random(len(twice)))
    assert "'user_id' repeats" in same("y ~ arm", engine(unrelated), unrelated, **FIXED)
    monkeypatch.setattr(repeats, "MOST_ROWS", 1000)
    with pytest.raises(bt.DesignError, match=r"about 2\.0 times each"):
        bt.compare("y ~ arm", engine(twice), **FIXED)


@pytest.mark.parametrize("step", ["7s", "4min"])
def test_drift_over_an_unnamed_date(trial, step):
    trial["date"] = pd.date_range("2024-01-01", periods=len(trial), freq=step)
    assert "aggregated" in same("y ~ arm", lazy(trial), trial, **FIXED)
    with pytest.raises(bt.DesignError, match="time='date'"):
        bt.compare("y ~ arm", lazy(ramped(trial).sample(frac=1, random_state=0)), **FIXED)


def test_an_unnamed_probability(trial):
    share = np.where(trial.x > 0, 0.8, 0.2)
    new = np.random.default_rng(0).random(len(trial)) < share
    chance, arm = np.where(new, share, 1 - share), np.where(new, "new", "control")
    trial = trial.assign(arm=arm, y=trial.y + trial.x, propensity=chance)
    with pytest.raises(bt.DesignError, match="different probabilities"):
        bt.compare("y ~ arm", lazy(trial), **FIXED)


def test_the_types_of_a_database(trial):
    typed = duckdb.from_df(trial).project(
        "arm, y::DECIMAL(9, 4) AS y, md5(x::TEXT)::UUID AS user_id, {'os': 1} AS device"
    )
    assert "aggregated" in same("y ~ arm", typed, typed.df()[["arm", "y"]], **FIXED)
