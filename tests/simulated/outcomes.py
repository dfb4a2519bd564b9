"""Simulated experiments, many to a table, for scorecards, segments and summaries."""

import numpy as np
import pandas as pd

import bandittest as bt

RANDOMIZED = {"assignment": "randomized"}
LAWS = {
    "normal": lambda rng, mean: rng.normal(mean),
    "binary": lambda rng, mean: 1.0 * (rng.random(mean.shape) < mean),
    "lognormal": lambda rng, mean: mean * rng.lognormal(-1.125, 1.5, mean.shape),
}


def trials(law, means, rows, runs, shares=None, seed=0):
    """Return `runs` experiments; `means` has a row for each segment and a column for each arm."""
    rng, means = np.random.default_rng(seed), np.atleast_2d(means).astype(float)
    segment = rng.integers(len(means), size=rows * runs)
    arm = rng.choice(means.shape[1], rows * runs, p=shares)
    y = LAWS[law](rng, means[segment, arm])
    return pd.DataFrame({"run": np.arange(runs).repeat(rows), "s": segment, "arm": arm, "y": y})


def differing(frame, **options):
    """Return the share of experiments whose segments are found to differ."""
    result = bt.compare("y ~ arm * s", frame, by="run", **options)
    return (result.interaction["pvalue"] <= 0.05).mean()


def ever_differing(frame, looks):
    """The same under the default design, at any of so many looks."""
    row = frame.groupby("run").cumcount()
    found = pd.Series(False, frame["run"].unique())
    for stop in np.geomspace(100, row.max() + 1, looks):
        table = bt.compare("y ~ arm * s", frame[row < stop], by="run").interaction
        found[table.loc[table["pvalue"] <= 0.05, "run"]] = True
    return found.mean()


def family_wise(formula, frame, **options):
    """Return the shares of experiments with a rejection, and with an adjusted interval off 0."""
    table = bt.compare(formula, frame, by="run", **options).tidy()
    missed = (table["low_adjusted"] > 0) | (table["high_adjusted"] < 0)
    return tuple(
        x.groupby(table["run"]).any().mean() for x in (table["decision"] == "reject", missed)
    )


def summarised(frame, *keys):
    """Return the mean, the standard deviation and the count of each arm."""
    return frame.groupby(["run", "arm", *keys])["y"].agg(["mean", "std", "count"]).reset_index()


def running_totals(runs, days=20, lag=0.0, seed=0):
    """Equal arms whose traffic dwindles; each day, a share `lag` of conversions is yet to come."""
    rng = np.random.default_rng(seed)
    people = rng.binomial((20_000 * 0.8 ** np.arange(days)).astype(int) + 200, 0.5, (runs, 2, days))
    converts, seen, pending = rng.binomial(people, 0.3), np.zeros_like(people), 0
    for day in range(days):
        pending = pending + converts[..., day]
        seen[..., day] = rng.binomial(pending, 1 - lag)
        pending = pending - seen[..., day]
    run, arm, day = np.indices(people.shape).reshape(3, -1)
    totals = {"n": people.cumsum(axis=2).ravel(), "s": seen.cumsum(axis=2).ravel()}
    return pd.DataFrame({"run": run, "arm": arm, "day": day, **totals})


def daily_counts(runs, days, seed=0):
    """Equal arms whose traffic varies by a fifth from day to day."""
    rng = np.random.default_rng(seed)
    people = rng.poisson(1000 * rng.lognormal(0, 0.2, (runs, 1, days)), (runs, 2, days)).ravel()
    run, arm, day = np.indices((runs, 2, days)).reshape(3, -1)
    return pd.DataFrame(
        {"run": run, "arm": arm, "day": day, "n": people, "s": rng.binomial(people, 0.1)}
    )
