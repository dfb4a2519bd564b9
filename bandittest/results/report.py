"""A result as one HTML page that needs no other file."""

import base64
import html
import io
from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes

from bandittest import __version__
from bandittest.core.page import Page, html_table, printable
from bandittest.errors import InputError
from bandittest.plots.figure import drawn

MAX_REPORT_ROWS = 2000

_DOCUMENT = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 54em; margin: 2em auto; padding: 0 1em }}
h3 {{ font-size: 1.5em }}
h4 {{ font-size: 1.15em; margin: 2em 0 .5em }}
img {{ max-width: 100% }}
div {{ overflow-x: auto }}
td {{ white-space: nowrap }}
pre {{ white-space: pre-wrap; overflow-wrap: anywhere; background: #f4f4f4; padding: .8em }}
</style>
{summary}
{picture}
<h4>All figures</h4>
<div style="font-size: 85%">{table}</div>
<h4>Made by bandittest {version}</h4>
{call}
</html>
"""


def document(page: Page, plot: Callable[[Axes], object], table: pd.DataFrame, call: str) -> str:
    """Put a summary, its picture, its tidy table and the call that made them on one page."""
    return _DOCUMENT.format(
        title=html.escape(page.title),
        summary=page.html(),
        picture=_picture(plot),
        table=html_table(table.dropna(axis=1, how="all"), MAX_REPORT_ROWS),
        version=__version__,
        call=f"<pre>{html.escape(printable(call))}</pre>" if call else "",
    )


def _picture(plot: Callable[[Axes], object]) -> str:
    try:
        figure = drawn(plot)
    except InputError as error:  # a trial before its first look has nothing to draw
        return f"<p>{html.escape(str(error))}</p>"
    figure.savefig(image := io.BytesIO(), format="svg")
    encoded = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="Plot of the result" width="800" src="data:image/svg+xml;base64,{encoded}">'
