"""The errors of the Bandit distribution, on a reference table and on seeded laws."""

import csv
import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from mpmath import mp

import bandittest as bt

FUNCTIONS = ("pdf", "cdf", "sf")


def reference_rows():
    """Return the table's rows as decimal strings."""
    with Path(__file__).with_name("bandit_distribution.csv").open() as file:
        return list(csv.DictReader(file))


def random_cases(count, seed):
    """Yield x, p, alpha, beta and c."""
    rng = np.random.default_rng(seed)

    def signed(low, high):
        return rng.choice([-1, 1]) * 10 ** rng.uniform(low, high)

    for _ in range(count):
        alpha = rng.choice([signed(-6, 0), signed(0, 1.6), signed(1.6, 3)])
        c = rng.choice([0, signed(-2, 3)])
        beta = c + rng.choice([0, signed(-8, 0), signed(0, 3), signed(-2, 1) - alpha])
        side = math.copysign(1, beta - c)
        anchor = rng.choice([c, beta + side * alpha, beta - side * alpha])
        x = anchor + rng.choice([signed(-6, 0), rng.uniform(-38, 38), signed(0, 4)])
        far = math.exp(-2 * max(alpha, 0) * abs(beta - c)) / 2
        gap = max(far, 1e-299) * (1 + signed(-16, -1))
        p = rng.choice(
            [rng.random(), 10 ** rng.uniform(-300, 0), 1 - 10 ** rng.uniform(-15, 0), gap]
        )
        yield tuple(map(float, (x, p, alpha, beta, c)))


def value_errors(x, shapes, pdf, cdf, sf):
    """Return the error of each function and of its log, given the exact values."""
    exact = {"pdf": pdf, "cdf": cdf, "sf": sf, "logpdf": mp.log(pdf)}
    exact["logcdf"] = mp.log(cdf) if cdf < sf else mp.log1p(-sf)
    exact["logsf"] = mp.log(sf) if sf < cdf else mp.log1p(-cdf)
    return {
        name: abs(getattr(bt.bandit, name)(x, *shapes) - value)
        / max(abs(value), 1 if name == "logpdf" else 1e-300)
        for name, value in exact.items()
    }


def quantile_errors(p, shapes, precise):
    errors = {}
    for name, tails in [("ppf", (precise.cdf, precise.sf)), ("isf", (precise.sf, precise.cdf))]:
        x = getattr(bt.bandit, name)(p, *shapes)
        tail, target = (tails[0], p) if p <= 0.5 else (tails[1], 1 - p)
        low, high = sorted(tail(math.nextafter(x, end)) for end in (-math.inf, math.inf))
        errors[name] = max(low / target - 1, 1 - high / target, 0)
    return errors


def worst(errors):
    found = defaultdict(float)
    for row in errors:
        for name, error in row.items():
            found[name] = max(found[name], math.inf if mp.isnan(error) else float(error))
    return dict(found)


@mp.workdps(60)
def table_errors():
    return worst(
        value_errors(
            float(row["x"]),
            [float(row[name]) for name in ("alpha", "beta", "c")],
            *(mp.mpf(row[name]) for name in FUNCTIONS),
        )
        for row in reference_rows()
    )


@mp.workdps(60)
def precise_errors():
    def errors(row):
        precise = bt.BanditDistribution(row["alpha"], row["beta"], row["c"]).precise(50)
        return {f: abs(getattr(precise, f)(row["x"]) / mp.mpf(row[f]) - 1) for f in FUNCTIONS}

    return worst(map(errors, reference_rows()))


@mp.workdps(60)
def sweep_errors(count, seed):
    def errors(x, p, *shapes):
        precise = bt.BanditDistribution(*shapes).precise(25)
        exact = (getattr(precise, name)(x) for name in FUNCTIONS)
        return value_errors(x, shapes, *exact) | quantile_errors(p, shapes, precise)

    return worst(errors(*case) for case in random_cases(count, seed))
