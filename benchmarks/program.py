"""The general program against specialised solvers and CVXPY, at equal objective.

    python -m benchmarks.program [svm] [lasso] [cvxpy]

Every solver runs at the loosest of its tolerances that comes within 1e-4, relative, of the optimum.
The time is the median of five runs from the matrix in memory to the weights, on one thread.
"""

import sys
import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

from anymargin.io import read
from anymargin.program import FeaturesTimesLabels, Program
from benchmarks.harness import RESULTS, data_folder, seconds, stored, table

ACCURACY = 1e-4
TOLERANCES = [float(f"{k}e-{p}") for p in range(1, 9) for k in (5, 2, 1)]
#: The lasso's C, as multiples of the largest C at which all weights are zero.
LASSO_MULTIPLES = (20, 100)
CVXPY_ROWS = 1500


def newsgroups():
    """TF-IDF of all 18,846 messages; +1 for the first ten groups in alphabetical order."""
    if not (RESULTS / "program/y.npy").exists():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data = read(data_folder() / "text/20news-bydate.tar.xz")
        X = TfidfVectorizer().fit_transform(data.X.iloc[:, 0]).sorted_indices()
        (RESULTS / "program").mkdir(parents=True, exist_ok=True)
        sp.save_npz(RESULTS / "program/X.npz", X, compressed=False)
        groups = np.unique(data.y, return_inverse=True)[1]
        np.save(RESULTS / "program/y.npy", np.where(groups < 10, 1.0, -1.0))
    return sp.csr_matrix(sp.load_npz(RESULTS / "program/X.npz")), np.load(RESULTS / "program/y.npy")


def svm(X, y, C=1.0):
    """The objective, and each solver as a function from its tolerance to the weights."""
    import rehline
    from sklearn.svm import LinearSVC

    def ours(tol):
        return Program(FeaturesTimesLabels(X, y), 1.0, "l2", "hinge", C).solve(tol, n_jobs=1).w

    def liblinear(tol):
        options = {"loss": "hinge", "fit_intercept": False, "max_iter": 10**5, "random_state": 0}
        return LinearSVC(C=C, tol=tol, **options).fit(X, y).coef_[0]

    def relu(tol):
        U, V = -C * y[None, :], np.full((1, len(y)), C)
        return rehline.ReHLine(U=U, V=V, tol=tol, max_iter=10**5).fit(X).coef_

    def objective(w):
        return 0.5 * w @ w + C * np.maximum(1 - y * (X @ w), 0).sum()

    return objective, {"anymargin": ours, "LIBLINEAR": liblinear, "ReHLine": relu}


def lasso_C(X, y, multiple):
    return multiple / (2 * np.abs(X.T @ y).max())


def lasso(X, y, multiple):
    """As `svm`. Every solver gets the matrix by columns, which all of them prefer."""
    import celer
    import skglm
    from sklearn import linear_model

    X, C = X.tocsc(), lasso_C(X, y, multiple)

    def ours(tol):
        return Program(X, y, "l1", "squared", C).solve(tol, n_jobs=1).w

    def peer(kind, scale=1.0):
        alpha = 1 / (2 * len(y) * C)
        options = {"alpha": alpha, "fit_intercept": False, "max_iter": 10**4}
        return lambda tol: kind(tol=scale * tol, **options).fit(X, y).coef_

    def objective(w):
        return np.abs(w).sum() + C * np.sum((y - X @ w) ** 2)

    return objective, {
        "anymargin": ours,
        "celer": peer(celer.Lasso),
        "skglm": peer(skglm.Lasso, 1 / (2 * len(y) * C)),  # Its tolerance is in units of alpha.
        "scikit-learn": peer(linear_model.Lasso),
    }


def loosest(objective, solvers):
    """The optimum, and the loosest tolerance at which each solver is near enough to it."""
    optimum = float(objective(solvers["anymargin"](1e-8)))

    def tolerance(solve):
        return next(t for t in TOLERANCES if objective(solve(t)) <= optimum * (1 + ACCURACY))

    return optimum, {name: tolerance(solve) for name, solve in solvers.items()}


def race(title, objective, solvers, timed):
    optimum, tolerances = stored(f"program/{title}", lambda: loosest(objective, solvers))
    if not timed:
        return
    jobs = {name: partial(solve, tolerances[name]) for name, solve in solvers.items()}
    errors = {name: objective(job()) / optimum - 1 for name, job in jobs.items()}  # And compile.
    # The solvers take turns, so that a slow spell of the machine falls on all of them.
    times = np.median([[seconds(job, 1) for job in jobs.values()] for _ in range(5)], axis=0)
    rows = [
        [name, tolerances[name], f"{errors[name]:.1e}", f"{t:.3f}", f"{t / times[1:].min():.2f}"]
        for name, t in zip(jobs, times, strict=True)
    ]
    table([title, "Tolerance", "Objective error", "Seconds", "Ratio to the fastest peer"], rows)


def against_cvxpy(X, y):
    """Both programs on a random part of the rows, and the words that occur there."""
    import cvxpy as cp

    rows = np.random.default_rng(0).permutation(len(y))[:CVXPY_ROWS]
    X, y = X[rows][:, np.unique(X[rows].indices)], y[rows]
    w, C, results = cp.Variable(X.shape[1]), lasso_C(X, y, 20), []
    hinge = cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ w)))
    squares = cp.norm1(w) + C * cp.sum_squares(y - X @ w)
    for title, (objective, solvers), formula in [
        ("SVM", svm(X, y), hinge),
        ("Lasso", lasso(X, y, 20), squares),
    ]:
        optimum = objective(solvers["anymargin"](1e-8))
        ours = seconds(lambda: solvers["anymargin"](ACCURACY), 5)  # noqa: B023
        for name, options in [
            ("CLARABEL", dict.fromkeys(["tol_gap_rel", "tol_gap_abs", "tol_feas"], ACCURACY)),
            ("SCS", dict.fromkeys(["eps_abs", "eps_rel"], ACCURACY)),
        ]:
            problem = cp.Problem(cp.Minimize(formula))
            theirs = seconds(lambda: problem.solve(name, **options), 1)  # noqa: B023
            error = objective(w.value) / optimum - 1
            results.append(
                [
                    title,
                    name,
                    f"{error:.1e}",
                    f"{theirs:.1f}",
                    f"{ours:.3f}",
                    f"{theirs / ours:.0f}",
                ]
            )
    size = f"{X.shape[0]} x {X.shape[1]}"
    table([size, "CVXPY's solver", "Its error", "Its seconds", "Ours", "Ratio"], results)


def main(parts):
    """With "prepare" among the parts, the tolerances are found and stored, and nothing is timed."""
    X, y = newsgroups()
    timed = "prepare" not in parts
    print(f"{X.shape[0]} x {X.shape[1]}, {X.nnz} non-zeros")
    if "svm" in parts:
        race("SVM", *svm(X, y), timed)
    for multiple in LASSO_MULTIPLES if "lasso" in parts else ():
        race(f"Lasso at {multiple} times the least C", *lasso(X, y, multiple), timed)
    if "cvxpy" in parts:
        against_cvxpy(X, y)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["svm", "lasso", "cvxpy"])
