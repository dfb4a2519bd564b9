import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import pytest
from mpmath import mp

from bandittest import BanditDistribution, InputError
from bandittest.core.limits import MAX_DIGITS
from tests.distribution.errors import precise_errors, random_cases

LAWS = [(-0.3, 0.5, 0.5), (1.5, 0.75, 0.25), (-48, -3, 1), (1000, 0, 0), (0, 1, 0)]


def agree(value, expected, digits=50):
    with mp.workdps(digits + 20):
        return abs(value - mp.mpf(expected)) <= abs(mp.mpf(expected)) * mp.mpf(10) ** -digits


def test_the_reference_table():
    assert max(precise_errors().values()) < 1e-39


@pytest.mark.parametrize("shapes", LAWS)
@pytest.mark.parametrize("p", ["1e-1000", "0.3", "0.5", "0.9"])
def test_round_trips(shapes, p):
    precise = BanditDistribution(*shapes, loc=1, scale=3).precise(50)
    assert agree(precise.cdf(precise.ppf(p)), p)
    assert agree(precise.sf(precise.isf(p)), p)


def test_more_digits_change_none_of_the_first():
    for x, p, *shapes in random_cases(60, seed=4):
        few, many = (BanditDistribution(*shapes).precise(digits) for digits in (20, 60))
        for name, value in [("pdf", x), ("cdf", x), ("sf", x), ("ppf", p), ("isf", p)]:
            assert agree(getattr(few, name)(value), getattr(many, name)(value), 20)


@pytest.mark.parametrize(
    ("shapes", "p"),
    [
        ((48, 0, 0), "0.5" + "0" * 45 + "1"),  # Between distant modes.
        ((1, 0, 0), "0.4" + "9" * 80),  # Next to 0.
        ((-20, 1, 0), "0.5"),  # Within 1e-80 of the spike.
        ((-10, -1, 0), "0.5"),
        ((1, 2, 0), "0." + "9" * 200),
    ],
)
def test_ill_conditioned_quantiles_keep_their_digits(shapes, p):
    dist = BanditDistribution(*shapes)
    x, check = dist.precise(30).ppf(p), dist.precise(300)
    with mp.workdps(300):
        width = abs(x) * mp.mpf("1e-30")
        assert check.cdf(x - width) < mp.mpf(p) < check.cdf(x + width)


def test_decimals_are_read_in_full():
    precise = BanditDistribution(0, "0.1", loc="0.2", scale="0.5").precise(60)
    with mp.workdps(80):
        pdf, cdf = 2 * mp.npdf(mp.mpf("0.1")), mp.ncdf(mp.mpf("0.1"))
    for x in ("0.3", Decimal("0.3"), Fraction(3, 10)):
        assert agree(precise.pdf(x), pdf, 60)
        assert agree(precise.cdf(x), cdf, 60)
    assert not agree(precise.cdf(0.3), cdf, 20)


def test_the_global_precision_is_neither_read_nor_changed():
    precise = BanditDistribution(-1, 1).precise(40)
    usual = precise.isf("0.01")
    with mp.workdps(3):
        assert precise.isf("0.01") == usual
        assert mp.dps == 3


def test_results_are_mpmath_numbers_that_show_their_digits():
    precise = pickle.loads(pickle.dumps(BanditDistribution(0).precise(30)))
    value = precise.pdf(0)
    assert isinstance(value, mpmath.mpf)
    assert str(value) == f"{value}" == "0.398942280401432677939946059934"
    assert pickle.loads(pickle.dumps(value)) == value
    assert repr(precise).endswith(".precise(30)")


def test_the_edges():
    precise = BanditDistribution(1, 2).precise()
    assert [precise.cdf("-inf"), precise.sf("-inf"), precise.pdf("inf")] == [0, 1, 0]
    assert [precise.ppf(0), precise.ppf(1), precise.isf(0)] == [-mp.inf, mp.inf, mp.inf]
    assert agree(mp.log(precise.sf("1e200")), "-0.5e400", 14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BanditDistribution(1).precise(MAX_DIGITS + 1), "digits"),
        (lambda: BanditDistribution(1).precise(0), "digits"),
        (lambda: BanditDistribution([1, 2]).precise(), "alpha must be one real"),
        (lambda: BanditDistribution(1, float("inf")).precise(), "beta"),
        (lambda: BanditDistribution(1, scale=-1).precise(), "scale"),
        (lambda: BanditDistribution(1).precise().cdf("one"), "x must be"),
        (lambda: BanditDistribution(1).precise().cdf(1j), "x must be"),
        (lambda: BanditDistribution(1).precise().cdf("1e100000"), "at most"),
        (lambda: BanditDistribution(1).precise().ppf("1.1"), "probability"),
        (lambda: BanditDistribution(-1, 1, -1000).precise().ppf("0.5"), "too close to 0"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
