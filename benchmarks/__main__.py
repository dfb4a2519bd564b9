"""Run benchmarks: ``python -m benchmarks [NAME ...] [--write]``.

A benchmark is a module whose docstring gives its title and method, and whose ``run()`` returns
Markdown. With --write, that replaces the benchmark's section of docs/measurements.md.
"""

import argparse
import importlib
import re

from benchmarks.harness import ROOT

PAGE = ROOT / "docs" / "measurements.md"
SECTION = r"(<!-- {name} -->\n).*?(?=\n<!-- |\Z)"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="all on the page, unless given")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.names or re.findall(r"<!-- (\w+) -->", PAGE.read_text("utf-8")):
        module = importlib.import_module(f"benchmarks.{name}")
        title, _, method = module.__doc__.strip().partition("\n\n")
        command = f"`python -m benchmarks {name}`"
        text = "\n\n".join([f"## {title.rstrip('.')}", command, method, module.run()]) + "\n"
        print(text, flush=True)
        if arguments.write:
            page = PAGE.read_text("utf-8")
            found = re.search(SECTION.format(name=name), page, re.DOTALL)
            PAGE.write_text(page[: found.end(1)] + text + page[found.end() :], "utf-8")


if __name__ == "__main__":
    main()
