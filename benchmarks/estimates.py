"""One mean or prevalence.

How often the default 95% interval of `estimate` holds the truth, in 2,000 simulated samples (Monte
Carlo error 0.005). A model without a finite fit is refused, and left out. "Any look" counts a
sample only if the intervals at all of 15 looks hold, from its fifth row to its last. Mechanisms
have ε = 1. Spending is lognormal with a sigma of 1, and 95% of people spend nothing where it says
so.
"""

import numpy as np
import pandas as pd
from scipy import special

import bandittest as bt
from benchmarks.harness import table

RUNS = 2000
rng = np.random.default_rng(14)
SPEND = np.exp(0.5)
RESPONSE, LAPLACE = bt.RandomizedResponse(1), bt.Laplace(1)


def rate(p):
    return lambda shape: (rng.random(shape) < p).astype(float)


def spending(buyers):
    return lambda shape: rng.lognormal(size=shape) * rate(buyers)(shape)


def villages(p, icc):
    """Answers in clusters of 10, whose own rates follow a beta law."""
    size = 1 / icc - 1

    def draw(shape):
        own = rng.beta(p * size, (1 - p) * size, (shape[0], shape[1] // 10))
        return rate(own.repeat(10, axis=1))(shape)

    return draw


BINARY, CLUSTERED = {"bounds": (0, 1)}, {"bounds": (0, 1), "cluster": "cluster"}
MEANS = {
    "rate of 30%": (rate(0.3), 0.3, 100, BINARY),
    "rate of 0.2%": (rate(0.002), 0.002, 500, BINARY),
    "normal": (rng.standard_normal, 0, 30, {}),
    "spending, few rows": (spending(1), SPEND, 30, {}),
    "spending": (spending(1), SPEND, 500, {}),
    "spending, 95% zeros, few rows": (spending(0.05), 0.05 * SPEND, 100, {}),
    "spending, 95% zeros": (spending(0.05), 0.05 * SPEND, 1000, {}),
    "rate of 1%, randomized response": (rate(0.01), 0.01, 300, {"mechanism": RESPONSE}),
    "rate of 20%, crosswise": (rate(0.2), 0.2, 300, {"mechanism": RESPONSE.crosswise(0.25)}),
    "rate of 5%, five levels": (
        rate(0.05),
        0.05,
        100,
        {"mechanism": bt.RandomizedResponse(3, levels=5)},
    ),
    "rate of 5%, Laplace": (rate(0.05), 0.05, 100, {"mechanism": LAPLACE}),
    "rate of 5%, Gaussian": (rate(0.05), 0.05, 100, {"mechanism": bt.Gaussian(1, 0.01)}),
    "rate of 30%, 12 clusters": (villages(0.3, 0.1), 0.3, 120, CLUSTERED),
    "rate of 2%, 40 clusters": (villages(0.02, 0.3), 0.02, 400, CLUSTERED),
}


def frame(y, mechanism):
    runs, n = y.shape
    reports = mechanism.privatize(y, rng) if mechanism else y
    row = np.tile(np.arange(n), runs)
    return pd.DataFrame(
        {"y": reports.ravel(), "run": np.arange(runs).repeat(n), "row": row, "cluster": row // 10}
    )


def holds(found, truth):
    return ((found["low"] <= truth) & (truth <= found["high"])).to_numpy()


def mean_line(draw, truth, n, options):
    data = frame(draw((RUNS, n)), options.get("mechanism"))
    fixed = holds(bt.estimate("y ~ 1", data, by="run", **options).tidy(), truth).mean()
    looks, planned = np.geomspace(5, n, 15).round(), n // 10 if "cluster" in options else n
    always = [
        np.all(
            [
                holds(
                    bt.estimate(
                        "y ~ 1", data[data["row"] < stop], by="run", looks="any", n=plan, **options
                    ).tidy(),
                    truth,
                )
                for stop in looks
            ],
            axis=0,
        ).mean()
        for plan in (None, planned)
    ]
    return n, fixed, *always


def logistic(intercept):
    return lambda x, shape: rate(special.expit(intercept + 0.5 * x))(shape)


# Each has a covariate that is 1 for a fifth of the rows, or of the clusters.
MODELS = {
    "logistic": (logistic(-1), [-1, 0.5], 300, {}),
    "logistic, rare events": (logistic(-4), [-4, 0.5], 500, {}),
    "logistic, crosswise": (logistic(-1), [-1, 0.5], 1000, {"mechanism": RESPONSE.crosswise(0.2)}),
    "logistic, Laplace": (logistic(-1), [-1, 0.5], 2000, {"mechanism": LAPLACE, "link": "logit"}),
    "logistic, 40 clusters": (
        lambda x, shape: villages(0.3, 0.1)(shape),
        [special.logit(0.3), 0],
        400,
        CLUSTERED,
    ),
    "linear, normal": (lambda x, shape: rng.normal(x, 1 + x, shape), [0, 1], 50, {}),
    "linear, rare events": (
        lambda x, shape: rate(0.02 + 0.02 * x)(shape),
        [0.02, 0.02],
        500,
        {"link": "identity"},
    ),
    "linear, Laplace": (
        lambda x, shape: rate(0.2 + 0.1 * x)(shape),
        [0.2, 0.1],
        200,
        {"mechanism": LAPLACE},
    ),
    "linear, spending": (lambda x, shape: spending(1)(shape) * (1 + x), [SPEND, SPEND], 200, {}),
    "linear, spending, 95% zeros": (
        lambda x, shape: spending(0.05)(shape) * (1 + x),
        [0.05 * SPEND] * 2,
        1000,
        {},
    ),
}


def model_line(draw, truth, n, options):
    x = (np.arange(n) < n / 5).astype(float)
    data = frame(draw(x, (RUNS, n)), options.get("mechanism"))
    found = bt.estimate("y ~ x", data.assign(x=np.tile(x, RUNS)), by="run", **options)
    covered = holds(found.tidy(), np.tile(truth, RUNS - len(found.errors)))
    return n, *covered.reshape(-1, 2).mean(axis=0), len(found.errors) / RUNS


def run():
    means = [(name, *mean_line(*case)) for name, case in MEANS.items()]
    models = [(name, *model_line(*case)) for name, case in MODELS.items()]
    return "\n\n".join(
        [
            table(["answers", "rows", "fixed size", "any look", "any look, with `n`"], means),
            table(["model", "rows", "intercept", "slope", "no finite fit"], models),
        ]
    )
