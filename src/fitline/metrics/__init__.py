"""scikit-learn's metrics, and the mergeable counts and sums that they are read from."""

from fitline.metrics.classification import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    fbeta_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from fitline.metrics.counts import ClassCounts
from fitline.metrics.probability import LogLossSum, brier_score_loss, calibration_curve, log_loss
from fitline.metrics.ranking import (
    average_precision_score,
    precision_recall_curve,
    roc_auc_score,
    roc_curve,
)
from fitline.metrics.regression import (
    ErrorSums,
    mean_absolute_error,
    mean_squared_error,
    r2_score,
    root_mean_squared_error,
)
from fitline.metrics.report import classification_report
from fitline.metrics.thresholds import OperatingPoint, ThresholdTable
from fitline.metrics.undefined import UndefinedMetricWarning

__all__ = [
    "ClassCounts", "ErrorSums", "LogLossSum", "OperatingPoint", "ThresholdTable",
    "UndefinedMetricWarning", "accuracy_score", "average_precision_score", "brier_score_loss",
    "calibration_curve", "classification_report", "confusion_matrix", "f1_score", "fbeta_score",
    "log_loss", "mean_absolute_error", "mean_squared_error", "precision_recall_curve",
    "precision_recall_fscore_support", "precision_score", "r2_score", "recall_score",
    "roc_auc_score", "roc_curve", "root_mean_squared_error",
]  # fmt: skip
