"""Simulated logs with a known ratio of means, many at a time, for tests and benchmarks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import bandittest as bt

SURVEY, NOISE = bt.RandomizedResponse(1), bt.Laplace(2)


class Rewards(NamedTuple):
    """A law of rewards, from each row's arm (0 or 1) and the baseline's factor there."""

    draw: Callable
    means: tuple[float, float]
    options: dict
    outcome: str = "y"
    rates: bool = False


def _rates(control, treated, mechanism=None):
    def draw(arm, level, rng):
        y = rng.random(arm.shape) < np.where(arm, treated, control) * level
        return {"y": mechanism.privatize(y, rng=rng) if mechanism else y}

    return Rewards(draw, (control, treated), {"mechanism": mechanism}, rates=True)


def _spending(arm, level, rng):
    buys = rng.random(arm.shape) < 0.1 * (1 + arm / 2) * level
    return {"y": buys * rng.lognormal(-0.5, 1, arm.shape)}


def _near_zero(arm, level, rng):
    return {"y": rng.normal(0.05 * (1 + arm) * level, 1)}


def _predictable(arm, level, rng):
    x = rng.normal(size=arm.shape)
    return {"y": (2 + 2 * arm) * level + 3 * x + rng.normal(size=arm.shape), "x": x}


def _clicks(mean_views):
    def draw(arm, level, rng):
        views = rng.negative_binomial(1, 1 / (1 + mean_views * (1 + arm)))
        rate = rng.beta(1, 4, arm.shape) * np.where(arm, 0.75, 0.5) * level
        return {"y": rng.binomial(views, rate), "views": views}

    return Rewards(draw, (0.1, 0.15), {}, "ratio(y, views)")


REWARDS = {
    "rates of 30% and 40%": _rates(0.3, 0.4),
    "rates of 1% and 2%": _rates(0.01, 0.02),
    "randomized response": _rates(0.3, 0.45, SURVEY),
    "Laplace": _rates(0.3, 0.45, NOISE),
    "spending": Rewards(_spending, (0.1, 0.15), {}),
    "a control near 0": Rewards(_near_zero, (0.05, 0.1), {}),
    "a strong covariate": Rewards(_predictable, (2, 4), {}),
    "clicks over views": _clicks(5),
    "clicks over rare views": _clicks(0.05),
}
# The formula's tail, the options, and whether the share and the baseline move.
DESIGNS = {
    "randomized": ("", {"assignment": "randomized"}, False),
    "with a covariate": (" + x", {"assignment": "randomized"}, False),
    "3 looks": ("", {"assignment": "randomized", "looks": 3}, False),
    "batches": (" | batch", {}, True),
    "propensities": ("", {"propensity": "p"}, True),
    "default, planned": (" + x", {"looks": "any"}, True),
}


def logs(rewards, moving, runs, rows, rng):
    """Draw `runs` logs. If `moving`, the share falls from 0.6 to 0.3 as the baseline swings."""
    batch = np.tile(np.arange(rows) * 5 // rows, runs)
    share = 0.6 - 0.075 * batch if moving else np.full(len(batch), 0.4)
    level = 1 + 0.1 * (batch - 2) * (moving and not rewards.rates)
    arm = (rng.random(len(batch)) < share).astype(int)
    columns = {"run": np.repeat(np.arange(runs), rows), "arm": arm, "batch": batch}
    columns |= {"p": np.where(arm, share, 1 - share), "x": rng.normal(size=len(arm))}
    return pd.DataFrame(columns | rewards.draw(arm, level, rng))


def coverage(rewards, design, measure, runs, rows, seed=0):
    """Return the shares of answered logs whose interval holds the truth, and that reject."""
    (tail, options, moving), (control, treated) = design, rewards.means
    truth = {
        "difference": treated - control,
        "ratio": treated / control,
        "odds-ratio": treated * (1 - control) / (control * (1 - treated)),
    }[measure]
    # A ratio holds when the baseline swings; a difference would swing with it.
    log = logs(rewards, moving and measure != "difference", runs, rows, np.random.default_rng(seed))
    options = {**options, **rewards.options, **({"n": rows} if "looks" in options else {})}
    formula = f"{rewards.outcome} ~ arm{tail}"
    if "propensity" not in options:
        log = log.drop(columns="p")
    tidy = bt.compare(formula, log, by="run", measure=measure, **options).tidy()
    held = (tidy["low"] <= truth) & (truth <= tidy["high"])
    return held.mean(), (tidy["pvalue"] <= 0.05).mean()
