"""A curator's releases, as a log."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_ROWS
from bandittest.core.types import Floats, Ints
from bandittest.data.curator.columns import ROWS, SPREAD, Columns
from bandittest.data.curator.groups import label_column, read_keys
from bandittest.data.curator.settings import read_checked_settings
from bandittest.data.experiments import Experiments, read_experiments
from bandittest.data.log import Log, through
from bandittest.data.numbers import read_numbers
from bandittest.data.read import Data, read_log
from bandittest.data.reading import Reading
from bandittest.data.sources import select
from bandittest.data.spans import Spans
from bandittest.data.table import Table, heading
from bandittest.errors import DataError, DesignError, InputError
from bandittest.privacy.curator import RAW_ROWS, NoisySums

_OPTIONS = {"control", "arms", "sheet", "dayfirst", "bounds", "needs", "watch"}
_REACH = 40  # noise exceeds this over epsilon less than once in 1e17 releases


@dataclass(frozen=True, eq=False, kw_only=True)
class Releases(Log):
    """A log with a row for each release: `count` people, whose noisy mean is the `reward`.

    Attributes
    ----------
    spread : ndarray
        The noisy sum of x(1 - x) over the people's unit rewards; 0 if those are binary.
    """

    spread: Floats

    def take(self, index: Ints | slice, rows: Spans) -> Releases:
        """Keep or reorder releases."""
        taken: Any = super().take(index, rows)
        return replace(taken, spread=self.spread[index])  # type: ignore[no-any-return]


def read_sums(
    curator: NoisySums, columns: Columns, data: Data, reading: Reading
) -> tuple[Table, pd.DataFrame]:
    """Return a table of releases, and its columns once it is clear that `curator` made them."""
    assert columns.rows
    names = [*columns.public, columns.rows, columns.outcome]
    try:
        table = select(data, names + [SPREAD] * (not curator.binary), reading)
    except DataError as error:
        if not str(error).startswith(f"There is no column {SPREAD!r}"):
            raise
        raise DataError(f"{error} If the sums were released with binary=True, say so.") from None
    settings = read_checked_settings(curator, table)
    if curator.binary and SPREAD in map(heading, table.at(np.arange(1)).columns):
        raise DesignError(f"Sums with a {SPREAD!r} were released without binary=True. Drop it.")
    keys = read_keys(table, columns)
    frame = pd.DataFrame({n: label_column(table, n, key, key.codes) for n, key in keys.items()})
    for name in table.frame.columns[len(keys) :]:
        frame[name] = read_numbers(table, name, whole=name == columns.rows)
        table.refuse(name, frame[name].isna().to_numpy(), "but a release has no gaps.")
    table.refuse(columns.arm, keys[columns.arm].codes < 0, "but a release has no gaps.")
    table.refuse(
        columns.arm,
        frame.duplicated(columns.public).to_numpy(),
        "as it has before, but a curator releases each arm of a batch once. Name the batch, as in "
        "'total / rows ~ arm | wave', and experiments with by=. If these are raw rows, test what "
        "curator.release makes of them.",
    )
    _check_sums(curator, columns, table, frame)
    table.raise_first_fault()
    frame = frame.join(settings[settings.columns.difference(frame.columns, sort=False)])
    return table, frame.astype({columns.rows: np.int64})


def read_previous(curator: NoisySums, columns: Columns, data: Data) -> pd.DataFrame:
    """Return earlier releases, which must have been grouped as the new ones are."""
    table, frame = read_sums(curator, columns, data, Reading())
    known = {*map(heading, frame.columns), "sheet", "file"}  # the reader adds these two
    for name in map(str, table.at(np.arange(1)).columns):
        if name and not name.startswith("Unnamed") and heading(name) not in known:
            raise DataError(
                f"previous= has a column {name!r}, which this release would drop. Give the formula "
                "and by= that it was made with."
            )
    return frame


def _check_sums(curator: NoisySums, columns: Columns, table: Table, frame: pd.DataFrame) -> None:
    (low, high), rows = curator.bounds, frame[columns.rows].to_numpy()
    odd = (rows < 1) | (rows > MAX_ROWS) | (rows != np.floor(rows))
    table.refuse(columns.rows or ROWS, odd, f"but it must count from 1 to {MAX_ROWS:,} people.")
    total = (frame[columns.outcome].to_numpy() - low * rows) / (high - low)
    room = _REACH / curator.epsilon + 1e-6 * rows
    impossible = {columns.outcome: abs(total - rows / 2) > rows / 2 + room}
    if curator.binary:
        impossible[columns.outcome] |= abs(total - np.rint(total)) > 0.01
    else:
        spread = frame[SPREAD].to_numpy() / (high - low) ** 2
        impossible[SPREAD] = abs(spread - rows / 8) > rows / 8 + room
    for name, bad in impossible.items():
        table.refuse(
            name, bad, f"which cannot come from {curator}. Declare the curator that released it."
        )


def read_releases(
    curator: NoisySums, formula: str, data: Data, by: Sequence[str], **options: Any
) -> Experiments:
    """Read ``total / rows ~ arm | wave``; without `by` it is one experiment, and has no keys."""
    columns = Columns.parse(formula, by)
    if columns is None or columns.rows is None:
        raise DesignError(RAW_ROWS)
    for name in options.keys() - _OPTIONS:
        if options.pop(name) not in (None, False):
            raise InputError(f"{name}= does not apply to a curator's sums. Drop it.")
    table, frame = read_sums(curator, columns, data, Reading(sheet=options.pop("sheet", None)))
    # Arms and batches are put in order as in any log, here one whose reward is the line's place.
    lines = frame[columns.public].assign(**{columns.outcome: np.arange(len(frame)) + 0.5})
    plain = f"`{columns.outcome}` ~ `{columns.arm}`" + (
        f" | `{columns.batch}`" * bool(columns.batch)
    )
    if not by:
        found = Experiments(pd.DataFrame(), {}, read_log(plain, lines, **options))
    else:
        found = read_experiments(plain, lines, by, **options)
    log, (low, high) = found.log, curator.bounds
    line = log.reward.astype(np.intp)
    count = frame[columns.rows].to_numpy(np.float64)[line]
    spread = 0 * count if curator.binary else frame[SPREAD].to_numpy()[line] / (high - low) ** 2
    log = replace(
        log,
        reward=frame[columns.outcome].to_numpy()[line] / count,
        count=count,
        batch=log.rows.owner if log.batch is None else log.batch,
        where=partial(through, table.where, line),
    )
    releases = Releases(**{x.name: getattr(log, x.name) for x in fields(log)}, spread=spread)
    return found._replace(log=releases)
