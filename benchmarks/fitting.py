"""Testing a log.

The whole of `fit` and its interval, once warm, on simulated frames with text arms. The peers are
tea-tasting's `Mean` analysis and statsmodels' formula OLS on the same million rows. Memory is the
peak that tracemalloc sees on ten million rows, over the size of the two columns. The command is
timed from the start of its process. A live step is `next_arm` and `observe`, with equal arms;
close to a decision, a sequential step also weighs the evidence, which takes longer.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
import tea_tasting
from scipy import stats

import bandittest as bt
from benchmarks.harness import LOCAL_DATA, ROOT, best_times, duration, peak_memory, table

Test = bt.SequentialTwoArmTest
FORMULA = "reward ~ arm"
DESIGNS = {
    "randomized": Test(assignment="randomized"),
    "anytime": Test(),
    "betting": Test(method="betting"),
    "strategic": Test(total=1),
}
STEPS = 2000


def simulated(rows, sd=None, arm="str"):
    log = bt.simulate_log(Test(bounds=(0, 1)), (0.5, 0.5), rows, sd=sd, rng=0)
    return log[["arm", "reward"]].astype({"arm": arm, "reward": float if sd else int})


def fit(test, data):
    return test.fit(FORMULA, data).confidence_interval()


def frames():
    peer = tea_tasting.Experiment({"reward": tea_tasting.Mean("reward")}, variant="arm")
    for rewards, sd in [("0/1", None), ("continuous", 0.2)]:
        frame, large = simulated(10**6, sd), simulated(10**7, sd, "category")
        *ours, tea, ols = best_times(
            *(partial(fit, test, frame) for test in DESIGNS.values()),
            partial(peer.analyze, frame),
            lambda frame=frame: smf.ols(FORMULA, frame).fit().conf_int(),
        )
        for (name, test), time in zip(DESIGNS.items(), ours, strict=True):
            memory = peak_memory(partial(fit, test, large)) / large.memory_usage().sum()
            yield name, rewards, duration(time), tea / time, ols / time, memory


def command():
    run = partial(subprocess.run, check=True, capture_output=True, cwd=ROOT)
    line = [sys.executable, "-m", "bandittest", "test"]
    indo = [*line, "data/indo_rct.csv", "outcome ~ rx"]
    strategic = "--margin 0.6 --total 1 --mechanism laplace --epsilon 1".split()
    lines = {
        "anytime": indo,
        "randomized": [*indo, "--assignment", "randomized"],
        "strategic": [*line, "data/simulated_strategic.csv", FORMULA, *strategic],
    }
    baseline = [sys.executable, "-c", "import pandas, scipy.stats"]
    *ours, theirs = best_times(*(partial(run, line) for line in [*lines.values(), baseline]))
    for name, time in zip(lines, ours, strict=True):
        yield name, duration(time), time / theirs


def live(test):
    reports = np.random.default_rng(0).integers(2, size=10**6).astype(float).tolist()

    def steps(trial, count=STEPS):
        for report in reports[:count]:
            trial.next_arm()
            trial.observe(report)
        return trial

    old = steps(test.start(rng=0), 10**6)
    young = [steps(test.start(rng=0), 10) for _ in range(6)]
    early, late, cdf = best_times(
        lambda: steps(young.pop()),
        lambda: steps(old),
        lambda: [stats.norm.cdf(0.3) for _ in range(STEPS)],
    )
    return duration(early / STEPS), duration(late / STEPS), max(early, late) / cdf


def upworthy():
    frame = pd.read_csv(LOCAL_DATA / "upworthy_counts.csv")
    cells = np.c_[frame["clicks"], frame["impressions"] - frame["clicks"]]
    tables = [cells[rows] for rows in frame.groupby("test_id").indices.values()]
    formula = "clicks / impressions ~ rank_by_clicks"
    compare = partial(bt.compare, formula, frame, by="test_id", assignment="randomized")
    overall, tidy, theirs = best_times(
        compare,
        lambda: compare().tidy(),
        lambda: [stats.chi2_contingency(t, correction=False) for t in tables if t.sum(0).all()],
    )
    yield "overall tests", duration(overall), theirs / overall
    yield "and every contrast's interval", duration(tidy), theirs / tidy


def run():
    faster = ["times faster than tea-tasting", "than OLS", "memory"]
    trials = [
        (name, *live(Test(total=total, n=10**7)))
        for name, total in [("anytime", None), ("strategic", 1)]
    ]
    tables = [
        table(["test", "rewards", "time", *faster], frames()),
        table(["command", "time", "over `import pandas, scipy.stats`"], command()),
        table(["live step", "from row 10", "from row 1,000,000", "over `norm.cdf`"], trials),
    ]
    if LOCAL_DATA.is_dir():
        header = [
            "Upworthy's 4,873 tests",
            "time",
            "times faster than `chi2_contingency`",
        ]
        tables.append(table(header, upworthy()))
    return "\n\n".join(tables)
