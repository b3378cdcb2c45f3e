import numpy as np
import pytest
from independent import correlated, draw_classes
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)

import fitline
from fitline.design.block import Block
from fitline.design.matrix import Design
from fitline.design.memory import MemorySource

pytestmark = pytest.mark.filterwarnings("error")
ALPHAS = [1.0, 0.1, 0.001]


@pytest.fixture
def data(rng):
    X = correlated(rng, 120, 5) * [1, 20, 0.1, 1, 1] + 3
    return X, X @ [1, 0.1, 5, 0, 0] + rng.normal(size=120)


def one_by_one(model, name, values, X, y, **options):
    return [cross_val_score(model.set_params(**{name: v}), X, y, **options) for v in values]


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "r2", "neg_mean_absolute_error"])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        KFold(3, shuffle=True, random_state=0),
        TimeSeriesSplit(3),
        ShuffleSplit(3, random_state=0),
        [(np.arange(100) % 60, np.arange(50, 120))],
    ],
)
def test_fold_scores_equal_separate_fits(data, cv, scoring):
    model = fitline.ElasticNetCV(alphas=ALPHAS, cv=cv, scoring=scoring, standardize=True).fit(*data)
    single = fitline.ElasticNet(standardize=True)
    wanted = one_by_one(single, "alpha", ALPHAS, *data, cv=cv, scoring=scoring)
    assert_allclose(model.cv_scores_, wanted, rtol=1e-9)
    assert model.alpha_ == ALPHAS[np.argmax(np.mean(wanted, axis=1))]
    assert_allclose(model.coef_, single.set_params(alpha=model.alpha_).fit(*data).coef_)


def test_lasso_cv_agrees_with_scikit_learn(data, rng):
    weight, options = rng.exponential(size=120), {"l1_ratio": [0.5, 1], "alphas": ALPHAS}
    ours = fitline.ElasticNetCV(**options).fit(*data, weight)
    theirs = linear_model.ElasticNetCV(tol=1e-13, max_iter=10**5, **options).fit(*data, weight)
    assert_allclose(ours.mse_path_, theirs.mse_path_, rtol=1e-7)
    assert (ours.alpha_, ours.l1_ratio_) == (theirs.alpha_, theirs.l1_ratio_)
    grid = linear_model.LassoCV().fit(*data).alphas_
    assert_allclose(fitline.LassoCV().fit(*data).alphas_[:100], grid)


def test_groups_stay_together(data):
    groups = np.arange(120) % 7
    found = fitline.LassoCV(alphas=ALPHAS, cv=3).fit(*data, groups=groups).mse_path_
    pairs = list(GroupKFold(3).split(*data, groups))
    assert_allclose(found, fitline.LassoCV(alphas=ALPHAS, cv=pairs).fit(*data).mse_path_)


def test_one_pass_serves_every_fold_and_alpha(rng, monkeypatch):
    passes, measure = [], Design._measure
    monkeypatch.setattr(Design, "_measure", lambda *a, **k: passes.append(1) or measure(*a, **k))
    X = rng.normal(size=(30_000, 4))
    fitline.ElasticNetCV(l1_ratio=[0.2, 1], standardize=True).fit(
        X, X[:, 0] + rng.normal(size=30_000)
    )
    assert len(passes) == 1


