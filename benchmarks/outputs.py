"""What MMR alone achieves on hierarchies, several views and vectors, tuned on training rows."""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from anymargin import Classifier, HierarchicalClassifier, Regressor, Tuned
from anymargin.kernels import Gaussian
from anymargin.outputs.vectors import EMBEDDINGS
from benchmarks import peers
from benchmarks.accuracy import tuned
from benchmarks.datasets import load, splits
from benchmarks.harness import data_folder, stored, table

VIEWS = ("fac", "fou", "kar", "mor", "pix", "zer")


def hierarchies() -> None:
    rows = []
    for name in ("WIPO-D", "Diatoms", "ImCLEF07A"):
        model = HierarchicalClassifier(method="mmr", **load(name).where)
        found = stored(f"outputs/{name}", lambda m=model, n=name: tuned(m, load(n)))
        rows.append([name, f"{100 * found['error']:.1f}"])
    table(["MMR", "wrong paths %"], rows)


def views() -> None:
    """Half of the rows train, half test; every column is standardised."""
    frames = [pd.read_csv(data_folder() / f"multiview/mfeat-{view}.csv.gz") for view in VIEWS]
    X, y = np.hstack([frame.iloc[:, :-1] for frame in frames]), frames[0].iloc[:, -1].to_numpy()
    edges = np.cumsum([0, *(frame.shape[1] - 1 for frame in frames)]).tolist()
    parts = [Gaussian().on(slice(*edges[k : k + 2])) for k in range(len(VIEWS))]
    kernels = {
        **dict(zip(VIEWS, parts, strict=True)),
        "sum": sum(parts[1:], parts[0]),
        "product": np.prod(parts),
    }
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)

    def error(name: str) -> float:
        model = Classifier(method="mmr", kernel=kernels[name], scale="variable")
        return 1 - Tuned(model, calibrate=False).fit(X, y).score(X_test, y_test)

    errors = [stored(f"outputs/mfeat-{name}", lambda n=name: error(n)) for name in kernels]
    table(["mfeat", *kernels], [["error %", *(f"{100 * e:.1f}" for e in errors)]])


def vectors() -> None:
    """Each embedding is judged by `Tuned`'s own held-out score, so that no test row picks one."""
    names, rows = ("enb", "atp1d", "wq"), []

    def scores(name: str, embedding: str) -> list[float]:
        data = splits(name)[0]
        model = Regressor(method="mmr", embedding=embedding, kernel="gaussian", scale="variable")
        model = Tuned(model, calibrate=False).fit(data.X, data.y)
        return [model.best_score_, model.score(data.X_test, data.y_test)]

    for embedding in EMBEDDINGS:
        found = [
            stored(f"outputs/{n}-{embedding}", lambda n=n, e=embedding: scores(n, e)) for n in names
        ]
        rows.append(
            [
                f"MMR, {embedding}",
                f"{np.mean(found, axis=0)[0]:.3f}",
                *(f"{f[1]:.3f}" for f in found),
            ]
        )
    ridge = [
        stored(f"accuracy/ridge/{n}-0", lambda n=n: peers.kernel_ridge(splits(n)[0])) for n in names
    ]
    rows.append(["KernelRidge", "", *(f"{found['r2']:.3f}" for found in ridge)])
    table(["R2", "mean on training folds", *names], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    views()
    hierarchies()
    vectors()
