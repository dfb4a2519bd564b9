import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandittest.data.experiments import read_experiments
from bandittest.data.formula import parse_formula
from bandittest.data.read import read_log
from bandittest.errors import InputError

DATA = {"y": [0, 1, 1, 0], "arm": list("abab"), "x": [1.0, 2, 3, 5], "z": [2.0, 1, 2, 1]}


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("y~arm", ("reward", "y", "arm", None, None)),
        ("rr.q1 ~ cov.female | wave", ("reward", "rr.q1", "cov.female", None, "wave")),
        ("`a ~ b` ~ C(`it's | (x`)", ("reward", "a ~ b", "it's | (x", None, None)),
        ("cbind(n.yes, n.no) ~ factor(arm)", ("cbind", "n.yes", "n.no", "arm", None, None)),
        ("cbind(s, n - s) ~ arm", ("counts", "s", "n", "arm", None, None)),
        ("s / n ~ arm + x | 7day", ("counts", "s", "n", "arm", None, "7day")),
        ("s / (s + f) ~ 1 + arm", ("counts", "s", "s + f", "arm", None, None)),
        ("x1 ~ x0", ("reward", "x1", "x0", None, None)),
        ("Größe ~ class", ("reward", "Größe", "class", None, None)),
        ("cents / 100 ~ arm * site", ("reward", "cents / 100", "arm", "site", None)),
        ("ratio(a, b) ~ arm + s + s:arm", ("ratio", "a", "b", "arm", "s", None)),
        ("stats(m, sqrt(v), n) ~ arm", ("stats", "m", "sqrt(v)", "n", "arm", None, None)),
    ],
)
def test_each_form_names_its_columns(text, parts):
    f = parse_formula(text)
    [outcome] = f.outcomes
    assert (outcome.kind, *map(f.spell, outcome.parts), f.arm, f.segment, f.batch) == parts


def test_covariates_expand_as_in_r():
    names = read_log("y ~ arm + z * np.log(x) + I(x^2) + z", DATA).names
    assert names.covariates == ("z", "log(x)", "I(x ** 2)", "z:log(x)")


@pytest.mark.parametrize(
    "term",
    [
        "open('made', 'w')",
        "I(open('made', 'w'))",
        "{x.to_csv('made')}",
        "I(x.to_csv(z))",
        "I(x).to_csv(z)",
        "I((x)(z))",
        "I(x[0])",
        "I(lambda: x)",
        "I(x for x in z)",
        "I(__builtins__)",
        "log(x, out=z)",
        "I(log)",
        "I(9**9**9**9)",
    ],
)
def test_a_formula_cannot_run_code(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError):
        read_log(f"y ~ arm + {term}", DATA)
    assert not list(tmp_path.iterdir())


def test_a_quoted_name_is_only_ever_a_name():
    name = "__import__('os').getcwd()"
    log = read_log(f"y ~ arm + sqrt(`{name}`)", DATA | {name: [1, 4, 9, 16]})
    np.testing.assert_array_equal(log.covariates.columns(slice(None), 4)[0], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y", "Cannot read the formula"),
        ("y ~ 1", "Cannot read the formula"),
        ("y ~ arm | a | b", "Cannot read the formula"),
        ("y + 1 ~ arm", "names no column"),
        ("a + b - c ~ arm", "joins outcomes"),
        ("100 * s / n ~ arm", "ratio\\(a, b\\)"),
        ("cap(y, 99) ~ arm", "between 0 and 1, not 99"),
        ("cap(y, -0.5) ~ arm", "between 0 and 1, not -0.5"),
        ("cap(y) ~ arm", "cap\\(spend, 0.999\\)"),
        ("ratio(y) ~ arm", "arithmetic"),
        ("y ~ arm + x - 1", "Cannot read the covariates"),
        ("y ~ arm + I(x +)", "arithmetic"),
        ("y ~ .", "not allowed"),
        ("time on page ~ arm", "back quotes"),
        ("y ~ y", "two parts"),
        ("y ~ arm * x * z", "one column of segments"),
        ("y ~ arm * log(x)", "one column of segments"),
        (None, "must be text"),
        ("y ~ arm" + " " * 2000, "2,000 characters"),
        ("y ~ arm + " + "I(" * 11 + "x" + ")" * 11, "10 deep"),
        ("y ~ arm + " + "*".join(f"v{i}" for i in range(60)), "2,000 covariates"),
    ],
)
def test_a_bad_formula_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


@pytest.mark.parametrize("tail", ["+x" * 990, "+x" + ":z" * 990, "+I(" + "-" * 1900 + "x)"])
def test_the_longest_formulas_do_not_overflow_the_stack(tail):
    try:
        assert read_log("y~arm" + tail, DATA).covariates.width == 1
    except InputError as error:
        assert "Cannot" in str(error)  # noqa: PT017


