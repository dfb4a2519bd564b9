"""Whether a log has the order that a method reads."""

from bandittest.data.order import sorted_by_reward
from bandittest.design.case import Case


def one_row_each(case: Case) -> None:
    """Refuse counts, and rows that are sorted by their reward."""
    log = case.log
    state = "counts" if log.count is not None else f"sorted by {log.names.reward!r}"
    case.refuse(
        log.count is not None or sorted_by_reward(log),
        f"This test reads the rows in order of arrival, but they are {state}. Give one row for "
        "each person, in that order or with time=.",
    )
