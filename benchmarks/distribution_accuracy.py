"""Accuracy of the Bandit distribution.

The sweep draws 4,000 seeded laws, with |alpha| from 1e-6 to 1,000 and |beta - c| from 0 to 1,000,
and for each a point in the bulk, a tail, the spike or the gap between the modes. Its reference is
`.precise(25)`, which the last row checks against the 352 points of
tests/distribution/bandit_distribution.csv. Errors are relative, for values above 1e-300 in size.
The log density's is absolute between -1 and 1. A quantile's error is the least relative change in
its probability, from 1e-300 up, that puts the exact quantile within one double of the answer.
"""

from benchmarks.harness import table
from tests.distribution.errors import precise_errors, sweep_errors, table_errors


def run():
    on_table, on_sweep = table_errors(), sweep_errors(4_000, seed=1)
    rows = [[name, on_table.get(name, ""), error] for name, error in on_sweep.items()]
    rows.append(["`.precise(50)`", max(precise_errors().values()), ""])
    return table(["function", "worst error on the table", "on the sweep"], rows)
