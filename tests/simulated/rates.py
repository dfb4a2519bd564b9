"""Error rates over many simulated logs, which are stacked and told apart by the column `run`."""

import numpy as np
import pandas as pd
from scipy import special

import bandittest as bt


def stacked(**columns):
    """Return one table from arrays that have a row for each run, or that all runs share."""
    arrays = np.broadcast_arrays(*columns.values())
    runs, rows = arrays[0].shape
    table = {name: array.ravel() for name, array in zip(columns, arrays, strict=True)}
    return pd.DataFrame(table | {"run": np.arange(runs).repeat(rows)}, copy=False)


def each_run(formula, logs, **options):
    """Return the tidy rows of the runs that are not refused."""
    try:
        return bt.compare(formula, logs, by="run", **options).tidy()
    except bt.DataError as error:
        if "No experiment could be analysed" not in str(error):
            raise
        columns = "run arm estimate low high pvalue pvalue_adjusted low_adjusted high_adjusted"
        return pd.DataFrame(columns=columns.split(), dtype=float)


def rejections(formula, logs, margin=0.0, **options):
    """Tell for each contrast whether 5% tests reject: two-sided, "less" and "greater"."""
    tidy = each_run(formula, logs, margin=margin, alpha=0.1, **options).set_index(["run", "arm"])
    found = tidy["pvalue"] < 0.05, tidy["high"] < margin, tidy["low"] > margin
    return pd.concat(found, axis=1, keys=["two-sided", "less", "greater"])


def textbook(logs, margin=0.0):
    """Return each contrast's z with each arm's own variance, a row a run; arm 0 is the control."""
    cells = logs.groupby(["run", "arm"])["reward"].agg(["mean", "sem"]).unstack()
    mean, variance = cells["mean"].to_numpy(), cells["sem"].to_numpy() ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return (mean[:, 1:] - mean[:, :1] - margin) / np.sqrt(variance[:, 1:] + variance[:, :1])


def sides(z):
    """Tell for each z whether 5% tests reject: two-sided, "less" and "greater"."""
    z, edge = np.ravel(z), -special.ndtri([0.025, 0.05])
    return pd.DataFrame(
        {"two-sided": abs(z) > edge[0], "less": z < -edge[1], "greater": z > edge[1]}
    )


def watched(formula, heads, truth=None, **options):
    """Return the shares of runs that ever reject, and that are ever refused, over some looks.

    `heads` yields the logs as they stood at each look. With a `truth`, an interval that misses it
    counts in place of a rejection. Either is family-wise.
    """
    wrong, refused = set(), set()
    for logs in heads:
        tidy, runs = each_run(formula, logs, **options), logs["run"].unique()
        if truth is None:
            hit = tidy["pvalue_adjusted"] <= 0.05
        else:
            hit = (tidy["low_adjusted"] > truth) | (tidy["high_adjusted"] < truth)
        wrong.update(tidy["run"][hit])
        # A log in which one arm has had all the rows so far has nothing to refuse.
        if len(lost := np.setdiff1d(runs, tidy["run"])):
            arms = logs[logs["run"].isin(lost)].groupby("run")["arm"].nunique()
            refused.update(arms.index[arms > 1])
    return np.array([len(wrong), len(refused)]) / len(runs)
