"""Long identifiers stay distinct beside a gap."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bandittest.data.labels import read_labels, same_label
from bandittest.data.sources import select
from tests.data.saving import delimited, json_lines, parquet

SOURCES = {
    "Parquet": lambda ids: parquet({"id": pl.Series(ids).to_arrow()}),
    "JSON Lines": lambda ids: json_lines([["id"], *([i] for i in ids)]),
    "CSV": lambda ids: delimited([["id", "x"], *([i, 0] for i in ids)]),
    "polars": lambda ids: pl.DataFrame({"id": ids}),
    "list": lambda ids: {"id": ids},
    "list with NaN": lambda ids: {"id": tuple(i or np.nan for i in ids)},
    "polars Series": lambda ids: {"id": pl.Series(ids)},
    "Arrow array": lambda ids: {"id": pl.Series(ids).to_arrow()},
    "masked array": lambda ids: {
        "id": np.ma.masked_equal([i or ids[1] + 9 for i in ids], ids[1] + 9)
    },
    "pandas": lambda ids: pd.DataFrame(
        {"id": pl.Series(ids).to_pandas(use_pyarrow_extension_array=True)}
    ),
}


@pytest.mark.parametrize("first", [2**53, 2**62, -(2**62), 2**63 + 1])
@pytest.mark.parametrize("source", SOURCES)
def test_a_gap_does_not_merge_identifiers(source, first, tmp_path):
    data = SOURCES[source]([None, first, first + 1, first])
    if isinstance(data, bytes):
        (tmp_path / "log").write_bytes(data)
        data = tmp_path / "log"
    codes, labels = read_labels(select(data, ["id"]), "id", any_case=False)
    assert (codes.tolist(), labels) == ([-1, 0, 1, 0], [first, first + 1])


def test_text_finds_the_long_label_that_it_spells():
    assert same_label(str(2**53 + 1), [2**53, 2**53 + 1]) == [False, True]
