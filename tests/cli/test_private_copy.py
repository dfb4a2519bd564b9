"""The output shows a reward only through its own report, and the rest reads back as it was."""

import contextlib
import csv
import datetime
import decimal
import io
import json
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from bandittest.cli.mechanisms import PrivacyOptions
from bandittest.cli.privatize import privatize
from bandittest.data.files.whole import read_whole_file
from bandittest.data.read import read_log
from bandittest.errors import DataError
from tests.data.saving import delimited, json_lines, parquet, workbook

# So little noise that a change in any reward shows in its report.
FAINT = PrivacyOptions(mechanism="randomized-response", epsilon=99, levels=9, bounds=(0, 4))


@pytest.fixture(autouse=True, scope="module")
def folder(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("copies")):
        yield


def copy(content, output="out.csv", privacy=FAINT, **options):
    """Privatise column y into `output`, and return all that was printed."""
    Path("raw").write_bytes(content)
    said, options = io.StringIO(), {"overwrite": True, "rng": 1, "privacy": privacy} | options
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        privatize(Path("raw"), column="y", output=Path(output), **options)
    return said.getvalue()


def frame_as_parquet(rows):
    return pd.DataFrame(rows[1:], columns=rows[0]).to_parquet()


NUMBERS = [None, 0, 1, 2, 0.5]
SPELLED = [*NUMBERS, "NA", " ", "1,5", "1.5", "1,500", "1.500", "50%"]
WORDS = [None, "yes", "no", "none", "maybe", "Yes.", "NA"]
CASES = {
    "commas": (delimited, SPELLED, None),
    "semicolons": (partial(delimited, separator=";"), SPELLED, None),
    "yes and no": (delimited, [None, "yes", "No", 0, 1], None),
    "a yes as event": (delimited, WORDS, "yes"),
    "a number as event": (delimited, [None, "2", "2.0", "1.1", "1.10", "none"], "2"),
    "workbook": (workbook, NUMBERS, None),
    "JSON Lines": (json_lines, SPELLED, None),
    "Parquet": (frame_as_parquet, NUMBERS, None),
    "Parquet to Parquet": (frame_as_parquet, NUMBERS, None),
}
LAYOUTS = [["y"], ["y", "id"], ["id", "y", "note"]]


def published(case, header, rewards):
    """Return the messages, the output's layout, and its rows; or None for a refusal."""
    save, _, event = CASES[case]
    people = [{"y": y, "id": f"p{i}", "note": i % 2 or None} for i, y in enumerate(rewards)]
    content = save([header, *([person[name] for name in header] for person in people)])
    output = "out.parquet" if case == "Parquet to Parquet" else "out.csv"
    try:
        said = copy(content, output, fill_blanks=3, event=event)
    except DataError:
        return None
    said = [line for line in said.splitlines() if "lay outside" not in line]  # a documented count
    if output == "out.parquet":
        table = pq.read_table(output)
        return said, (table.schema, table.schema.metadata), table.to_pylist()
    lines = Path(output).read_text().splitlines()
    names = lines[0].split(",")
    return said, names, [dict(zip(names, x.split(","), strict=True)) for x in lines[1:]]


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=60)
@given(data=st.data(), header=st.sampled_from(LAYOUTS))
def test_one_reward_changes_only_its_own_report(case, data, header):
    values = st.sampled_from(CASES[case][1])
    rewards = data.draw(st.lists(values, min_size=1, max_size=4))
    if event := CASES[case][2]:
        rewards = [event, *rewards]
    row = data.draw(st.integers(0, len(rewards) - 1))
    changed = [*rewards[:row], data.draw(values), *rewards[row + 1 :]]
    one, other = published(case, header, rewards), published(case, header, changed)
    assume(one and other)
    for _, _, rows in (one, other):
        assert len(rows) == len(rewards)
        del rows[row]["y"]
    assert one == other


def test_another_persons_cell_does_not_decide_what_a_mark_means():
    assert published("commas", ["y"], ["1,500", "1,5"]) is None
    assert published("semicolons", ["y", "id"], ["1,500", "1,5"])[2][0]["y"] == "1.5"


@pytest.mark.parametrize("other", ["no", "maybe"])
def test_nor_whether_none_is_blank(other):
    assert published("a yes as event", ["y"], ["yes", "none", other])[2][1] == {"y": "3"}


