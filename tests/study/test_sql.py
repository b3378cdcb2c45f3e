"""The exported query equals `predict` in each engine."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

import fitline

pytestmark = pytest.mark.filterwarnings("ignore:.*(training range|unseen|training had none)")

TABLE = "new 'rows' \"here\""
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP", "O": "TEXT"}


@pytest.fixture(scope="session")
def postgres():
    """A throwaway server that listens only on a socket in its own temporary folder."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        if os.environ.get("CI"):
            pytest.fail("PostgreSQL's programs are not installed")
        pytest.skip("PostgreSQL's programs are not installed")
    programs, user = Path(found).resolve().parent, "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="fitline-pg-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off -c jit=off"
        run("pg_ctl", "-o", settings, "-l", f"{folder}/log", "-w", "start")
        try:
            yield {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    """A function from a model and rows to the query's result."""
    dialect = request.param
    if dialect == "postgres":
        connection = psycopg.connect(**request.getfixturevalue("postgres"))
    else:
        connection = (duckdb if dialect == "duckdb" else sqlite3).connect(":memory:")

    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    def query(model, rows):
        columns = ", ".join(f"{quoted(name)} {TYPES[rows[name].dtype.kind]}" for name in rows)
        marks = ", ".join(["%s" if dialect == "postgres" else "?"] * rows.shape[1])
        cells = [
            [None if pd.isna(v) else str(v) if isinstance(v, pd.Timestamp) else v for v in row]
            for row in rows.astype(object).to_numpy().tolist()
        ]
        cursor = connection.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE {quoted(TABLE)} ({columns})")
        cursor.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({marks})", cells)
        cursor.execute(model.to_sql(dialect, TABLE))
        return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])

    with closing(connection):
        yield query


def assert_same(found, model, rows):
    expected = model.predict(rows).drop(columns=rows.columns)
    for name, column in expected.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(found[name].astype(float), column, rtol=1e-9, atol=1e-9)
        else:
            assert found[name].tolist() == column.tolist()


@pytest.fixture(scope="module", params=["number", "positive", "two", "three"])
def model(request, untidy):
    (table, targets), kind = untidy, request.param
    options = {"positive": {"log_target": True}, "three": {"task": "classification"}}.get(kind, {})
    return fitline.fit(table.assign(y=targets[kind]), "y", alpha=0.001, degree=3, **options).model


def test_sql_equals_predict(engine, model, untidy):
    rows = untidy[0][:100].copy()
    odd = ["Atlantis", " o'HARE\xa0", "ÉVRY", "N/A", "", "rare  b", "évry"]
    rows.loc[10:16, "it's city"] = odd
    rows.loc[20:22, 'b "x"'] = [1e6, -1e6, np.nan]
    rows.loc[23, "when"] = pd.Timestamp("9000-01-01 01:00:00.250")
    rows.loc[24, "when"] = pd.Timestamp("1960-02-29 23:00")
    assert_same(engine(model, rows), model, rows)


def test_numbers_loaded_as_text_and_levels_loaded_as_numbers(engine, rng):
    table = pd.DataFrame({"x": rng.normal(size=50), "g": rng.integers(1, 4, 50)})
    model = fitline.fit(table.assign(y=table.x + table.g**2), "y", categorical=["g"]).model
    rows = pd.DataFrame({"x": ["1.5", "NA", ""], "g": [2.0, 3.0, 9.0]})
    assert_same(engine(model, rows), model, rows)


def test_a_wide_model_is_not_too_deep(engine, rng):
    table = pd.DataFrame(rng.normal(size=(8, 1005))).add_prefix("x")
    model = fitline.fit(table.assign(y=table.x0), "y", alpha=1).model
    assert_same(engine(model, table[:1]), model, table[:1])
