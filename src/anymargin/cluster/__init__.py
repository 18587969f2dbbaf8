"""Fits, predictions and searches on Dask, which needs the extra `dask`."""

from anymargin.cluster.client import connect

__all__ = ["connect"]
