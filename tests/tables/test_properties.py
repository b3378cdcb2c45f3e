import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fitline.errors import InputError
from fitline.tables import read_batches, read_table, write_results
from fitline.tables.packing import pack, unpack

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

FRAGMENTS = [
    *'0129,.;-+ e%$()"\t\n\r/:价\0',
    *("123", "NA", "None", "inf", "2024", "01/02/2024", "2024-01-31", " 10:30", "Jan", "Total"),
]
junk = st.lists(st.sampled_from(FRAGMENTS), max_size=4).map("".join)
junk_rows = st.lists(st.tuples(junk, junk), max_size=12)


def as_csv(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["x", "y"], *rows])
    return text.getvalue()


@pytest.mark.usefixtures("any_batches")
@settings(reusing_fixtures, max_examples=150)
@given(junk_rows, st.sampled_from(",;\t"), st.booleans())
def test_junk_is_read_or_refused(save, tmp_path, rows, separator, quoted):
    lines = "\n".join(map(separator.join, [("x", "y"), *rows]))
    path = save(as_csv(rows, separator) if quoted else lines)
    with suppress(InputError), read_table(path, "y") as table:
        fitted = table.source(list(table.profiles))
        batches = list(read_batches(path, [p.field for p in table.profiles.values()]))
        new, old = np.vstack([b.X for b in batches]), np.vstack([*fitted.map(lambda b: b.X)])
        # Only predicting keeps blank rows.
        np.testing.assert_array_equal(*(X[~np.isnan(X).all(axis=1)] for X in (new, old)))
        write_results(((batch, {"p": batch.X[:, 0]}) for batch in batches), tmp_path / "out.csv")


@pytest.mark.usefixtures("any_batches")
@reusing_fixtures
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(",;\t"),
)
def test_amounts_in_any_style(read, cents, marks, separator):
    cells = [f"{c / 100:,.2f}".translate(str.maketrans(",.", marks)) for c in cents]
    columns = read(as_csv([(cell, "a") for cell in cells], separator))
    assert columns["x"] == [c / 100 for c in cents]


@pytest.mark.usefixtures("any_batches")
@reusing_fixtures
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_floats_are_exact(read, values):
    assert read(as_csv([(value, "a") for value in values], ","))["x"] == values


@given(
    st.lists(st.integers(-(2**31) - 2, 2**31 + 2) | st.integers(-130, 130), max_size=40),
    st.integers(0, 10),
    st.floats(allow_infinity=False) | st.just(np.nan),
)
def test_packing_loses_nothing(whole, digits, last):
    typed = [float(f"{n}e-{digits}") for n in whole]
    values = np.array([[*typed, last], [*whole, np.nan], [np.nan] * (len(whole) + 1)])
    np.testing.assert_array_equal(unpack(pack(values), values.shape, [2, 0, 1]), values[[2, 0, 1]])


def test_typed_numbers_pack_into_half_or_less(rng):
    values = np.array([rng.normal(0, 1e3, 999).round(4), rng.integers(0, 30, 999)])
    assert len(pack(values)) < values.nbytes / 3
