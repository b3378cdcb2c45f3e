import csv
import io
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitline.errors import InputError
from fitline.tables import UNSEEN, Field, attach_results, read_batches, read_table, write_results

X = [Field("x", "number")]


def matrix(data, fields):
    return np.vstack([batch.X for batch in read_batches(data, fields)])


def doubled(data, name="prediction"):
    return ((batch, {name: 2 * batch.X[:, 0]}) for batch in read_batches(data, X))


def test_one_row_reads_as_it_did_among_the_rest(save):
    header, *rows = ["day;a;b;kind;y", "01/02/2024;1.250;1.250;007;1", "13/02/2024;2,5;2.5;A;2"]
    with read_table(save("\n".join([header, *rows])), "y", categorical=["kind"]) as table:
        fields = [profile.field for profile in table.profiles.values()]
        expected = table.source(list(table.profiles)).whole().X
    assert expected[0].tolist() == [19754, 1250, 1.25, 0, 1]
    for row, values in zip(rows, expected, strict=True):
        np.testing.assert_array_equal(matrix(save(f"{header}\n{row}"), fields), [values])


def test_a_new_files_own_style_comes_before_the_learnt_one(save):
    fields = [Field("a", "number", style="."), Field("b", "number", style=".")]
    assert matrix(save("a;b\n2,5;1,250\n"), fields).tolist() == [[2.5, 1.25]]


@pytest.mark.usefixtures("small_batches")
def test_a_style_that_is_disproved_late_is_an_error(save):
    with pytest.raises(InputError, match="two ways"):
        matrix(save("a;b\n" + "1,250;1\n" * 30 + "2,5;1\n"), [Field("a", "number", style=".")])


def test_unseen_levels_differ_from_missing(save):
    path = save("n, CITY \n1,bonn \n2,Ulm\n3,NA\n4,Total\n")
    (batch,) = read_batches(path, [Field("City", "level", ("Bonn", "Total"))])
    np.testing.assert_array_equal(batch.X[:, 0], [0, UNSEEN, np.nan, 1])
    assert batch.texts(0, [1]) == ["Ulm"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("xx,b\n1,2\n", "no column 'x'. Did you mean 'xx'"),
        ("x,b\nmany,2\n", "'many' at line 2"),
        ("x,b\n2024-01-01,2\n", "'2024-01-01' at line 2"),
        ("x,x\n1,2\n", "duplicate"),
        ("b,x\na,1\nTotal,1\n", "totals row"),
        ("b,x\na,1\nTotal,1\n" + ",\n" * 5, "totals row"),
    ],
)
def test_bad_new_rows(save, content, message):
    with pytest.raises(InputError, match=message):
        next(read_batches(save(content), X))


@pytest.mark.usefixtures("any_batches")
def test_cells_pass_through_as_typed(save, tmp_path):
    rows = [["12345678901234567890", "007", "1.50", ' a "b",\nc']] * 9
    text = io.StringIO()
    csv.writer(text).writerows([["id", "Prediction", "x", "note"], *rows])
    path = save(text.getvalue())
    write_results(doubled(path), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *written = csv.reader(file)
    assert header == ["id", "Prediction", "x", "note", "prediction_2"]
    assert written == [[*row, "3"] for row in rows]
    write_results(doubled(path), tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert [list(row.values()) for row in table.to_pylist()] == [[*row, 3.0] for row in rows]


def test_formulas_are_defused_but_numbers_are_not(capsys):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-inf", "=a\nb", "-1-1"]
    harmless = ["-3", "+1.5", "-1e-3", "-1,234.5", "-$5", "-5%", "-", "a=b"]
    cells = formulas + harmless
    write_results(doubled(pa.table({"x": [-1] * len(cells), "=h": cells})), None)
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["x", "'=h", "prediction"]
    assert rows == [["-1", cell, "-2"] for cell in ["'" + f for f in formulas] + harmless]


@pytest.mark.usefixtures("any_batches")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "content",
    [
        "x,b\n" + "1,a\n,\n\n2,b\n" * 20 + ",\n" * 50,
        "x,b\n" + "1,a\n , ,\n2,b\n" * 20 + "\n",
        "x\n" + "1\n\n2\n" * 20 + "\n" * 99,
        "x\n" + '1\n""\n2\n' * 20,
    ],
    ids=["separators", "ragged", "empty lines", "empty quotes"],
)
def test_results_line_up_with_rows_of_empty_cells(save, content, end):
    found = matrix(save(content.replace("\n", end)), X)
    np.testing.assert_array_equal(found[:, 0], [1, np.nan, 2] * 20)


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ("7.5%", "0.075", "is a bare number.* was in '%'"),
        ("0.075", "7.5%", "is in '%'.* was a bare number"),
        ("7.5 kg", "7.5 lb", "in 'lb'.* was in 'kg'"),
        ("7.5万", "75000", "Convert it"),
        ("7.5%", "7.5", None),
        ("7.5", "7.5%", None),
        ("0.075%", "0.075", None),
        ("$7.5", "7.5", None),
    ],
)
def test_another_scale_than_the_fitted_one(save, fitted, new, message):
    with read_table(save(f"x,y\n{fitted},1\n"), "y") as table:
        fields, wanted = [table.profiles["x"].field], table.profiles["x"].mean
    with pytest.raises(InputError, match=message) if message else nullcontext():
        assert matrix(save(f"x,y\n{new},1\n"), fields) == wanted


def test_no_rows_give_a_header(save, capsys):
    write_results(doubled(save("x,b\n")), None)
    assert capsys.readouterr().out == "x,b,prediction\n"


def test_the_callers_kind_of_table(save):
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=["b", "b"])
    result = attach_results(frame, doubled(frame, "x"))
    pd.testing.assert_frame_equal(result, frame.assign(x_2=[2.0, 4.0]))
    assert list(frame) == ["x"]
    for data, kind in [
        (pl.DataFrame({"x": [1, 2]}), pl.DataFrame),
        (pa.table({"x": [1, 2]}), pa.Table),
        (save("x\n1\n2\n"), pa.Table),
    ]:
        result = attach_results(data, doubled(data))
        assert isinstance(result, kind)
        assert pa.table(result)["prediction"].to_pylist() == [2, 4]
