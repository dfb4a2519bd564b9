"""Several outcomes, segments and summaries.

All logs are simulated. Times are of `compare(...).tidy()` for a randomized trial of a million rows
with ten outcomes, half of them yes/no, beside tea-tasting's `analyze`. Rates are percentages of
2,000 experiments at the 5% level, so a rate near 5 has a standard error of 0.5. Sequential tests of
segments are looked at 10 times, in 500 experiments.
"""

from functools import partial

import numpy as np
import pandas as pd
import tea_tasting
from scipy import stats

import bandittest as bt
from benchmarks.harness import best_times, duration, table
from tests.simulated import outcomes as simulated
from tests.simulated.outcomes import RANDOMIZED, trials

RUNS = 2000
SEGMENTS = [
    ("normal, 2 segments, 200 rows", "normal", [[0, 1], [2, 3]], 200, {}),
    ("normal, 10 segments, 3 arms, 300 rows", "normal", [[0, 1, 1]] * 10, 300, {}),
    (
        "rates of 10% to 60%, 3 arms, 600 rows",
        "binary",
        [[0.1, 0.2, 0.1], [0.5, 0.6, 0.5]],
        600,
        {},
    ),
    ("rates of 1% and 3%, 5 segments, 2,000 rows", "binary", [[0.01, 0.03]] * 5, 2000, {}),
    ("lognormal, 4 segments, 1,000 rows", "lognormal", [[1, 2]] * 4, 1000, {}),
    ("the same lift, 2,000 rows", "binary", [[0.1, 0.15], [0.4, 0.6]], 2000, {"measure": "lift"}),
    ("effects of 0 and 0.4, normal, 800 rows", "normal", [[0, 0], [0, 0.4]], 800, {}),
]


def speed():
    rng, rows = np.random.default_rng(0), 10**6
    columns = {
        f"y{i}": rng.normal(size=rows) if i % 2 else rng.integers(2, size=rows) for i in range(10)
    }
    peer = tea_tasting.Experiment({name: tea_tasting.Mean(name) for name in columns}, variant="arm")
    arm = pd.Series(pd.Categorical.from_codes(rng.integers(2, size=rows), ["control", "new"]))

    def fit(frame):
        return bt.compare(f"{' + '.join(columns)} ~ arm", frame, **RANDOMIZED).tidy()

    for kind, arms in [
        ("str", arm.astype("str")),
        ("category", arm),
        ("int", arm.cat.codes.astype(int)),
    ]:
        frame = pd.DataFrame(columns | {"arm": arms})
        ours, theirs = best_times(partial(fit, frame), partial(peer.analyze, frame), repeat=9)
        yield kind, duration(ours), duration(theirs), theirs / ours


def segments():
    for name, law, means, rows, options in SEGMENTS:
        frame = trials(law, means, rows, RUNS)
        yield name, "Wald", 100 * simulated.differing(frame, **RANDOMIZED, **options)
    for name, effect in [("equal effects", 0), ("effects of 0 and 0.4", 0.4)]:
        frame = trials("normal", [[0, 0], [0, effect]], 4000, 500)
        yield f"{name}, normal, to 4,000 rows", "overlap", 100 * simulated.ever_differing(frame, 10)


def families():
    frame = trials("normal", [0, 0], 400, RUNS)
    frame = frame.assign(
        b=1.0 * (frame["y"] > 1), c=trials("lognormal", [1, 1], 400, RUNS, seed=1)["y"]
    )
    yield (
        "3 outcomes, 400 rows",
        "holm",
        *simulated.family_wise("y + b + c ~ arm", frame, **RANDOMIZED),
    )
    for name, law, means, rows in [
        ("6 equal arms, normal, 120 rows", "normal", [0] * 6, 120),
        ("6 equal arms at 10%, 3,000 rows", "binary", [0.1] * 6, 3000),
        ("one of 6 arms up by 0.4, normal, 600 rows", "normal", [0] * 5 + [0.4], 600),
    ]:
        frame = trials(law, means, rows, RUNS)
        for adjust in ("holm", "dunnett"):
            yield (
                name,
                adjust,
                *simulated.family_wise("y ~ arm", frame, adjust=adjust, **RANDOMIZED),
            )
    lines = simulated.summarised(trials("lognormal", [1, 1], 1000, RUNS, shares=[0.9, 0.1]))
    for method in (None, "welch"):
        rates = simulated.family_wise(
            "stats(mean, std, count) ~ arm", lines, method=method, **RANDOMIZED
        )
        yield f"lognormal summaries, 900 and 100 rows, method={method}", "none", *rates


def dunnett():
    rng = np.random.default_rng(0)
    for rows in (10, 100, 1000):
        y = stats.zscore(rng.normal(size=(4, rows)), axis=1)
        y += np.array([[0], [1], [2.5], [4]]) / rows**0.5
        frame = {"y": y.ravel(), "arm": np.arange(4).repeat(rows)}
        ours = bt.compare("y ~ arm", frame, adjust="dunnett", **RANDOMIZED).tidy()[
            "pvalue_adjusted"
        ]
        yield rows, abs(ours - stats.dunnett(*y[1:], control=y[0], rng=0).pvalue).max()


def refused(frame, **options):
    try:
        return (
            len(bt.compare("s / n ~ arm", frame, by="run", **RANDOMIZED, **options).errors) / RUNS
        )
    except bt.DataError:
        return 1.0


def running():
    for days in (2, 3, 5, 7, 14):
        daily = simulated.daily_counts(RUNS, days)
        totals = daily.assign(**daily.groupby(["run", "arm"])[["n", "s"]].cumsum())
        shares = [
            refused(frame, **time) for frame in (totals, daily) for time in ({"time": "day"}, {})
        ]
        yield days, *(100.0 * share for share in shares)


def run():
    percentages = ([name, adjust, *(100 * x for x in rates)] for name, adjust, *rates in families())
    asked = ["totals, time=", "totals", "daily counts, time=", "daily counts"]
    return "\n\n".join(
        [
            table(["arm", "ten outcomes", "tea-tasting", "times faster"], speed()),
            table(["segments", "test", "found to differ"], segments()),
            table(["family", "adjust", "any rejected", "any interval excludes 0"], percentages),
            table(
                ["rows in each of 4 arms of equal variance", "p-value less scipy's Dunnett"],
                dunnett(),
            ),
            table(["days", *(f"asked for cumulative=: {name}" for name in asked)], running()),
        ]
    )
