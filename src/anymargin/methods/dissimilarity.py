"""Learning from distances between inputs and between outputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anymargin._runtime.checks import as_matrix, one_of
from anymargin._runtime.memory import require
from anymargin._runtime.points import dense, join_columns, row_products, scale_rows
from anymargin._runtime.storable import storable
from anymargin._runtime.tiles import Table, TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.algebra import Wrapper
from anymargin.kernels.base import Kernel
from anymargin.kernels.precomputed import Precomputed, check_square
from anymargin.kernels.radial import Distance, Gaussian, Radial
from anymargin.methods.base import Fit, Method, Problem
from anymargin.methods.payoff import hinge_path, narrowed, refuse_distances
from anymargin.outputs.objects import kernel_samples

# The program favours the samples that are least similar to those of other outputs. Under a wide
# kernel those are a few outliers, and they would cast all the votes.
_NARROWING = 16


@storable
class Dissimilarity(Method):
    """A weighted vote for the output that is nearest to those of similar samples.

        maximise sum a,  0 <= a <= C,  sum_i a_i d(y_i, y_j) s(x_i, x_j) <= 1 for every j

    The prediction is the u that minimises `sum_j a_j d(u, y_j) s(x, x_j)`. The similarity s is the
    estimator's kernel: `kernel=Distance(metric)` makes one from a metric's name, a callable or
    "precomputed" distances. A `gamma` of "auto" is 16 times the kernel's usual one, because the
    vote must be local. `dual_coef_` holds a, one value for each of `support_`.

    Parameters
    ----------
    output_metric : None, str, callable or square matrix
        d, which is scaled to a largest value of 1. None is the squared distance between the
        outputs' embeddings: 0/1 for classes, and Hamming's for label sets. Otherwise it is a
        metric's name, a function of two outputs, or a matrix in the order of `classes_` or indexed
        by integer outputs; and the candidates are the training outputs.
    form : {"repaired", "published"}
        "published" puts the input distance itself in the place of s, as Szedmak and Hussain do.
        That predicts the output of the *farthest* samples, and is kept only for reference.
    """

    name = "dissimilarity"
    geometry = "plain"
    needs_definite = False

    def __init__(self, output_metric: Any = None, form: str = "repaired") -> None:
        self.output_metric = output_metric
        self.form = form

    def input_kernel(self, kernel: Kernel, samples: Points) -> Kernel:
        one_of(self.form, "form", ("repaired", "published"))
        if self.form == "published":
            if not isinstance(kernel, Radial):
                raise ValueError(
                    f"form='published' needs distances, which {kernel!r} does not have. "
                    "Use kernel=Distance(metric)."
                )
            return RawDistance(kernel)
        if isinstance(kernel, Precomputed):
            check_square(samples, "similarity matrix for method='dissimilarity'")
            refuse_distances(samples, self.name)
        return narrowed(kernel, samples, _NARROWING)

    def fitter(self, problem: Problem) -> Callable[[float], Fit]:
        output, rows = problem.output, problem.rows
        distances: TiledMatrix
        if self.output_metric is None:
            distances = _SquaredDistances(output.gram(rows, problem.resources.memory))
            # The least sum of squared distances is at the output nearest to the mean.
            votes, head = output.targets(rows), Mean()
        else:
            _, first, codes = np.unique(output.codes[rows], return_index=True, return_inverse=True)
            table = _output_distances(self.output_metric, problem, rows[first])
            distances = Table(table.T, codes)
            votes, head = _votes(problem, rows[first], 1 - table.T)
            votes = votes[codes]
        votes = join_columns([votes, np.ones((len(rows), 1))])
        solve = hinge_path(problem, distances, np.arange(len(rows)), linear=True)

        def fit(C: float) -> Fit:
            result = solve(C)  # Our program is the dual of that one.
            return Fit(scale_rows(votes, result.dual), result.dual, result.summary(), head=head)

        return fit


class _SquaredDistances(TiledMatrix):
    """`|psi_i - psi_j|^2` from the inner products, over its largest value on a sample of pairs."""

    def __init__(self, gram: TiledMatrix) -> None:
        self.gram, self.shape, self.squares, self.scale = gram, gram.shape, gram.diagonal(), 1.0
        sample = np.unique(np.linspace(0, self.shape[0] - 1, 32).astype(np.intp))
        largest = float(self.block(sample, None).max())
        self.scale = 1 / largest if largest > 0 else 1.0

    def rows(self, index: Array, dtype: Any) -> Points:
        return self.gram.rows(index, dtype), self.squares[index]

    def columns(self, index: Array, dtype: Any) -> Points:
        return self.gram.columns(index, dtype), self.squares[index]

    def tile(self, rows: Points, columns: Points, dtype: Any) -> Array:
        sums = rows[1][:, None] + columns[1]
        out = sums - 2 * self.gram.tile(rows[0], columns[0], dtype)
        return np.where(out > 1e-12 * sums, self.scale * out, 0.0).astype(dtype, copy=False)

    def diagonal(self) -> Array:
        return np.zeros(self.shape[0])


def _output_distances(metric: Any, problem: Problem, rows: Array) -> Array:
    """d between the outputs of these training rows, with a largest value of 1."""
    output: Any = problem.output
    what = f"The distances between {len(rows)} distinct outputs"
    require(24 * len(rows) ** 2, problem.resources.memory, what, "leave output_metric=None")
    if callable(metric) or (isinstance(metric, str) and metric != "precomputed"):
        kernel = Distance(metric, 1.0)
        named_sets = not callable(metric) and hasattr(output, "members")
        items = dense(output.members(rows)) if named_sets else output.training(rows)
        samples = kernel_samples(kernel, items, "y")
        table = kernel.fit(samples).distances(samples, samples).T  # Tiles are d(column, row).
    else:
        index = output.codes[rows] if output.kind == "classes" else output.training(rows)
        table = _looked_up(metric, np.array(index.tolist()), output)
    return table / (table.max() or 1.0)


def _looked_up(matrix: Any, index: Array, output: Any) -> Array:
    if isinstance(matrix, str):
        raise ValueError("Pass the matrix of distances itself as output_metric.")
    matrix = dense(as_matrix(matrix, "output_metric"))
    if index.ndim != 1 or index.dtype.kind not in "iu" or index.min() < 0:
        raise ValueError(
            "A matrix as output_metric needs classes, or outputs that are its row numbers. "
            "For other outputs give a metric's name or a function."
        )
    size = len(output.labels) if output.kind == "classes" else max(len(matrix), index.max() + 1)
    if matrix.shape != (size, size):
        raise ValueError(f"output_metric has shape {matrix.shape}, but must be {size} by {size}.")
    if matrix.min() < 0:
        raise ValueError(f"output_metric holds the negative distance {matrix.min():g}.")
    return matrix[np.ix_(index, index)].astype(np.float64)


def _votes(problem: Problem, candidates: Array, closeness: Array) -> tuple[Array, Any]:
    """What each distinct output adds to F, and the head, so that the closest candidate wins."""
    if problem.output.kind == "classes":
        # Coordinates whose class scores are the closeness itself, up to a constant.
        read = np.column_stack([dense(problem.output.duals(candidates)), np.ones(len(candidates))])
        write = dense(problem.output.targets(candidates))
        basis = np.column_stack([read[:, :-1] @ write.T, read[:, -1]])
        mixtures = np.linalg.lstsq(basis, closeness.T)[0]
        if np.allclose(basis @ mixtures, closeness.T):
            return mixtures[:-1].T @ write, Mean()
    return closeness, Closest(problem.output.targets(candidates), problem.output.duals(candidates))


@storable
class Mean:
    """Divides the sum of the votes by their total weight, which is in a last column."""

    def __call__(self, sums: Array) -> Array:
        total = np.abs(sums[:, -1:])
        return sums[:, :-1] / np.where(total > 0, total, 1.0)

    def pull_back(self, direction: Array) -> Array:
        """Weights on the mean as weights on the sums."""
        return np.pad(direction, ((0, 0), (0, 1)))


@storable
class Closest:
    """Turns a sum of votes for each candidate, and their total, into the best one's coordinates."""

    def __init__(self, vectors: Matrix, readers: Matrix) -> None:
        self.vectors, self.readers = vectors, readers

    def __call__(self, sums: Array) -> Array:
        return dense(self.vectors[sums[:, :-1].argmax(axis=1)])

    def pull_back(self, direction: Array) -> Array:
        """Weights on coordinates as all weight on the candidate that points most their way."""
        lengths = np.sqrt(np.maximum(row_products(self.vectors, self.readers), 1e-300))
        best = (direction @ self.vectors.T / lengths).argmax(axis=1)
        return 1.0 * (np.arange(len(lengths) + 1) == best[:, None])


@storable
class RawDistance(Wrapper):
    """The distance behind a radial kernel, in the place of a similarity."""

    @property
    def definite(self) -> bool:
        return False

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def tile(self, references: Points, queries: Points, dtype: Any) -> Array:
        assert isinstance(self.kernel_, Radial)
        out = np.maximum(self.kernel_.distances(references, queries), 0)
        squared = isinstance(self.kernel_, Gaussian)
        return np.ascontiguousarray(np.sqrt(out) if squared else out, dtype=dtype)

    def diagonal(self, X: Points, index: Array | None) -> Array:
        return np.zeros_like(self.kernel_.diagonal(X, index))
