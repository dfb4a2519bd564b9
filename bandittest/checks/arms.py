"""Checks of a log's arms."""

import numpy as np

from bandittest.checks.groups import Groups
from bandittest.data.table import listing
from bandittest.design.case import Case


def known_control(case: Case) -> None:
    """Refuse to guess the control where the answer would depend on the guess."""
    log = case.reported
    case.refuse(
        log.control_guessed & (not case.design.is_plain),
        lambda i: (
            "The answer depends on which arm is the control, and the labels do not say. "
            f"Give control=, as one of {listing(log.labels[log.arms.at(i)])}."
        ),
    )


def two_arms(case: Case) -> None:
    """Refuse more than two arms for the strategic test."""
    log = case.reported
    case.refuse(
        log.arms.sizes > 2,
        lambda i: (
            f"The strategic test (total=) is for two arms, and column {log.names.arm!r} has "
            f"{log.arms.sizes[i]:,}. Keep the rows of two, or drop total=."
        ),
    )


def units_in_one_arm(case: Case) -> None:
    """Count the clusters that appear in several arms."""
    log = case.log
    if log.cluster is not None and len(case.units.log.arm) > log.cluster.max() + 1:
        count_strays(case, Groups.of(log, log.cluster), str(log.names.cluster))


def count_strays(case: Case, units: Groups, name: str) -> None:
    """Say how many of the units in a column appear in several arms."""
    strays, everyone = units.by_experiment(units.spanning()), np.bincount(units.experiment)
    case.note(
        strays > 0,
        lambda i: f"Values of {name!r} in more than one arm: {strays[i]:,.0f} of {everyone[i]:,}.",
    )
