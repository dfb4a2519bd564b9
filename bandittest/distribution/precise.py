"""The Bandit distribution to any number of digits."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

import mpmath

from bandittest.core.checks import whole
from bandittest.core.limits import MAX_DIGITS
from bandittest.distribution.multiprecision import Context, Law, Number, context, decades, ncdf
from bandittest.distribution.quantile import lower_quantile
from bandittest.errors import InputError

type Exact = str | float | Decimal | Fraction | mpmath.mpf

_GUARD = 12
_MAX_EXTRA_DIGITS = 2 * MAX_DIGITS
_MAX_DECADES = 300


class Digits(mpmath.mpf):  # type: ignore[misc]
    """An mpmath number that prints its correct digits, whatever mpmath's global precision."""

    digits = 15

    def __str__(self) -> str:
        return str(mpmath.nstr(self, self.digits))

    def __repr__(self) -> str:
        return f"mpf('{self}')"

    def __format__(self, spec: str) -> str:
        return str(super().__format__(spec) if spec else self)

    def __reduce__(self) -> tuple[Any, ...]:
        # mpmath's own would round to the global precision on loading.
        return _with_digits, (self._mpf_, self.digits)


def _with_digits(value: Number, digits: int) -> Digits:
    # The guard digits stay, so that a far quantile gives its probability back in full.
    result: Digits = Digits(value, dps=digits + _GUARD)
    result.digits = digits
    return result


class Precise:
    """A Bandit distribution in arbitrary precision, from `BanditDistribution.precise`.

    Each method takes one number: a decimal string, an int, a Decimal, a Fraction, an mpmath
    number, or a float, which stands for its exact binary value. It returns an ``mpmath.mpf``.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.BanditDistribution(alpha=-1).precise(digits=30).sf(100)
    mpf('3.03322837199363838938623972782e-2218')
    """

    def __init__(self, parameters: dict[str, Any], digits: int) -> None:
        self.digits = whole("digits", digits, 1, MAX_DIGITS)
        self._parameters = parameters
        ctx = context(15)
        alpha, beta, c, loc, scale = (_finite(ctx, *item) for item in parameters.items())
        if scale <= 0:
            raise InputError(f"scale must be above 0, not {parameters['scale']!r}.")
        self._decades = decades(alpha, beta, c, _finite(ctx, "loc / scale", loc / scale))

    def __repr__(self) -> str:
        parameters = ", ".join(f"{name}={value!r}" for name, value in self._parameters.items())
        return f"BanditDistribution({parameters}).precise({self.digits})"

    def pdf(self, x: Exact) -> Digits:
        """Return the density at x."""
        return _with_digits(self._pdf_and_cdf(x, 1)[0], self.digits)

    def cdf(self, x: Exact) -> Digits:
        """Return P(X <= x)."""
        return _with_digits(self._pdf_and_cdf(x, 1)[1], self.digits)

    def sf(self, x: Exact) -> Digits:
        """Return P(X > x)."""
        return _with_digits(self._pdf_and_cdf(x, -1)[1], self.digits)

    def ppf(self, q: Exact) -> Digits:
        """Return the x with P(X <= x) = q."""
        return _with_digits(self._quantile(q, 1), self.digits)

    def isf(self, q: Exact) -> Digits:
        """Return the x with P(X > x) = q."""
        return _with_digits(self._quantile(q, -1), self.digits)

    def _law(self, sign: int, size: Number, extra: int = 0) -> tuple[Law, Number, Number]:
        """Return the law of ``sign * X``, loc and scale, in enough digits for an x of this size."""
        # The exponents are squares of the inputs, and the density's terms cancel by as much again.
        ctx = context(self.digits + _GUARD + extra + 4 * max(self._decades, decades(size)))
        alpha, beta, c, loc, scale = (_read(ctx, *item) for item in self._parameters.items())
        return Law(ctx, alpha, sign * beta, sign * c), loc, scale

    def _pdf_and_cdf(self, x: Exact, sign: int) -> tuple[Number, Number]:
        ctx = context(15)
        rough = _read(ctx, "x", x)
        if ctx.isinf(rough):
            return 0, int(sign * rough > 0)
        size = _finite(ctx, "x / scale", rough / _read(ctx, "scale", self._parameters["scale"]))
        law, loc, scale = self._law(sign, size)
        pdf, cdf = law.pdf_and_cdf(sign * (_read(law.ctx, "x", x) - loc) / scale)
        return pdf / scale, cdf

    def _quantile(self, q: Exact, sign: int) -> Number:
        ctx = context(15)
        p = _read(ctx, "q", q)
        if not 0 <= p <= 1:
            raise InputError(f"q must be a probability from 0 to 1, not {q!r}.")
        upper, tail = p > 0.5, min(p, 1 - p)
        sign = -sign if upper else sign
        if tail == 0:
            return -sign * ctx.inf
        size = ctx.sqrt(-_finite(ctx, "log(q)", ctx.log(tail)))
        extra = 0 if p == 0.5 else decades(1 / (p - 0.5))
        while extra < _MAX_EXTRA_DIGITS:
            law, loc, scale = self._law(sign, size, extra)
            p = _read(ctx, "q", q)
            y, doubt = _solve(law, 1 - p if upper else p)
            x = loc + scale * sign * y
            # A quantile near 0, or between distant modes, needs more digits than its probability.
            doubt, allowed = scale * doubt, abs(x) * ctx.mpf(10) ** -(self.digits + 3)
            if doubt <= allowed:
                return x
            extra += _GUARD + decades(doubt / allowed) if doubt < abs(x) else ctx.dps
        raise InputError(
            f"This quantile needs over {_MAX_EXTRA_DIGITS:,} guard digits, because it is too close "
            "to 0 or q is too close to 1/2."
        )


