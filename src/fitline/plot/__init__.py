"""Charts of fitted models. Each is an Altair chart that needs no network to show or save."""

from fitline.plot.classes import (
    calibration_curve,
    confusion_matrix,
    decision_boundary,
    precision_recall_curve,
    roc_curve,
    sigmoid,
    threshold_cost,
)
from fitline.plot.descent import cost_contours, cost_history
from fitline.plot.fits import coefficients, fit, predicted_vs_actual, residuals
from fitline.plot.tuning import coefficient_path, error_by_alpha, error_by_degree, learning_curve

__all__ = [
    "calibration_curve", "coefficient_path", "coefficients", "confusion_matrix", "cost_contours",
    "cost_history", "decision_boundary", "error_by_alpha", "error_by_degree", "fit",
    "learning_curve", "precision_recall_curve", "predicted_vs_actual", "residuals", "roc_curve",
    "sigmoid", "threshold_cost",
]  # fmt: skip
