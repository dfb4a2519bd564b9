"""Draw docs/images/best-arm.png: ``python -m benchmarks.best_arm_picture``."""

import math
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import bandittest as bt
from bandittest.api.best_arm_bound import draw_bounds
from bandittest.plots.bestarm import simulated
from benchmarks.best_arm import INSTANCES
from benchmarks.harness import ROOT

RUNS = {"mixture": 2000, "adap-tt": 300, "dp-se": 2000, "ttucb": 200}
BUDGETS = np.geomspace(0.001, 10, 13)


def draw():
    figure, rng = Figure(figsize=(11, 4.6), layout="constrained"), np.random.default_rng(22)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, means in zip(panels, (INSTANCES["mu1"], INSTANCES["mu2"]), strict=True):
        for i, (name, runs) in enumerate(RUNS.items()):
            search = partial(bt.simulate_best_arm, means, algorithm=name, runs=runs, n_jobs=1)
            budgets = [math.inf] if name == "ttucb" else BUDGETS
            pulls = {epsilon: search(epsilon, rng=rng).pulls for epsilon in budgets}
            simulated(name, f"C{i}", pulls, axes)
        draw_bounds(bt.best_arm_bound(means, 1), list(BUDGETS), axes)
        axes.set_title(f"Simulated arms with means {means}", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
        axes.get_legend().remove()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


if __name__ == "__main__":
    draw().savefig(ROOT / "docs" / "images" / "best-arm.png", dpi=110, metadata={"Software": None})
