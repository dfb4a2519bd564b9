"""Checks of arguments, which return the value in its plain type or raise `InputError`."""

import math
from collections.abc import Collection
from numbers import Real
from typing import Any, Literal

import numpy as np

from bandittest.core.types import Bounds, Seed
from bandittest.errors import InputError


def real(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    ends: Literal["()", "[)", "(]", "[]"] = "()",
) -> float:
    """Require a number in an interval, whose brackets are `ends`. NaN and booleans never pass."""
    number = _number(value)
    if low < number < high or (ends[0], number) == ("[", low) or (ends[1], number) == ("]", high):
        return number
    wanted = f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}"
    if math.isinf(low) and math.isinf(high):
        wanted = "a finite number"
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def whole(name: str, value: object, low: int, high: int) -> int:
    """Require a whole number from `low` to `high`; 1e6 counts as one."""
    number = _number(value)
    if low <= number <= high and number.is_integer():
        return int(number)
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def one_of[T](name: str, value: T, choices: Collection[T]) -> T:
    """Require one of a few choices."""
    if value in tuple(choices):
        return value
    raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def interval(name: str, value: Any) -> Bounds:
    """Require a pair of finite numbers in rising order."""
    try:
        low, high = value
    except TypeError, ValueError:
        raise InputError(f"{name} must be a pair (low, high), not {value!r}.") from None
    low = real(f"The lower end of {name}", low)
    return low, real(f"The upper end of {name}", high, low)


def generator(rng: Seed) -> np.random.Generator:
    """Turn the keyword ``rng=`` into a generator, as scipy does."""
    refuse_boolean_seed("rng", rng)
    try:
        return np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(
            f"rng must be a whole number from 0 up or a numpy Generator, not {rng!r}."
        ) from None


def refuse_boolean_seed(name: str, seed: object) -> None:
    """Refuse True and False, which numpy takes for the seeds 1 and 0, alone or in a sequence."""
    parts = seed.ravel() if isinstance(seed, np.ndarray) else seed
    listed = parts if isinstance(parts, list | tuple | np.ndarray) else [parts]
    if any(isinstance(part, bool | np.bool_) for part in listed):
        raise InputError(
            f"{name}={seed!r} does not turn seeding on or off: it would be a seed that anyone can "
            f"guess. Leave {name} out, or give a whole number or a numpy Generator."
        )


def _number(value: object) -> float:
    """Return NaN for all but a real number. Python counts True as one, but it is a slip here."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.nan
