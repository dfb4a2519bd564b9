"""Every check of a log against what was stated about it.

A check is a function of a `Case` that refuses experiments or leaves notes on them. Each method
lists those that it needs besides `every_log`.
"""

from collections.abc import Callable
from functools import partial

from bandittest.checks.arms import known_control, units_in_one_arm
from bandittest.checks.forms import raw_reports
from bandittest.checks.rewards import measurable, possible_rewards
from bandittest.checks.running import final_outcomes
from bandittest.checks.split import intended_split
from bandittest.checks.unnamed import unnamed_columns
from bandittest.data.unnamed import Source
from bandittest.design.case import Case

__all__ = ["every_log"]


def every_log(source: Source | None) -> list[Callable[[Case], None]]:
    """List the checks of any log, given the table that it was read from, if there is one."""
    unnamed = [partial(unnamed_columns, source)] if source else []
    stated = [known_control, raw_reports, possible_rewards, measurable, final_outcomes]
    return [*stated, *unnamed, units_in_one_arm, intended_split]
