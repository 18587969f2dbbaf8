"""The matrix of a composite problem, held or lazy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from anymargin._runtime.points import dense
from anymargin._runtime.types import Array, Matrix

_PROBES = 4


class Operator(ABC):
    """A matrix known by its products and its blocks. An index of None means all."""

    shape: tuple[int, int]

    @abstractmethod
    def matvec(self, w: Array) -> Array:
        """`A @ w`."""

    @abstractmethod
    def rmatvec(self, a: Array) -> Array:
        """`A.T @ a`."""

    @abstractmethod
    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        """`A[rows][:, columns]`, dense or sparse."""

    @property
    def entries(self) -> float:
        """How many numbers the whole matrix would store."""
        return float(self.shape[0]) * self.shape[1]

    @property
    def held(self) -> bool:
        """Whether the entries are in memory already."""
        return False

    def factors(self) -> tuple[Matrix, Matrix] | None:
        """X and Y such that row i is `kron(Y[i], X[i])`, if those are held. Y may be None."""
        return None

    @cached_property
    def row_norms(self) -> Array:
        """The lengths of the rows, or estimates of them."""
        probes = np.random.default_rng(0).normal(size=(_PROBES, self.shape[1]))
        return np.sqrt(np.mean([self.matvec(probe) ** 2 for probe in probes], axis=0))

    @cached_property
    def column_norms(self) -> Array:
        """The lengths of the columns, or estimates of them."""
        probes = np.random.default_rng(0).normal(size=(_PROBES, self.shape[0]))
        return np.sqrt(np.mean([self.rmatvec(probe) ** 2 for probe in probes], axis=0))


def cut(matrix: Matrix, rows: Array | None, columns: Array | None) -> Matrix:
    """A block of a dense or sparse matrix."""
    if rows is not None and columns is not None and not sp.issparse(matrix):
        return matrix[np.ix_(rows, columns)]
    matrix = matrix if rows is None else matrix[rows]
    return matrix if columns is None else matrix[:, columns]


class Held(Operator):
    """A float64 array, or a CSR or CSC array."""

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.shape = matrix, matrix.shape

    def matvec(self, w: Array) -> Array:
        return self.matrix @ w

    def rmatvec(self, a: Array) -> Array:
        return self.matrix.T @ a

    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        return cut(self.matrix, rows, columns)

    @property
    def entries(self) -> float:
        return float(self.matrix.size)

    @property
    def held(self) -> bool:
        return True

    def factors(self) -> tuple[Matrix, Matrix]:
        return self.matrix, None

    @cached_property
    def row_norms(self) -> Array:
        return _lengths(self.matrix)

    @cached_property
    def column_norms(self) -> Array:
        return _lengths(self.matrix.T)


def _lengths(matrix: Matrix) -> Array:
    if not sp.issparse(matrix):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    squares = type(matrix)((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
    return np.sqrt(squares @ np.ones(matrix.shape[1]))


class Stack(Operator):
    """Operators one above another. Row indices must ascend."""

    def __init__(self, parts: Sequence[Operator]) -> None:
        self.parts = parts
        self.starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = (int(self.starts[-1]), parts[0].shape[1])

    def matvec(self, w: Array) -> Array:
        return np.concatenate([part.matvec(w) for part in self.parts])

    def rmatvec(self, a: Array) -> Array:
        pieces = zip(self.parts, np.split(a, self.starts[1:-1]), strict=True)
        return np.sum([part.rmatvec(piece) for part, piece in pieces], axis=0)

    def block(self, rows: Array | None, columns: Array | None) -> Matrix:
        blocks = []
        for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False):
            inside = None if rows is None else rows[(rows >= start) & (rows < stop)] - start
            if inside is None or len(inside):
                blocks.append(part.block(inside, columns))
        stored = sum(block.size for block in blocks)
        if 2 * stored >= sum(block.shape[0] * block.shape[1] for block in blocks):
            return np.vstack([dense(block) for block in blocks])
        return sp.vstack([sp.csr_array(block) for block in blocks], format="csr")

    @property
    def entries(self) -> float:
        return sum(part.entries for part in self.parts)

    @property
    def held(self) -> bool:
        return all(part.held for part in self.parts)

    @cached_property
    def row_norms(self) -> Array:
        return np.concatenate([part.row_norms for part in self.parts])
