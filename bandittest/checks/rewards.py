"""Whether the rewards could have come from the declared bounds or mechanism."""

from functools import partial

import numpy as np

from bandittest.data.curator.releases import Releases
from bandittest.data.log import through
from bandittest.design.case import Case
from bandittest.errors import DataError


def possible_rewards(case: Case) -> None:
    """Refuse rewards that the declared mechanism or bounds rule out."""
    log, design, (low, high) = case.reported, case.design, case.design.reward_range
    if isinstance(log, Releases):  # they are checked as they are read
        return
    if design.mechanism:
        for place in range(log.experiments):
            rows = log.rows.at(place)
            with case.refusing(place):
                design.mechanism.check_reports(
                    np.asarray(log.reward[rows], np.float64),
                    column=log.names.reward,
                    where=partial(through, log.where, rows),
                    count=None if log.count is None else log.count[rows],
                )
        return
    log = log.as_observed()
    if case.hypothesis.scale.binary or (low <= log.reward.min() and log.reward.max() <= high):
        return
    outside = (log.reward < low) | (log.reward > high)
    remedy = (
        "Give the true bounds=, or the mechanism= if the rewards were privatised."
        if case.hypothesis.scale.bounded
        else "Give the rewards in larger units."
    )

    def message(place: int) -> str:
        row = int(log.rows.starts[place] + outside[log.rows.at(place)].argmax())
        return (
            f"Column {log.names.reward!r}, {log.where(row)}: {log.reward[row]:g} is outside "
            f"[{low:g}, {high:g}]. {remedy}"
        )

    case.refuse(log.rows.total(outside) > 0, message, DataError)


def measurable(case: Case) -> None:
    """Refuse rewards that the measure, or a ratio of sums, has no meaning for."""
    log, scale = case.reported.as_observed(), case.hypothesis.scale
    measure = case.hypothesis.measure
    if measure.of_rates:
        case.refuse(
            not (scale.bounded and scale.low >= 0 and scale.low + scale.width <= 1),
            f"measure={measure.name!r} is for rates, and {log.names.reward!r} is not yes or no. "
            "Give event=, or bounds=(0, 1) for shares, or take measure='ratio'.",
        )
    if log.denominator is not None and log.denominator.min() < 0:
        negative = log.denominator < 0
        case.refuse(
            log.rows.total(negative) > 0,
            lambda i: (
                f"Column {log.names.denominator!r} is negative in "
                f"{log.where(int(log.rows.starts[i] + negative[log.rows.at(i)].argmax()))}, but a "
                "ratio's denominator counts or measures something. Correct the cell."
            ),
            DataError,
        )
