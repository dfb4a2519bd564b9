"""Logs of bandits that are updated in batches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from tests.simulated.rates import stacked


def bernoulli(mean, rng):
    return (rng.random(mean.shape) < mean).astype(float)


def uniform_noise(mean, rng):
    return mean + rng.uniform(-1, 1, mean.shape)


def privatised(mechanism):
    """Return a `report` that releases binary rewards through `mechanism`."""

    def report(mean, rng):
        return mechanism.privatize(bernoulli(mean, rng).ravel(), rng=rng).reshape(mean.shape)

    return report


def thompson(best, rows):
    return best


def tenth_uniform(best, rows):
    """The ballot study's rule."""
    return 0.9 * best + 0.1 / best.shape[1]


def fixed(*shares):
    return lambda best, rows: np.broadcast_to(shares, best.shape)


def exploration(best, rows):
    """Kasy and Sautmann's rule, used in Odisha."""
    share = best * (1 - best) + 1e-9
    return share / share.sum(axis=1, keepdims=True)


def falling_floor(best, rows):
    """Hadad et al.'s rule: lift each arm to the floor, at the others' expense."""
    floor = rows**-0.7 / best.shape[1]
    spare = np.maximum(best - floor, 1e-12)
    return floor + spare * (1 - floor * best.shape[1]) / spare.sum(axis=1, keepdims=True)


class Design(NamedTuple):
    """Batches of `size` rows; the baseline rises by `drift` from the first row to the last.

    Each arm's chance of being best is the share of `draws` posterior draws that it wins. It is
    exact with two arms, and with three if `draws` is None. A `greedy` design takes the arms with
    the highest mean so far to be the best.
    """

    means: tuple[float, ...]
    batches: int
    size: int
    rule: Callable = thompson
    drift: float = 0.0
    report: Callable = bernoulli
    draws: int | None = 100
    greedy: bool = False

    def logs(self, runs, rng):
        """Return the stacked logs."""
        return stacked(**self.draw(runs, rng)[0])

    def log(self, seed=0):
        """Return one log."""
        return self.logs(1, np.random.default_rng(seed)).drop(columns="run")

    def draw(self, runs, rng, outcome=None):
        """Return the columns, a row a run, and each batch's probabilities.

        `outcome` replaces the means: it gives the rewards of a batch from its arms and its slice.
        """
        arms, n = len(self.means), self.batches * self.size

        def drifting(drawn, part):
            baseline = self.drift * np.arange(part.start, part.stop) / n
            return self.report(np.take(self.means, drawn) + baseline, rng)

        arm, (reward, propensity) = np.empty((runs, n), np.int8), np.empty((2, runs, n))
        rows, total, squares = np.zeros((3, runs, arms))
        chances = np.full((runs, self.batches, arms), 1 / arms)
        for start in range(0, n, self.size):
            part, chance = slice(start, start + self.size), chances[:, start // self.size]
            chance[:] = self.rule(
                self.chance_best(rows, total, squares, rng) if start else chance, start or 1
            )
            edges = chance.cumsum(axis=1)[:, None, :-1]
            arm[:, part] = drawn = (rng.random((runs, self.size, 1)) > edges).sum(axis=2)
            reward[:, part] = seen = (outcome or drifting)(drawn, part)
            propensity[:, part] = np.take_along_axis(chance, drawn, axis=1)
            cell = (drawn + arms * np.arange(runs)[:, None]).ravel()
            for tally, power in [(rows, 0), (total, 1), (squares, 2)]:
                tally += np.bincount(cell, seen.ravel() ** power, tally.size).reshape(tally.shape)
        batch = np.arange(n) // self.size
        return {"arm": arm, "reward": reward, "p": propensity, "batch": batch}, chances

    def chance_best(self, rows, total, squares, rng):
        """Use normal posteriors that start from one reward of 0 and one of 1."""
        if self.greedy:
            mean = np.where(rows > 0, total / np.maximum(rows, 1), np.inf)
            leaders = mean == mean.max(axis=1, keepdims=True)
            return leaders / leaders.sum(axis=1, keepdims=True)
        mean = (total + 1) / (rows + 2)
        sd = np.sqrt(((squares + 1) / (rows + 2) - mean**2) / (rows + 3))
        if len(self.means) == 2:
            return special.ndtr((mean - mean[:, ::-1]) / np.hypot(*sd.T)[:, None])
        if self.draws is None:
            return _best_of_three(mean, sd**2)
        best = (mean + sd * rng.standard_normal((self.draws, *mean.shape))).argmax(axis=2)
        return (best[..., None] == np.arange(len(self.means))).mean(axis=0)


def _best_of_three(mean, variance):
    """Return the chance that both of an arm's leads are positive, by Owen's formula."""
    leads = [mean - np.roll(mean, shift, axis=1) + 1e-12 for shift in (1, 2)]
    sds = [np.sqrt(variance + np.roll(variance, shift, axis=1)) for shift in (1, 2)]
    h, k, rho = leads[0] / sds[0], leads[1] / sds[1], variance / (sds[0] * sds[1])
    halves = (
        special.ndtr(a) / 2 - special.owens_t(a, (b / a - rho) / np.sqrt(1 - rho**2))
        for a, b in [(h, k), (k, h)]
    )
    return np.maximum(sum(halves) - 0.5 * (h * k < 0), 0)
