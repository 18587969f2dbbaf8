"""The public data sets as arrays, split into training and test rows."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold

from anymargin.io import read
from benchmarks.harness import data_folder

UCI = ("abalone", "glass", "optdigits", "page-blocks", "satimage", "spectrometer", "yeast")

# Name: (training files, test file or None, options of the reader).
SOURCES: dict[str, tuple[list[str], str | None, dict[str, Any]]] = {
    **{n: ([f"uci/{n}.csv"], None, {}) for n in ("glass", "page-blocks", "spectrometer", "yeast")},
    **{
        n: ([f"uci/{n}-train.csv"], f"uci/{n}-test.csv", {})
        for n in ("abalone", "optdigits", "satimage")
    },
    **{
        n: ([f"large/{n}-train.csv.gz"], f"large/{n}-test.csv.gz", {})
        for n in ("letter", "pendigits", "shuttle")
    },
    **{
        f"{n} labels": ([f"multilabel/{n}-train.arff{gz}"], f"multilabel/{n}-test.arff{gz}", {})
        for n, gz in (("emotions", ""), ("scene", ".gz"), ("yeast", ".gz"), ("bibtex", ".gz"))
    },
    **{
        n: ([f"hmc/{n}.train.arff.gz", f"hmc/{n}.valid.arff.gz"], f"hmc/{n}.test.arff.gz", {})
        for n in ("eisen_FUN", "cellcycle_FUN", "derisi_FUN", "eisen_GO")
    },
    "Diatoms": (["hmc/Diatoms_train.arff.gz"], "hmc/Diatoms_test.arff.gz", {}),
    "ImCLEF07A": (["hmc/ImCLEF07A_Train.arff.gz"], "hmc/ImCLEF07A_Test.arff.gz", {}),
    "Enron": (["hmc/Enron_corr_trainvalid.arff.gz"], "hmc/Enron_corr_test.arff.gz", {}),
    "WIPO-D": (
        ["text/wipo-alpha-d/wipo-d-train.csv.gz"],
        "text/wipo-alpha-d/wipo-d-test.csv.gz",
        {"drop": "ipc6"},
    ),
    "enb": (["regression/enb.arff"], None, {"target": "Y*"}),
    "atp1d": (["regression/atp1d.arff.gz"], None, {"target": "LBL*"}),
    "wq": (["regression/wq.arff.gz"], None, {"target": "25400..37880"}),
}


@dataclass(frozen=True)
class Split:
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    hierarchy: Any = None
    separator: str | None = None

    @property
    def where(self) -> dict[str, Any]:
        return {"hierarchy": self.hierarchy, "separator": self.separator}


@functools.cache
def load(name: str) -> Split:
    """A data set with its official split; without one, `X_test` is None."""
    if name == "20 newsgroups":
        return _newsgroups()
    files, test_file, options = SOURCES[name]
    if name == "WIPO-D":
        options = {**options, "hierarchy": data_folder() / "text/wipo-alpha-d/hierarchy.csv"}
    elif files[0].startswith(("uci", "large")):
        options = {"task": "class"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        train = read([data_folder() / file for file in files], **options)
        test = test_file and read(data_folder() / test_file, like=train)
    X, X_test = _numbers(train.X, test.X if test else None)
    return Split(X, train.y, X_test, test.y if test else None, train.hierarchy, train.separator)


def _numbers(X: Any, X_test: Any) -> tuple[Any, Any]:
    """Categories as indicators, and missing values as the training mean."""
    if sp.issparse(X):
        return X, X_test
    both = pd.get_dummies(pd.concat([X, X_test])).astype(float)
    both = both.fillna(both.iloc[: len(X)].mean()).to_numpy()
    return both[: len(X)], None if X_test is None else both[len(X) :]


def _newsgroups() -> Split:
    path = data_folder() / "text/20news-bydate.tar.xz"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        train, test = read(path, part="train"), read(path, part="test")
    words = TfidfVectorizer(sublinear_tf=True)
    X, X_test = words.fit_transform(train.X["text"]), words.transform(test.X["text"])
    return Split(X, train.y, X_test, test.y, separator=".")


def splits(name: str, seed: int = 0) -> list[Split]:
    """The official split, or else five shuffled folds."""
    data = load(name)
    if data.X_test is not None:
        return [data]
    folds = KFold(5, shuffle=True, random_state=seed).split(data.X)
    return [Split(data.X[a], data.y[a], data.X[b], data.y[b]) for a, b in folds]


def centred(data: Split) -> Split:
    """Centred on the training rows, and scaled so that their total variance is 1."""
    mean, size = data.X.mean(axis=0), np.sqrt(data.X.var(axis=0).sum())
    return Split(
        (data.X - mean) / size, data.y, (data.X_test - mean) / size, data.y_test, **data.where
    )
