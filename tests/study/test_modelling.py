"""What the saved model is, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import fitline
from fitline.study import trials

pytestmark = pytest.mark.filterwarnings("ignore:.*(training range|unseen|training had none)")


def predict(study, table):
    return study.model.predict(table)["prediction"].to_numpy()


@pytest.mark.parametrize("n", [2, 3, 9, 10, 12, 200])
def test_an_exact_line_is_recovered_and_extrapolates(n):
    x = np.arange(1.0, n + 1)
    study = fitline.fit(pd.DataFrame({"x": x, "y": 2 * x + 1}), "y", task="regression")
    assert study.coefficients == pytest.approx({"(Intercept)": 1, "x": 2}, abs=1e-10)
    assert predict(study, pd.DataFrame({"x": [1e6]})) == pytest.approx(2e6 + 1, rel=1e-12)


def test_an_exact_plane_with_levels_needs_no_penalty(rng):
    table = pd.DataFrame(rng.normal(2000, 10, (80, 12))).add_prefix("x")
    table["g"] = rng.choice(["b", "a", "c"], 80)
    table["y"] = 3 * table.x0 - table.x5 + 7 * (table.g == "c")
    found = fitline.fit(table, "y").coefficients
    truth = dict.fromkeys(found, 0) | {"x0": 3, "x5": -1, "g=c": 7}
    assert found == pytest.approx(truth, abs=1e-7)
    assert "g=a" not in found


def test_curves_are_found_and_stay_level_outside_the_range(rng):
    table = pd.DataFrame(rng.uniform(-2, 2, (400, 4)), columns=list("abcd"))
    table["y"] = table.a**3 + 2 * table.b * table.c + 5 * table.d + rng.normal(0, 0.01, 400)
    study = fitline.fit(table, "y")
    found = study.coefficients
    assert [found["a^3"], found["b*c"], found["d"]] == pytest.approx([1, 2, 5], abs=0.01)
    far = pd.DataFrame({"a": [1e3, 0], "b": [1e3, 0], "c": [1e3, 0], "d": [0, 100]})
    assert predict(study, far) == pytest.approx([3**3 + 2 * 3 * 3, 500], rel=0.05)  # held at 3


def test_a_round_boundary_is_found(rng):
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    table["y"] = table.a**2 + table.b**2 + rng.normal(0, 0.1, 400) < 1.3
    study = fitline.fit(table, "y")
    assert study.scores["accuracy"] > 0.93
    assert predict(study, table).dtype == bool


@pytest.mark.parametrize("options", [{}, {"degree": 2, "penalty": "none"}, {"penalty": "lasso"}])
def test_coefficients_reproduce_predictions(untidy, options):
    table, targets = untidy
    table = table.drop(columns="when")
    study = fitline.fit(table.assign(y=targets["number"]), "y", **options)
    fills = {use.name: use.fill for use in study.result.columns if use.role == "number"}

    def term(name):
        if name == "(Intercept)":
            return 1.0
        if "=" in name:
            column, level = name.split("=")
            cells = table[column]
            return (
                cells.isna()
                if level == "(missing)"
                else cells.astype(str).str.lower() == level.lower()
            )
        factors = (part.partition("^") for part in name.split("*"))
        return np.prod([table[c].fillna(fills[c]) ** int(p or 1) for c, _, p in factors], axis=0)

    by_hand = sum(value * term(name) for name, value in study.coefficients.items())
    np.testing.assert_allclose(by_hand, predict(study, table), atol=1e-8)
    if study.summary:
        listed = dict(zip(study.summary.terms, study.summary.coef, strict=True))
        assert listed == pytest.approx(study.coefficients, rel=1e-7)


def test_rare_levels_share_an_effect_that_unseen_ones_get_too(untidy):
    table, targets = untidy
    study = fitline.fit(table.assign(y=targets["number"]), "y")
    rows = table.iloc[[5] * 3].assign(**{"it's city": ["rare a", "rare c", "Atlantis"]})
    with pytest.warns(UserWarning, match="1 unseen level.*Atlantis"):
        assert np.ptp(predict(study, rows)) < 1e-12


def test_dates_give_a_trend_and_cycles(rng):
    days = pd.date_range("2019-01-01", periods=1000)
    y = 0.01 * np.arange(1000) + 3 * (days.day_of_week == 6) - 2 * (days.month == 2)
    found = fitline.fit(pd.DataFrame({"day": days, "y": y}), "y").coefficients
    assert [found["day"], found["day.weekday=Sun"], found["day.month=Feb"]] == pytest.approx(
        [0.01, 3, -2]
    )


@pytest.mark.parametrize("kind", ["number", "two"])
@pytest.mark.parametrize("options", [{}, {"penalty": "none"}, {"alpha": 0.1}])
def test_weights_count_as_repeated_rows(untidy, rng, kind, options):
    table, targets = untidy
    table = table.drop(columns="when").assign(y=targets[kind]).iloc[3:]
    counts = rng.integers(0, 4, len(table))
    weighted = fitline.fit(table.assign(w=counts), "y", weight="w", **options)
    repeated = fitline.fit(table.loc[table.index.repeat(counts)], "y", **options)
    assert weighted.coefficients == pytest.approx(repeated.coefficients, rel=1e-4, abs=1e-7)
    assert weighted.scores == pytest.approx(repeated.scores, rel=1e-4)
    assert weighted.result.rows.zero_weight == (counts == 0).sum()


def test_log_target_is_unbiased_and_never_wild(rng):
    x = rng.normal(size=6000)
    table = pd.DataFrame({"x": x, "y": np.exp(x / 2 + rng.normal(0, 0.8, 6000))})
    study = fitline.fit(table[:3000], "y", log_target=True)
    fresh = study.model.predict(table[3000:])
    assert fresh.prediction.mean() == pytest.approx(fresh.y.mean(), rel=0.06)
    assert 0.88 < fresh.y.between(fresh.lower, fresh.upper).mean() < 0.92
    assert predict(study, pd.DataFrame({"x": [1e4]})) < 2 * table.y.max()


def test_an_exact_exponential_extrapolates():
    x = np.arange(20.0)
    study = fitline.fit(pd.DataFrame({"x": x, "y": 3 * 2**x}), "y", log_target=True)
    assert predict(study, pd.DataFrame({"x": [30]})) == pytest.approx(3 * 2**30)


@pytest.mark.parametrize(
    ("labels", "asked", "positive"),
    [((1, 0), None, "1"), (("Yes", "No"), None, "Yes"), (("a", "b"), None, "b"), ((1, 0), 0, "0")],
)
def test_the_positive_class_and_its_threshold(rng, labels, asked, positive):
    x = rng.normal(size=300)
    table = pd.DataFrame({"x": x, "y": np.where(x + rng.normal(size=300) < 1, *labels)})
    study = fitline.fit(table, "y", positive=asked, cost_fn=4)
    out = study.model.predict(table)
    assert study.result.positive == positive
    called = out.prediction.astype(str) == positive
    assert called.equals(out[f"probability_{positive}"] >= 0.2)
    assert np.sign(study.coefficients["x"]) == (-1 if positive == str(labels[0]) else 1)


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "gd"},
        {"solver": "gd", "learning_rate": 0.3},
        {"solver": "minibatch", "batch_size": 16},
    ],
)
def test_descent_reaches_the_same_model_in_raw_units(rng, options):
    table = pd.DataFrame({"a": rng.normal(5000, 900, 300), "b": rng.normal(0, 0.01, 300)})
    table["y"] = table.a / 900 + 100 * table.b + rng.normal(0, 0.1, 300)
    exact = fitline.fit(table, "y", alpha=0.01)
    descended = fitline.fit(table, "y", alpha=0.01, **options)
    assert descended.coefficients == pytest.approx(exact.coefficients, rel=0.02, abs=0.02)
    assert descended.result.choice.solver != exact.result.choice.solver


def test_one_absurd_cell_is_named_and_spoils_only_its_column(rng):
    table = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    table["y"] = 3 * table.a + 0.3 * table.b + rng.normal(size=300)
    table.loc[6, "b"] = 999_999_999
    study = fitline.fit(table, "y")
    assert study.scores["r2"] > 0.85
    assert study.coefficients["a"] == pytest.approx(3, abs=0.2)
    assert "b is 999,999,999 in data row 7" in study.findings[0].message


def test_a_long_tail_gives_no_wild_errors_unless_it_follows_the_line(rng):
    table = pd.DataFrame({"x": rng.lognormal(0, 3, 2300), "z": rng.normal(size=2300)})
    noisy = table.assign(y=np.log1p(table.x) + 3 * table.z + rng.normal(size=2300))
    study = fitline.fit(noisy[:300], "y", degree=1)
    assert study.scores["r2"] > 0.6
    assert study.model.evaluate(noisy[300:]).scores["r2"] > 0.6
    straight = fitline.fit(table.assign(y=2 * table.x + rng.normal(0, 2000, 2300)), "y", degree=1)
    assert predict(straight, pd.DataFrame({"x": [1e12], "z": [0]})) == pytest.approx(
        straight.coefficients["x"] * 1e12
    )


@pytest.mark.parametrize("n", [5, 9, 12, 200])
def test_an_exact_parabola_is_recovered_and_extrapolates(n):
    x = np.arange(1.0, n + 1)
    study = fitline.fit(pd.DataFrame({"x": x, "y": x**2 + 1}), "y")
    assert predict(study, pd.DataFrame({"x": [1000]})) == pytest.approx(1e6 + 1)


def test_a_curve_through_its_only_three_values_stays_level():
    table = pd.DataFrame({"x": [1, 2, 3] * 20, "y": [1, 2, 9] * 20})
    assert predict(fitline.fit(table, "y"), pd.DataFrame({"x": [1000]})) < 20


def test_a_degree_that_was_asked_for_is_the_plain_polynomial(rng):
    x = rng.uniform(0, 5, 50)
    y = x**2 + rng.normal(size=50)
    study = fitline.fit(pd.DataFrame({"x": x, "y": y}), "y", degree=2, penalty="none")
    expected = np.polyval(np.polyfit(x, y, 2), 100)
    assert predict(study, pd.DataFrame({"x": [100]})) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["number", "two"])
@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_the_reported_alpha_gives_the_same_model(untidy, kind, penalty):
    table = untidy[0].assign(y=untidy[1][kind])
    chosen = fitline.fit(table, "y", penalty=penalty, degree=1)
    given = fitline.fit(table, "y", penalty=penalty, alpha=chosen.result.choice.alpha)
    assert given.coefficients == pytest.approx(chosen.coefficients)


def test_the_default_penalty_says_that_it_is_weighted(untidy):
    study = fitline.fit(untidy[0].assign(y=untidy[1]["two"]), "y")
    assert study.result.choice.penalty == "weighted ridge"


def test_many_levels_give_the_model_that_dense_terms_do(rng):
    level, x = rng.integers(200, size=3000), rng.normal(size=3000)
    y = x + rng.normal(size=200)[level] + rng.logistic(size=3000) > 0
    table = pd.DataFrame({"level": level, "x": x, "y": y})
    study = fitline.fit(table, "y", categorical="level", alpha=0.01)
    pooled = table.groupby("level").x.transform("size") < 5
    terms = pd.get_dummies(table.level.mask(pooled, table.level[pooled].min()), drop_first=True)
    X = StandardScaler().fit_transform(np.column_stack([x, terms]))
    expected = LogisticRegression(C=1 / 30, tol=1e-10).fit(X, y).predict_proba(X)[:, 1]
    assert study.model.predict(table).probability_true.to_numpy() == pytest.approx(
        expected, abs=1e-4
    )


def test_stepping_down_a_long_ridge_path_finds_the_same_strength(rng, monkeypatch):
    table = pd.DataFrame(rng.normal(size=(120, 60))).add_prefix("x")
    table["y"] = table.sum(axis=1) + rng.normal(0, 8, 120)
    whole = fitline.fit(table, "y", penalty="ridge", degree=1).result.choice.alpha
    monkeypatch.setattr(trials, "VERY_MANY_TERMS", 10)
    stepped = fitline.fit(table, "y", penalty="ridge", degree=1).result.choice.alpha
    assert 0.5 < stepped / whole < 2
