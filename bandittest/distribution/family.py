"""The Bandit distribution as a member of scipy.stats."""

# scipy-stubs types the hooks with *args, where scipy expects a subclass to name its shapes.
# mypy: disable-error-code="override"

import math
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bandittest.core import checks
from bandittest.distribution import arrays, fitting, integrals, multiprecision
from bandittest.distribution.methods import each, hook, method_of_q, method_of_x, positive
from bandittest.distribution.precise import Precise
from bandittest.distribution.scipy_private import ShapeInfo, rv_continuous_frozen
from bandittest.errors import InputError

SHAPES = ("alpha", "beta", "c")
# The keywords with which scipy's fit holds a parameter.
_HOLDS = {"floc": "loc", "fscale": "scale"} | {
    key: name for i, name in enumerate(SHAPES) for key in (f"f{i}", f"f{name}", f"fix_{name}")
}


class BanditFamily(stats.rv_continuous):
    r"""The Bandit distribution, with its parameters given in each call as for `scipy.stats.norm`.

    It is the law at time 1 of :math:`dX = \alpha \operatorname{sign}(X - c) dt + dW` started at
    :math:`\beta`. With :math:`s = |\beta - c|` and :math:`z = |x - c|`, its density is

    .. math::

        \frac{1}{\sqrt{2\pi}} e^{-[(x - \beta)^2 - 2\alpha(z - s) + \alpha^2] / 2}
        - \alpha e^{2\alpha z} \Phi(-s - z - \alpha).

    The shapes `alpha`, `beta` and `c` are any finite numbers.

    See Also
    --------
    BanditDistribution : The same with its parameters fixed.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.bandit.cdf(1, [-1, 0, 1], 0, 0).round(4)
    array([0.9548, 0.8413, 0.6659])
    """

    pdf, logpdf = method_of_x("pdf", arrays.PDF), method_of_x("logpdf", arrays.LOGPDF)
    cdf, logcdf = method_of_x("cdf", arrays.CDF), method_of_x("logcdf", arrays.LOGCDF)
    sf, logsf = method_of_x("sf", arrays.SF), method_of_x("logsf", arrays.LOGSF)
    ppf, isf = method_of_q("ppf", arrays.PPF), method_of_q("isf", arrays.ISF)

    # scipy's fitting and make_distribution call these instead.
    _pdf = hook(arrays.PDF)
    _logpdf = hook(arrays.LOGPDF)
    _cdf = hook(arrays.CDF)
    _logcdf = hook(arrays.LOGCDF)
    _sf = hook(arrays.SF)
    _logsf = hook(arrays.LOGSF)
    _ppf = hook(arrays.PPF)
    _isf = hook(arrays.ISF)

    def _argcheck(self, alpha: Any, beta: Any, c: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.isfinite(alpha) & np.isfinite(np.subtract(beta, c, dtype=float))

    def _shape_info(self) -> list[ShapeInfo]:
        return [ShapeInfo(name, False, (-math.inf, math.inf), (False, False)) for name in SHAPES]

    def _rvs(
        self, alpha: Any, beta: Any, c: Any, size: Any = None, random_state: Any = None
    ) -> Any:
        return arrays.sample(alpha, beta, c, size, random_state)

    def _stats(self, alpha: Any, beta: Any, c: Any) -> Any:
        return each(multiprecision.four_moments, alpha, beta, c, outputs=4)

    def _munp(self, n: Any, alpha: Any, beta: Any, c: Any) -> Any:
        return each(partial(multiprecision.raw_moment, int(n)), alpha, beta, c)

    def _entropy(self, alpha: Any, beta: Any, c: Any) -> Any:
        return each(integrals.entropy, alpha, beta, c)

    def _fitstart(self, data: Any, args: Any = None) -> Any:
        return fitting.search(
            self._penalized_nnlf, data, dict(zip(SHAPES, args or (), strict=False))
        )

    def freeze(self, *args: Any, **kwds: Any) -> BanditDistribution:
        """Return the `BanditDistribution` with these parameters."""
        return BanditDistribution(*args, **kwds)

    def rvs(self, *args: Any, **kwds: Any) -> Any:
        """Draw from the distribution, as `scipy.stats.rv_continuous.rvs` does."""
        checks.refuse_boolean_seed("random_state", kwds.get("random_state"))
        return super().rvs(*args, **kwds)

    def entropy(self, *args: Any, **kwds: Any) -> Any:
        """Return the differential entropy."""
        with np.errstate(all="ignore"):  # scipy takes the log of an invalid scale.
            return super().entropy(*args, **kwds)

    def interval(self, confidence: Any, *args: Any, **kwds: Any) -> Any:
        """Return the ends of the central interval that holds this share of the probability."""
        # scipy's upper end, the ppf of (1 + confidence) / 2, rounds a thin tail away.
        low, _ = super().interval(confidence, *args, **kwds)
        return low, self.isf((1 - np.asarray(confidence, dtype=float)) / 2, *args, **kwds)

    def expect(
        self,
        func: Callable[[float], float] | None = None,
        args: Any = (),
        loc: Any = 0,
        scale: Any = 1,
        lb: Any = None,
        ub: Any = None,
        conditional: bool = False,
        **kwds: Any,
    ) -> Any:
        """Return the expectation of ``func(X)``, as `scipy.stats.rv_continuous.expect` does.

        The shapes in `args`, `loc`, `scale` and the limits broadcast.
        """
        function = func or float

        def one(
            alpha: float, beta: float, c: float, loc: float, scale: float, *ends: float
        ) -> float:
            low, high, *points = ((x - loc) / scale for x in (*ends, *kwds.get("points", ())))
            sign, limits = (1, (low, high)) if low <= high else (-1, (high, low))
            value = integrals.expectation(
                lambda y: function(loc + scale * y),
                alpha,
                beta,
                c,
                limits,
                conditional,
                kwds | {"points": points},
            )
            return value if conditional else sign * value

        ends = -math.inf if lb is None else lb, math.inf if ub is None else ub
        alpha, beta, c = args
        return each(one, alpha, beta, c, loc, positive(scale), *ends)[()]

    def fit(self, data: Any, *args: Any, **kwds: Any) -> Any:
        """Estimate (alpha, beta, c, loc, scale), as `scipy.stats.rv_continuous.fit` does.

        `loc` repeats what `beta` and `c` say, so it is held at 0 unless ``floc=`` holds it
        elsewhere or a guess ``loc=`` frees it. Missing guesses come from a search of many shapes.
        """
        if "loc" not in kwds:
            kwds.setdefault("floc", 0.0)
        guesses = dict(zip(SHAPES, args, strict=False))
        guesses |= {name: kwds.pop(name) for name in ("loc", "scale") if name in kwds}
        held = {name: kwds[key] for key, name in _HOLDS.items() if kwds.get(key) is not None}
        *shapes, loc, scale = fitting.search(self._penalized_nnlf, data, guesses | held)
        if not guesses and kwds.get("method", "mle").lower() == "mle":
            # The search has finished the job, and scipy only checks the arguments.
            kwds.setdefault("optimizer", lambda _, found, args, disp: found)
        return super().fit(data, *args, *shapes[len(args) :], loc=loc, scale=scale, **kwds)


bandit = BanditFamily(name="bandit", shapes=", ".join(SHAPES))
"""`BanditDistribution` with its parameters in each call, as in ``bandit.cdf(x, -1, 0, 0)``."""


class BanditDistribution(rv_continuous_frozen):
    """The Bandit distribution B(alpha, beta, c), as a frozen scipy distribution.

    Parameters
    ----------
    alpha : array_like or str
        The drift away from `c`. A negative one makes a spike at `c`, 0 the normal N(beta, 1), and
        a large positive one two modes.
    beta : array_like or str, default 0
        The starting point.
    c : array_like or str, default 0
        The centre.
    loc, scale : array_like or str, default 0 and 1
        The variable is ``loc + scale * X``, as in scipy.

    Notes
    -----
    `precise` reads a parameter given as a decimal string in full. Parameters that are not finite,
    or a scale that is not positive, give NaN.

    Examples
    --------
    >>> import bandittest as bt
    >>> dist = bt.BanditDistribution(alpha=-0.3, beta=0.5, c=0.5)
    >>> dist
    BanditDistribution(alpha=-0.3, beta=0.5, c=0.5)
    >>> print(f"{dist.isf(0.025):.4f}")
    2.2151
    """

    def __init__(
        self,
        alpha: ArrayLike,
        beta: ArrayLike = 0,
        c: ArrayLike = 0,
        loc: ArrayLike = 0,
        scale: ArrayLike = 1,
    ) -> None:
        self._given = {"alpha": alpha, "beta": beta, "c": c, "loc": loc, "scale": scale}
        *shapes, loc, scale = (_floats(*item) for item in self._given.items())
        super().__init__(bandit, *shapes, loc=loc, scale=scale)

    def __repr__(self) -> str:
        shown = {name: np.asarray(value).tolist() for name, value in self._given.items()}
        if (shown["loc"], shown["scale"]) == (0, 1):
            del shown["loc"], shown["scale"]
        return (
            f"BanditDistribution({', '.join(f'{n}={reprlib.repr(v)}' for n, v in shown.items())})"
        )

    def precise(self, digits: int = 50) -> Precise:
        """Return this distribution with pdf, cdf, sf, ppf and isf correct to `digits` digits.

        Examples
        --------
        >>> import bandittest as bt
        >>> print(bt.BanditDistribution(alpha="-0.3").precise(digits=30).isf("1e-400"))
        42.5103923635297...
        """
        return Precise(self._given, digits)


def _floats(name: str, value: ArrayLike) -> Any:
    try:
        return np.array(value, dtype=float)[()]
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be a number or an array of numbers, not {value!r}."
        ) from None
