"""Each arm against its control within batches, added up over the batches so far."""

from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from bandittest.core.types import Floats, Ints
from bandittest.data.curator.releases import Releases
from bandittest.design.case import Case
from bandittest.privacy.curator import NoisySums


class Compared(NamedTuple):
    """Weighted means of releases. Fields that have two rows have the control's first.

    Attributes
    ----------
    means : ndarray
        The two arms' noisy unit means, with the same weights on their batches.
    shift : ndarray
        How much higher both are if each batch counts as much as it does towards the variance.
    rows : ndarray
        The people whose plain mean would vary as much as each arm's.
    dispersion : ndarray
        The variance of a reward as a share of the greatest that its mean allows.
    draws, step : ndarray
        So many draws of noise, each times `step`, have the variance and kurtosis of a mean's.
    clock, seen : ndarray
        The rows of the batches that hold both arms, and of all from the first of those on.
    """

    means: Floats
    shift: Floats
    rows: Floats
    dispersion: Floats
    draws: Floats
    step: Floats
    clock: Floats
    seen: Floats

    def at(self, index: Any) -> Compared:
        """Select contrasts and looks."""
        index, pairs = np.index_exp[index], self.means.ndim
        return Compared(*(x[:, *index] if x.ndim == pairs else x[index] for x in self))


def releases_of(case: Case) -> tuple[Releases, NoisySums]:
    """Return a case's log, on the unit scale, and the curator that made it."""
    return cast(Releases, case.log), cast(NoisySums, case.design.mechanism)


def compare(case: Case, stops: Ints, strata: bool) -> Compared:
    """Compare the arms in the batches before each experiment's `stops`.

    As `strata`, batches have Mantel and Haenszel's weights, which pool them if the shares never
    change. Otherwise each adds a variance in proportion to its rows, whatever its shares and its
    noise. The sum is then a Brownian motion in the rows under any rule that sees only releases
    (Lehmacher and Wassmer, 1999; Zhang, Janson and Murphy, 2020).
    """
    log, curator = releases_of(case)
    assert log.count is not None
    assert log.batch is not None
    pair, contrast = _pairs(log)
    rows, mean, spread = log.count[pair], log.reward[pair], log.spread[pair]
    size = np.bincount(log.batch, log.count)[log.batch[pair[1]]]
    weight = 1 / (1 / rows).sum(axis=0)
    if not strata:
        weight = _standardising(curator, contrast, rows, mean, spread, size)
    own = weight**2 / rows  # each mean's part in the sampling variance
    both, share = own.sum(axis=0), rows / rows.sum(axis=0)
    terms = [weight * mean, own, own * mean, own * spread / rows, own / rows, (own / rows) ** 2]
    terms.append(np.array([both * (share * mean).sum(axis=0), both * share[1]]))
    terms.append(np.array([weight, size]))

    # Each contrast's running sums, as they stood after its last batch before each stop.
    starts, stride = np.arange(log.pairs.shape[1])[:, None], len(log.arm) + 1
    key, stops = contrast * stride + pair[1], stops[log.contrasts.owner]
    first, last = key.searchsorted(starts * stride), key.searchsorted(starts * stride + stops)
    running = _running(np.concatenate(terms), contrast)
    running = np.pad(running, [(0, 0), (1, 0)])[:, last * (last > first)]
    means, own, own_means, spreads, second, fourth, (level, lean), (weight, clock) = (
        running.reshape(len(terms), 2, *last.shape)
    )
    weight, own, second, fourth = (
        np.where(clock > 0, x, 1.0) for x in (weight, own, second, fourth)
    )
    means, rows = means / weight, weight**2 / own
    shift = (level - lean * (means[1] - means[0])) / own.sum(axis=0) - means[0]
    draws, step = second**2 / fourth, np.sqrt(fourth / second) / weight
    varied = dispersion(curator, rows, own_means / own, spreads / own, draws)

    entered = np.append(0, log.count.cumsum())
    opened = np.append(log.batch.searchsorted(log.batch[pair[1]]), 0)[first]
    seen = np.where(clock > 0, entered[stops] - entered[opened], 0)
    return Compared(means, shift, rows, varied, draws, step, clock, seen)


def _pairs(log: Releases) -> tuple[Ints, Ints]:
    """Return the control's and the other arm's release in each batch of each contrast."""
    assert log.batch is not None
    owner = log.arms.owner[log.arm]
    is_control, control = log.arm == log.arms.starts[owner], np.full(log.batch.max() + 1, -1)
    control[log.batch[is_control]] = np.flatnonzero(is_control)
    treated = np.flatnonzero(~is_control & (control[log.batch] >= 0))
    treated = treated[np.argsort(log.arm[treated], kind="stable")]
    return np.array([control[log.batch[treated]], treated]), log.arm[treated] - owner[treated] - 1


def _running(terms: Floats, contrast: Ints) -> Floats:
    return np.asarray(pd.DataFrame(terms.T).groupby(contrast).cumsum()).T


def _standardising(
    curator: NoisySums, contrast: Ints, rows: Floats, mean: Floats, spread: Floats, size: Floats
) -> Floats:
    """Weigh each batch so that it adds as much variance for each row as the first one does."""
    terms = np.array([rows, rows * mean, spread, np.ones_like(rows)]).sum(axis=1)
    people, total, spreads, draws = _running(terms, contrast)
    doubt = (1 + np.sqrt(2 * draws * curator.noise_variance)) / people
    variance = (total / people * (1 - total / people) - spreads / people).clip(0) + doubt
    variance = variance.clip(None, 0.25)

    def per_row(index: Any) -> Floats:
        parts = variance / rows[:, index] + curator.noise_variance / rows[:, index] ** 2
        return np.asarray(parts.sum(axis=0) * size[index])

    return np.asarray(size * np.sqrt(per_row(contrast.searchsorted(contrast)) / per_row(...)))


def dispersion(
    curator: NoisySums, rows: Floats, mean: Floats, spread: Floats, draws: Floats
) -> Floats:
    """Estimate `Compared.dispersion` from above, given the noisy means of x and of x(1 - x)."""
    if curator.binary:
        return np.ones_like(mean)
    most = np.maximum(mean * (1 - mean), 1e-12)
    # Noise can hide some variance, and so can chance, as much as one more row would bring.
    hidden = np.maximum(np.sqrt(draws * curator.noise_variance) / 2, 0.25) / rows
    found = ((most - spread).clip(0) + hidden) * rows / np.maximum(rows - 1, 1e-12)
    return np.asarray(np.minimum(found / most, 1))
