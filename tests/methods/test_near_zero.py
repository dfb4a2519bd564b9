import numpy as np
import pytest

import bandittest as bt


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ arm", {}), ("y ~ arm + x", {}), ("y ~ arm", {"looks": "any"})],
)
def test_a_control_near_zero_is_explained(formula, options):
    rng = np.random.default_rng(0)
    arm, (noise, x) = rng.integers(2, size=2000), rng.normal(size=(2, 2000))

    def noted(y, measure="lift"):
        log = {"arm": arm, "x": x, "y": y}
        found = bt.compare(formula, log, assignment="randomized", measure=measure, **options)
        return "measure='difference'" in found.summary()

    assert noted(noise + arm)
    assert noted(noise + arm + 0.15)  # rejected, but far less firmly than the difference
    assert not noted(noise + 0.2 * arm + 1)
    assert not noted(abs(noise) * (1 + 9 * arm))
    assert not noted(noise + arm, "difference")
