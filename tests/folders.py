"""Where the checkout is, and the real logs that may not be redistributed."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
LOCAL_DATA = Path(os.environ.get("BANDITTEST_DATA", ROOT.parent / "shared" / "data" / "local"))
