"""The result of `compare` for many experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from bandittest.core.page import Page
from bandittest.core.types import Ints
from bandittest.data.spans import Spans
from bandittest.data.table import listing
from bandittest.results import family, pictures, wording
from bandittest.results.adjust import Adjustment, adjusted
from bandittest.results.base import Result
from bandittest.results.comparison import overall_tests
from bandittest.results.findings import DEFAULT_LOOKS, Findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Comparisons(Result):
    """One comparison for each value of ``by``. Every table starts with the ``by`` columns.

    Attributes
    ----------
    adjust : str
        How p-values were adjusted: in `overall` across experiments, and in `tidy` within each.

    Examples
    --------
    >>> import bandittest as bt
    >>> counts = {"shop": [1, 1, 2], "arm": ["a", "b", "a"], "yes": [5, 20, 9], "n": [50] * 3}
    >>> result = bt.compare("yes / n ~ arm", counts, by="shop", assignment="randomized")
    >>> result.overall["shop"].tolist(), result.errors["shop"].tolist()
    ([1], [2])
    """

    adjust: Adjustment
    keys: pd.DataFrame = field(repr=False)
    parts: Sequence[Findings] = field(repr=False)
    faults: Mapping[int, str] = field(repr=False)

    @cached_property
    def overall(self) -> pd.DataFrame:
        """Each experiment's overall test, adjusted across experiments, and the notes on its log."""

        def tests(part: Findings) -> pd.DataFrame:
            columns = dict(zip(("method", "statistic", "pvalue"), overall_tests(part), strict=True))
            read = part.log.names.notes  # These are about the whole table.
            notes = [" ".join(note for note in own if note not in read) for own in part.notes]
            return pd.DataFrame(columns | {"notes": notes})

        table = self._gather(list(map(tests, self.parts)))
        across = adjusted(table["pvalue"].to_numpy(), np.zeros(len(table), int), self._across)
        table.insert(table.shape[1] - 1, "pvalue_adjusted", across)
        return table

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The experiments that could not be analysed, each with the reason."""
        failed = sorted(self.faults)
        reasons = pd.Series([self.faults[number] for number in failed], dtype="str")
        return self._keyed(np.array(failed, int), pd.DataFrame({"error": reasons}))

    @property
    def arms(self) -> pd.DataFrame:
        """Each arm's rows, mean with its two-sided interval, and rows dropped."""
        return self._gather([part.arms_with_intervals() for part in self.parts], "arms")

    @property
    def notes(self) -> tuple[str, ...]:
        """The choices made in reading, and a line for each experiment with an error or a note."""
        return *self._read, *self._lines(self.errors), *self._lines(self._noted)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each experiment and each of its arms but the control."""
        return self._tidy.copy()

    def history(self, looks: int = DEFAULT_LOOKS) -> pd.DataFrame:
        """Return each experiment's tidy rows and boundaries, at up to `looks` looks."""
        return self._histories(looks, self.adjust)

    def _histories(self, looks: int, adjust: Adjustment | None) -> pd.DataFrame:
        # A history is analysed afresh from the case.
        tables = {
            number: replace(part, case=part.case.select(np.array([place]))).history(looks, adjust)
            for part in self.parts
            for place, number in enumerate(part.case.numbers.tolist())
        }
        table = pd.concat(dict(sorted(tables.items())))
        return self._keyed(table.index.get_level_values(0).to_numpy(), table)

    @cached_property
    def _tidy(self) -> pd.DataFrame:
        table = family.contrasts(self.parts, self._families, self.adjust)
        return self._gather([table], "contrasts")

    @property
    def _overall_rows(self) -> Ints:
        """Each tidy row's place in `overall`; both are in order of experiment."""
        sizes = self._gather([pd.DataFrame({"nobs": p.log.contrasts.sizes}) for p in self.parts])
        return Spans.of(sizes["nobs"].to_numpy()).owner

    @property
    def _families(self) -> Ints:
        """Rows of `keys` with the same number here are adjusted together."""
        return np.arange(len(self.keys))

    @property
    def _across(self) -> Adjustment:
        return "holm" if self.adjust == "dunnett" else self.adjust  # no control is shared

    def _gather(
        self, tables: Sequence[pd.DataFrame], rows: Literal["arms", "contrasts"] | None = None
    ) -> pd.DataFrame:
        """Join the parts' tables, which have a row for each experiment unless `rows` says."""
        experiment = np.concatenate(
            [
                getattr(part.log, rows).spread(part.case.numbers) if rows else part.case.numbers
                for part in self.parts
            ]
        )
        order = np.argsort(experiment, kind="stable")
        return self._keyed(experiment[order], pd.concat(tables).iloc[order])

    def _keyed(self, experiment: Ints, table: pd.DataFrame) -> pd.DataFrame:
        """Put each row's ``by`` columns in front; one that shares a name with ours gets "by_"."""
        ours = {name: f"by_{name}" for name in [*table, "pvalue_adjusted"]}
        front = self.keys.iloc[experiment].rename(columns=ours)
        return pd.concat([front.reset_index(drop=True), table.reset_index(drop=True)], axis=1)

    @property
    def _noted(self) -> pd.DataFrame:
        return self.overall[self.overall["notes"] != ""]

    @property
    def _typical(self) -> Findings:
        """A part to describe all by, which is binary only if all are."""
        return min(self.parts, key=lambda part: part.case.hypothesis.scale.binary)

    @property
    def _read(self) -> list[str]:
        return list(dict.fromkeys(note for part in self.parts for note in part.log.names.notes))

    def _lines(self, table: pd.DataFrame) -> list[str]:
        width = self.keys.shape[1]
        return [f"{', '.join(map(str, row[:width]))}: {row[-1]}" for row in table.to_numpy(object)]

    def _draw(self, ax: Axes) -> None:
        pictures.forest(self.parts[0], self.tidy(), "its control", ax)

    def _page(self) -> Page:
        findings = self._typical
        design, overall, keys = findings.design, self.overall, self.keys.shape[1]
        below = overall[["pvalue", "pvalue_adjusted"]].le(design.alpha).sum().tolist()
        best = self._tidy.loc[self._tidy["pvalue"].groupby(self._overall_rows).idxmin()]
        effects = wording.effects([findings] * len(best), best)
        effects.insert(0, "arm", best["arm"].array)
        tests = overall[["pvalue", "pvalue_adjusted"]].set_axis(["pvalue", "adjusted p"], axis=1)
        rejected = overall["pvalue_adjusted"] <= design.alpha
        shown = pd.concat([overall.iloc[:, :keys], effects, tests], axis=1).set_axis(rejected)
        which = " of the arm with the least p-value" if len(best) < len(self._tidy) else ""
        summary = (
            f"Overall tests ({', '.join(overall['method'].unique())}) with p at most "
            f"{design.alpha:g}: {below[0]:,}, and {below[1]:,} after adjustment across experiments "
            f"({self._across}). Smallest first, with the effect{which} and its "
            f"{wording.level(design)} interval:"
        )
        return Page(
            f"{len(overall):,} experiments by {', '.join(map(str, self.keys))}",
            [
                [
                    *wording.hypotheses(design, "each arm", "its control"),
                    *wording.setting(findings),
                ],
                [summary],
                shown.iloc[overall["pvalue"].argsort(kind="stable")],
                *self._closing(),
                [
                    f"Verdict: after adjustment, the null is rejected at {design.alpha:g} in "
                    f"{below[1]:,} of {len(overall):,} experiments."
                ],
            ],
        )

    def _closing(self) -> list[list[str]]:
        """Say what is assumed, which choices were made, and what was noted or refused."""
        logs, notes = [part.log for part in self.parts], self._read
        if lost := sum(log.dropped.sum() + log.unassigned.sum() for log in logs):
            notes.append(f"Values left out, as they or their arm are missing: {lost:,}.")
        guessed = {
            log.labels[i]: None for log in logs for i in log.arms.starts[log.control_guessed]
        }
        if guessed:
            notes.append(
                f"Nothing marks an arm as the control, so {listing(list(guessed), 3)} is a guess. "
                "control= names it."
            )
        assumed = dict.fromkeys(map(wording.assumptions, self.parts))
        blocks = [[*assumed, *(f"Note: {note}" for note in notes)]]
        for heading, table in [("With a note", self._noted), ("Not analysed", self.errors)]:
            alike: dict[str, list[str]] = {}
            for row in table.to_numpy(object):
                alike.setdefault(row[-1], []).append(", ".join(map(str, row[: self.keys.shape[1]])))
            lines = [f"{_few(names)}: {text}" for text, names in list(alike.items())[:5]]
            blocks.append([f"{heading}: {len(table):,}", *lines] if lines else [])
        return blocks


def _few(names: list[str]) -> str:
    return "; ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
