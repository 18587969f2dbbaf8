"""The rows of a data set as the commands need them: named, cut, or as an estimator's X."""

from dataclasses import replace
from typing import Any

import numpy as np

from anymargin._runtime.points import take
from anymargin.io.dataset import Dataset


def row_names(data: Dataset, start: int = 0) -> list[str]:
    """Each row's identifier, or else its number from 1."""
    if data.ids is not None:
        return data.ids.tolist()
    return list(map(str, range(start + 1, start + len(data) + 1)))


def subset(data: Dataset, rows: Any, columns: Any = None) -> Dataset:
    """Some rows of a data set; `columns` also cuts a matrix of pairwise values."""
    X = take(data.X, rows)
    if columns is not None:
        X = X.iloc[:, columns] if hasattr(X, "iloc") else X[:, columns]
    ids, groups = (None if a is None else np.asarray(a)[rows] for a in (data.ids, data.groups))
    return replace(data, X=X, y=data.y[rows], ids=ids, groups=groups)


def inputs(data: Dataset, pairwise: bool) -> Any:
    """The `X` to give the estimator."""
    return data.X.to_numpy() if pairwise and hasattr(data.X, "iloc") else data.X
