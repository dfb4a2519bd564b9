"""The density, the lower tail and the moments in mpmath, whose exponents never overflow.

Each function works at the precision of the context that it is given.
"""

import math
import threading
from typing import Any, NamedTuple

import mpmath

type Number = Any  # Every mpmath context has a number type of its own.
type Context = Any


class _Private(threading.local):
    def __init__(self) -> None:
        self.context = mpmath.MPContext()


_private = _Private()


def context(digits: int) -> Context:
    """Return this thread's own context, set to `digits`, so that mpmath.mp is never touched."""
    _private.context.dps = digits
    return _private.context


def decades(*values: Number) -> int:
    """Return about how many digits the largest value has before its point."""
    return math.ceil(math.log10(2) * max(1, *map(mpmath.mag, values)))


def ncdf(ctx: Context, t: Number) -> Number:
    """Return the normal cdf, also where mpmath's own overflows."""
    if t > -1e100:
        return ctx.ncdf(t)
    return ctx.gammainc(0.5, t * t / 2) / (2 * ctx.sqrt(ctx.pi))


class Law(NamedTuple):
    """B(alpha, beta, c)."""

    ctx: Context
    alpha: Number
    beta: Number
    c: Number

    def pdf_and_cdf(self, x: Number) -> tuple[Number, Number]:
        """Return the density and the lower tail at a finite x."""
        ctx, alpha, beta, c = self
        s, z = abs(beta - c), abs(x - c)
        p = ctx.exp(2 * alpha * z) * ncdf(ctx, -s - z - alpha) / 2
        q = ctx.exp(-2 * alpha * s) * ncdf(ctx, alpha - s - z) / 2
        if (x - c) * (beta - c) <= 0:
            pdf = ctx.exp(-2 * alpha * s) * ctx.npdf(z + s - alpha) - 2 * alpha * p
            return pdf, p + q if x <= c <= beta or x < c else 1 - p - q
        side = ctx.sign(beta - c)
        direct = x - beta - side * alpha
        return ctx.npdf(direct) - 2 * alpha * p, ncdf(ctx, direct) - side * (p - q)

    def moments_about_c(self, order: int) -> list[Number]:
        """Return E[(X - c)^n] for n from 0 to `order`."""
        ctx, alpha, beta, c = self
        s = abs(beta - c)
        direct, weight = self._half_moments(alpha + s, order), ctx.exp(-2 * alpha * s)
        image = [weight * moment for moment in self._half_moments(alpha - s, order)]
        # The moments over z > 0 of the density's second term, by parts.
        second = [(image[0] - ncdf(ctx, -s - alpha)) / 2]
        for n in range(1, order + 1):
            second.append((image[n] - n * second[-1] / alpha) / 2 if alpha else 0)
        return [
            ctx.sign(beta - c) * (direct[n] - image[n])
            if n % 2
            else direct[n] + image[n] - 2 * second[n]
            for n in range(order + 1)
        ]

    def _half_moments(self, mean: Number, order: int) -> list[Number]:
        """Return E[Y^n; Y > 0] for Y ~ N(mean, 1)."""
        mass = ncdf(self.ctx, mean)
        moments = [mass, mean * mass + self.ctx.npdf(mean)]
        for n in range(1, order):
            moments.append(mean * moments[n] + n * moments[n - 1])
        return moments


def raw_moment(order: int, alpha: float, beta: float, c: float) -> float:
    """Return E[X^order]."""
    law = _law_for_moments(order, alpha, beta, c)
    return float(_shifted(law.moments_about_c(order), law.c, order))


def four_moments(alpha: float, beta: float, c: float) -> tuple[float, float, float, float]:
    """Return the mean, variance, skewness and excess kurtosis."""
    law = _law_for_moments(4, alpha, beta, c)
    moments = law.moments_about_c(4)
    second, third, fourth = (_shifted(moments, -moments[1], n) for n in (2, 3, 4))
    skewness, kurtosis = third / second**1.5, fourth / second**2 - 3
    return float(law.c + moments[1]), float(second), float(skewness), float(kurtosis)


def _law_for_moments(order: int, alpha: float, beta: float, c: float) -> Law:
    """Allow for what the closed forms cancel: powers of large parameters, and of 1 / alpha."""
    c = c if alpha else beta
    small = sum(-math.floor(math.log10(v)) for v in (abs(alpha), abs(beta - c)) if 0 < v < 1)
    ctx = context(40 + (order + 1) * (1 + 2 * decades(alpha, beta, c) + small))
    return Law(ctx, ctx.mpf(alpha), ctx.mpf(beta), ctx.mpf(c))


def _shifted(moments: list[Number], shift: Number, order: int) -> Number:
    return sum(math.comb(order, n) * moments[n] * shift ** (order - n) for n in range(order + 1))
