"""`release` and `bandittest privatize` require one row for each person."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bandittest as bt
from bandittest.cli.app import main

CURATOR = bt.Curator(1, (0, 1), fill=0)
PERSON_COUNT, ROWS_PER_PERSON = 100, 8
ROW_COUNT = PERSON_COUNT * ROWS_PER_PERSON
IDENTIFIERS = {
    "user_id": int,
    "Patient": float,
    "email": "{}@example.org".format,
    "deviceId": lambda person: person + 2**62,
    "kunde": int,
    "USUBJID": lambda person: f"S1-{person % 12:04}",
    "user_pseudo_id": "123456789.17{:08}".format,
    "user": lambda person: {"id": person},
    "address": "10.0.3.{}".format,
    "who": lambda person: str(uuid.UUID(int=person**9)),
    "visitor": lambda person: b"\xff" + bytes([person]),
}


def simulate_log(name, is_arm_per_person=True):
    rng = np.random.default_rng(0)
    person = rng.permutation(np.arange(ROW_COUNT) // ROWS_PER_PERSON)
    arm = rng.choice(["a", "b"], ROW_COUNT)
    columns = {name: list(map(IDENTIFIERS[name], person.tolist())), "y": rng.random(ROW_COUNT)}
    return pd.DataFrame(columns | {"arm": arm[person] if is_arm_per_person else arm})


def run_privatize(path, *options):
    output = path.with_name(f"out{path.suffix}")
    main(
        [
            "privatize",
            str(path),
            "--column",
            "y",
            "--output",
            str(output),
            "--epsilon",
            "1",
            *options,
        ]
    )
    return output


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_release_rejects_repeated_identifier(name):
    with pytest.raises(bt.DesignError, match=f"Column '{name}'.*cluster=False"):
        CURATOR.release("y ~ arm", simulate_log(name))
    assert CURATOR.release("y ~ arm", simulate_log(name), cluster=False)["rows"].sum() == ROW_COUNT


@pytest.mark.parametrize("name", ["user_id", "deviceId", "who"])
def test_release_rejects_identifier_that_spans_arms(name):
    with pytest.raises(bt.DesignError, match=name):
        CURATOR.release("y ~ arm", simulate_log(name, is_arm_per_person=False))


@pytest.mark.parametrize(
    "container", ["dict", "polars", "index", "csv", "jsonl", "parquet", "files"]
)
def test_release_finds_single_repeat_in_any_container(tmp_path, container):
    log = simulate_log("user_id").assign(user_id=[*range(ROW_COUNT - 1), 0])
    log[:400].to_csv(tmp_path / "1.csv")
    log[400:].to_csv(tmp_path / "2.csv")
    log.to_csv(tmp_path / "log.txt")
    log.to_json(tmp_path / "log.jsonl", orient="records", lines=True)
    log.to_parquet(tmp_path / "log.parquet")
    data = {
        "dict": log.to_dict("list"),
        "polars": pl.from_pandas(log),
        "index": log.set_index("user_id"),
        "csv": tmp_path / "log.txt",
        "files": str(tmp_path / "*.csv"),
    }.get(container, tmp_path / f"log.{container}")

    with pytest.raises(bt.DesignError, match="user_id"):
        CURATOR.release("y ~ arm", data)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", ["user_id", "kunde", "who"])
@pytest.mark.parametrize("mechanism", [["laplace"], ["curator", "--arm", "arm"]])
def test_privatize_rejects_repeated_identifier(tmp_path, suffix, name, mechanism):
    getattr(simulate_log(name), f"to_{suffix}")(path := tmp_path / f"raw.{suffix}", index=False)
    with pytest.raises(SystemExit, match=f"Column '{name}'.*--no-cluster"):
        run_privatize(path, "--mechanism", *mechanism)
    assert list(tmp_path.iterdir()) == [path]

    assert run_privatize(path, "--mechanism", *mechanism, "--no-cluster").exists()


@pytest.mark.parametrize("has_user_id", [False, True])
def test_covariates_are_not_identifiers(tmp_path, has_user_id):
    rng = np.random.default_rng(0)
    arm, age = rng.integers(2, size=ROW_COUNT), rng.integers(18, 90, ROW_COUNT)
    log = pd.DataFrame({"y": rng.random(ROW_COUNT), "arm": arm, "variant_id": arm + 7, "age": age})
    log = log.assign(
        age_group=age // 20,
        new_user=rng.integers(2, size=ROW_COUNT),
        client=rng.choice(["ios", "android", "web"], ROW_COUNT),
        login_count=rng.integers(20, size=ROW_COUNT),
        orders_per_customer=rng.integers(20, size=ROW_COUNT),
        period=[f"2026-W{week:02}" for week in rng.integers(1, 53, ROW_COUNT)],
        milligrams=arm * rng.integers(1, 40, ROW_COUNT),
        site=rng.integers(6, size=ROW_COUNT),
        product_id=rng.integers(90, size=ROW_COUNT),
        weight=rng.normal(70, 5, ROW_COUNT).round(1),
        date=pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(99, size=ROW_COUNT), "D"),
        user_id=[*range(ROW_COUNT - 2), None, None] if has_user_id else None,
    )
    if has_user_id:
        log["dose"] = 20 * arm + rng.integers(20, size=ROW_COUNT)
    log.to_csv(path := tmp_path / "raw.csv", index=False)

    assert CURATOR.release("y ~ arm", log)["rows"].sum() == ROW_COUNT
    assert len(pd.read_csv(run_privatize(path, "--mechanism", "laplace"))) == ROW_COUNT


def test_check_ignores_outcome_and_rows_without_arm():
    log = simulate_log("user_id")
    assert len(CURATOR.release("user_id ~ arm", log)) == 2
    log["arm"] = log["arm"].mask(log["user_id"].duplicated())
    assert CURATOR.release("y ~ arm", log)["rows"].sum() == PERSON_COUNT


def test_release_rejects_few_units_nested_in_arms():
    log = simulate_log("kunde")
    log = log.assign(kunde=log["kunde"] % 20, arm=log["kunde"] % 2)
    with pytest.raises(bt.DesignError, match="kunde"):
        CURATOR.release("y ~ arm", log)


def test_release_ignores_case_of_email_addresses():
    log = {"y": [0, 1] * 6, "arm": [0, 1] * 6, "email": [f"{x}@a.org" for x in "abcdefghijkA"]}
    with pytest.raises(bt.DesignError, match="email"):
        CURATOR.release("y ~ arm", log)


def test_release_accepts_megabyte_cells():
    log = {
        "y": [0, 1] * 12,
        "arm": [0, 1] * 12,
        "blob": [f"{i}{'a@' * 500_000} =" for i in range(24)],
    }
    assert CURATOR.release("y ~ arm", log)["rows"].sum() == 24


def test_release_rejects_cluster_name():
    with pytest.raises(bt.InputError, match="one row for each person"):
        CURATOR.release("y ~ arm", simulate_log("user_id"), cluster="user_id")


@pytest.mark.parametrize("second", [{"User ID": ["7", "8"]}, {"user_id": [7.0, None]}])
def test_release_matches_identifiers_across_files(tmp_path, second):
    for number, columns in enumerate([{}, {"user_id": [6, 7]}, second]):
        pd.DataFrame(columns | {"y": [0, 1], "arm": ["a", "b"]}).to_parquet(
            tmp_path / f"{number}.parquet"
        )
    with pytest.raises(bt.DesignError, match="user_id"):
        CURATOR.release("y ~ arm", tmp_path)


@pytest.mark.parametrize("container", ["parquet", "pandas"])
def test_release_skips_columns_that_pandas_cannot_hold(tmp_path, container):
    table = pa.table(
        {
            "y": [0, 1, 1],
            "arm": ["a", "b", "a"],
            "valid_to": pa.array([2**31 - 1] * 3, pa.date32()),
            "clock": pa.array([1] * 3, pa.time64("ns")),
            "user_id": pa.array(["x", "y", "x"], pa.string_view()),
        }
    )
    pq.write_table(table, path := tmp_path / "raw.parquet")
    data = path if container == "parquet" else table.to_pandas(types_mapper=pd.ArrowDtype)
    with pytest.raises(bt.DesignError, match="user_id"):
        CURATOR.release("y ~ arm", data)
