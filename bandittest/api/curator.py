"""A trusted curator, who sees the rewards and publishes noisy sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bandittest.checks.repeated_people import check_one_row_per_person
from bandittest.core import checks
from bandittest.core.types import Label, Seed
from bandittest.data.curator.cells import CellReader
from bandittest.data.curator.columns import ROWS, SPREAD, TOTAL, Columns
from bandittest.data.curator.groups import group, read_keys, unreleased
from bandittest.data.curator.raw import read_raw
from bandittest.data.curator.releases import read_previous
from bandittest.data.curator.settings import SETTINGS, get_settings
from bandittest.data.read import Data
from bandittest.data.reading import Reading, listed
from bandittest.data.table import heading
from bandittest.errors import InputError
from bandittest.privacy.curator import NoisySums
from bandittest.privacy.defaults import DefaultBounds


@dataclass(frozen=True)
class Curator(NoisySums):
    """One party sees the rewards, and publishes their sums with noise, by arm and batch.

    At the same epsilon this needs far fewer rows than a local mechanism, but people must trust
    that party. Only `release` sees rewards. To test its sums, pass it as ``mechanism=``.

    Parameters
    ----------
    epsilon : float
        Each person's privacy budget, if each is one row of one batch.
    bounds : (float, float)
        The least and the greatest reward, chosen without looking at the data. Rewards are
        clipped to explicit bounds; under the default, (0, 1), a reward outside them raises.
    binary : bool
        Whether every reward is one of the two bounds. Any other is then rounded to one at random,
        without bias.
    fill : float, optional
        Stands for a reward that is missing or cannot be read. Without it, such a reward raises.

    Examples
    --------
    >>> import bandittest as bt
    >>> curator = bt.Curator(epsilon=1, bounds=(0, 1), binary=True, fill=0)
    >>> sums = curator.release("improved ~ arm", "data/strep_tb.csv")
    >>> result = bt.compare("total / rows ~ arm", sums, mechanism=curator, assignment="randomized")
    >>> result.tidy()[["arm", "control", "nobs", "method"]]
                arm  control  nobs   method
    0  Streptomycin  Control   107  curator
    """

    def release(
        self,
        formula: str,
        data: Data,
        previous: Data | None = None,
        *,
        by: str | Sequence[str] | None = None,
        cluster: Literal[False] | None = None,
        event: Label | None = None,
        na_values: Label | Sequence[Label] | None = None,
        sheet: str | Sequence[str] | None = None,
        rng: Seed = None,
    ) -> pd.DataFrame:
        """Return noisy sums that may be published.

        Given explicit `bounds` and `fill`, rewards are clipped and filled silently, and nothing
        that is returned or raised depends on a reward except through the noise. The labels and
        the numbers of rows are public. Rows without an arm are left out.

        Parameters
        ----------
        formula : str
            ``"reward ~ arm | batch"``, or ``"reward ~ arm"`` for one batch.
        data : DataFrame, dict or path
            The raw log, with one row for each person.
        previous : DataFrame or path, optional
            The earlier releases of a growing log. They are returned as they are, followed by
            those of the new batches. Without it, every call spends epsilon again.
        by : str or list of str, optional
            The columns that tell experiments apart.
        cluster : False, optional
            States that every row is a different person, even if an identifier repeats.
        event : optional
            The outcome that counts as 1. Words other than yes and no need it.
        na_values : list, optional
            Further rewards that mean "missing".
        sheet : str or list of str, optional
            The sheets of a workbook to read.
        rng : int or Generator, optional
            Makes the noise repeatable, for simulation only: whoever knows or guesses the seed
            can remove it. Without it the noise is fit for a real release.

        Returns
        -------
        DataFrame
            A row for each arm of each batch, with its ``rows``, the noisy ``total`` of its
            rewards and, unless they are binary, the noisy ``spread``: the sum of
            (reward - low) * (high - reward), which gives their variance. ``epsilon``, ``low``,
            ``high`` and ``fill`` record the settings, which `previous` and every test check.

        Raises
        ------
        DataError
            If a reward is outside the default `bounds`, or is missing or unreadable and there is
            no `fill`. No noise has been drawn, and the message quotes no value.
        DesignError
            If an identifier repeats, or `previous` was released with other settings.

        Examples
        --------
        >>> import bandittest as bt
        >>> log = {"y": [0.2, 0.9, 0.4, None], "arm": ["a", "b"] * 2, "wave": [1, 1, 2, 2]}
        >>> curator = bt.Curator(epsilon=1, bounds=(0, 1), fill=0)
        >>> curator.release("y ~ arm | wave", log).columns.tolist()
        ['arm', 'wave', 'rows', 'total', 'spread', 'epsilon', 'low', 'high', 'fill']
        """
        if cluster is not None and cluster is not False:
            raise InputError(
                f"cluster must be False or left out, not {cluster!r}. A release needs one row for "
                "each person, so reduce the table to that first."
            )
        columns, generator = _columns(formula, by), None if rng is None else checks.generator(rng)
        reading = Reading(event=event, sheet=sheet, na_values=listed(na_values))
        self.check_event(event)
        bounds = None if isinstance(self.bounds, DefaultBounds) else self.bounds
        reader = CellReader(event, listed(reading.na_values), bounds)
        table, rewards, others = read_raw(
            data, columns, reader, listed(reading.sheet), cluster is None
        )
        keys = read_keys(replace(table, private=True), columns)
        cell, people, groups = group(table, columns, keys)
        check_one_row_per_person(others, table.where, keys[columns.arm].codes)
        released = columns._replace(outcome=TOTAL, rows=ROWS)
        earlier = None if previous is None else read_previous(self, released, previous)
        new = groups[ROWS].to_numpy() > 0
        if earlier is not None:
            new &= unreleased(groups, earlier, columns)

        def describe_reward(index: int) -> str:
            row = index if people is None else int(np.flatnonzero(people)[index])
            return f"The reward in column {columns.outcome!r}, {table.where(row)},"

        rewards = rewards if people is None else rewards[people]
        self.check_domain(rewards, describe_reward)
        exact = self.exact_sums(rewards, cell, len(groups), np.random.default_rng(generator))
        sums = groups.loc[new, [*columns.by, *reversed(columns.public[len(columns.by) :]), ROWS]]
        noisy = self.noisy_sums(exact[:, new], generator)
        sums[TOTAL], spread = self.true_sums(noisy, sums[ROWS].to_numpy())
        if not self.binary:
            sums[SPREAD] = spread
        sums = sums.assign(**get_settings(self))
        if earlier is not None:
            sums = pd.concat([earlier[sums.columns], *[sums] * bool(new.any())])
        return sums.reset_index(drop=True)


def _columns(formula: str, by: str | Sequence[str] | None) -> Columns:
    columns = Columns.parse(formula, by)
    if columns is None or columns.rows:
        raise InputError(
            "A curator releases 'reward ~ arm' or 'reward ~ arm | batch', from one row for each "
            f"person, not {formula!r}. Covariates, counts and anything that is computed from the "
            "data, such as cap(), are not protected by its noise; bounds= caps the rewards."
        )
    for name in columns.public:
        if heading(name) in (ROWS, TOTAL, SPREAD, *SETTINGS):
            raise InputError(f"A release has its own column {name!r}. Rename the log's.")
    return columns
