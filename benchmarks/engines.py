"""Large logs in an engine, and in a folder.

A simulated trial of two arms, with a continuous outcome and one covariate, is saved as Parquet
files of a million rows. Each time is the least of three turns, and counts the processor's time in
all threads, which other work on the machine disturbs less than it does the clock's. The bare
group-by returns each arm's rows, means, variances and covariance. tea-tasting runs `Mean` with the
covariate. A folder's memory is the peak resident size of a fresh process. BANDITTEST_ROWS sets the
sizes.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import duckdb
import ibis
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import tea_tasting as tt

import bandittest as bt
from benchmarks.harness import ROOT, duration, table

SIZES = [int(float(rows)) for rows in os.environ.get("BANDITTEST_ROWS", "1e7,1e8").split(",")]
FILE_ROWS, CSV_ROWS = 10**6, 10**7
FORMULA = "y ~ arm + x"
BY_PATH = f"""
import re, sys, time
import bandittest as bt
start = time.process_time()
bt.compare({FORMULA!r}, sys.argv[1], assignment="randomized").tidy()
status = open("/proc/self/status").read()
print(time.process_time() - start, re.search(r"VmHWM:\\s*(\\d+)", status)[1])
"""


def save(folder, rows, kind):
    folder.mkdir(exist_ok=True)
    write = pyarrow.parquet.write_table if kind == "parquet" else pyarrow.csv.write_csv
    for number in range(rows // FILE_ROWS):
        if not (path := folder / f"{number}.{kind}").exists():
            rng = np.random.default_rng(number)
            arm, x = rng.integers(0, 2, FILE_ROWS), rng.normal(size=FILE_ROWS)
            y = x + 0.001 * arm + rng.normal(size=FILE_ROWS)
            write(pa.table({"arm": pa.array(["control", "new"]).take(arm), "x": x, "y": y}), path)


def ours(data):
    return bt.compare(FORMULA, data, assignment="randomized").tidy()


def theirs(data):
    return tt.Experiment(y=tt.Mean("y", "x"), variant="arm").analyze(data)


def least_times(*calls):
    turns = [[timeit.timeit(f, timer=time.process_time, number=1) for f in calls] for _ in range(3)]
    return np.min(turns, axis=0).tolist()


def in_engines(folder):
    files = str(folder / "*.parquet")
    moments = "count(*), avg(x), avg(y), var_samp(x), var_samp(y), covar_samp(x, y)"
    both = pl.col("x", "y")
    summary = pl.len(), both.mean(), both.var().name.suffix("2"), pl.cov("x", "y").alias("xy")
    yield (
        "DuckDB",
        least_times(
            lambda: ours(duckdb.read_parquet(files)),
            lambda: duckdb.read_parquet(files).aggregate(f"arm, {moments}", "arm").fetchall(),
            lambda: theirs(ibis.duckdb.connect().read_parquet(files)),
        ),
    )
    yield (
        "polars",
        least_times(
            lambda: ours(pl.scan_parquet(files)),
            lambda: pl.scan_parquet(files).group_by("arm").agg(*summary).collect(),
            lambda: theirs(pl.scan_parquet(files)),
        ),
    )


def by_path(folder):
    command = [sys.executable, "-c", BY_PATH, str(folder)]
    reply = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True)
    seconds, kilobytes = map(float, reply.stdout.split())
    return duration(seconds), f"{kilobytes * 1024 / 1e6:.0f} MB"


def run():
    speeds, memory = [], []
    with tempfile.TemporaryDirectory() as temporary:
        for rows in sorted(SIZES):
            save(folder := Path(temporary, "parquet"), rows, "parquet")
            memory.append(["Parquet", rows, *by_path(folder)])
            for engine, (own, bare, other) in in_engines(folder):
                times = map(duration, (own, bare, other))
                speeds.append([engine, rows, *times, own / bare, other / own])
        save(folder := Path(temporary, "csv"), CSV_ROWS, "csv")
        memory.append(["CSV", CSV_ROWS, *by_path(folder)])
    header = ["engine", "rows", "bandittest", "bare group-by", "tea-tasting"]
    header += ["bandittest / bare", "tea-tasting / bandittest"]
    return f"{table(header, speeds)}\n\n{table(['folder', 'rows', 'time', 'peak memory'], memory)}"
