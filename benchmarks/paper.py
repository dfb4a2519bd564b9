"""The paper's results.

Table 1 of Zhao et al. (2024) at n = 5,000 with σ known, from 10,000 simulated trials a cell (Monte
Carlo error 0.2). A cell gives the percentage of false rejections by the paper's critical value, and
then by our p-value. The second table repeats that at ε = 0.5 and d0 = 0.6 for small n. The third
gives the rows for 80% power under Laplace noise at ε = 1. The command also draws the pictures of
[the paper's page](paper.md). Rewards follow a beta law with sd 0.05, and Gaussian noise has the
paper's classical calibration with δ = 0.02.
"""  # noqa: RUF002

import math

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

import bandittest as bt
from benchmarks.harness import ROOT, table

SD, RUNS = 0.05, 10_000
KINDS = {
    "Laplace": bt.Laplace,
    "Bernoulli": bt.RandomizedResponse,
    "Gaussian": lambda epsilon: bt.Gaussian(epsilon, 0.02, calibration="classical"),
}
COLOURS = {100: "#f0a030", 300: "#4c9be8", 900: "#0b3d91"}


def pair(gap, total=1):
    return (total - gap) / 2, (total + gap) / 2


def sigma(mechanism, mean=0.5):
    """Return a debiased report's standard deviation."""
    return math.sqrt(mechanism.variance(mean) + (0 if mechanism.scale.binary else SD**2))


def trials(mechanism, margin, gap, n, total=1, runs=RUNS):
    known = sigma(mechanism, pair(margin, total)[0])
    test = bt.SequentialTwoArmTest(margin=margin, total=total, sigma=known, mechanism=mechanism)
    return bt.simulate(test, pair(gap, total), n, sd=SD, runs=runs, rng=0).runs


def critical(mechanism, margin):
    return bt.BanditDistribution(-margin * mechanism.scale.slope / 2).isf(0.025)


def sizes(epsilon, margin, n):
    for kind in KINDS.values():
        runs = trials(kind(epsilon), margin, margin, n)
        theirs = abs(runs["statistic"] - 0.5) > critical(kind(epsilon), margin)
        yield f"{100 * theirs.mean():.1f}, {100 * runs['reject'].mean():.1f}"


def table_1():
    for epsilon in (1, 0.5):
        for margin in (0.8, 0.6, 0.4):
            z = [critical(KINDS[name](epsilon), margin) for name in ("Laplace", "Bernoulli")]
            yield epsilon, margin, "{:.2f} ({:.2f})".format(*z), *sizes(epsilon, margin, 5000)


def convergence(left, right):
    """Draw Figures 3 and 4."""
    limit, ns = bt.BanditDistribution(-0.3, loc=0.5), [20, 50, 100, 200, 500, 1000, 2000, 5000]
    for epsilon, colour in [(1, "#0b3d91"), (0.5, "#f0a030")]:
        statistics = [trials(bt.Laplace(epsilon, fold=False), 0.6, 0.6, n)["statistic"] for n in ns]
        within = [(abs(t - 0.5) <= 1).mean() for t in statistics]
        rules = [
            bt.ResponsibleBandit(pair(0.6), sigma(bt.Laplace(epsilon, fold=False)), n) for n in ns
        ]
        left.plot(ns, within, "o", color=colour, label=f"simulated, ε = {epsilon}")
        left.plot(ns, [rule.reliability(1) for rule in rules], color=colour, label="finite-n law")
        right.hist(statistics[-1], 50, (-3, 4), density=True, histtype="step", color=colour)
    left.axhline(limit.cdf(1.5) - limit.cdf(-0.5), color="0.3", linestyle="--", label="limit")
    left.set(xscale="log", xlabel="n", ylabel="P(|T - c| ≤ 1)", title="Convergence")
    left.legend(frameon=False)
    t = np.linspace(-3, 4, 701)
    right.plot(t, limit.pdf(t), color="0.3", linestyle="--")
    right.set(xlabel="T", ylabel="density", title="T at n = 5,000, and its limit")


def normal_tests(mechanism, shortfall, n):
    """Return the power of the paper's test of one arm, and of a one-sided z test of both."""
    shift = shortfall / 2 * math.sqrt(n / 2) / sigma(mechanism)
    one_arm = norm.sf(norm.isf(0.025) - shift) + norm.sf(norm.isf(0.025) + shift)
    return one_arm, norm.sf(norm.isf(0.05) - shift * math.sqrt(2))


def power_curves(panels):
    """Draw Figures 5 to 7, as (ε, true gap, total) varies about the paper's settings."""
    figures = {
        "true gap, at ε = 1": {gap: (1, gap, 1) for gap in np.linspace(0, 0.8, 9)},
        "ε, at a true gap of 0.3": {e: (e, 0.3, 1) for e in np.linspace(0.2, 2, 10)},
        "total, at ε = 1 and a true gap of 0.4": {
            d: (1, 0.4, d) for d in np.linspace(0.85, 1.15, 5)
        },
    }
    for axes, (label, cases) in zip(panels, figures.items(), strict=True):
        for n, colour in COLOURS.items():
            powers = [
                (
                    trials(bt.Laplace(e, fold=False), 0.8, gap, n, total)["reject"].mean(),
                    *normal_tests(bt.Laplace(e, fold=False), 0.8 - gap, n),
                )
                for e, gap, total in cases.values()
            ]
            names = ["strategic", "the paper's normal test", "one-sided z test"]
            for power, style, name in zip(
                np.transpose(powers), ["-", ":", "--"], names, strict=True
            ):
                axes.plot(list(cases), power, style, color=colour, label=f"{name}, n = {n}")
        axes.set(xlabel=label, ylim=(0, 1.02))
    panels[0].set(ylabel="power")
    panels[0].figure.legend(
        *panels[0].get_legend_handles_labels(), ncols=3, loc="outside lower center", frameon=False
    )


def rows_needed():
    laplace = bt.Laplace(1, fold=False)
    for name, margin, baseline, effect in [
        ("both arms move: 0.1 and 0.9 become 0.2 and 0.8", 0.8, 0.2, 0.6),
        ("one arm moves: 0.2 and 0.8 become 0.2 and 0.65", 0.6, 0.2, 0.45),
    ]:
        shared = {"margin": margin, "alternative": "less", "mechanism": laplace}
        tests = [{"total": 1}, {"assignment": "randomized"}]
        designs = (bt.SequentialTwoArmTest(**shared, **test) for test in tests)
        planned = [bt.solve_power(test, baseline, effect, sd=SD).n for test in designs]
        misses, n = np.subtract(pair(margin), (baseline, baseline + effect)), np.arange(10**4)
        shifts = abs(misses)[:, None] * np.sqrt(n / 2) / sigma(laplace)
        accepted = norm.cdf(norm.ppf(math.sqrt(0.95)) - shifts).prod(axis=0)
        yield name, *planned, int(np.argmax(accepted <= 0.2))


def draw(name, panels, painter):
    figure = Figure(figsize=(10, 4), layout="constrained")
    painter(figure.subplots(1, panels))
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs" / "images" / name, dpi=100, metadata={"Software": None})


def run():
    draw("convergence.png", 2, lambda panels: convergence(*panels))
    draw("power.png", 3, power_curves)
    return "\n\n".join(
        [
            table(["ε", "d0", "critical value (Bernoulli)", *KINDS], table_1()),
            table(["n", *KINDS], [(n, *sizes(0.5, 0.6, n)) for n in (20, 100, 900)]),
            table(["truth", "strategic", "z test of the gap", "z test of each arm"], rows_needed()),
        ]
    )
