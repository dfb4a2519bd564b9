"""Awkward logs: drift, many arms, skewness and wasted rows.

Each row is simulated 1,000 times (Monte Carlo error 0.7 at 5%), or 300 times if it has 60,000 rows
and is looked at daily, and goes through `compare`. Figures are percentages of the runs. Ours count
a rejection or a refusal at any of the looks. The textbook is the z test with each arm's own
variance, looked at once at the end, with Bonferroni's correction for a test of many arms.

In the second table the treatment's share swings from 0.1 to 0.9 while the baseline swings from 0.2
to 0.4. Nothing is stated but n, which is half of the rows, and there are ten looks. A cell gives
the textbook's rejections / ours (our refusals), from 500 runs. The last table has real logs.
"""

import pandas as pd

import bandittest as bt
from benchmarks.harness import LOCAL_DATA, ROOT, table
from tests.simulated.awkward import DRIFT, POWER, STATISTIC, cycles

PERIODS, LENGTHS = (3000, 750, 300, 107, 40), (2000, 10_000)
PHASES = {"in phase": 0, "an eighth behind": 1 / 8, "a quarter": 1 / 4, "three eighths": 3 / 8}


def lines(rows):
    for name, row in rows.items():
        found = 100 * row.measure(300 if row.rows * row.looks > 10**6 else 1000)
        yield name, row.rows, row.looks, *(f"{rate:.1f}" for rate in found)


def swings():
    for period in PERIODS:
        for rows in LENGTHS:
            found = (100 * cycles(period, phase, rows).measure(500) for phase in PHASES.values())
            yield period, rows, *("{:.0f} / {:.1f} ({:.1f})".format(*rates) for rates in found)


def real_logs():
    test = bt.SequentialTwoArmTest(assignment="randomized")
    pvalue = test.fit("outcome ~ rx | site", ROOT / "data" / "indo_rct.csv").pvalue
    yield (
        "W1. indo_rct by site, where Cochran, Mantel and Haenszel give 0.0060",
        f"p = {pvalue:.4f}",
    )
    if LOCAL_DATA.is_dir():
        log = pd.read_csv(LOCAL_DATA / "cookie_cats.csv")
        arm = bt.compare("sum_gamerounds ~ version", log, assignment="randomized").arms.iloc[1]
        name = "W5. Cookie Cats' rounds in gate_40, whose own t interval is 50.35 to 52.25"
        yield name, f"{arm['low']:.2f} to {arm['high']:.2f}"


def run():
    header = ["rows", "looks", "textbook", "ours", "refused"]
    return "\n\n".join(
        [
            table(["equal arms", *header], lines(DRIFT | STATISTIC)),
            table(["D4 and D5: period", "rows", *PHASES], swings()),
            table(["a true effect", *header], lines(POWER)),
            table(["log", "ours"], real_logs()),
        ]
    )