@given(st.lists(st.sampled_from([*"xz+-*/:^(),<2 ", "I(", "C(", "log(", "=="]), max_size=8))
def test_any_tail_gives_a_log_or_an_input_error(tokens):
    try:
        log = read_log("y ~ arm + " + "".join(tokens), DATA)
    except InputError:
        return
    assert np.isfinite(log.covariates.columns(slice(None), 4)).all()


@given(st.lists(st.sampled_from([*"xy+-*/:^(),<1 ", "I(", "cap(", "ratio(", "cbind("]), max_size=8))
def test_any_left_side_gives_a_log_or_an_input_error(tokens):
    try:
        log = read_log("".join(tokens) + " ~ arm", DATA)
    except InputError:
        return
    assert np.isfinite(log.reward).all()


@pytest.mark.parametrize(
    ("left", "expected"),
    [
        ("I(x - z)", [-1, 1, 1, 4]),
        ("x - z", [-1, 1, 1, 4]),
        ("I(x + z) / 2", [1.5, 1.5, 2.5, 3]),
        ("I(x / z)", [0.5, 2, 1.5, 5]),
        ("(x > 1) - (z > 1)", [-1, 1, 0, 1]),
        ("cap(x, 0.5)", [1, 2, 2.5, 2.5]),
    ],
)
def test_arithmetic_on_the_left(left, expected):
    assert read_log(f"{left} ~ arm", DATA).reward.tolist() == expected


def test_each_experiment_has_its_own_cap():
    data = {"y": [1, 3, 10, 30], "arm": [0, 1] * 2, "shop": list("eeww")}
    assert read_experiments("cap(y, 0.5) ~ arm", data, "shop").log.reward.tolist() == [1, 2, 10, 20]


@pytest.mark.parametrize(("usual", "first"), [(0, 0), (5, 5), (0, -3)])
def test_a_cap_that_wipes_out_the_outcome_is_refused(usual, first):
    data = {"y": [first, *[usual] * 991, *range(10, 18)], "arm": [0, 1] * 500}
    with pytest.raises(InputError, match=r"only 0.8% of the rows.*cap\(y, 0.999\)"):
        read_log("cap(y, 0.99) ~ arm", data)
    assert read_log("cap(y, 0.999) ~ arm", data).reward.max() == pytest.approx(16.001)


def test_such_a_cap_spoils_only_its_own_experiment():
    data = {"y": [0, 0, 0, 9, 1, 2, 3, 4], "arm": [0, 1] * 4, "shop": list("eeeewwww")}
    found = read_experiments("cap(y, 0.5) ~ arm", data, "shop")
    assert list(found.faults) == [0]
    assert found.log.reward.tolist() == [1, 2, 2.5, 2.5]


def test_a_ratio_keeps_each_rows_denominator():
    log = read_log("ratio(y, x) ~ arm", DATA | {"x": [0, 2, None, 5]})
    assert (log.reward.tolist(), log.denominator.tolist()) == ([0, 1, 0], [0, 2, 5])
    assert (log.names.reward, log.names.denominator, log.dropped.tolist()) == ("y", "x", [1, 0])


def test_two_yes_no_outcomes_in_cbind_are_questioned():
    data = {"a": [True, False, True], "b": [True, True, False], "arm": [0, 1, 1]}
    with pytest.raises(InputError, match=r"write a \+ b on the left"):
        read_log("cbind(a, b) ~ arm", data)
    log = read_log("cbind(a, b) ~ arm", data | {"b": [0, 1, 0]})
    assert log.names.notes == ("cbind counts a as successes and b as failures.",)


def test_a_formula_may_have_no_arm():
    log = read_log("y ~ x + z", DATA, arm=False)
    assert (log.labels, log.covariates.width, log.control_guessed.any()) == (("all",), 2, False)
    found = read_experiments("y / x ~ 1", DATA | {"y": [0, None, 1, None]}, "arm", arm=False)
    assert (found.log.count.tolist(), list(found.faults)) == ([1, 1, 2], [1])


def test_each_arm_may_have_its_own_column_of_probabilities():
    data, columns = DATA | {"p": [0.1, 0.2, 0.3, 0], "q": [0.9, 0.8, 0.5, 1]}, {"a": "p", "b": "q"}
    assert read_log("y ~ arm", data, propensity=columns).propensity.tolist() == [0.1, 0.8, 0.3, 1]
    with pytest.raises(InputError, match="row 2, where 'p', 'q' add up to more than 1"):
        read_log("y ~ arm", data | {"q": [0.9, 0.8, 0.8, 1]}, propensity=columns)
    with pytest.raises(InputError, match="no column for the arm 'b'"):
        read_log("y ~ arm", data, propensity={"a": "p"})
