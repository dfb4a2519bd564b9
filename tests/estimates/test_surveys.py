import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandittest as bt
from bandittest.privacy.stored import from_record, to_record

Response = bt.RandomizedResponse
CROSSWISE = Response.crosswise(0.25)


@given(st.floats(0.02, 0.98).filter(lambda p: abs(p - 0.5) > 0.01))
def test_warners_design_has_its_epsilon_and_is_unbiased(p):
    survey = Response.warner(p)
    assert survey.epsilon == pytest.approx(abs(math.log(p / (1 - p))))
    assert survey.debias([1 - p, p]) == pytest.approx([0, 1], abs=1e-9)
    assert survey.variance(1) == pytest.approx(p * (1 - p) / (2 * p - 1) ** 2)
    assert from_record(to_record(survey)) == survey


@pytest.mark.parametrize(
    ("survey", "false", "true"),
    [
        (CROSSWISE, 0.75, 0.25),
        (CROSSWISE.with_epsilon(math.log(9)), 0.9, 0.1),
        (Response.warner(0.7), 0.3, 0.7),
        (Response.unrelated(0.7, 0.25), 0.075, 0.775),
    ],
)
def test_reports_have_the_designs_chances(survey, false, true):
    reports = survey.privatize(np.tile([[0], [1]], 40_000), rng=1)
    assert reports.mean(axis=1) == pytest.approx([false, true], abs=0.008)


@pytest.mark.parametrize(
    "survey", [Response.forced(0.8, 0.2, 0), Response.warner(0), Response.unrelated(0.7, 0)]
)
def test_a_design_without_a_finite_epsilon_is_analysed_but_does_not_privatise(survey):
    assert survey.epsilon == math.inf
    assert "no finite epsilon" in str(survey)
    test = bt.SequentialTwoArmTest(assignment="randomized", mechanism=survey)
    assert bt.solve_power(test, 0.2, 0.1).power == pytest.approx(0.8, abs=0.01)
    with pytest.raises(bt.DesignError, match="no finite epsilon"):
        survey.privatize([0, 1])


def test_a_design_that_says_nothing_is_refused():
    with pytest.raises(bt.InputError, match="cannot be 1/2"):
        Response.crosswise(0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"assignment": "randomized", "alternative": "greater", "margin": 0.05},
        {"assignment": "randomized", "alternative": "less", "measure": "ratio"},
        {"assignment": "randomized", "looks": "any", "alternative": "greater"},
        {"method": "betting", "alternative": "greater"},
        {"total": 0.6, "margin": 0.3},
    ],
)
def test_swapping_the_answers_and_p_changes_no_two_arm_test(options):
    design = bt.SequentialTwoArmTest(mechanism=CROSSWISE)
    log = bt.simulate_log(design, (0.2, 0.4), n=6000, rng=2)[["arm", "reward"]]
    ours = bt.compare("reward ~ arm", log, mechanism=CROSSWISE, **options)
    swapped = log.assign(reward=1 - log["reward"])
    plain = bt.compare("reward ~ arm", swapped, mechanism=Response(math.log(3)), **options)
    pd.testing.assert_frame_equal(ours.tidy(), plain.tidy())
    assert ours.findings.arms()["mean"].tolist() == pytest.approx([0.2, 0.4], abs=0.05)


def test_a_live_rule_favours_the_truly_better_arm_under_a_crosswise_design():
    rng, rates = np.random.default_rng(0), {"control": 0.1, "treatment": 0.9}
    test = bt.SequentialTwoArmTest(mechanism=CROSSWISE, assignment=bt.Thompson(0.2), looks=1, n=300)
    result = test.run(lambda arm: CROSSWISE.privatize(rng.random() < rates[arm], rng), rng=rng)
    assert result.arms["rows"][1] > 200
    assert result.estimate == pytest.approx(0.8, abs=0.3)


@pytest.mark.parametrize(("same", "doubt"), [(100, True), (325, False), (380, False), (400, True)])
def test_an_impossible_interval_casts_doubt_on_the_design(same, doubt):
    notes = bt.estimate("y / n ~ 1", {"y": [same], "n": [500]}, mechanism=CROSSWISE).notes
    assert any("in doubt" in note for note in notes) == doubt
    assert any("judge by the part" in note for note in notes) == (same == 380)


@pytest.mark.parametrize("looks", [None, "any"])
def test_only_an_interval_of_fixed_size_is_called_clopper_pearson(looks):
    result = bt.estimate("y / n ~ 1", {"y": [325], "n": [500]}, mechanism=CROSSWISE, looks=looks)
    assert ("Clopper-Pearson" in str(result)) == (looks is None)
