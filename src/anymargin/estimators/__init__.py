"""The scikit-learn faces of the library, with tuning and calibration."""

from anymargin.estimators.classifier import Classifier
from anymargin.estimators.hierarchical import HierarchicalClassifier
from anymargin.estimators.multilabel import MultilabelClassifier
from anymargin.estimators.regressor import Regressor
from anymargin.estimators.scale import SlowFitWarning
from anymargin.estimators.structured import StructuredPredictor
from anymargin.estimators.tuning.tuned import Tuned

__all__ = [
    "Classifier",
    "HierarchicalClassifier",
    "MultilabelClassifier",
    "Regressor",
    "SlowFitWarning",
    "StructuredPredictor",
    "Tuned",
]
