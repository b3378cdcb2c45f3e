"""Linear and logistic models that are right by default. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fitline import metrics as metrics
    from fitline import plot as plot
    from fitline.api import fit as fit
    from fitline.api import load as load
    from fitline.errors import InputError as InputError
    from fitline.estimators.cross_validated import ElasticNetCV as ElasticNetCV
    from fitline.estimators.cross_validated import LassoCV as LassoCV
    from fitline.estimators.cross_validated import LogisticRegressionCV as LogisticRegressionCV
    from fitline.estimators.cross_validated import RidgeCV as RidgeCV
    from fitline.estimators.linear import ElasticNet as ElasticNet
    from fitline.estimators.linear import Lasso as Lasso
    from fitline.estimators.linear import LinearRegression as LinearRegression
    from fitline.estimators.linear import Ridge as Ridge
    from fitline.estimators.logistic import LogisticRegression as LogisticRegression
    from fitline.estimators.path import regularization_path as regularization_path
    from fitline.estimators.polynomial import PolynomialRegression as PolynomialRegression
    from fitline.estimators.polynomial_features import PolynomialFeatures as PolynomialFeatures
    from fitline.estimators.scalers import MeanNormalizer as MeanNormalizer
    from fitline.estimators.scalers import MinMaxScaler as MinMaxScaler
    from fitline.estimators.scalers import StandardScaler as StandardScaler
    from fitline.objective.costs import logistic_cost as logistic_cost
    from fitline.objective.costs import logistic_gradient as logistic_gradient
    from fitline.objective.costs import squared_cost as squared_cost
    from fitline.objective.costs import squared_gradient as squared_gradient
    from fitline.objective.losses import sigmoid as sigmoid
    from fitline.solvers.descent import GradientDescent as GradientDescent

_SUBMODULES = ("metrics", "plot")
_HOMES = {
    "api": ("fit", "load"),
    "errors": ("InputError",),
    "estimators.linear": ("ElasticNet", "Lasso", "LinearRegression", "Ridge"),
    "estimators.logistic": ("LogisticRegression",),
    "estimators.polynomial": ("PolynomialRegression",),
    "estimators.cross_validated": ("ElasticNetCV", "LassoCV", "LogisticRegressionCV", "RidgeCV"),
    "estimators.path": ("regularization_path",),
    "estimators.polynomial_features": ("PolynomialFeatures",),
    "estimators.scalers": ("MeanNormalizer", "MinMaxScaler", "StandardScaler"),
    "objective.costs": ("logistic_cost", "logistic_gradient", "squared_cost", "squared_gradient"),
    "objective.losses": ("sigmoid",),
    "solvers.descent": ("GradientDescent",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = [*_SUBMODULES, *_HOME_OF]


def __getattr__(name: str) -> object:
    if name in _SUBMODULES:
        return import_module(f"fitline.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("fitline")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'fitline' has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"fitline.{_HOME_OF[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted(__all__)
