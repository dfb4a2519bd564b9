"""Logs whose own columns show the plain answer to be wrong.

All logs are simulated. In each faulty log the arms are equal, and the table gives the percentages
of runs that `compare` rejects at 5% and that it refuses, beside those that the textbook's z test
rejects. Each sound twin has a true effect and the same kinds of column. Its power is set beside
that of the same call with the columns dismissed and missing="ignore". A refusal counts
as no rejection.
"""

import numpy as np
import pandas as pd
from scipy import stats

import bandittest as bt
from benchmarks.harness import best_times, duration, table

RANDOMIZED = {"assignment": "randomized"}
START = np.datetime64("2024-03-01T00:00:00")


def coin(rng, chance, size=None):
    return (rng.random(np.shape(chance) if size is None else size) < chance).astype(int)


def shuffled(rng, log):
    order = rng.permutation(len(log["arm"]))
    return {name: values[order] for name, values in log.items()}


def users(rng, effect=0.0, visits=4, alike=True):
    """Randomized by user, whose rates differ unless the rows are not `alike`."""
    user = np.repeat(np.arange(2400 // visits), rng.poisson(visits - 1, 2400 // visits) + 1)
    arm = coin(rng, 0.5, user.max() + 1)[user]
    rate = rng.beta(0.6, 2.4, user.max() + 1)[user] if alike else 0.2
    log = {"arm": arm, "y": coin(rng, rate + effect * arm), "user_id": user}
    return shuffled(rng, log | {"day": rng.integers(14, size=len(user))})


def ramp(rng, effect=0.0, shares=(0.1, 0.5), shuffle=False):
    """The share rises halfway, and recent rows have had less time to convert."""
    time = np.linspace(0, 1, 8000)
    arm = coin(rng, np.where(time < 0.5, *shares))
    y = coin(rng, 0.3 * (1 - np.exp(-2 * (1 - time))) + effect * arm)
    log = {"arm": arm, "y": y, "timestamp": START + (time * 1.2e6).astype("m8[s]")}
    return shuffled(rng, log) if shuffle else log


def thompson(rng, rates, effect=0.0, waves=20, size=200, uniform=0.1):
    """A bandit for each segment; `rates` gives the segments' baselines at a time from 0 to 1."""
    counts, parts = np.ones((2, len(rates(0)), 2)), []
    for wave in range(waves):
        total = counts.sum(axis=0)
        mean = counts[1] / total
        z = np.diff(mean)[:, 0] / np.sqrt((mean * (1 - mean) / (total + 1)).sum(axis=1))
        segment = rng.integers(len(z), size=size)
        chance = (uniform / 2 + (1 - uniform) * stats.norm.cdf(z))[segment]
        arm = coin(rng, chance)
        y = coin(rng, np.take(rates(wave / (waves - 1)), segment) + effect * arm)
        np.add.at(counts, (y, segment, arm), 1)
        parts.append([arm, y, np.full(size, wave), np.where(arm, chance, 1 - chance)])
    arm, y, wave, propensity = map(np.concatenate, zip(*parts, strict=True))
    return {"arm": arm, "y": y, "wave": wave, "propensity": propensity}


def drifting_bandit(rng):
    log = thompson(rng, lambda time: [0.3 + 0.15 * time])
    timestamp = START + np.arange(len(log["arm"])).astype("m8[m]")
    return shuffled(rng, {"arm": log["arm"], "y": log["y"], "timestamp": timestamp})


def contextual(rng):
    return thompson(rng, lambda time: [0.05, 0.25])


def one_bandit(rng):
    return thompson(rng, lambda time: [0.2 + 0.1 * time], 0.08)


def mediator(rng):
    arm = coin(rng, 0.5, 4000)
    visit = coin(rng, 0.3 + 0.06 * arm)
    y, pages = visit * coin(rng, 0.5, 4000), visit * rng.poisson(20 + 10 * arm)
    bought = np.where(
        y, START + rng.integers(10**6, size=4000).astype("m8[s]"), np.datetime64("NaT")
    )
    return {"arm": arm, "y": y, "visit": visit, "pages": pages, "bought": bought}


def user_lines(rng, effect=0.0, alike=True):
    arm, views = coin(rng, 0.5, 400), rng.poisson(10, 400) + 1
    rate = rng.beta(1, 4, 400) if alike else 0.2
    return {"arm": arm, "y": rng.binomial(views, rate + effect * arm), "n": views}


def daily_counts(rng, growth=0, effect=0.025):
    day, arm = np.divmod(np.arange(28), 2)
    n = rng.poisson(300 + growth * (day - 6.5))
    rate = rng.uniform(0.1, 0.3, 14)[day] + effect * arm
    return {"arm": arm, "y": rng.binomial(n, rate), "n": n, "day": day}


def running_totals(rng):
    log = daily_counts(rng, effect=0)
    return log | {name: log[name].reshape(-1, 2).cumsum(axis=0).ravel() for name in ("y", "n")}


def losses(rng, lost=(0.1, 0.1), rate=0.5, effect=0.0, at_random=False):
    arm = coin(rng, 0.5, 4000)
    y = coin(rng, rate + effect * arm)
    gone = coin(rng, np.take(lost, arm)) & (at_random | (y == 0))
    return {"arm": arm, "y": np.where(gone, np.nan, y)}


def segments(rng, chances, effect=0.0):
    """Two segments, whose probabilities are logged to one decimal."""
    segment = coin(rng, 0.5, 4000)
    chance = np.take(chances, segment)
    arm = coin(rng, chance)
    y = coin(rng, np.take([0.05, 0.45], segment) + effect * arm)
    return {"arm": arm, "y": y, "propensity": np.where(arm, chance, 1 - chance).round(1)}


def rounded(log):
    return log | {"propensity": log["propensity"].round(1).clip(0.1)}


def lost_rows(rng, lost=0.1, effect=0.0):
    arm = coin(rng, 0.5, 10_000)
    y = coin(rng, 0.19 + effect * arm)
    kept = coin(rng, lost * arm * (1 - y)) == 0
    return {"arm": arm[kept], "y": y[kept]}


BY_USER, WEIGHTED = {"cluster": "user_id"}, {"propensity": "propensity"}
EVEN, BY_DAY = RANDOMIZED | {"shares": (1, 1)}, RANDOMIZED | {"time": "day"}
FAULTY = [
    ("users repeat", users, "y ~ arm", RANDOMIZED),
    ("users repeat", users, "y ~ arm", {}),
    ("users repeat", users, "y ~ arm | day", {}),
    ("users repeat", users, "y ~ arm", RANDOMIZED | BY_USER),
    ("users repeat", users, "y ~ arm", BY_USER),
    ("users repeat", users, "y ~ arm | day", BY_USER),
    ("a ramp, in order", ramp, "y ~ arm", RANDOMIZED),
    ("a ramp, shuffled", lambda rng: ramp(rng, shuffle=True), "y ~ arm", RANDOMIZED),
    ("a ramp, shuffled", lambda rng: ramp(rng, shuffle=True), "y ~ arm", {"time": "timestamp"}),
    (
        "a ramp from 45% to 50%, shuffled",
        lambda rng: ramp(rng, 0, (0.45, 0.5), True),
        "y ~ arm",
        RANDOMIZED,
    ),
    (
        "a ramp from 40% to 50%, shuffled",
        lambda rng: ramp(rng, 0, (0.4, 0.5), True),
        "y ~ arm",
        RANDOMIZED,
    ),
    ("a bandit under drift, shuffled", drifting_bandit, "y ~ arm", {}),
    ("a bandit under drift, shuffled", drifting_bandit, "y ~ arm", {"time": "timestamp"}),
    ("a bandit for each segment", contextual, "y ~ arm", {}),
    ("a bandit for each segment", contextual, "y ~ arm | wave", {}),
    ("a bandit for each segment", contextual, "y ~ arm", WEIGHTED),
    ("a line for each user", user_lines, "y / n ~ arm", RANDOMIZED),
    ("a line for each user", user_lines, "ratio(y, n) ~ arm", RANDOMIZED),
    ("running totals", running_totals, "y / n ~ arm", BY_DAY),
    ("running totals", running_totals, "y / n ~ arm", BY_DAY | {"cumulative": True}),
    *[
        (
            f"10% and {lost:.0%} of failures missing",
            lambda rng, lost=lost: losses(rng, (0.1, lost)),
            "y ~ arm",
            options,
        )
        for lost, options in [(0.12, RANDOMIZED), (0.14, RANDOMIZED), (0.2, RANDOMIZED), (0.2, {})]
    ],
    (
        "rounded: a bandit for each segment",
        lambda rng: rounded(contextual(rng)),
        "y ~ arm",
        WEIGHTED,
    ),
    ("rounded: 0.54 and 0.14", lambda rng: segments(rng, (0.54, 0.14)), "y ~ arm", WEIGHTED),
    ("rounded: 0.51 and 0.11", lambda rng: segments(rng, (0.51, 0.11)), "y ~ arm", WEIGHTED),
    ("a tenth of one arm's failures lost", lost_rows, "y ~ arm", EVEN),
]
SOUND = [
    ("unique ids", lambda rng: users(rng, 0.045, 1), "y ~ arm", RANDOMIZED),
    (
        "ids that repeat, rows unalike",
        lambda rng: users(rng, 0.045, 4, False),
        "y ~ arm",
        RANDOMIZED,
    ),
    ("dates, steady split", lambda rng: ramp(rng, 0.025, (0.3, 0.3), True), "y ~ arm", RANDOMIZED),
    ("dates, steady split", lambda rng: ramp(rng, 0.035, (0.5, 0.5), True), "y ~ arm", {}),
    ("a ramp, in order", lambda rng: ramp(rng, 0.05), "y ~ arm", {}),
    ("mediators", mediator, "y ~ arm", RANDOMIZED),
    ("one bandit, with its propensities", one_bandit, "y ~ arm", {}),
    ("one bandit, with its propensities", one_bandit, "y ~ arm | wave", {}),
    (
        "lines of independent trials",
        lambda rng: user_lines(rng, 0.035, False),
        "y / n ~ arm",
        RANDOMIZED,
    ),
    ("daily counts", daily_counts, "y / n ~ arm", RANDOMIZED),
    (
        "daily counts that grow",
        lambda rng: daily_counts(rng, 40),
        "y / n ~ arm",
        BY_DAY | {"cumulative": False},
    ),
    *[
        (
            f"{lost:.0%} missing at random; rate {rate:.0%}",
            lambda rng, given=((lost, lost), rate, effect): losses(rng, *given, True),
            "y ~ arm",
            RANDOMIZED,
        )
        for lost, rate, effect in [(0.1, 0.5, 0.045), (0.3, 0.5, 0.05), (0.1, 0.02, 0.015)]
    ],
    ("exactly 0.5 and 0.1", lambda rng: segments(rng, (0.5, 0.1), 0.06), "y ~ arm", WEIGHTED),
    ("an even split", lambda rng: lost_rows(rng, 0, 0.022), "y ~ arm", EVEN),
]


def stacked(draw, runs):
    rng = np.random.default_rng(0)
    logs = [draw(rng) for _ in range(runs)]
    columns = {name: np.concatenate([log[name] for log in logs]) for name in logs[0]}
    return pd.DataFrame(columns | {"run": np.repeat(range(runs), [len(x["arm"]) for x in logs])})


def shares(logs, formula, options):
    """Return the percentages of the runs that are rejected and that are refused."""
    runs = logs["run"].nunique()
    try:
        result = bt.compare(formula, logs, by="run", **options)
    except bt.DataError as error:
        if not str(error).startswith("No experiment"):
            raise
        return 0.0, 100.0
    rejected = int((result.tidy()["pvalue"] <= 0.05).sum())
    return 100 * rejected / runs, 100 * len(result.errors) / runs


def textbook(logs):
    known = logs.dropna(subset="y")
    sums = known.assign(n=known.get("n", 1)).groupby(["run", "arm"])[["y", "n"]].sum().unstack()
    pooled = sums["y"].sum(axis=1) / sums["n"].sum(axis=1)
    gap = (sums["y"] / sums["n"]).diff(axis=1)[1]
    z = gap / np.sqrt(pooled * (1 - pooled) * (1 / sums["n"]).sum(axis=1))
    return 100 * float((z.abs() > stats.norm.isf(0.025)).mean())


def call(formula, options):
    return ", ".join([f"`{formula}`", *(f"`{name}={value!r}`" for name, value in options.items())])


def faulty(runs):
    for name, draw, formula, options in FAULTY:
        logs = stacked(draw, runs)
        yield name, call(formula, options), textbook(logs), *shares(logs, formula, options)


def sound(runs):
    for name, draw, formula, options in SOUND:
        logs = stacked(draw, runs)
        unchecked = {"time": False, "cluster": False, "propensity": False, "missing": "ignore"}
        power = shares(logs, formula, unchecked | options)[0]
        yield name, call(formula, options), power, *shares(logs, formula, options)


def strategic(runs):
    """The gap is on the margin, and the total is 0.04 too high."""
    test, rng = bt.SequentialTwoArmTest(margin=0.2, total=1.04), np.random.default_rng(0)
    logs = (bt.simulate_log(test, (0.4, 0.6), 2000, rng=rng) for _ in range(runs))
    verdicts = [" ".join(test.fit("reward ~ arm", log).summary().split()) for log in logs]
    words = ["null is rejected", "the mean of treatment, ", "interval shows"]
    rejected, named, claimed = (100 * np.mean([w in text for text in verdicts]) for w in words)
    return (
        f"With the gap on the margin and `total=` 0.04 too high, the strategic test rejects in "
        f"{rejected:.3g}% of {runs:,} trials. Its verdict names the treatment, which breaks its "
        f"limit, in {named:.3g}%, and says that the gap is below the margin in {claimed:.3g}%."
    )


def speed(rows=1_000_000):
    import tea_tasting

    rng = np.random.default_rng(0)
    named = pd.DataFrame({"arm": coin(rng, 0.5, rows), "y": rng.random(rows)})
    wide = named.assign(
        user_id=rng.permutation(rows),
        session=pd.Series(rng.permutation(rows)).astype("str"),
        timestamp=START + rng.integers(10**6, size=rows).astype("m8[s]"),
        country=pd.Series(rng.choice(["de", "fr", "uk", "us"], rows), dtype="str"),
        plan=pd.Categorical(rng.choice(["free", "paid"], rows)),
        age=rng.integers(18, 80, rows),
        pages=rng.poisson(3, rows),
        spend=rng.exponential(size=rows),
        score=rng.random(rows),
        visit=rng.random(rows) < 0.3,
    )
    peer = tea_tasting.Experiment({"y": tea_tasting.Mean("y")}, variant="arm")
    for options in (RANDOMIZED, {}):
        test = bt.SequentialTwoArmTest(**options)
        calls = [
            lambda frame=frame, test=test: test.fit("y ~ arm", frame) for frame in (named, wide)
        ]
        plain, checked, tea = best_times(*calls, lambda: peer.analyze(wide), repeat=15)
        yield call("y ~ arm", options), *map(duration, (plain, checked, tea)), tea / checked


def run(runs=400):
    times = ["call", "two columns", "with ten more", "tea-tasting", "times faster"]
    return "\n\n".join(
        [
            f"Each line has {runs:,} runs.",
            table(["faulty log", "call", "textbook rejects", "rejected", "refused"], faulty(runs)),
            table(["sound twin", "call", "power unchecked", "power", "refused"], sound(runs)),
            strategic(runs // 4),
            "A pandas frame of a million rows:",
            table(times, speed()),
        ]
    )
