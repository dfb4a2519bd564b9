"""Run mypy on every example, as on a user's program: ``python -m docs.scripts.check_types``."""

import ast
import doctest
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
# Like a notebook, an example may reuse a name, and need not annotate its functions.
AS_IN_A_NOTEBOOK = "# mypy: allow-redefinition, allow-untyped-defs, allow-untyped-calls"


def texts():
    """Yield each page and each docstring, with its file and the number of lines before it."""
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")):
        yield path, 0, path.read_text(encoding="utf-8")
    for path in ROOT.glob("bandittest/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                yield path, node.lineno - 1, str(node.value.value)


def program(text, offset):
    """Return the examples in a text, each on the line that it has in its file."""
    lines = []
    for example in doctest.DocTestParser().get_examples(text):
        lines += [""] * (offset + example.lineno - len(lines)) + example.source.splitlines()
    return "\n".join([*lines, AS_IN_A_NOTEBOOK])


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for path, offset, text in texts():
            if ">>> import bandittest" in text:  # other examples are of internals
                name = "-".join(path.relative_to(ROOT).with_suffix("").parts)
                Path(folder, f"{name}-{offset}.py").write_text(
                    program(text, offset), encoding="utf-8"
                )
        command = sys.executable, "-m", "mypy", folder
        sys.exit(subprocess.run(command, cwd=ROOT, check=False).returncode)
