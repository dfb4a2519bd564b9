"""Each column type gives the result of the same values in a plain pandas frame."""

from decimal import Decimal
from uuid import UUID

import dask
import dask.dataframe as dd
import duckdb
import ibis
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bandittest as bt

ROW_COUNT = 24_000  # Above the limit for fetching a whole table.
BACKENDS = ["pandas", "pandas-arrow", "pyarrow", "polars", "duckdb", "ibis", "dask", "parquet"]


@pytest.fixture
def columns():
    rng = np.random.default_rng(0)
    return {"arm": rng.choice(["control", "new"], ROW_COUNT), "y": rng.normal(size=ROW_COUNT)}


@pytest.fixture
def convert_table(tmp_path):
    def write_parquet(table):
        pq.write_table(table, tmp_path / "log.parquet")
        return tmp_path / "log.parquet"

    converters = {
        "pandas": lambda table: table.to_pandas(),
        "pandas-arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        "dict": lambda table: dict(zip(table.column_names, table.columns, strict=True)),
        "pyarrow": lambda table: table,
        "polars": lambda table: pl.from_arrow(table).lazy(),
        "duckdb": duckdb.from_arrow,
        "ibis": ibis.memtable,
        "dask": lambda table: dd.from_pandas(table.to_pandas(), npartitions=2),
        "parquet": write_parquet,
    }
    with dask.config.set({"dataframe.convert-string": False}):
        yield lambda columns, backend: converters[backend](pa.table(columns))


def assert_same_result(formula, data, reference, **options):
    options = {"assignment": "randomized"} | options
    result, expected = (bt.compare(formula, d, **options) for d in (data, pd.DataFrame(reference)))
    pd.testing.assert_frame_equal(result.tidy(), expected.tidy(), rtol=1e-8, check_dtype=False)
    return result


@pytest.mark.parametrize(
    ("backend", "dtype"),
    [(backend, "float32") for backend in BACKENDS]
    + [(backend, "float16") for backend in ("pandas", "pandas-arrow", "pyarrow", "parquet")],
)
def test_compare_matches_na_values_at_column_precision(columns, convert_table, backend, dtype):
    missing = np.arange(ROW_COUNT) % 10 == 0
    stored = np.where(missing, -99.9, columns["y"]).astype(dtype)
    data = convert_table(columns | {"y": stored}, backend)
    reference = columns | {"y": np.where(missing, np.nan, stored.astype(float))}
    assert_same_result("y ~ arm", data, reference, na_values=[-99.9, 1e300])


@pytest.mark.parametrize("backend", BACKENDS)
def test_compare_matches_float32_labels(convert_table, backend):
    arm, y = np.random.default_rng(0).choice([0.1, 0.2, 0.3], (2, ROW_COUNT))
    data = convert_table({"arm": arm.astype("float32"), "y": y.astype("float32")}, backend)
    options = {"control": 0.3, "arms": ["0.1", 0.3], "event": 0.2}
    assert_same_result("y ~ arm", data, {"arm": arm, "y": y}, **options)


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "category"])
def test_compare_reports_narrow_float_labels_as_decimals(columns, dtype):
    arm = pd.Series(np.where(columns["arm"] == "new", 0.1, 0.2), dtype="float32").astype(dtype)
    result = bt.compare("y ~ arm", columns | {"arm": arm}, control=0.2, assignment="randomized")
    assert result.tidy()[["arm", "control"]].to_numpy().tolist() == [[0.1, 0.2]]


@pytest.mark.parametrize("control", [np.float32(0.2), float(np.float32(0.2))])
def test_compare_accepts_control_taken_from_float32_column(columns, control):
    arm = np.where(columns["arm"] == "new", 0.1, 0.2).astype("float32")
    result = bt.compare("y ~ arm", columns | {"arm": arm}, control=control, assignment="randomized")
    assert result.tidy()["control"].tolist() == [0.2]


