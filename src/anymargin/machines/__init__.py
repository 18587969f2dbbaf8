"""The general program's named models, as scikit-learn estimators."""

from anymargin.machines.boosting import LPBoost
from anymargin.machines.linear import SVM, Lasso, LeastSquaresSVM, LPMachine, Ridge

__all__ = ["SVM", "LPBoost", "LPMachine", "Lasso", "LeastSquaresSVM", "Ridge"]
