"""Analysing several outcomes, or the segments of an experiment, from one reading of the table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bandittest.checks.split import intended_split
from bandittest.core.scale import Scale
from bandittest.core.types import Ints
from bandittest.data.experiments import as_experiments
from bandittest.data.formula import Formula
from bandittest.data.groups import Groups
from bandittest.data.log import Log
from bandittest.data.read import Data, as_log, parse_data
from bandittest.data.reading import Reading
from bandittest.data.rows import Rows
from bandittest.data.table import Table
from bandittest.design.case import Case, Remarks
from bandittest.design.options import Design
from bandittest.errors import DataError, DesignError
from bandittest.methods.infer import infer
from bandittest.methods.registry import choose
from bandittest.results import wording
from bandittest.results.adjust import Adjustment
from bandittest.results.findings import Findings
from bandittest.results.scorecard import Scorecard


def scorecard(
    design: Design,
    formula: Formula,
    data: Data,
    by: Sequence[str],
    reading: Reading,
    settings: dict[str, Any],
    adjust: Adjustment,
) -> Scorecard:
    """Analyse each outcome in each group of rows. Without `by`, only a segment may fail alone."""
    labels = [formula.spell(outcome.code) for outcome in formula.outcomes]
    parts, faults = list[Findings](), dict[int, str]()
    own_design, split = design, tuple[str, ...]()
    if formula.segment:
        own_design, settings = _for_segments(design), settings | {"looked": None}
    for i, (table, rows) in enumerate(parse_data(formula, data, by, reading)):
        if not by:
            table.raise_first_fault()
        if rows.groups is None:
            keys, owner, failed = pd.DataFrame(index=[0]), np.zeros(1, np.intp), dict[int, str]()
            log = as_log(table, rows, reading, choose(design).idle_arm)
        else:
            (keys, failed, log), owner = as_experiments(table, rows), rows.groups.owner
        groups = np.delete(np.arange(len(keys)), list(failed))
        if formula.segment and log.experiments:
            unfit = _unfit_segments(design, rows, log, groups, strict=not by)
            spoiled, split = _whole_trials(design, table, rows, split, alone=not by)
            unfit |= {g: spoiled[owner[g]] for g in groups.tolist() if owner[g] in spoiled}
            failed, kept = failed | unfit, np.flatnonzero(~np.isin(groups, list(unfit)))
            log, groups = log.select(kept), groups[kept]
        numbers = _numbers(owner, len(labels))[i]
        answers, remarks = infer(own_design, log, numbers=numbers[groups], **settings)
        own = {int(numbers[group]): text for group, text in failed.items()}
        own |= {number: str(error) for number, error in remarks.refusals.items()}
        if not answers and not by:
            error = next(iter(remarks.refusals.values()), DataError(own[min(own)]))
            first = numbers.tolist().index(next(iter(remarks.refusals), min(own)))
            named = [f"Outcome {labels[i]}: "] * (len(labels) > 1)
            named += [f"Segment {name} = {keys[name].tolist()[first]!r}: " for name in keys]
            raise type(error)("".join(named) + str(error))
        if not (by or split):
            split = (wording.split(answers[0].case),)
        parts.extend(Findings(*answer) for answer in answers)
        faults |= own
    if not parts:
        raise DataError(f"No experiment could be analysed. The first: {faults[min(faults)]}")
    outcome, group = np.divmod(_numbers(owner, len(labels)).argsort(axis=None), len(owner))
    keys = keys.iloc[group].reset_index(drop=True)
    if len(labels) > 1:
        keys = keys.rename(columns={"outcome": "by_outcome"})
        keys.insert(len(by), "outcome", np.array(labels)[outcome])
    return Scorecard(adjust, keys, parts, faults, owner[group], len(by), formula.segment, split)


def _whole_trials(
    design: Design, table: Table, rows: Rows, shown: tuple[str, ...], alone: bool
) -> tuple[dict[int, str], tuple[str, ...]]:
    """Say which experiments fail shares= over all segments, and describe one that is `alone`."""
    if design.shares is None and (shown or not alone):
        return {}, shown
    assert rows.groups
    experiment, numbers = rows.groups.experiment, np.arange(rows.groups.owner.max() + 1)
    groups = Groups(experiment, experiment, pd.DataFrame(index=numbers), numbers)
    _, faults, log = as_experiments(table, replace(rows, groups=groups, source=None))
    case = Case(
        design,
        Design().hypothesis(Scale()),  # the split does not depend on the rewards
        choose(design).stopping(design),
        log,
        np.delete(numbers, list(faults)),
        Remarks(),
        looked=None,
        runs=0,
        rng=np.random.default_rng(0),
    )
    if log.experiments:
        intended_split(case)
    faults |= {number: str(error) for number, error in case.remarks.refusals.items()}
    if not alone:
        return faults, ()
    if faults:
        raise DesignError(faults[0])
    return {}, shown or (wording.split(case), *case.remarks.notes.get(0, ()))


def _numbers(owner: Ints, outcomes: int) -> Ints:
    """Number each outcome's groups in order of experiment, then outcome, then segment."""
    return np.tile(owner, outcomes).argsort(stable=True).argsort().reshape(outcomes, -1)


