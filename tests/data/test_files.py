import bz2
import gzip
import io
import lzma
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bandittest.data.files.whole import read_whole_file
from bandittest.data.read import read_log
from bandittest.errors import DataError
from tests.data.saving import workbook, written, zipped

TEXT = "id,arm,net_spend\n1,None,1.5\n2,Crème,20\n3,None,\n4,Crème,0.25\n"
FRAME = pd.read_csv(io.StringIO(TEXT), keep_default_na=False, na_values=[""])
GERMAN = TEXT.replace(",", ";").replace(".", ",")


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


CELLS = [["id", "Arm ", "Net spend"], [1, "None", 1.5], [2, "Crème", 20], [], [3, "None"]]
SAVED = {
    "plain": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", " "),
    "decimal commas": GERMAN,
    "separator hint": "sep=;\r\n" + GERMAN,
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "Windows-1252": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.strip(),
    "title rows": 'Report on arm and net_spend\n"two\nlines",,\n\n' + TEXT,
    "blank rows": TEXT.replace("\n3", "\n\n  \n,,\n , , \n3") + ",,\n\n",
    "code fence": f"```csv\n{TEXT}```\n",
    "headers as words": TEXT.replace("arm,net_spend", " ARM ,Net Spend"),
    "space after separator": TEXT.replace(",", ", "),
    "empty last column": TEXT.replace("\n", ",\n"),
    "all quoted": FRAME.to_csv(quoting=1),
    "label in capitals": TEXT.replace("4,Crème", "4, CRÈME\0"),
    "separate accents": unicodedata.normalize("NFD", TEXT),
    "missing as NA": TEXT.replace("None,\n", "None,NA\n"),
    "spreadsheet error": TEXT.replace("None,\n", "None,#DIV/0!\n"),
    "short line": TEXT.replace("None,\n", "None\n"),
    "separator after each row": TEXT.replace("\n", ",\n").replace(",\n", "\n", 1),
    "two exports": TEXT.replace("\n3", "\nid,arm,net_spend\n3"),
    "R's write.table": FRAME.to_csv(sep=" ", index_label=False, quoting=2),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zstd": pa.compress(TEXT.encode(), "zstd", asbytes=True),
    "zip": zipped({"logs/log.csv": TEXT, "__MACOSX/logs/._log.csv": "x"}),
    "Feather": written(FRAME.to_feather),
    "Stata": written(FRAME.to_stata),
    "Stata 14": written(FRAME.to_stata, version=118),
    "JSON array": FRAME.to_json(orient="records", indent=1),
    "gzip": gzip.compress(TEXT.encode(), mtime=0),
    "Parquet": FRAME.set_index("arm").to_parquet(),
    "JSON Lines": FRAME.to_json(orient="records", lines=True) + "\n",
    "workbook": workbook([["Notes"]], [["Title"], [], *CELLS, [4, "Crème", "0.25"]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_is_saved(form, save):
    log = read_log("net_spend ~ arm", save(SAVED[form]))
    assert (log.labels, log.arm.tolist()) == (("None", "Crème"), [0, 1, 1])
    assert (log.reward.tolist(), log.dropped.tolist(), log.unassigned) == (
        [1.5, 20, 0.25],
        [1, 0],
        0,
    )


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert read_log("net_spend ~ arm", "-").reward.tolist() == [1.5, 20, 0.25]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "label", ["é", "à", "5 €", "£5 \u2013 «ß»", "±½°µ", "#$%&*<>{}~^" * 3, "ÀÉÎÕÜ" * 9]
)
@pytest.mark.parametrize("rows", [1, 3000])
def test_labels_survive_decoding(encoding, label, rows, save):
    text = "y,arm\n" + "0,control\n" * rows + f"1,{label}\n"
    assert read_log("y ~ arm", save(text.encode(encoding))).labels == ("control", label)


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ["1.234", "2.500"], [1.234, 2.5]),
        (",", ['"1,234.5"', '"2,500"'], [1234.5, 2500]),
        (",", ['"1,5"', '"2,500"'], [1.5, 2.5]),
        (";", ["1.234,5", "2.500"], [1234.5, 2500]),
        (";", ["0.125", "2.500"], [0.125, 2.5]),
        (";", ["1\u00a0234,5 €", "\u22122 €"], [1234.5, -2]),
        (",", ["-$3.50", "$12"], [-3.5, 12]),
        (",", ["12.5%", "1E-2"], [0.125, 0.01]),
        (",", ["\uff11\uff12", "+.5"], [12, 0.5]),
        (",", ["0.30000000000000004", "1e-320"], [0.1 + 0.2, 1e-320]),
        (",", ["TRUE", "false"], [1, 0]),
    ],
)
def test_spellings_of_numbers(separator, cells, numbers, repeats, save):
    text = "arm|y\n" + f"a|{cells[0]}\nb|{cells[1]}\n" * repeats
    log = read_log("y ~ arm", save(text.replace("|", separator)))
    assert log.reward.tolist() == numbers * repeats


