"""A trial's rows, and the tables that users see of them."""

import contextlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Label
from bandittest.data.read import read_log
from bandittest.errors import InputError

type Status = Literal["waiting", "reported", "missing", "stated"]
# Whether people enter one at a time without a name, or as units, or as units within strata.
type Style = Literal["turns", "units", "strata"]
type Name = str | int | UUID

MAX_NAME = 1_000
MAX_STRATA = 1_000


class Row(NamedTuple):
    """One person, numbered from 0 in order of enrolment.

    Attributes
    ----------
    time : int
        Microseconds since 1970 in UTC, which rise with every row.
    given, report : float or None
        The value that closed the row, and what is analysed. They differ only under a curator,
        and for a stated value under a local mechanism, which only earlier stores hold.
    """

    number: int
    arm: int
    chances: tuple[float, ...]
    unit: str | None = None
    stratum: str | None = None
    time: int = 0
    status: Status = "waiting"
    given: float | None = None
    report: float | None = None


def describe_row(row: Row) -> str:
    """Return how a message refers to a row: by its unit, or else by its number from 1."""
    return f"row {row.number + 1:,}" if row.unit is None else f"unit {row.unit!r}"


def table(arms: Sequence[Label], rows: Sequence[Row], style: Style | None) -> pd.DataFrame:
    """Return the rows as a log."""
    arm = np.array([row.arm for row in rows], int)
    log = _rewards(arms, arm, [row.report for row in rows])
    if style in (None, "turns"):
        return log
    chances = np.array([row.chances for row in rows], float).reshape(len(rows), len(arms))
    columns: dict[str, Any] = {"unit": pd.array([row.unit for row in rows], "str")}
    if style == "strata":
        columns["stratum"] = pd.array([row.stratum for row in rows], "str")
    columns["time"] = pd.DatetimeIndex(np.array([row.time for row in rows], "M8[us]"), tz="UTC")
    columns["status"] = pd.array([row.status for row in rows], "str")
    columns["propensity"] = chances[np.arange(len(rows)), arm]
    return log.assign(**columns, **{f"p_{label}": chances[:, i] for i, label in enumerate(arms)})


def _rewards(arms: Sequence[Label], arm: Any, reports: Any) -> pd.DataFrame:
    labels = pd.Categorical.from_codes(arm, pd.Index(list(arms)), ordered=True)
    return pd.DataFrame({"arm": labels, "reward": np.array(reports, float)})


def checked_arms(arms: Sequence[Label], two: bool) -> tuple[Label, ...]:
    """Require labels that `fit` will read back from the trial's log, with the same control."""
    labels = [a.item() if isinstance(a, np.generic) else a for a in np.array(arms, object, ndmin=1)]
    count = len(labels)
    if 2 <= count <= (2 if two else MAX_ARMS) and all(
        isinstance(label, str | int | float) for label in labels
    ):
        with contextlib.suppress(ValueError):
            log = read_log("reward ~ arm", _rewards(labels, np.arange(count), np.zeros(count)))
            if log.arm.tolist() == list(range(count)):
                return tuple(labels)
    raise InputError(
        f"arms must be two {'' if two else f'to {MAX_ARMS:,} '}names or numbers that differ in "
        f"more than case, with the control first and no name such as 'placebo' after it, not "
        f"{arms!r:.200}.{' For more arms use bt.SequentialTest.' if two and count > 2 else ''}"
    )


def checked_name(option: str, name: object) -> str:
    """Return the name of a unit or a stratum as text, so that 17 and "17" are one."""
    if isinstance(name, str | Integral | UUID) and not isinstance(name, bool):
        text = str(name)
        if 0 < len(text) <= MAX_NAME and text.isprintable() and text == text.strip():
            return text
    raise InputError(
        f"{option} must be a whole number, a UUID, or up to {MAX_NAME:,} printable characters "
        f"with no space at either end, not {name!r:.60}."
    )


def check_stratum(new: str, known: Sequence[str]) -> None:
    """Require a further stratum that `fit` will tell from the others."""
    if len(known) >= MAX_STRATA:
        raise InputError(f"A trial has at most {MAX_STRATA:,} strata. Merge some of them.")
    strata = np.repeat([*known, new], 2)
    log = {"reward": np.zeros(len(strata)), "arm": [0, 1] * (len(known) + 1), "stratum": strata}
    with contextlib.suppress(ValueError):
        if len(np.unique(read_log("reward ~ arm | stratum", log).batch)) > len(known):  # type: ignore[arg-type]
            return
    raise InputError(
        f"In the trial's log, stratum={new!r} would be read as missing, or not be told from the "
        "others. Use all words or all numbers, which differ in more than case."
    )
