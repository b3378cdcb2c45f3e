import pytest
from sklearn.utils import estimator_checks

import fitline

TRANSFORMERS = [
    fitline.StandardScaler(),
    fitline.StandardScaler(with_mean=False),
    fitline.MinMaxScaler(),
    fitline.MeanNormalizer(),
    fitline.PolynomialFeatures(),
]
FURTHER_CHECKS = [
    "check_dataframe_column_names_consistency",
    "check_get_feature_names_out_error",
    "check_global_output_transform_pandas",
    "check_global_set_output_transform_polars",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_set_output_transform_polars",
    "check_transformer_get_feature_names_out",
    "check_transformer_get_feature_names_out_pandas",
]


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("check", FURTHER_CHECKS)
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=repr)
def test_feature_names_and_output_frames(transformer, check):
    getattr(estimator_checks, check)(type(transformer).__name__, transformer)