def test_a_comma_in_a_count_sets_off_thousands_but_a_point_does_not(save):
    log = read_log("s / n ~ arm", save('arm,s,n\na,7.000,"2,629"\nb,9.000,"1,000"\n'))
    assert log.count.tolist() == [7, 2622, 9, 991]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "9", "\uff19", "9.0", "NA"], (9, 10)),
        (["TRUE", "False"], (False, True)),
        (["1.1", "1.10"], ("1.1", "1.10")),
        (["01", "1"], ("01", "1")),
        (["NA", "EU"], ("EU", "NA")),
        (["10", "20", "None"], ("None", "10", "20")),
    ],
)
def test_labels_become_numbers_only_if_nothing_is_lost(cells, labels, save):
    text = "y,arm\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert read_log("y ~ arm", save(text)).labels == labels


def test_a_repetitive_column_of_numbers_is_one_covariate(save):
    log = read_log("y ~ arm + x", save("y,arm,x\n" + "0,a,1\n1,b,2\n1,a,4\n" * 20))
    assert log.covariates.columns(slice(None), 60).tolist() == [[1, 2, 4] * 20]


def test_a_row_blank_only_in_the_columns_used_is_counted(save):
    assert read_log("net_spend ~ arm", save(TEXT + "5,,\n,,\n")).unassigned == 1


