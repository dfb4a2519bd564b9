"""Whether each line of counts is one person, whose trials go together."""

import numpy as np

from bandittest.checks.groups import Groups, design_effect
from bandittest.checks.unnamed.identifiers import is_person
from bandittest.checks.unnamed.view import View, Views, without
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.codes import cross
from bandittest.data.table import to_text
from bandittest.design.case import Case

# Columns make strata of the lines if this share of lines has a partner in another arm, and this
# share is alone in its own.
PARTNERED, ALONE = 0.5, 0.95


def independent_trials(case: Case, views: Views, ratio: str) -> None:
    """Refuse lines whose rates differ by more than chance, unless they are days or segments."""
    log = case.log
    if (log.rows.sizes <= 2 * log.arms.sizes).all():
        return
    factor = design_effect(case, Groups.of(log, log.positions()))
    if not factor.any():
        return
    case.refuse(
        (factor > 0) & ~_are_strata(views.whole),
        lambda i: (
            f"The lines' rates of {log.names.reward!r} differ by more than independent trials "
            f"allow, which makes the variance {factor[i]:.2g} times as large. If a line is a "
            f"person, write {ratio} ~ {log.names.arm}{without(case)}. If the lines are days or "
            "segments and every trial is another person, give cluster=False."
        ),
    )


def _are_strata(view: View) -> Bools:
    """Tell where some columns give each arm one line for each of the same days or segments."""
    log, frame = view.log, view.table.frame
    first = np.zeros(len(view.place), bool)
    first[np.unique(view.place, return_index=True)[1]] = True
    lines = log.rows.total(first)

    def partnered(key: Ints) -> Floats:
        groups = Groups.of(log, key)
        return log.rows.total(first & groups.spanning()[groups.group[groups.cell]]) / lines

    names = [name for name in frame.columns if name != log.names.reward and not is_person(name)]
    columns = [to_text(frame[name]).factorize()[0][view.place] + 1 for name in names]
    key = np.zeros(len(first), np.int64)
    for column in sorted(columns, key=lambda column: -partnered(column).mean()):
        finer = cross(key, column, int(column.max()) + 1)[0]
        key = np.where(log.rows.spread(partnered(finer) >= PARTNERED), finer, key)
    cells = np.bincount(log.arms.owner[Groups.of(log, key).arm])
    return np.asarray(cells >= ALONE * lines)
