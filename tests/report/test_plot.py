"""What `fitline.plot` draws, read back from its specifications and pictures."""

import html
import re

import altair as alt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics, model_selection
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import fitline
from fitline import InputError, plot

NAMES = ["价格", "a.b", "x[0]", "</script>", 'it\'s "x" \\ & y', "constructor"]
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(120, len(NAMES))), columns=NAMES)
Y = pd.Series(X.to_numpy() @ np.arange(1.0, 7.0) + RANDOM.normal(size=120), name="a.b[价]")
TWO = np.where(Y + 4 * RANDOM.normal(size=120) > 0, "</script>", "价格")
MANY = np.array(NAMES)[X.to_numpy().argmax(axis=1)]


def linear():
    return fitline.LinearRegression().fit(X, Y)


def logistic(y=TWO):
    return fitline.LogisticRegression().fit(X, y)


def descent(model=fitline.LinearRegression, y=Y, rows=X, **options):
    solver = fitline.GradientDescent(learning_rate=0.3, max_epochs=300, tol=0)
    return model(solver=solver, **options).fit(rows, y)


def drawn(chart, kind):
    """The rows of each layer of this kind of mark."""
    return [
        pd.DataFrame(layer.data["values"]) for layer in chart.layer if layer.mark["type"] == kind
    ]


def picture(chart):
    return chart._repr_mimebundle_()["image/svg+xml"]


CHARTS = {
    "fit": (lambda: plot.fit({n: linear() for n in NAMES}, X, Y, "a.b"), [*NAMES, Y.name]),
    "predicted_vs_actual": (lambda: plot.predicted_vs_actual(linear(), X, Y), [Y.name]),
    "residuals": (lambda: plot.residuals(linear(), X, Y), [Y.name]),
    "coefficients": (lambda: plot.coefficients(logistic(MANY)), NAMES),
    "cost_history": (lambda: plot.cost_history({n: descent() for n in NAMES}), NAMES),
    "cost_contours": (lambda: plot.cost_contours(descent(), X, Y), NAMES[:2]),
    "sigmoid": (plot.sigmoid, []),
    "decision_boundary": (lambda: plot.decision_boundary(logistic(MANY), X, MANY), NAMES),
    "confusion_matrix": (lambda: plot.confusion_matrix(logistic(MANY), X, MANY), NAMES),
    "roc_curve": (lambda: plot.roc_curve(logistic(MANY), X, MANY), NAMES),
    "precision_recall_curve": (lambda: plot.precision_recall_curve(logistic(MANY), X, MANY), NAMES),
    "calibration_curve": (lambda: plot.calibration_curve(logistic(MANY), X, MANY), NAMES),
    "threshold_cost": (lambda: plot.threshold_cost(logistic(), X, TWO, 1, 5), []),
    "coefficient_path": (
        lambda: plot.coefficient_path(fitline.regularization_path(X, Y), X),
        NAMES,
    ),
    "error_by_alpha": (lambda: plot.error_by_alpha(logistic(), X, TWO, [0.1, 1]), []),
    "error_by_degree": (
        lambda: plot.error_by_degree(fitline.PolynomialRegression(), X, Y, [1, 2]),
        [],
    ),
    "learning_curve": (lambda: plot.learning_curve(logistic(MANY), X, MANY, cv=2), []),
}


@pytest.mark.parametrize("name", plot.__all__)
def test_every_chart_is_valid_and_shows_names_as_typed(name):
    make, names = CHARTS[name]
    chart = make()
    assert isinstance(chart, alt.LayerChart)
    chart.to_dict(validate=True)
    svg = picture(chart)
    assert re.search(r"role-mark[^>]*><(path|line)", svg)
    assert "NaN" not in svg
    texts = html.unescape("\n".join(re.findall(r">([^<]+)</text>", svg)))
    assert [name for name in names if name not in texts] == []


def test_names_that_svg_or_javascript_would_choke_on_are_drawn():
    assert ">constructor<" in picture(plot.fit(linear(), X, Y, "constructor"))
    assert r"a\x0b" in picture(plot.fit({"a\x0b": linear(), "two\nlines": linear()}, X, Y))


