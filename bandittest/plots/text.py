"""Users' words in a picture."""

from bandittest.core.page import printable

MAX_LENGTH = 40


def plain(label: object) -> str:
    """Shorten a label, and stop matplotlib from reading dollar signs in it as mathematics."""
    text = printable(label)
    return (text if len(text) <= MAX_LENGTH else f"{text[: MAX_LENGTH - 1]}…").replace("$", r"\$")
