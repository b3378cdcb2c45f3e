"""Held-out scores must be what fresh rows would give."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fitline
from fitline.study import prepared, search
from fitline.tables import store

pytestmark = pytest.mark.filterwarnings("ignore:.*(training range|unseen)")


def noise(rng, n, p):
    return pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")


def kinds(study):
    return {finding.kind for finding in study.findings}


@pytest.fixture
def as_if_large(monkeypatch):
    """Small limits, so that a small table takes the streamed and sampled path."""
    monkeypatch.setattr(prepared, "_SAMPLE_ROWS", 4000)
    monkeypatch.setattr(search, "_LEAST_ROWS", 2000)
    monkeypatch.setattr(search, "_SCREENING_ROWS", 1000)
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)


@pytest.mark.parametrize("classes", [False, True])
def test_wide_noise_is_no_better_than_the_baseline(rng, classes):
    y = rng.normal(size=100)
    study = fitline.fit(noise(rng, 100, 2000).assign(y=y > 0 if classes else y), "y")
    assert "no better than the baseline" in study.verdict
    assert "no_signal" in kinds(study)


@pytest.mark.parametrize("classes", [False, True])
def test_a_fold_has_no_say_in_its_own_predictions(rng, classes):
    table = noise(rng, 200, 3).assign(t=np.arange(200))
    y = table.x0**2 + table.x1 + rng.normal(size=200)
    options = {"time": "t", "positive": True} if classes else {"time": "t", "log_target": True}
    y = y > 1 if classes else np.exp(y / 3)
    changed = y.where(table.t < 172, ~y if classes else y * 50)  # the last period starts at 171
    before, after = (
        fitline.fit(table.assign(y=each), "y", **options).result.validation.sample
        for each in (y, changed)
    )
    part = "probabilities" if classes else "predicted"
    np.testing.assert_allclose(getattr(before, part), getattr(after, part), rtol=1e-9)


def test_groups_never_straddle_folds(rng):
    group = np.repeat(np.arange(30), 10)
    table = noise(rng, 30, 40).iloc[group] + rng.normal(0, 0.01, (300, 40))
    table = table.assign(g=group, y=rng.normal(size=30)[group])
    assert fitline.fit(table, "y", drop="g", penalty="ridge").scores["r2"] > 0.9
    grouped = fitline.fit(table, "y", group="g", penalty="ridge")
    assert grouped.scores["r2"] < 0.2
    assert not any(term.startswith("g") for term in grouped.coefficients)


def test_copies_of_a_row_do_not_predict_one_another(rng):
    table = noise(rng, 40, 60).assign(y=rng.normal(size=40))
    study = fitline.fit(pd.concat([table] * 5), "y", penalty="ridge")
    assert study.scores["r2"] < 0.2
    assert "duplicates" in kinds(study)


def test_rows_that_are_equal_by_chance_are_separate(rng):
    a = rng.choice(["p", "q"], 1000)
    study = fitline.fit(pd.DataFrame({"a": a, "y": (a == "p") ^ (rng.random(1000) < 0.2)}), "y")
    assert study.scores["accuracy"] == pytest.approx(0.8, abs=0.03)


def test_time_folds_predict_only_forwards(rng):
    t = rng.permutation(700)
    x = rng.normal(size=700)
    table = pd.DataFrame({"t": t, "x": x, "y": np.where(t < 600, x, -x)})
    validation = fitline.fit(table, "y", time="t", degree=1).result.validation
    assert t[validation.sample.rows].min() == 200
    assert [round(fold["r2"]) for fold in validation.fold_scores] == [1, 1, 1, 1, -3]


def test_folds_are_stratified_and_counts_agree(rng):
    table = noise(rng, 500, 2).assign(y=np.arange(500) < 10)
    result = fitline.fit(table, "y", cost_fn=40).result
    validation, sample = result.validation, result.validation.sample
    assert not any(np.isnan(fold["roc_auc"]) for fold in validation.fold_scores)
    expected = metrics.confusion_matrix(sample.actual, sample.predicted)
    point = validation.thresholds.at(result.model.threshold)
    assert validation.confusion.tolist() == expected.tolist()
    assert [point.tn, point.fp, point.fn, point.tp] == expected.ravel().tolist()
    assert validation.scores["log_loss"] == pytest.approx(
        metrics.log_loss(sample.actual, sample.probabilities)
    )


def test_intervals_cover_fresh_rows(rng):
    table = noise(rng, 22000, 3)
    table["y"] = table.x0 + rng.exponential(size=22000)
    fresh = fitline.fit(table[:2000], "y").model.predict(table[2000:])
    assert 0.88 < fresh.y.between(fresh.lower, fresh.upper).mean() < 0.92


def test_too_few_rows_are_fitted_and_it_says_so():
    study = fitline.fit(pd.DataFrame({"x": [1, 2, 4, 3], "y": ["a", "a", "b", "b"]}), "y")
    assert "too_few_rows" in kinds(study)
    assert np.isnan(list(study.scores.values())).all()
    assert study.coefficients["x"] > 0


@pytest.mark.parametrize("options", [{}, {"group": "g"}, {"time": "x1"}, {"weight": "w"}])
@pytest.mark.parametrize("classes", [False, True])
def test_a_large_table_gives_the_same_model(rng, request, classes, options):
    table = noise(rng, 20000, 2).assign(g=rng.integers(50, size=20000), w=rng.random(20000))
    y = table.x0 + table.x1 + rng.normal(size=20000)
    table["y"] = (y > 2.5).astype(float) if classes else y
    table.loc[::7, "y"] = table.loc[::11, "x0"] = np.nan
    small = fitline.fit(table, "y", alpha=0.01, **options)
    request.getfixturevalue("as_if_large")
    large = fitline.fit(table, "y", alpha=0.01, **options)
    assert large.result.validation.n_rows < 5000
    assert large.coefficients == pytest.approx(small.coefficients, rel=1e-4, abs=1e-6)
    key = "log_loss" if classes else "rmse"
    assert large.scores[key] == pytest.approx(small.scores[key], rel=0.08)


@pytest.mark.usefixtures("as_if_large")
def test_a_large_table_is_screened_on_a_sample_and_refitted_on_all(rng):
    table = noise(rng, 30000, 30)
    table["y"] = table.x0 * table.x1 + 3 * table.x0 + table.x1 + rng.normal(size=30000)
    study = fitline.fit(table, "y")
    assert study.coefficients["x0*x1"] == pytest.approx(1, abs=0.02)
    assert study.scores["rmse"] == pytest.approx(1, abs=0.04)


@pytest.mark.parametrize("kind", ["number", "two", "three"])
def test_evaluate_agrees_with_scikit_learn(untidy, kind):
    table, targets = untidy
    table = table.assign(y=targets[kind])
    study = fitline.fit(
        table[:400], "y", task="classification" if kind == "three" else None, alpha=0.1
    )
    scores, out = study.model.evaluate(table[400:]).scores, study.model.predict(table[400:])
    if kind == "number":
        names = {"r2": "r2_score", "rmse": "root_mean_squared_error", "mae": "mean_absolute_error"}
        expected = {
            key: getattr(metrics, name)(out.y, out.prediction) for key, name in names.items()
        }
    else:
        chances = out.filter(like="probability_").to_numpy()
        truth = pd.get_dummies(out.y).to_numpy()
        ranked = slice(0, 1) if kind == "two" else slice(None)
        expected = {
            "log_loss": metrics.log_loss(out.y, chances),
            "accuracy": metrics.accuracy_score(out.y, out.prediction),
            "roc_auc": metrics.roc_auc_score(truth[:, ranked], chances[:, ranked]),
            "average_precision": metrics.average_precision_score(
                truth[:, ranked], chances[:, ranked]
            ),
            "macro_f1": metrics.f1_score(out.y, out.prediction, average="macro"),
            "micro_f1": metrics.f1_score(out.y, out.prediction, average="micro"),
        }
    assert scores == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("scale", [1, 10**6])
def test_a_frequency_table_scores_as_its_rows_would(scale):
    counts = np.array([95, 5, 85, 15, 70, 30, 45, 55, 25, 75, 10, 90])
    table = pd.DataFrame({"dose": np.arange(12) // 2, "y": np.arange(12) % 2})
    counted = fitline.fit(table.assign(n=counts * scale), "y", weight="n")
    repeated = fitline.fit(table.loc[table.index.repeat(counts)], "y")
    assert counted.scores == pytest.approx(repeated.scores, abs=0.02)
    assert counted.rows_used == 12
    assert counted.result.validation.sample.rows.max() == 11


def test_one_huge_miss_does_not_hide_a_plain_gain(rng):
    table = noise(rng, 400, 2)
    table["y"] = 2 * table.x0 + rng.normal(size=400)
    table.loc[0, ["x0", "y"]] = 40, 80
    table.loc[1, "y"] = 70
    study = fitline.fit(table, "y", penalty="none")
    assert study.scores["r2"] > 0.1
    assert "no_signal" not in kinds(study)
