"""A digest of the source that a compiled function is built from."""

import ast
import functools
import hashlib
import time
from collections.abc import Iterator
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_STARTED = time.time()


def source_digest(*files: Path) -> bytes | None:
    """Digest these files and all of the package that they import, directly or not.

    Imports are how a kernel or a constant reaches a loop. Return None if a file has changed
    while this process ran, as it may then no longer be the code that is in memory.
    """
    digests: dict[Path, bytes] = {}
    pending = list(files)
    while pending:
        if (path := pending.pop()) not in digests:
            if _STARTED < path.stat().st_mtime <= time.time():
                return None
            digests[path], imported = _read(path)
            pending += imported
    return hashlib.sha256(b"".join(digests.values())).digest()


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    modules = [module for module in _imports(ast.parse(source), path) if PACKAGE in module.parents]
    files = [file for m in modules for file in (m.with_suffix(".py"), m / "__init__.py")]
    return hashlib.sha256(source).digest(), [file for file in files if file.is_file()]


def _imports(node: ast.AST, path: Path) -> Iterator[Path]:
    """Yield every name that is imported outside a function, as a path with no suffix."""
    if isinstance(node, ast.Import):
        yield from (PACKAGE.parent.joinpath(*alias.name.split(".")) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        root = path.parents[node.level - 1] if node.level else PACKAGE.parent
        yield (module := root.joinpath(*(node.module or "").split(".")))
        yield from (module / alias.name for alias in node.names)
    elif not isinstance(node, ast.FunctionDef | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child, path)
