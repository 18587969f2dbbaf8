"""The methods that maximum margin regression was published against."""

from anymargin.baselines.edges import HM3
from anymargin.baselines.neighbor import NearestNeighbor
from anymargin.baselines.nodewise import HRLS, HSVM, FlatSVM

__all__ = ["HM3", "HRLS", "HSVM", "FlatSVM", "NearestNeighbor"]
