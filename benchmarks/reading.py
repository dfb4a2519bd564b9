"""Reading logs.

The time from a formula and data to the validated log, which every test starts from. All logs are
simulated, except Upworthy's. Frames have a million rows and stand beside tea-tasting's whole `Mean`
analysis. Files have ten million rows; they are read and given the randomized test, beside
`pandas.read_csv` alone, and both may use every core. Memory is the peak that tracemalloc sees while
a frame of ten million rows is read, over the size of its two columns. A reward that is not yes
or no becomes a double, at eight bytes a row.
On narrow files Arrow's parse alone takes as long as the threaded parser of pandas 3.1,
and loading the bytes and checking the cells come on top.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tea_tasting

import bandittest as bt
from bandittest.data.experiments import read_experiments
from bandittest.data.read import read_log
from benchmarks.harness import LOCAL_DATA, best_times, duration, peak_memory, table

FORMULA = "reward ~ arm"
TYPES = [
    ("str", "bool"),
    ("object", "int"),
    ("category", "float"),
    ("int", "int"),
    ("category", "bool"),
]


def simulated(rows, arm_type, reward_type):
    rng = np.random.default_rng(0)
    arm = rng.integers(2, size=rows)
    if arm_type != "int":
        arm = pd.Series(pd.Categorical.from_codes(arm, ["control", "treatment"])).astype(arm_type)
    reward = rng.normal(size=rows) if reward_type == "float" else rng.random(rows) < 0.3
    return pd.DataFrame({"arm": arm, "reward": reward.astype(reward_type)})


def frames():
    peer = tea_tasting.Experiment({"reward": tea_tasting.Mean("reward")}, variant="arm")
    for types in TYPES:
        frame = simulated(10**6, *types)
        ours, theirs = best_times(partial(read_log, FORMULA, frame), partial(peer.analyze, frame))
        frame = simulated(10**7, *types)
        # An object column's strings are shared, so only its pointers count.
        columns = frame.memory_usage(index=False).sum()
        peak = peak_memory(partial(read_log, FORMULA, frame))
        yield *types, duration(ours), duration(theirs), ours / theirs, peak / columns


def files(path):
    test = bt.SequentialTwoArmTest(assignment="randomized")
    rng = np.random.default_rng(1)
    others = {f"x{i}": rng.integers(10**4, size=10**7) for i in range(4)}
    for name, reward_type, extra in [
        ("arm, 0/1 reward", "int", {}),
        ("arm, 17-digit reward", "float", {}),
        ("arm, 0/1 reward, 4 unused columns", "int", others),
    ]:
        log = pa.table(simulated(10**7, "str", reward_type).assign(**extra))
        unquoted = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(log, path, unquoted)
        ours, theirs = best_times(
            partial(test.fit, FORMULA, path), partial(pd.read_csv, path), repeat=2
        )
        yield name, duration(ours), duration(theirs), ours / theirs


def upworthy():
    frame = pd.read_csv(LOCAL_DATA / "upworthy_counts.csv")
    formula = "clicks / impressions ~ rank_by_clicks"
    ours, theirs = best_times(
        partial(read_experiments, formula, frame, "test_id"),
        lambda: list(frame.groupby("test_id")),
    )
    header = ["experiments", "read and checked", "pandas groupby, splitting only", "ratio"]
    return table(
        header, [[frame["test_id"].nunique(), duration(ours), duration(theirs), ours / theirs]]
    )


def run():
    header = ["arm", "reward", "reading", "tea-tasting", "ratio", "memory"]
    tables = [table(header, frames())]
    # Arrow obeys OMP_NUM_THREADS and pandas does not.
    threads = pa.cpu_count()
    pa.set_cpu_count(os.cpu_count())
    with tempfile.TemporaryDirectory() as folder:
        header = ["CSV columns", "read and tested", "pandas.read_csv", "ratio"]
        tables.append(table(header, files(Path(folder) / "log.csv")))
    pa.set_cpu_count(threads)
    if LOCAL_DATA.is_dir():
        tables.append(upworthy())
    return "\n\n".join(tables)