def test_lines_are_named_as_an_editor_numbers_them(save):
    text = 'Title\n\nnote,arm,y\nx,a,1\n\n"two\nlines",b,2\n \nx,a,3\n'
    log = read_log("y ~ arm", save(text))
    assert [log.where(row) for row in range(3)] == ["line 4", "line 6", "line 9"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("arm,y\n", "no rows"),
        ("arm,y", "no rows"),
        ("Title\narm;why\na;1\n", "no column 'y'. The columns are: 'arm', 'why'"),
        ('arm,y\na,12\nb,"1,234"\n', "'1,234' in line 3, where the mark could be"),
        ('arm,y\na,1.234\nb,"1,5"\n', "'1.234' in line 2, where the mark could be"),
        ("arm;y\na;1.234\nb;12\n", "'1.234' in line 2, where the mark could be"),
        ("arm;y\na;1,5\nb;2,5\nb;2.5\n", "'2.5' in line 4"),
        ("arm,y\na,$1\nb,$2\nb,€2\n", "'€2' in line 4"),
        ("arm,y\n-,kg\na,1\nb,2\n", "'kg' in line 2"),
        ("arm,y\na,1\nb,1e999\n", "line 3, which is not finite"),
        ("arm,y\na,1\nb,2\nTotal,3\n", "'Total' in line 4, which looks like a totals row"),
        ("id,arm,y\n1,1,1\n2,2,2\nSum:,3,3\n\n", "'Sum:' in line 4"),
        (workbook([["arm", "y"], ["a", 1], ["b", 2], ["TOTAL", 3]]), "'TOTAL' in row 4"),
        ("Title\narm,y\na,1\nb,1,5\n", "2 cells, but line 4 has 3"),
        ('arm,y,note\na,1,ok\nb,2,"tall\na,3,ok\nb,4,ok\n', "line 3 opens a quote"),
        ('arm,y,note\na,1,ok\nb,2,"tall\na,3,"thin\nb,4,ok\n', "line 3 opens a quote"),
        ('{"arm": "a", "y": 1}\n[1]\n', "Line 2 is not one JSON object"),
        ('{"arm": "a", "y": 1}\n\n{"arm": "b", "y": "?"}\n', "'\\?' in line 3"),
        (SAVED["gzip"][:-9], "Cannot read"),
        (SAVED["workbook"][:-99], "not a workbook"),
        *((SAVED[form][:-30], "Cannot read") for form in ["bzip2", "xz", "zstd", "Feather"]),
        (SAVED["Stata 14"][:200], "Cannot read"),
        (SAVED["JSON array"][:-9], "Cannot read"),
        ('[{"arm": "a", "y": 1}, 2]', "Record 2 is not one JSON object"),
        (zipped({"a.csv": TEXT, "b.csv": TEXT}), "Unpack it"),
        ("id,arm,y\n1,a,1,5\n2,b,2,5\n", "3 cells, but line 2 has 4"),
        ("id,arm,y\n1,a,1\n2,b,2\nSource: us\n", "3 cells, but line 4 has 1"),
        (b"PAR1 broken PAR1", "Cannot read"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_doubtful_file_is_refused_by_name(content, message, save):
    with pytest.raises(DataError, match=message):
        read_log("y ~ arm", save(content))


def test_a_merged_cell_belongs_to_each_of_its_rows(save):
    rows = [["arm", "y"], ["a", 1], [None, 2], ["b", 3]]
    log = read_log("y ~ arm", save(workbook(rows, merged=["A2:A3", "F2:F9"])))
    assert (log.arm.tolist(), log.unassigned) == ([0, 0, 1], 0)


def test_an_arm_called_total_is_an_arm(save):
    log = read_log("y ~ arm", save("arm,y\n" + "Partial,1\nTotal,0\n" * 2))
    assert log.labels == ("Partial", "Total")


def test_a_path_is_a_local_file(save, tmp_path):
    with pytest.raises(DataError, match="path of a local file"):
        read_log("net_spend ~ arm", save(TEXT).as_uri())
    with pytest.raises(DataError, match="no file of data"):
        read_log("net_spend ~ arm", tmp_path)


def test_the_whole_file_keeps_its_cells_as_written(save):
    file = read_whole_file(save("Title\nzip;Ok ;zip\n007;yes;NA\n;;\n1,50;No; x \n\n"), "ok")
    assert file.names == ["zip", "Ok ", "zip"]
    cells = file.to_frame().fillna("").to_numpy().tolist()
    assert cells == [["007", "yes", "NA"], ["1,50", "No", " x "]]
    np.testing.assert_array_equal(file.values, [1, 0])
    assert (file.position, file.where(1)) == (1, "line 5")


def test_the_whole_file_keeps_long_integers_beside_gaps(save):
    frame = pd.DataFrame({"id": pd.array([2**62 + 1, None]), "y": [1, 0]})
    for content in (frame.to_parquet(), '{"id": 4611686018427387905, "y": 1}\n{"y": 0}\n'):
        assert read_whole_file(save(content), "y").to_frame()["id"][0] == 2**62 + 1


@pytest.mark.parametrize("formula", ["s / n ~ arm", "s / n ~ arm | day"])
@pytest.mark.parametrize("totals", ["Total,a,10,100\nTotal,b,18,100\n", "All,All,28,200\n"])
def test_rows_that_add_up_the_counts_are_refused(tmp_path, formula, totals):
    path = tmp_path / "log.csv"
    path.write_text(f"day,arm,s,n\nMon,a,5,50\nMon,b,9,50\nTue,a,5,50\nTue,b,9,50\n{totals}")
    with pytest.raises(DataError, match="totals row"):
        read_log(formula, path)
