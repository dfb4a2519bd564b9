"""When a trial is looked at."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Literal

from bandittest.core.checks import one_of, real, whole
from bandittest.errors import InputError

MAX_LOOKS = 50
# The least share of the planned size between two named looks.
MIN_GAP = 0.001
# Each spending function's range of gamma, if it takes one.
_GAMMAS = {
    "obrien-fleming": None,
    "pocock": None,
    "kim-demets": (0.1, 10),
    "hwang-shih-decani": (-20, 10),
}


@dataclass(frozen=True, init=False)
class Looks:
    """When a trial is looked at, and how its errors are shared among the looks.

    Parameters
    ----------
    at : "any", int or sequence of float
        "any" allows a look after every row. A number asks for that many equally spaced looks.
        A sequence gives each look's fraction of the planned size, rising by at least 0.001 and
        ending at 1. At most 50 looks can be named.
    spending : {"obrien-fleming", "pocock", "kim-demets", "hwang-shih-decani"}
        How named looks spend alpha. The first two are Lan and DeMets's spending functions, which
        resemble the classical boundaries of those names.
    gamma : float, optional
        The parameter that "kim-demets" (0.1 to 10) and "hwang-shih-decani" (-20 to 10) need.
    futility : str or bool, optional
        Adds a non-binding boundary for giving up. Named looks take the function that spends
        beta, or True for the one that spends alpha. "any" takes only True.
    futility_gamma : float, optional
        The parameter of the function that spends beta.
    power : float
        The power at the planned size. For named looks, beta is 1 less this.

    References
    ----------
    Lan and DeMets (1983). Discrete sequential boundaries for clinical trials. Biometrika 70.

    Examples
    --------
    >>> import bandittest as bt
    >>> bt.Looks(4).at
    (0.25, 0.5, 0.75, 1.0)
    >>> bt.Looks([0.3, 0.6, 1], spending="pocock", futility=True).futility
    'pocock'
    """

    at: Literal["any"] | tuple[float, ...]
    spending: str
    gamma: float | None
    futility: str | Literal[True] | None
    futility_gamma: float | None
    power: float

    def __init__(
        self,
        at: Literal["any"] | int | Sequence[float],
        spending: str = "obrien-fleming",
        gamma: float | None = None,
        futility: str | bool | None = None,
        futility_gamma: float | None = None,
        power: float = 0.8,
    ) -> None:
        fractions = "any" if isinstance(at, str) and at == "any" else _fractions(at)
        if isinstance(futility, Iterable):  # an array would be compared entry by entry
            futility = str(futility)
        futility = one_of("futility", futility, (None, False, True, *_GAMMAS)) or None
        if futility is None and futility_gamma is not None:
            raise InputError("futility_gamma has no use without futility. Give both or neither.")
        if fractions == "any":
            unused = spending, gamma, futility_gamma
            if unused != ("obrien-fleming", None, None) or isinstance(futility, str):
                raise InputError(
                    'Looks("any") has no spending function, and takes only futility=True. '
                    "To choose a function, name the looks, as in Looks(4)."
                )
        else:
            gamma = _gamma("gamma", one_of("spending", spending, _GAMMAS), gamma)
            if isinstance(futility, str):
                futility_gamma = _gamma("futility_gamma", futility, futility_gamma)
            elif futility:
                shared = gamma if futility_gamma is None else futility_gamma
                futility, futility_gamma = spending, _gamma("futility_gamma", spending, shared)
        vars(self).update(
            at=fractions,
            spending=spending,
            gamma=gamma,
            futility=futility if isinstance(futility, str | None) else True,
            futility_gamma=futility_gamma,
            power=real("power", power, 0, 1),
        )


def _fractions(at: object) -> tuple[float, ...]:
    if isinstance(at, Real) and not isinstance(at, bool):
        count = whole("The number of looks", at, 1, MAX_LOOKS)
        return tuple(look / count for look in range(1, count + 1))
    if isinstance(at, str | bytes) or not isinstance(at, Iterable):
        raise InputError(
            f'Looks must be "any", a number of looks or fractions like [0.5, 1], not {at!r}.'
        )
    fractions = [real("A look's fraction", fraction, 0) for fraction in at]
    whole("The number of looks", len(fractions), 1, MAX_LOOKS)
    if math.isclose(fractions[-1], 1):  # ten steps of 0.1 fall just short
        fractions[-1] = 1.0
    if max(fractions) > 1:
        raise InputError(
            f"Looks are fractions of the planned size, up to 1, not {max(fractions):g}. "
            "Divide each look's rows by n."
        )
    for earlier, later in pairwise([0.0, *fractions]):
        if round(later - earlier, 12) < MIN_GAP:
            raise InputError(
                f"Looks must rise by at least {MIN_GAP}, but {later:g} follows {earlier:g}."
            )
    if fractions[-1] < 1:
        raise InputError(
            f"The last look must be at 1, the planned size, not at {fractions[-1]:g}. "
            f"Add it: {[*fractions, 1]}."
        )
    return tuple(fractions)


def _gamma(name: str, function: str, value: float | None) -> float | None:
    if limits := _GAMMAS[function]:
        return real(f"{name}, for {function!r},", value, *limits, "[]")
    if value is not None:
        raise InputError(f"{function!r} takes no {name}. Leave it out.")
    return None
