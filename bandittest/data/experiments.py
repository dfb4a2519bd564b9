"""Many experiments in one table, read with no Python work for each."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.types import Ints
from bandittest.data.codes import Coded, cross, recode
from bandittest.data.log import Log
from bandittest.data.read import Data, one_outcome, parse_data
from bandittest.data.reading import Reading
from bandittest.data.rows import Rows
from bandittest.data.stack import stack_rows
from bandittest.data.table import Table
from bandittest.errors import InputError


class Experiments(NamedTuple):
    """The experiments of one table, numbered in the sorted order of their keys.

    Attributes
    ----------
    keys : DataFrame
        The ``by`` columns, with a row for each experiment.
    faults : dict
        For each experiment that cannot be read, the message that says why.
    log : Log
        The other experiments.
    """

    keys: pd.DataFrame
    faults: dict[int, str]
    log: Log


def read_experiments(
    formula: str, data: Data, by: str | Sequence[str], *, arm: bool = True, **options: Any
) -> Experiments:
    """Read one experiment for each value of the `by` columns; the rest is as in `read_log`.

    Examples
    --------
    >>> data = {"y": [0, 1, 1], "arm": ["a", "b", "a"], "shop": ["east", "east", "west"]}
    >>> experiments = read_experiments("y ~ arm", data, "shop")
    >>> experiments.log.labels
    ('a', 'b')
    >>> experiments.faults
    {1: "Column 'arm' has only the arm 'a', and a comparison needs at least two arms."}
    """
    parsed = one_outcome(formula, arm)
    [(table, rows)] = parse_data(parsed, data, key_names(by), Reading(**options))
    return as_experiments(table, rows)


def key_names(by: str | Sequence[str]) -> list[str]:
    """List the columns of ``by``."""
    names = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not names:
        raise InputError("by= must name at least one column.")
    return names


def as_experiments(table: Table, rows: Rows) -> Experiments:
    """Return the experiments of grouped rows; each of the table's faults spoils only its own."""
    assert rows.groups
    experiment, keys = rows.groups.group, rows.groups.keys
    faults: dict[int, str] = {}
    for bad, message in table.faults:
        spoiled, first = np.unique(experiment[bad], return_index=True)
        for i, row in zip(spoiled.tolist(), bad[first].tolist(), strict=True):
            if i not in faults:
                faults[i] = message(row)
    log, faults = stack_rows(*_own_arms(rows, experiment), faults, experiment)
    return Experiments(keys, faults, log)


def _own_arms(rows: Rows, experiment: Ints) -> tuple[Rows, Ints]:
    """Make an arm of each pair of an experiment and a label, and return each one's experiment."""
    codes, labels = rows.arm
    # Rows without an arm make a first pair in their experiment, which is then left out.
    pair, pairs = cross(experiment, codes + 1, len(labels) + 1)
    owner, label = np.divmod(pairs, len(labels) + 1)
    named = label > 0
    owner, label = owner[named], label[named] - 1
    pair = recode(pair, np.where(named, named.cumsum() - 1, -1))
    arm = Coded(pair, list(map(labels.__getitem__, label.tolist())))
    return replace(rows, arm=arm, marks=rows.marks[label]), owner