# Adjacent values are equal as float64, or are not valid UTF-8.
IDENTIFIER_TYPES = {
    "decimal": (lambda i: Decimal(10**30 + i), pa.decimal128(38, 0)),
    "scaled-decimal": (lambda i: Decimal(f"{10**20}.{i:09}"), pa.decimal128(38, 9)),
    "uint64": (lambda i: 2**63 + i, pa.uint64()),
    "binary": (lambda i: b"\xff" + i.to_bytes(3), pa.binary()),
    "uuid": (lambda i: UUID(int=2**127 + i).bytes, pa.uuid()),
}
IDENTIFIER_CASES = [
    (backend, type_name)
    for backend in BACKENDS
    for type_name in IDENTIFIER_TYPES
    if (backend, type_name) != ("ibis", "uuid")  # ibis.memtable rejects Arrow's UUID type.
]


def build_identifiers(type_name, indices):
    convert, arrow_type = IDENTIFIER_TYPES[type_name]
    return pa.array(list(map(convert, indices.tolist())), arrow_type)


@pytest.fixture
def repeated_columns(columns):
    user_id = np.arange(ROW_COUNT) % (ROW_COUNT // 2)
    return {name: values[user_id] for name, values in columns.items()} | {"user_id": user_id}


def assert_requires_cluster(data, reference):
    with pytest.raises(bt.DesignError, match=r"12,000 values.*cluster='user_id'"):
        bt.compare("y ~ arm", data, assignment="randomized")
    assert_same_result("y ~ arm", data, reference, cluster="user_id")


@pytest.mark.parametrize(("backend", "type_name"), IDENTIFIER_CASES)
def test_compare_detects_repeated_identifiers(repeated_columns, convert_table, backend, type_name):
    user_id = build_identifiers(type_name, repeated_columns["user_id"])
    data = convert_table(repeated_columns | {"user_id": user_id}, backend)
    assert_requires_cluster(data, repeated_columns)


@pytest.mark.parametrize(
    ("backend", "type_name"),
    [("duckdb", "BIGNUM")]
    + [(backend, name) for backend in ("duckdb", "ibis") for name in ("HUGEINT", "UHUGEINT")],
)
def test_compare_detects_repeated_duckdb_integers(repeated_columns, backend, type_name):
    maximum = 2**127 - 1 if type_name == "HUGEINT" else 2**128 - 1
    user_id = [str(maximum - i) for i in repeated_columns["user_id"].tolist()]
    connection = ibis.duckdb.connect()
    rows = connection.con.from_arrow(pa.table(repeated_columns | {"user_id": user_id}))
    rows.project(f"arm, y, user_id::{type_name} AS user_id").create("visits")
    data = (connection if backend == "ibis" else connection.con).table("visits")
    assert_requires_cluster(data, repeated_columns)


@pytest.mark.parametrize("lazy", [False, True])
def test_compare_detects_repeated_polars_int128(repeated_columns, lazy):
    user_id = pl.col("user_id").cast(pl.Int128) + pl.lit(2**126, pl.Int128)
    data = pl.DataFrame(repeated_columns).with_columns(user_id)
    assert_requires_cluster(data.lazy() if lazy else data, repeated_columns)


@pytest.mark.parametrize("backend", BACKENDS)
def test_compare_detects_repeated_integers_with_nulls(repeated_columns, convert_table, backend):
    user_id = pa.array(repeated_columns["user_id"], mask=np.arange(ROW_COUNT) == 5)
    data = convert_table(repeated_columns | {"user_id": user_id}, backend)
    with pytest.raises(bt.DesignError, match="cluster='user_id'"):
        bt.compare("y ~ arm", data, assignment="randomized")


@pytest.mark.parametrize("backend", ["pyarrow", "duckdb"])
@pytest.mark.parametrize("type_name", IDENTIFIER_TYPES)
def test_compare_groups_by_identifier(columns, convert_table, backend, type_name):
    # With a covariate, groups this small are fetched by a second, filtered query.
    columns |= {"x": np.roll(columns["y"], 1), "shop": np.arange(ROW_COUNT) % 3}
    shop = build_identifiers(type_name, columns["shop"])
    result, expected = (
        bt.compare("y ~ arm + x", data, by="shop", assignment="randomized").tidy()
        for data in (convert_table(columns | {"shop": shop}, backend), columns)
    )
    assert list(map(str, result.pop("shop"))) == list(map(str, shop[:3].to_pylist()))
    pd.testing.assert_frame_equal(result, expected.drop(columns="shop"), check_dtype=False)


@pytest.mark.parametrize("backend", ["pandas", "pyarrow"])
def test_compare_reads_binary_labels(columns, convert_table, backend):
    labels = {"control": b"\xfe", "new": b"\xff"}
    site = np.arange(ROW_COUNT) % 4
    binary = {"arm": [labels[a] for a in columns["arm"]], "site": build_identifiers("binary", site)}
    options = {"na_values": ["Refused"], "assignment": "randomized"}
    data = convert_table(columns | binary, backend)
    result = bt.compare("y ~ arm | site", data, control=b"\xfe", **options)
    expected = bt.compare("y ~ arm | site", columns | {"site": site}, **options)
    assert result.tidy()["pvalue"].item() == pytest.approx(expected.tidy()["pvalue"].item())


@pytest.mark.parametrize("row_count", [2000, ROW_COUNT])
@pytest.mark.parametrize(
    "backend", ["pandas-arrow", "dict", "pyarrow", "parquet", "dask", "duckdb", "polars", "series"]
)
def test_compare_uses_category_order(columns, convert_table, backend, row_count):
    levels = {"arm": ["z", "a"], "wave": ["one", "two", "three", "four"]}
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(columns).head(row_count)
    for name, categories in levels.items():
        frame[name] = pd.Categorical(rng.choice(categories, row_count), categories, ordered=True)
    if backend == "duckdb":
        data = duckdb.from_df(frame)
    elif backend in ("polars", "series"):
        data = pl.from_pandas(frame).cast({name: pl.Enum(levels[name]) for name in levels})
        data = data.lazy() if backend == "polars" else data.to_dict()
    else:
        data = convert_table(frame, backend)
    reference = frame.assign(arm=frame["arm"].astype(str), wave=frame["wave"].cat.codes)
    for formula, time in [("y ~ arm", "wave"), ("y ~ arm | wave", None)]:
        result = bt.compare(formula, data, time=time, looks="any")
        expected = bt.compare(formula, reference, time=time, looks="any", control="z")
        pd.testing.assert_frame_equal(result.history(4), expected.history(4), check_dtype=False)


@pytest.mark.parametrize("backend", ["pyarrow", "polars", "duckdb", "dask", "parquet"])
@pytest.mark.parametrize(
    ("zone", "start"), [("America/New_York", "2024-11-02"), ("Australia/Lord_Howe", "2024-10-05")]
)
def test_compare_aggregates_across_dst_change(columns, convert_table, backend, zone, start):
    columns["t"] = pd.date_range(start, periods=ROW_COUNT, freq="7s", tz="UTC").tz_convert(zone)
    result = assert_same_result("y ~ arm", convert_table(columns, backend), columns, time="t")
    assert "aggregated" in str(result)


@pytest.mark.parametrize("backend", ["pyarrow", "polars", "duckdb", "dask", "parquet"])
def test_compare_aggregates_integers_above_float_precision(convert_table, columns, backend):
    y, x = np.random.default_rng(1).integers(2**60, 2**61, (2, ROW_COUNT))
    data = convert_table(columns | {"y": y, "x": x}, backend)
    reference = columns | {"y": y.astype(float), "x": x.astype(float)}
    assert "aggregated" in str(assert_same_result("y ~ arm + x", data, reference, looks="any"))
