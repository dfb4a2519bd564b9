"""False rejections of the regression.

Each randomized design is simulated 4,000 times with a true null and one covariate. A cell gives
the percentage of 5% tests that reject: two-sided, and in brackets the worse of the two one-sided
tests. The textbook test is statsmodels' z test with HC1 errors, or with its clustered errors where
there are clusters.
"""

import numpy as np
import statsmodels.api as sm

from benchmarks.adaptive_logs import MECHANISMS, RUNS, cell
from benchmarks.harness import table
from tests.simulated.randomized import clusters, rows
from tests.simulated.rates import rejections, sides, stacked

CASES = [
    ("Odisha's arms of 867 and 334 rows, at 0.18", rows([867, 334], [0.18, 0.18])),
    ("The ballot's arms of 721 and 21 rows, at 0.85", rows([721, 21], [0.85, 0.85])),
    ("Rare events: 2,000 and 300 rows at 0.01", rows([2000, 300], [0.01, 0.01])),
    ("Margin: 300 rows at 0.005 and 300 at 0.025", rows([300, 300], [0.005, 0.025]), 0.02),
    *(
        (f"{name}, ε = 1: 200 and 50 rows at 0.3", rows([200, 50], [0.3, 0.3]), 0, mechanism)
        for name, mechanism in MECHANISMS.items()
    ),
    ("6 clusters of 20 rows", clusters([20] * 3, [20] * 3)),
    ("12 clusters of 5 to 50 rows", clusters([5, 5, 10, 10, 20, 40, 40], [10, 15, 20, 30, 50])),
]


def textbook(columns, margin):
    model = sm.OLS(columns["reward"], sm.add_constant(np.c_[columns["arm"], columns["x"]]))
    if "site" in columns:
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": columns["site"]})
    else:
        fit = model.fit(cov_type="HC1")
    return (fit.params[1] - margin) / fit.bse[1]


def measure(name, draw, margin=0, mechanism=None):
    rng = np.random.default_rng(5)
    columns = draw(RUNS, rng)
    if mechanism:
        columns["reward"] = mechanism.privatize(columns["reward"].ravel(), rng=rng).reshape(
            RUNS, -1
        )
    theirs = [textbook({key: x[run] for key, x in columns.items()}, margin) for run in range(RUNS)]
    options = {"mechanism": mechanism, "cluster": "site" if "site" in columns else None}
    ours = rejections(
        "reward ~ arm + x", stacked(**columns), margin, assignment="randomized", **options
    )
    return [name, cell([sides(theirs)]), cell([ours])]


def run():
    measured = [measure(*case) for case in CASES]
    return table(["design", "textbook", "`regression`"], measured)
