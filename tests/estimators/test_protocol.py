import pytest
from sklearn.utils import estimator_checks

import fitline

MODELS = [
    fitline.LinearRegression(),
    fitline.Ridge(),
    fitline.Lasso(),
    fitline.ElasticNet(),
    fitline.PolynomialRegression(),
    fitline.LogisticRegression(),
    fitline.LogisticRegression(l1_ratio=0.5),
    fitline.RidgeCV(),
    fitline.LassoCV(),
    fitline.ElasticNetCV(),
    fitline.LogisticRegressionCV(),
]


@estimator_checks.parametrize_with_checks(MODELS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_column_names_are_checked_as_in_scikit_learn(model):
    estimator_checks.check_dataframe_column_names_consistency(type(model).__name__, model)
