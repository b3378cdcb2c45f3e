from datetime import UTC, datetime

import pytest

from fitline.errors import InputError

pytestmark = pytest.mark.usefixtures("any_batches")


def column(cells, separator=";"):
    return f"x{separator}y\n" + "".join(f'"{cell}"{separator}1\n' for cell in cells)


def days(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp() / 86_400


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", ",5"], [1234.5, 1234, 0.5]),
        (["1 234,5", "1\xa0000", "1'000"], [1234.5, 1000, 1000]),
        (["$1,200", "-$5", "$-6", "($7)", "8"], [1200, -5, -6, -7, 8]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "7 %", "0"], [12.5, 7, 0]),
        (["3750 g", "20 g"], [3750, 20]),
        *(([f"5 {unit}", f"6{unit}"], [5, 6]) for unit in ("mg", "mm", "m²", "lbs", "km/h")),
        (["−3", "4-", "+5", "１２．５", "1E-3", "-2e-2"], [-3, -4, 5, 12.5, 0.001, -0.02]),
        (["1", "None", " n/a ", "#N/A", "-", "NaN", ""], [1] + [None] * 6),
        (["1.5"] * 40 + ["nan(1)", "-nan(ind)", "$2"], [1.5] * 40 + [None, None, 2]),
        (["3750"] * 40 + ["3750.5"], [3750] * 40 + [3750.5]),
        (["1.250"] * 40 + ["2,5"], [1250] * 40 + [2.5]),
        ([""] * 40 + ["2,5"], [None] * 40 + [2.5]),
        (["None"] * 40 + ["Brick", "NA"], ["None"] * 40 + ["Brick", None]),
        (["2"] * 40 + ["5more"] * 9, ["2"] * 40 + ["5more"] * 9),
        (["+", "-", "?"], ["+", "-", None]),
        (["INF"] * 30 + ["OF"], ["INF"] * 30 + ["OF"]),
        (["yes", "-"], ["yes", None]),
        (["New York"] * 2 + [" new  york", "NEW\xa0YORK"], ["New York"] * 4),
        (["1.2.3", "10.0.1"], ["1.2.3", "10.0.1"]),
    ],
)
def test_cells(read, cells, expected):
    assert read(column(cells))["x"] == expected


def test_a_late_comma_turns_earlier_points_into_thousands(read):
    content = "x\ty\n" + "7\t1\n" * 30 + "1.250\t1\n" * 30 + "2,5\t1\n"
    assert read(content)["x"] == [7] * 30 + [1250] * 30 + [2.5]


def test_other_columns_and_the_separator_settle_the_decimal_mark(read):
    assert read("x;y\n1.250;0,5\n")["x"] == [1250]
    assert read("x;y\n1.250;0.5\n")["x"] == [1.25]
    assert read('x,y\n1.250,"1,250"\n') == {"x": [1.25], "y": [1250]}
    assert read("x;y\n1,250;1\n", decimal=",")["x"] == [1.25]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%d %B %Y"),
        *("%b %d, %Y", "%A, %B %d, %Y", "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z", "%d%b%Y"),
    ],
)
def test_date_spellings(read, form):
    dates = [(2024, 1, 2)] * 12 + [(1999, 12, 31), (2024, 2, 29)]
    cells = [datetime(*day).strftime(form) for day in dates]
    assert read(column(cells))["x"] == [days(*day) for day in dates]


def test_times_of_day(read):
    cells = ["2024-01-02 06:00", "1/13/2024 12:30 AM", "2024-01-02T12:00:30.5-00:30"]
    expected = [days(2024, 1, 2, 6), days(2024, 1, 13, 0, 30), days(2024, 1, 2, 12, 30, 30, 500000)]
    assert read(column(cells))["x"] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("cell", "form"),
    [
        ("02/01/2024", "%d/%m/%Y"),
        ("01/02/2024", "%m/%d/%Y"),
        ("24/01/02", "%y/%m/%d"),
        ("20240102", "%Y%m%d"),
        ("2024-01-02", "%d/%m/%Y"),
        ("2024-02-01", "%Y-%d-%m"),
    ],
)
def test_a_date_format(read, cell, form):
    columns = read(column([cell] * 20), date_format=form)
    assert columns == {"x": [days(2024, 1, 2)] * 20, "y": [1] * 20}


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ([*range(60), "about 7"], {}, "'x' holds numbers, but has 'about 7' at line 62"),
        (["ask"] * 30 + [*range(60)], {}, "'ask' at line 2"),
        ([1, 2, "two"], {}, "'two' at line 4"),
        ([1, 2, "-inf"], {}, "'-inf' at line 4"),
        ([1, "1e999"], {}, "infinite number at line 3"),
        (["0.12"] * 30 + [f"{i}%" for i in range(20)], {}, "mixes the units"),
        (["1,234", "5"], {}, "two ways, as with '1,234' at line 2.*--decimal"),
        (["1.234"], {}, "two ways"),
        (["1.5"] * 30 + ["2,5"], {}, "'2,5' at line 32.*--decimal"),
        (["1.5"], {"decimal": ","}, "'1.5' at line 2.*--decimal ','"),
        (["$1", "€2"], {}, "mixes the units"),
        (["12%", "0.12"], {}, "mixes the units"),
        (["5万", "3万", "8000"], {}, "mixes the units"),
        ([7, 8, "12¹"], {}, "'12¹' at line 4"),
        (["01/02/2024"], {}, "two ways, as with '01/02/2024'.*--date-format"),
        (["13/01/2024", "14/01/2024", "01/13/2024"], {}, "'01/13/2024' at line 4"),
        (["01/13/2024"], {"date_format": "%d/%m/%Y"}, "'01/13/2024' at line 2"),
        (["2023-02-27", "2023-02-28", "2023-02-29"], {}, "holds dates, but has '2023-02-29'"),
        ([1], {"date_format": "dd/mm/yyyy"}, "not a date format"),
        ([1], {"encoding": "hex"}, "not a text encoding"),
    ],
)
def test_nothing_is_misread_in_silence(read, cells, options, message):
    with pytest.raises(InputError, match=message):
        read(column(cells), **options)


def test_categorical_takes_anything(read):
    cells = ["007", "10", "10", "10.0", "x"]
    assert read(column(cells), categorical=["X"])["x"] == ["007", "10", "10", "10", "x"]