def test_charts_save_and_combine_offline_without_changing_altair(tmp_path):
    before = alt.renderers.active, alt.theme.active, alt.data_transformers.active
    one = plot.fit(linear(), X, Y).properties(title="Mine").interactive()
    both = (one | plot.sigmoid()) & plot.coefficients(linear())
    assert "Mine" in picture(both)
    assert "<script" not in picture(both)
    both.save(tmp_path / "both.png")
    one.save(tmp_path / "one.svg")
    assert (tmp_path / "both.png").read_bytes().startswith(b"\x89PNG")
    assert "价格" in (tmp_path / "one.svg").read_text(encoding="utf-8")
    assert (alt.renderers.active, alt.theme.active, alt.data_transformers.active) == before


def test_size_does_not_grow_with_the_rows_and_the_worst_row_is_kept():
    rows = RANDOM.normal(size=(200_000, 2))
    y = rows.sum(axis=1) + RANDOM.normal(size=len(rows))
    y[12345] = 1000
    line, classes = fitline.Ridge().fit(rows, y), fitline.LogisticRegression().fit(rows, y > 0)
    charts = [draw(line, rows, y) for draw in (plot.residuals, plot.fit, plot.predicted_vs_actual)]
    for draw in (
        plot.decision_boundary,
        plot.roc_curve,
        plot.precision_recall_curve,
        plot.threshold_cost,
    ):
        charts.append(draw(classes, rows, y > 0))
    assert max(len(picture(chart)) for chart in charts) < 300_000
    assert drawn(charts[0], "circle")[0].y.max() > 990


@pytest.mark.parametrize(
    "kind", [np.array, pd.DataFrame, pl.from_pandas, pa.table, sparse.csr_array]
)
def test_the_line_is_the_models_with_other_columns_at_their_mean(kind):
    rows = kind(X)
    model = fitline.LinearRegression().fit(rows, Y)
    (line,) = drawn(plot.fit(model, rows, Y, column=2), "line")
    expected = Y.mean() + model.coef_[2] * (line.x - X.iloc[:, 2].mean())
    np.testing.assert_allclose(line.y, expected)


def test_a_pipeline_may_encode_text_columns():
    rows = X.assign(kind=TWO, code=np.arange(120) % 3 * 5).set_axis(range(500, 620))
    encode = make_column_transformer(
        (OneHotEncoder(), ["kind", "code"]), remainder=StandardScaler()
    )
    model = make_pipeline(encode, fitline.Ridge()).fit(rows, Y)
    (line,) = drawn(plot.fit(model, rows, Y, "a.b"), "line")
    typical = rows.iloc[:1].assign(**X.mean(), kind=rows.kind.mode()[0], code=5)
    assert line.y[0] == pytest.approx(model.predict(typical.assign(**{"a.b": line.x[0]}))[0])
    assert set(drawn(plot.coefficients(model), "text")[0].text) == set(
        encode.get_feature_names_out()
    )


def test_intervals_are_those_of_the_summary():
    summary, bars = linear().summary(level=0.9), drawn(plot.coefficients(linear(), 0.9), "rule")[-1]
    np.testing.assert_allclose(bars[["x", "x2"]].T, [summary.lower[:0:-1], summary.upper[:0:-1]])


def test_boundaries_lie_where_the_score_is_zero():
    rows = 2 + X.to_numpy()[:, :2]
    inside = ((rows - 2) ** 2).sum(axis=1) < 1
    given = drawn(plot.decision_boundary(([1, 1], -3), rows, inside), "line")[-1]
    np.testing.assert_allclose(given.x + given.y, 3)
    model = make_pipeline(PolynomialFeatures(2), fitline.LogisticRegression()).fit(rows, inside)
    curved = drawn(plot.decision_boundary(model, rows, inside), "line")[-1]
    np.testing.assert_allclose(model.predict_proba(curved[["x", "y"]].to_numpy()), 0.5, atol=1e-3)


def test_pooled_classes_keep_every_row_and_are_not_counted_as_right():
    rows, y = X.to_numpy()[:, :1], X.iloc[:, 0].rank().to_numpy().astype(int) // 4
    chart = plot.confusion_matrix(fitline.LogisticRegression().fit(rows, y), rows, y)
    assert pd.concat(drawn(chart, "text")).text.astype(int).sum() == len(y)
    assert "(12 others)" in picture(chart)
    assert "(12 others)" not in set(drawn(chart, "rect")[0].x)


