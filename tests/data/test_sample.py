"""A sample holds every column, for rows whose positions it knows."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bandittest.data.sources import select
from tests.data.saving import written

SOURCES = {
    "pandas": lambda frame: frame.set_axis(frame.index[::-1]),
    "polars": pl.from_pandas,
    "lists": lambda frame: frame.to_dict("list") | {"scalar": 3},
    "Series": lambda frame: dict(frame.items()),
    "CSV": lambda frame: b"Title\n\n" + written(frame.to_csv, index=False).strip(),
    "blank lines": lambda frame: written(frame.to_csv, index=False, lineterminator="\r\n\r\n"),
    "returns": lambda frame: written(frame.to_csv, index=False, lineterminator="\r"),
    "tall cells": lambda frame: written(frame.assign(note="a\nb\rc").to_csv, index=False),
    "Parquet": lambda frame: frame.to_parquet(row_group_size=17_000),
    "Feather": lambda frame: written(frame.to_feather),
    "Stata": lambda frame: written(frame.to_stata, write_index=False),
    "JSON": lambda frame: written(frame.to_json, orient="records"),
    "files": lambda frame: [written(part.to_csv, index=False) for part in (frame[:2], frame[2:])],
}


@pytest.mark.parametrize("size", [5, 45_001])
@pytest.mark.parametrize("source", SOURCES)
def test_sampled_rows_are_where_the_index_says(source, size, tmp_path):
    rows = np.arange(size)
    data = SOURCES[source](pd.DataFrame({"user": rows, "Arm": rows % 3, "y": rows / 2}))
    if isinstance(data, bytes | list):
        for i, content in enumerate(data if isinstance(data, list) else [data]):
            (tmp_path / f"{i}.csv").write_bytes(content)
        data = tmp_path if isinstance(data, list) else tmp_path / "0.csv"
    table = select(data, ["y", "arm"])
    for file in tmp_path.iterdir():
        file.unlink()
    for part, users in [(table, rows), (table.keep(rows % 3 > 0), rows[rows % 3 > 0])]:
        sample = part.sample().frame
        assert list(sample)[:3] == ["user", "arm", "y"]
        assert (len(sample), sample.index[-1]) == (min(len(users), 20_000), len(users) - 1)
        np.testing.assert_array_equal(sample["user"].astype(int), users[sample.index])
        np.testing.assert_array_equal(sample["y"].astype(float), users[sample.index] / 2)
