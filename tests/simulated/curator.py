"""Simulated releases of a curator, many trials at a time, and what the tests make of them."""

import numpy as np
import pandas as pd
from scipy import stats

import bandittest as bt

FORMULA = "total / rows ~ arm | wave"


def release(curator, rows, means, rng, sd=None):
    """Return the releases of batches with these `rows` and `means`, a row for each kind."""
    rows, means = np.broadcast_arrays(rows, means)
    if curator.binary:
        exact = rng.binomial(rows, means)[None]
    else:
        cell = np.repeat(np.arange(rows.size), rows.ravel())
        mean = means.ravel()[cell]
        if sd is None:
            rewards = rng.random(len(cell)) < mean
        else:
            size = mean * (1 - mean) / sd**2 - 1
            rewards = rng.beta(mean * size, (1 - mean) * size)
        exact = curator.exact_sums(rewards, cell, rows.size, rng).reshape(2, *rows.shape)
    return curator.noisy_sums(exact, rng)


def table(rows, sums):
    """Lay out releases that are indexed by trial, wave and arm."""
    trial, wave, arm = np.indices(rows.shape).reshape(3, -1)
    columns = dict(zip(["total", "spread"], sums.reshape(len(sums), -1), strict=False))
    frame = pd.DataFrame({"trial": trial, "wave": wave, "arm": arm, "rows": rows.ravel()} | columns)
    return frame[frame["rows"] > 0]


def trials(curator, runs, rows, means, rng, sd=None):
    """Return trials whose `rows` and `means` are by wave and arm."""
    rows = np.broadcast_to(rows, (runs, *np.shape(rows)[-2:]))
    return table(rows, release(curator, rows, means, rng, sd))


def greedy_trials(curator, runs, sizes, means, rng, least=0.1):
    """Return trials in which each wave gives all but `least` of its rows to the arm that leads."""
    rows, sums = np.zeros((runs, len(sizes), 2), int), []
    share = np.full(runs, 0.5)
    for wave, size in enumerate(sizes):
        rows[:, wave, 1] = treated = rng.binomial(size, share)
        rows[:, wave, 0] = size - treated
        sums.append(release(curator, rows[:, wave], means[wave], rng))
        seen = np.sum(sums, axis=0)[0] / rows.sum(axis=1).clip(1)
        share = np.where(seen[:, 1] > seen[:, 0], 1 - least, least)
    return table(rows, np.stack(sums, axis=2))


def even(n, batches=1, share=0.5):
    """Return the rows of equal batches, by wave and arm."""
    treated = round(n * share / batches)
    return np.tile([round(n / batches) - treated, treated], (batches, 1))


def rejections(curator, sums, **design):
    """Return the share of trials that reject at any look that the design allows."""
    result = bt.compare(FORMULA, sums, by="trial", mechanism=curator, control=0, **design)
    found = []
    for part in result.parts:
        rejected, case = part.analysis.pvalue <= part.design.alpha, part.case
        if case.stopping.sequential and not case.stopping.named:
            rejected = rejected | _stops_early(part.method, case)
        found.append(rejected)
    return np.concatenate(found).sum() / sums["trial"].nunique()


def _stops_early(method, case):
    log = case.log
    if not method.stacks:
        stops = np.flatnonzero(np.diff(log.batch, append=-1)) + 1
        return (method.history(case, stops)[1].pvalue <= case.design.alpha).any(axis=1)
    batches = log.batch[log.rows.starts, None] + np.arange(log.rows.sizes.max() // 2 + 1)
    stops = np.minimum(log.batch.searchsorted(batches, "right"), log.rows.stops[:, None])
    return method.first_stop(case, stops, case.design.alpha) < log.rows.stops


def exact_rejections(epsilon, rows, rates, **design):
    """Return the chance that a fixed test of one binary batch rejects, for each pair of `rates`."""
    curator, reach = bt.Curator(epsilon, binary=True), int(14 / epsilon)
    noise = stats.dlaplace.pmf(np.arange(-reach, reach + 1), epsilon)
    totals, laws = [], []
    for n, rate in zip(rows, np.transpose(rates), strict=True):
        law = np.array([np.convolve(stats.binom.pmf(range(n + 1), n, p), noise) for p in rate])
        likely = law.max(axis=0) > 1e-7
        totals.append(np.arange(-reach, n + reach + 1)[likely])
        laws.append(law[:, likely])
    grid = np.stack(np.meshgrid(*totals, indexing="ij"), axis=-1).reshape(1, -1, 1, 2)
    sums = table(np.broadcast_to(rows, grid.shape[1:]), grid)
    design |= {"mechanism": curator, "assignment": "randomized", "control": 0}
    [part] = bt.compare(FORMULA, sums, by="trial", **design).parts
    rejected = (part.analysis.pvalue <= part.design.alpha).reshape(len(totals[0]), -1)
    return ((laws[0] @ rejected) * laws[1]).sum(axis=1)
