"""Draw the tutorials' pictures by running their examples: ``python -m docs.scripts.pictures``."""

import doctest
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1]

if __name__ == "__main__":
    for page in (DOCS / "tutorials").glob("*.md"):
        doctest.testfile(str(page), module_relative=False, optionflags=doctest.NORMALIZE_WHITESPACE)
        plt.savefig(DOCS / "images" / f"{page.stem}.png", dpi=100)
        plt.close("all")
