"""prevalence.csv is from R: RRreg 0.7.6's RRuni, and glm with the link 1/6 + 2/3 plogis."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.cli.app import main

Response = bt.RandomizedResponse
REFERENCE = pd.read_csv(Path(__file__).with_name("prevalence.csv"))
DESIGNS = {
    "Warner": Response.warner,
    "Crosswise": Response.crosswise,
    "UQTknown": Response.unrelated,
    "FR": lambda no, yes: Response.forced(1 - no - yes, yes, no),
    "Mangat": lambda p: Response.forced(p, 1 - p, 0),
    "Triangular": lambda p: Response.forced(1 - p, p, 0),
    "Kuk": lambda true, false: Response.forced(true - false, false, 1 - true),
}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"age": rng.normal(40, 10, 600), "village": np.arange(600) // 10})
    data["region"] = rng.choice(["east", "north", "$west$"], 600)
    data["spend"] = data["age"] + rng.normal(0, 5, 600)
    return data.assign(yes=(rng.random(600) < data["age"] / 100).astype(int))


@pytest.mark.parametrize("row", list(REFERENCE.query("kind == 'prevalence'").itertuples()))
def test_prevalences_agree_with_rrreg(row):
    survey = DESIGNS[row.design](*map(float, row.p.split()))
    result = bt.estimate("yes / n ~ 1", {"yes": [row.yes], "n": [row.n]}, mechanism=survey)
    assert (result.estimate, result.stderr) == pytest.approx((row.estimate, row.se), abs=1e-12)
    limits = np.array(stats.binomtest(row.yes, row.n).proportion_ci())
    true = (limits - row.yes_if_false) / (row.yes_if_true - row.yes_if_false)
    assert result.confidence_interval() == pytest.approx(sorted(true))


@pytest.mark.parametrize("kind", REFERENCE["kind"].unique()[1:])
def test_logistic_fits_agree_with_glm(kind, local_data):
    formula, survey = kind.removeprefix("logistic "), Response.forced(2 / 3, 1 / 6, 1 / 6)
    found = bt.estimate(formula, local_data / "rr_nigeria.csv", mechanism=survey, link="logit")
    expected = REFERENCE.loc[REFERENCE["kind"] == kind, ["estimate", "se"]].to_numpy()
    assert found.tidy()[["estimate", "stderr"]].to_numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("right", ["age + region", "age * region", "age:region"])
def test_models_agree_with_statsmodels(people, right):
    fits = {
        "spend": smf.ols(f"spend ~ {right}", people).fit(cov_type="HC2"),
        "yes": smf.logit(f"yes ~ {right}", people).fit(disp=False),
    }
    for outcome, peer in fits.items():
        ours = bt.estimate(f"{outcome} ~ {right}", people).tidy().set_index("term")
        assert ours["estimate"].to_dict() == pytest.approx(peer.params.to_dict(), rel=1e-6)
        assert ours["stderr"].to_dict() == pytest.approx(peer.bse.to_dict(), rel=1e-6)


@pytest.mark.parametrize("link", ["logit", "identity"])
@pytest.mark.parametrize("cluster", [None, "village"])
def test_counts_give_what_their_rows_give(people, link, cluster):
    counts = people.groupby(["village", "region"])["yes"].agg(["sum", "size"]).reset_index()
    options = {"link": link, "cluster": cluster, "mechanism": Response.crosswise(0.1)}
    from_counts = bt.estimate("sum / size ~ region", counts, cumulative=False, **options)
    from_rows = bt.estimate("yes ~ region", people, **options)
    pd.testing.assert_frame_equal(from_counts.tidy(), from_rows.tidy())


@pytest.mark.parametrize("link", [None, "identity"])
def test_equal_clusters_have_the_error_of_their_means(people, link):
    result = bt.estimate("spend ~ 1", people, cluster="village", link=link)
    assert result.stderr == pytest.approx(people.groupby("village")["spend"].mean().sem())


def test_a_symmetric_sample_has_students_interval():
    values = stats.norm.ppf(np.linspace(0.02, 0.98, 25)) + 7
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert bt.estimate("y ~ 1", {"y": values}).confidence_interval(0.9) == pytest.approx(expected)


@given(st.lists(st.integers(-1000, 1000), min_size=3, unique=True), st.sampled_from([None, "any"]))
def test_limits_hold_the_mean_and_follow_a_change_of_units(values, looks):
    y = np.array(values, float)
    low, high = bt.estimate("y ~ 1", {"y": y}, looks=looks).confidence_interval()
    assert low < y.mean() < high
    mirrored = bt.estimate("y ~ 1", {"y": 5 - 2 * y}, looks=looks).confidence_interval()
    assert mirrored == pytest.approx((5 - 2 * high, 5 - 2 * low), rel=1e-6)


@pytest.mark.parametrize(
    ("draw", "truth", "mechanism"),
    [
        (lambda rng, n: rng.random(n) < 0.004, 0.004, None),
        (lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.1), 0.1 * np.exp(0.5), None),
        (lambda rng, n: rng.random(n) < 0.02, 0.02, bt.Laplace(1)),
        (lambda rng, n: rng.random(n) < 0.02, 0.02, Response.crosswise(0.2)),
    ],
)
def test_coverage_at_a_fixed_size_and_over_all_looks(draw, truth, mechanism):
    rng, runs, n = np.random.default_rng(1), 1500, 200
    y = draw(rng, runs * n).astype(float)
    data = pd.DataFrame({"y": mechanism.privatize(y, rng) if mechanism else y})
    data["run"] = data.index // n

    def holds(rows, **options):
        seen = data[data.index % n < rows]
        found = bt.estimate("y ~ 1", seen, by="run", mechanism=mechanism, **options).tidy()
        return (found["low"] <= truth) & (truth <= found["high"])

    assert holds(n).mean() >= 0.94
    assert np.all([holds(rows, looks="any", n=n) for rows in (20, 100, n)], axis=0).mean() >= 0.94


def test_a_group_that_fails_does_not_stop_the_rest(people):
    data = people.assign(yes=people["yes"] * (people["region"] != "north"))
    result = bt.estimate("yes ~ age", data, by="region")
    alone = bt.estimate("yes ~ age", data.query("region == 'east'")).tidy()
    assert result.tidy().query("region == 'east'")["high"].tolist() == pytest.approx(alone["high"])
    assert result.errors["region"].tolist() == ["north"]
    assert "no finite fit" in result.summary()
    assert result.plot().get_yticklabels()[0].get_text() == r"\$west\$, Intercept"


def test_zeros_alone_are_not_taken_for_a_rate():
    assert bt.estimate("y ~ 1", {"y": [0] * 50}).confidence_interval().high == np.inf
    rate = bt.estimate("y ~ 1", {"y": [0] * 50}, bounds=(0, 1))
    assert rate.confidence_interval() == pytest.approx((0, 1 - 0.025 ** (1 / 50)))


def test_terms_that_the_data_cannot_tell_have_no_estimate_or_no_limits(people):
    data = people.assign(months=12 * people["age"], first=people.index == 0)
    table = bt.estimate("spend ~ age + months + first", data).tidy()
    assert table["estimate"].isna().tolist() == [False, True, True, False]
    assert table["high"].iloc[-1] == np.inf


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("spend ~ age", {"link": "logit"}, "yes or no"),
        ("yes ~ age", {"looks": "any"}, "fitted once"),
        ("yes ~ 1", {"looks": 4, "n": 600}, "looks='any'"),
        ("yes ~ 1 | village", {}, "by='village'"),
        ("ratio(spend, age) ~ 1", {}, "of a mean"),
        ("stats(spend, age, I(village + 2)) ~ 1", {"cumulative": False}, "rewards themselves"),
        ("spend ~ 1", {"mechanism": Response(1)}, "cannot come from"),
        ("yes ~ C(age)", {}, "200 coefficients"),
    ],
)
def test_what_has_no_valid_answer_is_refused(people, formula, options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.estimate(formula, people, **options)


@pytest.mark.parametrize(
    ("survey", "expected"),
    [("--crosswise 0.25", 0.2), ("--warner 0.75", 0.8), ("--unrelated 0.5 0.5", 0.8)],
)
def test_the_command(tmp_path, capsys, survey, expected):
    (file := tmp_path / "counts.csv").write_text("same,asked\n325,500\n")
    options = f"--mechanism randomized-response {survey} --format json".split()
    main(["estimate", str(file), "same / asked ~ 1", *options])
    assert json.loads(capsys.readouterr().out)[0]["estimate"] == pytest.approx(expected)
