"""The reader's errors may quote cells, which must not happen where they are private."""

import re

from bandittest.errors import DataError

# These openings of its errors are known not to.
_DISCREET = re.compile(
    r"There is no file .*|The file is (empty|not text|over the limit|from SPSS|an archive).*"
    r"|The log has no rows|Several sheets have the columns: .*?(?=, or list several)"
    r"|There is no sheet .*|The file is not a workbook, so .*|A file is given twice.*"
    r"|(Line|Record) \d+ is (not one JSON|over the limit).*"
    r"|No header is certain.*|A cell in line \d+ .*"
    r"|\d+ columns are called .*|The header has \d+ cells, but line \d+ has \d+"
    r"|(There is no column|Cannot read) '[^']*'|The file is not a workbook that can be read"
)


def discreet(error: DataError) -> str | None:
    """Return as much of an error as cannot quote a reward, if any of it is known not to."""
    opening = _DISCREET.match(str(error))
    return opening and opening[0].rstrip(".") + "."
