"""Which unnamed columns of a large log the checks must see, judged by its first rows."""

import numpy as np

from bandittest.checks.unnamed.dates import arrivals, is_about_time
from bandittest.checks.unnamed.identifiers import is_identifier
from bandittest.checks.unnamed.probabilities import is_probability
from bandittest.data.engines.needs import Head, Watch
from bandittest.data.numbers import parse_numbers


def watch(head: Head) -> Watch:
    """Choose the columns that could show a need for time=, propensity= or cluster=."""
    table, keys, identifiers = head.table, [], []
    for name in head.unnamed:
        if "time" in head.unstated and arrivals(table, name, slice(None)) is not None:
            keys.append(name)
        elif "propensity" in head.unstated and is_probability(name, head.labels):
            chance = parse_numbers(table, name)[0]
            keys.extend([name] if np.all((chance >= 0) & (chance <= 1)) else [])
        elif "cluster" in head.unstated and is_identifier(name) and not is_about_time(table, name):
            identifiers.append(name)
    return Watch(tuple(keys), tuple(identifiers))
