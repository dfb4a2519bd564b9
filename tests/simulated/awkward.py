"""Ordinary logs on which a textbook test goes wrong, or on which a careless one wastes rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from tests.simulated.adaptive import Design, bernoulli, tenth_uniform, thompson
from tests.simulated.rates import stacked, textbook, watched

RANDOMIZED = {"assignment": "randomized"}
# Trials are simulated in blocks of about this many rows.
BLOCK_ROWS = 4_000_000


class Row(NamedTuple):
    """A kind of log: `draw` gives its runs' columns, which are looked at at `looks` even steps.

    `view` turns the stacked rows so far into the table that is analysed.
    """

    draw: Callable
    rows: int
    looks: int = 1
    formula: str = "reward ~ arm"
    options: dict = {}  # noqa: RUF012
    view: Callable = lambda logs: logs
    truth: float | None = None

    def measure(self, runs, seed=0):
        """Return the shares of runs that the textbook rejects, that we do, and that we refuse.

        The textbook looks at the end, with Bonferroni's correction if there is no `truth`.
        """
        rng, blocks = np.random.default_rng(seed), -(-runs * self.rows // BLOCK_ROWS)
        return np.mean([self._block(-(-runs // blocks), rng) for _ in range(blocks)], axis=0)

    def _block(self, runs, rng):
        columns = self.draw(runs, self.rows, rng)
        known = columns.pop("known", None)

        def head(rows):
            logs = {name: x[..., :rows] for name, x in columns.items()}
            if known is not None:
                logs["reward"] = logs["reward"] * (known[:, :rows] <= rows)
            return stacked(**logs)

        z, side = np.nan_to_num(textbook(head(self.rows))), self.options.get("alternative")
        z, level = {"less": (-z, 0.05), "greater": (z, 0.05), None: (abs(z), 0.025)}[side]
        theirs = np.mean(
            z.max(axis=1) > -special.ndtri(level / (z.shape[1] if self.truth is None else 1))
        )
        heads = (self.view(head(k * self.rows // self.looks)) for k in range(1, self.looks + 1))
        return [theirs, *watched(self.formula, heads, self.truth, **self.options)]


def scheduled(share, baseline, effect=lambda row: 0, **more):
    """The treatment's share, the baseline, the effect and `more` columns follow from the row."""

    def draw(runs, rows, rng):
        row = np.arange(rows)
        arm = (rng.random((runs, rows)) < share(row)).astype(np.int8)
        reward = bernoulli(baseline(row) + effect(row) * arm.astype(float), rng)
        return {"arm": arm, "reward": reward} | {name: of(row) for name, of in more.items()}

    return draw


def cycling(period, phase):
    """The share swings from 0.1 to 0.9, and the baseline from 0.2 to 0.4, `phase` turns later."""
    return scheduled(
        lambda row: 0.5 + 0.4 * np.sin(2 * np.pi * row / period),
        lambda row: 0.3 + 0.1 * np.sin(2 * np.pi * (row / period - phase)),
    )


