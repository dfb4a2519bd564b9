"""Users' words stay text wherever we write them."""

import io
import json

import pandas as pd
import pytest

import bandittest as bt
from bandittest.cli.output import OutputOptions
from bandittest.results.export import to_csv, to_records

LABELS = ["control", "<script>x</script>", "=HYPERLINK(1)", "$\\frac{$", "\x1b[2J", "-1"]


@pytest.fixture(scope="module")
def result():
    table = {"arm": LABELS, "<b>": [5] * 6, "n": [20] * 6}
    return bt.compare("`<b>` / n ~ arm", table, alternative="less")


def test_in_html(result):
    page = result._repr_html_()
    assert "<script>" not in page
    assert "<b>" not in page
    assert "&lt;script&gt;" in page


def test_in_a_terminal(result):
    assert "\x1b" not in result.summary()


@pytest.mark.parametrize(("form", "spelled"), [("csv", r"\x1b[2J"), ("json", r"\u001b[2J")])
def test_in_a_table_on_a_terminal(result, form, spelled, capsys):
    OutputOptions(format=form).show(result)
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert spelled in printed


def test_in_a_spreadsheet(result):
    written = pd.read_csv(io.StringIO(to_csv(result.tidy())), dtype={"arm": str})
    assert {"'=HYPERLINK(1)", "-1"} <= set(written["arm"])
    assert written["low"].tolist() == [-float("inf")] * 5


def test_in_strict_json(result):
    rows = json.loads(json.dumps(to_records(result.tidy()), allow_nan=False))
    assert {row["arm"] for row in rows} == set(LABELS[1:])
    assert rows[0]["low"] is None


def test_in_a_plot(result):
    ax = result.plot()
    ax.figure.canvas.draw()  # a label read as mathematics would raise here
    assert r"\$\frac{\$" in [label.get_text() for label in ax.get_yticklabels()]