def _for_segments(design: Design) -> Design:
    """Return the design of each segment, whose size and looks no plan for the whole has fixed."""
    if design.total is not None or (design.rule and not design.is_randomized):
        raise DesignError(
            "The assignment followed all rows, so it cannot be followed within a segment. To "
            "compare segments, drop assignment= and total=, and give propensity= if it was logged."
        )
    if not choose(design).stopping(design).sequential:
        return replace(design, n=None)
    return replace(design, n=None, looks="any")


def _unfit_segments(
    design: Design, rows: Rows, log: Log, groups: Ints, strict: bool
) -> dict[int, str]:
    """Say which segments cannot be set beside the others; if `strict`, raise what spoils all."""
    assert rows.groups
    experiment, faults = rows.groups.owner[groups], dict[int, str]()
    # The segment with the most arms has the experiment's control.
    controls = pd.Series([log.labels[first] for first in log.arms.starts], dtype=object)
    by_size = np.argsort(-log.arms.sizes, stable=True)
    usual = controls.iloc[by_size].groupby(experiment[by_size]).transform("first").sort_index()
    for i in np.flatnonzero(controls != usual):
        faults[groups[i]] = f"The segment has no rows of the control, {usual[i]!r}."
    spoiled = dict.fromkeys(
        _with_split_clusters(rows, rows.groups),
        f"Some of {log.names.cluster!r} have rows in several segments, whose effects are then not "
        f"independent. Give each one segment, or drop the * and give by={rows.formula.segment!r}.",
    )
    if design.n and not choose(design).stopping(design).sequential:
        people = rows.numbers.get("trials", rows.numbers.get("count"))
        people = None if people is None else np.nan_to_num(people)
        lines = np.bincount(rows.groups.experiment, people)
        for short in np.flatnonzero(lines < design.n).tolist():
            spoiled[short] = (
                f"The log has {lines[short]:,.0f} of the n={design.n:,} rows planned, and this "
                "test has no p-value before the end. Finish the trial."
            )
    if spoiled and strict:
        raise DesignError(spoiled[0])
    pairs = zip(groups.tolist(), experiment.tolist(), strict=True)
    return faults | {group: spoiled[own] for group, own in pairs if own in spoiled}


def _with_split_clusters(rows: Rows, groups: Groups) -> list[int]:
    """List the experiments in which a cluster lies in more than one segment."""
    if "cluster" not in rows.numbers:
        return []
    segments = (
        pd.Series(groups.group).groupby([groups.experiment, rows.numbers["cluster"]]).nunique()
    )
    return segments[segments > 1].index.unique(0).tolist()
