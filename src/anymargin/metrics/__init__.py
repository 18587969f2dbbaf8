"""Measures for classes, paths, label sets and ranked candidates, and a splitter for them all."""

from anymargin.metrics.labels import (
    h_loss,
    level_accuracy,
    micro_f1,
    micro_precision,
    micro_recall,
    symmetric_difference,
    zero_one_loss,
)
from anymargin.metrics.ranking import auprc, calibration_error, rank, top_k_accuracy
from anymargin.metrics.scorers import SCORERS, evaluate, scorer, truth_matrix
from anymargin.metrics.splitting import StratifiedSplit

__all__ = [
    "SCORERS",
    "StratifiedSplit",
    "auprc",
    "calibration_error",
    "evaluate",
    "h_loss",
    "level_accuracy",
    "micro_f1",
    "micro_precision",
    "micro_recall",
    "rank",
    "scorer",
    "symmetric_difference",
    "top_k_accuracy",
    "truth_matrix",
    "zero_one_loss",
]
