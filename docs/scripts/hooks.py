"""What mkdocs.yml needs to make a site of pages that also read well in the repository."""

import inspect
import re
from collections import ChainMap
from pathlib import Path

import griffe
from mkdocs.structure.files import File

import bandittest
from bandittest.api.docstrings import PLACEHOLDER

EXAMPLE_LOGS = Path(__file__).parents[2] / "data" / "README.md"
NAMES = [name for name in sorted(bandittest.__all__) if not name.startswith("_")]
# Two folders, since some file systems take `estimate` and `Estimate` for one name.
REFERENCE = {
    "Functions": {name: f"functions/{name}.md" for name in NAMES if name.islower()},
    "Classes": {name: f"classes/{name}.md" for name in NAMES if not name.islower()},
}


class SharedOptions(griffe.Extension):
    """Show docstrings as `help` does. Griffe reads the source, where they are not yet whole."""

    def on_instance(self, *, obj, **_):
        """Fill in the descriptions that several calls share, and leave out internals."""
        if obj.parent and obj.parent.name == "Design":  # the tests inherit its internals
            obj.docstring = None
        if not obj.docstring:
            return
        text = obj.docstring.value
        if PLACEHOLDER.search(text):
            text = inspect.getdoc(griffe.dynamic_import(obj.path))
        # Griffe would call the first choice in braces the default.
        obj.docstring.value = re.sub(r"(?m)^(\w+ : )\{(.*)\}", r"\1one of \2", text)


def on_config(config):
    """List the reference in the navigation."""
    sections = [
        {kind: [{name: page} for name, page in pages.items()]} for kind, pages in REFERENCE.items()
    ]
    config.nav.append({"Reference": sections})


def on_files(files, config):
    """Add a page for each public name, and the one about the example logs."""
    for name, page in ChainMap(*REFERENCE.values()).items():
        files.append(File.generated(config, page, content=f"::: bandittest.{name}"))
    files.append(File.generated(config, "data.md", abs_src_path=str(EXAMPLE_LOGS)))


def on_page_markdown(markdown, **_):
    """Point links at the example logs' page, and drop the escape that GitHub needs in a table."""
    markdown = markdown.replace("../data/README.md", "data.md")
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)
