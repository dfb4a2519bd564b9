"""Draw docs/images/distribution.png: ``python -m benchmarks.distribution_picture``."""

import numpy as np
from matplotlib.figure import Figure

import bandittest as bt
from benchmarks.harness import ROOT

COLOURS = {-2: "#0b3d91", -0.7: "#4c9be8", 0: "#555555", 1: "#f0a030", 2.5: "#b8400a"}


def draw():
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    x = np.linspace(-6, 7, 1301)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, beta, title in zip(panels, (0, 1), ("β = c = 0", "β = 1, c = 0"), strict=True):
        for alpha, colour in COLOURS.items():
            label, style = f"α = {alpha}".replace("-", "−"), "-" if alpha else "--"  # noqa: RUF001
            axes.plot(x, bt.bandit.pdf(x, alpha, beta, 0), style, color=colour, label=label)
        axes.set(title=title, xlabel="x", xlim=(x[0], x[-1]))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="density", ylim=(0, None))
    panels[1].legend(frameon=False)
    return figure


if __name__ == "__main__":
    draw().savefig(
        ROOT / "docs" / "images" / "distribution.png", dpi=120, metadata={"Software": None}
    )
