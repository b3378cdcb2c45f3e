"""Findings appear where they apply, and every row and column is accounted for."""

import numpy as np
import pandas as pd
import pytest

import fitline


@pytest.fixture
def plain(rng):
    table = pd.DataFrame(rng.normal(size=(500, 3)), columns=["a", "b", "c"])
    return table.assign(y=2 * table.a - table.b + rng.normal(size=500))


def found(table, **options):
    return {f.kind: f.message for f in fitline.fit(table, "y", **options).findings}


def test_a_plain_table_has_only_its_drivers(plain):
    findings = found(plain)
    assert list(findings) == ["drivers"]
    assert "a (more raises it) and b (more lowers it)" in findings["drivers"]


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, rng: np.where(y, rng.uniform(1, 1000, len(y)), 0),
        lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
        lambda y, rng: np.where(y, "closed", rng.choice(["open", "new"], len(y))),
    ],
)
def test_a_column_that_gives_a_rare_class_away(plain, rng, leak):
    y = plain.y > 4
    assert "--drop later" in found(plain.assign(y=y, later=leak(y, rng)))["leak"]


def test_a_column_that_gives_a_number_away(plain, rng):
    assert "--drop tax" in found(plain.assign(tax=plain.y / 5 + rng.normal(0, 0.01, 500)))["leak"]


def test_high_accuracy_with_nobody_flagged(plain, rng):
    message = found(plain.assign(y=plain.a + rng.normal(0, 3, 500) > 6))["imbalance"]
    assert "finds none" in message
    assert "--cost-fn" in message


def test_the_rows_that_dominate_the_error_are_named(plain):
    plain.loc[41, "y"] = 500
    assert "data row 42" in found(plain)["outliers"]


def test_collinear_columns(plain, rng):
    assert "copy" in found(plain.assign(copy=plain.a + rng.normal(0, 0.01, 500)))["collinearity"]
    assert "total" in found(plain.assign(total=plain.a + plain.b + plain.c))["collinearity"]


def test_under_and_overfitting(plain):
    assert "--degree auto" in found(plain.assign(y=plain.a**2), degree=1)["underfitting"]
    assert "overfitting" in found(plain[:40], degree=4, penalty="none")


def test_a_few_whole_values_mention_the_task(plain):
    assert "--task classification" in found(plain.assign(y=plain.y.clip(-2, 2).round()))["task"]


def test_every_row_and_column_is_accounted_for(plain, rng):
    table = plain.assign(
        customer_id=rng.permutation(10**6)[:500],
        code=[f"C{i}" for i in range(500)],
        remark=[f"a remark that runs on, number {i}" for i in range(500)],
        same=1.0,
        blank=np.nan,
        unwanted=plain.y,
    )
    table.insert(0, "line", range(1, 501))
    table.loc[:4, "y"] = table.loc[10:12, "a"] = np.nan
    result = fitline.fit(table, "y", drop=["unwanted"]).result
    assert {use.name: use.note for use in result.columns if use.role == "left out"} == {
        "line": "a row number",
        "customer_id": "an id",
        "code": "an id or name",
        "remark": "free text",
        "same": "constant",
        "blank": "empty",
        "unwanted": "by --drop",
    }
    assert {use.name for use in result.columns} == set(table)
    assert (result.rows.used, result.rows.no_target) == (495, 5)
    assert set(result.coefficients) == {"(Intercept)", "a", "a=(missing)", "b", "c"}


@pytest.mark.parametrize("name", ["x", "year", "paid", "humid", "grid", "day_no"])
def test_a_measure_is_not_taken_for_an_id(plain, name):
    table = plain.assign(**{name: np.arange(500)})[[name, "a", "y"]]
    table[name] *= 1 if name in ("x", "year", "day_no") else 3
    assert name in fitline.fit(table, "y").coefficients


def test_levels_that_look_alike(plain, rng):
    city = rng.choice(["York", "York.", "Leeds"], 500)
    assert "“York” and “York.” in city" in found(plain.assign(city=city))["spellings"]


@pytest.mark.parametrize("share", [0.75, 1.0])
def test_an_imperfect_leak_of_a_rare_class(rng, share):
    y = rng.random(4000) < 0.02
    late = y * (rng.random(4000) < share) * rng.uniform(20, 90, 4000)
    late += (rng.random(4000) < 0.03) * rng.exponential(10, 4000)
    table = pd.DataFrame({"a": rng.normal(size=4000) + y, "late": late, "y": y})
    assert found(table)["leak"].startswith("late ")
    assert "leak" not in found(table.assign(late=rng.normal(size=4000) + 2 * y))


def test_a_column_that_counts_by_being_missing(plain):
    assert (
        "c (by whether it is missing)"
        in found(plain.assign(c=plain.c.where(plain.y > 0)))["drivers"]
    )


def test_a_code_for_missing_is_named(plain):
    plain.loc[:20, "a"] = -999
    assert "-999 in a" in found(plain)["extreme_values"]


def test_random_folds_that_flatter(plain, rng):
    dated = plain.assign(day=pd.date_range("2020", periods=500), y=plain.y + np.arange(500) / 30)
    assert "--time day" in found(dated)["time_order"]
    assert "time_order" not in found(dated, time="day")
    repeated = plain.assign(customer_id=rng.integers(200, size=500))
    assert "--group customer_id" in found(repeated)["groups"]
    assert "groups" not in found(repeated, group="customer_id")
