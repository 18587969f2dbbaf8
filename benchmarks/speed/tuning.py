"""A whole search, beside a grid search."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from anymargin import Classifier, Tuned
from benchmarks.datasets import load
from benchmarks.harness import seconds, table


def tuning() -> None:
    data = load("satimage")
    scaler = StandardScaler().fit(data.X)
    X, X_test = scaler.transform(data.X), scaler.transform(data.X_test)
    grid = {"gamma": 4.0 ** np.arange(-2, 3) / X.shape[1], "C": 10.0 ** np.arange(-1, 4)}
    Tuned(Classifier()).fit(X, data.y)  # Loads the compiled code.
    rows = []
    for model in (GridSearchCV(SVC(), grid, n_jobs=2), Tuned(Classifier())):
        took = seconds(lambda m=model: m.fit(X, data.y))
        rows.append(
            [type(model).__name__, took, f"{100 * (1 - model.score(X_test, data.y_test)):.2f}"]
        )
    table(
        ["satimage", "seconds", "error %"],
        [[n, f"{t:.2f} ({rows[0][1] / t:.1f}x)", e] for n, t, e in rows],
    )
