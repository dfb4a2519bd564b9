"""Write simulated_strategic.csv: a trial that the strategy drove, with Laplace reports."""

from pathlib import Path

import bandittest as bt

test = bt.SequentialTwoArmTest(margin=0.6, total=1, mechanism=bt.Laplace(epsilon=1, fold=False))
log = bt.simulate_log(test, means=(0.2, 0.65), n=1200, rng=4)
log[["arm", "reward"]].to_csv(Path(__file__).with_name("simulated_strategic.csv"), index=False)
