"""Intervals at all looks at once.

The trials of the [last section](#false-rejections-over-all-looks), but with every treatment ahead
by half of the starting mean. A cell gives the percentage of trials in which a 95% interval misses
that effect at any look: open-ended / planned / five named looks.
"""

from benchmarks.looks_errors import crossed


def run():
    return crossed(200, lift=0.5)