@pytest.mark.parametrize(
    ("content", "written"),
    [
        (b"y\n\n1\n \n\n", "y\n3\n1\n3\n3\n"),
        (b"y,\n1,\n,\n", "y,\n1,\n3,\n"),
        (b"id,y\n\na,1\n,\n  \nb,\n\n", "id,y\na,1\nb,3\n"),
        (workbook([["id", "y"], [], ["a", 1], [], ["b"]]), "id,y\na,1\nb,3\n"),
        (b'{}\n\n{"y": 1, "id": "a"}\n', "id,y\n,3\na,1\n"),
    ],
    ids=range(5),
)
def test_a_blank_line_is_a_person_only_in_a_file_of_one_column(content, written):
    copy(content, fill_blanks=3)
    assert Path("out.csv").read_text() == written


@pytest.mark.parametrize("content", [b"id,y\n,1\na,0\n", workbook([["y"], [1]])], ids=range(2))
def test_a_row_that_a_blank_would_drop_cannot_be_hidden(content):
    with pytest.raises(DataError, match=r"all that (line|row) 2 holds.*row number"):
        copy(content, fill_blanks=0)


def test_a_fill_outside_the_bounds_does_not_count_the_blanks():
    assert copy(b"y\n\n1\n", fill_blanks=-1) == copy(b"y\n0\n1\n", fill_blanks=-1)


@settings(max_examples=100)
@given(st.lists(st.text("'=+-@\t\r\n\",; 5%a", min_size=1, max_size=5), min_size=1, max_size=3))
@example(["-5%", "+drug", "'=1", "a\r=1", "-5", "'-5"])
def test_text_reads_back_as_it_was_and_is_no_formula(texts):
    name = texts[0] + "x"
    copy(parquet({name: texts, "y": [1] * len(texts)}))
    assert read_whole_file("out.csv", "y").to_frame()[name].tolist() == texts
    written = Path("out.csv").read_bytes()
    for cell, _ in csv.reader(io.StringIO(written.decode(), newline="")):
        assert not cell.lstrip().startswith(("=", "@", "+a", "-a"))
    copy(written)
    assert Path("out.csv").read_bytes() == written


@pytest.mark.parametrize("repeats", [1, 50])
def test_arms_keep_their_labels(repeats):
    copy(b"arm,y\n" + b"-5%,1\n+drug,0\n" * repeats)
    assert read_log("y ~ arm", "out.csv").labels == ("+drug", "-5%")


def test_a_long_number_in_a_workbook_keeps_its_digits():
    copy(workbook([["id", "y"], [12345678901234500, 1], [1234567890123450000, 0]]))
    assert Path("out.csv").read_text() == "id,y\n12345678901234500,1\n1234567890123450000,0\n"


TYPED = {
    "id": pa.array([2**63 + 1, None], pa.uint64()),
    "y": [1, 0],
    "list": [list(range(2000)), [2**62 + 1, None]],
    "record": [{"a": "=b"}, None],
    "price": [decimal.Decimal("1.10"), None],
    "day": [datetime.date(2024, 1, 31), None],
    "site": pa.array(["=a", "b"]).dictionary_encode(),
    "note": ["=a", None],
    "raw": pa.array([b"ab", None], pa.binary(2)),
}


def test_parquet_values_are_written_in_full():
    copy(parquet(TYPED))
    frame = read_whole_file("out.csv", "y").to_frame()
    assert list(map(json.loads, frame["list"])) == TYPED["list"]
    cells = frame.loc[0, ["id", "record", "price", "day", "site"]].tolist()
    assert cells == [str(2**63 + 1), '{"a": "=b"}', "1.10", "2024-01-31", "=a"]


def test_parquet_gives_parquet_without_the_old_metadata():
    table = pa.table(TYPED, metadata={"mean of y": "0.5"})
    copy(parquet(table), "out.parquet")
    written = pq.read_table("out.parquet")
    assert written.equals(table.set_column(1, "y", pa.array([1.0, 0.0])))
    assert not written.schema.metadata


def test_pandas_gets_its_frame_back():
    frame = pd.DataFrame({"y": [True, False], "n": pd.array([1, None])}, pd.Index([7, 9], name="i"))
    copy(frame.to_parquet(), "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.astype({"y": float}))
