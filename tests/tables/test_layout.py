import gzip
import os
import threading
from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fitline.errors import InputError
from fitline.tables import read_table

pytestmark = pytest.mark.usefixtures("any_batches")

CLEAN = "x,city,y\n" + "1.5,北京,10\n2,Köln,20\n" * 8
EXPECTED = {"x": [1.5, 2] * 8, "city": ["北京", "Köln"] * 8, "y": [10, 20] * 8}

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("20\n", "20\n\n,,\n  \n"),
    "bare separators": CLEAN + ",,\n" * 40,
    "titles": "Report; first draft\ny\n\n" + CLEAN,
    "padded title": "y,,\n,,\n" + CLEAN,
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",Köln", ', "Köln"'),
    "quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "separator ends every line": CLEAN.replace("\n", ",\n"),
    "separator ends the header": CLEAN.replace("y\n", "y,\n"),
    "separator ends the rows": CLEAN.replace("0\n", "0,\n"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_untidy_files_read_as_the_clean_one(read, content):
    assert read(content, " Y ") == EXPECTED


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16", "utf-8-sig"])
def test_a_named_encoding(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding) == EXPECTED


def test_quotes_inside_cells(read):
    rows = '"a\n""b"",\nc",1\n5" nail,2\n' * 3
    assert read("x,y\n" + rows)["x"] == ['a\n"b",\nc', '5" nail'] * 3


REFUSED = [
    (CLEAN + "3,Bonn\n", r"3 cells, but line 18 .* has 2"),
    ("title\n\n" + CLEAN + "\n3,Bonn,NRW,1\n", r"line 21 .* has 4"),
    (CLEAN + '3,Bonn,"4\n5,Ulm,6\n', r"quotation mark at line 18"),
    ('y,x\n1,"a\n2,b\n3,"c\n4,d\n', r"quotation mark at line 2"),
    (CLEAN.encode("gb18030"), r"Line 2 .*--encoding gb18030"),
    (CLEAN.encode("utf-16"), r"Line 1 .*--encoding utf-16"),
    (b"x,y\n" + b"a,1\n" * 300 + b"\xe9,2\n", r"Line 302 .*--encoding"),
    (CLEAN + "Total,,240\n", r"totals row \('Total' at line 18"),
    (CLEAN + ",合计,240\n", r"totals row"),
    (CLEAN + "28,,240\n", r"totals row \(line 18 .* sums"),
    ("x,X ,x,y\n1,2,3,4\n", r"duplicate headers: columns 1 and 3"),
    ("x,price,yy\n1,2,3\n", r"no column 'y'. Did you mean 'yy'"),
    ("x,kind\n1,n\n2,y\n3,y\n", "no column 'y'.* are 'x', 'kind'"),
    (CLEAN + ",Sum,240\n,A note,\n", "totals row"),
    ("x,y\n", "no rows"),
    (" \n", "is empty"),
    (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    (b"PAR1 and no more", "Parquet"),
    (b"PK\x03\x04 and no more", "spreadsheet"),
    ("y," * 100_001, "over 100,000 columns"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[case[1] for case in REFUSED])
def test_a_message_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_total_can_be_a_level(read):
    assert read("brand,y\nShell,1\nTotal,2\nTotal,3\n")["brand"] == ["Shell", "Total", "Total"]
    for n in range(1, 20):
        assert read("brand,y\nTotal,1\n" + "Shell,1\n" * n + "Total,3\n")["y"][-1] == 3


def test_totals_are_seen_wherever_a_batch_ends(read):
    for n in range(1, 20):
        with pytest.raises(InputError, match="totals row"):
            read("brand,y\n" + "Shell,1\n" * n + "Total,99\nA note,\nAnother,\n")


def test_dropped_columns_are_not_read(read):
    assert read("x,x,y\n1,inf,1\n2,1,2\nword,1,3\n", drop=["X"]) == {"y": [1, 2, 3]}


def test_several_files_are_matched_by_name(read, save, tmp_path):
    save("x,y\n1,2\n", "a.csv")
    save("x,y\n", "b.csv")
    save("Title\nY;X\n4;3\n", "c.csv")
    assert read([str(tmp_path / "*.csv")]) == {"x": [1, 3], "y": [2, 4]}
    save("z,y\n5,6\n", "d.csv")
    with pytest.raises(InputError, match=r"d\.csv differ in the columns 'x', 'z'"):
        read([str(tmp_path / "*.csv")])


def test_one_file_does_not_vouch_for_anothers_decimal_mark(read, save):
    with pytest.raises(InputError, match="two ways"):
        read([save("x,y\n1,2\n", "a.csv"), save("x;y\n1,250;2\n", "b.csv")])


def test_a_float_among_texts_is_not_taken_for_thousands(read, tmp_path):
    frame = pd.DataFrame({"x": [1.234, "n.a."], "y": ["2,5", "3,5"]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert read(frame) == read(tmp_path / "a.xlsx") == {"x": [1.234, None], "y": [2.5, 3.5]}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe(read, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read(pipe) == EXPECTED


def test_frames_and_parquet(read, tmp_path):
    frame = pd.DataFrame(EXPECTED, index=range(100, 84, -1))
    frame.to_parquet(tmp_path / "a.parquet")
    for data in (frame, pl.DataFrame(EXPECTED), pa.table(EXPECTED), tmp_path / "a.parquet"):
        assert read(data) == EXPECTED


def test_the_types_of_a_frame(read):
    frame = pd.DataFrame(
        {
            "y": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "grade": pd.Categorical([2, 10]),
            "when": pd.to_datetime(["1970-01-02 13:00+01:00", None]),
            "wait": pd.to_timedelta(["36h", None]),
            "mixed": [1, "2.5"],
            7: [[1], None],
        }
    )
    assert read(frame) == {
        "y": [1, None],
        "flag": ["true", "false"],
        "grade": ["2", "10"],
        "when": [1.5, None],
        "wait": [1.5, None],
        "mixed": [1, 2.5],
        "7": ["[1]", None],
    }


def test_a_spreadsheet(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Sales")
    for row in (
        ["Title"],
        [],
        ["day", "x", "y"],
        [date(1970, 1, 3), 1.234, 1],
        [],
        [None, "NA", 2],
    ):
        sheet.append(row)
    sheet.merge_cells("C6:C7")
    sheet["B7"] = 5
    book.save(path := tmp_path / "a.xlsx")
    expected = {"day": [2, None, None], "x": [1.234, None, 5], "y": [1, 2, 2]}
    assert read(path) == read(path, sheet="sales") == expected
    with pytest.raises(InputError, match="--sheet can be 'Sheet', 'Sales'"):
        read(path, sheet="Other")


def test_a_stray_cell_far_away_is_refused_but_a_stray_format_is_not(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["y"])
    book.active.append([1])
    book.active["CA1000000"].number_format = "0.00"
    book.save(path := tmp_path / "a.xlsx")
    assert read(path) == {"y": [1]}
    book.active["CA1000000"] = 1
    book.save(path)
    with pytest.raises(InputError, match="stray cells"):
        read(path)


@pytest.mark.parametrize("data", ["no-such-file.csv", ".", 3, [], pd.Series([1])], ids=repr)
def test_what_is_no_table(data):
    with pytest.raises(InputError):
        read_table(data, "y")
