"""Whether a test of fixed size has the rows that were planned."""

from bandittest.data.order import people
from bandittest.design.case import Case

# A second look this much later would raise the error of a 5% test to 6%.
OVERRUN = 1.05


def planned_size(case: Case) -> None:
    """Refuse a log that is short of n, unless it may be looked at early."""
    log, n = case.log, case.design.n
    if n is None or case.stopping.sequential:
        return
    rows = people(log)
    logged = rows + log.arms.total(log.dropped) + log.unassigned
    case.refuse(
        logged < n,
        lambda i: (
            f"The log has {logged[i]:,.0f} of the n={n:,} rows planned, and this test has no "
            "p-value before the end. Finish the trial. To look as a trial runs, give looks= "
            "from its start."
        ),
    )
    case.refuse(
        rows > OVERRUN * n,
        lambda i: (
            f"The log has {rows[i]:,.0f} rows, well past the n={n:,} planned. If the trial went on "
            f"because of its results, test its first {n:,} rows. If they had no say in that, "
            "drop n=."
        ),
    )
    case.note(rows > n, lambda i: f"The log has {rows[i]:,.0f} rows, not the n={n:,} planned.")
