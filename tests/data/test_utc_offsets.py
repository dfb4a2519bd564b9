"""UTC offsets that follow a zone name have the ISO 8601 sign."""

import numpy as np
import pandas as pd
import pytest

import bandittest as bt
from bandittest.data.sources import select
from bandittest.data.times import parse_times

OFFSET_HOURS = {
    "GMT+2": 2,
    "UTC+2": 2,
    "GMT +2": 2,
    "gmt+10": 10,
    "GMT+02:00": 2,
    "GMT+0200": 2,
    "UTC-5": -5,
    "UTC\N{MINUS SIGN}03:30": -3.5,
    "GMT+530": 5.5,
    "(GMT+02:00)": 2,
    "GMT+0200 (CEST)": 2,
    "GMT-0500 (Eastern Standard Time)": -5,
    "+02:00": 2,
    "GMT": 0,
}


@pytest.mark.parametrize(
    "local_time",
    ["2024-01-31 14:30:00", "Wed Jan 31 2024 14:30:00", "1/31/2024 2:30 PM", "31.01.2024 14:30"],
)
def test_parse_times_reads_positive_offsets_as_ahead_of_utc(local_time):
    table = select({"time": [f"{local_time} {zone}" for zone in OFFSET_HOURS]}, ["time"])
    utc_seconds = pd.Timestamp("2024-01-31 14:30", tz="UTC").timestamp()
    expected = [utc_seconds - 3600 * hours for hours in OFFSET_HOURS.values()]
    assert parse_times(table, "time").values.tolist() == expected


@pytest.mark.parametrize("zone", ["Etc/GMT+2", "UTC+5.5", "GMT+25"])
def test_parse_times_rejects_unsupported_offsets(zone):
    table = select({"time": [f"2024-01-31 14:30:00 {zone}"]}, ["time"])
    assert parse_times(table, "time").words.tolist() == [True]


def test_compare_orders_rows_across_utc_offsets():
    rng, row_count = np.random.default_rng(0), 400
    times = pd.date_range("2024-01-31", periods=row_count, freq="min")
    hours = rng.choice([2, -5], row_count)
    local_times = times + pd.to_timedelta(hours, "h")
    text = [f"{time} GMT{hour:+}" for time, hour in zip(local_times, hours, strict=True)]
    data = {"arm": rng.choice(["control", "new"], row_count), "y": rng.normal(size=row_count)}
    result, expected = (bt.compare("y ~ arm", data | {"t": t}, time="t") for t in (text, times))
    pd.testing.assert_frame_equal(result.tidy(), expected.tidy())