def _solve(law: Law, p: Number) -> tuple[Number, Number]:
    """Return the x with cdf(x) = p <= 1/2, and how far rounding may have moved it."""
    ctx, alpha, beta, c = law
    if p == 0.5 and (beta == c or not alpha):
        return beta, 0
    log_p = ctx.log(p)
    reach = abs(alpha) + ctx.sqrt(-2 * log_p)
    noise = ctx.eps * 100 * (reach + abs(beta) + abs(c)) ** 2
    if p == 0.5:
        # In a sharp spike the median is too close to c for the cdf to tell them apart.
        s = abs(beta - c)
        unreached = ncdf(ctx, s + alpha) - ctx.exp(-2 * alpha * s) * ncdf(ctx, alpha - s)
        if 0 < unreached < ctx.eps and alpha < -1 and s > ctx.sqrt(ctx.eps):
            shift = ctx.sign(beta - c) * unreached / (2 * law.pdf_and_cdf(c)[0])
            return c + shift, abs(shift) * noise / s
    low, high = beta - reach, beta + reach
    x = ctx.mpf(lower_quantile(float(log_p), float(alpha), float(beta), float(c), math.nan))
    moved = ctx.inf
    while True:
        pdf, cdf = law.pdf_and_cdf(x)
        miss = ctx.log(cdf / p)
        step = miss * cdf / pdf
        if abs(miss) <= noise or high - low <= 4 * ctx.eps * abs(x):
            return x, 2 * noise * cdf / pdf + 4 * ctx.eps * abs(x)
        low, high = (x, high) if miss < 0 else (low, x)
        # Newton's method crawls between distant modes, so it must halve its step or give way.
        if not (low < x - step < high and abs(step) < moved / 2):
            step = x - (low + high) / 2
        x, moved = x - step, abs(step)


def _read(ctx: Context, name: str, value: Any) -> Number:
    """Convert without losing a digit that was written down."""
    try:
        if isinstance(value, str | Decimal | Fraction):
            number = ctx.mpf(str(value), dps=ctx.dps + len(str(value)))
        else:
            number = ctx.convert(value)
    except TypeError, ValueError, ZeroDivisionError:
        number = None
    if not isinstance(number, ctx.mpf) or ctx.isnan(number):
        raise InputError(f"{name} must be one real number or decimal string, not {value!r}.")
    return number


def _finite(ctx: Context, name: str, value: Any) -> Number:
    number = _read(ctx, name, value)
    if abs(number) > 10**_MAX_DECADES:
        raise InputError(f"{name} must be at most 1e{_MAX_DECADES} in size, not {number}.")
    return number
