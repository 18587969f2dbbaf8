"""What the similarity and dissimilarity methods share: their program and their inputs."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from sklearn.base import clone

from anymargin._runtime.points import dense
from anymargin._runtime.tiles import Hadamard, TiledMatrix
from anymargin._runtime.types import Array, Matrix, Points
from anymargin.kernels.base import Kernel
from anymargin.methods.base import Problem
from anymargin.program import Hinge, KernelProduct, Program, Result
from anymargin.program.program import solve_quietly
from anymargin.solvers.choice import Settings


class _Rows(TiledMatrix):
    """`matrix[index]`."""

    def __init__(self, matrix: TiledMatrix, index: Array) -> None:
        self.matrix, self.index = matrix, index
        self.shape = (len(index), matrix.shape[1])

    def rows(self, index: Array, dtype: Any) -> Any:
        return self.matrix.rows(self.index[index], dtype)

    def columns(self, index: Array, dtype: Any) -> Any:
        return self.matrix.columns(index, dtype)

    def tile(self, rows: Any, columns: Any, dtype: Any) -> Array:
        return self.matrix.tile(rows, columns, dtype)

    def diagonal(self) -> Array:
        return self.matrix.diagonal()[self.index]


def hinge_path(
    problem: Problem, outputs: TiledMatrix, references: Array, linear: bool
) -> Callable[[float], Result]:
    """From C to the hinge program on `G[i, j] = outputs[j, i] * gram[j, i]`, j in `references`.

    Its regulariser is `0.5 sum w^2`, or if `linear`, `sum w` with `w >= 0`. Each solve starts from
    the one before.
    """
    G: Any = KernelProduct(_Rows(Hadamard(problem.gram, outputs), references))
    if 16 * G.entries <= problem.resources.memory:
        G = G.block(None, None)
    # G, or each thread's tiles of it, takes the other half.
    resources = replace(problem.resources, memory=problem.resources.memory // 2)
    settings = Settings("auto", problem.tol, problem.max_iter, problem.seed, resources)
    last = None

    def solve(C: float) -> Result:
        nonlocal last
        loss = Hinge(weights=problem.weights)
        program = Program(G, 1.0, "l1" if linear else "l2", loss, C, nonnegative=linear)
        last = solve_quietly(program, C, last, settings)
        return last

    return solve


def narrowed(kernel: Kernel, samples: Points, factor: float) -> Kernel:
    """The kernel with each gamma that is "auto" set to `factor` times its usual value."""
    params = kernel.get_params()
    names = [name for name in params if name.endswith("gamma") and isinstance(params[name], str)]
    if not names:
        return kernel
    fitted = clone(kernel).fit(samples)
    found = {name: attrgetter(name.replace("__", "_.") + "_")(fitted) for name in names}
    return clone(kernel).set_params(**{name: factor * found[name] for name in names})


def refuse_distances(X: Matrix, method: str) -> None:
    """Refuse a square matrix that is plainly one of distances, given as similarities."""
    if not X.diagonal().any() and (dense(X[:200]) > 0).mean() > 0.5 and X.min() >= 0:
        raise ValueError(
            f"X has a zero diagonal and positive entries, like distances, but method={method!r} "
            "with kernel='precomputed' reads it as similarities and would favour the farthest "
            "samples. Use kernel=Distance('precomputed')."
        )