def bandit(rule, baseline, effect=0.0, size=10, keep=()):
    """Two arms in batches of `size`; the baseline is a function of the share of the trial gone."""

    def draw(runs, rows, rng):
        level = baseline(np.arange(rows) / rows) + np.zeros(rows)
        design = Design((0, 0), rows // size, size, rule)
        columns = design.draw(runs, rng, lambda arm, at: bernoulli(level[at] + effect * arm, rng))[
            0
        ]
        return {name: columns[name] for name in ("arm", "reward", *keep)}

    return draw


def seasonal(best=0.05, days=21):
    """Four arms under daily Thompson sampling, with a weekly swing and late conversions."""

    def draw(runs, rows, rng):
        size, row = rows // days, np.arange(rows)
        design = Design((0.05, 0.05, 0.05, best), days, size)
        season = 1 + 0.3 * np.sin(2 * np.pi * row / size / 7)
        known = row + rng.exponential(1.5 * size, (runs, rows))
        arm, reward = np.zeros((runs, rows), np.int8), np.zeros((runs, rows), bool)
        seen, first = np.zeros((runs, 4)), 4 * np.arange(runs)[:, None]
        for start in range(0, rows, size):
            run, at = np.nonzero(reward & (known <= start))
            won = np.bincount(4 * run + arm[run, at], minlength=seen.size).reshape(seen.shape)
            chance = tenth_uniform(design.chance_best(seen, won, won, rng), start)
            day = slice(start, start + size)
            arm[:, day] = (rng.random((runs, size, 1)) > chance.cumsum(1)[:, None, :-1]).sum(axis=2)
            reward[:, day] = (
                rng.random((runs, size)) < np.take(design.means, arm[:, day]) * season[day]
            )
            seen += np.bincount((first + arm[:, day]).ravel(), minlength=seen.size).reshape(
                seen.shape
            )
        return {"arm": arm, "reward": reward, "day": row // size, "known": known}

    return draw


def shuffled(sizes, law):
    """Arms of these sizes in a random order; `law` gives the rewards from the arms."""

    def draw(runs, rows, rng):
        arm = rng.permuted(
            np.tile(np.arange(len(sizes), dtype=np.int8).repeat(sizes), (runs, 1)), axis=1
        )
        return {"arm": arm, "reward": law(arm, rng)}

    return draw


def rate(level):
    return lambda arm, rng: rng.random(arm.shape) < level


def lognormal(*sigmas):
    return lambda arm, rng: rng.lognormal(-(np.take(sigmas, arm) ** 2) / 2, np.take(sigmas, arm))


def segments(runs, rows, rng):
    """Half the people gain 8 points and are nearly always treated; the others lose 8."""
    keen = rng.random((runs, rows)) < 0.5
    chance = np.where(keen, 0.95, 0.5)
    arm = (rng.random((runs, rows)) < chance).astype(np.int8)
    reward = bernoulli(0.3 + arm * np.where(keen, 0.08, -0.08), rng)
    return {"arm": arm, "reward": reward, "p": np.where(arm, chance, 1 - chance)}


def half_explained(runs, rows, rng):
    """Normal rewards, 0.1 standard deviations apart, with half of their variance from `x`."""
    arm, (x, noise) = rng.integers(2, size=(runs, rows)), rng.normal(size=(2, runs, rows))
    return {"arm": arm, "x": x, "reward": 0.1 * arm + (x + noise) / 2**0.5}


def counted(*keys):
    """Return a view that counts the rewards of each arm and of `keys`."""
    return lambda logs: logs.groupby(["run", *keys, "arm"], as_index=False)["reward"].agg(
        ["sum", "size"]
    )


def without(column):
    return lambda logs: logs.drop(columns=column)


def warmth(gone):
    return np.minimum(0.15 + 1.5 * gone, 0.3)


def steady(level):
    return lambda row: level


COUNTS, BATCHED = "sum / size ~ arm", "reward ~ arm | batch"
BY_DAY = {"formula": COUNTS, "options": {"time": "day"}, "view": counted("day")}
switch = scheduled(lambda row: np.where(row < 5000, 0.05, 0.95), lambda row: 0.3 + 7e-6 * row)
step = scheduled(
    lambda row: np.where(row < 5000, 0.05, 0.95), lambda row: 0.3 + 0.07 * (row >= 5000)
)
warming = bandit(thompson, warmth)
rising = bandit(thompson, lambda t: 0.3 + 0.15 * t)
ahead = partial(bandit, tenth_uniform, steady(0.3), 0.05)
fortnight = scheduled(steady(0.5), steady(0.3), steady(0.03), batch=lambda row: row // 500)

# Equal arms.
DRIFT = {
    "D1. Seasonal bandit, 4 arms, late conversions; rows": Row(
        seasonal(), 63_000, 21, view=without("day")
    ),
    "D1. The same from daily counts": Row(seasonal(), 63_000, 21, **BY_DAY),
    "D2. The share goes from 5% to 95% as the baseline rises": Row(switch, 10_000, 10),
    "D2. The same with `n=`": Row(switch, 10_000, 10, options={"n": 10_000}),
    "D2. The baseline steps with the share, and `n=` is in reach": Row(
        step, 10_000, 10, options={"n": 1500}
    ),
    "D3. Thompson sampling as the baseline warms up": Row(warming, 4000, 20),
    "D3. The same with `n=`": Row(warming, 4000, 20, options={"n": 2000}),
    "D3. The same with a tenth uniform": Row(
        bandit(tenth_uniform, warmth), 4000, 20, options={"n": 1000}
    ),
    "D6. Thompson sampling under drift; totals only": Row(rising, 5000, 1, COUNTS, view=counted()),
}
STATISTIC = {
    **{
        f"S1. {arms} arms: any interval misses": Row(
            shuffled([300] * arms, rate(0.3)), 300 * arms, 1, COUNTS, RANDOMIZED, counted(), 0.0
        )
        for arms in (5, 10, 20)
    },
    **{
        f"S2. A control of {control:,} and {arms} arms of 600, at 1%": Row(
            shuffled([control] + [600] * arms, rate(0.01)),
            control + 600 * arms,
            1,
            COUNTS,
            RANDOMIZED,
            counted(),
        )
        for control, arms in [(20_000, 19), (50_000, 49)]
    },
    **{
        f"S3. Lognormal, log sd 1 against {sigma}; {rows:,} rows; {side}": Row(
            shuffled([rows // 2] * 2, lognormal(1, sigma)),
            rows,
            options=RANDOMIZED | {"alternative": side, "control": 0},
        )
        for sigma, rows in [(1.5, 400), (2, 2000)]
        for side in ("less", "greater")
    },
    "S4. Opposite effects in two segments, `propensity=`": Row(
        segments, 10_000, options={"propensity": "p"}
    ),
}
# The last arm is better.
POWER = {
    "D1. One arm at 6.5%; rows": Row(seasonal(0.065), 63_000, 21, view=without("day")),
    "D1. The same from daily counts": Row(seasonal(0.065), 63_000, 21, **BY_DAY),
    "W2. `| day` over 14 days": Row(fortnight, 7000, formula=BATCHED),
    "W2. With one stray row on a 15th": Row(fortnight, 7001, formula=BATCHED),
    "W3. Thompson sampling in batches of 10": Row(ahead(keep=["batch"]), 8000, formula=BATCHED),
    "W4. Thompson sampling, by default": Row(ahead(), 22_000, 22),
    "W4. The same with `n=`": Row(ahead(), 22_000, 22, options={"n": 22_000}),
}


def cycles(period, phase, rows):
    """D4 and D5. The plan's last look comes before the end, as uneven shares slow its clock."""
    return Row(cycling(period, phase), rows, 10, options={"n": rows // 2})
