"""Draw the README's picture: ``python -m benchmarks.readme_picture``."""

import bandittest as bt
from bandittest.plots.figure import drawn
from benchmarks.harness import ROOT

if __name__ == "__main__":
    rule = bt.Thompson(uniform=0.3, batch_size=500)
    log = bt.simulate_log(bt.SequentialTest(), (0.30, 0.30, 0.32, 0.38), 10_000, policy=rule, rng=1)
    result = bt.compare("reward ~ arm | batch", log, looks="any")
    drawn(result.plot).savefig(ROOT / "docs" / "images" / "bandit.png", dpi=90)
