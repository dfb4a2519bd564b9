import numpy as np
import pandas as pd
import pytest

from bandittest.data.engines import streams

ROWS = 48_000


@pytest.fixture(scope="session")
def log():
    """A simulated trial of three arms, with gaps in most columns."""
    rng = np.random.default_rng(17)
    arm = rng.choice(3, ROWS, p=[0.5, 0.3, 0.2])
    before, day = rng.normal(size=ROWS), np.sort(rng.integers(0, 12, ROWS))
    y = before * (1 + arm / 2) + 0.02 * arm + rng.normal(size=ROWS) * np.exp(before / 3)
    visits = rng.poisson(2, ROWS)
    frame = pd.DataFrame(
        {
            "arm": np.array(["control", "new", "newer"])[arm],
            "y": y,
            "big": 1e9 + y,
            "spend": (rng.random(ROWS) < 0.3) * rng.lognormal(before / 2, 1.5),
            "share": rng.beta(0.3, 2, ROWS),
            "bought": (rng.random(ROWS) < 0.1 + 0.004 * arm).astype(float),
            "answer": rng.choice(["mild", "severe", "none"], ROWS),
            "before": before,
            "age": rng.uniform(18, 80, ROWS),
            "wealth": rng.lognormal(before, 1.5),
            "visits": visits,
            "seconds": visits * rng.exponential(30, ROWS),
            "clicks": visits * rng.exponential(1, ROWS),
            "site": rng.choice(["north", "south"], ROWS),
            "chance": np.array([0.5, 0.3, 0.2])[arm],
            "wave": day,
            "day": pd.Timestamp("2024-03-01") + pd.to_timedelta(day, "D"),
            "group": (day * 3 + arm) * 40 + rng.integers(0, 40, ROWS),
        }
    )
    for name in ["arm", "y", "big", "before", "bought"]:
        frame[name] = frame[name].mask(rng.random(ROWS) < 0.0003)
    return frame


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """Let files of this size count as large ones, of many parts."""
    sizes = {"LARGE_ROWS": 1000, "LARGE_BYTES": 1000, "PART_ROWS": 5000, "PART_BYTES": 2**20}
    for name, size in sizes.items():
        monkeypatch.setattr(streams, name, size)