def test_confusion_and_costs_agree_with_scikit_learn():
    model = logistic()
    positive, probability = model.classes_[1] == TWO, model.predict_proba(X)[:, 1]
    cells = pd.concat(drawn(plot.confusion_matrix(model, X, TWO, threshold=0.3), "text"))
    counts = cells.pivot(index="y", columns="x", values="text").astype(int)
    np.testing.assert_array_equal(counts, metrics.confusion_matrix(positive, probability >= 0.3))
    chart = plot.threshold_cost(model, X, TWO, cost_fp=2, cost_fn=5)
    (line,) = drawn(chart, "line")
    called = probability >= line.x.to_numpy()[:, None]
    np.testing.assert_allclose(
        line.y, 2 * (called & ~positive).sum(1) + 5 * (~called & positive).sum(1)
    )
    assert line.y[line.x == drawn(chart, "rule")[0].x[0]].item() == line.y.min()
    assert f"{metrics.roc_auc_score(positive, probability):.3f}" in picture(
        plot.roc_curve(model, X, TWO)
    )


@pytest.mark.parametrize("classifies", [False, True])
def test_each_contour_is_one_level_of_the_penalised_cost(classifies):
    x, y = X.to_numpy()[:, -1:], (Y > 0).to_numpy() * 1.0
    model = (
        descent(fitline.LogisticRegression, y, x, C=0.05)
        if classifies
        else descent(fitline.Ridge, y, x, alpha=20)
    )
    contours, path = drawn(plot.cost_contours(model, x, y), "line")
    z = contours.x.to_numpy() * x + contours.y.to_numpy()
    loss = np.logaddexp(0, z) - y[:, None] * z if classifies else (z - y[:, None]) ** 2 / 2
    cost = loss.mean(axis=0) + 20 * contours.x**2 / (2 * len(y))
    assert cost.groupby(contours.detail).agg(np.ptp).max() < 0.002 * np.ptp(cost)
    assert path[["x", "y"]].iloc[0].tolist() == [0, 0]
    assert path.x.iloc[-1] == pytest.approx(model.coef_.item())


def test_validation_curves_agree_with_scikit_learn_and_leave_the_model_alone():
    model, folds = make_pipeline(StandardScaler(), fitline.Ridge()), model_selection.KFold(4)
    validation, training = drawn(plot.error_by_alpha(model, X, Y, [1, 100], cv=folds), "line")
    expected = model_selection.validation_curve(
        model, X, Y, param_name="ridge__alpha", param_range=[1, 100], cv=folds,
        scoring="neg_root_mean_squared_error",
    )  # fmt: skip
    np.testing.assert_allclose([training.y, validation.y], -np.mean(expected, axis=2))
    assert not hasattr(model[-1], "coef_")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (fitline.ElasticNetCV(l1_ratio=[0.2, 1]), Y),
        (fitline.RidgeCV(), Y),
        (fitline.LogisticRegressionCV(), TWO),
    ],
)
def test_a_search_shows_its_choice_at_the_bottom_of_its_curve(model, y):
    chart = plot.error_by_alpha(model.fit(X, y))
    (curve,) = drawn(chart, "line")
    assert curve.x[curve.y.idxmin()] == pytest.approx(drawn(chart, "rule")[0].x[0])


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot.fit(linear(), X, Y, "price"), "no column 'price'"),
        (lambda: plot.fit(linear(), X, Y[:5]), "y has 5 values"),
        (lambda: plot.fit(logistic(MANY), X, MANY), "use decision_boundary"),
        (lambda: plot.residuals(logistic(), X, TWO), "use confusion_matrix"),
        (lambda: plot.roc_curve(linear(), X, Y), "Pass a classifier"),
        (lambda: plot.roc_curve(logistic(), X, TWO, pos_label=1), "no class 1"),
        (lambda: plot.threshold_cost(logistic(MANY), X, MANY), "pos_label"),
        (lambda: plot.coefficients(fitline.Ridge()), "after its fit"),
        (lambda: plot.cost_history(linear()), "solver='gd'"),
        (lambda: plot.error_by_degree(linear(), X, Y), "no degree"),
        (lambda: plot.learning_curve(linear(), X, Y, sizes=[0.5]), "whole numbers"),
    ],
)
def test_misuse_is_named(draw, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        draw()