def test_one_huge_cell_and_a_level_in_one_fold_leave_the_other_folds_exact(data):
    X, y = data
    X[3, 0], X[:, 4] = 1e10, np.where(np.arange(120) < 5, 1.3, 0.3)
    design = Design(MemorySource(Block(X, y, fold=np.arange(120) // 40)))
    moments = design.in_folds([1, 2]).moments
    assert_allclose(moments.variance[:4], X[40:, :4].var(axis=0), rtol=1e-13)
    assert moments.variance[4] == 0


def test_errors_within_rounding_are_ties_that_the_simplest_wins(data):
    X, _ = data
    model = fitline.LassoCV(alphas=[1, 1e-13, 1e-14, 1e-15]).fit(X, X[:, 0])
    assert model.alpha_ == 1e-13


def test_a_grid_widens_while_the_best_is_at_its_edge(data, rng):
    X, y = data
    y = X @ [1, 0.1, 5, 0, 0] + 1e-2 * rng.normal(size=120)
    model = fitline.LassoCV().fit(X, y)
    assert len(model.alphas_) > 100
    assert model.alpha_ < model.alphas_[99]
    tiny = correlated(rng, 200, 2) * 1e-4
    assert fitline.LogisticRegressionCV().fit(tiny, draw_classes(rng, tiny[:, 0] * 3e4)).C_[0] > 1e4


def test_one_standard_error_rule(data):
    model = fitline.LassoCV(rule="one_se").fit(*data)
    mean, best = model.mse_path_.mean(axis=1), model.mse_path_.mean(axis=1).argmin()
    limit = mean[best] + model.mse_path_[best].std(ddof=1) / np.sqrt(5)
    assert model.alpha_ == model.alphas_[mean <= limit].max() > model.alphas_[best]


@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_equals_leaving_each_row_out(data, rng, intercept):
    X, y, weight = data[0][:30] * [1e6, 1, 1e-4, 1, 1], data[1][:30], rng.exponential(size=30)
    alphas = [1e-9, 1.0, 1e12]
    model = fitline.RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True).fit(
        X, y, weight
    )
    for alpha, found in zip(alphas, model.cv_results_.T, strict=True):
        single = fitline.Ridge(alpha, fit_intercept=intercept)
        left_out = [
            single.fit(X, y, weight * (np.arange(30) != i)).predict(X)[i] for i in range(30)
        ]
        assert_allclose(found, weight * (left_out - y) ** 2, rtol=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"cv": 4}, {"scoring": "neg_mean_absolute_error"}, {"alpha_per_target": True}]
)
def test_ridge_cv_agrees_with_scikit_learn(data, rng, options):
    X, y = data[0], np.column_stack([data[1], rng.normal(size=120)])
    ours = fitline.RidgeCV([0.01, 1e3, 1.0], **options).fit(X, y)
    theirs = linear_model.RidgeCV([0.01, 1e3, 1.0], **options).fit(X, y)
    for name in ("alpha_", "best_score_", "coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logistic_fold_scores_equal_separate_fits(rng, n_classes, scoring):
    X = correlated(rng, 150, 4)
    y, Cs = np.array(list("abc"))[draw_classes(rng, X[:, :n_classes] * 2)], [1.0, 0.01, 100.0]
    model = fitline.LogisticRegressionCV(Cs=Cs, scoring=scoring).fit(X, y)
    options = {"cv": StratifiedKFold(5), "scoring": scoring or "neg_log_loss"}
    wanted = one_by_one(fitline.LogisticRegression(), "C", Cs, X, y, **options)
    assert_allclose(model.cv_scores_, wanted, rtol=1e-6)
    assert_allclose(model.scores_["b"], np.transpose(wanted), rtol=1e-6)
    assert_allclose(
        model.coef_, fitline.LogisticRegression(C=model.C_[0]).fit(X, y).coef_, atol=1e-6
    )


def test_a_class_missing_from_a_training_fold(rng):
    X = rng.normal(size=(60, 2))
    y = draw_classes(rng, X[:, 0])
    y[0] = 2
    model = fitline.LogisticRegressionCV(cv=KFold(3)).fit(X, y)
    assert np.isfinite(model.cv_scores_).all()


def test_a_grid_reaches_columns_far_smaller_than_the_rest(data):
    X, y = data
    plain = fitline.LassoCV().fit(X, y).score(X, y)
    huge_noise = X * [1, 1, 1, 1e7, 1]
    assert fitline.LassoCV().fit(huge_noise, y).score(huge_noise, y) > plain - 0.005
    labels, tiny = y > np.median(y), X * 1e-6
    assert fitline.LogisticRegressionCV().fit(tiny, labels).score(tiny, labels) > 0.8


@pytest.mark.parametrize("shape", ["wide", "a level in one row"])
def test_leave_one_out_where_rows_are_fitted_exactly(rng, shape):
    X = rng.normal(size=(30, 45)) * 10 ** rng.uniform(-3, 3, 45)
    if shape != "wide":
        X = np.column_stack([rng.normal(size=(30, 3)), np.arange(30) == 4])
    y, alphas = rng.normal(size=30), [1e-7 if shape == "wide" else 1e-10, 1e-6, 1.0, 1e3]
    options = {"cv": KFold(30), "scoring": "neg_mean_squared_error"}
    wanted = np.mean(one_by_one(fitline.Ridge(), "alpha", alphas, X, y, **options), axis=1)
    assert_allclose(fitline.RidgeCV(alphas).fit(X, y).cv_scores_[:, 0], wanted, rtol=1e-5)


def test_an_unpenalised_column_that_a_fold_lacks(data):
    X, y = data
    X[:, 4], factor = np.arange(120) < 10, [1, 0, 1, 1, 0]
    model = fitline.RidgeCV(ALPHAS, cv=4, penalty_factor=factor).fit(X, y)
    wanted = one_by_one(fitline.Ridge(penalty_factor=factor), "alpha", ALPHAS, X, y, cv=4)
    assert_allclose(model.cv_scores_, wanted)


@pytest.mark.parametrize("cv", [None, 3])
def test_hundreds_of_targets(rng, cv):
    X = rng.normal(size=(40, 3))
    y = X @ rng.normal(size=(3, 300)) + rng.normal(size=(40, 300))
    ours, theirs = (m.RidgeCV(ALPHAS, cv=cv).fit(X, y) for m in (fitline, linear_model))
    assert_allclose(ours.best_score_, theirs.best_score_)
    assert_allclose(ours.coef_, theirs.coef_)
